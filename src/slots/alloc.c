/* Everything here is a hint about where to search. Hints are relaxed and may be wrong, because the
 * last search reads the bitmap itself.
 *
 * Each segment belongs to a shard, so that workers write different lines of the bitmap, the words
 * and the payloads. Segments are *opened* in rising order, and memory beyond them is untouched.
 *
 * One atomic operation can take all the free slots of a group. But deaths are scattered, so a group
 * that is reused at once would yield only one slot. So a free marks a segment as reusable only when
 * it brings one of the segment's groups up to REUSABLE_FROM free slots, or up to one if every
 * segment is open. A search removes the mark, and goes through the segment from end to end. */
#include "slots/alloc.h"

enum { REUSABLE_FROM = 12 };

#define NO_SEGMENT UINT32_MAX

void er_alloc_carve(struct slot_alloc *alloc, struct slot_table *table, struct arena *arena,
                    uint32_t shards) {
    const uint32_t segments = segment_count(table);
    alloc->table = table;
    alloc->shard_count = shards;
    alloc->segment_owners = carve(arena, segments, sizeof *alloc->segment_owners);
    alloc->reusable_words = divide_up(segments, RECORD_ALIGN * 8) * (RECORD_ALIGN / 8);
    alloc->reusable = carve(arena, (uint64_t)shards * alloc->reusable_words, sizeof(atomic64));
    alloc->shards = carve(arena, shards, sizeof *alloc->shards);
}

/* ---- Freeing ---- */

static atomic64 *reusable_of(const struct slot_alloc *alloc, size_t shard) {
    return &alloc->reusable[shard * alloc->reusable_words];
}

static void set_reusable(struct slot_alloc *alloc, uint32_t segment) {
    const uint32_t owner = shard_of_slot(alloc, segment * SEGMENT_SLOTS);
    bitmap_add(reusable_of(alloc, owner), segment, RELAXED);
    bitmap_add(&alloc->shards[owner].any_reusable, 0, RELAXED);
}

static ALWAYS_INLINE void after_free(struct slot_alloc *alloc, struct slot_mask mask,
                                     uint64_t were_taken) {
    ASSERT(alloc->table->config, (mask.bits & ~were_taken) == 0, "a slot is freed twice");
    taken_after_free(&alloc->table->taken, mask, were_taken);
    if (!is_lockstep(alloc->table)) { /* Lanes use no hints. */
        const uint64_t below = sync_load(&alloc->reusable_from, RELAXED) - 1;
        if (below - count_bits(~were_taken) < count_bits(mask.bits)) { /* It has just got there. */
            set_reusable(alloc, mask.group / SEGMENT_GROUPS);
        }
    }
}

void er_alloc_free(struct slot_alloc *alloc, struct slot_mask mask) {
    after_free(alloc, mask, taken_free(&alloc->table->taken, mask));
}

static ALWAYS_INLINE void free_all(struct slot_alloc *alloc, const uint32_t *indexes,
                                   uint32_t count) {
    const struct taken *taken = &alloc->table->taken;
    struct slot_mask masks[1 + MAX_FREED]; /* The first is in no group. */
    struct slot_mask last = {0, UINT32_MAX};
    uint32_t used = 0;
    for (uint32_t at = 0; at < count; at++) {
        const struct slot_mask slot = mask_of(indexes[at]);
        const uint32_t is_new = slot.group != last.group;
        used += is_new;
        last = (struct slot_mask){(last.bits & (is_new - UINT64_C(1))) | slot.bits, slot.group};
        masks[used] = last;
        PREFETCH_TO_WRITE(&taken->groups[slot.group]);
    }
    /* Atomic operations are fastest back to back, so the rest has a loop of its own. */
    uint64_t were_taken[1 + MAX_FREED];
    for (uint32_t at = 1; at <= used; at++) {
        were_taken[at] = taken_free(taken, masks[at]);
    }
    for (uint32_t at = 1; at <= used; at++) {
        after_free(alloc, masks[at], were_taken[at]);
    }
}

void er_alloc_free_all(struct slot_alloc *alloc, const uint32_t *indexes, uint32_t count) {
    WITH_OR_WITHOUT_SANITIZER(free_all(alloc, indexes, count));
}

/* ---- Choosing a segment ---- */

