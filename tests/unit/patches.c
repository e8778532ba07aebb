/* Snapshots that a later build of the game loads: versions, allow_changes, names and keys. */
#include "samples.h"
#include "snapshot_helpers.h"

#include <stdlib.h>

static struct world open_with_lanes(uint32_t lanes, entreg_pool_config config) {
    return open_world_with((entreg_config){.lanes = lanes, .lag_ticks = 2 * lanes}, config);
}

static entreg_pool_config named(const char *name, uint32_t tag) {
    return (entreg_pool_config){
        .name = name, .tag = tag, .capacity = 200, .payload_size = 8, .reuse_delay_ns = 5};
}

/** Field `field` of an entity or a corpse, or 0. */
static uint64_t field_of(const struct world *world, entreg_handle handle, size_t field) {
    const entreg_pool *pool = entreg_pool_of(world->registry, handle);
    const entreg_section section = entreg_enter(world->worker);
    const uint64_t *payload = entreg_resolve(section, pool, handle);
    payload = payload ? payload : entreg_corpse(section, pool, handle);
    const uint64_t value = payload ? payload[field] : 0;
    entreg_leave(section);
    return value;
}

static void assert_same_answers(const struct world *actual, const struct world *expected,
                                const struct issued *issued) {
    uint32_t states = 0;
    for (size_t at = 0; at < issued->count; at++) {
        const entreg_handle handle = issued->handles[at];
        const uint32_t state = entreg_state_of(expected->registry, handle);
        ASSERT_EQ(entreg_state_of(actual->registry, handle), state);
        ASSERT_EQ(field_of(actual, handle, 0), field_of(expected, handle, 0));
        states |= 1U << state;
    }
    ASSERT_EQ(states,
              1U << ENTREG_STATE_ALIVE | 1U << ENTREG_STATE_DEAD | 1U << ENTREG_STATE_RECYCLED);
}

/** Plays on, and then uses every slot. No handle may come twice. */
static void assert_plays_on(const struct world *world, const entreg_pool_config *config,
                            struct issued *issued) {
    play_frames(world, config, 10, issued);
    entreg_pool *pool = pool_with_tag(world, config->tag);
    entreg_pool_set_delay(pool, 0);
    tick(world, 100);
    await_recycling(world, pool, 0);
    for (uint32_t round = 0; round < config->capacity && pool_stats(pool).free != 0; round++) {
        while (entreg_spawn(world->worker, pool, NULL, &issued->handles[issued->count]) ==
               ENTREG_OK) {
            issued->count++;
        }
        tick(world, 0);
    }
    ASSERT_EQ(pool_stats(pool).alive, config->capacity);
    cr_assert(all_differ(issued->handles, issued->count));
}

/** A played world, which has recycled some slots. */
static struct world open_played(uint32_t lanes, const entreg_pool_config *config,
                                struct issued *issued) {
    const struct world world = open_with_lanes(lanes, *config);
    issued->count = 0;
    play_frames(&world, config, 20, issued);
    tick(&world, 100);
    await_recycling(&world, world.pool, 0);
    play_frames(&world, config, 10, issued);
    return world;
}

/* ---- Versions ---- */

