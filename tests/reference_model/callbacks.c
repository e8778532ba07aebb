/* Finalizers, on_claim and the snapshot hooks. Each checks that it may be called now, and the
 * first two go on to call the library themselves. */
#include "model.h"

bool any_pool_lacks_finalizer(void) {
    EACH_POOL(pool) {
        if (!pool->config.finalize) {
            return true;
        }
    }
    return false;
}

static bool is_handed_over(const struct slot *slot) {
    return slot->life == RESERVED && (slot->entity.publishes_at_tick || slot->entity.was_loaded);
}

void check_finalized(const struct pool *pool) {
    const struct slot_counts counts = count_slots(pool);
    CHECK(!pool->config.finalize || counts.all[ALIVE] + counts.all[DYING] + counts.all[DEAD] == 0);
    EACH_SLOT(slot, pool) {
        CHECK(!pool->config.finalize || !is_handed_over(slot));
    }
}

static void make_forbidden_calls(const struct worker *worker, const struct pool *pool) {
    size_t size;
    TRACE(worker, "collect, tick, advance, drain, save, restore, detach, pool_destroy, "
                  "pool_set_callbacks");
    CHECK_EQUAL(entreg_collect(worker->real, SIZE_MAX), 0);
    answered("tick", entreg_tick(worker->real, 1), INVALID);
    answered("advance", entreg_advance(worker->real, 1), INVALID);
    answered("drain", entreg_drain(worker->real, NULL), INVALID);
    answered("save", entreg_save(worker->real, NULL, 0, &size, NULL), INVALID | BUSY);
    answered("restore", entreg_restore(worker->real, "", 1, NULL), INVALID | BUSY);
    answered("detach", entreg_detach(worker->real), BUSY);
    answered("pool_destroy", entreg_pool_destroy(pool->real), BUSY);
    answered("pool_set_callbacks", entreg_pool_set_callbacks(pool->real, &pool->config), BUSY);
}

static void act(struct worker *worker, struct pool *own) {
    struct pool *pool = choose_pool();
    pool = pool->is_closing ? own : pool; /* the other may be gone already */
    const uint32_t action = choose(16);
    if (action == 15) {
        make_forbidden_calls(worker, own);
    } else if (action == 10 || action == 11) {
        claim_one(worker, pool);
    } else if (action == 9 && pool->config.parents) {
        set_one_parent(worker, pool);
    } else if (action >= 12 && (is_deterministic() || !any_pool_lacks_finalizer())) {
        const bool enters = one_in(2);
        if (enters) {
            enter(worker);
        }
        (action == 12 ? spawn_one : kill_one)(worker, pool);
        if (enters) {
            leave(worker);
        }
    }
}

/** Runs a callback's own calls, on the caller's worker or on the one that a destroy lends. */
static void act_in_callback(entreg_worker *real, struct pool *pool) {
    struct worker lent = {.real = real, .name = "w*"};
    struct worker *worker = &lent;
    EACH_WORKER(attached) {
        worker = attached->real == real ? attached : worker;
    }
    CHECK(worker != &lent || pool->is_closing);
    const uint32_t lane = worker->lane;
    worker->lane = 0;
    model.in_callback = true;
    if (!model.focus || pool == model.focus) {
        act(worker, pool);
    }
    model.in_callback = false;
    worker->lane = lane;
}

static void finalize(entreg_worker *worker, entreg_handle handle, void *payload) {
    TRACE(NULL, "  finalize %s", show(handle));
    struct pool *pool = pool_of(handle);
    struct slot *slot = slot_of(handle);
    CHECK(!model.in_callback && pool && slot);
    if (pool->is_closing) {
        CHECK(resolves(slot) || slot->life == DEAD || is_handed_over(slot));
    } else {
        catch_up_with_delays();
        CHECK(slot->life == DEAD && !slot->entity.is_corpse);
        CHECK(!is_deterministic() || slot->entity.is_due);
    }
    CHECK(!is_watched(&slot->entity));
    CHECK(!is_held(&slot->entity));
    check_payload(pool, slot, payload);
    memset(payload, 0xdd, pool->config.payload_size);
    write_columns(pool, slot, 0xdd);
    add_to_history(pool, handle);
    model.finalized++;
    act_in_callback(worker, pool);
    release_slot(pool, slot);
}

