/* A tag whose pool is destroyed after some slot has passed half of its generations. The tag's next
 * pool goes on from each slot's own generation. */
#include "snapshot_parser.h"

#include "common/random.h"

#include <inttypes.h>
#include <stdlib.h>

enum { BITS = 4, LAST = 15 };

/** Brings a free slot of the pool with tag 1 to `generation`. */
static void wear(const struct world *world, uint32_t index, uint32_t generation) {
    const entreg_handle handle = forge_handle(1, index, generation);
    ASSERT_OK(entreg_reserve_exact(world->worker, handle, NULL));
    ASSERT_OK(entreg_cancel(world->worker, handle));
}

/** Uses up one generation of a free slot, and returns its handle. */
static entreg_handle next_handle(const struct world *world, uint32_t index) {
    entreg_handle handle;
    ASSERT_OK(entreg_reserve_at(world->worker, world->pool, index, &handle, NULL));
    ASSERT_OK(entreg_cancel(world->worker, handle));
    return handle;
}

static void change_level(struct world *world, entreg_pool_config config) {
    ASSERT_OK(entreg_pool_destroy(world->pool));
    world->pool = add_pool(world, config);
}

static entreg_pool_config sized(uint32_t capacity, uint32_t generation_bits) {
    return (entreg_pool_config){.capacity = capacity, .generation_bits = generation_bits};
}

static uint32_t history_entries(const struct world *world) {
    const struct snapshot snapshot = save_world(world);
    const uint32_t entries = parse_snapshot(snapshot).count[FIELD_HISTORY];
    free(snapshot.bytes);
    return entries;
}

Test(worn_tags, the_next_pool_has_the_same_tag_and_goes_on_slot_by_slot) {
    struct world world = open_world(sized(4, BITS));
    wear(&world, 0, LAST);
    wear(&world, 1, 3);
    wear(&world, 2, LAST - 1);
    change_level(&world, sized(4, BITS));
    ASSERT_STATS(world.pool, .free = 3, .retired = 1);
    ASSERT_EQ(entreg_state_of(world.registry, forge_handle(1, 0, LAST)), ENTREG_STATE_DEAD);
    ASSERT_EQ(entreg_state_of(world.registry, forge_handle(1, 1, 2)), ENTREG_STATE_RECYCLED);
    ASSERT_EQ(entreg_state_of(world.registry, forge_handle(1, 1, 3)), ENTREG_STATE_DEAD);
    ASSERT_EQ(entreg_state_of(world.registry, forge_handle(1, 1, 4)), ENTREG_STATE_FOREIGN);
    ASSERT_STATUS(entreg_reserve_exact(world.worker, forge_handle(1, 1, 3), NULL), ENTREG_STALE);

    ASSERT_EQ(spawn(world.worker, world.pool), forge_handle(1, 1, 4));
    ASSERT_EQ(spawn(world.worker, world.pool), forge_handle(1, 2, LAST));
    ASSERT_EQ(spawn(world.worker, world.pool), forge_handle(1, 3, 1));
    ASSERT_STATUS(entreg_spawn(world.worker, world.pool, NULL, NULL), ENTREG_FULL);
    close_world(&world);
}

Test(worn_tags, up_to_half_of_the_generations_every_slot_starts_above_the_highest) {
    for (uint32_t highest = LAST / 2; highest <= LAST / 2 + 1; highest++) {
        const bool is_worn = highest > LAST / 2;
        struct world world = open_world(sized(2, BITS));
        wear(&world, 0, highest);
        change_level(&world, sized(2, BITS));
        ASSERT_EQ(next_handle(&world, 1), forge_handle(1, 1, is_worn ? 1 : highest + 1));
        close_world(&world);
    }
}

