#ifndef ENTREG_KILL_H
#define ENTREG_KILL_H

#include "dead.h"
#include "worker.h"

/** Kills the entity whose word is `live_word`, if it still is, on the worker's own account. */
static ALWAYS_INLINE bool kill_word(entreg_worker *worker, entreg_pool *pool, uint64_t live_word) {
    struct local *local = local_of(pool, worker);
    if (!bury(pool, local, &local->graves, live_word)) {
        return false;
    }
    list_local(worker, pool, local);
    if (UNLIKELY(local->graves.dead.length >= HAND_OVER_EVERY)) {
        er_inbox_push(pool, &pool->shards[home_of(pool, worker)].dead, &local->graves.dead);
    }
    return true;
}

#endif
