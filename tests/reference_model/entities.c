/* The life cycle: spawn, reserve, publish, cancel and kill. */
#include "model.h"

static const entreg_handle NOT_WRITTEN = UINT64_C(0x5a5a5a5a5a5a5a5a);

static bool *claims_of(struct worker *worker, const struct pool *pool) {
    return &worker->may_have_cached[pool - model.world.pools];
}

/** Free slots can be out of reach: another worker's section may have claimed them, and a collect
 *  may still be at work on those that it has finalized. */
bool slots_may_be_kept_from(const struct worker *worker, const struct pool *pool) {
    EACH_WORKER(other) {
        if (other != worker && *claims_of(other, pool)) {
            return true;
        }
    }
    return model.in_callback;
}

unsigned spawn_answers(const struct worker *worker, const struct pool *pool, uint32_t count) {
    if (pool->is_closing) {
        return INVALID;
    }
    if (pool->config.mirror) {
        return count == 0 ? OK : INVALID;
    }
    if (is_deterministic()) {
        return lane_answers(worker, pool, count);
    }
    const struct slot_counts counts = count_slots(pool);
    if (count <= counts.ordinary[FREE]) {
        return OK | (count != 0 && slots_may_be_kept_from(worker, pool) ? WAITING : 0);
    }
    if (count <= counts.ordinary[FREE] + counts.ordinary[DEAD]) {
        return WAITING;
    }
    return FULL | (model.in_callback ? WAITING : 0);
}

void follow_taking(struct worker *worker, struct pool *pool, uint32_t count, bool was_granted) {
    if (pool->config.mirror) {
        return;
    }
    if (is_deterministic()) {
        follow_lane(worker, pool, count, was_granted);
    } else if (worker->depth != 0) {
        *claims_of(worker, pool) = true;
    }
}

/** Judges a call that spawns or reserves. `pool` is NULL if the call names none. */
static bool answered_spawn(const char *call, struct pool *pool, entreg_status status,
                           unsigned allowed) {
    if (pool && (status == ENTREG_FULL || status == ENTREG_WAITING)) {
        pool->refused_spawns++;
    }
    return answered(call, status, allowed);
}

/** Judges a call that takes `count` slots of the library's choice, and starts their entities. */
static bool took_slots(const char *call, entreg_status status, struct worker *worker,
                       struct pool *pool, const entreg_handle *handles, uint32_t count,
                       enum life life) {
    follow_retirements(pool);
    const bool ok = answered_spawn(call, pool, status, spawn_answers(worker, pool, count));
    add_to_history(pool, status);
    follow_taking(worker, pool, count, ok);
    for (uint32_t i = 0; i < count; i++) {
        if (!ok) {
            CHECK_EQUAL(handles[i], ENTREG_NULL);
            continue;
        }
        if (i < 8) {
            TRACE_MORE(" %s", show(handles[i]));
        }
        CHECK(entreg_handle_index(handles[i]) >= pool->config.fixed_slots);
        struct slot *slot = issue(pool, handles[i], life);
        if (life == ALIVE) {
            check_columns(pool, slot);
            write_columns(pool, slot, (uint8_t)choose_bits());
        }
    }
    return ok;
}

#define SPAWN_AS_CASE(size)                                                                        \
    case size: {                                                                                   \
        struct payload {                                                                           \
            uint8_t bytes[size];                                                                   \
        };                                                                                         \
        return ENTREG_SPAWN_AS(struct payload, worker->real, pool->real,                           \
                               (const struct payload *)init, out);                                 \
    }

/** Spawns as a type of `size` bytes, which is one of those that choose_config gives, but not 0. */
static entreg_status spawn_as(size_t size, const struct worker *worker, const struct pool *pool,
                              const void *init, entreg_handle *out) {
    switch (size) {
        SPAWN_AS_CASE(1)
        SPAWN_AS_CASE(3)
        SPAWN_AS_CASE(5)
        SPAWN_AS_CASE(8)
        SPAWN_AS_CASE(12)
        SPAWN_AS_CASE(16)
        SPAWN_AS_CASE(27)
        SPAWN_AS_CASE(40)
        SPAWN_AS_CASE(64)
        SPAWN_AS_CASE(MOST_PAYLOAD_BYTES)
    default:
        abort();
    }
}

