/* The reuse delay: one queue of corpses per pool, oldest first, under the registry's turn. */
#ifndef ENTREG_DELAYS_H
#define ENTREG_DELAYS_H

#include "core.h"

/* A stretch of the queue whose delays began between two readings of the clock. All of it waits
 * for the later one. Readings wrap, and only differences are used. */
struct bucket {
    uint64_t first_ns, last_ns;
    uint32_t length;
};

/* Each tick adds a bucket, and when there are too many the two neighbours that span least are
 * merged. All of them span at most 65/64 of the delay, so among 68 disjoint pairs one spans under
 * 1/64 of it: that is the most by which a delay is lengthened. */
enum { MAX_BUCKETS = 136 };

struct delays {
    struct chain queue;
    uint32_t bucket_count;
    struct bucket buckets[MAX_BUCKETS];
};

/** For a clock that goes on from `before_ns`: starts the delays of the corpses handed over, and
 *  moves those whose delay is over, or must end for min_free, to the shards' inboxes as DEAD. */
void er_delays_advance(entreg_worker *worker, entreg_pool *pool, uint64_t before_ns,
                       uint64_t elapsed_ns);

/** The same for every corpse handed over, whatever is left of its delay. */
void er_delays_end(entreg_worker *worker, entreg_pool *pool);

#endif
