/* Spawning and reserving. */
#include "spawn.h"

#include "recycle.h"
#include "worker.h"

/* ---- Getting slots ---- */

/** Why an ordinary pool has too few slots. It is FULL if no number of ticks could free `count`. */
static entreg_status shortage(const entreg_pool *pool, uint32_t count) {
    return er_count_slots(pool).room < count ? ENTREG_FULL : ENTREG_WAITING;
}

static NEVER_INLINE bool refill(entreg_worker *worker, entreg_pool *pool, uint32_t needed) {
    if (worker->depth != 0 || needed > 1) {
        list_cache(worker, pool, cache_of(pool, worker));
    }
    return er_alloc_refill(worker, pool, needed);
}

/** Takes one slot, if the worker's lane has `needed` in stock. */
static ALWAYS_INLINE entreg_status take_from_lane(const entreg_worker *worker, entreg_pool *pool,
                                                  uint32_t needed, uint32_t *index) {
    if (IS_CHECKED && !flag_try_acquire(&pool->lanes.lane[worker->lane].spawning)) {
        er_misuse(worker, "two workers spawn in one lane at once");
        return ENTREG_INVALID;
    }
    activate_pool(pool);
    const entreg_status status = lane_status(&pool->lanes, worker->lane, needed);
    *index = status == ENTREG_OK ? lane_pop(pool, &pool->lanes, worker->lane) : 0;
    if (IS_CHECKED) {
        flag_release(&pool->lanes.lane[worker->lane].spawning);
    }
    return status;
}

static ALWAYS_INLINE entreg_status take_free_slot(entreg_worker *worker, entreg_pool *pool,
                                                  uint32_t count, uint32_t taken, uint32_t *index) {
    struct slot_cache *slots = &cache_of(pool, worker)->slots;
    if (slot_cache_is_empty(slots)) {
        if (flag_is_set(&pool->closing) ||
            (has_lanes(&pool->lanes) && worker->lane == ENTREG_NO_LANE)) {
            return ENTREG_INVALID;
        }
        if (has_lanes(&pool->lanes)) {
            return take_from_lane(worker, pool, count - taken, index);
        }
        if (!refill(worker, pool, count - taken)) {
            return shortage(pool, count);
        }
    }
    *index = slot_cache_pop(pool, slots);
    return ENTREG_OK;
}

/** Whether a restore has abandoned the last generation of a free slot. */
static ALWAYS_INLINE bool is_spent(const entreg_pool *pool, uint32_t index) {
    return abandoned_generation(&pool->abandoned, index) == pool->last_generation;
}

/** Retires a spent slot that the caller has taken, as a cancel of its last generation would. */
static NEVER_INLINE void retire(entreg_pool *pool, struct worker_cache *cache, uint32_t index) {
    COUNT_EVENT(pool, cache, index, EVENT_RESERVE);
    COUNT_EVENT(pool, cache, index, EVENT_CANCEL);
    release_slot(pool, cache, index, pool->last_generation);
}

/** Takes one slot. The caller wants `count` in all, and has already taken `taken`. */
static ALWAYS_INLINE entreg_status take_slot(entreg_worker *worker, entreg_pool *pool,
                                             uint32_t count, uint32_t taken, uint32_t *index) {
    entreg_status status;
    while ((status = take_free_slot(worker, pool, count, taken, index)) == ENTREG_OK &&
           UNLIKELY(is_spent(pool, *index))) {
        retire(pool, cache_of(pool, worker), *index);
    }
    return status;
}

/* ---- Spawning ---- */

/** The lowest generation that entreg_reserve_exact accepts, which may be an abandoned one. */
static ALWAYS_INLINE uint32_t least_generation(const entreg_pool *pool, uint32_t index) {
    return max_u32(word_generation(peek_word(pool, index)), pool->generation_floor) + 1;
}

static ALWAYS_INLINE uint32_t next_generation(const entreg_pool *pool, uint32_t index) {
    return max_u32(least_generation(pool, index),
                   abandoned_generation(&pool->abandoned, index) + 1);
}

static ALWAYS_INLINE void fill_slot(const entreg_pool *pool, uint32_t index, const void *init) {
    unpoison_slots(pool, index, 1);
    copy_payload(payload_at(pool, index), init, pool->config.payload_size);
    features_on_fill(pool, index);
}

static ALWAYS_INLINE void make_live(const entreg_pool *pool, uint32_t index, entreg_handle handle) {
    /* [publish] Pairs with the acquire in entreg_resolve. Without it a reader could match the word
     * and then see a half-written payload. */
    sync_store(word_at(pool, index), handle, RELEASE);
}

static ALWAYS_INLINE entreg_handle spawn_in(const entreg_pool *pool, struct worker_cache *cache,
                                            uint32_t index, const void *init) {
    const entreg_handle handle = make_handle(pool->config.tag, index, next_generation(pool, index));
    add_events(counters_of(pool, cache), false, EVENT_SPAWN, 1);
    fill_slot(pool, index, init);
    make_live(pool, index, handle);
    features_on_publish(pool, index);
    return handle;
}

