/* A handle never names a second entity: generations, tags, and handles from elsewhere. */
#include "harness.h"

#include "common/random.h"

Test(handles, fields_lie_in_the_documented_bits) {
    const entreg_handle handle = UINT64_C(5) << 36 | UINT64_C(77) << 10 | 3;
    ASSERT_EQ(entreg_handle_tag(handle), 3);
    ASSERT_EQ(entreg_handle_index(handle), 77);
    ASSERT_EQ(entreg_handle_generation(handle), 5);
    ASSERT_EQ(entreg_handle_tag(UINT64_MAX), ENTREG_MAX_TAG);
    ASSERT_EQ(entreg_handle_index(UINT64_MAX), ENTREG_MAX_CAPACITY - 1);
    ASSERT_EQ(entreg_handle_generation(UINT64_MAX), (1 << 27) - 1);
}

Test(handles, stale_handle_misses_after_reuse) {
    const struct world world = open_world((entreg_pool_config){.capacity = 1, .payload_size = 8});
    const entreg_handle old = spawn_value(world.worker, world.pool, 1);
    ASSERT_EQ(old, forge_handle(1, 0, 1));
    ASSERT_OK(entreg_kill(world.worker, old));
    await_recycling(&world, world.pool, 0);
    const entreg_handle young = spawn_value(world.worker, world.pool, 2);
    ASSERT_EQ(young, forge_handle(1, 0, 2));

    cr_assert(!resolves(world.worker, world.pool, old));
    cr_assert(!entreg_is_alive(world.pool, old));
    ASSERT_STATUS(entreg_kill(world.worker, old), ENTREG_STALE);
    ASSERT_STATUS(entreg_kill_at_tick(world.worker, old), ENTREG_STALE);
    ASSERT_EQ(value_of(world.worker, world.pool, young), 2);
    close_world(&world);
}

Test(handles, spent_slots_retire_and_no_handle_repeats) {
    enum { CAPACITY = 130, GENERATIONS = 7 };
    const struct world world =
        open_world((entreg_pool_config){.capacity = CAPACITY, .generation_bits = 3});
    entreg_handle issued[GENERATIONS * CAPACITY];
    for (size_t first = 0; first < COUNT_OF(issued); first += CAPACITY) {
        ASSERT_STATS(world.pool, .free = CAPACITY);
        ASSERT_OK(entreg_spawn_many(world.worker, world.pool, NULL, CAPACITY, issued + first));
        ASSERT_OK(entreg_pool_clear(world.worker, world.pool));
        await_recycling(&world, world.pool, 0);
    }
    ASSERT_STATS(world.pool, .retired = CAPACITY);
    ASSERT_STATUS(entreg_spawn(world.worker, world.pool, NULL, NULL), ENTREG_FULL);
    cr_assert(all_differ(issued, COUNT_OF(issued)));
    ASSERT_EQ(issued[0], forge_handle(1, 0, 1));
    ASSERT_EQ(issued[COUNT_OF(issued) - 1], forge_handle(1, CAPACITY - 1, GENERATIONS));
    ASSERT_EQ(entreg_state_of(world.registry, issued[COUNT_OF(issued) - 1]), ENTREG_STATE_DEAD);
    close_world(&world);
}

Test(handles, cancels_spend_generations_too) {
    const struct world world =
        open_world((entreg_pool_config){.capacity = 1, .generation_bits = 2});
    entreg_handle handle;
    for (uint32_t generation = 1; generation <= 3; generation++) {
        ASSERT_OK(entreg_reserve(world.worker, world.pool, &handle, NULL));
        ASSERT_EQ(entreg_handle_generation(handle), generation);
        ASSERT_OK(entreg_cancel(world.worker, handle));
    }
    ASSERT_STATUS(entreg_reserve(world.worker, world.pool, &handle, NULL), ENTREG_FULL);
    ASSERT_STATS(world.pool, .retired = 1);
    close_world(&world);
}

Test(handles, the_last_of_the_default_generations_does_not_wrap) {
    const struct world world = open_world((entreg_pool_config){.capacity = 1});
    const entreg_handle last_but_one = forge_handle(1, 0, (1 << 27) - 2);
    ASSERT_OK(entreg_reserve_exact(world.worker, last_but_one, NULL));
    ASSERT_OK(entreg_cancel(world.worker, last_but_one));
    const entreg_handle last = spawn(world.worker, world.pool);
    ASSERT_EQ(last, forge_handle(1, 0, (1 << 27) - 1));
    ASSERT_OK(entreg_kill_at_tick(world.worker, last));
    cr_assert(resolves(world.worker, world.pool, last));
    tick(&world, 0);
    await_recycling(&world, world.pool, 0);
    ASSERT_STATS(world.pool, .retired = 1);
    close_world(&world);
}

