/* Saving chosen entities and their descendants, and importing them. */
#include "snapshot_helpers.h"
#include "snapshot_parser.h"

#include <stdlib.h>

#define CHOOSE(...)                                                                                \
    ((entreg_snapshot_options){.entities = (const entreg_handle[]){__VA_ARGS__},                   \
                               .entity_count = COUNT_OF(((entreg_handle[]){__VA_ARGS__}))})

enum { SHIPS = 1, TURRETS = 2, ROOM = 2000 };

static entreg_mapping map[ROOM];
static size_t mapped;

static entreg_handle twin_of(entreg_handle saved) {
    return entreg_remap(map, mapped, saved);
}

/** Both pools have every feature, and the turrets have hooks. */
static struct world open_fleet(entreg_config config) {
    entreg_pool_config pool = with_all_features((entreg_pool_config){
        .tag = SHIPS, .capacity = 2 * ROOM, .lane_quota = config.lanes * ROOM});
    const struct world world = open_world_with(config, pool);
    pool.tag = TURRETS;
    add_pool(&world, with_decimal_hooks(pool));
    return world;
}

static entreg_handle add(const struct world *world, uint32_t tag, entreg_handle parent) {
    const entreg_handle handle = spawn_value(world->worker, pool_with_tag(world, tag), 0);
    ASSERT_OK(entreg_set_parent(world->worker, handle, parent));
    return handle;
}

/** Imports, publishes and ticks. It frees the snapshot, and returns the number of entities. */
static size_t bring_in(const struct world *world, struct snapshot snapshot) {
    const size_t alive = parse_snapshot(snapshot).count[FIELD_ALIVE];
    ASSERT_OK(entreg_import(world->worker, NULL, snapshot.bytes, snapshot.size, map, ROOM, &mapped,
                            NULL));
    ASSERT_EQ(mapped, alive);
    for (size_t at = 0; at < mapped; at++) {
        ASSERT_OK(entreg_publish(world->worker, map[at].imported));
    }
    tick(world, 1);
    cr_assert_null(entreg_validate(world->registry));
    free(snapshot.bytes);
    return mapped;
}

static size_t clone(const struct world *world, entreg_snapshot_options options) {
    return bring_in(world, save_with(world, options));
}

static void move_a_family(uint32_t from_lanes, uint32_t to_lanes) {
    const struct world from = open_fleet((entreg_config){.lanes = from_lanes});
    entreg_pool *turrets = pool_with_tag(&from, TURRETS);
    free(spawn_crowd(&from, from.pool, 300));
    free(spawn_crowd(&from, turrets, 300));
    const entreg_handle turret = spawn_value(from.worker, turrets, 1234567);
    const entreg_handle ship = spawn_value(from.worker, from.pool, turret);
    const entreg_handle drone = add(&from, SHIPS, turret);
    ASSERT_OK(entreg_set_parent(from.worker, turret, ship));
    ASSERT_OK(entreg_move(from.worker, ship, 7));
    *element_of(from.pool, 0, ship) = 11;
    *element_of(turrets, 1, turret) = 22;
    tick(&from, 1);
    const uint64_t hash = entreg_hash(from.registry);
    const struct snapshot snapshot = save_with(&from, CHOOSE(ship));
    ASSERT_EQ(entreg_hash(from.registry), hash);

    const struct world copy = open_world_like(&from);
    copy_world(&copy, &from);
    assert_same_bytes(save_with(&copy, CHOOSE(ship)), save_with(&from, CHOOSE(ship)));
    close_world(&copy);

    /* These pools have room for nothing else. */
    entreg_pool_config tight = with_all_features(
        (entreg_pool_config){.tag = SHIPS, .capacity = 2, .lane_quota = 2 * to_lanes});
    const struct world to = open_world_with((entreg_config){.lanes = to_lanes}, tight);
    tight.tag = TURRETS;
    turrets = add_pool(&to, with_decimal_hooks(tight));
    ASSERT_EQ(bring_in(&to, snapshot), 3);
    ASSERT_EQ(twin_of(value_of(to.worker, to.pool, twin_of(ship))), twin_of(turret));
    ASSERT_EQ(value_of(to.worker, turrets, twin_of(turret)), 1234567);
    ASSERT_EQ(*element_of(to.pool, 0, twin_of(ship)), 11);
    ASSERT_EQ(*element_of(turrets, 1, twin_of(turret)), 22);
    ASSERT_EQ(parent_of(&to, twin_of(drone)), twin_of(turret));
    ASSERT_EQ(parent_of(&to, twin_of(turret)), twin_of(ship));
    cr_assert(has_zones(&to, twin_of(ship), 7, 7));
    cr_assert(has_zones(&to, twin_of(drone), ENTREG_NO_ZONE, ENTREG_NO_ZONE));
    ASSERT_EQ(journal_of(to.pool).born_count, 2);
    close_world(&to);
    close_world(&from);
}

