/* What the tests of imports share. */
#ifndef ENTREG_UNIT_IMPORT_HELPERS_H
#define ENTREG_UNIT_IMPORT_HELPERS_H

#include "snapshot_helpers.h"

enum { MAP_ROOM = 256 };

struct map {
    size_t count;
    entreg_mapping rows[MAP_ROOM];
};

static inline struct map import(const struct world *world, entreg_snapshot_options options,
                                struct snapshot snapshot) {
    struct map map;
    const char *problem = "not set";
    const entreg_status status =
        entreg_import(world->worker, &options, snapshot.bytes, snapshot.size, map.rows, MAP_ROOM,
                      &map.count, &problem);
    if (problem) {
        cr_assert_fail("the import said: %s", problem);
    }
    ASSERT_OK(status);
    return map;
}

static inline struct map import_and_publish(const struct world *world,
                                            entreg_snapshot_options options,
                                            struct snapshot snapshot) {
    const struct map map = import(world, options, snapshot);
    for (size_t at = 0; at < map.count; at++) {
        ASSERT_OK(entreg_publish(world->worker, map.rows[at].imported));
    }
    return map;
}

static inline entreg_handle remap(const struct map *map, entreg_handle saved) {
    return entreg_remap(map->rows, map->count, saved);
}

/** The import must fail, and in a deterministic registry leave the hash as it was. */
static inline void assert_import_gives(const struct world *world, struct snapshot snapshot,
                                       entreg_status status, const char *phrase, uint32_t tag) {
    const uint64_t hash = entreg_hash(world->registry);
    struct map map = {.count = 1};
    const char *problem = NULL;
    uint32_t refused_tag = UINT32_MAX;
    ASSERT_STATUS(
        entreg_import(world->worker, &(entreg_snapshot_options){.refused_tag = &refused_tag},
                      snapshot.bytes, snapshot.size, map.rows, MAP_ROOM, &map.count, &problem),
        status);
    assert_sentence(problem, phrase);
    ASSERT_EQ(refused_tag, tag);
    ASSERT_EQ(map.count, 0);
    if (world->deterministic) {
        ASSERT_EQ(entreg_hash(world->registry), hash);
    }
}

static inline entreg_pool_config named(const char *name, uint32_t tag) {
    return (entreg_pool_config){.name = name, .tag = tag, .capacity = 4096, .payload_size = 8};
}

static inline struct world open_with_lanes(uint32_t lanes, entreg_pool_config config) {
    return open_world_with((entreg_config){.lanes = lanes}, config);
}

#endif
