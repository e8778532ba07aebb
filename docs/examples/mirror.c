/* Clients that mirror a server's handles, so that messages and payloads can carry them with no
 * table to translate. Each client is sent the diffs of what it sees, in order but late. Monsters
 * leave its view and come back with the same handles, and halfway through the server restarts. */
#include <entreg/entreg.h>

#include <stdio.h>
#include <stdlib.h>

enum { MONSTERS = 24, CLIENTS = 2, FRAMES = 400, MAP_WIDTH = 60, VIEW_WIDTH = 20, MOST_LAG = 8 };

typedef struct monster {
    uint32_t x, speed;
} monster;

typedef struct world {
    entreg_registry *registry;
    entreg_pool *monsters;
    entreg_worker *worker;
} world;

typedef struct message {
    bool is_first; /* of a connection, so the client must forget all that it has */
    size_t count;
    entreg_change changes[2 * MONSTERS];
    monster states[2 * MONSTERS]; /* of those that are in view */
    uint64_t hash;
} message;

/** The server's side of a connection. Its two worlds are mirrors too. */
typedef struct connection {
    world view, sent;
    bool is_new;
} connection;

typedef struct client {
    world own;
    uint32_t left_edge, lag;
    message on_the_way[MOST_LAG];
    entreg_handle last_in_slot[MONSTERS];
    uint32_t returns, older_handles;
} client;

static void expect(bool condition, const char *what) {
    if (!condition) {
        fprintf(stderr, "failed: %s\n", what);
        exit(1);
    }
}

/** Both sides need the same tag, and a mirror at least the server's capacity. */
static world start(bool mirror) {
    const entreg_pool_config config = {
        .tag = 7, .capacity = MONSTERS, .payload_size = sizeof(monster), .mirror = mirror};
    world self = {0};
    expect(entreg_create(NULL, &self.registry) == ENTREG_OK &&
               entreg_pool_create(self.registry, &config, &self.monsters) == ENTREG_OK &&
               entreg_attach(self.registry, NULL, &self.worker) == ENTREG_OK,
           "set up");
    return self;
}

static void stop(world self) {
    expect(entreg_detach(self.worker) == ENTREG_OK && entreg_destroy(self.registry) == ENTREG_OK,
           "shut down");
}

/** Gives a mirror's monster this state, and adds the monster if it is not there. */
static void show(world mirror, entreg_handle handle, monster state) {
    const entreg_section section = entreg_enter(mirror.worker);
    void *payload = entreg_resolve(section, mirror.monsters, handle);
    if (payload) {
        *(monster *)payload = state;
    } else {
        expect(entreg_reserve_exact(mirror.worker, handle, &payload) == ENTREG_OK, "take it");
        *(monster *)payload = state;
        expect(entreg_publish(mirror.worker, handle) == ENTREG_OK, "publish it");
    }
    entreg_leave(section);
}

/* ---- The server ---- */

/** The monsters walk round the map, and in every third frame one is replaced. */
static void simulate(world server, uint32_t frame) {
    if (frame % 3 == 0) {
        entreg_kill(server.worker, entreg_handle_at(server.monsters, frame / 3 % MONSTERS));
    }
    expect(entreg_tick(server.worker, 0) == ENTREG_OK, "tick");
    const entreg_section section = entreg_enter(server.worker);
    monster born = {frame % MAP_WIDTH, frame % 4};
    while (entreg_spawn(server.worker, server.monsters, &born, NULL) == ENTREG_OK) {
        born = (monster){(born.x + 7) % MAP_WIDTH, (born.speed + 1) % 4};
    }
    for (entreg_iter iter = entreg_iterate(section, server.monsters, 0, MONSTERS);
         entreg_next(&iter);) {
        monster *walker = iter.payload;
        walker->x = (walker->x + walker->speed) % MAP_WIDTH;
    }
    entreg_leave(section);
}

static bool is_in_view(const monster *seen, uint32_t left_edge) {
    return seen && seen->x >= left_edge && seen->x < left_edge + VIEW_WIDTH;
}

