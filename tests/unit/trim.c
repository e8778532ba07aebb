/* Giving memory back. */
#include "features.h"

#include "common/random.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static size_t discarded_bytes;

static void discard_pages(void *context, void *pages, size_t bytes) {
    const struct mapping *block = context;
    ASSERT_EQ((uintptr_t)pages % page_bytes() + bytes % page_bytes(), 0);
    ASSERT_EQ((uintptr_t)pages - (uintptr_t)block->memory <= block->bytes - bytes, true);
    ASSERT_EQ(madvise(pages, bytes, MADV_DONTNEED), 0);
    discarded_bytes += bytes;
}

static void empty_pool(const struct world *world) {
    ASSERT_OK(entreg_pool_clear(world->worker, world->pool));
    tick(world, 1);
    tick(world, 1);
    await_recycling(world, world->pool, 0);
}

/** The block of a pool on the default allocator, which begins with the pool itself. */
static struct mapping block_of(const struct world *world, entreg_pool_config config) {
    struct mapping block;
    const struct world twin = open_mapped_world(&block, config);
    close_world(&twin);
    return (struct mapping){world->pool, block.bytes};
}

Test(trim, the_default_allocator_gives_pages_back_once_and_the_statistics_follow) {
    enum { COUNT = 20000, BYTES = 128 };
    const struct world world = open_world((entreg_pool_config){.payload_size = BYTES});
    ASSERT_EQ(pool_stats(world.pool).touched_bytes, 0);
    ASSERT_EQ(entreg_pool_trim(world.worker, world.pool), 0);
    entreg_handle handles[2 * COUNT];
    for (size_t round = 0; round < 2; round++) {
        entreg_handle *crowd = handles + round * COUNT;
        ASSERT_OK(entreg_spawn_many(world.worker, world.pool, NULL, COUNT, crowd));
        const uint64_t peak = pool_stats(world.pool).touched_bytes;
        cr_assert(peak >= COUNT * (BYTES + 4) && peak < COUNT * (BYTES + 4) + 3 * page_bytes());
        const entreg_section section = entreg_enter(world.worker);
        char *middle = entreg_resolve(section, world.pool, crowd[COUNT / 2]);
        entreg_leave(section);
        const struct mapping page = {middle - (uintptr_t)middle % page_bytes(), page_bytes()};

        empty_pool(&world);
        ASSERT_EQ(resident_pages(page), 1);
        const size_t bytes = entreg_pool_trim(world.worker, world.pool);
        cr_assert(bytes % page_bytes() == 0 && bytes >= COUNT * BYTES - 2 * page_bytes());
        ASSERT_EQ(resident_pages(page), 0);
        ASSERT_EQ(pool_stats(world.pool).touched_bytes, peak - bytes);
        ASSERT_EQ(entreg_pool_trim(world.worker, world.pool), 0);
        ASSERT_STATS(world.pool, .free = 1 << 20);
    }
    cr_assert(all_differ(handles, COUNT_OF(handles)));
    close_world(&world);
}

Test(trim, gives_back_slots_that_have_only_just_been_recycled) {
    const struct world world =
        open_world((entreg_pool_config){.capacity = 1000, .payload_size = page_bytes()});
    free(spawn_crowd(&world, world.pool, 300));
    ASSERT_OK(entreg_pool_clear(world.worker, world.pool));
    await_recycling(&world, world.pool, 0);
    cr_assert_geq(entreg_pool_trim(world.worker, world.pool), 299 * page_bytes());
    close_world(&world);
}

Test(trim, returns_0_without_a_discard_a_worker_or_a_pool) {
    struct mapping block;
    const struct world world = open_mapped_world(&block, (entreg_pool_config){.payload_size = 64});
    free(spawn_crowd(&world, world.pool, 1000));
    empty_pool(&world);
    const size_t pages = resident_pages(block);
    ASSERT_EQ(entreg_pool_trim(world.worker, world.pool), 0);
    ASSERT_EQ(entreg_pool_trim(NULL, world.pool) + entreg_pool_trim(world.worker, NULL), 0);
    cr_assert_geq(resident_pages(block), pages);
    close_world(&world);
}