static void on_claim(entreg_worker *worker, entreg_handle handle, void *payload, uint64_t claim) {
    TRACE(NULL, "  on_claim %s with %" PRIu64, show(handle), claim);
    catch_up_with_requests();
    struct pool *pool = pool_of(handle);
    struct slot *slot = slot_if(handle, ALIVE);
    CHECK(pool && slot && slot->entity.has_closed_claim);
    CHECK_EQUAL(claim, slot->entity.closed_claim);
    CHECK_EQUAL(entreg_state_of(model.registry, handle), ENTREG_STATE_DEAD);
    check_payload(pool, slot, payload);
    mark_dead(pool, slot, NULL);
    add_to_history(pool, handle);
    act_in_callback(worker, pool);
}

/* A payload's saved form is its bytes inverted, and padding of a length that varies. */

static void invert(void *to, const void *from, size_t size) {
    for (size_t i = 0; i < size; i++) {
        ((uint8_t *)to)[i] = (uint8_t) ~((const uint8_t *)from)[i];
    }
}

size_t encode_payload(entreg_handle handle, const void *payload, size_t size, void *bytes,
                      size_t room) {
    const size_t needed = size + entreg_handle_index(handle) % 3;
    if (needed != 0 && needed <= room) {
        memset(bytes, 0, needed);
        invert(bytes, payload, size);
    }
    return needed;
}

void fill_zeroed_payload(void *payload, size_t size, const void *from) {
    static const uint8_t zeroes[MOST_PAYLOAD_BYTES];
    CHECK(memcmp(payload, zeroes, size) == 0);
    memcpy(payload, from, size);
}

void decode_payload(void *payload, size_t size, const void *bytes) {
    fill_zeroed_payload(payload, size, bytes);
    invert(payload, payload, size);
}

static size_t save(entreg_handle handle, const void *payload, void *bytes, size_t room) {
    const struct pool *pool = pool_of(handle);
    struct slot *slot = slot_of(handle);
    CHECK(pool && slot && (resolves(slot) || slot->life == DEAD || is_handed_over(slot)));
    check_payload(pool, slot, payload);
    return encode_payload(handle, payload, pool->config.payload_size, bytes, room);
}

static bool check(entreg_handle handle, const void *bytes, size_t size) {
    CHECK(bytes && pool_of(handle));
    CHECK_EQUAL(size, encode_payload(handle, NULL, pool_of(handle)->config.payload_size, NULL, 0));
    return true;
}

static void load(entreg_handle handle, void *payload, const void *bytes, size_t size) {
    const size_t payload_size = pool_of(handle)->config.payload_size;
    /* An import gives the new handle, but the padding is that of the saved one. */
    CHECK(model.in_import ? size - payload_size < 3 : check(handle, bytes, size));
    decode_payload(payload, payload_size, bytes);
}

/* The callbacks come in two builds, as in a game that reloads its code. Each build has its own
 * functions and context, and checks that it is the pool's present one. */

static char contexts[2];

static void check_build(size_t build, entreg_handle handle, const void *context) {
    const struct pool *pool = pool_of(handle);
    CHECK(context == &contexts[build] && pool && pool->config.context == context);
}

