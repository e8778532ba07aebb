/* A link is a handle that several workers may read and write at once, as in a shared payload. Each
 * call is atomic and lock-free. What a worker wrote before it set a link is visible to any worker
 * that reads that value from the link.
 *
 * No call clears a link whose target belongs to a mirror, because that target may come back. */
#ifndef ENTREG_LINK_H
#define ENTREG_LINK_H

#include "compiler.h"
#include "read.h"

ENTREG_BEGIN_

/** A link is one atomic word, and a zeroed link is null. A link that no other worker can reach may
 *  be copied as bytes. */
typedef struct entreg_link {
    ENTREG_ALIGN_8_ entreg_handle target_;
} entreg_link;

/** Returns the handle in the link, whether or not its entity lives. */
ENTREG_INLINE entreg_handle entreg_link_get(const entreg_link *link);

/** Points the link at `target`, which may be ENTREG_NULL. */
ENTREG_API void entreg_link_set(entreg_link *link, entreg_handle target);

/** Points the link at `target` only if it holds `expected`, and returns whether it did. */
ENTREG_API bool entreg_link_replace(entreg_link *link, entreg_handle expected,
                                    entreg_handle target);

/** Returns the target's payload, or NULL if the target does not resolve in `pool`. Unless `target`
 *  is NULL, it gets the handle that resolved, or ENTREG_NULL. If the target is a dead or recycled
 *  entity of `pool`, the call clears the link, unless the link has a newer target by then. In every
 *  other case it does not write the link. */
ENTREG_INLINE void *entreg_link_follow(entreg_section section, const entreg_pool *pool,
                                       entreg_link *link, entreg_handle *target);

/** Kills the link's target. It returns ENTREG_OK if this call killed it, and ENTREG_STALE if not.
 *  Either way it clears a link whose target is now dying, dead or recycled, but it never erases a
 *  newer target. Unless `target` is NULL, it gets the handle that was killed, or ENTREG_NULL. */
ENTREG_API entreg_status entreg_link_kill(entreg_worker *worker, entreg_link *link,
                                          entreg_handle *target);

/* ---- The bodies of the inline calls ---- */

ENTREG_API void entreg_link_missed_(const entreg_pool *pool, entreg_link *link,
                                    entreg_handle target);

ENTREG_INLINE entreg_handle entreg_link_get(const entreg_link *link) {
    /* [link] Pairs with the releases in entreg_link_set and entreg_link_replace. */
    return ENTREG_LOAD_(&link->target_);
}

ENTREG_INLINE void *entreg_link_follow(entreg_section section, const entreg_pool *pool,
                                       entreg_link *link, entreg_handle *target) {
    const entreg_handle handle = entreg_link_get(link);
    void *payload = entreg_resolve(section, pool, handle);
    if (!payload && handle != ENTREG_NULL) {
        entreg_link_missed_(pool, link, handle);
    }
    if (target) {
        *target = payload ? handle : ENTREG_NULL;
    }
    return payload;
}

ENTREG_END_
#endif
