/* The steps that only a deterministic tick has. */
#include "world/life.h"
#include "world/pool.h"
#include "world/tick.h"

static size_t row_due_in(const entreg_registry *registry, uint32_t turns) {
    return (size_t)((registry->lag_marks.turn + turns) % (registry->config.lag_ticks + 1));
}

bool er_lag_is_over(const entreg_registry *registry) {
    const uint64_t mark = registry->lag_marks.rows[row_due_in(registry, 1)];
    return mark <= registry->lag_marks.passed || mark <= newest_passed_mark(&registry->reclamation);
}

void er_start_lag(entreg_registry *registry) {
    struct lag_marks *marks = &registry->lag_marks;
    const uint32_t due = (uint32_t)++marks->turn + registry->config.lag_ticks;
    bool any = false;
    FOR_EACH_ACTIVE_POOL(pool, registry) {
        any |= er_lag_add_row(&pool->slots, due);
    }
    marks->newest = any ? take_mark(&registry->reclamation) : marks->newest;
    marks->rows[row_due_in(registry, registry->config.lag_ticks)] = any ? marks->newest : 0;
    if (marks->passed < marks->newest) {
        /* Some reclaimers advance only when they are asked, so ask in every tick. */
        marks->passed = newest_passed_mark(&registry->reclamation);
    }
}

/** For how many turns the pool's first row has been due, or a negative number if none is due. */
static int32_t turns_due(const entreg_pool *pool) {
    const struct lag_row first = pool->slots.lag.first;
    return first.length != 0 ? turns_overdue(first, (uint32_t)pool->registry->lag_marks.turn) : -1;
}

void er_recycle_rows(entreg_worker *worker) {
    const entreg_registry *registry = worker->registry;
    uint64_t budget = registry->config.tick_budget != 0 ? registry->config.tick_budget : UINT64_MAX;
    while (budget != 0) {
        int32_t oldest = -1;
        FOR_EACH_ACTIVE_POOL(pool, registry) {
            oldest = turns_due(pool) > oldest ? turns_due(pool) : oldest;
        }
        if (oldest < 0) {
            return;
        }
        FOR_EACH_ACTIVE_POOL(pool, registry) {
            set_lane(worker, 0);
            while (budget != 0 && turns_due(pool) == oldest) {
                budget -= er_recycle_from_row(worker, pool,
                                              budget < MAX_RUN ? (uint32_t)budget : MAX_RUN);
            }
        }
    }
}

void er_refill_lanes(entreg_registry *registry) {
    FOR_EACH_ACTIVE_POOL(pool, registry) {
        er_counters_fold_detached(&pool->slots, registry->attached_ids);
        er_pool_refill_lanes(pool);
    }
}
