#include "tally.h"

static void add_up(const entreg_pool *pool, uint32_t first, uint32_t end,
                   uint64_t sums[2][EVENTS]) {
    const uint32_t kinds = pool->config.fixed_slots != 0 ? 2 : 1;
    const uint32_t workers = workers_seen(pool->registry);
    for (uint32_t worker = 0; worker < workers; worker++) {
        for (uint32_t kind = 0; kind < kinds; kind++) {
            for (uint32_t event = first; event < end; event++) {
                /* [tally] Pairs with count_event. */
                sums[kind][event] += sync_load(&pool->locals[worker].counts[kind][event], ACQUIRE);
            }
        }
    }
}

/* Counts are read one by one, so while calls are under way a difference can be out of range. */
static uint32_t excess(uint64_t more, uint64_t less, uint32_t most) {
    const uint64_t difference = more > less ? more - less : 0;
    return difference < most ? (uint32_t)difference : most;
}

static uint32_t slots_free(const uint64_t sum[EVENTS], uint32_t slots) {
    return slots - excess(sum[EVENT_SPAWN] + sum[EVENT_RESERVE], sum[EVENT_FREE], slots);
}

struct tally er_tally(const entreg_pool *pool) {
    uint64_t sums[2][EVENTS] = {{0}};
    add_up(pool, 0, EVENT_RETIRE + 1, sums);      /* first, so that no use is counted without */
    add_up(pool, EVENT_RETIRE + 1, EVENTS, sums); /* the end of the use before it */

    uint64_t all[EVENTS];
    for (uint32_t event = 0; event < EVENTS; event++) {
        all[event] = sums[0][event] + sums[1][event];
    }
    const uint32_t capacity = pool->config.capacity;
    const uint32_t ordinary = ordinary_slots(pool);
    const uint64_t *sum = sums[0];

    struct tally tally;
    tally.free = slots_free(sum, ordinary);
    tally.room = ordinary - excess(sum[EVENT_SPAWN] + sum[EVENT_RESERVE] + sum[EVENT_RETIRE],
                                   sum[EVENT_KILL] + sum[EVENT_CANCEL], ordinary);
    const uint32_t free_fixed = slots_free(sums[1], pool->config.fixed_slots);
    tally.stats = (entreg_pool_stats){
        .free = tally.free + free_fixed,
        .reserved = excess(all[EVENT_RESERVE], all[EVENT_PUBLISH] + all[EVENT_CANCEL], capacity),
        .alive = excess(all[EVENT_SPAWN] + all[EVENT_PUBLISH], all[EVENT_KILL], capacity),
        .waiting = excess(all[EVENT_KILL] + all[EVENT_CANCEL], all[EVENT_FREE] + all[EVENT_RETIRE],
                          capacity),
        .retired = excess(all[EVENT_RETIRE], 0, capacity),
        .corpses = excess(all[EVENT_DELAY], all[EVENT_EXPIRE], capacity),
        .held = excess(all[EVENT_PARK], all[EVENT_UNPARK], capacity),
        .free_fixed = free_fixed,
        .holds = all[EVENT_HOLD] > all[EVENT_DROP] ? all[EVENT_HOLD] - all[EVENT_DROP] : 0,
    };
    return tally;
}

static uint64_t total_of(const entreg_pool *pool, enum event event) {
    uint64_t sums[2][EVENTS] = {{0}};
    add_up(pool, event, event + 1, sums);
    return sums[0][event] + sums[1][event];
}

bool er_any_waiting(const entreg_pool *pool) {
    /* The ends first, so that a death and its end meanwhile cannot hide an older death. */
    const uint64_t ends = total_of(pool, EVENT_FREE) + total_of(pool, EVENT_RETIRE);
    return total_of(pool, EVENT_KILL) + total_of(pool, EVENT_CANCEL) != ends;
}

void er_tally_reset(const entreg_pool *pool) {
    for (uint32_t worker = 0; worker < workers_seen(pool->registry); worker++) {
        for (uint32_t event = 0; event < EVENTS; event++) {
            sync_store(&pool->locals[worker].counts[0][event], 0, RELAXED);
            sync_store(&pool->locals[worker].counts[1][event], 0, RELAXED);
        }
    }
}

void er_tally_add(const entreg_pool *pool, struct local *local, struct run run, enum event event) {
    const uint64_t fixed = slots_below(pool->config.fixed_slots, run.group);
    const uint64_t of_kind[2] = {run.bits & ~fixed, run.bits & fixed};
    for (uint32_t kind = 0; kind < 2; kind++) {
        atomic64 *count = &local->counts[kind][event];
        sync_store(count, sync_load(count, RELAXED) + count_bits(of_kind[kind]), RELAXED);
    }
}