/** The segment of the shard's last find, or 0. */
static uint32_t current_segment(const struct slot_alloc *alloc, uint32_t shard) {
    const uint64_t cursor = sync_load(&alloc->shards[shard].cursor, RELAXED);
    return cursor != OPTIONAL_NONE ? (uint32_t)from_optional(cursor) / SEGMENT_GROUPS : 0;
}

/** Removes and returns the shard's first reusable segment after the segment `previous`, wrapping
 *  round, or returns NO_SEGMENT. */
static uint32_t pop_reusable(struct slot_alloc *alloc, uint32_t shard, uint32_t previous) {
    if (!flag_is_set(&alloc->shards[shard].any_reusable)) {
        return NO_SEGMENT;
    }
    atomic64 *reusable = reusable_of(alloc, shard);
    const uint32_t end = segments_opened(alloc);
    uint32_t segment = bitmap_next(reusable, previous + 1, end, RELAXED);
    segment = segment < end ? segment : bitmap_next(reusable, 0, end, RELAXED);
    if (segment >= end) {
        sync_store(&alloc->shards[shard].any_reusable, 0, RELAXED);
        return NO_SEGMENT;
    }
    bitmap_remove(reusable, segment, RELAXED);
    return segment;
}

/** Once every segment is open, there is no new one to turn to, so a single free slot makes a
 *  segment reusable. */
static void update_threshold(struct slot_alloc *alloc) {
    sync_store(&alloc->reusable_from,
               segments_opened(alloc) < segment_count(alloc->table) ? REUSABLE_FROM : 1, RELAXED);
}

/** A segment may have entities before it is opened, after a restore or a trim. This skips the full
 *  ones. */
static uint32_t open_segment(struct slot_alloc *alloc, uint32_t limit) {
    const uint32_t count = segment_count(alloc->table);
    for (uint32_t opened; (opened = segments_opened(alloc)) < min_u32(limit, count);) {
        const uint32_t segment = skip_full(&alloc->table->taken, opened, count - 1);
        if (sync_cas(&alloc->segments_opened, opened, segment + 1, RELAXED)) {
            if (segment + 1 == count) {
                update_threshold(alloc);
            }
            return segment;
        }
    }
    return NO_SEGMENT;
}

/** The most segments that may be open before a shard looks for other shards' slots. */
static uint32_t segment_limit(const struct slot_alloc *alloc) {
    const uint64_t peak = sync_load(&alloc->peak_taken, RELAXED);
    /* One extra segment lets a second worker have one of its own when the population is small. */
    return (uint32_t)((alloc->table->fixed_slots + peak + peak / 5) / SEGMENT_SLOTS) + 2;
}

void er_alloc_lower_peak(struct slot_alloc *alloc, uint32_t in_use) {
    sync_store(&alloc->peak_taken, in_use, RELAXED);
    const uint32_t opened = segments_opened(alloc);
    const uint32_t limit = segment_limit(alloc);
    if (opened > limit && sync_cas(&alloc->segments_opened, opened, limit, RELAXED)) {
        update_threshold(alloc);
    }
}

/* ---- Searching ---- */

/** Takes slots from the first group that has any free, from `group` to the end of its segment. */
static struct slot_mask search_segment(struct slot_alloc *alloc, uint32_t home, uint32_t group,
                                       uint32_t want) {
    struct slot_mask mask;
    do {
        mask = er_take_in(alloc->table, group, want);
    } while (mask.bits == 0 && ++group % SEGMENT_GROUPS != 0);
    if (mask.bits != 0) {
        sync_store(&alloc->shards[home].cursor, to_optional(group), RELAXED);
    }
    return mask;
}

/** Makes a segment the shard's own, and searches it. */
static struct slot_mask adopt_segment(struct slot_alloc *alloc, uint32_t home, uint32_t segment,
                                      uint32_t want) {
    sync_store32(&alloc->segment_owners[segment], home, RELAXED);
    return search_segment(alloc, home, segment * SEGMENT_GROUPS, want);
}

/** Searches the segments from `first` up to `end`, and records the full ones for the next time. */
static struct slot_mask search_segments(struct slot_alloc *alloc, uint32_t home, uint32_t first,
                                        uint32_t end, uint32_t want) {
    for (uint32_t segment = first; (segment = skip_full(&alloc->table->taken, segment, end)) < end;
         segment++) {
        const struct slot_mask mask = search_segment(alloc, home, segment * SEGMENT_GROUPS, want);
        if (mask.bits != 0) {
            return mask;
        }
        er_check_full(alloc->table, segment);
    }
    return (struct slot_mask){0};
}

