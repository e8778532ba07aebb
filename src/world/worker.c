#include "world/worker.h"

void er_worker_name(const entreg_worker *worker, char name[ENTREG_MAX_NAME + 1]) {
    for (size_t at = 0; at < ENTREG_MAX_NAME + 1; at += 8) {
        const uint64_t letters = sync_load(&worker->name[at / 8], RELAXED);
        memcpy(name + at, &letters, 8);
    }
}

/* A name is kept in atomic words, because statistics may read it during an attach. */
static void set_worker_name(entreg_worker *worker, const char *name) {
    uint64_t letters[(ENTREG_MAX_NAME + 1) / 8] = {0};
    memcpy(letters, name, strlen(name) + 1);
    for (size_t word = 0; word < sizeof letters / 8; word++) {
        sync_store(&worker->name[word], letters[word], RELAXED);
    }
}

static bool report(const entreg_registry *registry, const entreg_worker *worker,
                   const char *problem) {
    char name[ENTREG_MAX_NAME + 1] = "";
    if (worker) {
        er_worker_name(worker, name);
    }
    report_problem(&registry->config, problem, name);
    return false;
}

bool er_misuse(const entreg_worker *worker, const char *problem) {
    return report(worker->registry, worker, problem);
}

void entreg_report_mistake_(const entreg_registry *registry, entreg_mistake_ mistake) {
    if (registry && mistake == ENTREG_NEVER_ATTACHED_) {
        report(registry, NULL, "a section has no worker, because the attach failed");
    } else if (registry) {
        const entreg_worker *attached = NULL;
        for (uint32_t id = workers_seen(registry); id-- != 0;) {
            const entreg_worker *worker = &registry->workers[id];
            attached = flag_is_set(&worker->attached) ? worker : attached;
        }
        report(registry, attached,
               "a registry is destroyed while a worker is attached or a hold remains");
    }
}

/* ---- Attaching ---- */

entreg_worker *er_worker_open(entreg_registry *registry, uint32_t id, const char *name) {
    entreg_worker *worker = &registry->workers[id];
    sync_store(&worker->attached, 1, RELAXED);
    worker->registry = registry;
    worker->id = id;
    worker->start = (entreg_worker_start_){.registry = registry,
                                           .cache_offset = id * sizeof(struct worker_cache)};
    worker->lane = ENTREG_NO_LANE;
    worker->keepers = 0;
    worker->released = false;
    set_worker_name(worker, name);
    /* A scan reads only the pins of attached workers. These writes come before the fence of the
     * worker's first section, so any scan that must see that section's pin also sees them. */
    sync_raise(&registry->highest_worker, id);
    bitmap_add(registry->attached_ids, id, RELAXED);
    if (registry->config.reclaimer->attach) {
        registry->config.reclaimer->attach(registry->reclamation.state, id);
    }
    return worker;
}

void er_worker_close(entreg_worker *worker) {
    entreg_registry *registry = worker->registry;
    if (registry->config.reclaimer->detach) {
        registry->config.reclaimer->detach(registry->reclamation.state, worker->id);
    }
    /* [detach] Pairs with FOR_EACH_WORKER. */
    bitmap_remove(registry->attached_ids, worker->id, RELEASE);
    flag_release(&worker->attached);
}

/** The lowest id above `id` that seems to be unused, or 0 if there is none. */
static uint32_t next_unattached(const entreg_registry *registry, uint32_t id) {
    for (id++; id <= registry->config.max_workers; id += 64 - id % 64) {
        const uint64_t unused = ~sync_load(&registry->attached_ids[id / 64], RELAXED) >> id % 64;
        if (unused != 0) {
            id += entreg_lowest_bit_(unused);
            break;
        }
    }
    return id <= registry->config.max_workers ? id : 0;
}

entreg_status entreg_attach(entreg_registry *registry, const char *name, entreg_worker **out) {
    if (out) {
        *out = NULL;
    }
    name = name ? name : "";
    if (!registry || !out || !name_fits(name) || flag_is_set(&registry->closing)) {
        return ENTREG_INVALID;
    }
    /* Reserve a place in the counter first, so that the search for a record must succeed. */
    uint64_t attached;
    do {
        attached = sync_load(&registry->workers_attached, RELAXED);
        if (attached == registry->config.max_workers) {
            return ENTREG_FULL;
        }
    } while (!sync_cas(&registry->workers_attached, attached, attached + 1, RELAXED));

    uint32_t id = 0;
    do {
        id = next_unattached(registry, id);
    } while (id == 0 || !flag_try_acquire(&registry->workers[id].attached));
    *out = er_worker_open(registry, id, name);
    return ENTREG_OK;
}

entreg_status entreg_detach(entreg_worker *worker) {
    if (worker && !flag_is_set(&worker->attached)) {
        er_misuse(worker, "a worker is detached twice");
        return ENTREG_INVALID;
    }
    if (!begin_call(worker)) {
        return ENTREG_INVALID;
    }
    const bool busy = worker->depth != 0 || flag_is_set(&worker->in_callback);
    end_call(worker);
    if (busy) {
        return ENTREG_BUSY;
    }
    entreg_registry *registry = worker->registry;
    er_worker_close(worker);
    sync_sub(&registry->workers_attached, 1, RELAXED);
    return ENTREG_OK;
}

/* ---- Sections ---- */

