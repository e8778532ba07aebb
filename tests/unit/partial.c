/* Saving, restoring and hashing some pools, beside others that must not notice. */
#include "snapshot_helpers.h"

#include <stdlib.h>
#include <sys/mman.h>

enum { SIMULATION_TAG = 1, OTHER_TAG = 2 };

static struct ledger ledger;

static entreg_pool_config full_config(uint32_t tag) {
    return with_all_features(
        (entreg_pool_config){.tag = tag, .capacity = 150, .reuse_delay_ns = 7});
}

/** The other pool has a finalizer and no hooks, so no snapshot can have it. */
static struct world open_pair(uint32_t lanes) {
    const struct world world = open_world_with(
        (entreg_config){.lanes = lanes, .lag_ticks = 4 * lanes}, full_config(SIMULATION_TAG));
    add_pool(&world, with_ledger(&ledger, full_config(OTHER_TAG)));
    return world;
}

static void assert_same_journal(const entreg_pool *actual, const entreg_pool *expected) {
    const entreg_journal first = journal_of(actual);
    const entreg_journal second = journal_of(expected);
    ASSERT_EQ(first.born_count, second.born_count);
    ASSERT_EQ(first.died_count, second.died_count);
    for (size_t at = 0; at < first.born_count; at++) {
        ASSERT_EQ(first.born[at], second.born[at]);
    }
    for (size_t at = 0; at < first.died_count; at++) {
        ASSERT_EQ(first.died[at], second.died[at]);
    }
}

Test(partial, a_game_that_rolls_back_only_its_simulation_replays_exactly) {
    const entreg_pool_config simulation = full_config(SIMULATION_TAG);
    const entreg_pool_config cosmetics = full_config(OTHER_TAG);
    const struct world steady = open_pair(1);
    const struct world world = open_pair(1);
    for (uint64_t frame = 0; frame < 60; frame++) {
        const struct snapshot confirmed = save_with(&world, only_pool(&world.pool));
        for (uint64_t ahead = 0; ahead <= frame % 6; ahead++) {
            play_frame(&world, &simulation, 1000 + frame + ahead, NULL);
            play_frame(&world, &cosmetics, 2000 + frame + ahead, NULL);
            tick(&world, 5);
        }
        restore_with(&world, only_pool(&world.pool), confirmed);
        assert_same_bytes(save_with(&world, only_pool(&world.pool)), confirmed);

        play_frames(&world, &simulation, 1, NULL);
        play_frames(&steady, &simulation, 1, NULL);
        ASSERT_EQ(entreg_hash_pools(world.registry, &world.pool, 1),
                  entreg_hash_pools(steady.registry, &steady.pool, 1));
        cr_assert_neq(entreg_hash(world.registry), entreg_hash(steady.registry));
        assert_same_journal(world.pool, steady.pool);
        assert_same_bytes(save_with(&world, only_pool(&world.pool)),
                          save_with(&steady, only_pool(&steady.pool)));
    }
    close_world(&world);
    close_world(&steady);
}

/* Its delays, its lag, its lanes' stocks, its requests and its journal all show in the handles. */
Test(partial, the_other_pool_goes_on_as_if_there_were_no_restore) {
    static struct issued actual, expected;
    const entreg_pool_config config = full_config(OTHER_TAG);
    const struct world steady = open_pair(1);
    const struct world world = open_pair(1);
    const entreg_pool *other = pool_with_tag(&world, OTHER_TAG);
    const struct snapshot start = save_with(&world, only_pool(&world.pool));
    for (uint64_t frame = 0; frame < 80; frame++) {
        play_frame(&world, &config, frame, &actual);
        play_frame(&steady, &config, frame, &expected);
        if (frame % 7 == 6 || frame % 11 == 0) {
            const size_t finalized = ledger.count;
            restore_with(&world, only_pool(&world.pool), start);
            ASSERT_EQ(ledger.count, finalized);
            ASSERT_EQ(registry_stats(world.registry).ticks, 0);
            ASSERT_EQ(registry_stats(world.registry).clock_ns, 0);
        }
        tick(&world, 3);
        tick(&steady, 3);
        const entreg_pool_stats stats = pool_stats(pool_with_tag(&steady, OTHER_TAG));
        assert_stats(other, stats, __FILE__, __LINE__);
        assert_same_journal(other, pool_with_tag(&steady, OTHER_TAG));
        ASSERT_EQ(journal_of(other).restored, false);
    }
    ASSERT_EQ(actual.count, expected.count);
    cr_assert_arr_eq(actual.handles, expected.handles, actual.count * sizeof *actual.handles);
    cr_assert_gt(actual.count, 2 * config.capacity);
    free(start.bytes);
    close_world(&world);
    close_world(&steady);
}

