/* Writes the fuzzers' first inputs: the model's sequences, and real snapshots of the oldest and
 * newest format versions with a layout and a call for each. */
#include "common/random.h"
#include "input.h"
#include "mirror.h"
#include "reference_model/sequence.h"
#include "scene.h"
#include "snapshot/reader.h"

#include <errno.h>
#include <string.h>

enum {
    SEQUENCES = 64,
    SEQUENCE_STEPS = 100,
    WHOLE_SCENES = 192,
    SCENES = 256,
    SNAPSHOT_ROOM = 16384
};

static void write_seed(const char *folder, uint32_t number, const void *bytes, size_t size) {
    char path[4096];
    const int length = snprintf(path, sizeof path, "%s/seed-%u", folder, (unsigned)number);
    errno = ENAMETOOLONG;
    FILE *file = (size_t)length < sizeof path ? fopen(path, "wb") : NULL;
    if (!file || fwrite(bytes, size, 1, file) != 1 || fclose(file) != 0) {
        fprintf(stderr, "cannot write '%s': %s\n", path, strerror(errno));
        exit(EXIT_FAILURE);
    }
}

static void write_sequences(const char *folder) {
    static struct sequence sequence;
    for (uint32_t seed = 0; seed < SEQUENCES; seed++) {
        sequence_from_seed(&sequence, seed);
        write_seed(folder, seed, sequence.bytes, (size_t)SEQUENCE_STEPS * STEP_BYTES);
    }
}

/* ---- The library writes only the newest format, so the seeds of version 1 are converted ---- */

static void put_range(struct writer *out, const uint8_t *begin, const uint8_t *end) {
    uint8_t *place = put_bytes(out, (size_t)(end - begin));
    CHECK(place);
    memcpy(place, begin, (size_t)(end - begin));
}

static void put_version_1_slots(struct writer *out, struct snapshot_reader *in) {
    enter_part(in, PART_SLOTS);
    for (struct saved_group group = {0}; er_next_group(in, &group);) {
        const uint8_t *entry = group.entries;
        for (uint32_t at = 0; at < group.span; at++) {
            put_mask(out, (struct slot_mask){group.fill != 0 ? UINT64_MAX : group.listed,
                                             group.group + at});
            for (uint32_t step = 0; step < GROUP_SLOTS; step++) {
                if (at == 0 && group.listed & bit_at(step)) {
                    put_u32(out, decode_u32(entry));
                    entry += sizeof(uint32_t);
                } else if (group.fill != 0) {
                    put_u32(out, group.fill);
                }
            }
            put_range(out, group.payloads, at == 0 ? group.columns : group.payloads);
        }
    }
    put_u32(out, END_OF_LIST);
}

static void put_version_1_lanes(struct writer *out, struct snapshot_reader *in) {
    for (uint32_t left = enter_part(in, PART_LANES) ? 3 : 0; left != 0; left--) {
        put_u32(out, get_u32(&in->stream));
    }
    for (uint32_t lane = 0; lane < in->lanes; lane++) {
        put_u32(out, get_u32(&in->stream));
        get_was_set(&in->stream);
        for (uint32_t group; (group = get_u32(&in->stream)) != END_OF_LIST;) {
            put_mask(out, (struct slot_mask){get_u64(&in->stream), group});
        }
        put_u32(out, END_OF_LIST);
    }
}

/** It drops what version 1 lacks, and leaves the length and the checksum to the fuzzer. */
static void put_version_1(struct writer *out, struct snapshot snapshot) {
    struct snapshot_reader in;
    CHECK(er_open_snapshot(&in, snapshot.bytes, snapshot.size));
    put_u64(out, SNAPSHOT_MAGIC);
    put_u32(out, 1);
    put_u64(out, 0);
    put_u32s(out, (const uint32_t[]){in.lanes, in.lag_ticks}, 2);
    put_u64(out, in.ticks);
    put_u64(out, in.clock_ns);
    for (uint32_t tag = 1; tag < TAGS; tag++) {
        put_u32s(out, (const uint32_t[]){tag, in.floors[tag]}, in.floors[tag] != 0 ? 2 : 0);
    }
    put_u32(out, END_OF_LIST);
    while (er_next_pool(&in)) {
        const struct saved_pool *pool = &in.pool;
        const uint32_t header[] = {pool->tag,          pool->features & (SAVED_ZONES | SAVED_HOOKS),
                                   pool->payload_size, pool->generation_bits,
                                   pool->fixed_slots,  pool->capacity,
                                   pool->min_free,     pool->extent};
        put_u32s(out, header, sizeof header / sizeof *header);
        put_u64(out, pool->delay_ns);
        put_version_1_slots(out, &in);
        put_range(out, pool->parts[PART_DELAYS].begin, pool->parts[PART_DELAYS].end);
        put_range(out, pool->parts[PART_LAG].begin, pool->parts[PART_LAG].end);
        put_version_1_lanes(out, &in);
        put_range(out, pool->parts[PART_ZONES].begin, pool->parts[PART_ZONES].end);
    }
    CHECK(!in.stream.problem);
    put_u32(out, END_OF_LIST);
    put_u64(out, 0);
}

/* ---- Snapshots ---- */

