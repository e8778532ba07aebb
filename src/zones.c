#include "kill.h"
#include "spawn.h"

static bool has_zones(const entreg_pool *pool) {
    return pool->config.max_loaded_zones != 0;
}

const char *er_zones_problem(const entreg_pool_config *config) {
    return config->max_loaded_zones > UINT32_C(1) << 24
               ? "max_loaded_zones must be at most 16777216 (2^24)"
               : NULL;
}

void er_zones_carve(entreg_pool *pool, struct arena *arena) {
    if (has_zones(pool)) {
        er_zone_table_carve(&pool->zones.table, &pool->config, arena);
        pool->zones.changed = er_bitset_carve(arena, pool->config.capacity);
        er_trim_add(pool, pool->zones.table.slots, sizeof(struct zone_slot), ZEROES);
        pool->table.members = pool->zones.table.members;
        pool->table.changed = (const uint64_t *)(const void *)pool->zones.changed.level[0];
    }
}

void er_zones_reset(entreg_pool *pool) {
    if (has_zones(pool)) {
        /* A slot's entry is in use only if the slot is taken, or the tick has yet to see its
         * death. */
        struct zone_slot *slots = pool->zones.table.slots;
        FOR_EACH_USED_GROUP(group, pool) {
            if ((taken_in(&pool->taken, group) | bitset_group(&pool->zones.changed, group)) != 0) {
                memset(&slots[(size_t)group * GROUP_SLOTS], 0,
                       slots_in_group(pool, group) * sizeof *slots);
            }
        }
        er_bitset_clear(&pool->zones.changed);
        er_zone_table_reset(&pool->zones.table);
    }
}

void er_zones_note_change(const entreg_pool *pool, uint32_t index) {
    er_bitset_add(&pool->zones.changed, index);
    activate_pool(pool);
}

bool er_zones_have_work(const entreg_pool *pool) {
    return has_zones(pool) && !bitset_is_empty(&pool->zones.changed);
}

uint64_t er_zones_await_tick(const entreg_pool *pool, uint32_t group) {
    return has_zones(pool) ? bitset_group(&pool->zones.changed, group) : 0;
}

bool er_zones_have_requests(const entreg_pool *pool) {
    if (!has_zones(pool)) {
        return false;
    }
    /* The set also holds slots that were only killed, so check each one for a request. */
    FOR_EACH_MEMBER(index, &pool->zones.changed, extent_of(pool)) {
        const struct zone_slot *slot = &pool->zones.table.slots[index];
        if (sync_load(&slot->request, RELAXED) != 0 || sync_load(&slot->saved, RELAXED) != 0) {
            return true;
        }
    }
    return false;
}

/* ---- Requests ---- */

static bool can_move(const entreg_pool *pool, uint64_t zone) {
    return (zone <= ENTREG_MAX_ZONE || zone == ENTREG_NO_ZONE) && (!pool || has_zones(pool));
}

/** Precondition: the caller is in a section. */
static bool request_move(entreg_pool *pool, entreg_handle handle, uint64_t zone) {
    /* Recycling cleared the request of the slot's previous entity. The acquire in handle_resolves
     * orders our store after that. */
    if (!handle_resolves(pool, handle)) {
        return false;
    }
    const uint32_t index = entreg_handle_index(handle);
    atomic64 *request = &pool->zones.table.slots[index].request;
    if (is_deterministic(pool->registry)) {
        uint64_t old;
        do { /* The key only falls, so there is no ABA problem. */
            old = sync_load(request, RELAXED);
        } while ((old == 0 || zone < old - ZONE_BIAS) &&
                 !sync_cas(request, old, zone + ZONE_BIAS, RELAXED));
    } else {
        sync_store(request, zone + ZONE_BIAS, RELAXED);
    }
    er_zones_note_change(pool, index);
    return true;
}

