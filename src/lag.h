/* Recycling in a deterministic registry. A slot is recycled exactly lag_ticks ticks after it became
 * DEAD, so that the timing of readers cannot decide when it is reused.
 *
 * Each tick takes the lists in a pool's inboxes, and one mark for all pools. The lists are in order
 * of arrival, which must not affect the state, so finalizers and snapshots see their slots sorted.
 *
 * A *row* is what one tick produced: the lists of each pool, and the mark. A ring holds the last
 * lag_ticks + 1 rows. A tick may start only if the mark of the row that it will recycle has passed.
 * Otherwise it returns ENTREG_WAITING and changes nothing. */
#ifndef ENTREG_LAG_H
#define ENTREG_LAG_H

#include "arena.h"
#include "slot.h"

enum { MAX_LAG_TICKS = 64 };

/* The registry's part. A mark is 0 if its row has no slots in any pool. */
struct lag_marks {
    uint64_t turns; /* the ticks so far; a restore leaves it, so that other pools keep their rows */
    uint64_t rows[MAX_LAG_TICKS + 1];
    uint64_t newest;         /* the newest mark that was taken */
    uint64_t passed;         /* the newest mark that is known to have passed */
    atomic64 waiting_ticker; /* the id of the worker whose tick was the last, if it had to wait */
};

/* A pool's part. A row's lists stay apart, because joining two would walk one of them. */
struct lag {
    struct slot_list *lists; /* for each row, room for a list from every shard */
    uint32_t *list_counts;   /* for each row, how many it has */
};

void er_lag_carve(entreg_pool *pool, struct arena *arena);
void er_lag_reset(entreg_pool *pool);
bool er_lag_has_dead(const entreg_pool *pool);

/** Whether no section can still be reading the slots that the next tick recycles. */
bool er_lag_is_over(const entreg_registry *registry);

/** Starts the lag of the newly dead, and recycles those whose lag ends. */
void er_lag_on_tick(entreg_worker *worker);

void er_lag_save(struct snapshot_writer *out, const entreg_pool *pool);
void er_lag_restore(struct snapshot_reader *in, entreg_pool *pool);

#endif
