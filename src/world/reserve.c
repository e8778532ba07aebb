/* Reservations: making them, and ending them by publishing or cancelling. */
#include "world/life.h"

/* ---- Reserving ---- */

void er_reserve_taken(const entreg_worker *worker, entreg_pool *pool, entreg_handle handle,
                      uint32_t flags) {
    const uint32_t index = entreg_handle_index(handle);
    count_event(&pool->slots, cache_of(pool, worker), index, EVENT_RESERVE);
    fill_slot(pool, index, NULL);
    /* [parent] Pairs with is_unissued. Without it a tick could give the entity a child in a table
     * that a trim still seems to be discarding. */
    sync_store32(word_at(table_of(pool), index),
                 make_word(SLOT_RESERVED, entreg_handle_generation(handle)) | flags, RELEASE);
}

void *entreg_reserved_payload(const entreg_pool *pool, entreg_handle handle) {
    return pool && is_reserved(state_of_handle(table_of(pool), handle))
               ? payload_at(table_of(pool), entreg_handle_index(handle))
               : NULL;
}

/** Sets the outputs that the caller asked for. `handle` is ENTREG_NULL after a failure. */
static void deliver(const entreg_pool *pool, entreg_handle handle, entreg_handle *out,
                    void **payload) {
    if (out) {
        *out = handle;
    }
    if (payload) {
        *payload =
            handle != ENTREG_NULL ? payload_at(table_of(pool), entreg_handle_index(handle)) : NULL;
    }
}

entreg_status entreg_reserve(entreg_worker *worker, entreg_pool *pool, entreg_handle *out,
                             void **payload) {
    deliver(pool, ENTREG_NULL, out, payload);
    if (!out || !begin_call_on(worker, pool)) {
        return ENTREG_INVALID;
    }
    entreg_handle handle = ENTREG_NULL;
    const entreg_status status = count_refusal(pool, er_take_slots(worker, pool, 1, &handle, 1));
    if (status == ENTREG_OK) {
        er_reserve_taken(worker, pool, handle, 0);
        deliver(pool, handle, out, payload);
    }
    return end_call_with(worker, status);
}

static entreg_status why_taken(uint32_t word) {
    if (word_state(word) == SLOT_RETIRED) {
        return ENTREG_FULL;
    }
    return word_is_live(word) || is_reserved(word_state(word)) ? ENTREG_BUSY : ENTREG_WAITING;
}

static entreg_status reserve_in_mirror(entreg_worker *worker, entreg_pool *pool,
                                       entreg_handle handle, void **payload) {
    const struct slot_table *table = table_of(pool);
    const uint32_t index = entreg_handle_index(handle);
    if (flag_is_set(&pool->closing)) {
        return ENTREG_INVALID;
    }
    if (!er_take_chosen(&pool->slots, cache_of(pool, worker), index)) {
        return why_taken(peek_word(table, index));
    }
    if (er_awaits_tick(table, index)) {
        er_alloc_free(&pool->slots.alloc, mask_of(index));
        return ENTREG_WAITING;
    }
    const uint32_t last = word_generation(peek_word(table, index));
    if (last > entreg_handle_generation(handle)) {
        abandon_in_mirror(&table->abandoned, index, last);
    }
    er_reserve_taken(worker, pool, handle, 0);
    deliver(pool, handle, NULL, payload);
    return ENTREG_OK;
}

/** Reserves the slot `index` at `generation`, or at its next generation if that is 0. */
static entreg_status reserve_chosen(entreg_worker *worker, entreg_pool *pool, uint32_t index,
                                    uint32_t generation, entreg_handle *out, void **payload) {
    const struct slot_table *table = table_of(pool);
    const uint32_t end = has_lanes(&pool->lanes) ? pool->config.fixed_slots : pool->config.capacity;
    if (index >= end || pool->config.mirror || flag_is_set(&pool->closing)) {
        return ENTREG_INVALID;
    }
    if (generation != 0 && generation < least_generation(table, index)) {
        return ENTREG_STALE;
    }
    if (!er_take_chosen(&pool->slots, cache_of(pool, worker), index)) {
        return why_taken(peek_word(table, index));
    }
    /* Check again, because the generation could change until we owned the slot. */
    if (generation != 0 && generation < least_generation(table, index)) {
        er_alloc_free(&pool->slots.alloc, mask_of(index));
        return ENTREG_STALE;
    }
    generation = generation != 0 ? generation : next_generation(table, index);
    if (generation > table->last_generation) {
        er_retire_spent(&pool->slots, cache_of(pool, worker), index);
        return ENTREG_FULL;
    }
    er_reserve_taken(worker, pool, make_handle(table->tag, index, generation), 0);
    deliver(pool, make_handle(table->tag, index, generation), out, payload);
    return ENTREG_OK;
}

entreg_status entreg_reserve_at(entreg_worker *worker, entreg_pool *pool, uint32_t index,
                                entreg_handle *out, void **payload) {
    deliver(pool, ENTREG_NULL, out, payload);
    if (!out || !begin_call_on(worker, pool)) {
        return ENTREG_INVALID;
    }
    return end_call_with(worker,
                         count_refusal(pool, reserve_chosen(worker, pool, index, 0, out, payload)));
}