static void update_view(world server, world view, uint32_t left_edge) {
    const entreg_section section = entreg_enter(server.worker);
    for (uint32_t index = 0; index < MONSTERS; index++) {
        const entreg_handle known = entreg_handle_at(view.monsters, index);
        if (!is_in_view(entreg_resolve(section, server.monsters, known), left_edge)) {
            entreg_kill(view.worker, known);
        }
    }
    expect(entreg_tick(view.worker, 0) == ENTREG_OK, "free their slots");
    for (entreg_iter iter = entreg_iterate(section, server.monsters, 0, MONSTERS);
         entreg_next(&iter);) {
        if (is_in_view(iter.payload, left_edge)) {
            show(view, iter.handle, *(const monster *)iter.payload);
        }
    }
    entreg_leave(section);
}

static void write_message(connection *line, message *news) {
    expect(entreg_diff(line->sent.monsters, line->view.monsters, 0, MONSTERS, news->changes,
                       2 * (size_t)MONSTERS, &news->count) == ENTREG_OK,
           "list the changes");
    const entreg_section section = entreg_enter(line->view.worker);
    for (size_t at = 0; at < news->count; at++) {
        const monster *now = entreg_resolve(section, line->view.monsters, news->changes[at].handle);
        news->states[at] = now ? *now : (monster){0};
    }
    entreg_leave(section);
    news->hash = entreg_hash_contents(line->view.monsters, 0, MONSTERS);
    news->is_first = line->is_new;
    line->is_new = false;
    expect(entreg_copy(line->sent.worker, NULL, line->view.registry, NULL) == ENTREG_OK,
           "remember what was sent");
}

/* ---- A client ---- */

static void read_message(client *self, const message *news) {
    const world own = self->own;
    if (news->is_first) {
        expect(entreg_pool_clear(own.worker, own.monsters) == ENTREG_OK, "forget the old world");
    }
    for (size_t at = 0; at < news->count; at++) {
        if (news->changes[at].what == ENTREG_DIED) { /* or it has only left the view */
            expect(entreg_kill(own.worker, news->changes[at].handle) == ENTREG_OK, "kill");
        }
    }
    expect(entreg_tick(own.worker, 0) == ENTREG_OK, "free their slots");
    for (size_t at = 0; at < news->count; at++) {
        const entreg_handle handle = news->changes[at].handle;
        if (news->changes[at].what == ENTREG_BORN) {
            entreg_handle *last = &self->last_in_slot[entreg_handle_index(handle)];
            self->returns += handle == *last;
            self->older_handles += handle < *last;
            *last = handle;
        }
        if (news->changes[at].what != ENTREG_DIED) {
            show(own, handle, news->states[at]);
        }
    }
    expect(entreg_hash_contents(own.monsters, 0, MONSTERS) == news->hash,
           "the client has what was in its view when the message left");
}

/** Runs a new server, whose slots start again at generation 1. */
static void run_server(client clients[CLIENTS], uint32_t first_frame, uint32_t end_frame) {
    const world server = start(false);
    connection lines[CLIENTS];
    for (size_t number = 0; number < CLIENTS; number++) {
        lines[number] = (connection){start(true), start(true), true};
    }
    for (uint32_t frame = first_frame; frame < end_frame; frame++) {
        simulate(server, frame);
        for (size_t number = 0; number < CLIENTS; number++) {
            client *receiver = &clients[number];
            message *news = &receiver->on_the_way[frame % receiver->lag];
            read_message(receiver, news); /* It was written `lag` frames ago, or is empty. */
            update_view(server, lines[number].view, receiver->left_edge);
            write_message(&lines[number], news);
        }
    }
    for (size_t number = 0; number < CLIENTS; number++) {
        stop(lines[number].view);
        stop(lines[number].sent);
    }
    stop(server);
}

int main(void) {
    static client clients[CLIENTS] = {{.left_edge = 0, .lag = 3}, {.left_edge = 30, .lag = 7}};
    for (size_t number = 0; number < CLIENTS; number++) {
        clients[number].own = start(true);
    }
    run_server(clients, 0, FRAMES / 2);
    run_server(clients, FRAMES / 2, FRAMES);
    for (size_t number = 0; number < CLIENTS; number++) {
        const client *done = &clients[number];
        expect(done->returns != 0 && done->older_handles != 0, "handles came back, and older ones");
        printf("Client %zu kept one registry across a restart, and saw %u monsters come back.\n",
               number, (unsigned)done->returns);
        stop(done->own);
    }
    return 0;
}
