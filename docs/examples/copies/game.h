/* The small deterministic game that these examples share. Each player can send out one unit in a
 * frame. A unit marches to its post, stands there, and dies of old age. */
#ifndef COPIES_GAME_H
#define COPIES_GAME_H

#include <entreg/entreg.h>

#include <stdio.h>
#include <stdlib.h>

#define FRAME_NS (UINT64_C(1000000000) / 60)
enum { PLAYERS = 2, CAPACITY = 256, FIRST_POST = 5, LIFETIME = 60 };

/** It has no pointers and no padding, so diffs and hashes can use its bytes. */
typedef struct unit {
    uint32_t player, born; /* `born` is a frame */
    uint32_t place, post;
} unit;

typedef struct input {
    bool sends[PLAYERS];
} input;

/** The live game is a world, and so is each copy of it. */
typedef struct world {
    entreg_registry *registry;
    entreg_pool *units;
    entreg_worker *worker;
} world;

static inline void expect(bool condition, const char *what) {
    if (!condition) {
        fprintf(stderr, "failed: %s\n", what);
        exit(1);
    }
}

/** With 0 lanes, the registry is not deterministic. */
static inline world create(uint32_t lanes) {
    const entreg_pool_config units = {
        .name = "units", .capacity = CAPACITY, .payload_size = sizeof(unit)};
    world game = {0};
    expect(entreg_create(&(entreg_config){.lanes = lanes}, &game.registry) == ENTREG_OK &&
               entreg_pool_create(game.registry, &units, &game.units) == ENTREG_OK &&
               entreg_attach(game.registry, "game", &game.worker) == ENTREG_OK &&
               entreg_tick(game.worker, 0) == ENTREG_OK,
           "set up");
    return game;
}

static inline world create_like(world source) {
    world like = {0};
    expect(entreg_create_like(source.registry, &like.registry) == ENTREG_OK, "create a copy");
    expect(entreg_attach(like.registry, "copy", &like.worker) == ENTREG_OK, "attach to it");
    like.units = entreg_pool_like(like.registry, source.units);
    return like;
}

static inline void copy(world to, world from) {
    const char *problem;
    const entreg_status status = entreg_copy(to.worker, NULL, from.registry, &problem);
    expect(status == ENTREG_OK, problem);
}

static inline void destroy(world game) {
    expect(entreg_detach(game.worker) == ENTREG_OK && entreg_destroy(game.registry) == ENTREG_OK,
           "shut down");
}

static inline uint64_t hash(world game) {
    return entreg_hash(game.registry) + entreg_hash_contents(game.units, 0, UINT32_MAX);
}

/** What the players really press. */
static inline input real_input(uint32_t frame) {
    return (input){{frame % 2 == 0, frame % 5 == 0}};
}

static inline void simulate(world game, uint32_t frame, input pressed) {
    const entreg_section section = entreg_enter(game.worker);
    for (entreg_iter it = entreg_iterate(section, game.units, 0, UINT32_MAX); entreg_next(&it);) {
        unit *self = it.payload;
        if (frame - self->born == LIFETIME) {
            expect(entreg_kill(game.worker, it.handle) == ENTREG_OK, "remove a unit");
        } else if (self->place < self->post) {
            self->place++;
        }
    }
    entreg_leave(section);

    /* With a lane each, the players could just as well spawn on two threads at once. */
    for (uint32_t player = 0; player < PLAYERS; player++) {
        expect(entreg_set_lane(game.worker, player) == ENTREG_OK, "set the lane");
        if (pressed.sends[player]) {
            const unit init = {.player = player, .born = frame, .post = FIRST_POST};
            expect(entreg_spawn(game.worker, game.units, &init, NULL) == ENTREG_OK, "send a unit");
        }
    }
    expect(entreg_tick(game.worker, FRAME_NS) == ENTREG_OK, "tick");
}

#endif
