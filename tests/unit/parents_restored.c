/* Families that reach across pools which are restored one at a time, and parents that have not been
 * issued. Every ship is in fixed slot 0, so that a test can give its handle to a stranger. */
#include "snapshot_helpers.h"

#include <stdlib.h>

struct scene {
    struct world world;
    entreg_pool *ships, *flames, *rocks;
};

static struct scene open_scene(uint32_t lanes, bool ships_have_parents) {
    const struct world world = open_world_with(
        (entreg_config){.lanes = lanes},
        (entreg_pool_config){
            .tag = 1, .capacity = 8, .fixed_slots = 2, .parents = ships_have_parents});
    return (struct scene){
        world, world.pool,
        add_pool(&world, with_all_features((entreg_pool_config){.tag = 2, .capacity = 8})),
        add_pool(&world, (entreg_pool_config){.tag = 3, .capacity = 8})};
}

#define SHIP forge_handle(1, 0, 1)
#define STATION forge_handle(1, 1, 1)

static void mirror(const struct scene *scene, entreg_handle handle) {
    ASSERT_OK(entreg_reserve_exact(scene->world.worker, handle, NULL));
    ASSERT_OK(entreg_publish(scene->world.worker, handle));
}

static entreg_handle light_flame(const struct scene *scene) {
    const entreg_handle flame = spawn(scene->world.worker, scene->flames);
    ASSERT_OK(entreg_set_parent(scene->world.worker, flame, SHIP));
    return flame;
}

static void restore_one(const struct scene *scene, entreg_pool *pool, struct snapshot snapshot) {
    entreg_snapshot_options options = only_pool(&pool);
    options.allow_changes = true;
    restore_with(&scene->world, options, snapshot);
}

/* ---- A parent whose handle is abandoned ---- */

enum bond { REQUESTED, APPLIED };
enum sequel { NOTHING, ANOTHER_POOL_IS_RESTORED, A_NEW_PARENT, THE_SHIP_IS_RESTORED, SEQUELS };

static void abandon_the_ship(uint32_t lanes, enum bond bond, enum sequel sequel) {
    const struct scene scene = open_scene(lanes, true);
    const struct world *world = &scene.world;
    mirror(&scene, STATION);
    const struct snapshot before = save_world(world);
    mirror(&scene, SHIP);
    const struct snapshot with_ship = save_world(world);
    const entreg_handle flame = light_flame(&scene);
    if (bond == APPLIED) {
        tick(world, 1);
    }
    restore_one(&scene, scene.ships, before);
    mirror(&scene, SHIP); /* a stranger */
    if (sequel == ANOTHER_POOL_IS_RESTORED) {
        restore_one(&scene, scene.rocks, before);
    } else if (sequel == A_NEW_PARENT) {
        ASSERT_OK(entreg_set_parent(world->worker, flame, STATION));
    } else if (sequel == THE_SHIP_IS_RESTORED) {
        restore_one(&scene, scene.ships, with_ship);
    }
    tick(world, 1);
    ASSERT_EQ(entreg_is_alive(scene.flames, flame), sequel >= A_NEW_PARENT);
    ASSERT_EQ(child_count(world, STATION), sequel == A_NEW_PARENT);
    ASSERT_EQ(child_count(world, SHIP), sequel == THE_SHIP_IS_RESTORED);
    free(before.bytes);
    free(with_ship.bytes);
    close_world(world);
}

Test(parents_restored, a_child_never_joins_a_stranger_with_its_parents_handle) {
    for (uint32_t lanes = 0; lanes <= 1; lanes++) {
        for (enum sequel sequel = 0; sequel < SEQUELS; sequel++) {
            abandon_the_ship(lanes, REQUESTED, sequel);
            abandon_the_ship(lanes, APPLIED, sequel);
        }
    }
}

