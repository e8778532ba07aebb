/* A worker looks for free slots in this order:
 *  1. its own log, its shard's, and the log that it used last;
 *  2. its shard's segments;
 *  3. a new segment, within the limit on resident memory;
 *  4. the other logs;
 *  5. the other open segments;
 *  6. the logs again, even for slots beyond the open segments, which only a trim leaves;
 *  7. a new segment, despite the limit.
 * The slots of a log died last, so their words are still in the cache. */
#include "slots/cache.h"

static entreg_handle *room_of(const struct slots *slots, const struct worker_cache *cache) {
    return &slots->cached[cache_number(slots, cache) * stock_room(slots)];
}

void er_retire_spent(struct slots *slots, struct worker_cache *cache, uint32_t index) {
    count_event(slots, cache, index, EVENT_RESERVE);
    count_event(slots, cache, index, EVENT_CANCEL);
    set_state(&slots->table, index, SLOT_RETIRED, slots->table.last_generation);
    count_event(slots, cache, index, EVENT_RETIRE);
}

/** Fills the cache with slots that the caller has taken. It stays empty if they all must retire. */
static void fill_cache(struct slots *slots, struct worker_cache *cache, const uint32_t *indexes,
                       uint32_t count) {
    const struct slot_table *table = &slots->table;
    entreg_handle *const handles = room_of(slots, cache);
    entreg_handle *end = handles;
    for (uint32_t at = 0; at < count; at++) {
        const uint32_t generation = next_generation(table, indexes[at]);
        if (UNLIKELY(generation > table->last_generation)) {
            er_retire_spent(slots, cache, indexes[at]);
        } else {
            *end++ = make_handle(table->tag, indexes[at], generation);
        }
    }
    er_prefetch_slots(&table->pages, indexes, count);
    cache->stock = make_stock(handles, (size_t)(end - handles));
    cache->run_end = 0;
}

/** The same for slots from a log, if no restore has abandoned a handle. Each has had an entity, so
 *  it is above the floor and has a generation left. */
static ALWAYS_INLINE void fill_with_run(struct slots *slots, struct worker_cache *cache,
                                        const struct taken_run *run, uint32_t count) {
    const struct slot_table *table = &slots->table;
    const entreg_handle first = table->shared.first_handle;
    entreg_handle *const handles = room_of(slots, cache);
    if (count == 1) {
        /* A spawn outside a section needs its one slot at once, so fetch the next call's. */
        const uint32_t index = min_u32(run->following, table->shared.capacity - 1);
        PREFETCH_TO_WRITE(word_at(table, index));
        PREFETCH_TO_WRITE(payload_at(table, index));
    } else {
        er_prefetch_slots(&table->pages, run->entries, count);
    }
    UNROLL_4
    for (size_t at = 0; at < count; at++) {
        const uint32_t index = run->entries[at];
        handles[at] = first + ((uint64_t)index << INDEX_SHIFT) +
                      ((uint64_t)word_generation(peek_word(table, index)) << GENERATION_SHIFT);
    }
    cache->stock = make_stock(handles, count);
}

static bool fill_from_mask(struct slots *slots, struct worker_cache *cache, struct slot_mask mask) {
    uint32_t indexes[LISTED_BITS_ROOM];
    if (mask.bits != 0) {
        fill_cache(slots, cache, indexes, list_bits(mask.bits, mask.group * GROUP_SLOTS, indexes));
    }
    return mask.bits != 0;
}

/** Spills the slots that lie beyond the open segments, so that spawns go low after a trim. */
static uint32_t keep_low_slots(struct slots *slots, struct taken_run *run, uint32_t count) {
    const uint32_t end = segments_opened(&slots->alloc) * SEGMENT_SLOTS;
    if (extent_of(&slots->table) <= end) {
        return count;
    }
    uint32_t high[MAX_RUN];
    uint32_t kept = 0;
    for (uint32_t at = 0; at < count; at++) {
        high[at - kept] = run->entries[kept] = run->entries[at];
        kept += run->entries[at] < end;
    }
    er_free_unused(slots, high, count - kept);
    run->end = kept == count ? run->end : 0;
    return kept;
}

