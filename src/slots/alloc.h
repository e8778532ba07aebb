/* The slot allocator: it chooses where in the bitmap a worker takes free slots, and keeps workers
 * apart. Each function that takes returns from 1 to `want` slots of one group, or none. All are
 * lock-free. */
#ifndef ENTREG_ALLOC_H
#define ENTREG_ALLOC_H

#include "slots/table.h"

struct alloc_shard {
    _Alignas(RECORD_ALIGN) atomic64 cursor; /* to_optional: the group of its last find */
    atomic64 any_reusable;                  /* 0 if its bitmap of reusable segments was empty */
};

struct slot_alloc {
    struct slot_table *table;
    atomic32 *segment_owners; /* for each segment, the number of its shard */
    atomic64 *reusable;       /* for each shard, a bitmap of its segments that are worth a search */
    uint32_t reusable_words;  /* the length of each of those bitmaps */
    uint32_t shard_count;
    struct alloc_shard *shards;
    atomic64 reusable_from; /* a segment is reusable once one group has this many free slots */

    _Alignas(CACHE_LINE) atomic64 segments_opened; /* spawns use only the segments below this */
    atomic64 peak_taken;                           /* the most slots that were in use at once */
};

static inline uint32_t segments_opened(const struct slot_alloc *alloc) {
    return (uint32_t)sync_load(&alloc->segments_opened, RELAXED);
}

static inline uint32_t shard_of_slot(const struct slot_alloc *alloc, uint32_t index) {
    return sync_load32(&alloc->segment_owners[index / SEGMENT_SLOTS], RELAXED);
}

void er_alloc_carve(struct slot_alloc *alloc, struct slot_table *table, struct arena *arena,
                    uint32_t shards);

/** Call it before the bitmap is reset. No other call may overlap it. */
void er_alloc_forget_hints(struct slot_alloc *alloc);

/** Rebuilds the search hints from the bitmap, and gives all segments to the shard `home`. No other
 *  call may overlap it. */
void er_alloc_rebuild_hints(struct slot_alloc *alloc, uint32_t home);

/** Announces that `in_use` slots are about to be in use, so that segments may be opened for
 *  them. */
static inline void alloc_raise_peak(struct slot_alloc *alloc, uint32_t in_use) {
    sync_raise(&alloc->peak_taken, in_use);
}

/** Forgets the peak, so that later spawns use only as many of the lowest segments as they need. */
void er_alloc_lower_peak(struct slot_alloc *alloc, uint32_t in_use);

/** Takes from the rest of the shard's current segment, and then from its reusable ones. */
struct slot_mask er_alloc_take_own(struct slot_alloc *alloc, uint32_t home, uint32_t want);

/** Opens segments for the shard. Unless it `must`, it opens one only while the open ones have at
 *  most a fifth more slots than were ever in use at once. That bounds resident memory, however the
 *  population moves between workers. */
struct slot_mask er_alloc_take_new(struct slot_alloc *alloc, uint32_t home, uint32_t want,
                                   bool must);

/** Takes over another shard's reusable segment, or else takes any free slot of an open segment. */
struct slot_mask er_alloc_take_any(struct slot_alloc *alloc, uint32_t home, uint32_t want);

/** Frees slots that the caller owns, and whose words are FREE. */
void er_alloc_free(struct slot_alloc *alloc, struct slot_mask mask);

enum { MAX_FREED = 64 };

/** The same for at most MAX_FREED indexes. Neighbours share one atomic operation. */
void er_alloc_free_all(struct slot_alloc *alloc, const uint32_t *indexes, uint32_t count);

#endif