Test(parents_restored, a_request_for_a_parent_that_the_restore_keeps_is_applied) {
    for (uint32_t lanes = 0; lanes <= 1; lanes++) {
        const struct scene scene = open_scene(lanes, true);
        mirror(&scene, SHIP);
        const struct snapshot snapshot = save_world(&scene.world);
        const entreg_handle flame = light_flame(&scene);
        ASSERT_OK(entreg_kill(scene.world.worker, SHIP));
        restore_one(&scene, scene.ships, snapshot);
        tick(&scene.world, 1);
        ASSERT_EQ(parent_of(&scene.world, flame), SHIP);
        free(snapshot.bytes);
        close_world(&scene.world);
    }
}

Test(parents_restored, an_imported_child_that_is_still_reserved_joins_no_stranger) {
    const struct scene editor = open_scene(0, true);
    mirror(&editor, SHIP);
    const entreg_handle saved_flame = light_flame(&editor);
    tick(&editor.world, 1);
    const struct snapshot prefab = save_world(&editor.world);
    close_world(&editor.world);

    for (uint32_t lanes = 0; lanes <= 1; lanes++) {
        const struct scene scene = open_scene(lanes, true);
        const struct world *world = &scene.world;
        const struct snapshot before = save_world(world);
        entreg_mapping map[2];
        size_t count;
        ASSERT_OK(
            entreg_import(world->worker, NULL, prefab.bytes, prefab.size, map, 2, &count, NULL));
        const entreg_handle ship = entreg_remap(map, count, SHIP);
        const entreg_handle flame = entreg_remap(map, count, saved_flame);
        ASSERT_OK(entreg_publish(world->worker, ship));
        tick(world, 1);
        restore_one(&scene, scene.rocks, before);
        restore_one(&scene, scene.ships, before);
        if (lanes != 0) {
            ASSERT_EQ(spawn(world->worker, scene.ships), ship);
        } else {
            mirror(&scene, ship);
        }
        ASSERT_OK(entreg_publish(world->worker, flame));
        tick(world, 1);
        cr_assert(!entreg_is_alive(scene.flames, flame) && child_count(world, ship) == 0);
        free(before.bytes);
        close_world(world);
    }
    free(prefab.bytes);
}

Test(parents_restored, the_lapsed_request_of_a_dead_parent_blocks_no_save) {
    for (uint32_t lanes = 0; lanes <= 1; lanes++) {
        const struct scene scene = open_scene(lanes, true);
        const struct world *world = &scene.world;
        entreg_pool_set_delay(scene.ships, SECOND_NS);
        mirror(&scene, SHIP);
        mirror(&scene, STATION);
        light_flame(&scene);
        tick(world, 1);
        const struct snapshot snapshot = save_world(world);
        ASSERT_OK(entreg_set_parent(world->worker, SHIP, STATION));
        ASSERT_OK(entreg_kill(world->worker, SHIP));
        tick(world, 1);
        restore_one(&scene, scene.flames, snapshot);
        free(save_world(world).bytes);
        free(snapshot.bytes);
        close_world(world);
    }
}

/* ---- The order of restores ---- */

enum ship_state { UNISSUED, LIVING, KILLED, SHIP_STATES };

static void bring_ship_to(const struct scene *scene, enum ship_state state) {
    if (state != UNISSUED) {
        mirror(scene, SHIP);
    }
    if (state == KILLED) {
        ASSERT_OK(entreg_kill(scene->world.worker, SHIP));
    }
    tick(&scene->world, 1);
}

static struct snapshot ship_in(uint32_t lanes, enum ship_state state) {
    const struct scene scene = open_scene(lanes, true);
    bring_ship_to(&scene, state);
    const struct snapshot snapshot = save_world(&scene.world);
    close_world(&scene.world);
    return snapshot;
}

