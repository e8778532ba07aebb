#ifndef ENTREG_POOL_H
#define ENTREG_POOL_H

#include "world/world.h"

/** Whether payloads are in use outside any section, which prevents a destroy or a restore. */
bool er_pool_is_held(const entreg_pool *pool);

/** Makes every slot free and unused, without running finalizers. No other call may overlap it. */
void er_pool_reset(entreg_pool *pool);

/** The part of that which a copy needs too: the journal, claims, lanes and _at_tick calls. */
void er_pool_reset_lists(entreg_pool *pool);

/** Brings the stocks of a deterministic pool up to their quotas. */
void er_pool_refill_lanes(entreg_pool *pool);

/** Removes the pool from its registry and releases its memory, without running finalizers. */
void er_pool_free(entreg_pool *pool);

#endif
