/* Trimming: giving the system the pages that only free slots use.
 *
 * A trim looks at the touched pages (pages.h). It *borrows* all the slots of a run of such pages
 * from the bitmap of taken slots, as a spawn would, discards the pages, and frees the slots again.
 * So no spawn can be using a page that is discarded, and [free] orders the discard before the
 * slots' next use. A trim counts no event, so it cannot make the pool seem full. */
#ifndef ENTREG_TRIM_H
#define ENTREG_TRIM_H

#include "slots/slots.h"

/** Returns the bytes that it discarded. `ticking` is the registry's flag. Only one trim of a pool
 *  may run at a time. */
size_t er_trim(struct slots *slots, const atomic64 *ticking);

#endif
