/* Sorts distinct numbers, in time proportional to their count. It is a bitmap with two levels of
 * summaries, for one thread at a time, and it is empty between uses. */
#ifndef ENTREG_SORTER_H
#define ENTREG_SORTER_H

#include "base/arena.h"
#include "base/bits.h"

struct sorter {
    uint64_t *level[3]; /* each level has a bit for each word of the level before it */
    uint32_t top_words;
    uint32_t first_top_word; /* the words before this one have been emptied */
};

/* er_sorter_take writes about SORTED_RUN numbers, to an array that has SORTED_ROOM. */
enum { SORTED_RUN = 256, SORTED_ROOM = SORTED_RUN + LISTED_BITS_ROOM };

/** The numbers must be below `end`. */
struct sorter er_sorter_carve(struct arena *arena, uint32_t end);

static ALWAYS_INLINE void sorter_add(const struct sorter *sorter, uint32_t number) {
    sorter->level[0][number / 64] |= bit_at(number);
    uint64_t *summary = &sorter->level[1][number / 4096];
    if (UNLIKELY(*summary == 0)) {
        sorter->level[2][number / 4096 / 64] |= bit_at(number / 4096);
    }
    *summary |= bit_at(number / 64);
}

static inline void sorter_add_all(const struct sorter *sorter, const uint32_t *numbers,
                                  uint32_t count) {
    const struct sorter copy = *sorter; /* A local copy can stay in registers. */
    for (uint32_t at = 0; at < count; at++) {
        sorter_add(&copy, numbers[at]);
    }
}

/** Moves the lowest numbers to `out`, in rising order, and returns their count. Call it until it
 *  returns 0, and add nothing meanwhile. */
uint32_t er_sorter_take(struct sorter *sorter, uint32_t out[SORTED_ROOM]);

#endif
