#include "slots/slots.h"

#define FOR_EACH_COUNTING_WORKER(id, slots)                                                        \
    FOR_EACH_BIT(id, (slots)->counting, (slots)->workers, RELAXED)

void er_counters_start(const struct slots *slots, struct worker_cache *cache) {
    /* Relaxed is enough: a thread that sees a later event of the same slot acquires it, and so sees
     * this bit. */
    bitmap_add(slots->counting, cache_number(slots, cache), RELAXED);
    if (cache_number(slots, cache) != INTERNAL_WORKER) {
        cache->counters.exclusive = true;
    }
}

void er_count_atomically(const struct slots *slots, struct worker_cache *cache, atomic64 *counter,
                         uint32_t count) {
    er_counters_start(slots, cache);
    /* [counters] Pairs with add_up. Unchecked: it is the release of count_events, but no scenario
     * depends on the order of a worker's first event. */
    sync_add(counter, count, RELEASE);
}

/** For a caller that no other counting overlaps. */
static void add_internal(struct slots *slots, bool fixed, enum event event, uint64_t count) {
    atomic64 *counter = &slots->caches[INTERNAL_WORKER].counters.counts[fixed][event];
    bitmap_add(slots->counting, INTERNAL_WORKER, RELAXED);
    sync_store(counter, sync_load(counter, RELAXED) + count, RELAXED);
}

void er_counters_fold_detached(struct slots *slots, const atomic64 *attached) {
    FOR_EACH_COUNTING_WORKER(id, slots) {
        /* [detach] Pairs with er_worker_close. */
        if (id == INTERNAL_WORKER || bitmap_has(attached, id, ACQUIRE)) {
            continue;
        }
        struct counters *from = &slots->caches[id].counters;
        for (uint32_t at = 0; at < 2 * EVENTS; at++) {
            add_internal(slots, at >= EVENTS, (enum event)(at % EVENTS),
                         sync_swap(&from->counts[at / EVENTS][at % EVENTS], 0, RELAXED));
        }
        from->exclusive = false;
        bitmap_remove(slots->counting, id, RELAXED);
    }
}

/** Adds all workers' counts of the events from `first` up to `end` to `sums`. */
static void add_up(const struct slots *slots, uint32_t first, uint32_t end,
                   uint64_t sums[2][EVENTS]) {
    const uint32_t kinds = slots->table.fixed_slots != 0 ? 2 : 1;
    FOR_EACH_COUNTING_WORKER(worker, slots) {
        for (uint32_t kind = 0; kind < kinds; kind++) {
            for (uint32_t event = first; event < end; event++) {
                /* [counters] Pairs with count_events. */
                sums[kind][event] +=
                    sync_load(&slots->caches[worker].counters.counts[kind][event], ACQUIRE);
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

static uint64_t kills_in(const uint64_t sum[EVENTS]) {
    return sum[EVENT_KILL] + sum[EVENT_DELAY];
}

struct slot_totals er_count_slots(const struct slots *slots) {
    /* Read allocations before frees, so that a reused slot never counts twice. */
    uint64_t sums[2][EVENTS] = {{0}};
    add_up(slots, 0, EVENT_SPAWN + 1, sums);
    add_up(slots, EVENT_SPAWN + 1, EVENTS, sums);

    uint64_t all[EVENTS];
    for (uint32_t event = 0; event < EVENTS; event++) {
        all[event] = sums[0][event] + sums[1][event];
    }
    const uint32_t capacity = slots->table.shared.capacity;
    const uint32_t unfixed = slots->table.unfixed_slots;
    const uint64_t *sum = sums[0];

    struct slot_totals totals;
    totals.free = slots_free(sum, unfixed);
    totals.room = unfixed - excess(sum[EVENT_SPAWN] + sum[EVENT_RESERVE] + sum[EVENT_RETIRE],
                                   kills_in(sum) + sum[EVENT_CANCEL], unfixed);
    const uint32_t free_fixed = slots_free(sums[1], capacity - unfixed);
    totals.stats = (entreg_pool_stats){
        .free = totals.free + free_fixed,
        .reserved = excess(all[EVENT_RESERVE], all[EVENT_PUBLISH] + all[EVENT_CANCEL], capacity),
        .alive = excess(all[EVENT_SPAWN] + all[EVENT_PUBLISH], kills_in(all), capacity),
        .waiting = excess(kills_in(all) + all[EVENT_CANCEL], all[EVENT_FREE] + all[EVENT_RETIRE],
                          capacity),
        .retired = excess(all[EVENT_RETIRE], 0, capacity),
        .corpses = excess(all[EVENT_DELAY], all[EVENT_EXPIRE], capacity),
        .held = excess(all[EVENT_DEFER], all[EVENT_RESUME], capacity),
        .free_fixed = free_fixed,
        .holds = all[EVENT_HOLD] > all[EVENT_DROP] ? all[EVENT_HOLD] - all[EVENT_DROP] : 0,
    };
    return totals;
}

static uint64_t total_of(const struct slots *slots, enum event event) {
    uint64_t sums[2][EVENTS] = {{0}};
    add_up(slots, event, event + 1, sums);
    return sums[0][event] + sums[1][event];
}

bool er_any_waiting(const struct slots *slots) {
    /* Read frees before kills, so that a race can only overcount the waiting. */
    const uint64_t recycled = total_of(slots, EVENT_FREE) + total_of(slots, EVENT_RETIRE);
    return total_of(slots, EVENT_KILL) + total_of(slots, EVENT_DELAY) +
               total_of(slots, EVENT_CANCEL) !=
           recycled;
}

void er_counters_reset(struct slots *slots) {
    FOR_EACH_COUNTING_WORKER(id, slots) {
        memset(slots->caches[id].counters.counts, 0, sizeof slots->caches[id].counters.counts);
    }
}

void er_counters_restore(struct slots *slots, struct slot_mask mask, enum slot_state state) {
    const uint64_t fixed_bits = slots_below(slots->table.fixed_slots, mask.group);
    for (int fixed = 0; fixed < 2; fixed++) {
        const uint32_t count = count_bits(mask.bits & (fixed ? fixed_bits : ~fixed_bits));
        if (count == 0) {
            continue;
        }
        add_internal(slots, fixed, state == SLOT_PENDING ? EVENT_RESERVE : EVENT_SPAWN, count);
        add_internal(slots, fixed, state == SLOT_CORPSE ? EVENT_DELAY : EVENT_KILL,
                     state > SLOT_DYING && state != SLOT_PENDING ? count : 0);
        add_internal(slots, fixed, EVENT_RETIRE, state == SLOT_RETIRED ? count : 0);
    }
}

void er_counters_copy(struct slots *to, const struct slots *from) {
    uint64_t sums[2][EVENTS] = {{0}};
    add_up(from, 0, EVENT_HOLD, sums);
    for (uint32_t at = 0; at < 2 * EVENTS; at++) {
        add_internal(to, at >= EVENTS, (enum event)(at % EVENTS), sums[at / EVENTS][at % EVENTS]);
    }
}
