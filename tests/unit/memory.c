/* Allocators that fail or are dirty, and how much memory a pool takes. */
#include "features.h"

#include "common/random.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

enum { KIB = 1024, MIB = 1024 * KIB };

/* ---- An allocator that keeps books ---- */

struct heap {
    uint32_t calls;
    uint32_t failing_call; /* from 1 */
    int filler;            /* what fresh blocks are full of */
    uint64_t books;        /* a sum over the blocks that are out, of address, size and alignment */
    size_t last_bytes;
};

static uint64_t entry_for(const void *block, size_t bytes, size_t alignment) {
    return random_mix((uintptr_t)block ^ random_mix(bytes ^ random_mix(alignment)));
}

static void *heap_allocate(void *context, size_t bytes, size_t alignment) {
    struct heap *heap = context;
    void *block;
    heap->last_bytes = bytes;
    if (++heap->calls == heap->failing_call || posix_memalign(&block, alignment, bytes) != 0) {
        return NULL;
    }
    heap->books += entry_for(block, bytes, alignment);
    return memset(block, heap->filler, bytes);
}

static void heap_release(void *context, void *block, size_t bytes, size_t alignment) {
    struct heap *heap = context;
    heap->books -= entry_for(block, bytes, alignment);
    /* As an arena would: under AddressSanitizer this finds poison that was left behind. */
    for (volatile char *byte = block; byte < (char *)block + bytes; byte += 8) {
        *byte = 0;
    }
    free(block);
}

static entreg_allocator allocator_on(struct heap *heap) {
    return (entreg_allocator){heap_allocate, heap_release, heap, false};
}

Test(allocator, each_allocation_may_fail_with_nothing_changed_or_leaked) {
    for (uint32_t failing_call = 1; failing_call <= 4; failing_call++) {
        struct heap heap = {.failing_call = failing_call};
        entreg_allocator allocator = allocator_on(&heap);
        const entreg_config config = {.reclaimer = reclaimer_under_test(), .allocator = &allocator};
        entreg_registry *registry = (entreg_registry *)&heap;
        if (failing_call == 1) {
            ASSERT_STATUS(entreg_create(&config, &registry), ENTREG_NO_MEMORY);
            cr_assert_null(registry);
        }
        ASSERT_OK(entreg_create(&config, &registry));
        allocator = (entreg_allocator){0}; /* it was copied */

        for (uint32_t tag = 1; tag <= 3; tag++) {
            const entreg_pool_config pool_config = {
                .tag = tag == 2 ? tag : 0, .capacity = 100, .holds = true, .max_loaded_zones = 4};
            entreg_pool *pool = (entreg_pool *)&heap;
            if (failing_call == tag + 1) {
                ASSERT_STATUS(entreg_pool_create(registry, &pool_config, &pool), ENTREG_NO_MEMORY);
                cr_assert(!pool && !entreg_pool_of(registry, tag));
            }
            ASSERT_OK(entreg_pool_create(registry, &pool_config, &pool));
            cr_assert_eq(entreg_pool_of(registry, tag), pool);
        }
        ASSERT_OK(entreg_destroy(registry));
        ASSERT_EQ(heap.calls, 5);
        ASSERT_EQ(heap.books, 0);
    }
}

/** A world whose slot 0 has used 12 of its 15 generations, and whose slot 1 is unused. */
static struct world open_worn_world(const entreg_allocator *allocator, entreg_pool_config config) {
    const struct world world = open_world_with((entreg_config){.allocator = allocator}, config);
    ASSERT_OK(entreg_reserve_exact(world.worker, forge_handle(1, 0, 12), NULL));
    return world;
}

