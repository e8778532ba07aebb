/* Lost reservations, the refusals that they cause, and the count of refused spawns. */
#include "snapshot_helpers.h"

#include <stdio.h>
#include <stdlib.h>

static struct ledger ledger;

static entreg_handle reserve_in(const struct world *world, entreg_pool *pool) {
    entreg_handle handle;
    ASSERT_OK(entreg_reserve(world->worker, pool, &handle, NULL));
    return handle;
}

static struct world open_full_world(uint32_t lanes) {
    static const entreg_column column = {.name = "speed", .size = 4};
    return open_world_with(
        (entreg_config){.lanes = lanes},
        with_ledger(&ledger, (entreg_pool_config){.name = "ships",
                                                  .capacity = 400,
                                                  .fixed_slots = 2,
                                                  .lane_quota = lanes != 0 ? 150 : 0,
                                                  .self_contained = true,
                                                  .reuse_delay_ns = 5,
                                                  .journal = true,
                                                  .parents = true,
                                                  .max_loaded_zones = 1,
                                                  .column_count = 1,
                                                  .columns = &column}));
}

Test(recovery, cancel_all_frees_every_lost_reservation_and_nothing_else) {
    for (uint32_t lanes = 0; lanes <= 2; lanes += 2) {
        const struct world world = open_full_world(lanes);
        entreg_pool *other = add_pool(&world, (entreg_pool_config){.capacity = 64});
        const entreg_handle alive = spawn_value(world.worker, world.pool, 7);
        const struct snapshot snapshot = save_world(&world);
        const entreg_handle elsewhere = reserve_in(&world, other);
        const entreg_handle pending = reserve_in(&world, world.pool);
        ASSERT_OK(entreg_publish_at_tick(world.worker, pending));

        entreg_handle lost[132];
        const entreg_section section = entreg_enter(world.worker);
        for (uint32_t at = 2; at < COUNT_OF(lost); at++) {
            ASSERT_OK(lanes != 0 ? entreg_set_lane(world.worker, at % 2) : ENTREG_OK);
            lost[at] = reserve_in(&world, world.pool);
        }
        ASSERT_OK(entreg_reserve_at(world.worker, world.pool, 1, &lost[0], NULL));
        ASSERT_OK(
            entreg_reserve_at(world.worker, world.pool, lanes != 0 ? 0 : 399, &lost[1], NULL));
        ASSERT_OK(entreg_set_parent(world.worker, lost[0], alive));
        ASSERT_OK(entreg_move(world.worker, lost[0], 3));
        ASSERT_EQ(entreg_pool_cancel_all(NULL, world.pool), 0);
        ASSERT_EQ(entreg_pool_cancel_all(world.worker, NULL), 0);
        ASSERT_EQ(entreg_pool_cancel_all(world.worker, world.pool), COUNT_OF(lost));
        ASSERT_EQ(entreg_pool_cancel_all(world.worker, world.pool), 0);
        entreg_leave(section);

        ASSERT_STATS(world.pool, .free = 398, .free_fixed = 2, .reserved = 1, .alive = 1);
        for (uint32_t at = 0; at < COUNT_OF(lost); at++) {
            ASSERT_STATUS(entreg_publish(world.worker, lost[at]), ENTREG_STALE);
        }
        ASSERT_OK(entreg_publish(world.worker, elsewhere));
        entreg_handle next;
        ASSERT_OK(entreg_reserve_at(world.worker, world.pool, 1, &next, NULL));
        ASSERT_OK(entreg_publish(world.worker, next));
        ASSERT_OK(entreg_kill(world.worker, alive));
        tick(&world, 1);
        cr_assert(entreg_is_alive(world.pool, pending) && entreg_is_alive(world.pool, next));
        ASSERT_EQ(entreg_zone_count(world.pool, 3), 0);
        cr_assert_null(entreg_validate(world.registry));
        restore_world(&world, snapshot);
        ASSERT_EQ(value_of(world.worker, world.pool, alive), 7);
        ASSERT_EQ(ledger_count_of(&ledger, lost[2]), 0);
        free(snapshot.bytes);
        close_world(&world);
        ledger.count = 0;
    }
}

static size_t save_nothing(entreg_handle handle, const void *payload, void *bytes, size_t room,
                           void *context) {
    (void)handle, (void)payload, (void)bytes, (void)room, (void)context;
    return 0;
}