void er_list_cache(entreg_worker *worker, entreg_pool *pool) {
    struct worker_cache *cache = cache_of(pool, worker);
    if (!cache->counters.exclusive) {
        er_counters_start(&pool->slots, cache); /* The inline calls count with no check. */
    }
    if (!cache->owner) { /* This is its first use since the pool was made or restored. */
        cache->owner = &pool->slots;
        cache->spawns.births = pool->config.journal ? &pool->journal.births[worker->id].tail : NULL;
        sync_store32(&cache->dead.log.shard, home_shard(&pool->slots, worker->id), RELAXED);
        sync_store32(&cache->corpses.shard, home_shard(&pool->slots, worker->id), RELAXED);
    }
    cache->next_listed = worker->listed_caches;
    worker->listed_caches = cache;
    /* [active] Pairs with cache_has_work. */
    sync_store(&cache->listed, 1, SEQ_CST);
    activate_cache(&pool->slots, worker->id);
}

void er_worker_flush(entreg_worker *worker) {
    for (struct worker_cache *cache = worker->listed_caches; cache; cache = cache->next_listed) {
        er_cache_empty(cache->owner, cache);
        cache->spawns.stock = NULL;
        cache->refill_size = 0;
        cache->dead.log.tail.limit = cache->corpses.tail.limit = 0;
        log_publish(&cache->dead.log);
        log_publish(&cache->corpses);
        /* [flush] Pairs with cache_has_work. Without it a tick could miss these entries, and
         * deactivate their log. */
        sync_store(&cache->listed, 0, RELEASE);
    }
    worker->listed_caches = NULL;
    worker->start.kills.places = 0;
    worker->flushes++;
    /* [flush] Pairs with er_anyone_unflushed. Without it a deterministic tick could go ahead and
     * miss these dead. */
    sync_store(&worker->unflushed, 0, RELEASE);
}

bool er_anyone_unflushed(const entreg_registry *registry, const entreg_worker *except) {
    FOR_EACH_ATTACHED(id, registry) {
        /* [flush] Pairs with er_worker_flush. */
        if (&registry->workers[id] != except &&
            sync_load(&registry->workers[id].unflushed, ACQUIRE)) {
            return true;
        }
    }
    return false;
}

bool er_anyone_in_callback(const entreg_registry *registry) {
    FOR_EACH_ATTACHED(id, registry) {
        if (flag_is_set(&registry->workers[id].in_callback)) {
            return true;
        }
    }
    return false;
}

bool er_anyone_reading(const entreg_registry *registry) {
    FOR_EACH_ATTACHED(id, registry) {
        if (sync_load(&registry->workers[id].entered_at, RELAXED) != OPTIONAL_NONE) {
            return true;
        }
    }
    return er_anyone_in_callback(registry);
}

void er_pin(entreg_worker *worker) {
    const entreg_registry *registry = worker->registry;
    worker->serial++;
    sync_store(&worker->entered_at, to_optional(sync_load(&registry->ticks, RELAXED)), RELAXED);
    registry->config.reclaimer->enter(registry->reclamation.state, worker->id);
}

void er_unpin(entreg_worker *worker) {
    const entreg_registry *registry = worker->registry;
    registry->config.reclaimer->leave(registry->reclamation.state, worker->id);
    sync_store(&worker->entered_at, OPTIONAL_NONE, RELAXED);
}

/* A section's token holds the serial number of the outermost section, and its own depth. */
static uint64_t token_at(const entreg_worker *worker, uint32_t depth) {
    return (uint64_t)worker->serial << 32 | depth;
}

static uint32_t depth_of(entreg_section section) {
    return (uint32_t)section.serial_;
}

/** An old token can pass for a later section at its depth, but never for an outermost one. So no
 *  leave with an old token ends a worker's protection. */
static bool is_open(entreg_section section) {
    return section.serial_ >> 32 == section.worker->serial && depth_of(section) != 0 &&
           depth_of(section) <= section.worker->depth;
}

entreg_section entreg_enter(entreg_worker *worker) {
    entreg_section section = {worker, 0};
    if (begin_call(worker)) {
        open_section(worker);
        section.serial_ = token_at(worker, worker->depth);
        end_call(worker);
    }
    return section;
}

void entreg_leave(entreg_section section) {
    entreg_worker *worker = section.worker;
    if (!begin_call(worker)) {
        return;
    }
    if (is_open(section)) {
        worker->depth = depth_of(section); /* This closes the sections inside it. */
        close_section(worker);
        if (worker->depth < worker->shared_depth) {
            worker->shared_depth = worker->sharers = 0;
        }
    } else {
        er_misuse(worker, "an unbalanced leave: the section, or one around it, has been left");
    }
    end_call(worker);
    if (UNLIKELY(worker->released)) {
        entreg_release_worker_(worker);
    }
}

entreg_section entreg_enter_shared_(entreg_worker *worker) {
    entreg_section section = {worker, 0};
    if (begin_call(worker)) {
        if (worker->sharers++ == 0) {
            open_section(worker);
            worker->shared_depth = worker->depth;
        }
        section.serial_ = token_at(worker, worker->shared_depth);
        end_call(worker);
    }
    return section;
}

void entreg_leave_shared_(entreg_section section) {
    entreg_worker *worker = section.worker;
    if (worker && worker->sharers > 1 &&
        section.serial_ == token_at(worker, worker->shared_depth)) {
        worker->sharers--;
    } else {
        entreg_leave(section);
    }
}

bool entreg_check_section_(entreg_section section, const entreg_pool *pool) {
    entreg_worker *worker = section.worker;
    if (!worker) {
        entreg_report_mistake_(pool ? pool->registry : NULL, ENTREG_NEVER_ATTACHED_);
        return false;
    }
    if (!is_attached(worker) || (pool && !same_registry(worker, pool))) {
        return false;
    }
    if (flag_is_set(&worker->in_call)) {
        return er_misuse(worker, SHARED_WORKER);
    }
    return is_open(section) || er_misuse(worker, "a section's token is used after leaving");
}
