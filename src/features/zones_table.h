/* The table of which entities are in which zone. Only the holder of the registry's `ticking` flag
 * changes it. Workers touch only the two atomic words of each zone_slot. zones.c and
 * zones_snapshot.c use its fields directly. */
#ifndef ENTREG_ZONES_TABLE_H
#define ENTREG_ZONES_TABLE_H

#include "base/arena.h"
#include "slots/word.h"

/* A zone's members are handles, stored in blocks within the array `members`. A block is identified
 * by the position of its first member, and the word before that identifies the zone's previous
 * block. A zone's oldest block is small, which bounds the memory of many tiny zones. Its other
 * blocks are large, which makes passes fast. Every block but the newest is full. A small block
 * holds 7 members and a large one 63.
 *
 * A record is a `struct zone`, and is identified by its index in `records`. No record or block is
 * identified by 0, so 0 means none. */
enum block_kind { SMALL_BLOCK, LARGE_BLOCK };
enum { SMALL_WORDS = 8, LARGE_WORDS = 64 };

struct zone {
    uint64_t key;
    uint32_t next; /* the next record in its hash bucket, or in the list of free records */
    uint32_t newest_block;
    uint32_t count;
    uint32_t loaded_at; /* to_optional: its place in `loaded` */
};

/* `request` and `owner` hold a key plus ZONE_BIAS, modulo 2^64. ENTREG_NO_ZONE then becomes 1,
 * which leaves 0 to mean "no request" and "never owned". */
enum { ZONE_BIAS = 2 };

struct zone_slot {
    atomic64 request;  /* the key that the next tick moves the entity to */
    atomic64 owner;    /* its zone's key, for entreg_zone_of, which may run during a tick */
    uint32_t zone;     /* the record that lists the slot; that entity may have died since */
    uint32_t position; /* the position of that entry in `members` */
};

struct zone_table {
    struct zone_slot *slots; /* NULL in a pool without zones */
    entreg_handle *members;
    uint32_t large_from; /* the position at which the small blocks end */
    struct zone *records;
    uint32_t *buckets; /* the hash table: the first record of each bucket */
    uint32_t *loaded;  /* the records of the loaded zones */

    _Alignas(CACHE_LINE) struct zone_counts {
        uint32_t zones, loaded;
        uint32_t members, inhabited; /* the second counts the zones that have members */
        uint32_t records_used, free_record;
        uint32_t blocks_used[2], free_block[2]; /* by kind */
        uint32_t last_bucket, bucket_mask;
    } counts;
};

void er_zone_table_carve(struct zone_table *table, uint32_t capacity, uint32_t max_loaded,
                         struct arena *arena);

/** The zone with this key, or NULL if it is empty and unloaded, or the pool has no zones. */
const struct zone *er_zone_find(const struct zone_table *table, uint64_t key);

/** Starts to fetch what finding a zone and beginning a pass over it will read. */
void er_zone_prefetch(const struct zone_table *table, uint32_t record);

/** Finds or makes the key's record. The caller must then add a member or load the zone. */
uint32_t er_zone_record(struct zone_table *table, uint64_t key);

/** Adds an entity whose slot is in no zone. There is always room. */
void er_zone_add(struct zone_table *table, uint32_t record, entreg_handle handle);

/** The zone's last member takes the place of the one that is removed. */
void er_zone_remove(struct zone_table *table, uint32_t index);

/** Precondition: the zone is loaded already, or fewer than max_loaded_zones are. */
void er_zone_load(struct zone_table *table, uint64_t key);
void er_zone_unload(struct zone_table *table, uint64_t key);

/** Whether most of the blocks and records that the table has ever used are free. */
bool er_zone_table_is_sparse(const struct zone_table *table);

/** Makes one table the same as another, except for `slots`. */
void er_zone_table_copy(struct zone_table *to, const struct zone_table *from);

/** Adds a zone's members to a table that does not list them, in the same order. */
void er_zone_copy_members(struct zone_table *to, const struct zone_table *from,
                          const struct zone *zone);

/** Empties the table, except for `slots`. No other call may overlap it. */
void er_zone_table_reset(struct zone_table *table);

/** A walk over a zone's members, from the newest to the oldest. */
struct member_walk {
    const struct zone_table *table;
    uint32_t block, left;
};

static inline uint32_t members_in_newest_block(const struct zone *zone) {
    return zone->count < SMALL_WORDS ? zone->count
                                     : (zone->count - SMALL_WORDS) % (LARGE_WORDS - 1) + 1;
}

static inline uint32_t members_in_full(const struct zone_table *table, uint32_t block) {
    return block < table->large_from ? SMALL_WORDS - 1 : LARGE_WORDS - 1;
}

static inline bool is_oldest_member(const struct zone_table *table, uint32_t position) {
    return position < table->large_from && position % SMALL_WORDS == 1;
}

static inline uint32_t block_before(const struct zone_table *table, uint32_t block) {
    return (uint32_t)table->members[block - 1];
}

static inline void prefetch_block(const struct zone_table *table, uint32_t block, uint32_t count) {
    for (uint32_t word = 0; block != 0 && word <= count;
         word += CACHE_LINE / sizeof(entreg_handle)) {
        PREFETCH(&table->members[block - 1 + word]);
    }
}

static inline struct member_walk walk_members(const struct zone_table *table,
                                              const struct zone *zone) {
    return zone ? (struct member_walk){table, zone->newest_block, members_in_newest_block(zone)}
                : (struct member_walk){table, 0, 0};
}

/** Returns ENTREG_NULL at the end. */
static inline entreg_handle next_member(struct member_walk *walk) {
    if (walk->left == 0 && walk->block != 0) {
        walk->block = block_before(walk->table, walk->block);
        walk->left = members_in_full(walk->table, walk->block);
    }
    return walk->block != 0 ? walk->table->members[walk->block + --walk->left] : ENTREG_NULL;
}

#endif
