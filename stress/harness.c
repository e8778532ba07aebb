#include "harness.h"

#include "common/clock.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

/* A race lasts until both are reached, so a slow machine still does its share of work. */
#define RACE_NS UINT64_C(100000000)
enum { RACE_STEPS = 256 };

/* Goals are judged by a count of rounds, not by the clock. */
enum { MAX_EXTRA_ROUNDS = 200 };

/* Tells a hang from a reclaimer that is slow. */
#define TIMEOUT_NS UINT64_C(60000000000)

struct options options = {.seed = 1, .threads = 8, .seconds = 5};
struct goal recycled_in_race = {.name = "slots recycled"};

static char command[1024];
static uint64_t rounds;
static uint32_t shapes;

void fail(const char *message) {
    fprintf(stderr, "FAILED in round %" PRIu64 ": %s\n", rounds + 1, message);
    if (command[0] != '\0') {
        fprintf(stderr, "To repeat (the threads' schedule will differ): %s\n", command);
    }
    fflush(NULL);
    _Exit(EXIT_FAILURE);
}

/* ---- Options ---- */

static void read_options(int argc, char **argv, const struct program *program) {
    const bool counted = program->operations != 0;
    options.operations = program->operations;
    options.seconds = counted ? 0 : options.seconds;
    char usage[1024], operations_help[64];
    snprintf(usage, sizeof usage, "usage: %s [FLAG]...\n%s", argv[0], program->summary);
    snprintf(operations_help, sizeof operations_help, "at least this many (default %" PRIu64 ")",
             program->operations);
    struct cli_option table[] = {
        option_number("--seed", "of all random choices (default 1)", &options.seed, 0, UINT64_MAX),
        option_number("--threads", "from 2 to 64; best above the number of cores (default 8)",
                      &options.threads, 2, MAX_THREADS),
        option_reclaimer(&options.reclaimer),
        counted ? option_number("--operations", operations_help, &options.operations, 1, INT64_MAX)
                : option_number("--seconds", "at least this long (default 5)", &options.seconds, 0,
                                UINT32_MAX),
        options_end(),
    };
    options_parse(argc, argv, usage, table, NULL);
    snprintf(command, sizeof command,
             "%s --reclaimer %s --seed %" PRIu64 " --threads %" PRIu64 " %s %" PRIu64, argv[0],
             options.reclaimer.name, options.seed, options.threads,
             counted ? "--operations" : "--seconds",
             counted ? options.operations : options.seconds);
}

/* ---- Rounds ---- */

static const struct goal *unmet_goal(const struct program *program) {
    struct goal *const *goal = program->goals;
    while (*goal && load(&(*goal)->count) != 0) {
        goal++;
    }
    return load(&recycled_in_race.count) == 0 ? &recycled_in_race : *goal;
}

uint32_t round_shape(void) {
    return (uint32_t)(rounds % shapes);
}

int stress_main(int argc, char **argv, const struct program *program) {
    read_options(argc, argv, program);
    printf("%s\n", command); /* first, in case a sanitizer ends the process */
    fflush(stdout);

    shapes = program->shapes;
    const uint64_t end_ns = clock_now_ns() + options.seconds * UINT64_C(1000000000);
    for (uint32_t extra_rounds = 0;
         rounds < shapes || unmet_goal(program) || clock_now_ns() < end_ns; rounds++) {
        if (clock_now_ns() >= end_ns && ++extra_rounds > MAX_EXTRA_ROUNDS) {
            fprintf(stderr, "never seen: %s\n", unmet_goal(program)->name);
            fail("a goal was not met");
        }
        struct actor host = {.random = random_mix(options.seed) + random_mix(~rounds)};
        program->play_round(&host);
    }

    printf("    ok: %" PRIu64 " rounds, %" PRIu64 " %s", rounds, load(&recycled_in_race.count),
           recycled_in_race.name);
    for (struct goal *const *goal = program->goals; *goal; goal++) {
        printf(", %" PRIu64 " %s", load(&(*goal)->count), (*goal)->name);
    }
    printf("\n");
    return EXIT_SUCCESS;
}

