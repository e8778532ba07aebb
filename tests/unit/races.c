/* Calls that race on real threads. These pin down outcomes; the stress programs go for volume. */
#include "harness.h"

#include "common/random.h"

#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

static struct ledger ledger;

enum { THREADS = 8, VICTIMS = 20000 };

static struct {
    struct world world;
    entreg_handle handles[VICTIMS];
    _Atomic uint32_t wins[VICTIMS];
    _Atomic uint32_t step, faults;
    _Atomic bool stop;
} race;

/* On a busy host a short job ends within one time slice, and races with nothing. So a timer makes
 * each thread give way every few microseconds, at whatever instruction it has reached. */

static _Thread_local timer_t interrupter;
static _Thread_local uint32_t turns;

static void give_way(int signal_number) {
    (void)signal_number;
    sched_yield();
    /* Some turns are long, so that a host with slow signals gets on too. */
    const long turn_ns = ++turns % 16 == 0 ? 200000 : 10000;
    timer_settime(interrupter, 0, &(struct itimerspec){.it_value.tv_nsec = turn_ns}, NULL);
}

struct interleaving {
    void (*job)(const struct thread *);
};

static void run_with_interruptions(const struct thread *thread) {
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGALRM};
    event._sigev_un._tid = gettid(); /* older C libraries have no other name for it */
    if (timer_create(CLOCK_MONOTONIC, &event, &interrupter) != 0) {
        race.faults++;
        return;
    }
    give_way(0);
    ((const struct interleaving *)thread->context)->job(thread);
    timer_delete(interrupter);
}

static void run_interleaved(void (*job)(const struct thread *)) {
    const struct sigaction action = {.sa_handler = give_way, .sa_flags = SA_RESTART};
    ASSERT_EQ(sigaction(SIGALRM, &action, NULL), 0);
    run_threads(race.world.registry, THREADS, run_with_interruptions, &(struct interleaving){job});
    ASSERT_EQ(race.faults, 0);
}

static bool kill_some_way(entreg_worker *worker, entreg_handle handle, uint32_t way) {
    if (way == 0) {
        return entreg_kill_many(worker, &handle, 1, NULL) == 1;
    }
    return (way == 1 ? entreg_kill : entreg_kill_at_tick)(worker, handle) == ENTREG_OK;
}

static bool won_by[THREADS][VICTIMS];

/* Each thread skips to where the last one was, so that all aim at the living. Nothing here is a
 * locked instruction: those would draw the interruptions away from the kill. */
static void kill_them_all(const struct thread *thread) {
    const entreg_section section = entreg_enter(thread->worker);
    for (uint32_t at = 0; at < VICTIMS; at++) {
        const uint32_t front = atomic_load_explicit(&race.step, memory_order_relaxed);
        at = front > at ? front : at;
        atomic_store_explicit(&race.step, at, memory_order_relaxed);
        won_by[thread->number][at] =
            kill_some_way(thread->worker, race.handles[at], (thread->number + at) % 3);
    }
    entreg_leave(section);
}

Test(races, of_racing_kills_one_wins_and_the_slot_is_freed_once) {
    race.world = open_world(with_ledger(&ledger, (entreg_pool_config){.capacity = VICTIMS}));
    const struct world *world = &race.world;
    for (uint32_t round = 1; round <= 20; round++) {
        ASSERT_OK(entreg_spawn_many(world->worker, world->pool, NULL, VICTIMS, race.handles));
        race.step = 0;
        memset(won_by, 0, sizeof won_by);
        run_interleaved(kill_them_all);
        for (size_t at = 0; at < VICTIMS; at++) {
            uint32_t winners = 0;
            for (size_t number = 0; number < THREADS; number++) {
                winners += won_by[number][at];
            }
            ASSERT_EQ(winners, 1);
        }
        tick(world, 0);
        await_recycling(world, world->pool, 0);
        ASSERT_EQ(ledger.count, round * VICTIMS);
    }
    cr_assert(all_differ(race.handles, VICTIMS));
    ASSERT_STATS(world->pool, .free = VICTIMS);
    close_world(world);
}

