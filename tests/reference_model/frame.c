/* Tick, advance, collect and drain: what each must recycle. callbacks.c checks what they may. */
#include "model.h"

#include <sched.h>

/** The call under way. A tick can be refused, and can call back half way, so the model takes each
 *  of its parts when it first learns that the library has. */
static struct progress {
    bool requests_are_ahead, delays_are_ahead, collects, drains;
    uint64_t elapsed_ns;
    const struct pool *drained;
    struct worker *ticker;
} call;

uint64_t choose_duration(void) {
    static const uint64_t usual[] = {1, 2, 5, 10, 64, 100, 640, 1000, 6400};
    static const uint64_t extreme[] = {0, UINT64_C(1) << 32, UINT64_C(1) << 63, UINT64_MAX - 1,
                                       UINT64_MAX};
    return one_in(12) ? CHOOSE_OF(extreme) : CHOOSE_OF(usual);
}

uint32_t choose_tick_budget(void) {
    static const uint32_t budgets[] = {1, 1, 2, 3, 7, 63, 64, 200, UINT32_MAX};
    return is_deterministic() && one_in(2) ? CHOOSE_OF(budgets) : 0;
}

/** Often aims at the end of a corpse's delay, or moves on by less than a batch's width. */
static uint64_t choose_elapsed(const struct pool *pool) {
    const uint64_t delay_ns = pool->config.reuse_delay_ns;
    const uint32_t kind = choose(4);
    if (kind == 3) {
        const struct slot *slot = slot_if(choose_handle(pool, DEAD), DEAD);
        const uint64_t left_ns = delay_ns - (slot ? slot->entity.age_ns : 0);
        const uint64_t edges[] = {left_ns - 1, left_ns, left_ns + delay_ns / 64};
        return CHOOSE_OF(edges);
    }
    return kind == 0 ? choose_duration() : delay_ns / (kind == 1 ? 4 : 100) + choose(2);
}

static bool is_drained(const struct pool *pool) {
    return call.drains && (!call.drained || call.drained == pool);
}

static void mark_what_is_due(const struct pool *pool) {
    const bool is_promised = grace_is_prompt() && !any_section_is_open();
    EACH_SLOT(slot, pool) {
        struct entity *entity = &slot->entity;
        entity->is_due =
            slot->life == DEAD && !entity->is_corpse &&
            (is_deterministic() ? model.world.ticks - entity->hidden_tick >= model.config.lag_ticks
                                : is_promised);
    }
}

struct due_slot {
    uint64_t age;
    uint32_t tag;
    struct slot *slot;
};

/** The oldest come first, then the lowest tag, and then the lowest slot. */
static int compare_due(const void *left, const void *right) {
    const struct due_slot *a = left, *b = right;
    if (a->age != b->age) {
        return a->age > b->age ? -1 : 1;
    }
    return a->tag != b->tag ? (a->tag > b->tag) - (a->tag < b->tag)
                            : (a->slot > b->slot) - (a->slot < b->slot);
}

static void keep_to_tick_budget(void) {
    static struct due_slot due[POOLS * MOST_SLOTS];
    size_t count = 0;
    EACH_POOL(pool) {
        EACH_SLOT(slot, pool) {
            if (slot->entity.is_due) {
                due[count++] = (struct due_slot){model.world.ticks - slot->entity.hidden_tick,
                                                 pool->config.tag, slot};
            }
        }
    }
    qsort(due, count, sizeof *due, compare_due);
    while (count > model.config.tick_budget) {
        due[--count].slot->entity.is_due = false;
    }
}

/** Returns how many were recycled that no finalizer has told of. */
static size_t check_due_recycled(const struct pool *pool) {
    size_t unseen = 0;
    EACH_SLOT(slot, pool) {
        if (slot->entity.is_due && is_held(&slot->entity)) {
            slot->entity.must_count_as_held = true;
        } else if (slot->entity.is_due) {
            CHECK(!pool->config.finalize && !is_watched(&slot->entity));
            release_slot(pool, slot);
            unseen++;
        }
        slot->entity.is_due = false;
    }
    return unseen;
}

void catch_up_with_requests(void) {
    if (!call.requests_are_ahead) {
        return;
    }
    call.requests_are_ahead = false;
    model.world.ticks++;
    model.stalled_at_tick = stalled_ticks();
    model.world.clock_ns += call.elapsed_ns;
    begin_tick_in_mirrors();
    EACH_POOL(pool) {
        EACH_SLOT(slot, pool) {
            slot->entity.has_closed_claim = slot->entity.is_claimed;
            slot->entity.closed_claim = slot->entity.claim;
            slot->entity.is_claimed = false;
            if (slot->life == RESERVED && slot->entity.publishes_at_tick) {
                slot->life = ALIVE;
            } else if (slot->life == RESERVED) {
                slot->entity.next_parent_yields = slot->entity.destination_yields = true;
            } else if (slot->life == DYING) {
                mark_dead(pool, slot, NULL);
            }
        }
    }
}

