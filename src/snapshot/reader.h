/* Reading a snapshot of any format version. Nothing here needs a registry. */
#ifndef ENTREG_SNAPSHOT_READER_H
#define ENTREG_SNAPSHOT_READER_H

#include "snapshot/format.h"

/* A pool's header, and where its parts are. A part that the pool lacks is empty. */
struct saved_pool {
    uint32_t tag, features, payload_size, generation_bits, fixed_slots, capacity, min_free, extent;
    uint64_t delay_ns;
    bool delay_set; /* see get_was_set */
    uint32_t version, alive;
    uint64_t process_key;
    struct byte_range name;
    uint32_t column_count;
    uint32_t column_bytes; /* the sum of their sizes */
    struct saved_column {
        struct byte_range name;
        uint32_t size, version;
        uint64_t type;
    } columns[MAX_COLUMNS];
    struct byte_range parts[PARTS];
};

struct snapshot_reader {
    struct reader stream;

    uint32_t lanes, lag_ticks;
    uint64_t ticks, clock_ns;
    bool partial, has_chosen_entities;
    uint32_t floors[TAGS];
    struct byte_range history, pools;
    const uint8_t *next_pool;

    struct saved_pool pool; /* the one that is being read; its tag is 0 outside any */
};

static inline bool enter_part(struct snapshot_reader *in, enum part part) {
    return enter_range(&in->stream, in->pool.parts[part]);
}

static inline bool name_equals(struct byte_range saved, const char *name) {
    const size_t length = (size_t)(saved.end - saved.begin);
    return strlen(name) == length && memcmp(saved.begin, name, length) == 0;
}

/** Checks the checksum, and reads all that comes before the pools. It returns whether the input is
 *  good. */
bool er_open_snapshot(struct snapshot_reader *in, const uint8_t *bytes, size_t size);

/** Reads the next pool's header into `in->pool`. At the end it returns false, and goes back to
 *  before the first pool. */
bool er_next_pool(struct snapshot_reader *in);

/* One record of a pool's slots. In `span` groups from `group` on, the slots that are not `listed`
 * are free at generation `fill`, or were never used if that is 0. All listed slots are in the first
 * group. */
struct saved_group {
    uint32_t group, span, fill;
    uint64_t listed;
    uint64_t in_state[SLOT_PENDING + 1]; /* by enum slot_state */
    uint64_t occupied;                   /* those that have a payload */
    const uint8_t *entries, *payloads, *columns;
};

/** Reads and checks the record after `group`, which must be zeroed at first. It returns false at
 *  the end. */
bool er_next_group(struct snapshot_reader *in, struct saved_group *group);

static inline uint32_t entry_generation(const uint8_t *entry) {
    return decode_u32(entry) & (uint32_t)low_bits(SAVED_STATE_SHIFT);
}

/** The slot word of an entry that has been checked. */
static ALWAYS_INLINE uint32_t entry_word(const uint8_t *entry) {
    static const uint32_t bits_of[16] = {[SAVED_FREE] = SLOT_FREE,
                                         [SAVED_RETIRED] = SLOT_RETIRED,
                                         [SAVED_ALIVE] = SLOT_ALIVE,
                                         [SAVED_CORPSE] = SLOT_CORPSE,
                                         [SAVED_DEAD] = SLOT_DEAD,
                                         [SAVED_DYING] = SLOT_DYING,
                                         [SAVED_PENDING] = SLOT_PENDING,
                                         [SAVED_PENDING + 1] = SLOT_PENDING + 8,
                                         [SAVED_PENDING + 2] = SLOT_PENDING + 16,
                                         [SAVED_PENDING + 3] = SLOT_PENDING + 24};
    return bits_of[decode_u32(entry) >> SAVED_STATE_SHIFT] << MAX_GENERATION_BITS |
           entry_generation(entry);
}

/** The entities that an import takes: those that the next tick would leave alive. */
static inline uint64_t staying_alive(const struct saved_group *group) {
    return group->in_state[SLOT_ALIVE] | group->in_state[SLOT_PENDING];
}

/** The handle that a listed slot had. */
static inline entreg_handle saved_handle(const struct snapshot_reader *in,
                                         const struct saved_group *group, uint32_t index) {
    const uint32_t place = count_bits(group->listed & (bit_at(index) - 1));
    return make_handle(in->pool.tag, index,
                       entry_generation(group->entries + place * sizeof(uint32_t)));
}

#endif
