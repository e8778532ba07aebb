/* entreg is a lock-free entity registry: generational handles into sharded slot tables, with
 * epoch-based reclamation. Include this header, and it brings in the others.
 *
 * These rules hold for every call, unless its own comment says otherwise:
 *  - Any 64-bit value is safe to pass as a handle.
 *  - A call refuses NULL for a pointer that it needs. If the call returns a status, that is
 *    ENTREG_INVALID. Otherwise it changes nothing, and answers that it found nothing: 0, NULL,
 *    false, ENTREG_NO_LANE or ENTREG_STATE_FOREIGN. A prune then keeps every handle, and the calls
 *    that return a sentence still do. The exceptions are the inline reads, which need valid
 *    pointers: entreg_resolve, entreg_is_alive, the views, entreg_iterate, entreg_iterate_zone,
 *    entreg_next, entreg_link_get and entreg_link_follow.
 *  - A call that fails changes no entity and spends no handle. But entreg_drain keeps what it has
 *    recycled when it returns ENTREG_WAITING, and the link calls clear a link whose target is gone.
 *  - A call that fails sets the handles, pointers, counts and statistics that it outputs to null,
 *    and zones to ENTREG_NO_ZONE. Buffers and maps then hold nothing of use, and neither does an
 *    iterator after its end. But a save, an import or a diff that lacks room gives the size that it
 *    needs, and `problem`, `refused_tag` and `refused_column` say what went wrong.
 *
 * A registry is *deterministic* if its configuration sets `lanes`, and *ordinary* if it does not.
 *
 * Names that end in an underscore serve the inline calls and the C++ header. Do not use them. */
#ifndef ENTREG_ENTREG_H
#define ENTREG_ENTREG_H

#include "base.h"     /* handles, statuses, the version */
#include "column.h"   /* arrays beside the payloads */
#include "copy.h"     /* copies of a world, for rollback */
#include "diff.h"     /* what changed, and why two worlds disagree */
#include "entity.h"   /* spawn, reserve, publish, kill */
#include "frame.h"    /* tick, collect, drain, statistics */
#include "hold.h"     /* keeping payloads outside sections */
#include "journal.h"  /* who was born and who died */
#include "lane.h"     /* deterministic mode */
#include "link.h"     /* handles kept in shared payloads */
#include "parent.h"   /* children that die with their parents */
#include "read.h"     /* resolve, prune, iterate */
#include "registry.h" /* registries, pools, workers, sections */
#include "snapshot.h" /* save, restore and import */
#include "zone.h"     /* ownership by chunk, cell or world */

#endif