struct slot_mask er_alloc_take_own(struct slot_alloc *alloc, uint32_t home, uint32_t want) {
    const uint64_t cursor = sync_load(&alloc->shards[home].cursor, RELAXED);
    const uint32_t previous = current_segment(alloc, home);
    struct slot_mask mask = {0};
    if (cursor != OPTIONAL_NONE && previous < segments_opened(alloc)) {
        mask = search_segment(alloc, home, (uint32_t)from_optional(cursor), want);
    }
    for (uint32_t segment;
         mask.bits == 0 && (segment = pop_reusable(alloc, home, previous)) != NO_SEGMENT;) {
        mask = search_segment(alloc, home, segment * SEGMENT_GROUPS, want);
    }
    return mask;
}

struct slot_mask er_alloc_take_new(struct slot_alloc *alloc, uint32_t home, uint32_t want,
                                   bool must) {
    const uint32_t limit = must ? UINT32_MAX : segment_limit(alloc);
    struct slot_mask mask = {0};
    for (uint32_t segment;
         mask.bits == 0 && (segment = open_segment(alloc, limit)) != NO_SEGMENT;) {
        mask = adopt_segment(alloc, home, segment, want);
    }
    return mask;
}

struct slot_mask er_alloc_take_any(struct slot_alloc *alloc, uint32_t home, uint32_t want) {
    const uint32_t previous = current_segment(alloc, home);
    struct slot_mask mask = {0};
    for (uint32_t step = 1; mask.bits == 0 && step < alloc->shard_count;) {
        const uint32_t segment = pop_reusable(alloc, (home + step) % alloc->shard_count, previous);
        if (segment != NO_SEGMENT) {
            mask = adopt_segment(alloc, home, segment, want);
        } else {
            step++;
        }
    }
    const uint32_t end = segments_opened(alloc);
    const uint32_t first = alloc->table->fixed_slots / SEGMENT_SLOTS;
    const uint32_t start = min_u32(max_u32(previous + 1, first), end);
    mask = mask.bits != 0 ? mask : search_segments(alloc, home, start, end, want);
    return mask.bits != 0 ? mask : search_segments(alloc, home, first, start, want);
}

/* ---- Starting again ---- */

/** It reads first, so that it takes no page that was never written. */
static void zero_words(atomic64 *words, uint32_t count) {
    for (uint32_t at = 0; at < count; at++) {
        if (sync_load(&words[at], RELAXED) != 0) {
            sync_store(&words[at], 0, RELAXED);
        }
    }
}

void er_alloc_forget_hints(struct slot_alloc *alloc) {
    const uint32_t words = divide_up(extent_of(alloc->table), SEGMENT_SLOTS * 64);
    for (uint32_t shard = 0; words != 0 && shard < alloc->shard_count; shard++) {
        zero_words(&alloc->shards[shard].cursor, 1);
        zero_words(&alloc->shards[shard].any_reusable, 1);
        zero_words(reusable_of(alloc, shard), words);
    }
}

void er_alloc_rebuild_hints(struct slot_alloc *alloc, uint32_t home) {
    const struct slot_table *table = alloc->table;
    uint32_t done = NO_SEGMENT;
    FOR_EACH_USED_GROUP(group, table) {
        if (group / SEGMENT_GROUPS != done) {
            done = group / SEGMENT_GROUPS;
            sync_store32(&alloc->segment_owners[done], home, RELAXED);
            er_check_full(table, done);
        }
    }
    /* Segments count as opened up to the first that has no taken slot. Otherwise one slot that
     * entreg_reserve_at chose far out would spread later spawns over all the slots below it. */
    uint32_t segment = table->fixed_slots / SEGMENT_SLOTS;
    for (; segment * SEGMENT_SLOTS < extent_of(table); segment++) {
        uint64_t any_taken = 0;
        uint64_t any_free = 0;
        for (uint32_t step = 0; step < SEGMENT_GROUPS; step++) {
            any_taken |= taken_in(&table->taken, segment * SEGMENT_GROUPS + step);
            any_free |= er_free_in(table, segment * SEGMENT_GROUPS + step);
        }
        if (any_taken == 0) {
            break;
        }
        if (any_free != 0) {
            set_reusable(alloc, segment);
        }
    }
    sync_store(&alloc->segments_opened, segment, RELAXED);
    sync_store(&alloc->peak_taken, 0, RELAXED);
    update_threshold(alloc);
}
