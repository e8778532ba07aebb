/* How to write a scenario: a tiny registry, two or three threads, and what must hold.
 *
 *     SCENARIO(resolve_sees_a_whole_payload, "publish", .pool = {.capacity = 1},
 *              .threads = {spawn_one, read_first_slot})
 *
 * Put it in any file of scenarios/. Besides its own checks, an execution fails on a data race, in
 * the library or on a payload, and if entreg_validate or the ledger finds a fault at its end
 * (world.c). */
#ifndef ENTREG_VERIFY_SCENARIO_H
#define ENTREG_VERIFY_SCENARIO_H

#include "checker.h"

/* A CHECK must hold in every execution. */
#define CHECK_FAILED fail_execution
#include "common/check.h"

#include <stdatomic.h>
#include <string.h>

struct scenario {
    const char *name;
    const char *labels;      /* the [labels] of src/ that it tests, separated by spaces */
    entreg_config registry;  /* the allocator, discard, reclaimer and max_workers are filled in */
    entreg_pool_config pool; /* so are the payload, a struct unit, and its finalizer */
    uint32_t entities;       /* how many of world.entities are spawned first */
    bool no_finalizer;       /* a collector then only moves a cursor */
    bool unattached;         /* the last thread gets no worker, and attaches its own */
    bool broad;              /* it has so many executions that it is searched one level less deep */

    /* `before` and `after` may be NULL. They run alone, on the first thread's worker. */
    void (*before)(entreg_worker *worker);
    void (*threads[MAX_THREADS])(entreg_worker *worker);
    void (*after)(entreg_worker *worker);

    struct scenario *next;
};

/* The section keeps these constants out of the state that the checker hashes. */
#define SCENARIO(title, label_list, ...)                                                           \
    __attribute__((constructor)) static void add_##title(void) {                                   \
        static struct scenario scenario __attribute__((section("scenarios")));                     \
        scenario = (struct scenario){.name = #title, .labels = label_list, __VA_ARGS__};           \
        add_scenario(&scenario);                                                                   \
    }

/** Must hold in some execution, which shows that the scenario reaches the case that it is about.
 *  Gives the condition. */
#define SOMETIMES(condition) sometimes(SOURCE_PLACE(__LINE__) #condition, condition)

void add_scenario(struct scenario *scenario);
void note_outcome(const char *text, bool holds);

static inline bool sometimes(const char *text, bool holds) {
    note_outcome(text, holds);
    return holds;
}

/* ---- What the threads work on ---- */

enum { INTACT = 1, NOTE = 7 };

struct unit {
    uint32_t condition; /* INTACT until it is finalized */
    uint32_t note;
};

/** Watched by the checker, as payloads are. */
struct board {
    _Atomic uint64_t mailbox;
    entreg_link link;
    uint32_t note;
};

/** Not watched: threads may keep counts here, and that orders nothing. Zeroed for each execution.
 */
extern struct world {
    entreg_registry *registry;
    entreg_pool *pool;
    struct board *board;
    entreg_handle entities[3];
    uint32_t wins;
    uint32_t finalized;
    entreg_handle last_finalized;
    uint64_t result;
} world;

extern const entreg_reclaimer callback_reclaimer;

struct program program_for(const struct scenario *scenario, const entreg_reclaimer *reclaimer);

/** Records an entity in the ledger: it must be new, and be finalized exactly once. */
void record_entity(entreg_handle handle);

/** Spawns an intact unit, and records it. `out` may be NULL. */
entreg_status try_spawn(entreg_worker *worker, entreg_handle *out);
entreg_handle must_spawn(entreg_worker *worker);

/** Reserves a slot, makes its unit intact, and records it. */
entreg_handle must_reserve(entreg_worker *worker);

/** Publishes an intact unit in a chosen slot, and records it. */
entreg_handle must_spawn_at(entreg_worker *worker, uint32_t index);

/** Checks that an entity resolves, and that its unit is intact. */
void must_resolve(entreg_worker *worker, entreg_handle handle);

/** Reads a payload, which must be whole and not finalized. False if it is NULL. */
bool inspect(entreg_handle handle, const void *payload);

entreg_pool_stats pool_stats(void);

/* A handle can pass between threads with no ordering at all. */

static inline void post(entreg_handle handle) {
    atomic_store_explicit(&world.board->mailbox, handle, memory_order_relaxed);
}

static inline entreg_handle posted(void) {
    return atomic_load_explicit(&world.board->mailbox, memory_order_relaxed);
}

/* ---- Threads that many scenarios use. "First" is world.entities[0] ---- */

void spawn_and_post(entreg_worker *worker);
/* These three try to spawn world.entities[2]. The last two must not be told that the pool is full.
 */
void try_to_spawn(entreg_worker *worker);
void spawn_if_free(entreg_worker *worker);
void spawn_in_a_section(entreg_worker *worker);
void read_first(entreg_worker *worker);
void kill_first(entreg_worker *worker);
void kill_second(entreg_worker *worker);
void kill_both_in_a_section(entreg_worker *worker);
void kill_posted(entreg_worker *worker);
void kill_first_at_tick(entreg_worker *worker);
void kill_first_and_collect(entreg_worker *worker);
void kill_second_and_collect(entreg_worker *worker);
/** Kills, collects, and tries to spawn world.entities[1]. */
void replace_first(entreg_worker *worker);
void collect(entreg_worker *worker);
void collect_one(entreg_worker *worker);
void advance(entreg_worker *worker);
/** Advances, and adds the births that the journal then lists to world.wins. */
void count_births(entreg_worker *worker);
void tick(entreg_worker *worker);

#endif
