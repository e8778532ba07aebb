/* Reading a snapshot of any format version. Nothing here needs a registry.
 *
 * A restore or an import runs the same code twice: first to check the input, and then to apply it.
 * So what is applied is exactly what was checked, and the second run cannot fail. */
#ifndef ENTREG_SNAPSHOT_READER_H
#define ENTREG_SNAPSHOT_READER_H

#include "snapshot_format.h"

struct byte_range {
    const uint8_t *begin, *end;
};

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
        uint32_t size;
        uint64_t type;
    } columns[MAX_COLUMNS];
    struct byte_range parts[PARTS];
};

struct snapshot_reader {
    const uint8_t *at, *end;
    const char *problem; /* the first that was found; after it, every read gives END_OF_LIST, so
                            that every loop ends */
    uint32_t problem_tag;
    bool applying;

    uint32_t version, lanes, lag_ticks;
    uint64_t ticks, clock_ns;
    bool partial;
    uint32_t floors[TAGS];
    struct byte_range history, pools;
    const uint8_t *next_pool;

    struct saved_pool pool; /* the one that is being read; its tag is 0 outside any */
    uint32_t extent;        /* in a restore: the saved extent, lowered to the capacity */
};

#define INCONSISTENT "the snapshot is damaged: its contents contradict each other"

/** Records `problem` unless the condition holds. It returns whether the input is good so far. */
static inline bool require(struct snapshot_reader *in, bool condition, const char *problem) {
    if (UNLIKELY(!condition) && !in->problem) {
        in->problem = problem;
        in->problem_tag = in->pool.tag;
    }
    return !in->problem;
}

/** The same, for a condition that only damage can break. */
static inline bool expect(struct snapshot_reader *in, bool condition) {
    return require(in, condition, INCONSISTENT);
}

static inline const uint8_t *get_bytes(struct snapshot_reader *in, uint64_t size) {
    if (!expect(in, size <= (uint64_t)(in->end - in->at))) {
        return NULL;
    }
    in->at += size;
    return in->at - size;
}

static inline uint32_t get_u32(struct snapshot_reader *in) {
    const uint8_t *bytes = get_bytes(in, sizeof(uint32_t));
    return bytes ? decode_u32(bytes) : END_OF_LIST;
}

static inline uint64_t get_u64(struct snapshot_reader *in) {
    const uint64_t low = get_u32(in);
    return low | (uint64_t)get_u32(in) << 32;
}

/** Reads whether the game had set a value at run time. Versions 1 and 2 do not say, so there it
 *  counts as set, and this reads nothing. */
static inline bool get_was_set(struct snapshot_reader *in) {
    const uint32_t flag = in->version >= 3 ? get_u32(in) : 1;
    return expect(in, flag <= 1) && flag != 0;
}

/** Whether a saved value replaces the configured one. In versions 1 and 2 it need not if they are
 *  equal, and then the value goes on following the configuration. */
static inline bool overrides(const struct snapshot_reader *in, bool was_set, bool differs) {
    return was_set && (in->version >= 3 || differs);
}

/** Moves the reader to a range, and returns whether that has any bytes. */
static inline bool enter_range(struct snapshot_reader *in, struct byte_range range) {
    in->at = range.begin;
    in->end = range.end;
    return range.begin != range.end;
}

static inline bool enter_part(struct snapshot_reader *in, enum part part) {
    return enter_range(in, in->pool.parts[part]);
}

static inline void leave_part(struct snapshot_reader *in) {
    expect(in, in->at == in->end);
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
    uint64_t in_state[SAVED_DEAD + 1];
    uint64_t occupied; /* those that have a payload */
    const uint8_t *entries, *payloads, *columns;
};

/** Reads and checks the record after `group`, which must be zeroed at first. It returns false at
 *  the end. */
bool er_next_group(struct snapshot_reader *in, struct saved_group *group);

static inline uint32_t entry_generation(const uint8_t *entry) {
    return decode_u32(entry) & (uint32_t)low_bits(SAVED_STATE_SHIFT);
}

/** The handle that a listed slot had. */
static inline entreg_handle saved_handle(const struct snapshot_reader *in,
                                         const struct saved_group *group, uint32_t index) {
    const uint32_t place = count_bits(group->listed & (bit_at(index) - 1));
    return make_handle(in->pool.tag, index,
                       entry_generation(group->entries + place * sizeof(uint32_t)));
}

#endif
