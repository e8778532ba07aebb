/* The planner: an AI that thinks on its own thread, across many frames. */
#ifndef BATTLE_PLANNER_H
#define BATTLE_PLANNER_H

#include "battle.h"

enum { MAX_ROSTER = 4096 };

struct order {
    entreg_handle ship, target;
};

/** All that the planner carries from one planner_sync to the next. The registry knows nothing of
 *  these lists, and any handle in them may be stale. */
struct plan {
    uint32_t roster_length, order_count;
    entreg_handle roster[MAX_ROSTER];
    struct order orders[MAX_ROSTER];
};

struct planner *planner_create(const struct world *world);
void planner_destroy(struct planner *planner);

/** Called before each frame. Now and then it carries out the plan, and asks for the next. */
void planner_sync(struct world *world);

/** Call this before the world goes back to `frame`, which is at most MAX_ROLLBACK frames ago. */
void planner_go_back(struct world *world, uint64_t frame);

/** Waits until the planner is idle. Its plan is then the caller's, until the next frame. */
struct plan *planner_wait(struct world *world);

#endif
