/* The slot word: one atomic word that says all there is to say about a slot.
 *
 *     FREE -> RESERVED [-> PENDING] -> ALIVE [-> DYING] [-> CORPSE] -> DEAD -> FREE or RETIRED
 *
 * A spawn goes from FREE straight to ALIVE, and a cancel from RESERVED or PENDING to the end.
 *
 *     state     bit 63   bits 36-62   bits 10-35     bits 0-9
 *     ALIVE     0        generation   its own index  the pool's tag    (the handle itself)
 *     DYING     1        generation   its own index  the pool's tag
 *     others    0        generation   another index  the state, and LAST_IN_CHAIN
 *
 * Invariants:
 *  - Only a live (ALIVE or DYING) word holds its own index. Resolve finds the word through the
 *    handle's index, so no other word can equal a handle, however forged. Zero is a FREE word
 *    for every slot but the first, which is preset.
 *  - The generation only rises, and a state is not entered twice in one generation. So a
 *    compare-and-swap on a word has no ABA problem.
 *  - The other index of a CORPSE or DEAD word links it into a chain. One thread owns a chain at a
 *    time, and only the owner writes its words. */
#ifndef ENTREG_SLOT_H
#define ENTREG_SLOT_H

#include "sync.h"

enum slot_state {
    SLOT_FREE,
    SLOT_RESERVED,
    SLOT_PENDING, /* reserved, and to be published by the next tick */
    SLOT_CORPSE,  /* in its reuse delay, and readable through entreg_corpse */
    SLOT_DEAD,    /* unreachable, and waiting for its grace period or a hold */
    SLOT_RETIRED,
    SLOT_ALIVE,
    SLOT_DYING
};

enum { INDEX_SHIFT = 10, GENERATION_SHIFT = 36, MAX_GENERATION_BITS = 27 };
enum { STATE_MASK = 7, LAST_IN_CHAIN = 8 };

#define NO_SLOT UINT32_MAX

static inline entreg_handle make_handle(uint32_t tag, uint32_t index, uint32_t generation) {
    return (uint64_t)generation << GENERATION_SHIFT | (uint64_t)index << INDEX_SHIFT | tag;
}

/** The word of a slot that is not live, with `next` or NO_SLOT after it in its chain. */
static inline uint64_t make_word(enum slot_state state, uint32_t index, uint32_t generation,
                                 uint32_t next) {
    return next == NO_SLOT ? make_handle((uint32_t)state | LAST_IN_CHAIN, index ^ 1, generation)
                           : make_handle(state, next, generation);
}

static inline uint32_t word_generation(uint64_t word) {
    return entreg_handle_generation(word);
}

static inline bool word_is_live(uint64_t word, uint32_t index) {
    return entreg_handle_index(word) == index;
}

static inline enum slot_state word_state(uint64_t word, uint32_t index) {
    const enum slot_state live = word & ENTREG_DYING_ ? SLOT_DYING : SLOT_ALIVE;
    return word_is_live(word, index) ? live : (enum slot_state)(word & STATE_MASK);
}

static inline uint32_t word_next(uint64_t word) {
    return word & LAST_IN_CHAIN ? NO_SLOT : entreg_handle_index(word);
}

static inline bool is_reserved(enum slot_state state) {
    return state == SLOT_RESERVED || state == SLOT_PENDING;
}

/** Whether a slot in this state has a published entity that is not yet finalized. */
static inline bool is_occupied(enum slot_state state) {
    return state >= SLOT_CORPSE && state != SLOT_RETIRED;
}

/* Slots linked through their words. All zeroes is the empty chain. */
struct chain {
    uint32_t head, tail, length;
};

static inline uint32_t chain_head(const struct chain *chain) {
    return chain->length != 0 ? chain->head : NO_SLOT;
}

/** Records that the word of `index` now links to what was the chain's head. */
static inline void chain_grow(struct chain *chain, uint32_t index) {
    if (chain->length++ == 0) {
        chain->tail = index;
    }
    chain->head = index;
}

/* Slots go by groups of 64, one word of a bitmap. A run is some slots of one group. */
enum { GROUP_SLOTS = 64 };

struct run {
    uint64_t bits;
    uint32_t group;
};

static inline struct run run_of(uint32_t index) {
    return (struct run){bit_at(index), index / GROUP_SLOTS};
}

/** The bits of a group for its slots that lie below `end`. */
static inline uint64_t slots_below(uint32_t end, uint32_t group) {
    return low_bits(max_u32(end, group * GROUP_SLOTS) - group * GROUP_SLOTS);
}

static inline uint32_t run_pop(struct run *run) {
    return run->group * GROUP_SLOTS + pop_bit(&run->bits);
}

#endif
