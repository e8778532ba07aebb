/* Links. A link is cleared by a compare-and-swap from a dead handle. A dead handle never becomes
 * live again, so that cannot erase a living target, and there is no ABA problem. A mirror's
 * handle can come back, so a link to one is never cleared. */
#include "world/world.h"

static atomic64 *link_word(entreg_link *link) {
    _Static_assert(sizeof(atomic64) == sizeof(entreg_link), "a link is one atomic word");
    return (atomic64 *)(void *)link;
}

void entreg_link_set(entreg_link *link, entreg_handle target) {
    if (link) {
        /* [link] Pairs with entreg_link_get. Without it a follower could find the target not yet
         * published, or miss what the setter wrote for it. */
        sync_store(link_word(link), target, RELEASE);
    }
}

bool entreg_link_replace(entreg_link *link, entreg_handle expected, entreg_handle target) {
    /* [link] This both reads and sets the link, so it acquires and releases. */
    return link && sync_cas(link_word(link), expected, target, ACQ_REL);
}

static bool is_gone(entreg_state state) {
    return state == ENTREG_STATE_DEAD || state == ENTREG_STATE_RECYCLED;
}

void entreg_link_missed_(const entreg_pool *pool, entreg_link *link, entreg_handle target) {
    if (entreg_handle_tag(target) == pool->config.tag && !pool->config.mirror &&
        is_gone(entreg_state_of(pool->registry, target))) {
        sync_cas(link_word(link), target, ENTREG_NULL, RELAXED);
    }
}

entreg_status entreg_link_kill(entreg_worker *worker, entreg_link *link, entreg_handle *target) {
    /* [link] Pairs with entreg_link_set. Without it a living target could seem unpublished. */
    const entreg_handle handle = link ? sync_load(link_word(link), ACQUIRE) : ENTREG_NULL;
    const entreg_status status = link ? entreg_kill(worker, handle) : ENTREG_INVALID;
    const entreg_pool *pool =
        status != ENTREG_INVALID ? pool_of_slot(worker->registry, handle) : NULL;
    if (pool && !pool->config.mirror) {
        const entreg_state state = entreg_state_of(worker->registry, handle);
        if (is_gone(state) || state == ENTREG_STATE_DYING) {
            sync_cas(link_word(link), handle, ENTREG_NULL, RELAXED);
        }
    }
    if (target) {
        *target = status == ENTREG_OK ? handle : ENTREG_NULL;
    }
    return status;
}
