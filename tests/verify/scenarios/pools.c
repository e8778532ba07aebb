/* Pools and workers that come while the world runs. */
#include "verify/scenario.h"

static entreg_handle spawn_in_a_new_pool(entreg_worker *worker) {
    entreg_pool *pool;
    entreg_handle handle;
    const entreg_pool_config config = {.capacity = 1};
    CHECK(entreg_pool_create(world.registry, &config, &pool) == ENTREG_OK);
    CHECK(entreg_spawn(worker, pool, NULL, &handle) == ENTREG_OK);
    return handle;
}

static void create_and_post(entreg_worker *worker) {
    post(spawn_in_a_new_pool(worker));
}

static void kill_posted(entreg_worker *worker) {
    SOMETIMES(entreg_kill(worker, posted()) == ENTREG_OK);
}

SCENARIO(a_handle_never_finds_a_half_built_pool, "pool", .pool = {.capacity = 1},
         .threads = {create_and_post, kill_posted})

SCENARIO(a_tick_never_finds_a_half_built_pool, "pool", .pool = {.capacity = 1},
         .threads = {create_and_post, tick})

static void create_and_compare(entreg_worker *worker) {
    const entreg_handle handle = spawn_in_a_new_pool(worker);
    CHECK(handle != world.result);
    world.result = handle;
}

SCENARIO(pools_made_at_once_get_different_tags, "pool", .pool = {.capacity = 1},
         .threads = {create_and_compare, create_and_compare})

static void spawn_and_detach(entreg_worker *worker) {
    must_spawn(worker);
    CHECK(entreg_detach(worker) == ENTREG_OK);
}

static void attach_and_spawn(entreg_worker *worker) {
    CHECK(entreg_attach(world.registry, NULL, &worker) == ENTREG_OK);
    spawn_and_detach(worker);
}

static void read_statistics(entreg_worker *worker) {
    (void)worker;
    entreg_stats stats;
    CHECK(entreg_get_stats(world.registry, &stats) == ENTREG_OK && stats.workers <= 3);
}

SCENARIO(a_workers_record_changes_hands_whole, "turn", .pool = {.capacity = 2}, .unattached = true,
         .threads = {read_statistics, spawn_and_detach, attach_and_spawn})
