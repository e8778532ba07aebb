#include "features.h"

#include "common/random.h"

static struct world open_zoned_world(uint32_t capacity, uint32_t max_loaded_zones) {
    return open_world((entreg_pool_config){.capacity = capacity,
                                           .payload_size = sizeof(uint64_t),
                                           .max_loaded_zones = max_loaded_zones});
}

/* ---- Requests ---- */

Test(zones, a_spawned_entity_has_no_zone) {
    const struct world world = open_zoned_world(8, 1);
    ASSERT_OK(entreg_zone_load(world.pool, 0));
    const entreg_handle handle = spawn(world.worker, world.pool);
    tick(&world, 0);
    cr_assert(has_zones(&world, handle, ENTREG_NO_ZONE, ENTREG_NO_ZONE));
    ASSERT_EQ(zone_visits(&world, 0, ENTREG_NULL), 0);
    ASSERT_EQ(entreg_zone_count(world.pool, ENTREG_NO_ZONE), 0);
    close_world(&world);
}

Test(zones, every_key_up_to_the_greatest_is_a_zone) {
    static const uint64_t keys[] = {0, 1, 2, UINT64_C(1) << 32, UINT64_C(1) << 63, ENTREG_MAX_ZONE};
    const struct world world = open_zoned_world(8, COUNT_OF(keys));
    for (size_t at = 0; at < COUNT_OF(keys); at++) {
        ASSERT_OK(entreg_zone_load(world.pool, keys[at]));
        const entreg_handle handle = spawn_into(&world, keys[at]);
        cr_assert(has_zones(&world, handle, ENTREG_NO_ZONE, keys[at]));
        tick(&world, 0);
        cr_assert(has_zones(&world, handle, keys[at], keys[at]));
        ASSERT_EQ(zone_visits(&world, keys[at], ENTREG_NULL), 1);
    }
    close_world(&world);
}

Test(zones, a_greater_key_is_refused_and_changes_nothing) {
    const struct world world = open_zoned_world(8, 1);
    const uint64_t too_great = ENTREG_MAX_ZONE + 1;
    entreg_handle handle;
    ASSERT_OK(entreg_reserve(world.worker, world.pool, &handle, NULL));
    ASSERT_STATUS(entreg_publish_into(world.worker, handle, too_great), ENTREG_INVALID);
    ASSERT_OK(entreg_publish_into(world.worker, handle, 3));
    ASSERT_STATUS(entreg_move(world.worker, handle, too_great), ENTREG_INVALID);
    cr_assert(has_zones(&world, handle, ENTREG_NO_ZONE, 3));
    ASSERT_STATUS(entreg_zone_load(world.pool, too_great), ENTREG_INVALID);
    ASSERT_STATUS(entreg_zone_load(world.pool, ENTREG_NO_ZONE), ENTREG_INVALID);
    ASSERT_STATUS(entreg_zone_unload(world.pool, too_great), ENTREG_INVALID);
    ASSERT_EQ(entreg_zone_list(world.pool, NULL, 0), 0);
    close_world(&world);
}

Test(zones, a_pool_without_zones_refuses_or_finds_nothing) {
    const struct world world = open_world((entreg_pool_config){.capacity = 8});
    const entreg_handle alive = spawn(world.worker, world.pool);
    entreg_handle reserved;
    ASSERT_OK(entreg_reserve(world.worker, world.pool, &reserved, NULL));
    ASSERT_STATUS(entreg_move(world.worker, alive, 0), ENTREG_INVALID);
    ASSERT_STATUS(entreg_publish_into(world.worker, reserved, 0), ENTREG_INVALID);
    ASSERT_STATUS(entreg_zone_load(world.pool, 0), ENTREG_INVALID);
    ASSERT_STATUS(entreg_zone_unload(world.pool, 0), ENTREG_INVALID);
    const entreg_section section = entreg_enter(world.worker);
    ASSERT_STATUS(entreg_zone_of(section, world.pool, alive, NULL, NULL), ENTREG_INVALID);
    entreg_leave(section);
    ASSERT_EQ(entreg_zone_list(world.pool, NULL, 0), 0);
    ASSERT_EQ(entreg_zone_count(world.pool, 0), 0);
    ASSERT_EQ(zone_visits(&world, 0, ENTREG_NULL), 0);
    ASSERT_EQ(entreg_zone_kill(world.worker, world.pool, 0), 0);
    ASSERT_EQ(entreg_zone_release(world.worker, world.pool, 0), 0);
    ASSERT_EQ(pool_stats(world.pool).alive, 1);
    ASSERT_EQ(pool_stats(world.pool).reserved, 1);
    close_world(&world);
}