static void spawn_as_another_type(struct worker *worker, struct pool *pool) {
    static const size_t sizes[] = {1, 8, 16, 64};
    const size_t size = CHOOSE_OF(sizes);
    entreg_handle handle = NOT_WRITTEN;
    if (size != pool->config.payload_size) {
        TRACE(worker, "SPAWN_AS %zu bytes in pool %" PRIu32, size, pool->config.tag);
        answered("SPAWN_AS", spawn_as(size, worker, pool, NULL, &handle), INVALID);
        CHECK_EQUAL(handle, ENTREG_NULL);
    }
}

void spawn_one(struct worker *worker, struct pool *pool) {
    if (pool->config.mirror && !one_in(8)) {
        arrive_in_mirror(worker, pool);
        return;
    }
    uint8_t init[MOST_PAYLOAD_BYTES];
    const uint64_t pattern = one_in(4) ? 0 : choose_bits();
    write_pattern(init, pool->config.payload_size, pattern);
    entreg_handle handle = NOT_WRITTEN;
    const bool is_typed = one_in(2) && pool->config.payload_size != 0;
    const char *call = is_typed ? "SPAWN_AS" : "spawn";
    const void *given = pattern != 0 ? init : NULL;
    TRACE(worker, "%s in pool %" PRIu32, call, pool->config.tag);
    const entreg_status status =
        is_typed ? spawn_as(pool->config.payload_size, worker, pool, given, &handle)
                 : entreg_spawn(worker->real, pool->real, given, &handle);
    if (took_slots(call, status, worker, pool, &handle, 1, ALIVE)) {
        slot_of(handle)->entity.pattern = pattern;
    }
}

void spawn_many(struct worker *worker, struct pool *pool) {
    static uint8_t inits[MOST_BATCH * MOST_PAYLOAD_BYTES];
    entreg_handle handles[MOST_BATCH + 1];
    const size_t size = pool->config.payload_size;
    const uint32_t spare = count_slots(pool).ordinary[FREE];
    const uint32_t count = one_in(4) && spare < MOST_BATCH ? spare : choose_count(pool);
    const uint64_t pattern = one_in(4) ? 0 : choose_bits();
    for (uint32_t i = 0; i <= count; i++) {
        write_pattern(inits + i * size, size, pattern * (i + 1));
        handles[i] = NOT_WRITTEN;
    }
    TRACE(worker, "spawn_many %" PRIu32 " in pool %" PRIu32, count, pool->config.tag);
    const entreg_status status =
        entreg_spawn_many(worker->real, pool->real, pattern != 0 ? inits : NULL, count, handles);
    CHECK_EQUAL(handles[count], NOT_WRITTEN);
    if (took_slots("spawn_many", status, worker, pool, handles, count, ALIVE)) {
        for (uint32_t i = 0; i < count; i++) {
            slot_of(handles[i])->entity.pattern = pattern * (i + 1);
        }
    }
}

/** Checks that a new reservation's payload is zeroed, and writes to it. */
static void fill_in(const struct pool *pool, struct slot *slot, void *payload) {
    check_payload(pool, slot, payload);
    if (slot) {
        overwrite(pool, slot, payload);
    }
}

static void reserve(struct worker *worker, struct pool *pool) {
    entreg_handle handle = NOT_WRITTEN;
    void *payload = &handle;
    TRACE(worker, "reserve in pool %" PRIu32, pool->config.tag);
    const entreg_status status = entreg_reserve(worker->real, pool->real, &handle, &payload);
    took_slots("reserve", status, worker, pool, &handle, 1, RESERVED);
    fill_in(pool, slot_of(handle), payload);
}

static unsigned chosen_slot_answers(const struct worker *worker, const struct pool *pool,
                                    uint32_t index) {
    static const unsigned answers[LIVES] = {[FREE] = OK,    [RESERVED] = BUSY, [ALIVE] = BUSY,
                                            [DYING] = BUSY, [DEAD] = WAITING,  [RETIRED] = FULL};
    const bool is_fixed = index < pool->config.fixed_slots;
    if (index >= pool->config.capacity ||
        (is_deterministic() && !is_fixed && !pool->config.mirror)) {
        return INVALID;
    }
    const enum life life = pool->slots[index].life;
    const bool may_wait = life == FREE && !is_fixed && slots_may_be_kept_from(worker, pool);
    const unsigned usual = life == FREE && pool->config.mirror
                               ? mirror_answers(pool, &pool->slots[index])
                               : answers[life];
    return usual | (may_wait ? WAITING : 0);
}

