/* Columns that a patch has given another version or size. */
#include "snapshot_helpers.h"

#include <stdlib.h>
#include <string.h>

enum { TAG = 4, SAVED_VERSION = 6, CAPACITY = 1000 };

struct wide {
    uint64_t value;
    entreg_handle handle; /* the one that the hook was given */
};

static bool widen(uint32_t saved_version, entreg_handle handle, void *element, const void *bytes,
                  size_t size, void *context) {
    struct upgrade *upgrade = context;
    ASSERT_EQ(saved_version, SAVED_VERSION);
    ASSERT_EQ(size, sizeof(uint64_t));
    if (!element) {
        ASSERT_EQ(upgrade->fills, 0);
        upgrade->checks++;
        return handle != upgrade->refused;
    }
    struct wide *wide = element;
    ASSERT_EQ(wide->value | wide->handle, 0);
    memcpy(&wide->value, bytes, size);
    wide->handle = handle;
    upgrade->fills++;
    return false; /* It is too late to refuse. */
}

static bool refuse(uint32_t saved_version, entreg_handle handle, void *element, const void *bytes,
                   size_t size, void *context) {
    (void)saved_version, (void)handle, (void)element, (void)bytes, (void)size, (void)context;
    return false;
}

static const entreg_column OLD = {.name = "y", .size = 8, .version = SAVED_VERSION};
static const entreg_column NEW = {
    .name = "y", .size = sizeof(struct wide), .version = SAVED_VERSION + 1, .upgrade = widen};
static const entreg_column PLAIN = {.name = "x", .size = 8};

static struct world open_with(uint32_t lanes, entreg_column first, entreg_column second,
                              struct upgrade *upgrade) {
    entreg_pool_config config =
        with_all_features((entreg_pool_config){.tag = TAG, .capacity = CAPACITY});
    config.columns = (const entreg_column[]){first, second};
    config.lane_quota = lanes * CAPACITY / 2;
    config.context = upgrade;
    return open_world_with((entreg_config){.lanes = lanes}, config);
}

/* An old build's save, with entities in several groups and in every state that has elements. */
enum { CROWD = 150, DEAD = 1, CORPSE = 70, DYING = 71, PENDING = CROWD - 1 };
struct old_save {
    struct snapshot snapshot;
    entreg_handle handles[CROWD];
    uint32_t occupied;
};

static struct old_save save_old_build(uint32_t lanes) {
    const struct world world = open_with(lanes, PLAIN, OLD, NULL);
    struct old_save old;
    for (uint32_t at = 0; at < CROWD; at++) {
        ASSERT_OK(entreg_reserve(world.worker, world.pool, &old.handles[at], NULL));
        *element_of(world.pool, 0, old.handles[at]) = 1000 + at;
        *element_of(world.pool, 1, old.handles[at]) = 2000 + at;
        if (at != PENDING) {
            ASSERT_OK(entreg_publish(world.worker, old.handles[at]));
        }
    }
    ASSERT_OK(entreg_kill(world.worker, old.handles[DEAD]));
    tick(&world, 0);
    tick(&world, 0);
    ASSERT_OK(entreg_kill(world.worker, old.handles[CORPSE]));
    ASSERT_OK(entreg_kill_at_tick(world.worker, old.handles[DYING]));
    ASSERT_OK(entreg_publish_at_tick(world.worker, old.handles[PENDING]));
    old.occupied = CAPACITY - pool_stats(world.pool).free;
    old.snapshot = save_world(&world);
    close_world(&world);
    return old;
}

/** The upgraded column comes first, so that it is in another place than it was saved in. */
static void assert_upgraded(const struct world *world, entreg_handle handle, uint32_t number) {
    const struct wide *wide = entreg_column_data(world->pool, 0);
    ASSERT_EQ(wide[entreg_handle_index(handle)].value, 2000 + number);
    ASSERT_EQ(wide[entreg_handle_index(handle)].handle, handle);
    ASSERT_EQ(*element_of(world->pool, 1, handle), 1000 + number);
}