Test(trim, gives_back_columns_and_the_tables_of_every_feature) {
    enum { COUNT = 100000 };
    const entreg_pool_config config = {.capacity = COUNT,
                                       .payload_size = 24,
                                       .columns = &(entreg_column){.name = "mass", .size = 20},
                                       .column_count = 1,
                                       .holds = true,
                                       .parents = true,
                                       .journal = true,
                                       .max_loaded_zones = 1};
    const struct world world = open_world(config);
    const struct mapping block = block_of(&world, config);
    entreg_handle *crowd = spawn_crowd(&world, world.pool, COUNT);
    const entreg_section section = entreg_enter(world.worker);
    for (size_t at = 0; at < COUNT; at++) {
        ASSERT_OK(entreg_set_parent(world.worker, crowd[at], crowd[at / 2]));
        ASSERT_OK(entreg_move(world.worker, crowd[at], 1));
        ASSERT_OK(entreg_hold(section, world.pool, crowd[at], NULL));
        ASSERT_OK(entreg_drop(world.worker, crowd[at]));
    }
    entreg_leave(section);
    tick(&world, 1);
    empty_pool(&world);
    const size_t peak_pages = resident_pages(block);
    const size_t bytes = entreg_pool_trim(world.worker, world.pool);
    const size_t pages = resident_pages(block);
    ASSERT_EQ(bytes, (peak_pages - pages) * page_bytes());
    tick(&world, 1);
    cr_assert_geq(pages - resident_pages(block), 16 * COUNT / page_bytes() - 4, "the journal");
    /* The slot words stay, and so do the blocks of the zone's members. */
    const size_t left = resident_pages(block) * page_bytes();
    cr_assert_leq(left, 18 * COUNT + 40 * page_bytes(), "%zu bytes", left);
    free(crowd);
    close_world(&world);
}

Test(trim, leaves_a_prefaulted_pool_alone) {
    enum { COUNT = 10000 };
    const entreg_pool_config config = {.capacity = COUNT,
                                       .payload_size = 64,
                                       .holds = true,
                                       .parents = true,
                                       .journal = true,
                                       .prefault = true};
    const struct world world = open_world(config);
    const struct mapping block = block_of(&world, config);
    free(spawn_crowd(&world, world.pool, COUNT));
    empty_pool(&world);
    ASSERT_EQ(entreg_pool_trim(world.worker, world.pool), 0);
    tick(&world, 1); /* in which a trimmed journal would give back its pages */
    cr_assert_geq(resident_pages(block) * page_bytes(), block.bytes);
    close_world(&world);
}

/** Has Linux do now what khugepaged does within a minute. Returns whether it made a huge page. */
static bool make_huge_pages(struct mapping block) {
    enum { ADVICE_COLLAPSE = 25, HUGE_PAGE = 2 << 20 }; /* MADV_COLLAPSE, from Linux 6.1 on */
    bool any = false;
    for (size_t at = HUGE_PAGE - (uintptr_t)block.memory % HUGE_PAGE; at + HUGE_PAGE <= block.bytes;
         at += HUGE_PAGE) {
        any |= madvise((char *)block.memory + at, HUGE_PAGE, ADVICE_COLLAPSE) == 0;
    }
    return any;
}

Test(trim, is_not_undone_by_huge_pages) {
    enum { COUNT = 16384, BYTES = 1024, SPACING = 256 };
    const entreg_pool_config config = {
        .capacity = COUNT, .payload_size = BYTES, .huge_pages = true};
    const struct world world = open_world(config);
    const struct mapping block = block_of(&world, config);
    entreg_handle *crowd = spawn_crowd(&world, world.pool, COUNT);
    const bool has_huge_pages = make_huge_pages(block);
    for (size_t at = 0; at < COUNT; at++) {
        ASSERT_OK(at % SPACING != 0 ? entreg_kill(world.worker, crowd[at]) : ENTREG_OK);
    }
    free(crowd);
    await_recycling(&world, world.pool, 0);
    cr_assert_gt(entreg_pool_trim(world.worker, world.pool), COUNT * BYTES / 2);
    const size_t pages = resident_pages(block);
    make_huge_pages(block);
    ASSERT_EQ(resident_pages(block), pages);
    close_world(&world);
    if (!has_huge_pages) {
        cr_skip_test("the system makes no huge pages of 2 MiB on request");
    }
}

