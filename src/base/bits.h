/* Small arithmetic on bits and counts. */
#ifndef ENTREG_BITS_H
#define ENTREG_BITS_H

#include "base/platform.h"

static inline uint64_t bit_at(uint32_t position) {
    return UINT64_C(1) << (position % 64);
}

/** A mask of the `count` lowest bits. A count of 64 or more gives all bits. */
static inline uint64_t low_bits(uint32_t count) {
    return count < 64 ? bit_at(count) - 1 : UINT64_MAX;
}

/** Removes the lowest set bit, and returns its position. */
static inline uint32_t pop_bit(uint64_t *bits) {
    const uint32_t position = entreg_lowest_bit_(*bits);
    *bits &= *bits - 1;
    return position;
}

static inline uint64_t without_lowest_bits(uint64_t bits, uint32_t count) {
    for (; bits != 0 && count != 0; count--) {
        bits &= bits - 1;
    }
    return bits;
}

enum { LISTED_BITS_ROOM = 64 + 4 };

/** Writes `base` plus the position of each set bit, in rising order, and returns their number. It
 *  goes four bits at a time, so that a sparse word costs no mispredicted branch, and so it may
 *  write up to four elements more. */
static ALWAYS_INLINE uint32_t list_bits(uint64_t bits, uint32_t base, uint32_t *out) {
    uint32_t count = 0;
    do {
        UNROLL_4
        for (uint32_t step = 0; step < 4; step++) {
            out[count] = base + entreg_lowest_bit_(bits | bit_at(63));
            count += bits != 0;
            bits &= bits - 1;
        }
    } while (bits != 0);
    return count;
}

/* This is written out because the builtin is a library call on baseline x86-64. */
static inline uint32_t count_bits(uint64_t bits) {
    bits -= (bits >> 1) & UINT64_C(0x5555555555555555);
    bits = (bits & UINT64_C(0x3333333333333333)) + ((bits >> 2) & UINT64_C(0x3333333333333333));
    bits = (bits + (bits >> 4)) & UINT64_C(0x0f0f0f0f0f0f0f0f);
    return (uint32_t)((bits * UINT64_C(0x0101010101010101)) >> 56);
}

/** Precondition: some bit is set. */
static inline uint32_t highest_bit(uint64_t bits) {
    for (uint32_t shift = 1; shift < 64; shift *= 2) {
        bits |= bits >> shift;
    }
    return entreg_lowest_bit_(bits ^ bits >> 1);
}

static inline uint32_t min_u32(uint32_t a, uint32_t b) {
    return a < b ? a : b;
}

static inline uint32_t max_u32(uint32_t a, uint32_t b) {
    return a > b ? a : b;
}

static inline uint32_t divide_up(uint32_t count, uint32_t unit) {
    return (count + unit - 1) / unit;
}

/* An optional number is stored as the number plus one, so that zeroed memory means "none". */
enum { OPTIONAL_NONE = 0 };

static inline uint64_t to_optional(uint64_t number) {
    return number + 1;
}

static inline uint64_t from_optional(uint64_t optional) {
    return optional - 1;
}

#endif
