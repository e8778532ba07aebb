#include "snapshot_parser.h"

#include <stdlib.h>

struct reader {
    struct snapshot snapshot;
    size_t at;
    struct parsed_snapshot found;
    uint64_t lanes, lag_ticks;
    uint64_t features, payload_size, last_generation, column_bytes; /* of the present pool */
    size_t part_end;
};

static void skip(struct reader *in, uint64_t size) {
    ASSERT_EQ(size <= in->snapshot.size - in->at, true);
    in->at += (size_t)size;
}

static uint64_t read_number(struct reader *in, size_t size) {
    skip(in, size);
    uint64_t value = 0;
    for (size_t back = 1; back <= size; back++) {
        value = value << 8 | in->snapshot.bytes[in->at - back];
    }
    return value;
}

/** Whether a list has another item. If so, none of it is read yet. */
static bool has_item(struct reader *in) {
    const bool found = read_number(in, 4) != UINT32_MAX;
    in->at -= found ? 4 : 0;
    return found;
}

static uint64_t peek_number(struct reader *in, size_t size) {
    const uint64_t value = read_number(in, size);
    in->at -= size;
    return value;
}

/** Notes that a field starts here. */
static void note(struct reader *in, enum field field) {
    if (in->found.count[field]++ == 0) {
        in->found.first[field] = in->at;
    }
}

static void note_if(struct reader *in, bool condition, enum field field) {
    if (condition) {
        note(in, field);
    }
}

static uint64_t read_field(struct reader *in, size_t size, enum field field) {
    note(in, field);
    return read_number(in, size);
}

static uint64_t read_field_or_zero(struct reader *in, size_t size, enum field field) {
    return peek_number(in, size) != 0 ? read_field(in, size, field) : read_number(in, size);
}

static void read_flag(struct reader *in, enum field field) {
    if (in->found.version >= 3) {
        ASSERT_EQ(read_field_or_zero(in, 4, field) <= 1, true);
    }
}

static void read_list(struct reader *in, size_t item_size, enum field field) {
    while (has_item(in)) {
        note(in, field);
        skip(in, item_size);
    }
}

/* ---- A pool's parts ---- */

static void read_slots(struct reader *in) {
    const bool hooks = in->features & 2;
    while (has_item(in)) {
        read_field(in, 4, FIELD_GROUP);
        uint64_t bits = read_number(in, 8);
        if (in->found.version >= 2) {
            const uint64_t span =
                read_field(in, 4, peek_number(in, 4) > 1 ? FIELD_RUN : FIELD_SPAN);
            const uint64_t fill = read_number(in, 4);
            ASSERT_EQ(fill != 0 ? span != 0 : span == 1 && bits != 0, true);
        }
        uint64_t payloads = 0;
        for (; bits != 0; bits &= bits - 1) {
            const uint64_t state = peek_number(in, 4) >> 28;
            const bool waits = state == 6 || (state >= 8 && state <= 11);
            ASSERT_EQ(state <= FIELD_DEAD || (waits && in->found.version >= 3), true);
            note_if(in, state >= 8, (enum field)(FIELD_STATE_8 + state - 8));
            if (peek_number(in, 4) == in->last_generation) {
                ASSERT_EQ(in->features & 16, 16);
                note(in, FIELD_FREE_AT_LAST_GENERATION);
            }
            read_field(in, 4,
                       !waits       ? (enum field)state
                       : state == 6 ? FIELD_DYING
                                    : FIELD_PENDING);
            payloads += state >= FIELD_ALIVE;
        }
        for (uint64_t left = payloads; left != 0; left--) {
            note(in, hooks ? FIELD_HOOKED_PAYLOAD : FIELD_PLAIN_PAYLOAD);
            skip(in, hooks ? read_number(in, 4) : in->payload_size);
        }
        if (payloads * in->column_bytes != 0) {
            note(in, FIELD_ELEMENTS);
            skip(in, payloads * in->column_bytes);
        }
    }
}

static void read_delays(struct reader *in) {
    for (uint64_t ranges = read_number(in, 4); ranges != 0; ranges--) {
        skip(in, 2 * 8);
        read_list(in, 4, FIELD_DELAYED_SLOT);
    }
}

static void read_lag(struct reader *in) {
    uint64_t oldest = 1U << 30;
    while (in->found.version >= 3 && peek_number(in, 4) >> 31 && peek_number(in, 4) != UINT32_MAX) {
        const uint64_t age = read_field(in, 4, FIELD_OVERDUE_ROW) & INT32_MAX;
        ASSERT_EQ(age <= oldest, true);
        oldest = age;
        read_list(in, 4, FIELD_LAGGING_SLOT);
    }
    for (uint64_t left = in->lag_ticks; left != 0; left--) {
        read_list(in, 4, FIELD_LAGGING_SLOT);
    }
}