Test(allocator, with_no_memory_for_a_worn_tag_the_next_pool_starts_above_the_highest_generation) {
    const entreg_pool_config config = {.capacity = 2, .generation_bits = 4};
    for (uint32_t fails = 0; fails < 2; fails++) {
        struct heap heap = {.filler = 0xa5};
        const entreg_allocator allocator = allocator_on(&heap);
        const struct world world = open_worn_world(&allocator, config);
        heap.failing_call = heap.calls + fails;
        ASSERT_OK(entreg_pool_destroy(world.pool));
        entreg_pool *pool = add_pool(&world, config);
        ASSERT_EQ(spawn(world.worker, pool), forge_handle(1, 0, 13));
        ASSERT_EQ(spawn(world.worker, pool), forge_handle(1, 1, fails ? 13 : 1));
        close_world(&world);
        ASSERT_EQ(heap.books, 0);
    }
}

Test(allocator, a_worn_tag_stays_safe_whichever_later_allocation_fails) {
    const entreg_pool_config large = {.tag = 1, .capacity = 100, .generation_bits = 4};
    const entreg_pool_config small = {.tag = 1, .capacity = 1, .generation_bits = 4};
    for (uint32_t failing_call = 1; failing_call <= 6; failing_call++) {
        struct heap heap = {.filler = 0xa5};
        const entreg_allocator allocator = allocator_on(&heap);
        struct world world = open_worn_world(&allocator, large);
        ASSERT_OK(entreg_reserve_exact(world.worker, forge_handle(1, 99, 14), NULL));
        heap.failing_call = heap.calls + failing_call;
        const entreg_pool_config levels[] = {small, large};
        for (size_t at = 0; at < COUNT_OF(levels); at++) {
            ASSERT_OK(entreg_pool_destroy(world.pool));
            if (entreg_pool_create(world.registry, &levels[at], &world.pool) == ENTREG_NO_MEMORY) {
                world.pool = add_pool(&world, levels[at]);
            }
        }
        entreg_handle handle;
        ASSERT_OK(entreg_reserve_at(world.worker, world.pool, 99, &handle, NULL));
        ASSERT_EQ(handle, forge_handle(1, 99, 15));
        cr_assert_gt(entreg_handle_generation(spawn(world.worker, world.pool)), 12);
        close_world(&world);
        ASSERT_EQ(heap.books, 0);
    }
}

Test(allocator, a_restore_with_no_memory_for_worn_tags_changes_nothing) {
    struct heap heap = {.filler = 0xa5};
    const entreg_allocator allocator = allocator_on(&heap);
    const struct world world = open_world_with((entreg_config){.allocator = &allocator},
                                               (entreg_pool_config){.capacity = 2});
    for (uint32_t tag = 2; tag <= 3; tag++) {
        entreg_pool *pool =
            add_pool(&world, (entreg_pool_config){.tag = tag, .capacity = 2, .generation_bits = 1});
        spawn(world.worker, pool);
        ASSERT_OK(entreg_pool_destroy(pool));
    }
    const struct snapshot snapshot = save_world(&world);
    spawn(world.worker, world.pool);
    const struct snapshot later = save_world(&world);

    const char *problem = NULL;
    uint32_t failures = 0;
    for (;; failures++) {
        heap.failing_call = heap.calls + 1 + failures;
        const entreg_status status =
            entreg_restore(world.worker, snapshot.bytes, snapshot.size, &problem);
        if (status == ENTREG_OK) {
            break;
        }
        ASSERT_STATUS(status, ENTREG_NO_MEMORY);
        cr_assert(problem && saves_as(&world, later));
    }
    cr_assert(failures != 0 && saves_as(&world, snapshot));
    free(snapshot.bytes);
    free(later.bytes);
    close_world(&world);
    ASSERT_EQ(heap.books, 0);
}

