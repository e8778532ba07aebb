/* A reserved entity can take a parent and a zone, which apply when it is published. */
#include "snapshot_helpers.h"

#include <stdlib.h>

enum { LOW_ZONE = 3, ZONE = 5, HIGH_ZONE = 9, FIXED_SLOTS = 2 };

struct scene {
    struct world world;
    entreg_handle ship, turret; /* The turret is reserved. */
};

static entreg_handle reserve(const struct world *world) {
    entreg_handle handle;
    ASSERT_OK(entreg_reserve(world->worker, world->pool, &handle, NULL));
    return handle;
}

static struct scene open_scene(uint32_t lanes) {
    const struct world world =
        open_world_with((entreg_config){.lanes = lanes},
                        with_all_features((entreg_pool_config){
                            .capacity = 64, .fixed_slots = FIXED_SLOTS, .holds = lanes == 0}));
    ASSERT_OK(entreg_zone_load(world.pool, ZONE));
    const entreg_handle ship = spawn(world.worker, world.pool);
    return (struct scene){world, ship, reserve(&world)};
}

static void mount(const struct world *world, entreg_handle child, entreg_handle parent,
                  uint64_t zone) {
    ASSERT_OK(entreg_set_parent(world->worker, child, parent));
    ASSERT_OK(entreg_move(world->worker, child, zone));
    cr_assert_null(entreg_validate(world->registry));
}

static void assert_mounted(const struct world *world, entreg_handle child, entreg_handle parent,
                           uint64_t zone) {
    ASSERT_EQ(parent_of(world, child), parent);
    cr_assert(has_zones(world, child, zone, zone));
    cr_assert_null(entreg_validate(world->registry));
}

static void publish_by_tick(const struct world *world, entreg_handle handle) {
    ASSERT_OK(entreg_publish_at_tick(world->worker, handle));
    tick(world, 1);
}

Test(early_requests, a_turret_that_is_published_at_the_tick_is_never_alive_without_its_ship) {
    for (uint32_t choices = 0; choices < 8; choices++) {
        const struct scene scene = open_scene(choices & 1);
        const struct world *world = &scene.world;
        const entreg_section section =
            choices & 4 ? entreg_enter(world->worker) : (entreg_section){0};
        if (choices & 2) {
            ASSERT_OK(entreg_publish_at_tick(world->worker, scene.turret));
        }
        mount(world, scene.turret, scene.ship, ZONE);
        if (choices & 4) {
            entreg_leave(section);
        }
        if (!(choices & 2)) {
            ASSERT_OK(entreg_publish_at_tick(world->worker, scene.turret));
        }
        tick(world, 1);
        assert_mounted(world, scene.turret, scene.ship, ZONE);
        ASSERT_EQ(zone_visits(world, ZONE, scene.turret), 1);
        ASSERT_OK(entreg_kill(world->worker, scene.ship));
        tick(world, 1);
        cr_assert_not(entreg_is_alive(world->pool, scene.turret));
        close_world(world);
    }
}

Test(early_requests, they_wait_unseen_for_any_number_of_ticks_and_trims) {
    for (uint32_t choices = 0; choices < 4; choices++) {
        const struct scene scene = open_scene(choices & 1);
        const struct world *world = &scene.world;
        mount(world, scene.turret, scene.ship, ZONE);
        for (uint32_t frame = 0; frame < 3; frame++) {
            tick(world, 1);
            entreg_pool_trim(world->worker, world->pool);
            ASSERT_EQ(parent_of(world, scene.turret), ENTREG_NULL);
            ASSERT_EQ(child_count(world, scene.ship) + entreg_zone_count(world->pool, ZONE), 0);
        }
        const entreg_section section = entreg_enter(world->worker);
        uint64_t pending;
        ASSERT_STATUS(entreg_zone_of(section, world->pool, scene.turret, NULL, &pending),
                      ENTREG_STALE);
        ASSERT_EQ(pending, ENTREG_NO_ZONE);
        entreg_leave(section);
        if (choices & 2) {
            ASSERT_OK(entreg_publish(world->worker, scene.turret));
            cr_assert(has_zones(world, scene.turret, ENTREG_NO_ZONE, ZONE));
            tick(world, 1);
        } else {
            publish_by_tick(world, scene.turret);
        }
        assert_mounted(world, scene.turret, scene.ship, ZONE);
        close_world(world);
    }
}

