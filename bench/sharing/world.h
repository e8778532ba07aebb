/* The game that the simulation plays. world.c is compiled with the access hook, as the library is,
 * so that the hook also sees the calls that are inline. */
#ifndef SHARING_WORLD_H
#define SHARING_WORLD_H

#include <entreg/entreg.h>

enum { MAX_WORKERS = 64, ENTITIES_EACH = 8192, JOB_PAIRS = 256 };

enum feature {
    FINALIZER = 1,
    DELAY = 2,
    JOURNAL = 4,
    PARENTS = 8,
    ZONES = 16,
    LANES = 32,
    /** This is no feature of the pool: each worker collects after its job, and the tick only
       advances. */
    EACH_COLLECTS = 64,
    /** A worker collects only as many as it kills. Otherwise the last one collects for all. */
    BUDGET = 128
};

/** Makes the registry and its pool. There is one world at a time, and it goes with its memory. */
void world_create(uint32_t workers, unsigned features, const entreg_allocator *allocator);

/** Attaches a worker, and spawns its entities. */
void world_populate(uint32_t number);

/** Makes the next call of a worker's job, or its next update, kill and spawn. Adds the entities
 *  that it replaced to `replaced`, and returns whether the job goes on. */
bool world_step(uint32_t number, uint64_t *replaced);

/** Worker 0 ticks. */
void world_tick(void);

#endif
