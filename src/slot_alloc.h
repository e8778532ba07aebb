/* The slot allocator: it chooses where a worker takes its free slots, and keeps workers apart. */
#ifndef ENTREG_SLOT_ALLOC_H
#define ENTREG_SLOT_ALLOC_H

#include "ready.h"
#include "taken.h"

struct alloc_shard {
    _Alignas(
        RECORD_ALIGN) atomic64 cursor; /* to_optional: the group in which it last found a slot */
    atomic64 any_reusable;             /* 0 if its bitmap of reusable segments was found empty */
};

struct slot_alloc {
    atomic64 *segment_owners; /* for each segment, the number of its shard */
    atomic64 *reusable;       /* for each shard, a bitmap of its segments that are worth a search */
    uint32_t reusable_words;  /* the length of each of those bitmaps */
    struct alloc_shard *shards;
    atomic64 reusable_from; /* a segment is reusable once one group has this many free slots */

    _Alignas(CACHE_LINE) atomic64 segments_opened; /* spawns use only the segments below this */
    atomic64 peak_taken; /* the most slots in use at once, as er_alloc_expect saw it */
};

/* Free slots that one worker has taken, and can use with no atomic operation. They are either from
 * a ready list or from the bitmap. */
struct slot_cache {
    struct ready_slots ready;
    struct slot_mask mask;
    uint32_t refill_size; /* how many slots the last refill in this section asked for */
};

static ALWAYS_INLINE bool slot_cache_is_empty(const struct slot_cache *cache) {
    return cache->ready.list.length == 0 && cache->mask.bits == 0;
}

void er_alloc_carve(entreg_pool *pool, struct arena *arena);

/** Rebuilds the search hints from the bitmap, and gives all segments to the shard `home`. No
 *  other call may overlap it. */
void er_alloc_rebuild_hints(entreg_pool *pool, uint32_t home);

/** Forgets the peak of the population, so that later spawns use only as many of the lowest segments
 *  as they need. */
void er_alloc_forget_peak(entreg_pool *pool);

/** Puts at least one slot in the worker's empty cache, unless none is free outside other caches.
 *  The caller is about to use `needed` slots. It is lock-free. */
bool er_alloc_refill(const entreg_worker *worker, entreg_pool *pool, uint32_t needed);

/** Frees the slots in a cache. */
void er_alloc_flush(entreg_pool *pool, struct slot_cache *cache);

/** Announces that `count` more slots are about to be taken, by raising peak_taken so that segments
 *  may be opened for them. It returns false, and changes nothing, if fewer are free. */
bool er_alloc_expect(entreg_pool *pool, uint32_t count);

/** Takes one given slot, fixed or not, if it is free and in no other worker's cache. */
bool er_alloc_take_slot(entreg_pool *pool, struct slot_cache *cache, uint32_t index);

enum { MAX_MASKS_FREED = 64 };

/** Frees slots that the caller owns and whose words are FREE. It is lock-free. */
void er_alloc_free(entreg_pool *pool, struct slot_mask mask);
void er_alloc_free_many(entreg_pool *pool, const struct slot_mask *masks, uint32_t count);

#endif
