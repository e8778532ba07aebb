/* What a snapshot brings back. snapshot_refusals.c has what it refuses. */
#include "features.h"

#include <stdlib.h>
#include <string.h>

static struct ledger ledger;

static entreg_pool_config values(uint32_t capacity) {
    return (entreg_pool_config){.capacity = capacity, .payload_size = sizeof(uint64_t)};
}

/** Saves `world`, closes it, and restores the snapshot into a new one. */
static struct world reload(const struct world *world, entreg_pool_config config) {
    const struct snapshot snapshot = save_world(world);
    close_world(world);
    const struct world loaded = open_world(config);
    restore_world(&loaded, snapshot);
    free(snapshot.bytes);
    return loaded;
}

static void roll_back(const struct world *world, struct snapshot snapshot) {
    restore_world(world, snapshot);
    free(snapshot.bytes);
}

/* ---- State ---- */

Test(snapshots, an_empty_registry_comes_back_empty) {
    const struct world world = open_world(values(4));
    const struct snapshot snapshot = save_world(&world);
    const entreg_handle first = spawn(world.worker, world.pool);
    tick(&world, 5);
    roll_back(&world, snapshot);
    ASSERT_EQ(registry_stats(world.registry).ticks, 0);
    cr_assert_not(resolves(world.worker, world.pool, ENTREG_NULL));
    ASSERT_EQ(entreg_state_of(world.registry, first), ENTREG_STATE_FOREIGN);
    cr_assert_neq(spawn(world.worker, world.pool), first);
    close_world(&world);
}

Test(snapshots, the_clock_and_the_rest_of_each_delay_come_back) {
    const entreg_pool_config config = values(4);
    struct world world = open_world(config);
    entreg_pool_set_delay(world.pool, 100);
    entreg_handle corpses[3];
    ASSERT_OK(entreg_spawn_many(world.worker, world.pool, NULL, 3, corpses));
    tick(&world, UINT64_MAX - 40); /* so that the clock wraps within the delays */
    ASSERT_OK(entreg_kill(world.worker, corpses[0]));
    tick(&world, 0);
    ASSERT_OK(entreg_kill(world.worker, corpses[1]));
    tick(&world, 30);
    tick(&world, 30);
    ASSERT_OK(entreg_kill(world.worker, corpses[2]));

    world = reload(&world, config);
    ASSERT_EQ(registry_stats(world.registry).ticks, 4);
    ASSERT_EQ(registry_stats(world.registry).clock_ns, 19);
    tick(&world, 0);
    static const uint64_t gaps_ns[] = {40, 30, 30};
    for (uint32_t at = 0; at < 3; at++) {
        tick(&world, gaps_ns[at] - 1);
        cr_assert(is_corpse(world.worker, world.pool, corpses[at]));
        tick(&world, 1);
        cr_assert_not(is_corpse(world.worker, world.pool, corpses[at]));
        await_recycling(&world, world.pool, 2 - at);
    }
    close_world(&world);
}

Test(snapshots, links_come_back_live_or_stale) {
    struct world world = open_world(values(4));
    const entreg_handle live = spawn(world.worker, world.pool);
    const entreg_handle stale = spawn(world.worker, world.pool);
    const entreg_handle holders[] = {spawn_value(world.worker, world.pool, live),
                                     spawn_value(world.worker, world.pool, stale)};
    ASSERT_OK(entreg_kill(world.worker, stale));
    world = reload(&world, values(4));
    const entreg_section section = entreg_enter(world.worker);
    for (size_t at = 0; at < COUNT_OF(holders); at++) {
        entreg_handle target;
        entreg_link_follow(section, world.pool, entreg_resolve(section, world.pool, holders[at]),
                           &target);
        ASSERT_EQ(target, at == 0 ? live : ENTREG_NULL);
    }
    entreg_leave(section);
    close_world(&world);
}

Test(snapshots, payloads_of_any_size_come_back_under_another_alignment_and_capacity) {
    enum { COUNT = 200, MAX_SIZE = 100 };
    static const size_t sizes[] = {0, 1, 7, 16, 64, MAX_SIZE};
    static uint8_t bytes[COUNT * MAX_SIZE];
    for (size_t at = 0; at < sizeof bytes; at++) {
        bytes[at] = (uint8_t)(at % 251);
    }
    for (size_t at = 0; at < 2 * COUNT_OF(sizes); at++) {
        const size_t size = sizes[at / 2];
        struct world world = open_world((entreg_pool_config){
            .capacity = 1000, .payload_size = size, .payload_align = at % 2 ? 1 : 32});
        entreg_handle handles[COUNT];
        ASSERT_OK(entreg_spawn_many(world.worker, world.pool, bytes, COUNT, handles));
        for (size_t gap = 70; gap < COUNT; gap += 7) {
            ASSERT_OK(entreg_kill(world.worker, handles[gap]));
        }
        await_recycling(&world, world.pool, 0);
        world = reload(&world, (entreg_pool_config){.capacity = at % 2 ? COUNT : 5000,
                                                    .payload_size = size,
                                                    .payload_align = at % 2 ? 32 : 1});
        const entreg_section section = entreg_enter(world.worker);
        for (size_t entity = 0; entity < COUNT; entity++) {
            const void *payload = entreg_resolve(section, world.pool, handles[entity]);
            ASSERT_EQ(payload && memcmp(payload, bytes + entity * size, size) == 0,
                      entity < 70 || entity % 7 != 0);
        }
        entreg_leave(section);
        close_world(&world);
    }
}