Test(zones, a_handle_that_does_not_resolve_is_stale) {
    const struct world world = open_zoned_world(8, 1);
    entreg_handle stale[] = {ENTREG_NULL, spawn_into(&world, 1), ENTREG_NULL, forge_handle(1, 8, 1),
                             forge_handle(5, 0, 1)};
    tick(&world, 0);
    ASSERT_STATUS(entreg_publish_into(world.worker, stale[1], 2), ENTREG_STALE);
    cr_assert(has_zones(&world, stale[1], 1, 1));
    ASSERT_OK(entreg_reserve(world.worker, world.pool, &stale[0], NULL));
    ASSERT_OK(entreg_cancel(world.worker, stale[0]));
    ASSERT_OK(entreg_kill(world.worker, stale[1]));

    const entreg_section section = entreg_enter(world.worker);
    for (size_t at = 0; at < COUNT_OF(stale); at++) {
        uint64_t present = 0;
        uint64_t pending = 0;
        ASSERT_STATUS(entreg_move(world.worker, stale[at], 2), ENTREG_STALE);
        ASSERT_STATUS(entreg_zone_of(section, world.pool, stale[at], &present, &pending),
                      ENTREG_STALE);
        cr_assert(present == ENTREG_NO_ZONE && pending == ENTREG_NO_ZONE);
    }
    entreg_leave(section);
    close_world(&world);
}

Test(zones, a_move_back_before_the_tick_undoes_the_move) {
    const struct world world = open_zoned_world(8, 1);
    const entreg_handle handle = spawn_into(&world, 5);
    tick(&world, 0);
    ASSERT_OK(entreg_move(world.worker, handle, 2));
    ASSERT_OK(entreg_move(world.worker, handle, 5));
    ASSERT_OK(entreg_advance(world.worker, 0));
    cr_assert(has_zones(&world, handle, 5, 5));
    ASSERT_EQ(entreg_zone_count(world.pool, 5), 1);
    ASSERT_EQ(entreg_zone_count(world.pool, 2), 0);
    close_world(&world);
}

Test(zones, a_dying_member_is_visited_and_can_be_moved_but_arrives_nowhere) {
    const struct world world = open_zoned_world(8, 1);
    ASSERT_OK(entreg_zone_load(world.pool, 1));
    const entreg_handle handle = spawn_into(&world, 1);
    tick(&world, 0);
    ASSERT_OK(entreg_kill_at_tick(world.worker, handle));
    ASSERT_OK(entreg_move(world.worker, handle, 2));
    ASSERT_EQ(zone_visits(&world, 1, handle), 1);
    tick(&world, 0);
    ASSERT_EQ(entreg_zone_count(world.pool, 1) + entreg_zone_count(world.pool, 2), 0);
    close_world(&world);
}

Test(zones, a_slots_next_entity_inherits_neither_zone_nor_request) {
    const struct world world = open_zoned_world(1, 1);
    ASSERT_OK(entreg_zone_load(world.pool, 1));
    const entreg_handle old = spawn_into(&world, 1);
    tick(&world, 0);
    ASSERT_OK(entreg_move(world.worker, old, 2));
    ASSERT_OK(entreg_kill(world.worker, old));
    await_recycling(&world, world.pool, 0); /* with no tick, so the old entry is still listed */

    const entreg_handle next = spawn(world.worker, world.pool);
    cr_assert(has_zones(&world, next, ENTREG_NO_ZONE, ENTREG_NO_ZONE));
    ASSERT_EQ(zone_visits(&world, 1, ENTREG_NULL), 0);
    ASSERT_EQ(entreg_zone_kill(world.worker, world.pool, 1), 0);
    ASSERT_OK(entreg_move(world.worker, next, 1));
    tick(&world, 0);
    ASSERT_EQ(zone_visits(&world, 1, next), 1);
    ASSERT_EQ(entreg_zone_count(world.pool, 1), 1);
    ASSERT_EQ(entreg_zone_count(world.pool, 2), 0);
    close_world(&world);
}

