/* Sending only what changed. The server keeps a copy of the world that the client has, and sends
 * the difference from it. The client gives its units the server's handles. Packets must arrive, and
 * in order. */
#include "game.h"

enum { FRAMES = 300, SEND_EVERY = 12, MOST_CHANGES = 2 * CAPACITY };

typedef struct packet {
    size_t count;
    entreg_change changes[MOST_CHANGES];
    unit states[MOST_CHANGES]; /* of those that have not died */
    uint64_t hash;
} packet;

static void write_packet(world server, world sent, packet *news) {
    const entreg_status status = entreg_diff(sent.units, server.units, 0, UINT32_MAX, news->changes,
                                             MOST_CHANGES, &news->count);
    expect(status == ENTREG_OK, "list the changes");
    const entreg_section section = entreg_enter(server.worker);
    for (size_t at = 0; at < news->count; at++) {
        const unit *now = entreg_resolve(section, server.units, news->changes[at].handle);
        news->states[at] = now ? *now : (unit){0};
    }
    entreg_leave(section);
    news->hash = entreg_hash_contents(server.units, 0, UINT32_MAX);
    copy(sent, server);
}

static void read_packet(world client, const packet *news) {
    for (size_t at = 0; at < news->count; at++) {
        if (news->changes[at].what == ENTREG_DIED) {
            expect(entreg_kill(client.worker, news->changes[at].handle) == ENTREG_OK, "kill");
        }
    }
    /* A newcomer may need the slot of one of those dead. */
    expect(entreg_tick(client.worker, 0) == ENTREG_OK, "recycle them");

    const entreg_section section = entreg_enter(client.worker);
    for (size_t at = 0; at < news->count; at++) {
        const entreg_change change = news->changes[at];
        if (change.what == ENTREG_BORN) {
            void *payload;
            expect(entreg_reserve_exact(client.worker, change.handle, &payload) == ENTREG_OK,
                   "take the server's handle");
            *(unit *)payload = news->states[at];
            expect(entreg_publish(client.worker, change.handle) == ENTREG_OK, "publish");
        } else if (change.what & ENTREG_PAYLOAD_CHANGED) {
            unit *known = entreg_resolve(section, client.units, change.handle);
            expect(known != NULL, "the client has the unit");
            *known = news->states[at];
        }
    }
    entreg_leave(section);
    expect(entreg_hash_contents(client.units, 0, UINT32_MAX) == news->hash, "the client agrees");
}

int main(void) {
    const world server = create(PLAYERS);
    const world sent = create_like(server); /* empty, so the first packet has every unit */
    const world client = create(0);

    static packet news;
    size_t changes = 0;
    size_t units = 0;
    for (uint32_t frame = 0; frame < FRAMES; frame++) {
        simulate(server, frame, real_input(frame));
        if (frame % SEND_EVERY == 0) {
            write_packet(server, sent, &news);
            read_packet(client, &news);

            entreg_pool_stats stats;
            expect(entreg_pool_get_stats(client.units, &stats) == ENTREG_OK, "count the units");
            units += stats.alive;
            changes += news.count;
        }
    }
    expect(changes < units, "the units that stood still were not sent");

    destroy(client);
    destroy(sent);
    destroy(server);
    printf("The client kept up with %zu changes, in place of %zu whole units.\n", changes, units);
    return 0;
}