entreg_status entreg_move(entreg_worker *worker, entreg_handle handle, uint64_t zone) {
    entreg_pool *pool = worker ? pool_of_slot(worker->registry, handle) : NULL;
    if (!can_move(pool, zone) || !begin_call(worker)) {
        return ENTREG_INVALID;
    }
    open_section(worker);
    const bool requested = pool && request_move(pool, handle, zone);
    close_section(worker);
    return end_call_with(worker, requested ? ENTREG_OK : ENTREG_STALE);
}

entreg_status entreg_publish_into(entreg_worker *worker, entreg_handle handle, uint64_t zone) {
    entreg_pool *pool = worker ? pool_of_slot(worker->registry, handle) : NULL;
    if (!can_move(pool, zone) || !begin_call(worker)) {
        return ENTREG_INVALID;
    }
    open_section(worker);
    if (entreg_reserved_payload(pool, handle)) {
        /* A tick that overlaps this call must not put an imported entity in its saved zone. */
        sync_store(&pool->zones.table.slots[entreg_handle_index(handle)].saved, 0, RELAXED);
    }
    const bool published = er_publish(worker, pool, handle);
    if (published) {
        request_move(pool, handle, zone); /* This fails only if it is already dead. */
    }
    close_section(worker);
    return end_call_with(worker, published ? ENTREG_OK : ENTREG_STALE);
}

entreg_status entreg_zone_of(entreg_section section, const entreg_pool *pool, entreg_handle handle,
                             uint64_t *present, uint64_t *pending) {
    entreg_status status = ENTREG_INVALID;
    if (pool && has_zones(pool) && may_read(section, pool)) {
        status = handle_resolves(pool, handle) ? ENTREG_OK : ENTREG_STALE;
    }
    uint64_t request = 0;
    uint64_t owner = 0;
    if (status == ENTREG_OK) {
        const struct zone_slot *slot = &pool->zones.table.slots[entreg_handle_index(handle)];
        /* [owner] Pairs with apply_zone_request. Without it we could see the request cleared and
         * yet the old owner, and the move would seem to have vanished. */
        request = sync_load(&slot->request, ACQUIRE);
        /* [owner] The same holds for a saved zone. */
        request = request != 0 ? request : sync_load(&slot->saved, ACQUIRE);
        owner = sync_load(&slot->owner, RELAXED);
    }
    const uint64_t now = owner != 0 ? owner - ZONE_BIAS : ENTREG_NO_ZONE;
    if (present) {
        *present = now;
    }
    if (pending) {
        *pending = request != 0 ? request - ZONE_BIAS : now;
    }
    return status;
}

/* ---- The tick ---- */

static void apply_zone_request(entreg_pool *pool, uint32_t index) {
    struct zone_table *table = &pool->zones.table;
    struct zone_slot *slot = &table->slots[index];
    const entreg_handle word = read_word(pool, index) & ~ENTREG_DYING_;
    if (slot->zone != 0 && table->members[slot->position] != word) {
        er_zone_remove(table, index);
    }
    if (!word_is_live(word, index)) {
        return;
    }
    const uint64_t request = sync_load(&slot->request, RELAXED);
    const uint64_t saved = sync_load(&slot->saved, RELAXED);
    const uint64_t wanted = request != 0 ? request : saved;
    if (wanted == 0) {
        return;
    }
    if (wanted != sync_load(&slot->owner, RELAXED)) {
        if (slot->zone != 0) {
            er_zone_remove(table, index);
        }
        if (wanted - ZONE_BIAS != ENTREG_NO_ZONE) {
            er_zone_add(table, wanted - ZONE_BIAS, word);
        }
        sync_store(&slot->owner, wanted, RELAXED);
    }
    if (saved != 0) {
        /* [owner] Pairs with entreg_zone_of. */
        sync_store(&slot->saved, 0, RELEASE);
    }
    /* [owner] Pairs with entreg_zone_of. If a request with another key has arrived meanwhile, this
     * fails, and that request waits for the next tick. A new request with the same key is cleared,
     * which is right because that move has just been made. */
    sync_cas(&slot->request, request, 0, RELEASE);
}

