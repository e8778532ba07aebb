/* Adding a snapshot's entities to a running world. */
#include "import_helpers.h"
#include "samples.h"

#include "common/random.h"

#include <stdatomic.h>
#include <stdlib.h>

/* ---- What arrives ---- */

static uint64_t zone_of(const struct world *world, entreg_handle handle) {
    uint64_t zone;
    const entreg_section section = entreg_enter(world->worker);
    ASSERT_OK(entreg_zone_of(section, world->pool, handle, &zone, NULL));
    entreg_leave(section);
    return zone;
}

static void import_a_level(uint32_t saved_lanes, uint32_t lanes,
                           entreg_status (*publish)(entreg_worker *worker, entreg_handle handle)) {
    static struct issued issued;
    entreg_pool_config config = with_all_features(named("ships", 1));
    config.reuse_delay_ns = 5;
    const struct world level = open_with_lanes(saved_lanes, config);
    issued.count = 0;
    play_frames(&level, &config, 30, &issued);
    const struct snapshot snapshot = save_world(&level);

    config.tag = 9;
    config.capacity = 8000;
    config.generation_bits = 10;
    config.fixed_slots = 3;
    const struct world world = open_with_lanes(lanes, config);
    play_frames(&world, &config, 30, NULL);
    const uint32_t natives = pool_stats(world.pool).alive;
    const struct map map = import(&world, NO_OPTIONS, snapshot);
    ASSERT_EQ(map.count, pool_stats(level.pool).alive);
    tick(&world, 0);
    ASSERT_EQ(pool_stats(world.pool).reserved, map.count);
    ASSERT_EQ(journal_of(world.pool).born_count, 0);
    for (size_t at = 0; at < map.count; at++) {
        const entreg_mapping row = map.rows[at];
        ASSERT_EQ(*(const uint64_t *)entreg_reserved_payload(world.pool, row.imported),
                  value_of(level.worker, level.pool, row.saved));
        ASSERT_OK(publish(world.worker, row.imported));
    }
    tick(&world, 0);
    ASSERT_EQ(pool_stats(world.pool).alive, natives + map.count);
    ASSERT_EQ(journal_of(world.pool).born_count, map.count);
    uint32_t children = 0;
    for (size_t at = 0; at < issued.count; at++) {
        const entreg_handle saved = issued.handles[at];
        const entreg_handle imported = remap(&map, saved);
        ASSERT_EQ(imported != ENTREG_NULL, entreg_is_alive(level.pool, saved));
        if (imported != ENTREG_NULL) {
            ASSERT_EQ(*element_of(world.pool, 0, imported), *element_of(level.pool, 0, saved));
            ASSERT_EQ(*element_of(world.pool, 1, imported), *element_of(level.pool, 1, saved));
            ASSERT_EQ(zone_of(&world, imported), zone_of(&level, saved));
            ASSERT_EQ(parent_of(&world, imported), remap(&map, parent_of(&level, saved)));
            children += parent_of(&world, imported) != ENTREG_NULL;
        }
    }
    cr_assert_gt(children, 0);
    free(snapshot.bytes);
    close_world(&level);
    close_world(&world);
}

Test(import, the_living_arrive_reserved_with_their_payloads_columns_zones_and_parents) {
    for (uint32_t lanes = 0; lanes < 4; lanes++) {
        import_a_level(lanes / 2, lanes % 2, entreg_publish);
        import_a_level(lanes / 2, lanes % 2, entreg_publish_at_tick);
    }
}

