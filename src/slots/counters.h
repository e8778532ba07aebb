/* Statistics without shared counters. Each worker counts its own events in each pool, and a thread
 * that needs a total adds up the counts of the workers in the pool's bitmap `counting`. */
#ifndef ENTREG_COUNTERS_H
#define ENTREG_COUNTERS_H

#include "slots/word.h"

enum event {
    /* These three lower the free slots or the room, so er_count_slots reads them before the events
     * that raise those again. */
    EVENT_RESERVE,
    EVENT_RETIRE,
    EVENT_SPAWN,

    EVENT_KILL,  /* a kill that left no corpse */
    EVENT_DELAY, /* a kill that left a corpse */
    EVENT_PUBLISH,
    EVENT_CANCEL,
    EVENT_FREE,
    EVENT_EXPIRE, /* a corpse's delay ended */

    /* The rest concern holds. */
    EVENT_HOLD,
    EVENT_DROP,
    EVENT_DEFER,  /* a collector left a slot because it was held */
    EVENT_RESUME, /* the last drop gave that slot back */
    EVENTS
};

struct counters {
    atomic64 counts[2][EVENTS]; /* for the unfixed slots, and for the fixed ones */
    bool exclusive;             /* the worker is in `counting`, and no other thread counts here */
};

/* A spawn that is under way may be missing from these, and a kill that is under way may still count
 * as alive. But no slot counts twice. */
struct slot_totals {
    entreg_pool_stats stats;
    uint32_t free; /* unfixed slots that are free, those in logs, caches and lanes included */
    uint32_t room; /* unfixed slots that are free, or dead and waiting to be */
};

struct slots;
struct worker_cache;

/** Puts the worker in `counting`. */
void er_counters_start(const struct slots *slots, struct worker_cache *cache);

/** Counts a worker's first events, or any of INTERNAL_WORKER, whose counters threads may share. */
void er_count_atomically(const struct slots *slots, struct worker_cache *cache, atomic64 *counter,
                         uint32_t count);

/** Moves the counts of the workers that are not in the bitmap `attached` to INTERNAL_WORKER. Only
 *  readers may overlap it, and their statistics may then be wrong. */
void er_counters_fold_detached(struct slots *slots, const atomic64 *attached);

struct slot_totals er_count_slots(const struct slots *slots);

/** Whether any dead entity is not yet recycled. While calls are under way it may wrongly say
 *  yes. */
bool er_any_waiting(const struct slots *slots);

/** Forgets all events. No other call may overlap it. */
void er_counters_reset(struct slots *slots);

/** Counts the events that bring unused slots to `state`. No other call may overlap it. */
void er_counters_restore(struct slots *slots, struct slot_mask mask, enum slot_state state);

/** Counts the events of another pool's slots, but not of its holds. No other call may overlap it on
 *  `to`. */
void er_counters_copy(struct slots *to, const struct slots *from);

#endif
