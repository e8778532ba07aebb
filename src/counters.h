/* Statistics without shared counters. Each worker counts its own events in each pool, and a thread
 * that needs a total adds up the counts of the workers in the pool's bitmap `counting_workers`. */
#ifndef ENTREG_COUNTERS_H
#define ENTREG_COUNTERS_H

#include "slot.h"

enum event {
    /* These three lower the free slots or the room, so er_count_slots reads them before the events
     * that raise those again. */
    EVENT_SPAWN,
    EVENT_RESERVE,
    EVENT_RETIRE,

    EVENT_PUBLISH,
    EVENT_CANCEL,
    EVENT_KILL,
    EVENT_FREE,
    EVENT_DELAY,  /* a kill left a corpse */
    EVENT_EXPIRE, /* a corpse's delay ended */
    EVENT_HOLD,
    EVENT_DROP,
    EVENT_DEFER,  /* a collector left a slot because it was held */
    EVENT_RESUME, /* the last drop gave that slot back */
    EVENTS
};

struct counters {
    atomic64 counts[2][EVENTS]; /* for the unfixed slots, and for the fixed ones */
    bool in_use; /* the worker is in `counting_workers`; never set for INTERNAL_WORKER */
};

/* A spawn that is under way may be missing from these, and a kill that is under way may still count
 * as alive. But no slot counts twice. */
struct slot_totals {
    entreg_pool_stats stats;
    uint32_t free; /* unfixed slots that are free, those in caches and lanes included */
    uint32_t room; /* unfixed slots that are free, or dead and waiting to be */
};

/** Count an event before handing the slot on, so that a slot's events are counted in order. */
static ALWAYS_INLINE void add_events(struct counters *counters, bool fixed, enum event event,
                                     uint32_t count) {
    atomic64 *counter = &counters->counts[fixed][event];
    /* [counters] Pairs with add_up: a thread that sees an event of a slot sees its earlier events.
     * Without it one slot could count twice, and a spawn could wrongly return ENTREG_FULL. */
    sync_store(counter, sync_load(counter, RELAXED) + count, RELEASE);
}

/** Counts one event of slot `index`. It is a macro because the pool's struct is not yet defined. */
#define COUNT_EVENT(pool, cache, index, event)                                                     \
    count_event(pool, cache, (index) < (pool)->config.fixed_slots, event)

/** Counts a worker's first event, or any of INTERNAL_WORKER, whose counters threads may share. */
void er_count_event_atomically(const entreg_pool *pool, struct worker_cache *cache, bool fixed,
                               enum event event);

void er_counters_carve(entreg_pool *pool, struct arena *arena);
void er_counters_start(const entreg_pool *pool, struct worker_cache *cache);

/** Moves the counts of detached workers to the internal worker. Only readers may overlap it, and
 *  their statistics may then be wrong. */
void er_counters_fold_detached(entreg_pool *pool);

struct slot_totals er_count_slots(const entreg_pool *pool);

/** Whether any dead entity is not yet recycled. While calls are under way it may wrongly say
 *  yes. */
bool er_any_waiting(const entreg_pool *pool);

/** Forgets all events. No other call may overlap it. */
void er_counters_reset(entreg_pool *pool);

/** Counts the events that bring unused slots to `state`. No other call may overlap it. */
void er_counters_restore(entreg_pool *pool, struct slot_mask mask, enum slot_state state);

#endif
