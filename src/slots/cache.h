/* A worker's cache of free slots. It holds the handles that those slots will issue next, so that a
 * spawn needs no atomic operation, and does not read the slot's word. */
#ifndef ENTREG_CACHE_H
#define ENTREG_CACHE_H

#include "slots/slots.h"

static ALWAYS_INLINE bool cache_is_empty(const struct worker_cache *cache) {
    return cache->stock.next == cache->stock.end;
}

/** Puts from 1 to `want` slots in an empty cache, unless none is free outside other caches. It is
 *  lock-free. */
bool er_cache_refill(struct slots *slots, struct worker_cache *cache, uint32_t want);

/** Gives the cached slots back. */
void er_cache_empty(struct slots *slots, struct worker_cache *cache);

/** Announces that `count` more slots are about to be taken. It returns false, and changes nothing,
 *  if fewer are free. */
bool er_expect_spawns(struct slots *slots, uint32_t count);

/** Takes one given slot, fixed or not, if it is free and in no other worker's cache. */
bool er_take_chosen(struct slots *slots, struct worker_cache *cache, uint32_t index);

/** Retires a free slot that the caller has taken, whose last generation a restore has abandoned. */
void er_retire_spent(struct slots *slots, struct worker_cache *cache, uint32_t index);

#endif
