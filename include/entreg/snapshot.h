/* Snapshots of a registry, or of some of its pools. They go to and from a buffer, and the caller
 * does the I/O.
 *
 * Payloads are copied as bytes, unless the pool has save and load hooks. A pool with a finalizer
 * must either have those hooks or be self_contained, so that a rollback cannot free anything twice.
 *
 * Save and restore between frames. Requests that wait for the tick are saved too. Both calls return
 * ENTREG_BUSY if:
 *  - a slot is reserved, and entreg_publish_at_tick has not handed it over;
 *  - a worker in an open section has killed entities or cached slots that it has not flushed yet.
 *
 * Unless `problem` is NULL, it receives a sentence on failure, and NULL on success. A sentence
 * about a reservation names its pool, and lasts as long as that pool. The others are in static
 * storage. */
#ifndef ENTREG_SNAPSHOT_H
#define ENTREG_SNAPSHOT_H

#include "base.h"

ENTREG_BEGIN_

/** Saves the worker's registry into `buffer`, and sets `size` to the snapshot's length. If that is
 *  more than `room`, the call returns ENTREG_FULL but still sets `size`, so you can pass NULL and 0
 *  to ask for the length. Only readers, hashes, other saves and copies from this registry may
 *  overlap a save. entreg_link_follow does not count as a reader, because it can write to a
 *  payload. A save of chosen `entities` allows more: see entreg_snapshot_options. */
ENTREG_API entreg_status entreg_save(entreg_worker *worker, void *buffer, size_t room, size_t *size,
                                     const char **problem);

/** Finalizes every entity, and replaces the registry's state with the saved one. Every handle then
 *  gives the same answers as it did at the save. The clock is restored too, and so are the reuse
 *  delays and quotas that the game had set at run time. The others follow the configuration, except
 *  that a snapshot of format version 1 or 2 keeps them all.
 *
 *  Handles that were issued since the save are abandoned. An ordinary registry never issues them
 *  again, unless entreg_reserve_exact asks for one. A deterministic registry does issue them again:
 *  what it does next depends only on the snapshot and the configuration.
 *
 *  The registry must match the saved one as follows, unless `allow_changes` relaxes a rule:
 *  - It has the same lanes and lag_ticks.
 *  - Its pools have the same tags, generation_bits, fixed_slots and columns, and the same use of
 *    zones, the journal and parents. A pool that was saved as a mirror is still one.
 *  - A pool with the saved `version` has the same payload_size and use of hooks, and one with
 *    another version has `upgrade`. A column with another version or size has its own `upgrade`.
 *  - Each pool's capacity covers the slots that were used. In a deterministic registry, capacity
 *    and min_free equal the saved ones.
 *  - A pool has another name only if its configuration sets its tag, and no name has moved to
 *    another tag.
 *
 *  The whole snapshot is checked before anything is changed. The call returns:
 *  - ENTREG_INVALID if the snapshot is damaged, has a newer format, or does not match the registry;
 *  - ENTREG_BUSY in the cases above, and also if any section is open or a hold remains;
 *  - ENTREG_NO_MEMORY if the snapshot has a history of generations (see entreg_pool_create), and
 *    the allocator has no memory for it.
 *
 *  It must not overlap any other call on the registry. */
ENTREG_API entreg_status entreg_restore(entreg_worker *worker, const void *buffer, size_t size,
                                        const char **problem);

