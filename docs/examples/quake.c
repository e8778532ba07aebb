/* Coming from Quake: a fixed table, whose freed slots wait before they are reused.
 * The table, the wait and the slots of the world and the players all carry over. A full table
 * is a status, and no reference depends on the wait for its safety. */
#include <entreg/entreg.h>

#include <stdio.h>
#include <stdlib.h>

#define SECOND_NS UINT64_C(1000000000)
enum { MAX_EDICTS = 768, MAX_PLAYERS = 8, FIXED = 1 + MAX_PLAYERS };

static entreg_worker *worker;
static entreg_pool *edicts;

static void expect(bool condition, const char *what) {
    if (!condition) {
        fprintf(stderr, "failed: %s\n", what);
        exit(1);
    }
}

static void pass_time(uint64_t elapsed_ns) {
    expect(entreg_tick(worker, elapsed_ns) == ENTREG_OK, "tick");
}

/** Slot 0 is the world's, and the next are the players'. */
static void place(uint32_t slot) {
    entreg_handle handle;
    expect(entreg_reserve_at(worker, edicts, slot, &handle, NULL) == ENTREG_OK &&
               entreg_publish(worker, handle) == ENTREG_OK,
           "a fixed slot is there for the asking");
}

/** No client is watching yet, so the wait is lifted. */
static void load_level(void) {
    entreg_pool_set_delay(edicts, 0);
    place(0);
    for (uint32_t count = 0; count < 10 * MAX_EDICTS; count++) {
        entreg_handle helper;
        entreg_status status = entreg_spawn(worker, edicts, NULL, &helper);
        if (status == ENTREG_WAITING) {
            pass_time(0);
            status = entreg_spawn(worker, edicts, NULL, &helper);
        }
        expect(status == ENTREG_OK && entreg_kill(worker, helper) == ENTREG_OK, "load an entity");
    }
    pass_time(0);
    entreg_pool_set_delay(edicts, 2 * SECOND_NS);
}

/** Returns the last nail. */
static entreg_handle fill_with_nails(void) {
    entreg_handle nail = ENTREG_NULL;
    for (uint32_t count = FIXED; count < MAX_EDICTS; count++) {
        expect(entreg_spawn(worker, edicts, NULL, &nail) == ENTREG_OK, "fire a nail");
        expect(entreg_handle_index(nail) >= FIXED, "no nail takes a player's slot");
    }
    return nail;
}

int main(void) {
    const entreg_pool_config config = {.capacity = MAX_EDICTS, .fixed_slots = FIXED};
    entreg_registry *registry = NULL;
    expect(entreg_create(NULL, &registry) == ENTREG_OK &&
               entreg_pool_create(registry, &config, &edicts) == ENTREG_OK &&
               entreg_attach(registry, "game", &worker) == ENTREG_OK,
           "set up");
    load_level();

    const entreg_handle nail = fill_with_nails();
    expect(entreg_spawn(worker, edicts, NULL, NULL) == ENTREG_FULL, "a full table is a status");
    place(1); /* a player can still join */

    expect(entreg_kill(worker, nail) == ENTREG_OK, "remove a nail");
    pass_time(0); /* the wait counts from this tick */
    pass_time(2 * SECOND_NS - 1);
    entreg_handle grenade;
    expect(entreg_spawn(worker, edicts, NULL, &grenade) == ENTREG_WAITING, "its slot waits 2 s");
    pass_time(1);
    expect(entreg_spawn(worker, edicts, NULL, &grenade) == ENTREG_OK, "and no longer");
    expect(entreg_handle_index(grenade) == entreg_handle_index(nail), "the slot is the same");
    expect(!entreg_is_alive(edicts, nail), "but the nail's handle is not the grenade's");

    expect(entreg_detach(worker) == ENTREG_OK && entreg_destroy(registry) == ENTREG_OK,
           "shut down");
    puts("The table filled without an error, and a nail's slot went to a grenade after 2 s.");
    return 0;
}
