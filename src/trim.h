/* Trimming: giving the system the pages that only free slots use.
 *
 * A pool lists its arrays that have an element for each slot, and keeps one bit for each page of
 * its arena. Taking a slot sets the bits of its pages. A trim looks at the pages whose bit is set.
 * It *borrows* all the slots of a run of such pages from the bitmap of taken slots, as a spawn
 * would, discards the pages, and frees the slots again. So no spawn can be using a page that is
 * discarded, and [free] orders the discard before the slots' next use. A trim counts no event, so
 * it cannot make the pool seem full. */
#ifndef ENTREG_TRIM_H
#define ENTREG_TRIM_H

#include "arena.h"
#include "slot.h"

/* What a free slot's element holds. */
enum free_contents {
    ANY_CONTENTS, /* a payload or a column, which a spawn fills */
    ZEROES        /* a feature's table, once the tick has seen the slot's last death */
};

struct slot_array {
    char *data;
    size_t stride;
    enum free_contents contents;
};

enum { MAX_FEATURE_TABLES = 5 };

struct trim {
    struct slot_array *arrays;
    uint32_t array_count;
    uint32_t page_shift;
    atomic64 *touched; /* for each page of the arena, whether it was used since its last discard */
    _Alignas(CACHE_LINE) atomic64 touched_pages;
    atomic64 trimming;   /* a flag */
    atomic64 root_bands; /* a bit for each band of slots that LeakSanitizer searches */
};

/** Call it before any er_trim_add. */
void er_trim_carve_first(entreg_pool *pool, struct arena *arena);

/** Lists an array. It does nothing if `data` is NULL or `stride` is 0. */
void er_trim_add(entreg_pool *pool, void *data, size_t stride, enum free_contents contents);

/** Call it when the rest of the arena is carved. The memory that it carves need not be zeroed. */
void er_trim_carve_last(entreg_pool *pool, struct arena *arena);

/** Records that the slots' pages are about to be used. */
void er_trim_touch(entreg_pool *pool, struct slot_mask mask);

/** Makes LeakSanitizer stop searching the payloads and columns, until they are touched again. */
void er_remove_leak_roots(entreg_pool *pool);

uint64_t er_touched_bytes(const entreg_pool *pool);

/** A deterministic tick must not refill the lanes while slots are borrowed. This returns false if a
 *  trim is under way, and otherwise makes trims do nothing until er_allow_trims. */
bool er_try_exclude_trims(entreg_registry *registry);
void er_allow_trims(entreg_registry *registry);

/** Discards the whole pages between two addresses, whose contents nobody needs. */
void er_discard_between(const entreg_pool *pool, void *begin, void *end);

/** Poisons or unpoisons the payloads and columns of some slots, for AddressSanitizer. */
void er_set_poison(const entreg_pool *pool, uint32_t first, uint32_t count, bool poisoned);

#endif
