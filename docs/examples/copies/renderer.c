/* A renderer that is fed by diffs. It keeps a copy of the world that it last drew, and updates only
 * the sprites of the units that differ. So it needs to know nothing of rollbacks: a unit that comes
 * through one keeps its sprite, and the effects on it. */
#include "game.h"

enum { WRONG_GUESS = 70, PRESENT = 78 };

typedef struct sprite {
    entreg_handle handle; /* ENTREG_NULL if the slot has no sprite */
    unit drawn;
    uint32_t smoke; /* a cosmetic effect, which grows whenever the sprite is drawn */
} sprite;

static sprite sprites[CAPACITY];

static void update_sprite(entreg_section section, world game, entreg_change change) {
    sprite *self = &sprites[entreg_handle_index(change.handle)];
    const unit *now = entreg_resolve(section, game.units, change.handle);
    if (change.what == ENTREG_DIED) {
        *self = (sprite){0};
    } else if (change.what == ENTREG_BORN || now->born != self->drawn.born) {
        *self = (sprite){.handle = change.handle, .drawn = *now};
    } else {
        self->drawn = *now;
    }
}

static void draw(world game, world shown) {
    static entreg_change changes[2 * CAPACITY]; /* a slot can have a death and a birth */
    const size_t room = sizeof changes / sizeof *changes;
    size_t count;
    expect(entreg_diff(shown.units, game.units, 0, UINT32_MAX, changes, room, &count) == ENTREG_OK,
           "list the changes");
    const entreg_section section = entreg_enter(game.worker);
    for (size_t at = 0; at < count; at++) {
        update_sprite(section, game, changes[at]);
    }
    entreg_leave(section);
    copy(shown, game);

    for (uint32_t slot = 0; slot < CAPACITY; slot++) {
        sprites[slot].smoke += sprites[slot].handle != ENTREG_NULL;
    }
}

/** Returns the number of sprites that have kept their smoke. */
static uint32_t check_sprites(world game) {
    uint32_t kept = 0;
    const entreg_section section = entreg_enter(game.worker);
    for (uint32_t slot = 0; slot < CAPACITY; slot++) {
        const sprite *self = &sprites[slot];
        expect(self->handle == entreg_handle_at(game.units, slot), "sprites and units match");
        const unit *real = entreg_resolve(section, game.units, self->handle);
        if (real) {
            expect(self->drawn.place == real->place, "each sprite is where its unit is");
            const bool is_old = real->born < WRONG_GUESS;
            expect(self->smoke == (is_old ? PRESENT - real->born + 1 : 1),
                   "an old unit keeps its smoke, and a new one starts afresh");
            kept += is_old;
        }
    }
    entreg_leave(section);
    return kept;
}

int main(void) {
    const world game = create(PLAYERS);
    const world kept = create_like(game);
    const world shown = create_like(game);

    for (uint32_t frame = 0; frame < PRESENT; frame++) {
        if (frame == WRONG_GUESS) {
            copy(kept, game);
        }
        /* The wrong guess is that both players send units in the odd frames. */
        const input guess = {{frame % 2 == 1, frame % 2 == 1}};
        simulate(game, frame, frame < WRONG_GUESS ? real_input(frame) : guess);
        draw(game, shown);
    }

    /* The replay gives some handles of the guessed units to other units, and leaves some unused.
     * Only its last frame is drawn. */
    copy(game, kept);
    for (uint32_t frame = WRONG_GUESS; frame < PRESENT; frame++) {
        simulate(game, frame, (input){{frame % 2 == 0, frame == WRONG_GUESS}});
    }
    draw(game, shown);
    const uint32_t survivors = check_sprites(game);
    expect(survivors != 0, "some units came through the rollback");

    destroy(shown);
    destroy(kept);
    destroy(game);
    printf("%u sprites kept their effects through a rollback.\n", (unsigned)survivors);
    return 0;
}
