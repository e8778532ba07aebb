/* Columns, and passes that take 64 slots at a time. */
#include "features.h"

#include "common/random.h"

#include <stdlib.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

static const entreg_column columns[] = {{.name = "flags", .size = 1},
                                        {.name = "position", .size = 12},
                                        {.name = "score", .size = 8},
                                        {.name = "page", .size = 4096, .align = 4096}};

enum { SCORE = 2 };

static entreg_pool_config with_columns(entreg_pool_config config) {
    config.columns = columns;
    config.column_count = COUNT_OF(columns);
    return config;
}

static uint8_t *element(const entreg_pool *pool, uint32_t column, entreg_handle handle) {
    return (uint8_t *)entreg_column_data(pool, column) +
           entreg_handle_index(handle) * columns[column].size;
}

static void fill(const entreg_pool *pool, entreg_handle handle, uint8_t value) {
    for (uint32_t column = 0; column < COUNT_OF(columns); column++) {
        memset(element(pool, column, handle), value, columns[column].size);
    }
}

static void assert_filled(const entreg_pool *pool, entreg_handle handle, uint8_t value) {
    for (uint32_t column = 0; column < COUNT_OF(columns); column++) {
        const uint8_t *bytes = element(pool, column, handle);
        ASSERT_EQ(bytes[0], value);
        ASSERT_EQ(memcmp(bytes, bytes + 1, columns[column].size - 1), 0);
    }
}

Test(columns, each_array_is_aligned_and_has_room_for_whole_groups) {
    entreg_column copy[COUNT_OF(columns)];
    memcpy(copy, columns, sizeof copy);
    const struct world world = open_world((entreg_pool_config){
        .capacity = 65, .payload_size = 8, .columns = copy, .column_count = COUNT_OF(copy)});
    memset(copy, 0xff, sizeof copy); /* They were copied. */
    const entreg_handle handle = spawn_value(world.worker, world.pool, 7);
    free(spawn_crowd(&world, world.pool, 64));
    for (uint32_t column = 0; column < COUNT_OF(columns); column++) {
        void *data = entreg_column_data(world.pool, column);
        ASSERT_EQ((uintptr_t)data % (columns[column].align != 0 ? columns[column].align : 64), 0);
        memset(data, (int)column + 1, 128 * columns[column].size);
    }
    for (uint32_t column = 0; column < COUNT_OF(columns); column++) {
        ASSERT_EQ(*element(world.pool, column, handle), column + 1);
        ASSERT_EQ(*element(world.pool, column, forge_handle(1, 127, 1)), column + 1);
    }
    ASSERT_EQ(value_of(world.worker, world.pool, handle), 7);
    cr_assert_null(entreg_column_data(world.pool, COUNT_OF(columns)));
    cr_assert_null(entreg_column_data(world.pool, UINT32_MAX));
    cr_assert_null(entreg_column_data(add_pool(&world, (entreg_pool_config){.capacity = 1}), 0));
    cr_assert_null(entreg_column_data(NULL, 0));
    close_world(&world);
}

Test(columns, an_element_is_zeroed_for_each_new_entity_however_it_gets_its_slot) {
    for (uint32_t lanes = 0; lanes <= 1; lanes++) {
        const struct world world = open_world_with(
            (entreg_config){.lanes = lanes, .lag_ticks = lanes},
            with_columns((entreg_pool_config){
                .capacity = 6, .payload_size = 8, .fixed_slots = 2, .lane_quota = 4 * lanes}));
        for (uint32_t round = 1; round <= 4; round++) {
            const entreg_section section = entreg_enter(world.worker);
            entreg_handle handles[6] = {forge_handle(1, 1, round)};
            ASSERT_OK(entreg_reserve_exact(world.worker, handles[0], NULL));
            ASSERT_OK(entreg_reserve_at(world.worker, world.pool, 0, &handles[1], NULL));
            ASSERT_OK(entreg_reserve(world.worker, world.pool, &handles[2], NULL));
            handles[3] = spawn_value(world.worker, world.pool, 9);
            ASSERT_OK(entreg_spawn_many(world.worker, world.pool, NULL, 2, &handles[4]));
            for (size_t at = 0; at < COUNT_OF(handles); at++) {
                assert_filled(world.pool, handles[at], 0);
                fill(world.pool, handles[at], 0xab);
                if (at < 3) {
                    ASSERT_OK(entreg_publish(world.worker, handles[at]));
                }
                assert_filled(world.pool, handles[at], 0xab);
                ASSERT_OK(entreg_kill(world.worker, handles[at]));
            }
            entreg_leave(section);
            await_recycling(&world, world.pool, 0);
        }
        close_world(&world);
    }
}

static void check_filled(entreg_worker *worker, entreg_handle handle, void *payload,
                         void *context) {
    (void)worker, (void)payload;
    const struct world *world = context;
    assert_filled(world->pool, handle, 0x5a);
}

Test(columns, an_element_lives_as_long_as_the_payload) {
    struct world world;
    world = open_world(with_columns((entreg_pool_config){.capacity = 1,
                                                         .reuse_delay_ns = 5,
                                                         .holds = true,
                                                         .finalize = check_filled,
                                                         .context = &world}));
    const entreg_handle handle = spawn(world.worker, world.pool);
    fill(world.pool, handle, 0x5a);
    const entreg_section section = entreg_enter(world.worker);
    ASSERT_OK(entreg_hold(section, world.pool, handle, NULL));
    entreg_leave(section);
    ASSERT_OK(entreg_kill(world.worker, handle));
    for (uint32_t frame = 0; frame < 10; frame++) {
        tick(&world, 1);
        entreg_pool_trim(world.worker, world.pool);
        assert_filled(world.pool, handle, 0x5a);
    }
    ASSERT_OK(entreg_drop(world.worker, handle));
    await_recycling(&world, world.pool, 0);
    close_world(&world);
}

