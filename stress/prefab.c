#include "prefab.h"

struct prefab {
    uint32_t count;
    struct part {
        struct ledger *ledger;
        entreg_handle handle, parent;
        uint64_t zone;
    } parts[MAX_PREFAB]; /* parents come before their children */
    void *snapshot;
    size_t size;
};

struct goal imports_published = {.name = "imports published"};
struct goal imports_cancelled = {.name = "imports cancelled"};
struct goal imports_refused = {.name = "imports refused"};

struct prefab *prefab_open(struct actor *host, struct ledger *const *ledgers, uint32_t pools,
                           uint32_t count) {
    struct prefab *prefab = calloc(1, sizeof *prefab);
    CHECK(prefab && count <= MAX_PREFAB);
    prefab->count = count;
    entreg_handle youngest = ENTREG_NULL;
    for (uint32_t at = 0; at < count; at++) {
        struct ledger *ledger = ledgers[at % pools];
        struct part *part = &prefab->parts[at];
        *part = (struct part){ledger, ledger_reserve(ledger, host->worker, at), ENTREG_NULL,
                              ENTREG_NO_ZONE};
        ledger_publish(ledger, host->worker, part->handle);
        if (ledger->config.max_loaded_zones != 0) {
            part->zone = roll(host, PREFAB_ZONES);
            CHECK_OK(entreg_move(host->worker, part->handle, part->zone));
        }
        if (ledger->config.parents) {
            part->parent = youngest;
            youngest = part->handle;
            CHECK_OK(entreg_set_parent(host->worker, part->handle, part->parent));
        }
    }
    tick_in_turn(host);
    end_turn();
    CHECK(entreg_save(host->worker, NULL, 0, &prefab->size, NULL) == ENTREG_FULL);
    prefab->snapshot = malloc(prefab->size);
    CHECK(prefab->snapshot);
    CHECK_OK(entreg_save(host->worker, prefab->snapshot, prefab->size, &prefab->size, NULL));
    for (uint32_t at = 0; at < count; at++) {
        CHECK(ledger_kill(prefab->parts[at].ledger, host->worker, prefab->parts[at].handle));
    }
    return prefab;
}

void prefab_close(struct prefab *prefab) {
    free(prefab->snapshot);
    free(prefab);
}

static void cancel(struct actor *actor, const struct part *part) {
    if (part->ledger->config.load) { /* The finalizer gets what a hook has filled. */
        record_publish(part->ledger, part->handle);
        record_kill(part->ledger, part->handle, ENTREG_OK);
    }
    CHECK_OK(entreg_cancel(actor->worker, part->handle));
}

static void check_places(struct actor *actor, const struct part *parts, uint32_t count) {
    const entreg_section section = entreg_enter(actor->worker);
    for (const struct part *part = parts; part != parts + count; part++) {
        uint64_t zone = ENTREG_NO_ZONE;
        if (part->ledger->config.max_loaded_zones != 0) {
            CHECK_OK(entreg_zone_of(section, part->ledger->pool, part->handle, &zone, NULL));
        }
        CHECK(look_up(section, part->ledger, part->handle) && zone == part->zone);
        CHECK(entreg_parent_of(section, part->handle) == part->parent);
    }
    entreg_leave(section);
}

/** Sometimes puts the part in another zone than the one that it was saved in. */
static void publish_part(struct actor *actor, struct part *part) {
    if (part->ledger->config.max_loaded_zones == 0 || one_in(actor, 2)) {
        ledger_publish(part->ledger, actor->worker, part->handle);
        return;
    }
    part->zone = roll(actor, PREFAB_ZONES);
    CHECK_OK(entreg_publish_into(actor->worker, part->handle, part->zone));
    record_publish(part->ledger, part->handle);
}

/** It publishes the children first, so that other threads' ticks find their parents reserved. */
static void publish_and_kill(struct actor *actor, struct part *parts, uint32_t count) {
    for (uint32_t at = count; at-- != 0;) {
        publish_part(actor, &parts[at]);
        maybe_yield(actor, 64);
    }
    tick_in_turn(actor);
    check_places(actor, parts, count);
    end_turn();
    for (uint32_t at = 0; at < count; at++) {
        CHECK(parts[at].parent != ENTREG_NULL ||
              ledger_kill(parts[at].ledger, actor->worker, parts[at].handle));
    }
    tick_in_turn(actor);
    end_turn();
    for (uint32_t at = 0; at < count; at++) {
        CHECK(!entreg_is_alive(parts[at].ledger->pool, parts[at].handle));
    }
}

void prefab_import(struct actor *actor, const struct prefab *prefab) {
    entreg_mapping map[MAX_PREFAB];
    size_t count;
    const bool in_section = one_in(actor, 2);
    const entreg_section section = in_section ? entreg_enter(actor->worker) : (entreg_section){0};
    const entreg_status status = entreg_import(actor->worker, NULL, prefab->snapshot, prefab->size,
                                               map, MAX_PREFAB, &count, NULL);
    if (in_section) {
        entreg_leave(section);
    }
    if (status != ENTREG_OK) { /* Closing the ledgers shows whether it has kept any slot. */
        CHECK(is_shortage(status) && count == 0);
        count_toward(&imports_refused, 1);
        return;
    }
    CHECK(count == prefab->count);
    maybe_yield(actor, 4);

    struct part parts[MAX_PREFAB];
    for (size_t at = 0; at < count; at++) {
        const struct part *saved = &prefab->parts[at];
        parts[at] = (struct part){saved->ledger, entreg_remap(map, count, saved->handle),
                                  entreg_remap(map, count, saved->parent), saved->zone};
        record_import(saved->ledger, saved->handle, parts[at].handle);
    }
    const bool publish = !one_in(actor, 3);
    if (publish) {
        publish_and_kill(actor, parts, (uint32_t)count);
    }
    for (size_t at = 0; !publish && at < count; at++) {
        cancel(actor, &parts[at]);
    }
    count_toward(publish ? &imports_published : &imports_cancelled, 1);
}
