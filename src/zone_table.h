/* Which entities are in which zone. Only the holder of the registry's turn changes the table;
 * workers touch nothing here but the two atomic words of a slot, and the dirty set. */
#ifndef ENTREG_ZONE_TABLE_H
#define ENTREG_ZONE_TABLE_H

#include "core.h"

/* Members are whole handles, in blocks whose last element names the block before. Only a zone's
 * newest block is not full. Zones and blocks are numbered from 1, and 0 means none. */
enum { BLOCK_WORDS = 16, BLOCK_MEMBERS = BLOCK_WORDS - 1 };

struct zone {
    uint64_t key;
    uint32_t next; /* in its hash bucket, or in the list of spare records */
    uint32_t newest_block;
    uint32_t count;
    uint32_t loaded_at; /* one above its place in `loaded`; 0 if it is not */
};

/* The two words hold a key plus ZONE_BIAS, which leaves 0 for "no request" and "never owned". */
enum { ZONE_BIAS = 2 };

struct zone_slot {
    atomic64 request;
    atomic64 owner;
    uint32_t zone;     /* where the slot is listed, maybe for an entity that has died since */
    uint32_t position; /* of that entry in `members` */
};

struct zones {
    struct zone_slot *slots;
    struct bitset dirty; /* slots with a request or a death that the tick has not seen */

    entreg_handle *members;
    struct zone *records;
    uint32_t *buckets;
    uint32_t *loaded;

    _Alignas(CACHE_LINE) struct zone_counts {
        uint32_t zones, loaded;
        uint32_t records_used, spare_record;
        uint32_t blocks_used, spare_block;
        uint32_t last_bucket, bucket_mask;
    } counts;
};

struct zones *er_zones_carve(const entreg_pool *pool, struct block *block);

/** The zone with this key, or NULL if it is empty and unloaded, or `zones` is NULL. */
const struct zone *er_zone_find(const struct zones *zones, uint64_t key);

/** Lists a slot that is in no zone. There is always room. */
void er_zone_add(struct zones *zones, uint64_t key, entreg_handle handle);
void er_zone_remove(struct zones *zones, uint32_t index);

/** The caller keeps within max_loaded_zones. */
void er_zone_load(struct zones *zones, uint64_t key);
void er_zone_unload(struct zones *zones, uint64_t key);

/** Empties the table. Nothing may overlap it. */
void er_zones_reset(struct zones *zones, uint32_t extent);

/** A walk over a zone's members, from the newest to the oldest. */
struct member_walk {
    const struct zones *zones;
    uint32_t block, left;
};

static inline uint32_t members_in_newest_block(const struct zone *zone) {
    return zone->count != 0 ? (zone->count - 1) % BLOCK_MEMBERS + 1 : 0;
}

static inline uint32_t block_before(const struct zones *zones, uint32_t block) {
    return (uint32_t)zones->members[(size_t)block * BLOCK_WORDS + BLOCK_MEMBERS];
}

static inline struct member_walk walk_members(const struct zones *zones, const struct zone *zone) {
    return zone ? (struct member_walk){zones, zone->newest_block, members_in_newest_block(zone)}
                : (struct member_walk){zones, 0, 0};
}

/** ENTREG_NULL at the end. */
static inline entreg_handle next_member(struct member_walk *walk) {
    if (walk->left == 0 && walk->block != 0) {
        walk->block = block_before(walk->zones, walk->block);
        walk->left = BLOCK_MEMBERS;
    }
    return walk->block != 0 ? walk->zones->members[(size_t)walk->block * BLOCK_WORDS + --walk->left]
                            : ENTREG_NULL;
}

/** For a slot whose grace period is over, so that a late mover cannot move its next entity. */
static inline void forget_zone_words(struct zones *zones, uint32_t index) {
    sync_store(&zones->slots[index].request, 0, RELAXED);
    sync_store(&zones->slots[index].owner, 0, RELAXED);
}

#endif
