/* Hunting a desync. Each peer keeps its last frames, and sends a hash of each. When two hashes
 * differ, one peer sends a snapshot of that frame, and the other asks what the difference is. */
#include "game.h"

#include <string.h>

enum { FRAMES = 100, LATENCY = 8, FAULTY_FRAME = 37, SNAPSHOT_ROOM = 16384 };

typedef struct peer {
    world game;
    world ring[LATENCY]; /* the world after each of the last frames */
} peer;

static peer start(void) {
    peer self = {.game = create(PLAYERS)};
    for (uint32_t at = 0; at < LATENCY; at++) {
        self.ring[at] = create_like(self.game);
    }
    return self;
}

static void stop(const peer *self) {
    for (uint32_t at = 0; at < LATENCY; at++) {
        destroy(self->ring[at]);
    }
    destroy(self->game);
}

/** The bug: one machine changes a payload, which entreg_hash alone would never show. */
static void spoil(world game) {
    const entreg_section section = entreg_enter(game.worker);
    entreg_iter it = entreg_iterate(section, game.units, 0, UINT32_MAX);
    expect(entreg_next(&it), "find a unit");
    ((unit *)it.payload)->post++;
    entreg_leave(section);
}

static void explain(world ours, const void *snapshot, size_t size, char *text, size_t room) {
    const world theirs = create_like(ours);
    expect(entreg_restore(theirs.worker, snapshot, size, NULL) == ENTREG_OK, "load their frame");
    entreg_explain_difference(ours.registry, theirs.registry, text, room);
    destroy(theirs);
}

int main(void) {
    const peer local = start();
    const peer remote = start();

    uint32_t checked = 0; /* the frame whose hash arrives next */
    for (uint32_t frame = 0; frame < FRAMES; frame++) {
        if (frame >= LATENCY) {
            if (hash(local.ring[checked % LATENCY]) != hash(remote.ring[checked % LATENCY])) {
                break;
            }
            checked++;
        }
        simulate(local.game, frame, real_input(frame));
        simulate(remote.game, frame, real_input(frame));
        if (frame == FAULTY_FRAME) {
            spoil(remote.game);
        }
        copy(local.ring[frame % LATENCY], local.game);
        copy(remote.ring[frame % LATENCY], remote.game);
    }
    expect(checked == FAULTY_FRAME, "the hashes show the first frame that differs");

    static char snapshot[SNAPSHOT_ROOM];
    size_t size;
    entreg_worker *sender = remote.ring[checked % LATENCY].worker;
    expect(entreg_save(sender, snapshot, sizeof snapshot, &size, NULL) == ENTREG_OK, "send it");
    char text[1024];
    explain(local.ring[checked % LATENCY], snapshot, size, text, sizeof text);
    expect(strstr(text, "units") && strstr(text, "payload"), "the sentence finds the bug");

    stop(&local);
    stop(&remote);
    printf("Frame %u: %s\n", (unsigned)checked, text);
    return 0;
}
