#include "types.h"

#define FOR_EACH_COUNTING_WORKER(id, pool)                                                         \
    FOR_EACH_BIT(id, (pool)->counting_workers, workers_seen((pool)->registry), RELAXED)

void er_counters_carve(entreg_pool *pool, struct arena *arena) {
    pool->counting_workers =
        carve(arena, pool->registry->config.max_workers / 64 + 1, sizeof(atomic64));
}

void er_counters_start(const entreg_pool *pool, struct worker_cache *cache) {
    /* Relaxed is enough: a thread that sees a later event of the same slot acquires it, and so sees
     * this bit. */
    bitmap_add(pool->counting_workers, (uint32_t)(cache - pool->caches), RELAXED);
    if (cache != &pool->caches[INTERNAL_WORKER]) {
        cache->counters.in_use = true;
    }
}

void er_count_event_atomically(const entreg_pool *pool, struct worker_cache *cache, bool fixed,
                               enum event event) {
    er_counters_start(pool, cache);
    /* [counters] Pairs with add_up. Unchecked: it is the release of add_events, but no scenario
     * depends on the order of a worker's first event. */
    sync_add(&cache->counters.counts[fixed][event], 1, RELEASE);
}

void er_counters_fold_detached(entreg_pool *pool) {
    FOR_EACH_COUNTING_WORKER(id, pool) {
        /* [detach] Pairs with er_worker_close. */
        if (id == INTERNAL_WORKER || bitmap_has(pool->registry->attached_ids, id, ACQUIRE)) {
            continue;
        }
        struct counters *from = &pool->caches[id].counters;
        struct counters *to = counters_of(pool, &pool->caches[INTERNAL_WORKER]);
        for (uint32_t at = 0; at < 2 * EVENTS; at++) {
            sync_add(&to->counts[at / EVENTS][at % EVENTS],
                     sync_swap(&from->counts[at / EVENTS][at % EVENTS], 0, RELAXED), RELAXED);
        }
        from->in_use = false;
        bitmap_remove(pool->counting_workers, id, RELAXED);
    }
}

/** Adds all workers' counts of the events from `first` up to `end` to `sums`. */
static void add_up(const entreg_pool *pool, uint32_t first, uint32_t end,
                   uint64_t sums[2][EVENTS]) {
    const uint32_t kinds = pool->config.fixed_slots != 0 ? 2 : 1;
    FOR_EACH_COUNTING_WORKER(worker, pool) {
        for (uint32_t kind = 0; kind < kinds; kind++) {
            for (uint32_t event = first; event < end; event++) {
                /* [counters] Pairs with add_events. */
                sums[kind][event] +=
                    sync_load(&pool->caches[worker].counters.counts[kind][event], ACQUIRE);
            }
        }
    }
}

/** `more` minus `less`, kept between 0 and `most`. The counts are read one at a time, so while
 *  calls are under way their difference can be out of range. */
static uint32_t excess(uint64_t more, uint64_t less, uint32_t most) {
    const uint64_t difference = more > less ? more - less : 0;
    return difference < most ? (uint32_t)difference : most;
}

static uint32_t slots_free(const uint64_t sum[EVENTS], uint32_t slots) {
    return slots - excess(sum[EVENT_SPAWN] + sum[EVENT_RESERVE], sum[EVENT_FREE], slots);
}

struct slot_totals er_count_slots(const entreg_pool *pool) {
    /* Read allocations before frees, so that a reused slot never counts twice. */
    uint64_t sums[2][EVENTS] = {{0}};
    add_up(pool, 0, EVENT_RETIRE + 1, sums);
    add_up(pool, EVENT_RETIRE + 1, EVENTS, sums);

    uint64_t all[EVENTS];
    for (uint32_t event = 0; event < EVENTS; event++) {
        all[event] = sums[0][event] + sums[1][event];
    }
    const uint32_t capacity = pool->config.capacity;
    const uint32_t unfixed = pool->unfixed_slots;
    const uint64_t *sum = sums[0];

    struct slot_totals totals;
    totals.free = slots_free(sum, unfixed);
    totals.room = unfixed - excess(sum[EVENT_SPAWN] + sum[EVENT_RESERVE] + sum[EVENT_RETIRE],
                                   sum[EVENT_KILL] + sum[EVENT_CANCEL], unfixed);
    const uint32_t free_fixed = slots_free(sums[1], pool->config.fixed_slots);
    totals.stats = (entreg_pool_stats){
        .free = totals.free + free_fixed,
        .reserved = excess(all[EVENT_RESERVE], all[EVENT_PUBLISH] + all[EVENT_CANCEL], capacity),
        .alive = excess(all[EVENT_SPAWN] + all[EVENT_PUBLISH], all[EVENT_KILL], capacity),
        .waiting = excess(all[EVENT_KILL] + all[EVENT_CANCEL], all[EVENT_FREE] + all[EVENT_RETIRE],
                          capacity),
        .retired = excess(all[EVENT_RETIRE], 0, capacity),
        .corpses = excess(all[EVENT_DELAY], all[EVENT_EXPIRE], capacity),
        .held = excess(all[EVENT_DEFER], all[EVENT_RESUME], capacity),
        .free_fixed = free_fixed,
        .holds = all[EVENT_HOLD] > all[EVENT_DROP] ? all[EVENT_HOLD] - all[EVENT_DROP] : 0,
    };
    return totals;
}

static uint64_t total_of(const entreg_pool *pool, enum event event) {
    uint64_t sums[2][EVENTS] = {{0}};
    add_up(pool, event, event + 1, sums);
    return sums[0][event] + sums[1][event];
}

bool er_any_waiting(const entreg_pool *pool) {
    /* Read frees before kills, so that a race can only overcount the waiting. */
    const uint64_t recycled = total_of(pool, EVENT_FREE) + total_of(pool, EVENT_RETIRE);
    return total_of(pool, EVENT_KILL) + total_of(pool, EVENT_CANCEL) != recycled;
}

void er_counters_reset(entreg_pool *pool) {
    FOR_EACH_COUNTING_WORKER(id, pool) {
        memset(pool->caches[id].counters.counts, 0, sizeof pool->caches[id].counters.counts);
    }
}

void er_counters_restore(entreg_pool *pool, struct slot_mask mask, enum slot_state state) {
    struct counters *counters = counters_of(pool, &pool->caches[INTERNAL_WORKER]);
    const uint64_t fixed_bits = slots_below(pool->config.fixed_slots, mask.group);
    for (int fixed = 0; fixed < 2; fixed++) {
        const uint32_t count = count_bits(mask.bits & (fixed ? fixed_bits : ~fixed_bits));
        add_events(counters, fixed, EVENT_SPAWN, count);
        add_events(counters, fixed, EVENT_KILL, state != SLOT_ALIVE ? count : 0);
        add_events(counters, fixed, EVENT_DELAY, state == SLOT_CORPSE ? count : 0);
        add_events(counters, fixed, EVENT_RETIRE, state == SLOT_RETIRED ? count : 0);
    }
}
