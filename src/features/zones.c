#include "features/zones.h"

void er_zones_carve(struct zones *zones, struct slot_table *table, struct arena *arena,
                    uint32_t max_loaded) {
    zones->slot_table = table;
    zones->max_loaded = max_loaded;
    er_zone_table_carve(&zones->table, table->shared.capacity, max_loaded, arena);
    zones->changed = er_requests_carve(table, arena);
    zones->saved = carve(arena, table->shared.capacity, sizeof *zones->saved);
    er_pages_add(&table->pages,
                 (struct slot_array){(char *)zones->table.slots, sizeof(struct zone_slot), ZEROES,
                                     &zones->changed});
    table->shared.members = zones->table.members;
}

/* ---- Requests ---- */

/** The request, or else the saved zone, or 0. */
static uint64_t wanted_zone(const struct zones *zones, uint32_t index) {
    /* [owner] Pairs with clear_request. Without it entreg_zone_of could see the request
     * cleared and yet the old owner, and the move would seem to have vanished. */
    const uint64_t request = sync_load(&zones->table.slots[index].request, ACQUIRE);
    return request != 0 ? request : saved_zone(zones, index);
}

void er_zones_on_recycle(const struct zones *zones, const uint32_t *indexes, uint32_t count) {
    struct zone_slot *const slots = zones->table.slots;
    for (uint32_t at = 0; at < count; at++) {
        PREFETCH_TO_WRITE(&slots[indexes[at]]);
    }
    for (uint32_t at = 0; at < count; at++) {
        struct zone_slot *slot = &slots[indexes[at]];
        sync_store(&slot->request, 0, RELAXED);
        sync_store(&slot->owner, 0, RELAXED);
    }
    for (uint32_t at = 0; at < count && flag_is_set(&zones->any_saved); at++) {
        zones_forget_saved(zones, indexes[at]);
    }
}

void er_zones_of(const struct zones *zones, uint32_t index, uint64_t *present, uint64_t *pending) {
    const uint64_t wanted = wanted_zone(zones, index);
    const uint64_t owner = sync_load(&zones->table.slots[index].owner, RELAXED);
    *present = owner != 0 ? owner - ZONE_BIAS : ENTREG_NO_ZONE;
    *pending = wanted != 0 ? wanted - ZONE_BIAS : *present;
}

/* ---- The tick ---- */

/** Returns the request that the caller must now clear, or 0. */
static uint64_t apply_zone_request(struct zones *zones, uint32_t index) {
    struct zone_table *table = &zones->table;
    struct zone_slot *slot = &table->slots[index];
    const uint32_t word = read_word(zones->slot_table, index);
    const entreg_handle handle = handle_in(zones->slot_table, index, word);
    if (slot->zone != 0 && (!word_is_live(word) || table->members[slot->position] != handle)) {
        er_zone_remove(table, index);
    }
    if (!word_is_live(word)) {
        return 0;
    }
    const uint64_t request = sync_load(&slot->request, RELAXED);
    const uint64_t wanted = request != 0 ? request : saved_zone(zones, index);
    if (wanted == 0) {
        return 0;
    }
    if (wanted != sync_load(&slot->owner, RELAXED)) {
        if (slot->zone != 0) {
            er_zone_remove(table, index);
        }
        if (wanted - ZONE_BIAS != ENTREG_NO_ZONE) {
            er_zone_add(table, er_zone_record(table, wanted - ZONE_BIAS), handle);
        }
        sync_store(&slot->owner, wanted, RELAXED);
    }
    zones_forget_saved(zones, index);
    return request;
}

static void clear_request(struct zone_slot *slot, uint64_t request) {
    /* [owner] Pairs with wanted_zone. If a request with another key has arrived meanwhile, this
     * fails, and that request waits for the next tick. A new request with the same key is cleared,
     * which is right because that move has just been made. */
    sync_cas(&slot->request, request, 0, RELEASE);
}

