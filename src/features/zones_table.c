/* Address space is reserved for the worst case, in which every entity is alone in a zone, so a move
 * never runs out of room. Free records and blocks are reused before new ones are touched, and the
 * hash table grows one bucket at a time (W. Litwin, "Linear hashing", 1980). So resident memory
 * follows the zones in use, and not the number of keys ever seen. */
#include "features/zones_table.h"

void er_zone_table_carve(struct zone_table *table, uint32_t capacity, uint32_t max_loaded,
                         struct arena *arena) {
    const uint32_t records = 1 + capacity + max_loaded;
    table->slots = carve(arena, capacity, sizeof *table->slots);
    /* A zone gets a large block only when its earlier blocks are full. So it has at least
     * SMALL_WORDS members for each of its large blocks, and capacity / SMALL_WORDS of those are
     * always enough. */
    table->large_from = capacity * SMALL_WORDS;
    table->members = carve(arena, table->large_from + capacity / SMALL_WORDS * LARGE_WORDS,
                           sizeof *table->members);
    table->records = carve(arena, records, sizeof *table->records);
    table->buckets = carve(arena, records, sizeof *table->buckets);
    table->loaded = carve(arena, max_loaded, sizeof *table->loaded);
}

/* ---- Records, by key ---- */

static uint32_t *bucket_for(const struct zone_table *table, uint64_t key) {
    key = (key ^ key >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    key = (key ^ key >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    const uint32_t bucket = (uint32_t)(key >> 32) & table->counts.bucket_mask;
    return &table->buckets[bucket <= table->counts.last_bucket
                               ? bucket
                               : bucket & (table->counts.bucket_mask >> 1)];
}

/** The link that points to the key's record, or the link that ends its bucket if it has none. */
static uint32_t *link_to(const struct zone_table *table, uint64_t key) {
    uint32_t *link = bucket_for(table, key);
    while (*link != 0 && table->records[*link].key != key) {
        link = &table->records[*link].next;
    }
    return link;
}

const struct zone *er_zone_find(const struct zone_table *table, uint64_t key) {
    const uint32_t record = table->slots ? *link_to(table, key) : 0;
    return record != 0 ? &table->records[record] : NULL;
}

void er_zone_prefetch(const struct zone_table *table, uint32_t record) {
    const struct zone *zone = &table->records[record];
    PREFETCH(bucket_for(table, zone->key));
    prefetch_block(table, zone->newest_block, members_in_newest_block(zone));
}

static void add_bucket(struct zone_table *table) {
    struct zone_counts *counts = &table->counts;
    if (++counts->last_bucket > counts->bucket_mask) {
        counts->bucket_mask = counts->bucket_mask * 2 + 1;
    }
    uint32_t *split = &table->buckets[counts->last_bucket & (counts->bucket_mask >> 1)];
    uint32_t record = *split;
    *split = table->buckets[counts->last_bucket] = 0;
    while (record != 0) {
        struct zone *zone = &table->records[record];
        const uint32_t next = zone->next;
        uint32_t *bucket = bucket_for(table, zone->key);
        zone->next = *bucket;
        *bucket = record;
        record = next;
    }
}

uint32_t er_zone_record(struct zone_table *table, uint64_t key) {
    struct zone_counts *counts = &table->counts;
    uint32_t *link = link_to(table, key);
    if (*link != 0) {
        return *link;
    }
    const uint32_t record = counts->free_record != 0 ? counts->free_record : ++counts->records_used;
    if (record == counts->free_record) {
        counts->free_record = table->records[record].next;
    }
    table->records[record] = (struct zone){.key = key};
    *link = record;
    if (++counts->zones > counts->last_bucket + 1) {
        add_bucket(table);
    }
    return record;
}

static void remove_if_unused(struct zone_table *table, uint32_t record) {
    struct zone *zone = &table->records[record];
    if (zone->count == 0 && zone->loaded_at == OPTIONAL_NONE) {
        *link_to(table, zone->key) = zone->next;
        zone->next = table->counts.free_record;
        table->counts.free_record = record;
        table->counts.zones--;
    }
}

/* ---- Members ---- */

static void push_block(struct zone_table *table, uint32_t *list, uint32_t block) {
    table->members[block - 1] = *list;
    *list = block;
}

static uint32_t pop_block(const struct zone_table *table, uint32_t *list) {
    const uint32_t block = *list;
    *list = block_before(table, block);
    return block;
}

static uint32_t new_member_block(struct zone_table *table, enum block_kind kind) {
    struct zone_counts *counts = &table->counts;
    if (counts->free_block[kind] != 0) {
        return pop_block(table, &counts->free_block[kind]);
    }
    const uint32_t number = counts->blocks_used[kind]++;
    return 1 +
           (kind == SMALL_BLOCK ? number * SMALL_WORDS : table->large_from + number * LARGE_WORDS);
}

static enum block_kind newest_kind(const struct zone *zone) {
    return zone->count < SMALL_WORDS ? SMALL_BLOCK : LARGE_BLOCK;
}

static uint32_t newest_position(const struct zone *zone) {
    return zone->newest_block + members_in_newest_block(zone) - 1;
}

static void place_member(struct zone_table *table, uint32_t position, entreg_handle handle) {
    table->members[position] = handle;
    table->slots[entreg_handle_index(handle)].position = position;
}

void er_zone_add(struct zone_table *table, uint32_t record, entreg_handle handle) {
    struct zone *zone = &table->records[record];
    table->counts.members++;
    table->counts.inhabited += zone->count++ == 0;
    if (members_in_newest_block(zone) == 1) {
        push_block(table, &zone->newest_block, new_member_block(table, newest_kind(zone)));
    }
    table->slots[entreg_handle_index(handle)].zone = record;
    place_member(table, newest_position(zone), handle);
}

void er_zone_remove(struct zone_table *table, uint32_t index) {
    struct zone_slot *slot = &table->slots[index];
    struct zone *zone = &table->records[slot->zone];
    place_member(table, slot->position, table->members[newest_position(zone)]);
    if (members_in_newest_block(zone) == 1) {
        push_block(table, &table->counts.free_block[newest_kind(zone)],
                   pop_block(table, &zone->newest_block));
    }
    table->counts.members--;
    table->counts.inhabited -= --zone->count == 0;
    remove_if_unused(table, slot->zone);
    slot->zone = slot->position = 0;
}

/* ---- Loading ---- */

void er_zone_load(struct zone_table *table, uint64_t key) {
    const uint32_t record = er_zone_record(table, key);
    if (table->records[record].loaded_at == OPTIONAL_NONE) {
        table->records[record].loaded_at = (uint32_t)to_optional(table->counts.loaded);
        table->loaded[table->counts.loaded++] = record;
    }
}

void er_zone_unload(struct zone_table *table, uint64_t key) {
    const uint32_t record = *link_to(table, key);
    if (record != 0 && table->records[record].loaded_at != OPTIONAL_NONE) {
        const uint32_t place = table->records[record].loaded_at;
        const uint32_t last = table->loaded[--table->counts.loaded];
        table->loaded[from_optional(place)] = last;
        table->records[last].loaded_at = place;
        table->records[record].loaded_at = OPTIONAL_NONE;
        remove_if_unused(table, record);
    }
}

/* ---- Copying ---- */

bool er_zone_table_is_sparse(const struct zone_table *table) {
    const struct zone_counts *counts = &table->counts;
    const uint64_t words = (uint64_t)counts->blocks_used[SMALL_BLOCK] * SMALL_WORDS +
                           (uint64_t)counts->blocks_used[LARGE_BLOCK] * LARGE_WORDS;
    /* No zone needs more than nine words for each member. */
    return words > (uint64_t)counts->members * 16 || counts->records_used / 4 > counts->zones;
}

void er_zone_table_copy(struct zone_table *to, const struct zone_table *from) {
    const struct zone_counts *counts = &from->counts;
    memcpy(to->members, from->members,
           (size_t)counts->blocks_used[SMALL_BLOCK] * SMALL_WORDS * sizeof *to->members);
    memcpy(to->members + to->large_from, from->members + from->large_from,
           (size_t)counts->blocks_used[LARGE_BLOCK] * LARGE_WORDS * sizeof *to->members);
    memcpy(to->records, from->records, (counts->records_used + (size_t)1) * sizeof *to->records);
    memcpy(to->buckets, from->buckets, (counts->last_bucket + (size_t)1) * sizeof *to->buckets);
    memcpy(to->loaded, from->loaded, counts->loaded * sizeof *to->loaded);
    to->counts = *counts;
}

void er_zone_copy_members(struct zone_table *to, const struct zone_table *from,
                          const struct zone *zone) {
    /* A walk goes backwards, so first make the places and then fill them. */
    const uint32_t record = er_zone_record(to, zone->key);
    struct member_walk old = walk_members(from, zone);
    for (entreg_handle member; (member = next_member(&old)) != ENTREG_NULL;) {
        er_zone_add(to, record, member);
    }
    old = walk_members(from, zone);
    for (struct member_walk walk = walk_members(to, &to->records[record]);
         next_member(&walk) != ENTREG_NULL;) {
        place_member(to, walk.block + walk.left, next_member(&old));
    }
}

void er_zone_table_reset(struct zone_table *table) {
    table->buckets[0] = 0;
    table->counts = (struct zone_counts){0};
}
