/* Records and blocks are reserved for the worst case, every entity alone in a zone, so a move
 * never runs out. They are reused before new ones are touched, and the hash table grows a bucket
 * at a time (linear hashing), so resident memory follows the zones in use and not the keys seen. */
#include "zone_table.h"

struct zones *er_zones_carve(const entreg_pool *pool, struct block *block) {
    const uint32_t capacity = pool->config.capacity;
    const uint32_t records = 1 + capacity + pool->config.max_loaded_zones;
    struct zones *place = carve(block, 1, sizeof *place);
    struct zones zones = {0};
    zones.slots = carve(block, capacity, sizeof *zones.slots);
    zones.dirty = er_bitset_carve(block, capacity);
    /* A zone with a large block has filled a small one, so it has SMALL_WORDS members for each. */
    zones.large_from = capacity * SMALL_WORDS;
    zones.members = carve(block, zones.large_from + capacity / SMALL_WORDS * LARGE_WORDS,
                          sizeof *zones.members);
    zones.records = carve(block, records, sizeof *zones.records);
    zones.buckets = carve(block, records, sizeof *zones.buckets);
    zones.loaded = carve(block, pool->config.max_loaded_zones, sizeof *zones.loaded);
    if (place) {
        *place = zones;
    }
    return place;
}

/* ---- Records, by key ---- */

static uint32_t *bucket_for(const struct zones *zones, uint64_t key) {
    key = (key ^ key >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    key = (key ^ key >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    const uint32_t bucket = (uint32_t)(key >> 32) & zones->counts.bucket_mask;
    return &zones->buckets[bucket <= zones->counts.last_bucket
                               ? bucket
                               : bucket & (zones->counts.bucket_mask >> 1)];
}

/** What points at the key's record, or the 0 at the end of its bucket. */
static uint32_t *link_to(const struct zones *zones, uint64_t key) {
    uint32_t *link = bucket_for(zones, key);
    while (*link != 0 && zones->records[*link].key != key) {
        link = &zones->records[*link].next;
    }
    return link;
}

const struct zone *er_zone_find(const struct zones *zones, uint64_t key) {
    const uint32_t record = zones ? *link_to(zones, key) : 0;
    return record != 0 ? &zones->records[record] : NULL;
}

void er_zone_prefetch(const struct zones *zones, uint32_t record) {
    const struct zone *zone = &zones->records[record];
    PREFETCH(bucket_for(zones, zone->key));
    prefetch_block(zones, zone->newest_block, members_in_newest_block(zone));
}

static void add_bucket(struct zones *zones) {
    struct zone_counts *counts = &zones->counts;
    if (++counts->last_bucket > counts->bucket_mask) {
        counts->bucket_mask = counts->bucket_mask * 2 + 1;
    }
    uint32_t *split = &zones->buckets[counts->last_bucket & (counts->bucket_mask >> 1)];
    uint32_t record = *split;
    *split = zones->buckets[counts->last_bucket] = 0;
    while (record != 0) {
        struct zone *zone = &zones->records[record];
        const uint32_t next = zone->next;
        uint32_t *bucket = bucket_for(zones, zone->key);
        zone->next = *bucket;
        *bucket = record;
        record = next;
    }
}

static uint32_t find_or_make(struct zones *zones, uint64_t key) {
    struct zone_counts *counts = &zones->counts;
    uint32_t *link = link_to(zones, key);
    if (*link != 0) {
        return *link;
    }
    const uint32_t record =
        counts->spare_record != 0 ? counts->spare_record : ++counts->records_used;
    if (record == counts->spare_record) {
        counts->spare_record = zones->records[record].next;
    }
    zones->records[record] = (struct zone){.key = key};
    *link = record;
    if (++counts->zones > counts->last_bucket + 1) {
        add_bucket(zones);
    }
    return record;
}

static void drop_if_idle(struct zones *zones, uint32_t record) {
    struct zone *zone = &zones->records[record];
    if (zone->count == 0 && zone->loaded_at == 0) {
        *link_to(zones, zone->key) = zone->next;
        zone->next = zones->counts.spare_record;
        zones->counts.spare_record = record;
        zones->counts.zones--;
    }
}

/* ---- Members ---- */

static void push_block(struct zones *zones, uint32_t *list, uint32_t block) {
    zones->members[block - 1] = *list;
    *list = block;
}

static uint32_t pop_block(const struct zones *zones, uint32_t *list) {
    const uint32_t block = *list;
    *list = block_before(zones, block);
    return block;
}

static uint32_t new_block(struct zones *zones, enum block_kind kind) {
    struct zone_counts *counts = &zones->counts;
    if (counts->spare_block[kind] != 0) {
        return pop_block(zones, &counts->spare_block[kind]);
    }
    const uint32_t number = counts->blocks_used[kind]++;
    return 1 +
           (kind == SMALL_BLOCK ? number * SMALL_WORDS : zones->large_from + number * LARGE_WORDS);
}

static enum block_kind newest_kind(const struct zone *zone) {
    return zone->count < SMALL_WORDS ? SMALL_BLOCK : LARGE_BLOCK;
}

static uint32_t newest_position(const struct zone *zone) {
    return zone->newest_block + members_in_newest_block(zone) - 1;
}

static void place_member(struct zones *zones, uint32_t position, entreg_handle handle) {
    zones->members[position] = handle;
    zones->slots[entreg_handle_index(handle)].position = position;
}

void er_zone_add(struct zones *zones, uint64_t key, entreg_handle handle) {
    const uint32_t record = find_or_make(zones, key);
    struct zone *zone = &zones->records[record];
    zone->count++;
    if (members_in_newest_block(zone) == 1) {
        push_block(zones, &zone->newest_block, new_block(zones, newest_kind(zone)));
    }
    zones->slots[entreg_handle_index(handle)].zone = record;
    place_member(zones, newest_position(zone), handle);
}

void er_zone_remove(struct zones *zones, uint32_t index) {
    struct zone_slot *slot = &zones->slots[index];
    struct zone *zone = &zones->records[slot->zone];
    place_member(zones, slot->position, zones->members[newest_position(zone)]);
    if (members_in_newest_block(zone) == 1) {
        push_block(zones, &zones->counts.spare_block[newest_kind(zone)],
                   pop_block(zones, &zone->newest_block));
    }
    zone->count--;
    drop_if_idle(zones, slot->zone);
    slot->zone = 0;
}

/* ---- Loading ---- */

void er_zone_load(struct zones *zones, uint64_t key) {
    const uint32_t record = find_or_make(zones, key);
    if (zones->records[record].loaded_at == 0) {
        zones->loaded[zones->counts.loaded++] = record;
        zones->records[record].loaded_at = zones->counts.loaded;
    }
}

void er_zone_unload(struct zones *zones, uint64_t key) {
    const uint32_t record = *link_to(zones, key);
    if (record != 0 && zones->records[record].loaded_at != 0) {
        const uint32_t place = zones->records[record].loaded_at;
        const uint32_t last = zones->loaded[--zones->counts.loaded];
        zones->loaded[place - 1] = last;
        zones->records[last].loaded_at = place;
        zones->records[record].loaded_at = 0;
        drop_if_idle(zones, record);
    }
}

void er_zones_reset(struct zones *zones, uint32_t extent) {
    er_bitset_clear(&zones->dirty);
    for (uint32_t index = 0; index < extent; index++) {
        forget_zone_words(zones, index);
        zones->slots[index].zone = 0;
    }
    zones->buckets[0] = 0;
    zones->counts = (struct zone_counts){0};
}