void er_zones_weaken(struct zones *zones, uint32_t index) {
    const uint64_t request = sync_load(&zones->table.slots[index].request, RELAXED);
    if (request != 0) {
        er_zones_import_one(zones, index, request - ZONE_BIAS);
        clear_request(&zones->table.slots[index], request);
    }
}

void er_zones_apply(struct zones *zones) {
    const struct zone_table *table = &zones->table;
    struct request_taker changed;
    /* Each step goes through a whole batch, so that its cache misses overlap. The atomic operations
     * come last, because each waits for all earlier writes. */
    FOR_EACH_BATCH(changed, &zones->changed) {
        for (uint32_t at = 0; at < changed.count; at++) {
            PREFETCH(word_at(zones->slot_table, changed.slots[at]));
            PREFETCH_TO_WRITE(&table->slots[changed.slots[at]].position);
        }
        for (uint32_t at = 0; at < changed.count; at++) {
            const struct zone_slot *slot = &table->slots[changed.slots[at]];
            PREFETCH_TO_WRITE(&table->members[slot->position]);
            PREFETCH_TO_WRITE(&table->records[slot->zone]);
        }
        uint64_t requests[REQUEST_BATCH + LISTED_BITS_ROOM];
        uint32_t count = 0;
        for (uint32_t at = 0; at < changed.count; at++) {
            requests[count] = apply_zone_request(zones, changed.slots[at]);
            changed.slots[count] = changed.slots[at];
            count += requests[count] != 0;
        }
        for (uint32_t at = 0; at < count; at++) {
            clear_request(&table->slots[changed.slots[at]], requests[at]);
        }
    }
}

bool er_zones_set_loaded(struct zones *zones, uint64_t key, bool loaded) {
    const struct zone *zone = er_zone_find(&zones->table, key);
    if (!loaded) {
        er_zone_unload(&zones->table, key);
    } else if (zones->table.counts.loaded < zones->max_loaded) {
        er_zone_load(&zones->table, key);
    } else {
        return zone && zone->loaded_at != OPTIONAL_NONE;
    }
    return true;
}

/* ---- Passes ---- */

static void prefetch_members(const struct zones *zones, uint32_t block, uint32_t count) {
    const entreg_handle *members = &zones->table.members[block];
    UNROLL_4
    for (size_t at = 0; at < count; at++) {
        const uint32_t index = entreg_handle_index(members[at]);
        PREFETCH(word_at(zones->slot_table, index));
        PREFETCH(payload_at(zones->slot_table, index));
    }
}

/** Payloads are scattered, so this prefetches those of the next block while this one is visited. */
static entreg_span_ block_span(const struct zones *zones, uint32_t block, uint32_t count) {
    const struct zone_table *table = &zones->table;
    const uint32_t next = block_before(table, block);
    if (next != 0) {
        const uint32_t after = block_before(table, next);
        prefetch_block(table, after, members_in_full(table, after));
        prefetch_members(zones, next, members_in_full(table, next));
    }
    return (entreg_span_){count, block, next};
}

entreg_span_ er_zones_first_span(const struct zones *zones, uint64_t key) {
    const struct zone_table *table = &zones->table;
    const struct zone *zone = er_zone_find(table, key);
    if (!zone || zone->loaded_at == OPTIONAL_NONE || zone->count == 0) {
        return (entreg_span_){0};
    }
    /* Jobs tend to follow the order of the loaded zones, so prefetch the next zone too. */
    const uint64_t next = from_optional(zone->loaded_at) + 1;
    if (next < table->counts.loaded) {
        er_zone_prefetch(table, table->loaded[next]);
    }
    const uint32_t second = block_before(table, zone->newest_block);
    prefetch_block(table, second, members_in_full(table, second));
    prefetch_members(zones, zone->newest_block, members_in_newest_block(zone));
    return block_span(zones, zone->newest_block, members_in_newest_block(zone));
}

entreg_span_ er_zones_span(const struct zones *zones, uint32_t block) {
    return block != 0 ? block_span(zones, block, members_in_full(&zones->table, block))
                      : (entreg_span_){0};
}

/* ---- Validating ---- */