static void read_lanes(struct reader *in) {
    skip(in, 3 * 4);
    for (uint64_t left = in->lanes; left != 0; left--) {
        skip(in, 4);
        read_flag(in, FIELD_QUOTA_SET);
        read_list(in, 4 + 8, FIELD_STOCK);
    }
}

static void read_zones(struct reader *in) {
    for (uint64_t loaded = read_number(in, 4); loaded != 0; loaded--) {
        read_field(in, 8, FIELD_LOADED_ZONE);
    }
    while (has_item(in)) {
        uint64_t count = read_number(in, 4);
        for (skip(in, 8); count != 0; count--) {
            read_field(in, 4, peek_number(in, 4) >> 31 ? FIELD_GONE_MEMBER : FIELD_MEMBER);
        }
    }
}

static void read_journal(struct reader *in) {
    read_list(in, 4, FIELD_BORN);
    read_list(in, 4, FIELD_DIED);
    read_list(in, 4, FIELD_WAITING_BIRTH);
}

/** Returns the handle. `abandoned` is the field that it is if its generation is 0. */
static uint64_t read_parent(struct reader *in, enum field abandoned) {
    const uint64_t parent = peek_number(in, 8);
    ASSERT_EQ(parent >> 63, 0);
    note_if(in, parent != 0 && parent >> 36 == 0, abandoned);
    return read_number(in, 8);
}

static void read_parents(struct reader *in) {
    while (has_item(in)) {
        read_field(in, 4 + 4, FIELD_CHILD);
        ASSERT_EQ(read_parent(in, FIELD_ABANDONED_PARENT) != 0, true);
    }
}

/** Reads a request's slot, and returns whether the request is weak. */
static bool read_requester(struct reader *in, enum field field, enum field weak) {
    note_if(in, peek_number(in, 4) >> 31, weak);
    return read_field(in, 4, field) >> 31;
}

static void read_requests(struct reader *in) {
    while (has_item(in)) {
        read_requester(in, FIELD_MOVE, FIELD_WEAK_MOVE);
        note_if(in, peek_number(in, 8) == UINT64_MAX, FIELD_MOVE_TO_NO_ZONE);
        skip(in, 8);
    }
    while (has_item(in)) {
        const bool is_weak = read_requester(in, FIELD_NEW_PARENT, FIELD_WEAK_NEW_PARENT);
        note_if(in, peek_number(in, 8) == 0, FIELD_NO_NEW_PARENT);
        ASSERT_EQ(read_parent(in, FIELD_ABANDONED_NEW_PARENT) != 0 || !is_weak, true);
    }
    read_list(in, 4 + 8, FIELD_CLAIM);
    if ((in->features & 16) && in->at != in->part_end) {
        ASSERT_EQ(has_item(in), true);
        read_list(in, 4, FIELD_AWAITING_SLOT);
    }
}

static void read_part(struct reader *in, bool present, void (*read)(struct reader *in)) {
    const uint64_t length = in->found.version >= 2 ? read_field(in, 8, FIELD_PART_LENGTH) : 0;
    in->part_end = in->at + (size_t)length;
    if (present) {
        read(in);
    }
    if (in->found.version >= 2) {
        ASSERT_EQ(in->at, in->part_end);
    }
}

/* ---- Pools ---- */

/** Returns the number of living entities. */
static uint64_t read_description(struct reader *in) {
    read_field_or_zero(in, 4, FIELD_POOL_VERSION);
    const uint64_t alive = read_field(in, 4, FIELD_ALIVE_COUNT);
    read_field_or_zero(in, 8, FIELD_PROCESS_KEY);
    skip(in, read_field_or_zero(in, 4, FIELD_NAME));
    for (uint64_t left = read_field(in, 4, FIELD_COLUMN_COUNT); left != 0; left--) {
        skip(in, read_number(in, 4));
        in->column_bytes += read_field(in, 4, FIELD_COLUMN_SIZE);
        if (in->found.version >= 3) {
            read_field_or_zero(in, 8, FIELD_COLUMN_TYPE);
            read_field_or_zero(in, 4, FIELD_COLUMN_VERSION);
        }
    }
    return alive;
}

