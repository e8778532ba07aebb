#include "game.h"

#include "common/random.h"

#include <stdlib.h>
#include <string.h>

enum { SHIP_SLOTS = 320, SHOT_SLOTS = 48, SECTORS = 6, FRAME_NS = 1000 };

static void note(const struct game *game, enum aspect aspect, uint64_t value) {
    if (game->recording) {
        game->recording->digests[aspect] = random_mix(game->recording->digests[aspect] + value + 1);
    }
}

/* ---- The pools ---- */

static void finalize_ship(entreg_worker *worker, entreg_handle handle, void *payload,
                          void *context) {
    const struct game *game = context;
    entreg_handle debris;
    note(game, ASPECT_FINALIZERS, handle ^ *(const uint64_t *)payload);
    if (*(const uint64_t *)payload % 4 == 0) {
        note(game, ASPECT_FAILURES, entreg_spawn(worker, game->shots, NULL, &debris));
        note(game, ASPECT_HANDLES, debris);
        entreg_kill(worker, debris);
    }
}

static void credit_kill(entreg_worker *worker, entreg_handle handle, void *payload, uint64_t claim,
                        void *context) {
    (void)worker, (void)payload;
    struct game *game = context;
    note(game, ASPECT_CLAIMS, handle ^ claim);
    game->claims_reported++;
}

void open_lockstep_game(struct game *game, uint64_t seed, struct schedule schedule) {
    memset(game, 0, sizeof *game);
    game->seed = seed;
    game->schedule = schedule;
    const entreg_config config = {
        .lanes = GAME_LANES, .lag_ticks = 3, .reclaimer = schedule.reclaimer};
    game->world = open_world_with(config, (entreg_pool_config){.capacity = SHIP_SLOTS,
                                                               .payload_size = sizeof(uint64_t),
                                                               .shards = schedule.shards,
                                                               .generation_bits = 2,
                                                               .reuse_delay_ns = 4 * FRAME_NS,
                                                               .min_free = 60,
                                                               .fixed_slots = GAME_LANES,
                                                               .max_loaded_zones = SECTORS,
                                                               .lane_quota = 3,
                                                               .self_contained = true,
                                                               .finalize = finalize_ship,
                                                               .on_claim = credit_kill,
                                                               .context = game});
    game->shots = add_pool(
        &game->world,
        (entreg_pool_config){.capacity = SHOT_SLOTS, .shards = schedule.shards, .lane_quota = 4});
}

/* ---- The lanes ---- */

struct frame {
    struct game *game;
    uint32_t number;
    /* Those alive when the frame began, ships first. */
    entreg_handle targets[SHIP_SLOTS + SHOT_SLOTS];
    uint32_t ship_count, target_count;
    _Atomic uint32_t lanes_taken;
};

static uint64_t outcome(entreg_status status, entreg_handle handle) {
    return status == ENTREG_OK ? handle : status;
}

static uint64_t launch_ship(const struct frame *frame, entreg_worker *worker, uint64_t dice) {
    entreg_handle handle;
    void *payload;
    const entreg_status status = entreg_reserve(worker, frame->game->world.pool, &handle, &payload);
    if (status == ENTREG_OK) {
        *(uint64_t *)payload = dice;
        if (dice % 7 == 0) {
            entreg_cancel(worker, handle);
        } else if (dice % 7 == 1) {
            entreg_publish_at_tick(worker, handle);
        } else {
            entreg_publish_into(worker, handle, dice / 7 % SECTORS);
        }
    }
    return outcome(status, handle);
}

/** Why a fixed slot is refused depends on whether another lane has killed its player yet. */
static uint64_t respawn_player(const struct frame *frame, entreg_worker *worker, uint32_t lane) {
    entreg_handle handle;
    if (entreg_reserve_at(worker, frame->game->world.pool, lane, &handle, NULL) == ENTREG_OK) {
        entreg_publish(worker, handle);
    }
    return handle;
}

/** Lanes aim at few enough targets that kills, claims and moves often meet. They ignore who won. */
static void take_step(const struct frame *frame, entreg_worker *worker, uint32_t lane,
                      uint32_t step) {
    const struct game *game = frame->game;
    uint64_t random = random_mix(game->seed) + (frame->number * GAME_LANES + lane) * 100 + step;
    const uint32_t aim = frame->number * 17 + random_below(&random, 24);
    const entreg_handle ship = frame->ship_count ? frame->targets[aim % frame->ship_count] : 0;
    /* Shots are spared for stretches, so that their pool fills up. */
    const uint32_t in_range = frame->number % 24 < 12 ? frame->ship_count : frame->target_count;
    const entreg_handle anyone = frame->targets[random_below(&random, in_range)];
    const uint64_t dice = random_next(&random);
    const uint32_t action = random_below(&random, 100);

    uint64_t *spawned = &game->recording->spawns[lane][step];
    entreg_handle salvo[2];
    if (action < 32) {
        *spawned = launch_ship(frame, worker, dice);
    } else if (action < 42) {
        const entreg_status status =
            entreg_spawn_many(worker, game->shots, NULL, 1 + dice % 2, salvo);
        *spawned = outcome(status, salvo[dice % 2]);
    } else if (action < 46) {
        *spawned = respawn_player(frame, worker, lane);
    } else if (action < 49) {
        entreg_set_quota(game->world.pool, lane, (uint32_t)(1 + dice % 8));
    } else if (action < 58) {
        entreg_kill(worker, dice % 4 == 0 ? ship : anyone);
    } else if (action < 64) {
        entreg_kill_at_tick(worker, dice % 4 == 0 ? ship : anyone);
    } else if (action < 76) {
        entreg_claim_kill(worker, ship, dice);
    } else {
        entreg_move(worker, ship, dice % 9 == 0 ? ENTREG_NO_ZONE : dice / 9 % SECTORS);
    }
}

