/* Coming from Doom 3: a reference is a slot and a spawn id, and can be kept for ever.
 * So is a handle, but each slot counts its own generations, so there is no global id to run
 * out. Saved games keep the raw bits. */
#include <entreg/entreg.h>

#include <stdio.h>
#include <stdlib.h>

enum { SPAWNS = 2 << 20 };

typedef struct entity {
    entreg_handle enemy;
} entity;

static entreg_worker *worker;
static entreg_pool *entities;

static void expect(bool condition, const char *what) {
    if (!condition) {
        fprintf(stderr, "failed: %s\n", what);
        exit(1);
    }
}

static entreg_handle spawn(entity init) {
    entreg_handle handle;
    expect(entreg_spawn(worker, entities, &init, &handle) == ENTREG_OK, "spawn");
    return handle;
}

static void remove_now(entreg_handle handle) {
    expect(entreg_kill(worker, handle) == ENTREG_OK && entreg_tick(worker, 0) == ENTREG_OK,
           "remove");
}

static bool has_enemy(entreg_handle handle) {
    const entreg_section section = entreg_enter(worker);
    const entity *self = entreg_resolve(section, entities, handle);
    const bool found = self && entreg_resolve(section, entities, self->enemy);
    entreg_leave(section);
    return found;
}

int main(void) {
    const entreg_pool_config config = {.capacity = 2, .payload_size = sizeof(entity)};
    entreg_registry *registry = NULL;
    expect(entreg_create(NULL, &registry) == ENTREG_OK &&
               entreg_pool_create(registry, &config, &entities) == ENTREG_OK &&
               entreg_attach(registry, "game", &worker) == ENTREG_OK,
           "set up");

    const entreg_handle imp = spawn((entity){0});
    const entreg_handle marine = spawn((entity){.enemy = imp});
    expect(has_enemy(marine), "the marine finds the imp");
    remove_now(imp);

    /* There are only two slots, so all of these go through the imp's. */
    for (uint32_t count = 0; count < SPAWNS; count++) {
        const entreg_handle spark = spawn((entity){0});
        expect(!has_enemy(marine), "the marine never takes a spark for the imp");
        remove_now(spark);
    }
    const entreg_handle zombie = spawn((entity){.enemy = marine});

    char saved_game[1024];
    size_t size;
    expect(entreg_save(worker, saved_game, sizeof saved_game, &size, NULL) == ENTREG_OK, "save");
    remove_now(marine);
    expect(!has_enemy(zombie), "the marine is gone");

    expect(entreg_restore(worker, saved_game, size, NULL) == ENTREG_OK, "load");
    expect(has_enemy(zombie), "a handle that was live at the save is live again");
    expect(!has_enemy(marine), "and one that was stale is still stale");

    expect(entreg_detach(worker) == ENTREG_OK && entreg_destroy(registry) == ENTREG_OK,
           "shut down");
    printf("After %d spawns in its slot, a save and a load, the imp is still gone.\n", SPAWNS);
    return 0;
}
