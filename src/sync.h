/* The library's atomics: one type, and a handful of operations whose ordering is always spelled
 * out. Each ordering stronger than RELAXED has a [label] that grep finds at both ends. */
#ifndef ENTREG_SYNC_H
#define ENTREG_SYNC_H

#include "platform.h"

#include <stdatomic.h>

typedef _Atomic uint64_t atomic64;

#define RELAXED memory_order_relaxed
#define ACQUIRE memory_order_acquire
#define RELEASE memory_order_release
#define ACQ_REL memory_order_acq_rel
#define SEQ_CST memory_order_seq_cst

/* ThreadSanitizer in a user's program cannot see the atomics of an uninstrumented library, so
 * each operation tells it of exactly the ordering that it has. */
#ifdef BUILT_WITH_TSAN
#define TELL_TSAN false
#else
#define TELL_TSAN true
#endif

static ALWAYS_INLINE void before_write(const atomic64 *word, memory_order order) {
    if (TELL_TSAN && order != memory_order_relaxed && order != memory_order_acquire) {
        tsan_release((const void *)word);
    }
}

static ALWAYS_INLINE uint64_t after_read(const atomic64 *word, memory_order order, uint64_t value) {
    if (TELL_TSAN && order != memory_order_relaxed && order != memory_order_release) {
        tsan_acquire((const void *)word);
    }
    return value;
}

static ALWAYS_INLINE uint64_t sync_load(const atomic64 *word, memory_order order) {
    return after_read(word, order, atomic_load_explicit((atomic64 *)word, order));
}

static ALWAYS_INLINE void sync_store(atomic64 *word, uint64_t value, memory_order order) {
    before_write(word, order);
    atomic_store_explicit(word, value, order);
}

/* These four return the old value. */

static ALWAYS_INLINE uint64_t sync_swap(atomic64 *word, uint64_t value, memory_order order) {
    before_write(word, order);
    return after_read(word, order, atomic_exchange_explicit(word, value, order));
}

static ALWAYS_INLINE uint64_t sync_add(atomic64 *word, uint64_t amount, memory_order order) {
    before_write(word, order);
    return after_read(word, order, atomic_fetch_add_explicit(word, amount, order));
}

static ALWAYS_INLINE uint64_t sync_sub(atomic64 *word, uint64_t amount, memory_order order) {
    return sync_add(word, 0 - amount, order);
}

static ALWAYS_INLINE uint64_t sync_or(atomic64 *word, uint64_t bits, memory_order order) {
    before_write(word, order);
    return after_read(word, order, atomic_fetch_or_explicit(word, bits, order));
}

/** A strong compare-and-swap. A failure orders nothing. */
static ALWAYS_INLINE bool sync_cas(atomic64 *word, uint64_t expected, uint64_t desired,
                                   memory_order order) {
    before_write(word, order);
    return atomic_compare_exchange_strong_explicit(word, &expected, desired, order,
                                                   memory_order_relaxed) &&
           after_read(word, order, true);
}

/* ThreadSanitizer does not model fences, and gcc says so. No happens-before edge that guards
 * plain data rests on one here: fences only order a store before a later load. */
#if defined(BUILT_WITH_TSAN) && !defined(__clang__) && __GNUC__ >= 11
#pragma GCC diagnostic ignored "-Wtsan"
#endif

static ALWAYS_INLINE void sync_fence(memory_order order) {
    atomic_thread_fence(order);
}

/** Makes the word at least `value`. It orders nothing. */
static inline void sync_raise(atomic64 *word, uint64_t value) {
    uint64_t old;
    do {
        old = sync_load(word, RELAXED);
    } while (old < value && !sync_cas(word, old, value, RELAXED));
}

/* A turn at work that one thread does at a time. Nobody waits for a turn: whoever misses it
 * leaves the work to its holder, or reports ENTREG_BUSY. */

static inline bool take_turn(atomic64 *turn) {
    /* [turn] Pairs with end_turn: the holder sees all that the last one did. */
    return sync_swap(turn, 1, ACQUIRE) == 0;
}

static inline void end_turn(atomic64 *turn) {
    /* [turn] Pairs with take_turn. */
    sync_store(turn, 0, RELEASE);
}

#endif
