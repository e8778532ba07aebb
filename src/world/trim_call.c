/* The call that trims a pool, and its turns with a deterministic tick. */
#include "slots/trim.h"
#include "world/tick.h"
#include "world/worker.h"

/* This bit is above the count in the registry's `trims`. */
#define TRIMS_EXCLUDED (UINT64_C(1) << 63)

static size_t trim(const entreg_worker *worker, entreg_pool *pool) {
    er_cache_empty(&pool->slots, cache_of(pool, worker));
    if (pool->config.journal || pool->config.parents) {
        /* [active] Unchecked: a tick that missed this would keep the lists' spare pages, but no
         * scenario has the hundreds of entities that fill a page. */
        sync_store(&pool->trim_wanted, 1, SEQ_CST);
        activate_table(table_of(pool));
    }
    return er_trim(&pool->slots, &pool->registry->ticking);
}

size_t entreg_pool_trim(entreg_worker *worker, entreg_pool *pool) {
    if (!begin_call_on(worker, pool)) {
        return 0;
    }
    size_t bytes = 0;
    if (er_can_discard(&table_of(pool)->pages, ANY_CONTENTS) && !flag_is_set(&pool->closing) &&
        flag_try_acquire(&pool->trimming)) {
        /* [trims] Pairs with er_allow_trims. */
        if (!(sync_add(&pool->registry->trims, 1, ACQUIRE) & TRIMS_EXCLUDED)) {
            bytes = trim(worker, pool);
        }
        /* [trims] Pairs with er_try_exclude_trims. */
        sync_sub(&pool->registry->trims, 1, RELEASE);
        flag_release(&pool->trimming);
    }
    end_call(worker);
    return bytes;
}

void er_finish_trims(entreg_registry *registry) {
    FOR_EACH_ACTIVE_POOL(pool, registry) {
        if (flag_is_set(&pool->trim_wanted)) {
            sync_store(&pool->trim_wanted, 0, RELAXED);
            if (pool->config.journal) {
                er_journal_trim(&pool->journal);
            }
            if (pool->config.parents) {
                er_parents_trim(&pool->parents);
            }
        }
    }
}

bool er_try_exclude_trims(entreg_registry *registry) {
    /* [trims] The tick must see the bitmap as the last trim left it. */
    return sync_cas(&registry->trims, 0, TRIMS_EXCLUDED, ACQUIRE);
}

void er_allow_trims(entreg_registry *registry) {
    /* [trims] A trim must come after the tick's use of the features' tables. */
    sync_sub(&registry->trims, TRIMS_EXCLUDED, RELEASE);
}
