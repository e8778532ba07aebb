/* Ending a reservation: publishing and cancelling. */
#include "recycle.h"
#include "spawn.h"
#include "worker.h"

/** The word of the handle's slot if the handle is reserved, and otherwise 0. */
static uint64_t reserved_word(const entreg_pool *pool, entreg_handle handle) {
    const uint32_t index = entreg_handle_index(handle);
    const uint64_t word = pool ? peek_word(pool, index) : 0;
    return is_reserved(word_state(word, index)) &&
                   word_generation(word) == entreg_handle_generation(handle)
               ? word
               : 0;
}

/** Gives a reserved slot the word `next`, or returns false if the handle is not reserved. It needs
 *  a compare-and-swap, because the tick may be publishing the same slot. */
static bool end_reservation(const entreg_pool *pool, entreg_handle handle, uint64_t next) {
    for (uint64_t word; (word = reserved_word(pool, handle)) != 0;) {
        /* [publish] Pairs with the acquire in entreg_resolve. If the new state is PENDING, the
         * tick's compare-and-swap continues this release sequence. */
        if (sync_cas(word_at(pool, entreg_handle_index(handle)), word, next, RELEASE)) {
            return true;
        }
    }
    return false;
}

static bool publish(entreg_worker *worker, const entreg_pool *pool, entreg_handle handle) {
    if (!end_reservation(pool, handle, handle)) {
        return false;
    }
    COUNT_EVENT(pool, cache_of(pool, worker), entreg_handle_index(handle), EVENT_PUBLISH);
    features_on_publish(pool, entreg_handle_index(handle));
    return true;
}

bool er_publish(entreg_worker *worker, const entreg_pool *pool, entreg_handle handle) {
    if (!(reserved_word(pool, handle) & IMPORTED)) {
        return publish(worker, pool, handle);
    }
    open_section(worker); /* It keeps the slot from being recycled until its requests are made. */
    const bool published = publish(worker, pool, handle);
    if (published) {
        features_on_publish_imported(pool, entreg_handle_index(handle));
    }
    close_section(worker);
    return published;
}

entreg_status entreg_publish(entreg_worker *worker, entreg_handle handle) {
    if (!begin_call(worker)) {
        return ENTREG_INVALID;
    }
    const bool published = er_publish(worker, pool_of_slot(worker->registry, handle), handle);
    return end_call_with(worker, published ? ENTREG_OK : ENTREG_STALE);
}

entreg_status entreg_publish_at_tick(entreg_worker *worker, entreg_handle handle) {
    if (!begin_call(worker)) {
        return ENTREG_INVALID;
    }
    entreg_pool *pool = pool_of_slot(worker->registry, handle);
    const uint64_t flags = reserved_word(pool, handle) & IMPORT_FLAGS;
    if (!end_reservation(pool, handle, word_in_state(handle, SLOT_PENDING) | flags)) {
        return end_call_with(worker, ENTREG_STALE);
    }
    er_requests_add(pool, entreg_handle_index(handle));
    return end_call_with(worker, ENTREG_OK);
}

entreg_status entreg_cancel(entreg_worker *worker, entreg_handle handle) {
    if (!begin_call(worker)) {
        return ENTREG_INVALID;
    }
    entreg_pool *pool = pool_of_slot(worker->registry, handle);
    const bool needs_finalizer =
        (reserved_word(pool, handle) & FILLED_BY_HOOK) && pool->config.finalize;
    if (!end_reservation(pool, handle,
                         word_in_state(handle, needs_finalizer ? SLOT_DEAD : SLOT_FREE))) {
        return end_call_with(worker, ENTREG_STALE);
    }
    const uint32_t index = entreg_handle_index(handle);
    const uint32_t generation = entreg_handle_generation(handle);
    COUNT_EVENT(pool, cache_of(pool, worker), index, EVENT_CANCEL);
    features_on_cancel(pool, index);
    if (needs_finalizer) {
        if (is_unusable(pool, index, generation)) {
            er_ready_count_unusable(pool, true);
        }
        er_inbox_push(pool, home_shard(pool, worker), KIND_DEAD,
                      &(struct slot_queue){{index, 1}, index});
        worker->flushes++;
    } else if (release_slot(pool, cache_of(pool, worker), index, generation)) {
        /* No reader ever had the payload, so it needs no grace period. */
        er_alloc_free(pool, mask_of(index));
    }
    if (has_lanes(&pool->lanes)) {
        activate_pool(pool);
    }
    return end_call_with(worker, ENTREG_OK);
}
