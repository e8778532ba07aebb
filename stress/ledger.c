#include "ledger.h"

#include <stdlib.h>
#include <string.h>

#define POISON UINT64_C(0xdeaddeaddeaddead)

struct slot_entry {
    /* The newest generations. Plain, since the library must order all of a slot's owners. */
    uint32_t reserved, finalized;
    shared64 killed; /* the handle */
};

static struct slot_entry *entry_of(const struct ledger *ledger, entreg_handle handle) {
    CHECK(entreg_handle_index(handle) < ledger->config.capacity);
    return &ledger->slots[entreg_handle_index(handle)];
}

/* ---- Payloads ---- */

struct body make_body(uint64_t nonce) {
    return (struct body){.nonce = nonce, .seal = {~nonce, random_mix(nonce)}};
}

void check_body(const struct body *body, entreg_handle handle) {
    CHECK(body->seal[0] != POISON);
    CHECK(body->seal[0] == ~body->nonce && body->seal[1] == random_mix(body->nonce));
    const entreg_handle owner = load(&body->handle);
    CHECK(owner == handle || owner == ENTREG_NULL);
}

/* An echo repeats the stamp. Its size divides no page, and is no multiple of a word. */
struct echo {
    uint32_t parts[3];
};

const entreg_column ledger_columns[LEDGER_COLUMNS] = {
    [STAMPS] = {.name = "stamps", .size = sizeof(entreg_handle)},
    [ECHOES] = {.name = "echoes", .size = sizeof(struct echo)},
};

static struct echo echo_of(entreg_handle stamp) {
    return (struct echo){{(uint32_t)stamp, (uint32_t)(stamp >> 32), (uint32_t)random_mix(stamp)}};
}

static entreg_handle *stamp_at(const struct ledger *ledger, uint32_t index) {
    return (entreg_handle *)entreg_column_data(ledger->pool, STAMPS) + index;
}

static struct echo *echo_at(const struct ledger *ledger, uint32_t index) {
    return (struct echo *)entreg_column_data(ledger->pool, ECHOES) + index;
}

entreg_handle read_columns(const struct ledger *ledger, uint32_t index) {
    if (ledger->config.column_count == 0) {
        return ENTREG_NULL;
    }
    const entreg_handle stamp = *stamp_at(ledger, index);
    const struct echo echo = echo_of(stamp);
    CHECK(stamp == ENTREG_NULL || entreg_handle_index(stamp) == index);
    CHECK(memcmp(echo_at(ledger, index), &echo, sizeof echo) == 0);
    return stamp;
}

void check_entity(const struct ledger *ledger, const struct body *body, entreg_handle handle) {
    check_body(body, handle);
    CHECK(read_columns(ledger, entreg_handle_index(handle)) == body->stamp);
}

struct body *look_up(entreg_section section, const struct ledger *ledger, entreg_handle handle) {
    struct body *body = entreg_resolve(section, ledger->pool, handle);
    if (body) {
        check_entity(ledger, body, handle);
    }
    return body;
}

/* ---- Recording ---- */

void check_shortage(const struct ledger *ledger, entreg_status status) {
    CHECK(is_shortage(status));
    CHECK(status != ENTREG_FULL || !ledger->never_full);
}

void record_publish(struct ledger *ledger, entreg_handle handle) {
    if (!ledger->config.finalize) {
        count_toward(&recycled_in_race, is_racing() && entreg_handle_generation(handle) > 1);
    }
    add(&ledger->published, 1);
    add(&ledger->unfinalized_sum, random_mix(handle));
}

void record_spawn(struct ledger *ledger, entreg_worker *worker, entreg_handle handle) {
    CHECK(entreg_handle_index(handle) >= ledger->config.fixed_slots);
    record_publish(ledger, handle);
    const entreg_section section = entreg_enter(worker);
    struct body *body = look_up(section, ledger, handle);
    if (body) {
        store(&body->handle, handle);
    }
    entreg_leave(section);
}

void record_reserve(struct ledger *ledger, entreg_handle handle, struct body *body,
                    uint64_t nonce) {
    struct slot_entry *entry = entry_of(ledger, handle);
    const uint32_t generation = entreg_handle_generation(handle);
    CHECK(generation > entry->reserved && generation > entry->finalized);
    entry->reserved = generation;

    CHECK(body->nonce == 0 && body->seal[0] == 0 && load(&body->handle) == ENTREG_NULL);
    const struct body fresh = make_body(nonce);
    memcpy(body, &fresh, sizeof fresh);
    store(&body->handle, handle);
    if (ledger->config.column_count != 0) {
        const uint32_t index = entreg_handle_index(handle);
        CHECK(read_columns(ledger, index) == ENTREG_NULL);
        body->stamp = *stamp_at(ledger, index) = handle;
        *echo_at(ledger, index) = echo_of(handle);
    }
}