/** The members of a loaded zone, in the order of a pass. */
static void list_members(const struct world *world, uint64_t zone, entreg_handle *members) {
    const entreg_section section = entreg_enter(world->worker);
    for (entreg_iter iter = entreg_iterate_zone(section, world->pool, zone); entreg_next(&iter);) {
        *members++ = iter.handle;
    }
    entreg_leave(section);
}

Test(snapshots, zones_come_back_in_order_even_with_deaths_since_the_tick) {
    enum { COUNT = 50 };
    const struct world world =
        open_world((entreg_pool_config){.capacity = COUNT + 1, .max_loaded_zones = 2});
    ASSERT_OK(entreg_zone_load(world.pool, 1));
    entreg_handle handles[COUNT];
    for (size_t at = 0; at < COUNT; at++) {
        handles[at] = spawn_into(&world, 1);
    }
    const entreg_handle unloaded = spawn_into(&world, 2);
    tick(&world, 0);
    ASSERT_EQ(entreg_kill_many(world.worker, &handles[3], 2, NULL), 2);
    await_recycling(&world, world.pool, 0);
    const entreg_handle successor = spawn(world.worker, world.pool);
    const struct snapshot snapshot = save_world(&world);

    entreg_handle before[2][COUNT] = {{0}};
    list_members(&world, 1, before[0]);
    tick(&world, 0);
    list_members(&world, 1, before[1]);
    ASSERT_OK(entreg_zone_load(world.pool, 2));
    ASSERT_OK(entreg_move(world.worker, successor, 3));
    ASSERT_EQ(entreg_zone_release(world.worker, world.pool, 1), COUNT - 2);
    tick(&world, 0);

    roll_back(&world, snapshot);
    entreg_handle after[2][COUNT] = {{0}};
    list_members(&world, 1, after[0]);
    tick(&world, 0);
    list_members(&world, 1, after[1]);
    cr_assert_arr_eq(after, before, sizeof after);
    ASSERT_EQ(entreg_zone_list(world.pool, NULL, 0), 1);
    ASSERT_EQ(entreg_zone_count(world.pool, 3), 0);
    cr_assert(has_zones(&world, unloaded, 2, 2));
    cr_assert(has_zones(&world, successor, ENTREG_NO_ZONE, ENTREG_NO_ZONE));
    close_world(&world);
}

Test(snapshots, a_small_snapshot_over_a_churned_pool_leaves_each_slot_to_be_issued_once) {
    enum { CAPACITY = 5000, SAVED = 10 };
    const struct world world =
        open_world((entreg_pool_config){.capacity = CAPACITY, .reuse_delay_ns = 1});
    static entreg_handle handles[CAPACITY];
    ASSERT_OK(entreg_spawn_many(world.worker, world.pool, NULL, SAVED, handles));
    const struct snapshot snapshot = save_world(&world);

    /* Leave slots free, in their grace period, in their delay, and just killed. */
    entreg_worker *other = add_worker(&world, "other");
    ASSERT_OK(entreg_spawn_many(other, world.pool, NULL, CAPACITY - SAVED, handles + SAVED));
    for (uint32_t round = 0; round < 4; round++) {
        for (uint32_t at = round; at < CAPACITY; at += 5) {
            ASSERT_OK(entreg_kill(at % 2 ? other : world.worker, handles[at]));
        }
        if (round < 3) {
            ASSERT_OK(entreg_advance(world.worker, 1));
        }
        if (round == 1) {
            await_recycling(&world, world.pool, CAPACITY / 5);
        }
    }
    entreg_collect(world.worker, 1);
    roll_back(&world, snapshot);
    ASSERT_EQ(pool_stats(world.pool).free, CAPACITY - SAVED);

    for (uint32_t at = SAVED; at < CAPACITY; at++) {
        handles[at] = spawn(at % 2 ? other : world.worker, world.pool);
        ASSERT_OK(entreg_tick(world.worker, 1));
    }
    tempt_recycling(&world);
    ASSERT_STATUS(entreg_spawn(world.worker, world.pool, NULL, NULL), ENTREG_FULL);
    ASSERT_EQ(entreg_prune(world.registry, handles, CAPACITY), CAPACITY);
    cr_assert(all_differ(handles, CAPACITY));
    ASSERT_OK(entreg_detach(other));
    close_world(&world);
}

