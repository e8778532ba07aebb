/* Spawn, reserve, publish, cancel and kill, on one thread. */
#include "harness.h"

#include "common/random.h"

static struct ledger ledger;

static entreg_handle reserve(const struct world *world) {
    entreg_handle handle;
    ASSERT_OK(entreg_reserve(world->worker, world->pool, &handle, NULL));
    return handle;
}

static void assert_payload_shape(const struct world *world, size_t size, size_t align) {
    enum { COUNT = 3, LARGEST = 5000 };
    static unsigned char inits[COUNT * LARGEST];
    uint64_t random = size;
    for (size_t at = 0; at < COUNT * size; at++) {
        inits[at] = (unsigned char)random_next(&random);
    }
    entreg_pool *pool = add_pool(
        world,
        (entreg_pool_config){.capacity = COUNT, .payload_size = size, .payload_align = align});
    entreg_handle handles[COUNT];
    ASSERT_OK(entreg_spawn_many(world->worker, pool, inits, COUNT - 1, handles));
    ASSERT_OK(entreg_spawn(world->worker, pool, inits + (COUNT - 1) * size, &handles[COUNT - 1]));
    const entreg_section section = entreg_enter(world->worker);
    for (size_t at = 0; at < COUNT; at++) {
        const void *payload = entreg_resolve(section, pool, handles[at]);
        cr_assert(payload && memcmp(payload, inits + at * size, size) == 0, "size %zu", size);
        ASSERT_EQ((uintptr_t)payload % (align != 0 ? align : _Alignof(max_align_t)), 0);
    }
    entreg_leave(section);
    ASSERT_OK(entreg_pool_destroy(pool));
}

Test(spawn, copies_payloads_of_any_size_to_aligned_places) {
    const struct world world = open_world((entreg_pool_config){.capacity = 1});
    for (size_t size = 0; size <= 136; size++) {
        assert_payload_shape(&world, size, 0);
        assert_payload_shape(&world, size, 1);
    }
    for (size_t align = 2; align <= 4096; align *= 2) {
        assert_payload_shape(&world, 3, align);
        assert_payload_shape(&world, 5000, align);
    }
    close_world(&world);
}

Test(spawn, zeroes_what_the_last_entity_left) {
    const struct world world = open_world((entreg_pool_config){.capacity = 1, .payload_size = 8});
    for (uint32_t way = 0; way < 3; way++) {
        ASSERT_OK(entreg_kill(world.worker, spawn_value(world.worker, world.pool, UINT64_MAX)));
        await_recycling(&world, world.pool, 0);
        entreg_handle handle;
        if (way == 0) {
            handle = spawn(world.worker, world.pool);
        } else if (way == 1) {
            ASSERT_OK(entreg_spawn_many(world.worker, world.pool, NULL, 1, &handle));
        } else {
            handle = reserve(&world);
            ASSERT_OK(entreg_publish(world.worker, handle));
        }
        ASSERT_EQ(value_of(world.worker, world.pool, handle), 0);
        ASSERT_OK(entreg_kill(world.worker, handle));
        await_recycling(&world, world.pool, 0);
    }
    close_world(&world);
}

Test(spawn, gives_every_slot_once_and_then_full) {
    static entreg_handle handles[1600];
    const uint32_t capacities[] = {1, 2, 63, 64, 65, 511, 512, 513, 1600};
    const struct world world = open_world((entreg_pool_config){.capacity = 1});
    entreg_worker *workers[] = {world.worker, add_worker(&world, "b"), add_worker(&world, "c")};
    for (size_t at = 0; at < COUNT_OF(capacities); at++) {
        const uint32_t capacity = capacities[at];
        entreg_pool *pool = add_pool(&world, (entreg_pool_config){.capacity = capacity});
        for (uint32_t slot = 0; slot < capacity; slot++) {
            handles[slot] = spawn(workers[slot % 7 % 3], pool);
        }
        entreg_handle refused = 1;
        ASSERT_STATUS(entreg_spawn(world.worker, pool, NULL, &refused), ENTREG_FULL);
        ASSERT_EQ(refused, ENTREG_NULL);
        ASSERT_STATS(pool, .alive = capacity);
        cr_assert(all_differ(handles, capacity));
        ASSERT_EQ(entreg_handle_index(handles[capacity - 1]), capacity - 1);
    }
    ASSERT_OK(entreg_detach(workers[1]));
    ASSERT_OK(entreg_detach(workers[2]));
    close_world(&world);
}