#define DEFINE_BUILD(n)                                                                            \
    static void finalize_##n(entreg_worker *worker, entreg_handle handle, void *payload,           \
                             void *context) {                                                      \
        check_build(n, handle, context);                                                           \
        finalize(worker, handle, payload);                                                         \
    }                                                                                              \
    static void on_claim_##n(entreg_worker *worker, entreg_handle handle, void *payload,           \
                             uint64_t claim, void *context) {                                      \
        check_build(n, handle, context);                                                           \
        on_claim(worker, handle, payload, claim);                                                  \
    }                                                                                              \
    static size_t save_##n(entreg_handle handle, const void *payload, void *bytes, size_t room,    \
                           void *context) {                                                        \
        check_build(n, handle, context);                                                           \
        return save(handle, payload, bytes, room);                                                 \
    }                                                                                              \
    static bool check_##n(entreg_handle handle, const void *bytes, size_t size, void *context) {   \
        check_build(n, handle, context);                                                           \
        return check(handle, bytes, size);                                                         \
    }                                                                                              \
    static void load_##n(entreg_handle handle, void *payload, const void *bytes, size_t size,      \
                         void *context) {                                                          \
        check_build(n, handle, context);                                                           \
        load(handle, payload, bytes, size);                                                        \
    }                                                                                              \
    static void copy_##n(entreg_handle handle, void *to, const void *from, void *context) {        \
        check_build(n, handle, context);                                                           \
        fill_zeroed_payload(to, pool_of(handle)->config.payload_size, from);                       \
    }                                                                                              \
    static const entreg_pool_config build_##n = {.finalize = finalize_##n,                         \
                                                 .on_claim = on_claim_##n,                         \
                                                 .save = save_##n,                                 \
                                                 .check = check_##n,                               \
                                                 .load = load_##n,                                 \
                                                 .copy = copy_##n,                                 \
                                                 .context = &contexts[n]}

DEFINE_BUILD(0);
DEFINE_BUILD(1);

enum callback { FINALIZE = 1, ON_CLAIM = 2, SAVE = 4, CHECK_HOOK = 8, LOAD = 16, COPY = 32 };
enum { CALLBACKS = 6 };

static unsigned callbacks_in(const entreg_pool_config *config) {
    return (config->finalize ? FINALIZE : 0U) | (config->on_claim ? ON_CLAIM : 0U) |
           (config->save ? SAVE : 0U) | (config->check ? CHECK_HOOK : 0U) |
           (config->load ? LOAD : 0U) | (config->copy ? COPY : 0U);
}

static void take_callbacks(entreg_pool_config *config, const entreg_pool_config *build,
                           unsigned wanted) {
    config->finalize = wanted & FINALIZE ? build->finalize : NULL;
    config->on_claim = wanted & ON_CLAIM ? build->on_claim : NULL;
    config->save = wanted & SAVE ? build->save : NULL;
    config->check = wanted & CHECK_HOOK ? build->check : NULL;
    config->load = wanted & LOAD ? build->load : NULL;
    config->copy = wanted & COPY ? build->copy : NULL;
    config->context = build->context;
}

void choose_callbacks(entreg_pool_config *config, bool avoids_finalizer) {
    /* With liburcu's latency, nothing but a finalizer shows what has been recycled. */
    const bool needs_finalizer = !grace_is_prompt() && !is_deterministic();
    unsigned wanted = needs_finalizer || (!avoids_finalizer && !one_in(12)) ? FINALIZE : 0U;
    wanted |= is_deterministic() && !one_in(4) ? ON_CLAIM : 0U;
    if (one_in(3)) {
        wanted |= SAVE | LOAD | (one_in(2) ? CHECK_HOOK : 0U);
    } else {
        config->self_contained = wanted & FINALIZE && !one_in(12);
    }
    wanted |= one_in(4) != (wanted & FINALIZE && !config->self_contained) ? COPY : 0U;
    take_callbacks(config, &build_0, wanted);
}

static void set_callbacks(struct worker *worker, struct pool *pool) {
    (void)worker;
    const entreg_pool_config *build = one_in(2) ? &build_0 : &build_1;
    const unsigned changed = one_in(3) ? 1U << choose(CALLBACKS) : 0;
    const unsigned wanted = callbacks_in(&pool->config) ^ changed;
    entreg_pool_config config = {.capacity = UINT32_MAX}; /* a field that the call must ignore */
    take_callbacks(&config, build, wanted);
    config.columns = pool->config.columns; /* for their upgrade hooks */
    config.column_count = pool->config.column_count;
    TRACE(NULL, "pool_set_callbacks %#x of build %d in pool %" PRIu32, wanted, build == &build_1,
          pool->config.tag);
    if (answered("pool_set_callbacks", entreg_pool_set_callbacks(pool->real, &config),
                 changed != 0 ? INVALID : OK)) {
        take_callbacks(&pool->config, build, wanted);
    }
}

const struct operation callback_operations[] = {
    {"pool_set_callbacks", set_callbacks, 2, OK | BUSY | INVALID}, {NULL, NULL, 0, 0}};
