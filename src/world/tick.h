/* The steps of a tick, which tick.c calls in order. Each goes through the active pools by tag, and
 * through the slots in rising order. The caller holds the registry's `ticking` flag. */
#ifndef ENTREG_TICK_H
#define ENTREG_TICK_H

#include "world/world.h"

/* ---- tick_steps.c ---- */

/** Publishes the PENDING and kills the DYING. */
void er_apply_at_tick_calls(entreg_worker *worker);

/** Kills the entities that have claims, and calls on_claim. */
void er_decide_claims(entreg_worker *worker);

/** Applies the changes of parents, and kills the descendants of the dead. */
void er_apply_parents(entreg_worker *worker);

void er_apply_moves(entreg_worker *worker);

/** Lets the slots of mirrors that have awaited this tick begin new stays. It is in mirrors.c. */
void er_end_stays(entreg_worker *worker);

/** Ends the delays that are over, starts those of the new corpses, writes the journals, and moves
 *  the clock. */
void er_pass_time(entreg_worker *worker, uint64_t elapsed_ns);

/** Ends the delay of every corpse, however much of it is left, unless the journal needs the corpse.
 *  It is for a drain. */
void er_end_all_delays(entreg_worker *worker, entreg_pool *pool);

/* ---- lockstep.c ---- */

/** Whether no section can still be reading the slots that become due in the next tick. */
bool er_lag_is_over(const entreg_registry *registry);

/** Makes rows of the newly dead. */
void er_start_lag(entreg_registry *registry);

/** Recycles the slots that are due, oldest first, as far as the tick_budget allows. */
void er_recycle_rows(entreg_worker *worker);

void er_refill_lanes(entreg_registry *registry);

/* ---- trim_call.c ---- */

/** Gives back the spare pages of the journal and of the lists of children, where a trim has asked
 *  for that. A trim may overlap a tick, and so cannot touch them itself. */
void er_finish_trims(entreg_registry *registry);

/** A deterministic tick must not refill the lanes while a trim has borrowed slots. This returns
 *  false if a trim is under way, and otherwise makes trims do nothing until er_allow_trims. */
bool er_try_exclude_trims(entreg_registry *registry);
void er_allow_trims(entreg_registry *registry);

/* ---- activity.c ---- */

/** Whether the next tick or a collector has anything to do in the pool. */
bool er_has_work(const entreg_pool *pool);

/** Clears the bits of the caches and pools that have no work. */
void er_deactivate_idle(entreg_registry *registry);

#endif
