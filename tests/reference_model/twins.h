/* Twins are two registries beside the model's, with the same pools and the same past. Whatever one
 * gets by entreg_copy, the other gets by a save and a restore, and nothing may tell them apart. */
#ifndef ENTREG_MODEL_TWINS_H
#define ENTREG_MODEL_TWINS_H

#include "model.h"

struct twin_pool {
    entreg_pool *real;
    entreg_pool_config config;
    /** Sums up its calls of finalize and on_claim. */
    uint64_t calls;
};

struct twin {
    entreg_registry *registry;
    entreg_worker *worker;
    size_t pool_count;
    struct twin_pool pools[POOLS];
};

struct twins {
    struct twin copied, restored;
};

/** Gives both the pools that the model has now, and no entities. */
void open_twins(struct twins *twins);
void close_twins(struct twins *twins);

/** NULL if it has no such pool. */
const struct twin_pool *twin_pool_of(const struct twin *twin, uint32_t tag);

/** The bytes are from malloc. */
uint8_t *save_twin(const struct twin *twin, struct selection selection, size_t *size);
entreg_snapshot_options twin_options(const struct twin *twin, struct selection selection,
                                     entreg_pool *pools[POOLS]);

void compare_twins(const struct twins *twins);

/** Plays the same few frames in both, and compares them after each. Requests may be left waiting.
 */
void play_twins(struct twins *twins);

#endif
