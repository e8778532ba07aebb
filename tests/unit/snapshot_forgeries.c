/* Snapshots whose checksum is right and whose contents are not. */
#include "samples.h"
#include "snapshot_helpers.h"
#include "snapshot_parser.h"

#include <stdlib.h>

Test(snapshot_forgeries, each_broken_rule_is_refused_with_a_sentence) {
    static const struct {
        enum field field;
        uint32_t offset, value; /* of the u32 that is replaced */
    } cases[] = {
        {FIELD_FORMAT_VERSION, 0, 0},
        {FIELD_FORMAT_VERSION, 0, 1},
        {FIELD_HISTORY, 0, 0},
        {FIELD_HISTORY, 0, 1024},
        {FIELD_HISTORY, 4, 1U << 26},
        {FIELD_HISTORY, 8, 1U << 27},
        {FIELD_TAG, 0, 0},
        {FIELD_TAG, 0, 1024},
        {FIELD_FEATURES, 0, 32 + 12},
        {FIELD_FEATURES, 0, 4},  /* it has a part for parents */
        {FIELD_FEATURES, 0, 13}, /* it has no part for zones */
        {FIELD_EXTENT, 0, 255},  /* the run goes beyond it */
        {FIELD_EXTENT, 12, 2},   /* the flag that follows the delay */
        {FIELD_ALIVE_COUNT, 0, 2},
        {FIELD_ALIVE_COUNT, 0, UINT32_MAX},
        {FIELD_NAME, 0, ENTREG_MAX_NAME + 1},
        {FIELD_NAME, 4, 0},
        {FIELD_COLUMN_COUNT, 0, 65},
        {FIELD_COLUMN_SIZE, 0, 0},
        {FIELD_COLUMN_SIZE, 0, 65537},
        {FIELD_PART_LENGTH, 0, 0},
        {FIELD_PART_LENGTH, 4, UINT32_MAX},
        {FIELD_GROUP, 0, 1}, /* the next record has it too */
        {FIELD_SPAN, 0, 0},
        {FIELD_RUN, 0, 0},
        {FIELD_RUN, 0, 4},
        {FIELD_RUN, 0, UINT32_MAX},
        {FIELD_RUN, 4, 0},
        {FIELD_RUN, 4, (1U << 27) - 1}, /* a free slot has a generation left */
        {FIELD_ALIVE, 0, 2U << 28},
        {FIELD_ALIVE, 0, 5U << 28 | 1},
        {FIELD_BORN, 0, 1}, /* never used */
        {FIELD_BORN, 4, 0}, /* twice */
        {FIELD_DIED, 0, 0}, /* alive */
        {FIELD_DIED, 0, 1U << 30},
        {FIELD_WAITING_BIRTH, 0, 71}, /* free */
        {FIELD_CHILD, 0, 256},
        {FIELD_CHILD, 4, 0},
        {FIELD_CHILD, 4, 1U << 27},
        {FIELD_CHILD, 12, 1U << 31},
    };
    const struct snapshot sample = read_sample(FEATURES_SAMPLE_3);
    const struct parsed_snapshot parsed = parse_snapshot(sample);
    const struct world world = open_features_world();
    spawn(world.worker, world.pool);
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        const struct snapshot before = save_world(&world);
        const struct snapshot forged = forge_snapshot(
            sample, parsed.first[cases[at].field] + cases[at].offset, cases[at].value);
        const char *problem = NULL;
        cr_assert_eq(
            entreg_restore_with(world.worker, &ALLOW_CHANGES, forged.bytes, forged.size, &problem),
            ENTREG_INVALID, "case %zu", at);
        assert_sentence(problem, "contradict");
        assert_same_bytes(save_world(&world), before);
        free(forged.bytes);
    }
    restore_world(&world, sample);
    free(sample.bytes);
    close_world(&world);
}

