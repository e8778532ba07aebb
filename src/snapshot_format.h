/* The encoding of snapshots, which docs/snapshot-format.md describes, and the writer with which
 * each module saves its own part. */
#ifndef ENTREG_SNAPSHOT_FORMAT_H
#define ENTREG_SNAPSHOT_FORMAT_H

#include "slot_table.h"

#define SNAPSHOT_MAGIC UINT64_C(0x0a1a676572746e65) /* "entreg", Ctrl-Z, newline */
#define END_OF_LIST UINT32_MAX
/* An item of the list of floors, for the tag 0. It says that the snapshot has only some pools, and
 * knows nothing of the other tags. */
#define PARTIAL_MARK UINT64_C(0)

enum { NEWEST_SNAPSHOT_VERSION = 3, CHECKSUM_BYTES = 8 };

/* A slot's entry holds its generation, and one of these states above that. The format has its own
 * numbers so that the slot word is free to change. The last two occur only in a hash. */
enum saved_state {
    SAVED_FREE,
    SAVED_RETIRED,
    SAVED_ALIVE,
    SAVED_CORPSE,
    SAVED_DEAD,
    SAVED_RESERVED,
    SAVED_DYING
};
enum { SAVED_STATE_SHIFT = 28 };

/* The bits of a pool's header that say which optional parts the snapshot has. */
enum saved_feature { SAVED_ZONES = 1, SAVED_HOOKS = 2, SAVED_JOURNAL = 4, SAVED_PARENTS = 8 };

static inline uint32_t saved_features(const entreg_pool_config *config) {
    return (config->max_loaded_zones != 0 ? SAVED_ZONES : 0U) | (config->save ? SAVED_HOOKS : 0U) |
           (config->journal ? SAVED_JOURNAL : 0U) | (config->parents ? SAVED_PARENTS : 0U);
}

/* The parts of a pool, in their order. Each belongs to one module. */
enum part {
    PART_SLOTS,
    PART_DELAYS,
    PART_LAG,
    PART_LANES,
    PART_ZONES,
    PART_JOURNAL,
    PART_PARENTS,
    PARTS
};

/* On a little-endian machine, compilers turn each of these into one load or store. */

static ALWAYS_INLINE uint32_t decode_u32(const uint8_t *bytes) {
    return (uint32_t)bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16 |
           (uint32_t)bytes[3] << 24;
}

static ALWAYS_INLINE uint64_t decode_u64(const uint8_t *bytes) {
    return decode_u32(bytes) | (uint64_t)decode_u32(bytes + 4) << 32;
}

static ALWAYS_INLINE void encode_u32(uint8_t *bytes, uint32_t value) {
    bytes[0] = (uint8_t)value;
    bytes[1] = (uint8_t)(value >> 8);
    bytes[2] = (uint8_t)(value >> 16);
    bytes[3] = (uint8_t)(value >> 24);
}

/** It detects damage, but not forgery. Any change within one aligned 8-byte word changes it. */
uint64_t er_checksum(const uint8_t *bytes, size_t size);

/** For a given `sum`, no two words give the same result. */
static ALWAYS_INLINE uint64_t checksum_step(uint64_t sum, uint64_t word) {
    sum = (sum ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return sum << 29 | sum >> 35;
}

/* ---- Writing. The same code measures a snapshot, writes it, or hashes the state. Hashes must keep
 * their values, so they cover the fields of format version 1 ---- */

struct snapshot_writer {
    uint8_t *bytes; /* NULL while measuring or hashing */
    size_t room;
    uint64_t size; /* so far; it may exceed `room` */
    bool hashing;
    uint64_t hash;
    const char *problem;
    uint32_t problem_tag;
};

/** Counts `size` more bytes, and returns where to write them, or NULL if they are not written. */
static inline uint8_t *put_bytes(struct snapshot_writer *out, uint64_t size) {
    out->size += size;
    return out->bytes && out->size <= out->room ? out->bytes + (out->size - size) : NULL;
}

static inline void put_u32s(struct snapshot_writer *out, const uint32_t *values, uint32_t count) {
    uint8_t *place = put_bytes(out, count * sizeof(uint32_t));
    for (size_t at = 0; place && at < count; at++) {
        encode_u32(place + at * sizeof(uint32_t), values[at]);
    }
    for (size_t at = 0; out->hashing && at < count; at++) {
        out->hash = checksum_step(out->hash, values[at]);
    }
}

static inline void put_u32(struct snapshot_writer *out, uint32_t value) {
    put_u32s(out, &value, 1);
}

static inline void put_u64(struct snapshot_writer *out, uint64_t value) {
    put_u32s(out, (const uint32_t[]){(uint32_t)value, (uint32_t)(value >> 32)}, 2);
}

/** An empty mask is left out. */
static inline void put_mask(struct snapshot_writer *out, struct slot_mask mask) {
    if (mask.bits != 0) {
        put_u32(out, mask.group);
        put_u64(out, mask.bits);
    }
}

/* A hash must not write to the pool, and so cannot use its sets. It marks slots in a bitmap on the
 * stack instead, which covers this many groups at a time. */
enum { WINDOW_GROUPS = 2048 };

/** Writes the slots of `count` lists, none of them empty, as one list in rising order. */
void er_put_sorted_lists(struct snapshot_writer *out, const entreg_pool *pool,
                         const struct slot_list *lists, uint32_t count);

/** Writes the first `count` slots of a list, and moves `list` past them. */
void er_put_list(struct snapshot_writer *out, const entreg_pool *pool, struct slot_list *list,
                 uint32_t count);

/** Writes a part of a pool, with its length in front. */
void er_put_part(struct snapshot_writer *out, const entreg_pool *pool,
                 void (*save)(struct snapshot_writer *out, const entreg_pool *pool));

/** The slot words, payloads and columns. */
void er_slots_save(struct snapshot_writer *out, const entreg_pool *pool);

#endif