Test(recovery, cancel_all_hands_an_unfinished_import_to_the_finalizer) {
    const struct world world = open_world(with_ledger(
        &ledger, (entreg_pool_config){.capacity = 4, .save = save_nothing, .load = load_nothing}));
    spawn(world.worker, world.pool);
    const struct snapshot snapshot = save_world(&world);
    entreg_mapping row;
    size_t count;
    ASSERT_OK(
        entreg_import(world.worker, NULL, snapshot.bytes, snapshot.size, &row, 1, &count, NULL));
    ASSERT_EQ(entreg_pool_cancel_all(world.worker, world.pool), 1);
    await_recycling(&world, world.pool, 0);
    ASSERT_EQ(ledger_count_of(&ledger, row.imported), 1);
    ASSERT_STATS(world.pool, .free = 3, .alive = 1);
    free(snapshot.bytes);
    close_world(&world);
}

/** `subject` is how the sentence must name a pool that has this name and the highest tag. */
static void assert_refusals_name(const char *name, const char *subject) {
    const struct world world = open_world((entreg_pool_config){.name = "idle", .capacity = 1});
    entreg_pool *pool =
        add_pool(&world, (entreg_pool_config){.name = name, .tag = 1023, .capacity = 1});
    const struct snapshot snapshot = save_world(&world);
    struct world copy = {0};
    ASSERT_OK(entreg_create_like(world.registry, &copy.registry));
    copy.worker = add_worker(&copy, "copier");
    reserve_in(&world, pool);

    const char *problems[4];
    size_t size;
    ASSERT_STATUS(entreg_save(world.worker, NULL, 0, &size, &problems[0]), ENTREG_BUSY);
    ASSERT_STATUS(entreg_restore(world.worker, snapshot.bytes, snapshot.size, &problems[1]),
                  ENTREG_BUSY);
    ASSERT_STATUS(entreg_copy(world.worker, NULL, copy.registry, &problems[2]), ENTREG_BUSY);
    ASSERT_STATUS(entreg_copy(copy.worker, NULL, world.registry, &problems[3]), ENTREG_BUSY);
    char expected[512];
    snprintf(expected, sizeof expected, "a slot is reserved in the pool %swith tag 1023", subject);
    for (size_t at = 0; at < COUNT_OF(problems); at++) {
        cr_assert_str_eq(problems[at], expected);
    }
    free(snapshot.bytes);
    close_world(&copy);
    close_world(&world);
}

static entreg_handle spawn_child(const struct world *world, entreg_handle parent) {
    const entreg_handle child = spawn(world->worker, world->pool);
    ASSERT_OK(entreg_set_parent(world->worker, child, parent));
    ASSERT_OK(entreg_move(world->worker, child, 3));
    return child;
}

Test(recovery, cancel_all_leaves_nothing_of_a_clone_but_what_waits_for_the_tick) {
    for (uint32_t at = 0; at < 4; at++) {
        const bool hooks = at % 2 != 0;
        const struct world world = open_world_with(
            (entreg_config){.lanes = at / 2},
            with_ledger(&ledger, (entreg_pool_config){.capacity = 256,
                                                      .parents = true,
                                                      .max_loaded_zones = 1,
                                                      .self_contained = true,
                                                      .save = hooks ? save_nothing : NULL,
                                                      .load = hooks ? load_nothing : NULL}));
        const entreg_handle ship = spawn_child(&world, ENTREG_NULL);
        const entreg_handle turret = spawn_child(&world, ship);
        spawn_child(&world, turret);
        tick(&world, 0);
        const struct snapshot family =
            save_with(&world, (entreg_snapshot_options){.entities = &ship, .entity_count = 1});
        entreg_mapping map[3];
        size_t count;
        ASSERT_OK(
            entreg_import(world.worker, NULL, family.bytes, family.size, map, 3, &count, NULL));
        ASSERT_OK(entreg_publish_at_tick(world.worker, entreg_remap(map, count, turret)));
        ASSERT_EQ(entreg_pool_cancel_all(world.worker, world.pool), 2);
        const struct world copy = open_world_like(&world);
        copy_world(&copy, &world);

        tick(&world, 0); /* The new turret has lost its ship, so this kills it. */
        tick(&copy, 0);
        ASSERT_EQ(pool_stats(copy.pool).alive, 3);
        await_recycling(&world, world.pool, 0);
        await_recycling(&copy, copy.pool, 0);
        /* The copy has the same ledger. */
        ASSERT_EQ(ledger_count_of(&ledger, entreg_remap(map, count, turret)), 2);
        ASSERT_EQ(ledger.count, hooks ? 6 : 2);
        ASSERT_EQ(pool_stats(world.pool).alive, 3);
        ASSERT_EQ(entreg_zone_count(world.pool, 3), 3);
        cr_assert_null(entreg_validate(world.registry));
        close_world(&copy);
        close_world(&world);
        free(family.bytes);
        ledger.count = 0;
    }
}

