/* Coming from Cuberite: each entity belongs to one chunk, which updates it.
 * A chunk is a zone. Owners change only at the tick, so a mover is updated exactly once in each
 * frame, and one that enters an unloaded chunk waits there, and is not updated. A chunk that goes
 * to disk takes its mobs with it, and their riders. */
#include <entreg/entreg.h>

#include <stdio.h>
#include <stdlib.h>

#define TICK_NS UINT64_C(50000000)
enum { CHUNK_WIDTH = 16, MAX_LOADED = 4, MAX_IN_CHUNK = 64, CHUNK_BYTES = 16384 };

typedef struct mob {
    uint32_t x;
    uint32_t updates;
    entreg_handle rider;
} mob;

static entreg_worker *worker;
static entreg_pool *mobs;

static void expect(bool condition, const char *what) {
    if (!condition) {
        fprintf(stderr, "failed: %s\n", what);
        exit(1);
    }
}

/* This is the only writer of its chunk's mobs, so each chunk could be a job on any thread. */
static void update_chunk(uint64_t chunk) {
    const entreg_section section = entreg_enter(worker);
    for (entreg_iter it = entreg_iterate_zone(section, mobs, chunk); entreg_next(&it);) {
        mob *self = it.payload;
        self->updates++;
        self->x++;
        if (self->x / CHUNK_WIDTH != chunk) {
            expect(entreg_move(worker, it.handle, self->x / CHUNK_WIDTH) == ENTREG_OK, "move");
        }
    }
    entreg_leave(section);
}

static void run_frames(uint32_t frames) {
    while (frames-- != 0) {
        expect(entreg_tick(worker, TICK_NS) == ENTREG_OK, "tick");
        uint64_t chunks[MAX_LOADED];
        const size_t count = entreg_zone_list(mobs, chunks, MAX_LOADED);
        for (size_t at = 0; at < count; at++) {
            update_chunk(chunks[at]);
        }
    }
}

static bool is_in(entreg_handle handle, uint64_t chunk, uint32_t updates) {
    const entreg_section section = entreg_enter(worker);
    const mob *self = entreg_resolve(section, mobs, handle);
    uint64_t owner;
    const bool found = self && self->updates == updates &&
                       entreg_zone_of(section, mobs, handle, &owner, NULL) == ENTREG_OK &&
                       owner == chunk;
    entreg_leave(section);
    return found;
}

/* Saves the chunk's mobs and their descendants, and removes them from the world. */
static void unload_chunk(uint64_t chunk, FILE *file) {
    entreg_handle members[MAX_IN_CHUNK];
    entreg_snapshot_options options = {.entities = members};
    const entreg_section section = entreg_enter(worker);
    for (entreg_iter it = entreg_iterate_zone(section, mobs, chunk); entreg_next(&it);) {
        expect(options.entity_count < MAX_IN_CHUNK, "the chunk is not too crowded");
        members[options.entity_count++] = it.handle;
    }
    entreg_leave(section);

    char bytes[CHUNK_BYTES];
    size_t size;
    expect(entreg_save_with(worker, &options, bytes, sizeof bytes, &size, NULL) == ENTREG_OK &&
               fwrite(bytes, 1, size, file) == size && fflush(file) == 0,
           "save the chunk");
    entreg_kill_many(worker, members, options.entity_count, NULL);
    expect(entreg_zone_unload(mobs, chunk) == ENTREG_OK, "unload the chunk");
}

/* The mobs come back with new handles. This returns the new one of `wanted`. */
static entreg_handle load_chunk(uint64_t chunk, FILE *file, entreg_handle wanted) {
    char bytes[CHUNK_BYTES];
    const size_t size = fread(bytes, 1, sizeof bytes, file);
    entreg_mapping map[2 * MAX_IN_CHUNK];
    size_t count;
    expect(entreg_import(worker, NULL, bytes, size, map, sizeof map / sizeof *map, &count, NULL) ==
               ENTREG_OK,
           "import the chunk");
    for (size_t at = 0; at < count; at++) {
        mob *self = entreg_reserved_payload(mobs, map[at].imported);
        self->rider = entreg_remap(map, count, self->rider);
        expect(entreg_publish(worker, map[at].imported) == ENTREG_OK, "publish a mob");
    }
    expect(entreg_zone_load(mobs, chunk) == ENTREG_OK, "load the chunk");
    return entreg_remap(map, count, wanted);
}

static bool has_its_rider(entreg_handle handle) {
    const entreg_section section = entreg_enter(worker);
    const mob *self = entreg_resolve(section, mobs, handle);
    const bool found = self && entreg_parent_of(section, self->rider) == handle;
    entreg_leave(section);
    return found;
}

int main(void) {
    const entreg_pool_config config = {
        .payload_size = sizeof(mob), .max_loaded_zones = MAX_LOADED, .parents = true};
    entreg_registry *registry = NULL;
    expect(entreg_create(NULL, &registry) == ENTREG_OK &&
               entreg_pool_create(registry, &config, &mobs) == ENTREG_OK &&
               entreg_attach(registry, "game", &worker) == ENTREG_OK,
           "set up");
    expect(entreg_zone_load(mobs, 0) == ENTREG_OK && entreg_zone_load(mobs, 1) == ENTREG_OK,
           "load two chunks");

    /* Reserved, it is nobody's and invisible, until it is added to the world. */
    entreg_handle pig;
    void *payload;
    expect(entreg_reserve(worker, mobs, &pig, &payload) == ENTREG_OK, "reserve a pig");
    entreg_handle rider;
    expect(entreg_spawn(worker, mobs, NULL, &rider) == ENTREG_OK &&
               entreg_set_parent(worker, rider, pig) == ENTREG_OK,
           "give it a rider, which is in no chunk");
    *(mob *)payload = (mob){.x = 12, .rider = rider};
    expect(entreg_publish_into(worker, pig, 0) == ENTREG_OK, "add it to chunk 0");

    run_frames(10);
    expect(is_in(pig, 1, 10), "it crosses into chunk 1, with one update in each frame");
    run_frames(100);
    expect(is_in(pig, 2, 20), "it walks into chunk 2, which is not loaded, and stops");
    expect(entreg_zone_count(mobs, 2) == 1, "it waits there, and is not lost");

    expect(entreg_zone_load(mobs, 2) == ENTREG_OK, "load chunk 2");
    run_frames(5);
    expect(is_in(pig, 2, 25), "it walks on");

    FILE *file = tmpfile();
    expect(file != NULL, "open a file");
    unload_chunk(2, file);
    run_frames(5);
    expect(!entreg_is_alive(mobs, pig) && !entreg_is_alive(mobs, rider), "both are on disk");
    rewind(file);
    pig = load_chunk(2, file, pig);
    fclose(file);
    run_frames(5);
    expect(is_in(pig, 2, 30) && has_its_rider(pig), "both are back, and it walks on");

    expect(entreg_move(worker, pig, ENTREG_NO_ZONE) == ENTREG_OK, "take it out of the world");
    run_frames(5);
    expect(is_in(pig, ENTREG_NO_ZONE, 30), "it lives on, for the caller to add elsewhere or kill");

    expect(entreg_detach(worker) == ENTREG_OK && entreg_destroy(registry) == ENTREG_OK,
           "shut down");
    puts("The pig crossed a border, waited in an unloaded chunk, went to disk and came back.");
    return 0;
}
