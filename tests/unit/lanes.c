/* Deterministic mode: lanes, quotas, what is refused, and the hash. */
#include "features.h"

#include <stdlib.h>

static struct world open_lanes(uint32_t lanes, entreg_pool_config config) {
    return open_world_with((entreg_config){.lanes = lanes}, config);
}

/** Spawns in `lane` until that fails with `refusal`, and returns how many it got. */
static uint32_t use_up(const struct world *world, uint32_t lane, entreg_status refusal) {
    ASSERT_OK(entreg_set_lane(world->worker, lane));
    uint32_t count = 0;
    entreg_status status;
    while ((status = entreg_spawn(world->worker, world->pool, NULL, NULL)) == ENTREG_OK) {
        count++;
    }
    ASSERT_STATUS(status, refusal);
    return count;
}

/* ---- Quotas ---- */

Test(lanes, each_lane_has_its_own_quota_which_each_tick_refills) {
    const struct world world =
        open_lanes(3, (entreg_pool_config){.capacity = 1000, .lane_quota = 10});
    for (uint32_t frame = 0; frame < 3; frame++) {
        ASSERT_EQ(use_up(&world, 2, ENTREG_WAITING), 10);
        ASSERT_EQ(use_up(&world, 0, ENTREG_WAITING), 10);
        tick(&world, 0);
    }
    ASSERT_EQ(use_up(&world, 1, ENTREG_WAITING), 10); /* idle frames add nothing */
    close_world(&world);
}

Test(lanes, the_default_quota_is_a_sixteenth_of_a_share_between_1_and_4096) {
    static const struct {
        uint32_t lanes, capacity, quota;
    } cases[] = {{4, 6400, 100}, {64, 100, 1}, {1, 1 << 20, 4096}};
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        const struct world world =
            open_lanes(cases[at].lanes, (entreg_pool_config){.capacity = cases[at].capacity});
        ASSERT_EQ(use_up(&world, cases[at].lanes - 1, ENTREG_WAITING), cases[at].quota);
        close_world(&world);
    }
}

Test(lanes, one_busy_lane_among_64_fills_nine_tenths_of_a_large_pool) {
    enum { CAPACITY = 200000 };
    const struct world world = open_lanes(64, (entreg_pool_config){.capacity = CAPACITY});
    while (use_up(&world, 17, ENTREG_WAITING) != 0) {
        tick(&world, 0);
    }
    cr_assert_geq(pool_stats(world.pool).alive, CAPACITY / 10 * 9);

    /* The rest is the idle lanes' stock, until they give it up. */
    for (uint32_t lane = 0; lane < 64; lane++) {
        ASSERT_OK(entreg_set_quota(world.pool, lane, lane == 17 ? CAPACITY : 0));
    }
    tick(&world, 0);
    use_up(&world, 17, ENTREG_WAITING);
    ASSERT_EQ(pool_stats(world.pool).alive, CAPACITY);
    close_world(&world);
}

Test(lanes, a_quota_raised_a_tick_ahead_allows_a_burst_of_thousands) {
    enum { BURST = 5000 };
    const struct world world =
        open_lanes(4, (entreg_pool_config){.capacity = 10000, .lane_quota = 8});
    static entreg_handle handles[BURST];
    ASSERT_STATUS(entreg_spawn_many(world.worker, world.pool, NULL, BURST, handles), ENTREG_FULL);
    ASSERT_OK(entreg_set_quota(world.pool, 0, BURST));
    ASSERT_STATUS(entreg_spawn_many(world.worker, world.pool, NULL, BURST, handles),
                  ENTREG_WAITING);
    tick(&world, 0);
    ASSERT_OK(entreg_spawn_many(world.worker, world.pool, NULL, BURST, handles));
    cr_assert(all_differ(handles, BURST));
    ASSERT_EQ(use_up(&world, 1, ENTREG_WAITING), 8);
    close_world(&world);
}