Test(recovery, a_handle_that_cancel_all_takes_from_a_mirror_comes_back_with_nothing) {
    for (uint32_t lanes = 0; lanes <= 1; lanes++) {
        const struct world world = open_world_with(
            (entreg_config){.lanes = lanes},
            (entreg_pool_config){
                .tag = 1, .capacity = 4, .parents = true, .max_loaded_zones = 1, .mirror = true});
        entreg_pool *turrets =
            add_pool(&world, (entreg_pool_config){.capacity = 64, .parents = true});
        const entreg_handle ship = forge_handle(1, 2, 5);
        const entreg_handle turret = reserve_in(&world, turrets);
        ASSERT_OK(entreg_reserve_exact(world.worker, ship, NULL));
        ASSERT_OK(entreg_move(world.worker, ship, 3));
        ASSERT_OK(entreg_set_parent(world.worker, turret, ship));
        tick(&world, 0);
        tick(&world, 0);
        ASSERT_EQ(entreg_pool_cancel_all(world.worker, world.pool), 1);
        ASSERT_STATUS(entreg_reserve_exact(world.worker, ship, NULL), ENTREG_WAITING);
        ASSERT_EQ(pool_stats(world.pool).refused_spawns, 1);
        tick(&world, 0);
        ASSERT_OK(entreg_reserve_exact(world.worker, ship, NULL));
        ASSERT_OK(entreg_publish(world.worker, ship));
        ASSERT_OK(entreg_publish(world.worker, turret));
        tick(&world, 0);
        cr_assert(entreg_is_alive(world.pool, ship) && !entreg_is_alive(turrets, turret));
        ASSERT_EQ(entreg_zone_count(world.pool, 3), 0);
        cr_assert_null(entreg_validate(world.registry));
        close_world(&world);
    }
}

Test(recovery, a_refusal_names_the_pool_that_has_the_reservation) {
    assert_refusals_name(NULL, "");
    assert_refusals_name("b\xc3\xa5tar %s\"\n", "\"b\xc3\xa5tar %s\\\"\\x0a\" ");
    char longest[ENTREG_MAX_NAME + 1] = "";
    char escaped[4 * ENTREG_MAX_NAME + 4] = "\"";
    for (size_t at = 0; at < ENTREG_MAX_NAME; at++) {
        longest[at] = '\x1b';
        snprintf(escaped + 1 + 4 * at, 7, "\\x1b\" ");
    }
    assert_refusals_name(longest, escaped);
}