Test(zones, moves_never_run_out_with_every_entity_alone_and_every_load_used) {
    enum { COUNT = 1000, LOADED = 10 };
    const struct world world = open_zoned_world(COUNT, LOADED);
    for (uint64_t key = 0; key < LOADED; key++) {
        ASSERT_OK(entreg_zone_load(world.pool, key));
    }
    entreg_handle handles[COUNT];
    ASSERT_OK(entreg_spawn_many(world.worker, world.pool, NULL, COUNT, handles));
    for (uint64_t base = COUNT; base < 5 * COUNT; base += COUNT) {
        for (uint32_t at = 0; at < COUNT; at++) {
            ASSERT_OK(entreg_move(world.worker, handles[at], base + at));
        }
        tick(&world, 0);
        for (uint32_t at = 0; at < COUNT; at++) {
            ASSERT_EQ(entreg_zone_count(world.pool, base + at), 1);
            ASSERT_EQ(entreg_zone_count(world.pool, base - COUNT + at), 0);
        }
    }
    close_world(&world);
}

/* ---- Loading ---- */

Test(zones, only_loading_runs_out) {
    const struct world world = open_zoned_world(8, 2);
    ASSERT_OK(entreg_zone_load(world.pool, 10));
    ASSERT_OK(entreg_zone_load(world.pool, 20));
    ASSERT_OK(entreg_zone_load(world.pool, 20));
    ASSERT_STATUS(entreg_zone_load(world.pool, 30), ENTREG_FULL);
    spawn_into(&world, 30);
    tick(&world, 0);
    ASSERT_STATUS(entreg_zone_load(world.pool, 30), ENTREG_FULL);

    ASSERT_OK(entreg_zone_unload(world.pool, 10));
    ASSERT_OK(entreg_zone_unload(world.pool, 10));
    ASSERT_OK(entreg_zone_unload(world.pool, 30));
    ASSERT_EQ(entreg_zone_list(world.pool, NULL, 0), 1);
    ASSERT_OK(entreg_zone_load(world.pool, 30));
    ASSERT_EQ(zone_visits(&world, 30, ENTREG_NULL), 1);
    close_world(&world);
}

Test(zones, the_list_has_the_loaded_zones_and_keeps_within_its_room) {
    const struct world world = open_zoned_world(8, 4);
    for (uint64_t key = 1; key <= 8; key *= 2) {
        ASSERT_OK(entreg_zone_load(world.pool, key));
    }
    spawn_into(&world, 2);
    tick(&world, 0);
    ASSERT_OK(entreg_zone_unload(world.pool, 2));
    uint64_t keys[4] = {0};
    ASSERT_EQ(entreg_zone_list(world.pool, keys, 2), 3);
    cr_assert(keys[1] != 0 && keys[2] == 0);
    ASSERT_EQ(entreg_zone_list(world.pool, keys, 4), 3);
    ASSERT_EQ(keys[0] | keys[1] | keys[2], 1 | 4 | 8);
    ASSERT_EQ(keys[3], 0);
    close_world(&world);
}

static void load_during_the_tick(entreg_worker *worker, entreg_handle handle, void *payload,
                                 uint64_t claim, void *context) {
    (void)worker, (void)payload, (void)claim;
    struct world *world = context;
    ASSERT_STATUS(entreg_zone_load(entreg_pool_of(world->registry, handle), 1), ENTREG_BUSY);
    ASSERT_STATUS(entreg_zone_unload(entreg_pool_of(world->registry, handle), 1), ENTREG_BUSY);
}

Test(zones, loading_beside_a_tick_is_busy) {
    struct world world = open_world_with((entreg_config){.lanes = 1},
                                         (entreg_pool_config){.max_loaded_zones = 1,
                                                              .on_claim = load_during_the_tick,
                                                              .context = &world});
    ASSERT_OK(entreg_claim_kill(world.worker, spawn(world.worker, world.pool), 0));
    tick(&world, 0);
    ASSERT_EQ(pool_stats(world.pool).alive, 0);
    ASSERT_EQ(entreg_zone_list(world.pool, NULL, 0), 0);
    close_world(&world);
}