/* ---- Finalizers and hooks ---- */

Test(snapshots, a_restore_finalizes_all_that_it_replaces_once) {
    const struct world world = open_world(
        with_ledger(&ledger, (entreg_pool_config){.reuse_delay_ns = 10, .self_contained = true}));
    const struct snapshot empty = save_world(&world);
    entreg_handle handles[3]; /* dead, a corpse, and alive */
    ASSERT_OK(entreg_spawn_many(world.worker, world.pool, NULL, 3, handles));
    for (size_t at = 0; at < 2; at++) {
        ASSERT_OK(entreg_kill(world.worker, handles[at]));
        ASSERT_OK(entreg_advance(world.worker, 10));
    }
    ASSERT_EQ(ledger.count, 0);
    roll_back(&world, empty);
    for (size_t at = 0; at < 3; at++) {
        ASSERT_EQ(ledger_count_of(&ledger, handles[at]), 1);
    }
    tick(&world, 10);
    tempt_recycling(&world);
    close_world(&world);
    ASSERT_EQ(ledger.count, 3);
}

struct meddling {
    entreg_pool *pool;
    entreg_handle victim;
    uint32_t calls;
};

static void meddle(entreg_worker *worker, entreg_handle handle, void *payload, void *context) {
    (void)handle, (void)payload;
    struct meddling *meddling = context;
    size_t size;
    if (meddling->calls++ == 0) {
        ASSERT_STATUS(entreg_save(worker, NULL, 0, &size, NULL), ENTREG_INVALID);
        ASSERT_STATUS(entreg_restore(worker, "", 0, NULL), ENTREG_INVALID);
        ASSERT_STATUS(entreg_spawn(worker, meddling->pool, NULL, NULL), ENTREG_INVALID);
        ASSERT_OK(entreg_move(worker, meddling->victim, 1));
        ASSERT_OK(entreg_kill(worker, meddling->victim));
    }
}

Test(snapshots, what_a_finalizer_does_during_a_restore_leaves_no_trace) {
    struct meddling meddling = {0};
    const struct world world = open_world(
        (entreg_pool_config){.self_contained = true, .finalize = meddle, .context = &meddling});
    meddling.pool = add_pool(&world, (entreg_pool_config){.max_loaded_zones = 1});
    meddling.victim = spawn(world.worker, meddling.pool);
    spawn(world.worker, world.pool);
    const struct snapshot snapshot = save_world(&world);
    restore_world(&world, snapshot);
    ASSERT_EQ(meddling.calls, 1);
    cr_assert(saves_as(&world, snapshot));
    tempt_recycling(&world);
    cr_assert(entreg_is_alive(meddling.pool, meddling.victim));
    ASSERT_EQ(entreg_zone_count(meddling.pool, 1), 0);
    free(snapshot.bytes);
    close_world(&world);
}

/* A payload that owns a string on the heap. The context counts the strings. */

static size_t save_name(entreg_handle handle, const void *payload, void *bytes, size_t room,
                        void *context) {
    (void)handle, (void)context;
    const char *name = *(char *const *)payload;
    const size_t size = strlen(name) + 1;
    if (size <= room) {
        memcpy(bytes, name, size);
    }
    return size;
}

static void load_name(entreg_handle handle, void *payload, const void *bytes, size_t size,
                      void *context) {
    (void)handle;
    cr_assert_null(*(char **)payload);
    *(char **)payload = strndup(bytes, size);
    ++*(int *)context;
}

static void free_name(entreg_worker *worker, entreg_handle handle, void *payload, void *context) {
    (void)worker, (void)handle;
    free(*(char **)payload);
    --*(int *)context;
}

