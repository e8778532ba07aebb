/* The journal tells render proxies, replication and spatial indexes who was born and who died. Set
 * `journal` in the pool's configuration to switch it on. It cannot overflow.
 *
 * Every published entity is listed exactly once as born, and once as died if it dies, by whatever
 * call. Its death is never in an earlier journal than its birth. An event is listed at the latest
 * by the first tick after its worker left its section, or by the tick that causes it. A finalizer's
 * spawns and kills wait for the next tick. */
#ifndef ENTREG_JOURNAL_H
#define ENTREG_JOURNAL_H

#include "base.h"

ENTREG_BEGIN_

/** Each list is in slot order. The lists last until the next tick begins, and so does entreg_corpse
 *  for every entity in `died`, whatever the reuse delay or min_free. So only ticks, and the
 *  collects after them, recycle the pool's dead: a drain returns ENTREG_WAITING for the dead that
 *  are in the present journal, or not yet in any. */
typedef struct entreg_journal {
    const entreg_handle *born, *died;
    size_t born_count, died_count;
    /** A restore or a copy has replaced the pool. This is set from then until the second tick after
     *  it begins. While it is set, a replica must ignore the lists, which continue the saved
     *  world's history, and rebuild from a pass over the pool. */
    bool restored;
} entreg_journal;

/** Reads the journal of the last tick. It must not overlap a tick or a restore. Returns
 *  ENTREG_INVALID if the pool has no journal. */
ENTREG_INLINE entreg_status entreg_pool_get_journal(const entreg_pool *pool, entreg_journal *out);

/** This is for language bindings. It fills `size` bytes. */
ENTREG_API entreg_status entreg_pool_get_journal_sized(const entreg_pool *pool, entreg_journal *out,
                                                       size_t size);

ENTREG_INLINE entreg_status entreg_pool_get_journal(const entreg_pool *pool, entreg_journal *out) {
    return entreg_pool_get_journal_sized(pool, out, sizeof *out);
}

ENTREG_END_
#endif