Test(partial, other_corpses_keep_the_rest_of_their_delays_whichever_way_the_clock_moves) {
    const struct world world = open_world(full_config(SIMULATION_TAG));
    entreg_pool *other = add_pool(&world, (entreg_pool_config){.reuse_delay_ns = 100});
    const struct snapshot early = save_with(&world, only_pool(&world.pool));
    tick(&world, 5000);
    const struct snapshot late = save_with(&world, only_pool(&world.pool));
    const struct snapshot targets[] = {early, late};
    for (size_t at = 0; at < COUNT_OF(targets); at++) {
        const entreg_handle corpse = spawn(world.worker, other);
        ASSERT_OK(entreg_kill(world.worker, corpse));
        tick(&world, 0);
        tick(&world, 60);
        restore_with(&world, only_pool(&world.pool), targets[at]);
        tick(&world, 39);
        cr_assert(is_corpse(world.worker, other, corpse));
        tick(&world, 1);
        await_recycling(&world, other, 0);
        free(targets[at].bytes);
    }
    close_world(&world);
}

Test(partial, reservations_requests_and_holds_of_other_pools_are_not_in_the_way) {
    const struct world world = open_world(full_config(SIMULATION_TAG));
    entreg_pool *other = add_pool(
        &world, (entreg_pool_config){
                    .tag = OTHER_TAG, .payload_size = 8, .holds = true, .max_pool_holds = 1});
    const entreg_handle held = spawn_value(world.worker, other, 7);
    const entreg_handle doomed = spawn(world.worker, other);
    entreg_handle reserved;
    void *payload;
    entreg_pool_hold *hold;
    const entreg_section section = entreg_enter(world.worker);
    ASSERT_OK(entreg_hold(section, other, held, &payload));
    entreg_leave(section);
    ASSERT_OK(entreg_hold_pool(world.worker, other, &hold));
    ASSERT_OK(entreg_kill(world.worker, held));
    ASSERT_OK(entreg_kill_at_tick(world.worker, doomed));
    ASSERT_OK(entreg_reserve(world.worker, other, &reserved, NULL));

    uint32_t tag = 0;
    size_t size;
    ASSERT_STATUS(entreg_save_with(world.worker, &(entreg_snapshot_options){.refused_tag = &tag},
                                   NULL, 0, &size, NULL),
                  ENTREG_BUSY);
    ASSERT_EQ(tag, OTHER_TAG);
    const struct snapshot snapshot = save_with(&world, only_pool(&world.pool));
    restore_with(&world, only_pool(&world.pool), snapshot);

    ASSERT_OK(entreg_publish(world.worker, reserved));
    tempt_recycling(&world);
    ASSERT_EQ(pool_stats(other).alive, 1);
    ASSERT_EQ(pool_stats(other).held, 2);
    ASSERT_EQ(*(const uint64_t *)payload, 7);
    ASSERT_OK(entreg_drop(world.worker, held));
    ASSERT_OK(entreg_drop_pool(world.worker, hold));
    await_recycling(&world, other, 0);
    free(snapshot.bytes);
    close_world(&world);
}

Test(partial, one_pool_can_be_restored_from_a_whole_snapshot) {
    const struct world world = open_world(full_config(SIMULATION_TAG));
    entreg_pool *other = add_pool(&world, full_config(OTHER_TAG));
    const entreg_handle victims[] = {spawn(world.worker, world.pool), spawn(world.worker, other)};
    const struct snapshot whole = save_world(&world);
    const struct snapshot part = save_with(&world, only_pool(&other));
    ASSERT_EQ(entreg_kill_many(world.worker, victims, 2, NULL), 2);
    assert_refused(&world, only_pool(&world.pool), part, "other tags", SIMULATION_TAG);
    restore_with(&world, only_pool(&world.pool), whole);
    cr_assert(entreg_is_alive(world.pool, victims[0]) && !entreg_is_alive(other, victims[1]));
    free(whole.bytes);
    free(part.bytes);
    close_world(&world);
}