static void check_claims_decided(void) {
    EACH_POOL(pool) {
        EACH_SLOT(slot, pool) {
            CHECK(!slot->entity.has_closed_claim);
        }
    }
}

void catch_up_with_delays(void) {
    catch_up_with_requests();
    if (call.delays_are_ahead && is_deterministic()) {
        hand_over(call.ticker); /* it need not have left its section */
    }
    if (call.delays_are_ahead) {
        check_claims_decided();
        follow_parents();
        end_tick_in_mirrors();
    }
    EACH_POOL(pool) {
        if (is_drained(pool)) {
            follow_drain(pool);
        } else if (call.delays_are_ahead) {
            apply_moves(pool);
            write_journal(pool);
            follow_delays(pool, call.elapsed_ns);
            if (call.collects) {
                mark_what_is_due(pool);
            }
        }
    }
    if (call.delays_are_ahead && model.config.tick_budget != 0) {
        keep_to_tick_budget();
    }
    call.delays_are_ahead = false;
}

/** Only a finalizer shows which slots were recycled. Without one, the model keeps to the calls
 *  whose outcome is exact: either no section is open, or sections keep all such dead. */
static void keep_outcome_visible(void) {
    EACH_POOL(pool) {
        if (pool->config.finalize || is_deterministic()) {
            continue;
        }
        EACH_SLOT(slot, pool) {
            if (slot->life == DEAD && !slot->entity.is_corpse && !is_watched(&slot->entity)) {
                leave_all();
                return;
            }
        }
    }
}

/** Concurrency Kit cannot tell a section from the one that held its epoch back just before. */
static uint64_t ticks_counted_against(const struct worker *reader) {
    const bool inherits = model.config.reclaimer == entreg_reclaimer_ck();
    return model.world.ticks - reader->entered_tick + (inherits ? reader->inherited_ticks : 0);
}

static unsigned tick_answers(const struct worker *worker) {
    if (!is_deterministic()) {
        return OK;
    }
    unsigned allowed = grace_is_prompt() ? OK : OK | WAITING;
    EACH_WORKER(other) {
        if (other != worker && other->has_killed) {
            return WAITING;
        }
        if (other->depth != 0 && ticks_counted_against(other) >= model.config.lag_ticks) {
            allowed |= WAITING;
        }
    }
    return allowed;
}

static void check_killer_is_named(const struct worker *ticker) {
    entreg_stats stats;
    CHECK(entreg_get_stats(model.registry, &stats) == ENTREG_OK);
    bool any = false;
    bool is_named = false;
    EACH_WORKER(other) {
        if (other != ticker && other->has_killed) {
            any = true;
            is_named |= strcmp(stats.stalled_worker, other->name) == 0;
        }
    }
    CHECK(!any || (is_named && stats.stalled_ticks != 0));
}

static bool try_tick(struct worker *worker, uint64_t elapsed_ns) {
    const unsigned allowed = tick_answers(worker);
    const uint64_t hash = allowed & WAITING ? entreg_hash(model.registry) : 0;
    call =
        (struct progress){true, true, .collects = true, .elapsed_ns = elapsed_ns, .ticker = worker};
    const entreg_status status = entreg_tick(worker->real, elapsed_ns);
    if (status == ENTREG_OK) {
        catch_up_with_delays();
        EACH_POOL(pool) {
            check_due_recycled(pool);
            refill_lanes(pool);
        }
    }
    const bool has_called_back = !call.requests_are_ahead;
    call = (struct progress){0};
    if (!answered("tick", status, allowed)) {
        CHECK(!has_called_back && entreg_hash(model.registry) == hash);
        check_killer_is_named(worker);
    }
    return status == ENTREG_OK;
}

void tick(struct worker *worker, uint64_t elapsed_ns) {
    keep_outcome_visible();
    TRACE(worker, "tick %" PRIu64, elapsed_ns);
    if (try_tick(worker, elapsed_ns)) {
        return;
    }
    leave_all();
    TRACE(worker, "tick %" PRIu64 " until it is done", elapsed_ns);
    const bool was_tracing = is_tracing;
    is_tracing = was_tracing && grace_is_prompt();
    while (!try_tick(worker, elapsed_ns)) {
        sched_yield();
    }
    is_tracing = was_tracing;
}

static void tick_once(struct worker *worker, struct pool *pool) {
    tick(worker, choose_elapsed(pool));
}

static void run_frames(struct worker *worker, struct pool *pool, uint32_t frames,
                       uint64_t longest_ns) {
    for (; frames > 0; frames--) {
        spawn_one(worker, pool);
        kill_one(worker, pool);
        tick(worker, choose_bits() % (longest_ns + 1));
    }
}

static void run_some_frames(struct worker *worker, struct pool *pool) {
    run_frames(worker, pool, choose(grace_is_prompt() && one_in(8) ? 100 : 8),
               pool->config.reuse_delay_ns / 16 + 1);
}

