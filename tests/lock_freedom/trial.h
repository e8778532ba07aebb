/* A trial is one call, stopped at one step, in one kind of pool. A failed check names the trial. */
#ifndef ENTREG_LOCK_FREEDOM_TRIAL_H
#define ENTREG_LOCK_FREEDOM_TRIAL_H

#include <stdbool.h>
#include <stdint.h>

_Noreturn void fail_trial(const char *message);
#define CHECK_FAILED fail_trial

#include "common/check.h"

/* The kinds of pool, as bits. */
enum {
    ZONED = 1,     /* with a finalizer and zones */
    FEATURED = 2,  /* also with a journal, parents and a column */
    PLAIN = 4,     /* with none of these, so that the inline calls do all of their work */
    ROOMY = 8,     /* plain, and so large that its logs have blocks of the greatest size */
    OWNED = 16,    /* every free slot is in the stopped worker's log (stealing.h) */
    ORPHANED = 32, /* every free slot is in the log of a worker that has detached */
    SMALL = ZONED | FEATURED | PLAIN,
    STEALING = OWNED | ORPHANED
};

extern struct trial {
    const char *call, *reclaimer;
    uint32_t kind;
    uint64_t delay_ns;
    uint64_t stop_at; /* counts the stopped worker's steps, from 1 */
    uint64_t steps, others_steps;
    enum { SETTING_UP, WATCHING, STOPPED } phase;
    bool holds_ticking; /* the call may hold the `ticking` flag */
    uint64_t stops, atomic_stops;
} trial;

#endif
