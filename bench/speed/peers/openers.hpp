/* One opener for each competitor but entreg. A weak one is NULL where its package is not installed,
 * since the build then leaves its file out. */
#ifndef BENCH_OPENERS_HPP
#define BENCH_OPENERS_HPP

#include "../peer.hpp"
#include "foreign.h"

Opener open_raw, open_raw_packed, open_array;
Opener open_slot_map, open_mutex, open_rwlock, open_rwlock_job, open_rwlock_job_batch;
Opener open_lfht;
[[gnu::weak]] Opener open_lockfree, open_lockfree_batch, open_tbb, open_entt;

extern "C" {
[[gnu::weak]] extern const foreign_peer ck_hs_peer, sharded_slab_peer;
}
std::unique_ptr<Store> open_foreign(const foreign_peer &peer, Setting setting);

#endif
