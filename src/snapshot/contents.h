/* Loading payloads and columns, which a restore and an import share. */
#ifndef ENTREG_SNAPSHOT_CONTENTS_H
#define ENTREG_SNAPSHOT_CONTENTS_H

#include "snapshot/reader.h"

/* How the reader's present pool goes into a pool of the registry. */
struct contents_plan {
    const entreg_pool *pool;
    const entreg_snapshot_options *options;
    bool upgrading;
    struct column_source {
        const struct saved_column *saved; /* NULL for a column that the snapshot lacks */
        uint32_t offset;                  /* the sum of the sizes of the saved ones before it */
        bool upgrading;
    } sources[MAX_COLUMNS]; /* one for each of the pool's columns */
};

static inline void name_refused_column(const entreg_snapshot_options *options, const char *name) {
    if (options->refused_column) {
        *options->refused_column = name;
    }
}

/** NULL, or why a snapshot cannot copy this pool's payloads. */
const char *er_hooks_problem(const entreg_pool *pool);

/** Checks that the saved pool's features, payloads and columns suit `pool`, and returns whether the
 *  input is good so far. */
bool er_plan_contents(struct snapshot_reader *in, const entreg_pool *pool,
                      const entreg_snapshot_options *options, struct contents_plan *plan);

static inline bool fills_by_hook(const struct contents_plan *plan) {
    return plan->upgrading || plan->pool->config.load;
}

/** Checks or loads the contents of the `wanted` slots of a group. Each goes to its own slot, or if
 *  there are `rows`, to the slot that the next row names. */
void er_load_contents(struct snapshot_reader *in, const struct contents_plan *plan,
                      const struct saved_group *group, uint64_t wanted, const entreg_mapping *rows);

#endif
