/* Zones. The model keeps no lists: each slot notes its member, and a pass is checked by a scan. */
#include "common/random.h"
#include "model.h"

/* Zones are numbered from 0. The last two numbers stand for keys that name none. */
enum { NO_ZONE = ZONES, BAD_ZONE };

static uint64_t zone_key(uint32_t zone) {
    static const uint64_t first_keys[] = {0, 1, ENTREG_MAX_ZONE, UINT64_C(1) << 32};
    if (zone >= ZONES) {
        return zone == NO_ZONE ? ENTREG_NO_ZONE : ENTREG_MAX_ZONE + 1;
    }
    return zone < COUNT_OF(first_keys) ? first_keys[zone] : random_mix(zone);
}

static uint32_t choose_zone(const struct pool *pool) {
    const uint32_t roll = choose(16);
    if (roll >= 14) {
        return roll == 14 || one_in(2) ? NO_ZONE : BAD_ZONE;
    }
    const uint32_t few = pool->config.max_loaded_zones + 1;
    return choose(roll == 13 || few > ZONES ? ZONES : few);
}

static bool has_zones(const struct pool *pool) {
    return pool && pool->config.max_loaded_zones != 0;
}

static bool is_loaded(const struct pool *pool, uint32_t zone) {
    return zone < ZONES && pool->loaded_zones >> zone & 1;
}

static uint32_t count_loaded(const struct pool *pool) {
    return (uint32_t)__builtin_popcountll(pool->loaded_zones);
}

uint64_t present_zone(const struct pool *pool, const struct slot *slot) {
    return slot && resolves(slot) && slot->member == handle_in(pool, slot) ? slot->zone
                                                                           : ENTREG_NO_ZONE;
}

static uint64_t pending_zone(const struct pool *pool, const struct slot *slot) {
    return slot && resolves(slot) && slot->entity.moves ? slot->entity.destination
                                                        : present_zone(pool, slot);
}

static bool is_member(const struct pool *pool, const struct slot *slot, uint64_t key) {
    return key != ENTREG_NO_ZONE && present_zone(pool, slot) == key;
}

static void request_move(struct slot *slot, uint64_t key) {
    struct entity *entity = &slot->entity;
    if (!is_deterministic() || !entity->moves || entity->destination_yields ||
        key < entity->destination) {
        entity->destination = key;
        entity->destination_yields = false;
    }
    entity->moves = true;
}

void apply_moves(struct pool *pool) {
    EACH_SLOT(slot, pool) {
        slot->zone = pending_zone(pool, slot);
        slot->member = slot->zone != ENTREG_NO_ZONE ? handle_in(pool, slot) : ENTREG_NULL;
        slot->entity.moves &= slot->life == RESERVED;
    }
}

/** When a request is wrong in two ways, either reason may be given. */
static unsigned request_answers(entreg_handle handle, bool is_fresh, uint32_t zone) {
    const struct pool *pool = pool_of(handle);
    const bool is_invalid = zone == BAD_ZONE || (pool && !has_zones(pool));
    const unsigned reasons = (is_invalid ? INVALID : 0U) | (is_fresh ? 0U : STALE);
    return reasons != 0 ? reasons : OK;
}

static void move(struct worker *worker, entreg_handle handle, uint32_t zone) {
    struct slot *slot = slot_of(handle);
    TRACE(worker, "move %s to zone %#" PRIx64, show(handle), zone_key(zone));
    if (answered("move", entreg_move(worker->real, handle, zone_key(zone)),
                 request_answers(handle, resolves(slot) || slot_if(handle, RESERVED), zone))) {
        request_move(slot, zone_key(zone));
    }
}

void move_one(struct worker *worker, struct pool *pool) {
    const entreg_handle handle = choose_handle(pool, one_in(3) ? RESERVED : ALIVE);
    move(worker, handle, choose_zone(pool));
}

/** Makes zones of many members, or many zones. */
static void move_crowd(struct worker *worker, struct pool *pool) {
    const uint32_t zone = choose_zone(pool);
    const bool scatters = one_in(3);
    const uint32_t odds = 1 + choose(3);
    EACH_SLOT(slot, pool) {
        if (has_zones(pool) && (resolves(slot) || slot->life == RESERVED) && one_in(odds)) {
            move(worker, handle_in(pool, slot), scatters ? choose(ZONES) : zone);
        }
    }
}

static void publish_into(struct worker *worker, struct pool *pool) {
    const entreg_handle handle = choose_handle(pool, RESERVED);
    const uint32_t zone = choose_zone(pool);
    struct slot *slot = slot_if(handle, RESERVED);
    TRACE(worker, "publish_into %s zone %#" PRIx64, show(handle), zone_key(zone));
    if (answered("publish_into", entreg_publish_into(worker->real, handle, zone_key(zone)),
                 request_answers(handle, slot != NULL, zone)) &&
        slot) {
        slot->life = ALIVE;
        request_move(slot, zone_key(zone));
    }
}

static void ask_zone(struct worker *worker, struct pool *pool) {
    const entreg_handle handle = choose_handle(pool, ALIVE);
    const struct slot *slot = resolved_in(pool, handle);
    const unsigned allowed = !has_zones(pool) ? INVALID : slot ? OK : STALE;
    uint64_t present = 1;
    uint64_t pending = 1;
    const entreg_section section = enter(worker);
    TRACE(worker, "zone_of %s in pool %" PRIu32, show(handle), pool->config.tag);
    answered("zone_of", entreg_zone_of(section, pool->real, handle, &present, &pending), allowed);
    CHECK_EQUAL(present, present_zone(pool, slot));
    CHECK_EQUAL(pending, pending_zone(pool, slot));
    leave(worker);
}

