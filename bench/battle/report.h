/* What the battle prints: progress while it runs, and the figures of this run at the end. */
#ifndef BATTLE_REPORT_H
#define BATTLE_REPORT_H

#include "flags.h"
#include "rollback.h"

/* Frame times go in a histogram with this many buckets for each doubling. */
enum { BUCKETS_PER_DOUBLING = 64, BUCKETS = 64 * BUCKETS_PER_DOUBLING };

struct report {
    bool on_terminal;
    struct counters at_start; /* a loaded battle's counters do not start at zero */
    uint64_t frames, elapsed_ns, slowest_ns, next_progress_ns;
    struct rollback_costs rollback;
    uint64_t histogram[BUCKETS];
};

void report_start(struct report *report, const struct flags *flags, const struct world *world);
void report_frame(struct report *report, uint64_t frame_ns);
/** Prints only now and then. `done` goes from 0 to 1. */
void report_progress(struct report *report, const struct world *world, double done);
void report_end(const struct report *report, const struct world *world);

#endif