Test(lanes, a_lowered_quota_applies_from_the_tick) {
    const struct world world =
        open_lanes(2, (entreg_pool_config){.capacity = 200, .lane_quota = 100});
    ASSERT_OK(entreg_set_quota(world.pool, 0, 0));
    ASSERT_OK(entreg_set_quota(world.pool, 1, 30));
    spawn(world.worker, world.pool);
    tick(&world, 0);
    ASSERT_EQ(use_up(&world, 0, ENTREG_FULL), 0);
    ASSERT_EQ(use_up(&world, 1, ENTREG_WAITING), 30);
    close_world(&world);
}

Test(lanes, a_batch_beyond_the_stock_takes_nothing) {
    const struct world world =
        open_lanes(1, (entreg_pool_config){.capacity = 100, .lane_quota = 10});
    entreg_handle handles[10];
    spawn(world.worker, world.pool);
    const uint64_t before = entreg_hash(world.registry);
    ASSERT_STATUS(entreg_spawn_many(world.worker, world.pool, NULL, 10, handles), ENTREG_WAITING);
    ASSERT_EQ(entreg_hash(world.registry), before);
    ASSERT_EQ(use_up(&world, 0, ENTREG_WAITING), 9);
    close_world(&world);
}

Test(lanes, full_or_waiting_is_decided_by_the_last_tick) {
    const struct world world = open_lanes(1, (entreg_pool_config){.capacity = 4, .lane_quota = 4});
    ASSERT_EQ(use_up(&world, 0, ENTREG_WAITING), 4);
    tick(&world, 0);
    ASSERT_OK(entreg_pool_clear(world.worker, world.pool));
    ASSERT_EQ(use_up(&world, 0, ENTREG_FULL), 0);
    tick(&world, 0);
    ASSERT_EQ(use_up(&world, 0, ENTREG_WAITING), 0);
    close_world(&world);
}

Test(lanes, lanes_take_turns_when_slots_are_short) {
    enum { LANES = 4 };
    const struct world world = open_lanes(LANES, (entreg_pool_config){.capacity = 1});
    uint32_t turns[LANES] = {0};
    for (uint32_t frame = 0; frame < 3 * LANES; frame++) {
        for (uint32_t lane = 0; lane < LANES; lane++) {
            entreg_handle handle;
            ASSERT_OK(entreg_set_lane(world.worker, lane));
            if (entreg_reserve(world.worker, world.pool, &handle, NULL) == ENTREG_OK) {
                turns[lane]++;
                ASSERT_OK(entreg_cancel(world.worker, handle));
            }
        }
        tick(&world, 0);
    }
    cr_assert_arr_eq(turns, ((uint32_t[LANES]){3, 3, 3, 3}), sizeof turns);
    close_world(&world);
}

/* The example in docs/determinism.md. */
Test(lanes, scarce_slots_favour_the_lanes_that_follow_idle_ones) {
    enum { LANES = 64, BUSY = 8, SLOTS = 4 };
    for (uint32_t spacing = 1; spacing <= LANES / BUSY; spacing *= LANES / BUSY) {
        const struct world world = open_lanes(LANES, (entreg_pool_config){.capacity = SLOTS});
        for (uint32_t lane = 0; lane < LANES; lane++) {
            const bool is_busy = lane % spacing == 0 && lane / spacing < BUSY;
            ASSERT_OK(entreg_set_quota(world.pool, lane, is_busy));
        }
        uint32_t turns[BUSY] = {0};
        for (uint32_t frame = 0; frame <= LANES; frame++) {
            tick(&world, 0);
            for (uint32_t busy = 0; busy < BUSY; busy++) {
                entreg_handle handle;
                ASSERT_OK(entreg_set_lane(world.worker, busy * spacing));
                if (entreg_reserve(world.worker, world.pool, &handle, NULL) == ENTREG_OK) {
                    turns[busy] += frame != 0; /* the first frame uses the new pool's stock */
                    ASSERT_OK(entreg_cancel(world.worker, handle));
                }
            }
        }
        for (uint32_t busy = 0; busy < BUSY; busy++) {
            ASSERT_EQ(turns[busy], spacing != 1 ? 32 : busy < SLOTS ? 60 : 4);
        }
        close_world(&world);
    }
}