Test(chosen_entities, a_family_goes_to_another_registry_of_either_mode_with_all_that_it_has) {
    for (uint32_t modes = 0; modes < 4; modes++) {
        move_a_family(modes % 2, modes / 2);
    }
}

Test(chosen_entities, cycles_repeats_and_listed_children_are_saved_once) {
    const struct world world = open_fleet((entreg_config){0});
    const entreg_handle a = add(&world, SHIPS, ENTREG_NULL);
    const entreg_handle b = add(&world, TURRETS, a);
    const entreg_handle c = add(&world, SHIPS, b);
    const entreg_handle leaf = add(&world, TURRETS, c);
    const entreg_handle own = add(&world, SHIPS, ENTREG_NULL);
    ASSERT_OK(entreg_set_parent(world.worker, a, c));
    ASSERT_OK(entreg_set_parent(world.worker, own, own));
    tick(&world, 1);
    assert_same_bytes(save_with(&world, CHOOSE(leaf, b, a, b, leaf)), save_with(&world, CHOOSE(c)));
    ASSERT_EQ(clone(&world, CHOOSE(b, own, own)), 5);
    ASSERT_EQ(parent_of(&world, twin_of(a)), twin_of(c));
    ASSERT_EQ(parent_of(&world, twin_of(own)), twin_of(own));
    close_world(&world);
}

Test(chosen_entities, those_that_are_not_alive_are_skipped_with_their_descendants) {
    const struct world world = open_fleet((entreg_config){0});
    const entreg_handle ship = add(&world, SHIPS, ENTREG_NULL);
    const entreg_handle dead = add(&world, TURRETS, ship);
    const entreg_handle dying = add(&world, TURRETS, ship);
    add(&world, SHIPS, dead);
    add(&world, SHIPS, dying);
    tick(&world, 1);
    ASSERT_OK(entreg_kill(world.worker, dead));
    ASSERT_OK(entreg_kill_at_tick(world.worker, dying));
    entreg_handle reserved;
    ASSERT_OK(entreg_reserve(world.worker, world.pool, &reserved, NULL));
    entreg_snapshot_options none = CHOOSE(ship);
    none.entity_count = 0;
    assert_same_bytes(
        save_with(&world, CHOOSE(dead, dying, reserved, ENTREG_NULL, UINT64_MAX,
                                 ship | UINT64_C(1) << 63, forge_handle(9, 0, 1),
                                 forge_handle(SHIPS, 2 * ROOM, 1), forge_handle(SHIPS, 999, 0))),
        save_with(&world, none));
    ASSERT_EQ(clone(&world, CHOOSE(ship)), 1);
    ASSERT_EQ(clone(&world, none), 0);
    close_world(&world);
}

