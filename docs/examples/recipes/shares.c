/* Releasing a child's share of its parent's resource before the parent's finalizer runs. A carrier
 * owns a hangar on the heap, and each of its fighters takes up some of the space in it. */
#include "world.h"

enum { FIGHTERS = 3, FIGHTER_SPACE = 5, FRAMES_UNTIL_RECYCLED = 20 };

typedef struct carrier {
    uint32_t *used_space;
} carrier;

typedef struct fighter {
    entreg_handle home;
    uint32_t space;
} fighter;

static entreg_pool *carriers, *fighters;
static entreg_handle fleet[JOBS], wings[JOBS][FIGHTERS];
static uint32_t freed_empty, freed_in_use;

static void release_shares(entreg_section section) {
    entreg_journal journal;
    expect(entreg_pool_get_journal(fighters, &journal) == ENTREG_OK, "read the journal");
    for (size_t at = 0; at < journal.died_count; at++) {
        const fighter *dead = entreg_corpse(section, fighters, journal.died[at]);
        const carrier *home = entreg_resolve(section, carriers, dead->home);
        home = home ? home : entreg_corpse(section, carriers, dead->home);
        expect(home != NULL, "the carrier has not been finalized");
        *home->used_space -= dead->space;
    }
}

static void end_frame(world game) {
    tick(game);
    const entreg_section section = entreg_enter(game.worker);
    release_shares(section);
    entreg_leave(section);
}

static carrier new_carrier(uint32_t used_space) {
    const carrier self = {malloc(sizeof *self.used_space)};
    expect(self.used_space != NULL, "allocate a hangar");
    *self.used_space = used_space;
    return self;
}

static void copy_carrier(entreg_handle handle, void *to, const void *from, void *context) {
    (void)handle, (void)context;
    *(carrier *)to = new_carrier(*((const carrier *)from)->used_space);
}

static void free_carrier(entreg_worker *me, entreg_handle handle, void *payload, void *context) {
    (void)me, (void)handle, (void)context;
    const carrier *self = payload;
    ++*(*self->used_space == 0 ? &freed_empty : &freed_in_use);
    free(self->used_space);
}

static void launch(entreg_worker *me, uint32_t number) {
    const carrier init = new_carrier(FIGHTERS * FIGHTER_SPACE);
    fleet[number] = spawn(me, carriers, &init);
    for (uint32_t at = 0; at < FIGHTERS; at++) {
        wings[number][at] = spawn(me, fighters, &(fighter){fleet[number], FIGHTER_SPACE});
        expect(entreg_set_parent(me, wings[number][at], fleet[number]) == ENTREG_OK, "assign it");
    }
}

static void set_up(world game, uint64_t delay_ns) {
    entreg_pool_config config = {.payload_size = sizeof(fighter), .journal = true, .parents = true};
    fighters = add_pool(game, config, delay_ns);
    config.payload_size = sizeof(carrier);
    config.finalize = free_carrier;
    config.copy = copy_carrier;
    carriers = add_pool(game, config, 0); /* Its finalizer need not wait for the fighters' delay. */
    run_jobs(game, launch);
    end_frame(game);
    expect(entreg_kill(game.worker, wings[0][0]) == ENTREG_OK, "kill a fighter");
    end_frame(game); /* The frame that is kept has a death in its journal. */
}

/** Each job shoots a fighter of the next carrier, and all carriers but the first are sunk. */
static void fight(entreg_worker *me, uint32_t number) {
    expect(entreg_kill(me, wings[(number + 1) % JOBS][1]) == ENTREG_OK, "kill a fighter");
    expect(number == 0 || entreg_kill(me, fleet[number]) == ENTREG_OK, "kill a carrier");
}

static void play(world game) {
    freed_empty = freed_in_use = 0; /* A rollback frees whole hangars, with their shares. */
    run_jobs(game, fight);
    for (uint32_t frame = 0; frame < FRAMES_UNTIL_RECYCLED; frame++) {
        end_frame(game);
    }
    expect(freed_empty == JOBS - 1 && freed_in_use == 0, "each finalizer found an empty hangar");
    const entreg_section section = entreg_enter(game.worker);
    const carrier *survivor = entreg_resolve(section, carriers, fleet[0]);
    expect(survivor && *survivor->used_space == FIGHTER_SPACE, "each share is released once");
    entreg_leave(section);
}

int main(void) {
    play_in_every_setting(set_up, play);
    puts("Every fighter had left its hangar before the carrier's finalizer freed it.");
    return 0;
}
