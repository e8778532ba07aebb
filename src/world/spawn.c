/* Taking slots, and spawning. */
#include "world/life.h"

/* ---- Taking slots ---- */

enum { FIRST_REFILL = 4, MAX_UNANNOUNCED_SPAWNS = 64 };

/** Why an ordinary pool has too few slots. It is FULL if no number of ticks could free `count`. */
static entreg_status shortage(const entreg_pool *pool, uint32_t count) {
    return er_count_slots(&pool->slots).room < count ? ENTREG_FULL : ENTREG_WAITING;
}

/** The caller is about to use `needed` slots. */
static ALWAYS_INLINE bool refill(entreg_worker *worker, entreg_pool *pool, uint32_t needed) {
    struct worker_cache *cache = cache_of(pool, worker);
    /* Each refill in a section is larger than the last. So a busy section needs few atomic
     * operations, and a quiet one keeps few slots from other workers. */
    if (worker->depth != 0) {
        cache->refill_size = min_u32(max_u32(4 * cache->refill_size, FIRST_REFILL), GROUP_SLOTS);
    }
    const uint32_t want = max_u32(cache->refill_size, needed);
    if (want > 1) {
        list_unflushed_cache(worker, pool);
    }
    return er_cache_refill(&pool->slots, cache, want);
}

/** Copies at most `most` handles from a stock, and returns their number. It also lets the worker's
 *  next spawns use that stock inline. */
static ALWAYS_INLINE uint32_t take_from_stock(entreg_worker *worker, entreg_pool *pool,
                                              entreg_stock_ *stock, uint32_t most,
                                              entreg_handle *handles, size_t step) {
    const entreg_handle *next = stock->next;
    const uint32_t count = min_u32((uint32_t)(stock->end - next), most);
    for (uint32_t at = 0; at < count; at++) {
        handles[at * step] = next[at];
    }
    stock->next = next + count;
    if (may_use_inline_calls(worker)) {
        list_cache(worker, pool);
        cache_of(pool, worker)->spawns.stock = stock;
    }
    return count;
}

static entreg_status take_from_lane(entreg_worker *worker, entreg_pool *pool, uint32_t count,
                                    entreg_handle *handles, size_t step) {
    if (worker->lane == ENTREG_NO_LANE) {
        return ENTREG_INVALID;
    }
    struct lane *lane = &pool->lanes.lane[worker->lane];
    if (IS_CHECKED && !flag_try_acquire(&lane->spawning)) {
        er_misuse(worker, "two workers spawn in one lane at once");
        return ENTREG_INVALID;
    }
    activate_table(table_of(pool));
    const entreg_status status = lane_status(&pool->lanes, worker->lane, count);
    for (uint32_t taken = 0; status == ENTREG_OK && taken < count;) {
        if (lane->stock.next == lane->stock.end) {
            er_lane_prepare(&pool->lanes, lane);
        }
        taken += take_from_stock(worker, pool, &lane->stock, count - taken, handles + taken * step,
                                 step);
    }
    if (IS_CHECKED) {
        flag_release(&lane->spawning);
    }
    return status;
}

void er_return_slot(entreg_pool *pool, entreg_handle handle) {
    er_free_unused(&pool->slots, (const uint32_t[]){entreg_handle_index(handle)}, 1);
}

static ALWAYS_INLINE entreg_status take_from_cache(entreg_worker *worker, entreg_pool *pool,
                                                   uint32_t count, entreg_handle *handles,
                                                   size_t step) {
    /* Refuse a request that cannot succeed, before it takes every free slot from other workers. */
    if (count > MAX_UNANNOUNCED_SPAWNS && !er_expect_spawns(&pool->slots, count)) {
        return shortage(pool, count);
    }
    struct worker_cache *cache = cache_of(pool, worker);
    for (uint32_t taken = 0; taken < count;) {
        if (cache_is_empty(cache) && !refill(worker, pool, count - taken)) {
            while (taken-- != 0) {
                er_return_slot(pool, handles[taken * step]);
            }
            return shortage(pool, count);
        }
        taken += take_from_stock(worker, pool, &cache->stock, count - taken, handles + taken * step,
                                 step);
    }
    return ENTREG_OK;
}

static ALWAYS_INLINE entreg_status take_slots(entreg_worker *worker, entreg_pool *pool,
                                              uint32_t count, entreg_handle *handles, size_t step) {
    if (count == 0 || pool->config.mirror || flag_is_set(&pool->closing)) {
        return count == 0 ? ENTREG_OK : ENTREG_INVALID;
    }
    return has_lanes(&pool->lanes) ? take_from_lane(worker, pool, count, handles, step)
                                   : take_from_cache(worker, pool, count, handles, step);
}

