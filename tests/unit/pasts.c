/* What a deterministic registry does after a restore depends only on the snapshot and the
 * configuration. Each test restores one snapshot into registries with different pasts. */
#include "snapshot_helpers.h"

#include "common/random.h"

#include <stdlib.h>

enum { LANES = 2, POOLS = 2, OTHER_TAG = 9, PASTS = 60 };

/** Sums up all that the game has seen. */
static uint64_t digest;

static void observe(uint64_t value) {
    digest = random_mix(digest + value);
}

static void observe_finalizer(entreg_worker *worker, entreg_handle handle, void *payload,
                              void *context) {
    (void)worker, (void)context;
    observe(handle ^ *(const uint64_t *)payload);
}

static entreg_pool_config config_of(uint32_t tag) {
    return with_all_features((entreg_pool_config){.tag = tag,
                                                  .capacity = 600,
                                                  .generation_bits = 6,
                                                  .fixed_slots = 2,
                                                  .reuse_delay_ns = 5,
                                                  .min_free = 10,
                                                  .lane_quota = 9,
                                                  .self_contained = true,
                                                  .finalize = tag == 1 ? observe_finalizer : NULL,
                                                  .on_claim = claim_nothing});
}

static struct world open_game(uint32_t pools) {
    const struct world world =
        open_world_with((entreg_config){.lanes = LANES, .lag_ticks = 3}, config_of(1));
    for (uint32_t tag = 2; tag <= pools; tag++) {
        add_pool(&world, config_of(tag));
    }
    return world;
}

static void play(const struct world *world, uint32_t pools, uint64_t seed) {
    for (uint32_t tag = 1; tag <= pools; tag++) {
        const entreg_pool_config config = config_of(tag);
        ASSERT_OK(entreg_set_lane(world->worker, (uint32_t)(seed % LANES)));
        play_frame(world, &config, seed + tag, NULL);
    }
    tick(world, 3);
}

/** Leaves its tag a floor, or a history if the generation is high. */
static void wear_and_destroy(const struct world *world, uint32_t tag, uint32_t generation) {
    entreg_reserve_exact(world->worker, forge_handle(tag, 1, generation),
                         NULL); /* It may be stale. */
    ASSERT_OK(entreg_pool_destroy(pool_with_tag(world, tag)));
}

static void change_something(const struct world *world, bool uses_other_tag, uint64_t *random) {
    const uint32_t tag = 1 + random_below(random, POOLS);
    entreg_pool *pool = pool_with_tag(world, tag);
    const uint32_t number = random_below(random, 50);
    const entreg_handle some = entreg_handle_at(pool, number);
    switch (random_below(random, 10)) {
    case 0:
        entreg_pool_set_delay(pool, number);
        break;
    case 1:
        ASSERT_OK(entreg_set_quota(pool, number % LANES, number * 12));
        break;
    case 2:
        ASSERT_OK(entreg_zone_load(pool, number % 4 + 1));
        break;
    case 3:
        entreg_pool_trim(world->worker, pool);
        break;
    case 4:
        wear_and_destroy(world, tag, number);
        add_pool(world, config_of(tag));
        break;
    case 5:
        if (uses_other_tag) {
            add_pool(world, config_of(OTHER_TAG));
            wear_and_destroy(world, OTHER_TAG, number);
        }
        break;
    case 6:
        entreg_set_parent(world->worker, some,
                          entreg_handle_at(pool_with_tag(world, 3 - tag), number));
        break;
    case 7:
        entreg_claim_kill(world->worker, some, number);
        break;
    case 8:
        ASSERT_OK(entreg_pool_clear(world->worker, pool));
        break;
    default:
        while (entreg_spawn(world->worker, pool, NULL, NULL) == ENTREG_OK) {
        }
    }
}

static struct world open_with_past(uint64_t seed, bool uses_other_tag) {
    const struct world world = open_game(POOLS);
    uint64_t random = seed;
    for (uint64_t frame = 0; frame < seed; frame++) {
        change_something(&world, uses_other_tag, &random);
        play(&world, POOLS, random);
    }
    if (seed % 2 != 0) { /* These deaths have met no tick. */
        ASSERT_OK(entreg_pool_clear(world.worker, pool_with_tag(&world, 1 + seed / 2 % POOLS)));
    }
    return world;
}

static void observe_world(const struct world *world) {
    const struct snapshot snapshot = save_world(world);
    for (size_t at = 0; at < snapshot.size; at++) {
        observe(snapshot.bytes[at]);
    }
    free(snapshot.bytes);
    observe(entreg_hash(world->registry));
    for (uint32_t tag = 1; tag <= POOLS; tag++) {
        const entreg_pool *pool = pool_with_tag(world, tag);
        const entreg_pool_stats stats = pool_stats(pool);
        observe(stats.free), observe(stats.waiting), observe(stats.corpses), observe(stats.retired);
        observe(journal_of(pool).restored);
        const entreg_section section = entreg_enter(world->worker);
        for (entreg_iter iter = entreg_iterate(section, pool, 0, UINT32_MAX); entreg_next(&iter);) {
            uint64_t zone, pending;
            ASSERT_OK(entreg_zone_of(section, pool, iter.handle, &zone, &pending));
            observe(zone), observe(pending),
                observe(entreg_children_of(section, iter.handle, NULL, 0));
        }
        entreg_leave(section);
    }
}

/** A partial snapshot says nothing of a tag that has no pool, so its pasts leave such tags alone.
 */
static void restore_into_every_past(uint32_t saved_pools, bool partial) {
    const struct world saved = open_game(saved_pools);
    for (uint64_t frame = 0; frame < 25; frame++) {
        play(&saved, saved_pools, frame);
    }
    const struct snapshot snapshot =
        save_with(&saved, partial ? only_pool(&saved.pool) : NO_OPTIONS);
    close_world(&saved);

    uint64_t with_no_past = 0;
    for (uint64_t seed = 0; seed < PASTS; seed++) {
        const struct world world = open_with_past(seed, !partial);
        restore_with(&world, ALLOW_CHANGES, snapshot);
        digest = 0;
        for (uint64_t frame = 0; frame < 15; frame++) {
            observe_world(&world);
            play(&world, POOLS, frame);
        }
        with_no_past = seed == 0 ? digest : with_no_past;
        cr_assert_eq(digest, with_no_past, "past %u", (unsigned)seed);
        close_world(&world);
    }
    free(snapshot.bytes);
}

Test(pasts, do_not_show_after_a_whole_restore) {
    restore_into_every_past(POOLS, false);
}

Test(pasts, do_not_show_in_a_pool_that_the_snapshot_lacks) {
    restore_into_every_past(1, false);
}

Test(pasts, do_not_show_in_a_pool_that_a_partial_snapshot_lacks) {
    restore_into_every_past(POOLS, true);
}
