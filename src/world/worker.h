/* Workers and sections, and the steps with which every call on a worker begins and ends. */
#ifndef ENTREG_WORKER_H
#define ENTREG_WORKER_H

#include "world/world.h"

/** Tells on_misuse of a mistake. It returns false, so that a failed check can return its result. */
bool er_misuse(const entreg_worker *worker, const char *problem);

void er_worker_name(const entreg_worker *worker, char name[ENTREG_MAX_NAME + 1]);

/** Makes the unused record `id` a worker of this thread. er_worker_close undoes that. */
entreg_worker *er_worker_open(entreg_registry *registry, uint32_t id, const char *name);
void er_worker_close(entreg_worker *worker);

/** In every pool, publishes the worker's logs and gives back its cached slots. */
void er_worker_flush(entreg_worker *worker);

/* These begin and end the outermost section. */
void er_pin(entreg_worker *worker);
void er_unpin(entreg_worker *worker);

static ALWAYS_INLINE void open_section(entreg_worker *worker) {
    /* A nested section must not pin a newer epoch, which would unprotect what the outer one saw. */
    if (worker->depth++ == 0) {
        er_pin(worker);
    }
}

static ALWAYS_INLINE void close_section(entreg_worker *worker) {
    if (--worker->depth == 0) {
        er_unpin(worker);
    }
}

bool er_anyone_in_callback(const entreg_registry *registry);

/** Whether any worker is in a section or a callback. */
bool er_anyone_reading(const entreg_registry *registry);

/** Whether any worker other than `except`, which may be NULL, has something to flush. */
bool er_anyone_unflushed(const entreg_registry *registry, const entreg_worker *except);

#define SHARED_WORKER "a worker is in use by two threads at once"

static ALWAYS_INLINE bool is_attached(const entreg_worker *worker) {
    return flag_is_set(&worker->attached) || er_misuse(worker, "a worker is used after its detach");
}

/** Whether a call on this worker may go ahead. If it may, it must finish with end_call. */
static ALWAYS_INLINE bool begin_call(entreg_worker *worker) {
    /* The exchange is relaxed, so that it does not hide the user's race from ThreadSanitizer. */
    return worker && is_attached(worker) &&
           (!IS_CHECKED || sync_swap(&worker->in_call, 1, RELAXED) == 0 ||
            er_misuse(worker, SHARED_WORKER));
}

/** The inline calls make none of the checks of begin_call, tell no sanitizer, and do not flush. */
static ALWAYS_INLINE bool may_use_inline_calls(const entreg_worker *worker) {
    return !IS_CHECKED && !must_tell_sanitizer() && worker->depth != 0;
}

/** Tells the compiler what a short path knows, so that it leaves out the tests for sanitizers. */
static ALWAYS_INLINE void assume(bool condition) {
    if (!condition) {
        ENTREG_UNREACHABLE_();
    }
}

static ALWAYS_INLINE bool same_registry(const entreg_worker *worker, const entreg_pool *pool) {
    return worker->registry == pool->registry ||
           er_misuse(worker, "a worker is used with a pool of another registry");
}

static ALWAYS_INLINE bool begin_call_on(entreg_worker *worker, const entreg_pool *pool) {
    return worker && pool && same_registry(worker, pool) && begin_call(worker);
}

/** Outside a section a worker must not keep slots from other workers, so each call made there ends
 *  with a flush. */
static ALWAYS_INLINE void end_call(entreg_worker *worker) {
    if (UNLIKELY(worker->depth == 0 && worker->listed_caches)) {
        er_worker_flush(worker);
    }
    if (IS_CHECKED) {
        sync_store(&worker->in_call, 0, RELAXED);
    }
}

static ALWAYS_INLINE entreg_status end_call_with(entreg_worker *worker, entreg_status status) {
    end_call(worker);
    return status;
}

/** Whether a read through `section` may go ahead. `pool` may be NULL. Only a checked build makes
 *  sure that the section is the one that is open. */
static inline bool may_read(entreg_section section, const entreg_pool *pool) {
    return (!IS_CHECKED && section.worker && flag_is_set(&section.worker->attached)) ||
           entreg_check_section_(section, pool);
}

/** Makes the worker's later spawns take their slots from this lane. */
static inline void set_lane(entreg_worker *worker, uint32_t lane) {
    for (struct worker_cache *cache = worker->listed_caches; cache; cache = cache->next_listed) {
        cache->spawns.stock = NULL;
    }
    worker->lane = lane;
}

void er_list_cache(entreg_worker *worker, entreg_pool *pool);

/** Call it before appending to a log of the worker's own. The cache then stays active until the
 *  next flush, which publishes its logs. */
static ALWAYS_INLINE void list_cache(entreg_worker *worker, entreg_pool *pool) {
    if (UNLIKELY(!flag_is_set(&cache_of(pool, worker)->listed))) {
        er_list_cache(worker, pool);
    }
}

/** The same, for kills and cached free slots. A save or a deterministic tick must wait for those.
 */
static ALWAYS_INLINE void list_unflushed_cache(entreg_worker *worker, entreg_pool *pool) {
    list_cache(worker, pool);
    sync_store(&worker->unflushed, 1, RELAXED);
}

/** Whether the worker runs a callback, or the registry is closing. It must then not tick or
 *  save. */
static inline bool is_finalizing(const entreg_worker *worker) {
    return flag_is_set(&worker->in_callback) || flag_is_set(&worker->registry->closing);
}

/** Call it before and after a finalizer or on_claim, which may make calls of their own. */
static inline void set_in_callback(entreg_worker *worker, bool inside) {
    sync_store(&worker->in_callback, inside, RELAXED);
    if (IS_CHECKED) {
        sync_store(&worker->in_call, !inside, RELAXED);
    }
}

#endif