static uint32_t choose_index(const struct pool *pool) {
    const uint32_t bounds[] = {pool->config.fixed_slots, pool->extent,
                               one_in(16) ? pool->config.capacity : usual_slots(pool)};
    return choose(CHOOSE_OF(bounds) + 1);
}

static void reserve_at(struct worker *worker, struct pool *pool) {
    const uint32_t index = one_in(32) ? UINT32_MAX : choose_index(pool);
    entreg_handle handle = NOT_WRITTEN;
    void *payload = &handle;
    TRACE(worker, "reserve_at %" PRIu32 " in pool %" PRIu32, index, pool->config.tag);
    const entreg_status status =
        entreg_reserve_at(worker->real, pool->real, index, &handle, &payload);
    follow_retirements(pool);
    if (answered_spawn("reserve_at", pool, status,
                       pool->config.mirror ? INVALID : chosen_slot_answers(worker, pool, index))) {
        TRACE_MORE(" %s", show(handle));
        CHECK_EQUAL(entreg_handle_index(handle), index);
        fill_in(pool, issue(pool, handle, RESERVED), payload);
    } else {
        CHECK(handle == ENTREG_NULL && !payload);
    }
}

static unsigned exact_answers(const struct worker *worker, entreg_handle handle) {
    const struct pool *pool = pool_of(handle);
    const uint32_t index = entreg_handle_index(handle);
    const uint64_t generation = handle >> 36;
    if (!pool || index >= pool->config.capacity || generation > last_generation(&pool->config) ||
        (is_deterministic() && index >= pool->config.fixed_slots && !pool->config.mirror)) {
        return INVALID;
    }
    if (pool->config.mirror) {
        return generation == 0 || pool->is_closing ? INVALID
                                                   : chosen_slot_answers(worker, pool, index);
    }
    if (generation <= pool->spent_before) { /* both reasons hold */
        return STALE | INVALID;
    }
    return generation <= pool->slots[index].generation ? STALE
                                                       : chosen_slot_answers(worker, pool, index);
}

bool reserve_handle(struct worker *worker, entreg_handle handle) {
    void *payload = &payload;
    TRACE(worker, "reserve_exact %s", show(handle));
    const bool ok = answered_spawn("reserve_exact", pool_of(handle),
                                   entreg_reserve_exact(worker->real, handle, &payload),
                                   exact_answers(worker, handle));
    CHECK(ok == (payload != NULL));
    if (ok) {
        fill_in(pool_of(handle), issue_exactly(pool_of(handle), handle, RESERVED), payload);
    }
    return ok;
}

static void reserve_exact(struct worker *worker, struct pool *pool) {
    const uint32_t index = choose_index(pool) % pool->config.capacity;
    const uint32_t generation =
        one_in(8) ? last_generation(&pool->config) : pool->slots[index].generation + choose(4);
    const entreg_handle handle =
        one_in(8) ? choose_handle(pool, FREE) : make_handle(pool->config.tag, index, generation);
    reserve_handle(worker, handle);
}

/** Makes a call that needs its entity in one state, and gives the slot if it was. */
static struct slot *change(const char *name, entreg_status (*call)(entreg_worker *, entreg_handle),
                           const struct worker *worker, entreg_handle handle, enum life needed) {
    struct slot *slot = slot_if(handle, needed);
    TRACE(worker, "%s %s", name, show(handle));
    answered(name, call(worker->real, handle), slot ? OK : STALE);
    return slot;
}

static void publish(struct worker *worker, entreg_handle handle) {
    struct slot *slot = change("publish", entreg_publish, worker, handle, RESERVED);
    if (slot) {
        slot->life = ALIVE;
    }
}

static void publish_at_tick(struct worker *worker, entreg_handle handle) {
    struct slot *slot = change("publish_at_tick", entreg_publish_at_tick, worker, handle, RESERVED);
    if (slot) {
        slot->entity.publishes_at_tick = true;
    }
}

static void follow_cancel(entreg_handle handle, struct slot *slot) {
    if (slot && slot->entity.was_loaded && pool_of(handle)->config.finalize) {
        /* It was never published, so it leaves no corpse and is in no journal. */
        mark_dead(pool_of(handle), slot, NULL);
        slot->entity.is_corpse = false;
        slot->entity.birth_was_listed = slot->entity.death_was_listed = true;
    } else if (slot) {
        release_slot(pool_of(handle), slot);
    }
}

