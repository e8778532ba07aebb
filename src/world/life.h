/* The moments of an entity's life that several calls share, with what each feature does then. The
 * caller has begun a call on the worker. */
#ifndef ENTREG_LIFE_H
#define ENTREG_LIFE_H

#include "world/worker.h"

/* ---- Birth: spawn.c and reserve.c ---- */

/** Takes `count` slots or none, and writes the handles that they will issue to every `step`th
 *  element of `handles`. */
entreg_status er_take_slots(entreg_worker *worker, entreg_pool *pool, uint32_t count,
                            entreg_handle *handles, size_t step);

/** Frees a slot of an ordinary pool that the caller has taken and not used. */
void er_return_slot(entreg_pool *pool, entreg_handle handle);

/** Fills a slot that the caller has taken, and that nobody else can see yet. */
static ALWAYS_INLINE void fill_slot(const entreg_pool *pool, uint32_t index, const void *init) {
    unpoison_slots(table_of(pool), index, 1);
    copy_payload(payload_at(table_of(pool), index), init, pool->config.payload_size);
    columns_zero(&pool->columns, index);
}

/** Reserves a slot that the caller has taken. `flags` are WORD_FLAGS. */
void er_reserve_taken(const entreg_worker *worker, entreg_pool *pool, entreg_handle handle,
                      uint32_t flags);

/** The word of the handle's slot if the handle is reserved, and otherwise 0. `pool` has that slot,
 *  or is NULL. */
static inline uint32_t reserved_word(const entreg_pool *pool, entreg_handle handle) {
    const uint32_t word = pool ? peek_word(table_of(pool), entreg_handle_index(handle)) : 0;
    return is_reserved(word_state(word)) &&
                   word_generation(word) == entreg_handle_generation(handle)
               ? word
               : 0;
}

/** Makes a reserved entity alive, or returns false. `pool` has the handle's slot, or is NULL. */
bool er_publish(entreg_worker *worker, entreg_pool *pool, entreg_handle handle);

/** The same for the tick, if the slot is PENDING. */
void er_publish_pending(entreg_worker *worker, entreg_pool *pool, uint32_t index);

/** Frees a cancelled slot, or passes it to a collector if it is DEAD. If its word `had_requests`,
 *  it may leave that to a worker that is still writing one. */
void er_finish_cancel(entreg_worker *worker, entreg_pool *pool, entreg_handle handle,
                      bool had_requests);

/** Call it when a slot's word has become live. The inline spawn and spawn_all's short loop do not
 *  call it. */
static ALWAYS_INLINE void note_birth(entreg_worker *worker, entreg_pool *pool, uint32_t index) {
    if (pool->config.journal) {
        list_cache(worker, pool);
        journal_note_birth(&pool->journal, worker->id, index);
    }
}

/* ---- Requests for a zone or a parent: early_requests.c ---- */

/* These do what begin_request and end_request do, for a handle that may be reserved. */
bool er_begin_early_request(entreg_worker *worker, const entreg_pool *pool, entreg_handle handle);
void er_end_early_request(entreg_worker *worker, entreg_pool *pool, entreg_handle handle);

/** Returns whether the entity is live or reserved. If so, its slot goes to no other entity before
 *  end_request, which must follow in any case. The caller is in a section. */
static ALWAYS_INLINE bool begin_request(entreg_worker *worker, const entreg_pool *pool,
                                        entreg_handle handle) {
    /* Recycling cleared the request of the slot's previous entity. The acquire in handle_resolves
     * orders the new request after that. */
    return handle_resolves(table_of(pool), handle) || er_begin_early_request(worker, pool, handle);
}

static ALWAYS_INLINE void end_request(entreg_worker *worker, entreg_pool *pool,
                                      entreg_handle handle) {
    if (UNLIKELY(flag_is_set(&worker->requesting))) {
        if (is_deterministic(pool->registry)) { /* See er_weaken_early_requests. */
            requests_add(&pool->at_tick, table_of(pool), entreg_handle_index(handle));
        }
        er_end_early_request(worker, pool, handle);
    }
}

/** The entity's pool if it is alive and the worker may use inline calls, and otherwise NULL. A
 *  request for such an entity needs none of the steps above. */
static ALWAYS_INLINE entreg_pool *pool_for_short_path(const entreg_worker *worker,
                                                      entreg_handle handle) {
    if (UNLIKELY(!worker || !may_use_inline_calls(worker))) {
        return NULL;
    }
    entreg_pool *pool = pool_with_tag(worker->registry, entreg_handle_tag(handle));
    return pool && entreg_is_alive(pool, handle) ? pool : NULL;
}

/** Returns true if a worker is writing a request for this cancelled handle. That worker will then
 *  call er_finish_cancel. */
bool er_hand_to_requester(const entreg_registry *registry, entreg_handle handle);

/** For a deterministic tick, and an entity that stays reserved. The lowest request of a frame wins,
 *  but it must not beat those of later frames, so this makes it weak. */
void er_weaken_early_requests(entreg_worker *worker, entreg_pool *pool, entreg_handle handle);

/* ---- Death: kill.c ---- */

/** Whether note_changes does anything in this pool. */
static ALWAYS_INLINE bool notes_changes(const entreg_pool *pool) {
    return has_zones(pool) || pool->config.parents;
}

/** Makes the next tick look at the slots' zones and families. */
static ALWAYS_INLINE void note_changes(const entreg_pool *pool, struct slot_mask slots) {
    if (has_zones(pool)) {
        requests_add_all(&pool->zones.changed, table_of(pool), slots);
    }
    if (pool->config.parents) {
        requests_add_all(&pool->parents.changed, table_of(pool), slots);
    }
}

static ALWAYS_INLINE void note_change(const entreg_pool *pool, uint32_t index) {
    note_changes(pool, mask_of(index));
}

/** Kills an entity of this pool if it is in `state`, which is ALIVE or DYING. */
bool er_kill(entreg_worker *worker, entreg_pool *pool, entreg_handle handle, enum slot_state state);

/** For the tick: kills at most SORTED_ROOM entities, whether they are alive or dying. They do not
 *  wait for the end of the worker's section, as its own kills would. Orphans have already
 *  left their families. */
void er_kill_for_tick(entreg_worker *worker, entreg_pool *pool, const entreg_handle *handles,
                      uint32_t count, bool are_orphans);

/* ---- Recycling: recycle.c ---- */

/** Makes a slot that nobody can reach free in the bitmap. If it has used its last generation, it
 *  retires instead, so that no handle repeats. */
void er_release_slot(entreg_pool *pool, struct worker_cache *cache, uint32_t index,
                     uint32_t generation);

/** Recycles at most `budget` of the entries that are `due` in the dead log of the cache `number`,
 *  and returns how many. The caller holds that log's `collecting` flag. */
size_t er_recycle_due(entreg_worker *worker, entreg_pool *pool, uint32_t number,
                      struct log_range due, size_t budget);

/** Recycles from 1 to `budget` slots of a deterministic pool's first row, and returns how many. */
uint32_t er_recycle_from_row(entreg_worker *worker, entreg_pool *pool, uint32_t budget);

/** Marks the registry and the pools in the bitmap `tags` as closing, and finalizes every entity
 *  there with no grace period. The caller must then reset or free those pools. */
void er_finalize_all(entreg_worker *worker, const atomic64 *tags);

#endif
