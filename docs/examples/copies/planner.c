/* A planner in a lockstep game. It reads a copy on its own thread, in one long section, while the
 * game runs on. Its orders apply a fixed number of frames after the copy was made, so the game is
 * the same however fast the planner is. */
#include "game.h"

#include <pthread.h>

enum { ROUNDS = 8, PLAN_FRAMES = 30, SECOND_POST = 20 };

typedef struct planner {
    world seen;
    entreg_handle orders[CAPACITY];
    uint32_t order_count;
} planner;

/** Picks the units that have reached their first post. */
static void *plan(void *argument) {
    planner *self = argument;
    self->order_count = 0;
    const entreg_section section = entreg_enter(self->seen.worker);
    entreg_iter it = entreg_iterate(section, self->seen.units, 0, UINT32_MAX);
    while (entreg_next(&it)) {
        if (((const unit *)it.payload)->place == FIRST_POST) {
            self->orders[self->order_count++] = it.handle;
        }
    }
    entreg_leave(section);
    return NULL;
}

/** The copy's handles are the game's. Those of the units that have died since are stale. */
static uint32_t give_orders(world game, const planner *ai) {
    uint32_t given = 0;
    const entreg_section section = entreg_enter(game.worker);
    for (uint32_t at = 0; at < ai->order_count; at++) {
        unit *ordered = entreg_resolve(section, game.units, ai->orders[at]);
        if (ordered) {
            ordered->post = SECOND_POST;
            given++;
        }
    }
    entreg_leave(section);
    return given;
}

static void run_frames(world game, uint32_t round) {
    for (uint32_t frame = round * PLAN_FRAMES; frame < (round + 1) * PLAN_FRAMES; frame++) {
        simulate(game, frame, real_input(frame));
    }
}

static uint32_t round_with_thread(world game, planner *ai, uint32_t round) {
    pthread_t thread;
    copy(ai->seen, game);
    expect(pthread_create(&thread, NULL, plan, ai) == 0, "start the planner");
    run_frames(game, round);
    expect(pthread_join(thread, NULL) == 0, "wait, if the planner is late");
    return give_orders(game, ai);
}

/** The slowest planner that is still on time: it keeps a section open through the whole round. On
 *  the game's own registry, that would make a tick return ENTREG_WAITING. */
static uint32_t round_with_slow_planner(world game, planner *ai, uint32_t round) {
    copy(ai->seen, game);
    const entreg_section section = entreg_enter(ai->seen.worker);
    run_frames(game, round);
    plan(ai);
    entreg_leave(section);
    return give_orders(game, ai);
}

int main(void) {
    const world fast = create(PLAYERS);
    const world slow = create(PLAYERS);
    planner fast_ai = {.seen = create_like(fast)};
    planner slow_ai = {.seen = create_like(slow)};

    uint32_t orders = 0;
    for (uint32_t round = 0; round < ROUNDS; round++) {
        const uint32_t given = round_with_thread(fast, &fast_ai, round);
        expect(round_with_slow_planner(slow, &slow_ai, round) == given && hash(fast) == hash(slow),
               "the peers agree");
        orders += given;
    }
    expect(orders != 0, "the planner had orders to give");

    destroy(fast_ai.seen);
    destroy(slow_ai.seen);
    destroy(fast);
    destroy(slow);
    printf("A fast planner and a slow one gave the same %u orders.\n", (unsigned)orders);
    return 0;
}