static ALWAYS_INLINE entreg_status spawn(entreg_worker *worker, entreg_pool *pool, const void *init,
                                         entreg_handle *out) {
    entreg_handle handle = ENTREG_NULL;
    entreg_status status = ENTREG_INVALID;
    if (begin_call_on(worker, pool)) {
        uint32_t index = 0;
        status = take_slot(worker, pool, 1, 0, &index);
        if (status == ENTREG_OK) {
            handle = spawn_in(pool, cache_of(pool, worker), index, init);
        }
        end_call(worker);
    }
    if (out) {
        *out = handle;
    }
    return status;
}

static NEVER_INLINE entreg_status spawn_with_all_checks(entreg_worker *worker, entreg_pool *pool,
                                                        const void *init, entreg_handle *out) {
    return spawn(worker, pool, init, out);
}

static NEVER_INLINE entreg_status spawn_by_long_path(entreg_worker *worker, entreg_pool *pool,
                                                     const void *init, entreg_handle *out) {
    return short_paths_allowed() ? spawn(worker, pool, init, out)
                                 : spawn_with_all_checks(worker, pool, init, out);
}

/* The short path is for a small payload and a slot that the worker has cached. It makes no call.
 * Neither this nor entreg_spawn_many is inlined, because gcc would then warn of the copies for
 * other sizes than the caller's. */
NEVER_INLINE entreg_status entreg_spawn(entreg_worker *worker, entreg_pool *pool, const void *init,
                                        entreg_handle *out) {
    if (UNLIKELY(!worker) || UNLIKELY(!pool) ||
        UNLIKELY(worker->registry != pool->registry || !pool->short_spawns)) {
        return spawn_by_long_path(worker, pool, init, out);
    }
    assume(short_paths_allowed());
    struct worker_cache *cache = cache_of(pool, worker);
    struct slot_list *ready = &cache->slots.ready.list;
    uint32_t index;
    uint32_t generation;
    if (!UNLIKELY(ready->length == 0)) {
        /* A slot that has had an entity is already above the pool's floor. */
        index = ready->head;
        const uint64_t word = peek_word(pool, index);
        ready->head = entreg_handle_index(word);
        ready->length--;
        generation = (uint32_t)(word >> GENERATION_SHIFT) + 1;
        generation = max_u32(generation, abandoned_generation(&pool->abandoned, index) + 1);
    } else if (cache->slots.mask.bits != 0) {
        index = mask_pop(&cache->slots.mask);
        generation = next_generation(pool, index);
    } else {
        return spawn_by_long_path(worker, pool, init, out);
    }
    const entreg_handle handle = make_handle(pool->config.tag, index, generation);
    add_events(&cache->counters, false, EVENT_SPAWN, 1);
    copy_small_payload(payload_at(pool, index), init, pool->config.payload_size);
    make_live(pool, index, handle);
    if (out) {
        *out = handle;
    }
    return ENTREG_OK;
}

void er_return_slot(entreg_pool *pool, uint32_t index) {
    er_ready_spill(pool, (struct slot_list){index, 1});
}

entreg_status er_take_slots(entreg_worker *worker, entreg_pool *pool, uint32_t count,
                            uint64_t *slots, size_t step) {
    /* Refuse a request that cannot succeed, before it takes every free slot from other workers. */
    if (count > GROUP_SLOTS && !has_lanes(&pool->lanes) && !flag_is_set(&pool->closing) &&
        !er_alloc_expect(pool, count)) {
        return shortage(pool, count);
    }
    for (uint32_t taken = 0, index = 0; taken < count; taken++) {
        const entreg_status status = take_slot(worker, pool, count, taken, &index);
        if (status != ENTREG_OK) {
            while (taken-- != 0) {
                er_return_slot(pool, (uint32_t)slots[taken * step]);
            }
            return status;
        }
        slots[taken * step] = index;
    }
    return ENTREG_OK;
}

NEVER_INLINE entreg_status entreg_spawn_many(entreg_worker *worker, entreg_pool *pool,
                                             const void *inits, size_t count, entreg_handle *out) {
    if (count > ENTREG_MAX_CAPACITY || (!out && count != 0)) {
        return ENTREG_INVALID;
    }
    entreg_status status = ENTREG_INVALID;
    if (begin_call_on(worker, pool)) {
        status = er_take_slots(worker, pool, (uint32_t)count, out, 1);
        for (size_t at = 0; status == ENTREG_OK && at < count; at++) {
            const char *init = inits ? (const char *)inits + at * pool->config.payload_size : NULL;
            out[at] = spawn_in(pool, cache_of(pool, worker), (uint32_t)out[at], init);
        }
        end_call(worker);
    }
    for (size_t at = 0; status != ENTREG_OK && at < count; at++) {
        out[at] = ENTREG_NULL;
    }
    return status;
}

/* ---- Reserving ---- */

