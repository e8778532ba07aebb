/* The workloads that run through the competitors' common interface. */
#include "makers.hpp"

namespace {

template <bool SOME_STALE>
std::unique_ptr<Trial> make_single(const Trial::Entry &entry) {
    return make_reads(entry, {SOME_STALE, std::nullopt});
}

template <bool SOME_STALE, Consumer CONSUMER>
std::unique_ptr<Trial> make_batch(const Trial::Entry &entry) {
    return make_reads(entry, {SOME_STALE, CONSUMER});
}

/** Batch reads, beside single resolves with the same consumer. */
Workload batch(const char *name, const char *about, Maker *make) {
    return {name, about, SHARES_READS, Workload::ONE_THREAD, make, {"entreg", "entreg-typed"}};
}

Workload churn(const char *name, const char *about, unsigned features) {
    return {name,    about, THREAD_SAFE, Workload::NOT_SMALL, make_churn, {"entreg", "base"},
            features};
}

Workload iterate(const char *name, const char *about, Variant variant) {
    const unsigned traits = Workload::ONE_THREAD | Workload::NEEDS_COMPILER | Workload::NOT_SMALL;
    return {name, about,  SHARES_READS, traits, make_iteration, {"entreg", "base", "array"},
            0,    variant};
}

} // namespace

const std::vector<Workload> &all_workloads() {
    // clang-format off
    static const std::vector<Workload> workloads = {
        {"resolve", "resolve and read one field, in random order, none stale",
         SHARES_READS, Workload::LARGE, make_single<false>},
        {"stale", "resolve and read one field, in random order, 25% stale",
         SHARES_READS, 0, make_single<true>},

        {"batch", "batch resolve with a little arithmetic, 25% stale",
         SHARES_READS, 0, make_batch<true, Consumer::MEDIUM>},
        {"batch-portable", "the same without AVX-512",
         SHARES_READS, Workload::ONE_THREAD, make_batch<true, Consumer::MEDIUM>,
         {"entreg", "entreg-portable", "base-entreg-portable"}},
        batch("batch-light", "batch resolve and read one field, none stale",
              make_batch<false, Consumer::LIGHT>),
        batch("batch-light-stale", "batch resolve and read one field, 25% stale",
              make_batch<true, Consumer::LIGHT>),
        batch("batch-heavy", "batch resolve and 40 dependent instructions, none stale",
              make_batch<false, Consumer::HEAVY>),
        batch("batch-heavy-stale", "batch resolve and 40 dependent instructions, 25% stale",
              make_batch<true, Consumer::HEAVY>),

        {"churn", "kill a random entity and spawn one, 1/32 of them a frame, tick included",
         THREAD_SAFE, Workload::LARGE, make_churn},
        churn("churn-finalizer", "churn with a finalizer that reads the payload", FINALIZER),
        churn("churn-delay", "churn with a delay of 8 frames and a finalizer", DELAY | FINALIZER),
        churn("churn-journal", "churn with a journal, which is read after each tick", JOURNAL),
        churn("churn-three", "churn with a finalizer, a delay and a journal", ALL_THREE),
        churn("churn-parents", "churn of ships and their three turrets", PARENTS),
        churn("churn-zones", "churn where each new entity moves into a zone of about 100", ZONES),
        churn("churn-lanes", "churn in a deterministic registry, with 8 lanes a thread", LANES),
        churn("churn-everything", "churn-three with parents, zones and lanes", EVERYTHING),
        churn("churn-outside", "churn outside any section", NO_SECTION),
        {"churn-hold", "churn with a pool hold out, which is renewed every 32 frames",
         THREAD_SAFE, Workload::NOT_SMALL, make_churn_turnovers, {"entreg", "entreg-held"}},
        {"churn-many", "churn in batches, beside single calls",
         THREAD_SAFE, 0, make_churn,
         {"entreg", "entreg-many", "lockfree-batch", "rwlock-job-batch"}},
        {"fifo", "kill the oldest entity and spawn one, recycling included",
         THREAD_SAFE, 0, make_fifo},
        {"handoff", "spawn on one thread and kill on another, recycling included",
         THREAD_SAFE, Workload::SEVERAL | Workload::IN_PAIRS, make_handoff},
        {"readers", "resolve, 25% stale, while one of the threads kills and spawns",
         THREAD_SAFE, Workload::SEVERAL, make_reads_beside_writer},

        {"iterate", "visit each entity of a store that is 7/8 full",
         SHARES_READS | SPLITS_ITERATION, 0, make_iteration},
        iterate("iterate-gcc-c", "iterate, from a C file of four loops, by gcc -O2",
                Variant::GCC_C),
        iterate("iterate-gcc-cpp", "iterate, from a C++ file of four loops, by g++ -O2",
                Variant::GCC_CPP),
        iterate("iterate-clang-c", "iterate, from a C file of four loops, by clang -O2",
                Variant::CLANG_C),
        iterate("iterate-clang-cpp", "iterate, from a C++ file of four loops, by clang++ -O2",
                Variant::CLANG_CPP),

        {"frame", "a game's frame, per entity: read a target, update, replace 1/64, tick",
         THREAD_SAFE, 0, make_frame},
        {"frame-features", "that frame with a finalizer, a delay and a journal",
         THREAD_SAFE, 0, make_frame,
         {"entreg", "base", "lockfree", "lockfree-batch", "rwlock-job", "rwlock-job-batch"},
         ALL_THREE},
    };
    // clang-format on
    return workloads;
}