Test(import, a_parent_that_is_left_out_is_forgotten_and_a_dead_one_kills_the_child) {
    const struct world world = open_world(with_all_features(named("turrets", 1)));
    entreg_pool *ships = add_pool(&world, with_all_features(named("ships", 2)));
    entreg_handle parents[3];
    entreg_handle children[3];
    for (size_t at = 0; at < 3; at++) {
        parents[at] = spawn(world.worker, ships);
        children[at] = spawn(world.worker, world.pool);
        ASSERT_OK(entreg_set_parent(world.worker, children[at], parents[at]));
    }
    tick(&world, 0);
    ASSERT_OK(entreg_kill(world.worker, parents[1]));
    const struct snapshot snapshot = save_world(&world);

    const struct map alone = import_and_publish(&world, only_pool(&world.pool), snapshot);
    const struct map all = import(&world, NO_OPTIONS, snapshot);
    ASSERT_EQ(alone.count, 3);
    ASSERT_EQ(all.count, 5);
    for (size_t at = 0; at < all.count; at++) {
        const entreg_mapping row = all.rows[at];
        ASSERT_OK(
            (row.saved == parents[2] ? entreg_cancel : entreg_publish)(world.worker, row.imported));
    }
    tick(&world, 0);
    for (size_t at = 0; at < 3; at++) {
        cr_assert(entreg_is_alive(world.pool, remap(&alone, children[at])));
        ASSERT_EQ(parent_of(&world, remap(&alone, children[at])), ENTREG_NULL);
        ASSERT_EQ(entreg_is_alive(world.pool, remap(&all, children[at])), at == 0);
    }
    ASSERT_EQ(parent_of(&world, remap(&all, children[0])), remap(&all, parents[0]));
    free(snapshot.bytes);
    close_world(&world);
}

Test(import, a_cancelled_entity_leaves_no_zone_or_parent_to_the_next_in_its_slot) {
    entreg_pool_config config = with_all_features(named("ships", 1));
    config.capacity = 2;
    const struct world level = open_world(config);
    const entreg_handle parent = spawn_into(&level, 5);
    ASSERT_OK(entreg_set_parent(level.worker, spawn_into(&level, 5), parent));
    tick(&level, 0);
    const struct snapshot snapshot = save_world(&level);
    const struct world world = open_world(config);
    const struct map map = import(&world, NO_OPTIONS, snapshot);
    ASSERT_OK(entreg_cancel(world.worker, map.rows[0].imported));
    ASSERT_OK(entreg_cancel(world.worker, map.rows[1].imported));
    const entreg_handle heirs[] = {spawn(world.worker, world.pool),
                                   spawn(world.worker, world.pool)};
    tick(&world, 0);
    for (size_t at = 0; at < COUNT_OF(heirs); at++) {
        cr_assert(has_zones(&world, heirs[at], ENTREG_NO_ZONE, ENTREG_NO_ZONE));
        ASSERT_EQ(parent_of(&world, heirs[at]), ENTREG_NULL);
    }
    free(save_world(&world).bytes);
    free(snapshot.bytes);
    close_world(&level);
    close_world(&world);
}

Test(import, format_version_1_can_be_imported_with_upgrades_and_new_features) {
    struct upgrade raw = {.refused = forge_handle(SHIP_TAG, 900, 7)};
    const struct world world =
        open_world(with_upgrade(&raw, with_all_features(named("ships", SHIP_TAG))));
    entreg_pool *cargo = add_pool(&world, with_decimal_hooks(named("cargo", CARGO_TAG)));
    const struct snapshot sample = read_sample(ORDINARY_SAMPLE);
    assert_import_gives(&world, sample, ENTREG_INVALID, "allow_changes", SHIP_TAG);
    struct map map;
    const char *problem;
    ASSERT_STATUS(entreg_import(world.worker, &ALLOW_CHANGES, sample.bytes, sample.size, map.rows,
                                MAP_ROOM, &map.count, &problem),
                  ENTREG_INVALID);
    assert_sentence(problem, "upgrade hook refused");

    raw = (struct upgrade){0};
    map = import_and_publish(&world, ALLOW_CHANGES, sample);
    cr_assert(map.count == 5 && raw.checks == 4 && raw.fills == 4);
    const entreg_handle ship = remap(&map, forge_handle(SHIP_TAG, 900, 7));
    const entreg_section section = entreg_enter(world.worker);
    const uint64_t *fields = entreg_resolve(section, world.pool, ship);
    cr_assert(fields[0] == 1900 && fields[1] == ship);
    entreg_leave(section);
    cr_assert(has_zones(&world, ship, ENTREG_NO_ZONE, ENTREG_MAX_ZONE));
    ASSERT_EQ(entreg_zone_list(world.pool, NULL, 0), 0);
    ASSERT_EQ(value_of(world.worker, cargo, remap(&map, forge_handle(CARGO_TAG, 0, 11))),
              123456789012);
    free(sample.bytes);
    close_world(&world);
}

