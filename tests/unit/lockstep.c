/* The deterministic tick: claims, racing moves, its order, and the lag. */
#include "features.h"

#include <stdlib.h>

/* Finalizers record a payload here, and on_claim a claim. */
static struct ledger ledger;

static void record_claim(entreg_worker *worker, entreg_handle handle, void *payload, uint64_t claim,
                         void *context) {
    ASSERT_EQ(*(const uint64_t *)payload, 42);
    ledger_record(worker, handle, &claim, context);
}

static struct world open_lockstep(uint32_t lag_ticks, entreg_pool_config config) {
    config.capacity = config.capacity != 0 ? config.capacity : 1024;
    config.payload_size = sizeof(uint64_t);
    config.context = config.context ? config.context : &ledger;
    return open_world_with((entreg_config){.lanes = 2, .lag_ticks = lag_ticks}, config);
}

/* ---- Claims and moves ---- */

Test(lockstep, the_tick_kills_a_claimed_entity_and_reports_the_lowest_claim) {
    static const uint64_t claims[][3] = {
        {5, 7, 9}, {9, 7, 5}, {7, 0, 7}, {UINT64_MAX, UINT64_MAX, UINT64_MAX}};
    static const uint64_t lowest[] = {5, 5, 0, UINT64_MAX};
    /* One slot, so that each entity also shows that it inherits no claim. */
    const struct world world =
        open_lockstep(1, (entreg_pool_config){.capacity = 1, .on_claim = record_claim});
    ASSERT_OK(entreg_set_quota(world.pool, 1, 0));
    for (size_t round = 0; round < COUNT_OF(claims); round++) {
        const entreg_handle target = spawn_value(world.worker, world.pool, 42);
        for (size_t at = 0; at < COUNT_OF(*claims); at++) {
            ASSERT_OK(entreg_claim_kill(world.worker, target, claims[round][at]));
        }
        cr_assert(entreg_is_alive(world.pool, target));
        tick(&world, 0);
        ASSERT_EQ(entreg_state_of(world.registry, target), ENTREG_STATE_DEAD);
        ASSERT_EQ(ledger.count, round + 1);
        ASSERT_EQ(ledger.entries[round].handle, target);
        ASSERT_EQ(ledger.entries[round].value, lowest[round]);
        await_recycling(&world, world.pool, 0);
    }
    close_world(&world);
}

Test(lockstep, a_plain_kill_of_either_kind_beats_all_claims) {
    const struct world world = open_lockstep(0, (entreg_pool_config){.on_claim = record_claim});
    entreg_status (*const kills[])(entreg_worker *, entreg_handle) = {entreg_kill,
                                                                      entreg_kill_at_tick};
    for (size_t at = 0; at < COUNT_OF(kills); at++) {
        const entreg_handle target = spawn_value(world.worker, world.pool, 42);
        ASSERT_OK(entreg_claim_kill(world.worker, target, 1));
        ASSERT_OK(kills[at](world.worker, target));
        ASSERT_STATUS(entreg_claim_kill(world.worker, target, 0), ENTREG_STALE);
    }
    tick(&world, 0);
    ASSERT_EQ(pool_stats(world.pool).waiting, 2);
    ASSERT_EQ(ledger.count, 0);
    close_world(&world);
}

Test(lockstep, a_claim_needs_a_living_entity_and_on_claim) {
    const struct world world = open_lockstep(0, (entreg_pool_config){.on_claim = record_claim});
    entreg_pool *plain = add_pool(&world, (entreg_pool_config){.capacity = 64});
    ASSERT_STATUS(entreg_claim_kill(world.worker, spawn(world.worker, plain), 0), ENTREG_INVALID);
    const entreg_handle dying = spawn(world.worker, world.pool);
    ASSERT_OK(entreg_kill_at_tick(world.worker, dying));
    entreg_handle stale[] = {ENTREG_NULL, ENTREG_NULL, dying | UINT64_C(1) << 63,
                             forge_handle(1, 1024, 1)};
    ASSERT_OK(entreg_reserve(world.worker, world.pool, &stale[0], NULL));
    for (size_t at = 0; at < COUNT_OF(stale); at++) {
        ASSERT_STATUS(entreg_claim_kill(world.worker, stale[at], 0), ENTREG_STALE);
    }
    close_world(&world);
}

Test(lockstep, of_several_moves_in_a_frame_the_lowest_key_wins) {
    static const uint64_t moves[][3] = {{4, 5, 6},
                                        {9, 8, 7},
                                        {ENTREG_NO_ZONE, ENTREG_MAX_ZONE, ENTREG_NO_ZONE},
                                        {1, 0, 1},
                                        {ENTREG_NO_ZONE, ENTREG_NO_ZONE, ENTREG_NO_ZONE}};
    static const uint64_t lowest[] = {4, 7, ENTREG_MAX_ZONE, 0, ENTREG_NO_ZONE};
    const struct world world = open_lockstep(0, (entreg_pool_config){.max_loaded_zones = 1});
    const entreg_handle mover = spawn(world.worker, world.pool);
    for (size_t frame = 0; frame < COUNT_OF(moves); frame++) {
        for (size_t at = 0; at < COUNT_OF(*moves); at++) {
            ASSERT_OK(entreg_move(world.worker, mover, moves[frame][at]));
        }
        tick(&world, 0);
        cr_assert(has_zones(&world, mover, lowest[frame], lowest[frame]), "frame %zu", frame);
    }
    close_world(&world);
}

