/* The calls of zone.h. */
#include "world/life.h"

static bool can_move(const entreg_pool *pool, uint64_t zone) {
    return (zone <= ENTREG_MAX_ZONE || zone == ENTREG_NO_ZONE) && (!pool || has_zones(pool));
}

/** The caller is in a section. */
static ALWAYS_INLINE bool request_move(entreg_worker *worker, entreg_pool *pool,
                                       entreg_handle handle, uint64_t zone) {
    const bool found = begin_request(worker, pool, handle);
    if (found) {
        zones_request(&pool->zones, entreg_handle_index(handle), zone);
    }
    end_request(worker, pool, handle);
    return found;
}

/** The same, but only for an entity that resolves. */
static bool request_live_move(const entreg_pool *pool, entreg_handle handle, uint64_t zone) {
    const bool live = handle_resolves(table_of(pool), handle);
    if (live) {
        zones_request(&pool->zones, entreg_handle_index(handle), zone);
    }
    return live;
}

static NEVER_INLINE entreg_status move_by_long_path(entreg_worker *worker, entreg_handle handle,
                                                    uint64_t zone) {
    entreg_pool *pool = worker ? pool_of_slot(worker->registry, handle) : NULL;
    if (!can_move(pool, zone) || !begin_call(worker)) {
        return ENTREG_INVALID;
    }
    open_section(worker);
    const bool requested = pool && request_move(worker, pool, handle, zone);
    close_section(worker);
    return end_call_with(worker, requested ? ENTREG_OK : ENTREG_STALE);
}

entreg_status entreg_move(entreg_worker *worker, entreg_handle handle, uint64_t zone) {
    const entreg_pool *pool = pool_for_short_path(worker, handle);
    if (UNLIKELY(!pool || !can_move(pool, zone))) {
        return move_by_long_path(worker, handle, zone);
    }
    zones_request(&pool->zones, entreg_handle_index(handle), zone);
    return ENTREG_OK;
}

entreg_status entreg_publish_into(entreg_worker *worker, entreg_handle handle, uint64_t zone) {
    entreg_pool *pool = worker ? pool_of_slot(worker->registry, handle) : NULL;
    if (!can_move(pool, zone) || !begin_call(worker)) {
        return ENTREG_INVALID;
    }
    open_section(worker);
    if (reserved_word(pool, handle) & HAS_REQUESTS) {
        /* A tick that overlaps this call must not apply the entity's weak request for a zone. */
        if (er_begin_early_request(worker, pool, handle)) {
            zones_forget_saved(&pool->zones, entreg_handle_index(handle));
        }
        er_end_early_request(worker, pool, handle);
    }
    const bool published = pool && er_publish(worker, pool, handle);
    if (published) {
        request_live_move(pool, handle, zone); /* This fails only if it is already dead. */
    }
    close_section(worker);
    return end_call_with(worker, published ? ENTREG_OK : ENTREG_STALE);
}

entreg_status entreg_zone_of(entreg_section section, const entreg_pool *pool, entreg_handle handle,
                             uint64_t *present, uint64_t *pending) {
    entreg_status status = ENTREG_INVALID;
    if (pool && has_zones(pool) && may_read(section, pool)) {
        status = handle_resolves(table_of(pool), handle) ? ENTREG_OK : ENTREG_STALE;
    }
    uint64_t now = ENTREG_NO_ZONE;
    uint64_t next = ENTREG_NO_ZONE;
    if (status == ENTREG_OK) {
        er_zones_of(&pool->zones, entreg_handle_index(handle), &now, &next);
    }
    if (present) {
        *present = now;
    }
    if (pending) {
        *pending = next;
    }
    return status;
}

/* ---- Loading ---- */

static entreg_status set_loaded(entreg_pool *pool, uint64_t key, bool loaded) {
    if (!pool || !has_zones(pool) || key > ENTREG_MAX_ZONE) {
        return ENTREG_INVALID;
    }
    if (!flag_try_acquire(&pool->registry->ticking)) {
        return ENTREG_BUSY;
    }
    const bool done = er_zones_set_loaded(&pool->zones, key, loaded);
    flag_release(&pool->registry->ticking);
    return done ? ENTREG_OK : ENTREG_FULL;
}

entreg_status entreg_zone_load(entreg_pool *pool, uint64_t zone) {
    return set_loaded(pool, zone, true);
}

entreg_status entreg_zone_unload(entreg_pool *pool, uint64_t zone) {
    return set_loaded(pool, zone, false);
}

/* ---- Passes ---- */

size_t entreg_zone_list(const entreg_pool *pool, uint64_t *zones, size_t room) {
    const size_t loaded =
        pool && has_zones(pool) && (zones || room == 0) ? pool->zones.table.counts.loaded : 0;
    for (size_t at = 0; at < loaded && at < room; at++) {
        zones[at] = pool->zones.table.records[pool->zones.table.loaded[at]].key;
    }
    return loaded;
}

size_t entreg_zone_count(const entreg_pool *pool, uint64_t zone) {
    const struct zone *record = pool ? er_zone_find(&pool->zones.table, zone) : NULL;
    return record ? record->count : 0;
}

entreg_span_ entreg_zone_span_(const entreg_pool *pool, uint64_t zone) {
    return er_zones_first_span(&pool->zones, zone);
}

entreg_span_ entreg_member_span_(const entreg_pool *pool, uint32_t block) {
    return er_zones_span(&pool->zones, block);
}

static size_t kill_or_release(entreg_worker *worker, entreg_pool *pool, uint64_t zone,
                              bool killing) {
    if (!begin_call_on(worker, pool)) {
        return 0;
    }
    open_section(worker);
    size_t done = 0;
    struct member_walk walk =
        walk_members(&pool->zones.table, er_zone_find(&pool->zones.table, zone));
    for (entreg_handle member; (member = next_member(&walk)) != ENTREG_NULL;) {
        done += killing ? er_kill(worker, pool, member, SLOT_ALIVE)
                        : request_live_move(pool, member, ENTREG_NO_ZONE);
    }
    close_section(worker);
    end_call(worker);
    return done;
}

size_t entreg_zone_kill(entreg_worker *worker, entreg_pool *pool, uint64_t zone) {
    return kill_or_release(worker, pool, zone, true);
}

size_t entreg_zone_release(entreg_worker *worker, entreg_pool *pool, uint64_t zone) {
    return kill_or_release(worker, pool, zone, false);
}