/* ---- Passes ---- */

Test(zones, a_member_killed_during_a_pass_is_skipped_and_counted_until_the_tick) {
    const struct world world = open_zoned_world(64, 1);
    ASSERT_OK(entreg_zone_load(world.pool, 1));
    for (uint32_t spawned = 0; spawned < 40; spawned++) {
        spawn_into(&world, 1);
    }
    tick(&world, 0);
    const entreg_section section = entreg_enter(world.worker);
    entreg_iter iter = entreg_iterate_zone(section, world.pool, 1);
    cr_assert(entreg_next(&iter));
    ASSERT_OK(entreg_pool_clear(world.worker, world.pool));
    cr_assert_not(entreg_next(&iter));
    cr_assert_not(entreg_next(&iter));
    entreg_leave(section);
    ASSERT_EQ(entreg_zone_count(world.pool, 1), 40);
    tick(&world, 0);
    ASSERT_EQ(entreg_zone_count(world.pool, 1), 0);
    close_world(&world);
}

/** Zone 1 is loaded and zone 2 is not. Each has 40 members, of which one has just been killed. */
static struct world open_crowded_world(void) {
    const struct world world = open_zoned_world(128, 1);
    ASSERT_OK(entreg_zone_load(world.pool, 1));
    entreg_handle handles[80];
    for (uint32_t at = 0; at < COUNT_OF(handles); at++) {
        handles[at] = spawn_into(&world, 1 + at % 2);
    }
    tick(&world, 0);
    ASSERT_EQ(entreg_kill_many(world.worker, &handles[30], 2, NULL), 2);
    return world;
}

Test(zones, one_call_kills_the_members_of_a_zone_loaded_or_not) {
    const struct world world = open_crowded_world();
    const entreg_handle newcomer = spawn_into(&world, 1);
    ASSERT_EQ(entreg_zone_kill(world.worker, world.pool, 1), 39);
    ASSERT_EQ(entreg_zone_kill(world.worker, world.pool, 1), 0);
    ASSERT_EQ(entreg_zone_kill(world.worker, world.pool, 3), 0);
    ASSERT_EQ(pool_stats(world.pool).alive, 40);
    ASSERT_EQ(entreg_zone_kill(world.worker, world.pool, 2), 39);
    tick(&world, 0);
    ASSERT_EQ(entreg_zone_count(world.pool, 1) + entreg_zone_count(world.pool, 2), 1);
    ASSERT_EQ(zone_visits(&world, 1, newcomer), 1);
    await_recycling(&world, world.pool, 0);
    close_world(&world);
}

Test(zones, one_call_releases_the_members_of_a_zone_loaded_or_not) {
    const struct world world = open_crowded_world();
    ASSERT_EQ(entreg_zone_release(world.worker, world.pool, 1), 39);
    ASSERT_EQ(zone_visits(&world, 1, ENTREG_NULL), 39);
    tick(&world, 0);
    ASSERT_EQ(entreg_zone_count(world.pool, 1), 0);
    ASSERT_EQ(entreg_zone_release(world.worker, world.pool, 2), 39);
    tick(&world, 0);
    ASSERT_EQ(entreg_zone_count(world.pool, 2), 0);
    ASSERT_EQ(pool_stats(world.pool).alive, 78);
    close_world(&world);
}

enum { JOB_THREADS = 4, JOB_ZONES = 37, JOB_ENTITIES = 3000, JOB_FRAMES = 40 };

struct zone_jobs {
    entreg_pool *pool;
    uint64_t zones[JOB_ZONES];
    _Atomic uint32_t next_zone;
};

/** Counts a visit in each member's payload, with no atomic operation, and moves half of them. */
static void run_zone_jobs(const struct thread *thread) {
    struct zone_jobs *jobs = thread->context;
    for (uint32_t job; (job = jobs->next_zone++) < JOB_ZONES;) {
        const entreg_section section = entreg_enter(thread->worker);
        for (entreg_iter iter = entreg_iterate_zone(section, jobs->pool, jobs->zones[job]);
             entreg_next(&iter);) {
            const uint64_t dice = random_mix(iter.handle + ++*(uint64_t *)iter.payload);
            if (dice % 2 != 0) {
                entreg_move(thread->worker, iter.handle, dice % JOB_ZONES);
            }
        }
        entreg_leave(section);
    }
}

