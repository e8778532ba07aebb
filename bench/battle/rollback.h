/* Rollback, as in a networked game whose every guess is wrong: after each frame the battle goes
 * back some frames and replays them. The inputs are the same, so the result must be too. */
#ifndef BATTLE_ROLLBACK_H
#define BATTLE_ROLLBACK_H

#include "battle.h"

enum rollback_step { KEEPING, GOING_BACK, REPLAYING, COMPARING, ROLLBACK_STEPS };

/** Totals over all the rollbacks so far. */
struct rollback_costs {
    uint64_t rollbacks, frames_replayed;
    uint64_t ns[ROLLBACK_STEPS];
};

struct rollback;

/** `depth` is at most MAX_ROLLBACK. No rollback goes back beyond the world's present frame. */
struct rollback *rollback_create(struct world *world, uint32_t depth);
void rollback_destroy(struct rollback *rollback);

/** Call this after each frame. It returns whether the replay ended as the first run did. */
bool rollback_check(struct rollback *rollback, struct rollback_costs *costs);
/** After a check that failed, says on stderr what differs. */
void rollback_explain(const struct rollback *rollback);

#endif
