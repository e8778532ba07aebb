/* All that is specific to a compiler, a sanitizer or (in platform.c) an operating system. */
#ifndef ENTREG_PLATFORM_H
#define ENTREG_PLATFORM_H

#include <entreg/entreg.h>

enum { CACHE_LINE = 64, SYSTEM_PAGE = 4096 };

#if defined(__GNUC__)
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define NEVER_INLINE __attribute__((noinline))
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
/* gcc takes a function that only prefetches for one that does nothing, and drops the calls to it.
 * The empty statement is an effect that it must keep. */
#define PREFETCH_FOR(address, writing)                                                             \
    do {                                                                                           \
        __builtin_prefetch(address, writing);                                                      \
        __asm__ volatile("");                                                                      \
    } while (0)
#else
#define ALWAYS_INLINE inline
#define NEVER_INLINE
#define UNLIKELY(condition) (condition)
#define PREFETCH_FOR(address, writing) ((void)(address))
#endif

#define PREFETCH(address) PREFETCH_FOR(address, 0)
#define PREFETCH_TO_WRITE(address) PREFETCH_FOR(address, 1)

#if defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define BUILT_WITH_TSAN
#endif
#endif
#if defined(__SANITIZE_THREAD__) && !defined(BUILT_WITH_TSAN)
#define BUILT_WITH_TSAN
#endif

/* The sanitizers' entry points are weak references, null unless the *program* has the sanitizer.
 * So the ordinary installed library serves a sanitized program too. */
#if defined(__GNUC__) && defined(__ELF__)
#pragma GCC visibility push(default)
__attribute__((weak, cold)) void __tsan_acquire(void *address);
__attribute__((weak, cold)) void __tsan_release(void *address);
__attribute__((weak, cold)) void __asan_poison_memory_region(const volatile void *, size_t);
__attribute__((weak, cold)) void __asan_unpoison_memory_region(const volatile void *, size_t);
#pragma GCC visibility pop
#define SANITIZER_PRESENT(entry) UNLIKELY(entry)
#define SANITIZER_CALL(entry, ...) (SANITIZER_PRESENT(entry) ? entry(__VA_ARGS__) : (void)0)
#else
#define SANITIZER_PRESENT(entry) false
#define SANITIZER_CALL(entry, ...) ((void)0)
#endif

static ALWAYS_INLINE bool under_tsan(void) {
    return SANITIZER_PRESENT(__tsan_acquire);
}

static ALWAYS_INLINE bool under_asan(void) {
    return SANITIZER_PRESENT(__asan_poison_memory_region);
}

static ALWAYS_INLINE void tsan_acquire(const void *address) {
    (void)address;
    SANITIZER_CALL(__tsan_acquire, (void *)address);
}

static ALWAYS_INLINE void tsan_release(const void *address) {
    (void)address;
    SANITIZER_CALL(__tsan_release, (void *)address);
}

static ALWAYS_INLINE void asan_poison(const void *address, size_t bytes) {
    (void)address, (void)bytes;
    SANITIZER_CALL(__asan_poison_memory_region, address, bytes);
}

static ALWAYS_INLINE void asan_unpoison(const void *address, size_t bytes) {
    (void)address, (void)bytes;
    SANITIZER_CALL(__asan_unpoison_memory_region, address, bytes);
}

static inline uint64_t bit_at(uint32_t position) {
    return UINT64_C(1) << (position % 64);
}

/** The `count` lowest bits; all of them from 64 on. */
static inline uint64_t low_bits(uint32_t count) {
    return count < 64 ? bit_at(count) - 1 : UINT64_MAX;
}

/** Removes the lowest set bit, and returns its position. */
static inline uint32_t pop_bit(uint64_t *bits) {
    const uint32_t position = entreg_lowest_bit_(*bits);
    *bits &= *bits - 1;
    return position;
}

/* Spelled out, since the builtin is a library call on baseline x86-64. */
static inline uint32_t count_bits(uint64_t bits) {
    bits -= (bits >> 1) & UINT64_C(0x5555555555555555);
    bits = (bits & UINT64_C(0x3333333333333333)) + ((bits >> 2) & UINT64_C(0x3333333333333333));
    bits = (bits + (bits >> 4)) & UINT64_C(0x0f0f0f0f0f0f0f0f);
    return (uint32_t)((bits * UINT64_C(0x0101010101010101)) >> 56);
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

/** Zeroed pages from the system, touched on demand. Aligns to at most SYSTEM_PAGE. */
entreg_allocator er_system_allocator(void);

/** Asks for huge pages under a block of the system allocator, where the system has them. */
void er_prefer_huge_pages(void *block, size_t bytes);

#endif
