/* The memory that a copy reads and writes, counted in pages. */
#include "snapshot_helpers.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <urcu/urcu-memb.h>

enum { PEAK = 1 << 18, SURVIVORS = 1000, SPARE_PAGES = 160 };

static entreg_pool_config large_config(uint32_t capacity) {
    entreg_pool_config config = with_all_features(
        (entreg_pool_config){.tag = 1, .capacity = capacity, .reuse_delay_ns = 1});
    config.payload_size = 64;
    return config;
}

/** Copies a mapped world into a new one, whose pool's block then replaces the source's. */
static void assert_copy_touches_at_most(const struct world *world, struct mapping *block,
                                        size_t pages) {
    const struct mapping source = *block;
    const struct world copy = open_world_like(world);
    start_counting_pages(source);
    const entreg_status status = entreg_copy(copy.worker, NULL, world->registry, NULL);
    const size_t read = stop_counting_pages();
    ASSERT_OK(status);
    cr_assert_leq(read, pages, "it read %zu pages, not %zu", read, pages);
    cr_assert_leq(resident_pages(*block), pages, "it has %zu pages, not %zu",
                  resident_pages(*block), pages);
    cr_assert_null(entreg_validate(copy.registry));
    assert_same_bytes(save_world(&copy), save_world(world));
    close_world(&copy);
}

Test(copy_costs, slots_that_were_never_used_are_not_touched) {
    for (uint32_t lanes = 0; lanes <= 1; lanes++) {
        struct mapping block;
        entreg_pool_config config = large_config(10000000);
        config.lane_quota = lanes * 100;
        const struct world world =
            open_mapped_world_with(&block, (entreg_config){.lanes = lanes}, config);
        play_frames(&world, &config, 20, NULL);
        assert_copy_touches_at_most(&world, &block, SPARE_PAGES);
        close_world(&world);
    }
}

Test(copy_costs, a_copy_of_a_prefaulted_pool_is_not_prefaulted) {
    struct mapping block;
    entreg_pool_config config = large_config(50000);
    config.prefault = true;
    const struct world world = open_mapped_world(&block, config);
    play_frames(&world, &config, 20, NULL);
    assert_copy_touches_at_most(&world, &block, SPARE_PAGES);
    close_world(&world);
}

/** The youngest survive, so their zones have the table's last records and blocks. */
static void survive_a_peak(uint32_t lanes, uint32_t zone_size) {
    struct mapping block;
    entreg_pool_config config = large_config(PEAK);
    config.lane_quota = lanes * PEAK;
    const struct world world =
        open_mapped_world_with(&block, (entreg_config){.lanes = lanes}, config);
    entreg_handle *handles = spawn_crowd(&world, world.pool, PEAK);
    for (uint32_t at = 0; at < PEAK; at++) {
        ASSERT_OK(entreg_move(world.worker, handles[at], at / zone_size));
        ASSERT_OK(entreg_set_parent(world.worker, handles[at],
                                    at % 4 != 3 ? handles[at | 3] : ENTREG_NULL));
    }
    tick(&world, 1);
    if (lanes != 0) {
        ASSERT_OK(entreg_set_quota(world.pool, 0, 100));
    }
    ASSERT_EQ(entreg_kill_many(world.worker, handles, PEAK - SURVIVORS, NULL), PEAK - SURVIVORS);
    for (uint32_t frame = 0; frame < 3; frame++) {
        tick(&world, 1);
    }
    await_recycling(&world, world.pool, 0);
    assert_copy_touches_at_most(&world, &block,
                                PEAK * sizeof(uint32_t) / page_bytes() + SPARE_PAGES);
    free(handles);
    close_world(&world);
}

Test(copy_costs, of_an_old_peak_only_the_slot_words_are_copied) {
    for (uint32_t lanes = 0; lanes <= 1; lanes++) {
        survive_a_peak(lanes, 1);
        survive_a_peak(lanes, 100);
    }
}

/** The whole pages among these bytes. */
static struct mapping pages_within(const void *memory, size_t bytes) {
    const size_t skipped = -(uintptr_t)memory % page_bytes();
    return (struct mapping){(char *)memory + skipped,
                            (bytes - skipped) / page_bytes() * page_bytes()};
}

