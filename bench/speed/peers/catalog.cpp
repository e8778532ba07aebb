/* The competitors. */
#include "../library/library.hpp"
#include "openers.hpp"

namespace {

template <const foreign_peer *peer>
std::unique_ptr<Store> open_this(Setting setting) {
    return open_foreign(*peer, setting);
}

Opener *if_linked(const foreign_peer *peer, Opener *open) {
    return peer ? open : nullptr;
}

Opener *of_entreg(const char *name) {
    return bench_library.opener_named(name);
}

Opener *of_base(const char *name) {
    return base_library() ? base_library()->opener_named(name) : nullptr;
}

Opener *if_linked(Opener *const *open) {
    return open ? *open : nullptr;
}

template <class... Names>
std::vector<std::string> only(Names... workloads) {
    return {workloads...};
}

} // namespace

const std::vector<Peer> &all_peers() {
    constexpr unsigned FULL = THREAD_SAFE | SPLITS_ITERATION;
    constexpr unsigned READ_ONLY = SHARES_READS | SPLITS_ITERATION;
    // clang-format off
    static const std::vector<Peer> peers = {
        {"entreg", Kind::ENTREG, FULL | RUNS_LARGE, of_entreg("entreg"),
         "the default reclaimer: Concurrency Kit's on x86-64, else C11"},
        {"base", Kind::BASE, FULL | RUNS_LARGE, of_base("entreg"),
         "entreg at the commit that `make bench BASE=<commit>` names"},
        {"entreg-c11", Kind::ENTREG, FULL, of_entreg("entreg-c11"),
         "the C11 reclaimer", only("resolve", "churn", "handoff", "frame")},
        {"entreg-urcu", Kind::ENTREG, FULL | USES_CALL_RCU, of_entreg("entreg-urcu"),
         "the liburcu reclaimer", only("resolve", "churn", "handoff", "frame")},
        {"entreg-huge", Kind::ENTREG, FULL | EVERY_SIZE, of_entreg("entreg-huge"),
         "with huge_pages", only("resolve", "churn")},
        {"entreg-collect", Kind::ENTREG, FULL | RUNS_LARGE | COLLECTS, of_entreg("entreg"),
         "with a collect after each job, as well as the tick", only("churn")},
        {"entreg-held", Kind::ENTREG, FULL | EVERY_SIZE, of_entreg("entreg-held"),
         "with a pool hold out", only()},
        {"entreg-many", Kind::ENTREG, FULL | EVERY_SIZE, of_entreg("entreg-many"),
         "with entreg_kill_many and entreg_spawn_many", only()},
        {"entreg-single", Kind::ENTREG, FULL | EVERY_SIZE, of_entreg("entreg-single"),
         "with single resolves in place of a batch", only("batch")},
        {"entreg-cpp", Kind::ENTREG, FULL | EVERY_SIZE, of_entreg("entreg-cpp"),
         "through the C++ header", only("resolve", "churn")},
        {"entreg-typed", Kind::ENTREG, FULL | EVERY_SIZE, of_entreg("entreg-typed"),
         "single resolves through ENTREG_RESOLVE_AS, with a view for each job",
         only("resolve", "stale")},
        {"base-entreg-typed", Kind::BASE, FULL | EVERY_SIZE, of_base("entreg-typed"),
         "the same at the base commit", only("resolve", "stale")},
        {"entreg-typed-cpp", Kind::ENTREG, FULL, of_entreg("entreg-typed-cpp"),
         "the same through pool<T>::view", only("resolve")},
        {"entreg-portable", Kind::ENTREG, FULL | EVERY_SIZE,
         if_linked(&portable_bench_portable_opener),
         "without AVX-512; it is built with BASE", only("batch", "frame")},
        {"base-entreg-portable", Kind::BASE, FULL | EVERY_SIZE,
         if_linked(&base_portable_bench_portable_opener), "the same at the base commit", only()},

        {"raw", Kind::LIMIT, SHARES_READS | NEEDS_NULLS | EVERY_SIZE, open_raw,
         "pointers into an array; stale ones are set to NULL for free", only("resolve", "batch")},
        {"raw-packed", Kind::LIMIT, SHARES_READS | NEEDS_NULLS | EVERY_SIZE, open_raw_packed,
         "the same, packed and prefetched as entreg_resolve_many does", only("batch")},
        {"array", Kind::LIMIT, READ_ONLY | EVERY_SIZE, open_array,
         "a plain array of the living", only("iterate")},
        {"slotmap", Kind::LIMIT, READ_ONLY | EVERY_SIZE, open_slot_map,
         "an unsynchronised generational slot map"},
        {"entt", Kind::LIMIT, 0, open_entt, "EnTT's registry, on one thread"},

        {"lockfree", Kind::PEER, FULL | RUNS_LARGE, open_lockfree,
         "the lock-free baseline: a specialised slot map of our own, on ck_epoch"},
        {"lockfree-batch", Kind::PEER, FULL | EVERY_SIZE, open_lockfree_batch,
         "the same, with batch loops that prefetch", only("batch", "frame")},
        {"rwlock-job", Kind::PEER, FULL | RUNS_LARGE, open_rwlock_job,
         "the slot map locked once a job: a job that spawns or kills stops all others"},
        {"rwlock-job-batch", Kind::PEER, FULL | EVERY_SIZE, open_rwlock_job_batch,
         "the same, with batch loops that prefetch", only("batch", "frame")},
        {"mutex", Kind::PEER, FULL, open_mutex,
         "the slot map, with a std::mutex taken in each call"},
        {"rwlock", Kind::PEER, FULL, open_rwlock,
         "the slot map, with a std::shared_mutex taken in each call"},
        {"lfht", Kind::PEER, THREAD_SAFE | USES_CALL_RCU, open_lfht,
         "liburcu's cds_lfht, with call_rcu"},
        {"ck_hs", Kind::PEER, THREAD_SAFE, if_linked(&ck_hs_peer, open_this<&ck_hs_peer>),
         "Concurrency Kit's ck_hs, with ck_epoch and a spinlock for writers"},
        {"tbb", Kind::PEER, THREAD_SAFE, open_tbb, "oneTBB's concurrent_hash_map"},
        {"sharded-slab", Kind::PEER, THREAD_SAFE,
         if_linked(&sharded_slab_peer, open_this<&sharded_slab_peer>), "Rust's sharded-slab"},
    };
    // clang-format on
    return peers;
}