Test(partial, the_generations_of_other_tags_are_kept) {
    const struct world world = open_world(full_config(SIMULATION_TAG));
    const struct snapshot snapshot = save_with(&world, only_pool(&world.pool));
    const entreg_pool_config config = {.tag = OTHER_TAG, .capacity = 1, .generation_bits = 4};
    /* The first leaves a floor, and the second a history. */
    for (uint32_t generation = 2; generation <= 12; generation += 10) {
        entreg_pool *other = add_pool(&world, config);
        ASSERT_OK(entreg_reserve_exact(world.worker, forge_handle(OTHER_TAG, 0, generation), NULL));
        ASSERT_OK(entreg_cancel(world.worker, forge_handle(OTHER_TAG, 0, generation)));
        ASSERT_OK(entreg_pool_destroy(other));
        restore_with(&world, only_pool(&world.pool), snapshot);
        other = add_pool(&world, config);
        ASSERT_EQ(spawn(world.worker, other), forge_handle(OTHER_TAG, 0, generation + 1));
        ASSERT_OK(entreg_pool_destroy(other));
    }
    free(snapshot.bytes);
    close_world(&world);
}

/* ---- Handles that cross the line ---- */

static void cross_the_line(uint32_t lanes) {
    const struct world world = open_pair(lanes);
    entreg_worker *worker = world.worker;
    entreg_pool *other = pool_with_tag(&world, OTHER_TAG);
    const entreg_handle ship = spawn(worker, world.pool);
    const entreg_handle sprite = spawn(worker, other);
    const entreg_handle anchors[] = {spawn(worker, other), spawn(worker, other)};
    const entreg_handle boats[] = {spawn(worker, world.pool), spawn(worker, world.pool)};
    ASSERT_OK(entreg_set_parent(worker, sprite, ship));
    ASSERT_OK(entreg_set_parent(worker, boats[0], anchors[0]));
    ASSERT_OK(entreg_set_parent(worker, boats[1], anchors[1]));
    tick(&world, 0);
    const struct snapshot snapshot = save_with(&world, only_pool(&world.pool));

    const entreg_handle abandoned = spawn(worker, world.pool);
    const entreg_handle orphan = spawn(worker, other);
    ASSERT_OK(entreg_set_parent(worker, orphan, abandoned));
    ASSERT_OK(entreg_kill(worker, anchors[1]));
    tick(&world, 0);
    restore_with(&world, only_pool(&world.pool), snapshot);
    cr_assert(entreg_is_alive(other, orphan) && entreg_is_alive(world.pool, boats[1]));
    /* A stranger with the abandoned handle does not adopt the orphan. */
    if (world.deterministic) {
        ASSERT_EQ(spawn(worker, world.pool), abandoned);
    } else {
        ASSERT_OK(entreg_reserve_exact(worker, abandoned, NULL));
        ASSERT_OK(entreg_publish(worker, abandoned));
    }
    tick(&world, 0);
    cr_assert_not(entreg_is_alive(other, orphan));
    cr_assert_not(entreg_is_alive(world.pool, boats[1]));
    ASSERT_EQ(parent_of(&world, sprite), ship);
    ASSERT_EQ(parent_of(&world, boats[0]), anchors[0]);
    cr_assert(entreg_is_alive(other, sprite) && entreg_is_alive(world.pool, boats[0]));

    ASSERT_OK(entreg_kill(worker, ship));
    ASSERT_OK(entreg_kill(worker, anchors[0]));
    tick(&world, 0);
    cr_assert(!entreg_is_alive(other, sprite) && !entreg_is_alive(world.pool, boats[0]));
    free(snapshot.bytes);
    close_world(&world);
}

Test(partial, a_restore_of_every_pool_repeats_no_handle_of_those_that_were_not_saved) {
    const struct world world = open_world(full_config(SIMULATION_TAG));
    entreg_pool *other = add_pool(&world, full_config(OTHER_TAG));
    const entreg_handle first = spawn(world.worker, other);
    const struct snapshot snapshot = save_with(&world, only_pool(&world.pool));

    restore_with(&world, ALLOW_CHANGES, snapshot);
    ASSERT_EQ(pool_stats(other).alive, 0);
    ASSERT_EQ(spawn(world.worker, other), first + forge_handle(0, 0, 1));

    ASSERT_OK(entreg_pool_destroy(other));
    restore_with(&world, NO_OPTIONS, snapshot);
    other = add_pool(&world, full_config(OTHER_TAG));
    ASSERT_EQ(spawn(world.worker, other), first + forge_handle(0, 0, 2));
    free(snapshot.bytes);
    close_world(&world);
}

