/* Parents and children. */
#include "features.h"

#include <stdlib.h>

static const entreg_pool_config family_config = {
    .capacity = 1000, .payload_size = sizeof(uint64_t), .parents = true};

static struct world open_family_world(uint32_t lanes) {
    return open_world_with((entreg_config){.lanes = lanes}, family_config);
}

static entreg_handle spawn_child(const struct world *world, entreg_pool *pool,
                                 entreg_handle parent) {
    const entreg_handle child = spawn(world->worker, pool);
    ASSERT_OK(entreg_set_parent(world->worker, child, parent));
    return child;
}

Test(parents, a_request_takes_effect_at_the_tick_and_null_frees_the_child) {
    for (uint32_t lanes = 0; lanes <= 1; lanes++) {
        const struct world world = open_family_world(lanes);
        const entreg_handle ship = spawn(world.worker, world.pool);
        const entreg_handle turret = spawn_child(&world, world.pool, ship);
        cr_assert(parent_of(&world, turret) == ENTREG_NULL && child_count(&world, ship) == 0);
        tick(&world, 1);
        ASSERT_EQ(parent_of(&world, ship), ENTREG_NULL);
        ASSERT_OK(entreg_set_parent(world.worker, turret, ENTREG_NULL));
        cr_assert(parent_of(&world, turret) == ship && child_count(&world, ship) == 1);
        tick(&world, 1);
        cr_assert(parent_of(&world, turret) == ENTREG_NULL && child_count(&world, ship) == 0);
        ASSERT_OK(entreg_kill(world.worker, ship));
        tick(&world, 1);
        cr_assert(entreg_is_alive(world.pool, turret));
        close_world(&world);
    }
}

Test(parents, the_last_request_wins_and_in_a_deterministic_registry_the_lowest_handle) {
    for (uint32_t lanes = 0; lanes <= 1; lanes++) {
        const struct world world = open_family_world(lanes);
        entreg_handle *parents = spawn_crowd(&world, world.pool, 3);
        cr_assert(all_differ(parents, 3));
        const entreg_handle child = spawn_child(&world, world.pool, parents[1]);
        ASSERT_OK(entreg_set_parent(world.worker, child, parents[0]));
        ASSERT_OK(entreg_set_parent(world.worker, child, parents[2]));
        tick(&world, 1);
        ASSERT_EQ(parent_of(&world, child), parents[lanes != 0 ? 0 : 2]);
        ASSERT_OK(entreg_set_parent(world.worker, child, ENTREG_NULL));
        ASSERT_OK(entreg_set_parent(world.worker, child, parents[1]));
        tick(&world, 1);
        ASSERT_EQ(parent_of(&world, child), lanes != 0 ? ENTREG_NULL : parents[1]);
        free(parents);
        close_world(&world);
    }
}

Test(parents, a_bad_child_or_parent_is_refused_and_changes_nothing) {
    const struct world world = open_family_world(0);
    const entreg_handle plain =
        spawn(world.worker, add_pool(&world, (entreg_pool_config){.capacity = 1}));
    const entreg_handle ship = spawn(world.worker, world.pool);
    const entreg_handle child = spawn_child(&world, world.pool, ship);
    const entreg_handle dead = spawn(world.worker, world.pool);
    ASSERT_OK(entreg_kill(world.worker, dead));
    entreg_handle cancelled;
    ASSERT_OK(entreg_reserve(world.worker, world.pool, &cancelled, NULL));
    ASSERT_OK(entreg_cancel(world.worker, cancelled));

    const entreg_handle stale[] = {ENTREG_NULL, dead, cancelled, forge_handle(9, 0, 1), UINT64_MAX};
    for (size_t at = 0; at < COUNT_OF(stale); at++) {
        ASSERT_STATUS(entreg_set_parent(world.worker, stale[at], ship), ENTREG_STALE);
        cr_assert(parent_of(&world, stale[at]) == 0 && child_count(&world, stale[at]) == 0);
    }
    const entreg_handle invalid[] = {plain, forge_handle(9, 0, 1), forge_handle(1, 1000, 1),
                                     UINT64_MAX};
    for (size_t at = 0; at < COUNT_OF(invalid); at++) {
        ASSERT_STATUS(entreg_set_parent(world.worker, child, invalid[at]), ENTREG_INVALID);
        cr_assert(parent_of(&world, invalid[at]) == 0 && child_count(&world, invalid[at]) == 0);
    }
    ASSERT_STATUS(entreg_set_parent(world.worker, plain, ship), ENTREG_INVALID);
    ASSERT_STATUS(entreg_set_parent(NULL, child, ship), ENTREG_INVALID);
    tick(&world, 1);
    cr_assert(parent_of(&world, child) == ship && child_count(&world, ship) == 1);
    close_world(&world);
}

