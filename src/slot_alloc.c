/* Everything here is a hint about where to search. Hints are relaxed and may be wrong, because a
 * search reads the ready lists and the bitmap themselves before it gives up.
 *
 * Each segment belongs to a shard, so that workers write different lines of the bitmap, the words
 * and the payloads.
 *
 * One atomic operation can take all the free slots of a group. But deaths are scattered, so a group
 * that is reused at once would yield only one slot. So a free marks a segment as reusable only when
 * it brings one of the segment's groups up to REUSABLE_FROM free slots, or up to one if every
 * segment is open. A search removes the mark, and goes through the segment from end to end.
 *
 * Segments are *opened* in rising order, and memory beyond them is untouched. A worker tries, in
 * this order:
 *  1. its shard's ready lists;
 *  2. the rest of its shard's current segment, and then the shard's reusable ones, in rotation;
 *  3. a new segment, if the open ones have at most a fifth more slots than were ever in use at
 *     once;
 *  4. another shard's reusable segment, which then becomes its own;
 *  5. any ready list, and then any free slot of an open segment;
 *  6. a new segment, despite the limit.
 * The limit in step 3 bounds resident memory, however the population moves between workers. */
#include "slot_table.h"

enum { REUSABLE_FROM = 12, FIRST_REFILL = 4 };

#define NO_SEGMENT UINT32_MAX

static uint32_t segments_opened(const entreg_pool *pool) {
    return (uint32_t)sync_load(&pool->alloc.segments_opened, RELAXED);
}

void er_alloc_carve(entreg_pool *pool, struct arena *arena) {
    struct slot_alloc *alloc = &pool->alloc;
    const uint32_t segments = segment_count(pool);
    alloc->segment_owners = carve(arena, segments, sizeof(atomic64));
    alloc->reusable_words = divide_up(segments, RECORD_ALIGN * 8) * (RECORD_ALIGN / 8);
    alloc->reusable =
        carve(arena, (uint64_t)pool->config.shards * alloc->reusable_words, sizeof(atomic64));
    alloc->shards = carve(arena, pool->config.shards, sizeof *alloc->shards);
}

/* ---- Freeing ---- */

static atomic64 *reusable_of(const entreg_pool *pool, uint64_t shard) {
    return &pool->alloc.reusable[shard * pool->alloc.reusable_words];
}

static void set_reusable(entreg_pool *pool, uint32_t segment) {
    const uint64_t owner = sync_load(&pool->alloc.segment_owners[segment], RELAXED);
    bitmap_add(reusable_of(pool, owner), segment, RELAXED);
    bitmap_add(&pool->alloc.shards[owner].any_reusable, 0, RELAXED);
}

static ALWAYS_INLINE void after_free(entreg_pool *pool, struct slot_mask mask,
                                     uint64_t were_taken) {
    taken_after_free(pool, &pool->taken, mask, were_taken);
    const uint64_t threshold = sync_load(&pool->alloc.reusable_from, RELAXED);
    const uint64_t were_free = count_bits(~were_taken);
    const uint64_t freed = (mask.bits & (mask.bits - 1)) == 0 ? 1 : count_bits(mask.bits);
    if (threshold - 1 - were_free < freed) { /* were_free < threshold <= were_free + freed */
        set_reusable(pool, mask.group / SEGMENT_GROUPS);
    }
}

void er_alloc_free(entreg_pool *pool, struct slot_mask mask) {
    after_free(pool, mask, taken_free(&pool->taken, mask));
}

void er_alloc_free_many(entreg_pool *pool, const struct slot_mask *masks, uint32_t count) {
    /* Atomic operations are fastest back to back, so the rest has a loop of its own. */
    uint64_t were_taken[MAX_MASKS_FREED];
    for (uint32_t at = 0; at < count; at++) {
        were_taken[at] = taken_free(&pool->taken, masks[at]);
    }
    for (uint32_t at = 0; at < count; at++) {
        after_free(pool, masks[at], were_taken[at]);
    }
}

/* ---- Choosing a segment ---- */

/** Removes and returns the shard's first reusable segment after the segment `previous`, wrapping
 *  round, or returns NO_SEGMENT. */
