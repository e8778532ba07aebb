/* The same game, played in many ways. samples.c compares it across processes and releases. */
#include "game.h"

#include <stdlib.h>

static struct game expected, actual;

static void play_whole_game(struct game *game, uint64_t seed, struct schedule schedule) {
    open_lockstep_game(game, seed, schedule);
    play_until(game, GAME_FRAMES);
    close_world(&game->world);
}

static uint32_t failures_with(const struct game *game, entreg_status status) {
    uint32_t count = 0;
    for (uint32_t frame = 0; frame < GAME_FRAMES; frame++) {
        for (uint32_t lane = 0; lane < GAME_LANES; lane++) {
            for (uint32_t step = 0; step < STEPS_PER_LANE; step++) {
                count += game->frames[frame].spawns[lane][step] == status;
            }
        }
    }
    return count;
}

Test(determinism, the_game_meets_shortages_claims_and_retirement) {
    open_lockstep_game(&actual, 1, (struct schedule){.workers = 1});
    play_until(&actual, GAME_FRAMES);
    cr_assert_gt(failures_with(&actual, ENTREG_WAITING), 10);
    cr_assert_gt(failures_with(&actual, ENTREG_FULL), 10);
    cr_assert_gt(actual.claims_reported, 100);
    cr_assert_gt(pool_stats(actual.world.pool).retired, 10);
    close_world(&actual.world);
}

Test(determinism, another_seed_differs_in_every_aspect) {
    play_whole_game(&expected, 1, (struct schedule){.workers = 1});
    play_whole_game(&actual, 2, (struct schedule){.workers = 1});
    for (uint32_t aspect = 0; aspect < ASPECTS; aspect++) {
        cr_assert_neq(actual.frames[GAME_FRAMES / 2].digests[aspect],
                      expected.frames[GAME_FRAMES / 2].digests[aspect], "aspect %u", aspect);
    }
}

Test(determinism, any_number_of_threads_plays_the_same_game) {
    static const uint32_t thread_counts[] = {1, 2, 3, 8, 32};
    play_whole_game(&expected, 1, (struct schedule){.workers = 1});
    for (size_t at = 0; at < COUNT_OF(thread_counts); at++) {
        play_whole_game(
            &actual, 1,
            (struct schedule){.threads = thread_counts[at], .shards = 4, .shuffle = at});
        assert_same_play(&actual, &expected, 0);
    }
}

Test(determinism, any_interleaving_on_any_workers_and_shards_plays_the_same_game) {
    static const struct schedule schedules[] = {
        {.workers = 1, .shuffle = 1},
        {.workers = 5, .shards = 3, .shuffle = 2},
        {.workers = 40, .shards = 64, .shuffle = 3},
    };
    for (uint64_t seed = 2; seed <= 3; seed++) {
        play_whole_game(&expected, seed, (struct schedule){.workers = 1});
        for (size_t at = 0; at < COUNT_OF(schedules); at++) {
            play_whole_game(&actual, seed, schedules[at]);
            assert_same_play(&actual, &expected, 0);
        }
    }
}

Test(determinism, every_reclaimer_plays_the_same_game) {
    play_whole_game(&expected, 1,
                    (struct schedule){.workers = 1, .reclaimer = entreg_reclaimer_c11()});
    play_whole_game(&actual, 1, (struct schedule){.threads = 3});
    assert_same_play(&actual, &expected, 0);
}

Test(determinism, a_background_reader_that_makes_ticks_wait_changes_nothing) {
    needs_recycling_within_one_tick(); /* or earlier ticks' grace periods wait for it too */
    play_whole_game(&expected, 1, (struct schedule){.workers = 1});
    open_lockstep_game(&actual, 1, (struct schedule){.workers = 1});
    entreg_worker *reader = add_worker(&actual.world, "reader");
    for (uint32_t frame = 8; frame + 3 < GAME_FRAMES; frame += 8) {
        play_until(&actual, frame);
        const entreg_section section = entreg_enter(reader);
        play_until(&actual, frame + 3);
        ASSERT_STATUS(entreg_tick(actual.world.worker, 1), ENTREG_WAITING);
        entreg_leave(section);
    }
    play_until(&actual, GAME_FRAMES);
    assert_same_play(&actual, &expected, 0);
    ASSERT_OK(entreg_detach(reader));
    close_world(&actual.world);
}

Test(determinism, ids_are_the_same_after_a_load_elsewhere) {
    enum { SAVED_FRAME = 20 };
    open_lockstep_game(&expected, 1, (struct schedule){.workers = 3, .shards = 3});
    play_until(&expected, SAVED_FRAME);
    const entreg_pool_stats at_save = pool_stats(expected.world.pool);
    cr_assert(at_save.corpses > 0 && at_save.waiting > at_save.corpses);
    const struct snapshot snapshot = save_world(&expected.world);
    play_until(&expected, GAME_FRAMES);
    close_world(&expected.world);

    open_lockstep_game(&actual, 1, (struct schedule){.threads = 2});
    restore_world(&actual.world, snapshot);
    play_until(&actual, GAME_FRAMES);
    assert_same_play(&actual, &expected, SAVED_FRAME);
    close_world(&actual.world);
    free(snapshot.bytes);
}

Test(determinism, rolling_back_eight_frames_and_replaying_changes_nothing) {
    play_whole_game(&expected, 4, (struct schedule){.workers = 1});
    open_lockstep_game(&actual, 4, (struct schedule){.workers = 4, .shards = 4});
    for (uint32_t frame = 0; frame + 8 <= GAME_FRAMES; frame += 5) {
        play_until(&actual, frame);
        const struct snapshot snapshot = save_world(&actual.world);
        actual.seed = 5; /* a wrong guess at the inputs */
        play_until(&actual, frame + 8);
        actual.seed = 4;
        restore_world(&actual.world, snapshot);
        cr_assert(saves_as(&actual.world, snapshot));
        free(snapshot.bytes);
    }
    play_until(&actual, GAME_FRAMES);
    assert_same_play(&actual, &expected, 0);
    close_world(&actual.world);
}