static void act_on(const struct world *world, entreg_handle *handle, uint64_t *random) {
    entreg_worker *worker = world->worker;
    const entreg_section section = entreg_enter(worker);
    const uint32_t action = random_below(random, 6);
    void *payload;
    if (!entreg_is_alive(world->pool, *handle)) {
        if (entreg_reserve(worker, world->pool, handle, &payload) == ENTREG_OK) {
            ASSERT_EQ(*(const uint64_t *)payload, 0);
            ASSERT_OK(entreg_publish_into(worker, *handle, action));
        }
    } else if (action < 2) {
        ASSERT_OK((action == 0 ? entreg_kill : entreg_kill_at_tick)(worker, *handle));
    } else if (action < 5) {
        ASSERT_OK(entreg_move(worker, *handle, random_below(random, 100)));
    } else if (world->deterministic) {
        ASSERT_OK(entreg_claim_kill(worker, *handle, action));
    } else {
        ASSERT_OK(entreg_hold(section, world->pool, *handle, NULL));
        ASSERT_OK(entreg_drop(worker, *handle));
    }
    entreg_leave(section);
}

/** Plays a few frames with every feature on, rolls back, and returns a hash of the snapshot. */
static uint64_t play_on_memory_full_of(int filler, uint32_t lanes) {
    struct heap heap = {.filler = filler};
    const entreg_allocator allocator = allocator_on(&heap);
    const struct world world = open_world_with(
        (entreg_config){.allocator = &allocator, .lanes = lanes, .lag_ticks = lanes},
        (entreg_pool_config){.capacity = 1500,
                             .payload_size = 12,
                             .reuse_delay_ns = 2,
                             .min_free = 10,
                             .fixed_slots = 3,
                             .max_loaded_zones = 4,
                             .huge_pages = true,
                             .holds = lanes == 0,
                             .on_claim = lanes ? claim_nothing : NULL});
    ASSERT_OK(entreg_zone_load(world.pool, 1));
    entreg_handle handles[400] = {0};
    uint64_t random = 3;
    for (uint32_t frame = 0; frame < 8; frame++) {
        for (size_t at = 0; at < COUNT_OF(handles); at++) {
            act_on(&world, &handles[at], &random);
        }
        tick(&world, 1);
        if (!world.deterministic) {
            await_recycling(&world, world.pool, pool_stats(world.pool).corpses);
        }
    }
    static unsigned char snapshot[256 * KIB];
    size_t size;
    ASSERT_OK(entreg_save(world.worker, snapshot, sizeof snapshot, &size, NULL));
    uint64_t hash = entreg_hash(world.registry);
    ASSERT_OK(entreg_restore(world.worker, snapshot, size, NULL));
    ASSERT_EQ(entreg_hash(world.registry), hash);
    close_world(&world);
    ASSERT_EQ(heap.calls, 2); /* the registry and the pool: no later call allocates */
    ASSERT_EQ(heap.books, 0);
    for (size_t at = 0; at < size; at++) {
        hash = random_mix(hash ^ snapshot[at]);
    }
    return hash;
}

Test(allocator, dirty_memory_makes_no_difference_with_every_feature_on) {
    for (uint32_t lanes = 0; lanes <= 2; lanes += 2) {
        const uint64_t clean = play_on_memory_full_of(0, lanes);
        ASSERT_EQ(play_on_memory_full_of(0xff, lanes), clean);
        ASSERT_EQ(play_on_memory_full_of(0x01, lanes), clean);
    }
}

/** The size of a pool's block, which is asked for and refused. */
static size_t bytes_for(uint32_t lanes, entreg_pool_config config) {
    struct heap heap = {.failing_call = 2};
    const entreg_allocator allocator = allocator_on(&heap);
    entreg_registry *registry;
    entreg_pool *pool;
    ASSERT_OK(entreg_create(&(entreg_config){.allocator = &allocator, .lanes = lanes}, &registry));
    ASSERT_STATUS(entreg_pool_create(registry, &config, &pool), ENTREG_NO_MEMORY);
    ASSERT_OK(entreg_destroy(registry));
    return heap.last_bytes;
}