/* ---- Which pool gets them ---- */

Test(import, a_pool_goes_by_name_and_else_by_tag) {
    /* The saved pool has tag 1, and the world's pools have tags 1 and 2. */
    static const struct {
        const char *saved, *first, *second;
        uint32_t target; /* 0 for none */
    } cases[] = {{"doors", "doors", "chests", 1}, {"doors", "chests", "doors", 2},
                 {"doors", NULL, "doors", 2},     {"doors", NULL, "chests", 1},
                 {NULL, "chests", NULL, 1},       {"doors", "doors", "doors", 1},
                 {"doors", "gates", NULL, 0}};
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        const struct world level = open_world(named(cases[at].saved, 1));
        add_pool(&level, named("empty", 7));
        const entreg_handle door = spawn(level.worker, level.pool);
        const struct snapshot snapshot = save_world(&level);
        const struct world world = open_world(named(cases[at].first, 1));
        add_pool(&world, named(cases[at].second, 2));
        if (cases[at].target == 0) {
            assert_import_gives(&world, snapshot, ENTREG_INVALID, "registry lacks", 1);
        }
        const struct map map = import_and_publish(
            &world, cases[at].target == 0 ? ALLOW_CHANGES : NO_OPTIONS, snapshot);
        ASSERT_EQ(entreg_handle_tag(remap(&map, door)), cases[at].target);
        free(snapshot.bytes);
        close_world(&level);
        close_world(&world);
    }
}

Test(import, an_ambiguous_name_is_refused) {
    const struct world twins = open_world(named("doors", 1));
    spawn(twins.worker, twins.pool);
    spawn(twins.worker, add_pool(&twins, named("doors", 2)));
    const struct world single = open_world(named("doors", 3));
    spawn(single.worker, single.pool);
    const struct snapshot two = save_world(&twins);
    const struct snapshot one = save_world(&single);
    assert_import_gives(&twins, one, ENTREG_INVALID, "several pools", 3);
    assert_import_gives(&single, two, ENTREG_INVALID, "the same pool", 2);
    free(one.bytes);
    free(two.bytes);
    close_world(&twins);
    close_world(&single);
}

/* ---- Size and threads ---- */

Test(import, a_large_map_of_mixed_pools_and_generations_is_sorted) {
    enum { ROWS = 200000 };
    static entreg_mapping rows[ROWS];
    static const uint32_t tags[] = {1, 2, 700, 1023};
    const struct world world = open_world((entreg_pool_config){.tag = 5});
    for (size_t at = 0; at < COUNT_OF(tags); at++) {
        add_pool(&world, (entreg_pool_config){.tag = tags[at], .payload_size = 8});
    }
    for (uint32_t at = 0; at < ROWS; at++) {
        const uint32_t generation = 1 + (uint32_t)(random_mix(at) % (at % 3 ? 3 : 100000000));
        const entreg_handle handle = forge_handle(tags[at % 4], at / 4, generation);
        void *payload;
        ASSERT_OK(entreg_reserve_exact(world.worker, handle, &payload));
        *(entreg_handle *)payload = handle;
        ASSERT_OK(entreg_publish(world.worker, handle));
    }
    const struct snapshot snapshot = save_world(&world);
    size_t count;
    ASSERT_OK(
        entreg_import(world.worker, NULL, snapshot.bytes, snapshot.size, rows, ROWS, &count, NULL));
    ASSERT_EQ(count, ROWS);
    for (size_t at = 0; at < ROWS; at++) {
        const entreg_mapping row = rows[at];
        const entreg_pool *pool = entreg_pool_of(world.registry, row.saved);
        ASSERT_EQ(at == 0 || rows[at - 1].saved < row.saved, true);
        ASSERT_EQ(*(const entreg_handle *)entreg_reserved_payload(pool, row.imported), row.saved);
        ASSERT_EQ(entreg_remap(rows, count, row.saved), row.imported);
        ASSERT_EQ(entreg_remap(rows, count, row.saved ^ 4), ENTREG_NULL);
    }
    free(snapshot.bytes);
    close_world(&world);
}

