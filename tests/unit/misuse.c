/* Users' mistakes: the call at fault does nothing, and the handler hears of it. */
#include "features.h"

struct reports {
    uint32_t count;
    const char *problem;
    char worker_name[ENTREG_MAX_NAME + 1];
};

static struct reports reports;

static void note_misuse(const char *problem, const char *worker_name, void *context) {
    struct reports *noted = context;
    noted->count++;
    noted->problem = problem;
    memcpy(noted->worker_name, worker_name, strlen(worker_name) + 1);
}

static struct world open_watched_world(entreg_pool_config config) {
    return open_world_with((entreg_config){.on_misuse = note_misuse, .context = &reports}, config);
}

static void assert_reported(uint32_t count, const char *phrase, const char *worker_name) {
    ASSERT_EQ(reports.count, count);
    cr_assert(strstr(reports.problem, phrase), "%s", reports.problem);
    cr_assert_str_eq(reports.worker_name, worker_name);
    reports.count = 0;
}

static bool keep_none(entreg_handle handle, const void *payload, void *context) {
    (void)handle, (void)payload, (void)context;
    return false;
}

/* ---- NULL, and workers that are not attached ---- */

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

/* ---- Other mistakes ---- */

Test(misuse, a_worker_of_another_registry_is_refused_in_every_build) {
    const struct world here = open_watched_world((entreg_pool_config){.capacity = 1});
    const struct world there = open_world((entreg_pool_config){.capacity = 2, .holds = true});
    const entreg_handle handle = spawn(there.worker, there.pool);
    entreg_handle out;
    ASSERT_STATUS(entreg_spawn(here.worker, there.pool, NULL, &out), ENTREG_INVALID);
    ASSERT_STATUS(entreg_spawn_many(here.worker, there.pool, NULL, 1, &out), ENTREG_INVALID);
    ASSERT_STATUS(entreg_reserve(here.worker, there.pool, &out, NULL), ENTREG_INVALID);
    ASSERT_STATUS(entreg_reserve_at(here.worker, there.pool, 1, &out, NULL), ENTREG_INVALID);
    ASSERT_STATUS(entreg_pool_clear(here.worker, there.pool), ENTREG_INVALID);
    ASSERT_STATUS(entreg_drain(here.worker, there.pool), ENTREG_INVALID);
    const entreg_section section = entreg_enter(here.worker);
    ASSERT_STATUS(entreg_hold(section, there.pool, handle, NULL), ENTREG_INVALID);
    assert_reported(7, "another registry", "main");
#ifdef ENTREG_CHECKED
    cr_assert_null(entreg_resolve(section, there.pool, handle));
    assert_reported(1, "another registry", "main");
#endif
    entreg_leave(section);
    ASSERT_STATS(there.pool, .free = 1, .alive = 1);
    close_world(&here);
    close_world(&there);
}

Test(misuse, leaving_or_detaching_twice_does_nothing_in_every_build) {
    const struct world world = open_watched_world((entreg_pool_config){.capacity = 1});
    entreg_worker *worker = add_worker(&world, "twice");
    const entreg_section section = entreg_enter(worker);
    entreg_leave(section);
    entreg_leave(section);
    assert_reported(1, "unbalanced leave", "twice");
    ASSERT_EQ(registry_stats(world.registry).sections, 0);
    ASSERT_OK(entreg_detach(worker));
    ASSERT_STATUS(entreg_detach(worker), ENTREG_INVALID);
    assert_reported(1, "detached twice", "twice");
    ASSERT_EQ(registry_stats(world.registry).workers, 1);
    close_world(&world);
}

Test(misuse, leaving_a_closed_section_is_reported_and_closes_nothing) {
    const struct world world = open_watched_world((entreg_pool_config){.capacity = 1});
    const entreg_section old = entreg_enter(world.worker);
    const entreg_section inside_old = entreg_enter(world.worker);
    entreg_leave(old);
    const entreg_section outer = entreg_enter(world.worker);
    const entreg_section inner = entreg_enter(world.worker);
    entreg_leave(old);
    entreg_leave(inside_old);
    entreg_leave(inner);
    entreg_leave(inner);
    assert_reported(3, "unbalanced leave", "main");
    ASSERT_EQ(registry_stats(world.registry).sections, 1);
    entreg_leave(outer);
    ASSERT_EQ(reports.count, 0);
    close_world(&world);
}

Test(misuse, is_refused_without_a_handler_too) {
    const struct world world = open_world((entreg_pool_config){.capacity = 1});
    entreg_registry *registry;
    entreg_worker *worker;
    ASSERT_OK(entreg_create(NULL, &registry));
    ASSERT_OK(entreg_attach(registry, NULL, &worker));
    ASSERT_STATUS(entreg_spawn(worker, world.pool, NULL, NULL), ENTREG_INVALID);
    ASSERT_OK(entreg_detach(worker));
    ASSERT_OK(entreg_destroy(registry));
    close_world(&world);
}

#ifdef ENTREG_CHECKED

