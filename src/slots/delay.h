/* The reuse delay. Each pool has one log of corpses, oldest first, which only the holder of the
 * registry's `ticking` flag touches. */
#ifndef ENTREG_DELAY_H
#define ENTREG_DELAY_H

#include "slots/log.h"
#include "slots/marks.h"

/* The ranges divide the log into consecutive runs. A range has `length` corpses, whose delays began
 * between `first_ns` and `last_ns`. All of them wait from the later reading. The clock wraps, so
 * only differences are used. */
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
    struct log log;
    struct delay_range *ranges;
    uint32_t range_count;
    uint64_t configured_ns;
    atomic64 was_set; /* the delay came from entreg_pool_set_delay, not from the configuration */
};

struct slots;
struct worker_cache;

static ALWAYS_INLINE uint64_t delay_ns_of(const struct slot_table *table) {
    return sync_load(&table->delay_ns, RELAXED);
}

static ALWAYS_INLINE bool leaves_corpses(const struct slot_table *table) {
    return (delay_ns_of(table) | table->has_journal) != 0;
}

static inline bool delay_was_set(const struct reuse_delay *delay) {
    return flag_is_set(&delay->was_set);
}

/** Any thread may call it. */
void er_delay_set(struct slots *slots, uint64_t delay_ns);

/** Forgets the corpses, and goes back to the configured delay. */
void er_delay_reset(struct slots *slots);

uint32_t er_delay_length(const struct slots *slots);

/** Takes in corpses that the tick itself has made. The next er_delay_start starts their delays. */
void er_delay_add_own(struct slots *slots, const uint32_t *indexes, uint32_t count);

/** Starts the delays of all the corpses that workers have published, and returns them. They are in
 *  slot order if the pool is deterministic or has a journal. */
struct log_range er_delay_start(struct slots *slots, uint64_t now_ns);

/** How many corpses will have waited out the delay when the clock is `elapsed_ns` past
 *  `before_ns`. */
uint32_t er_delay_due(const struct slots *slots, uint64_t before_ns, uint64_t elapsed_ns);

/** How many more slots must be free or in their grace period to reach `min_free`. */
uint32_t er_delay_shortfall(const struct slots *slots, uint32_t min_free);

/** Makes from 1 to `most` of the oldest corpses DEAD, passes them on for recycling, and returns
 *  their number. Precondition: there are at least `most`. */
uint32_t er_delay_end(struct slots *slots, struct worker_cache *cache, uint32_t most,
                      struct taken_run *ended);

/** Keeps what is left of each delay, when a restore of other pools moves the clock by `by_ns`. */
void er_delay_shift(struct reuse_delay *delay, uint64_t by_ns);

void er_delay_save(struct writer *out, const struct slots *slots);
void er_delay_restore(struct reader *in, struct slots *slots, struct restore_marks *marks);
void er_delay_copy(struct slots *to, const struct slots *from);

#endif