void record_import(struct ledger *ledger, entreg_handle saved, entreg_handle imported) {
    struct body *body = entreg_reserved_payload(ledger->pool, imported);
    CHECK(body && load(&body->handle) == saved);
    check_body(body, saved);
    if (ledger->config.column_count != 0) {
        const uint32_t index = entreg_handle_index(imported);
        const struct echo echo = echo_of(saved);
        CHECK(*stamp_at(ledger, index) == saved);
        CHECK(memcmp(echo_at(ledger, index), &echo, sizeof echo) == 0);
        *stamp_at(ledger, index) = ENTREG_NULL;
        *echo_at(ledger, index) = echo_of(ENTREG_NULL);
    }
    memset(body, 0, sizeof *body);
    record_reserve(ledger, imported, body, random_mix(imported));
    body->note = PRIVATE_NOTE;
}

bool record_kill(struct ledger *ledger, entreg_handle handle, entreg_status status) {
    CHECK(status == ENTREG_OK || status == ENTREG_STALE);
    if (status == ENTREG_OK) {
        CHECK(swap(&entry_of(ledger, handle)->killed, handle) != handle);
        add(&ledger->killed, 1);
    }
    return status == ENTREG_OK;
}

static void finalize(entreg_worker *worker, entreg_handle handle, void *payload, void *context) {
    struct ledger *ledger = context;
    struct body *body = payload;
    check_entity(ledger, body, handle);

    struct slot_entry *entry = entry_of(ledger, handle);
    const uint32_t generation = entreg_handle_generation(handle);
    CHECK(generation >= entry->reserved && generation > entry->finalized);
    entry->finalized = generation;

    if (ledger->on_finalize && !ledger->closing) {
        ledger->on_finalize(ledger, worker, handle, body);
    }
    body->seal[0] = body->seal[1] = body->note = POISON;
    add(&ledger->finalized, 1);
    add(&ledger->unfinalized_sum, 0 - random_mix(handle));
    count_toward(&recycled_in_race, is_racing());
}

/* ---- Recorded calls ---- */

entreg_handle ledger_spawn(struct ledger *ledger, entreg_worker *worker, uint64_t nonce) {
    const struct body body = make_body(nonce);
    entreg_handle handle;
    const entreg_status status =
        nonce % 2 == 0 ? entreg_spawn(worker, ledger->pool, &body, &handle)
                       : ENTREG_SPAWN_AS(struct body, worker, ledger->pool, &body, &handle);
    if (status == ENTREG_OK) {
        record_spawn(ledger, worker, handle);
    } else {
        check_shortage(ledger, status);
        CHECK(handle == ENTREG_NULL);
    }
    return handle;
}

static entreg_handle reserve(struct ledger *ledger, entreg_worker *worker, uint64_t nonce,
                             uint64_t note) {
    entreg_handle handle;
    void *body;
    const entreg_status status = entreg_reserve(worker, ledger->pool, &handle, &body);
    if (status == ENTREG_OK) {
        CHECK(entreg_handle_index(handle) >= ledger->config.fixed_slots);
        record_reserve(ledger, handle, body, nonce);
        ((struct body *)body)->note = note;
    } else {
        check_shortage(ledger, status);
        CHECK(handle == ENTREG_NULL);
    }
    return handle;
}

entreg_handle ledger_reserve(struct ledger *ledger, entreg_worker *worker, uint64_t nonce) {
    return reserve(ledger, worker, nonce, 0);
}

entreg_handle ledger_reserve_private(struct ledger *ledger, entreg_worker *worker, uint64_t nonce) {
    return reserve(ledger, worker, nonce, PRIVATE_NOTE);
}

void ledger_publish(struct ledger *ledger, entreg_worker *worker, entreg_handle handle) {
    CHECK_OK(entreg_publish(worker, handle));
    record_publish(ledger, handle);
}

bool ledger_kill(struct ledger *ledger, entreg_worker *worker, entreg_handle handle) {
    return record_kill(ledger, handle, entreg_kill(worker, handle));
}

