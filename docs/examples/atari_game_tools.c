/* Coming from Atari Game Tools: removing another entity through a link.
 * entreg_link_kill makes the three tests (set, not yet killed, not recycled), kills, clears the
 * link and says who won. Several threads may do so at once. */
#include <entreg/entreg.h>

#include <stdio.h>
#include <stdlib.h>

typedef struct entity {
    entreg_link prey;
    uint32_t score;
} entity;

static entreg_worker *worker;
static entreg_pool *entities;

static void expect(bool condition, const char *what) {
    if (!condition) {
        fprintf(stderr, "failed: %s\n", what);
        exit(1);
    }
}

static entreg_handle spawn(entreg_handle prey) {
    entity init = {0};
    entreg_link_set(&init.prey, prey);
    entreg_handle handle;
    expect(entreg_spawn(worker, entities, &init, &handle) == ENTREG_OK, "spawn");
    return handle;
}

/** Returns the hunter's score afterwards. */
static uint32_t strike(entreg_handle handle) {
    const entreg_section section = entreg_enter(worker);
    entity *hunter = entreg_resolve(section, entities, handle);
    expect(hunter != NULL, "the hunter lives");
    if (entreg_link_kill(worker, &hunter->prey, NULL) == ENTREG_OK) {
        hunter->score += 100;
    }
    expect(entreg_link_get(&hunter->prey) == ENTREG_NULL, "won or lost, the link is cleared");
    const uint32_t score = hunter->score;
    entreg_leave(section);
    return score;
}

int main(void) {
    const entreg_pool_config config = {.capacity = 4, .payload_size = sizeof(entity)};
    entreg_registry *registry = NULL;
    expect(entreg_create(NULL, &registry) == ENTREG_OK &&
               entreg_pool_create(registry, &config, &entities) == ENTREG_OK &&
               entreg_attach(registry, "game", &worker) == ENTREG_OK,
           "set up");

    const entreg_handle saucer = spawn(ENTREG_NULL);
    const entreg_handle first = spawn(saucer);
    const entreg_handle second = spawn(saucer);
    const entreg_handle latecomer = spawn(saucer);

    expect(strike(first) == 100, "the first hunter scores");
    expect(strike(second) == 0, "the second, in the same frame, learns that it lost");
    expect(strike(first) == 100, "an empty link kills nothing");

    expect(entreg_tick(worker, 0) == ENTREG_OK, "tick");
    const entreg_handle bonus = spawn(ENTREG_NULL);
    expect(entreg_handle_index(bonus) == entreg_handle_index(saucer), "a bonus takes the slot");
    expect(strike(latecomer) == 0 && entreg_is_alive(entities, bonus), "an old link misses it");

    expect(entreg_detach(worker) == ENTREG_OK && entreg_destroy(registry) == ENTREG_OK,
           "shut down");
    puts("Three hunters struck at one saucer: one scored, and the slot's next entity was spared.");
    return 0;
}