Test(spawn, finds_the_one_free_slot_wherever_it_is) {
    enum { CAPACITY = 3000 };
    static entreg_handle handles[CAPACITY];
    const struct world world = open_world((entreg_pool_config){.capacity = CAPACITY, .shards = 2});
    entreg_worker *workers[] = {world.worker, add_worker(&world, "other")};
    for (uint32_t at = 0; at < CAPACITY; at++) {
        ASSERT_OK(entreg_reserve(workers[at % 2], world.pool, &handles[at], NULL));
    }
    uint64_t random = 2;
    for (uint32_t round = 0; round < 5000; round++) {
        entreg_handle *handle = &handles[random_below(&random, CAPACITY)];
        const entreg_handle successor = *handle + forge_handle(0, 0, 1);
        ASSERT_OK(entreg_cancel(workers[random_below(&random, 2)], *handle));
        ASSERT_OK(entreg_reserve(workers[random_below(&random, 2)], world.pool, handle, NULL));
        ASSERT_EQ(*handle, successor);
    }
    ASSERT_OK(entreg_detach(workers[1]));
    close_world(&world);
}

Test(spawn, never_moves_a_payload) {
    const struct world world = open_world((entreg_pool_config){.payload_size = 8});
    const entreg_handle first = spawn_value(world.worker, world.pool, 42);
    entreg_section section = entreg_enter(world.worker);
    const uintptr_t address = (uintptr_t)entreg_resolve(section, world.pool, first);
    entreg_leave(section);
    for (uint32_t count = 0; count < 50000; count++) {
        ASSERT_OK(entreg_spawn(world.worker, world.pool, NULL, NULL));
    }
    tick(&world, 1);
    section = entreg_enter(world.worker);
    ASSERT_EQ((uintptr_t)entreg_resolve(section, world.pool, first), address);
    entreg_leave(section);
    ASSERT_EQ(value_of(world.worker, world.pool, first), 42);
    close_world(&world);
}

static void assert_batch_refused(const struct world *world, size_t count, entreg_status status) {
    entreg_handle handles[400];
    memset(handles, 1, sizeof handles);
    const entreg_pool_stats before = pool_stats(world->pool);
    ASSERT_STATUS(entreg_spawn_many(world->worker, world->pool, NULL, count, handles), status);
    for (size_t at = 0; at < COUNT_OF(handles); at++) {
        ASSERT_EQ(handles[at] == ENTREG_NULL, at < count);
    }
    assert_stats(world->pool, before, __FILE__, __LINE__);
}

Test(spawn, many_is_all_or_nothing) {
    for (uint32_t half = 5; half <= 150; half += 145) {
        const struct world world =
            open_world((entreg_pool_config){.capacity = 2 * half, .reuse_delay_ns = 1});
        entreg_handle handles[150];
        ASSERT_OK(entreg_spawn_many(world.worker, world.pool, NULL, half, handles));
        assert_batch_refused(&world, half + 1, ENTREG_FULL);
        ASSERT_OK(entreg_kill(world.worker, handles[0]));
        assert_batch_refused(&world, half + 1, ENTREG_WAITING);
        assert_batch_refused(&world, half + 2, ENTREG_FULL);
        ASSERT_OK(entreg_spawn_many(world.worker, world.pool, NULL, half, handles));
        ASSERT_OK(entreg_spawn_many(world.worker, world.pool, NULL, 0, NULL));
        ASSERT_STATS(world.pool, .alive = 2 * half - 1, .waiting = 1, .corpses = 1);
        close_world(&world);
    }
}

Test(spawn, a_worker_keeps_slots_back_only_while_in_its_section) {
    enum { CAPACITY = 100 };
    const struct world world = open_world((entreg_pool_config){.capacity = CAPACITY});
    entreg_worker *other = add_worker(&world, "other");
    const entreg_section section = entreg_enter(other);
    spawn(other, world.pool);
    assert_batch_refused(&world, CAPACITY - 1, ENTREG_WAITING);
    entreg_leave(section);

    entreg_handle handles[CAPACITY - 1];
    ASSERT_OK(entreg_spawn_many(world.worker, world.pool, NULL, CAPACITY - 1, handles));
    ASSERT_OK(entreg_detach(other));
    close_world(&world);
}