static bool fill_from_log(struct slots *slots, struct worker_cache *cache, uint32_t number,
                          uint32_t want, bool only_low) {
    struct taken_run run;
    uint32_t count = er_dead_take(slots, number, want, &run);
    count = count != 0 && only_low ? keep_low_slots(slots, &run, count) : count;
    if (count == 0) {
        return false;
    }
    if (UNLIKELY(slots->table.abandoned.any)) {
        fill_cache(slots, cache, run.entries, count);
    } else {
        fill_with_run(slots, cache, &run, count);
    }
    /* The rest of a run can go back to its log only if none of its slots has retired. */
    cache->run_end = cache->stock.end - cache->stock.next == (ptrdiff_t)count ? run.end : 0;
    cache->last_source = number;
    return true;
}

static bool fill_from_any_log(struct slots *slots, struct worker_cache *cache, uint32_t want,
                              bool only_low) {
    FOR_EACH_ACTIVE_CACHE(number, slots) {
        if (fill_from_log(slots, cache, number, want, only_low)) {
            return true;
        }
    }
    return false;
}

bool er_expect_spawns(struct slots *slots, uint32_t count) {
    const uint32_t free_count = er_count_slots(slots).free;
    if (free_count >= count) {
        alloc_raise_peak(&slots->alloc, slots->table.unfixed_slots - free_count + count);
    }
    return free_count >= count;
}

/** Looks everywhere after the worker's own log. It returns whether it took any slots. */
static NEVER_INLINE bool take_from_others(struct slots *slots, struct worker_cache *cache,
                                          uint32_t want) {
    struct slot_alloc *alloc = &slots->alloc;
    const uint32_t home = home_shard(slots, cache_number(slots, cache));
    if (fill_from_log(slots, cache, slots->workers + home, want, true) ||
        fill_from_log(slots, cache, cache->last_source, want, true) ||
        fill_from_mask(slots, cache, er_alloc_take_own(alloc, home, want))) {
        return true;
    }
    /* Search again if other workers have opened segments meanwhile. */
    for (uint32_t opened = UINT32_MAX;
         opened != segments_opened(alloc) && er_expect_spawns(slots, 1);) {
        opened = segments_opened(alloc);
        if (fill_from_mask(slots, cache, er_alloc_take_new(alloc, home, want, false)) ||
            fill_from_any_log(slots, cache, want, true) ||
            fill_from_mask(slots, cache, er_alloc_take_any(alloc, home, want)) ||
            fill_from_any_log(slots, cache, want, false) ||
            fill_from_mask(slots, cache, er_alloc_take_new(alloc, home, want, true))) {
            return true;
        }
    }
    return false;
}

bool er_cache_refill(struct slots *slots, struct worker_cache *cache, uint32_t want) {
    ASSERT(slots->table.config, cache_is_empty(cache), "a cache is refilled before it is empty");
    want = min_u32(want, block_entries(&slots->blocks) + 1);
    while ((fill_from_log(slots, cache, cache_number(slots, cache), want, true) ||
            take_from_others(slots, cache, want)) &&
           cache_is_empty(cache)) {
    }
    return !cache_is_empty(cache);
}

void er_cache_empty(struct slots *slots, struct worker_cache *cache) {
    if (cache_is_empty(cache)) {
        return;
    }
    const uint32_t count = (uint32_t)(cache->stock.end - cache->stock.next);
    if (cache->run_end != 0 &&
        er_log_give_back(&slots->caches[cache->last_source].dead.log, cache->run_end, count)) {
        activate_cache(slots, cache->last_source);
    } else {
        uint32_t indexes[MAX_FREED];
        for (uint32_t at = 0; at < count; at++) {
            indexes[at] = entreg_handle_index(cache->stock.next[at]);
        }
        er_free_unused(slots, indexes, count);
    }
    cache->stock.next = cache->stock.end;
}

bool er_take_chosen(struct slots *slots, struct worker_cache *cache, uint32_t index) {
    struct slot_table *table = &slots->table;
    if (er_try_take(table, mask_of(index)) != 0) {
        return true;
    }
    const enum slot_state state = word_state(peek_word(table, index));
    if (is_fixed(table, index) || (state != SLOT_DEAD && state != SLOT_FREE)) {
        return false;
    }
    /* It may be in a log. Each slot is spilled at most once for each death. */
    er_cache_empty(slots, cache);
    er_dead_spill_all(slots);
    return er_try_take(table, mask_of(index)) != 0;
}
