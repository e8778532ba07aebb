/* What the inline calls know of the library's layout. Nothing here is for callers.
 *
 * Programs compile it in, so a change to any of it needs a new minor release. Whatever reads a pool
 * calls entreg_require_abi_; see abi.h. */
#ifndef ENTREG_LAYOUT_H
#define ENTREG_LAYOUT_H

#include "abi.h"
#include "compiler.h"

/* A pool's 32-bit slot words start this many bytes in. The word of a living entity is its
 * generation. Other states add a multiple of ENTREG_WORD_DYING_, and a word of 0 is an unused
 * slot. */
#define ENTREG_WORDS_OFFSET_ 3072
#define ENTREG_WORD_DYING_ (UINT32_C(1) << 27)
#define ENTREG_WORD_DEAD_ (UINT32_C(2) << 27)

/* A worker's cache has an entreg_spawns_ this many bytes in, and later its count of spawns. */
#define ENTREG_SPAWNS_OFFSET_ 192
#define ENTREG_SPAWN_COUNT_OFFSET_ 224

/* What one more entry adds to a log's cursor. */
#define ENTREG_CURSOR_STEP_ (UINT64_C(1) << 24)

ENTREG_BEGIN_

/* The start of a pool. */
typedef struct entreg_table_ {
    char *payloads;
    size_t stride;
    entreg_handle first_handle; /* that of slot 0 at generation 1 */
    uint64_t places;            /* the capacity, as wide as the result of entreg_place_ */
    char *caches;
    const void *registry;
    size_t inline_size; /* its payload_size, or SIZE_MAX if it has columns, which a spawn zeroes */
    const entreg_handle *members; /* the blocks of the zones' members, or NULL */
    uint32_t capacity;
    /* The number of the pool's last entreg_pool_cancel_all, counted in its registry, or 0. */
    ENTREG_ALIGN_8_ uint64_t last_cancel_all;
} entreg_table_;

/* The library prepares the rest for a worker that is in a section, once it has made all the other
 * checks. It prepares nothing in a checked build, or for a sanitizer that it must inform. */

/* The handles that the next spawns will issue. A spawn prefetches the payload of the one that is
 * ENTREG_SPAWNS_AHEAD_ further on, so the last handle is repeated that often after `end`. */
#define ENTREG_SPAWNS_AHEAD_ 6
typedef struct entreg_stock_ {
    const entreg_handle *next, *end;
} entreg_stock_;

/* The end of a log. An inline call may append only while the address `at` is below `limit`. */
typedef struct entreg_tail_ {
    uint32_t *at;
    uintptr_t limit;
    ENTREG_ALIGN_8_ uint64_t published;
} entreg_tail_;

typedef struct entreg_spawns_ {
    entreg_stock_ *stock; /* the worker's own or its lane's, or NULL */
    entreg_tail_ *births; /* NULL in a pool with no journal */
} entreg_spawns_;

/* What a kill needs in the pool in which the worker last killed. It covers the unfixed slots. */
typedef struct entreg_kills_ {
    entreg_handle first_handle; /* that of the first slot at generation 1 */
    uint64_t places;            /* 0 if nothing is prepared */
    uint32_t *words;
    entreg_tail_ *tail;
    uint64_t *count;
    const uint64_t *delay_ns;
    uint64_t prepared_delay_ns;
    const entreg_pool *to_tell; /* the pool, if its zones or families must learn of each death */
    uint32_t first_index, last_generation;
    uint32_t dead_state; /* what the kill adds to the word */
} entreg_kills_;

/* The start of a worker. */
typedef struct entreg_worker_start_ {
    const void *registry;
    size_t cache_offset; /* the bytes from a pool's first cache to this worker's */
    entreg_kills_ kills;
} entreg_worker_start_;

/* In a handle that is rotated right by 10 bits: its index, its bit 63 and its tag. */
#define ENTREG_PLACE_BITS_ UINT64_C(0xffe0000003ffffff)

/* Returns how many slots the handle lies after `first_handle`. The result is above every capacity
 * if the handle has another tag, generation 0, or bit 63. So one comparison checks them all. The
 * exception is bit 63 with generation 0, which then matches no word. */
static ENTREG_ALWAYS_INLINE_ uint64_t entreg_place_(entreg_handle handle,
                                                    entreg_handle first_handle) {
    const uint64_t difference = handle - first_handle;
    return (difference >> 10 | difference << 54) & ENTREG_PLACE_BITS_;
}

static ENTREG_ALWAYS_INLINE_ const entreg_table_ *entreg_table_of_(const entreg_pool *pool) {
    entreg_require_abi_();
    return (const entreg_table_ *)(const void *)pool;
}

static ENTREG_ALWAYS_INLINE_ uint32_t *entreg_words_of_(const entreg_pool *pool) {
    entreg_require_abi_();
    return (uint32_t *)((uintptr_t)pool + ENTREG_WORDS_OFFSET_);
}

/* Knowing this, the compiler merges the caller's test for NULL with the test of the word. */
static ENTREG_ALWAYS_INLINE_ void *entreg_not_null_(char *payload) {
    if (!payload) {
        ENTREG_UNREACHABLE_();
    }
    return payload;
}

ENTREG_END_
#endif
