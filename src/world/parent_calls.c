/* The calls of parent.h. */
#include "world/life.h"

static NEVER_INLINE entreg_status set_parent_by_long_path(entreg_worker *worker,
                                                          entreg_handle child,
                                                          entreg_handle parent) {
    if (!begin_call(worker)) {
        return ENTREG_INVALID;
    }
    entreg_pool *pool = pool_of_slot(worker->registry, child);
    if ((pool && !pool->config.parents) ||
        !er_could_be_parent(&worker->registry->families, parent)) {
        return end_call_with(worker, ENTREG_INVALID);
    }
    if (!pool) {
        return end_call_with(worker, ENTREG_STALE);
    }
    open_section(worker);
    const entreg_status status = begin_request(worker, pool, child)
                                     ? er_parents_request(&pool->parents, child, parent)
                                     : ENTREG_STALE;
    end_request(worker, pool, child);
    close_section(worker);
    return end_call_with(worker, status);
}

entreg_status entreg_set_parent(entreg_worker *worker, entreg_handle child, entreg_handle parent) {
    entreg_pool *pool = pool_for_short_path(worker, child);
    const entreg_pool *home = pool ? pool_for_short_path(worker, parent) : NULL;
    if (UNLIKELY(!home || !pool->config.parents || !home->config.parents || home->config.mirror)) {
        return set_parent_by_long_path(worker, child, parent);
    }
    parents_leave_request(&pool->parents, entreg_handle_index(child), parent);
    return ENTREG_OK;
}

entreg_handle entreg_parent_of(entreg_section section, entreg_handle child) {
    return may_read(section, NULL) ? er_parent_of(&section.worker->registry->families, child)
                                   : ENTREG_NULL;
}

size_t entreg_children_of(entreg_section section, entreg_handle parent, entreg_handle *children,
                          size_t room) {
    return (children || room == 0) && may_read(section, NULL)
               ? er_children_of(&section.worker->registry->families, parent, children, room)
               : 0;
}