static void run_whole_lanes(const struct thread *thread) {
    struct frame *frame = thread->context;
    const uint32_t turn = (uint32_t)random_mix(frame->game->schedule.shuffle + frame->number);
    /* Each thread has a lane of its own first, so that one cannot do all before the rest wake. */
    for (uint32_t job = thread->number; job < GAME_LANES;
         job = frame->game->schedule.threads + frame->lanes_taken++) {
        const uint32_t lane = (job ^ turn) % GAME_LANES;
        entreg_set_lane(thread->worker, lane);
        const entreg_section section = entreg_enter(thread->worker);
        for (uint32_t step = 0; step < STEPS_PER_LANE; step++) {
            take_step(frame, thread->worker, lane, step);
        }
        entreg_leave(section);
    }
}

static void run_shuffled_steps(struct frame *frame) {
    const struct game *game = frame->game;
    entreg_worker *workers[MAX_THREADS] = {game->world.worker};
    for (uint32_t at = 1; at < game->schedule.workers; at++) {
        workers[at] = add_worker(&game->world, "hand");
    }
    uint64_t random = random_mix(game->schedule.shuffle) + frame->number;
    uint32_t steps_taken[GAME_LANES] = {0};
    for (uint32_t left = GAME_LANES * STEPS_PER_LANE; left != 0;) {
        const uint32_t lane = random_below(&random, GAME_LANES);
        entreg_worker *worker = workers[random_below(&random, game->schedule.workers)];
        if (steps_taken[lane] < STEPS_PER_LANE) {
            ASSERT_OK(entreg_set_lane(worker, lane));
            take_step(frame, worker, lane, steps_taken[lane]++);
            left--;
        }
    }
    for (uint32_t at = 1; at < game->schedule.workers; at++) {
        ASSERT_OK(entreg_detach(workers[at]));
    }
}

/* ---- Frames ---- */

static void list_targets(struct frame *frame, entreg_section section, const entreg_pool *pool) {
    for (entreg_iter iter = entreg_iterate(section, pool, 0, UINT32_MAX); entreg_next(&iter);) {
        frame->targets[frame->target_count++] = iter.handle;
        note(frame->game, ASPECT_ITERATION, iter.handle);
    }
}

static void look_around(struct frame *frame) {
    const struct game *game = frame->game;
    const entreg_section section = entreg_enter(game->world.worker);
    list_targets(frame, section, game->world.pool);
    frame->ship_count = frame->target_count;
    list_targets(frame, section, game->shots);

    uint64_t sectors[SECTORS];
    const size_t loaded = entreg_zone_list(game->world.pool, sectors, SECTORS);
    for (size_t at = 0; at < loaded; at++) {
        note(game, ASPECT_MEMBERS, sectors[at]);
        for (entreg_iter iter = entreg_iterate_zone(section, game->world.pool, sectors[at]);
             entreg_next(&iter);) {
            note(game, ASPECT_MEMBERS, iter.handle);
        }
    }
    entreg_leave(section);
}

static void record_end_of_frame(const struct game *game) {
    for (uint32_t lane = 0; lane < GAME_LANES; lane++) {
        for (uint32_t step = 0; step < STEPS_PER_LANE; step++) {
            const uint64_t spawned = game->recording->spawns[lane][step];
            note(game, spawned > ENTREG_NO_MEMORY ? ASPECT_HANDLES : ASPECT_FAILURES, spawned);
        }
    }
    note(game, ASPECT_FREE_SLOTS, pool_stats(game->world.pool).free);
    note(game, ASPECT_FREE_SLOTS, pool_stats(game->shots).free);
    note(game, ASPECT_HASH, entreg_hash(game->world.registry));
    const struct snapshot snapshot = save_world(&game->world);
    for (size_t at = 0; at < snapshot.size; at++) {
        note(game, ASPECT_SNAPSHOT, snapshot.bytes[at]);
    }
    free(snapshot.bytes);
}

void play_until(struct game *game, uint32_t end_frame) {
    for (uint32_t number = (uint32_t)registry_stats(game->world.registry).ticks; number < end_frame;
         number++) {
        struct frame frame = {.game = game, .number = number};
        game->recording = memset(&game->frames[number], 0, sizeof *game->frames);
        ASSERT_OK(entreg_zone_load(game->world.pool, number % SECTORS));
        ASSERT_OK(entreg_zone_unload(game->world.pool, (number + 2) % SECTORS));
        look_around(&frame);
        if (game->schedule.threads != 0) {
            run_threads(game->world.registry, game->schedule.threads, run_whole_lanes, &frame);
        } else {
            run_shuffled_steps(&frame);
        }
        tick(&game->world, FRAME_NS + number % 3);
        record_end_of_frame(game);
        game->recording = NULL;
    }
}

void assert_same_play(const struct game *actual, const struct game *expected,
                      uint32_t first_frame) {
    static const char *const names[ASPECTS] = {
        "handles", "failures",   "iteration order", "zone members",   "finalizers",
        "claims",  "free slots", "hashes",          "snapshot bytes",
    };
    for (uint32_t frame = first_frame; frame < GAME_FRAMES; frame++) {
        for (uint32_t aspect = 0; aspect < ASPECTS; aspect++) {
            if (actual->frames[frame].digests[aspect] != expected->frames[frame].digests[aspect]) {
                cr_assert_fail("frame %u differs in its %s", frame, names[aspect]);
            }
        }
    }
}
