/* A hierarchical set of slots. Any worker can add to it, and one thread at a time empties it, in
 * rising order and in time proportional to its members.
 *
 * Level 0 has one bit for each slot. Each higher level has one bit for each word of the level
 * below, and the top level is a single word. An add sets bits from the bottom up. A cursor empties
 * the set from the top down, by exchanging words for zero.
 *
 * Invariant: once an add has returned, each bit above its own is either set, or has been taken by a
 * cursor that has yet to visit the word below it. */
#ifndef ENTREG_BITSET_H
#define ENTREG_BITSET_H

#include "arena.h"
#include "bitmap.h"

enum { BITSET_LEVELS = 5 }; /* 64^5 > ENTREG_MAX_CAPACITY */

struct bitset {
    atomic64 *level[BITSET_LEVELS];
    uint32_t top;
    bool unshared; /* only one thread uses the set, so it needs no read-modify-write operations */
};

struct bitset_cursor {
    const struct bitset *set;
    uint64_t bits[BITSET_LEVELS]; /* taken from each level, and not yet visited */
    uint32_t base[BITSET_LEVELS]; /* the number of bit 0 of each of those words */
};

struct bitset er_bitset_carve(struct arena *arena, uint32_t size);

/** The thread that pops `index` sees all that the caller did before this call. It is wait-free. */
void er_bitset_add(const struct bitset *set, uint32_t index);

/** The same for an `unshared` set. */
static ALWAYS_INLINE void bitset_add_unshared(const struct bitset *set, uint32_t index) {
    for (uint32_t level = 0; level <= set->top; level++, index /= 64) {
        const uint64_t old = sync_load(&set->level[level][index / 64], RELAXED);
        sync_store(&set->level[level][index / 64], old | bit_at(index), RELAXED);
    }
}

/** Starts to empty the set. The caller must pop until the end. A slot that is added meanwhile may
 *  be popped now or next time. That is safe, but not repeatable, so a deterministic tick must not
 *  let its callbacks add to a set that it is emptying. */
struct bitset_cursor er_bitset_take_all(const struct bitset *set);

/** Moves a cursor to the next word of level 0 that has members, or returns false at the end. */
bool er_bitset_next_word(struct bitset_cursor *cursor);

static ALWAYS_INLINE bool bitset_pop(struct bitset_cursor *cursor, uint32_t *index) {
    if (cursor->bits[0] == 0 && !er_bitset_next_word(cursor)) {
        return false;
    }
    *index = cursor->base[0] + pop_bit(&cursor->bits[0]);
    return true;
}

void er_bitset_clear(const struct bitset *set);

static inline bool bitset_is_empty(const struct bitset *set) {
    /* [active] */
    return sync_load(set->level[set->top], SEQ_CST) == 0;
}

/** The members among 64 neighbouring slots. */
static inline uint64_t bitset_group(const struct bitset *set, uint32_t group) {
    /* [bitset] Pairs with take_word, so that a caller who finds a bit clear sees all that came
     * before its taking. */
    return sync_load(&set->level[0][group], ACQUIRE);
}

/** The lowest member from `first` on, or at least `end` if there is none below that. Nothing may
 *  empty the set meanwhile. */
uint32_t er_bitset_find(const struct bitset *set, uint32_t first, uint32_t end);

/** Visits the members below `end` without removing them. */
#define FOR_EACH_MEMBER(index, set, end)                                                           \
    for (uint32_t(index) = 0; ((index) = er_bitset_find(set, index, end)) < (end); (index)++)

#endif
