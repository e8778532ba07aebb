/* An ordinary registry never issues a handle twice, whatever it restores. */
#include "snapshot_helpers.h"

#include "common/random.h"

#include <stdlib.h>

enum { SLOTS = 100, ROOM = 1 << 16 };

static entreg_handle issued[ROOM];
static size_t issued_count;

static entreg_handle note(entreg_handle handle) {
    cr_assert_lt(issued_count, ROOM);
    return issued[issued_count++] = handle;
}

/** Spawns until the pool refuses, and returns how many it gave. */
static uint32_t fill(const struct world *world, entreg_pool *pool) {
    uint32_t count = 0;
    const entreg_section section = entreg_enter(world->worker); /* It allows the short path. */
    for (entreg_handle handle; entreg_spawn(world->worker, pool, NULL, &handle) == ENTREG_OK;
         count++) {
        note(handle);
    }
    entreg_leave(section);
    return count;
}

static void clear(const struct world *world, entreg_pool *pool) {
    ASSERT_OK(entreg_pool_clear(world->worker, pool));
    await_recycling(world, pool, 0);
}

static void finish(const struct world *world, struct snapshot snapshot) {
    cr_assert(all_differ(issued, issued_count), "a handle was issued twice");
    free(snapshot.bytes);
    close_world(world);
}

Test(abandoned, a_kept_handle_stays_stale_and_the_restored_state_is_the_saved_one) {
    const struct world world = open_world((entreg_pool_config){.capacity = SLOTS});
    const entreg_handle old = note(spawn(world.worker, world.pool));
    const struct snapshot snapshot = save_world(&world);
    const uint64_t hash = entreg_hash(world.registry);
    for (int round = 0; round < 5; round++) {
        const size_t first = issued_count;
        ASSERT_EQ(fill(&world, world.pool), SLOTS - 1);
        for (size_t at = 1; at < first; at++) {
            cr_assert_not(resolves(world.worker, world.pool, issued[at]));
        }
        restore_world(&world, snapshot);
        ASSERT_EQ(entreg_hash(world.registry), hash);
        cr_assert(saves_as(&world, snapshot) && resolves(world.worker, world.pool, old));
        ASSERT_EQ(entreg_state_of(world.registry, issued[first]), ENTREG_STATE_FOREIGN);
    }
    finish(&world, snapshot);
}

Test(abandoned, a_restored_entitys_slot_skips_the_generations_that_followed_it) {
    const struct world world = open_world((entreg_pool_config){.capacity = SLOTS});
    fill(&world, world.pool);
    const struct snapshot snapshot = save_world(&world);
    for (int round = 0; round < 6; round++) {
        /* A pool that has just been asked for slots reuses its dead by the shortest way. */
        ASSERT_STATUS(entreg_spawn(world.worker, world.pool, NULL, NULL), ENTREG_FULL);
        clear(&world, world.pool);
        ASSERT_EQ(fill(&world, world.pool), SLOTS);
        if (round % 3 == 2) {
            restore_world(&world, snapshot);
        }
    }
    finish(&world, snapshot);
}

Test(abandoned, rollbacks_spend_only_the_generations_of_the_slots_that_they_use) {
    const struct world world = open_world((entreg_pool_config){.capacity = 2});
    const struct snapshot snapshot = save_world(&world);
    entreg_handle handle;
    for (uint32_t round = 1; round <= 1000; round++) {
        ASSERT_OK(entreg_reserve_at(world.worker, world.pool, 0, &handle, NULL));
        ASSERT_EQ(entreg_handle_generation(note(handle)), round);
        ASSERT_OK(entreg_cancel(world.worker, handle));
        restore_world(&world, snapshot);
    }
    ASSERT_OK(entreg_reserve_at(world.worker, world.pool, 1, &handle, NULL));
    ASSERT_EQ(entreg_handle_generation(handle), 1);
    finish(&world, snapshot);
}

Test(abandoned, a_slot_retires_once_its_last_generation_is_abandoned) {
    const struct world world =
        open_world((entreg_pool_config){.capacity = SLOTS, .generation_bits = 2});
    const struct snapshot snapshot = save_world(&world);
    for (int round = 0; round < 3; round++) {
        ASSERT_EQ(fill(&world, world.pool), SLOTS);
        restore_world(&world, snapshot);
    }
    entreg_handle handles[SLOTS];
    ASSERT_STATUS(entreg_reserve_at(world.worker, world.pool, 7, handles, NULL), ENTREG_FULL);
    ASSERT_STATS(world.pool, .free = SLOTS - 1, .retired = 1);
    ASSERT_STATUS(entreg_spawn_many(world.worker, world.pool, NULL, 80, handles), ENTREG_FULL);
    ASSERT_STATS(world.pool, .retired = SLOTS);
    restore_world(&world, snapshot);
    ASSERT_EQ(fill(&world, world.pool), 0);
    ASSERT_STATUS(entreg_reserve(world.worker, world.pool, handles, NULL), ENTREG_FULL);
    finish(&world, snapshot);
}

enum { CROWD = 4096 };

static _Atomic size_t race_count;

static void spawn_until_refused(const struct thread *thread) {
    const entreg_section section = entreg_enter(thread->worker);
    for (entreg_handle handle;
         entreg_spawn(thread->worker, thread->context, NULL, &handle) == ENTREG_OK;) {
        issued[race_count++] = handle;
    }
    entreg_leave(section);
}

