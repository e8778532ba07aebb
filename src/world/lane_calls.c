/* The calls of lane.h, apart from the hash. */
#include "world/worker.h"

entreg_status entreg_set_lane(entreg_worker *worker, uint32_t lane) {
    if (!begin_call(worker)) {
        return ENTREG_INVALID;
    }
    const uint32_t lane_count = worker->registry->config.lanes;
    if (lane_count == 0 || (lane >= lane_count && lane != ENTREG_NO_LANE)) {
        return end_call_with(worker, ENTREG_INVALID);
    }
    set_lane(worker, lane);
    return end_call_with(worker, ENTREG_OK);
}

uint32_t entreg_get_lane(const entreg_worker *worker) {
    return worker && is_attached(worker) ? worker->lane : ENTREG_NO_LANE;
}

entreg_status entreg_set_quota(entreg_pool *pool, uint32_t lane, uint32_t quota) {
    return pool && !pool->config.mirror && er_lanes_set_quota(&pool->lanes, lane, quota)
               ? ENTREG_OK
               : ENTREG_INVALID;
}

uint32_t entreg_get_quota(const entreg_pool *pool, uint32_t lane) {
    return pool && lane < pool->lanes.count ? pool->lanes.lane[lane].quota : 0;
}

entreg_status entreg_claim_kill(entreg_worker *worker, entreg_handle handle, uint64_t claim) {
    if (!begin_call(worker)) {
        return ENTREG_INVALID;
    }
    const entreg_pool *pool = pool_of_slot(worker->registry, handle);
    if (!is_deterministic(worker->registry) || (pool && !pool->config.on_claim)) {
        return end_call_with(worker, ENTREG_INVALID);
    }
    const bool claimed = pool && er_claims_add(&pool->claims, handle, claim);
    return end_call_with(worker, claimed ? ENTREG_OK : ENTREG_STALE);
}
