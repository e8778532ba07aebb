/* When finalizers run, what they may do, and the destroys. */
#include "harness.h"

static struct ledger ledger;

enum { PUBLISHED = 5 };

/** Leaves an entity in each state, each with its own handle as its value. The first PUBLISHED of
 *  `handles` have been published, and the next is left to the tick. The pool needs a delay of 10
 * ns. */
static void populate(const struct world *world, entreg_pool *pool, entreg_handle handles[8]) {
    for (size_t at = 0; at < 8; at++) {
        void *payload;
        ASSERT_OK(entreg_reserve(world->worker, pool, &handles[at], &payload));
        *(entreg_handle *)payload = handles[at];
        if (at < PUBLISHED) {
            ASSERT_OK(entreg_publish(world->worker, handles[at]));
        }
    }
    ASSERT_OK(entreg_kill(world->worker, handles[0]));
    ASSERT_OK(entreg_advance(world->worker, 0));
    ASSERT_OK(entreg_kill(world->worker, handles[1]));
    ASSERT_OK(entreg_advance(world->worker, 10));
    ASSERT_OK(entreg_kill(world->worker, handles[2]));
    ASSERT_OK(entreg_kill_at_tick(world->worker, handles[3]));
    ASSERT_OK(entreg_publish_at_tick(world->worker, handles[5]));
    ASSERT_OK(entreg_cancel(world->worker, handles[6]));
}

static void assert_finalized_once(const entreg_handle handles[8]) {
    ASSERT_EQ(ledger.count, PUBLISHED + 1);
    for (size_t at = 0; at <= PUBLISHED; at++) {
        ASSERT_EQ(ledger_count_of(&ledger, handles[at]), 1);
        ASSERT_EQ(ledger.entries[at].value, ledger.entries[at].handle);
    }
    ledger.count = 0;
}

Test(destroy, finalizes_each_published_entity_once_whatever_its_state) {
    const entreg_pool_config config =
        with_ledger(&ledger, (entreg_pool_config){.capacity = 8, .reuse_delay_ns = 10});
    const struct world world = open_world(config);
    entreg_handle handles[8];
    populate(&world, world.pool, handles);
    ASSERT_EQ(ledger.count, 0);
    ASSERT_OK(entreg_pool_destroy(world.pool));
    assert_finalized_once(handles);

    entreg_pool *pool = add_pool(&world, config);
    populate(&world, pool, handles);
    await_recycling(&world, pool, 2);
    ASSERT_EQ(ledger.count, 1);
    close_world(&world);
    assert_finalized_once(handles);
}

Test(destroy, is_busy_while_anything_is_in_use_and_changes_nothing) {
    const struct world world =
        open_world(with_ledger(&ledger, (entreg_pool_config){.capacity = 1, .holds = true}));
    const entreg_handle handle = spawn(world.worker, world.pool);
    ASSERT_STATUS(entreg_destroy(world.registry), ENTREG_BUSY);
    const entreg_section section = entreg_enter(world.worker);
    ASSERT_STATUS(entreg_pool_destroy(world.pool), ENTREG_BUSY);
    ASSERT_OK(entreg_hold(section, world.pool, handle, NULL));
    entreg_leave(section);
    ASSERT_STATUS(entreg_pool_destroy(world.pool), ENTREG_BUSY);
    ASSERT_OK(entreg_detach(world.worker));
    ASSERT_STATUS(entreg_destroy(world.registry), ENTREG_BUSY);
    cr_assert(entreg_is_alive(world.pool, handle) && ledger.count == 0);

    entreg_worker *worker = add_worker(&world, "last");
    ASSERT_OK(entreg_drop(worker, handle));
    ASSERT_OK(entreg_detach(worker));
    ASSERT_OK(entreg_destroy(world.registry));
    ASSERT_EQ(ledger.count, 1);
}

/* What a finalizer below has to work with. They all run on the test's own thread. */
static struct {
    struct world world;
    entreg_pool *sibling;
    entreg_handle handle;
    entreg_status own_spawn, sibling_spawn;
    uint32_t calls;
} scene;