static void spawn_until_full(const struct thread *thread) {
    entreg_status status = ENTREG_OK;
    while (status != ENTREG_FULL) {
        const entreg_section section = entreg_enter(thread->worker);
        for (uint32_t count = 0; count < 1 + thread->number * 5; count++) {
            entreg_handle handle;
            status = entreg_spawn(thread->worker, race.world.pool, NULL, &handle);
            race.wins[entreg_handle_index(handle)] += status == ENTREG_OK;
        }
        entreg_leave(section);
        if (status == ENTREG_WAITING) {
            sched_yield();
        }
    }
    race.faults += pool_stats(race.world.pool).alive != VICTIMS;
}

Test(races, racing_spawns_take_each_slot_once_and_full_is_true) {
    race.world = open_world((entreg_pool_config){.capacity = VICTIMS, .shards = 3});
    run_interleaved(spawn_until_full);
    for (size_t at = 0; at < VICTIMS; at++) {
        ASSERT_EQ(race.wins[at], 1);
    }
    close_world(&race.world);
}

enum { MILLION = 1000000 };

static bool drain_succeeds(void *worker) {
    return entreg_drain(worker, NULL) == ENTREG_OK;
}

/* Step 1: the killer has begun. 2: it has finished. 3: the drainer has tried once more. */
static void massacre_beside_a_drain(const struct thread *thread) {
    if (thread->number == 0) {
        const entreg_section section = entreg_enter(thread->worker);
        for (uint32_t index = 0; index < MILLION; index++) {
            race.faults += entreg_kill(thread->worker, forge_handle(1, index, 1)) != ENTREG_OK;
            if (index == 0) {
                race.step = 1;
            }
        }
        race.step = 2;
        await_step(&race.step, 3);
        entreg_leave(section);
        return;
    }
    await_step(&race.step, 1);
    for (bool last = false; !last; sched_yield()) {
        last = race.step == 2;
        race.faults += entreg_drain(thread->worker, NULL) != ENTREG_WAITING;
    }
    race.step = 3;
    await("a drain", drain_succeeds, thread->worker);
}

Test(races, a_million_kills_in_one_section_do_not_wait_for_a_drain) {
    const struct world world = open_world((entreg_pool_config){.capacity = MILLION});
    const entreg_section section = entreg_enter(world.worker);
    for (uint32_t count = 0; count < MILLION; count++) {
        spawn(world.worker, world.pool);
    }
    entreg_leave(section);
    run_threads(world.registry, 2, massacre_beside_a_drain, NULL);
    ASSERT_EQ(race.faults, 0);
    ASSERT_STATS(world.pool, .free = MILLION);
    close_world(&world);
}

static bool is_my_turn(void *context) {
    const struct thread *thread = context;
    return race.stop || race.step % 2 == thread->number;
}

static bool nothing_waits(void *worker) {
    entreg_collect(worker, SIZE_MAX);
    return pool_stats(race.world.pool).waiting == 0;
}

/* Threads 0 and 1 take turns to leave and enter, so that one is always inside. */
static void read_in_relays(const struct thread *thread) {
    if (thread->number == 2) {
        await_step(&race.step, 2);
        race.faults += entreg_kill(thread->worker, race.handles[0]) != ENTREG_OK;
        await("recycling", nothing_waits, thread->worker);
        race.stop = true;
        return;
    }
    entreg_section section = entreg_enter(thread->worker);
    while (!race.stop) {
        await("the other reader", is_my_turn, (void *)thread);
        entreg_leave(section);
        section = entreg_enter(thread->worker);
        race.step++;
    }
    entreg_leave(section);
}

Test(races, recycling_needs_no_moment_without_readers) {
    race.world = open_world((entreg_pool_config){.capacity = 1});
    race.handles[0] = spawn(race.world.worker, race.world.pool);
    run_threads(race.world.registry, 3, read_in_relays, NULL);
    ASSERT_EQ(race.faults, 0);
    ASSERT_STATS(race.world.pool, .free = 1);
    close_world(&race.world);
}

static void stop_in_finalizer(entreg_worker *worker, entreg_handle handle, void *payload,
                              void *context) {
    ledger_record(worker, handle, payload, context);
    if (handle == race.handles[0]) {
        race.step = 1;
        await_step(&race.step, 2);
    }
}

