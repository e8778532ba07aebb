/* Deterministic mode. Set `lanes` in the registry's configuration to switch it on.
 *
 * A lane is a small number that belongs to a job, not to a thread. Each lane spawns from its own
 * stock of free slots, which the tick refills. If every lane makes the same calls in every frame,
 * then the following do not depend on the threads, the schedule or the reclaimer:
 *  - the handles;
 *  - which spawns fail, and with what status;
 *  - the order of iteration, of zone members and of finalizers;
 *  - the frame in which each slot is reused.
 *
 * Only entreg_tick recycles, and only readers may overlap it. A slot is due `lag_ticks` ticks after
 * its reuse delay ends, and is freed then unless `tick_budget` puts that off. Finalizers and
 * on_claim run in lane 0.
 *
 * If an open section could still see a slot that is due, or if another worker has killed in a
 * section that is still open, the tick changes nothing and returns ENTREG_WAITING, and you should
 * try again. A section may span lag_ticks ticks without holding up a tick, or half as many with
 * Concurrency Kit. With liburcu, a tick also returns ENTREG_WAITING until liburcu has reported the
 * end of the grace period.
 *
 * In an ordinary registry, the calls in this header return ENTREG_INVALID, except for
 * entreg_get_lane, entreg_get_quota and entreg_hash. */
#ifndef ENTREG_LANE_H
#define ENTREG_LANE_H

#include "base.h"

ENTREG_BEGIN_

#define ENTREG_NO_LANE UINT32_MAX

/** Sets the lane from which the worker's spawns and entreg_reserve take their slots, until it is
 *  set again. A worker starts with ENTREG_NO_LANE, in which those calls return ENTREG_INVALID. The
 *  caller must make sure that only one worker at a time spawns in a lane. If two take a slot at
 *  once, a checked build tells on_misuse, and one of the calls returns ENTREG_INVALID.
 *
 *  The lane is the worker's own. A snapshot does not hold it, and a restore or a copy does not
 *  change it.
 *
 *  A spawn that needs more than the lane's stock returns ENTREG_WAITING. It returns ENTREG_FULL
 *  instead if it asks for more than the lane's quota, or for more than the whole pool had room for
 *  after the last tick. */
ENTREG_API entreg_status entreg_set_lane(entreg_worker *worker, uint32_t lane);

/** Returns the worker's lane, or ENTREG_NO_LANE. A job system may run another job on this worker
 *  while a job waits, so a job that sets a lane should put the previous one back when it ends. */
ENTREG_API uint32_t entreg_get_lane(const entreg_worker *worker);

/** Sets the lane's quota: every tick from now on refills the lane's stock to this many slots of
 *  `pool`. The quota must not exceed the capacity. Raise it one tick ahead of a burst of spawns.
 *  Call this from that lane, or between frames. In a new pool, each lane starts with lane_quota
 *  slots in stock. A snapshot keeps a quota that was set this way, whatever the configuration that
 *  loads it. */
ENTREG_API entreg_status entreg_set_quota(entreg_pool *pool, uint32_t lane, uint32_t quota);

/** Returns the lane's quota in `pool`, whether it was set or configured, or 0 if there is no such
 *  lane. Call this from that lane, or between frames. */
ENTREG_API uint32_t entreg_get_quota(const entreg_pool *pool, uint32_t lane);

/** Bids for the kill of an entity. The entity stays alive until the next tick, which kills it and
 *  reports the lowest `claim` to the pool's on_claim. An entreg_kill or entreg_kill_at_tick in the
 *  same frame beats all claims. A claim that a callback makes during a tick always waits for the
 *  next tick.
 *
 *  Returns ENTREG_STALE if the entity is not alive, and ENTREG_INVALID if the pool has no on_claim.
 *  It is lock-free. */
ENTREG_API entreg_status entreg_claim_kill(entreg_worker *worker, entreg_handle handle,
                                           uint64_t claim);

/** Returns a hash of the registry's state, for finding desyncs. It is the same on every platform.
 *
 *  The hash covers the clock, the pools' sizes, every slot's generation and state, the reuse
 *  delays, the lag, the lanes' stocks, the zones, the journals and the parents. It leaves out
 *  payloads and columns, whose padding and pointers differ between machines, and the moves, claims
 *  and changes of parent that are waiting for the tick.
 *
 *  Only reads of entities, other hashes, saves and copies from this registry may overlap this call.
 *  Its cost is proportional to the number of slots that have ever been used. */
ENTREG_API uint64_t entreg_hash(const entreg_registry *registry);

ENTREG_END_
#endif