/** Deaths in hundreds of ticks within one delay, so that the library has to batch them. */
static void run_crowded_delay(struct worker *worker, struct pool *pool) {
    enum { FRAMES = 450, FRAMES_PER_DELAY = 300, DELAY_NS = 64000 };
    entreg_pool_config config = {.capacity = FRAMES, .reuse_delay_ns = DELAY_NS};
    config.journal = one_in(3);
    choose_callbacks(&config, false);
    pool = grace_is_prompt() && choose_bits() % 32 == 0 ? add_pool(&config) : NULL;
    if (pool) {
        run_frames(worker, pool, FRAMES, 2 * DELAY_NS / FRAMES_PER_DELAY);
    }
}

static void advance(struct worker *worker, struct pool *pool) {
    const uint64_t elapsed_ns = choose_elapsed(pool);
    const uint64_t finalized = model.finalized;
    TRACE(worker, "advance %" PRIu64, elapsed_ns);
    if (answered("advance", entreg_advance(worker->real, elapsed_ns),
                 is_deterministic() ? INVALID : OK)) {
        call = (struct progress){true, true, .elapsed_ns = elapsed_ns};
        catch_up_with_delays();
    }
    CHECK_EQUAL(model.finalized, finalized);
}

void collect(struct worker *worker, struct pool *chosen) {
    const size_t budget = any_pool_lacks_finalizer() || one_in(2) ? SIZE_MAX : choose_count(chosen);
    keep_outcome_visible();
    TRACE(worker, "collect %zu", budget);
    if (is_deterministic()) {
        CHECK_EQUAL(entreg_collect(worker->real, budget), 0);
        model.misuse = NULL;
        return;
    }
    EACH_POOL(pool) {
        mark_what_is_due(pool);
    }
    const uint64_t finalized = model.finalized;
    const size_t collected = entreg_collect(worker->real, budget);
    TRACE_MORE(" -> %zu", collected);
    size_t expected = model.finalized - finalized;
    EACH_POOL(pool) {
        EACH_SLOT(slot, pool) {
            slot->entity.is_due &= collected < budget;
        }
        expected += check_due_recycled(pool);
    }
    CHECK(collected <= budget);
    CHECK_EQUAL(collected, expected);
}

/** Returns whether only liburcu's own latency keeps the drain from being done. */
static bool try_drain(struct worker *worker, const struct pool *drained) {
    call = (struct progress){.drains = true, .drained = drained};
    const entreg_status status = entreg_drain(worker->real, drained ? drained->real : NULL);
    catch_up_with_delays();
    bool dead_remain = false;
    bool is_kept_back = any_section_is_open();
    EACH_POOL(pool) {
        if (!is_drained(pool)) {
            continue;
        }
        mark_what_is_due(pool);
        check_due_recycled(pool);
        EACH_SLOT(slot, pool) {
            const struct entity *entity = &slot->entity;
            CHECK(!entity->is_corpse || entity->killer || journal_keeps(pool, entity));
            dead_remain |= slot->life == DEAD;
            is_kept_back |= slot->life == DEAD && (is_held(entity) || entity->is_corpse);
        }
    }
    call = (struct progress){0};
    answered("drain", status, dead_remain ? WAITING : OK);
    return dead_remain && !is_kept_back;
}

static void drain(struct worker *worker, struct pool *pool) {
    const struct pool *drained = any_pool_lacks_finalizer() || one_in(2) ? NULL : pool;
    keep_outcome_visible();
    TRACE(worker, "drain pool %" PRIu32 "%s", drained ? pool->config.tag : 0,
          drained ? "" : " (all)");
    if (is_deterministic() || worker->depth != 0) {
        answered("drain", entreg_drain(worker->real, drained ? drained->real : NULL), INVALID);
        return;
    }
    const bool was_tracing = is_tracing;
    while (try_drain(worker, drained)) {
        is_tracing = false;
        sched_yield();
    }
    is_tracing = was_tracing;
}

static void set_delay(struct worker *worker, struct pool *pool) {
    pool->config.reuse_delay_ns = one_in(3) ? 0 : choose_duration();
    TRACE(worker, "pool_set_delay %" PRIu64 " in pool %" PRIu32, pool->config.reuse_delay_ns,
          pool->config.tag);
    entreg_pool_set_delay(pool->real, pool->config.reuse_delay_ns);
    pool->delay_was_set = true;
}

const struct operation frame_operations[] = {{"tick", tick_once, 36, OK | WAITING | INVALID},
                                             {"some frames", run_some_frames, 1, 0},
                                             {"a crowded delay", run_crowded_delay, 1, 0},
                                             {"advance", advance, 6, OK | INVALID},
                                             {"collect", collect, 8, 0},
                                             {"drain", drain, 3, OK | WAITING | INVALID},
                                             {"pool_set_delay", set_delay, 2, 0},
                                             {NULL, NULL, 0, 0}};