Test(early_requests, the_usual_one_wins_within_a_frame_and_a_later_frame_beats_an_earlier) {
    for (uint32_t choices = 0; choices < 4; choices++) {
        const struct scene scene = open_scene(choices & 1);
        const struct world *world = &scene.world;
        const entreg_handle station = spawn(world->worker, world->pool);
        cr_assert_gt(station, scene.ship);
        mount(world, scene.turret, scene.ship, LOW_ZONE);
        if (choices & 2) {
            tick(world, 1);
        }
        mount(world, scene.turret, station, HIGH_ZONE);
        publish_by_tick(world, scene.turret);
        const bool lowest_wins = choices == 1;
        assert_mounted(world, scene.turret, lowest_wins ? scene.ship : station,
                       lowest_wins ? LOW_ZONE : HIGH_ZONE);
        close_world(world);
    }
}

Test(early_requests, a_later_frame_can_take_them_back_or_publish_into_another_zone) {
    for (uint32_t choices = 0; choices < 4; choices++) {
        const struct scene scene = open_scene(choices & 1);
        const struct world *world = &scene.world;
        mount(world, scene.turret, scene.ship, LOW_ZONE);
        tick(world, 1);
        if (choices & 2) {
            ASSERT_OK(entreg_publish_into(world->worker, scene.turret, HIGH_ZONE));
            tick(world, 1);
            assert_mounted(world, scene.turret, scene.ship, HIGH_ZONE);
        } else {
            mount(world, scene.turret, ENTREG_NULL, ENTREG_NO_ZONE);
            tick(world, 1);
            publish_by_tick(world, scene.turret);
            assert_mounted(world, scene.turret, ENTREG_NULL, ENTREG_NO_ZONE);
        }
        close_world(world);
    }
}

Test(early_requests, a_cancel_frees_the_slot_at_once_and_its_next_entity_inherits_nothing) {
    for (uint32_t choices = 0; choices < 16; choices++) {
        const struct scene scene = open_scene(choices & 1);
        const struct world *world = &scene.world;
        entreg_handle first;
        ASSERT_OK(entreg_reserve_at(world->worker, world->pool, 0, &first, NULL));
        mount(world, first, scene.ship, ZONE);
        if (choices & 2) {
            tick(world, 1);
        }
        if (choices & 4) {
            ASSERT_OK(entreg_publish_at_tick(world->worker, first));
        }
        ASSERT_OK(entreg_cancel(world->worker, first));
        cr_assert_null(entreg_validate(world->registry));

        const entreg_handle next = forge_handle(entreg_handle_tag(first), 0, 7);
        ASSERT_OK(entreg_reserve_exact(world->worker, next, NULL));
        ASSERT_STATUS(entreg_set_parent(world->worker, first, scene.ship), ENTREG_STALE);
        ASSERT_STATUS(entreg_move(world->worker, first, ZONE), ENTREG_STALE);
        if (choices & 8) {
            ASSERT_OK(entreg_move(world->worker, next, HIGH_ZONE));
        }
        publish_by_tick(world, next);
        assert_mounted(world, next, ENTREG_NULL, choices & 8 ? HIGH_ZONE : ENTREG_NO_ZONE);
        close_world(world);
    }
}

Test(early_requests, a_child_whose_parent_has_gone_dies_in_the_tick_that_publishes_it) {
    for (uint32_t choices = 0; choices < 8; choices++) {
        const struct scene scene = open_scene(choices & 1);
        const struct world *world = &scene.world;
        const entreg_handle parent = choices & 2 ? reserve(world) : scene.ship;
        mount(world, scene.turret, parent, ZONE);
        ASSERT_OK(choices & 2 ? entreg_cancel(world->worker, parent)
                              : entreg_kill(world->worker, parent));
        for (uint32_t frame = 0; frame < (choices & 4); frame++) {
            tick(world, SECOND_NS);
            spawn(world->worker, world->pool);
        }
        tick(world, 1);
        ASSERT_EQ(entreg_state_of(world->registry, scene.turret), ENTREG_STATE_RESERVED);
        publish_by_tick(world, scene.turret);
        cr_assert(is_corpse(world->worker, world->pool, scene.turret));
        ASSERT_EQ(entreg_zone_count(world->pool, ZONE), 0);
        const entreg_journal journal = journal_of(world->pool);
        cr_assert(journal.born_count == 1 && journal.born[0] == scene.turret);
        cr_assert(journal.died_count == 1 && journal.died[0] == scene.turret);
        close_world(world);
    }
}

