/* entreg: a lock-free entity registry. Include this header; it brings in the others.
 *
 * Throughout: any 64-bit value is safe to pass as a handle. A call that returns a status
 * answers a null pointer with ENTREG_INVALID; other calls need valid pointers unless they
 * say otherwise. A call that fails changes nothing and sets its outputs to null.
 * Names that end in an underscore serve the inline calls and are not for callers. */
#ifndef ENTREG_ENTREG_H
#define ENTREG_ENTREG_H

#include "base.h"     /* handles, statuses, the version */
#include "entity.h"   /* spawn, reserve, publish, kill */
#include "frame.h"    /* tick, collect, drain, statistics */
#include "hold.h"     /* keeping one payload outside sections */
#include "lane.h"     /* deterministic mode */
#include "link.h"     /* handles kept in shared payloads */
#include "read.h"     /* resolve, prune, iterate */
#include "registry.h" /* registries, pools, workers, sections */
#include "snapshot.h" /* save and restore */
#include "zone.h"     /* ownership by chunk, cell or world */

#include "inline.h" /* the bodies of the inline calls */

#endif
