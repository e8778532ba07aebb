#include "harness.h"

struct questions {
    size_t count;
    entreg_handle about[8];
};

static bool keep_odd(entreg_handle handle, const void *payload, void *context) {
    struct questions *questions = context;
    questions->about[questions->count++] = handle;
    return *(const uint64_t *)payload % 2 != 0;
}

Test(prune_by, asks_about_the_living_alone_and_keeps_the_order) {
    const entreg_pool_config config = {.capacity = 8, .payload_size = sizeof(uint64_t)};
    const struct world world = open_world(config);
    entreg_pool *other_pool = add_pool(&world, config);
    const entreg_handle odd = spawn_value(world.worker, world.pool, 1);
    const entreg_handle even = spawn_value(world.worker, world.pool, 2);
    const entreg_handle dead = spawn_value(world.worker, world.pool, 3);
    const entreg_handle dying = spawn_value(world.worker, world.pool, 5);
    const entreg_handle other = spawn_value(world.worker, other_pool, 7);
    entreg_handle reserved;
    entreg_handle pending;
    ASSERT_OK(entreg_reserve(world.worker, world.pool, &reserved, NULL));
    ASSERT_OK(entreg_reserve(world.worker, world.pool, &pending, NULL));
    ASSERT_OK(entreg_publish_at_tick(world.worker, pending));
    ASSERT_OK(entreg_kill(world.worker, dead));
    ASSERT_OK(entreg_kill_at_tick(world.worker, dying));

    entreg_handle list[] = {ENTREG_NULL, other, dead,       reserved, even,
                            UINT64_MAX,  dying, odd + 1000, pending,  odd};
    const entreg_handle kept[] = {other, reserved, pending, odd};
    const entreg_handle asked[] = {other, even, odd};
    struct questions questions = {0};
    const entreg_section section = entreg_enter(world.worker);
    ASSERT_EQ(entreg_prune_by(section, NULL, 0, keep_odd, &questions), 0);
    ASSERT_EQ(entreg_prune_by(section, list, COUNT_OF(list), keep_odd, &questions), COUNT_OF(kept));
    entreg_leave(section);

    cr_assert_arr_eq(list, kept, sizeof kept);
    ASSERT_EQ(questions.count, COUNT_OF(asked));
    cr_assert_arr_eq(questions.about, asked, sizeof asked);
    cr_assert(entreg_is_alive(world.pool, even));
    close_world(&world);
}

struct feud {
    entreg_worker *worker;
    entreg_handle victim;
};

static bool keep_and_kill(entreg_handle handle, const void *payload, void *context) {
    (void)payload;
    const struct feud *feud = context;
    ASSERT_EQ(handle != feud->victim, true);
    ASSERT_OK(entreg_kill(feud->worker, feud->victim));
    return true;
}

Test(prune_by, drops_an_entity_that_dies_before_its_turn) {
    const struct world world = open_world((entreg_pool_config){.capacity = 8});
    entreg_handle list[2];
    ASSERT_OK(entreg_spawn_many(world.worker, world.pool, NULL, 2, list));
    const entreg_section section = entreg_enter(world.worker);
    struct feud feud = {world.worker, list[1]};
    ASSERT_EQ(entreg_prune_by(section, list, 2, keep_and_kill, &feud), 1);
    entreg_leave(section);
    cr_assert(entreg_is_alive(world.pool, list[0]));
    close_world(&world);
}