Test(spawn, counts_past_the_limits_touch_nothing) {
    const struct world world = open_world((entreg_pool_config){.capacity = 4});
    entreg_handle handle = spawn(world.worker, world.pool);
    const entreg_handle before = handle;
    ASSERT_STATUS(
        entreg_spawn_many(world.worker, world.pool, NULL, ENTREG_MAX_CAPACITY + 1, &handle),
        ENTREG_INVALID);
    ASSERT_STATUS(entreg_spawn_many(world.worker, world.pool, NULL, SIZE_MAX, &handle),
                  ENTREG_INVALID);
    ASSERT_EQ(handle, before);
    ASSERT_EQ(entreg_kill_many(world.worker, &handle, (size_t)UINT32_MAX + 1, NULL), 0);
    const entreg_section section = entreg_enter(world.worker);
    void *payload = NULL;
    ASSERT_EQ(
        entreg_resolve_many(section, world.pool, &handle, (size_t)UINT32_MAX + 1, &payload, NULL),
        0);
    entreg_leave(section);
    cr_assert_null(payload);
    ASSERT_STATS(world.pool, .free = 3, .alive = 1);
    close_world(&world);
}

Test(reserve, is_private_until_published_and_outlasts_its_worker) {
    const struct world world = open_world((entreg_pool_config){.capacity = 1, .payload_size = 8});
    entreg_worker *builder = add_worker(&world, "builder");
    entreg_handle handle;
    void *payload;
    ASSERT_OK(entreg_reserve(builder, world.pool, &handle, &payload));
    ASSERT_OK(entreg_detach(builder));
    tick(&world, SECOND_NS);

    ASSERT_STATS(world.pool, .reserved = 1);
    ASSERT_EQ(entreg_state_of(world.registry, handle), ENTREG_STATE_RESERVED);
    cr_assert(!resolves(world.worker, world.pool, handle) && !entreg_is_alive(world.pool, handle));
    ASSERT_STATUS(entreg_kill(world.worker, handle), ENTREG_STALE);
    ASSERT_STATUS(entreg_kill_at_tick(world.worker, handle), ENTREG_STALE);
    entreg_handle refused = 1;
    void *no_payload = &refused;
    ASSERT_STATUS(entreg_reserve(world.worker, world.pool, &refused, &no_payload), ENTREG_FULL);
    cr_assert(refused == ENTREG_NULL && !no_payload);

    *(uint64_t *)payload = 7;
    ASSERT_OK(entreg_publish(world.worker, handle));
    ASSERT_EQ(value_of(world.worker, world.pool, handle), 7);
    ASSERT_STATUS(entreg_publish(world.worker, handle), ENTREG_STALE);
    ASSERT_STATUS(entreg_publish_at_tick(world.worker, handle), ENTREG_STALE);
    ASSERT_STATUS(entreg_cancel(world.worker, handle), ENTREG_STALE);
    ASSERT_STATS(world.pool, .alive = 1);
    close_world(&world);
}

Test(reserve, cancel_frees_at_once_with_no_corpse_or_finalizer) {
    const struct world world = open_world(
        with_ledger(&ledger, (entreg_pool_config){.capacity = 1, .reuse_delay_ns = SECOND_NS}));
    const entreg_section section = entreg_enter(world.worker);
    const entreg_handle cancelled = reserve(&world);
    ASSERT_OK(entreg_cancel(world.worker, cancelled));
    cr_assert_null(entreg_corpse(section, world.pool, cancelled));
    ASSERT_EQ(entreg_state_of(world.registry, cancelled), ENTREG_STATE_DEAD);
    ASSERT_STATS(world.pool, .free = 1);

    const entreg_handle successor = reserve(&world);
    ASSERT_STATUS(entreg_publish(world.worker, cancelled), ENTREG_STALE);
    ASSERT_STATUS(entreg_cancel(world.worker, cancelled), ENTREG_STALE);
    ASSERT_EQ(entreg_state_of(world.registry, successor), ENTREG_STATE_RESERVED);
    entreg_leave(section);
    close_world(&world);
    ASSERT_EQ(ledger.count, 0);
}

Test(reserve, publish_at_tick_waits_for_the_tick_and_can_be_overtaken) {
    const struct world world = open_world((entreg_pool_config){.capacity = 3});
    const entreg_handle patient = reserve(&world);
    const entreg_handle hurried = reserve(&world);
    const entreg_handle cancelled = reserve(&world);
    ASSERT_OK(entreg_publish_at_tick(world.worker, patient));
    ASSERT_OK(entreg_publish_at_tick(world.worker, hurried));
    ASSERT_OK(entreg_publish_at_tick(world.worker, cancelled));
    ASSERT_EQ(entreg_state_of(world.registry, patient), ENTREG_STATE_RESERVED);
    cr_assert(!resolves(world.worker, world.pool, patient));

    ASSERT_OK(entreg_publish(world.worker, hurried));
    ASSERT_OK(entreg_cancel(world.worker, cancelled));
    const entreg_handle successor = reserve(&world);
    tick(&world, 0);
    cr_assert(entreg_is_alive(world.pool, patient) && entreg_is_alive(world.pool, hurried));
    ASSERT_EQ(entreg_state_of(world.registry, successor), ENTREG_STATE_RESERVED);
    ASSERT_STATS(world.pool, .reserved = 1, .alive = 2);
    close_world(&world);
}

