/* Workers and their sections. One thread drives them all, in any interleaving. */
#include "model.h"

static void attach(struct worker *worker) {
    static const char *const names[WORKERS] = {"w0", "w1", "w2", "w3"};
    uint32_t attached = 1; /* the observer */
    EACH_WORKER(other) {
        attached += other->real != NULL;
    }
    *worker = (struct worker){.name = names[worker - model.workers], .lane = ENTREG_NO_LANE};
    TRACE(worker, "attach");
    const bool ok = answered("attach", entreg_attach(model.registry, worker->name, &worker->real),
                             attached < model.config.max_workers ? OK : FULL);
    CHECK(ok == (worker->real != NULL));
    if (ok && is_deterministic() && !one_in(8)) {
        set_lane(worker, choose(model.config.lanes));
    }
}

static void detach(struct worker *worker) {
    TRACE(worker, "detach");
    if (answered("detach", entreg_detach(worker->real), worker->depth != 0 ? BUSY : OK)) {
        worker->real = NULL;
    }
}

void attach_first_worker(void) {
    attach(model.workers);
}

void detach_all(void) {
    EACH_WORKER(worker) {
        if (worker->real) {
            detach(worker);
        }
    }
}

entreg_section enter(struct worker *worker) {
    TRACE(worker, "enter");
    CHECK(worker->depth < COUNT_OF(worker->sections));
    if (worker->depth == 0) {
        worker->section_number = ++model.sections_opened;
        worker->entered_tick = model.world.ticks;
        worker->inherited_ticks = model.stalled_at_tick;
    }
    const entreg_section section = entreg_enter(worker->real);
    CHECK(section.worker == worker->real);
    worker->sections[worker->depth++] = section;
    return section;
}

void hand_over(struct worker *worker) {
    EACH_POOL(pool) {
        EACH_SLOT(slot, pool) {
            if (slot->entity.killer == worker) {
                slot->entity.killer = NULL;
            }
        }
    }
    worker->has_killed = false;
    memset(worker->may_have_cached, 0, sizeof worker->may_have_cached);
}

void leave(struct worker *worker) {
    TRACE(worker, "leave");
    entreg_leave(worker->sections[--worker->depth]);
    if (worker->depth == 0) {
        hand_over(worker);
    }
}

void leave_all(void) {
    EACH_WORKER(worker) {
        while (worker->depth != 0) {
            leave(worker);
        }
    }
}

bool any_section_is_open(void) {
    const struct entity hidden_now = {.hidden_section = model.sections_opened};
    return is_watched(&hidden_now);
}

uint64_t stalled_ticks(void) {
    uint64_t most = 0;
    EACH_WORKER(worker) {
        const uint64_t ticks = worker->depth != 0 ? model.world.ticks - worker->entered_tick : 0;
        most = ticks > most ? ticks : most;
    }
    return most;
}

bool is_watched(const struct entity *entity) {
    EACH_WORKER(worker) {
        if (worker->depth != 0 && worker->section_number <= entity->hidden_section) {
            return true;
        }
    }
    return false;
}

static void attach_another(struct worker *worker, struct pool *pool) {
    (void)worker, (void)pool;
    EACH_WORKER(spare) {
        if (!spare->real) {
            attach(spare);
            return;
        }
    }
}

/** Every step needs a worker, so the last one comes straight back. */
static void detach_one(struct worker *worker, struct pool *pool) {
    (void)pool;
    detach(worker);
    EACH_WORKER(other) {
        if (other->real) {
            return;
        }
    }
    attach(worker);
}

static void enter_section(struct worker *worker, struct pool *pool) {
    (void)pool;
    if (worker->depth < NESTING) {
        enter(worker);
    }
}

static void leave_section(struct worker *worker, struct pool *pool) {
    (void)pool;
    if (worker->depth != 0) {
        leave(worker);
    }
}

/** Loses the tokens of some inner sections, as a longjmp does, and leaves the one around them. */
static void leave_outer_section(struct worker *worker, struct pool *pool) {
    (void)pool;
    if (worker->depth > 1) {
        worker->depth = 1 + choose(worker->depth - 1);
        TRACE(worker, "lose the sections deeper than %" PRIu32, worker->depth);
        leave(worker);
    }
}

static void leave_every_section(struct worker *worker, struct pool *pool) {
    (void)worker, (void)pool;
    leave_all();
}

const struct operation worker_operations[] = {{"attach", attach_another, 8, OK | FULL},
                                              {"detach", detach_one, 2, OK | BUSY},
                                              {"enter", enter_section, 12, 0},
                                              {"leave", leave_section, 16, 0},
                                              {"leave all", leave_every_section, 4, 0},
                                              {"leave outer", leave_outer_section, 8, 0},
                                              {NULL, NULL, 0, 0}};