Test(lanes, a_worker_reports_the_lane_that_was_last_set) {
    const struct world world = open_lanes(3, (entreg_pool_config){.capacity = 1});
    entreg_worker *worker = add_worker(&world, "job");
    ASSERT_EQ(entreg_get_lane(worker), ENTREG_NO_LANE);
    ASSERT_OK(entreg_set_lane(worker, 2));
    ASSERT_STATUS(entreg_set_lane(worker, 3), ENTREG_INVALID);
    ASSERT_EQ(entreg_get_lane(worker), 2);
    ASSERT_EQ(entreg_get_lane(world.worker), 0);
    ASSERT_OK(entreg_detach(worker));
    worker = add_worker(&world, "next job");
    ASSERT_EQ(entreg_get_lane(worker), ENTREG_NO_LANE);
    ASSERT_OK(entreg_detach(worker));
    close_world(&world);
}

/* ---- What is refused ---- */

Test(lanes, a_spawn_with_no_lane_is_invalid) {
    const struct world world = open_lanes(2, (entreg_pool_config){.capacity = 100});
    entreg_worker *worker = add_worker(&world, "job");
    entreg_handle handle;
    ASSERT_STATUS(entreg_spawn(worker, world.pool, NULL, NULL), ENTREG_INVALID);
    ASSERT_STATUS(entreg_spawn_many(worker, world.pool, NULL, 1, &handle), ENTREG_INVALID);
    ASSERT_STATUS(entreg_reserve(worker, world.pool, &handle, NULL), ENTREG_INVALID);

    ASSERT_OK(entreg_set_lane(worker, 1));
    ASSERT_STATUS(entreg_set_lane(worker, 2), ENTREG_INVALID);
    spawn(worker, world.pool);
    ASSERT_OK(entreg_detach(worker));
    worker = add_worker(&world, "next job");
    ASSERT_STATUS(entreg_spawn(worker, world.pool, NULL, NULL), ENTREG_INVALID);
    ASSERT_OK(entreg_detach(worker));

    ASSERT_OK(entreg_set_lane(world.worker, ENTREG_NO_LANE));
    ASSERT_STATUS(entreg_spawn(world.worker, world.pool, NULL, NULL), ENTREG_INVALID);
    close_world(&world);
}

Test(lanes, only_fixed_slots_can_be_chosen_and_they_need_no_lane) {
    const struct world world =
        open_lanes(1, (entreg_pool_config){.capacity = 10, .fixed_slots = 3, .lane_quota = 10});
    ASSERT_EQ(use_up(&world, 0, ENTREG_WAITING), 7);
    ASSERT_OK(entreg_set_lane(world.worker, ENTREG_NO_LANE));
    entreg_handle handle;
    ASSERT_STATUS(entreg_reserve_at(world.worker, world.pool, 3, &handle, NULL), ENTREG_INVALID);
    ASSERT_STATUS(entreg_reserve_exact(world.worker, forge_handle(1, 3, 5), NULL), ENTREG_INVALID);
    ASSERT_OK(entreg_reserve_at(world.worker, world.pool, 2, &handle, NULL));
    ASSERT_OK(entreg_reserve_exact(world.worker, forge_handle(1, 0, 5), NULL));
    close_world(&world);
}

Test(lanes, holds_and_all_recycling_but_the_tick_are_refused) {
    const struct world world = open_lanes(1, (entreg_pool_config){.capacity = 100});
    entreg_pool *pool;
    ASSERT_STATUS(entreg_pool_create(world.registry, &(entreg_pool_config){.holds = true}, &pool),
                  ENTREG_INVALID);
    ASSERT_OK(entreg_kill(world.worker, spawn(world.worker, world.pool)));
    const uint64_t before = entreg_hash(world.registry);
    ASSERT_STATUS(entreg_advance(world.worker, 1), ENTREG_INVALID);
    ASSERT_STATUS(entreg_drain(world.worker, NULL), ENTREG_INVALID);
    ASSERT_EQ(entreg_collect(world.worker, SIZE_MAX), 0);
    ASSERT_EQ(entreg_hash(world.registry), before);
    close_world(&world);
}