static entreg_handle reserve_in(const entreg_pool *pool, struct worker_cache *cache, uint32_t index,
                                uint32_t generation, uint64_t flags) {
    COUNT_EVENT(pool, cache, index, EVENT_RESERVE);
    fill_slot(pool, index, NULL);
    /* [parent] Pairs with is_unissued. Without it a tick could give the entity a child in a table
     * that a trim still seems to be discarding. */
    sync_store(word_at(pool, index), make_word(SLOT_RESERVED, index, generation, NO_SLOT) | flags,
               RELEASE);
    return make_handle(pool->config.tag, index, generation);
}

entreg_handle er_reserve_taken(const entreg_worker *worker, const entreg_pool *pool, uint32_t index,
                               uint64_t flags) {
    return reserve_in(pool, cache_of(pool, worker), index, next_generation(pool, index), flags);
}

void *entreg_reserved_payload(const entreg_pool *pool, entreg_handle handle) {
    const uint32_t index = entreg_handle_index(handle);
    const uint64_t word = has_slot(pool, handle) ? peek_word(pool, index) : 0;
    return word != 0 && is_reserved(word_state(word, index)) &&
                   handle_in(pool, index, word) == handle
               ? payload_at(pool, index)
               : NULL;
}

/** Sets the outputs that the caller asked for. `handle` is ENTREG_NULL after a failure. */
static void deliver(const entreg_pool *pool, entreg_handle handle, entreg_handle *out,
                    void **payload) {
    if (out) {
        *out = handle;
    }
    if (payload) {
        *payload = handle != ENTREG_NULL ? payload_at(pool, entreg_handle_index(handle)) : NULL;
    }
}

entreg_status entreg_reserve(entreg_worker *worker, entreg_pool *pool, entreg_handle *out,
                             void **payload) {
    deliver(pool, ENTREG_NULL, out, payload);
    if (!out || !begin_call_on(worker, pool)) {
        return ENTREG_INVALID;
    }
    uint32_t index = 0;
    const entreg_status status = take_slot(worker, pool, 1, 0, &index);
    if (status == ENTREG_OK) {
        const uint32_t generation = next_generation(pool, index);
        deliver(pool, reserve_in(pool, cache_of(pool, worker), index, generation, 0), out, payload);
    }
    return end_call_with(worker, status);
}

static entreg_status why_taken(uint64_t word, uint32_t index) {
    const enum slot_state state = word_state(word, index);
    if (state == SLOT_RETIRED) {
        return ENTREG_FULL;
    }
    return word_is_live(word, index) || is_reserved(state) ? ENTREG_BUSY : ENTREG_WAITING;
}

/** Reserves the slot `index` at `generation`, or at its next generation if that is 0. */
static entreg_status reserve_chosen(entreg_worker *worker, entreg_pool *pool, uint32_t index,
                                    uint32_t generation, entreg_handle *out, void **payload) {
    const uint32_t end = has_lanes(&pool->lanes) ? pool->config.fixed_slots : pool->config.capacity;
    if (index >= end || flag_is_set(&pool->closing)) {
        return ENTREG_INVALID;
    }
    if (generation != 0 && generation < least_generation(pool, index)) {
        return ENTREG_STALE;
    }
    struct worker_cache *cache = cache_of(pool, worker);
    if (!er_alloc_take_slot(pool, &cache->slots, index)) {
        return why_taken(peek_word(pool, index), index);
    }
    /* Check again, because the generation could change until we owned the slot. */
    const uint32_t next =
        generation != 0 ? least_generation(pool, index) : next_generation(pool, index);
    if (generation != 0 && generation < next) {
        er_alloc_free(pool, mask_of(index));
        return ENTREG_STALE;
    }
    if (generation == 0 && is_spent(pool, index)) {
        retire(pool, cache, index);
        return ENTREG_FULL;
    }
    deliver(pool, reserve_in(pool, cache, index, max_u32(generation, next), 0), out, payload);
    return ENTREG_OK;
}

entreg_status entreg_reserve_at(entreg_worker *worker, entreg_pool *pool, uint32_t index,
                                entreg_handle *out, void **payload) {
    deliver(pool, ENTREG_NULL, out, payload);
    if (!out || !begin_call_on(worker, pool)) {
        return ENTREG_INVALID;
    }
    return end_call_with(worker, reserve_chosen(worker, pool, index, 0, out, payload));
}

entreg_status entreg_reserve_exact(entreg_worker *worker, entreg_handle handle, void **payload) {
    entreg_pool *pool = worker ? pool_of_slot(worker->registry, handle) : NULL;
    const uint32_t index = entreg_handle_index(handle);
    const uint32_t generation = entreg_handle_generation(handle);
    deliver(pool, ENTREG_NULL, NULL, payload);
    if (!pool || generation == 0 || generation > pool->last_generation || !begin_call(worker)) {
        return ENTREG_INVALID;
    }
    return end_call_with(worker, reserve_chosen(worker, pool, index, generation, NULL, payload));
}