static uint32_t pop_reusable(entreg_pool *pool, uint32_t shard, uint32_t previous) {
    if (!flag_is_set(&pool->alloc.shards[shard].any_reusable)) {
        return NO_SEGMENT;
    }
    atomic64 *reusable = reusable_of(pool, shard);
    const uint32_t end = segments_opened(pool);
    uint32_t segment = bitmap_next(reusable, previous + 1, end, RELAXED);
    segment = segment < end ? segment : bitmap_next(reusable, 0, end, RELAXED);
    if (segment >= end) {
        sync_store(&pool->alloc.shards[shard].any_reusable, 0, RELAXED);
        return NO_SEGMENT;
    }
    bitmap_remove(reusable, segment, RELAXED);
    return segment;
}

static uint32_t steal_reusable(entreg_pool *pool, uint32_t home, uint32_t previous) {
    const uint32_t shards = shards_in_use(pool);
    uint32_t segment = NO_SEGMENT;
    for (uint32_t step = 1; step < shards && segment == NO_SEGMENT; step++) {
        segment = pop_reusable(pool, (home + step) % shards, previous);
    }
    return segment;
}

/** Once every segment is open, there is no new one to turn to, so a single free slot makes a
 *  segment reusable. */
static void update_threshold(entreg_pool *pool) {
    sync_store(&pool->alloc.reusable_from,
               segments_opened(pool) < segment_count(pool) ? REUSABLE_FROM : 1, RELAXED);
}

/** A segment may have entities before it is opened, after a restore or a trim. This skips the full
 *  ones. */
static uint32_t open_segment(entreg_pool *pool) {
    const uint32_t count = segment_count(pool);
    for (uint32_t opened; (opened = segments_opened(pool)) < count;) {
        const uint32_t segment = er_skip_full(pool, opened, count - 1);
        if (sync_cas(&pool->alloc.segments_opened, opened, segment + 1, RELAXED)) {
            if (segment + 1 == count) {
                update_threshold(pool);
            }
            return segment;
        }
    }
    return NO_SEGMENT;
}

bool er_alloc_expect(entreg_pool *pool, uint32_t count) {
    const uint32_t free_count = er_count_slots(pool).free;
    if (free_count >= count) {
        sync_raise(&pool->alloc.peak_taken, pool->unfixed_slots - free_count + count);
    }
    return free_count >= count;
}

/** The most segments that may be open before a shard looks for other shards' slots. */
static uint32_t segment_limit(const entreg_pool *pool) {
    const uint64_t peak = sync_load(&pool->alloc.peak_taken, RELAXED);
    /* One extra segment lets a second worker have one of its own when the population is small. */
    return (uint32_t)((pool->config.fixed_slots + peak + peak / 5) / SEGMENT_SLOTS) + 2;
}

void er_alloc_forget_peak(entreg_pool *pool) {
    sync_store(&pool->alloc.peak_taken, pool->unfixed_slots - er_count_slots(pool).free, RELAXED);
    const uint32_t opened = segments_opened(pool);
    const uint32_t limit = segment_limit(pool);
    if (opened > limit && sync_cas(&pool->alloc.segments_opened, opened, limit, RELAXED)) {
        update_threshold(pool);
    }
}

/* ---- Searching ---- */

/** Takes slots from the first group that has any free, from `group` to the end of its segment. */
static struct slot_mask search_segment(entreg_pool *pool, struct alloc_shard *shard, uint32_t group,
                                       uint32_t want) {
    struct slot_mask mask;
    do {
        mask = er_take_in(pool, group, want);
    } while (mask.bits == 0 && ++group % SEGMENT_GROUPS != 0);

    const uint64_t previous = from_optional(sync_load(&shard->cursor, RELAXED));
    if (mask.bits != 0 && previous != group) {
        sync_store(&shard->cursor, to_optional(group), RELAXED);
        /* Prefetch one group ahead, and this group too unless the previous search did. */
        if (group % SEGMENT_GROUPS == 0 || previous + 1 != group) {
            prefetch_slots(pool, mask);
        }
        if ((group + 1) % SEGMENT_GROUPS != 0) {
            prefetch_slots(pool, (struct slot_mask){er_free_in(pool, group + 1), group + 1});
        }
    }
    return mask;
}

