/* The pages of a pool's arrays that have an element for each slot. The pool keeps one bit for each
 * page of its arena, and taking a slot sets the bits of its pages. A trim discards only pages whose
 * bit is set. The same list of arrays serves the sanitizers. */
#ifndef ENTREG_PAGES_H
#define ENTREG_PAGES_H

#include "base/arena.h"
#include "slots/word.h"

struct requests;

/* What a free slot's element holds. */
enum free_contents {
    ANY_CONTENTS, /* a payload or a column, which a spawn fills */
    ZEROES        /* a feature's table */
};

struct slot_array {
    char *data;
    size_t stride;
    enum free_contents contents;
    const struct requests *unseen; /* the slots whose element the tick will still visit, or NULL */
};

enum { MAX_FEATURE_TABLES = 6 };

struct pages {
    const entreg_config *config; /* the registry's */
    struct arena arena;          /* the pool's */
    uint32_t capacity;
    bool prefault, huge;

    struct slot_array *arrays;
    uint32_t array_count;
    uint32_t page_shift;
    atomic64 *touched; /* for each page of the arena, whether it was used since its last discard */
    _Alignas(CACHE_LINE) atomic64 touched_pages;
    atomic64 root_bands; /* a bit for each band of slots that LeakSanitizer searches */
};

/* Pages are numbered from the one that holds the start of the arena. The end is not included. */
struct page_range {
    size_t first, end;
};

static inline size_t page_bytes(const struct pages *pages) {
    return (size_t)1 << pages->page_shift;
}

static inline char *page_address(const struct pages *pages, size_t page) {
    return pages->arena.memory +
           (page * page_bytes(pages) - (uintptr_t)pages->arena.memory % page_bytes(pages));
}

/** The pages that lie wholly between two addresses. */
struct page_range er_whole_pages(const struct pages *pages, const void *begin, const void *end);

/** Call it before any er_pages_add. */
void er_pages_carve_first(struct pages *pages, struct arena *arena, uint32_t columns);

/** Lists an array. It does nothing if `data` is NULL or `stride` is 0. */
void er_pages_add(struct pages *pages, struct slot_array array);

/** Call it when the rest of the arena is carved. The memory that it carves need not be zeroed. */
void er_pages_carve_last(struct pages *pages, struct arena *arena);

/** Starts to fetch the elements of slots that spawns are about to use. A new entity often gets a
 *  zone or a parent at once, so that includes the tables that take requests. */
void er_prefetch_slots(const struct pages *pages, const uint32_t *indexes, uint32_t count);

/** Records that the slots' pages are about to be used. */
void er_pages_touch(struct pages *pages, struct slot_mask mask);

/** The same for a part of one array. */
void er_pages_touch_bytes(struct pages *pages, const char *begin, size_t bytes);

/** The bytes of the touched pages, and of the slot words below `extent`. */
uint64_t er_touched_bytes(const struct pages *pages, uint32_t extent);

bool er_can_discard(const struct pages *pages, enum free_contents contents);

/** Gives pages back to the system, and returns whether it could. Nobody may be using them. */
bool er_discard(struct pages *pages, struct page_range range, enum free_contents contents);

/** The same for the whole pages between two addresses, whose contents do not matter. */
void er_discard_between(struct pages *pages, const void *begin, const void *end);

/** Poisons or unpoisons the payloads and columns of some slots, for AddressSanitizer. */
void er_set_poison(const struct pages *pages, uint32_t first, uint32_t count, bool poisoned);

/** Makes LeakSanitizer stop searching the payloads and columns, until they are touched again. */
void er_remove_leak_roots(struct pages *pages);

#endif