static void restore_in_both_orders(uint32_t lanes, bool ships_have_parents, enum ship_state now,
                                   enum ship_state saved) {
    const struct scene source = open_scene(lanes, true);
    mirror(&source, SHIP);
    const entreg_handle flame = light_flame(&source);
    tick(&source.world, 1);
    const struct snapshot flames = save_world(&source.world);
    const struct snapshot ships = ship_in(lanes, saved);
    close_world(&source.world);

    uint64_t hashes[2];
    for (uint32_t child_first = 0; child_first <= 1; child_first++) {
        const struct scene scene = open_scene(lanes, ships_have_parents);
        bring_ship_to(&scene, now);
        restore_one(&scene, child_first ? scene.flames : scene.ships, child_first ? flames : ships);
        restore_one(&scene, child_first ? scene.ships : scene.flames, child_first ? ships : flames);
        hashes[child_first] = entreg_hash(scene.world.registry);
        tick(&scene.world, 1);
        ASSERT_EQ(entreg_is_alive(scene.flames, flame), saved == LIVING);
        ASSERT_EQ(parent_of(&scene.world, flame),
                  saved == LIVING && ships_have_parents ? SHIP : ENTREG_NULL);
        entreg_kill(scene.world.worker, SHIP);
        tick(&scene.world, 1);
        ASSERT_EQ(entreg_is_alive(scene.flames, flame), saved == LIVING && !ships_have_parents);
        close_world(&scene.world);
    }
    ASSERT_EQ(hashes[0], hashes[1]);
    free(flames.bytes);
    free(ships.bytes);
}

Test(parents_restored, a_childs_fate_does_not_depend_on_the_order_of_the_restores) {
    for (uint32_t choices = 0; choices < 4; choices++) {
        for (enum ship_state now = 0; now < SHIP_STATES; now++) {
            for (enum ship_state saved = 0; saved < SHIP_STATES; saved++) {
                restore_in_both_orders(choices & 1, choices & 2, now, saved);
            }
        }
    }
}

/* ---- A parent that has not arrived ---- */

Test(parents_restored, a_parent_that_has_not_been_issued_gives_waiting_and_changes_nothing) {
    for (uint32_t lanes = 0; lanes <= 1; lanes++) {
        const struct scene scene = open_scene(lanes, true);
        const struct world *world = &scene.world;
        const entreg_handle late = forge_handle(1, 1, 3);
        mirror(&scene, SHIP);
        const entreg_handle flame = light_flame(&scene);
        ASSERT_STATUS(entreg_set_parent(world->worker, flame, late), ENTREG_WAITING);
        mirror(&scene, STATION); /* an earlier entity of that slot */
        ASSERT_STATUS(entreg_set_parent(world->worker, flame, late), ENTREG_WAITING);
        ASSERT_STATUS(entreg_set_parent(world->worker, ENTREG_NULL, late), ENTREG_STALE);
        ASSERT_OK(entreg_kill(world->worker, STATION));
        tick(world, 1);
        ASSERT_EQ(parent_of(world, flame), SHIP);

        await_recycling(world, scene.ships, 0);
        ASSERT_OK(entreg_reserve_exact(world->worker, late, NULL));
        ASSERT_OK(entreg_set_parent(world->worker, flame, late));
        tick(world, 1);
        ASSERT_EQ(parent_of(world, flame), late);

        /* A generation that was skipped is spent, so that parent is dead. */
        ASSERT_OK(entreg_set_parent(world->worker, flame, forge_handle(1, 1, 2)));
        tick(world, 1);
        cr_assert_not(entreg_is_alive(scene.flames, flame));
        close_world(world);
    }
}

Test(parents_restored, a_parent_that_can_never_be_issued_is_invalid) {
    const struct world world =
        open_world((entreg_pool_config){.capacity = 2, .generation_bits = 8, .parents = true});
    const entreg_handle child = spawn(world.worker, world.pool);
    ASSERT_STATUS(entreg_set_parent(world.worker, child, forge_handle(1, 1, 255)), ENTREG_WAITING);
    ASSERT_STATUS(entreg_set_parent(world.worker, child, forge_handle(1, 1, 256)), ENTREG_INVALID);
    close_world(&world);
}
