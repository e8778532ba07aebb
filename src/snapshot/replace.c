#include "snapshot/replace.h"

#include "world/life.h"
#include "world/pool.h"

struct outcome er_check_unused(const struct snapshot_call *call) {
    if (er_anyone_reading(call->worker->registry)) {
        return (struct outcome){ENTREG_BUSY, "a section is open", 0};
    }
    FOR_EACH_POOL_IN(pool, call->worker->registry, call->tags) {
        if (er_pool_is_held(pool)) {
            return (struct outcome){ENTREG_BUSY, "a hold remains", pool->config.tag};
        }
    }
    return (struct outcome){0};
}

struct outcome er_begin_replacing(const struct snapshot_call *call, struct history *history,
                                  uint64_t ticks, uint64_t clock_ns) {
    entreg_worker *worker = call->worker;
    entreg_registry *registry = worker->registry;
    if (!er_tags_allocate(&registry->tags, history)) {
        return (struct outcome){ENTREG_NO_MEMORY,
                                "there is no memory for the generations of destroyed pools", 0};
    }
    /* Finalizers may spawn into the other pools, so they run in lane 0, as in a tick. */
    const uint32_t own_lane = worker->lane;
    set_lane(worker, is_deterministic(registry) ? 0 : own_lane);
    er_finalize_all(worker, call->tags);
    set_lane(worker, own_lane);

    FOR_EACH_ACTIVE_POOL(pool, registry) {
        er_delay_shift(&pool->slots.delay, clock_ns - sync_load(&registry->clock_ns, RELAXED));
    }
    sync_store(&registry->ticks, ticks, RELAXED);
    sync_store(&registry->clock_ns, clock_ns, RELAXED);
    return (struct outcome){0};
}

static void poison_free_slots(const struct slot_table *table) {
    FOR_EACH_USED_GROUP(group, table) {
        struct slot_mask left = {slots_below(extent_of(table), group), group};
        for (left.bits &= ~slots_with_payloads(table, group); left.bits != 0;) {
            poison_slot(table, mask_pop(&left));
        }
    }
}

void er_reopen_pool(const struct snapshot_call *call, entreg_pool *pool) {
    er_tags_inherit(&pool->registry->tags, &pool->slots);
    er_alloc_rebuild_hints(&pool->slots.alloc, home_shard(&pool->slots, call->worker->id));
    if (under_asan()) {
        poison_free_slots(table_of(pool));
    }
    activate_table(table_of(pool));
    sync_store(&pool->closing, 0, RELAXED);
}

void er_finish_replacing(const struct snapshot_call *call) {
    entreg_registry *registry = call->worker->registry;
    er_families_relink(&registry->families, call->tags);
    /* No section is open, so no row of any pool needs its mark. */
    memset(registry->lag_marks.rows, 0, sizeof registry->lag_marks.rows);
    sync_store(&registry->closing, 0, RELAXED);
}

bool er_has_all_families(const struct snapshot_call *call, const entreg_registry *registry) {
    FOR_EACH_POOL(pool, registry) {
        if (pool->config.parents && !bitmap_has(call->tags, pool->config.tag, RELAXED)) {
            return false;
        }
    }
    return true;
}
