/* A payload that was handed over with entreg_publish_at_tick is finalized exactly once, unless a
 * cancel gives it back. */
#include "snapshot_helpers.h"

#include <stdlib.h>

static struct ledger ledger;

static struct world open_level(uint32_t lanes) {
    ledger.count = 0;
    const entreg_pool_config config = {
        .capacity = 8, .self_contained = true, .lane_quota = lanes * 8};
    return open_world_with((entreg_config){.lanes = lanes},
                           with_ledger(&ledger, with_all_features(config)));
}

static entreg_handle hand_over(const struct world *world) {
    entreg_handle handle;
    void *payload;
    ASSERT_OK(entreg_reserve(world->worker, world->pool, &handle, &payload));
    *(uint64_t *)payload = 7;
    ASSERT_OK(entreg_publish_at_tick(world->worker, handle));
    return handle;
}

static void assert_finalized_alone(entreg_handle handle) {
    ASSERT_EQ(ledger.count, 1);
    ASSERT_EQ(ledger.entries[0].handle, handle);
    ASSERT_EQ(ledger.entries[0].value, 7);
}

Test(pending, destroying_the_pool_or_the_registry_finalizes_it_but_no_other_reservation) {
    for (uint32_t choices = 0; choices < 4; choices++) {
        const struct world world = open_level(choices & 1);
        const entreg_handle handle = hand_over(&world);
        entreg_handle unfinished;
        ASSERT_OK(entreg_reserve(world.worker, world.pool, &unfinished, NULL));
        ASSERT_OK(entreg_pool_clear(world.worker, world.pool));
        if (choices & 2) {
            ASSERT_OK(entreg_pool_destroy(world.pool));
            assert_finalized_alone(handle);
        }
        close_world(&world);
        assert_finalized_alone(handle);
    }
}

Test(pending, a_clear_leaves_it_to_be_born_and_finalized_as_usual) {
    for (uint32_t lanes = 0; lanes <= 1; lanes++) {
        const struct world world = open_level(lanes);
        const entreg_handle handle = hand_over(&world);
        ASSERT_OK(entreg_pool_clear(world.worker, world.pool));
        tick(&world, 1);
        cr_assert(entreg_is_alive(world.pool, handle) && ledger.count == 0);
        close_world(&world);
        assert_finalized_alone(handle);
    }
}

Test(pending, a_restore_finalizes_it) {
    for (uint32_t lanes = 0; lanes <= 1; lanes++) {
        const struct world world = open_level(lanes);
        const struct snapshot empty = save_world(&world);
        const entreg_handle handle = hand_over(&world);
        restore_world(&world, empty);
        tick(&world, 1);
        ASSERT_STATS(world.pool, .free = 8);
        assert_finalized_alone(handle);
        free(empty.bytes);
        close_world(&world);
    }
}

Test(pending, a_cancel_gives_it_back_to_the_caller) {
    for (uint32_t lanes = 0; lanes <= 1; lanes++) {
        const struct world world = open_level(lanes);
        ASSERT_OK(entreg_cancel(world.worker, hand_over(&world)));
        ASSERT_STATS(world.pool, .free = 8);
        close_world(&world);
        ASSERT_EQ(ledger.count, 0);
    }
}

static void hand_over_the_named(entreg_worker *worker, entreg_handle handle, void *payload,
                                void *context) {
    (void)handle, (void)context;
    ASSERT_OK(entreg_publish_at_tick(worker, *(entreg_handle *)payload));
}

Test(pending, one_that_a_finalizer_hands_over_during_a_destroy_is_finalized) {
    for (uint32_t lanes = 0; lanes <= 1; lanes++) {
        const struct world world = open_level(lanes);
        entreg_handle handle;
        void *payload;
        ASSERT_OK(entreg_reserve(world.worker, world.pool, &handle, &payload));
        *(uint64_t *)payload = 7;
        const entreg_pool_config later = {.payload_size = 8, .finalize = hand_over_the_named};
        spawn_value(world.worker, add_pool(&world, later), handle);
        close_world(&world);
        assert_finalized_alone(handle);
    }
}
