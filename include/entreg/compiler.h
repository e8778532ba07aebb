/* What the inline calls need from the compiler. Nothing here is for callers.
 *
 *     ENTREG_ALWAYS_INLINE_   stands in the place of `inline`, and forces inlining
 *     ENTREG_ALIGN_8_         aligns a member to 8 bytes
 *     ENTREG_UNREACHABLE_()   says that control never gets here
 *     ENTREG_LIKELY_(test)    says that a condition usually holds
 *     ENTREG_PREFETCH_(at)    starts to fetch a cache line; any address is safe
 *     ENTREG_PREFETCH_TO_WRITE_ does the same for a line that will be written
 *     ENTREG_LOAD_(word)      reads an 8-aligned 64-bit word atomically, with acquire order
 *     ENTREG_PEEK_(word)      does the same with relaxed order
 *     ENTREG_STORE_(word, x)  writes such a word atomically, with release order
 *     ENTREG_LOAD32_, ENTREG_PEEK32_ and ENTREG_STORE32_ do the same with 32 bits
 *     ENTREG_POKE32_(word, x) writes 32 bits atomically, with relaxed order
 *     entreg_replace32_       is a strong compare-and-swap that acquires and releases
 *     entreg_lowest_bit_      gives the position of the lowest set bit, which must exist */
#ifndef ENTREG_COMPILER_H
#define ENTREG_COMPILER_H

#include <stdbool.h>
#include <stdint.h>

/* ---- gcc and clang. clang-cl has the same builtins, but does not define __GNUC__ ---- */
#if defined(__GNUC__) || defined(__clang__)

#define ENTREG_GNU_C_
#define ENTREG_ALWAYS_INLINE_ inline __attribute__((always_inline))
#define ENTREG_ALIGN_8_ __attribute__((aligned(8)))
#define ENTREG_UNREACHABLE_() __builtin_unreachable()
#define ENTREG_LIKELY_(condition) __builtin_expect(!!(condition), 1)

/* gcc drops calls to a function that only prefetches, because it sees no effect in them. The empty
 * asm statement is an effect that it must keep. */
#define ENTREG_PREFETCH_(address)                                                                  \
    do {                                                                                           \
        __builtin_prefetch(address);                                                               \
        __asm__ volatile("");                                                                      \
    } while (0)

/* The assembly below is for x86-64 with 64-bit pointers. ARM64EC also defines __x86_64__. */
#if defined(__x86_64__) && !defined(__ILP32__) && !defined(__arm64ec__)
#define ENTREG_X86_64_
#endif

/* By default compilers prefetch only for reading, and the write must then ask the other cores for
 * the line again. Intel's processors before Broadwell ignore this instruction. */
#if defined(ENTREG_X86_64_) && defined(__clang__)
/* clang cannot print an address operand, and a memory operand would have to be a valid object. */
#define ENTREG_PREFETCH_TO_WRITE_(address)                                                         \
    __asm__ volatile("prefetchw {(%0)|[%0]}" : : "r"(address))
#elif defined(ENTREG_X86_64_)
#define ENTREG_PREFETCH_TO_WRITE_(address) __asm__ volatile("prefetchw %a0" : : "p"(address))
#else
#define ENTREG_PREFETCH_TO_WRITE_(address)                                                         \
    do {                                                                                           \
        __builtin_prefetch(address, 1);                                                            \
        __asm__ volatile("");                                                                      \
    } while (0)
#endif

#ifdef __cplusplus
extern "C" { /* In here g++ does not warn of old-style casts. */
#endif

/* On 32-bit x86 a uint64_t is only 4-aligned, and clang would call a library to read one. */
typedef uint64_t entreg_aligned_word_ ENTREG_ALIGN_8_;

#define ENTREG_ALIGNED_(word) ((const entreg_aligned_word_ *)(const void *)(word))
#define ENTREG_LOAD_(word) __atomic_load_n(ENTREG_ALIGNED_(word), __ATOMIC_ACQUIRE)
#define ENTREG_PEEK_(word) __atomic_load_n(ENTREG_ALIGNED_(word), __ATOMIC_RELAXED)
#define ENTREG_STORE_(word, value)                                                                 \
    __atomic_store_n((entreg_aligned_word_ *)(void *)(word), value, __ATOMIC_RELEASE)
#define ENTREG_LOAD32_(word) __atomic_load_n(word, __ATOMIC_ACQUIRE)
#define ENTREG_PEEK32_(word) __atomic_load_n(word, __ATOMIC_RELAXED)
#define ENTREG_STORE32_(word, value) __atomic_store_n(word, value, __ATOMIC_RELEASE)
#define ENTREG_POKE32_(word, value) __atomic_store_n(word, value, __ATOMIC_RELAXED)

static ENTREG_ALWAYS_INLINE_ bool entreg_replace32_(uint32_t *word, uint32_t expected,
                                                    uint32_t desired) {
    return __atomic_compare_exchange_n(word, &expected, desired, false, __ATOMIC_ACQ_REL,
                                       __ATOMIC_RELAXED);
}

static ENTREG_ALWAYS_INLINE_ uint32_t entreg_lowest_bit_(uint64_t bits) {
#if defined(ENTREG_X86_64_) && !defined(__BMI__)
    /* This is tzcnt where that exists. For the builtin, clang 15 chooses bsf, which is slow on
     * AMD's processors, and gcc adds two instructions. */
    __asm__("rep bsf {%1, %0|%0, %1}" : "=r"(bits) : "r"(bits) : "cc");
    if (bits > 63) {
        __builtin_unreachable();
    }
    return (uint32_t)bits;
#else
    return (uint32_t)__builtin_ctzll(bits);
#endif
}

#ifdef __cplusplus
}
#endif

