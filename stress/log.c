/* The logs of slots, through the inline spawn and kill, in two parts. First all threads append to
 * their own logs and take from each other's. Then one thread at a time gets every slot into its log
 * and stops or detaches, and the others must steal them all. A pool has far fewer blocks than a
 * round fills, so the blocks are reused many times. */
#include "bursts.h"
#include "planner.h"

enum { NEARLY_FULL, ROOMY, DELAYED, JOURNALED, HELD, RETIRING, SHAPES };

static struct ledger *ledger;

static struct goal chosen = {.name = "dead entities' slots chosen"};
static struct goal retired = {.name = "slots retired"};
static struct goal holes = {.name = "holds that outlasted a collect"};
static struct goal from_stopped = {.name = "stolen from a stopped owner"};
static struct goal from_detached = {.name = "from a detached one"};

/* ---- All threads at once ---- */

/** The slot of an entity that has just been recycled is likely to be in a log. */
static void reserve_slot_of_the_dead(struct actor *actor) {
    const entreg_handle victim = pick(actor, ledger);
    ledger_kill(ledger, actor->worker, victim);
    entreg_collect(actor->worker, SIZE_MAX);
    entreg_handle handle;
    void *body;
    const entreg_status status =
        entreg_reserve_at(actor->worker, ledger->pool, entreg_handle_index(victim), &handle, &body);
    if (status == ENTREG_OK) {
        CHECK(entreg_handle_index(handle) == entreg_handle_index(victim) && handle > victim);
        record_reserve(ledger, handle, body, victim);
        ledger_publish(ledger, actor->worker, handle);
        post(ledger, actor->worker, handle);
        count_toward(&chosen, 1);
    } else if (status != ENTREG_BUSY) {
        check_shortage(ledger, status);
    }
}

/** This worker's log gets more dead than it spawns, so the others must take them. */
static void kill_more_than_spawn(struct actor *actor) {
    post_new(actor, ledger);
    const entreg_section section = entreg_enter(actor->worker);
    for (uint32_t left = roll(actor, 32); left != 0; left--) {
        ledger_kill(ledger, actor->worker, pick(actor, ledger));
    }
    entreg_leave(section);
    entreg_collect(actor->worker, SIZE_MAX);
}

static void work(struct actor *actor) {
    churn(actor, ledger);
}

/** A collector that finds the slot held leaves a hole in the log. */
static void hold_the_dead(struct actor *actor) {
    const entreg_handle victim = pick(actor, ledger);
    void *body;
    const entreg_section section = entreg_enter(actor->worker);
    const bool held = entreg_hold(section, ledger->pool, victim, &body) == ENTREG_OK;
    entreg_leave(section);
    if (held) {
        ledger_kill(ledger, actor->worker, victim);
        work(actor);
        check_body(body, victim);
        count_toward(&holes, stats_of(ledger).held != 0);
        CHECK_OK(entreg_drop(actor->worker, victim));
    }
}

static void step(struct actor *actor) {
    if (one_in(actor, 32)) {
        reserve_slot_of_the_dead(actor);
    } else if (actor->number % 4 == 3 && one_in(actor, 2)) {
        kill_more_than_spawn(actor);
    } else if (round_shape() == HELD && one_in(actor, 64)) {
        plan(actor, ledger, work);
    } else if (round_shape() == HELD && one_in(actor, 2)) {
        hold_the_dead(actor);
    } else {
        work(actor);
    }
}

/* ---- One owner, and thieves ---- */

enum absence { STOPPED, STOPPED_IN_SECTION, DETACHED, ABSENCES };
enum { TURNS = 2 * ABSENCES, MOST_CACHED = 64 };

static void kill_all(struct actor *actor) {
    const entreg_section section = entreg_enter(actor->worker);
    for (entreg_iter it = entreg_iterate(section, ledger->pool, 0, UINT32_MAX); entreg_next(&it);) {
        CHECK(ledger_kill(ledger, actor->worker, it.handle));
    }
    entreg_leave(section);
}

/** Spawns until a spawn fails, and returns the number. Each leave gives back the slots that the
 *  section did not use. A thief stops only with none cached, so the last one leaves none behind. */