static void upgrade_from(uint32_t lanes, bool decimal) {
    static struct issued issued;
    entreg_pool_config config = with_all_features(named("ships", 1));
    config.version = 6;
    const entreg_pool_config before = decimal ? with_decimal_hooks(config) : config;
    const struct world old = open_played(lanes, &before, &issued);
    const struct snapshot snapshot = save_world(&old);
    const entreg_handle last = issued.handles[issued.count - 1];

    struct upgrade upgrade = {.decimal = decimal, .saved_version = 6, .refused = last};
    const entreg_pool_config after = with_upgrade(&upgrade, config);
    const struct world world = open_with_lanes(lanes, after);
    play_frames(&world, &after, 5, NULL);
    assert_refused(&world, NO_OPTIONS, snapshot, "upgrade hook refused", 1);
    ASSERT_EQ(upgrade.fills, 0);

    upgrade = (struct upgrade){.decimal = decimal, .saved_version = 6};
    restore_with(&world, NO_OPTIONS, snapshot);
    const uint32_t payloads = pool_stats(old.pool).alive + pool_stats(old.pool).waiting;
    ASSERT_EQ(upgrade.checks, payloads);
    ASSERT_EQ(upgrade.fills, payloads);
    ASSERT_EQ(field_of(&world, last, 1), last);
    assert_same_answers(&world, &old, &issued);

    const struct snapshot upgraded = save_world(&world);
    restore_with(&world, NO_OPTIONS, upgraded);
    ASSERT_EQ(upgrade.checks + upgrade.fills, 2 * payloads);
    assert_refused(&old, ALLOW_CHANGES, upgraded, "no upgrade hook", 1);
    assert_plays_on(&world, &after, &issued);
    free(snapshot.bytes);
    free(upgraded.bytes);
    close_world(&old);
    close_world(&world);
}

Test(patches, upgrade_carries_raw_and_hooked_payloads_to_a_new_layout) {
    for (uint32_t lanes = 0; lanes <= 1; lanes++) {
        upgrade_from(lanes, false);
        upgrade_from(lanes, true);
    }
}

Test(patches, the_sample_of_format_version_1_can_be_upgraded_and_changed) {
    struct upgrade raw = {0};
    struct upgrade hooked = {.decimal = true};
    const struct world world = open_world(with_upgrade(
        &raw, with_all_features((entreg_pool_config){
                  .name = "ships", .tag = SHIP_TAG, .generation_bits = 3, .fixed_slots = 2})));
    add_pool(&world, with_upgrade(&hooked, named("cargo", CARGO_TAG)));
    const struct snapshot sample = read_sample(ORDINARY_SAMPLE);
    assert_refused(&world, NO_OPTIONS, sample, "allow_changes", SHIP_TAG);
    restore_with(&world, ALLOW_CHANGES, sample);
    ASSERT_EQ(raw.fills, 7);
    ASSERT_EQ(hooked.fills, 1);
    const entreg_handle ship = forge_handle(SHIP_TAG, 900, 7);
    ASSERT_EQ(field_of(&world, ship, 0), 1900);
    ASSERT_EQ(field_of(&world, ship, 1), ship);
    cr_assert(has_zones(&world, ship, ENTREG_MAX_ZONE, ENTREG_MAX_ZONE));
    ASSERT_EQ(field_of(&world, forge_handle(SHIP_TAG, 65, 1), 0), 1065);
    ASSERT_EQ(field_of(&world, forge_handle(CARGO_TAG, 0, 11), 0), 123456789012);
    free(sample.bytes);
    close_world(&world);
}

/* ---- allow_changes ---- */

/** `phrase` is the refusal without allow_changes, or NULL if the change needs none. */
static void try_change(uint32_t lanes, entreg_pool_config before, entreg_pool_config after,
                       const char *phrase) {
    static struct issued issued;
    const struct world old = open_played(lanes, &before, &issued);
    const struct snapshot snapshot = save_world(&old);
    const struct world world = open_with_lanes(lanes, after);
    play_frames(&world, &after, 40, NULL);
    if (phrase) {
        assert_refused(&world, NO_OPTIONS, snapshot, phrase, 1);
    }
    restore_with(&world, phrase ? ALLOW_CHANGES : NO_OPTIONS, snapshot);
    assert_same_answers(&world, &old, &issued);
    for (size_t at = 0; at < issued.count; at++) {
        const entreg_handle handle = issued.handles[at];
        if (!entreg_is_alive(world.pool, handle)) {
            continue;
        }
        ASSERT_EQ(parent_of(&world, handle), after.parents ? parent_of(&old, handle) : ENTREG_NULL);
        if (after.max_loaded_zones != 0 && before.max_loaded_zones == 0) {
            ASSERT_EQ(has_zones(&world, handle, ENTREG_NO_ZONE, ENTREG_NO_ZONE), true);
        }
        for (uint32_t column = 0; column < after.column_count; column++) {
            uint64_t expected = 0;
            for (uint32_t saved = 0; saved < before.column_count; saved++) {
                if (strcmp(before.columns[saved].name, after.columns[column].name) == 0) {
                    expected = *element_of(old.pool, saved, handle);
                }
            }
            ASSERT_EQ(*element_of(world.pool, column, handle), expected);
        }
    }
    assert_plays_on(&world, &after, &issued);
    free(snapshot.bytes);
    close_world(&old);
    close_world(&world);
}