static void try_what_is_forbidden(entreg_worker *worker, entreg_handle handle, void *payload,
                                  void *context) {
    (void)handle, (void)payload, (void)context;
    size_t size;
    ASSERT_STATUS(entreg_tick(worker, 1), ENTREG_INVALID);
    ASSERT_STATUS(entreg_advance(worker, 1), ENTREG_INVALID);
    ASSERT_STATUS(entreg_drain(worker, NULL), ENTREG_INVALID);
    ASSERT_EQ(entreg_collect(worker, SIZE_MAX), 0);
    ASSERT_STATUS(entreg_detach(worker), ENTREG_BUSY);
    ASSERT_STATUS(entreg_pool_destroy(scene.world.pool), ENTREG_BUSY);
    ASSERT_STATUS(entreg_pool_destroy(scene.sibling), ENTREG_BUSY);
    ASSERT_STATUS(entreg_destroy(scene.world.registry), ENTREG_BUSY);
    ASSERT_STATUS(entreg_save(worker, NULL, 0, &size, NULL), ENTREG_INVALID);
    ASSERT_STATUS(entreg_restore(worker, "", 0, NULL), ENTREG_INVALID);
    scene.calls++;
}

Test(finalizer, a_tick_drain_detach_or_destroy_from_it_gives_a_status) {
    const entreg_pool_config config = {
        .capacity = 64, .finalize = try_what_is_forbidden, .self_contained = true};
    for (uint32_t lanes = 0; lanes <= 1; lanes++) {
        scene.world = open_world_with((entreg_config){.lanes = lanes}, config);
        scene.sibling = add_pool(&scene.world, (entreg_pool_config){.capacity = 1});
        scene.calls = 0;
        const struct world *world = &scene.world;
        ASSERT_OK(entreg_kill(world->worker, spawn(world->worker, world->pool)));
        ASSERT_OK(entreg_kill(world->worker, spawn(world->worker, world->pool)));
        await_recycling(world, world->pool, 0);
        spawn(world->worker, world->pool);
        ASSERT_OK(entreg_pool_destroy(world->pool));
        scene.world.pool = add_pool(world, config);
        spawn(world->worker, world->pool);
        ASSERT_EQ(registry_stats(world->registry).clock_ns, 0);
        close_world(world);
        ASSERT_EQ(scene.calls, 4);
    }
}

/** Leaves debris in both pools, and kills the entity that the payload names. */
static void leave_debris(entreg_worker *worker, entreg_handle handle, void *payload,
                         void *context) {
    (void)context;
    const entreg_section section = entreg_enter(worker);
    cr_assert_null(entreg_resolve(section, scene.world.pool, handle));
    cr_assert_null(entreg_corpse(section, scene.world.pool, handle));
    scene.own_spawn = entreg_spawn(worker, scene.world.pool, NULL, NULL);
    scene.sibling_spawn = entreg_spawn(worker, scene.sibling, NULL, NULL);
    entreg_kill(worker, *(const entreg_handle *)payload);
    entreg_leave(section);
    scene.calls++;
}

static entreg_handle open_debris_scene(void) {
    scene.world = open_world(
        (entreg_pool_config){.capacity = 4, .payload_size = 8, .finalize = leave_debris});
    scene.sibling =
        add_pool(&scene.world, with_ledger(&ledger, (entreg_pool_config){.capacity = 4}));
    scene.handle = spawn(scene.world.worker, scene.sibling);
    return spawn_value(scene.world.worker, scene.world.pool, scene.handle);
}

Test(finalizer, may_enter_spawn_and_kill) {
    const entreg_handle handle = open_debris_scene();
    ASSERT_OK(entreg_kill(scene.world.worker, handle));
    await_recycling(&scene.world, scene.world.pool, 0);
    await_recycling(&scene.world, scene.sibling, 0);
    ASSERT_STATS(scene.world.pool, .free = 3, .alive = 1);
    ASSERT_STATS(scene.sibling, .free = 3, .alive = 1);
    ASSERT_EQ(ledger_count_of(&ledger, scene.handle), 1);
    close_world(&scene.world);
}

Test(finalizer, of_a_pools_destroy_may_change_other_pools_only) {
    open_debris_scene();
    ASSERT_OK(entreg_pool_destroy(scene.world.pool));
    ASSERT_EQ(scene.calls, 1);
    ASSERT_STATUS(scene.own_spawn, ENTREG_INVALID);
    ASSERT_OK(scene.sibling_spawn);
    await_recycling(&scene.world, scene.sibling, 0);
    entreg_handle rest[3]; /* the internal worker has kept no slot back */
    ASSERT_OK(entreg_spawn_many(scene.world.worker, scene.sibling, NULL, 3, rest));
    close_world(&scene.world);
    ASSERT_EQ(ledger.count, 5);
}

Test(finalizer, of_a_registrys_destroy_cannot_spawn_and_its_victims_are_finalized_once) {
    open_debris_scene();
    close_world(&scene.world);
    ASSERT_STATUS(scene.own_spawn, ENTREG_INVALID);
    ASSERT_STATUS(scene.sibling_spawn, ENTREG_INVALID);
    ASSERT_EQ(ledger.count, 1);
}