Test(abandoned, racing_spawns_retire_the_spent_slots_and_get_all_the_others) {
    const struct world world =
        open_world((entreg_pool_config){.capacity = CROWD, .generation_bits = 2});
    const struct snapshot snapshot = save_world(&world);
    for (uint32_t index = 0; index < CROWD; index++) {
        const entreg_handle handle = forge_handle(1, index, index % 2 == 0 ? 3 : 1);
        ASSERT_OK(entreg_reserve_exact(world.worker, note(handle), NULL));
        ASSERT_OK(entreg_cancel(world.worker, handle));
    }
    restore_world(&world, snapshot);
    race_count = issued_count;
    run_threads(world.registry, 4, spawn_until_refused, world.pool);
    issued_count = race_count;
    ASSERT_STATS(world.pool, .alive = CROWD / 2, .retired = CROWD / 2);
    finish(&world, snapshot);
}

Test(abandoned, reserve_exact_may_ask_for_an_abandoned_handle) {
    const struct world world =
        open_world((entreg_pool_config){.capacity = 1, .generation_bits = 2});
    const struct snapshot snapshot = save_world(&world);
    for (int round = 0; round < 3; round++) {
        fill(&world, world.pool);
        clear(&world, world.pool);
    }
    ASSERT_EQ(issued_count, 3);
    restore_world(&world, snapshot);
    ASSERT_OK(entreg_reserve_exact(world.worker, issued[2], NULL));
    ASSERT_OK(entreg_cancel(world.worker, issued[2]));
    restore_world(&world, snapshot);
    ASSERT_OK(entreg_reserve_exact(world.worker, issued[0], NULL));
    ASSERT_OK(entreg_cancel(world.worker, issued[0]));
    ASSERT_STATUS(entreg_reserve_exact(world.worker, issued[0], NULL), ENTREG_STALE);
    ASSERT_EQ(fill(&world, world.pool), 0);
    finish(&world, snapshot);
}

Test(abandoned, an_import_gets_no_abandoned_handle) {
    const struct world world = open_world((entreg_pool_config){.capacity = 2});
    note(spawn(world.worker, world.pool));
    const struct snapshot snapshot = save_world(&world);
    for (int round = 0; round < 3; round++) {
        entreg_mapping row;
        size_t count;
        ASSERT_OK(entreg_import(world.worker, NULL, snapshot.bytes, snapshot.size, &row, 1, &count,
                                NULL));
        ASSERT_OK(entreg_publish(world.worker, note(row.imported)));
        restore_world(&world, snapshot);
    }
    finish(&world, snapshot);
}

Test(abandoned, a_deterministic_registry_issues_the_same_handles_again) {
    const struct world world =
        open_world_with((entreg_config){.lanes = 1}, (entreg_pool_config){0});
    const struct snapshot snapshot = save_world(&world);
    const entreg_handle first = spawn(world.worker, world.pool);
    restore_world(&world, snapshot);
    ASSERT_EQ(spawn(world.worker, world.pool), first);
    finish(&world, snapshot);
}

/* ---- Any order of saves, restores, and pools that come and go ---- */

enum { TAGS = 2, SNAPSHOTS = 3 };

struct life {
    struct world world; /* Its own pool stays empty. */
    entreg_pool_config config;
    entreg_pool *pools[TAGS];
    struct snapshot snapshots[SNAPSHOTS];
    uint32_t restores;
};

static void take_step(struct life *life, uint64_t *random) {
    const struct world *world = &life->world;
    const uint32_t number = random_below(random, TAGS);
    entreg_pool **pool = &life->pools[number];
    struct snapshot *snapshot = &life->snapshots[random_below(random, SNAPSHOTS)];
    entreg_snapshot_options options =
        *pool && random_below(random, 2) ? only_pool(pool) : NO_OPTIONS;
    const uint32_t action = random_below(random, 10);
    if (action < 2) {
        free(snapshot->bytes);
        *snapshot = save_with(world, options);
    } else if (action < 5) {
        /* It may refuse a pool whose tag has no generation left in the snapshot. */
        options.allow_changes = true;
        life->restores += entreg_restore_with(world->worker, &options, snapshot->bytes,
                                              snapshot->size, NULL) == ENTREG_OK;
    } else if (!*pool) {
        life->config.tag = 2 + number;
        life->config.capacity = 1 + random_below(random, 3) * 40;
        const bool spent = entreg_pool_config_problem(world->registry, &life->config) != NULL;
        *pool = spent ? NULL : add_pool(world, life->config);
    } else if (action < 6) {
        ASSERT_OK(entreg_pool_destroy(*pool));
        *pool = NULL;
    } else if (action < 8) {
        fill(world, *pool);
        tick(world, 1);
    } else {
        ASSERT_OK(entreg_pool_clear(world->worker, *pool));
        tick(world, 1);
        tick(world, 1);
    }
}

Test(abandoned, no_order_of_restores_and_destroyed_pools_repeats_a_handle) {
    static const uint32_t bits[] = {2, 4, 5, 27};
    uint32_t restores = 0;
    for (uint64_t seed = 0; seed < 200; seed++) {
        struct life life = {.world = open_world((entreg_pool_config){.capacity = 1}),
                            .config = {.generation_bits = bits[seed % COUNT_OF(bits)]}};
        life.config = seed % 3 == 0 ? with_all_features(life.config) : life.config;
        for (size_t at = 0; at < SNAPSHOTS; at++) {
            life.snapshots[at] = save_world(&life.world);
        }
        issued_count = 0;
        uint64_t random = seed;
        for (int step = 0; step < 200; step++) {
            take_step(&life, &random);
        }
        restores += life.restores;
        for (size_t at = 1; at < SNAPSHOTS; at++) {
            free(life.snapshots[at].bytes);
        }
        finish(&life.world, life.snapshots[0]);
    }
    cr_assert_gt(restores, 5000);
}
