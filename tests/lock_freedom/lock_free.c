/* Shows lock-freedom. One worker is stopped before each memory access of a call in turn. While
 * it stands there, other workers must finish a round of every call, on the same entities too.
 * Then it goes on. The registry must be valid, and the test's own ledger must agree with it.
 *
 * The library has no thread-local state, so to stop a worker is simply to run the others from
 * inside its step. A call that waited for the stopped worker would run out of steps. */
#include "access_hook.h"
#include "calls.h"
#include "common/reclaimers.h"
#include "stealing.h"
#include "world.h"

enum { STEP_LIMIT = 200000 };

struct trial trial;

void fail_trial(const char *message) {
    fprintf(stderr,
            "%s\n  with %s stopped at step %" PRIu64 ", reclaimer %s, delay %" PRIu64
            " ns, kind of pool %" PRIu32 "\n",
            message, trial.call, trial.stop_at, trial.reclaimer, trial.delay_ns, trial.kind);
    exit(EXIT_FAILURE);
}

static void run_the_others(void) {
    (trial.kind & STEALING ? others_steal : others_work)();
}

static void validate(void) {
    const char *problem = entreg_validate(world.registry);
    if (problem) {
        fail_trial(problem);
    }
}

void on_step(struct step step) {
    if (trial.phase == STOPPED) {
        const bool others_finish = ++trial.others_steps < STEP_LIMIT;
        CHECK(others_finish);
    } else if (trial.phase == WATCHING && ++trial.steps == trial.stop_at) {
        trial.phase = STOPPED;
        trial.others_steps = 0;
        trial.stops++;
        trial.atomic_stops += step.atomic;
        run_the_others();
        trial.phase = WATCHING;
    }
}

/** Returns whether the call had as many steps as it was to be stopped at. */
static bool run_trial(const struct call *call) {
    trial.call = call->name;
    trial.holds_ticking = call->holds_ticking;
    trial.steps = 0;
    (trial.kind & STEALING ? make_owned_world : make_world)();
    trial.phase = WATCHING;
    call->run();
    trial.phase = SETTING_UP;

    const bool was_stopped = trial.steps >= trial.stop_at;
    if (!was_stopped) {
        run_the_others();
    }
    validate();
    (trial.kind & STEALING ? audit_owned_world : audit_ledger)();
    CHECK(entreg_detach(world.stopped) == ENTREG_OK && entreg_detach(world.other) == ENTREG_OK &&
          entreg_destroy(world.registry) == ENTREG_OK);
    return was_stopped;
}

static void run_trials(const struct call *call) {
    for (trial.kind = 1; trial.kind <= call->kinds; trial.kind *= 2) {
        if (call->kinds & trial.kind) {
            for (trial.stop_at = 1; run_trial(call); trial.stop_at++) {
            }
            CHECK(trial.stop_at > 1); /* or the library is not instrumented */
        }
    }
}

int main(void) {
    if (!entreg_reclaimer_ck()) {
        puts("lock-free: skipping ck, which this build lacks");
    }
    for (size_t number = 0; reclaimer_at(number).name; number++) {
        trial.reclaimer = reclaimer_at(number).name;
        if (reclaimer_at(number).reclaimer == entreg_reclaimer_urcu()) {
            continue; /* liburcu takes locks */
        }
        for (trial.delay_ns = 0; trial.delay_ns <= DELAY_NS; trial.delay_ns += DELAY_NS) {
            for (const struct call *call = calls; call != calls + call_count; call++) {
                run_trials(call);
            }
        }
    }
    printf("lock-free: stopped at %" PRIu64 " steps, %" PRIu64
           " of them atomic, in %zu kinds of call\n",
           trial.stops, trial.atomic_stops, call_count);
    return 0;
}