static void fail_on_misuse(const char *problem, const char *worker_name, void *context) {
    (void)context;
    fprintf(stderr, "misuse by the worker '%s'\n", worker_name);
    fail(problem);
}

void open_registry(struct actor *host, entreg_config config) {
    config.reclaimer = config.reclaimer ? config.reclaimer : options.reclaimer.reclaimer;
    config.max_workers = config.max_workers ? config.max_workers : (uint32_t)options.threads + 1;
    config.on_misuse = fail_on_misuse;
    CHECK_OK(entreg_create(&config, &host->registry));
    CHECK_OK(entreg_attach(host->registry, "host", &host->worker));
}

void close_registry(struct actor *host) {
    CHECK_OK(entreg_detach(host->worker));
    CHECK_OK(entreg_destroy(host->registry));
}

void validate(const struct actor *actor) {
    const char *problem = entreg_validate(actor->registry);
    if (problem) {
        fail(problem);
    }
}

/* ---- Threads ---- */

/* Written only while no other thread exists. */
static void (*thread_body)(struct actor *actor);
static void (*race_step)(struct actor *actor);

bool is_racing(void) {
    return thread_body != NULL;
}

static void *start_thread(void *argument) {
    struct actor actor = *(struct actor *)argument;
    CHECK_OK(entreg_attach(actor.registry, "actor", &actor.worker));
    thread_body(&actor);
    CHECK_OK(entreg_detach(actor.worker));
    return NULL;
}

void run_threads(struct actor *host, uint32_t count, void (*body)(struct actor *actor)) {
    pthread_t threads[2 * MAX_THREADS];
    struct actor actors[COUNT_OF(threads)];
    CHECK(count <= COUNT_OF(threads));
    thread_body = body;
    for (uint32_t number = 0; number < count; number++) {
        actors[number] = (struct actor){host->registry, NULL, random_next(&host->random), number};
        CHECK(pthread_create(&threads[number], NULL, start_thread, &actors[number]) == 0);
    }
    for (uint32_t number = 0; number < count; number++) {
        CHECK(pthread_join(threads[number], NULL) == 0);
    }
    thread_body = NULL;
    validate(host);
}

void change_worker(struct actor *actor) {
    CHECK_OK(entreg_detach(actor->worker));
    maybe_yield(actor, 2);
    CHECK_OK(entreg_attach(actor->registry, "actor, back again", &actor->worker));
}

static void take_steps(struct actor *actor) {
    barrier((uint32_t)options.threads);
    const uint64_t end_ns = clock_now_ns() + RACE_NS;
    for (uint64_t steps = 0; steps < RACE_STEPS || clock_now_ns() < end_ns; steps++) {
        race_step(actor);
        if (one_in(actor, 64)) {
            change_worker(actor);
        }
    }
}

void race(struct actor *host, void (*step)(struct actor *actor)) {
    race_step = step;
    run_threads(host, (uint32_t)options.threads, take_steps);
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t all_here = PTHREAD_COND_INITIALIZER;
static uint64_t barriers_passed;
static uint32_t here;

void barrier(uint32_t count) {
    pthread_mutex_lock(&lock);
    const uint64_t passed_before = barriers_passed;
    if (++here == count) {
        here = 0;
        barriers_passed++;
        pthread_cond_broadcast(&all_here);
    }
    while (barriers_passed == passed_before) {
        pthread_cond_wait(&all_here, &lock);
    }
    pthread_mutex_unlock(&lock);
}

void maybe_yield(struct actor *actor, uint32_t odds) {
    if (one_in(actor, odds)) {
        sched_yield();
    }
}

void retry_while_waiting(struct actor *actor,
                         entreg_status (*attempt)(entreg_worker *worker, entreg_pool *pool),
                         entreg_pool *pool) {
    const uint64_t deadline_ns = clock_now_ns() + TIMEOUT_NS;
    for (entreg_status status; (status = attempt(actor->worker, pool)) != ENTREG_OK;) {
        CHECK(status == ENTREG_WAITING);
        if (clock_now_ns() >= deadline_ns) {
            CHECK_FAILED("timed out while a call kept returning ENTREG_WAITING");
        }
        sched_yield();
    }
}
