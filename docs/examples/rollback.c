/* Rollback netcode: guess the remote player's input, and when the real one arrives eight frames
 * late, restore that frame's snapshot and replay. The result equals that of a peer who knew the
 * input all along, down to the handles. */
#include <entreg/entreg.h>

#include <stdio.h>
#include <stdlib.h>

#define FRAME_NS (UINT64_C(1000000000) / 60)
enum { PLAYERS = 2, FRAMES = 120, LATENCY = 8, RANGE = 20, SNAPSHOT_ROOM = 16384 };

typedef struct bullet {
    uint32_t player, distance;
} bullet;

typedef struct peer {
    entreg_registry *registry;
    entreg_pool *bullets;
    entreg_worker *worker;
} peer;

typedef struct snapshot {
    size_t size;
    char bytes[SNAPSHOT_ROOM];
} snapshot;

static void expect(bool condition, const char *what) {
    if (!condition) {
        fprintf(stderr, "failed: %s\n", what);
        exit(1);
    }
}

static peer start(void) {
    const entreg_pool_config config = {.capacity = 128, .payload_size = sizeof(bullet)};
    peer game = {0};
    expect(entreg_create(&(entreg_config){.lanes = PLAYERS}, &game.registry) == ENTREG_OK &&
               entreg_pool_create(game.registry, &config, &game.bullets) == ENTREG_OK &&
               entreg_attach(game.registry, "game", &game.worker) == ENTREG_OK &&
               entreg_tick(game.worker, 0) == ENTREG_OK,
           "set up");
    return game;
}

static void stop(peer game) {
    expect(entreg_detach(game.worker) == ENTREG_OK && entreg_destroy(game.registry) == ENTREG_OK,
           "shut down");
}

static void run_frame(peer game, const bool fires[PLAYERS]) {
    const entreg_section section = entreg_enter(game.worker);
    for (entreg_iter it = entreg_iterate(section, game.bullets, 0, UINT32_MAX); entreg_next(&it);) {
        if (++((bullet *)it.payload)->distance == RANGE) {
            expect(entreg_kill(game.worker, it.handle) == ENTREG_OK, "remove a bullet");
        }
    }
    entreg_leave(section);

    /* With a lane each, the players could just as well spawn on two threads at once. */
    for (uint32_t player = 0; player < PLAYERS; player++) {
        expect(entreg_set_lane(game.worker, player) == ENTREG_OK, "set the lane");
        if (fires[player]) {
            const bullet init = {.player = player};
            expect(entreg_spawn(game.worker, game.bullets, &init, NULL) == ENTREG_OK, "fire");
        }
    }
    expect(entreg_tick(game.worker, FRAME_NS) == ENTREG_OK, "tick");
}

/** The registry's hash leaves out payloads, so a game adds its own. */
static uint64_t hash(peer game) {
    uint64_t sum = entreg_hash(game.registry);
    const entreg_section section = entreg_enter(game.worker);
    for (entreg_iter it = entreg_iterate(section, game.bullets, 0, UINT32_MAX); entreg_next(&it);) {
        const bullet *self = it.payload;
        sum = (sum * 31 + self->player) * 31 + self->distance;
    }
    entreg_leave(section);
    return sum;
}

int main(void) {
    static snapshot before[LATENCY]; /* a ring: the state before each of the last frames */
    static bool real[FRAMES][PLAYERS], known[FRAMES][PLAYERS];
    const peer local = start();
    const peer remote = start();

    for (uint32_t frame = 0; frame < FRAMES; frame++) {
        real[frame][0] = known[frame][0] = frame % 2 == 0;
        real[frame][1] = frame % 3 == 0;
        /* The last of the remote player's inputs are still on their way: guess "not firing". */
        known[frame][1] = frame < FRAMES - LATENCY && real[frame][1];

        snapshot *slot = &before[frame % LATENCY];
        expect(entreg_save(local.worker, slot->bytes, SNAPSHOT_ROOM, &slot->size, NULL) ==
                   ENTREG_OK,
               "save");
        run_frame(local, known[frame]);
        run_frame(remote, real[frame]);
    }
    expect(hash(local) != hash(remote), "the wrong guesses show in the hash");

    /* They arrive. Handles that were issued since the snapshot are abandoned with it. */
    const snapshot *last_good = &before[(FRAMES - LATENCY) % LATENCY];
    expect(entreg_restore(local.worker, last_good->bytes, last_good->size, NULL) == ENTREG_OK,
           "roll back");
    for (uint32_t frame = FRAMES - LATENCY; frame < FRAMES; frame++) {
        run_frame(local, real[frame]);
    }
    expect(hash(local) == hash(remote), "after the replay the peers agree");

    stop(local);
    stop(remote);
    printf("Rolled back %d frames and replayed them: both peers have the same hash.\n", LATENCY);
    return 0;
}
