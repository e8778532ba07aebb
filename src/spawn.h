/* The steps of reserving that other calls share. The caller has begun a call on the worker. */
#ifndef ENTREG_SPAWN_H
#define ENTREG_SPAWN_H

#include "types.h"

/** Takes `count` slots or none, and writes their indexes to every `step`th element of `slots`. */
entreg_status er_take_slots(entreg_worker *worker, entreg_pool *pool, uint32_t count,
                            uint64_t *slots, size_t step);

/** Frees a slot of an ordinary pool that the caller has taken and not used. */
void er_return_slot(entreg_pool *pool, uint32_t index);

/** Reserves a slot that the caller has taken. `flags` are IMPORT_FLAGS. */
entreg_handle er_reserve_taken(const entreg_worker *worker, const entreg_pool *pool, uint32_t index,
                               uint64_t flags);

/** Makes a reserved entity alive, or returns false. `pool` has the handle's slot, or is NULL. */
bool er_publish(entreg_worker *worker, const entreg_pool *pool, entreg_handle handle);

#endif