Test(trim, returns_0_while_the_pages_are_locked) {
    const entreg_pool_config config = {.capacity = 1000, .payload_size = 256};
    const struct world world = open_world(config);
    const struct mapping block = block_of(&world, config);
    /* AddressSanitizer replaces mlock with a function that does nothing. */
    if (syscall(SYS_mlock, block.memory, block.bytes) != 0) {
        close_world(&world);
        cr_skip_test("the process may not lock that much memory");
    }
    free(spawn_crowd(&world, world.pool, 1000));
    empty_pool(&world);
    const uint64_t touched = pool_stats(world.pool).touched_bytes;
    ASSERT_EQ(entreg_pool_trim(world.worker, world.pool), 0);
    ASSERT_EQ(pool_stats(world.pool).touched_bytes, touched);
    ASSERT_EQ(syscall(SYS_munlock, block.memory, block.bytes), 0);
    cr_assert_gt(entreg_pool_trim(world.worker, world.pool), 0);
    close_world(&world);
}

Test(trim, keeps_every_payload_that_anyone_may_still_read) {
    enum { ALIVE, RESERVED, CORPSE, HELD, POOL_HELD, IN_SECTION, KINDS, SPACING = 300 };
    struct mapping block;
    const struct world world = open_mapped_world_with(
        &block, (entreg_config){.discard = scribble},
        (entreg_pool_config){.payload_size = 200, .holds = true, .max_pool_holds = 1});
    free(spawn_crowd(&world, world.pool, KINDS * SPACING));
    empty_pool(&world);
    entreg_handle handles[KINDS];
    void *payloads[KINDS];
    entreg_pool_hold *hold = NULL;
    for (uint32_t kind = KINDS; kind-- != 0;) {
        ASSERT_OK(entreg_reserve_at(world.worker, world.pool, kind * SPACING + 20, &handles[kind],
                                    &payloads[kind]));
        memset(payloads[kind], 0x11, 200);
    }
    ASSERT_OK(entreg_publish(world.worker, handles[POOL_HELD]));
    ASSERT_OK(entreg_hold_pool(world.worker, world.pool, &hold));
    for (uint32_t kind = 0; kind < KINDS; kind++) {
        if (kind != RESERVED && kind != POOL_HELD) {
            ASSERT_OK(entreg_publish(world.worker, handles[kind]));
        }
    }
    entreg_section section = entreg_enter(world.worker);
    ASSERT_OK(entreg_hold(section, world.pool, handles[HELD], NULL));
    entreg_leave(section);
    ASSERT_EQ(entreg_kill_many(world.worker, &handles[HELD], 2, NULL), 2);
    tempt_recycling(&world);
    section = entreg_enter(add_worker(&world, "reader"));
    ASSERT_OK(entreg_kill(world.worker, handles[IN_SECTION]));
    entreg_pool_set_delay(world.pool, SECOND_NS);
    ASSERT_OK(entreg_kill(world.worker, handles[CORPSE]));
    tempt_recycling(&world);

    cr_assert_gt(entreg_pool_trim(world.worker, world.pool), KINDS * SPACING * 200 / 2);
    for (uint32_t byte = 0; byte < KINDS * 200; byte++) {
        ASSERT_EQ(((const uint8_t *)payloads[byte / 200])[byte % 200], 0x11);
    }
    for (uint32_t count = 0; count < KINDS * SPACING; count++) {
        ASSERT_EQ(value_of(world.worker, world.pool, spawn(world.worker, world.pool)), 0);
    }
    entreg_leave(section);
    ASSERT_OK(entreg_detach(section.worker));
    ASSERT_OK(entreg_drop(world.worker, handles[HELD]));
    ASSERT_OK(entreg_drop_pool(world.worker, hold));
    close_world(&world);
}