static size_t pages_read_by_save(const struct world *world, struct mapping pages, void *buffer,
                                 size_t room) {
    start_counting_pages(pages);
    const entreg_status status = entreg_save(world->worker, buffer, room, &room, NULL);
    const size_t read = stop_counting_pages();
    ASSERT_STATUS(status, buffer ? ENTREG_OK : ENTREG_FULL);
    return read;
}

Test(copy_costs, asking_for_a_snapshots_size_reads_no_payload_and_no_column) {
    enum { COUNT = 32768 };
    struct mapping block;
    const struct world world = open_mapped_world(&block, large_config(COUNT));
    free(spawn_crowd(&world, world.pool, COUNT));
    const entreg_section section = entreg_enter(world.worker);
    const struct mapping arrays[] = {
        pages_within(entreg_resolve(section, world.pool, entreg_handle_at(world.pool, 0)),
                     (size_t)COUNT * 64),
        pages_within(entreg_column_data(world.pool, 0), COUNT * sizeof(uint64_t))};
    entreg_leave(section);
    const struct snapshot snapshot = save_world(&world);
    for (size_t at = 0; at < COUNT_OF(arrays); at++) {
        ASSERT_EQ(pages_read_by_save(&world, arrays[at], NULL, 0), 0);
        ASSERT_EQ(pages_read_by_save(&world, arrays[at], snapshot.bytes, snapshot.size),
                  arrays[at].bytes / page_bytes());
    }
    free(snapshot.bytes);
    close_world(&world);
}

/* ---- A source that cannot be written ---- */

static struct {
    size_t count;
    struct mapping blocks[16];
} mapped;

static void *map_block(void *context, size_t bytes, size_t alignment) {
    (void)context, (void)alignment;
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    cr_assert(memory != MAP_FAILED && mapped.count < COUNT_OF(mapped.blocks));
    mapped.blocks[mapped.count++] = (struct mapping){memory, bytes};
    return memory;
}

static void unmap_block(void *context, void *block, size_t bytes, size_t alignment) {
    (void)context, (void)alignment;
    ASSERT_EQ(munmap(block, bytes), 0);
}

static void protect_blocks(int protection) {
    cr_assert_geq(mapped.count, 3); /* the registry and its two pools */
    for (size_t at = 0; at < mapped.count; at++) {
        ASSERT_EQ(mprotect(mapped.blocks[at].memory, mapped.blocks[at].bytes, protection), 0);
    }
}

static const entreg_pool_config plain_config = {.tag = 2, .capacity = 1000, .payload_size = 8};

static struct world open_two_pools(uint32_t lanes, bool is_mapped) {
    const entreg_allocator allocator = {map_block, unmap_block, NULL, true};
    const struct world world =
        open_world_with((entreg_config){.lanes = lanes, .allocator = is_mapped ? &allocator : NULL},
                        large_config(1000));
    add_pool(&world, plain_config);
    return world;
}

/** A write to the source would crash the test. */
static void read_protected_source(uint32_t lanes, bool source_is_copy) {
    mapped.count = 0;
    const entreg_pool_config config = large_config(1000);
    const struct world source = open_two_pools(lanes, true);
    const struct world other = open_two_pools(lanes, false);
    const struct world copy = open_two_pools(lanes, false);
    const struct world *live = source_is_copy ? &other : &source;
    for (uint32_t frame = 0; frame < 30; frame++) {
        play_frame(live, &plain_config, frame, NULL);
        tick(live, 3);
        play_frame(live, &config, frame, NULL);
        if (source_is_copy) {
            copy_world(&source, live);
        }
        urcu_memb_barrier(); /* liburcu's own thread writes when a grace period ends. */
        protect_blocks(PROT_READ);
        copy_world(&copy, &source);
        ASSERT_EQ(entreg_hash(source.registry), entreg_hash(copy.registry));
        protect_blocks(PROT_READ | PROT_WRITE);
    }
    close_world(&copy);
    close_world(&other);
    close_world(&source);
}

Test(copy_costs, a_copy_and_a_hash_write_nothing_to_a_deterministic_source_or_to_a_copy) {
    read_protected_source(1, false);
    read_protected_source(1, true);
    read_protected_source(0, true);
}
