/* Copies of a world, for rollback, planners and autosaves. A copy is an ordinary registry. So every
 * read works on it, and it can be saved, hashed, simulated further, or copied back. */
#ifndef ENTREG_COPY_H
#define ENTREG_COPY_H

#include "snapshot.h"

ENTREG_BEGIN_

/** Creates an empty registry with the configuration and the pools of `source`. The pools have the
 *  same tags, names, capacities, columns, callbacks and contexts, but never `prefault`. It only
 *  reads `source`. Returns ENTREG_NO_MEMORY if an allocation fails. */
ENTREG_API entreg_status entreg_create_like(const entreg_registry *source, entreg_registry **out);

/** Returns the pool of `registry` that has the tag of `like`, or NULL if there is none. */
ENTREG_API entreg_pool *entreg_pool_like(const entreg_registry *registry, const entreg_pool *like);

/** Makes the worker's registry what a save of `source` and a restore of that save would make it.
 *  It finalizes the entities that were there, as a restore does.
 *
 *  A payload is copied by the pool's `copy` hook, or else as bytes. A pool with a finalizer must
 *  have that hook or be self_contained. The `save` and `load` hooks play no part.
 *
 *  `options` may be NULL. Its `pools` are those of the worker's registry, and `allow_changes` has
 *  no effect. The two registries must have the same *shape*: equal lanes and lag_ticks, and pools
 *  with the same tags. Each pair of pools must have the same capacity, payload_size, version,
 *  process_key, generation_bits, fixed_slots, min_free, max_loaded_zones and columns, and the same
 *  use of the journal, parents, mirror, on_claim and `copy`. Their payload_align must space the
 *  payloads equally, and a pool with a default tag must have the source's name, if that has one.
 *  With `pools`, only those pools count. Columns are the same if they have the same names, sizes,
 *  types and versions, in the same order.
 *
 *  A call that fails changes nothing. It returns:
 *  - ENTREG_INVALID if the shapes differ, or `source` is NULL or the worker's own registry;
 *  - ENTREG_BUSY if that is what a save of `source` or a restore would return;
 *  - ENTREG_NO_MEMORY as a restore does.
 *
 *  It must not overlap any other call on the worker's registry. It only reads `source`, so reads,
 *  hashes, saves and other copies of `source` may overlap it. */
ENTREG_INLINE entreg_status entreg_copy(entreg_worker *worker,
                                        const entreg_snapshot_options *options,
                                        const entreg_registry *source, const char **problem);

/** For language bindings. It takes the size of the caller's struct. */
ENTREG_API entreg_status entreg_copy_sized(entreg_worker *worker,
                                           const entreg_snapshot_options *options,
                                           size_t options_size, const entreg_registry *source,
                                           const char **problem);

/** For the C++ header. Sets or clears what copies payloads into and out of a pool that has no
 *  `copy` hook. Setting it may overlap any call. */
typedef void (*entreg_copy_constructor_)(void *to, const void *from);
ENTREG_API void entreg_set_copy_constructor_(entreg_pool *pool, entreg_copy_constructor_ construct);

ENTREG_INLINE entreg_status entreg_copy(entreg_worker *worker,
                                        const entreg_snapshot_options *options,
                                        const entreg_registry *source, const char **problem) {
    return entreg_copy_sized(worker, options, sizeof *options, source, problem);
}

ENTREG_END_
#endif