Test(patches, every_handle_keeps_its_answer_when_a_feature_is_switched_on_or_off) {
    const entreg_pool_config full = with_all_features(named("ships", 1));
    for (uint32_t lanes = 0; lanes <= 1; lanes++) {
        entreg_pool_config fewer[] = {full, full, full, named("ships", 1)};
        fewer[0].max_loaded_zones = 0;
        fewer[1].journal = false;
        fewer[2].parents = false;
        for (size_t at = 0; at < COUNT_OF(fewer); at++) {
            try_change(lanes, full, fewer[at], "zones, a journal or parents");
            try_change(lanes, fewer[at], full, "zones, a journal or parents");
        }
    }
}

Test(patches, a_child_forgets_a_parent_whose_pool_has_switched_parents_off) {
    entreg_pool_config ships = with_all_features(named("ships", 2));
    const struct world old = open_world(with_all_features(named("turrets", 1)));
    const entreg_handle turret = spawn(old.worker, old.pool);
    ASSERT_OK(entreg_set_parent(old.worker, turret, spawn(old.worker, add_pool(&old, ships))));
    tick(&old, 0);
    const struct snapshot snapshot = save_world(&old);
    const struct world world = open_world(with_all_features(named("turrets", 1)));
    ships.parents = false;
    add_pool(&world, ships);
    restore_with(&world, ALLOW_CHANGES, snapshot);
    tick(&world, 0);
    cr_assert(entreg_is_alive(world.pool, turret));
    ASSERT_EQ(parent_of(&world, turret), ENTREG_NULL);
    free(snapshot.bytes);
    close_world(&old);
    close_world(&world);
}

Test(patches, columns_go_by_name_and_new_ones_are_zeroed) {
    static const entreg_column columns[] = {
        {.name = "y", .size = 8}, {.name = "x", .size = 8}, {.name = "z", .size = 8}};
    const entreg_pool_config before = with_all_features(named("ships", 1));
    entreg_pool_config after = before;
    for (uint32_t lanes = 0; lanes <= 1; lanes++) {
        after.columns = columns;
        for (after.column_count = 1; after.column_count <= 3; after.column_count++) {
            try_change(lanes, before, after, after.column_count == 2 ? NULL : "columns differ");
        }
        after.columns = columns + 1;
        after.column_count = 2;
        try_change(lanes, before, after, "columns differ");
    }
}

Test(patches, capacity_min_free_and_a_hooked_payload_size_may_change) {
    const entreg_pool_config before = with_decimal_hooks(with_all_features(named("ships", 1)));
    for (uint32_t lanes = 0; lanes <= 1; lanes++) {
        entreg_pool_config after[] = {before, before, before};
        after[0].capacity = 777;
        after[1].min_free = 150;
        after[2].payload_size = 40;
        try_change(lanes, before, after[0], lanes ? "capacity differs" : NULL);
        try_change(lanes, before, after[1], lanes ? "min_free differs" : NULL);
        try_change(lanes, before, after[2], "payload_size differs");
    }
}

