/* Snapshots of a whole registry, in a buffer; the caller does the I/O.
 *
 * Payloads are copied as bytes, or go through the pool's save and load hooks. A pool with a
 * finalizer must have hooks or be self_contained, so that a rollback cannot free anything twice.
 *
 * Both calls belong between frames. They give BUSY while a slot is reserved, a request waits for
 * the tick, or an open section has dead or claimed slots to hand over. `problem` may be NULL, or
 * gets a static sentence on failure and NULL on success. */
#ifndef ENTREG_SNAPSHOT_H
#define ENTREG_SNAPSHOT_H

#include "base.h"

ENTREG_BEGIN_

/** Saves the worker's registry into `buffer`, and sets `size` to the snapshot's length. If that
 *  is more than `room`, the status is FULL and `size` is still set: pass NULL and 0 to ask.
 *  Only readers may overlap it; entreg_link_follow, which can write a payload, is not one. */
ENTREG_API entreg_status entreg_save(entreg_worker *worker, void *buffer, size_t room, size_t *size,
                                     const char **problem);

/** Finalizes every entity, and puts the saved state in its place: the same handle bits then give
 *  the same answers as at the save. Handles issued since are abandoned, and will be issued again.
 *  The clock, the pools' delays and the lanes' quotas come back too.
 *
 *  The registry needs the same lanes and lag_ticks, and pools with the same tags, payload sizes,
 *  generation_bits, fixed_slots and use of zones and hooks. Each capacity must hold the slots
 *  that were used; in deterministic mode, capacity and min_free must be equal.
 *
 *  Everything is checked before the first write: damaged, newer or mismatched input is INVALID.
 *  Also BUSY while any section is open or a hold remains. Must not overlap any other call on the
 *  registry. */
ENTREG_API entreg_status entreg_restore(entreg_worker *worker, const void *buffer, size_t size,
                                        const char **problem);

ENTREG_END_
#endif
