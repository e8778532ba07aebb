#include "recycle.h"

#include "worker.h"

static void run_finalizer(entreg_worker *worker, const entreg_pool *pool, uint32_t index,
                          uint64_t word) {
    set_in_callback(worker, true);
    pool->config.finalize(worker, handle_in(pool, index, word), payload_at(pool, index),
                          pool->config.context);
    set_in_callback(worker, false);
}

/** Returns false if a hold keeps the slot. */
static ALWAYS_INLINE bool recycle_slot(entreg_worker *worker, entreg_pool *pool,
                                       struct worker_cache *cache, struct freed_slots *freed,
                                       uint32_t index) {
    const uint64_t word = peek_word(pool, index);
    if (features_defer_recycle(pool, cache, index)) {
        return false;
    }
    if (pool->config.finalize) {
        run_finalizer(worker, pool, index, word);
    }
    if (UNLIKELY(is_unusable(pool, index, word_generation(word)))) {
        er_ready_count_unusable(pool, false);
    }
    if (release_slot(pool, cache, index, word_generation(word))) {
        if (pool->config.finalize) {
            er_alloc_free(pool, mask_of(index)); /* The next finalizer may be slow, or may spawn. */
        } else {
            add_freed_slot(pool, freed, index);
        }
    }
    return true;
}

size_t er_recycle(entreg_worker *worker, entreg_pool *pool, struct slot_list *list, size_t budget) {
    struct worker_cache *cache = cache_of(pool, worker);
    struct freed_slots freed;
    freed.count = 0;
    size_t count = 0;
    struct slot_list rest = *list;
    while (rest.length != 0 && count < budget) {
        count += recycle_slot(worker, pool, cache, &freed, list_pop(pool, &rest));
    }
    flush_freed_slots(pool, &freed);
    *list = rest;
    return count;
}

void er_recycle_lists(entreg_worker *worker, entreg_pool *pool, struct slot_list *lists,
                      uint32_t count) {
    struct worker_cache *cache = cache_of(pool, worker);
    struct freed_slots freed;
    freed.count = 0;
    /* Along one list each cache miss waits for the one before, but those of different lists
     * overlap. So the lists take turns. A turn covers one group, so that it is freed at once. */
    while (count > 1) {
        for (uint32_t at = count; at-- != 0;) {
            struct slot_list rest = lists[at];
            const uint32_t group = rest.head / GROUP_SLOTS;
            do {
                recycle_slot(worker, pool, cache, &freed, list_pop(pool, &rest));
            } while (rest.length != 0 && rest.head / GROUP_SLOTS == group);
            lists[at] = rest.length != 0 ? rest : lists[--count];
        }
    }
    flush_freed_slots(pool, &freed);
    if (count != 0) {
        er_recycle(worker, pool, lists, SIZE_MAX);
    }
}

/** Returns whether there was anything to finalize. */
static bool finalize_pool(entreg_worker *worker, entreg_pool *pool) {
    bool any = false;
    /* Kill them all first, so that no finalizer can resolve an entity that is already finalized. */
    FOR_EACH_TAKEN_SLOT(index, pool) {
        const uint64_t word = peek_word(pool, index);
        const enum slot_state state = word_state(word, index);
        /* The payload of any other reservation still belongs to the caller. */
        if (is_occupied(state) || state == SLOT_PENDING ||
            (state == SLOT_RESERVED && (word & FILLED_BY_HOOK))) {
            set_state(pool, index, SLOT_DEAD, word_generation(word));
            features_on_kill(pool, index);
            any = true;
        }
    }
    FOR_EACH_TAKEN_SLOT(index, pool) {
        const uint64_t word = peek_word(pool, index);
        if (word_state(word, index) == SLOT_DEAD) {
            run_finalizer(worker, pool, index, word);
            set_state(pool, index, SLOT_FREE, word_generation(word));
        }
    }
    return any;
}

void er_finalize_all(entreg_worker *worker, const atomic64 *tags) {
    sync_store(&worker->registry->closing, 1, RELAXED);
    FOR_EACH_POOL_IN(pool, worker->registry, tags) {
        sync_store(&pool->closing, 1, RELAXED);
    }
    /* Repeat, because a finalizer can publish a reserved entity in a pool that is already done. */
    for (bool any = true; any;) {
        any = false;
        FOR_EACH_POOL_IN(pool, worker->registry, tags) {
            any |= pool->config.finalize && finalize_pool(worker, pool);
        }
    }
}