/* ---- The board ---- */

void post(struct ledger *ledger, entreg_worker *worker, entreg_handle handle) {
    if (handle != ENTREG_NULL) {
        shared64 *place = &ledger->board[random_mix(handle) % ledger->board_size];
        ledger_kill(ledger, worker, swap(place, handle));
    }
}

entreg_handle post_new(struct actor *actor, struct ledger *ledger) {
    const entreg_handle handle = ledger_spawn(ledger, actor->worker, random_next(&actor->random));
    post(ledger, actor->worker, handle);
    return handle;
}

entreg_handle pick(struct actor *actor, const struct ledger *ledger) {
    return load(&ledger->board[roll(actor, ledger->board_size)]);
}

/* ---- Opening, auditing and closing ---- */

struct ledger *ledger_open_plain(entreg_registry *registry, entreg_pool_config config) {
    struct ledger *ledger = calloc(1, sizeof *ledger);
    CHECK(ledger);
    config.payload_size = sizeof(struct body);
    config.context = ledger;
    ledger->config = config;
    ledger->board_size = config.capacity / 4;
    ledger->board = calloc(config.capacity, sizeof *ledger->board);
    ledger->slots = calloc(config.capacity, sizeof *ledger->slots);
    CHECK(ledger->board && ledger->slots);
    CHECK_OK(entreg_pool_create(registry, &config, &ledger->pool));
    return ledger;
}

struct ledger *ledger_open(entreg_registry *registry, entreg_pool_config config) {
    config.finalize = finalize;
    return ledger_open_plain(registry, config);
}

entreg_pool_stats stats_of(const struct ledger *ledger) {
    entreg_pool_stats stats;
    CHECK_OK(entreg_pool_get_stats(ledger->pool, &stats));
    return stats;
}

void ledger_audit(struct actor *host, const struct ledger *ledger) {
    validate(host);
    uint64_t alive = 0;
    const entreg_section section = entreg_enter(host->worker);
    for (entreg_iter it = entreg_iterate(section, ledger->pool, 0, UINT32_MAX); entreg_next(&it);) {
        check_entity(ledger, it.payload, it.handle);
        CHECK(entreg_is_alive(ledger->pool, it.handle));
        alive++;
    }
    entreg_leave(section);

    const entreg_pool_stats stats = stats_of(ledger);
    CHECK(stats.reserved == 0 && stats.holds == 0 && stats.held == 0 && stats.pool_holds == 0);
    CHECK(!ledger->config.finalize ||
          load(&ledger->published) == alive + stats.waiting + load(&ledger->finalized));
    const uint64_t dead = load(&ledger->published) - alive;
    const bool unrecorded = load(&ledger->cleared) || ledger->config.parents;
    CHECK(unrecorded ? dead >= load(&ledger->killed) : dead == load(&ledger->killed));
}

static entreg_status tick_and_drain(entreg_worker *worker, entreg_pool *pool) {
    CHECK_OK(entreg_tick(worker, 0));
    return entreg_drain(worker, pool);
}

void ledger_drain(struct actor *host, const struct ledger *ledger) {
    retry_while_waiting(host, ledger->config.journal ? tick_and_drain : entreg_drain, ledger->pool);
    CHECK(stats_of(ledger).waiting == 0);
    validate(host);
}

static void fill(struct actor *host, struct ledger *ledger) {
    const entreg_pool_stats stats = stats_of(ledger);
    for (uint32_t left = stats.free - stats.free_fixed; left != 0; left--) {
        CHECK(ledger_spawn(ledger, host->worker, left) != ENTREG_NULL);
    }
    CHECK(entreg_spawn(host->worker, ledger->pool, NULL, NULL) == ENTREG_FULL);
}

void ledger_close(struct actor *host, struct ledger *ledger) {
    ledger_audit(host, ledger);
    if (!ledger->config.on_claim) { /* a deterministic pool has no drain, and spawns by quota */
        ledger_drain(host, ledger);
        fill(host, ledger);
    }
    ledger->closing = true;
    CHECK_OK(entreg_pool_destroy(ledger->pool));
    if (ledger->config.finalize) {
        CHECK(load(&ledger->finalized) == load(&ledger->published));
        CHECK(load(&ledger->unfinalized_sum) == 0);
    }
    free(ledger->slots);
    free(ledger->board);
    free(ledger);
}
