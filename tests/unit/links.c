#include "features.h"

static struct world open_small_world(void) {
    return open_world((entreg_pool_config){.capacity = 64, .payload_size = sizeof(uint64_t)});
}

static entreg_link link_to(entreg_handle target) {
    entreg_link link = {0};
    entreg_link_set(&link, target);
    return link;
}

/** The handle that following the link gives. */
static entreg_handle follow(const struct world *world, entreg_link *link) {
    const entreg_section section = entreg_enter(world->worker);
    entreg_handle target = 1;
    const void *payload = entreg_link_follow(section, world->pool, link, &target);
    ASSERT_EQ(payload == entreg_resolve(section, world->pool, target), true);
    entreg_leave(section);
    return target;
}

Test(links, zeroes_are_the_null_link) {
    const struct world world = open_small_world();
    spawn(world.worker, world.pool);
    entreg_link link = {0};
    ASSERT_EQ(sizeof link, 8);
    ASSERT_EQ(entreg_link_get(&link), ENTREG_NULL);
    ASSERT_EQ(follow(&world, &link), ENTREG_NULL);
    ASSERT_STATUS(entreg_link_kill(world.worker, &link, NULL), ENTREG_STALE);
    ASSERT_EQ(pool_stats(world.pool).alive, 1);
    close_world(&world);
}

Test(links, replace_changes_only_the_expected_target) {
    entreg_link link = link_to(11);
    cr_assert_not(entreg_link_replace(&link, 12, 13));
    ASSERT_EQ(entreg_link_get(&link), 11);
    cr_assert(entreg_link_replace(&link, 11, 13));
    ASSERT_EQ(entreg_link_get(&link), 13);
    entreg_link_set(&link, ENTREG_NULL);
    ASSERT_EQ(entreg_link_get(&link), ENTREG_NULL);
}

Test(links, a_link_copied_into_a_payload_is_followed_there) {
    const struct world world = open_small_world();
    const entreg_handle target = spawn_value(world.worker, world.pool, 7);
    const entreg_link link = link_to(target);
    entreg_handle holder;
    ASSERT_OK(entreg_spawn(world.worker, world.pool, &link, &holder));

    const entreg_section section = entreg_enter(world.worker);
    entreg_link *shared = entreg_resolve(section, world.pool, holder);
    ASSERT_EQ(*(const uint64_t *)entreg_link_follow(section, world.pool, shared, NULL), 7);
    entreg_leave(section);
    close_world(&world);
}

Test(links, following_a_dead_target_clears_the_link) {
    const struct world world = open_world((entreg_pool_config){.reuse_delay_ns = SECOND_NS});
    entreg_handle cancelled;
    ASSERT_OK(entreg_reserve(world.worker, world.pool, &cancelled, NULL));
    const entreg_handle corpse = spawn(world.worker, world.pool);
    ASSERT_OK(entreg_cancel(world.worker, cancelled));
    ASSERT_OK(entreg_kill(world.worker, corpse));

    entreg_link links[] = {link_to(cancelled), link_to(corpse)};
    for (size_t at = 0; at < COUNT_OF(links); at++) {
        ASSERT_EQ(entreg_link_get(&links[at]), at == 0 ? cancelled : corpse);
        ASSERT_EQ(follow(&world, &links[at]), ENTREG_NULL);
        ASSERT_EQ(entreg_link_get(&links[at]), ENTREG_NULL);
    }
    close_world(&world);
}

Test(links, following_a_recycled_target_clears_the_link) {
    const struct world world = open_world((entreg_pool_config){.capacity = 1});
    entreg_link link = link_to(spawn(world.worker, world.pool));
    ASSERT_OK(entreg_kill(world.worker, entreg_link_get(&link)));
    await_recycling(&world, world.pool, 0);
    spawn(world.worker, world.pool);
    ASSERT_EQ(follow(&world, &link), ENTREG_NULL);
    ASSERT_EQ(entreg_link_get(&link), ENTREG_NULL);
    close_world(&world);
}