Test(kill, only_the_first_of_any_kind_wins) {
    const struct world world = open_world((entreg_pool_config){.capacity = 2, .payload_size = 8});
    const entreg_handle both[] = {spawn(world.worker, world.pool),
                                  spawn_value(world.worker, world.pool, 5)};
    ASSERT_OK(entreg_kill(world.worker, both[0]));
    ASSERT_OK(entreg_kill_at_tick(world.worker, both[1]));
    for (size_t at = 0; at < 2; at++) {
        ASSERT_STATUS(entreg_kill(world.worker, both[at]), ENTREG_STALE);
        ASSERT_STATUS(entreg_kill_at_tick(world.worker, both[at]), ENTREG_STALE);
        cr_assert(!entreg_is_alive(world.pool, both[at]));
    }
    ASSERT_EQ(entreg_kill_many(world.worker, both, 2, NULL), 0);
    ASSERT_STATS(world.pool, .alive = 1, .waiting = 1);

    cr_assert(!resolves(world.worker, world.pool, both[0]));
    ASSERT_EQ(entreg_state_of(world.registry, both[1]), ENTREG_STATE_DYING);
    ASSERT_EQ(value_of(world.worker, world.pool, both[1]), 5);
    tick(&world, 0);
    ASSERT_EQ(entreg_state_of(world.registry, both[1]), ENTREG_STATE_DEAD);
    close_world(&world);
}

Test(kill, one_tick_reaches_requests_all_over_the_largest_pool) {
    const struct world world = open_world((entreg_pool_config){.capacity = ENTREG_MAX_CAPACITY});
    entreg_handle handles[27];
    for (uint32_t bits = 0; bits < COUNT_OF(handles); bits++) {
        const uint32_t index = (UINT32_C(1) << bits) - 1;
        ASSERT_OK(entreg_reserve_at(world.worker, world.pool, index, &handles[bits], NULL));
        ASSERT_OK(entreg_publish_at_tick(world.worker, handles[bits]));
    }
    tick(&world, 0);
    for (size_t at = 0; at < COUNT_OF(handles); at++) {
        ASSERT_OK(entreg_kill_at_tick(world.worker, handles[at]));
    }
    tick(&world, 0);
    await_recycling(&world, world.pool, 0);
    ASSERT_STATS(world.pool, .free = ENTREG_MAX_CAPACITY);
    close_world(&world);
}

Test(kill, a_request_does_not_fall_on_the_slots_next_entity) {
    const struct world world = open_world((entreg_pool_config){.capacity = 1});
    ASSERT_OK(entreg_kill_at_tick(world.worker, spawn(world.worker, world.pool)));
    ASSERT_OK(entreg_pool_clear(world.worker, world.pool));
    await_recycling(&world, world.pool, 0);
    const entreg_handle successor = spawn(world.worker, world.pool);
    tick(&world, 0);
    cr_assert(entreg_is_alive(world.pool, successor));
    close_world(&world);
}

Test(kill, clear_takes_the_living_and_dying_and_keeps_the_rest) {
    const struct world world =
        open_world((entreg_pool_config){.capacity = 4, .reuse_delay_ns = SECOND_NS});
    entreg_pool *sibling = add_pool(&world, (entreg_pool_config){.capacity = 1});
    const entreg_handle bystander = spawn(world.worker, sibling);
    entreg_handle handles[3];
    ASSERT_OK(entreg_spawn_many(world.worker, world.pool, NULL, 3, handles));
    const entreg_handle reserved = reserve(&world);
    ASSERT_OK(entreg_kill(world.worker, handles[0]));
    ASSERT_OK(entreg_kill_at_tick(world.worker, handles[1]));

    ASSERT_OK(entreg_pool_clear(world.worker, world.pool));
    ASSERT_STATS(world.pool, .reserved = 1, .waiting = 3, .corpses = 3);
    for (size_t at = 0; at < 3; at++) {
        cr_assert(is_corpse(world.worker, world.pool, handles[at]));
    }
    cr_assert(entreg_is_alive(sibling, bystander));
    ASSERT_OK(entreg_publish(world.worker, reserved));
    close_world(&world);
}