void er_zones_on_tick(entreg_worker *worker, entreg_pool *pool) {
    enum { CHUNK = 32 };
    const struct zone_table *table = &pool->zones.table;
    if (!er_zones_have_work(pool)) {
        return;
    }
    open_section(worker);
    struct bitset_cursor changed = er_bitset_take_all(&pool->zones.changed);
    for (uint32_t count = CHUNK; count == CHUNK;) {
        /* Work in chunks, so that the cache misses of each step overlap. */
        uint32_t chunk[CHUNK];
        for (count = 0; count < CHUNK && bitset_pop(&changed, &chunk[count]); count++) {
            PREFETCH(word_at(pool, chunk[count]));
            PREFETCH_TO_WRITE(&table->slots[chunk[count]]);
        }
        for (uint32_t at = 0; at < count; at++) {
            PREFETCH_TO_WRITE(&table->members[table->slots[chunk[at]].position]);
            PREFETCH_TO_WRITE(&table->records[table->slots[chunk[at]].zone]);
        }
        for (uint32_t at = 0; at < count; at++) {
            apply_zone_request(pool, chunk[at]);
        }
    }
    close_section(worker);
}

/* ---- Loading ---- */

static entreg_status set_loaded(entreg_pool *pool, uint64_t key, bool loaded) {
    if (!pool || !has_zones(pool) || key > ENTREG_MAX_ZONE) {
        return ENTREG_INVALID;
    }
    if (!flag_try_acquire(&pool->registry->ticking)) {
        return ENTREG_BUSY;
    }
    entreg_status status = ENTREG_OK;
    const struct zone *zone = er_zone_find(&pool->zones.table, key);
    if (!loaded) {
        er_zone_unload(&pool->zones.table, key);
    } else if (pool->zones.table.counts.loaded < pool->config.max_loaded_zones) {
        er_zone_load(&pool->zones.table, key);
    } else if (!zone || zone->loaded_at == OPTIONAL_NONE) {
        status = ENTREG_FULL;
    }
    flag_release(&pool->registry->ticking);
    return status;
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

static void prefetch_members(const entreg_pool *pool, uint32_t block, uint32_t count) {
    for (uint32_t at = block; at < block + count; at++) {
        PREFETCH(payload_at(pool, entreg_handle_index(pool->table.members[at])));
    }
}

/** Payloads are scattered, so this prefetches those of the next block while this one is visited. */
static entreg_span_ block_span(const entreg_pool *pool, uint32_t block, uint32_t count) {
    const struct zone_table *table = &pool->zones.table;
    const uint32_t next = block_before(table, block);
    if (next != 0) {
        const uint32_t after = block_before(table, next);
        prefetch_block(table, after, members_in_full(table, after));
        prefetch_members(pool, next, members_in_full(table, next));
    }
    return (entreg_span_){low_bits(count), block, next};
}

entreg_span_ entreg_zone_span_(const entreg_pool *pool, uint64_t zone) {
    const struct zone *record = er_zone_find(&pool->zones.table, zone);
    if (!record || record->loaded_at == OPTIONAL_NONE || record->count == 0) {
        return (entreg_span_){0};
    }
    /* Jobs tend to follow the order of the loaded zones, so prefetch the next zone too. */
    const uint64_t next = from_optional(record->loaded_at) + 1;
    if (next < pool->zones.table.counts.loaded) {
        er_zone_prefetch(&pool->zones.table, pool->zones.table.loaded[next]);
    }
    const uint32_t second = block_before(&pool->zones.table, record->newest_block);
    prefetch_block(&pool->zones.table, second, members_in_full(&pool->zones.table, second));
    prefetch_members(pool, record->newest_block, members_in_newest_block(record));
    return block_span(pool, record->newest_block, members_in_newest_block(record));
}

entreg_span_ entreg_member_span_(const entreg_pool *pool, uint32_t block) {
    return block != 0 ? block_span(pool, block, members_in_full(&pool->zones.table, block))
                      : (entreg_span_){0};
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
        done +=
            killing ? try_kill(worker, pool, member) : request_move(pool, member, ENTREG_NO_ZONE);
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
