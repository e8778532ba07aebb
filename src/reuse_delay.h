/* The reuse delay. Each pool has one queue of corpses, oldest first, which only the holder of the
 * registry's `ticking` flag touches. */
#ifndef ENTREG_REUSE_DELAY_H
#define ENTREG_REUSE_DELAY_H

#include "arena.h"
#include "slot.h"

/* The ranges divide the queue into consecutive runs. A range has `length` corpses, whose delays
 * began between `first_ns` and `last_ns`. All of them wait from the later reading. The clock wraps,
 * so only differences are used. */
struct delay_range {
    uint64_t first_ns, last_ns;
    uint32_t length;
};

/* Each tick that finds new corpses adds a range. When there are too many, the two neighbours that
 * together cover the least time are merged. A merge makes the older range's corpses wait longer, by
 * at most the time that the merged range covers. That is below 1/64 of the delay: the 136 ranges
 * form 68 disjoint pairs, and together they cover at most 65/64 of the delay. */
enum { MAX_DELAY_RANGES = 136 };

struct reuse_delay {
    atomic64 delay_ns;
    atomic64 was_set; /* the delay came from entreg_pool_set_delay, not from the configuration */
    struct delay_range *ranges;
    _Alignas(CACHE_LINE) struct slot_queue queue;
    uint32_t range_count;
};

static ALWAYS_INLINE uint64_t delay_ns_of(const struct reuse_delay *delay) {
    return sync_load(&delay->delay_ns, RELAXED);
}

static inline bool delay_was_set(const struct reuse_delay *delay) {
    return sync_load(&delay->was_set, RELAXED) != 0;
}

void er_delay_carve(entreg_pool *pool, struct arena *arena);

/** Empties the queue, and goes back to the configured delay. */
void er_delay_reset(entreg_pool *pool);

bool er_delay_has_corpses(const entreg_pool *pool);

/** Starts the delays of the corpses in the inboxes, as the clock moves on from `before_ns`. Corpses
 *  whose delay is over, or must end for min_free, become DEAD and go back to the inboxes. */
void er_delay_on_tick(entreg_worker *worker, entreg_pool *pool, uint64_t before_ns,
                      uint64_t elapsed_ns);

/** Ends the delay of every corpse in the queue and the inboxes, however much of it is left, unless
 *  the journal needs the corpse. */
void er_delay_end_all(entreg_worker *worker, entreg_pool *pool);

/** Keeps what is left of each delay, when a restore of other pools moves the clock by `by_ns`. */
void er_delay_shift(entreg_pool *pool, uint64_t by_ns);

void er_delay_save(struct snapshot_writer *out, const entreg_pool *pool);
void er_delay_restore(struct snapshot_reader *in, entreg_pool *pool);

#endif
