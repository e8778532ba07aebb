/* Holds: keep one payload intact outside any section, so that a long job need not stall all
 * recycling. The entity still dies for everyone else; only its own finalizer and slot wait.
 * Switched on by `holds` in the pool's configuration. Both calls are lock-free. */
#ifndef ENTREG_HOLD_H
#define ENTREG_HOLD_H

#include "base.h"

ENTREG_BEGIN_

#define ENTREG_MAX_HOLDS UINT32_C(65535)

/** Takes a hold on an entity that is alive, dying or a corpse, else STALE. `payload` may be
 *  NULL, or gets a pointer that lasts until the hold is dropped. FULL if the entity has
 *  ENTREG_MAX_HOLDS; INVALID if the pool has holds off. */
ENTREG_API entreg_status entreg_hold(entreg_section section, entreg_pool *pool,
                                     entreg_handle handle, void **payload);

/** Drops one hold, on any worker. That ends the life of its pointer, even inside a section.
 *  It never runs a finalizer: a later collect does. INVALID if the entity has no hold. */
ENTREG_API entreg_status entreg_drop(entreg_worker *worker, entreg_handle handle);

ENTREG_END_
#endif
