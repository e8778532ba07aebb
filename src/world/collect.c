#include "world/collect.h"

#include "world/life.h"

/* The ready slots of a pool may number this many, or as many as the living. After most of a pool
 * has died, spawns then come from the bitmap, which keeps them close together. */
enum { FEW_READY = 1024 };

/* ---- Which logs ---- */

enum scope { HOME_LOGS, NEGLECTED_LOGS, ALL_LOGS };

static bool is_home(const entreg_worker *worker, const entreg_pool *pool, uint32_t number) {
    return number == worker->id || number == home_cache(&pool->slots, worker->id);
}

/** Whether `theirs` was marked by its owner not long before `ours`, and ours still waits. */
static bool is_as_recent(const entreg_worker *worker, const struct dead_log *theirs,
                         const struct dead_log *ours) {
    const uint64_t their_mark = sync_load(&theirs->owner_mark, RELAXED);
    /* Every collect takes a mark, so this is about 16 collects by each worker. */
    const uint64_t recent = UINT64_C(16) * workers_seen(worker->registry);
    return their_mark != 0 && dead_log_waits(ours) &&
           sync_load(&ours->owner_mark, RELAXED) < their_mark + recent;
}

/** Whether to skip a log because its owner collected recently, judged by the marks. The owner will
 *  come back for its dead, and collecting them here would move their cache lines to this core. This
 *  applies only while some of the caller's own dead still wait for a section. Otherwise the caller
 *  takes everything, so that a quiet pool is always emptied. */
static bool owner_is_collecting(const entreg_worker *worker, const entreg_pool *pool,
                                uint32_t number) {
    const struct worker_cache *caches = pool->slots.caches;
    return is_as_recent(worker, &caches[number].dead, &caches[worker->id].dead) ||
           is_as_recent(worker, &caches[number].dead,
                        &caches[home_cache(&pool->slots, worker->id)].dead);
}

static bool is_in_scope(const entreg_worker *worker, const entreg_pool *pool, uint32_t number,
                        enum scope scope) {
    return scope == NEGLECTED_LOGS
               ? !is_home(worker, pool, number) && !owner_is_collecting(worker, pool, number)
               : scope == ALL_LOGS || is_home(worker, pool, number);
}

/* ---- The steps for one log. Each does nothing if another collector has the log ---- */

/** Appends the slots that drops and cancels have handed back to the worker's own log, and publishes
 *  that log. */
static void offer_own_dead(entreg_worker *worker, entreg_pool *pool) {
    struct worker_cache *cache = cache_of(pool, worker);
    struct request_taker resumed;
    FOR_EACH_BATCH(resumed, &pool->slots.dead.resumed) {
        list_cache(worker, pool);
        er_log_append_all(&pool->slots.blocks, &cache->dead.log, resumed.slots, resumed.count);
    }
    if (flag_is_set(&cache->listed)) {
        log_publish(&cache->dead.log);
    }
}

/** Starts the grace period of the log's new entries. It also spills at most `*may_spill` of the
 *  ready slots that nobody has wanted for two ticks, and takes their number off. */
static void start_grace(const entreg_worker *worker, entreg_pool *pool, uint32_t number,
                        size_t *may_spill) {
    struct slots *slots = &pool->slots;
    struct dead_log *dead = &slots->caches[number].dead;
    const uint64_t ticks = sync_load(&pool->registry->ticks, RELAXED);
    if ((!dead_log_has_unmarked(dead) && dead_log_ready(&slots->blocks, dead) == 0) ||
        !flag_try_acquire(&dead->collecting)) {
        return;
    }
    const uint32_t stale = er_dead_count_stale(slots, number, ticks);
    const uint64_t mark = er_dead_mark(slots, number, &pool->registry->reclamation);
    if (mark != 0 && is_home(worker, pool, number)) {
        sync_store(&dead->owner_mark, mark, RELAXED);
    }
    flag_release(&dead->collecting);
    *may_spill -= er_dead_spill(slots, number, stale < *may_spill ? stale : (uint32_t)*may_spill);
}

/** Recycles at most `budget` slots of the batches whose marks are at most `passed`. */
static size_t end_grace(entreg_worker *worker, entreg_pool *pool, uint32_t number, uint64_t passed,
                        size_t budget) {
    struct dead_log *dead = &pool->slots.caches[number].dead;
    if (!dead_log_waits(dead) || !flag_try_acquire(&dead->collecting)) {
        return 0;
    }
    const size_t count =
        er_recycle_due(worker, pool, number, er_dead_due(&pool->slots, number, passed), budget);
    flag_release(&dead->collecting);
    return count;
}

/* ---- All logs ---- */

static void spill_after_mass_death(const entreg_worker *worker, entreg_pool *pool, enum scope scope,
                                   size_t budget) {
    struct slots *slots = &pool->slots;
    uint64_t ready = 0;
    FOR_EACH_ACTIVE_CACHE(number, slots) {
        if (is_in_scope(worker, pool, number, scope)) {
            ready += dead_log_ready(&slots->blocks, &slots->caches[number].dead);
        }
    }
    if (ready <= FEW_READY || ready <= er_count_slots(slots).stats.alive) {
        return;
    }
    FOR_EACH_ACTIVE_CACHE(number, slots) {
        if (is_in_scope(worker, pool, number, scope)) {
            budget -=
                er_dead_spill(slots, number, budget < UINT32_MAX ? (uint32_t)budget : UINT32_MAX);
        }
    }
}

/** It takes all the marks first, so that one scan of the workers serves every log. */
static size_t collect_logs(entreg_worker *worker, enum scope scope, size_t budget) {
    const entreg_registry *registry = worker->registry;
    bool any_waits = false;
    size_t may_spill = budget;
    FOR_EACH_ACTIVE_POOL(pool, registry) {
        if (scope != NEGLECTED_LOGS) {
            offer_own_dead(worker, pool);
        }
        FOR_EACH_ACTIVE_CACHE(number, &pool->slots) {
            if (is_in_scope(worker, pool, number, scope)) {
                start_grace(worker, pool, number, &may_spill);
                any_waits |= dead_log_waits(&pool->slots.caches[number].dead);
            }
        }
    }
    if (!any_waits) {
        return 0;
    }
    /* Ask even with no budget, because some reclaimers advance only when they are asked. */
    uint64_t passed = newest_passed_mark(&registry->reclamation);
    size_t count = 0;
    FOR_EACH_ACTIVE_POOL(pool, registry) {
        /* What an earlier pool's finalizers have killed here need not wait for the next collect. */
        if (count != 0 && scope != NEGLECTED_LOGS) {
            offer_own_dead(worker, pool);
            if (dead_log_has_unmarked(&cache_of(pool, worker)->dead)) {
                start_grace(worker, pool, worker->id, &may_spill);
                passed = newest_passed_mark(&registry->reclamation);
            }
        }
        const size_t before = count;
        FOR_EACH_ACTIVE_CACHE(number, &pool->slots) {
            if (count < budget && is_in_scope(worker, pool, number, scope)) {
                count += end_grace(worker, pool, number, passed, budget - count);
            }
        }
        if (count != before) {
            spill_after_mass_death(worker, pool, scope, budget);
        }
    }
    return count;
}

size_t er_collect(entreg_worker *worker, size_t budget, bool thorough) {
    const size_t count = collect_logs(worker, thorough ? ALL_LOGS : HOME_LOGS, budget);
    return thorough || count == budget
               ? count
               : count + collect_logs(worker, NEGLECTED_LOGS, budget - count);
}