static uint32_t begin_zone_call(const char *call, const struct worker *worker,
                                const struct pool *pool) {
    const uint32_t zone = choose_zone(pool);
    TRACE(worker, "%s %#" PRIx64 " in pool %" PRIu32, call, zone_key(zone), pool->config.tag);
    return zone;
}

static void load_zone(struct worker *worker, struct pool *pool) {
    const uint32_t zone = begin_zone_call("zone_load", worker, pool);
    const bool fits = is_loaded(pool, zone) || count_loaded(pool) < pool->config.max_loaded_zones;
    const unsigned allowed = !has_zones(pool) || zone >= ZONES ? INVALID : fits ? OK : FULL;
    answered("zone_load", entreg_zone_load(pool->real, zone_key(zone)), allowed);
    if (allowed == OK) {
        pool->loaded_zones |= UINT64_C(1) << zone;
    }
}

static void unload_zone(struct worker *worker, struct pool *pool) {
    const uint32_t zone = begin_zone_call("zone_unload", worker, pool);
    const bool is_valid = has_zones(pool) && zone < ZONES;
    answered("zone_unload", entreg_zone_unload(pool->real, zone_key(zone)),
             is_valid ? OK : INVALID);
    if (is_valid) {
        pool->loaded_zones &= ~(UINT64_C(1) << zone);
    }
}

static void kill_zone(struct worker *worker, struct pool *pool) {
    const uint64_t key = zone_key(begin_zone_call("zone_kill", worker, pool));
    size_t kills = 0;
    EACH_SLOT(slot, pool) {
        kills += is_member(pool, slot, key) && kill_if_alive(worker, slot->member);
    }
    CHECK_EQUAL(entreg_zone_kill(worker->real, pool->real, key), kills);
}

static void release_zone(struct worker *worker, struct pool *pool) {
    const uint64_t key = zone_key(begin_zone_call("zone_release", worker, pool));
    size_t released = 0;
    EACH_SLOT(slot, pool) {
        if (is_member(pool, slot, key)) {
            request_move(slot, ENTREG_NO_ZONE);
            released++;
        }
    }
    CHECK_EQUAL(entreg_zone_release(worker->real, pool->real, key), released);
}

static void check_pass(entreg_section section, const struct pool *pool, uint32_t zone) {
    const uint64_t key = zone_key(zone);
    size_t listed = 0;
    size_t unvisited = 0;
    EACH_SLOT(slot, pool) {
        listed += slot->member != ENTREG_NULL && slot->zone == key;
        unvisited += is_loaded(pool, zone) && is_member(pool, slot, key);
    }
    CHECK_EQUAL(entreg_zone_count(pool->real, key), listed);

    static bool visited[MOST_SLOTS];
    memset(visited, 0, pool->extent);
    for (entreg_iter iter = entreg_iterate_zone(section, pool->real, key); entreg_next(&iter);) {
        struct slot *slot = resolved_in(pool, iter.handle);
        CHECK(unvisited-- != 0 && is_member(pool, slot, key) && !visited[slot - pool->slots]);
        check_payload(pool, slot, iter.payload);
        visited[slot - pool->slots] = true;
        add_to_history(pool, iter.handle);
    }
    CHECK_EQUAL(unvisited, 0);
}

static void pass_over_zone(struct worker *worker, struct pool *pool) {
    const entreg_section section = enter(worker);
    check_pass(section, pool, begin_zone_call("zone_count and iterate_zone", worker, pool));
    leave(worker);
}

static void list_zones(struct worker *worker, struct pool *pool) {
    uint64_t keys[ZONES + 1];
    const uint32_t room = choose(count_loaded(pool) + 1);
    keys[room] = ENTREG_NO_ZONE;
    TRACE(worker, "zone_list of pool %" PRIu32 " with room for %" PRIu32, pool->config.tag, room);
    CHECK_EQUAL(entreg_zone_list(pool->real, keys, room), count_loaded(pool));
    CHECK_EQUAL(keys[room], ENTREG_NO_ZONE);
}

void audit_zones(entreg_section section, struct pool *pool) {
    if (!has_zones(pool)) {
        return;
    }
    uint64_t keys[ZONES];
    uint64_t unlisted = pool->loaded_zones;
    CHECK_EQUAL(entreg_zone_list(pool->real, keys, ZONES), count_loaded(pool));
    for (uint32_t i = 0; i < count_loaded(pool); i++) {
        uint32_t zone = 0;
        while (zone < ZONES && zone_key(zone) != keys[i]) {
            zone++;
        }
        CHECK(zone < ZONES && unlisted >> zone & 1);
        unlisted &= ~(UINT64_C(1) << zone);
        check_pass(section, pool, zone);
    }
    EACH_SLOT(slot, pool) {
        uint64_t present;
        uint64_t pending;
        entreg_zone_of(section, pool->real, handle_in(pool, slot), &present, &pending);
        CHECK_EQUAL(present, present_zone(pool, slot));
        CHECK_EQUAL(pending, pending_zone(pool, slot));
    }
}

const struct operation zone_operations[] = {{"move", move_one, 12, OK | STALE | INVALID},
                                            {"move a crowd", move_crowd, 3, 0},
                                            {"publish_into", publish_into, 5, OK | STALE | INVALID},
                                            {"zone_of", ask_zone, 2, OK | STALE | INVALID},
                                            {"zone_load", load_zone, 7, OK | FULL | INVALID},
                                            {"zone_unload", unload_zone, 3, OK | INVALID},
                                            {"zone_kill", kill_zone, 2, 0},
                                            {"zone_release", release_zone, 2, 0},
                                            {"iterate_zone", pass_over_zone, 3, 0},
                                            {"zone_list", list_zones, 1, 0},
                                            {NULL, NULL, 0, 0}};
