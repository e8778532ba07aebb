/* The calls of hold.h that need a worker. */
#include "world/worker.h"

static entreg_status add_hold(entreg_worker *worker, entreg_pool *pool, entreg_handle handle) {
    if (!pool->config.holds || flag_is_set(&pool->closing)) {
        return ENTREG_INVALID;
    }
    const entreg_status status = er_holds_add(&pool->holds, handle);
    if (status == ENTREG_OK) {
        count_event(&pool->slots, cache_of(pool, worker), entreg_handle_index(handle), EVENT_HOLD);
    }
    return status;
}

entreg_status entreg_hold(entreg_section section, entreg_pool *pool, entreg_handle handle,
                          void **payload) {
    entreg_status status = ENTREG_INVALID;
    if (pool && may_read(section, pool) && begin_call_on(section.worker, pool)) {
        status = end_call_with(section.worker, add_hold(section.worker, pool, handle));
    }
    if (payload) {
        *payload =
            status == ENTREG_OK ? payload_at(table_of(pool), entreg_handle_index(handle)) : NULL;
    }
    return status;
}

static entreg_status drop_hold(entreg_worker *worker, entreg_handle handle) {
    entreg_pool *pool = pool_of_slot(worker->registry, handle);
    const enum drop_result result =
        pool && pool->config.holds ? er_holds_drop(&pool->holds, handle) : NOT_HELD;
    if (result == NOT_HELD) {
        return ENTREG_INVALID;
    }
    const uint32_t index = entreg_handle_index(handle);
    count_event(&pool->slots, cache_of(pool, worker), index, EVENT_DROP);
    if (result == RESUMED) {
        count_event(&pool->slots, cache_of(pool, worker), index, EVENT_RESUME);
        requests_add(&pool->slots.dead.resumed, table_of(pool), index);
    }
    return ENTREG_OK;
}

entreg_status entreg_drop(entreg_worker *worker, entreg_handle handle) {
    return begin_call(worker) ? end_call_with(worker, drop_hold(worker, handle)) : ENTREG_INVALID;
}

entreg_status entreg_hold_pool(entreg_worker *worker, entreg_pool *pool, entreg_pool_hold **out) {
    if (out) {
        *out = NULL;
    }
    if (!out || !begin_call_on(worker, pool)) {
        return ENTREG_INVALID;
    }
    if (pool->config.max_pool_holds == 0 || flag_is_set(&pool->closing)) {
        return end_call_with(worker, ENTREG_INVALID);
    }
    open_section(worker);
    *out = er_pool_holds_take(&pool->pool_holds);
    close_section(worker);
    return end_call_with(worker, *out ? ENTREG_OK : ENTREG_FULL);
}

entreg_status entreg_drop_pool(entreg_worker *worker, entreg_pool_hold *hold) {
    if (!hold || !begin_call_on(worker, pool_of_table(hold->table))) {
        return ENTREG_INVALID;
    }
    if (sync_swap(&hold->is_out, 0, RELAXED) == 0) {
        return end_call_with(worker, ENTREG_INVALID);
    }
    entreg_pool *pool = pool_of_table(hold->table);
    count_events(&pool->slots, cache_of(pool, worker), false, EVENT_RESUME,
                 er_pool_holds_drop(&pool->pool_holds, hold, &pool->slots.dead.resumed));
    return end_call_with(worker, ENTREG_OK);
}
