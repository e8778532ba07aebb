/* An import takes all of its entities or none, and leaks nothing. */
#include "import_helpers.h"

#include <stdlib.h>

/* These payloads stand for resources: the load hook takes one, and the finalizer gives it back. */
struct resources {
    uint32_t loaded, finalized;
    entreg_handle refused;
};

static bool check_resource(entreg_handle handle, const void *bytes, size_t size, void *context) {
    (void)bytes, (void)size;
    return handle != ((const struct resources *)context)->refused;
}

static void load_resource(entreg_handle handle, void *payload, const void *bytes, size_t size,
                          void *context) {
    (void)bytes, (void)size;
    *(entreg_handle *)payload = handle;
    ((struct resources *)context)->loaded++;
}

static void release_resource(entreg_worker *worker, entreg_handle handle, void *payload,
                             void *context) {
    (void)worker;
    ((struct resources *)context)->finalized += *(const entreg_handle *)payload == handle;
}

/** Two pools with resources, of which the second has `capacity` slots. A lane has at most 8. */
static struct world open_owners(uint32_t lanes, uint32_t capacity, struct resources *resources) {
    entreg_pool_config config =
        with_decimal_hooks((entreg_pool_config){.capacity = 16,
                                                .lane_quota = lanes ? 8 : 0,
                                                .check = check_resource,
                                                .finalize = release_resource,
                                                .context = resources});
    config.load = load_resource;
    const struct world world = open_with_lanes(lanes, config);
    config.capacity = capacity;
    config.lane_quota = lanes ? capacity / 2 : 0;
    add_pool(&world, config);
    return world;
}

/** Three entities in the first pool, and four in the second. */
static struct snapshot save_owners(void) {
    struct resources unused = {0};
    const struct world level = open_owners(0, 4, &unused);
    for (uint32_t at = 0; at < 7; at++) {
        spawn(level.worker, pool_with_tag(&level, at < 3 ? 1 : 2));
    }
    const struct snapshot snapshot = save_world(&level);
    close_world(&level);
    return snapshot;
}

Test(import, a_failure_in_the_second_pool_takes_and_loads_nothing) {
    const struct snapshot snapshot = save_owners();
    for (uint32_t lanes = 0; lanes <= 1; lanes++) {
        struct resources resources = {0};
        const struct world world = open_owners(lanes, 3, &resources);
        assert_import_gives(&world, snapshot, ENTREG_FULL, "too few free slots", 2);
        resources.refused = forge_handle(2, 3, 1);
        assert_import_gives(&world, snapshot, ENTREG_INVALID, "check hook refused", 2);
        assert_import_gives(&world, (struct snapshot){snapshot.bytes, snapshot.size - 1},
                            ENTREG_INVALID, "truncated", 0);
        ASSERT_EQ(resources.loaded, 0);
        ASSERT_STATS(world.pool, .free = 16);
        ASSERT_STATS(pool_with_tag(&world, 2), .free = 3);
        entreg_handle handles[16];
        ASSERT_OK(entreg_spawn_many(world.worker, world.pool, NULL, lanes ? 8 : 16, handles));
        close_world(&world);
    }
    free(snapshot.bytes);
}

Test(import, it_waits_for_slots_as_a_spawn_would) {
    const struct snapshot snapshot = save_owners();
    struct resources resources = {0};
    const struct world world = open_owners(0, 4, &resources);
    entreg_pool *second = pool_with_tag(&world, 2);
    entreg_pool_set_delay(second, 10);
    ASSERT_OK(entreg_kill(world.worker, spawn(world.worker, second)));
    tick(&world, 0);
    assert_import_gives(&world, snapshot, ENTREG_WAITING, "too few free slots", 2);
    tick(&world, 10);
    await_recycling(&world, second, 0);
    ASSERT_EQ(import_and_publish(&world, NO_OPTIONS, snapshot).count, 7);
    free(snapshot.bytes);
    close_world(&world);
}

