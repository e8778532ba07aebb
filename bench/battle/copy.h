/* A second registry with the world's shape, which holds the world as it was at one moment. */
#ifndef BATTLE_COPY_H
#define BATTLE_COPY_H

#include "battle.h"

struct copy {
    entreg_registry *registry;
    entreg_worker *worker; /* the main thread's */
};

/** The copy starts empty. */
struct copy copy_create(const struct world *world);
void copy_destroy(struct copy copy);

/** Calls entreg_copy, and ends the program if that refuses. */
void must_copy(entreg_worker *to, const entreg_snapshot_options *options,
               const entreg_registry *from);

#endif
