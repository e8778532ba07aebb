/* Seeded random numbers for the tests, the stress programs and the benchmarks: the same on every
 * platform, so that a seed repeats a run. */
#ifndef ENTREG_COMMON_RANDOM_H
#define ENTREG_COMMON_RANDOM_H

#include <stdint.h>

/** Scrambles a value, one to one. The constants are those of SplitMix64. */
static inline uint64_t random_mix(uint64_t value) {
    value = (value ^ value >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    value = (value ^ value >> 27) * UINT64_C(0x94d049bb133111eb);
    return value ^ value >> 31;
}

/** Any state is a good seed. */
static inline uint64_t random_next(uint64_t *state) {
    *state += UINT64_C(0x9e3779b97f4a7c15);
    return random_mix(*state);
}

static inline uint32_t random_below(uint64_t *state, uint32_t bound) {
    return (uint32_t)((random_next(state) >> 32) * bound >> 32);
}

#endif