entreg_status er_take_slots(entreg_worker *worker, entreg_pool *pool, uint32_t count,
                            entreg_handle *handles, size_t step) {
    return take_slots(worker, pool, count, handles, step);
}

/* ---- Spawning ---- */

/** The caller has taken the slot, and has counted the spawn. */
static ALWAYS_INLINE void spawn_in(entreg_worker *worker, entreg_pool *pool, entreg_handle handle,
                                   const void *init) {
    const uint32_t index = entreg_handle_index(handle);
    ASSERT(&pool->registry->config,
           entreg_handle_generation(handle) == next_generation(table_of(pool), index) &&
               !word_is_live(peek_word(table_of(pool), index)),
           "a spawn has a slot that is in use, or a handle that was issued before");
    fill_slot(pool, index, init);
    /* [publish] Pairs with the acquire in entreg_resolve. Without it a reader could match the word
     * and then see a half-written payload. */
    sync_store32(word_at(table_of(pool), index), (uint32_t)(handle >> GENERATION_SHIFT), RELEASE);
    note_birth(worker, pool, index);
}

static NEVER_INLINE entreg_status spawn_by_long_path(entreg_worker *worker, entreg_pool *pool,
                                                     const void *init, entreg_handle *out) {
    entreg_handle handle = ENTREG_NULL;
    entreg_status status = ENTREG_INVALID;
    if (begin_call_on(worker, pool)) {
        status = take_slots(worker, pool, 1, &handle, 1);
        if (status == ENTREG_OK) {
            count_events(&pool->slots, cache_of(pool, worker), false, EVENT_SPAWN, 1);
            spawn_in(worker, pool, handle, init);
        } else {
            count_refusal(pool, status);
        }
        end_call(worker);
    }
    if (out) {
        *out = status == ENTREG_OK ? handle : ENTREG_NULL;
    }
    return status;
}

/* Neither this nor entreg_spawn_many is inlined, because gcc would then warn of the copies for
 * other sizes than the caller's. */
NEVER_INLINE entreg_status entreg_spawn(entreg_worker *worker, entreg_pool *pool, const void *init,
                                        entreg_handle *out) {
    entreg_birth_ birth;
    if (UNLIKELY(!pool || !entreg_begin_spawn_(worker, pool, &birth))) {
        return spawn_by_long_path(worker, pool, init, out);
    }
    assume(!must_tell_sanitizer());
    fill_slot(pool, entreg_handle_index(birth.handle), init);
    return entreg_end_spawn_(pool, birth, out);
}

entreg_status entreg_spawn_in_full_(entreg_worker *worker, entreg_pool *pool, const void *init,
                                    size_t size, entreg_handle *out) {
    return entreg_spawn(worker, pool && pool->config.payload_size == size ? pool : NULL, init, out);
}

static void spawn_all(entreg_worker *worker, entreg_pool *pool, const char *inits, size_t count,
                      const entreg_handle *handles) {
    const entreg_table_ table = table_of(pool)->shared;
    if (IS_CHECKED || must_tell_sanitizer() || pool->config.journal ||
        table.inline_size > SMALL_PAYLOAD) {
        for (size_t at = 0; at < count; at++) {
            spawn_in(worker, pool, handles[at],
                     inits ? inits + at * pool->config.payload_size : NULL);
        }
        return;
    }
    enum { AHEAD = 12 };
    for (size_t at = 0; at < count; at++) {
        if (at + AHEAD < count) {
            PREFETCH_TO_WRITE(table.payloads +
                              entreg_handle_index(handles[at + AHEAD]) * table.stride);
        }
        const entreg_handle handle = handles[at];
        copy_small_payload(table.payloads + entreg_handle_index(handle) * table.stride,
                           inits ? inits + at * table.inline_size : NULL, table.inline_size);
        entreg_end_spawn_(pool, (entreg_birth_){handle, NULL}, NULL);
    }
}

NEVER_INLINE entreg_status entreg_spawn_many(entreg_worker *worker, entreg_pool *pool,
                                             const void *inits, size_t count, entreg_handle *out) {
    if (count > ENTREG_MAX_CAPACITY || (!out && count != 0)) {
        return ENTREG_INVALID;
    }
    entreg_status status = ENTREG_INVALID;
    if (begin_call_on(worker, pool)) {
        status = count_refusal(pool, er_take_slots(worker, pool, (uint32_t)count, out, 1));
        if (status == ENTREG_OK && count != 0) {
            count_events(&pool->slots, cache_of(pool, worker), false, EVENT_SPAWN, (uint32_t)count);
            spawn_all(worker, pool, inits, count, out);
        }
        end_call(worker);
    }
    for (size_t at = 0; status != ENTREG_OK && at < count; at++) {
        out[at] = ENTREG_NULL;
    }
    return status;
}
