/* What the files of this folder give to the catalog, and what they share. */
#ifndef BENCH_MAKERS_HPP
#define BENCH_MAKERS_HPP

#include "../trial.hpp"

using Maker = std::unique_ptr<Trial>(const Trial::Entry &entry);

/** How a job reads its targets. */
struct Reading {
    bool some_stale;
    /** With none, the job resolves one handle at a time and sums the marks. */
    std::optional<Consumer> batch_consumer;
};

std::unique_ptr<Trial> make_reads(const Trial::Entry &entry, Reading reading);
Maker make_reads_beside_writer, make_frame;
Maker make_churn, make_churn_turnovers, make_fifo, make_handoff;
Maker make_iteration;

/** Adds up what `job` returns until the deadline. It reads the clock too seldom for that to show.
 */
template <class Job>
uint64_t repeat_until(uint64_t deadline_ns, Job job) {
    uint64_t operations = 0;
    do {
        for (int jobs = 0; jobs < 32; jobs++) {
            operations += job();
        }
    } while (clock_now_ns() < deadline_ns);
    return operations;
}

#endif
