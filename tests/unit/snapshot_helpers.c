#include "snapshot_helpers.h"

#include "common/random.h"

#include <stdlib.h>

entreg_snapshot_options only_pool(entreg_pool *const *pool) {
    return (entreg_snapshot_options){.pools = pool, .pool_count = 1};
}

struct snapshot save_with(const struct world *world, entreg_snapshot_options options) {
    size_t needed;
    ASSERT_STATUS(entreg_save_with(world->worker, &options, NULL, 0, &needed, NULL), ENTREG_FULL);
    struct snapshot snapshot = {malloc(needed), 0};
    ASSERT_OK(
        entreg_save_with(world->worker, &options, snapshot.bytes, needed, &snapshot.size, NULL));
    ASSERT_EQ(snapshot.size, needed);
    return snapshot;
}

void restore_with(const struct world *world, entreg_snapshot_options options,
                  struct snapshot snapshot) {
    const char *problem = "not set";
    uint32_t tag = UINT32_MAX;
    options.refused_tag = &tag;
    const entreg_status status =
        entreg_restore_with(world->worker, &options, snapshot.bytes, snapshot.size, &problem);
    if (problem) {
        cr_assert_fail("the restore said: %s", problem);
    }
    ASSERT_OK(status);
    ASSERT_EQ(tag, 0);
}

void assert_same_bytes(struct snapshot actual, struct snapshot expected) {
    ASSERT_EQ(actual.size, expected.size);
    ASSERT_EQ(memcmp(actual.bytes, expected.bytes, actual.size), 0);
    free(actual.bytes);
    free(expected.bytes);
}

struct world open_world_like(const struct world *source) {
    struct world world = {.deterministic = source->deterministic};
    ASSERT_OK(entreg_create_like(source->registry, &world.registry));
    world.pool = entreg_pool_like(world.registry, source->pool);
    world.worker = add_worker(&world, "main");
    if (world.deterministic) {
        ASSERT_OK(entreg_set_lane(world.worker, 0));
    }
    return world;
}

void copy_world(const struct world *to, const struct world *from) {
    const char *problem = "not set";
    const entreg_status status = entreg_copy(to->worker, NULL, from->registry, &problem);
    problem = problem ? problem : entreg_validate(to->registry);
    if (problem) {
        cr_assert_fail("after the copy: %s", problem);
    }
    ASSERT_OK(status);
}

void assert_sentence(const char *problem, const char *phrase) {
    if (!problem || !strstr(problem, phrase)) {
        cr_assert_fail("expected \"%s\" in \"%s\"", phrase, problem ? problem : "(nothing)");
    }
}

void assert_refused(const struct world *world, entreg_snapshot_options options,
                    struct snapshot snapshot, const char *phrase, uint32_t tag) {
    const struct snapshot before = save_world(world);
    const char *problem = NULL;
    uint32_t refused_tag = UINT32_MAX;
    options.refused_tag = &refused_tag;
    const entreg_status status =
        entreg_restore_with(world->worker, &options, snapshot.bytes, snapshot.size, &problem);
    assert_sentence(problem, phrase);
    ASSERT_STATUS(status, ENTREG_INVALID);
    ASSERT_EQ(refused_tag, tag);
    assert_same_bytes(save_world(world), before);
}

entreg_pool *pool_with_tag(const struct world *world, uint32_t tag) {
    entreg_pool *pool = entreg_pool_of(world->registry, forge_handle(tag, 0, 1));
    ASSERT_EQ(pool != NULL, true);
    return pool;
}

uint64_t *element_of(const entreg_pool *pool, uint32_t column, entreg_handle handle) {
    return (uint64_t *)entreg_column_data(pool, column) + entreg_handle_index(handle);
}

entreg_pool_config with_all_features(entreg_pool_config config) {
    static const entreg_column columns[] = {{.name = "x", .size = 8}, {.name = "y", .size = 8}};
    config.payload_size = sizeof(uint64_t);
    config.columns = columns;
    config.column_count = COUNT_OF(columns);
    config.max_loaded_zones = 4;
    config.journal = true;
    config.parents = true;
    return config;
}

static bool upgrade_value(uint32_t saved_version, entreg_handle handle, void *payload,
                          const void *bytes, size_t size, void *context) {
    struct upgrade *upgrade = context;
    ASSERT_EQ(saved_version, upgrade->saved_version);
    uint64_t *fields = payload;
    if (!fields) {
        upgrade->checks++;
        return handle != upgrade->refused;
    }
    upgrade->fills++;
    ASSERT_EQ(fields[0] | fields[1], 0);
    if (upgrade->decimal) {
        with_decimal_hooks((entreg_pool_config){0}).load(handle, payload, bytes, size, NULL);
    } else {
        ASSERT_EQ(size, sizeof *fields);
        memcpy(fields, bytes, size);
    }
    fields[1] = handle;
    return true;
}

entreg_pool_config with_upgrade(struct upgrade *upgrade, entreg_pool_config config) {
    config.payload_size = 2 * sizeof(uint64_t);
    config.version = upgrade->saved_version + 1;
    config.upgrade = upgrade_value;
    config.context = upgrade;
    return config;
}

/* ---- Random play ---- */

static void spawn_randomly(const struct world *world, const entreg_pool_config *config,
                           uint64_t seed, struct issued *issued) {
    entreg_pool *pool = pool_with_tag(world, config->tag);
    entreg_handle handle;
    void *payload;
    if (entreg_reserve(world->worker, pool, &handle, &payload) != ENTREG_OK) {
        return;
    }
    *(uint64_t *)payload = random_mix(seed);
    for (uint32_t column = 0; column < config->column_count; column++) {
        *element_of(pool, column, handle) = random_mix(seed + column + 1);
    }
    ASSERT_OK(entreg_publish(world->worker, handle));
    if (issued) {
        ASSERT_EQ(issued->count < MOST_ISSUED, true);
        issued->handles[issued->count++] = handle;
    }
}

void play_frame(const struct world *world, const entreg_pool_config *config, uint64_t seed,
                struct issued *issued) {
    for (uint64_t step = 0; step < 12; step++) {
        spawn_randomly(world, config, random_mix(seed) + step, issued);
    }
    const entreg_section section = entreg_enter(world->worker);
    entreg_handle previous = ENTREG_NULL;
    for (entreg_iter iter =
             entreg_iterate(section, pool_with_tag(world, config->tag), 0, UINT32_MAX);
         entreg_next(&iter); previous = iter.handle) {
        const uint64_t choice = random_mix(random_mix(seed) ^ iter.handle) % 16;
        if (choice < 2) {
            ASSERT_OK(entreg_kill(world->worker, iter.handle));
        } else if (choice < 5 && config->max_loaded_zones != 0) {
            ASSERT_OK(entreg_move(world->worker, iter.handle, choice));
        } else if (choice == 5 && config->parents) {
            ASSERT_OK(entreg_set_parent(world->worker, iter.handle, previous));
        }
    }
    entreg_leave(section);
}

void play_frames(const struct world *world, const entreg_pool_config *config, uint32_t frames,
                 struct issued *issued) {
    for (uint32_t frame = 0; frame < frames; frame++) {
        play_frame(world, config, registry_stats(world->registry).ticks, issued);
        tick(world, 3);
    }
}
