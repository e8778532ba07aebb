/* The competitors. */
#include "openers.hpp"

namespace {

template <const foreign_peer *peer>
std::unique_ptr<Store> open_this(Setting setting) {
    return open_foreign(*peer, setting);
}

Opener *if_linked(const foreign_peer *peer, Opener *open) {
    return peer ? open : nullptr;
}

} // namespace

const std::vector<Peer> &all_peers() {
    constexpr unsigned FULL = THREAD_SAFE | SPLITS_ITERATION;
    constexpr unsigned READ_ONLY = SHARES_READS | SPLITS_ITERATION;
    // clang-format off
    static const std::vector<Peer> peers = {
        {"entreg", Kind::ENTREG, FULL | RUNS_LARGE, open_entreg,
         "the default reclaimer: Concurrency Kit's on x86-64, else C11", {}},
        {"entreg-c11", Kind::ENTREG, FULL, open_entreg_c11, "the C11 reclaimer", {}},
        {"entreg-urcu", Kind::ENTREG, FULL | USES_CALL_RCU, open_entreg_urcu,
         "the liburcu reclaimer", {}},
        {"entreg-huge", Kind::ENTREG, FULL | RUNS_LARGE, open_entreg_huge, "with huge_pages",
         {"resolve", "stale", "batch", "churn", "iterate", "frame"}},
        {"entreg-many", Kind::ENTREG, FULL | RUNS_LARGE, open_entreg_many,
         "with entreg_kill_many and entreg_spawn_many", {"churn", "fifo", "handoff"}},
        {"entreg-lanes", Kind::ENTREG, FULL, open_entreg_lanes, "deterministic, a lane a thread",
         {"lockstep", "tick"}},
        {"entreg-cpp", Kind::ENTREG, FULL, open_entreg_cpp, "through the C++ header",
         {"resolve", "stale", "churn", "iterate"}},

        {"raw", Kind::LIMIT, SHARES_READS | NEEDS_NULLS | RUNS_LARGE, open_raw,
         "pointers into an array; stale ones are set to NULL for free",
         {"resolve", "stale", "batch", "churn", "fifo"}},
        {"raw-packed", Kind::LIMIT, SHARES_READS | NEEDS_NULLS, open_raw_packed,
         "the same, packed and prefetched as entreg_resolve_many does", {"batch"}},
        {"array", Kind::LIMIT, READ_ONLY, open_array, "a plain array of the living", {"iterate"}},
        {"slotmap", Kind::LIMIT, READ_ONLY | RUNS_LARGE, open_slot_map,
         "an unsynchronised generational slot map", {}},
        {"rwlock-job", Kind::LIMIT, FULL, open_rwlock_job,
         "the slot map locked once a job: a job that spawns or kills stops all others", {}},
        {"entt", Kind::LIMIT, 0, open_entt, "EnTT's registry, on one thread", {}},

        {"mutex", Kind::PEER, FULL | RUNS_LARGE, open_mutex,
         "the slot map, with a std::mutex taken in each call", {}},
        {"rwlock", Kind::PEER, FULL | RUNS_LARGE, open_rwlock,
         "the slot map, with a std::shared_mutex taken in each call", {}},
        {"lfht", Kind::PEER, THREAD_SAFE | USES_CALL_RCU | RUNS_LARGE, open_lfht,
         "liburcu's cds_lfht, with call_rcu", {}},
        {"ck_hs", Kind::PEER, THREAD_SAFE | RUNS_LARGE,
         if_linked(&ck_hs_peer, open_this<&ck_hs_peer>),
         "Concurrency Kit's ck_hs, with ck_epoch and a spinlock for writers", {}},
        {"tbb", Kind::PEER, THREAD_SAFE | RUNS_LARGE, open_tbb, "oneTBB's concurrent_hash_map", {}},
        {"sharded-slab", Kind::PEER, THREAD_SAFE | RUNS_LARGE,
         if_linked(&sharded_slab_peer, open_this<&sharded_slab_peer>), "Rust's sharded-slab", {}},
    };
    // clang-format on
    return peers;
}