Test(parents, children_of_counts_all_and_writes_the_lowest_in_rising_order) {
    enum { CHILDREN = 40 };
    const struct world world = open_family_world(0);
    entreg_pool *pools[] = {world.pool, add_pool(&world, family_config)};
    const entreg_handle ship = spawn(world.worker, world.pool);
    entreg_handle children[CHILDREN];
    for (size_t at = 0; at < CHILDREN; at++) {
        children[at] = spawn_child(&world, pools[at % 3 == 0], ship);
    }
    tick(&world, 1);
    cr_assert(all_differ(children, CHILDREN));
    const entreg_section section = entreg_enter(world.worker);
    for (size_t room = 0; room <= CHILDREN + 1; room++) {
        entreg_handle found[CHILDREN + 2] = {0};
        ASSERT_EQ(entreg_children_of(section, ship, found, room), CHILDREN);
        for (size_t at = 0; at < COUNT_OF(found); at++) {
            ASSERT_EQ(found[at], at < room && at < CHILDREN ? children[at] : ENTREG_NULL);
        }
    }
    ASSERT_EQ(entreg_children_of(section, ship, NULL, 1), 0);
    entreg_leave(section);
    close_world(&world);
}

Test(parents, the_answers_are_those_of_the_last_tick_also_for_entities_that_have_died_since) {
    const struct world world = open_family_world(0);
    const entreg_handle ship = spawn(world.worker, world.pool);
    const entreg_handle turret = spawn_child(&world, world.pool, ship);
    tick(&world, 1);
    ASSERT_EQ(entreg_kill_many(world.worker, (entreg_handle[]){ship, turret}, 2, NULL), 2);
    await_recycling(&world, world.pool, 0);
    cr_assert(parent_of(&world, turret) == ship && child_count(&world, ship) == 1);
    tick(&world, 1);
    cr_assert(parent_of(&world, turret) == ENTREG_NULL && child_count(&world, ship) == 0);
    close_world(&world);
}

Test(parents, one_tick_kills_all_descendants_across_pools_and_delays_and_no_one_else) {
    for (uint32_t mode = 0; mode < 4; mode++) {
        const struct world world = open_family_world(mode / 2);
        entreg_pool_config delayed = family_config;
        delayed.reuse_delay_ns = SECOND_NS;
        entreg_pool *pools[] = {world.pool, add_pool(&world, delayed)};
        entreg_handle line[12] = {spawn(world.worker, world.pool)};
        for (size_t at = 1; at < COUNT_OF(line); at++) {
            line[at] = spawn_child(&world, pools[at % 2], line[at - 1]);
        }
        const entreg_handle sibling = spawn_child(&world, world.pool, line[0]);
        tick(&world, 1);
        ASSERT_OK((mode % 2 ? entreg_kill_at_tick : entreg_kill)(world.worker, line[1]));
        ASSERT_OK(entreg_kill_at_tick(world.worker, line[5]));
        cr_assert(entreg_is_alive(world.pool, line[2]));
        tick(&world, 1);
        ASSERT_EQ(entreg_prune(world.registry, line, COUNT_OF(line)), 1);
        cr_assert(parent_of(&world, sibling) == line[0] && child_count(&world, line[0]) == 1);
        ASSERT_EQ(pool_stats(pools[1]).corpses, 6);
        close_world(&world);
    }
}

static void doom_child(entreg_worker *worker, entreg_handle handle, void *payload, uint64_t claim,
                       void *context) {
    (void)handle, (void)payload, (void)context;
    ASSERT_OK(entreg_kill_at_tick(worker, claim));
}

Test(parents, a_claim_kills_the_family_in_its_tick_even_a_child_that_has_just_begun_dying) {
    entreg_pool_config config = family_config;
    config.on_claim = doom_child;
    const struct world world = open_world_with((entreg_config){.lanes = 1}, config);
    const entreg_handle ship = spawn(world.worker, world.pool);
    const entreg_handle turret = spawn_child(&world, world.pool, ship);
    spawn_child(&world, world.pool, turret);
    ASSERT_OK(entreg_claim_kill(world.worker, ship, turret));
    tick(&world, 1);
    ASSERT_EQ(count_by_pass(&world, world.pool), 0);
    close_world(&world);
}

