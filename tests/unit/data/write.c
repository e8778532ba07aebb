/* Writes the files in this folder afresh: see README.md. It is a Criterion program of its own so
 * that it can use the harness, and no part of the test suite. */
#include "../samples.h"

#include <stdlib.h>

static FILE *create_file(const char *path) {
    FILE *file = fopen(path, "wb");
    cr_assert_not_null(file, "cannot write %s", path);
    return file;
}

static void write_snapshot(const char *path, const struct world *world) {
    const struct snapshot snapshot = save_world(world);
    FILE *file = create_file(path);
    ASSERT_EQ(fwrite(snapshot.bytes, 1, snapshot.size, file), snapshot.size);
    ASSERT_EQ(fclose(file), 0);
    free(snapshot.bytes);
}

Test(write, the_game) {
    static struct game game;
    open_lockstep_game(&game, SAMPLE_SEED, (struct schedule){.workers = 1});
    play_until(&game, SAMPLE_FRAME);
    write_snapshot(LOCKSTEP_SAMPLE, &game.world);
    play_until(&game, GAME_FRAMES);
    close_world(&game.world);

    FILE *file = create_file(GOLDEN_HANDLES);
    print_handles(file, &game);
    ASSERT_EQ(ferror(file), 0);
    ASSERT_EQ(fclose(file), 0);
}

static void spend(const struct world *world, entreg_handle handle) {
    ASSERT_OK(entreg_reserve_exact(world->worker, handle, NULL));
    ASSERT_OK(entreg_cancel(world->worker, handle));
}

/** Its payload is 1000 more than its slot. */
static entreg_handle add_ship(const struct world *world, uint32_t index, uint32_t generation,
                              uint64_t zone) {
    const entreg_handle handle = forge_handle(SHIP_TAG, index, generation);
    void *payload;
    ASSERT_OK(entreg_reserve_exact(world->worker, handle, &payload));
    *(uint64_t *)payload = 1000 + index;
    ASSERT_OK(entreg_publish_into(world->worker, handle, zone));
    return handle;
}

/** Destroys the tag's pool once it has issued generation 10. */
static void raise_floor(const struct world *world, uint32_t tag) {
    const entreg_handle handle = forge_handle(tag, 0, 10);
    spend(world, handle);
    ASSERT_OK(entreg_pool_destroy(entreg_pool_of(world->registry, handle)));
}

Test(write, the_ordinary_sample) {
    const struct world world = open_sample_world();
    add_pool(&world, (entreg_pool_config){.tag = DESTROYED_TAG});
    raise_floor(&world, DESTROYED_TAG);
    raise_floor(&world, CARGO_TAG);
    entreg_pool *cargo = add_pool(
        &world, with_decimal_hooks((entreg_pool_config){.tag = CARGO_TAG, .capacity = 16}));
    spawn_value(world.worker, cargo, 123456789012);

    entreg_pool_set_delay(world.pool, 100);
    ASSERT_OK(entreg_zone_load(world.pool, 40));
    ASSERT_OK(entreg_zone_load(world.pool, 10));
    add_ship(&world, 0, 1, ENTREG_NO_ZONE);
    add_ship(&world, 2, 5, 10);
    add_ship(&world, 3, 1, 10);
    add_ship(&world, 900, 7, ENTREG_MAX_ZONE);
    spend(&world, forge_handle(SHIP_TAG, 4, 3)); /* free again */
    spend(&world, forge_handle(SHIP_TAG, 5, 7)); /* retired */
    const entreg_handle dead = add_ship(&world, 64, 1, 10);
    const entreg_handle corpse = add_ship(&world, 65, 1, 10);
    const entreg_handle just_killed = add_ship(&world, 66, 1, 10);

    ASSERT_OK(entreg_kill(world.worker, dead));
    ASSERT_OK(entreg_advance(world.worker, 1000));
    ASSERT_OK(entreg_kill(world.worker, corpse));
    ASSERT_OK(entreg_advance(world.worker, 100));
    ASSERT_OK(entreg_kill(world.worker, just_killed));
    write_snapshot(ORDINARY_SAMPLE, &world);
    close_world(&world);
}
