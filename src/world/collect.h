/* Collecting, in an ordinary registry: moving the stages of the dead logs on (slots/dead.h). */
#ifndef ENTREG_COLLECT_H
#define ENTREG_COLLECT_H

#include "world/world.h"

/** Recycles at most `budget` slots in all pools, and returns their number. Unless it is `thorough`,
 *  it does the worker's own logs and its shards' first, and may leave others to owners that also
 *  collect. */
size_t er_collect(entreg_worker *worker, size_t budget, bool thorough);

#endif