Test(trim, after_a_spike_of_two_million_a_second_trim_leaves_under_an_eighth) {
    enum { PEAK = 2000000, SURVIVORS = PEAK / 100, FRAMES = 20 };
    struct mapping block;
    const struct world world =
        open_mapped_world_with(&block, (entreg_config){.discard = discard_pages},
                               (entreg_pool_config){.capacity = 1 << 21, .payload_size = 128});
    entreg_handle *crowd = spawn_crowd(&world, world.pool, PEAK);
    const size_t peak_pages = resident_pages(block);
    uint64_t random = 6;
    for (uint32_t at = 0; at < SURVIVORS; at++) {
        entreg_handle *chosen = &crowd[at + random_below(&random, PEAK - at)];
        const entreg_handle survivor = *chosen;
        *chosen = crowd[at];
        crowd[at] = survivor;
    }
    ASSERT_EQ(entreg_kill_many(world.worker, crowd + SURVIVORS, PEAK - SURVIVORS, NULL),
              PEAK - SURVIVORS);
    await_recycling(&world, world.pool, 0);
    const size_t bytes = entreg_pool_trim(world.worker, world.pool);
    ASSERT_EQ(bytes, discarded_bytes);
    const size_t first_pages = resident_pages(block);

    for (uint32_t frame = 0; frame < FRAMES; frame++) {
        const entreg_section section = entreg_enter(world.worker);
        for (uint32_t at = frame; at < SURVIVORS; at += FRAMES) {
            ASSERT_OK(entreg_kill(world.worker, crowd[at]));
            crowd[at] = spawn(world.worker, world.pool);
        }
        entreg_leave(section);
        tick(&world, 1);
        await_recycling(&world, world.pool, 0);
    }
    entreg_pool_trim(world.worker, world.pool);
    const size_t second_pages = resident_pages(block);
    cr_log_info("resident: %.3f of the peak after one trim, and %.3f after the second",
                (double)first_pages / (double)peak_pages,
                (double)second_pages / (double)peak_pages);
    cr_assert_lt(8 * second_pages, peak_pages, "%zu of %zu pages", second_pages, peak_pages);
    free(crowd);
    close_world(&world);
}

/* ---- Calls that overlap a trim. The discard makes them, as another thread might just then. ----
 */

static struct {
    struct world world;
    uint32_t calls;
    entreg_status spawning, ticking;
    size_t trimmed;
} rival;

static void overlap(void *context, void *pages, size_t bytes) {
    if (rival.calls++ == 0) {
        rival.trimmed = entreg_pool_trim(rival.world.worker, rival.world.pool);
        rival.ticking = entreg_tick(rival.world.worker, 1);
        const uint64_t value[16] = {77};
        do {
            rival.spawning = entreg_spawn(rival.world.worker, rival.world.pool, value, NULL);
        } while (rival.spawning == ENTREG_OK);
    }
    scribble(context, pages, bytes);
}

Test(trim, a_spawn_in_the_middle_of_one_is_never_wiped_and_never_finds_the_pool_full) {
    enum { CAPACITY = 10000 };
    for (uint32_t lanes = 0; lanes <= 1; lanes++) {
        struct mapping block;
        const struct world world = open_mapped_world_with(
            &block, (entreg_config){.discard = overlap, .lanes = lanes},
            (entreg_pool_config){
                .capacity = CAPACITY, .payload_size = 128, .lane_quota = lanes * CAPACITY});
        free(spawn_crowd(&world, world.pool, CAPACITY));
        ASSERT_OK(lanes != 0 ? entreg_set_quota(world.pool, 0, 100) : ENTREG_OK);
        empty_pool(&world);
        rival.world = world;
        rival.calls = 0;
        entreg_worker *trimmer = add_worker(&world, "trimmer");
        cr_assert_gt(entreg_pool_trim(trimmer, world.pool), 0);
        ASSERT_EQ(rival.trimmed, 0);
        ASSERT_STATUS(rival.ticking, lanes != 0 ? ENTREG_BUSY : ENTREG_OK);
        ASSERT_STATUS(rival.spawning, ENTREG_WAITING);

        const entreg_pool_stats stats = pool_stats(world.pool);
        cr_assert_geq(stats.alive, lanes != 0 ? 100 : CAPACITY / 2);
        for (uint32_t index = 0; index < CAPACITY; index++) {
            const entreg_handle handle = entreg_handle_at(world.pool, index);
            ASSERT_EQ(!handle || value_of(world.worker, world.pool, handle) == 77, true);
        }
        free(lanes != 0 ? NULL : spawn_crowd(&world, world.pool, stats.free));
        ASSERT_OK(entreg_detach(trimmer));
        close_world(&world);
    }
}
