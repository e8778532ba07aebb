/* Switching an entity off while it stays alive: it moves to a zone that is not loaded. */
#include "world.h"

enum { ON, OFF };

static entreg_pool *lamps; /* A payload is the number of frames in which the lamp has burned. */
static entreg_handle handles[JOBS];

static void set_enabled(entreg_worker *me, entreg_handle lamp, bool enabled) {
    expect(entreg_move(me, lamp, enabled ? ON : OFF) == ENTREG_OK, "switch it");
}

static bool is_enabled(entreg_section section, entreg_handle lamp) {
    uint64_t zone;
    return entreg_zone_of(section, lamps, lamp, &zone, NULL) == ENTREG_OK && zone == ON;
}

static void update(entreg_section section) {
    entreg_iter iter = entreg_iterate_zone(section, lamps, ON);
    while (entreg_next(&iter)) {
        uint32_t *frames = iter.payload;
        ++*frames;
    }
}

static void set_up(world game, uint64_t delay_ns) {
    const entreg_pool_config config = {.payload_size = sizeof(uint32_t), .max_loaded_zones = 1};
    lamps = add_pool(game, config, delay_ns);
    expect(entreg_zone_load(lamps, ON) == ENTREG_OK, "load the zone");
    for (uint32_t number = 0; number < JOBS; number++) {
        handles[number] = spawn(game.worker, lamps, NULL);
        set_enabled(game.worker, handles[number], true);
    }
    tick(game);
}

static void switch_off_the_odd_ones(entreg_worker *me, uint32_t number) {
    set_enabled(me, handles[number], number % 2 == 0);
    const entreg_section section = entreg_enter(me);
    expect(is_enabled(section, handles[(number + 1) % JOBS]), "nothing changes before the tick");
    entreg_leave(section);
}

static void play(world game) {
    run_jobs(game, switch_off_the_odd_ones);
    for (uint32_t frame = 1; frame <= 2; frame++) {
        tick(game);
        const entreg_section section = entreg_enter(game.worker);
        update(section);
        for (uint32_t number = 0; number < JOBS; number++) {
            const uint32_t *frames = entreg_resolve(section, lamps, handles[number]);
            const bool was_left_on = number % 2 == 0;
            const bool is_on_again = number == 1 && frame == 2;
            expect(frames && *frames == (was_left_on ? frame : is_on_again),
                   "every lamp resolves, and burns only while it is on");
            expect(is_enabled(section, handles[number]) == (was_left_on || is_on_again), "ask");
        }
        entreg_leave(section);
        set_enabled(game.worker, handles[1], true);
    }
}

int main(void) {
    play_in_every_setting(set_up, play);
    puts("The lamps that were switched off stayed alive, and were not updated.");
    return 0;
}