static void cancel(struct worker *worker, entreg_handle handle) {
    follow_cancel(handle, change("cancel", entreg_cancel, worker, handle, RESERVED));
}

void end_reservation(struct worker *worker, entreg_handle handle) {
    static void (*const ends[])(struct worker *, entreg_handle) = {publish, publish, publish,
                                                                   publish_at_tick, cancel};
    CHOOSE_OF(ends)(worker, handle);
}

static void publish_one(struct worker *worker, struct pool *pool) {
    publish(worker, choose_handle(pool, RESERVED));
}

static void publish_one_at_tick(struct worker *worker, struct pool *pool) {
    publish_at_tick(worker, choose_handle(pool, RESERVED));
}

static void cancel_one(struct worker *worker, struct pool *pool) {
    cancel(worker, choose_handle(pool, RESERVED));
}

void cancel_all(struct worker *worker, struct pool *pool) {
    TRACE(worker, "pool_cancel_all %" PRIu32, pool->config.tag);
    const size_t cancelled = entreg_pool_cancel_all(worker->real, pool->real);
    size_t expected = 0;
    EACH_SLOT(slot, pool) {
        if (slot->life == RESERVED && !slot->entity.publishes_at_tick) {
            follow_cancel(handle_in(pool, slot), slot);
            expected++;
        }
    }
    CHECK_EQUAL(cancelled, expected);
}

void kill_handle(struct worker *worker, entreg_handle handle) {
    change("kill", entreg_kill, worker, handle, ALIVE);
    kill_if_alive(worker, handle);
}

void kill_one(struct worker *worker, struct pool *pool) {
    const entreg_handle handle = choose_handle(pool, ALIVE);
    const struct pool *owner = pool_of(handle);
    if (!owner || !owner->is_closing) {
        kill_handle(worker, handle);
    }
}

static void kill_at_tick(struct worker *worker, struct pool *pool) {
    const entreg_handle handle = choose_handle(pool, ALIVE);
    struct slot *slot = change("kill_at_tick", entreg_kill_at_tick, worker, handle, ALIVE);
    if (slot) {
        slot->life = DYING;
    }
}

static void kill_many(struct worker *worker, struct pool *pool) {
    entreg_handle handles[MOST_BATCH];
    uint32_t won[MOST_BATCH];
    const bool wants_places = !one_in(4);
    TRACE(worker, "kill_many");
    const uint32_t count = choose_handles(pool, handles);
    const size_t kills = entreg_kill_many(worker->real, handles, count, wants_places ? won : NULL);
    size_t expected = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (kill_if_alive(worker, handles[i])) {
            CHECK(expected < kills && (!wants_places || won[expected] == i));
            expected++;
        }
    }
    CHECK_EQUAL(kills, expected);
}

static void clear_pool(struct worker *worker, struct pool *pool) {
    TRACE(worker, "pool_clear %" PRIu32, pool->config.tag);
    answered("pool_clear", entreg_pool_clear(worker->real, pool->real), OK);
    EACH_SLOT(slot, pool) {
        if (resolves(slot)) {
            mark_dead(pool, slot, worker);
        }
    }
}

const struct operation entity_operations[] = {
    {"spawn", spawn_one, 36, OK | FULL | WAITING | INVALID},
    {"SPAWN_AS", spawn_as_another_type, 2, OK | FULL | WAITING | INVALID},
    {"spawn_many", spawn_many, 14, OK | FULL | WAITING | INVALID},
    {"reserve", reserve, 8, OK | FULL | WAITING | INVALID},
    {"reserve_at", reserve_at, 6, OK | FULL | WAITING | BUSY | INVALID},
    {"reserve_exact", reserve_exact, 4, OK | STALE | WAITING | BUSY | INVALID},
    {"publish", publish_one, 10, OK | STALE},
    {"publish_at_tick", publish_one_at_tick, 6, OK | STALE},
    {"cancel", cancel_one, 5, OK | STALE},
    {"pool_cancel_all", cancel_all, 1, 0},
    {"kill", kill_one, 28, OK | STALE},
    {"kill_at_tick", kill_at_tick, 8, OK | STALE},
    {"kill_many", kill_many, 6, 0},
    {"pool_clear", clear_pool, 2, OK},
    {NULL, NULL, 0, 0}};
