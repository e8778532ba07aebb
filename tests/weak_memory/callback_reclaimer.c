/* The second reclaimer that every scenario runs on: reclaimer_callback.h, which the Concurrency Kit
 * and liburcu reclaimers share, over a stand-in for those libraries. It counts the open sections,
 * and a sentinel fires if it finds none.
 *
 * It has no fence. The C11 reclaimer's fences also acquire and release, and in Relacy more than C11
 * says, so they alone would hide a missing ordering elsewhere in the library. */
#include "scenario.h"

#include "epoch/reclaimer_callback.h"

struct stand_in {
    struct callback_marks marks;
    _Atomic uint64_t sections;
};

static size_t stand_in_bytes(uint32_t workers) {
    (void)workers;
    return sizeof(struct stand_in);
}

static void stand_in_enter(void *state, uint32_t worker) {
    (void)worker;
    atomic_fetch_add_explicit(&((struct stand_in *)state)->sections, 1, memory_order_acquire);
}

static void stand_in_leave(void *state, uint32_t worker) {
    (void)worker;
    atomic_fetch_sub_explicit(&((struct stand_in *)state)->sections, 1, memory_order_release);
}

static uint64_t stand_in_newest_passed(void *state, struct worker_set workers) {
    struct stand_in *library = state;
    if (callback_any_mark_waits(&library->marks) && flag_try_acquire(&library->marks.queueing)) {
        callback_cover(&library->marks, 0);
        if (atomic_fetch_add_explicit(&library->sections, 0, memory_order_acq_rel) == 0) {
            callback_pass(&library->marks, 0);
        }
        flag_release(&library->marks.queueing);
    }
    return callback_newest_passed(&library->marks, state, 0, workers);
}

const entreg_reclaimer callback_reclaimer = {
    .state_bytes = stand_in_bytes,
    .enter = stand_in_enter,
    .leave = stand_in_leave,
    .mark = callback_mark,
    .newest_passed = stand_in_newest_passed,
    .same_wait = callback_same_wait,
};
