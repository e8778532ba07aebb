/* A set of slots that any worker adds to and the tick empties, in rising order and in time
 * proportional to its members.
 *
 * Level 0 has a bit per slot, and each level above has a bit per word of the one below, up to a
 * single word. An add sets bits from the bottom up, and a drain takes words from the top down.
 * Invariant: once an add has returned, either each bit above its own is set, or a drain has
 * taken that bit and is on its way down. */
#ifndef ENTREG_BITSET_H
#define ENTREG_BITSET_H

#include "block.h"
#include "sync.h"

enum { BITSET_LEVELS = 5 }; /* 64^5 > ENTREG_MAX_CAPACITY */

struct bitset {
    atomic64 *level[BITSET_LEVELS];
    uint32_t top;
};

struct bitset_drain {
    const struct bitset *set;
    uint64_t bits[BITSET_LEVELS]; /* taken from each level, and not yet visited */
    uint32_t base[BITSET_LEVELS];
};

struct bitset er_bitset_carve(struct block *block, uint32_t size);

/** What the caller did before is visible to the drain that pops `index`. Wait-free. */
void er_bitset_add(const struct bitset *set, uint32_t index);

/** Starts to empty the set. One drain at a time, and it must be popped to its end. */
struct bitset_drain er_bitset_drain(const struct bitset *set);
bool er_bitset_pop(struct bitset_drain *drain, uint32_t *index);

void er_bitset_clear(const struct bitset *set);

static inline bool bitset_is_empty(const struct bitset *set) {
    return sync_load(set->level[set->top], RELAXED) == 0;
}

static inline bool bitset_has(const struct bitset *set, uint32_t index) {
    return (sync_load(&set->level[0][index / 64], RELAXED) & bit_at(index)) != 0;
}

#endif