/* ---- MSVC. Intrinsics spare users' C files the flags that <stdatomic.h> needs there ---- */
#elif defined(_MSC_VER) && (defined(_M_IX86) || defined(_M_X64) || defined(_M_ARM64))

#include <intrin.h>

#define ENTREG_ALWAYS_INLINE_ __forceinline
#define ENTREG_ALIGN_8_ __declspec(align(8))
#define ENTREG_UNREACHABLE_() __assume(0)
#define ENTREG_LIKELY_(condition) (condition)
#define ENTREG_PEEK_(word) ((uint64_t)__iso_volatile_load64((const volatile __int64 *)(word)))
#define ENTREG_LOAD_(word) entreg_load_(word)
#define ENTREG_STORE_(word, value)                                                                 \
    (ENTREG_RELEASE_FENCE_(), __iso_volatile_store64((volatile __int64 *)(word), (__int64)(value)))
#define ENTREG_PEEK32_(word) ((uint32_t)__iso_volatile_load32((const volatile int *)(word)))
#define ENTREG_LOAD32_(word) entreg_load32_(word)
#define ENTREG_POKE32_(word, value) __iso_volatile_store32((volatile int *)(word), (int)(value))
#define ENTREG_STORE32_(word, value) (ENTREG_RELEASE_FENCE_(), ENTREG_POKE32_(word, value))

#if defined(_M_ARM64) || defined(_M_ARM64EC)
#define ENTREG_PREFETCH_(address) __prefetch((void *)(address))
#define ENTREG_ACQUIRE_FENCE_() __dmb(_ARM64_BARRIER_ISHLD)
#define ENTREG_RELEASE_FENCE_() __dmb(_ARM64_BARRIER_ISH)
#else
#define ENTREG_PREFETCH_(address) _mm_prefetch((const char *)(address), _MM_HINT_T0)
/* On x86 every load acquires and every store releases, so only the compiler has to be held back. */
#define ENTREG_ACQUIRE_FENCE_() _ReadWriteBarrier()
#define ENTREG_RELEASE_FENCE_() _ReadWriteBarrier()
#endif

static __forceinline uint64_t entreg_load_(const uint64_t *word) {
    const uint64_t value = ENTREG_PEEK_(word);
    ENTREG_ACQUIRE_FENCE_();
    return value;
}

static __forceinline uint32_t entreg_load32_(const uint32_t *word) {
    const uint32_t value = ENTREG_PEEK32_(word);
    ENTREG_ACQUIRE_FENCE_();
    return value;
}

static __forceinline bool entreg_replace32_(uint32_t *word, uint32_t expected, uint32_t desired) {
    return _InterlockedCompareExchange((volatile long *)word, (long)desired, (long)expected) ==
           (long)expected;
}

static __forceinline uint32_t entreg_lowest_bit_(uint64_t bits) {
    unsigned long bit;
#if defined(_M_IX86)
    if (!_BitScanForward(&bit, (unsigned long)bits)) {
        _BitScanForward(&bit, (unsigned long)(bits >> 32));
        bit += 32;
    }
#else
    _BitScanForward64(&bit, bits);
#endif
    return bit;
}

/* ---- Any other compiler of C11 or C++11 ---- */
#else

#define ENTREG_ALWAYS_INLINE_ inline
#define ENTREG_UNREACHABLE_() ((void)0)
#define ENTREG_LIKELY_(condition) (condition)
#define ENTREG_PREFETCH_(address) ((void)(address))

#if defined(__cplusplus)
#include <atomic>
#define ENTREG_ALIGN_8_ alignas(8)
#define ENTREG_ATOMIC_(type, word) ((std::atomic<type> *)(word))
#define ENTREG_STD_(name) std::name
#else
#include <stdatomic.h>
#define ENTREG_ALIGN_8_ _Alignas(8)
#define ENTREG_ATOMIC_(type, word) ((_Atomic type *)(word))
#define ENTREG_STD_(name) name
#endif

#define ENTREG_READ_(type, word, order)                                                            \
    atomic_load_explicit(ENTREG_ATOMIC_(type, word), ENTREG_STD_(order))
#define ENTREG_WRITE_(type, word, value, order)                                                    \
    atomic_store_explicit(ENTREG_ATOMIC_(type, word), (type)(value), ENTREG_STD_(order))
#define ENTREG_LOAD_(word) ENTREG_READ_(uint64_t, word, memory_order_acquire)
#define ENTREG_PEEK_(word) ENTREG_READ_(uint64_t, word, memory_order_relaxed)
#define ENTREG_STORE_(word, value) ENTREG_WRITE_(uint64_t, word, value, memory_order_release)
#define ENTREG_LOAD32_(word) ENTREG_READ_(uint32_t, word, memory_order_acquire)
#define ENTREG_PEEK32_(word) ENTREG_READ_(uint32_t, word, memory_order_relaxed)
#define ENTREG_STORE32_(word, value) ENTREG_WRITE_(uint32_t, word, value, memory_order_release)
#define ENTREG_POKE32_(word, value) ENTREG_WRITE_(uint32_t, word, value, memory_order_relaxed)

static inline bool entreg_replace32_(uint32_t *word, uint32_t expected, uint32_t desired) {
    return atomic_compare_exchange_strong(ENTREG_ATOMIC_(uint32_t, word), &expected, desired);
}

static inline uint32_t entreg_lowest_bit_(uint64_t bits) {
    uint32_t bit = 0;
    for (uint32_t width = 32; width != 0; width /= 2) {
        bit += (bits >> bit) << (64 - width) == 0 ? width : 0;
    }
    return bit;
}

#endif

#ifndef ENTREG_PREFETCH_TO_WRITE_
#define ENTREG_PREFETCH_TO_WRITE_(address) ENTREG_PREFETCH_(address)
#endif

#endif
