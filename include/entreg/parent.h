/* A child dies with its parent, as a turret does with its ship. Set `parents` in the configuration
 * of each pool whose entities can be either.
 *
 * Workers leave requests, and the tick applies them. It then kills all the descendants of every
 * parent that it finds dead, at any depth and in any pool. So a child that gets a new parent in the
 * frame in which its old one dies survives. The members of a cycle die together. A parent also
 * counts as dead if it was cancelled, or if its pool was destroyed. */
#ifndef ENTREG_PARENT_H
#define ENTREG_PARENT_H

#include "base.h"

ENTREG_BEGIN_

/** Asks that `child` belong to `parent` from the next tick on, or to nobody if that is ENTREG_NULL.
 *  The parent may still be reserved. If it is already dead, that tick kills the child. The last
 *  request before a tick wins; in a deterministic registry the lowest parent wins, so ENTREG_NULL
 *  beats all others. Any request beats the parent that an import brought. It is lock-free.
 *
 *  The child may be reserved too. Its request then waits for the tick that publishes it, or for the
 *  first tick after entreg_publish, and that tick kills the child if the parent is dead by then. A
 *  cancel discards the request, and a request in a later frame replaces it.
 *
 *  It returns:
 *  - ENTREG_STALE if `child` neither resolves nor is reserved;
 *  - ENTREG_WAITING if `parent` has not been issued yet, as when a client receives a child first,
 *    or if `parent` belongs to a mirror and neither resolves nor is reserved;
 *  - ENTREG_INVALID if the child's pool lacks `parents`, or if no pool that has them could issue
 *    `parent`. */
ENTREG_API entreg_status entreg_set_parent(entreg_worker *worker, entreg_handle child,
                                           entreg_handle parent);

/* These two answer as the last tick left things, also for entities that have died since. They must
 * not overlap a tick. */

/** Returns ENTREG_NULL if the entity has no parent. A reserved entity has none yet, and is among
 *  nobody's children. */
ENTREG_API entreg_handle entreg_parent_of(entreg_section section, entreg_handle child);

/** Returns the number of children, and writes at most `room` of them: the lowest handles, in rising
 *  order. */
ENTREG_API size_t entreg_children_of(entreg_section section, entreg_handle parent,
                                     entreg_handle *children, size_t room);

ENTREG_END_
#endif
