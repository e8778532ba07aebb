#include "bursts.h"

/* The longest churn fills and empties many blocks of a log. */
enum { SHORT_CHURN = 24, LONG_CHURN = 700, BATCH = CHURN_EXCESS - 2 };

struct goal spikes = {.name = "spikes"};
struct goal groups_read = {.name = "groups read"};
struct goal bytes_trimmed = {.name = "bytes trimmed"};

/** Only a reserved entity has columns that are not zero. */
static entreg_handle spawn_somehow(struct actor *actor, struct ledger *ledger) {
    const uint64_t nonce = random_next(&actor->random);
    if (!one_in(actor, 4)) {
        return ledger_spawn(ledger, actor->worker, nonce);
    }
    const entreg_handle handle = ledger_reserve(ledger, actor->worker, nonce);
    if (handle != ENTREG_NULL) {
        ledger_publish(ledger, actor->worker, handle);
    }
    return handle;
}

static bool replace_one(struct actor *actor, struct ledger *ledger) {
    const entreg_handle handle = spawn_somehow(actor, ledger);
    post(ledger, actor->worker, handle);
    return handle != ENTREG_NULL;
}

static bool replace_batch(struct actor *actor, struct ledger *ledger) {
    struct body bodies[BATCH];
    entreg_handle handles[BATCH];
    for (uint32_t at = 0; at < BATCH; at++) {
        bodies[at] = make_body(random_next(&actor->random));
    }
    const entreg_status status =
        entreg_spawn_many(actor->worker, ledger->pool, bodies, BATCH, handles);
    if (status != ENTREG_OK) {
        check_shortage(ledger, status);
        return false;
    }
    for (uint32_t at = 0; at < BATCH; at++) {
        record_spawn(ledger, actor->worker, handles[at]);
        post(ledger, actor->worker, handles[at]);
    }
    return true;
}

uint32_t churn(struct actor *actor, struct ledger *ledger) {
    const uint32_t most = 1 + roll(actor, one_in(actor, 32) ? LONG_CHURN : SHORT_CHURN);
    const entreg_handle handle = pick(actor, ledger);
    const entreg_section section = entreg_enter(actor->worker);
    const struct body *body = look_up(section, ledger, handle);
    ledger_kill(ledger, actor->worker, handle);
    uint32_t done = 0;
    while (done < most && (one_in(actor, 64) ? replace_batch : replace_one)(actor, ledger)) {
        done++;
    }
    maybe_yield(actor, 64);
    if (body) {
        check_entity(ledger, body, handle);
    }
    entreg_leave(section);
    recycle_somehow(actor);
    maybe_yield(actor, done < most ? 1 : 16); /* A shortage ends only when other sections do. */
    return 2 * done + 1;
}

/* ---- Passes. `seen` has a bit for each slot ---- */

static void pass_by_entities(entreg_section section, const struct ledger *ledger, uint64_t *seen) {
    uint32_t next = 0;
    for (entreg_iter it = entreg_iterate(section, ledger->pool, 0, UINT32_MAX); entreg_next(&it);) {
        const uint32_t index = entreg_handle_index(it.handle);
        CHECK(index >= next);
        next = index + 1;
        check_entity(ledger, it.payload, it.handle);
        seen[index / 64] |= UINT64_C(1) << index % 64;
    }
}

static void pass_by_groups(entreg_section section, const struct ledger *ledger, uint64_t *seen) {
    entreg_iter it = entreg_iterate(section, ledger->pool, 0, UINT32_MAX);
    uint32_t next = 0;
    uint32_t count = 0;
    for (entreg_group group; entreg_next_group(&it, &group); count++) {
        CHECK(group.first >= next && group.first % 64 == 0 && group.live != 0);
        next = group.first + 64;
        seen[group.first / 64] = group.live;
        for (uint32_t index = group.first; index < next; index++) {
            if (group.live >> index % 64 & 1) {
                /* The columns come first, so that only the group's own ordering protects them. */
                const entreg_handle stamp = read_columns(ledger, index);
                const struct body *body =
                    look_up(section, ledger, entreg_handle_at(ledger->pool, index));
                CHECK(!body || body->stamp == stamp);
            }
        }
    }
    count_toward(&groups_read, count);
}

void check_pass(struct actor *actor, const struct ledger *ledger, const entreg_handle *handles,
                uint32_t count) {
    CHECK(ledger->config.capacity <= MAX_BURST_CAPACITY);
    uint64_t seen[MAX_BURST_CAPACITY / 64] = {0};
    const entreg_section section = entreg_enter(actor->worker);
    (one_in(actor, 2) ? pass_by_entities : pass_by_groups)(section, ledger, seen);
    for (uint32_t at = 0; at < count; at++) {
        const uint32_t index = entreg_handle_index(handles[at]);
        CHECK(!look_up(section, ledger, handles[at]) || (seen[index / 64] >> index % 64 & 1));
    }
    entreg_leave(section);
}

uint32_t spike(struct actor *actor, struct ledger *ledger, uint32_t most) {
    CHECK(most <= MAX_SPIKE);
    entreg_handle handles[MAX_SPIKE];
    uint32_t count = 0;
    const entreg_section section = entreg_enter(actor->worker);
    for (const uint32_t wanted = 1 + roll(actor, most);
         count < wanted && (handles[count] = spawn_somehow(actor, ledger)) != ENTREG_NULL;) {
        count++;
    }
    entreg_leave(section);
    check_pass(actor, ledger, handles, count);
    for (uint32_t at = 0; at < count; at++) {
        ledger_kill(ledger, actor->worker, handles[at]);
    }
    recycle_somehow(actor);
    count_toward(&spikes, count > most / 2);
    return 2 * count + 1;
}

void trim(struct actor *actor, const struct ledger *ledger) {
    count_toward(&bytes_trimmed, entreg_pool_trim(actor->worker, ledger->pool));
}
