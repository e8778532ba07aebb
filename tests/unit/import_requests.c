/* What the caller asks for an imported entity wins over what was saved. */
#include "snapshot_helpers.h"

#include <stdlib.h>

enum { SAVED_ZONE = 1, LOW_ZONE = 7, HIGH_ZONE = 9 };

struct scene {
    struct world world;
    entreg_handle ship, turret; /* imported, and still reserved */
};

static struct scene import_ship_and_turret(uint32_t lanes) {
    const struct world world = open_world_with(
        (entreg_config){.lanes = lanes}, with_all_features((entreg_pool_config){.capacity = 64}));
    const entreg_handle ship = spawn(world.worker, world.pool);
    const entreg_handle turret = spawn_into(&world, SAVED_ZONE);
    ASSERT_OK(entreg_set_parent(world.worker, turret, ship));
    tick(&world, 1);
    const struct snapshot prefab = save_world(&world);
    entreg_mapping map[2];
    size_t count;
    ASSERT_OK(entreg_import(world.worker, NULL, prefab.bytes, prefab.size, map, 2, &count, NULL));
    free(prefab.bytes);
    return (struct scene){world, entreg_remap(map, count, ship), entreg_remap(map, count, turret)};
}

Test(import_requests, the_saved_zone_and_parent_count_if_the_caller_asks_for_none) {
    for (uint32_t choices = 0; choices < 4; choices++) {
        const struct scene scene = import_ship_and_turret(choices & 1);
        const struct world *world = &scene.world;
        ASSERT_OK(entreg_publish(world->worker, scene.ship));
        if (choices & 2) {
            ASSERT_OK(entreg_publish_at_tick(world->worker, scene.turret));
        } else {
            ASSERT_OK(entreg_publish(world->worker, scene.turret));
            cr_assert(has_zones(world, scene.turret, ENTREG_NO_ZONE, SAVED_ZONE));
        }
        tick(world, 1);
        cr_assert(has_zones(world, scene.turret, SAVED_ZONE, SAVED_ZONE));
        ASSERT_EQ(parent_of(world, scene.turret), scene.ship);
        close_world(world);
    }
}

enum way { PUBLISH, PUBLISH_INTO, AT_TICK_THEN_PUBLISH, AT_TICK_THEN_PUBLISH_INTO, WAYS };

static void ask_for(uint32_t lanes, enum way way, uint64_t zone) {
    const struct scene scene = import_ship_and_turret(lanes);
    const struct world *world = &scene.world;
    const entreg_handle station = spawn(world->worker, world->pool);
    cr_assert(lanes == 0 || station > scene.ship, "the lowest handle would win anyway");
    if (way >= AT_TICK_THEN_PUBLISH) {
        ASSERT_OK(entreg_publish_at_tick(world->worker, scene.turret));
    }
    if (way == PUBLISH_INTO || way == AT_TICK_THEN_PUBLISH_INTO) {
        ASSERT_OK(entreg_publish_into(world->worker, scene.turret, zone));
    } else {
        ASSERT_OK(entreg_publish(world->worker, scene.turret));
        ASSERT_OK(entreg_move(world->worker, scene.turret, zone));
    }
    ASSERT_OK(entreg_set_parent(world->worker, scene.turret, station));
    ASSERT_OK(entreg_cancel(world->worker, scene.ship));
    cr_assert(has_zones(world, scene.turret, ENTREG_NO_ZONE, zone));
    for (uint32_t ticks = 0; ticks < 2; ticks++) {
        tick(world, 1);
        cr_assert(has_zones(world, scene.turret, zone, zone));
        ASSERT_EQ(parent_of(world, scene.turret), station);
        ASSERT_EQ(entreg_zone_count(world->pool, SAVED_ZONE), 1);
    }
    close_world(world);
}

Test(import_requests, the_callers_zone_and_parent_win_however_the_entity_is_published) {
    for (uint32_t lanes = 0; lanes <= 1; lanes++) {
        for (enum way way = 0; way < WAYS; way++) {
            ask_for(lanes, way, HIGH_ZONE);
            ask_for(lanes, way, ENTREG_NO_ZONE);
        }
    }
}

Test(import_requests, the_callers_own_requests_still_compete_by_the_usual_rule) {
    for (uint32_t lanes = 0; lanes <= 1; lanes++) {
        const struct scene scene = import_ship_and_turret(lanes);
        ASSERT_OK(entreg_publish_into(scene.world.worker, scene.turret, LOW_ZONE));
        ASSERT_OK(entreg_move(scene.world.worker, scene.turret, HIGH_ZONE));
        tick(&scene.world, 1);
        const uint64_t zone = lanes != 0 ? LOW_ZONE : HIGH_ZONE;
        cr_assert(has_zones(&scene.world, scene.turret, zone, zone));
        close_world(&scene.world);
    }
}

Test(import_requests, a_saved_zone_that_waits_for_the_tick_is_not_lost_by_a_save) {
    for (uint32_t lanes = 0; lanes <= 1; lanes++) {
        const struct world world = open_world_with((entreg_config){.lanes = lanes},
                                                   (entreg_pool_config){.max_loaded_zones = 1});
        spawn_into(&world, SAVED_ZONE);
        tick(&world, 1);
        const struct snapshot prefab = save_world(&world);
        entreg_mapping row;
        size_t size;
        ASSERT_OK(
            entreg_import(world.worker, NULL, prefab.bytes, prefab.size, &row, 1, &size, NULL));
        ASSERT_OK(entreg_publish(world.worker, row.imported));
        const struct snapshot snapshot = save_world(&world);
        restore_world(&world, snapshot);
        tick(&world, 1);
        cr_assert(has_zones(&world, row.imported, SAVED_ZONE, SAVED_ZONE));
        free(snapshot.bytes);
        free(prefab.bytes);
        close_world(&world);
    }
}
