/* What the tests of patches, partial snapshots and imports share. Every function asserts. */
#ifndef ENTREG_UNIT_SNAPSHOT_HELPERS_H
#define ENTREG_UNIT_SNAPSHOT_HELPERS_H

#include "features.h"

#define NO_OPTIONS ((entreg_snapshot_options){0})
#define ALLOW_CHANGES ((entreg_snapshot_options){.allow_changes = true})

/** The options that choose one pool. */
entreg_snapshot_options only_pool(entreg_pool *const *pool);

struct snapshot save_with(const struct world *world, entreg_snapshot_options options);
void restore_with(const struct world *world, entreg_snapshot_options options,
                  struct snapshot snapshot);

/** Compares two snapshots, and frees both. */
void assert_same_bytes(struct snapshot actual, struct snapshot expected);

/** An empty world from entreg_create_like, with a worker in lane 0. */
struct world open_world_like(const struct world *source);
/** Copies, and validates the result. */
void copy_world(const struct world *to, const struct world *from);

void assert_sentence(const char *problem, const char *phrase);

/** The restore must be ENTREG_INVALID, say `phrase`, blame `tag`, and change nothing. */
void assert_refused(const struct world *world, entreg_snapshot_options options,
                    struct snapshot snapshot, const char *phrase, uint32_t tag);

entreg_pool *pool_with_tag(const struct world *world, uint32_t tag);

/** An entity's element in a column of uint64_t. */
uint64_t *element_of(const entreg_pool *pool, uint32_t column, entreg_handle handle);

/** `config` with a payload of one uint64_t, two columns of that type, zones, a journal and parents.
 */
entreg_pool_config with_all_features(entreg_pool_config config);

/** An upgrade hook, from a raw uint64_t or its decimal digits as `context` says, to two uint64_t:
 *  the old value, and the handle that the hook was given. */
struct upgrade {
    bool decimal;
    uint32_t saved_version;
    entreg_handle refused; /* the first call refuses this one */
    uint32_t checks, fills;
};
entreg_pool_config with_upgrade(struct upgrade *upgrade, entreg_pool_config config);

/* ---- Random play ---- */

enum { MOST_ISSUED = 4096 };

struct issued {
    size_t count;
    entreg_handle handles[MOST_ISSUED];
};

/** One frame of spawns, kills and requests, without its tick, in a pool that was made from
 *  `config`. It follows from `seed` and the pool's entities alone. `issued` may be NULL. */
void play_frame(const struct world *world, const entreg_pool_config *config, uint64_t seed,
                struct issued *issued);

/** So many frames, each with a tick of 3 ns. */
void play_frames(const struct world *world, const entreg_pool_config *config, uint32_t frames,
                 struct issued *issued);

#endif