Test(worn_tags, a_tag_is_refused_only_if_none_of_the_new_slots_has_a_generation_left) {
    struct world world = open_world(sized(3, BITS));
    wear(&world, 0, LAST);
    wear(&world, 1, LAST);
    wear(&world, 2, LAST - 1);
    change_level(&world, sized(2, BITS));
    ASSERT_EQ(next_handle(&world, 0), forge_handle(2, 0, 1));

    const entreg_pool_config too_few[] = {{.tag = 1, .capacity = 2, .generation_bits = BITS},
                                          {.tag = 1, .capacity = 3, .generation_bits = BITS - 1}};
    for (size_t at = 0; at < COUNT_OF(too_few); at++) {
        entreg_pool *pool;
        ASSERT_STATUS(entreg_pool_create(world.registry, &too_few[at], &pool), ENTREG_INVALID);
        cr_assert(strstr(entreg_pool_config_problem(world.registry, &too_few[at]), "generation"));
    }
    change_level(&world, sized(3, BITS));
    ASSERT_EQ(next_handle(&world, 2), forge_handle(1, 2, LAST));
    change_level(&world, sized(4, BITS));
    ASSERT_EQ(next_handle(&world, 3), forge_handle(1, 3, 1));
    change_level(&world, sized(1, BITS + 1));
    ASSERT_EQ(next_handle(&world, 0), forge_handle(1, 0, LAST + 1));
    close_world(&world);
}

Test(worn_tags, what_a_smaller_pool_cannot_hold_is_kept_for_a_later_one) {
    struct world world = open_world(sized(100, BITS));
    wear(&world, 0, 12);
    wear(&world, 99, 9);
    change_level(&world, sized(2, 2));
    ASSERT_STATS(world.pool, .free = 1, .retired = 1);
    ASSERT_EQ(next_handle(&world, 1), forge_handle(1, 1, 1));

    const struct world elsewhere = open_world(sized(2, 2));
    const struct snapshot snapshot = save_world(&world);
    restore_world(&elsewhere, snapshot);
    free(snapshot.bytes);
    struct world both[] = {world, elsewhere};
    for (size_t at = 0; at < COUNT_OF(both); at++) {
        change_level(&both[at], sized(100, BITS));
        ASSERT_EQ(next_handle(&both[at], 0), forge_handle(1, 0, 13));
        ASSERT_EQ(next_handle(&both[at], 1), forge_handle(1, 1, 2));
        ASSERT_EQ(next_handle(&both[at], 99), forge_handle(1, 99, 10));
        close_world(&both[at]);
    }
}

Test(worn_tags, a_restore_into_a_larger_pool_goes_on_from_the_remembered_generations) {
    struct world world = open_world(sized(100, BITS));
    wear(&world, 98, LAST);
    wear(&world, 99, 9);
    change_level(&world, sized(2, BITS));
    const struct snapshot snapshot = save_world(&world);
    const struct world larger = open_world(sized(100, BITS));
    restore_world(&larger, snapshot);
    ASSERT_STATS(larger.pool, .free = 99, .retired = 1);
    ASSERT_EQ(next_handle(&larger, 99), forge_handle(1, 99, 10));
    free(snapshot.bytes);
    close_world(&world);
    close_world(&larger);
}

Test(worn_tags, a_tag_is_skipped_if_only_fixed_slots_have_generations_left) {
    struct world world = open_world(sized(2, BITS));
    wear(&world, 1, LAST);
    change_level(&world,
                 (entreg_pool_config){.capacity = 2, .generation_bits = BITS, .fixed_slots = 1});
    ASSERT_EQ(spawn(world.worker, world.pool), forge_handle(2, 1, 1));
    close_world(&world);
}

Test(worn_tags, saves_from_before_and_after_a_level_change_load_on_either_side) {
    struct world world = open_world(sized(2, BITS));
    const struct snapshot early = save_world(&world);
    wear(&world, 0, LAST);
    change_level(&world, sized(2, BITS));
    const struct snapshot late = save_world(&world);

    restore_world(&world, early);
    ASSERT_STATS(world.pool, .free = 2);
    cr_assert(saves_as(&world, early));
    change_level(&world, sized(2, BITS)); /* The rollback has not undone the wear. */
    ASSERT_EQ(spawn(world.worker, world.pool), forge_handle(1, 1, 1));
    ASSERT_STATUS(entreg_spawn(world.worker, world.pool, NULL, NULL), ENTREG_FULL);

    const struct world restarted = open_world(sized(2, BITS));
    restore_world(&restarted, late);
    ASSERT_STATS(restarted.pool, .free = 1, .retired = 1);
    ASSERT_EQ(spawn(restarted.worker, restarted.pool), forge_handle(1, 1, 1));
    free(early.bytes);
    free(late.bytes);
    close_world(&world);
    close_world(&restarted);
}

