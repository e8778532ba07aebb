/* What the stress programs share: options, threads, checks and goals.
 *
 * A program is a function that plays one round on a new registry. Rounds go on until the time is
 * up and every goal has been met. All atomics here and in the oracles are relaxed unless they say
 * otherwise, so that ThreadSanitizer sees only the ordering that the library gives. */
#ifndef ENTREG_STRESS_HARNESS_H
#define ENTREG_STRESS_HARNESS_H

/** Says what went wrong and how to repeat the run, and ends the process. */
_Noreturn void fail(const char *message);
#define CHECK_FAILED fail

#include "common/check.h"
#include "common/random.h"
#include "common/reclaimers.h"

#include <entreg/entreg.h>

#include <stdatomic.h>

#define COUNT_OF(array) ((uint32_t)(sizeof(array) / sizeof *(array)))

enum { MAX_THREADS = 64 };

typedef _Atomic uint64_t shared64;

static inline uint64_t load(const shared64 *word) {
    return atomic_load_explicit((shared64 *)word, memory_order_relaxed);
}

static inline void store(shared64 *word, uint64_t value) {
    atomic_store_explicit(word, value, memory_order_relaxed);
}

/* These two return the old value. */

static inline uint64_t swap(shared64 *word, uint64_t value) {
    return atomic_exchange_explicit(word, value, memory_order_relaxed);
}

static inline uint64_t add(shared64 *word, uint64_t amount) {
    return atomic_fetch_add_explicit(word, amount, memory_order_relaxed);
}

/* ---- Outcomes ---- */

static inline bool is_shortage(entreg_status status) {
    return status == ENTREG_FULL || status == ENTREG_WAITING;
}

/** Something that must happen for a run to have shown anything. */
struct goal {
    const char *name;
    shared64 count;
};

static inline void count_toward(struct goal *goal, uint64_t count) {
    if (count != 0) {
        add(&goal->count, count);
    }
}

/** Every program's goal. */
extern struct goal recycled_in_race;

/* ---- Programs ---- */

struct options {
    uint64_t seed, threads, seconds, operations;
    struct named_reclaimer reclaimer;
};

extern struct options options;

/** A thread, and its worker. */
struct actor {
    entreg_registry *registry;
    entreg_worker *worker;
    uint64_t random;
    uint32_t number;
};

struct program {
    const char *summary;
    /** `host` is the main thread, not yet attached to anything. */
    void (*play_round)(struct actor *host);
    /** Ends with NULL. */
    struct goal *const *goals;
    /** If not 0, the program takes --operations, with this default, in place of --seconds. */
    uint64_t operations;
    /** The least number of rounds, for a program whose rounds take several shapes in turn. */
    uint32_t shapes;
};

/** The present round's shape, which is below the program's `shapes`. */
uint32_t round_shape(void);

/** The whole of main. */
int stress_main(int argc, char **argv, const struct program *program);

/** Gives the host a new registry and a worker. By default the registry has the chosen reclaimer,
 *  and just enough room for the host and --threads others. */
void open_registry(struct actor *host, entreg_config config);
void close_registry(struct actor *host);

/** Fails with the message of entreg_validate, if it has one. Only reads may overlap it. */
void validate(const struct actor *actor);

static inline uint32_t roll(struct actor *actor, uint32_t bound) {
    return random_below(&actor->random, bound);
}

static inline bool one_in(struct actor *actor, uint32_t odds) {
    return roll(actor, odds) == 0;
}

/* ---- Threads ---- */

/** Runs `body` on `count` new threads, each with a worker, waits for them all, and validates. */
void run_threads(struct actor *host, uint32_t count, void (*body)(struct actor *actor));

/** Has --threads threads take steps for a while. Between steps they change workers now and then. */
void race(struct actor *host, void (*step)(struct actor *actor));

/** Detaches the actor's worker, and attaches another. */
void change_worker(struct actor *actor);

/** Whether the threads of run_threads or race are under way. */
bool is_racing(void);

/** Waits until `count` threads have come, and orders all that they did before. */
void barrier(uint32_t count);

/** Gives up the core, with odds of one in `odds`. */
void maybe_yield(struct actor *actor, uint32_t odds);

/** Repeats an attempt, such as entreg_drain, for as long as it gives ENTREG_WAITING. */
void retry_while_waiting(struct actor *actor,
                         entreg_status (*attempt)(entreg_worker *worker, entreg_pool *pool),
                         entreg_pool *pool);

#endif