static void assert_a_million_die_in_one_tick(bool deep) {
    enum { MEMBERS = 1000001 };
    const struct world world =
        open_world((entreg_pool_config){.capacity = MEMBERS, .parents = true, .journal = true});
    entreg_handle *family = spawn_crowd(&world, world.pool, MEMBERS);
    /* Each child has a lower slot than its parent, so one sweep in slot order would not do. */
    for (size_t at = 0; at + 1 < MEMBERS; at++) {
        ASSERT_OK(entreg_set_parent(world.worker, family[at], family[deep ? at + 1 : MEMBERS - 1]));
    }
    tick(&world, 1);
    ASSERT_EQ(child_count(&world, family[MEMBERS - 1]), deep ? 1 : MEMBERS - 1);
    ASSERT_OK(entreg_kill(world.worker, family[MEMBERS - 1]));
    tick(&world, 1);
    ASSERT_STATS(world.pool, .waiting = MEMBERS, .corpses = MEMBERS);
    ASSERT_EQ(journal_of(world.pool).died_count, MEMBERS);
    free(family);
    close_world(&world);
}

Test(parents, a_family_a_million_deep_dies_in_one_tick_and_is_in_its_journal) {
    assert_a_million_die_in_one_tick(true);
}

Test(parents, a_family_a_million_wide_dies_in_one_tick_and_is_in_its_journal) {
    assert_a_million_die_in_one_tick(false);
}

Test(parents, a_child_that_gets_a_new_parent_in_the_frame_in_which_its_old_one_dies_survives) {
    const struct world world = open_family_world(0);
    const entreg_handle old = spawn(world.worker, world.pool);
    const entreg_handle moved = spawn_child(&world, world.pool, old);
    const entreg_handle grandchild = spawn_child(&world, world.pool, moved);
    const entreg_handle left = spawn_child(&world, world.pool, old);
    const entreg_handle rescuer = spawn(world.worker, world.pool);
    tick(&world, 1);
    ASSERT_OK(entreg_kill(world.worker, old));
    ASSERT_OK(entreg_set_parent(world.worker, moved, rescuer));
    const entreg_handle latecomer = spawn_child(&world, world.pool, left);
    tick(&world, 1);
    cr_assert(entreg_is_alive(world.pool, grandchild) && parent_of(&world, moved) == rescuer);
    cr_assert(!entreg_is_alive(world.pool, left) && !entreg_is_alive(world.pool, latecomer));
    close_world(&world);
}

Test(parents, the_members_of_a_cycle_live_and_die_together) {
    for (size_t length = 1; length <= 4; length++) {
        const struct world world = open_family_world(0);
        entreg_handle *ring = spawn_crowd(&world, world.pool, length);
        for (size_t at = 0; at < length; at++) {
            ASSERT_OK(entreg_set_parent(world.worker, ring[at], ring[(at + 1) % length]));
        }
        tick(&world, 1);
        ASSERT_EQ(pool_stats(world.pool).alive, length);
        ASSERT_OK(entreg_kill(world.worker, ring[length / 2]));
        tick(&world, 1);
        ASSERT_EQ(pool_stats(world.pool).alive, 0);
        free(ring);
        close_world(&world);
    }
}

Test(parents, a_parent_may_be_reserved_and_counts_as_dead_if_it_is_cancelled) {
    for (uint32_t mode = 0; mode < 4; mode++) {
        const struct world world = open_family_world(mode / 2);
        const bool published = mode % 2;
        entreg_handle ship;
        ASSERT_OK(entreg_reserve(world.worker, world.pool, &ship, NULL));
        const entreg_handle turret = spawn_child(&world, world.pool, ship);
        tick(&world, 1);
        tick(&world, 1);
        cr_assert(entreg_is_alive(world.pool, turret) && child_count(&world, ship) == 1);
        ASSERT_OK((published ? entreg_publish : entreg_cancel)(world.worker, ship));
        tick(&world, 1);
        ASSERT_EQ(entreg_is_alive(world.pool, turret), published);
        close_world(&world);
    }
}

Test(parents, destroying_a_pool_orphans_its_children_and_leaves_its_parents) {
    const struct world world = open_family_world(0);
    entreg_pool *level = add_pool(&world, family_config);
    const entreg_handle root = spawn(world.worker, world.pool);
    const entreg_handle middle = spawn_child(&world, level, root);
    spawn_child(&world, world.pool, middle);
    tick(&world, 1);
    spawn_child(&world, world.pool, middle);
    ASSERT_OK(entreg_pool_destroy(level));
    spawn(world.worker, add_pool(&world, family_config));
    tick(&world, 1);
    ASSERT_EQ(pool_stats(world.pool).alive, 1);
    cr_assert(entreg_is_alive(world.pool, root) && child_count(&world, root) == 0);
    close_world(&world);
}