Test(column_patches, a_restore_upgrades_every_element_once_with_or_without_a_new_version) {
    for (uint32_t variant = 0; variant < 4; variant++) {
        const struct old_save old = save_old_build(variant % 2);
        struct upgrade upgrade = {0};
        entreg_column column = NEW;
        column.version -= variant / 2;
        const struct world world = open_with(variant % 2, column, PLAIN, &upgrade);
        for (uint32_t round = 0; round < 2; round++) { /* The second finds the elements in use. */
            upgrade = (struct upgrade){0};
            restore_world(&world, old.snapshot);
            ASSERT_EQ(upgrade.checks, old.occupied);
            ASSERT_EQ(upgrade.fills, old.occupied);
        }
        const struct snapshot upgraded = save_world(&world);
        const struct world kept = open_world_like(&world);
        copy_world(&kept, &world);
        restore_world(&world, upgraded);
        ASSERT_EQ(upgrade.checks + upgrade.fills, 2 * old.occupied);
        for (uint32_t at = 0; at < CROWD; at++) {
            if (at != DEAD) {
                assert_upgraded(&world, old.handles[at], at);
                assert_upgraded(&kept, old.handles[at], at);
            }
        }
        upgrade = (struct upgrade){0};
        restore_world(&kept, old.snapshot); /* A registry that is made like it has the hook too. */
        cr_assert(saves_as(&kept, upgraded));
        free(upgraded.bytes);
        free(old.snapshot.bytes);
        close_world(&kept);
        close_world(&world);
    }
}

Test(column_patches, an_import_checks_with_the_saved_handle_and_fills_with_the_new_one) {
    for (uint32_t lanes = 0; lanes <= 1; lanes++) {
        const struct old_save old = save_old_build(lanes);
        struct upgrade upgrade = {.refused = old.handles[CORPSE]}; /* It is not imported. */
        const struct world world = open_with(lanes, NEW, PLAIN, &upgrade);
        const entreg_section section = entreg_enter(world.worker);
        free(spawn_crowd(&world, world.pool, 3));
        entreg_mapping map[CROWD];
        size_t count;
        ASSERT_OK(entreg_import(world.worker, NULL, old.snapshot.bytes, old.snapshot.size, map,
                                CROWD, &count, NULL));
        cr_assert(count == CROWD - 3 && upgrade.checks == count && upgrade.fills == count);
        for (uint32_t at = 0; at < CROWD; at++) {
            if (at != DEAD && at != CORPSE && at != DYING) {
                assert_upgraded(&world, entreg_remap(map, count, old.handles[at]), at);
            }
        }
        entreg_leave(section);
        free(old.snapshot.bytes);
        close_world(&world);
    }
}

Test(column_patches, a_save_of_chosen_entities_is_upgraded_too) {
    for (uint32_t lanes = 0; lanes <= 1; lanes++) {
        const struct old_save old = save_old_build(lanes);
        const struct world before = open_with(lanes, PLAIN, OLD, NULL);
        restore_world(&before, old.snapshot);
        ASSERT_OK(entreg_set_parent(before.worker, old.handles[5], old.handles[130]));
        tick(&before, 0);
        const struct snapshot family = save_with(
            &before, (entreg_snapshot_options){.entities = &old.handles[130], .entity_count = 1});

        struct upgrade upgrade = {0};
        const struct world world = open_with(lanes, NEW, PLAIN, &upgrade);
        entreg_mapping map[2];
        size_t count;
        ASSERT_OK(
            entreg_import(world.worker, NULL, family.bytes, family.size, map, 2, &count, NULL));
        ASSERT_EQ(upgrade.fills, 2);
        assert_upgraded(&world, entreg_remap(map, count, old.handles[5]), 5);
        assert_upgraded(&world, entreg_remap(map, count, old.handles[130]), 130);
        free(family.bytes);
        free(old.snapshot.bytes);
        close_world(&before);
        close_world(&world);
    }
}