/** A NULL pointer to the options selects the defaults, as does zero in any field. */
typedef struct entreg_snapshot_options {
    /** Limits the call to `pool_count` pools; NULL means all. The other pools need no hooks, and
     *  their reservations and holds are not in the way. A restore sets the registry's clock and
     *  tick count, but the other pools keep their entities, and their corpses keep the rest of
     *  their delays.
     *
     *  A restore does not change the handles that other pools keep. One that names a restored
     *  pool's entity from after the save is abandoned like any other: see entreg_restore. A child
     *  keeps its parent, or the one that it has asked for, if that handle resolves after the last
     *  restore of the parent's pool. So pools can be restored one at a time, in any order. If the
     *  handle does not resolve, the child dies in the next tick, and until then entreg_parent_of
     *  gives no handle that resolves. */
    entreg_pool *const *pools;
    size_t pool_count;
    /** Accepts a snapshot from an older build of the game:
     *  - A pool that the snapshot lacks is emptied by a restore.
     *  - A pool that the registry lacks is skipped. After a restore, no later pool with its tag
     *    issues any of its handles.
     *  - Columns that the pool lacks are skipped, and new ones are zeroed.
     *  - Capacities may have grown and min_free may have changed, in a deterministic registry too.
     *  - Zones, the journal and parents may have been switched on or off.
     *  - With hooks on both sides, payload_size may have changed. */
    bool allow_changes;
    /** Unless it is NULL, this receives the tag of the pool that caused a refusal, or 0 if none
     *  did. For a pool of the snapshot it is the saved tag, which entreg_snapshot_pools can
     *  name. */
    uint32_t *refused_tag;
    /** Unless it is NULL, this receives the name of the registry's column that caused a refusal, or
     *  NULL if none did. The name lasts as long as its pool. */
    const char **refused_column;
    /** Limits a save to `entity_count` entities and their descendants; NULL means all. The snapshot
     *  is for entreg_import, and a restore refuses it. A restore, an import or a copy that is given
     *  this option returns ENTREG_INVALID.
     *
     *  - Each entity is saved once, and the time and the size follow their number.
     *  - The descendants are those that entreg_children_of gives, as the last tick left them.
     *  - An entity that does not resolve or is dying is skipped, and the search stops at it.
     *  - With `pools`, the search passes through the other pools but saves nothing of them.
     *  - Only the pools of saved entities need hooks.
     *  - Each entity keeps the zone and the parent that it was about to get. A parent that is not
     *    saved is forgotten, but one that is dead or dying kills the imported child.
     *
     *  Such a save need not come between frames. It may overlap any update or collect, provided
     *  that nothing writes the saved payloads and columns. An entity that is killed meanwhile may
     *  or may not be saved. The save returns ENTREG_BUSY only during a tick, a drain, or the
     *  loading or unloading of a zone, and those calls return it during the save.
     *
     *  For more than 512 entities, counting repeats, the save borrows memory from the allocator,
     *  and can return ENTREG_NO_MEMORY. */
    const entreg_handle *entities;
    size_t entity_count;
} entreg_snapshot_options;

/** These are entreg_save and entreg_restore with options. */
ENTREG_INLINE entreg_status entreg_save_with(entreg_worker *worker,
                                             const entreg_snapshot_options *options, void *buffer,
                                             size_t room, size_t *size, const char **problem);
ENTREG_INLINE entreg_status entreg_restore_with(entreg_worker *worker,
                                                const entreg_snapshot_options *options,
                                                const void *buffer, size_t size,
                                                const char **problem);

/** Returns entreg_hash of the clock and of some pools alone, or 0 if one of them is not of this
 *  registry. */
ENTREG_API uint64_t entreg_hash_pools(const entreg_registry *registry, entreg_pool *const *pools,
                                      size_t pool_count);

/** A snapshot of format version 1 has no names, and its pools have version 0. */
typedef struct entreg_saved_pool {
    char name[ENTREG_MAX_NAME + 1];
    uint32_t tag, version, capacity, alive;
    size_t payload_size;
} entreg_saved_pool;

/** Says what a snapshot holds, with no registry. It sets `count` to the number of pools, and writes
 *  at most `room` of them, by rising tag. Returns ENTREG_INVALID if the snapshot is damaged or has
 *  a newer format. */
ENTREG_INLINE entreg_status entreg_snapshot_pools(const void *buffer, size_t size,
                                                  entreg_saved_pool *pools, size_t room,
                                                  size_t *count, const char **problem);

/* ---- Import ---- */

typedef struct entreg_mapping {
    entreg_handle saved, imported;
} entreg_mapping;