static uint32_t spawn_all(struct actor *actor) {
    uint32_t count = 0;
    for (uint32_t left = 0; left == 0;) {
        const entreg_section section = entreg_enter(actor->worker);
        for (left = 1 + roll(actor, 24);
             left != 0 && ledger_spawn(ledger, actor->worker, roll(actor, 1000)) != ENTREG_NULL;
             left--) {
            count++;
        }
        maybe_yield(actor, 16);
        entreg_leave(section);
    }
    return count;
}

static void wait_for_all(void) {
    barrier((uint32_t)options.threads);
}

static void be_the_owner(struct actor *actor, enum absence absence) {
    kill_all(actor);
    if (absence == DETACHED) {
        CHECK_OK(entreg_detach(actor->worker));
    }
    wait_for_all(); /* A thief now recycles the dead. */
    wait_for_all();
    entreg_section section = {0};
    if (absence == STOPPED_IN_SECTION) {
        section = entreg_enter(actor->worker);
        ledger_spawn(ledger, actor->worker, 1);
    }
    wait_for_all();
    validate(actor);
    if (absence == DETACHED) {
        CHECK_OK(entreg_attach(actor->registry, "owner, back again", &actor->worker));
    } else if (absence == STOPPED_IN_SECTION) {
        CHECK(spawn_all(actor) < MOST_CACHED);
        entreg_leave(section);
    }
    const entreg_pool_stats stats = stats_of(ledger);
    CHECK(stats.free == stats.free_fixed && stats.waiting == 0);
}

static void be_a_thief(struct actor *actor, enum absence absence, bool recycles) {
    wait_for_all();
    if (recycles) {
        ledger_drain(actor, ledger);
    }
    wait_for_all();
    const uint32_t count = spawn_all(actor);
    /* In the other pools the slots pass through a shard's log or the bitmap. */
    if (round_shape() == NEARLY_FULL || round_shape() == HELD) {
        count_toward(absence == DETACHED ? &from_detached : &from_stopped, count);
    }
    wait_for_all();
}

static void take_turns_as_owner(struct actor *actor) {
    for (uint32_t turn = 0; turn < TURNS; turn++) {
        wait_for_all();
        if (turn % options.threads == actor->number) {
            be_the_owner(actor, turn % ABSENCES);
        } else {
            be_a_thief(actor, turn % ABSENCES, (turn + 1) % options.threads == actor->number);
        }
    }
}

static void play_round(struct actor *host) {
    const uint32_t board_size = 100 + roll(host, 800);
    const uint32_t enough = board_size + (uint32_t)options.threads * CHURN_EXCESS;
    const entreg_pool_config configs[SHAPES] = {
        [NEARLY_FULL] = {.capacity = enough, .shards = 1 + roll(host, 4)},
        [ROOMY] = {.capacity = 8192, .shards = roll(host, 4)}, /* with the largest blocks */
        [DELAYED] = {.capacity = 2 * enough, .reuse_delay_ns = 2000, .shards = 2},
        [JOURNALED] = {.capacity = 2 * enough,
                       .reuse_delay_ns = UINT64_C(2000) * roll(host, 2),
                       .journal = true},
        [HELD] = {.capacity = enough, .holds = true, .max_pool_holds = 2},
        [RETIRING] = {.capacity = 2 * enough, .generation_bits = 4, .fixed_slots = 2},
    };
    open_registry(host, (entreg_config){0});
    const bool finalizes = round_shape() > ROOMY && one_in(host, 2);
    ledger = (finalizes ? ledger_open : ledger_open_plain)(host->registry, configs[round_shape()]);
    ledger->board_size = board_size;

    ledger->never_full = round_shape() != HELD && round_shape() != RETIRING;
    race(host, step);
    ledger->never_full = false;
    run_threads(host, (uint32_t)options.threads, take_turns_as_owner);

    count_toward(&retired, stats_of(ledger).retired);
    ledger_close(host, ledger);
    close_registry(host);
}

int main(int argc, char **argv) {
    struct goal *const goals[] = {&chosen, &retired, &holes, &from_stopped, &from_detached, NULL};
    const struct program program = {.summary = "Races spawns and kills through the logs of slots.",
                                    .play_round = play_round,
                                    .goals = goals,
                                    .shapes = SHAPES};
    return stress_main(argc, argv, &program);
}
