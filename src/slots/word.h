/* The slot word: 4 atomic bytes, with a generation in bits 0-26 and a state above them.
 *
 *     FREE -> RESERVED [-> PENDING] -> ALIVE [-> DYING] [-> CORPSE] -> DEAD -> FREE or RETIRED
 *
 * A spawn goes from FREE straight to ALIVE. A recycled slot that waits in a log for its next spawn
 * may still say DEAD. A cancel goes from RESERVED or PENDING straight to FREE or RETIRED.
 *
 * Invariants:
 *  - The word of a living entity is its generation alone, because ALIVE is 0. So a resolve compares
 *    the word with the top of the handle.
 *  - No entity has generation 0, and a zeroed word is a free slot that was never used.
 *  - Except in a restore, which runs alone, and in a mirror, the generation only rises, and a slot
 *    enters each state at most once in a generation, and keeps the flag HAS_REQUESTS while it
 *    is reserved. Only a reservation's owner clears the other flag. So a compare-and-swap on a slot
 *    word has no ABA problem.
 *  - In a mirror a word can repeat, but not while a section that saw it live is open. A call
 *    outside a section decides by one compare-and-swap, and acts on the stay that this finds. */
#ifndef ENTREG_WORD_H
#define ENTREG_WORD_H

#include "base/sync.h"

enum slot_state {
    SLOT_ALIVE,
    SLOT_DYING,  /* still resolves, and is to be killed by the next tick */
    SLOT_DEAD,   /* unreachable, and waiting for its grace period or a hold */
    SLOT_CORPSE, /* in its reuse delay, and readable through entreg_corpse */
    SLOT_FREE,
    SLOT_RETIRED, /* out of generations, and never used again */
    SLOT_RESERVED,
    SLOT_PENDING /* reserved, and to be published by the next tick */
};

enum { TAGS = ENTREG_MAX_TAG + 1 };
enum { INDEX_SHIFT = 10, GENERATION_SHIFT = 36, MAX_GENERATION_BITS = 27 };

/* The flags of a RESERVED or PENDING word. The first says that an import or a call may have left a
 * request for the entity's zone or parent. The second says that an import's hook or a C++
 * constructor has filled the payload, so that the finalizer must get it. */
#define HAS_REQUESTS (UINT32_C(1) << 30)
#define FILLED_BY_HOOK (UINT32_C(1) << 31)
#define WORD_FLAGS (HAS_REQUESTS | FILLED_BY_HOOK)

_Static_assert(SLOT_DYING << MAX_GENERATION_BITS == ENTREG_WORD_DYING_ &&
                   SLOT_DEAD << MAX_GENERATION_BITS == ENTREG_WORD_DEAD_,
               "the inline calls know these states");

#define NO_SLOT UINT32_MAX

static inline entreg_handle make_handle(uint32_t tag, uint32_t index, uint32_t generation) {
    return (uint64_t)generation << GENERATION_SHIFT | (uint64_t)index << INDEX_SHIFT | tag;
}

static inline uint32_t make_word(enum slot_state state, uint32_t generation) {
    return (uint32_t)state << MAX_GENERATION_BITS | generation;
}

static inline uint32_t word_generation(uint32_t word) {
    return word & (uint32_t)low_bits(MAX_GENERATION_BITS);
}

static inline enum slot_state word_state(uint32_t word) {
    return word != 0 ? (enum slot_state)((word & ~WORD_FLAGS) >> MAX_GENERATION_BITS) : SLOT_FREE;
}

/** Whether the word is ALIVE or DYING. */
static inline bool word_is_live(uint32_t word) {
    return word - 1 < make_word(SLOT_DEAD, 0) - 1;
}

static inline bool is_reserved(enum slot_state state) {
    return state >= SLOT_RESERVED;
}

/** Whether only a set of requests can bring the entity's requests to the tick's notice. */
static inline bool needs_tick_for_requests(uint32_t word) {
    return word_is_live(word) || (is_reserved(word_state(word)) && !(word & HAS_REQUESTS));
}

/** Whether a slot in this state has a published entity that may not be finalized yet. */
static inline bool is_occupied(enum slot_state state) {
    return state < SLOT_FREE;
}

/* A group is 64 neighbouring slots, which share one word of a bitmap. */
enum { GROUP_SLOTS = 64 };

/* Some slots of one group. */
struct slot_mask {
    uint64_t bits;
    uint32_t group;
};

static inline struct slot_mask mask_of(uint32_t index) {
    return (struct slot_mask){bit_at(index), index / GROUP_SLOTS};
}

/** The bits of those slots of a group that lie below `end`. */
static inline uint64_t slots_below(uint32_t end, uint32_t group) {
    return low_bits(max_u32(end, group * GROUP_SLOTS) - group * GROUP_SLOTS);
}

/** Removes the lowest slot from the mask, and returns its index. */
static inline uint32_t mask_pop(struct slot_mask *mask) {
    return mask->group * GROUP_SLOTS + pop_bit(&mask->bits);
}

struct slot_range {
    uint32_t first, end;
};

/** Removes the lowest run of neighbouring slots from the mask, and returns it. */
static inline struct slot_range mask_pop_run(struct slot_mask *mask) {
    const uint32_t first = entreg_lowest_bit_(mask->bits);
    const uint64_t carried = mask->bits + bit_at(first);
    const uint32_t end = carried != 0 ? entreg_lowest_bit_(carried) : GROUP_SLOTS;
    mask->bits &= carried;
    return (struct slot_range){mask->group * GROUP_SLOTS + first, mask->group * GROUP_SLOTS + end};
}

/* A set of slots, reduced to two numbers. Two sets are equal if their numbers are, except with a
 * chance of about 2^-64. So the validator needs no memory to compare them. */
struct slot_sum {
    uint64_t count, hash;
};

static inline void sum_add(struct slot_sum *sum, uint32_t index) {
    uint64_t mixed = (index + UINT64_C(1)) * UINT64_C(0x9e3779b97f4a7c15);
    mixed = (mixed ^ mixed >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    sum->count++;
    sum->hash += mixed ^ mixed >> 29;
}

static inline bool sums_agree(struct slot_sum a, struct slot_sum b) {
    return a.count == b.count && a.hash == b.hash;
}

#endif