/** Searches the segments from `first` up to `end`, and records the full ones for the next time. */
static struct slot_mask search_segments(entreg_pool *pool, struct alloc_shard *shard,
                                        uint32_t first, uint32_t end, uint32_t want) {
    for (uint32_t segment = first; (segment = er_skip_full(pool, segment, end)) < end; segment++) {
        const struct slot_mask mask = search_segment(pool, shard, segment * SEGMENT_GROUPS, want);
        if (mask.bits != 0) {
            return mask;
        }
        er_check_full(pool, segment);
    }
    return (struct slot_mask){0};
}

/** Slots beyond the opened segments are spilled, so that spawns go low after a trim. */
static bool take_ready(entreg_pool *pool, uint32_t shard, uint32_t want, struct slot_cache *cache) {
    while (er_ready_take(pool, shard, want, &cache->ready)) {
        if (cache->ready.highest / SEGMENT_SLOTS < segments_opened(pool)) {
            return true;
        }
        er_ready_spill(pool, cache->ready.list);
        cache->ready.list.length = 0;
    }
    return false;
}

/** Steps 3 and 4. */
static uint32_t open_or_steal(entreg_pool *pool, uint32_t home, uint32_t previous) {
    const uint32_t segment =
        segments_opened(pool) < segment_limit(pool) ? open_segment(pool) : NO_SEGMENT;
    return segment != NO_SEGMENT ? segment : steal_reusable(pool, home, previous);
}

/** Step 5. Slots move from ready lists to the bitmap and never back, so this order misses none. */
static bool take_any(entreg_pool *pool, uint32_t home, uint32_t previous, uint32_t end,
                     uint32_t want, struct slot_cache *cache) {
    const uint32_t shards = shards_in_use(pool);
    for (uint32_t step = 0; step < shards; step++) {
        if (take_ready(pool, (home + step) % shards, want, cache)) {
            return true;
        }
    }
    struct alloc_shard *shard = &pool->alloc.shards[home];
    const uint32_t first = pool->config.fixed_slots / SEGMENT_SLOTS;
    const uint32_t start = min_u32(max_u32(previous + 1, first), end);
    cache->mask = search_segments(pool, shard, start, end, want);
    if (cache->mask.bits == 0) {
        cache->mask = search_segments(pool, shard, first, start, want);
    }
    return cache->mask.bits != 0;
}

/** Steps 2 to 6. It puts from 1 to `want` slots in the cache, or none if it found no free slot
 *  anywhere. */
static void search(entreg_pool *pool, uint32_t home, uint32_t want, struct slot_cache *cache) {
    struct alloc_shard *shard = &pool->alloc.shards[home];
    const uint64_t cursor = sync_load(&shard->cursor, RELAXED);
    const uint32_t group = cursor != OPTIONAL_NONE ? (uint32_t)from_optional(cursor) : 0;
    const uint32_t previous = group / SEGMENT_GROUPS;
    if (cursor != OPTIONAL_NONE && previous < segments_opened(pool)) {
        cache->mask = search_segment(pool, shard, group, want);
    }
    while (cache->mask.bits == 0) {
        uint32_t segment = pop_reusable(pool, home, previous); /* step 2 */
        if (segment == NO_SEGMENT) {
            if (!er_alloc_expect(pool, 1)) {
                return;
            }
            segment = open_or_steal(pool, home, previous);
            if (segment == NO_SEGMENT) {
                const uint32_t opened = segments_opened(pool);
                if (take_any(pool, home, previous, opened, want, cache) ||
                    opened == segment_count(pool)) {
                    return;
                }
                segment = open_segment(pool); /* step 6 */
            }
            if (segment == NO_SEGMENT) {
                continue; /* Other workers have opened the last segments, so search again. */
            }
            sync_store(&pool->alloc.segment_owners[segment], home, RELAXED);
        }
        cache->mask = search_segment(pool, shard, segment * SEGMENT_GROUPS, want);
    }
}

/* ---- A worker's cache ---- */

/** Whether the pool is far from full, and has no slot beyond the opened segments for spawns to
 *  avoid. The lists that all its workers keep are then at most an eighth of it. */
static bool may_take_whole_lists(const entreg_pool *pool) {
    const uint32_t opened = segments_opened(pool);
    const uint64_t workers = sync_load(&pool->registry->workers_attached, RELAXED);
    return 4 * opened <= 3 * segment_count(pool) && 8 * workers <= segment_count(pool) &&
           extent_of(pool) <= opened * SEGMENT_SLOTS;
}

