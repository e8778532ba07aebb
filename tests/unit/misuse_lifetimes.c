/* A worker, a section or a pointer that is used in the wrong place, or after its end. */
#include "misuse_reports.h"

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
