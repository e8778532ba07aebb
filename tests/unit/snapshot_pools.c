/* entreg_snapshot_pools. */
#include "samples.h"
#include "snapshot_helpers.h"

#include <stdlib.h>

Test(patches, snapshot_pools_lists_a_snapshot_by_rising_tag) {
    char longest[ENTREG_MAX_NAME + 1] = {0};
    memset(longest, 'n', ENTREG_MAX_NAME);
    const struct world world = open_world((entreg_pool_config){
        .name = "ships", .tag = 900, .capacity = 200, .payload_size = 8, .reuse_delay_ns = 5});
    entreg_pool *pool = add_pool(
        &world, (entreg_pool_config){.name = longest, .tag = 4, .capacity = 9, .version = 77});
    spawn(world.worker, pool);
    ASSERT_OK(entreg_kill(world.worker, spawn(world.worker, pool)));
    const struct snapshot snapshot = save_world(&world);
    close_world(&world);

    entreg_saved_pool pools[2] = {{.tag = 0}};
    size_t count;
    const char *problem = "not set";
    for (size_t room = 0; room <= 2; room++) {
        ASSERT_OK(entreg_snapshot_pools(snapshot.bytes, snapshot.size, room ? pools : NULL, room,
                                        &count, &problem));
        cr_assert(count == 2 && !problem);
        ASSERT_EQ(pools[1].tag, room == 2 ? 900 : 0);
    }
    cr_assert_str_eq(pools[0].name, longest);
    cr_assert(pools[0].tag == 4 && pools[0].version == 77 && pools[0].capacity == 9 &&
              pools[0].alive == 1 && pools[0].payload_size == 0);
    cr_assert_str_eq(pools[1].name, "ships");
    ASSERT_EQ(pools[1].payload_size, 8);

    ASSERT_STATUS(entreg_snapshot_pools(snapshot.bytes, snapshot.size, NULL, 1, &count, NULL),
                  ENTREG_INVALID);
    ASSERT_STATUS(entreg_snapshot_pools(snapshot.bytes, snapshot.size, pools, 2, NULL, NULL),
                  ENTREG_INVALID);
    snapshot.bytes[50] ^= 1;
    ASSERT_STATUS(entreg_snapshot_pools(snapshot.bytes, snapshot.size, pools, 2, &count, &problem),
                  ENTREG_INVALID);
    assert_sentence(problem, "damaged");
    snapshot.bytes[8] = 4;
    ASSERT_STATUS(entreg_snapshot_pools(snapshot.bytes, snapshot.size, pools, 2, &count, &problem),
                  ENTREG_INVALID);
    assert_sentence(problem, "newer format");
    ASSERT_EQ(count, 0);
    free(snapshot.bytes);
}

Test(patches, snapshot_pools_reads_format_version_1) {
    const struct snapshot sample = read_sample(ORDINARY_SAMPLE);
    entreg_saved_pool pools[3];
    size_t count;
    ASSERT_OK(entreg_snapshot_pools(sample.bytes, sample.size, pools, 3, &count, NULL));
    ASSERT_EQ(count, 2);
    cr_assert(pools[0].tag == SHIP_TAG && pools[0].name[0] == '\0' && pools[0].version == 0 &&
              pools[0].capacity == 1000 && pools[0].alive == 4 && pools[0].payload_size == 8);
    cr_assert(pools[1].tag == CARGO_TAG && pools[1].alive == 1);
    free(sample.bytes);
}
