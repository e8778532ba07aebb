/* Counting without sharing: each worker counts its own events, and whoever asks adds them up. */
#ifndef ENTREG_TALLY_H
#define ENTREG_TALLY_H

#include "core.h"

/** Counts an event of slot `index`. Call it before anyone else can take the slot further. */
static ALWAYS_INLINE void count_event(const entreg_pool *pool, struct local *local, uint32_t index,
                                      enum event event) {
    atomic64 *count = &local->counts[index < pool->config.fixed_slots][event];
    /* [tally] Pairs with add_up: whoever sees an event of a slot sees its earlier ones too.
     * Without it one slot could count twice, and a spawn say ENTREG_FULL falsely. */
    sync_store(count, sync_load(count, RELAXED) + 1, RELEASE);
}

struct tally {
    entreg_pool_stats stats;
    /* Of the ordinary slots. A spawn under way may not count yet, and a kill under way may still
     * count as alive, but no slot counts twice. */
    uint32_t free; /* claimed and stocked ones too */
    uint32_t room; /* free or waiting */
};

struct tally er_tally(const entreg_pool *pool);

/** Whether any dead entity is not yet recycled. While calls are under way, it errs towards yes. */
bool er_any_waiting(const entreg_pool *pool);

/* For a restore, which nothing overlaps: forget all events, and count one for each of `run`. */
void er_tally_reset(const entreg_pool *pool);
void er_tally_add(const entreg_pool *pool, struct local *local, struct run run, enum event event);

#endif
