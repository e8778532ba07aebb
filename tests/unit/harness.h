/* What the unit tests share. Criterion gives each test a process of its own, and run.sh runs the
 * suite once for each reclaimer, named in ENTREG_RECLAIMER.
 *
 * Most functions here assert, so call them on the test's own thread: threads record what they
 * see, and the test asserts after joining them. */
#ifndef ENTREG_UNIT_HARNESS_H
#define ENTREG_UNIT_HARNESS_H

#include <entreg/urcu.h>

#include <criterion/criterion.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define SECOND_NS UINT64_C(1000000000)

/* ---- Assertions that show both values ---- */

#define ASSERT_STATUS(call, expected) assert_status(call, expected, #call, __FILE__, __LINE__)
#define ASSERT_OK(call) assert_status(call, ENTREG_OK, #call, __FILE__, __LINE__)
/** For integers, enums and handles. */
#define ASSERT_EQ(actual, expected)                                                                \
    assert_equal((uint64_t)(actual), (uint64_t)(expected), #actual, __FILE__, __LINE__)

void assert_status(entreg_status actual, entreg_status expected, const char *text, const char *file,
                   int line);
void assert_equal(uint64_t actual, uint64_t expected, const char *text, const char *file, int line);

/* ---- The reclaimer under test ---- */

const entreg_reclaimer *reclaimer_under_test(void);
bool on_urcu(void);

/* The only two reasons to skip a test on liburcu. Call them first. */
void needs_recycling_within_one_tick(void);
void needs_sections_that_change_threads(void);

/* ---- The fixture ---- */

struct world {
    entreg_registry *registry;
    entreg_worker *worker;
    entreg_pool *pool;
    bool deterministic;
};

/** A registry, a worker named "main", and one pool. With `lanes` in `config` it is deterministic,
 *  and the worker is in lane 0. Unless `config` says otherwise, it is on the reclaimer under test,
 *  and any misuse fails the test. */
struct world open_world_with(entreg_config config, entreg_pool_config pool_config);
/** The same with the default registry. */
struct world open_world(entreg_pool_config pool_config);
/** Detaches the worker and destroys the registry. Detach other workers first. */
void close_world(const struct world *world);

entreg_pool *add_pool(const struct world *world, entreg_pool_config config);
entreg_worker *add_worker(const struct world *world, const char *name);

/** Spawns with a zeroed payload. */
entreg_handle spawn(entreg_worker *worker, entreg_pool *pool);
/** For pools whose payload is one uint64_t. */
entreg_handle spawn_value(entreg_worker *worker, entreg_pool *pool, uint64_t value);
/** The first uint64_t of a payload that must resolve. */
uint64_t value_of(entreg_worker *worker, const entreg_pool *pool, entreg_handle handle);
bool resolves(entreg_worker *worker, const entreg_pool *pool, entreg_handle handle);
bool is_corpse(entreg_worker *worker, const entreg_pool *pool, entreg_handle handle);

entreg_pool_stats pool_stats(const entreg_pool *pool);
entreg_stats registry_stats(const entreg_registry *registry);

/** ASSERT_STATS(pool, .free = 3, .alive = 1): every field that is not named must be 0. */
#define ASSERT_STATS(pool, ...)                                                                    \
    assert_stats(pool, (entreg_pool_stats){__VA_ARGS__}, __FILE__, __LINE__)
void assert_stats(const entreg_pool *pool, entreg_pool_stats expected, const char *file, int line);

/** The handle with these fields, issued or not. */
entreg_handle forge_handle(uint32_t tag, uint32_t index, uint32_t generation);

/* Callbacks that only switch their feature on. */
void claim_nothing(entreg_worker *worker, entreg_handle handle, void *payload, uint64_t claim,
                   void *context);
void load_nothing(entreg_handle handle, void *payload, const void *bytes, size_t size,
                  void *context);

/* ---- Time and recycling ---- */

/** The one place where tests wait: it asks until `done` says yes, and fails at a deadline.
 *  Any thread may call it. */
void await(const char *what, bool (*done)(void *context), void *context);

/** Waits, on any thread, until another has raised `counter` to `least`. */
void await_step(_Atomic uint32_t *counter, uint32_t least);

/** One tick that must succeed. In a deterministic registry it tries again after WAITING. */
void tick(const struct world *world, uint64_t elapsed_ns);

/** Collects until exactly `still_waiting` slots of `pool` wait. No time passes, so corpses stay.
 *  In a deterministic registry it ticks instead, by 0 ns. */
void await_recycling(const struct world *world, const entreg_pool *pool, uint32_t still_waiting);

/** Gives the reclaimer of an ordinary registry every chance, with ticks of 0 ns, before a test
 *  asserts that something was *not* recycled. */
void tempt_recycling(const struct world *world);

/* ---- Threads ---- */

enum { MAX_THREADS = 64 };

struct thread {
    uint32_t number; /* from 0 */
    /** Attached on this thread for the length of the job; NULL if there is no registry. */
    entreg_worker *worker;
    void *context;
};

/** Runs `job` on `count` threads, released together, and joins them. `registry` may be NULL. */
void run_threads(entreg_registry *registry, uint32_t count, void (*job)(const struct thread *),
                 void *context);

/* ---- A ledger of finalizer calls ---- */

enum { LEDGER_ROOM = 1 << 16 };

struct ledger_entry {
    entreg_handle handle;
    uint64_t value; /* the payload's first uint64_t, as the finalizer saw it */
};

/** Calls in their order, from any thread. Past LEDGER_ROOM they are only counted. It is large:
 *  make it static. */
struct ledger {
    _Atomic size_t count;
    struct ledger_entry entries[LEDGER_ROOM];
};

/** A finalizer whose context is a ledger, for payloads of 8 bytes or more. */
void ledger_record(entreg_worker *worker, entreg_handle handle, void *payload, void *ledger);

/** `config` with ledger_record as its finalizer and, if it has none, a payload of 8 bytes. */
entreg_pool_config with_ledger(struct ledger *ledger, entreg_pool_config config);

/** How often `handle` was finalized. */
size_t ledger_count_of(const struct ledger *ledger, entreg_handle handle);

/** Sorts `handles`, and says whether they all differ. */
bool all_differ(entreg_handle *handles, size_t count);

#endif
