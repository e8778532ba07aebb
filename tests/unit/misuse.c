/* NULL, and workers that are not attached: the call does nothing, and the handler hears of it. */
#include "misuse_reports.h"

/** A world in which the calls below would have an effect if they were not refused. */
struct scene {
    struct world world;
    entreg_handle alive, reserved, corpse;
    entreg_link link;
    entreg_pool_stats stats;
    uint64_t hash;
};

static struct scene open_scene(uint32_t lanes) {
    struct scene scene = {0};
    scene.world = open_world_with(
        (entreg_config){.lanes = lanes, .on_misuse = note_misuse, .context = &reports},
        (entreg_pool_config){.capacity = 100,
                             .payload_size = 8,
                             .reuse_delay_ns = 10,
                             .fixed_slots = 1,
                             .max_loaded_zones = 1,
                             .holds = lanes == 0,
                             .on_claim = lanes ? claim_nothing : NULL});
    const struct world *world = &scene.world;
    scene.alive = spawn_into(world, 1);
    scene.corpse = spawn(world->worker, world->pool);
    ASSERT_OK(entreg_kill(world->worker, scene.corpse));
    ASSERT_OK(entreg_reserve(world->worker, world->pool, &scene.reserved, NULL));
    entreg_link_set(&scene.link, scene.alive);
    tick(world, 0);
    scene.stats = pool_stats(world->pool);
    scene.hash = entreg_hash(world->registry);
    return scene;
}

static void close_unchanged_scene(const struct scene *scene) {
    assert_stats(scene->world.pool, scene->stats, __FILE__, __LINE__);
    ASSERT_EQ(entreg_hash(scene->world.registry), scene->hash);
    ASSERT_EQ(entreg_link_get(&scene->link), scene->alive);
    ASSERT_EQ(reports.count, 0);
    close_world(&scene->world);
}

/** How many times each refused call must tell on_misuse. */
static uint32_t reports_per_call;

#define ASSERT_REFUSED(call, result) assert_refused((uint64_t)(call), result, #call, __LINE__)
#define ASSERT_INVALID(call) assert_refused(call, ENTREG_INVALID, #call, __LINE__)

static void assert_refused(uint64_t actual, uint64_t expected, const char *text, int line) {
    assert_equal(actual, expected, text, __FILE__, line);
    cr_assert_eq(reports.count, reports_per_call, "%s made %u reports", text, reports.count);
    reports.count = 0;
}

static void assert_worker_is_refused(struct scene *scene, entreg_worker *worker) {
    entreg_pool *pool = scene->world.pool;
    entreg_handle out;
    ASSERT_INVALID(entreg_spawn(worker, pool, NULL, &out));
    ASSERT_INVALID(entreg_spawn_many(worker, pool, NULL, 1, &out));
    ASSERT_INVALID(entreg_reserve(worker, pool, &out, NULL));
    ASSERT_INVALID(entreg_reserve_at(worker, pool, 0, &out, NULL));
    ASSERT_INVALID(entreg_reserve_exact(worker, forge_handle(1, 0, 1), NULL));
    ASSERT_INVALID(entreg_publish(worker, scene->reserved));
    ASSERT_INVALID(entreg_publish_at_tick(worker, scene->reserved));
    ASSERT_INVALID(entreg_publish_into(worker, scene->reserved, 1));
    ASSERT_INVALID(entreg_cancel(worker, scene->reserved));
    ASSERT_INVALID(entreg_kill(worker, scene->alive));
    ASSERT_INVALID(entreg_kill_at_tick(worker, scene->alive));
    ASSERT_REFUSED(entreg_kill_many(worker, &scene->alive, 1, NULL), 0);
    ASSERT_INVALID(entreg_claim_kill(worker, scene->alive, 1));
    ASSERT_INVALID(entreg_link_kill(worker, &scene->link, NULL));
    ASSERT_INVALID(entreg_pool_clear(worker, pool));
    ASSERT_INVALID(entreg_tick(worker, 1));
    ASSERT_INVALID(entreg_advance(worker, 1));
    ASSERT_REFUSED(entreg_collect(worker, 1), 0);
    ASSERT_INVALID(entreg_drain(worker, NULL));
    ASSERT_INVALID(entreg_drain(worker, pool));
    ASSERT_INVALID(entreg_drop(worker, scene->alive));
    ASSERT_INVALID(entreg_move(worker, scene->alive, 2));
    ASSERT_REFUSED(entreg_zone_kill(worker, pool, 1), 0);
    ASSERT_REFUSED(entreg_zone_release(worker, pool, 1), 0);
    ASSERT_INVALID(entreg_set_parent(worker, scene->alive, ENTREG_NULL));
    ASSERT_INVALID(entreg_hold_pool(worker, pool, &(entreg_pool_hold *){NULL}));
    ASSERT_REFUSED(entreg_pool_trim(worker, pool), 0);
    ASSERT_INVALID(entreg_set_lane(worker, 0));
    ASSERT_REFUSED(entreg_get_lane(worker), ENTREG_NO_LANE);
    ASSERT_INVALID(entreg_save(worker, NULL, 0, &(size_t){0}, NULL));
    ASSERT_INVALID(entreg_restore(worker, "", 0, NULL));
    const entreg_section section = entreg_enter(worker);
    ASSERT_REFUSED(registry_stats(scene->world.registry).sections, 0);
    entreg_leave(section);
    ASSERT_REFUSED(registry_stats(scene->world.registry).sections, 0);
    ASSERT_INVALID(entreg_detach(worker));
}