Test(snapshot_forgeries, a_run_beyond_the_capacity_is_refused) {
    const struct snapshot sample = read_sample(FEATURES_SAMPLE_3);
    const struct parsed_snapshot parsed = parse_snapshot(sample);
    const struct snapshot wide =
        forge_snapshot(sample, parsed.first[FIELD_EXTENT], ENTREG_MAX_CAPACITY);
    const struct snapshot forged = forge_snapshot(wide, parsed.first[FIELD_RUN], (1U << 20) - 1);
    const struct world world = open_features_world();
    assert_refused(&world, ALLOW_CHANGES, forged, "capacity is too small", TURRET_TAG);
    free(sample.bytes);
    free(wide.bytes);
    free(forged.bytes);
    close_world(&world);
}

/** Each call either refuses and changes nothing, or leaves a world that goes on working. */
static void try_forgery(struct snapshot forged, uint32_t *refusals) {
    const struct world world = open_features_world();
    const struct snapshot before = save_world(&world);
    entreg_mapping rows[8];
    size_t count;
    const char *problem = NULL;
    const entreg_status listed =
        entreg_snapshot_pools(forged.bytes, forged.size, NULL, 0, &count, &problem);
    ASSERT_EQ(problem != NULL, listed != ENTREG_OK);
    if (entreg_import(world.worker, &ALLOW_CHANGES, forged.bytes, forged.size, rows, COUNT_OF(rows),
                      &count, &problem) == ENTREG_OK) {
        for (size_t at = 0; at < count; at++) {
            ASSERT_OK(entreg_publish(world.worker, rows[at].imported));
        }
        tick(&world, 0);
        restore_world(&world, before);
    } else {
        ASSERT_EQ(problem && saves_as(&world, before), true);
    }
    if (entreg_restore_with(world.worker, &ALLOW_CHANGES, forged.bytes, forged.size, &problem) ==
        ENTREG_OK) {
        ASSERT_OK(listed);
        ASSERT_EQ(entreg_validate(world.registry) == NULL, true);
        tick(&world, 1);
        const struct snapshot again = save_world(&world);
        restore_world(&world, again);
        free(again.bytes);
    } else {
        ASSERT_EQ(problem && saves_as(&world, before), true);
        ++*refusals;
    }
    free(before.bytes);
    close_world(&world);
}

Test(snapshot_forgeries, any_number_at_any_place_is_refused_or_harmless) {
    static const uint32_t values[] = {0, 3, UINT32_MAX};
    const struct snapshot sample = read_sample(FEATURES_SAMPLE_3);
    uint32_t refusals = 0;
    for (size_t offset = 8; offset + 4 <= sample.size - 8; offset++) {
        for (size_t at = 0; at < COUNT_OF(values); at++) {
            const struct snapshot forged = forge_snapshot(sample, offset, values[at]);
            try_forgery(forged, &refusals);
            free(forged.bytes);
        }
    }
    cr_assert_gt(refusals, sample.size);
    free(sample.bytes);
}

Test(snapshot_forgeries, a_pass_skips_a_dead_member_whose_slot_was_never_used) {
    const struct world world =
        open_world((entreg_pool_config){.capacity = 64, .payload_size = 8, .max_loaded_zones = 1});
    ASSERT_OK(entreg_zone_load(world.pool, 7));
    const entreg_handle member = spawn_into(&world, 7);
    tick(&world, 0);
    ASSERT_OK(entreg_kill(world.worker, member));
    const struct snapshot saved = save_world(&world);
    const struct snapshot forged = forge_snapshot(
        saved, parse_snapshot(saved).first[FIELD_GONE_MEMBER], UINT32_C(1) << 31 | 50);
    restore_world(&world, forged);
    const entreg_section section = entreg_enter(world.worker);
    entreg_iter pass = entreg_iterate_zone(section, world.pool, 7);
    cr_assert_not(entreg_next(&pass));
    entreg_leave(section);
    free(saved.bytes);
    free(forged.bytes);
    close_world(&world);
}