Test(partial, a_child_keeps_a_parent_that_resolves_and_otherwise_dies_in_the_next_tick) {
    cross_the_line(0);
    cross_the_line(1);
}

Test(partial, links_across_the_line_are_not_changed) {
    const struct world world = open_pair(0);
    entreg_pool *other = pool_with_tag(&world, OTHER_TAG);
    const entreg_handle sprite = spawn(world.worker, other);
    const entreg_handle ship = spawn_value(world.worker, world.pool, sprite);
    const struct snapshot snapshot = save_with(&world, only_pool(&world.pool));
    const entreg_handle abandoned = spawn(world.worker, world.pool);
    const entreg_handle watcher = spawn_value(world.worker, other, abandoned);
    ASSERT_OK(entreg_kill(world.worker, sprite));
    restore_with(&world, only_pool(&world.pool), snapshot);
    ASSERT_EQ(value_of(world.worker, world.pool, ship), sprite);
    ASSERT_EQ(value_of(world.worker, other, watcher), abandoned);
    cr_assert(!entreg_is_alive(other, sprite) && !entreg_is_alive(world.pool, abandoned));
    free(snapshot.bytes);
    close_world(&world);
}

/* ---- Hashes, costs and bad input ---- */

Test(partial, hash_pools_covers_the_clock_and_the_chosen_pools_alone) {
    const struct world world = open_pair(1);
    entreg_pool *const pools[] = {pool_with_tag(&world, OTHER_TAG), world.pool, world.pool};
    const uint64_t start = entreg_hash_pools(world.registry, &world.pool, 1);
    spawn(world.worker, pools[0]);
    ASSERT_EQ(entreg_hash_pools(world.registry, &world.pool, 1), start);
    ASSERT_EQ(entreg_hash_pools(world.registry, pools, 3), entreg_hash(world.registry));
    spawn(world.worker, world.pool);
    cr_assert_neq(entreg_hash_pools(world.registry, &world.pool, 1), start);
    const uint64_t clock = entreg_hash_pools(world.registry, pools, 0);
    tick(&world, 1);
    cr_assert_neq(entreg_hash_pools(world.registry, pools, 0), clock);
    close_world(&world);
}

Test(partial, a_pool_of_another_registry_is_refused) {
    const struct world world = open_world(full_config(1));
    const struct world foreign = open_world(full_config(1));
    const struct snapshot snapshot = save_world(&world);
    entreg_pool *const none = NULL;
    const entreg_snapshot_options cases[] = {
        only_pool(&foreign.pool), only_pool(&none), {.pool_count = 1}};
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        size_t size;
        ASSERT_STATUS(entreg_save_with(world.worker, &cases[at], NULL, 0, &size, NULL),
                      ENTREG_INVALID);
        assert_refused(&world, cases[at], snapshot, "pools of the worker's registry", 0);
        ASSERT_EQ(entreg_hash_pools(world.registry, cases[at].pools, 1), 0);
    }
    free(snapshot.bytes);
    close_world(&world);
    close_world(&foreign);
}

Test(partial, the_tables_of_other_pools_are_neither_read_nor_written) {
    enum { STATIC_ENTITIES = 200000, FIXED_PART = 64 * 1024 };
    static entreg_handle handles[STATIC_ENTITIES];
    struct mapping block;
    const entreg_pool_config config = full_config(SIMULATION_TAG);
    const struct world world = open_mapped_world(&block, config);
    entreg_pool *scenery =
        add_pool(&world, with_all_features((entreg_pool_config){.capacity = STATIC_ENTITIES}));
    ASSERT_OK(entreg_spawn_many(world.worker, scenery, NULL, STATIC_ENTITIES, handles));
    play_frames(&world, &config, 5, NULL);

    char *tables = (char *)block.memory + FIXED_PART;
    ASSERT_EQ(mprotect(tables, block.bytes - FIXED_PART, PROT_NONE), 0);
    const struct snapshot snapshot = save_with(&world, only_pool(&world.pool));
    const uint64_t hash = entreg_hash_pools(world.registry, &world.pool, 1);
    restore_with(&world, only_pool(&world.pool), snapshot);
    ASSERT_EQ(entreg_hash_pools(world.registry, &world.pool, 1), hash);
    ASSERT_EQ(mprotect(tables, block.bytes - FIXED_PART, PROT_READ | PROT_WRITE), 0);
    ASSERT_EQ(pool_stats(scenery).alive, STATIC_ENTITIES);
    free(snapshot.bytes);
    close_world(&world);
}
