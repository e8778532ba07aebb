/* Marks for a library that offers only "call me back after a grace period", as Concurrency Kit and
 * liburcu do.
 *
 * A mark is a number from a counter. A *sentinel* is an empty object that we queue with the
 * library. It *covers* every mark taken before it was queued, and its callback declares those marks
 * passed. */
#ifndef ENTREG_RECLAIMER_CALLBACK_H
#define ENTREG_RECLAIMER_CALLBACK_H

#include "epoch/reclaimer.h"

enum { MAX_SENTINELS = 4 };

/* This must be the first field of the reclaimer's state. */
struct callback_marks {
    _Alignas(CACHE_LINE) atomic64 taken; /* the newest mark */
    atomic64 passed;                     /* the newest mark that has passed */
    atomic64 queueing;                   /* a flag, held to queue a sentinel or run its callback */
    atomic64 covers[MAX_SENTINELS];      /* for each sentinel, the newest mark that it covers */
};

static inline uint64_t callback_mark(void *state) {
    struct callback_marks *marks = state;
    /* [callback-mark] Pairs with callback_cover: kills come before the sentinel that covers
     * them. */
    return sync_add(&marks->taken, 1, RELEASE) + 1;
}

/** Makes a sentinel cover every mark taken so far. The caller then queues it. */
static inline void callback_cover(struct callback_marks *marks, size_t sentinel) {
    /* [callback-mark] Pairs with callback_mark. */
    sync_store(&marks->covers[sentinel], sync_load(&marks->taken, ACQUIRE), RELAXED);
}

/** A sentinel's callback calls this. */
static inline void callback_pass(struct callback_marks *marks, size_t sentinel) {
    const uint64_t mark = sync_load(&marks->covers[sentinel], RELAXED);
    if (mark > sync_load(&marks->passed, RELAXED)) {
        /* [callback-pass] Pairs with callback_newest_passed: the grace period comes before
         * reuse. */
        sync_store(&marks->passed, mark, RELEASE);
    }
}

static inline bool callback_any_mark_waits(const struct callback_marks *marks) {
    return sync_load(&marks->passed, RELAXED) < sync_load(&marks->taken, RELAXED);
}

/** Two marks pass together unless a sentinel covers only the older. */
static inline bool callback_same_wait(void *state, uint64_t older, uint64_t newer,
                                      struct worker_set workers) {
    (void)workers;
    const struct callback_marks *marks = state;
    const uint64_t passed = sync_load(&marks->passed, RELAXED);
    bool same = passed < older || newer <= passed;
    for (size_t sentinel = 0; sentinel < MAX_SENTINELS; sentinel++) {
        const uint64_t covers = sync_load(&marks->covers[sentinel], RELAXED);
        same &= covers < older || newer <= covers;
    }
    return same;
}

/* ThreadSanitizer cannot see into either library. So each worker releases a token just before it
 * leaves, and a collector acquires the tokens when it asks which marks have passed. The sanitizer
 * still reports reuse without a grace period. A token is only an address, and is never read or
 * written. */

static inline uint64_t callback_newest_passed(const struct callback_marks *marks,
                                              const void *tokens, size_t token_stride,
                                              struct worker_set workers) {
    /* [callback-pass] Pairs with callback_pass. */
    const uint64_t passed = sync_load(&marks->passed, ACQUIRE);
    if (under_tsan()) {
        FOR_EACH_WORKER(worker, workers) {
            tsan_acquire((const char *)tokens + worker * token_stride);
        }
    }
    return passed;
}

#endif
