/* The library's atomics: two types, and a few operations that always name their memory order.
 * Wherever an order is stronger than RELAXED, a comment gives a [label] that its partner shares. */
#ifndef ENTREG_SYNC_H
#define ENTREG_SYNC_H

#include "base/bits.h"

#include <stdatomic.h>

typedef _Atomic uint64_t atomic64;
typedef _Atomic uint32_t atomic32;

#define RELAXED memory_order_relaxed
#define ACQUIRE memory_order_acquire
#define RELEASE memory_order_release
#define ACQ_REL memory_order_acq_rel
#define SEQ_CST memory_order_seq_cst

/* ThreadSanitizer in a user's program cannot see the atomics of an uninstrumented library, so each
 * operation reports its own memory order to the sanitizer. */
#ifdef BUILT_WITH_TSAN
#define TELL_TSAN false
#else
#define TELL_TSAN true
#endif

static ALWAYS_INLINE bool must_tell_sanitizer(void) {
    return (TELL_TSAN && under_tsan()) || under_asan();
}

/* Compiles an inline call twice, so that the usual copy has none of the tests for sanitizers. */
// NOLINTNEXTLINE(bugprone-branch-clone): the compiler makes the two copies differ
#define WITH_OR_WITHOUT_SANITIZER(call) (must_tell_sanitizer() ? (call) : (call))

static ALWAYS_INLINE void before_write(const void *word, memory_order order) {
    if (TELL_TSAN && order != memory_order_relaxed && order != memory_order_acquire &&
        under_tsan()) {
        tsan_release(word);
    }
}

static ALWAYS_INLINE uint64_t after_read(const void *word, memory_order order, uint64_t value) {
    if (TELL_TSAN && order != memory_order_relaxed && order != memory_order_release) {
        tsan_acquire(word);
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

/* These five return the old value. */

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

static ALWAYS_INLINE uint64_t sync_clear(atomic64 *word, uint64_t bits, memory_order order) {
    before_write(word, order);
    return after_read(word, order, atomic_fetch_and_explicit(word, ~bits, order));
}

/** A strong compare-and-swap. If it fails, it is relaxed. */
static ALWAYS_INLINE bool sync_cas(atomic64 *word, uint64_t expected, uint64_t desired,
                                   memory_order order) {
    before_write(word, order);
    return atomic_compare_exchange_strong_explicit(word, &expected, desired, order,
                                                   memory_order_relaxed) &&
           after_read(word, order, true);
}

static ALWAYS_INLINE uint32_t sync_load32(const atomic32 *word, memory_order order) {
    return (uint32_t)after_read(word, order, atomic_load_explicit((atomic32 *)word, order));
}

static ALWAYS_INLINE void sync_store32(atomic32 *word, uint32_t value, memory_order order) {
    before_write(word, order);
    atomic_store_explicit(word, value, order);
}

static ALWAYS_INLINE bool sync_cas32(atomic32 *word, uint32_t expected, uint32_t desired,
                                     memory_order order) {
    before_write(word, order);
    return atomic_compare_exchange_strong_explicit(word, &expected, desired, order,
                                                   memory_order_relaxed) &&
           after_read(word, order, true);
}

/* ThreadSanitizer does not model fences, and gcc warns of that. It does no harm here, because the
 * library uses fences only to order a store before a later load, never to guard plain data. */
#if defined(BUILT_WITH_TSAN) && !defined(__clang__) && __GNUC__ >= 11
#pragma GCC diagnostic ignored "-Wtsan"
#endif

static ALWAYS_INLINE void sync_fence(memory_order order) {
    atomic_thread_fence(order);
}

/** Raises the word to at least `value`. It is relaxed. */
static inline void sync_raise(atomic64 *word, uint64_t value) {
    uint64_t old;
    do {
        old = sync_load(word, RELAXED);
    } while (old < value && !sync_cas(word, old, value, RELAXED));
}

/* A flag gives one thread at a time the right to some work. Nobody waits for a flag: a thread that
 * fails to acquire it leaves the work to the holder, or returns ENTREG_BUSY. */

static inline bool flag_try_acquire(atomic64 *flag) {
    /* [flag] Pairs with flag_release, so that the holder sees all that the previous holder did. */
    return sync_cas(flag, 0, 1, ACQUIRE);
}

static inline void flag_release(atomic64 *flag) {
    /* [flag] Pairs with flag_try_acquire. */
    sync_store(flag, 0, RELEASE);
}

/** Any number of threads that only read may share a flag instead. Each adds 2 to it. */
static inline bool flag_try_share(atomic64 *flag) {
    for (uint64_t old; (old = sync_load(flag, RELAXED)) != 1;) {
        /* [flag] Pairs with flag_release. */
        if (sync_cas(flag, old, old + 2, ACQUIRE)) {
            return true;
        }
    }
    return false;
}

static inline void flag_unshare(atomic64 *flag) {
    /* [flag] Pairs with flag_try_acquire. */
    sync_sub(flag, 2, RELEASE);
}

static inline bool flag_has_holder(const atomic64 *flag) {
    return sync_load(flag, RELAXED) == 1;
}

static inline bool flag_is_set(const atomic64 *flag) {
    return sync_load(flag, RELAXED) != 0;
}

#endif
