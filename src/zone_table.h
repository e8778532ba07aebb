/* Which entities are in which zone. Only the holder of the registry's turn changes the table;
 * workers touch nothing here but the two atomic words of a slot, and the dirty set. */
#ifndef ENTREG_ZONE_TABLE_H
#define ENTREG_ZONE_TABLE_H

#include "core.h"

/* Members are whole handles, in blocks. A block is known by the position of its first member, and
 * the word before that names the zone's block before it. A zone's oldest block is small, which
 * bounds the room for many tiny zones; the others are large, which makes passes quick. Only the
 * newest is not full. For zones and for blocks, 0 means none. */
enum block_kind { SMALL_BLOCK, LARGE_BLOCK };
enum { SMALL_WORDS = 8, LARGE_WORDS = 64 };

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
    uint32_t large_from; /* the position at which the small blocks end */
    struct zone *records;
    uint32_t *buckets;
    uint32_t *loaded;

    _Alignas(CACHE_LINE) struct zone_counts {
        uint32_t zones, loaded;
        uint32_t records_used, spare_record;
        uint32_t blocks_used[2], spare_block[2]; /* by kind */
        uint32_t last_bucket, bucket_mask;
    } counts;
};

struct zones *er_zones_carve(const entreg_pool *pool, struct block *block);

/** The zone with this key, or NULL if it is empty and unloaded, or `zones` is NULL. */
const struct zone *er_zone_find(const struct zones *zones, uint64_t key);

/** Starts to fetch what finding a zone and beginning a pass over it will read. */
void er_zone_prefetch(const struct zones *zones, uint32_t record);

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
    return zone->count < SMALL_WORDS ? zone->count
                                     : (zone->count - SMALL_WORDS) % (LARGE_WORDS - 1) + 1;
}

static inline uint32_t members_in_full(const struct zones *zones, uint32_t block) {
    return block < zones->large_from ? SMALL_WORDS - 1 : LARGE_WORDS - 1;
}

static inline bool is_oldest_member(const struct zones *zones, uint32_t position) {
    return position < zones->large_from && position % SMALL_WORDS == 1;
}

static inline uint32_t block_before(const struct zones *zones, uint32_t block) {
    return (uint32_t)zones->members[block - 1];
}

static inline void prefetch_block(const struct zones *zones, uint32_t block, uint32_t count) {
    for (uint32_t word = 0; block != 0 && word <= count;
         word += CACHE_LINE / sizeof(entreg_handle)) {
        PREFETCH(&zones->members[block - 1 + word]);
    }
}

static inline struct member_walk walk_members(const struct zones *zones, const struct zone *zone) {
    return zone ? (struct member_walk){zones, zone->newest_block, members_in_newest_block(zone)}
                : (struct member_walk){zones, 0, 0};
}

/** ENTREG_NULL at the end. */
static inline entreg_handle next_member(struct member_walk *walk) {
    if (walk->left == 0 && walk->block != 0) {
        walk->block = block_before(walk->zones, walk->block);
        walk->left = members_in_full(walk->zones, walk->block);
    }
    return walk->block != 0 ? walk->zones->members[walk->block + --walk->left] : ENTREG_NULL;
}

/** For a slot whose grace period is over, so that a late mover cannot move its next entity. */
static inline void forget_zone_words(struct zones *zones, uint32_t index) {
    sync_store(&zones->slots[index].request, 0, RELAXED);
    sync_store(&zones->slots[index].owner, 0, RELAXED);
}

#endif