Test(handles, another_registry_with_other_tags_refuses_them) {
    const struct world here = open_world((entreg_pool_config){.tag = 1, .capacity = 4});
    const struct world there = open_world((entreg_pool_config){.tag = 2, .capacity = 4});
    const entreg_handle native = spawn(here.worker, here.pool);
    const entreg_handle foreign = spawn(there.worker, there.pool);
    ASSERT_EQ(foreign >> 10, native >> 10);

    cr_assert(!resolves(here.worker, here.pool, foreign));
    cr_assert_null(entreg_pool_of(here.registry, foreign));
    ASSERT_EQ(entreg_state_of(here.registry, foreign), ENTREG_STATE_FOREIGN);
    ASSERT_STATUS(entreg_kill(here.worker, foreign), ENTREG_STALE);
    cr_assert(entreg_is_alive(here.pool, native) && entreg_is_alive(there.pool, foreign));
    close_world(&here);
    close_world(&there);
}

Test(handles, a_sibling_pool_refuses_them) {
    const struct world world = open_world((entreg_pool_config){.capacity = 4});
    entreg_pool *sibling = add_pool(&world, (entreg_pool_config){.capacity = 4});
    const entreg_handle first = spawn(world.worker, world.pool);
    const entreg_handle second = spawn(world.worker, sibling);
    cr_assert(!resolves(world.worker, sibling, first) && !entreg_is_alive(world.pool, second));
    cr_assert_eq(entreg_pool_of(world.registry, first), world.pool);
    cr_assert_eq(entreg_pool_of(world.registry, second), sibling);
    cr_assert_null(entreg_pool_of(world.registry, ENTREG_NULL));
    close_world(&world);
}

Test(handles, state_is_about_that_generation_and_not_the_latest) {
    const struct world world = open_world((entreg_pool_config){.capacity = 1});
    entreg_handle lives[3];
    for (size_t life = 0; life < 3; life++) {
        lives[life] = spawn(world.worker, world.pool);
        ASSERT_OK(entreg_kill(world.worker, lives[life]));
        await_recycling(&world, world.pool, 0);
    }
    ASSERT_EQ(entreg_state_of(world.registry, lives[0]), ENTREG_STATE_RECYCLED);
    ASSERT_EQ(entreg_state_of(world.registry, lives[1]), ENTREG_STATE_RECYCLED);
    ASSERT_EQ(entreg_state_of(world.registry, lives[2]), ENTREG_STATE_DEAD);
    ASSERT_EQ(entreg_state_of(world.registry, forge_handle(1, 0, 4)), ENTREG_STATE_FOREIGN);
    ASSERT_EQ(entreg_state_of(world.registry, forge_handle(1, 0, 0)), ENTREG_STATE_FOREIGN);
    ASSERT_EQ(entreg_state_of(world.registry, ENTREG_NULL), ENTREG_STATE_NULL);
    close_world(&world);
}

static entreg_handle through_a_double(entreg_handle handle) {
    const volatile double number = (double)handle;
    return (entreg_handle)number;
}

static entreg_handle spawn_exactly(const struct world *world, entreg_handle handle) {
    ASSERT_OK(entreg_reserve_exact(world->worker, handle, NULL));
    ASSERT_OK(entreg_publish(world->worker, handle));
    return handle;
}

Test(handles, with_17_generation_bits_the_largest_is_exact_in_a_double) {
    const struct world world = open_world((entreg_pool_config){
        .tag = ENTREG_MAX_TAG, .capacity = ENTREG_MAX_CAPACITY, .generation_bits = 17});
    const uint32_t index = ENTREG_MAX_CAPACITY - 1;
    ASSERT_STATUS(
        entreg_reserve_exact(world.worker, forge_handle(ENTREG_MAX_TAG, index, 1 << 17), NULL),
        ENTREG_INVALID);
    const entreg_handle largest =
        spawn_exactly(&world, forge_handle(ENTREG_MAX_TAG, index, (1 << 17) - 1));
    ASSERT_EQ(through_a_double(largest), largest);
    cr_assert(resolves(world.worker, world.pool, largest));
    ASSERT_OK(entreg_kill(world.worker, largest));
    await_recycling(&world, world.pool, 0);
    close_world(&world);
}

Test(handles, a_rounded_handle_never_resolves_in_its_own_pool) {
    const struct world world = open_world((entreg_pool_config){.tag = 7, .capacity = 1});
    const uint32_t tags[] = {1, 2, 256, 511, 512, 513, 1023};
    size_t misses = 0;
    for (size_t at = 0; at < COUNT_OF(tags); at++) {
        entreg_pool *pool =
            add_pool(&world, (entreg_pool_config){.tag = tags[at], .capacity = 110});
        /* Ten neighbours to a generation, and each generation loses one bit more. */
        for (uint32_t index = 0; index < 110; index++) {
            spawn_exactly(&world, forge_handle(tags[at], index, UINT32_C(1) << (16 + index / 10)));
        }
        for (uint32_t index = 0; index < 110; index++) {
            const entreg_handle handle = entreg_handle_at(pool, index);
            const entreg_handle rounded = through_a_double(handle);
            ASSERT_EQ(resolves(world.worker, pool, rounded), rounded == handle);
            misses += rounded != handle;
        }
    }
    cr_assert_gt(misses, 0);
    close_world(&world);
}

