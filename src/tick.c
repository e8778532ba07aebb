/* The end of a frame: advance, collect, tick and drain.
 *
 * A tick has fixed steps: the _at_tick calls, claims, parents, zone moves, and delays with the
 * journal, and then recycling. Each step goes through the active pools by tag, and through the
 * slots in rising order. A deterministic tick recycles after a fixed lag (lag.h), and then refills
 * the lanes. */
#include "feature_calls.h"
#include "worker.h"

static void apply_requests(entreg_worker *worker) {
    FOR_EACH_ACTIVE_POOL(pool, worker->registry) {
        er_requests_on_tick(worker, pool);
        features_begin_tick(pool);
    }
    FOR_EACH_ACTIVE_POOL(pool, worker->registry) {
        features_kill_on_tick(worker, pool);
    }
    features_follow_kills(worker);
}

static void pass_time(entreg_worker *worker, uint64_t elapsed_ns) {
    entreg_registry *registry = worker->registry;
    const uint64_t before_ns = sync_load(&registry->clock_ns, RELAXED);
    FOR_EACH_ACTIVE_POOL(pool, registry) {
        features_on_tick(worker, pool);
        er_delay_on_tick(worker, pool, before_ns, elapsed_ns);
    }
    sync_store(&registry->clock_ns, before_ns + elapsed_ns, RELAXED);
    sync_store(&registry->ticks, sync_load(&registry->ticks, RELAXED) + 1, RELAXED);
}

static entreg_status tick_deterministic(entreg_worker *worker, uint64_t elapsed_ns) {
    if (!er_lag_is_over(worker->registry) || er_anyone_unflushed(worker->registry, worker)) {
        return ENTREG_WAITING;
    }
    /* Callbacks run in lane 0, since the worker's own lane depends on which job it ran last. */
    const uint32_t own_lane = worker->lane;
    apply_requests(worker);
    er_worker_flush(worker);
    pass_time(worker, elapsed_ns);
    er_lag_on_tick(worker);
    FOR_EACH_ACTIVE_POOL(pool, worker->registry) {
        er_counters_fold_detached(pool);
        er_lanes_refill(pool);
    }
    worker->lane = own_lane;
    return ENTREG_OK;
}

static bool may_collect(const entreg_worker *worker) {
    return !is_finalizing(worker) && !is_deterministic(worker->registry);
}

static entreg_status advance(entreg_worker *worker, uint64_t elapsed_ns) {
    if (is_finalizing(worker)) {
        return ENTREG_INVALID;
    }
    if (!flag_try_acquire(&worker->registry->ticking)) {
        return ENTREG_BUSY;
    }
    entreg_status status = ENTREG_OK;
    if (!is_deterministic(worker->registry)) {
        apply_requests(worker);
        pass_time(worker, elapsed_ns);
    } else if (er_try_exclude_trims(worker->registry)) {
        status = tick_deterministic(worker, elapsed_ns);
        sync_store(&worker->registry->lag_marks.waiting_ticker,
                   status == ENTREG_WAITING ? worker->id : 0, RELAXED);
        er_allow_trims(worker->registry);
    } else {
        status = ENTREG_BUSY;
    }
    if (status == ENTREG_OK) {
        er_deactivate_idle(worker->registry);
    }
    flag_release(&worker->registry->ticking);
    return status;
}

entreg_status entreg_advance(entreg_worker *worker, uint64_t elapsed_ns) {
    if (!begin_call(worker)) {
        return ENTREG_INVALID;
    }
    return end_call_with(worker,
                         may_collect(worker) ? advance(worker, elapsed_ns) : ENTREG_INVALID);
}

size_t entreg_collect(entreg_worker *worker, size_t budget) {
    if (!begin_call(worker)) {
        return 0;
    }
    const size_t count = may_collect(worker) ? er_collect(worker, budget, false) : 0;
    end_call(worker);
    return count;
}

entreg_status entreg_tick(entreg_worker *worker, uint64_t elapsed_ns) {
    if (!begin_call(worker)) {
        return ENTREG_INVALID;
    }
    const entreg_status status = advance(worker, elapsed_ns);
    if (status == ENTREG_OK && may_collect(worker)) {
        er_collect(worker, SIZE_MAX, true);
    }
    return end_call_with(worker, status);
}

/** A finalizer's C++ destructors drop their holds on a spare worker. */
static uint64_t flushes_of_finalizers(const entreg_worker *worker) {
    return worker->flushes + sync_load(&worker->registry->spare_flushes, RELAXED);
}

/** `only` is NULL to drain every pool. */
static entreg_status drain(entreg_worker *worker, const entreg_pool *only) {
    entreg_registry *registry = worker->registry;
    if (!may_collect(worker) || worker->depth != 0) {
        return ENTREG_INVALID;
    }
    /* Repeat while finalizers kill more entities. Do not repeat for other workers' kills, which
     * could keep this call here for ever. */
    uint64_t flushes = 0;
    for (bool first = true; first || flushes_of_finalizers(worker) != flushes; first = false) {
        if (!flag_try_acquire(&registry->ticking)) {
            return first ? ENTREG_BUSY : ENTREG_WAITING;
        }
        FOR_EACH_POOL(pool, registry) {
            if (!only || pool == only) {
                er_delay_end_all(worker, pool);
            }
        }
        flag_release(&registry->ticking);
        flushes = flushes_of_finalizers(worker);
        er_collect(worker, SIZE_MAX, true);
    }
    FOR_EACH_POOL(pool, registry) {
        if ((!only || pool == only) && er_any_waiting(pool)) {
            return ENTREG_WAITING;
        }
    }
    return ENTREG_OK;
}

entreg_status entreg_drain(entreg_worker *worker, entreg_pool *pool) {
    if (!(pool ? begin_call_on(worker, pool) : begin_call(worker))) {
        return ENTREG_INVALID;
    }
    return end_call_with(worker, drain(worker, pool));
}
