/* Collecting, in an ordinary registry: the dead go from a shard's inbox through their grace period
 * to recycling.
 *
 * A collector empties an inbox and only then takes a mark. An older mark, such as the epoch at
 * which the killer entered, would not do: a reader may have entered after that and still found the
 * entity. Once the mark has passed, no reader can have a payload of that batch. */
#ifndef ENTREG_COLLECTOR_H
#define ENTREG_COLLECTOR_H

#include "arena.h"
#include "slot.h"

/* Dead slots, and the mark that ends their grace period. */
struct grace_batch {
    uint64_t mark;
    struct slot_list list;
};

enum { MAX_GRACE_BATCHES = 32 };

/* One shard's batches, oldest first. Only the holder of `collecting` writes here. A worker *owns*
 * its home shard. */
struct grace_queue {
    _Alignas(RECORD_ALIGN) atomic64 collecting;
    atomic64 length;
    atomic64 owner_mark; /* the last mark that its owner took for it, or 0 */
    struct grace_batch batches[MAX_GRACE_BATCHES];
};

struct collector {
    struct grace_queue *shards;
};

void er_collector_carve(entreg_pool *pool, struct arena *arena);
void er_collector_reset(entreg_pool *pool);

/** Recycles at most `budget` slots in all pools, and returns their number. Unless it is `thorough`,
 *  it does the worker's home shards first, and may leave others to owners that also collect. */
size_t er_collect(entreg_worker *worker, size_t budget, bool thorough);

/** Keeps collectors out of a shard until er_collector_release, if it has no batch and no
 *  collector. */
bool er_collector_try_acquire_idle(entreg_pool *pool, uint32_t shard);
void er_collector_release(entreg_pool *pool, uint32_t shard);

#endif
