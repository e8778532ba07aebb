/* Grace periods from liburcu's memb flavor: the library entreg-urcu.
 *
 * liburcu 0.13 cannot be polled, so marks use a sentinel (reclaimer_callback.h), whose callback
 * runs on liburcu's own thread. There is one sentinel, and the `queueing` flag is held from when it
 * is queued until its callback ends. _LGPL_SOURCE stays undefined, because inlining liburcu's code
 * would put closed-source users under its licence. */
#include "epoch/reclaimer_callback.h"

#include <entreg/urcu.h>

#include <poll.h>
#include <pthread.h>
#include <urcu/static/urcu-common.h>
#include <urcu/urcu-memb.h>

/* liburcu aborts if a thread registers twice, and has no call that says whether it has registered.
 * So this file reads `registered`, a private field of the thread's record. Where a liburcu lacks
 * that field, build/probe_urcu.c does not compile, and the build leaves this library out. */
extern __attribute__((visibility("default"))) _Thread_local struct urcu_reader urcu_memb_reader;

static _Thread_local struct {
    uint32_t workers; /* of any registry */
    bool registered_here;
} this_thread;

struct rcu_state {
    struct callback_marks marks;
    struct rcu_head sentinel;
    uint64_t tsan_tokens[];
};

static size_t rcu_bytes(uint32_t workers) {
    return sizeof(struct rcu_state) + workers * sizeof(uint64_t);
}

static bool this_thread_runs_callbacks(void) {
    struct call_rcu_data *queue = urcu_memb_get_thread_call_rcu_data();
    return queue && pthread_equal(urcu_memb_get_call_rcu_thread(queue), pthread_self());
}

/* Closing waits for the sentinel's callback. That would wait for a read-side section of this
 * thread, and may be queued behind a callback that this thread is running. */
static bool rcu_can_close(void *state) {
    const struct rcu_state *rcu = state;
    return !urcu_memb_read_ongoing() &&
           !(flag_is_set(&rcu->marks.queueing) && this_thread_runs_callbacks());
}

static void rcu_close(void *state) {
    struct rcu_state *rcu = state;
    /* A pending callback must not outlive the registry, and releasing the flag is its last access.
     * rcu_barrier would do, but it waits for all the program's callbacks, and ThreadSanitizer
     * reports the memory that it allocates. */
    while (!flag_try_acquire(&rcu->marks.queueing)) {
        poll(NULL, 0, 1);
    }
}

static void rcu_attach(void *state, uint32_t worker) {
    (void)state, (void)worker;
    if (this_thread.workers++ == 0 && !urcu_memb_reader.registered) {
        urcu_memb_register_thread();
        this_thread.registered_here = true;
    }
}

static void rcu_detach(void *state, uint32_t worker) {
    (void)state, (void)worker;
    if (--this_thread.workers == 0 && this_thread.registered_here) {
        urcu_memb_unregister_thread();
        this_thread.registered_here = false;
    }
}

static void rcu_enter(void *state, uint32_t worker) {
    (void)state, (void)worker;
    urcu_memb_read_lock();
}

static void rcu_leave(void *state, uint32_t worker) {
    struct rcu_state *rcu = state;
    tsan_release(&rcu->tsan_tokens[worker]);
    urcu_memb_read_unlock();
}

static void rcu_fired(struct rcu_head *sentinel) {
    struct rcu_state *rcu = caa_container_of(sentinel, struct rcu_state, sentinel);
    tsan_acquire(&rcu->sentinel);
    callback_pass(&rcu->marks, 0);
    flag_release(&rcu->marks.queueing);
}

static uint64_t rcu_newest_passed(void *state, struct worker_set workers) {
    struct rcu_state *rcu = state;
    if (callback_any_mark_waits(&rcu->marks) && !flag_is_set(&rcu->marks.queueing) &&
        flag_try_acquire(&rcu->marks.queueing)) {
        callback_cover(&rcu->marks, 0);
        tsan_release(&rcu->sentinel); /* The sanitizer cannot see that call_rcu releases. */
        urcu_memb_call_rcu(&rcu->sentinel, rcu_fired);
    }
    return callback_newest_passed(&rcu->marks, rcu->tsan_tokens, sizeof(uint64_t), workers);
}

const entreg_reclaimer *entreg_reclaimer_urcu(void) {
    static const entreg_reclaimer reclaimer = {
        .state_bytes = rcu_bytes,
        .can_close = rcu_can_close,
        .close = rcu_close,
        .attach = rcu_attach,
        .detach = rcu_detach,
        .enter = rcu_enter,
        .leave = rcu_leave,
        .mark = callback_mark,
        .newest_passed = rcu_newest_passed,
        .same_wait = callback_same_wait,
    };
    return &reclaimer;
}
