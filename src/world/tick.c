/* The end of a frame: tick, advance, collect and drain. */
#include "world/tick.h"

#include "world/collect.h"
#include "world/worker.h"

static entreg_status advance_ordinary(entreg_worker *worker, uint64_t elapsed_ns) {
    er_mirrors_begin_tick(&worker->registry->directory.mirror_ticks);
    er_apply_at_tick_calls(worker);
    er_apply_parents(worker);
    er_apply_moves(worker);
    er_end_stays(worker);
    er_pass_time(worker, elapsed_ns);
    er_finish_trims(worker->registry);
    er_deactivate_idle(worker->registry);
    return ENTREG_OK;
}

static entreg_status tick_deterministic(entreg_worker *worker, uint64_t elapsed_ns) {
    entreg_registry *registry = worker->registry;
    if (!er_lag_is_over(registry) || er_anyone_unflushed(registry, worker)) {
        return ENTREG_WAITING;
    }
    er_mirrors_begin_tick(&registry->directory.mirror_ticks);
    er_apply_at_tick_calls(worker);
    er_decide_claims(worker);
    er_apply_parents(worker);
    er_worker_flush(worker);
    er_apply_moves(worker);
    er_end_stays(worker);
    er_pass_time(worker, elapsed_ns);
    er_finish_trims(worker->registry);
    er_start_lag(registry);
    er_recycle_rows(worker);
    er_refill_lanes(registry);
    er_deactivate_idle(registry);
    return ENTREG_OK;
}

static entreg_status advance(entreg_worker *worker, uint64_t elapsed_ns) {
    entreg_registry *registry = worker->registry;
    if (is_finalizing(worker)) {
        return ENTREG_INVALID;
    }
    if (!flag_try_acquire(&registry->ticking)) {
        return ENTREG_BUSY;
    }
    entreg_status status = ENTREG_BUSY;
    if (!is_deterministic(registry)) {
        status = advance_ordinary(worker, elapsed_ns);
    } else if (er_try_exclude_trims(registry)) {
        /* Callbacks run in lane 0, since the worker's own lane depends on which job it ran last. */
        const uint32_t own_lane = worker->lane;
        status = tick_deterministic(worker, elapsed_ns);
        set_lane(worker, own_lane);
        sync_store(&registry->lag_marks.waiting_ticker, status == ENTREG_WAITING ? worker->id : 0,
                   RELAXED);
        er_allow_trims(registry);
    }
    flag_release(&registry->ticking);
    return status;
}

static bool may_collect(const entreg_worker *worker) {
    return !is_finalizing(worker) && !is_deterministic(worker->registry);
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

static bool any_slot_is_resumed(const entreg_registry *registry) {
    FOR_EACH_ACTIVE_POOL(pool, registry) {
        if (requests_wait(&pool->slots.dead.resumed)) {
            return true;
        }
    }
    return false;
}

/** `only` is NULL to drain every pool. */
static entreg_status drain(entreg_worker *worker, const entreg_pool *only) {
    entreg_registry *registry = worker->registry;
    if (!may_collect(worker) || worker->depth != 0) {
        return ENTREG_INVALID;
    }
    /* Repeat while finalizers kill more entities or drop holds. Do not repeat for other workers'
     * kills, which could keep this call here for ever. */
    for (bool first = true, again = true; again; first = false) {
        if (!flag_try_acquire(&registry->ticking)) {
            return first ? ENTREG_BUSY : ENTREG_WAITING;
        }
        FOR_EACH_ACTIVE_POOL(pool, registry) {
            if (!only || pool == only) {
                er_end_all_delays(worker, pool);
            }
        }
        flag_release(&registry->ticking);
        const uint32_t flushes = worker->flushes;
        again = er_collect(worker, SIZE_MAX, true) != 0 &&
                (worker->flushes != flushes || any_slot_is_resumed(registry));
    }
    FOR_EACH_POOL(pool, registry) {
        if ((!only || pool == only) && er_any_waiting(&pool->slots)) {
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

void entreg_pool_set_delay(entreg_pool *pool, uint64_t reuse_delay_ns) {
    if (pool) {
        er_delay_set(&pool->slots, reuse_delay_ns);
    }
}
