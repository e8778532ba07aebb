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

Test(copies, create_like_needs_nothing_that_the_source_or_its_configuration_owned) {
    char *name = strdup("ships");
    entreg_column *column = calloc(1, sizeof *column);
    *column = (entreg_column){.name = name, .size = 256, .align = 256};
    const struct world world = open_world((entreg_pool_config){
        .name = name, .tag = 9, .capacity = 10, .columns = column, .column_count = 1});
    memset(name, 'x', strlen(name));
    memset(column, 0xff, sizeof *column);
    const entreg_handle handle = spawn(world.worker, world.pool);
    *element_of(world.pool, 0, handle) = 7;
    const struct snapshot snapshot = save_world(&world);

    const struct world copy = open_world_like(&world);
    ASSERT_STATS(copy.pool, .free = 10);
    copy_world(&copy, &world);
    close_world(&world);
    const struct world third = open_world_like(&copy);
    copy_world(&third, &copy);
    ASSERT_EQ((uintptr_t)entreg_column_data(third.pool, 0) % 256, 0);
    assert_same_bytes(save_world(&third), snapshot);
    close_world(&copy);
    close_world(&third);
    free(name);
    free(column);
}

/* ---- Payloads that own memory ---- */

static struct {
    uint32_t made;
    struct box {
        entreg_handle owner;
        bool is_freed;
    } boxes[1 << 16];
} heap;

static struct box *new_box(entreg_handle owner) {
    ASSERT_EQ(heap.made < COUNT_OF(heap.boxes), true);
    heap.boxes[heap.made].owner = owner;
    return &heap.boxes[heap.made++];
}

static struct box *box_in(const void *payload, entreg_handle owner) {
    struct box *box = *(struct box *const *)payload;
    ASSERT_EQ(box->owner, owner);
    ASSERT_EQ(box->is_freed, false);
    return box;
}

static void free_box(entreg_worker *worker, entreg_handle handle, void *payload, void *context) {
    (void)worker, (void)context;
    box_in(payload, handle)->is_freed = true;
}

static void copy_box(entreg_handle handle, void *to, const void *from, void *context) {
    ASSERT_EQ(context == &heap && *(struct box **)to == NULL, true);
    *(struct box **)to = new_box(box_in(from, handle)->owner);
}

/** Leaves owners that are alive, dying, corpses, dead, and waiting to be published. */
static void play_with_boxes(const struct world *world) {
    tick(world, 3);
    for (uint32_t step = 0; step < 5; step++) {
        entreg_handle handle;
        void *payload;
        ASSERT_OK(entreg_reserve(world->worker, world->pool, &handle, &payload));
        *(struct box **)payload = new_box(handle);
        ASSERT_OK((step == 0 ? entreg_publish_at_tick : entreg_publish)(world->worker, handle));
        if (step >= 3) {
            ASSERT_OK((step == 3 ? entreg_kill_at_tick : entreg_kill)(world->worker, handle));
        }
    }
}

Test(copies, the_copy_hook_gives_each_payload_its_own_memory_which_is_freed_once) {
    for (uint32_t lanes = 0; lanes <= 1; lanes++) {
        struct world worlds[3];
        worlds[0] = open_world_with((entreg_config){.lanes = lanes},
                                    (entreg_pool_config){.capacity = 1000,
                                                         .payload_size = sizeof(struct box *),
                                                         .reuse_delay_ns = 5,
                                                         .finalize = free_box,
                                                         .copy = copy_box,
                                                         .context = &heap});
        worlds[1] = open_world_like(&worlds[0]);
        worlds[2] = open_world_like(&worlds[0]);
        for (uint32_t frame = 0; frame < 40; frame++) {
            const struct world *from = &worlds[frame % 3];
            play_with_boxes(from);
            const entreg_pool_stats stats = pool_stats(from->pool);
            const uint32_t made = heap.made;
            copy_world(&worlds[(frame + 1 + frame / 7 % 2) % 3], from);
            ASSERT_EQ(heap.made - made, stats.alive + stats.waiting + stats.reserved);
        }
        for (size_t at = 0; at < COUNT_OF(worlds); at++) {
            close_world(&worlds[at]);
        }
        for (uint32_t at = 0; at < heap.made; at++) {
            ASSERT_EQ(heap.boxes[at].is_freed, true);
        }
    }
}

Test(copies, a_slot_that_only_the_copy_has_recycled_is_explained_by_its_state) {
    const struct world world = open_world((entreg_pool_config){.capacity = 8});
    const struct world copy = open_world_like(&world);
    ASSERT_OK(entreg_kill(world.worker, spawn(world.worker, world.pool)));
    copy_world(&copy, &world);
    await_recycling(&copy, copy.pool, 0);
    char sentence[1024];
    entreg_explain_difference(world.registry, copy.registry, sentence, sizeof sentence);
    assert_sentence(sentence, "the states of its slots");
    close_world(&copy);
    close_world(&world);
}