Test(handles, from_generation_2_to_the_17_a_rounded_handle_can_name_an_entity_of_another_pool) {
    const struct world world = open_world((entreg_pool_config){.tag = 3, .capacity = 1});
    add_pool(&world, (entreg_pool_config){.tag = 4, .capacity = 1});
    const entreg_handle last_exact = forge_handle(3, 0, (1 << 17) - 1);
    ASSERT_EQ(through_a_double(last_exact), last_exact);
    const entreg_handle handle = spawn_exactly(&world, forge_handle(3, 0, 1 << 17));
    ASSERT_EQ(through_a_double(handle), spawn_exactly(&world, forge_handle(4, 0, 1 << 17)));
    close_world(&world);
}

static uint32_t tag_of_new_pool(const struct world *world, entreg_pool_config config) {
    return entreg_handle_tag(spawn(world->worker, add_pool(world, config)));
}

Test(tags, the_default_is_the_lowest_unused_until_none_is_left) {
    const entreg_pool_config tiny = {.capacity = 1};
    const struct world world = open_world_with((entreg_config){.max_workers = 1},
                                               (entreg_pool_config){.tag = 2, .capacity = 1});
    ASSERT_EQ(tag_of_new_pool(&world, tiny), 1);
    for (uint32_t tag = 3; tag <= ENTREG_MAX_TAG; tag++) {
        ASSERT_EQ(tag_of_new_pool(&world, tiny), tag);
    }
    entreg_pool *pool = world.pool;
    ASSERT_STATUS(entreg_pool_create(world.registry, &tiny, &pool), ENTREG_FULL);
    cr_assert_null(pool);

    for (uint32_t tag = 1; tag <= ENTREG_MAX_TAG; tag++) { /* and a tick reaches every one */
        entreg_kill_at_tick(world.worker, forge_handle(tag, 0, 1));
    }
    tick(&world, 0);
    for (uint32_t tag = 1; tag <= ENTREG_MAX_TAG; tag++) {
        await_recycling(&world, entreg_pool_of(world.registry, tag), 0);
        ASSERT_STATS(entreg_pool_of(world.registry, tag), .free = 1);
    }
    ASSERT_OK(entreg_pool_destroy(entreg_pool_of(world.registry, 64)));
    ASSERT_EQ(tag_of_new_pool(&world, tiny), 64);
    close_world(&world);
}

Test(tags, the_next_pool_starts_above_the_generations_of_the_last) {
    enum { POOLS = 6, EACH = 20 };
    const struct world world = open_world((entreg_pool_config){.tag = 9, .capacity = 1});
    entreg_handle issued[POOLS * EACH];
    uint64_t random = 1;
    for (size_t first = 0; first < COUNT_OF(issued); first += EACH) {
        entreg_pool *pool = add_pool(&world, (entreg_pool_config){.capacity = EACH});
        for (size_t at = first; at < first + EACH; at++) {
            ASSERT_OK(entreg_reserve(world.worker, pool, &issued[at], NULL));
            ASSERT_EQ(entreg_handle_tag(issued[at]), 1);
            const uint32_t fate = random_below(&random, 3);
            if (fate != 0) {
                ASSERT_OK((fate == 1 ? entreg_cancel : entreg_publish)(world.worker, issued[at]));
            }
        }
        for (size_t at = 0; at < first; at++) {
            ASSERT_EQ(entreg_state_of(world.registry, issued[at]), ENTREG_STATE_FOREIGN);
        }
        ASSERT_OK(entreg_pool_destroy(pool));
        cr_assert_null(entreg_pool_of(world.registry, issued[first]));
        ASSERT_OK(entreg_pool_destroy(add_pool(&world, (entreg_pool_config){.capacity = 1})));
    }
    cr_assert(all_differ(issued, COUNT_OF(issued)));
    close_world(&world);
}

Test(tags, a_spent_tag_serves_only_pools_with_more_generations) {
    const entreg_pool_config one_life = {.capacity = 1, .generation_bits = 1};
    const struct world world = open_world(one_life);
    spawn(world.worker, world.pool);
    ASSERT_OK(entreg_pool_destroy(world.pool));
    ASSERT_EQ(tag_of_new_pool(&world, one_life), 2);

    entreg_pool_config config = {.tag = 1, .capacity = 1, .generation_bits = 1};
    entreg_pool *pool;
    ASSERT_STATUS(entreg_pool_create(world.registry, &config, &pool), ENTREG_INVALID);
    cr_assert(strstr(entreg_pool_config_problem(world.registry, &config), "generations left"));
    config.generation_bits = 2;
    ASSERT_EQ(spawn(world.worker, add_pool(&world, config)), forge_handle(1, 0, 2));
    close_world(&world);
}