static void assert_token_is_refused(const struct world *world, entreg_section token,
                                    entreg_handle alive, entreg_handle corpse) {
    void *payload;
    entreg_iter iter = entreg_iterate(token, world->pool, 0, UINT32_MAX);
    cr_assert_null(entreg_resolve(token, world->pool, alive));
    cr_assert_null(entreg_corpse(token, world->pool, corpse));
    cr_assert(!entreg_next(&iter));
    ASSERT_EQ(entreg_resolve_many(token, world->pool, &alive, 1, &payload, NULL), 0);
    ASSERT_EQ(entreg_prune_by(token, &alive, 1, keep_none, NULL), 1);
    ASSERT_STATUS(entreg_hold(token, world->pool, alive, NULL), ENTREG_INVALID);
    cr_assert_neq(entreg_zone_of(token, world->pool, alive, NULL, NULL), ENTREG_OK);
    cr_assert_null(entreg_resolve_any(token, alive));
    const entreg_view view = entreg_view_of(token, world->pool);
    cr_assert_null(entreg_view_resolve(&view, alive));
    assert_reported(9, "after leaving", "main");
}

Test(checked, a_token_used_after_leaving_is_reported) {
    const struct world world = open_watched_world((entreg_pool_config){
        .capacity = 2, .reuse_delay_ns = 1, .holds = true, .max_loaded_zones = 1});
    const entreg_handle alive = spawn(world.worker, world.pool);
    const entreg_handle corpse = spawn(world.worker, world.pool);
    ASSERT_OK(entreg_kill(world.worker, corpse));
    const entreg_section old = entreg_enter(world.worker);
    entreg_leave(old);
    assert_token_is_refused(&world, old, alive, corpse);

    const entreg_section outer = entreg_enter(world.worker);
    assert_token_is_refused(&world, old, alive, corpse);
    const entreg_section inner = entreg_enter(world.worker);
    cr_assert_not_null(entreg_resolve(outer, world.pool, alive));
    entreg_leave(inner);
    assert_token_is_refused(&world, inner, alive, corpse);
    entreg_leave(outer);
    cr_assert_null(entreg_resolve((entreg_section){0}, world.pool, alive));
    close_world(&world);
}

struct intrusion {
    struct world world;
    entreg_section section;
    entreg_handle handle;
    uint32_t calls, refusals;
};

static void intrude(const struct thread *thread) {
    struct intrusion *intrusion = thread->context;
    entreg_worker *worker = intrusion->world.worker;
    entreg_pool *pool = intrusion->world.pool;
    intrusion->calls += 6;
    intrusion->refusals += entreg_spawn(worker, pool, NULL, NULL) == ENTREG_INVALID;
    intrusion->refusals += entreg_kill(worker, intrusion->handle) == ENTREG_INVALID;
    intrusion->refusals += entreg_tick(worker, 1) == ENTREG_INVALID;
    intrusion->refusals += entreg_detach(worker) == ENTREG_INVALID;
    intrusion->refusals += entreg_resolve(intrusion->section, pool, intrusion->handle) == NULL;
    intrusion->refusals += entreg_reserve_exact(worker, forge_handle(1, 1, 1), NULL) != ENTREG_OK;
}

/* A save hook runs in the middle of a call, so the two threads overlap for certain. */
static size_t save_beside_an_intruder(entreg_handle handle, const void *payload, void *bytes,
                                      size_t room, void *context) {
    (void)handle, (void)payload, (void)bytes, (void)room;
    run_threads(NULL, 1, intrude, context);
    return 0;
}

Test(checked, a_worker_in_two_threads_at_once_is_reported) {
    struct intrusion intrusion = {0};
    intrusion.world = open_watched_world((entreg_pool_config){.capacity = 2,
                                                              .save = save_beside_an_intruder,
                                                              .load = load_nothing,
                                                              .context = &intrusion});
    const struct world *world = &intrusion.world;
    intrusion.handle = spawn(world->worker, world->pool);
    intrusion.section = entreg_enter(world->worker);
    size_t size;
    ASSERT_STATUS(entreg_save(world->worker, NULL, 0, &size, NULL), ENTREG_FULL);
    entreg_leave(intrusion.section);
    cr_assert(intrusion.calls != 0 && intrusion.refusals == intrusion.calls);
    assert_reported(intrusion.calls, "two threads", "main");
    ASSERT_STATS(world->pool, .free = 1, .alive = 1);
    close_world(world);
}

#endif

/* Null unless the program has AddressSanitizer. */
__attribute__((weak)) int __asan_address_is_poisoned(const volatile void *address);

Test(misuse, a_pointer_kept_past_recycling_meets_poison) {
    if (!__asan_address_is_poisoned) {
        cr_skip_test("needs AddressSanitizer");
        return;
    }
    const struct world world = open_world((entreg_pool_config){.capacity = 2, .payload_size = 16});
    entreg_handle handles[2];
    void *payloads[2];
    for (size_t at = 0; at < 2; at++) {
        ASSERT_OK(entreg_reserve(world.worker, world.pool, &handles[at], &payloads[at]));
    }
    const char *kept = payloads[0];
    ASSERT_OK(entreg_publish(world.worker, handles[0]));
    ASSERT_OK(entreg_kill(world.worker, handles[0]));
    cr_assert(!__asan_address_is_poisoned(kept));
    await_recycling(&world, world.pool, 0);
    cr_assert(__asan_address_is_poisoned(kept) && __asan_address_is_poisoned(kept + 15));
    cr_assert(!__asan_address_is_poisoned(payloads[1]));
    spawn(world.worker, world.pool);
    cr_assert(!__asan_address_is_poisoned(kept));
    ASSERT_OK(entreg_cancel(world.worker, handles[1]));
    cr_assert(__asan_address_is_poisoned(payloads[1]));
    close_world(&world);
}
