/* A second reader, which follows docs/snapshot-format.md and shares nothing with the library. It
 * keeps that page true, and shows that the samples use every part of the format. */
#include "samples.h"

#include <stdlib.h>

enum part {
    /* The first five are the states of a slot. */
    PART_ALIVE = 2,
    PART_FLOOR = 5,
    PART_PLAIN_PAYLOAD,
    PART_HOOKED_PAYLOAD,
    PART_DELAYED_SLOT,
    PART_LAGGING_SLOT,
    PART_STOCK,
    PART_LOADED_ZONE,
    PART_MEMBER,
    PART_GONE_MEMBER,
    PARTS
};

struct reader {
    struct snapshot snapshot;
    size_t at;
    uint32_t *seen; /* by part */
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

static void read_list(struct reader *in, size_t item_size, enum part part) {
    for (; has_item(in); in->seen[part]++) {
        skip(in, item_size);
    }
}

static void read_slots(struct reader *in, bool hooks, uint64_t payload_size) {
    while (has_item(in)) {
        skip(in, 4);
        uint32_t payloads = 0;
        for (uint64_t bits = read_number(in, 8); bits != 0; bits &= bits - 1) {
            const uint64_t state = read_number(in, 4) >> 28;
            ASSERT_EQ(state < PART_FLOOR, true);
            in->seen[state]++;
            payloads += state >= PART_ALIVE;
        }
        for (; payloads != 0; payloads--) {
            skip(in, hooks ? read_number(in, 4) : payload_size);
            in->seen[hooks ? PART_HOOKED_PAYLOAD : PART_PLAIN_PAYLOAD]++;
        }
    }
}

static void read_lag_and_lanes(struct reader *in, uint64_t lanes, uint64_t lag_ticks) {
    for (; lag_ticks != 0; lag_ticks--) {
        read_list(in, 4, PART_LAGGING_SLOT);
    }
    skip(in, 3 * 4);
    for (; lanes != 0; lanes--) {
        skip(in, 4);
        read_list(in, 4 + 8, PART_STOCK);
    }
}

static void read_zones(struct reader *in) {
    const uint64_t loaded = read_number(in, 4);
    in->seen[PART_LOADED_ZONE] += (uint32_t)loaded;
    skip(in, loaded * 8);
    while (has_item(in)) {
        uint64_t count = read_number(in, 4);
        for (skip(in, 8); count != 0; count--) {
            in->seen[read_number(in, 4) >> 31 ? PART_GONE_MEMBER : PART_MEMBER]++;
        }
    }
}

static void read_pool(struct reader *in, uint64_t lanes, uint64_t lag_ticks) {
    skip(in, 4);
    const uint64_t features = read_number(in, 4);
    const uint64_t payload_size = read_number(in, 4);
    skip(in, 5 * 4 + 8);
    read_slots(in, features & 2, payload_size);
    for (uint64_t batches = read_number(in, 4); batches != 0; batches--) {
        skip(in, 2 * 8);
        read_list(in, 4, PART_DELAYED_SLOT);
    }
    if (lanes != 0) {
        read_lag_and_lanes(in, lanes, lag_ticks);
    }
    if (features & 1) {
        read_zones(in);
    }
}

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

static void read_snapshot(struct snapshot snapshot, uint32_t seen[PARTS]) {
    struct reader in = {snapshot, 0, seen};
    skip(&in, 8);
    cr_assert_arr_eq(snapshot.bytes, "entreg\x1a\n", 8);
    ASSERT_EQ(read_number(&in, 4), 1);
    ASSERT_EQ(read_number(&in, 8), snapshot.size);
    const uint64_t lanes = read_number(&in, 4);
    const uint64_t lag_ticks = read_number(&in, 4);
    skip(&in, 2 * 8);
    read_list(&in, 2 * 4, PART_FLOOR);
    while (has_item(&in)) {
        read_pool(&in, lanes, lag_ticks);
    }
    ASSERT_EQ(read_number(&in, 8), checksum_of(snapshot.bytes, snapshot.size - 8));
    ASSERT_EQ(in.at, snapshot.size);
}

Test(snapshot_format, the_samples_use_every_part_of_the_documented_format) {
    static const char *const paths[] = {ORDINARY_SAMPLE, LOCKSTEP_SAMPLE};
    uint32_t seen[PARTS] = {0};
    for (size_t at = 0; at < COUNT_OF(paths); at++) {
        const struct snapshot sample = read_sample(paths[at]);
        read_snapshot(sample, seen);
        free(sample.bytes);
    }
    for (uint32_t part = 0; part < PARTS; part++) {
        cr_assert_gt(seen[part], 0, "part %u", part);
    }
}

Test(snapshot_format, what_the_library_writes_is_in_the_documented_format) {
    static struct game game;
    open_lockstep_game(&game, 2, (struct schedule){.workers = 1});
    for (uint32_t frame = 0; frame < GAME_FRAMES; frame++) {
        play_until(&game, frame);
        const struct snapshot snapshot = save_world(&game.world);
        uint32_t seen[PARTS] = {0};
        read_snapshot(snapshot, seen);
        ASSERT_EQ(seen[PART_ALIVE],
                  pool_stats(game.world.pool).alive + pool_stats(game.shots).alive);
        free(snapshot.bytes);
    }
    close_world(&game.world);
}