Test(patches, allow_changes_still_refuses_what_it_cannot_carry) {
    static const entreg_column wider = {.name = "x", .size = 16};
    const entreg_pool_config before = with_all_features(named("ships", 5));
    const struct world old = open_with_lanes(1, before);
    const struct snapshot snapshot = save_world(&old);
    static const char *const phrases[] = {"payload_size", "generation_bits", "fixed_slots",
                                          "capacity",     "column's size",   "hooks"};
    entreg_pool_config after[] = {before, before, before,
                                  before, before, with_decimal_hooks(before)};
    after[0].payload_size = 16;
    after[1].generation_bits = 20;
    after[2].fixed_slots = 1;
    after[3].capacity = 199;
    after[4].columns = &wider;
    after[4].column_count = 1;
    for (size_t at = 0; at < COUNT_OF(after); at++) {
        const struct world world = open_with_lanes(1, after[at]);
        assert_refused(&world, ALLOW_CHANGES, snapshot, phrases[at], 5);
        close_world(&world);
    }
    free(snapshot.bytes);
    close_world(&old);
}

Test(patches, a_new_pool_is_emptied_and_can_spawn_at_once) {
    static struct issued issued, later;
    const entreg_pool_config ships = named("ships", 2);
    const entreg_pool_config mines = with_all_features(named("mines", 1));
    for (uint32_t lanes = 0; lanes <= 1; lanes++) {
        const struct world old = open_played(lanes, &ships, &issued);
        const struct snapshot snapshot = save_world(&old);
        const struct world world = open_played(lanes, &mines, &later);
        add_pool(&world, ships);
        assert_refused(&world, NO_OPTIONS, snapshot, "a new pool needs allow_changes", 1);
        restore_with(&world, ALLOW_CHANGES, snapshot);
        assert_same_answers(&world, &old, &issued);
        ASSERT_STATS(world.pool, .free = 200);
        cr_assert(journal_of(world.pool).restored);
        later.count = 1;
        later.handles[0] = spawn(world.worker, world.pool);
        assert_plays_on(&world, &mines, &later);
        free(snapshot.bytes);
        close_world(&old);
        close_world(&world);
    }
}

Test(patches, no_handle_of_a_dropped_pool_comes_alive_in_a_later_pool_with_its_tag) {
    static struct issued issued;
    const entreg_pool_config doors = with_all_features(named("doors", 1));
    const entreg_pool_config chests = named("chests", 1);
    for (uint32_t lanes = 0; lanes <= 1; lanes++) {
        const struct world old = open_played(lanes, &doors, &issued);
        const entreg_handle ship = spawn_value(old.worker, add_pool(&old, named("ships", 2)), 7);
        const struct snapshot first = save_world(&old);
        const struct world patched = open_with_lanes(lanes, named("ships", 2));
        assert_refused(&patched, NO_OPTIONS, first, "a pool that the registry lacks", 1);
        restore_with(&patched, ALLOW_CHANGES, first);
        ASSERT_EQ(value_of(patched.worker, patched.pool, ship), 7);

        /* The tag comes back one patch later, so the second save has to remember it. */
        const struct snapshot second = save_world(&patched);
        const struct world world = open_with_lanes(lanes, chests);
        add_pool(&world, named("ships", 2));
        restore_with(&world, ALLOW_CHANGES, second);
        assert_plays_on(&world, &chests, &issued);
        free(first.bytes);
        free(second.bytes);
        close_world(&old);
        close_world(&patched);
        close_world(&world);
    }
}

Test(patches, a_dropped_pool_that_has_only_a_run_of_free_slots_is_remembered) {
    entreg_handle handles[128];
    const struct world world = open_world((entreg_pool_config){.capacity = COUNT_OF(handles)});
    ASSERT_OK(entreg_spawn_many(world.worker, world.pool, NULL, COUNT_OF(handles), handles));
    ASSERT_OK(entreg_pool_clear(world.worker, world.pool));
    await_recycling(&world, world.pool, 0);
    const struct snapshot snapshot = save_world(&world);
    ASSERT_OK(entreg_pool_destroy(world.pool));
    restore_with(&world, ALLOW_CHANGES, snapshot);
    entreg_pool *heir = add_pool(&world, (entreg_pool_config){.tag = 1});
    ASSERT_EQ(entreg_handle_generation(spawn(world.worker, heir)), 2);
    free(snapshot.bytes);
    close_world(&world);
}

/* ---- Names and keys ---- */

static struct world open_named(const char *first, const char *second) {
    const struct world world = open_world(named(first, 1));
    add_pool(&world, named(second, 2));
    return world;
}