/** Returns whether the slot is a member of a zone. */
static bool validate_zone_slot(const struct zones *zones, uint32_t index, const char **problem) {
    const struct zone_table *table = &zones->table;
    const struct zone_slot *slot = &table->slots[index];
    const uint32_t word = peek_word(zones->slot_table, index);
    const uint64_t owner = sync_load(&slot->owner, RELAXED);
    verify(problem, word_state(word) != SLOT_FREE || wanted_zone(zones, index) == 0,
           "a free slot has a move, which its next entity would inherit");
    if (requests_in(&zones->changed, index / GROUP_SLOTS) & bit_at(index)) {
        return slot->zone != 0; /* The next tick brings it up to date. */
    }
    if (slot->zone == 0) {
        verify(problem, !word_is_live(word) || owner == 0 || owner - ZONE_BIAS == ENTREG_NO_ZONE,
               "an entity has a zone, but is not among its members");
    } else {
        verify(problem,
               word_is_live(word) && slot->zone <= table->counts.records_used &&
                   table->members[slot->position] == handle_in(zones->slot_table, index, word) &&
                   table->records[slot->zone].key == owner - ZONE_BIAS,
               "a zone's member is dead or belongs elsewhere, and no tick will notice");
    }
    verify(problem, !needs_tick_for_requests(word) || wanted_zone(zones, index) == 0,
           "a move is in no set, so no tick will make it");
    return slot->zone != 0;
}

/** Returns the number of the zone's members. */
static uint32_t validate_zone(const struct zones *zones, uint32_t record, const char **problem) {
    const struct zone_table *table = &zones->table;
    const struct zone *zone = &table->records[record];
    verify(problem,
           er_zone_find(table, zone->key) == zone &&
               (zone->loaded_at == OPTIONAL_NONE ||
                (zone->loaded_at <= table->counts.loaded &&
                 table->loaded[from_optional(zone->loaded_at)] == record)),
           "a zone cannot be found by its key, or among the loaded zones");
    uint32_t found = 0;
    struct member_walk walk = walk_members(table, zone);
    for (entreg_handle member; !*problem && (member = next_member(&walk)) != ENTREG_NULL;) {
        const uint32_t index = entreg_handle_index(member);
        verify(problem,
               ++found <= zone->count && index < extent_of(zones->slot_table) &&
                   table->slots[index].zone == record &&
                   table->slots[index].position == walk.block + walk.left,
               "a zone lists a member whose slot says otherwise");
        verify(problem, *problem || member > INT64_MAX || !can_come_back(zones->slot_table, member),
               "a handle could come back to a mirror, and find itself in its last stay's zone");
    }
    return found;
}

void er_zones_validate(const struct zones *zones, const char **problem) {
    const struct slot_table *table = zones->slot_table;
    er_requests_validate(&zones->changed, table, problem);
    uint64_t in_zones = 0;
    FOR_EACH_USED_GROUP(group, table) {
        for (uint32_t step = 0; step < slots_in_group(table, group); step++) {
            in_zones += validate_zone_slot(zones, group * GROUP_SLOTS + step, problem);
        }
    }
    uint32_t members = 0;
    uint32_t inhabited = 0;
    uint32_t in_use = 0;
    uint32_t loaded = 0;
    for (uint32_t record = 1; record <= zones->table.counts.records_used; record++) {
        const struct zone *zone = &zones->table.records[record];
        if (zone->count != 0 || zone->loaded_at != OPTIONAL_NONE) {
            members += validate_zone(zones, record, problem);
            inhabited += zone->count != 0;
            in_use++;
            loaded += zone->loaded_at != OPTIONAL_NONE;
        }
    }
    verify(problem, in_use == zones->table.counts.zones && loaded == zones->table.counts.loaded,
           "a pool's count of zones, or of loaded ones, differs from its records");
    verify(problem, in_zones == members, "a slot names a zone that does not list it");
    verify(problem,
           members == zones->table.counts.members && inhabited == zones->table.counts.inhabited,
           "the counts of zones and their members are wrong");
}