/** Kills an entity, and puts another in its slot without a tick. */
static entreg_handle replace(const struct world *world, entreg_handle old) {
    ASSERT_OK(entreg_kill(world->worker, old));
    await_recycling(world, world->pool, 0);
    entreg_handle heir;
    ASSERT_OK(entreg_reserve_at(world->worker, world->pool, entreg_handle_index(old), &heir, NULL));
    ASSERT_OK(entreg_publish(world->worker, heir));
    return heir;
}

Test(parents, the_next_entity_of_a_parents_slot_inherits_no_children) {
    for (uint32_t own_children = 0; own_children <= 1; own_children++) {
        const struct world world = open_family_world(0);
        const entreg_handle ship = spawn(world.worker, world.pool);
        const entreg_handle applied = spawn_child(&world, world.pool, ship);
        tick(&world, 1);
        const entreg_handle requested = spawn_child(&world, world.pool, ship);
        const entreg_handle heir = replace(&world, ship);
        ASSERT_EQ(child_count(&world, heir), 0);
        const entreg_handle late = spawn_child(&world, world.pool, ship);
        spawn_child(&world, world.pool, own_children != 0 ? heir : ENTREG_NULL);
        tick(&world, 1);
        ASSERT_EQ(entreg_prune(world.registry, (entreg_handle[]){applied, requested, late}, 3), 0);
        ASSERT_EQ(child_count(&world, heir), own_children);
        ASSERT_EQ(pool_stats(world.pool).alive, 2);
        close_world(&world);
    }
}

Test(parents, the_next_entity_of_a_childs_slot_inherits_no_parent_and_no_request) {
    const struct world world = open_family_world(0);
    const entreg_handle ship = spawn(world.worker, world.pool);
    const entreg_handle applied = spawn_child(&world, world.pool, ship);
    tick(&world, 1);
    entreg_handle heirs[] = {replace(&world, applied),
                             replace(&world, spawn_child(&world, world.pool, ship))};
    ASSERT_OK(entreg_kill(world.worker, ship));
    tick(&world, 1);
    ASSERT_EQ(entreg_prune(world.registry, heirs, 2), 2);
    close_world(&world);
}

Test(parents, a_snapshot_keeps_a_request_and_a_death_that_the_tick_has_not_seen) {
    for (uint32_t lanes = 0; lanes <= 1; lanes++) {
        const struct world world = open_family_world(lanes);
        const entreg_handle ship = spawn(world.worker, world.pool);
        const entreg_handle turret = spawn_child(&world, world.pool, ship);
        const struct snapshot requested = save_world(&world);
        restore_world(&world, requested);
        free(requested.bytes);
        tick(&world, 1);
        ASSERT_OK(entreg_kill(world.worker, ship));
        const struct snapshot snapshot = save_world(&world);
        for (uint32_t round = 0; round < 2; round++) {
            cr_assert(entreg_is_alive(world.pool, turret) && parent_of(&world, turret) == ship);
            tick(&world, 1);
            cr_assert_not(entreg_is_alive(world.pool, turret));
            restore_world(&world, snapshot);
        }
        free(snapshot.bytes);
        close_world(&world);
    }
}

enum { PAIRS = 20000 };

struct race {
    entreg_handle *parents, *children;
    _Atomic uint32_t finished;
};

static void request_kill_or_tick(const struct thread *thread) {
    struct race *race = thread->context;
    for (size_t at = 0; at < PAIRS && thread->number == 0; at++) {
        entreg_set_parent(thread->worker, race->children[at], race->parents[at]);
    }
    for (size_t at = 0; at < PAIRS && thread->number == 1; at++) {
        const entreg_handle victims[] = {race->parents[at], race->children[at], ENTREG_NULL};
        entreg_kill(thread->worker, victims[at % 3]);
    }
    race->finished += thread->number < 2;
    while (thread->number == 2 && race->finished < 2) {
        entreg_tick(thread->worker, 1);
    }
}

Test(parents, a_request_may_race_the_tick_and_the_death_of_either_side) {
    const struct world world = open_world((entreg_pool_config){.parents = true});
    struct race race = {.parents = spawn_crowd(&world, world.pool, PAIRS),
                        .children = spawn_crowd(&world, world.pool, PAIRS)};
    run_threads(world.registry, 3, request_kill_or_tick, &race);
    tick(&world, 1);
    for (size_t at = 0; at < PAIRS; at++) {
        ASSERT_EQ(entreg_is_alive(world.pool, race.parents[at]), at % 3 != 0);
        ASSERT_EQ(entreg_is_alive(world.pool, race.children[at]), at % 3 == 2);
        ASSERT_EQ(child_count(&world, race.parents[at]), at % 3 == 2);
    }
    free(race.parents);
    free(race.children);
    close_world(&world);
}
