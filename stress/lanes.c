/* Deterministic mode. Each round plays the same frames twice: on one thread with the C11
 * reclaimer, and then on many, beside background readers and trims. After every tick the two must
 * agree on the registry's hash, a snapshot, all that the lanes were told, and the order of
 * callbacks. */
#include "bursts.h"
#include "scribbler.h"

#include <string.h>

enum { LANES = 12, ROSTER = 6, POOLS = 2, ZONES = 4, FRAMES = 32, CALLS_PER_JOB = 12 };
enum { CAPACITY = 160, READERS = 3, SNAPSHOT_ROOM = 1 << 17 };

struct lane {
    uint64_t trace;
    /* Its own entities. Other lanes see `known`, the copy made at the last tick. */
    entreg_handle roster[POOLS][ROSTER], known[POOLS][ROSTER];
};

struct fingerprint {
    uint64_t hash, snapshot, lanes, callbacks, order;
};

static struct world {
    struct ledger *ledgers[POOLS];
    struct lane lanes[LANES];
    uint64_t seed, callbacks;
    uint32_t frame, players;
    shared64 jobs_begun, over;
    shared64 best_claims[POOLS][CAPACITY]; /* the complement of this frame's lowest */
} world;

static struct fingerprint expected[FRAMES];

static struct goal frames_compared = {.name = "frames compared"};
static struct goal claims_decided = {.name = "claims decided"};
static struct goal background_reads = {.name = "background reads"};

static void trace(uint64_t *hash, uint64_t value) {
    *hash = random_mix(*hash + 1) ^ value;
}

static shared64 *best_claim(const struct ledger *ledger, entreg_handle handle) {
    return &world.best_claims[ledger == world.ledgers[1]][entreg_handle_index(handle)];
}

/* ---- Callbacks ---- */

static void on_claim(entreg_worker *worker, entreg_handle handle, void *payload, uint64_t claim,
                     void *context) {
    (void)worker;
    check_body(payload, handle);
    CHECK(claim == ~load(best_claim(context, handle)));
    record_kill(context, handle, ENTREG_OK);
    trace(&world.callbacks, handle + claim);
    count_toward(&claims_decided, 1);
}

static void on_finalize(struct ledger *ledger, entreg_worker *worker, entreg_handle handle,
                        struct body *body) {
    trace(&world.callbacks, handle);
    if (body->nonce % 8 == 0) {
        const entreg_handle brief = ledger_spawn(ledger, worker, handle);
        ledger_kill(ledger, worker, brief);
        trace(&world.callbacks, brief);
    }
}

/* ---- Jobs. Who won a plain kill depends on timing, so it is recorded and never traced ---- */

static void claim_kill(struct actor *job, const struct ledger *ledger, entreg_handle handle) {
    const uint64_t claim = roll(job, 1000);
    const entreg_status status = entreg_claim_kill(job->worker, handle, claim);
    CHECK(status == ENTREG_OK || status == ENTREG_STALE);
    shared64 *word = best_claim(ledger, handle);
    for (uint64_t best = load(word); status == ENTREG_OK && best < ~claim;) {
        atomic_compare_exchange_weak_explicit(word, &best, ~claim, memory_order_relaxed,
                                              memory_order_relaxed);
    }
}

static entreg_handle recruit(struct actor *job, struct ledger *ledger) {
    const uint64_t nonce = random_next(&job->random);
    const uint32_t way = roll(job, 8);
    if (way > 2) {
        return ledger_spawn(ledger, job->worker, nonce);
    }
    const entreg_handle handle = ledger_reserve(ledger, job->worker, nonce);
    if (handle != ENTREG_NULL && way == 0) {
        CHECK_OK(entreg_cancel(job->worker, handle));
    } else if (handle != ENTREG_NULL) {
        CHECK_OK((way == 1 ? entreg_publish : entreg_publish_at_tick)(job->worker, handle));
        record_publish(ledger, handle);
    }
    return handle;
}

