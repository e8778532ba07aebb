/* A reclaimer decides when a grace period is over. A *mark* is a number that stands for a moment,
 * and it has *passed* once every section that was open at that moment has ended. Each new mark is
 * one more than the last, and marks pass in order. No function here blocks, except on liburcu. The
 * state is zeroed memory in the registry's arena, and workers are known by id. */
#ifndef ENTREG_RECLAIMER_H
#define ENTREG_RECLAIMER_H

#include "base/bitmap.h"

/* The ids of the attached workers: a bitmap, and the highest id that was ever attached. */
struct worker_set {
    const atomic64 *ids, *highest;
};

/* [detach] Pairs with er_worker_close. A scan that skips a detached worker must still come after
 * that worker's sections. */
#define FOR_EACH_WORKER(id, set)                                                                   \
    FOR_EACH_BIT(id, (set).ids, (uint32_t)sync_load((set).highest, RELAXED) + 1, ACQUIRE)

struct entreg_reclaimer {
    size_t (*state_bytes)(uint32_t workers);

    /* These five may be NULL. */
    void (*open)(void *state);
    bool (*can_close)(void *state); /* whether this thread may call `close` now */
    void (*close)(void *state);
    void (*attach)(void *state, uint32_t worker);
    void (*detach)(void *state, uint32_t worker);

    /* These two are called only for the outermost section. */
    void (*enter)(void *state, uint32_t worker);
    void (*leave)(void *state, uint32_t worker);

    /** Takes a mark, which is never 0. Every section either delays this mark, or sees everything
     *  that happened before this call. */
    uint64_t (*mark)(void *state);
    /** The newest mark that has passed, or 0. All that the sections of that mark and of older ones
     *  did happens before the return. Any number of threads may ask at once. */
    uint64_t (*newest_passed)(void *state, struct worker_set workers);
    /** Whether two marks will pass at the same time. A wrong answer costs only time. */
    bool (*same_wait)(void *state, uint64_t older, uint64_t newer, struct worker_set workers);
};

/* One registry's reclaimer. */
struct reclamation {
    const entreg_reclaimer *reclaimer;
    void *state;
    struct worker_set workers;
};

static inline uint64_t take_mark(const struct reclamation *reclamation) {
    return reclamation->reclaimer->mark(reclamation->state);
}

/** This mark and all older ones have passed. It scans the attached workers once. */
static inline uint64_t newest_passed_mark(const struct reclamation *reclamation) {
    return reclamation->reclaimer->newest_passed(reclamation->state, reclamation->workers);
}

static inline bool marks_pass_together(const struct reclamation *reclamation, uint64_t older,
                                       uint64_t newer) {
    return reclamation->reclaimer->same_wait(reclamation->state, older, newer,
                                             reclamation->workers);
}

#endif
