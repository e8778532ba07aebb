/* The ways in which a workload can ask for a competitor to be used. */
#ifndef BENCH_VARIANT_HPP
#define BENCH_VARIANT_HPP

/** The compiler and the language of the iteration loop, for entreg and for the array. */
enum class Variant { PLAIN, GCC_C, GCC_CPP, CLANG_C, CLANG_CPP };

/** What the pool has switched on. library/features.cpp says how each is used. */
enum Feature : unsigned {
    FINALIZER = 1,
    DELAY = 2,
    JOURNAL = 4,
    PARENTS = 8,
    ZONES = 16,
    LANES = 32,
    POOL_HOLD = 64,
    /** This is no feature of the pool: the kills and spawns are made outside any section. */
    NO_SECTION = 128,

    ALL_THREE = FINALIZER | DELAY | JOURNAL,
    EVERYTHING = ALL_THREE | PARENTS | ZONES | LANES
};

#endif
