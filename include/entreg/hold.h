/* A hold keeps one payload intact outside any section, and a pool hold does so for a whole
 * population. So a long job need not stall all recycling. A held entity still dies for everyone
 * else, and only its own finalizer and the reuse of its slot wait. Set `holds` or `max_pool_holds`
 * in the pool's configuration to switch them on. A deterministic registry allows neither. All these
 * calls are lock-free. */
#ifndef ENTREG_HOLD_H
#define ENTREG_HOLD_H

#include "base.h"

ENTREG_BEGIN_

#define ENTREG_MAX_HOLDS UINT32_C(65535)

/** Takes a hold on an entity that is alive, dying or a corpse. Unless `payload` is NULL, it
 *  receives a pointer that is valid until the hold is dropped. It returns:
 *  - ENTREG_STALE if the entity is in any other state;
 *  - ENTREG_FULL if the entity already has ENTREG_MAX_HOLDS holds;
 *  - ENTREG_INVALID if the pool has holds switched off. */
ENTREG_API entreg_status entreg_hold(entreg_section section, entreg_pool *pool,
                                     entreg_handle handle, void **payload);

/** Drops one hold. Any worker may do so. The hold's pointer becomes invalid at once, even inside a
 *  section. This call never runs a finalizer; a later collect does. Returns ENTREG_INVALID if the
 *  entity has no hold. */
ENTREG_API entreg_status entreg_drop(entreg_worker *worker, entreg_handle handle);

/** A hold on every entity that resolved throughout a call of entreg_hold_pool. Their payloads and
 *  columns stay intact until the drop. Entities that are spawned later are recycled as usual. */
typedef struct entreg_pool_hold entreg_pool_hold;

/** Takes a pool hold, in about the time of a pass over the pool. Returns ENTREG_FULL if
 *  max_pool_holds are already out, and ENTREG_INVALID if that is 0. */
ENTREG_API entreg_status entreg_hold_pool(entreg_worker *worker, entreg_pool *pool,
                                          entreg_pool_hold **out);

/** Returns the payload of a held entity, whether it is alive or dead by now, and NULL for any other
 *  handle. It is wait-free, and needs no worker. */
ENTREG_API void *entreg_held(const entreg_pool_hold *hold, entreg_handle handle);

/** Returns the held entity that follows `previous` in slot order. Start with ENTREG_NULL, which is
 *  also the result after the last one. It needs no worker. */
ENTREG_API entreg_handle entreg_next_held(const entreg_pool_hold *hold, entreg_handle previous);

/** Drops a pool hold. Any worker may do so, and it runs no finalizer. Returns ENTREG_INVALID if the
 *  hold is not out. A later entreg_hold_pool may return the same pointer again. */
ENTREG_API entreg_status entreg_drop_pool(entreg_worker *worker, entreg_pool_hold *hold);

ENTREG_END_
#endif
