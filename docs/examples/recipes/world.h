/* What the recipes share. Each plays on several threads, in both modes, with and without a reuse
 * delay, and plays again after a rollback. */
#ifndef RECIPES_WORLD_H
#define RECIPES_WORLD_H

#include <entreg/entreg.h>

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { JOBS = 4, FRAME_NS = 16666667 };

typedef struct world {
    entreg_registry *registry;
    entreg_worker *worker;
} world;

static inline void expect(bool condition, const char *what) {
    if (!condition) {
        fprintf(stderr, "failed: %s\n", what);
        exit(1);
    }
}

static inline entreg_pool *add_pool(world game, entreg_pool_config config, uint64_t delay_ns) {
    config.capacity = 1024;
    config.reuse_delay_ns = delay_ns;
    entreg_pool *pool;
    expect(entreg_pool_create(game.registry, &config, &pool) == ENTREG_OK, "create a pool");
    return pool;
}

static inline entreg_handle spawn(entreg_worker *me, entreg_pool *pool, const void *init) {
    entreg_handle handle;
    expect(entreg_spawn(me, pool, init, &handle) == ENTREG_OK, "spawn");
    return handle;
}

static inline void tick(world game) {
    expect(entreg_tick(game.worker, FRAME_NS) == ENTREG_OK, "tick");
}

typedef struct job {
    entreg_registry *registry;
    void (*run)(entreg_worker *me, uint32_t number);
    uint32_t number;
    pthread_t thread;
} job;

static inline void *run_job(void *argument) {
    const job *self = argument;
    entreg_worker *me;
    expect(entreg_attach(self->registry, "job", &me) == ENTREG_OK, "attach");
    entreg_set_lane(me, self->number); /* An ordinary registry has no lanes, and refuses. */
    self->run(me, self->number);
    expect(entreg_detach(me) == ENTREG_OK, "detach");
    return NULL;
}

static inline void run_jobs(world game, void (*run)(entreg_worker *me, uint32_t number)) {
    job jobs[JOBS];
    for (uint32_t number = 0; number < JOBS; number++) {
        jobs[number] = (job){.registry = game.registry, .run = run, .number = number};
        expect(pthread_create(&jobs[number].thread, NULL, run_job, &jobs[number]) == 0, "start");
    }
    for (uint32_t number = 0; number < JOBS; number++) {
        expect(pthread_join(jobs[number].thread, NULL) == 0, "join");
    }
}

static inline void destroy(world game) {
    expect(entreg_detach(game.worker) == ENTREG_OK && entreg_destroy(game.registry) == ENTREG_OK,
           "shut down");
}

/** Keeps the world that `set_up` leaves. It then plays, goes back to that world, and plays again.
 */
static inline void play_in_every_setting(void (*set_up)(world game, uint64_t delay_ns),
                                         void (*play)(world game)) {
    for (uint32_t setting = 0; setting < 4; setting++) {
        world game, kept;
        const entreg_config config = {.lanes = setting & 1 ? JOBS : 0};
        expect(entreg_create(&config, &game.registry) == ENTREG_OK &&
                   entreg_attach(game.registry, "main", &game.worker) == ENTREG_OK,
               "create the registry");
        entreg_set_lane(game.worker, 0);
        set_up(game, setting & 2 ? 3 * FRAME_NS : 0);
        expect(entreg_create_like(game.registry, &kept.registry) == ENTREG_OK &&
                   entreg_attach(kept.registry, "copy", &kept.worker) == ENTREG_OK &&
                   entreg_copy(kept.worker, NULL, game.registry, NULL) == ENTREG_OK,
               "keep the frame");
        play(game);
        expect(entreg_copy(game.worker, NULL, kept.registry, NULL) == ENTREG_OK, "roll back");
        play(game);
        destroy(kept);
        destroy(game);
    }
}

#endif