/** Half of the seeds go to the layout that saved them, and the others to a later build's. */
static uint32_t choose_call(uint32_t layout, uint64_t *random) {
    enum { SWITCHES = WITH_ZONES | WITH_TWO_POOLS | WITH_COLUMNS | WITH_JOURNAL | WITH_PARENTS };
    static const uint32_t calls[] = {0,
                                     0,
                                     0,
                                     IMPORT,
                                     IMPORT,
                                     CHOOSE_FIRST_POOL,
                                     CHOOSE_SECOND_POOL,
                                     IMPORT | CHOOSE_SECOND_POOL};
    const uint32_t call = calls[random_below(random, sizeof calls / sizeof *calls)];
    const uint32_t changes =
        random_below(random, LIKE_SAMPLE) & (SWITCHES | WITH_BUDGET | PATCHED | UPGRADED);
    return random_below(random, 2) ? call | layout : call | ALLOW_CHANGES | (layout ^ changes);
}

/** A save of the entities of every third slot, and of their descendants. */
static struct snapshot save_some_entities(const struct scene *scene) {
    static entreg_handle handles[MOST_POOLS * MOST_SLOTS];
    entreg_snapshot_options options = {.entities = handles};
    for (uint32_t i = 0; i < scene->pool_count; i++) {
        for (uint32_t index = 0; index < scene->ledgers[i].config.capacity; index += 3) {
            handles[options.entity_count++] = latest_handle(&scene->ledgers[i], index);
        }
    }
    struct snapshot snapshot = {malloc(SNAPSHOT_ROOM), 0};
    CHECK_OK(entreg_save_with(scene->worker, &options, snapshot.bytes, SNAPSHOT_ROOM,
                              &snapshot.size, NULL));
    return snapshot;
}

static void write_scene(const char *folder, uint32_t seed) {
    static const uint32_t frames[] = {0, 3, 12, 70}; /* by the last, slots have retired */
    static uint8_t bytes[SNAPSHOT_ROOM];
    static struct scene scene;
    uint64_t random = seed;
    const bool is_whole = seed < WHOLE_SCENES;
    const bool as_version_1 = is_whole && seed % 3 == 0;
    scene_open(&scene, random_below(&random, as_version_1 ? WITH_COLUMNS : PATCHED));
    scene_play(&scene, seed, frames[seed % 4]);
    if (seed % 3 == 1) {
        scene_request(&scene, seed);
    }
    struct snapshot snapshot = is_whole ? scene_save(&scene) : save_some_entities(&scene);
    const bool for_mirror = is_whole && seed % 5 == 0;
    if (for_mirror && !as_version_1) {
        const struct snapshot original = snapshot;
        snapshot = pass_through_mirror(&scene, original);
        CHECK(snapshot.bytes);
        free(original.bytes);
    }
    struct writer out = {.bytes = bytes, .room = sizeof bytes};
    put_u32(&out, choose_call(scene.layout, &random) | (for_mirror ? MIRROR : 0U) |
                      (is_whole || seed % 5 == 0 ? 0U : IMPORT));
    if (as_version_1) {
        put_version_1(&out, snapshot);
    } else {
        put_range(&out, snapshot.bytes, snapshot.bytes + snapshot.size);
    }
    CHECK(out.size <= out.room);
    write_seed(folder, seed, bytes, (size_t)out.size);
    free(snapshot.bytes);
    scene_close(&scene);
}

static void write_sample(const char *folder, uint32_t *seed, const char *path) {
    static const uint32_t calls[] = {0, IMPORT, CHOOSE_FIRST_POOL,
                                     ALLOW_CHANGES | PATCHED | UPGRADED | WITH_COLUMNS |
                                         WITH_JOURNAL | WITH_PARENTS};
    static uint8_t bytes[SNAPSHOT_ROOM];
    FILE *file = fopen(path, "rb");
    if (!file) {
        fprintf(stderr, "cannot read '%s': %s\n", path, strerror(errno));
        exit(EXIT_FAILURE);
    }
    const size_t size = fread(bytes + CHOICE_BYTES, 1, sizeof bytes - CHOICE_BYTES, file);
    struct snapshot_reader in;
    CHECK(fclose(file) == 0 && er_open_snapshot(&in, bytes + CHOICE_BYTES, size));
    const uint32_t layout = LIKE_SAMPLE | WITH_TWO_POOLS | (in.lanes != 0 ? DETERMINISTIC : 0U);
    for (size_t at = 0; at < sizeof calls / sizeof *calls; at++) {
        encode_u32(bytes, layout | calls[at]);
        write_seed(folder, (*seed)++, bytes, CHOICE_BYTES + size);
    }
}

static void write_snapshots(const char *folder, char *const *samples) {
    uint32_t seed = 0;
    while (seed < SCENES) {
        write_scene(folder, seed++);
    }
    for (; *samples; samples++) {
        write_sample(folder, &seed, *samples);
    }
}

int main(int count, char **words) {
    if (count == 3 && strcmp(words[1], "model") == 0) {
        write_sequences(words[2]);
    } else if (count >= 3 && strcmp(words[1], "snapshot") == 0) {
        write_snapshots(words[2], words + 3);
    } else {
        fputs("usage: seeds model FOLDER\n       seeds snapshot FOLDER [SAMPLE...]\n", stderr);
        return 2;
    }
    return EXIT_SUCCESS;
}
