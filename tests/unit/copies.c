/* Copies of a world. The reference model compares them with saves and restores at length. */
#include "snapshot_helpers.h"

#include <stdlib.h>

static entreg_pool_config full_config(void) {
    return with_all_features((entreg_pool_config){.tag = 1, .capacity = 1000, .reuse_delay_ns = 5});
}

Test(copies, a_ring_of_copies_rolls_a_deterministic_world_back) {
    enum { RING = 4 };
    const entreg_pool_config config = full_config();
    const struct world world = open_world_with((entreg_config){.lanes = 1}, config);
    struct world ring[RING];
    for (size_t at = 0; at < RING; at++) {
        ring[at] = open_world_like(&world);
    }
    for (uint32_t frame = 0; frame < 60; frame++) {
        copy_world(&ring[frame % RING], &world);
        ASSERT_EQ(entreg_hash(ring[frame % RING].registry), entreg_hash(world.registry));
        play_frames(&world, &config, 1, NULL);
        if (frame >= RING) {
            const struct snapshot present = save_world(&world);
            copy_world(&world, &ring[(frame + 1) % RING]);
            play_frames(&world, &config, RING, NULL);
            assert_same_bytes(save_world(&world), present);
        }
    }
    for (size_t at = 0; at < RING; at++) {
        close_world(&ring[at]);
    }
    close_world(&world);
}

Test(copies, a_copy_in_mid_frame_saves_what_a_restore_does) {
    const entreg_pool_config config = full_config();
    for (uint32_t lanes = 0; lanes <= 1; lanes++) {
        const struct world world = open_world_with((entreg_config){.lanes = lanes}, config);
        const struct world copied = open_world_like(&world);
        const struct world restored = open_world_like(&world);
        for (uint32_t frame = 0; frame < 60; frame++) {
            play_frame(&world, &config, frame, NULL);
            const struct snapshot snapshot = save_world(&world);
            restore_world(&restored, snapshot);
            free(snapshot.bytes);
            copy_world(&copied, &world);
            assert_same_bytes(save_world(&copied), save_world(&restored));
            tick(&world, 3);
        }
        close_world(&restored);
        close_world(&copied);
        close_world(&world);
    }
}