/* ---- Callbacks ---- */

Test(lockstep, finalizers_run_by_tag_and_then_by_slot) {
    const entreg_pool_config config = with_ledger(&ledger, (entreg_pool_config){.capacity = 1024});
    const struct world world = open_lockstep(0, config);
    entreg_pool *second = add_pool(&world, config);
    entreg_handle handles[20];
    ASSERT_OK(entreg_spawn_many(world.worker, world.pool, NULL, 10, handles));
    ASSERT_OK(entreg_spawn_many(world.worker, second, NULL, 10, handles + 10));
    for (size_t at = 0; at < 20; at++) {
        ASSERT_OK(entreg_kill(world.worker, handles[(at * 7 + 13) % 20]));
    }
    await_recycling(&world, second, 0);
    for (size_t at = 0; at < 20; at++) {
        ASSERT_EQ(ledger.entries[at].handle, handles[at]);
    }
    close_world(&world);
}

struct debris {
    entreg_pool *pool;
    uint32_t count;
};

static void leave_debris(entreg_worker *worker, entreg_handle handle, void *payload,
                         void *context) {
    (void)handle, (void)payload;
    struct debris *debris = context;
    debris->count += entreg_spawn(worker, debris->pool, NULL, NULL) == ENTREG_OK;
    ASSERT_STATUS(entreg_tick(worker, 0), ENTREG_INVALID);
}

static void claim_debris(entreg_worker *worker, entreg_handle handle, void *payload, uint64_t claim,
                         void *context) {
    (void)claim;
    leave_debris(worker, handle, payload, context);
}

Test(lockstep, callbacks_run_in_lane_0_and_the_worker_keeps_its_own) {
    struct debris debris = {0};
    const struct world world = open_lockstep(1, (entreg_pool_config){.finalize = leave_debris,
                                                                     .on_claim = claim_debris,
                                                                     .context = &debris});
    debris.pool = add_pool(&world, (entreg_pool_config){.capacity = 1024});
    ASSERT_OK(entreg_set_quota(debris.pool, 1, 0));
    tick(&world, 0);
    ASSERT_OK(entreg_set_lane(world.worker, 1));
    ASSERT_OK(entreg_claim_kill(world.worker, spawn(world.worker, world.pool), 0));
    tick(&world, 0);
    ASSERT_EQ(debris.count, 1);
    tick(&world, 0);
    ASSERT_EQ(debris.count, 2);
    ASSERT_STATUS(entreg_spawn(world.worker, debris.pool, NULL, NULL), ENTREG_FULL);
    close_world(&world);
}

/* ---- The lag ---- */

Test(lockstep, a_slot_is_reused_exactly_lag_ticks_after_its_delay_ends) {
    static const uint32_t lags[] = {0, 1, 2, 64};
    for (size_t at = 0; at < 2 * COUNT_OF(lags); at++) {
        const uint32_t delay_ticks = at % 2 * 3;
        const uint32_t lag_ticks = lags[at / 2];
        const struct world world = open_lockstep(
            lag_ticks, (entreg_pool_config){.capacity = 1, .reuse_delay_ns = delay_ticks * 10});
        ASSERT_OK(entreg_set_quota(world.pool, 1, 0));
        ASSERT_OK(entreg_kill(world.worker, spawn(world.worker, world.pool)));
        tick(&world, 10); /* the delay begins */
        uint32_t ticks = 0;
        for (; ticks < 100 && entreg_spawn(world.worker, world.pool, NULL, NULL); ticks++) {
            tick(&world, 10);
        }
        ASSERT_EQ(ticks, delay_ticks + (lag_ticks != 0 ? lag_ticks : 8));
        close_world(&world);
    }
}

Test(lockstep, a_tick_that_waits_for_a_section_changes_nothing) {
    const struct world world =
        open_lockstep(1, with_ledger(&ledger, (entreg_pool_config){.max_loaded_zones = 1,
                                                                   .self_contained = true,
                                                                   .on_claim = record_claim}));
    entreg_worker *reader = add_worker(&world, "reader");
    const entreg_section section = entreg_enter(reader);
    ASSERT_OK(entreg_kill(world.worker, spawn(world.worker, world.pool)));
    tick(&world, 1);
    const struct snapshot before = save_world(&world);
    ASSERT_STATUS(entreg_tick(world.worker, 1), ENTREG_WAITING);
    cr_assert(saves_as(&world, before));

    const entreg_handle mover = spawn_into(&world, 3);
    entreg_handle pending;
    ASSERT_OK(entreg_reserve(world.worker, world.pool, &pending, NULL));
    ASSERT_OK(entreg_publish_at_tick(world.worker, pending));
    ASSERT_OK(entreg_kill_at_tick(world.worker, spawn(world.worker, world.pool)));
    ASSERT_OK(entreg_claim_kill(world.worker, spawn_value(world.worker, world.pool, 42), 5));
    const uint64_t hash = entreg_hash(world.registry);
    for (uint32_t attempt = 0; attempt < 10; attempt++) {
        ASSERT_STATUS(entreg_tick(world.worker, 1), ENTREG_WAITING);
    }
    ASSERT_EQ(entreg_hash(world.registry), hash);
    ASSERT_EQ(ledger.count, 0);
    entreg_leave(section);

    tick(&world, 1);
    ASSERT_EQ(registry_stats(world.registry).clock_ns, 2);
    cr_assert(has_zones(&world, mover, 3, 3) && entreg_is_alive(world.pool, pending));
    ASSERT_EQ(pool_stats(world.pool).alive, 2);
    ASSERT_EQ(ledger.count, 2); /* the claim, and the first kill's finalizer */
    free(before.bytes);
    ASSERT_OK(entreg_detach(reader));
    close_world(&world);
}

