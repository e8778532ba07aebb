/* What the snapshot calls share: their options and their outcome. All but an import and a save of
 * chosen entities also run only between frames. */
#ifndef ENTREG_SNAPSHOT_CALL_H
#define ENTREG_SNAPSHOT_CALL_H

#include "snapshot/format.h"

struct outcome {
    entreg_status status;
    const char *problem;
    uint32_t tag; /* the pool that caused the problem, or 0 */
};

enum purpose { FOR_SAVE, FOR_RESTORE, FOR_COPY, FOR_IMPORT };

struct snapshot_call {
    entreg_worker *worker;
    enum purpose purpose;
    entreg_snapshot_options options;
    atomic64 tags[TAGS / 64]; /* those of the chosen pools, or every tag */
};

/** Fills a bitmap with the tags of some pools, or with every tag if `pools` is NULL. It returns
 *  false if the list is bad. */
bool er_choose_pools(const entreg_registry *registry, entreg_pool *const *pools, size_t count,
                     atomic64 *tags);

/** Reads the options, and begins a call on `worker`. If the outcome is OK, the caller must finish
 *  with end_call. */
struct outcome er_snapshot_begin(struct snapshot_call *call, entreg_worker *worker,
                                 const entreg_snapshot_options *options, size_t size,
                                 enum purpose purpose);

/** The same, but it also acquires the `ticking` flag, or shares it for a save, if the chosen pools
 *  are between frames. A save of chosen entities does not need them to be. If the outcome is OK,
 *  the caller must finish with er_snapshot_end. */
struct outcome er_snapshot_begin_between_frames(struct snapshot_call *call, entreg_worker *worker,
                                                const entreg_snapshot_options *options, size_t size,
                                                enum purpose purpose);
struct outcome er_snapshot_end(const struct snapshot_call *call, struct outcome outcome);

/** Refuses a registry whose pools in the bitmap `tags` have a state that no snapshot can hold. */
struct outcome er_check_between_frames(const entreg_registry *registry, const atomic64 *tags);

entreg_status er_deliver_outcome(const struct snapshot_call *call, struct outcome outcome,
                                 const char **problem);

#endif