Test(memory, bookkeeping_is_at_most_14_bytes_a_slot_and_3_kib_a_worker) {
    for (uint32_t capacity = 4096; capacity <= ENTREG_MAX_CAPACITY; capacity *= 4) {
        const size_t bytes =
            bytes_for(0, (entreg_pool_config){.capacity = capacity, .payload_size = 64});
        cr_assert_leq(bytes, (size_t)(64 + 14) * capacity + 3 * KIB * 256, "%zu bytes for %u",
                      bytes, capacity);
    }
}

Test(memory, a_small_pool_takes_about_a_kib_for_each_worker) {
    cr_assert_leq(bytes_for(0, (entreg_pool_config){.capacity = 64}), 280 * KIB);
}

Test(memory, a_feature_costs_memory_only_where_it_is_switched_on) {
    const size_t slots = 1 << 20;
    const size_t plain = bytes_for(0, (entreg_pool_config){0});
    cr_assert_geq(bytes_for(0, (entreg_pool_config){.holds = true}), plain + 2 * slots);
    cr_assert_geq(bytes_for(0, (entreg_pool_config){.max_loaded_zones = 1}), plain + 8 * slots);
    cr_assert_geq(bytes_for(1, (entreg_pool_config){.on_claim = claim_nothing}),
                  bytes_for(1, (entreg_pool_config){0}) + 8 * slots);
    cr_assert_gt(bytes_for(1, (entreg_pool_config){0}), plain);
    cr_assert_geq(bytes_for(0, (entreg_pool_config){.journal = true}), plain + 16 * slots);
    cr_assert_geq(bytes_for(0, (entreg_pool_config){.parents = true}), plain + 16 * slots);
    cr_assert_geq(bytes_for(0, (entreg_pool_config){.max_pool_holds = 1}), plain + slots / 8);
    const entreg_column column = {.name = "flags", .size = 1};
    cr_assert_geq(bytes_for(0, (entreg_pool_config){.columns = &column, .column_count = 1}),
                  plain + slots);
    ASSERT_EQ(bytes_for(0, (entreg_pool_config){.reuse_delay_ns = 1, .fixed_slots = 9}), plain);
}

Test(memory, the_largest_sizes_do_not_overflow) {
    const entreg_pool_config largest = {.capacity = ENTREG_MAX_CAPACITY, .payload_size = 1 << 24};
    cr_assert_gt(bytes_for(0, largest), UINT64_C(1) << 50);
}

/* ---- The system's memory ---- */

static size_t address_space_bytes(void) {
    char line[200] = "";
    FILE *statm = fopen("/proc/self/statm", "r");
    cr_assert(statm && fgets(line, sizeof line, statm) && fclose(statm) == 0);
    return strtoul(line, NULL, 10) * page_bytes();
}

Test(memory, under_an_address_space_cap_a_large_pool_is_a_status) {
    const struct world world = open_world((entreg_pool_config){.capacity = 1});
    struct rlimit before;
    ASSERT_EQ(getrlimit(RLIMIT_AS, &before), 0);
    const struct rlimit cap = {address_space_bytes() + 256 * MIB, before.rlim_max};
    ASSERT_EQ(setrlimit(RLIMIT_AS, &cap), 0);

    entreg_pool *pool;
    const entreg_pool_config large = {.capacity = ENTREG_MAX_CAPACITY};
    ASSERT_STATUS(entreg_pool_create(world.registry, &large, &pool), ENTREG_NO_MEMORY);
    for (uint32_t round = 0; round < 10; round++) { /* far past the cap, if any were kept */
        pool = add_pool(&world, (entreg_pool_config){.payload_size = 64});
        ASSERT_EQ(entreg_handle_tag(spawn(world.worker, pool)), 2);
        ASSERT_OK(entreg_pool_destroy(pool));
    }
    ASSERT_EQ(setrlimit(RLIMIT_AS, &before), 0);
    close_world(&world);
}