Test(lockstep, a_tick_waits_for_another_workers_section_that_has_killed) {
    const struct world world = open_lockstep(0, (entreg_pool_config){0});
    entreg_worker *killer = add_worker(&world, "killer");
    const entreg_section section = entreg_enter(killer);
    ASSERT_OK(entreg_kill(killer, spawn(world.worker, world.pool)));
    ASSERT_STATUS(entreg_tick(world.worker, 1), ENTREG_WAITING);
    ASSERT_EQ(registry_stats(world.registry).ticks, 0);
    ASSERT_OK(entreg_tick(killer, 1));
    entreg_leave(section);
    ASSERT_OK(entreg_detach(killer));
    close_world(&world);
}

enum { MAX_READERS = 4 };

struct reading {
    uint32_t readers;     /* with their sections staggered */
    uint32_t pause_ticks; /* between a reader's sections */
    uint32_t ticks_per_death;
};

static bool makes_a_tick_wait(uint32_t lag_ticks, struct reading reading, uint32_t span_ticks) {
    const struct world world = open_lockstep(lag_ticks, (entreg_pool_config){0});
    entreg_worker *readers[MAX_READERS];
    entreg_section sections[MAX_READERS] = {{0}};
    for (uint32_t at = 0; at < reading.readers; at++) {
        readers[at] = add_worker(&world, "reader");
    }
    /* Long enough for deaths to meet sections in every phase. */
    const uint32_t period = span_ticks + reading.pause_ticks;
    const uint32_t frames = (period + 2) * (reading.ticks_per_death + 4);
    bool waited = false;
    for (uint32_t frame = 0; frame <= frames; frame++) {
        for (uint32_t at = 0; at < reading.readers; at++) {
            const uint32_t phase = (frame + at * period / reading.readers) % period;
            if (sections[at].worker && (phase == span_ticks % period || frame == frames)) {
                entreg_leave(sections[at]);
                sections[at].worker = NULL;
            }
            if (phase == 0 && frame != frames) {
                sections[at] = entreg_enter(readers[at]);
            }
        }
        if (!waited && frame % reading.ticks_per_death == 0) {
            ASSERT_OK(entreg_kill(world.worker, spawn(world.worker, world.pool)));
        }
        waited = waited || entreg_tick(world.worker, 1) != ENTREG_OK;
    }
    for (uint32_t at = 0; at < reading.readers; at++) {
        ASSERT_OK(entreg_detach(readers[at]));
    }
    close_world(&world);
    return waited;
}

static uint32_t longest_span_ticks(uint32_t lag_ticks, struct reading reading) {
    uint32_t span_ticks = 0;
    while (span_ticks <= lag_ticks && !makes_a_tick_wait(lag_ticks, reading, span_ticks + 1)) {
        span_ticks++;
    }
    return span_ticks;
}

static const uint32_t measured_lags[] = {1, 2, 3, 5, 8, 16};

Test(lockstep, a_lone_section_can_span_lag_ticks_and_no_more) {
    needs_recycling_within_one_tick();
    for (size_t at = 0; at < COUNT_OF(measured_lags); at++) {
        const uint32_t lag = measured_lags[at];
        ASSERT_EQ(longest_span_ticks(lag, (struct reading){1, 3, 1}), lag);
        ASSERT_EQ(longest_span_ticks(lag, (struct reading){1, 3, 23}), lag);
    }
}

Test(lockstep, overlapping_sections_can_span_lag_ticks_on_c11_and_half_that_on_ck) {
    needs_recycling_within_one_tick();
    for (size_t at = 0; at < COUNT_OF(measured_lags); at++) {
        const uint32_t lag = measured_lags[at];
        const uint32_t promised = reclaimer_under_test() == entreg_reclaimer_ck() ? lag / 2 : lag;
        for (uint32_t readers = 1; readers <= MAX_READERS; readers++) {
            ASSERT_EQ(longest_span_ticks(lag, (struct reading){readers, 0, 1}), promised);
            cr_assert_geq(longest_span_ticks(lag, (struct reading){readers, 0, 23}), promised);
        }
    }
}