Test(import, a_small_map_learns_the_count_and_null_arguments_are_invalid) {
    const struct snapshot snapshot = save_owners();
    struct resources resources = {0};
    const struct world world = open_owners(0, 4, &resources);
    entreg_mapping rows[7];
    size_t count;
    for (size_t room = 0; room <= 6; room += 6) {
        ASSERT_STATUS(entreg_import(world.worker, NULL, snapshot.bytes, snapshot.size,
                                    room ? rows : NULL, room, &count, NULL),
                      ENTREG_FULL);
        ASSERT_EQ(count, 7);
    }
    ASSERT_STATUS(entreg_import(NULL, NULL, snapshot.bytes, snapshot.size, rows, 7, &count, NULL),
                  ENTREG_INVALID);
    ASSERT_STATUS(entreg_import(world.worker, NULL, NULL, 99, rows, 7, &count, NULL),
                  ENTREG_INVALID);
    ASSERT_STATUS(
        entreg_import(world.worker, NULL, snapshot.bytes, snapshot.size, NULL, 7, &count, NULL),
        ENTREG_INVALID);
    ASSERT_STATUS(
        entreg_import(world.worker, NULL, snapshot.bytes, snapshot.size, rows, 7, NULL, NULL),
        ENTREG_INVALID);
    ASSERT_EQ(entreg_remap(NULL, 0, 1), ENTREG_NULL);
    ASSERT_EQ(resources.loaded, 0);
    ASSERT_STATS(world.pool, .free = 16);
    free(snapshot.bytes);
    close_world(&world);
}

Test(import, each_loaded_payload_is_finalized_once_however_its_reservation_ends) {
    const struct snapshot snapshot = save_owners();
    for (uint32_t lanes = 0; lanes <= 1; lanes++) {
        struct resources resources = {0};
        const struct world world = open_owners(lanes, 8, &resources);
        const struct map map = import(&world, NO_OPTIONS, snapshot);
        ASSERT_EQ(resources.loaded, 7);
        ASSERT_OK(entreg_cancel(world.worker, remap(&map, forge_handle(1, 0, 1))));
        ASSERT_OK(entreg_publish_at_tick(world.worker, remap(&map, forge_handle(1, 1, 1))));
        ASSERT_OK(entreg_cancel(world.worker, remap(&map, forge_handle(1, 1, 1))));
        ASSERT_STATUS(entreg_cancel(world.worker, remap(&map, forge_handle(1, 1, 1))),
                      ENTREG_STALE);
        await_recycling(&world, world.pool, 0);
        ASSERT_EQ(resources.finalized, 2);
        ASSERT_STATS(world.pool, .free = 15, .reserved = 1);

        /* The second pool has one that lives, one that is pending, one cancelled, one reserved. */
        ASSERT_OK(entreg_publish(world.worker, remap(&map, forge_handle(2, 0, 1))));
        ASSERT_OK(entreg_publish_at_tick(world.worker, remap(&map, forge_handle(2, 1, 1))));
        ASSERT_OK(entreg_cancel(world.worker, remap(&map, forge_handle(2, 2, 1))));
        close_world(&world);
        ASSERT_EQ(resources.finalized, 7);
    }
    free(snapshot.bytes);
}

Test(import, a_pool_with_a_finalizer_and_no_hooks_is_refused) {
    static struct ledger ledger;
    const struct world level = open_world(named("ships", 1));
    spawn(level.worker, level.pool);
    const struct snapshot snapshot = save_world(&level);
    const struct world world = open_world(with_ledger(&ledger, named("ships", 2)));
    assert_import_gives(&world, snapshot, ENTREG_INVALID, "self_contained", 1);
    free(snapshot.bytes);
    close_world(&level);
    close_world(&world);
}

Test(import, a_deterministic_import_draws_on_the_lane_of_its_worker) {
    const struct snapshot snapshot = save_owners();
    struct resources resources = {0};
    const struct world world = open_owners(2, 8, &resources);
    const struct world twin = open_owners(2, 8, &resources);
    ASSERT_OK(entreg_set_lane(world.worker, ENTREG_NO_LANE));
    assert_import_gives(&world, snapshot, ENTREG_INVALID, "no lane", 1);
    ASSERT_OK(entreg_set_lane(world.worker, 1));
    ASSERT_OK(entreg_set_lane(twin.worker, 1));
    const struct map map = import_and_publish(&world, NO_OPTIONS, snapshot);
    for (size_t at = 0; at < map.count; at++) {
        ASSERT_EQ(map.rows[at].imported,
                  spawn(twin.worker, pool_with_tag(&twin, entreg_handle_tag(map.rows[at].saved))));
    }
    ASSERT_EQ(entreg_hash(world.registry), entreg_hash(twin.registry));
    assert_import_gives(&world, snapshot, ENTREG_WAITING, "too few free slots", 2);
    free(snapshot.bytes);
    close_world(&world);
    close_world(&twin);
}
