/* What a patch changes in a pool's configuration: its name on a default tag, its delay, its quota.
 */
#include "samples.h"
#include "snapshot_helpers.h"

#include <stdlib.h>

/* ---- Names ---- */

static struct snapshot save_one_entity(const char *name, uint32_t tag) {
    const struct world world = open_world((entreg_pool_config){.name = name, .tag = tag});
    spawn(world.worker, world.pool);
    const struct snapshot snapshot = save_world(&world);
    close_world(&world);
    return snapshot;
}

Test(patched_settings, another_name_on_a_default_tag_is_refused) {
    static const char *const names[] = {"coins", NULL};
    for (uint32_t at = 0; at < 4; at++) {
        const struct snapshot snapshot = save_one_entity("mines", at / 2);
        const struct world world = open_world((entreg_pool_config){.name = names[at % 2]});
        assert_refused(&world, NO_OPTIONS, snapshot, "default tag", 1);
        assert_refused(&world, ALLOW_CHANGES, snapshot, "default tag", 1);
        assert_refused(&world, only_pool(&world.pool), snapshot, "default tag", 1);
        free(snapshot.bytes);
        close_world(&world);
    }
}

Test(patched_settings, a_pool_may_get_a_new_name_on_a_set_tag_or_its_first_name_on_any) {
    for (uint32_t tag = 0; tag < 2; tag++) {
        const struct snapshot snapshot = save_one_entity(tag != 0 ? "mines" : NULL, 0);
        const struct world world = open_world((entreg_pool_config){.name = "traps", .tag = tag});
        restore_world(&world, snapshot);
        ASSERT_EQ(pool_stats(world.pool).alive, 1);
        free(snapshot.bytes);
        close_world(&world);
    }
}

Test(patched_settings, the_name_of_a_pool_that_is_not_restored_does_not_matter) {
    const struct world old = open_world((entreg_pool_config){.name = "ships"});
    add_pool(&old, (entreg_pool_config){.name = "mines"});
    spawn(old.worker, old.pool);
    const struct snapshot snapshot = save_world(&old);
    const struct world world = open_world((entreg_pool_config){.name = "ships"});
    add_pool(&world, (entreg_pool_config){.name = "coins"});
    restore_with(&world, only_pool(&world.pool), snapshot);
    ASSERT_EQ(pool_stats(world.pool).alive, 1);
    free(snapshot.bytes);
    close_world(&old);
    close_world(&world);
}

/* ---- Delays and quotas ---- */

/** A build whose delay in nanoseconds and whose quota are both `setting`. */
static struct world open_build(uint32_t lanes, uint32_t setting) {
    return open_world_with((entreg_config){.lanes = lanes},
                           (entreg_pool_config){.capacity = 256,
                                                .reuse_delay_ns = setting,
                                                .lane_quota = lanes != 0 ? setting : 0});
}

/** Saves the world and closes it, and loads the save into another build. */
static struct world patch(const struct world *old, uint32_t lanes, uint32_t setting) {
    const struct snapshot snapshot = save_world(old);
    close_world(old);
    const struct world world = open_build(lanes, setting);
    restore_world(&world, snapshot);
    free(snapshot.bytes);
    return world;
}

static uint32_t measure_delay(const struct world *world, entreg_pool *pool) {
    const entreg_handle handle = spawn(world->worker, pool);
    ASSERT_OK(entreg_kill(world->worker, handle));
    tick(world, 0);
    uint32_t waited_ns = 0;
    for (; waited_ns < 1000 && is_corpse(world->worker, pool, handle); waited_ns++) {
        tick(world, 1);
    }
    return waited_ns;
}

static uint32_t measure_quota(const struct world *world, uint32_t lane) {
    tick(world, 0);
    ASSERT_OK(entreg_set_lane(world->worker, lane));
    uint32_t spawns = 0;
    while (entreg_spawn(world->worker, world->pool, NULL, NULL) == ENTREG_OK) {
        spawns++;
    }
    return spawns;
}

Test(patched_settings, a_delay_follows_the_configuration_until_the_game_sets_it) {
    for (uint32_t lanes = 0; lanes < 2; lanes++) {
        struct world world = open_build(lanes, 4);
        world = patch(&world, lanes, 16);
        ASSERT_EQ(measure_delay(&world, world.pool), 16);
        entreg_pool_set_delay(world.pool, 16);
        world = patch(&world, lanes, 16);
        world = patch(&world, lanes, 7);
        ASSERT_EQ(measure_delay(&world, world.pool), 16);
        close_world(&world);
    }
}

Test(patched_settings, each_quota_follows_the_configuration_until_the_game_sets_it) {
    struct world world = open_build(2, 4);
    ASSERT_OK(entreg_set_quota(world.pool, 1, 4));
    static const uint32_t settings[] = {16, 4, 2};
    for (size_t at = 0; at < COUNT_OF(settings); at++) {
        world = patch(&world, 2, settings[at]);
        ASSERT_EQ(measure_quota(&world, 0), settings[at]);
        ASSERT_EQ(measure_quota(&world, 1), 4);
        tick(&world, 0);
    }
    close_world(&world);
}

Test(patched_settings, a_restore_undoes_what_the_game_set_after_the_save) {
    const struct world world = open_build(1, 4);
    const struct snapshot snapshot = save_world(&world);
    entreg_pool_set_delay(world.pool, 9);
    ASSERT_OK(entreg_set_quota(world.pool, 0, 9));
    restore_world(&world, snapshot);
    cr_assert(saves_as(&world, snapshot));
    ASSERT_EQ(measure_delay(&world, world.pool), 4);
    ASSERT_EQ(measure_quota(&world, 0), 4);
    free(snapshot.bytes);
    close_world(&world);
}

Test(patched_settings, the_older_formats_keep_their_delay) {
    static const char *const paths[] = {ORDINARY_SAMPLE, ORDINARY_SAMPLE_2};
    for (size_t at = 0; at < COUNT_OF(paths); at++) {
        const struct world world = open_sample_world();
        const struct snapshot sample = read_sample(paths[at]);
        restore_world(&world, sample);
        ASSERT_EQ(measure_delay(&world, world.pool), 100);
        free(sample.bytes);
        close_world(&world);
    }
}
