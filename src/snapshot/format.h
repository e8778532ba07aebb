/* The layout of snapshots, which docs/snapshot-format.md describes. */
#ifndef ENTREG_SNAPSHOT_FORMAT_H
#define ENTREG_SNAPSHOT_FORMAT_H

#include "world/world.h"

#define SNAPSHOT_MAGIC UINT64_C(0x0a1a676572746e65) /* "entreg", Ctrl-Z, newline */
/* An item of the list of floors, for the tag 0. It says that the snapshot has only some pools, and
 * knows nothing of the other tags. */
#define PARTIAL_MARK UINT64_C(0)
/* In the same place, this says that the snapshot has only chosen entities. */
#define ENTITIES_MARK (UINT64_C(1) << 32)

enum { NEWEST_SNAPSHOT_VERSION = 3, CHECKSUM_BYTES = 8 };

/* A slot's entry holds its generation, and one of these states above that. The format has its own
 * numbers so that the slot word is free to change. SAVED_RESERVED occurs only in a hash,
 * where it also stands for PENDING. A snapshot adds the word's two flags to SAVED_PENDING. */
enum saved_state {
    SAVED_FREE,
    SAVED_RETIRED,
    SAVED_ALIVE,
    SAVED_CORPSE,
    SAVED_DEAD,
    SAVED_RESERVED,
    SAVED_DYING,
    SAVED_PENDING = 8
};
enum { SAVED_STATE_SHIFT = 28 };

/* The bits of a pool's header that say which optional parts the snapshot has. */
enum saved_feature {
    SAVED_ZONES = 1,
    SAVED_HOOKS = 2,
    SAVED_JOURNAL = 4,
    SAVED_PARENTS = 8,
    SAVED_MIRROR = 16
};

static inline uint32_t saved_features(const entreg_pool_config *config) {
    return (config->max_loaded_zones != 0 ? SAVED_ZONES : 0U) | (config->save ? SAVED_HOOKS : 0U) |
           (config->journal ? SAVED_JOURNAL : 0U) | (config->parents ? SAVED_PARENTS : 0U) |
           (config->mirror ? SAVED_MIRROR : 0U);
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
    PART_REQUESTS,
    PARTS
};

/** A part without its length. It writes nothing if the pool lacks the part, or a hash omits it. */
void er_part_save(struct writer *out, const entreg_pool *pool, enum part part);

/** The slot words, payloads and columns. */
void er_slots_save(struct writer *out, const entreg_pool *pool);

/** The fields of a record of slots that come before its entries. */
static inline void put_record_start(struct writer *out, struct slot_mask listed, uint32_t span,
                                    uint32_t fill) {
    put_u32s(out,
             (const uint32_t[]){listed.group, (uint32_t)listed.bits, (uint32_t)(listed.bits >> 32),
                                span, fill},
             5);
}

/** The payloads and columns that end a record. */
void er_contents_save(struct writer *out, const entreg_pool *pool, struct slot_mask occupied);

#endif