Test(links, a_link_to_a_reserved_target_is_kept_until_it_is_published) {
    const struct world world = open_small_world();
    entreg_handle target;
    ASSERT_OK(entreg_reserve(world.worker, world.pool, &target, NULL));
    entreg_link link = link_to(target);
    ASSERT_EQ(follow(&world, &link), ENTREG_NULL);
    ASSERT_STATUS(entreg_link_kill(world.worker, &link, NULL), ENTREG_STALE);
    ASSERT_OK(entreg_publish_at_tick(world.worker, target));
    ASSERT_EQ(follow(&world, &link), ENTREG_NULL);
    tick(&world, 0);
    ASSERT_EQ(follow(&world, &link), target);
    close_world(&world);
}

Test(links, a_link_into_another_pool_or_to_a_foreign_handle_is_kept) {
    const struct world world = open_small_world();
    entreg_pool *other = add_pool(&world, (entreg_pool_config){.capacity = 64});
    spawn(world.worker, world.pool);
    const entreg_handle kept[] = {
        spawn(world.worker, other), spawn(world.worker, other), forge_handle(1, 0, 9),
        forge_handle(1, 64, 1),     forge_handle(9, 0, 1),      UINT64_MAX,
    };
    ASSERT_OK(entreg_kill(world.worker, kept[1]));
    for (size_t at = 0; at < COUNT_OF(kept); at++) {
        entreg_link link = link_to(kept[at]);
        ASSERT_EQ(follow(&world, &link), ENTREG_NULL);
        ASSERT_EQ(entreg_link_get(&link), kept[at]);
    }
    close_world(&world);
}

Test(links, following_a_living_or_dying_target_writes_nothing) {
    const struct world world = open_small_world();
    const entreg_handle target = spawn(world.worker, world.pool);
    entreg_link *link = contested_link(target, ENTREG_NULL);
    ASSERT_EQ(follow(&world, link), target);
    ASSERT_OK(entreg_kill_at_tick(world.worker, target));
    ASSERT_EQ(follow(&world, link), target);
    /* The rival strikes at the first write, so it wins here only if there has been none. */
    cr_assert_not(entreg_link_replace(link, target, target));
    ASSERT_EQ(entreg_link_get(link), ENTREG_NULL);
    close_world(&world);
}

Test(links, a_kill_through_a_link_reaches_any_pool) {
    const struct world world = open_small_world();
    entreg_pool *other = add_pool(&world, (entreg_pool_config){.capacity = 64});
    const entreg_handle target = spawn(world.worker, other);
    entreg_link link = link_to(target);
    entreg_handle killed;
    ASSERT_OK(entreg_link_kill(world.worker, &link, &killed));
    ASSERT_EQ(killed, target);
    cr_assert_not(entreg_is_alive(other, target));
    close_world(&world);
}

Test(links, a_kill_that_loses_to_a_kill_at_tick_clears_the_link) {
    const struct world world = open_small_world();
    const entreg_handle target = spawn(world.worker, world.pool);
    ASSERT_OK(entreg_kill_at_tick(world.worker, target));
    entreg_link link = link_to(target);
    entreg_handle killed = 1;
    ASSERT_STATUS(entreg_link_kill(world.worker, &link, &killed), ENTREG_STALE);
    ASSERT_EQ(killed, ENTREG_NULL);
    ASSERT_EQ(entreg_link_get(&link), ENTREG_NULL);
    ASSERT_EQ(entreg_state_of(world.registry, target), ENTREG_STATE_DYING);
    close_world(&world);
}

Test(links, a_kill_without_a_worker_or_a_link_is_refused) {
    const struct world world = open_small_world();
    const entreg_handle target = spawn(world.worker, world.pool);
    entreg_link link = link_to(target);
    ASSERT_STATUS(entreg_link_kill(NULL, &link, NULL), ENTREG_INVALID);
    ASSERT_STATUS(entreg_link_kill(world.worker, NULL, NULL), ENTREG_INVALID);
    ASSERT_EQ(follow(&world, &link), target);
    close_world(&world);
}

Test(links, a_replace_that_is_overtaken_fails) {
    entreg_link *link = contested_link(11, 12);
    cr_assert_not(entreg_link_replace(link, 11, 13));
    ASSERT_EQ(entreg_link_get(link), 12);
}
