/* A zone is a group of a pool's entities, such as those of one chunk, cell, planet or world. The
 * caller names zones with keys of its own. Set `max_loaded_zones` in the pool's configuration to
 * switch zones on. In other pools, these calls return ENTREG_INVALID or find nothing.
 *
 * Workers only request moves, and membership changes at the tick. So between two ticks each member
 * is in exactly one zone, and a job that has a zone to itself is the only writer of its members'
 * payloads. A move never changes a handle or a payload's address. */
#ifndef ENTREG_ZONE_H
#define ENTREG_ZONE_H

#include "read.h"

ENTREG_BEGIN_

/** Keys run from 0 to ENTREG_MAX_ZONE. A greater key gives ENTREG_INVALID, except for
 *  ENTREG_NO_ZONE in the calls that accept it. */
#define ENTREG_MAX_ZONE (UINT64_MAX - 2)
#define ENTREG_NO_ZONE UINT64_MAX

/* ---- Requests ----
 *
 * These are lock-free, and any worker may call them at any time. They never run out of room. */

/** Asks that a living or dying entity belong to `zone` from the next tick on, whether or not that
 *  zone is loaded. ENTREG_NO_ZONE takes the entity out of its zone, and leaves it alive. The last
 *  request before a tick wins, except in a deterministic registry, where the lowest key wins.
 *  Any request beats the zone that an import brought. Returns ENTREG_STALE if the handle neither
 *  resolves nor is reserved.
 *
 *  A reserved entity's request waits for the tick that publishes it, or for the first tick after
 *  entreg_publish. A cancel discards the request, and a request in a later frame replaces it. */
ENTREG_API entreg_status entreg_move(entreg_worker *worker, entreg_handle handle, uint64_t zone);

/** Combines entreg_publish and entreg_move. The entity is alive at once, and is a member of `zone`
 *  from the next tick on. */
ENTREG_API entreg_status entreg_publish_into(entreg_worker *worker, entreg_handle handle,
                                             uint64_t zone);

/** Sets `present` to the entity's zone, and `pending` to the zone that it will have after the next
 *  tick. The two are equal if no request is waiting. Either output may be NULL. If the handle does
 *  not resolve, as a reserved one does not, the call sets both to ENTREG_NO_ZONE and returns
 *  ENTREG_STALE. */
ENTREG_API entreg_status entreg_zone_of(entreg_section section, const entreg_pool *pool,
                                        entreg_handle handle, uint64_t *present, uint64_t *pending);

/* ---- Loading ----
 *
 * Call these between passes. They return ENTREG_BUSY if a tick, a load or an unload is under
 * way. */

/** Loads a zone, so that it is listed and can be iterated. Returns ENTREG_FULL if max_loaded_zones
 *  other zones are already loaded. */
ENTREG_API entreg_status entreg_zone_load(entreg_pool *pool, uint64_t zone);

/** Unloads a zone. Its members still resolve and are still counted, but they are not iterated. A
 *  zone that is empty and unloaded takes no memory. Loading or unloading a zone twice does no
 *  harm. */
ENTREG_API entreg_status entreg_zone_unload(entreg_pool *pool, uint64_t zone);

/* ---- Passes ----
 *
 * Any number of workers may call these at once, but never during a tick, a load or an unload. */

/** Returns the number of loaded zones, and writes the keys of at most `room` of them. */
ENTREG_API size_t entreg_zone_list(const entreg_pool *pool, uint64_t *zones, size_t room);

/** Returns how many members a zone had after the last tick, whether or not it is loaded. */
ENTREG_API size_t entreg_zone_count(const entreg_pool *pool, uint64_t zone);

/** Starts a pass over the members of a loaded zone; step through it with entreg_next. The pass
 *  skips the members that no longer resolve. */
ENTREG_INLINE entreg_iter entreg_iterate_zone(entreg_section section, const entreg_pool *pool,
                                              uint64_t zone);

/** Kills every living member of a zone, whether or not the zone is loaded, and returns how many of
 *  the kills it won. */
ENTREG_API size_t entreg_zone_kill(entreg_worker *worker, entreg_pool *pool, uint64_t zone);

/** Requests a move to ENTREG_NO_ZONE for every living or dying member of a zone, whether or not the
 *  zone is loaded, and returns how many moves it requested. */
ENTREG_API size_t entreg_zone_release(entreg_worker *worker, entreg_pool *pool, uint64_t zone);

/* ---- The bodies of the inline calls ---- */

ENTREG_INLINE entreg_iter entreg_iterate_zone(entreg_section section, const entreg_pool *pool,
                                              uint64_t zone) {
    entreg_iter iter = entreg_iterate(section, pool, 0, 0);
    /* A pool without zones has an empty span. Any address then tells the compiler which pass this
     * is. */
    const void *members = entreg_table_of_(pool)->members;
    iter.members_ = (const entreg_handle *)(members ? members : pool);
    iter.span_ = entreg_zone_span_(pool, zone);
    return iter;
}

ENTREG_END_
#endif