entreg_status entreg_reserve_exact(entreg_worker *worker, entreg_handle handle, void **payload) {
    entreg_pool *pool = worker ? pool_of_slot(worker->registry, handle) : NULL;
    const uint32_t index = entreg_handle_index(handle);
    const uint32_t generation = entreg_handle_generation(handle);
    deliver(pool, ENTREG_NULL, NULL, payload);
    if (!pool || generation == 0 || generation > table_of(pool)->last_generation ||
        !begin_call(worker)) {
        return ENTREG_INVALID;
    }
    const entreg_status status =
        pool->config.mirror ? reserve_in_mirror(worker, pool, handle, payload)
                            : reserve_chosen(worker, pool, index, generation, NULL, payload);
    return end_call_with(worker, count_refusal(pool, status));
}

/* ---- Ending a reservation ---- */

/** Gives a reserved slot another state, or returns false if its word is no longer `word`. The tick
 *  may be publishing the same slot, or a requester setting its flag. */
static bool change_reservation(const entreg_pool *pool, uint32_t index, uint32_t word,
                               enum slot_state state) {
    const uint32_t flags = state == SLOT_PENDING ? word & WORD_FLAGS : 0;
    /* [publish] The release pairs with the acquire in entreg_resolve. If the new state is PENDING,
     * the tick's compare-and-swap continues this release sequence. [announce] The acquire pairs
     * with er_begin_early_request, for a cancel. */
    return sync_cas32(word_at(table_of(pool), index), word,
                      make_word(state, word_generation(word)) | flags, ACQ_REL);
}

/** Returns the word that it replaced, or 0 if the handle is not reserved. */
static uint32_t end_reservation(const entreg_pool *pool, entreg_handle handle,
                                enum slot_state state) {
    uint32_t word;
    do {
        word = reserved_word(pool, handle);
    } while (word != 0 && !change_reservation(pool, entreg_handle_index(handle), word, state));
    return word;
}

/** The tick must now see the requests that were made while the entity was reserved. */
static void after_publishing(entreg_worker *worker, entreg_pool *pool, uint32_t index,
                             bool has_requests) {
    count_event(&pool->slots, cache_of(pool, worker), index, EVENT_PUBLISH);
    note_birth(worker, pool, index);
    if (has_requests) {
        note_change(pool, index);
    }
}

bool er_publish(entreg_worker *worker, entreg_pool *pool, entreg_handle handle) {
    const uint32_t index = entreg_handle_index(handle);
    bool published = false;
    for (uint32_t word; !published && (word = reserved_word(pool, handle)) != 0;) {
        const bool has_requests = (word & HAS_REQUESTS) != 0;
        if (has_requests) {
            open_section(worker); /* The slot must not be recycled until the tick is told. */
        }
        published = change_reservation(pool, index, word, SLOT_ALIVE);
        if (published) {
            after_publishing(worker, pool, index, has_requests);
        }
        if (has_requests) {
            close_section(worker);
        }
    }
    return published;
}

void er_publish_pending(entreg_worker *worker, entreg_pool *pool, uint32_t index) {
    for (uint32_t word; word_state(word = peek_word(table_of(pool), index)) == SLOT_PENDING;) {
        /* Relaxed is enough: this continues the release of entreg_publish_at_tick. */
        if (sync_cas32(word_at(table_of(pool), index), word, word_generation(word), RELAXED)) {
            after_publishing(worker, pool, index, (word & HAS_REQUESTS) != 0);
            return;
        }
    }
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
    if (end_reservation(pool, handle, SLOT_PENDING) == 0) {
        return end_call_with(worker, ENTREG_STALE);
    }
    requests_add(&pool->at_tick, table_of(pool), entreg_handle_index(handle));
    return end_call_with(worker, ENTREG_OK);
}

void er_finish_cancel(entreg_worker *worker, entreg_pool *pool, entreg_handle handle,
                      bool had_requests) {
    if (had_requests && notes_changes(pool) && er_hand_to_requester(pool->registry, handle)) {
        return;
    }
    const uint32_t index = entreg_handle_index(handle);
    const uint32_t generation = entreg_handle_generation(handle);
    if (word_state(peek_word(table_of(pool), index)) == SLOT_DEAD) {
        if (is_unusable(table_of(pool), index, generation)) {
            count_unusable(&pool->slots.dead, true);
        }
        requests_add(&pool->slots.dead.resumed, table_of(pool), index);
    } else {
        /* No reader ever had the payload, so it needs no grace period. */
        er_release_slot(pool, cache_of(pool, worker), index, generation);
    }
    if (has_lanes(&pool->lanes)) {
        activate_table(table_of(pool));
    }
}

entreg_status entreg_cancel(entreg_worker *worker, entreg_handle handle) {
    if (!begin_call(worker)) {
        return ENTREG_INVALID;
    }
    entreg_pool *pool = pool_of_slot(worker->registry, handle);
    const bool needs_finalizer =
        pool && (reserved_word(pool, handle) & FILLED_BY_HOOK) && pool->config.finalize;
    const uint32_t word = end_reservation(pool, handle, needs_finalizer ? SLOT_DEAD : SLOT_FREE);
    if (word == 0) {
        return end_call_with(worker, ENTREG_STALE);
    }
    const uint32_t index = entreg_handle_index(handle);
    count_event(&pool->slots, cache_of(pool, worker), index, EVENT_CANCEL);
    if (pool->config.parents) {
        parents_note_change(&pool->parents, index);
        er_await_next_tick(table_of(pool), index);
    }
    er_finish_cancel(worker, pool, handle, (word & HAS_REQUESTS) != 0);
    return end_call_with(worker, ENTREG_OK);
}