static void make_a_call(struct actor *job, struct lane *lane) {
    const uint32_t pool = roll(job, POOLS);
    struct ledger *ledger = world.ledgers[pool];
    /* Each frame has a few favourite targets, so that lanes really do race for them. */
    const uint32_t victim = (world.frame + roll(job, 3)) % LANES;
    const entreg_handle target = world.lanes[victim].known[pool][roll(job, ROSTER)];
    const uint32_t choice = roll(job, 32);
    if (choice < 12) {
        entreg_handle *place = &lane->roster[pool][roll(job, ROSTER)];
        const entreg_handle handle = recruit(job, ledger);
        trace(&lane->trace, handle);
        if (handle != ENTREG_NULL) {
            ledger_kill(ledger, job->worker, *place);
            *place = handle;
        }
    } else if (choice < 16) {
        claim_kill(job, ledger, target);
    } else if (choice < 18 && ledger->config.parents) {
        const entreg_handle parent = lane->known[pool][roll(job, ROSTER)];
        const entreg_status status = entreg_set_parent(job->worker, target, parent);
        CHECK(status == ENTREG_OK || status == ENTREG_STALE);
    } else if (choice < 30) {
        const entreg_status status = entreg_move(job->worker, target, roll(job, ZONES));
        CHECK(status == ENTREG_OK || status == ENTREG_STALE);
    } else if (choice == 30) {
        record_kill(ledger, target,
                    (one_in(job, 2) ? entreg_kill : entreg_kill_at_tick)(job->worker, target));
    } else {
        CHECK_OK(entreg_set_quota(ledger->pool, job->number, 1 + roll(job, 6)));
    }
}

static void run_job(struct actor *actor, uint32_t lane) {
    struct actor job = *actor;
    job.number = lane;
    job.random = random_mix(world.seed + (uint64_t)world.frame * LANES + lane);
    CHECK_OK(entreg_set_lane(job.worker, lane));

    const bool in_section = one_in(actor, 2); /* must make no difference */
    const entreg_section section = in_section ? entreg_enter(job.worker) : (entreg_section){0};
    for (uint32_t left = CALLS_PER_JOB; left != 0; left--) {
        make_a_call(&job, &world.lanes[lane]);
        maybe_yield(actor, world.players > 1 ? 16 : UINT32_MAX);
        if (world.players > 1 && one_in(actor, 64)) {
            trim(actor, world.ledgers[roll(actor, POOLS)]);
        }
    }
    if (in_section) {
        entreg_leave(section);
    }
}

/* ---- Between frames ---- */

static uint64_t hash_of_snapshot(entreg_worker *worker) {
    static unsigned char bytes[SNAPSHOT_ROOM];
    size_t size;
    CHECK_OK(entreg_save(worker, bytes, sizeof bytes, &size, NULL));
    uint64_t hash = 0;
    for (size_t at = 0; at < size; at++) {
        trace(&hash, bytes[at]);
    }
    return hash;
}

static struct fingerprint take_fingerprint(struct actor *actor) {
    struct fingerprint print = {.hash = entreg_hash(actor->registry),
                                .snapshot = hash_of_snapshot(actor->worker),
                                .callbacks = world.callbacks};
    for (uint32_t lane = 0; lane < LANES; lane++) {
        trace(&print.lanes, world.lanes[lane].trace);
    }
    const entreg_section section = entreg_enter(actor->worker);
    for (uint32_t at = 0; at < POOLS * ZONES; at++) {
        const entreg_pool *pool = world.ledgers[at % POOLS]->pool;
        for (entreg_iter it = entreg_iterate_zone(section, pool, at / POOLS); entreg_next(&it);) {
            trace(&print.order, it.handle);
        }
    }
    entreg_leave(section);
    return print;
}

static entreg_status tick(entreg_worker *worker, entreg_pool *unused) {
    (void)unused;
    return entreg_tick(worker, 1000);
}

static void end_frame(struct actor *actor) {
    validate(actor);
    retry_while_waiting(actor, tick, NULL);
    validate(actor);
    const struct fingerprint print = take_fingerprint(actor);
    struct fingerprint *alone = &expected[world.frame++];
    if (world.players == 1) {
        *alone = print;
    } else {
        CHECK(print.lanes == alone->lanes);
        CHECK(print.callbacks == alone->callbacks);
        CHECK(print.order == alone->order);
        CHECK(print.hash == alone->hash);
        CHECK(print.snapshot == alone->snapshot);
        count_toward(&frames_compared, 1);
    }
    for (struct lane *lane = world.lanes; lane != world.lanes + LANES; lane++) {
        memcpy(lane->known, lane->roster, sizeof lane->known);
    }
    memset(world.best_claims, 0, sizeof world.best_claims);
    store(&world.jobs_begun, 0);
}