Test(snapshots, hooks_let_a_payload_own_memory_across_rollbacks) {
    static const char *const names[] = {"Argo", "", "a much longer name"};
    int strings = 0;
    const struct world world = open_world((entreg_pool_config){.payload_size = sizeof(char *),
                                                               .finalize = free_name,
                                                               .save = save_name,
                                                               .load = load_name,
                                                               .context = &strings});
    entreg_handle handles[COUNT_OF(names)];
    for (size_t at = 0; at < COUNT_OF(names); at++) {
        void *payload;
        ASSERT_OK(entreg_reserve(world.worker, world.pool, &handles[at], &payload));
        load_name(handles[at], payload, names[at], strlen(names[at]), &strings);
        ASSERT_OK(entreg_publish(world.worker, handles[at]));
    }
    ASSERT_OK(entreg_kill(world.worker, handles[0])); /* dead, but still owning its name */
    const struct snapshot snapshot = save_world(&world);
    for (uint32_t round = 0; round < 3; round++) {
        restore_world(&world, snapshot);
        ASSERT_EQ(strings, 3);
        const entreg_section section = entreg_enter(world.worker);
        for (size_t at = 1; at < COUNT_OF(names); at++) {
            cr_assert_str_eq(*(char **)entreg_resolve(section, world.pool, handles[at]), names[at]);
        }
        entreg_leave(section);
        await_recycling(&world, world.pool, 0);
        ASSERT_EQ(strings, 2);
    }
    free(snapshot.bytes);
    close_world(&world);
    ASSERT_EQ(strings, 0);
}

/* ---- The bytes ---- */

static size_t snapshot_size(uint32_t lanes, uint32_t capacity, uint32_t entities) {
    entreg_pool_config config = values(capacity);
    config.max_loaded_zones = capacity;
    config.lane_quota = lanes != 0 ? 1000 : 0;
    const struct world world = open_world_with((entreg_config){.lanes = lanes}, config);
    for (uint32_t spawned = 0; spawned < entities; spawned++) {
        spawn(world.worker, world.pool);
    }
    size_t size;
    ASSERT_STATUS(entreg_save(world.worker, NULL, 0, &size, NULL), ENTREG_FULL);
    close_world(&world);
    return size;
}

Test(snapshots, the_size_follows_the_slots_used_and_not_the_capacity) {
    for (uint32_t lanes = 0; lanes <= 1; lanes++) {
        const size_t empty = snapshot_size(lanes, 1 << 20, 0);
        cr_assert_lt(empty, 500);
        cr_assert_leq(snapshot_size(lanes, 1 << 20, 1000), empty + 1000 * (sizeof(uint64_t) + 5));
        ASSERT_EQ(snapshot_size(lanes, 1 << 20, 1000), snapshot_size(lanes, 2000, 1000));
    }
}

static size_t size_with_one_slot(uint32_t index) {
    const struct world world = open_world(values(1 << 20));
    entreg_handle handle;
    ASSERT_OK(entreg_reserve_at(world.worker, world.pool, index, &handle, NULL));
    ASSERT_OK(entreg_publish(world.worker, handle));
    const struct snapshot snapshot = save_world(&world);
    roll_back(&world, snapshot);
    cr_assert(resolves(world.worker, world.pool, handle));
    close_world(&world);
    return snapshot.size;
}

Test(snapshots, one_far_slot_costs_no_more_than_a_near_one) {
    ASSERT_EQ(size_with_one_slot((1 << 20) - 1), size_with_one_slot(0));
}

static void *allocate_dirty(void *context, size_t bytes, size_t alignment) {
    void *block = aligned_alloc(alignment, (bytes + alignment - 1) / alignment * alignment);
    return block ? memset(block, *(const uint8_t *)context, bytes) : NULL;
}

static void release_dirty(void *context, void *block, size_t bytes, size_t alignment) {
    (void)context, (void)bytes, (void)alignment;
    free(block);
}

/** Payloads of 3 bytes, 16 apart, in memory and into a buffer that were both full of `dirt`. */
static size_t save_amid(uint8_t dirt, uint32_t lanes, uint8_t *buffer, size_t room) {
    const entreg_allocator allocator = {allocate_dirty, release_dirty, &dirt, false};
    const struct world world = open_world_with(
        (entreg_config){.lanes = lanes, .allocator = &allocator},
        (entreg_pool_config){
            .capacity = 1000, .payload_size = 3, .reuse_delay_ns = 5, .max_loaded_zones = 2});
    for (uint64_t frame = 0; frame < 6; frame++) {
        ASSERT_OK(entreg_zone_load(world.pool, frame % 2));
        spawn_into(&world, frame);
        ASSERT_OK(entreg_kill(world.worker, spawn(world.worker, world.pool)));
        tick(&world, 1);
    }
    size_t size;
    ASSERT_OK(entreg_save(world.worker, memset(buffer, dirt, room), room, &size, NULL));
    ASSERT_EQ(buffer[size], dirt);
    close_world(&world);
    return size;
}

Test(snapshots, dirty_memory_gives_the_same_bytes) {
    for (uint32_t lanes = 0; lanes <= 2; lanes += 2) {
        uint8_t clean[2000];
        uint8_t dirty[2000];
        const size_t size = save_amid(0, lanes, clean, sizeof clean);
        ASSERT_EQ(save_amid(0xa5, lanes, dirty, sizeof dirty), size);
        cr_assert_arr_eq(dirty, clean, size);
    }
}
