/* The life cycle of an entity. Any worker may make these calls, inside or outside a section, but
 * they are cheaper inside one. All of them are lock-free, and none allocates memory or runs a
 * finalizer. */
#ifndef ENTREG_ENTITY_H
#define ENTREG_ENTITY_H

#include "base.h"

ENTREG_BEGIN_

/** Makes a living entity whose payload is a copy of `init`, or all zeroes if `init` is NULL. `out`
 *  may be NULL. Returns ENTREG_FULL or ENTREG_WAITING if no slot is free. */
ENTREG_API entreg_status entreg_spawn(entreg_worker *worker, entreg_pool *pool, const void *init,
                                      entreg_handle *out);

/** Does what entreg_spawn does, but inline and with a size that the compiler knows. `init` points
 *  to a `type`, or is NULL. Returns ENTREG_INVALID if the pool's payload_size is not that type's
 *  size. Its arguments are (type, worker, pool, init, out). */
#define ENTREG_SPAWN_AS(type, worker, pool, ...)                                                   \
    entreg_spawn_as_(sizeof(type), worker, pool, false ? (const type *)0 : __VA_ARGS__)

/** Spawns either all `count` entities or none, although other threads see them appear one by one.
 *  `inits` is NULL, or holds `count` payloads that are payload_size bytes apart. If `count` is
 *  above ENTREG_MAX_CAPACITY, the call returns ENTREG_INVALID and does not touch `out`. */
ENTREG_API entreg_status entreg_spawn_many(entreg_worker *worker, entreg_pool *pool,
                                           const void *inits, size_t count, entreg_handle *out);

/** Reserves a slot, and gives the caller its handle and a zeroed payload that no one else can see.
 *  The payload belongs to the caller, even across sections, until the handle is published or
 *  cancelled. `payload` may be NULL. */
ENTREG_API entreg_status entreg_reserve(entreg_worker *worker, entreg_pool *pool,
                                        entreg_handle *out, void **payload);

/** Reserves the slot `index` at its next generation, in amortised constant time. If it cannot, it
 *  returns:
 *  - ENTREG_BUSY if an entity is alive or reserved there;
 *  - ENTREG_WAITING if the slot's last entity has not been recycled yet, or another worker has
 *    cached the slot;
 *  - ENTREG_FULL if the slot has retired;
 *  - ENTREG_INVALID if `index` is beyond the capacity, or if the registry is deterministic and the
 *    slot is not a fixed slot. */
ENTREG_API entreg_status entreg_reserve_at(entreg_worker *worker, entreg_pool *pool, uint32_t index,
                                           entreg_handle *out, void **payload);

/** Reserves exactly `handle`, as a client does to take a server's handles. The generations that it
 *  skips count as spent. It may ask for a handle that a restore has abandoned. It returns the first
 *  of these that applies:
 *  - ENTREG_INVALID if no pool of this registry could issue that handle by this call;
 *  - ENTREG_STALE if the slot has already reached that generation;
 *  - what entreg_reserve_at would return for the slot.
 *
 *  A mirror takes any generation of any free slot, even in a deterministic registry. So there the
 *  call never returns ENTREG_STALE or ENTREG_FULL, and ENTREG_BUSY may mean that `handle` itself is
 *  alive or reserved. If the mirror has zones or parents, the call returns ENTREG_WAITING until a
 *  tick has seen the death of the slot's last entity. With parents, the same holds for a cancel of
 *  that entity. */
ENTREG_API entreg_status entreg_reserve_exact(entreg_worker *worker, entreg_handle handle,
                                              void **payload);

/** Returns the payload of a reserved entity, or NULL for any other handle. It is for the owner of
 *  the reservation. */
ENTREG_API void *entreg_reserved_payload(const entreg_pool *pool, entreg_handle handle);

/** Makes a reserved entity alive. Returns ENTREG_STALE if the handle is not reserved. */
ENTREG_API entreg_status entreg_publish(entreg_worker *worker, entreg_handle handle);

/** Makes a reserved entity alive at the next tick. Finish writing the payload before this call.
 *  Until that tick the handle is still reserved, and can be published or cancelled. Unless it is
 *  cancelled, its payload is finalized, even if the pool is destroyed before that tick. */
ENTREG_API entreg_status entreg_publish_at_tick(entreg_worker *worker, entreg_handle handle);

/** Gives up a reservation, or returns ENTREG_STALE if the handle is not reserved. It leaves no
 *  corpse, and the slot is free at once. Only a mirror can have that handle again. No finalizer
 *  runs, so ENTREG_OK means that the caller must release what the payload owned, also after
 *  entreg_publish_at_tick.
 *
 *  There are two exceptions: a payload that a hook filled in entreg_import, and one with a
 *  destructor that a C++ reserved_slot owns. A later collect finalizes those and frees their
 *  slots. */
ENTREG_API entreg_status entreg_cancel(entreg_worker *worker, entreg_handle handle);

/** Does what entreg_cancel does to each of the pool's reservations, unfinished imports included,
 *  and returns their number. It is for handles that were lost, as in a script's error. It skips
 *  those that entreg_publish_at_tick has handed over, because the tick still publishes them and
 *  they are not in the way of a restore.
 *
 *  Call it between frames, when no job owns a reservation in this pool. Its cost is at most
 *  proportional to the slots in use, and it visits none if nothing is reserved. */
ENTREG_API size_t entreg_pool_cancel_all(entreg_worker *worker, entreg_pool *pool);

/* The next three calls may compete for one entity. The call that finds the entity alive wins. The
 * others change nothing, and those that return a status return ENTREG_STALE. */

/** Kills a living entity. Readers that have already resolved it keep an intact payload. */
ENTREG_INLINE entreg_status entreg_kill(entreg_worker *worker, entreg_handle handle);

/** Marks a living entity as dying. It still resolves until the next tick, which makes it dead. */
ENTREG_API entreg_status entreg_kill_at_tick(entreg_worker *worker, entreg_handle handle);

/** Kills the entities in order, and returns how many of the kills it won. They may be of any pools.
 *  `won` may be NULL. Otherwise it must have room for `count` elements, and it receives the
 *  positions in `handles` of the kills that were won, which is useful for score and loot. If
 *  `count` is above UINT32_MAX, the call does nothing and returns 0. */
ENTREG_API size_t entreg_kill_many(entreg_worker *worker, const entreg_handle *handles,
                                   size_t count, uint32_t *won);

/** Kills every entity of `pool` that is alive or dying. It does not reset generations, end reuse
 *  delays or cancel reservations, so those that wait for the tick are published as usual. */
ENTREG_API entreg_status entreg_pool_clear(entreg_worker *worker, entreg_pool *pool);

ENTREG_END_

#include "inline_entity.h"

#endif