/** The reads that are not inline, and take a pool. */
static void assert_pool_reads_are_refused(const struct scene *scene, entreg_section section,
                                          entreg_pool *pool) {
    void *payload;
    ASSERT_REFUSED(entreg_corpse(section, pool, scene->corpse) != NULL, false);
    ASSERT_REFUSED(entreg_resolve_many(section, pool, &scene->alive, 1, &payload, NULL), 0);
    ASSERT_INVALID(entreg_hold(section, pool, scene->alive, NULL));
    ASSERT_INVALID(entreg_zone_of(section, pool, scene->alive, NULL, NULL));
}

static void assert_any_pool_reads_are_refused(const struct scene *scene, entreg_section section) {
    entreg_handle handles[] = {scene->corpse, scene->alive};
    ASSERT_REFUSED(entreg_resolve_any(section, scene->alive) != NULL, false);
    ASSERT_REFUSED(entreg_parent_of(section, scene->alive), ENTREG_NULL);
    ASSERT_REFUSED(entreg_children_of(section, scene->alive, NULL, 0), 0);
    ASSERT_REFUSED(entreg_prune_by(section, handles, 2, keep_none, NULL), 2);
    cr_assert(handles[0] == scene->corpse && handles[1] == scene->alive);
}

Test(misuse, a_null_worker_is_refused) {
    for (uint32_t lanes = 0; lanes <= 1; lanes++) {
        struct scene scene = open_scene(lanes);
        assert_worker_is_refused(&scene, NULL);
        assert_any_pool_reads_are_refused(&scene, entreg_enter(NULL));
        entreg_leave(entreg_enter(NULL));
        close_unchanged_scene(&scene);
    }
}

Test(misuse, a_detached_worker_is_refused_and_reported_in_every_build) {
    reports_per_call = 1;
    for (uint32_t lanes = 0; lanes <= 1; lanes++) {
        struct scene scene = open_scene(lanes);
        entreg_worker *worker = add_worker(&scene.world, "gone");
        entreg_set_lane(worker, 0);
        const entreg_section old = entreg_enter(worker);
        entreg_leave(old);
        ASSERT_OK(entreg_detach(worker));
        assert_worker_is_refused(&scene, worker);
        assert_pool_reads_are_refused(&scene, old, scene.world.pool);
        assert_any_pool_reads_are_refused(&scene, old);
        ASSERT_STATUS(entreg_kill(worker, scene.alive), ENTREG_INVALID);
        assert_reported(1, "detach", "gone");
        close_unchanged_scene(&scene);
    }
}

Test(misuse, a_section_whose_worker_failed_to_attach_is_refused_and_reported) {
    const struct scene scene = open_scene(0);
    const entreg_section section = entreg_enter(NULL);
    reports_per_call = 1;
    assert_pool_reads_are_refused(&scene, section, scene.world.pool);
    cr_assert(strstr(reports.problem, "attach"), "%s", reports.problem);
#ifdef ENTREG_CHECKED
    entreg_iter iter = entreg_iterate(section, scene.world.pool, 0, UINT32_MAX);
    ASSERT_REFUSED(entreg_next(&iter), false);
    ASSERT_REFUSED(entreg_resolve(section, scene.world.pool, scene.alive) != NULL, false);
#endif
    close_unchanged_scene(&scene);
}

Test(misuse, a_null_registry_is_refused) {
    const entreg_handle handle = forge_handle(1, 0, 1);
    entreg_pool *pool;
    entreg_worker *worker;
    ASSERT_INVALID(entreg_destroy(NULL));
    ASSERT_INVALID(entreg_pool_create(NULL, NULL, &pool));
    cr_assert(strstr(entreg_pool_config_problem(NULL, NULL), "registry"));
    ASSERT_INVALID(entreg_attach(NULL, NULL, &worker));
    ASSERT_INVALID(entreg_get_stats(NULL, &(entreg_stats){0}));
    cr_assert_null(entreg_pool_of(NULL, handle));
    ASSERT_EQ(entreg_hash(NULL), 0);
    ASSERT_EQ(entreg_state_of(NULL, handle), ENTREG_STATE_FOREIGN);
    ASSERT_EQ(entreg_state_of(NULL, ENTREG_NULL), ENTREG_STATE_NULL);
    char sentence[512];
    const size_t length = entreg_explain(NULL, handle, sentence, sizeof sentence);
    ASSERT_EQ(length, strlen(sentence));
    entreg_handle handles[] = {ENTREG_NULL, handle};
    ASSERT_EQ(entreg_prune(NULL, handles, 2), 2);
    cr_assert(handles[0] == ENTREG_NULL && handles[1] == handle);
    entreg_report_mistake_(NULL, ENTREG_NEVER_ATTACHED_);
}

