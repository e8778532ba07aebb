/* Two worlds to compare, for the tests of diffs and explanations. */
#ifndef ENTREG_UNIT_WORLD_PAIR_H
#define ENTREG_UNIT_WORLD_PAIR_H

#include "snapshot_helpers.h"

#include <stdlib.h>

enum { TAG = 3 };

/* A world, and a second one that keeps an earlier state of it. */
struct pair {
    struct world kept, now;
};

static inline struct pair open_pair(bool deterministic, entreg_pool_config config) {
    const entreg_config registry = {.lanes = deterministic ? 3 : 0, .lag_ticks = deterministic};
    config.tag = TAG;
    config.name = config.name ? config.name : "ships";
    config.capacity = config.capacity != 0 ? config.capacity : 1000;
    return (struct pair){open_world_with(registry, config), open_world_with(registry, config)};
}

static inline void close_pair(const struct pair *pair) {
    close_world(&pair->kept);
    close_world(&pair->now);
}

static inline void keep(const struct pair *pair) {
    const struct snapshot snapshot = save_world(&pair->now);
    restore_world(&pair->kept, snapshot);
    free(snapshot.bytes);
}

static inline uint8_t *bytes_of(const struct world *world, entreg_handle handle) {
    const entreg_section section = entreg_enter(world->worker);
    uint8_t *bytes = entreg_resolve(section, world->pool, handle);
    entreg_leave(section);
    ASSERT_EQ(bytes != NULL, true);
    return bytes;
}

static inline entreg_handle spawn_at(const struct world *world, uint32_t index) {
    entreg_handle handle;
    void *payload;
    ASSERT_OK(entreg_reserve_at(world->worker, world->pool, index, &handle, &payload));
    ASSERT_OK(entreg_publish(world->worker, handle));
    return handle;
}

/** An empty `phrase` asserts that there is no difference. */
static inline void assert_explained(const struct pair *pair, const char *phrase) {
    char sentence[1024] = "not written";
    const size_t length = entreg_explain_difference(pair->kept.registry, pair->now.registry,
                                                    sentence, sizeof sentence);
    assert_sentence(sentence, phrase);
    ASSERT_EQ(length, strlen(sentence));
    cr_assert_eq(length == 0, *phrase == '\0', "the sentence is: %s", sentence);
}

#endif