/* ---- Threads ---- */

static void read_in_background(struct actor *actor) {
    const struct ledger *ledger = world.ledgers[roll(actor, POOLS)];
    const entreg_section section = entreg_enter(actor->worker);
    const uint32_t first = roll(actor, ledger->config.capacity);
    entreg_iter it = entreg_iterate(section, ledger->pool, first, UINT32_MAX);
    if (entreg_next(&it)) {
        do { /* now and then for long enough to make a tick wait */
            uint64_t present;
            entreg_zone_of(section, ledger->pool, it.handle, &present, NULL);
            CHECK(present < ZONES || present == ENTREG_NO_ZONE);
            maybe_yield(actor, 2);
            check_body(it.payload, it.handle);
        } while (!one_in(actor, 8));
        count_toward(&background_reads, 1);
    }
    entreg_leave(section);
    maybe_yield(actor, 2);
}

static void play_or_read(struct actor *actor) {
    while (actor->number >= world.players && !load(&world.over)) {
        read_in_background(actor);
    }
    for (uint32_t frame = 0; actor->number < world.players && frame < FRAMES; frame++) {
        for (uint64_t lane; (lane = add(&world.jobs_begun, 1)) < LANES;) {
            /* Backwards when threads race, so that even a lucky schedule differs. */
            run_job(actor, (uint32_t)(world.players == 1 ? lane : LANES - 1 - lane));
        }
        barrier(world.players);
        if (actor->number == frame % world.players) {
            end_frame(actor);
        }
        barrier(world.players);
    }
    store(&world.over, true);
}

static void play(struct actor *host, uint64_t seed, uint32_t players, uint32_t readers,
                 const entreg_reclaimer *reclaimer) {
    memset(&world, 0, sizeof world);
    world.seed = seed;
    world.players = players;
    entreg_config settings = one_in(host, 2) ? scribbling_config() : (entreg_config){0};
    settings.max_workers = 1 + players + readers;
    settings.lanes = LANES;
    settings.lag_ticks = 1 + (uint32_t)(seed % 4);
    settings.reclaimer = reclaimer;
    open_registry(host, settings);
    for (uint32_t pool = 0; pool < POOLS; pool++) {
        const entreg_pool_config config = {.capacity = CAPACITY,
                                           .payload_align =
                                               4096, /* so that trims find free pages */
                                           .reuse_delay_ns = pool * 2500,
                                           .min_free = pool * 24,
                                           .max_loaded_zones = ZONES,
                                           .lane_quota = 3,
                                           .self_contained = true,
                                           .on_claim = on_claim,
                                           .journal = pool == 1,
                                           .parents = pool == 1,
                                           .column_count = pool * LEDGER_COLUMNS,
                                           .columns = ledger_columns};
        world.ledgers[pool] = ledger_open(host->registry, config);
        world.ledgers[pool]->on_finalize = on_finalize;
        for (uint32_t zone = 0; zone < ZONES; zone++) {
            CHECK_OK(entreg_zone_load(world.ledgers[pool]->pool, zone));
        }
    }
    run_threads(host, players + readers, play_or_read);
    for (uint32_t pool = 0; pool < POOLS; pool++) {
        ledger_close(host, world.ledgers[pool]);
    }
    close_registry(host);
}

static void play_round(struct actor *host) {
    const uint64_t seed = random_next(&host->random);
    play(host, seed, 1, 0, entreg_reclaimer_c11());
    play(host, seed, (uint32_t)options.threads, READERS, options.reclaimer.reclaimer);
}

int main(int argc, char **argv) {
    struct goal *const goals[] = {&frames_compared, &claims_decided, &background_reads,
                                  &bytes_trimmed, NULL};
    const struct program program = {
        .summary = "Compares deterministic frames on many threads with the same on one.",
        .play_round = play_round,
        .goals = goals};
    return stress_main(argc, argv, &program);
}