Test(column_patches, a_refusal_names_the_column_and_changes_nothing) {
    const struct {
        entreg_column column;
        const char *phrase;
    } cases[] = {
        {NEW, "upgrade hook refused"},
        {{.name = "y", .size = 8, .version = 0, .upgrade = refuse}, "upgrade hook refused"},
        {{.name = "y", .size = 8, .version = SAVED_VERSION + 1}, "no upgrade hook"},
        {{.name = "y", .size = 8, .version = SAVED_VERSION - 1}, "no upgrade hook"},
        {{.name = "y", .size = 4, .version = SAVED_VERSION}, "no upgrade hook"},
        {{.name = "z", .size = 8, .upgrade = refuse}, "needs allow_changes"}};
    for (uint32_t lanes = 0; lanes <= 1; lanes++) {
        const struct old_save old = save_old_build(lanes);
        for (size_t at = 0; at < COUNT_OF(cases); at++) {
            struct upgrade upgrade = {.refused = old.handles[PENDING]};
            const struct world world = open_with(lanes, PLAIN, cases[at].column, &upgrade);
            spawn(world.worker, world.pool);
            const char *column = NULL;
            const entreg_snapshot_options options = {.allow_changes = at + 1 < COUNT_OF(cases),
                                                     .refused_column = &column};
            assert_refused(&world, options, old.snapshot, cases[at].phrase, TAG);
            cr_assert_str_eq(column, cases[at].column.name);

            const struct snapshot before = save_with(&world, options);
            cr_assert_null(column);
            entreg_mapping map[CROWD];
            size_t count;
            const char *problem;
            ASSERT_EQ(entreg_import(world.worker, &options, old.snapshot.bytes, old.snapshot.size,
                                    map, CROWD, &count, &problem),
                      ENTREG_INVALID);
            assert_sentence(problem, cases[at].phrase);
            cr_assert_str_eq(column, cases[at].column.name);
            ASSERT_EQ(upgrade.fills, 0);
            assert_same_bytes(save_world(&world), before);
            close_world(&world);
        }
        free(old.snapshot.bytes);
    }
}

Test(column_patches, the_version_is_part_of_the_shape_but_not_of_the_hashes) {
    entreg_column other = OLD;
    other.version++;
    const struct world from = open_with(1, PLAIN, OLD, NULL);
    const struct world to = open_with(1, PLAIN, other, NULL);
    spawn(from.worker, from.pool);
    spawn(to.worker, to.pool);
    ASSERT_EQ(entreg_hash(to.registry), entreg_hash(from.registry));
    ASSERT_EQ(entreg_hash_contents(to.pool, 0, CAPACITY),
              entreg_hash_contents(from.pool, 0, CAPACITY));
    const char *column;
    const char *problem;
    ASSERT_EQ(entreg_copy(to.worker, &(entreg_snapshot_options){.refused_column = &column},
                          from.registry, &problem),
              ENTREG_INVALID);
    assert_sentence(problem, "columns differ");
    cr_assert_str_eq(column, "y");
    size_t count;
    ASSERT_EQ(entreg_diff(from.pool, to.pool, 0, CAPACITY, NULL, 0, &count), ENTREG_INVALID);
    close_world(&from);
    close_world(&to);
}

Test(column_patches, reloaded_code_replaces_the_hook_but_cannot_add_or_remove_one) {
    const struct old_save old = save_old_build(0);
    entreg_column unloaded = NEW;
    unloaded.upgrade = refuse;
    const struct world world = open_with(0, unloaded, PLAIN, NULL);
    struct upgrade upgrade = {0};
    const entreg_column wrong[][2] = {{OLD, PLAIN},
                                      {NEW, {.name = "x", .upgrade = refuse}},
                                      {{.name = "z", .upgrade = widen}, PLAIN},
                                      {{.upgrade = widen}, PLAIN}};
    entreg_pool_config config = {.context = &upgrade, .column_count = 2};
    ASSERT_EQ(entreg_pool_set_callbacks(world.pool, &config), ENTREG_INVALID);
    for (size_t at = 0; at < COUNT_OF(wrong); at++) {
        config.columns = wrong[at];
        ASSERT_EQ(entreg_pool_set_callbacks(world.pool, &config), ENTREG_INVALID);
    }
    config.columns = (const entreg_column[]){NEW, PLAIN};
    config.column_count = 1;
    ASSERT_EQ(entreg_pool_set_callbacks(world.pool, &config), ENTREG_INVALID);
    assert_refused(&world, NO_OPTIONS, old.snapshot, "upgrade hook refused", TAG);

    config.column_count = 2;
    ASSERT_OK(entreg_pool_set_callbacks(world.pool, &config));
    restore_world(&world, old.snapshot);
    assert_upgraded(&world, old.handles[0], 0);
    free(old.snapshot.bytes);
    close_world(&world);
}