Test(lanes, a_quota_needs_a_lane_and_at_most_the_capacity) {
    const struct world world = open_lanes(2, (entreg_pool_config){.capacity = 100});
    ASSERT_OK(entreg_set_quota(world.pool, 1, 100));
    ASSERT_STATUS(entreg_set_quota(world.pool, 1, 101), ENTREG_INVALID);
    ASSERT_STATUS(entreg_set_quota(world.pool, 2, 1), ENTREG_INVALID);
    ASSERT_STATUS(entreg_set_quota(world.pool, ENTREG_NO_LANE, 1), ENTREG_INVALID);
    ASSERT_STATUS(entreg_set_quota(NULL, 0, 1), ENTREG_INVALID);
    close_world(&world);
}

Test(lanes, an_ordinary_registry_refuses_all_but_the_hash) {
    const struct world world = open_world((entreg_pool_config){.capacity = 100});
    const uint64_t empty = entreg_hash(world.registry);
    ASSERT_STATUS(entreg_set_lane(world.worker, 0), ENTREG_INVALID);
    ASSERT_STATUS(entreg_set_lane(world.worker, ENTREG_NO_LANE), ENTREG_INVALID);
    ASSERT_STATUS(entreg_set_quota(world.pool, 0, 1), ENTREG_INVALID);
    ASSERT_STATUS(entreg_claim_kill(world.worker, spawn(world.worker, world.pool), 0),
                  ENTREG_INVALID);
    cr_assert_neq(entreg_hash(world.registry), empty);
    close_world(&world);
}

/* ---- The hash ---- */

enum variation { PLAIN, CLOCK, GENERATION, STATE, DELAY, QUOTA, STOCK, ZONE, LOADED, PAYLOAD };

static uint64_t hash_with(enum variation variation) {
    const struct world world =
        open_lanes(2, (entreg_pool_config){.capacity = 100,
                                           .payload_size = sizeof(uint64_t),
                                           .reuse_delay_ns = variation == DELAY ? 11 : 10,
                                           .fixed_slots = 1,
                                           .max_loaded_zones = 1});
    const entreg_handle player = forge_handle(1, 0, variation == GENERATION ? 2 : 1);
    ASSERT_OK(entreg_reserve_exact(world.worker, player, NULL));
    ASSERT_OK(entreg_publish_into(world.worker, player, variation == ZONE));
    ASSERT_OK(entreg_zone_load(world.pool, variation == LOADED));
    ASSERT_OK(entreg_set_quota(world.pool, 1, variation == STOCK ? 2 : 3));
    const entreg_handle ship = spawn_value(world.worker, world.pool, variation == PAYLOAD);
    tick(&world, variation == CLOCK);
    ASSERT_OK(entreg_set_quota(world.pool, 1, variation == QUOTA ? 2 : 3));
    if (variation == STATE) {
        ASSERT_OK(entreg_kill(world.worker, ship));
    }
    const uint64_t hash = entreg_hash(world.registry);
    ASSERT_OK(entreg_move(world.worker, player, 7));
    ASSERT_EQ(entreg_hash(world.registry), hash);
    close_world(&world);
    return hash;
}

Test(lanes, the_hash_sees_everything_but_payloads_and_waiting_moves) {
    uint64_t hashes[PAYLOAD];
    for (uint32_t variation = PLAIN; variation < PAYLOAD; variation++) {
        hashes[variation] = hash_with((enum variation)variation);
    }
    ASSERT_EQ(hash_with(PAYLOAD), hashes[PLAIN]);
    cr_assert(all_differ(hashes, PAYLOAD));
}

Test(lanes, a_restore_leaves_each_worker_its_own_lane) {
    const struct world world =
        open_world_with((entreg_config){.lanes = 3}, (entreg_pool_config){.capacity = 64});
    ASSERT_OK(entreg_set_lane(world.worker, 1));
    const struct snapshot saved = save_world(&world);
    ASSERT_OK(entreg_set_lane(world.worker, 2));
    cr_assert(saves_as(&world, saved));
    restore_world(&world, saved);
    ASSERT_EQ(entreg_get_lane(world.worker), 2);
    free(saved.bytes);
    close_world(&world);
}
