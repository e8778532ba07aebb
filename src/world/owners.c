/* What lets the objects of the C++ header end in any order. */
#include "world/worker.h"

entreg_registry *entreg_registry_of_(const entreg_worker *worker) {
    return worker ? worker->registry : NULL;
}

/* A drop or a cancel opens no section and caches nothing, so it needs no record of the registry's.
 * It counts its events as INTERNAL_WORKER, which any number of threads may do at once. */
void entreg_with_spare_worker_(entreg_registry *registry,
                               void (*release)(entreg_worker *spare, void *owner), void *owner) {
    if (!registry || !release) {
        return;
    }
    entreg_worker spare = {.registry = registry,
                           .start = {.registry = registry,
                                     .cache_offset = INTERNAL_WORKER * sizeof(struct worker_cache)},
                           .id = INTERNAL_WORKER,
                           .lane = ENTREG_NO_LANE};
    atomic_init(&spare.attached, 1);
    release(&spare, owner);
}

void entreg_keep_registry_(entreg_registry *registry) {
    if (registry) {
        sync_add(&registry->keepers, 1, RELAXED);
    }
}

void entreg_release_registry_(entreg_registry *registry, bool is_owner) {
    if (registry && is_owner && sync_load(&registry->keepers, RELAXED) != 0) {
        entreg_report_mistake_(registry, ENTREG_DESTROYED_IN_USE_);
    }
    /* [detach] Each keeper's calls come before the destroy. Unchecked: no scenario has keepers. */
    if (registry && sync_sub(&registry->keepers, 1, ACQ_REL) == 0 &&
        entreg_destroy(registry) == ENTREG_BUSY) {
        entreg_report_mistake_(registry, ENTREG_DESTROYED_IN_USE_);
    }
}

void entreg_keep_worker_(entreg_worker *worker) {
    if (worker) {
        worker->keepers++;
    }
}

void entreg_release_worker_(entreg_worker *worker) {
    if (!worker) {
        return;
    }
    if (worker->keepers != 0) {
        worker->keepers--;
        return;
    }
    entreg_registry *registry = worker->registry;
    if (entreg_detach(worker) == ENTREG_BUSY) {
        worker->released = true; /* Each entreg_leave tries again. */
    } else {
        entreg_release_registry_(registry, false);
    }
}