Test(chosen_entities, a_parent_that_is_not_saved_is_forgotten_unless_it_dooms_the_child) {
    const struct world world = open_fleet((entreg_config){0});
    entreg_handle ships[4];
    entreg_handle turrets[4];
    ASSERT_OK(entreg_reserve(world.worker, world.pool, &ships[0], NULL));
    for (size_t at = 0; at < 4; at++) {
        ships[at] = at == 0 ? ships[0] : add(&world, SHIPS, ENTREG_NULL);
        turrets[at] = add(&world, TURRETS, ships[at]);
    }
    tick(&world, 1);
    ASSERT_OK(entreg_kill(world.worker, ships[2]));
    ASSERT_OK(entreg_kill_at_tick(world.worker, ships[3]));
    ASSERT_EQ(clone(&world, (entreg_snapshot_options){.entities = turrets, .entity_count = 4}), 4);
    for (size_t at = 0; at < 4; at++) {
        ASSERT_EQ(entreg_is_alive(pool_with_tag(&world, TURRETS), twin_of(turrets[at])), at < 2);
        ASSERT_EQ(parent_of(&world, twin_of(turrets[at])), ENTREG_NULL);
    }
    close_world(&world);
}

Test(chosen_entities, a_save_in_the_middle_of_a_frame_keeps_the_requests_that_wait) {
    for (uint32_t lanes = 0; lanes < 2; lanes++) {
        const struct world world = open_fleet((entreg_config){.lanes = lanes});
        const entreg_handle ship = spawn_into(&world, 1);
        const entreg_handle leaver = add(&world, TURRETS, ship);
        tick(&world, 1);
        const entreg_section section = entreg_enter(world.worker);
        const entreg_handle listed = add(&world, TURRETS, ship);
        add(&world, TURRETS, ship); /* It is no child before the tick. */
        ASSERT_OK(entreg_set_parent(world.worker, leaver, ENTREG_NULL));
        ASSERT_OK(entreg_move(world.worker, ship, 2));
        ASSERT_OK(entreg_kill(world.worker, spawn(world.worker, world.pool)));
        size_t size;
        ASSERT_STATUS(entreg_save(world.worker, NULL, 0, &size, NULL), ENTREG_BUSY);
        const struct snapshot snapshot = save_with(&world, CHOOSE(ship, listed));
        entreg_leave(section);
        ASSERT_EQ(bring_in(&world, snapshot), 3);
        ASSERT_EQ(parent_of(&world, twin_of(listed)), twin_of(ship));
        ASSERT_EQ(parent_of(&world, twin_of(leaver)), ENTREG_NULL);
        cr_assert(has_zones(&world, twin_of(ship), 2, 2));
        close_world(&world);
    }
}

Test(chosen_entities, a_clone_of_a_clone_keeps_what_its_reservation_was_given) {
    const struct world world = open_fleet((entreg_config){0});
    const entreg_handle ship = add(&world, SHIPS, ENTREG_NULL);
    const entreg_handle turret = add(&world, TURRETS, ENTREG_NULL);
    const struct snapshot first = save_with(&world, CHOOSE(turret));
    ASSERT_OK(entreg_import(world.worker, NULL, first.bytes, first.size, map, ROOM, &mapped, NULL));
    const entreg_handle twin = twin_of(turret);
    ASSERT_OK(entreg_set_parent(world.worker, twin, ship));
    ASSERT_OK(entreg_move(world.worker, twin, 3));
    ASSERT_OK(entreg_publish(world.worker, twin));
    ASSERT_EQ(clone(&world, CHOOSE(ship, twin)), 2);
    ASSERT_EQ(parent_of(&world, twin_of(twin)), twin_of(ship));
    const struct world turrets = {.worker = world.worker, .pool = pool_with_tag(&world, TURRETS)};
    cr_assert(has_zones(&turrets, twin_of(twin), 3, 3));
    free(first.bytes);
    close_world(&world);
}