Test(worn_tags, only_a_snapshot_with_generations_outside_any_pool_has_a_history) {
    struct world world = open_world(sized(2, BITS));
    wear(&world, 0, LAST);
    ASSERT_EQ(history_entries(&world), 0);
    ASSERT_OK(entreg_pool_destroy(world.pool));
    ASSERT_EQ(history_entries(&world), 1);
    world.pool = add_pool(&world, sized(2, BITS));
    ASSERT_EQ(history_entries(&world), 0);
    close_world(&world);
}

Test(worn_tags, generations_that_were_remembered_since_the_save_are_not_saved_but_stay_spent) {
    struct world world = open_world(sized(2, BITS));
    ASSERT_OK(entreg_pool_destroy(world.pool));
    const struct snapshot snapshot = save_world(&world);
    world.pool = add_pool(&world, sized(2, BITS));
    wear(&world, 0, LAST);
    ASSERT_OK(entreg_pool_destroy(world.pool));
    restore_world(&world, snapshot);
    cr_assert(saves_as(&world, snapshot));
    world.pool = add_pool(&world, sized(2, BITS));
    ASSERT_EQ(next_handle(&world, 1), forge_handle(1, 1, 1));
    entreg_handle handle;
    ASSERT_STATUS(entreg_reserve_at(world.worker, world.pool, 0, &handle, NULL), ENTREG_FULL);
    free(snapshot.bytes);
    close_world(&world);
}

/* ---- Many random levels ---- */

enum { MOST_SLOTS = 150, MOST_BITS = 6, MOST_GENERATIONS = 63, LEVELS = 40 };

struct campaign {
    struct world world; /* its pool is NULL between levels */
    entreg_config registry_config;
    entreg_pool_config level;
    uint32_t highest[MOST_SLOTS]; /* the last generation that each slot was seen to issue */
    uint32_t issued[MOST_SLOTS];  /* and how many it issued */
    uint64_t random;
};

static void note_issue(struct campaign *campaign, entreg_handle handle) {
    const uint32_t index = entreg_handle_index(handle);
    ASSERT_EQ(entreg_handle_tag(handle), 1);
    ASSERT_EQ(entreg_handle_generation(handle) > campaign->highest[index], true);
    ASSERT_EQ(entreg_handle_generation(handle) >> campaign->level.generation_bits, 0);
    campaign->highest[index] = entreg_handle_generation(handle);
    campaign->issued[index]++;
}

/** Saves, and goes on in a new registry, as after a restart. */
static void restart(struct campaign *campaign) {
    const struct snapshot snapshot = save_world(&campaign->world);
    const uint64_t hash = entreg_hash(campaign->world.registry);
    const bool between_levels = !campaign->world.pool;
    close_world(&campaign->world);
    campaign->world = open_world_with(campaign->registry_config, campaign->level);
    if (between_levels) {
        ASSERT_OK(entreg_pool_destroy(campaign->world.pool));
        campaign->world.pool = NULL;
    }
    restore_world(&campaign->world, snapshot);
    ASSERT_EQ(entreg_hash(campaign->world.registry), hash);
    ASSERT_EQ(saves_as(&campaign->world, snapshot), true);
    free(snapshot.bytes);
}