Test(early_requests, a_whole_family_can_be_reserved_and_published_in_any_order) {
    for (uint32_t choices = 0; choices < 4; choices++) {
        const struct scene scene = open_scene(choices & 1);
        const struct world *world = &scene.world;
        const entreg_handle barrel = reserve(world);
        mount(world, barrel, scene.turret, ZONE);
        mount(world, scene.turret, scene.ship, ZONE);
        ASSERT_OK(entreg_publish_at_tick(world->worker, barrel));
        if (choices & 2) {
            tick(world, 1);
            assert_mounted(world, barrel, scene.turret, ZONE);
        }
        publish_by_tick(world, scene.turret);
        assert_mounted(world, barrel, scene.turret, ZONE);
        assert_mounted(world, scene.turret, scene.ship, ZONE);
        ASSERT_OK(entreg_kill(world->worker, scene.ship));
        tick(world, 1);
        cr_assert_not(entreg_is_alive(world->pool, barrel));
        close_world(world);
    }
}

Test(early_requests, a_refused_one_changes_nothing) {
    const struct scene scene = open_scene(0);
    const struct world *world = &scene.world;
    mount(world, scene.turret, scene.ship, ZONE);
    ASSERT_STATUS(entreg_set_parent(world->worker, scene.turret, forge_handle(1, 60, 1)),
                  ENTREG_WAITING);
    ASSERT_STATUS(entreg_set_parent(world->worker, scene.turret, UINT64_MAX), ENTREG_INVALID);
    ASSERT_STATUS(entreg_move(world->worker, scene.turret, ENTREG_MAX_ZONE + 1), ENTREG_INVALID);
    publish_by_tick(world, scene.turret);
    assert_mounted(world, scene.turret, scene.ship, ZONE);
    close_world(world);
}

Test(early_requests, a_pending_entity_keeps_them_through_restores_copies_and_imports) {
    for (uint32_t choices = 0; choices < 4; choices++) {
        const struct scene scene = open_scene(choices & 1);
        mount(&scene.world, scene.turret, scene.ship, ZONE);
        if (choices & 2) {
            tick(&scene.world, 1);
        }
        ASSERT_OK(entreg_publish_at_tick(scene.world.worker, scene.turret));
        const struct snapshot snapshot = save_world(&scene.world);
        const struct world other = open_world_like(&scene.world);
        for (uint32_t copies = 0; copies <= 1; copies++) {
            copies ? copy_world(&other, &scene.world) : restore_world(&other, snapshot);
            tick(&other, 1);
            assert_mounted(&other, scene.turret, scene.ship, ZONE);
        }
        tick(&scene.world, 1);
        ASSERT_EQ(entreg_hash(other.registry), entreg_hash(scene.world.registry));

        entreg_mapping map[2];
        size_t count;
        ASSERT_OK(
            entreg_import(other.worker, NULL, snapshot.bytes, snapshot.size, map, 2, &count, NULL));
        const entreg_handle turret = entreg_remap(map, count, scene.turret);
        ASSERT_OK(entreg_move(other.worker, entreg_remap(map, count, scene.ship), HIGH_ZONE));
        ASSERT_OK(entreg_publish_at_tick(other.worker, entreg_remap(map, count, scene.ship)));
        publish_by_tick(&other, turret);
        assert_mounted(&other, turret, entreg_remap(map, count, scene.ship), ZONE);
        assert_mounted(&other, entreg_remap(map, count, scene.ship), ENTREG_NULL, HIGH_ZONE);
        free(snapshot.bytes);
        close_world(&other);
        close_world(&scene.world);
    }
}

Test(early_requests, a_restore_of_the_parents_pool_gives_the_child_to_no_stranger) {
    const struct scene scene = open_scene(1);
    const struct world *world = &scene.world;
    entreg_pool *const ships =
        add_pool(world, (entreg_pool_config){.capacity = 8, .parents = true});
    const struct snapshot empty = save_with(world, only_pool(&ships));
    const entreg_handle ship = spawn(world->worker, ships);
    mount(world, scene.turret, ship, ZONE);
    tick(world, 1);
    restore_with(world, only_pool(&ships), empty);
    ASSERT_EQ(spawn(world->worker, ships), ship);
    publish_by_tick(world, scene.turret);
    cr_assert_not(entreg_is_alive(world->pool, scene.turret));
    free(empty.bytes);
    close_world(world);
}
