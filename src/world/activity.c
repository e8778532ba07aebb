/* Finding the caches and pools that have no work, so that ticks and collectors can skip them. The
 * other half of [active] is with struct directory, in slots/table.h. */
#include "world/tick.h"

static bool cache_has_work(const entreg_pool *pool, uint32_t number) {
    const struct worker_cache *cache = &pool->slots.caches[number];
    /* [active] Pairs with er_list_cache. [flush] Pairs with er_worker_flush, so that we then see
     * what the worker has published. */
    return sync_load(&cache->listed, SEQ_CST) != 0 || !log_is_empty(&cache->dead.log) ||
           !log_is_empty(&cache->corpses) || journal_has_births_in(&pool->journal, number);
}

bool er_has_work(const entreg_pool *pool) {
    const struct slots *slots = &pool->slots;
    /* [active] */
    return bitmap_next(slots->active, 0, cache_count(slots), SEQ_CST) < cache_count(slots) ||
           slots->delay.range_count != 0 || slots->lag.first.length != 0 ||
           requests_wait(&slots->dead.resumed) || requests_wait(&pool->at_tick) ||
           claims_wait(&pool->claims) || requests_wait(&pool->parents.changed) ||
           requests_wait(&pool->parents.mirrored) || requests_wait(&pool->zones.changed) ||
           journal_has_work(&pool->journal) ||
           /* [active] Unchecked: see trim. */
           sync_load(&pool->trim_wanted, SEQ_CST) != 0;
}

void er_deactivate_idle(entreg_registry *registry) {
    FOR_EACH_ACTIVE_POOL(pool, registry) {
        FOR_EACH_ACTIVE_CACHE(number, &pool->slots) {
            if (!cache_has_work(pool, number)) {
                /* [active] */
                bitmap_remove(pool->slots.active, number, SEQ_CST);
                if (cache_has_work(pool, number)) {
                    activate_cache(&pool->slots, number);
                }
            }
        }
        if (!er_has_work(pool)) {
            /* [active] */
            bitmap_remove(registry->directory.active, pool->config.tag, SEQ_CST);
            if (er_has_work(pool)) {
                activate_table(table_of(pool));
            }
        }
    }
}