/** Returns false if the tag is refused, which is right only if every slot may be spent. */
static bool begin_level(struct campaign *campaign, uint32_t capacity, uint32_t generation_bits,
                        uint32_t fixed_slots) {
    campaign->level = sized(capacity, generation_bits);
    campaign->level.tag = 1;
    campaign->level.fixed_slots = fixed_slots;
    campaign->level.max_loaded_zones = random_below(&campaign->random, 2);
    campaign->level.lane_quota = campaign->world.deterministic ? capacity : 0;
    if (entreg_pool_create(campaign->world.registry, &campaign->level, &campaign->world.pool) ==
        ENTREG_OK) {
        return true;
    }
    const uint32_t last = (UINT32_C(1) << generation_bits) - 1;
    for (uint32_t index = 0; last > MOST_GENERATIONS / 2 && index < capacity; index++) {
        ASSERT_EQ(campaign->highest[index], last);
    }
    return false;
}

static void play_frame(struct campaign *campaign) {
    const struct world *world = &campaign->world;
    entreg_handle handle;
    if (campaign->level.fixed_slots != 0 &&
        entreg_reserve_at(world->worker, world->pool, 0, &handle, NULL) == ENTREG_OK) {
        note_issue(campaign, handle);
        ASSERT_OK(entreg_cancel(world->worker, handle));
    }
    for (uint32_t spawns = random_below(&campaign->random, 12);
         spawns != 0 && entreg_spawn(world->worker, world->pool, NULL, &handle) == ENTREG_OK;
         spawns--) {
        note_issue(campaign, handle);
        if (random_below(&campaign->random, 8) != 0) {
            ASSERT_OK(entreg_kill(world->worker, handle));
        }
    }
    tick(world, 1);
    const entreg_pool_stats stats = pool_stats(world->pool);
    ASSERT_EQ(stats.free + stats.alive + stats.waiting + stats.retired, campaign->level.capacity);
}

static void play_level(struct campaign *campaign) {
    uint64_t *random = &campaign->random;
    const uint32_t capacity = 1 + random_below(random, MOST_SLOTS);
    const uint32_t bits = random_below(random, 4) != 0 ? MOST_BITS : 3 + random_below(random, 3);
    if (!begin_level(campaign, capacity, bits, random_below(random, 2))) {
        return;
    }
    for (uint32_t frames = random_below(random, 20); frames != 0; frames--) {
        if (random_below(random, 10) == 0) {
            restart(campaign);
        }
        play_frame(campaign);
    }
    ASSERT_OK(entreg_pool_destroy(campaign->world.pool));
    campaign->world.pool = NULL;
    if (random_below(random, 3) == 0) {
        restart(campaign);
    }
}

static void use_up_every_slot(struct campaign *campaign) {
    const struct world *world = &campaign->world;
    cr_assert(begin_level(campaign, MOST_SLOTS, MOST_BITS, MOST_SLOTS));
    for (uint32_t index = 0; index < MOST_SLOTS; index++) {
        entreg_handle handle;
        while (entreg_reserve_at(world->worker, world->pool, index, &handle, NULL) == ENTREG_OK) {
            note_issue(campaign, handle);
            ASSERT_OK(entreg_cancel(world->worker, handle));
        }
    }
    ASSERT_STATS(world->pool, .retired = MOST_SLOTS);
}

Test(worn_tags, over_many_levels_and_restarts_no_handle_repeats_and_at_most_half_are_lost) {
    /* On liburcu a deterministic tick waits for a grace period of about 10 ms. */
    const uint64_t campaigns = on_urcu() ? 2 : 100;
    for (uint64_t seed = 1; seed <= campaigns; seed++) {
        struct campaign campaign = {.random = seed};
        if (seed % 2 == 0) {
            campaign.registry_config = (entreg_config){.lanes = 2, .lag_ticks = 3};
        }
        campaign.world = open_world_with(campaign.registry_config, sized(1, 1));
        ASSERT_OK(entreg_pool_destroy(campaign.world.pool));
        for (uint32_t level = 0; level < LEVELS; level++) {
            play_level(&campaign);
        }
        use_up_every_slot(&campaign);
        for (uint32_t index = 0; index < MOST_SLOTS; index++) {
            cr_assert_gt(campaign.issued[index], MOST_GENERATIONS / 2, "seed %" PRIu64, seed);
        }
        close_world(&campaign.world);
    }
}