static uint32_t count_living(const struct reader *in) {
    return in->found.count[FIELD_ALIVE] + in->found.count[FIELD_PENDING];
}

static void read_pool(struct reader *in) {
    read_field(in, 4, FIELD_TAG);
    note_if(in, peek_number(in, 4) & 16, FIELD_MIRROR_FEATURE);
    in->features = read_field(in, 4, FIELD_FEATURES);
    ASSERT_EQ(in->features < (in->found.version == 1 ? 4U : 8U << (in->found.version - 1)), true);
    in->payload_size = read_number(in, 4);
    in->column_bytes = 0;
    in->last_generation = (UINT64_C(1) << read_number(in, 4)) - 1;
    skip(in, 3 * 4);
    read_field(in, 4, FIELD_EXTENT);
    skip(in, 8);
    read_flag(in, FIELD_DELAY_SET);
    const uint64_t alive = in->found.version >= 2 ? read_description(in) : 0;
    const uint32_t alive_before = count_living(in);
    read_part(in, true, read_slots);
    if (in->found.version >= 2) {
        ASSERT_EQ(count_living(in) - alive_before, alive);
    }
    read_part(in, true, read_delays);
    read_part(in, in->lanes != 0, read_lag);
    read_part(in, in->lanes != 0, read_lanes);
    read_part(in, in->features & 1, read_zones);
    read_part(in, in->features & 4, read_journal);
    read_part(in, in->features & 8, read_parents);
    if (in->found.version >= 3) {
        read_part(in, true, read_requests);
    }
}

/* ---- The whole snapshot ---- */

static uint64_t step(uint64_t sum, uint64_t word) {
    const uint64_t product = (sum ^ word) * UINT64_C(0x9E3779B97F4A7C15);
    return product << 29 | product >> 35;
}

static uint64_t checksum_of(const uint8_t *bytes, size_t size) {
    uint64_t sums[8] = {1, 2, 3, 4, 5, 6, 7, 8};
    for (size_t word = 0; word < (size / 64 + 1) * 8; word++) {
        uint64_t value = 0;
        for (size_t at = word * 8; at < word * 8 + 8 && at < size; at++) {
            value |= (uint64_t)bytes[at] << at % 8 * 8;
        }
        sums[word % 8] = step(sums[word % 8], value);
    }
    uint64_t sum = size;
    for (size_t at = 0; at < 8; at++) {
        sum = step(sum, sums[at]);
    }
    return sum;
}

void seal_snapshot(struct snapshot snapshot) {
    const uint64_t checksum = checksum_of(snapshot.bytes, snapshot.size - 8);
    for (size_t at = 0; at < 8; at++) {
        snapshot.bytes[snapshot.size - 8 + at] = (uint8_t)(checksum >> 8 * at);
    }
}

struct snapshot forge_snapshot(struct snapshot original, size_t offset, uint32_t value) {
    const struct snapshot forged = {malloc(original.size), original.size};
    memcpy(forged.bytes, original.bytes, original.size);
    for (size_t at = 0; at < 4; at++) {
        forged.bytes[offset + at] = (uint8_t)(value >> 8 * at);
    }
    seal_snapshot(forged);
    return forged;
}

struct parsed_snapshot parse_snapshot(struct snapshot snapshot) {
    struct reader in = {.snapshot = snapshot};
    skip(&in, 8);
    cr_assert_arr_eq(snapshot.bytes, "entreg\x1a\n", 8);
    in.found.version = (uint32_t)read_field(&in, 4, FIELD_FORMAT_VERSION);
    cr_assert(in.found.version >= 1 && in.found.version <= 3);
    ASSERT_EQ(read_number(&in, 8), snapshot.size);
    in.lanes = read_number(&in, 4);
    in.lag_ticks = read_number(&in, 4);
    skip(&in, 2 * 8);
    if (in.found.version >= 2 && peek_number(&in, 8) == 0) {
        read_field(&in, 8, FIELD_PARTIAL_MARK);
    } else if (in.found.version >= 3 && peek_number(&in, 8) == UINT64_C(1) << 32) {
        read_field(&in, 8, FIELD_ENTITIES_MARK);
    }
    read_list(&in, 2 * 4, FIELD_FLOOR);
    if (in.found.version >= 2) {
        read_list(&in, 3 * 4, FIELD_HISTORY);
    }
    while (has_item(&in)) {
        read_pool(&in);
    }
    ASSERT_EQ(read_number(&in, 8), checksum_of(snapshot.bytes, snapshot.size - 8));
    ASSERT_EQ(in.at, snapshot.size);
    return in.found;
}
