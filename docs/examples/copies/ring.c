/* Rollback netcode with a ring of copies. The remote player's input arrives eight frames late, so
 * the game guesses it. When a guess turns out wrong, the game goes back and replays. Every frame
 * that is confirmed equals that of a peer who knew the input all along, down to the handles. */
#include "game.h"

enum { FRAMES = 200, LATENCY = 8, REMOTE = 1 };

static world ring[LATENCY]; /* the world before each of the last frames */
static input inputs[FRAMES];

static void advance(world game, uint32_t frame) {
    copy(ring[frame % LATENCY], game);
    simulate(game, frame, inputs[frame]);
}

static void roll_back(world game, uint32_t wrong, uint32_t present) {
    copy(game, ring[wrong % LATENCY]);
    for (uint32_t frame = wrong; frame < present; frame++) {
        advance(game, frame);
    }
}

int main(void) {
    const world game = create(PLAYERS);
    const world peer = create(PLAYERS);
    for (uint32_t at = 0; at < LATENCY; at++) {
        ring[at] = create_like(game);
    }

    uint32_t rollbacks = 0;
    for (uint32_t frame = 0; frame < FRAMES; frame++) {
        if (frame >= LATENCY) {
            const uint32_t arrived = frame - LATENCY;
            const input real = real_input(arrived);
            if (real.sends[REMOTE] != inputs[arrived].sends[REMOTE]) {
                inputs[arrived] = real;
                roll_back(game, arrived, frame);
                rollbacks++;
            }
            simulate(peer, arrived, real);
            expect(hash(ring[(arrived + 1) % LATENCY]) == hash(peer), "a confirmed frame agrees");
        }
        inputs[frame] = real_input(frame);
        inputs[frame].sends[REMOTE] = false; /* the guess */
        advance(game, frame);
    }
    expect(rollbacks != 0, "some guesses were wrong");

    for (uint32_t at = 0; at < LATENCY; at++) {
        destroy(ring[at]);
    }
    destroy(peer);
    destroy(game);
    printf("After each of %u rollbacks, both peers had the same hash.\n", (unsigned)rollbacks);
    return 0;
}