static void work_beside_a_finalizer(const struct thread *thread) {
    if (thread->number == 0) {
        await("recycling", nothing_waits, thread->worker);
        return;
    }
    await_step(&race.step, 1);
    const entreg_section section = entreg_enter(thread->worker);
    entreg_handle handle;
    race.faults += entreg_spawn(thread->worker, race.world.pool, NULL, &handle) != ENTREG_OK;
    race.faults += entreg_spawn(thread->worker, race.world.pool, NULL, NULL) != ENTREG_WAITING;
    race.faults += entreg_kill(thread->worker, handle) != ENTREG_OK;
    entreg_leave(section);
    race.faults += entreg_tick(thread->worker, 1) != ENTREG_OK;
    race.faults += entreg_drain(thread->worker, NULL) != ENTREG_WAITING;
    race.step = 2;
}

Test(races, a_stopped_finalizer_blocks_nobody_and_keeps_its_slot) {
    entreg_pool_config config = with_ledger(&ledger, (entreg_pool_config){.capacity = 2});
    config.finalize = stop_in_finalizer;
    race.world = open_world(config);
    race.handles[0] = spawn(race.world.worker, race.world.pool);
    ASSERT_OK(entreg_kill(race.world.worker, race.handles[0]));
    run_threads(race.world.registry, 2, work_beside_a_finalizer, NULL);
    ASSERT_EQ(race.faults, 0);
    ASSERT_EQ(ledger.count, 2);
    close_world(&race.world);
}

static void churn_and_recycle(const struct thread *thread) {
    uint64_t random = thread->number;
    for (uint32_t round = 0; round < VICTIMS / THREADS; round++) {
        entreg_handle handle;
        void *payload;
        if (entreg_reserve(thread->worker, race.world.pool, &handle, &payload) == ENTREG_OK) {
            *(entreg_handle *)payload = handle;
            race.faults += entreg_publish(thread->worker, handle) != ENTREG_OK;
            race.faults += !kill_some_way(thread->worker, handle, random_below(&random, 3));
            race.handles[race.step++] = handle;
        }
        const uint32_t chore = random_below(&random, 4);
        if (chore == 0) {
            const entreg_status status = entreg_tick(thread->worker, 1);
            race.wins[0] += status == ENTREG_OK;
            race.faults += status != ENTREG_OK && status != ENTREG_BUSY;
        } else if (chore == 1) {
            entreg_drain(thread->worker, NULL);
        } else {
            race.faults += entreg_collect(thread->worker, 3) > 3;
        }
    }
}

Test(races, ticks_drains_and_collects_at_once_finalize_each_death_once) {
    race.world = open_world(with_ledger(
        &ledger, (entreg_pool_config){.capacity = VICTIMS, .shards = 3, .reuse_delay_ns = 2}));
    const struct world *world = &race.world;
    run_interleaved(churn_and_recycle);
    ASSERT_EQ(registry_stats(world->registry).ticks, race.wins[0]);
    ASSERT_EQ(registry_stats(world->registry).clock_ns, race.wins[0]);
    tick(world, 0);
    tick(world, 2);
    await_recycling(world, world->pool, 0);
    ASSERT_STATS(world->pool, .free = VICTIMS);

    ASSERT_EQ(ledger.count, race.step);
    cr_assert(all_differ(race.handles, race.step));
    for (size_t at = 0; at < ledger.count; at++) {
        ASSERT_EQ(ledger.entries[at].value, ledger.entries[at].handle);
        race.handles[at] = ledger.entries[at].handle;
    }
    cr_assert(all_differ(race.handles, race.step));
    close_world(world);
}

enum { POOLS_EACH = 40 };

static void add_pools(const struct thread *thread) {
    const entreg_pool_config config = {.capacity = 1};
    for (uint32_t count = 0; count < POOLS_EACH; count++) {
        entreg_pool *pool;
        entreg_handle handle;
        entreg_pool_create(race.world.registry, &config, &pool);
        race.faults += entreg_spawn(thread->worker, pool, NULL, &handle) != ENTREG_OK;
        race.faults += entreg_pool_of(race.world.registry, handle) != pool;
        race.wins[entreg_handle_tag(handle)]++;
        entreg_tick(thread->worker, 1);
    }
}

Test(races, pools_added_beside_ticks_get_a_tag_each) {
    race.world = open_world((entreg_pool_config){.tag = ENTREG_MAX_TAG, .capacity = 1});
    run_interleaved(add_pools);
    for (uint32_t tag = 1; tag <= THREADS * POOLS_EACH; tag++) {
        ASSERT_EQ(race.wins[tag], 1);
    }
    close_world(&race.world);
}
