/* The bitmap of taken slots. It decides who owns a free slot that is in no log: the thread that
 * changes its bit from 0 to 1. A bitmap has no ABA problem, and it does not record the order of
 * frees, so that order cannot affect a replay or a snapshot.
 *
 * A segment is the 512 slots of one cache line of the bitmap. Two summaries let searches skip the
 * full segments, and passes skip the empty ones. */
#ifndef ENTREG_TAKEN_H
#define ENTREG_TAKEN_H

#include "base/summary.h"
#include "slots/word.h"

enum { SEGMENT_GROUPS = 8, SEGMENT_SLOTS = SEGMENT_GROUPS * GROUP_SLOTS };

struct taken {
    atomic64 *groups;     /* a slot's bit is clear if it is free, and in no cache, log or lane */
    atomic64 *used;       /* a bit for each group in which any slot has been used or taken */
    struct summary full;  /* the segments with no free unfixed slot */
    struct summary empty; /* the segments in which no entity can be */
    _Alignas(CACHE_LINE) atomic64 extent; /* every slot ever used lies below this */
};

struct slot_table;

/** A group's word of the bitmap. Every slot that is in use has its bit set, but so do some free
 *  ones. */
static inline uint64_t taken_in(const struct taken *taken, uint32_t group) {
    return sync_load(&taken->groups[group], RELAXED);
}

/** It takes next to no time for groups that were never used, however far out the extent is. */
#define FOR_EACH_USED_GROUP(group, table)                                                          \
    FOR_EACH_BIT(group, (table)->taken.used, divide_up(extent_of(table), GROUP_SLOTS), RELAXED)

void er_taken_carve(struct slot_table *table, struct arena *arena);

/** Makes every slot free and unused. No other call may overlap it. */
void er_taken_reset(struct slot_table *table);

/** Marks slots as taken, and their group as used even if there are none. No other call may overlap
 *  it. */
void er_taken_restore(struct slot_table *table, struct slot_mask mask);

/** The slots of a group that are free, unfixed, and below the capacity. */
uint64_t er_free_in(const struct slot_table *table, uint32_t group);

/** Tries to take the slots in `mask` for new entities, and returns the bits of those that it
 *  got. */
uint64_t er_try_take(struct slot_table *table, struct slot_mask mask);

/** The same, for a caller that will put no entity there, and will free them again. */
uint64_t er_try_borrow(struct slot_table *table, struct slot_mask mask);

/** Takes the lowest free unfixed slots of one group, at most `want` of them. */
struct slot_mask er_take_in(struct slot_table *table, uint32_t group, uint32_t want);

/** Frees slots that the caller owns, and returns their group's bits from just before. The caller
 *  must then call taken_after_free. */
static ALWAYS_INLINE uint64_t taken_free(const struct taken *taken, struct slot_mask mask) {
    /* We own these bits and they are set, so this clears them. [free] The release pairs with
     * er_try_borrow. [summary] needs the rest. */
    return sync_sub(&taken->groups[mask.group], mask.bits, SEQ_CST);
}

/** Records that a segment is empty, if it is. */
void er_check_empty(const struct taken *taken, uint32_t segment);

static ALWAYS_INLINE void taken_after_free(const struct taken *taken, struct slot_mask mask,
                                           uint64_t were_taken) {
    summary_invalidate(&taken->full, mask.group / SEGMENT_GROUPS);
    if (UNLIKELY(were_taken == mask.bits)) {
        er_check_empty(taken, mask.group / SEGMENT_GROUPS);
    }
}

/** Records that a segment is full, if it is. */
void er_check_full(const struct slot_table *table, uint32_t segment);

/** The first segment from `first` on that may have a free unfixed slot, or `end`. */
static inline uint32_t skip_full(const struct taken *taken, uint32_t first, uint32_t end) {
    return er_summary_skip(&taken->full, first, end);
}

/** The taken slots of the first group that has any from slot `first` up to `end`. There are no bits
 *  if there is none. */
struct slot_mask er_next_taken(const struct slot_table *table, uint32_t first, uint32_t end);

#define FOR_EACH_TAKEN_GROUP(mask, table)                                                          \
    for (struct slot_mask mask = er_next_taken(table, 0, UINT32_MAX); (mask).bits != 0;            \
         (mask) = er_next_taken(table, ((mask).group + 1) * GROUP_SLOTS, UINT32_MAX))

/** The same, one slot at a time. It returns NO_SLOT at the end. */
static inline uint32_t next_taken_slot(const struct slot_table *table, uint32_t first) {
    struct slot_mask mask = er_next_taken(table, first, UINT32_MAX);
    return mask.bits != 0 ? mask_pop(&mask) : NO_SLOT;
}

#define FOR_EACH_TAKEN_SLOT(index, table)                                                          \
    for (uint32_t(index) = 0; ((index) = next_taken_slot(table, index)) != NO_SLOT; (index)++)

/** Checks the bitmap against the extent, and the summaries against the bitmap. */
void er_taken_validate(const struct slot_table *table, const char **problem);

#endif