/** Adds a snapshot's living entities to a running world as new entities, for a level, a prefab, or
 *  a player from another server. It adds all of them or none. It is lock-free and may overlap
 *  whatever a spawn may. In a deterministic registry it uses the worker's lane.
 *
 *  It takes the entities that were waiting to be published, leaves out those that were dying, and
 *  drops the claims.
 *
 *  Each saved pool that has living entities goes to the pool with its name. Failing that, it goes
 *  to the pool with its tag, if either of the two has no name. That pool must not be a mirror.
 *  Payloads, columns and features must match as for a restore, but sizes of tables and
 *  deterministic settings need not. The `check` hook and the first call of an `upgrade` get the
 *  saved handle, and a hook that fills a payload or an element gets the new one.
 *
 *  The new entities are left reserved, so that you can mend the handles in their payloads and
 *  columns with entreg_reserved_payload and entreg_remap. Then publish or cancel each. Publishing
 *  also requests its saved zone and parent, but any request of yours before the tick wins. A parent
 *  in a pool that was not imported is forgotten, and one that was dead kills the child. If a hook
 *  filled the payload, then a cancel hands it to the finalizer, as does destroying the pool, so
 *  that nothing leaks.
 *
 *  `map` gets a row for each entity, sorted by `saved`, and `count` gets their number. It returns:
 *  - ENTREG_FULL with `count` set if `room` is too small;
 *  - ENTREG_FULL or ENTREG_WAITING with `count` 0 if a pool has too few slots, as a spawn would;
 *  - ENTREG_INVALID if the snapshot is damaged or does not match. */
ENTREG_INLINE entreg_status entreg_import(entreg_worker *worker,
                                          const entreg_snapshot_options *options,
                                          const void *buffer, size_t size, entreg_mapping *map,
                                          size_t room, size_t *count, const char **problem);

/** Returns the new handle of `saved`, or ENTREG_NULL if the map lacks it. It is a binary search. */
ENTREG_API entreg_handle entreg_remap(const entreg_mapping *map, size_t count, entreg_handle saved);

/* ---- For language bindings. They take the size of the caller's struct ---- */

ENTREG_API entreg_status entreg_save_with_sized(entreg_worker *worker,
                                                const entreg_snapshot_options *options,
                                                size_t options_size, void *buffer, size_t room,
                                                size_t *size, const char **problem);
ENTREG_API entreg_status entreg_restore_with_sized(entreg_worker *worker,
                                                   const entreg_snapshot_options *options,
                                                   size_t options_size, const void *buffer,
                                                   size_t size, const char **problem);
ENTREG_API entreg_status entreg_snapshot_pools_sized(const void *buffer, size_t size,
                                                     entreg_saved_pool *pools, size_t pool_size,
                                                     size_t room, size_t *count,
                                                     const char **problem);
ENTREG_API entreg_status entreg_import_sized(entreg_worker *worker,
                                             const entreg_snapshot_options *options,
                                             size_t options_size, const void *buffer, size_t size,
                                             entreg_mapping *map, size_t room, size_t *count,
                                             const char **problem);

/* ---- The bodies of the inline calls ---- */

ENTREG_INLINE entreg_status entreg_save_with(entreg_worker *worker,
                                             const entreg_snapshot_options *options, void *buffer,
                                             size_t room, size_t *size, const char **problem) {
    return entreg_save_with_sized(worker, options, sizeof *options, buffer, room, size, problem);
}

ENTREG_INLINE entreg_status entreg_restore_with(entreg_worker *worker,
                                                const entreg_snapshot_options *options,
                                                const void *buffer, size_t size,
                                                const char **problem) {
    return entreg_restore_with_sized(worker, options, sizeof *options, buffer, size, problem);
}

ENTREG_INLINE entreg_status entreg_snapshot_pools(const void *buffer, size_t size,
                                                  entreg_saved_pool *pools, size_t room,
                                                  size_t *count, const char **problem) {
    return entreg_snapshot_pools_sized(buffer, size, pools, sizeof *pools, room, count, problem);
}

ENTREG_INLINE entreg_status entreg_import(entreg_worker *worker,
                                          const entreg_snapshot_options *options,
                                          const void *buffer, size_t size, entreg_mapping *map,
                                          size_t room, size_t *count, const char **problem) {
    return entreg_import_sized(worker, options, sizeof *options, buffer, size, map, room, count,
                               problem);
}

ENTREG_END_
#endif
