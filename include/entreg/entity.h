/* The life cycle. Any worker may make these calls, inside a section or not (cheaper inside).
 * All are lock-free, and none allocates or runs a finalizer. */
#ifndef ENTREG_ENTITY_H
#define ENTREG_ENTITY_H

#include "base.h"

ENTREG_BEGIN_

/** Makes a living entity whose payload is a copy of `init`, or zeroes if that is NULL.
 *  `out` may be NULL. FULL or WAITING if no slot is free. */
ENTREG_API entreg_status entreg_spawn(entreg_worker *worker, entreg_pool *pool, const void *init,
                                      entreg_handle *out);

/** Spawns all `count` or none, though they appear one by one. `inits` is NULL or has stride
 *  payload_size. A count above ENTREG_MAX_CAPACITY is INVALID, and `out` is then not touched. */
ENTREG_API entreg_status entreg_spawn_many(entreg_worker *worker, entreg_pool *pool,
                                           const void *inits, size_t count, entreg_handle *out);

/** Gives a handle and a zeroed payload that no one else sees. The payload stays the caller's,
 *  beyond sections, until it is published or cancelled. `payload` may be NULL. */
ENTREG_API entreg_status entreg_reserve(entreg_worker *worker, entreg_pool *pool,
                                        entreg_handle *out, void **payload);

/** Reserves the slot `index`, at its next generation, in constant time. A refusal says why:
 *  BUSY, an entity lives or is reserved there; WAITING, its last entity is not yet recycled,
 *  or another worker has claimed it; FULL, it has retired; INVALID, it is past the capacity
 *  or, in a deterministic registry, is not a fixed slot. */
ENTREG_API entreg_status entreg_reserve_at(entreg_worker *worker, entreg_pool *pool, uint32_t index,
                                           entreg_handle *out, void **payload);

/** Reserves exactly `handle`, as a client that mirrors a server does. INVALID if no pool here
 *  could issue it this way; else STALE if the slot has already reached that generation; else as
 *  entreg_reserve_at. Generations skipped count as spent. */
ENTREG_API entreg_status entreg_reserve_exact(entreg_worker *worker, entreg_handle handle,
                                              void **payload);

/** Reserved -> alive. STALE if the handle is not reserved. */
ENTREG_API entreg_status entreg_publish(entreg_worker *worker, entreg_handle handle);

/** Reserved -> alive at the next tick. Finish the payload first. Until then the handle is
 *  still reserved, and can be published or cancelled. */
ENTREG_API entreg_status entreg_publish_at_tick(entreg_worker *worker, entreg_handle handle);

/** Reserved -> gone: no corpse, no finalizer, and the slot is free at once. The handle is
 *  spent. STALE if it is not reserved. */
ENTREG_API entreg_status entreg_cancel(entreg_worker *worker, entreg_handle handle);

/* Of all calls of the next three on one entity, the one that finds it alive wins. The rest
 * get STALE and change nothing. */

/** Alive -> dead. Readers that have already resolved it keep an intact payload. */
ENTREG_API entreg_status entreg_kill(entreg_worker *worker, entreg_handle handle);

/** Alive -> dying, and dead at the next tick. A dying entity still resolves. */
ENTREG_API entreg_status entreg_kill_at_tick(entreg_worker *worker, entreg_handle handle);

/** Kills handles of any pools, in order, and returns how many it won. `won` may be NULL, or
 *  has room for `count` and gets their places in `handles`, for score and loot. A count above
 *  UINT32_MAX is refused with 0. */
ENTREG_API size_t entreg_kill_many(entreg_worker *worker, const entreg_handle *handles,
                                   size_t count, uint32_t *won);

/** Kills everything alive or dying in `pool`. Generations, delays and reservations stay. */
ENTREG_API entreg_status entreg_pool_clear(entreg_worker *worker, entreg_pool *pool);

ENTREG_END_
#endif