static void publish_the_reserved(entreg_worker *worker, entreg_handle handle, void *payload,
                                 void *context) {
    (void)handle, (void)payload, (void)context;
    entreg_worker *late_worker;
    entreg_pool *late_pool;
    entreg_handle late_handles[100];
    ASSERT_STATUS(entreg_attach(scene.world.registry, NULL, &late_worker), ENTREG_INVALID);
    ASSERT_STATUS(entreg_pool_create(scene.world.registry, NULL, &late_pool), ENTREG_INVALID);
    ASSERT_STATUS(entreg_reserve(worker, scene.sibling, late_handles, NULL), ENTREG_INVALID);
    ASSERT_STATUS(entreg_reserve_at(worker, scene.sibling, 1, late_handles, NULL), ENTREG_INVALID);
    ASSERT_STATUS(entreg_spawn_many(worker, scene.sibling, NULL, 100, late_handles),
                  ENTREG_INVALID);
    ASSERT_OK(entreg_publish(worker, scene.handle));
}

Test(finalizer, what_it_publishes_during_a_destroy_is_finalized_too) {
    scene.world = open_world(with_ledger(&ledger, (entreg_pool_config){.capacity = 1}));
    scene.sibling = add_pool(
        &scene.world, (entreg_pool_config){.capacity = 200, .finalize = publish_the_reserved});
    ASSERT_OK(entreg_reserve(scene.world.worker, scene.world.pool, &scene.handle, NULL));
    spawn(scene.world.worker, scene.sibling);
    close_world(&scene.world);
    ASSERT_EQ(ledger_count_of(&ledger, scene.handle), 1);
}

static void look_for_neighbours(entreg_worker *worker, entreg_handle handle, void *payload,
                                void *context) {
    (void)handle, (void)payload, (void)context;
    const entreg_section section = entreg_enter(worker);
    entreg_iter iter = entreg_iterate(section, scene.world.pool, 0, UINT32_MAX);
    cr_assert(!entreg_next(&iter));
    entreg_leave(section);
    scene.calls++;
}

Test(finalizer, of_a_destroy_finds_no_finalized_neighbour) {
    scene.world = open_world((entreg_pool_config){.capacity = 3, .finalize = look_for_neighbours});
    entreg_handle handles[3];
    ASSERT_OK(entreg_spawn_many(scene.world.worker, scene.world.pool, NULL, 3, handles));
    close_world(&scene.world);
    ASSERT_EQ(scene.calls, 3);
}

static void recycle_on_the_main_worker(entreg_worker *worker, entreg_handle handle, void *payload,
                                       void *context) {
    (void)worker, (void)handle, (void)payload, (void)context;
    ASSERT_STATUS(entreg_tick(scene.world.worker, 1), ENTREG_INVALID);
    ASSERT_STATUS(entreg_drain(scene.world.worker, NULL), ENTREG_INVALID);
    ASSERT_EQ(entreg_collect(scene.world.worker, SIZE_MAX), 0);
    scene.calls++;
}

Test(finalizer, of_a_destroy_cannot_recycle_through_another_worker) {
    scene.world =
        open_world((entreg_pool_config){.capacity = 2, .finalize = recycle_on_the_main_worker});
    spawn(scene.world.worker, scene.world.pool);
    ASSERT_OK(entreg_kill(scene.world.worker, spawn(scene.world.worker, scene.world.pool)));
    ASSERT_OK(entreg_pool_destroy(scene.world.pool));
    ASSERT_EQ(scene.calls, 2);
    close_world(&scene.world);
}

struct heirs {
    entreg_pool *pool;
    uint32_t born;
};

static void leave_an_heir(entreg_worker *worker, entreg_handle handle, void *payload,
                          void *context) {
    (void)handle, (void)payload;
    struct heirs *heirs = context;
    heirs->born += entreg_spawn(worker, heirs->pool, NULL, NULL) == ENTREG_OK;
}

Test(finalizer, finds_the_slots_of_those_before_it_free) {
    enum { CAPACITY = 200 };
    struct heirs heirs = {0};
    const struct world world = open_world(
        (entreg_pool_config){.capacity = CAPACITY, .finalize = leave_an_heir, .context = &heirs});
    heirs.pool = world.pool;
    entreg_handle handles[CAPACITY];
    ASSERT_OK(entreg_spawn_many(world.worker, world.pool, NULL, CAPACITY, handles));
    ASSERT_OK(entreg_pool_clear(world.worker, world.pool));
    await_recycling(&world, world.pool, 0);
    ASSERT_EQ(heirs.born, CAPACITY - 1);
    close_world(&world);
}
