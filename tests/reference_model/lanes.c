/* Deterministic mode's lanes, stocks, claims and hash. */
#include "model.h"

static uint32_t least_of(uint32_t a, uint32_t b) {
    return a < b ? a : b;
}

uint32_t configured_quota(const struct pool *pool) {
    const uint32_t share = pool->config.capacity / (16 * model.config.lanes);
    const uint32_t quota = pool->config.lane_quota != 0 ? pool->config.lane_quota : share;
    return pool->config.mirror ? 0 : quota != 0 ? quota : 1;
}

void open_lanes(struct pool *pool) {
    for (uint32_t lane = 0; lane < model.config.lanes; lane++) {
        pool->lanes[lane].quota = configured_quota(pool);
    }
    refill_lanes(pool);
}

void refill_lanes(struct pool *pool) {
    const struct slot_counts counts = count_slots(pool);
    const uint32_t spare = counts.ordinary[FREE];
    pool->room_at_tick = spare + counts.ordinary[DEAD];
    uint32_t wanted = 0;
    for (uint32_t i = 0; i < model.config.lanes; i++) {
        wanted += pool->lanes[i].quota;
    }
    for (uint32_t i = 0; i < model.config.lanes; i++) {
        struct lane *lane = &pool->lanes[i];
        const uint32_t others = wanted - lane->quota;
        const uint32_t left = spare - least_of(others, spare);
        lane->least = least_of(lane->quota, left > lane->least ? left : lane->least);
        lane->most = least_of(lane->quota, spare);
    }
}

unsigned lane_answers(const struct worker *worker, const struct pool *pool, uint32_t count) {
    if (worker->lane == ENTREG_NO_LANE) {
        return INVALID | (count == 0 ? OK : 0);
    }
    const struct lane *lane = &pool->lanes[worker->lane];
    const unsigned refusal = count > lane->quota || count > pool->room_at_tick ? FULL : WAITING;
    return (count <= lane->most ? OK : 0U) | (count > lane->least ? refusal : 0U);
}

void follow_lane(const struct worker *worker, struct pool *pool, uint32_t count, bool was_granted) {
    if (worker->lane == ENTREG_NO_LANE || pool->is_closing) {
        return;
    }
    struct lane *lane = &pool->lanes[worker->lane];
    if (was_granted) {
        lane->least -= least_of(lane->least, count);
        lane->most -= count;
    } else {
        lane->most = least_of(lane->most, count - 1);
    }
}

void set_lane(struct worker *worker, uint32_t lane) {
    const bool is_valid =
        is_deterministic() && (lane < model.config.lanes || lane == ENTREG_NO_LANE);
    TRACE(worker, "set_lane %" PRIu32, lane);
    if (answered("set_lane", entreg_set_lane(worker->real, lane), is_valid ? OK : INVALID)) {
        worker->lane = lane;
        CHECK_EQUAL(entreg_get_lane(worker->real), lane);
    }
}

static void change_lane(struct worker *worker, struct pool *pool) {
    (void)pool;
    set_lane(worker, one_in(16) ? ENTREG_NO_LANE : choose(model.config.lanes + 1));
}

static void set_quota(struct worker *worker, struct pool *pool) {
    const uint32_t lane = choose(model.config.lanes + 1);
    const uint32_t quota = choose_count(pool);
    const bool is_valid =
        lane < model.config.lanes && quota <= pool->config.capacity && !pool->config.mirror;
    TRACE(worker, "set_quota %" PRIu32 " for lane %" PRIu32 " of pool %" PRIu32, quota, lane,
          pool->config.tag);
    if (answered("set_quota", entreg_set_quota(pool->real, lane, quota), is_valid ? OK : INVALID)) {
        pool->lanes[lane].quota = quota;
        pool->lanes[lane].quota_was_set = true;
    }
}

void claim_one(struct worker *worker, struct pool *pool) {
    static const uint64_t claims[] = {0, 1, 2, 3, UINT64_C(1) << 63, UINT64_MAX - 1, UINT64_MAX};
    const entreg_handle handle = choose_handle(pool, ALIVE);
    const uint64_t claim = CHOOSE_OF(claims);
    struct slot *slot = slot_if(handle, ALIVE);
    pool = pool_of(handle);
    if (pool && pool->is_closing) {
        return; /* the headers do not say when its entities die */
    }
    const bool is_invalid = !is_deterministic() || (pool && !pool->config.on_claim);
    const unsigned reasons = (is_invalid ? INVALID : 0U) | (slot ? 0U : STALE);
    TRACE(worker, "claim_kill %s with %" PRIu64, show(handle), claim);
    answered("claim_kill", entreg_claim_kill(worker->real, handle, claim), reasons ? reasons : OK);
    if (reasons == 0 && pool) {
        if (!slot->entity.is_claimed || claim < slot->entity.claim) {
            slot->entity.claim = claim;
        }
        slot->entity.is_claimed = true;
    }
}

static void hash_shows_change(struct worker *worker, struct pool *pool) {
    const uint64_t hash = entreg_hash(model.registry);
    const uint64_t own_hash = hash_of(select_only(pool));
    const uint32_t alive = count_slots(pool).all[ALIVE];
    const struct pool *other = choose_pool();
    const uint64_t other_hash = hash_of(select_only(other));
    const uint32_t other_alive = count_slots(other).all[ALIVE];
    if (one_in(2)) {
        spawn_one(worker, pool);
    } else {
        kill_one(worker, pool);
    }
    TRACE(worker, "hash");
    if (count_slots(pool).all[ALIVE] != alive) {
        CHECK(entreg_hash(model.registry) != hash && hash_of(select_only(pool)) != own_hash);
    }
    if (other != pool && count_slots(other).all[ALIVE] == other_alive) {
        CHECK_EQUAL(hash_of(select_only(other)), other_hash);
    }
}

const struct operation lane_operations[] = {{"set_lane", change_lane, 4, OK | INVALID},
                                            {"set_quota", set_quota, 3, OK | INVALID},
                                            {"claim_kill", claim_one, 8, OK | STALE | INVALID},
                                            {"hash", hash_shows_change, 2, 0},
                                            {NULL, NULL, 0, 0}};