Test(patches, pools_may_be_renamed_but_a_name_may_not_move_to_another_tag) {
    const struct world old = open_named("doors", "chests");
    const entreg_handle door = spawn_value(old.worker, old.pool, 7);
    const struct snapshot snapshot = save_world(&old);
    static const struct {
        const char *first, *second;
        uint32_t refused_tag;
    } cases[] = {{"chests", "doors", 1}, {"gates", "doors", 1}, {"chests", "boxes", 2},
                 {"gates", "chests", 0}, {"gates", "boxes", 0}, {NULL, NULL, 0},
                 {"doors", "doors", 0}};
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        const struct world world = open_named(cases[at].first, cases[at].second);
        if (cases[at].refused_tag != 0) {
            assert_refused(&world, NO_OPTIONS, snapshot, "another tag", cases[at].refused_tag);
            assert_refused(&world, ALLOW_CHANGES, snapshot, "another tag", cases[at].refused_tag);
            assert_refused(&world, only_pool(&world.pool), snapshot, "another tag",
                           cases[at].refused_tag);
        } else {
            restore_with(&world, NO_OPTIONS, snapshot);
            ASSERT_EQ(value_of(world.worker, world.pool, door), 7);
        }
        close_world(&world);
    }
    free(snapshot.bytes);
    close_world(&old);
}

static struct world open_keyed(entreg_pool_config config, uint64_t process_key) {
    config.process_key = process_key;
    return open_world(config);
}

Test(patches, raw_payloads_load_only_under_the_same_process_key) {
    const uint64_t key = UINT64_C(1) << 40;
    const struct world world = open_keyed(named("actors", 3), key);
    const struct snapshot empty = save_world(&world);
    const entreg_handle actor = spawn_value(world.worker, world.pool, 7);
    const struct snapshot snapshot = save_world(&world);
    ASSERT_OK(entreg_kill(world.worker, actor));
    restore_with(&world, NO_OPTIONS, snapshot);
    ASSERT_EQ(value_of(world.worker, world.pool, actor), 7);
    for (uint64_t other_key = 0; other_key <= 2 * key; other_key += 2 * key) {
        const struct world other = open_keyed(named("actors", 3), other_key);
        assert_refused(&other, ALLOW_CHANGES, snapshot, "another process", 3);
        entreg_mapping row;
        size_t count;
        const char *problem;
        ASSERT_STATUS(entreg_import(other.worker, NULL, snapshot.bytes, snapshot.size, &row, 1,
                                    &count, &problem),
                      ENTREG_INVALID);
        assert_sentence(problem, "another process");
        restore_with(&other, NO_OPTIONS, empty);
        close_world(&other);
    }
    free(empty.bytes);
    free(snapshot.bytes);
    close_world(&world);
}

Test(patches, hooked_payloads_ignore_the_process_key) {
    const struct world first = open_keyed(with_decimal_hooks(named("actors", 1)), 1);
    const struct world second = open_keyed(with_decimal_hooks(named("actors", 1)), 2);
    const entreg_handle actor = spawn_value(first.worker, first.pool, 7);
    const struct snapshot snapshot = save_world(&first);
    restore_with(&second, NO_OPTIONS, snapshot);
    ASSERT_EQ(value_of(second.worker, second.pool, actor), 7);
    assert_same_bytes(save_world(&second), snapshot);
    close_world(&first);
    close_world(&second);
}

Test(patches, names_versions_and_keys_do_not_change_the_hash) {
    entreg_pool_config described = named("ships", 1);
    described.version = 9;
    const struct world first = open_keyed(described, 5);
    const struct world second = open_keyed(named(NULL, 1), 0);
    spawn(first.worker, first.pool);
    cr_assert_neq(entreg_hash(first.registry), entreg_hash(second.registry));
    spawn(second.worker, second.pool);
    ASSERT_EQ(entreg_hash(first.registry), entreg_hash(second.registry));
    close_world(&first);
    close_world(&second);
}