Test(chosen_entities, a_family_in_a_mirror_can_be_saved_for_an_ordinary_pool) {
    const struct world client = open_world(
        with_all_features((entreg_pool_config){.tag = SHIPS, .capacity = 100, .mirror = true}));
    const entreg_handle ship = forge_handle(SHIPS, 70, 9);
    const entreg_handle turret = forge_handle(SHIPS, 3, 4);
    ASSERT_OK(entreg_reserve_exact(client.worker, ship, NULL));
    ASSERT_OK(entreg_reserve_exact(client.worker, turret, NULL));
    ASSERT_OK(entreg_set_parent(client.worker, turret, ship));
    ASSERT_OK(entreg_publish(client.worker, ship));
    ASSERT_OK(entreg_publish(client.worker, turret));
    tick(&client, 1);
    const struct world editor = open_fleet((entreg_config){0});
    ASSERT_EQ(bring_in(&editor, save_with(&client, CHOOSE(ship))), 2);
    ASSERT_EQ(parent_of(&editor, twin_of(turret)), twin_of(ship));
    close_world(&editor);
    close_world(&client);
}

Test(chosen_entities, only_the_pools_of_saved_entities_need_hooks) {
    static struct ledger ledger;
    const struct world world = open_fleet((entreg_config){0});
    add_pool(&world, with_ledger(&ledger, (entreg_pool_config){.tag = 3, .parents = true}));
    const entreg_handle ship = add(&world, SHIPS, ENTREG_NULL);
    const entreg_handle drone = add(&world, SHIPS, add(&world, 3, ship));
    tick(&world, 1);
    ASSERT_EQ(clone(&world, CHOOSE(drone)), 1);

    entreg_snapshot_options options = CHOOSE(ship);
    uint32_t tag;
    size_t size;
    const char *problem;
    options.refused_tag = &tag;
    ASSERT_STATUS(entreg_save_with(world.worker, &options, NULL, 0, &size, &problem),
                  ENTREG_INVALID);
    assert_sentence(problem, "must have save and load hooks");
    ASSERT_EQ(tag, 3);
    options.pools = &world.pool;
    options.pool_count = 1;
    ASSERT_EQ(clone(&world, options), 2);
    cr_assert(entreg_is_alive(world.pool, twin_of(drone)));
    ASSERT_EQ(parent_of(&world, twin_of(drone)), ENTREG_NULL);
    close_world(&world);
}

Test(chosen_entities, a_restore_refuses_the_snapshot_and_only_a_save_takes_the_option) {
    const struct world world = open_fleet((entreg_config){.lanes = 1});
    const entreg_snapshot_options options = CHOOSE(add(&world, SHIPS, ENTREG_NULL));
    const struct snapshot chosen = save_with(&world, options);
    assert_refused(&world, NO_OPTIONS, chosen, "only chosen entities", 0);
    assert_refused(&world, ALLOW_CHANGES, chosen, "only chosen entities", 0);
    assert_refused(&world, only_pool(&world.pool), chosen, "only chosen entities", 0);
    entreg_saved_pool listed;
    size_t count;
    ASSERT_OK(entreg_snapshot_pools(chosen.bytes, chosen.size, &listed, 1, &count, NULL));
    cr_assert(count == 1 && listed.tag == SHIPS && listed.alive == 1);

    const struct snapshot whole = save_world(&world);
    assert_refused(&world, options, whole, "only a save", 0);
    const char *problem;
    ASSERT_STATUS(
        entreg_import(world.worker, &options, whole.bytes, whole.size, map, ROOM, &count, &problem),
        ENTREG_INVALID);
    assert_sentence(problem, "only a save");
    const struct world copy = open_world_like(&world);
    ASSERT_STATUS(entreg_copy(copy.worker, &options, world.registry, &problem), ENTREG_INVALID);
    assert_sentence(problem, "only a save");
    ASSERT_STATUS(entreg_save_with(world.worker, &(entreg_snapshot_options){.entity_count = 1},
                                   NULL, 0, &count, &problem),
                  ENTREG_INVALID);
    assert_sentence(problem, "entities must list");
    assert_same_bytes(save_world(&world), whole);
    free(chosen.bytes);
    close_world(&copy);
    close_world(&world);
}