Test(misuse, a_null_pool_is_refused) {
    for (uint32_t lanes = 0; lanes <= 1; lanes++) {
        const struct scene scene = open_scene(lanes);
        entreg_worker *worker = scene.world.worker;
        entreg_handle out;
        ASSERT_INVALID(entreg_pool_destroy(NULL));
        ASSERT_INVALID(entreg_spawn(worker, NULL, NULL, &out));
        ASSERT_INVALID(entreg_spawn_many(worker, NULL, NULL, 1, &out));
        ASSERT_INVALID(entreg_reserve(worker, NULL, &out, NULL));
        ASSERT_INVALID(entreg_reserve_at(worker, NULL, 0, &out, NULL));
        ASSERT_INVALID(entreg_pool_clear(worker, NULL));
        ASSERT_INVALID(entreg_pool_get_stats(NULL, &(entreg_pool_stats){0}));
        ASSERT_INVALID(entreg_set_quota(NULL, 0, 1));
        entreg_pool_set_delay(NULL, 1);
        ASSERT_EQ(entreg_pool_extent(NULL), 0);
        ASSERT_EQ(entreg_handle_at(NULL, 0), ENTREG_NULL);
        ASSERT_EQ(entreg_handle_of(NULL, &out), ENTREG_NULL);
        ASSERT_INVALID(entreg_zone_load(NULL, 1));
        ASSERT_INVALID(entreg_zone_unload(NULL, 1));
        ASSERT_EQ(entreg_zone_list(NULL, &out, 1), 0);
        ASSERT_EQ(entreg_zone_count(NULL, 1), 0);
        ASSERT_EQ(entreg_zone_kill(worker, NULL, 1), 0);
        ASSERT_EQ(entreg_zone_release(worker, NULL, 1), 0);
        const entreg_section section = entreg_enter(worker);
        assert_pool_reads_are_refused(&scene, section, NULL);
        entreg_leave(section);
        assert_pool_reads_are_refused(&scene, entreg_enter(NULL), NULL);
        close_unchanged_scene(&scene);
    }
}

Test(misuse, a_null_link_callback_array_or_output_is_refused) {
    struct scene scene = open_scene(0);
    entreg_registry *registry = scene.world.registry;
    entreg_worker *worker = scene.world.worker;
    entreg_pool *pool = scene.world.pool;
    entreg_link_set(NULL, scene.alive);
    cr_assert(!entreg_link_replace(NULL, ENTREG_NULL, scene.alive));
    ASSERT_INVALID(entreg_link_kill(worker, NULL, NULL));

    ASSERT_INVALID(entreg_create(NULL, NULL));
    ASSERT_INVALID(entreg_pool_create(registry, NULL, NULL));
    ASSERT_INVALID(entreg_attach(registry, NULL, NULL));
    ASSERT_INVALID(entreg_spawn_many(worker, pool, NULL, 1, NULL));
    ASSERT_INVALID(entreg_reserve(worker, pool, NULL, NULL));
    ASSERT_INVALID(entreg_reserve_at(worker, pool, 0, NULL, NULL));
    ASSERT_INVALID(entreg_pool_get_stats(pool, NULL));
    ASSERT_INVALID(entreg_get_stats(registry, NULL));
    ASSERT_EQ(entreg_kill_many(worker, NULL, 20, NULL), 0);
    ASSERT_EQ(entreg_prune(registry, NULL, 20), 0);
    ASSERT_EQ(entreg_explain(registry, scene.alive, NULL, 512),
              entreg_explain(registry, scene.alive, NULL, 0));
    ASSERT_OK(entreg_zone_load(pool, 1));
    ASSERT_EQ(entreg_zone_list(pool, NULL, 1), 0);
    ASSERT_EQ(entreg_zone_list(pool, NULL, 0), 1);
    ASSERT_OK(entreg_zone_unload(pool, 1));

    const entreg_section section = entreg_enter(worker);
    void *payloads[20];
    ASSERT_EQ(entreg_resolve_many(section, pool, NULL, 20, payloads, NULL), 0);
    ASSERT_EQ(entreg_resolve_many(section, pool, &scene.alive, 1, NULL, NULL), 0);
    ASSERT_EQ(entreg_prune_by(section, NULL, 20, keep_none, NULL), 0);
    ASSERT_EQ(entreg_prune_by(section, &scene.corpse, 1, NULL, NULL), 1);
    entreg_leave(section);
    close_unchanged_scene(&scene);
}

Test(misuse, a_snapshot_call_with_no_buffer_or_size_is_refused) {
    const struct world world = open_world((entreg_pool_config){.capacity = 1});
    ASSERT_INVALID(entreg_save(world.worker, NULL, 4096, &(size_t){0}, NULL));
    ASSERT_INVALID(entreg_save(world.worker, NULL, 0, NULL, NULL));
    ASSERT_INVALID(entreg_restore(world.worker, NULL, 4096, NULL));
    close_world(&world);
}
