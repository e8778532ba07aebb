/* The samples and the library's snapshots follow docs/snapshot-format.md. */
#include "samples.h"
#include "snapshot_helpers.h"
#include "snapshot_parser.h"

#include <stdlib.h>

static void assert_use_every_field(const char *const *paths, size_t count, uint32_t version,
                                   uint32_t fields) {
    uint32_t seen[FIELDS] = {0};
    for (size_t at = 0; at < count; at++) {
        const struct snapshot sample = read_sample(paths[at]);
        const struct parsed_snapshot parsed = parse_snapshot(sample);
        ASSERT_EQ(parsed.version, version);
        for (uint32_t field = 0; field < FIELDS; field++) {
            seen[field] += parsed.count[field];
        }
        free(sample.bytes);
    }
    for (uint32_t field = 0; field < fields; field++) {
        cr_assert_gt(seen[field], 0, "field %u", field);
    }
}

Test(snapshot_format, the_samples_of_version_1_use_every_part_of_it) {
    static const char *const paths[] = {ORDINARY_SAMPLE, LOCKSTEP_SAMPLE};
    assert_use_every_field(paths, COUNT_OF(paths), 1, VERSION_1_FIELDS);
}

Test(snapshot_format, the_samples_of_version_2_use_every_part_of_it) {
    static const char *const paths[] = {ORDINARY_SAMPLE_2, LOCKSTEP_SAMPLE_2, FEATURES_SAMPLE,
                                        PARTIAL_SAMPLE};
    assert_use_every_field(paths, COUNT_OF(paths), 2, VERSION_2_FIELDS);
}

Test(snapshot_format, the_samples_of_version_3_use_every_part_of_it) {
    static const char *const paths[] = {ORDINARY_SAMPLE_3, LOCKSTEP_SAMPLE_3, FEATURES_SAMPLE_3,
                                        PARTIAL_SAMPLE_3,  PATCHED_SAMPLE_3,  ENTITIES_SAMPLE_3,
                                        WAITING_SAMPLE_3,  MIRROR_SAMPLE_3,   PENDING_SAMPLE_3};
    assert_use_every_field(paths, COUNT_OF(paths), 3, FIELDS);
}

Test(snapshot_format, what_the_library_writes_is_in_the_documented_format) {
    static struct game game;
    open_lockstep_game(&game, 2, (struct schedule){.workers = 1});
    for (uint32_t frame = 0; frame < GAME_FRAMES; frame++) {
        play_until(&game, frame);
        const struct snapshot snapshot = save_world(&game.world);
        const struct parsed_snapshot parsed = parse_snapshot(snapshot);
        ASSERT_EQ(parsed.version, 3);
        ASSERT_EQ(parsed.count[FIELD_ALIVE],
                  pool_stats(game.world.pool).alive + pool_stats(game.shots).alive);
        free(snapshot.bytes);
    }
    close_world(&game.world);
}

Test(snapshot_format, a_mirror_lists_its_slots_only_while_they_await_a_tick) {
    for (uint32_t lanes = 0; lanes <= 1; lanes++) {
        const struct world world = open_world_with(
            (entreg_config){.lanes = lanes},
            with_all_features((entreg_pool_config){.tag = 1, .capacity = 100, .mirror = true}));
        const entreg_handle handle = forge_handle(1, 70, 3);
        ASSERT_OK(entreg_reserve_exact(world.worker, handle, NULL));
        ASSERT_OK(entreg_publish_into(world.worker, handle, 10));
        ASSERT_OK(entreg_kill(world.worker, handle));
        for (uint32_t ticks = 0; ticks <= 1; ticks++) {
            const struct snapshot snapshot = save_world(&world);
            ASSERT_EQ(parse_snapshot(snapshot).count[FIELD_AWAITING_SLOT], 1 - ticks);
            free(snapshot.bytes);
            tick(&world, 1);
        }
        close_world(&world);
    }
}

Test(snapshot_format, equal_deterministic_states_with_every_feature_give_equal_bytes) {
    entreg_pool_config config = with_all_features(
        (entreg_pool_config){.tag = 1, .capacity = 1000, .shards = 1, .reuse_delay_ns = 5});
    const struct world steady = open_world_with((entreg_config){.lanes = 1}, config);
    config.shards = 4;
    for (uint64_t frame = 0; frame < 40; frame++) {
        /* The other world has more shards and another past, and plays one frame from a save. */
        const struct world other = open_world_with((entreg_config){.lanes = 1}, config);
        play_frames(&other, &config, 3, NULL);
        const struct snapshot start = save_world(&steady);
        restore_world(&other, start);
        free(start.bytes);
        play_frames(&other, &config, 1, NULL);
        play_frames(&steady, &config, 1, NULL);
        const struct snapshot snapshot = save_world(&steady);
        ASSERT_EQ(parse_snapshot(snapshot).count[FIELD_BORN], journal_of(steady.pool).born_count);
        assert_same_bytes(save_world(&other), snapshot);
        close_world(&other);
    }
    close_world(&steady);
}