/* ---- Many entities ---- */

struct budget {
    size_t left, out;
};

static void *allocate(void *context, size_t bytes, size_t alignment) {
    struct budget *budget = context;
    void *block = NULL;
    if (budget->left != 0 && posix_memalign(&block, alignment, bytes) == 0) {
        budget->left--;
        budget->out++;
    }
    return block;
}

static void release(void *context, void *block, size_t bytes, size_t alignment) {
    (void)bytes, (void)alignment;
    ((struct budget *)context)->out--;
    free(block);
}

Test(chosen_entities, only_a_large_save_allocates_and_it_gives_all_back) {
    enum { FEW = 512, MANY = 1900 };
    struct budget budget = {.left = 3};
    const entreg_allocator allocator = {allocate, release, &budget, false};
    const struct world world = open_fleet((entreg_config){.allocator = &allocator});
    entreg_handle *crowd = spawn_crowd(&world, world.pool, MANY);
    entreg_snapshot_options options = {.entities = crowd, .entity_count = FEW};
    free(save_with(&world, options).bytes);

    for (size_t at = FEW; at < MANY; at++) { /* a chain, and then a fan */
        ASSERT_OK(entreg_set_parent(world.worker, crowd[at], crowd[at < 1000 ? at - 1 : 999]));
    }
    tick(&world, 1);
    for (options.entity_count = FEW; options.entity_count <= FEW + 1; options.entity_count++) {
        for (size_t allowed = 0; allowed <= 2; allowed++) {
            budget.left = allowed;
            size_t size;
            const char *problem;
            ASSERT_STATUS(entreg_save_with(world.worker, &options, NULL, 0, &size, &problem),
                          allowed < 2 ? ENTREG_NO_MEMORY : ENTREG_FULL);
            assert_sentence(problem, allowed < 2 ? "no memory" : "too small");
            ASSERT_EQ(budget.out, 3);
        }
    }
    budget.left = SIZE_MAX;
    ASSERT_EQ(clone(&world, options), MANY);
    ASSERT_EQ(child_count(&world, twin_of(crowd[999])), MANY - 1000);
    free(crowd);
    close_world(&world);
}

/* ---- What another worker does in the middle of a save ---- */

static struct {
    entreg_worker *worker;
    entreg_handle victim;
    struct ledger ledger;
} rival;

static size_t save_beside_rival(entreg_handle handle, const void *payload, void *bytes, size_t room,
                                void *context) {
    (void)handle, (void)context;
    ASSERT_STATUS(entreg_tick(rival.worker, 1), ENTREG_BUSY);
    entreg_kill(rival.worker, rival.victim);
    entreg_collect(rival.worker, SIZE_MAX);
    ASSERT_EQ(rival.ledger.count, 0);
    if (room >= sizeof(uint64_t)) {
        memcpy(bytes, payload, sizeof(uint64_t));
    }
    return sizeof(uint64_t);
}

Test(chosen_entities, one_that_is_killed_during_the_save_is_not_finalized_under_it) {
    needs_sections_that_change_threads();
    const struct world world = open_world(with_ledger(
        &rival.ledger, (entreg_pool_config){.save = save_beside_rival, .load = load_nothing}));
    rival.worker = add_worker(&world, "rival");
    rival.victim = spawn_value(world.worker, world.pool, 5);
    uint8_t bytes[512];
    size_t size;
    ASSERT_OK(
        entreg_save_with(world.worker, &CHOOSE(rival.victim), bytes, sizeof bytes, &size, NULL));
    ASSERT_EQ(parse_snapshot((struct snapshot){bytes, size}).count[FIELD_ALIVE], 1);
    await_recycling(&world, world.pool, 0);
    ASSERT_EQ(rival.ledger.count, 1);
    ASSERT_OK(entreg_detach(rival.worker));
    close_world(&world);
}
