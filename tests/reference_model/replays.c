/* After a restore, a deterministic run must go on exactly as it did the first time. */
#include "model.h"

/** Plays some frames that depend only on `script`, in the pool `focus` or else in all, and sums up
 *  how they went. Trims must make no difference. */
static uint64_t play(struct worker *worker, struct pool *focus, uint64_t script, bool trims) {
    static void (*const actions[])(struct worker *, struct pool *) = {
        spawn_one, spawn_one, kill_one, move_one, claim_one, set_one_parent};
    choose_from(script);
    model.history = 0;
    model.focus = focus;
    for (uint32_t frames = 1 + choose(6); frames > 0; frames--) {
        for (uint32_t lane = 0; lane < model.config.lanes; lane++) {
            set_lane(worker, lane);
            for (uint32_t calls = choose(6); calls > 0; calls--) {
                struct pool *pool = choose_pool();
                CHOOSE_OF(actions)(worker, pool);
                if (trims) {
                    trim(worker, pool);
                }
            }
        }
        tick(worker, choose_duration());
        audit(true);
        add_to_history(focus, hash_of(focus ? select_only(focus) : ALL_POOLS));
    }
    model.focus = NULL;
    return model.history;
}

static void replay(struct worker *worker, struct pool *focus) {
    const struct selection selection = focus ? select_only(focus) : ALL_POOLS;
    if (!is_deterministic()) {
        return;
    }
    finish_frame(worker, selection);
    if (!save_pools(worker, selection)) {
        return;
    }
    const uint64_t script = choose_bits();
    const uint64_t first_history = play(worker, focus, script, false);
    finish_frame(worker, selection);
    if (!focus && one_in(2)) {
        model.config.reclaimer = entreg_reclaimer_c11();
        worker = recreate_registry();
    }
    restore_pools(worker, selection, false);
    CHECK_EQUAL(play(worker, focus, script, one_in(2)), first_history);
}

static void replay_all(struct worker *worker, struct pool *pool) {
    (void)pool;
    replay(worker, NULL);
}

/** Another pool is not rolled back. Its parents, or its share of a tick_budget, could change what
 *  happens in this one. */
static void replay_one(struct worker *worker, struct pool *pool) {
    EACH_POOL(other) {
        if (other != pool &&
            ((other->config.parents && pool->config.parents) || model.config.tick_budget != 0)) {
            return;
        }
    }
    replay(worker, pool);
}

const struct operation replay_operations[] = {
    {"replay", replay_all, 1, 0}, {"replay one pool", replay_one, 1, 0}, {NULL, NULL, 0, 0}};
