#include "slots/slots.h"

void er_slots_carve(struct slots *slots, struct arena *arena, const entreg_pool_config *config) {
    struct slot_table *table = &slots->table;
    carve(arena, 1, ENTREG_WORDS_OFFSET_);
    carve(arena, (uint64_t)group_count(table) * GROUP_SLOTS, sizeof(atomic32));
    slots->workers = table->config->max_workers + 1;
    er_pages_carve_first(&table->pages, arena, config->column_count);
    er_alloc_carve(&slots->alloc, table, arena, config->shards);
    slots->counting = carve(arena, divide_up(slots->workers, 64), sizeof(atomic64));
    slots->active = carve(arena, divide_up(cache_count(slots), 64), sizeof(atomic64));
    slots->used = carve(arena, divide_up(cache_count(slots), 64), sizeof(atomic64));
    er_blocks_carve(&slots->blocks, arena, config->shards);
    slots->caches = carve(arena, cache_count(slots), sizeof *slots->caches);
    table->shared.caches = (char *)slots->caches;
    er_taken_carve(table, arena);
    slots->dead.resumed = er_requests_carve(table, arena);
    slots->sorter = er_sorter_carve(arena, config->capacity);
    er_abandoned_carve(table, arena);
}

void er_slots_carve_unzeroed(struct slots *slots, struct arena *arena,
                             const entreg_pool_config *config) {
    /* A slot is in one log at a time. Holes (dead.h) and a journal's births can add as many entries
     * again, and the lag's rows twice as many. */
    slots->dead.most_holes = config->holds || config->max_pool_holds != 0 ? config->capacity : 0;
    const uint32_t entries =
        slots->dead.most_holes +
        config->capacity * (1U + config->journal + (is_lockstep(&slots->table) ? 2U : 0U));
    /* Each worker has two logs, or three with a journal, and each shard has one. The tick has the
     * delay's, the lag's two, and the first shard's `corpses`. */
    const uint32_t logs = slots->workers * (2U + config->journal) + config->shards + 4;
    /* A call that is under way may have one more block: to free it, or for its holes or births. */
    er_blocks_carve_unzeroed(&slots->blocks, arena, config->capacity, entries, logs,
                             slots->workers);
    slots->cached = carve(arena, slots->workers * stock_room(slots), sizeof *slots->cached);
    slots->delay.ranges = carve(arena, MAX_DELAY_RANGES, sizeof *slots->delay.ranges);
    slots->dead.batches = carve(arena, is_lockstep(&slots->table) ? 0 : cache_count(slots),
                                sizeof *slots->dead.batches);
}

static void reset_cache(struct worker_cache *cache) {
    memset(&cache->dead, 0, sizeof cache->dead);
    memset(&cache->corpses, 0, sizeof cache->corpses);
    cache->owner = NULL;
}

void er_slots_reset(struct slots *slots) {
    FOR_EACH_USED_GROUP(group, &slots->table) {
        memset(word_at(&slots->table, group * GROUP_SLOTS), 0, GROUP_SLOTS * sizeof(atomic32));
    }
    er_slots_forget(slots);
}

void er_slots_forget(struct slots *slots) {
    struct slot_table *table = &slots->table;
    er_mirror_reset(table);
    er_remove_leak_roots(&table->pages);
    unpoison_slots(table, 0, extent_of(table));
    er_alloc_forget_hints(&slots->alloc);
    er_taken_reset(table);
    er_counters_reset(slots);
    FOR_EACH_USED_CACHE(number, slots) {
        reset_cache(&slots->caches[number]);
    }
    er_blocks_reset(&slots->blocks);
    er_requests_clear(&slots->dead.resumed);
    sync_store(&slots->dead.holes, 0, RELAXED);
    sync_store(&slots->dead.unusable, 0, RELAXED);
    er_delay_reset(slots);
    memset(&slots->lag, 0, sizeof slots->lag);
}

/* ---- Moving entries between logs ---- */

void er_move_entries(struct slots *slots, struct log *from, struct log *to) {
    /* Stop at what is there now, or a busy worker could keep the tick here for ever. */
    uint32_t left = log_distance(&slots->blocks, log_taken(from), log_published(from));
    for (struct taken_run run; left != 0;) {
        const uint32_t count = log_take_published(&slots->blocks, from, left, &run);
        left -= count;
        if (to) {
            er_log_append_all(&slots->blocks, to, run.entries, count);
        } else {
            sorter_add_all(&slots->sorter, run.entries, count);
        }
    }
}

void er_copy_entries(struct slots *slots, struct log *to, struct log_range *from, uint32_t count) {
    for (struct log_run run; (run = er_range_next(from, count)).count != 0; count -= run.count) {
        er_log_append_all(&slots->blocks, to, (const uint32_t *)run.entries, run.count);
    }
    log_publish(to);
}

uint32_t er_append_sorted(struct slots *slots, struct log *to) {
    uint32_t sorted[SORTED_ROOM];
    uint32_t total = 0;
    for (uint32_t count; (count = er_sorter_take(&slots->sorter, sorted)) != 0; total += count) {
        er_log_append_all(&slots->blocks, to, sorted, count);
    }
    log_publish(to);
    return total;
}
