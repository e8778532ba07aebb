/* The call that trims a pool, and its turns with a deterministic tick. */
#include "slots/trim.h"
#include "world/tick.h"
#include "world/worker.h"

/* This bit is above the count in the registry's `trims`. */
#define TRIMS_EXCLUDED (UINT64_C(1) << 63)

static size_t trim(const entreg_worker *worker, entreg_pool *pool) {
    er_cache_empty(&pool->slots, cache_of(pool, worker));
    if (pool->config.journal) {
        er_journal_ask_for_trim(&pool->journal);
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

bool er_try_exclude_trims(entreg_registry *registry) {
    /* [trims] The tick must see the bitmap as the last trim left it. */
    return sync_cas(&registry->trims, 0, TRIMS_EXCLUDED, ACQUIRE);
}

void er_allow_trims(entreg_registry *registry) {
    /* [trims] A trim must come after the tick's use of the features' tables. */
    sync_sub(&registry->trims, TRIMS_EXCLUDED, RELEASE);
}