Test(recovery, each_call_that_finds_no_slot_counts_once) {
    for (uint32_t lanes = 0; lanes <= 1; lanes++) {
        const struct world world = open_world_with((entreg_config){.lanes = lanes},
                                                   (entreg_pool_config){.capacity = 3,
                                                                        .fixed_slots = 1,
                                                                        .lane_quota = 2 * lanes,
                                                                        .payload_size = 8,
                                                                        .reuse_delay_ns = 9});
        entreg_worker *worker = world.worker;
        entreg_handle handles[2];
        entreg_handle fixed;
        const entreg_section section = entreg_enter(worker);
        ASSERT_OK(entreg_spawn_many(worker, world.pool, NULL, 2, handles));
        ASSERT_OK(entreg_reserve_at(worker, world.pool, 0, &fixed, NULL));
        ASSERT_STATUS(entreg_reserve_at(worker, world.pool, 0, handles, NULL), ENTREG_BUSY);
        ASSERT_STATUS(entreg_reserve_exact(worker, fixed, NULL), ENTREG_STALE);
        ASSERT_STATUS(ENTREG_SPAWN_AS(char, worker, world.pool, NULL, NULL), ENTREG_INVALID);
        ASSERT_EQ(pool_stats(world.pool).refused_spawns, 0);

        const entreg_status none = lanes != 0 ? ENTREG_WAITING : ENTREG_FULL;
        ASSERT_STATUS(entreg_spawn(worker, world.pool, NULL, NULL), none);
        ASSERT_STATUS(ENTREG_SPAWN_AS(uint64_t, worker, world.pool, NULL, NULL), none);
        ASSERT_STATUS(entreg_spawn_many(worker, world.pool, NULL, 2, handles), none);
        ASSERT_STATUS(entreg_reserve(worker, world.pool, handles, NULL), none);
        ASSERT_OK(entreg_publish(worker, fixed));
        ASSERT_OK(entreg_kill(worker, fixed));
        ASSERT_STATUS(entreg_reserve_at(worker, world.pool, 0, handles, NULL), ENTREG_WAITING);
        ASSERT_STATUS(entreg_reserve_exact(worker, forge_handle(1, 0, 5), NULL), ENTREG_WAITING);
        entreg_leave(section);
        ASSERT_EQ(pool_stats(world.pool).refused_spawns, 6);
        close_world(&world);
    }
}

Test(recovery, refusals_are_not_hashed_saved_copied_or_rolled_back) {
    const struct world world = open_full_world(1);
    const struct snapshot snapshot = save_world(&world);
    const uint64_t hash = entreg_hash(world.registry);
    entreg_handle handles[151];
    ASSERT_STATUS(entreg_spawn_many(world.worker, world.pool, NULL, 151, handles), ENTREG_FULL);
    ASSERT_EQ(entreg_hash(world.registry), hash);
    cr_assert(saves_as(&world, snapshot));

    struct world copy = {0};
    ASSERT_OK(entreg_create_like(world.registry, &copy.registry));
    copy.worker = add_worker(&copy, "copier");
    ASSERT_OK(entreg_copy(copy.worker, NULL, world.registry, NULL));
    ASSERT_EQ(pool_stats(entreg_pool_like(copy.registry, world.pool)).refused_spawns, 0);
    ASSERT_OK(entreg_copy(world.worker, NULL, copy.registry, NULL));
    restore_world(&world, snapshot);
    ASSERT_EQ(pool_stats(world.pool).refused_spawns, 1);
    free(snapshot.bytes);
    close_world(&copy);
    close_world(&world);
}

enum { SPAWNERS = 4, TRIES = 100000 };

static void keep_spawning(const struct thread *thread) {
    for (uint32_t at = 0; at < TRIES; at++) {
        (void)entreg_spawn(thread->worker, thread->context, NULL, NULL);
    }
}

Test(recovery, no_refusal_is_lost_between_threads) {
    const struct world world = open_world((entreg_pool_config){.capacity = 100});
    run_threads(world.registry, SPAWNERS, keep_spawning, world.pool);
    const entreg_pool_stats stats = pool_stats(world.pool);
    ASSERT_EQ(stats.refused_spawns + stats.alive, SPAWNERS * TRIES);
    close_world(&world);
}

Test(recovery, a_quota_reads_as_configured_set_and_restored) {
    const struct world world = open_full_world(2);
    ASSERT_OK(entreg_set_quota(world.pool, 1, 9));
    const struct snapshot snapshot = save_world(&world);
    ASSERT_OK(entreg_set_quota(world.pool, 1, 10));
    ASSERT_EQ(entreg_get_quota(world.pool, 1), 10);
    restore_world(&world, snapshot);
    ASSERT_EQ(entreg_get_quota(world.pool, 0), 150);
    ASSERT_EQ(entreg_get_quota(world.pool, 1), 9);
    ASSERT_EQ(entreg_get_quota(world.pool, 2), 0);
    ASSERT_EQ(entreg_get_quota(world.pool, ENTREG_NO_LANE), 0);
    ASSERT_EQ(entreg_get_quota(NULL, 0), 0);
    free(snapshot.bytes);
    close_world(&world);

    const struct world ordinary = open_full_world(0);
    ASSERT_EQ(entreg_get_quota(ordinary.pool, 0), 0);
    close_world(&ordinary);
}