enum { IMPORTERS = 3, IMPORTS = 200, FAMILY = 20 };

struct traffic {
    struct world world;
    struct snapshot family; /* a parent and its children, in zone 5; a payload is its own handle */
    _Atomic uint32_t finished, mistakes;
    entreg_mapping rows[IMPORTERS * IMPORTS][FAMILY];
};

static void import_or_tick(const struct thread *thread) {
    struct traffic *traffic = thread->context;
    if (thread->number == IMPORTERS) {
        while (traffic->finished != IMPORTERS) {
            entreg_handle handle;
            if (entreg_spawn(thread->worker, traffic->world.pool, NULL, &handle) == ENTREG_OK) {
                traffic->mistakes += entreg_kill(thread->worker, handle) != ENTREG_OK;
            }
            traffic->mistakes += entreg_tick(thread->worker, 0) != ENTREG_OK;
        }
        return;
    }
    for (uint32_t round = 0; round < IMPORTS; round++) {
        entreg_mapping *rows = traffic->rows[thread->number * IMPORTS + round];
        size_t count;
        traffic->mistakes +=
            entreg_import(thread->worker, NULL, traffic->family.bytes, traffic->family.size, rows,
                          FAMILY, &count, NULL) != ENTREG_OK;
        while (count != 0) { /* The parent comes last. */
            traffic->mistakes +=
                entreg_publish(thread->worker, rows[--count].imported) != ENTREG_OK;
        }
    }
    traffic->finished++;
}

Test(import, imports_overlap_each_other_and_spawns_kills_and_ticks) {
    static struct traffic traffic;
    const entreg_pool_config config = with_all_features((entreg_pool_config){0});
    const struct world level = open_world(config);
    const entreg_handle parent = forge_handle(1, 0, 1);
    for (uint32_t index = 0; index < FAMILY; index++) {
        const entreg_handle handle =
            spawn_value(level.worker, level.pool, forge_handle(1, index, 1));
        ASSERT_OK(entreg_move(level.worker, handle, 5));
        ASSERT_OK(entreg_set_parent(level.worker, handle, index != 0 ? parent : ENTREG_NULL));
    }
    tick(&level, 0);
    traffic.family = save_world(&level);
    close_world(&level);

    const struct world world = traffic.world = open_world(config);
    run_threads(world.registry, IMPORTERS + 1, import_or_tick, &traffic);
    ASSERT_EQ(traffic.mistakes, 0);
    tick(&world, 0);
    ASSERT_EQ(pool_stats(world.pool).alive, IMPORTERS * IMPORTS * FAMILY);
    ASSERT_EQ(entreg_zone_count(world.pool, 5), IMPORTERS * IMPORTS * FAMILY);
    for (size_t round = 0; round < COUNT_OF(traffic.rows); round++) {
        const entreg_mapping *rows = traffic.rows[round];
        for (size_t at = 0; at < FAMILY; at++) {
            ASSERT_EQ(value_of(world.worker, world.pool, rows[at].imported), rows[at].saved);
            ASSERT_EQ(parent_of(&world, rows[at].imported), at != 0 ? rows->imported : ENTREG_NULL);
        }
    }
    free(traffic.family.bytes);
    close_world(&world);
}