#ifdef __SANITIZE_ADDRESS__
Test(columns, a_free_slots_element_is_poisoned) {
    const struct world world = open_world(with_columns((entreg_pool_config){.capacity = 1}));
    for (uint32_t round = 0; round < 3; round++) {
        const entreg_handle handle = spawn(world.worker, world.pool);
        ASSERT_OK(entreg_kill(world.worker, handle));
        cr_assert_not(__asan_address_is_poisoned(element(world.pool, SCORE, handle)));
        await_recycling(&world, world.pool, 0);
        entreg_pool_trim(world.worker, round == 1 ? world.pool : NULL);
        cr_assert(__asan_address_is_poisoned(element(world.pool, SCORE, handle)));
        cr_assert(__asan_address_is_poisoned(element(world.pool, SCORE + 1, handle)));
    }
    close_world(&world);
}
#endif

Test(columns, are_touched_on_demand) {
    struct mapping block;
    const struct world world =
        open_mapped_world(&block, with_columns((entreg_pool_config){.capacity = 1 << 16}));
    spawn(world.worker, world.pool);
    cr_assert_lt(resident_pages(block), 40);
    close_world(&world);
}

/* ---- Groups ---- */

static void assert_groups_match_slots(const struct world *world, uint32_t first, uint32_t end) {
    const entreg_section section = entreg_enter(world->worker);
    entreg_iter by_slot = entreg_iterate(section, world->pool, first, end);
    entreg_iter by_group = by_slot;
    entreg_group group;
    for (uint32_t least = 0; entreg_next_group(&by_group, &group); least = group.first + 64) {
        ASSERT_EQ(group.live != 0 && group.first % 64 == 0 && group.first >= least, true);
        for (uint32_t bit = 0; bit < 64; bit++) {
            if (group.live >> bit & 1) {
                ASSERT_EQ(entreg_next(&by_slot), true);
                ASSERT_EQ(entreg_handle_index(by_slot.handle), group.first + bit);
            }
        }
    }
    ASSERT_EQ(entreg_next(&by_slot) || entreg_next_group(&by_group, &group), false);
    entreg_leave(section);
}

Test(groups, have_exactly_the_slots_that_resolve_in_any_range_of_any_pool) {
    static const uint32_t capacities[] = {1, 63, 64, 65, 1000, 1 << 22, ENTREG_MAX_CAPACITY};
    uint64_t random = 1;
    for (size_t at = 0; at < COUNT_OF(capacities); at++) {
        const uint32_t capacity = capacities[at];
        const struct world world =
            open_world((entreg_pool_config){.capacity = capacity, .reuse_delay_ns = at % 2});
        const uint32_t base = capacity > 2000 ? capacity - 2000 : 0;
        for (uint32_t index = base; index < capacity; index++) {
            /* Some groups hold only entities that do not resolve. */
            const uint32_t fate = random_below(&random, index / 64 % 4 == 2 ? 3 : 6);
            entreg_handle handle;
            ASSERT_OK(entreg_reserve_at(world.worker, world.pool, index, &handle, NULL));
            if (fate != 0) {
                ASSERT_OK((fate == 1 ? entreg_cancel : entreg_publish)(world.worker, handle));
            }
            if (fate == 2 || fate == 3) {
                ASSERT_OK((fate == 2 ? entreg_kill : entreg_kill_at_tick)(world.worker, handle));
            }
        }
        assert_groups_match_slots(&world, 0, UINT32_MAX);
        assert_groups_match_slots(&world, UINT32_MAX, UINT32_MAX);
        for (uint32_t round = 0; round < 100; round++) {
            assert_groups_match_slots(&world, base + random_below(&random, capacity - base + 2),
                                      base + random_below(&random, capacity - base + 70));
        }
        close_world(&world);
    }
}

Test(groups, the_dead_do_not_resolve_under_any_tag_if_their_slots_differ_only_in_high_bits) {
    enum { FAR = 1 << 22 };
    struct world world = open_world((entreg_pool_config){.capacity = 1});
    ASSERT_OK(entreg_pool_destroy(world.pool));
    for (uint32_t tag = 1; tag <= 64; tag++) {
        world.pool = add_pool(&world, (entreg_pool_config){.tag = tag, .capacity = 2 * FAR});
        entreg_handle pair[2];
        for (uint32_t at = 0; at < 2; at++) {
            ASSERT_OK(entreg_reserve_at(world.worker, world.pool, at * FAR, &pair[at], NULL));
            ASSERT_OK(entreg_publish(world.worker, pair[at]));
        }
        ASSERT_EQ(entreg_kill_many(world.worker, pair, 2, NULL), 2);
        assert_groups_match_slots(&world, 0, UINT32_MAX);
        ASSERT_OK(entreg_pool_destroy(world.pool));
    }
    close_world(&world);
}

Test(groups, a_pass_over_a_zone_or_with_no_output_has_none) {
    const struct world world =
        open_world((entreg_pool_config){.capacity = 8, .max_loaded_zones = 1});
    spawn_into(&world, 4);
    ASSERT_OK(entreg_zone_load(world.pool, 4));
    tick(&world, 1);
    const entreg_section section = entreg_enter(world.worker);
    entreg_group group;
    entreg_iter iter = entreg_iterate_zone(section, world.pool, 4);
    cr_assert_not(entreg_next_group(&iter, &group));
    iter = entreg_iterate(section, world.pool, 0, UINT32_MAX);
    cr_assert(!entreg_next_group(&iter, NULL) && !entreg_next_group(NULL, &group));
    cr_assert(entreg_next_group(&iter, &group) && group.live == 1);
    entreg_leave(section);
    close_world(&world);
}
