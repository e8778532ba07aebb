/* Code that depends on the compiler or a sanitizer. platform.c depends on the operating system. */
#ifndef ENTREG_PLATFORM_H
#define ENTREG_PLATFORM_H

#include <entreg/entreg.h>

/* SYSTEM_PAGE is the smallest page of any system. er_page_size gives the real one. */
enum { CACHE_LINE = 64, SYSTEM_PAGE = 4096 };

/* The alignment of arrays, and of the records that each worker, shard or lane has to itself. It
 * keeps neighbours off each other's cache lines, which have 128 bytes on Apple's processors. */
#if defined(__APPLE__) && defined(__aarch64__)
enum { RECORD_ALIGN = 128 };
#else
enum { RECORD_ALIGN = CACHE_LINE };
#endif

#if defined(_MSC_VER) /* Microsoft's C headers have no max_align_t. */
enum { DEFAULT_PAYLOAD_ALIGN = 16 };
#else
enum { DEFAULT_PAYLOAD_ALIGN = _Alignof(max_align_t) };
#endif

#define ALWAYS_INLINE ENTREG_ALWAYS_INLINE_
#define PREFETCH(address) ENTREG_PREFETCH_(address)
#define PREFETCH_TO_WRITE(address) ENTREG_PREFETCH_TO_WRITE_(address)

#if defined(ENTREG_GNU_C_)
#define NEVER_INLINE __attribute__((noinline))
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define UNROLL_4 _Pragma("GCC unroll 4")
#define UNROLL_8 _Pragma("GCC unroll 8")
#elif defined(_MSC_VER)
#define NEVER_INLINE __declspec(noinline)
#define UNLIKELY(condition) (condition)
#define UNROLL_4
#define UNROLL_8
#else
#define NEVER_INLINE
#define UNLIKELY(condition) (condition)
#define UNROLL_4
#define UNROLL_8
#endif

#if defined(__has_feature)
#define HAS_FEATURE(name) __has_feature(name)
#else
#define HAS_FEATURE(name) 0
#endif
#if defined(__SANITIZE_THREAD__) || HAS_FEATURE(thread_sanitizer)
#define BUILT_WITH_TSAN
#endif
#if defined(__SANITIZE_ADDRESS__) || HAS_FEATURE(address_sanitizer)
#define BUILT_WITH_ASAN
#endif

/* Sanitizers and model checkers cannot see into vector loads. */
#if defined(__x86_64__) && defined(__GNUC__) && defined(__OPTIMIZE__) && !defined(__ILP32__) &&    \
    !defined(_WIN32) && !defined(BUILT_WITH_TSAN) && !defined(BUILT_WITH_ASAN) &&                  \
    !defined(ENTREG_NO_SIMD)
#define HAS_VECTOR_READS
#endif

#if defined(ENTREG_GNU_C_) && defined(__ELF__)
/* The sanitizers' entry points are weak references, which are null unless the program that links
 * the library has the sanitizer. So the ordinary library also serves a sanitized program. */
#pragma GCC visibility push(default)
__attribute__((weak)) void __tsan_acquire(void *address);
__attribute__((weak)) void __tsan_release(void *address);
__attribute__((weak)) void __asan_poison_memory_region(const volatile void *, size_t);
__attribute__((weak)) void __asan_unpoison_memory_region(const volatile void *, size_t);
__attribute__((weak)) void __lsan_register_root_region(const void *, size_t);
__attribute__((weak)) void __lsan_unregister_root_region(const void *, size_t);
#pragma GCC visibility pop
#define TSAN_PRESENT(entry) UNLIKELY(entry)
#define ASAN_PRESENT(entry) UNLIKELY(entry)
#define LSAN_PRESENT(entry) UNLIKELY(entry)
#define TSAN_CALL(entry, ...) (UNLIKELY(entry) ? entry(__VA_ARGS__) : (void)0)
#define ASAN_CALL(entry, ...) (UNLIKELY(entry) ? entry(__VA_ARGS__) : (void)0)
#define LSAN_CALL(entry, ...) (UNLIKELY(entry) ? entry(__VA_ARGS__) : (void)0)
#else
/* Without ELF's weak references, the library poisons only if it is itself built with ASan. */
#define TSAN_PRESENT(entry) false
#define TSAN_CALL(entry, ...) ((void)0)
#define LSAN_PRESENT(entry) false
#define LSAN_CALL(entry, ...) ((void)0)
#if defined(BUILT_WITH_ASAN)
#include <sanitizer/asan_interface.h>
#define ASAN_PRESENT(entry) true
#define ASAN_CALL(entry, ...) entry(__VA_ARGS__)
#else
#define ASAN_PRESENT(entry) false
#define ASAN_CALL(entry, ...) ((void)0)
#endif
#endif

static ALWAYS_INLINE bool under_tsan(void) {
    return TSAN_PRESENT(__tsan_acquire);
}

static ALWAYS_INLINE bool under_asan(void) {
    return ASAN_PRESENT(__asan_poison_memory_region);
}

static ALWAYS_INLINE bool under_lsan(void) {
    return LSAN_PRESENT(__lsan_register_root_region);
}

static ALWAYS_INLINE void tsan_acquire(const void *address) {
    (void)address;
    TSAN_CALL(__tsan_acquire, (void *)address);
}

static ALWAYS_INLINE void tsan_release(const void *address) {
    (void)address;
    TSAN_CALL(__tsan_release, (void *)address);
}

static ALWAYS_INLINE void asan_poison(const void *address, size_t bytes) {
    (void)address, (void)bytes;
    ASAN_CALL(__asan_poison_memory_region, address, bytes);
}

static ALWAYS_INLINE void asan_unpoison(const void *address, size_t bytes) {
    (void)address, (void)bytes;
    ASAN_CALL(__asan_unpoison_memory_region, address, bytes);
}

/** LeakSanitizer searches a root for pointers to the heap, apart from its poisoned bytes. */
static inline void lsan_add_root(const void *address, size_t bytes) {
    (void)address, (void)bytes;
    LSAN_CALL(__lsan_register_root_region, address, bytes);
}

/** The arguments must be those of an earlier lsan_add_root. */
static inline void lsan_remove_root(const void *address, size_t bytes) {
    (void)address, (void)bytes;
    LSAN_CALL(__lsan_unregister_root_region, address, bytes);
}

/** Allocates zeroed memory, aligned to SYSTEM_PAGE. Where the system has virtual memory, a page
 *  takes none until it is touched. */
entreg_allocator er_system_allocator(void);

/** Asks for huge pages under a block of the system allocator, where the system has them. */
void er_prefer_huge_pages(void *block, size_t bytes);

/** Withdraws that request. The huge pages that the block already has remain. */
void er_avoid_huge_pages(void *block, size_t bytes);

/** The system's page size in bytes. It is a multiple of SYSTEM_PAGE. */
size_t er_page_size(void);

/** Gives pages of the system allocator back. `pages` and `bytes` are multiples of er_page_size. The
 *  pages stay readable and writable throughout, but may hold anything until they are written. It
 *  returns false where the system cannot do this, as when the pages are locked. */
bool er_discard_pages(void *pages, size_t bytes);

/* Whether a page of zeroes is still zeroes after er_discard_pages. Windows does not promise it. */
#if defined(_WIN32)
enum { DISCARD_KEEPS_ZEROES = false };
#else
enum { DISCARD_KEEPS_ZEROES = true };
#endif

#endif