bool er_alloc_refill(const entreg_worker *worker, entreg_pool *pool, uint32_t needed) {
    /* Each refill in a section is larger than the last. So a busy section needs few atomic
     * operations, and a quiet one keeps few slots from other workers. */
    struct slot_cache *cache = &cache_of(pool, worker)->slots;
    if (worker->depth != 0) {
        cache->refill_size = min_u32(max_u32(4 * cache->refill_size, FIRST_REFILL), GROUP_SLOTS);
    }
    const uint32_t home = home_shard(pool, worker);
    const uint32_t want = min_u32(max_u32(cache->refill_size, needed), GROUP_SLOTS);
    const bool busy = cache->refill_size > FIRST_REFILL;
    er_ready_note_demand(pool, home);
    if (!take_ready(pool, home, busy && may_take_whole_lists(pool) ? MAX_WHOLE_LIST : want,
                    cache)) {
        search(pool, home, want, cache);
    }
    return !slot_cache_is_empty(cache);
}

void er_alloc_flush(entreg_pool *pool, struct slot_cache *cache) {
    if (cache->ready.list.length != 0) {
        er_ready_put_back(pool, &cache->ready);
    } else if (cache->mask.bits != 0) {
        er_alloc_free(pool, cache->mask);
    }
    cache->ready.list.length = cache->refill_size = 0;
    cache->mask.bits = 0;
}

bool er_alloc_take_slot(entreg_pool *pool, struct slot_cache *cache, uint32_t index) {
    const struct slot_mask slot = mask_of(index);
    if (cache->mask.group == slot.group && (cache->mask.bits & slot.bits) != 0) {
        cache->mask.bits &= ~slot.bits;
        return true;
    }
    if (index >= pool->config.fixed_slots &&
        word_state(peek_word(pool, index), index) == SLOT_DEAD) {
        /* It may be in a ready list. Each slot is spilled at most once for each death. */
        er_alloc_flush(pool, cache);
        er_ready_spill_all(pool);
    }
    return er_try_take(pool, slot) != 0;
}

/* ---- Starting again ---- */

void er_alloc_rebuild_hints(entreg_pool *pool, uint32_t home) {
    for (uint32_t shard = 0; shard < shards_in_use(pool); shard++) {
        sync_store(&pool->alloc.shards[shard].cursor, OPTIONAL_NONE, RELAXED);
        sync_store(&pool->alloc.shards[shard].any_reusable, 0, RELAXED);
        atomic64 *reusable = reusable_of(pool, shard);
        for (uint32_t word = 0; word < pool->alloc.reusable_words; word++) {
            /* Skip a needless store, to avoid committing the page. */
            if (sync_load(&reusable[word], RELAXED) != 0) {
                sync_store(&reusable[word], 0, RELAXED);
            }
        }
    }
    uint32_t done = NO_SEGMENT;
    FOR_EACH_USED_GROUP(group, pool) {
        if (group / SEGMENT_GROUPS != done) {
            done = group / SEGMENT_GROUPS;
            sync_store(&pool->alloc.segment_owners[done], home, RELAXED);
            er_check_full(pool, done);
        }
    }
    /* Segments count as opened up to the first that has no taken slot. Otherwise one slot that
     * entreg_reserve_at chose far out would spread later spawns over all the slots below it. */
    uint32_t segment = pool->config.fixed_slots / SEGMENT_SLOTS;
    for (; segment * SEGMENT_SLOTS < extent_of(pool); segment++) {
        uint64_t any_taken = 0;
        uint64_t any_free = 0;
        for (uint32_t step = 0; step < SEGMENT_GROUPS; step++) {
            any_taken |= taken_in(&pool->taken, segment * SEGMENT_GROUPS + step);
            any_free |= er_free_in(pool, segment * SEGMENT_GROUPS + step);
        }
        if (any_taken == 0) {
            break;
        }
        if (any_free != 0) {
            set_reusable(pool, segment);
        }
    }
    sync_store(&pool->alloc.segments_opened, segment, RELAXED);
    sync_store(&pool->alloc.peak_taken, 0, RELAXED);
    update_threshold(pool);
}
