/* A count's word includes the generation, so a drop with an old handle cannot remove a hold on a
 * newer entity. The word is the whole state, so a compare-and-swap that finds the expected value is
 * right even if the word changed in between. */
#include "worker.h"

#define HOLD_COUNT UINT64_C(0xffff)
#define HOLD_DEFERRED UINT64_C(0x10000)

static uint64_t hold_generation(entreg_handle handle) {
    return (uint64_t)entreg_handle_generation(handle) << 32;
}

const char *er_holds_problem(const entreg_registry *registry, const entreg_pool_config *config) {
    return config->holds && is_deterministic(registry)
               ? "holds must be off in a deterministic registry, since a drop depends on timing"
               : NULL;
}

void er_holds_carve(entreg_pool *pool, struct arena *arena) {
    pool->holds.counts =
        carve(arena, pool->config.holds ? pool->config.capacity : 0, sizeof(atomic64));
    er_trim_add(pool, pool->holds.counts, sizeof(atomic64), ZEROES);
}

bool er_holds_are_busy(const entreg_pool *pool) {
    return pool->config.holds && er_count_slots(pool).stats.holds != 0;
}

/* After the grace period no hold can be added, so the count only falls. */
bool er_holds_defer_recycle(entreg_pool *pool, struct worker_cache *cache, uint32_t index) {
    /* [drop] Pairs with drop_hold. Without it the finalizer could race the holder's reads. */
    for (uint64_t holds; (holds = sync_load(&pool->holds.counts[index], ACQUIRE)) != 0;) {
        /* [defer] Pairs with drop_hold, which becomes the owner of the slot's word. */
        if (sync_cas(&pool->holds.counts[index], holds, holds | HOLD_DEFERRED, RELEASE)) {
            COUNT_EVENT(pool, cache, index, EVENT_DEFER);
            return true;
        }
    }
    return false;
}

static entreg_status add_hold(entreg_worker *worker, entreg_pool *pool, entreg_handle handle) {
    if (!pool->config.holds || flag_is_set(&pool->closing)) {
        return ENTREG_INVALID;
    }
    const uint32_t index = entreg_handle_index(handle);
    if (index >= pool->table.capacity) {
        return ENTREG_STALE;
    }
    const uint64_t word = read_word(pool, index);
    if (handle_in(pool, index, word) != handle ||
        !(word_is_live(word, index) || word_state(word, index) == SLOT_CORPSE)) {
        return ENTREG_STALE;
    }
    /* Relaxed is enough, because leaving this section makes the hold visible to collectors. */
    atomic64 *count = &pool->holds.counts[index];
    uint64_t holds;
    do {
        holds = sync_load(count, RELAXED);
        if ((holds & HOLD_COUNT) == ENTREG_MAX_HOLDS) {
            return ENTREG_FULL;
        }
    } while (!sync_cas(count, holds, (holds | hold_generation(handle)) + 1, RELAXED));
    COUNT_EVENT(pool, cache_of(pool, worker), index, EVENT_HOLD);
    return ENTREG_OK;
}

entreg_status entreg_hold(entreg_section section, entreg_pool *pool, entreg_handle handle,
                          void **payload) {
    entreg_status status = ENTREG_INVALID;
    if (pool && may_read(section, pool) && begin_call_on(section.worker, pool)) {
        status = end_call_with(section.worker, add_hold(section.worker, pool, handle));
    }
    if (payload) {
        *payload = status == ENTREG_OK ? payload_at(pool, entreg_handle_index(handle)) : NULL;
    }
    return status;
}

static entreg_status drop_hold(entreg_worker *worker, entreg_handle handle) {
    entreg_pool *pool = pool_of_slot(worker->registry, handle);
    if (!pool || !pool->config.holds) {
        return ENTREG_INVALID;
    }
    const uint32_t index = entreg_handle_index(handle);
    /* A trim may be discarding the count of a slot that the entity has left. */
    const uint64_t word = peek_word(pool, index);
    if (handle_in(pool, index, word) != handle || !is_occupied(word_state(word, index))) {
        return ENTREG_INVALID;
    }
    uint64_t holds;
    uint64_t left;
    do {
        holds = sync_load(&pool->holds.counts[index], RELAXED);
        if (holds == 0 || (holds & ~(HOLD_COUNT | HOLD_DEFERRED)) != hold_generation(handle)) {
            return ENTREG_INVALID;
        }
        left = (holds & HOLD_COUNT) == 1 ? 0 : holds - 1;
        /* Both pair with er_holds_defer_recycle. [drop] The release puts the holder's reads before
         * the finalizer. [defer] The acquire makes this thread the owner of the slot's word. */
    } while (!sync_cas(&pool->holds.counts[index], holds, left, ACQ_REL));

    struct worker_cache *cache = cache_of(pool, worker);
    COUNT_EVENT(pool, cache, index, EVENT_DROP);
    if (left == 0 && (holds & HOLD_DEFERRED) != 0) {
        COUNT_EVENT(pool, cache, index, EVENT_RESUME);
        er_inbox_push(pool, home_shard(pool, worker), KIND_DEAD,
                      &(struct slot_queue){{index, 1}, index});
        worker->flushes++;
    }
    return ENTREG_OK;
}

entreg_status entreg_drop(entreg_worker *worker, entreg_handle handle) {
    return begin_call(worker) ? end_call_with(worker, drop_hold(worker, handle)) : ENTREG_INVALID;
}