/** Of a pool on the default allocator, whose block begins with the pool itself. */
static size_t resident_bytes(entreg_pool *pool, entreg_pool_config config) {
    return resident_pages((struct mapping){pool, bytes_for(0, config)}) * page_bytes();
}

Test(memory, the_largest_pool_takes_under_a_mib_while_empty) {
    const entreg_pool_config config = {.capacity = ENTREG_MAX_CAPACITY, .payload_size = 64};
    const struct world world = open_world(config);
    tempt_recycling(&world);
    ASSERT_STATS(world.pool, .free = ENTREG_MAX_CAPACITY);
    const size_t bytes = resident_bytes(world.pool, config);
    cr_assert(bytes > 0 && bytes < MIB, "%zu bytes", bytes);
    close_world(&world);
}

Test(memory, prefault_touches_it_all_and_huge_pages_are_harmless) {
    const entreg_pool_config config = {
        .capacity = 50000, .payload_size = 64, .prefault = true, .huge_pages = true};
    const struct world world = open_world(config);
    cr_assert_geq(resident_bytes(world.pool, config), bytes_for(0, config));
    ASSERT_EQ(value_of(world.worker, world.pool, spawn(world.worker, world.pool)), 0);
    close_world(&world);
}

enum { POPULATION = 65536, PAYLOAD_BYTES = 64 };

enum migration {
    /* In each frame one worker replaces a share of the population; then the next one does. */
    RANDOM_VICTIMS,
    OLDEST_VICTIMS,
    /* All workers do at once, in turns of a few entities. */
    ALL_AT_ONCE,
    MIGRATIONS
};

static void assert_migration_is_compact(uint32_t worker_count, enum migration migration) {
    enum { FRAMES = 32, SHARE = POPULATION / 16 };
    static entreg_handle handles[POPULATION];
    const entreg_pool_config config = {.payload_size = PAYLOAD_BYTES};
    const struct world world = open_world(config);
    entreg_worker *workers[64];
    for (uint32_t at = 0; at < worker_count; at++) {
        workers[at] = add_worker(&world, NULL);
    }
    for (uint32_t at = 0; at < POPULATION; at++) {
        handles[at] = spawn(workers[migration == ALL_AT_ONCE ? at % worker_count : 0], world.pool);
    }
    uint64_t random = 4;
    for (uint32_t turn = 0; turn < FRAMES * SHARE; turn += 16) {
        const uint32_t mover = migration == ALL_AT_ONCE ? turn / 16 : turn / (SHARE / 2);
        entreg_worker *worker = workers[mover % worker_count];
        const entreg_section section = entreg_enter(worker);
        for (uint32_t at = turn; at < turn + 16; at++) {
            entreg_handle *victim =
                &handles[migration == OLDEST_VICTIMS ? at % POPULATION
                                                     : random_below(&random, POPULATION)];
            ASSERT_OK(entreg_kill(worker, *victim));
            *victim = spawn(worker, world.pool);
        }
        entreg_leave(section);
        if ((turn + 16) % SHARE == 0) {
            await_recycling(&world, world.pool, 0);
        }
    }
    const double ratio =
        (double)resident_bytes(world.pool, config) / ((POPULATION + SHARE) * PAYLOAD_BYTES);
    cr_log_info("%u workers, migration %d: %.3f times the payloads", worker_count, migration,
                ratio);
    cr_assert(ratio > 1 && ratio <= 1.4, "%u workers, migration %d: %.3f times the payloads",
              worker_count, migration, ratio);
    for (uint32_t at = 0; at < worker_count; at++) {
        ASSERT_OK(entreg_detach(workers[at]));
    }
    close_world(&world);
}

Test(memory, at_most_1_4_times_the_peaks_payloads_is_resident_however_the_population_moves) {
    for (enum migration migration = 0; migration < MIGRATIONS; migration++) {
        assert_migration_is_compact(2, migration);
        assert_migration_is_compact(64, migration);
    }
}