Test(zones, one_job_per_zone_updates_each_mover_once_a_frame) {
    const struct world world = open_zoned_world(JOB_ENTITIES, JOB_ZONES);
    static entreg_handle handles[JOB_ENTITIES];
    for (uint32_t at = 0; at < JOB_ENTITIES; at++) {
        ASSERT_OK(entreg_zone_load(world.pool, at % JOB_ZONES));
        handles[at] = spawn_into(&world, 0);
    }
    for (uint32_t frame = 1; frame <= JOB_FRAMES; frame++) {
        tick(&world, 0);
        struct zone_jobs jobs = {.pool = world.pool};
        ASSERT_EQ(entreg_zone_list(world.pool, jobs.zones, JOB_ZONES), JOB_ZONES);
        run_threads(world.registry, JOB_THREADS, run_zone_jobs, &jobs);
        for (uint32_t at = 0; at < JOB_ENTITIES; at++) {
            ASSERT_EQ(value_of(world.worker, world.pool, handles[at]), frame);
        }
    }
    cr_assert_lt(entreg_zone_count(world.pool, 0), JOB_ENTITIES / 10);
    close_world(&world);
}

Test(zones, a_full_pool_fits_in_zones_of_any_size) {
    enum { CAPACITY = 1136 };
    const uint32_t sizes[] = {1, 7, 8, 70, 71, 134, CAPACITY, 8, 1};
    const struct world world =
        open_world((entreg_pool_config){.capacity = CAPACITY, .max_loaded_zones = 1});
    static entreg_handle handles[CAPACITY];
    ASSERT_OK(entreg_spawn_many(world.worker, world.pool, NULL, CAPACITY, handles));
    for (size_t round = 0; round < COUNT_OF(sizes); round++) {
        for (uint32_t at = 0; at < CAPACITY; at++) {
            ASSERT_OK(entreg_move(world.worker, handles[at], at / sizes[round]));
        }
        tick(&world, 0);
        static entreg_handle seen[CAPACITY];
        uint32_t count = 0;
        for (uint64_t zone = 0; zone * sizes[round] < CAPACITY; zone++) {
            ASSERT_OK(entreg_zone_load(world.pool, zone));
            const entreg_section section = entreg_enter(world.worker);
            for (entreg_iter it = entreg_iterate_zone(section, world.pool, zone);
                 entreg_next(&it);) {
                ASSERT_EQ(entreg_handle_index(it.handle) / sizes[round], zone);
                cr_assert(count < CAPACITY);
                seen[count++] = it.handle;
            }
            entreg_leave(section);
            ASSERT_OK(entreg_zone_unload(world.pool, zone));
        }
        cr_assert(count == CAPACITY && all_differ(seen, count));
    }
    close_world(&world);
}

struct neighbours {
    entreg_pool *pool;
    uint32_t finalized, seen;
};

static void look_at_neighbours(entreg_worker *worker, entreg_handle handle, void *payload,
                               void *context) {
    (void)handle, (void)payload;
    struct neighbours *neighbours = context;
    const entreg_section section = entreg_enter(worker);
    entreg_iter it = entreg_iterate_zone(section, neighbours->pool, 1);
    neighbours->seen += entreg_next(&it);
    neighbours->finalized++;
    entreg_leave(section);
}

Test(zones, finalizers_of_a_destroy_find_no_members) {
    struct neighbours neighbours = {0};
    const struct world world = open_world((entreg_pool_config){.capacity = 4,
                                                               .max_loaded_zones = 1,
                                                               .finalize = look_at_neighbours,
                                                               .context = &neighbours});
    neighbours.pool = world.pool;
    ASSERT_OK(entreg_zone_load(world.pool, 1));
    for (int count = 0; count < 3; count++) {
        ASSERT_OK(entreg_move(world.worker, spawn(world.worker, world.pool), 1));
    }
    tick(&world, 0);
    close_world(&world);
    ASSERT_EQ(neighbours.finalized, 3);
    ASSERT_EQ(neighbours.seen, 0);
}
