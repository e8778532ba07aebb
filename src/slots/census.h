/* The validator's census of a pool's slots. Each module adds the slots that it has. */
#ifndef ENTREG_CENSUS_H
#define ENTREG_CENSUS_H

#include "slots/table.h"

struct slots;

/* What the validator has found in the logs, the caches and the features. */
struct slot_census {
    struct slot_sum corpses;
    struct slot_sum waiting; /* DEAD, and not yet recycled */
    struct slot_sum free;    /* free, but still taken in the bitmap */
    uint64_t blocks;         /* the sum of the results of er_log_validate */
    uint32_t holes, held, unusable;
    uint64_t holds;
};

/** Adds the logs and caches to a census that has the features' part. It then checks that each slot
 *  is in exactly one place, and that words, bitmaps and counts agree. */
void er_slots_validate(const struct slots *slots, struct slot_census *census, const char **problem);

/** Adds one slot that some structure has as a CORPSE, as DEAD and waiting, or as FREE. */
void er_census_add(const struct slot_table *table, struct slot_census *census, uint32_t index,
                   enum slot_state state, const char **problem);

#endif
