/* The common case of a spawn and of a kill. Nothing here is for callers.
 *
 * The processor overlaps the cache misses of successive calls only if each call is short. So these
 * use only what the library has prepared in the worker's cache, and leave all else to it. */
#ifndef ENTREG_INLINE_ENTITY_H
#define ENTREG_INLINE_ENTITY_H

#include "entity.h"
#include "layout.h"

#include <string.h>

ENTREG_BEGIN_

/* The whole of ENTREG_SPAWN_AS and of entreg_kill. */
ENTREG_API entreg_status entreg_spawn_in_full_(entreg_worker *worker, entreg_pool *pool,
                                               const void *init, size_t size, entreg_handle *out);
ENTREG_API entreg_status entreg_kill_in_full_(entreg_worker *worker, entreg_handle handle);

/* Makes the next tick look at the zone and the family of a slot that an inline kill has ended. */
ENTREG_API void entreg_tell_of_death_(const entreg_pool *pool, uint32_t index);

static ENTREG_ALWAYS_INLINE_ const entreg_worker_start_ *
entreg_start_of_(const entreg_worker *worker) {
    return (const entreg_worker_start_ *)(const void *)worker;
}

static ENTREG_ALWAYS_INLINE_ char *entreg_cache_of_(const entreg_worker *worker,
                                                    const entreg_pool *pool) {
    return entreg_table_of_(pool)->caches + entreg_start_of_(worker)->cache_offset;
}

static ENTREG_ALWAYS_INLINE_ void entreg_count_(uint64_t *counter) {
    /* [counters] Pairs with add_up, as count_events does. */
    ENTREG_STORE_(counter, ENTREG_PEEK_(counter) + 1);
}

/* ---- Spawning ---- */

static ENTREG_ALWAYS_INLINE_ char *entreg_payload_of_(const entreg_pool *pool,
                                                      entreg_handle handle) {
    return entreg_table_of_(pool)->payloads +
           entreg_handle_index(handle) * entreg_table_of_(pool)->stride;
}

/* A spawn that has its slot. */
typedef struct entreg_birth_ {
    entreg_handle handle;
    entreg_tail_ *births;
} entreg_birth_;

/* Takes a prepared slot and counts its spawn, or returns false. */
static ENTREG_ALWAYS_INLINE_ bool
entreg_begin_spawn_(const entreg_worker *worker, const entreg_pool *pool, entreg_birth_ *birth) {
    if (!ENTREG_LIKELY_(worker &&
                        entreg_start_of_(worker)->registry == entreg_table_of_(pool)->registry)) {
        return false;
    }
    char *const cache = entreg_cache_of_(worker, pool);
    const entreg_spawns_ spawns = *(const entreg_spawns_ *)(void *)(cache + ENTREG_SPAWNS_OFFSET_);
    if (!ENTREG_LIKELY_(spawns.stock && spawns.stock->next != spawns.stock->end) ||
        (spawns.births && !ENTREG_LIKELY_((uintptr_t)spawns.births->at < spawns.births->limit))) {
        return false;
    }
    const entreg_handle *const next = spawns.stock->next++;
    /* A processor may drop most of a burst of prefetches, so each spawn makes one. */
    ENTREG_PREFETCH_TO_WRITE_(entreg_payload_of_(pool, next[ENTREG_SPAWNS_AHEAD_]));
    birth->handle = *next;
    birth->births = spawns.births;
    entreg_count_((uint64_t *)(void *)(cache + ENTREG_SPAWN_COUNT_OFFSET_));
    return true;
}

/* Call it when the payload is filled. */
static ENTREG_ALWAYS_INLINE_ entreg_status entreg_end_spawn_(const entreg_pool *pool,
                                                             entreg_birth_ birth,
                                                             entreg_handle *out) {
    const uint32_t index = entreg_handle_index(birth.handle);
    /* [publish] Pairs with the acquire in entreg_resolve. Without it a reader could match the word
     * and then see a half-written payload. */
    ENTREG_STORE32_(entreg_words_of_(pool) + index, (uint32_t)(birth.handle >> 36));
    if (birth.births) {
        ENTREG_POKE32_(birth.births->at++, index);
        /* [log] Pairs with log_published, as log_publish does. */
        ENTREG_STORE_(&birth.births->published,
                      ENTREG_PEEK_(&birth.births->published) + ENTREG_CURSOR_STEP_);
    }
    if (out) {
        *out = birth.handle;
    }
    return ENTREG_OK;
}

static ENTREG_ALWAYS_INLINE_ entreg_status entreg_spawn_as_(size_t size, entreg_worker *worker,
                                                            entreg_pool *pool, const void *init,
                                                            entreg_handle *out) {
    const entreg_table_ *table = entreg_table_of_(pool);
    entreg_birth_ birth;
    if (!ENTREG_LIKELY_(pool && table->inline_size == size &&
                        entreg_begin_spawn_(worker, pool, &birth))) {
        return entreg_spawn_in_full_(worker, pool, init, size, out);
    }
    char *const payload = entreg_payload_of_(pool, birth.handle);
#if defined(__SANITIZE_THREAD__)
    /* gcc's ThreadSanitizer does not see a wide copy that the compiler expands inline. */
    const volatile size_t unknown_size = size;
    size = unknown_size;
#endif
    if (init) {
        memcpy(payload, init, size);
    } else {
        memset(payload, 0, size);
    }
    return entreg_end_spawn_(pool, birth, out);
}

/* ---- Killing ---- */

/* Returns ENTREG_WAITING, and does nothing, if `kills` does not cover this handle. */
static ENTREG_ALWAYS_INLINE_ entreg_status entreg_kill_prepared_(const entreg_kills_ *kills,
                                                                 entreg_handle handle) {
    entreg_require_abi_();
    const uint64_t place = entreg_place_(handle, kills->first_handle);
    const uint32_t generation = (uint32_t)(handle >> 36);
    if (!ENTREG_LIKELY_(place < kills->places)) {
        return ENTREG_WAITING;
    }
    uint32_t *const word = kills->words + place;
    /* An atomic operation does not start its cache miss ahead of time, but a prefetch does. */
    ENTREG_PREFETCH_TO_WRITE_(word);
    entreg_tail_ *const tail = kills->tail;
    uint32_t *const entry = tail->at;
    if (!ENTREG_LIKELY_(generation < kills->last_generation && (uintptr_t)entry < tail->limit &&
                        ENTREG_PEEK_(kills->delay_ns) == kills->prepared_delay_ns)) {
        return ENTREG_WAITING;
    }
    /* [publish] The acquire lets the finalizer see the whole payload, however the handle got here.
     * [corpse] The release lets a reader of the corpse see the killer's last writes. */
    if (!ENTREG_LIKELY_(entreg_replace32_(word, generation, generation + kills->dead_state))) {
        return ENTREG_STALE;
    }
    const uint32_t index = (uint32_t)place + kills->first_index;
    ENTREG_POKE32_(entry, index);
    tail->at = entry + 1;
    entreg_count_(kills->count);
    if (!ENTREG_LIKELY_(!kills->to_tell)) {
        entreg_tell_of_death_(kills->to_tell, index);
    }
    return ENTREG_OK;
}

ENTREG_INLINE entreg_status entreg_kill(entreg_worker *worker, entreg_handle handle) {
    const entreg_status status =
        worker ? entreg_kill_prepared_(&entreg_start_of_(worker)->kills, handle) : ENTREG_WAITING;
    return status != ENTREG_WAITING ? status : entreg_kill_in_full_(worker, handle);
}

ENTREG_END_
#endif
