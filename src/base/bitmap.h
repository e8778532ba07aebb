/* Plain bitmaps of atomic words, for small sets of pools, shards, workers, segments or pages. */
#ifndef ENTREG_BITMAP_H
#define ENTREG_BITMAP_H

#include "base/sync.h"

static ALWAYS_INLINE bool bitmap_has(const atomic64 *words, uint32_t bit, memory_order order) {
    return (sync_load(&words[bit / 64], order) >> bit % 64 & 1) != 0;
}

/** It reads first, so that a bit that is usually set costs no contended write. The order is RELAXED
 *  or SEQ_CST. */
static ALWAYS_INLINE void bitmap_add(atomic64 *words, uint32_t bit, memory_order order) {
    if (UNLIKELY(!bitmap_has(words, bit, order))) {
        sync_or(&words[bit / 64], bit_at(bit), order);
    }
}

static ALWAYS_INLINE void bitmap_remove(atomic64 *words, uint32_t bit, memory_order order) {
    sync_clear(&words[bit / 64], bit_at(bit), order);
}

/** The lowest set bit from `first` on. If there is none below `end`, the result is at least
 *  `end`. */
static ALWAYS_INLINE uint32_t bitmap_next(const atomic64 *words, uint32_t first, uint32_t end,
                                          memory_order order) {
    for (; first < end; first += 64 - first % 64) {
        const uint64_t bits = sync_load(&words[first / 64], order) >> first % 64;
        if (bits != 0) {
            return first + entreg_lowest_bit_(bits);
        }
    }
    return end;
}

#define FOR_EACH_BIT(bit, words, end, order)                                                       \
    for (uint32_t(bit) = 0, bit##_end = (end);                                                     \
         ((bit) = bitmap_next(words, bit, bit##_end, order)) < bit##_end; (bit)++)

#endif
