#include "books.h"

#include "fail.h"
#include "planner.h"

#include <inttypes.h>

static const char *const kind_names[KINDS] = {"ships", "shots"};

/* ---- Entries ---- */

void *books_reserve(const struct job *job, enum kind kind) {
    entreg_handle handle;
    void *payload;
    const entreg_status status =
        entreg_reserve(job->section.worker, job->world->pool[kind], &handle, &payload);
    if (status == ENTREG_WAITING || status == ENTREG_FULL) {
        job->books->spawns_put_off++;
        return NULL;
    }
    must(status, "reserve a slot");
    *(entreg_handle *)payload = handle;
    job->books->of[kind].spawned++;
    job->books->of[kind].fingerprint += random_mix(handle);
    return payload;
}

/* Only the main thread ticks, so this may write the world's own books. */
void books_finalize(entreg_worker *worker, entreg_handle handle, void *payload, void *context) {
    (void)worker;
    struct world *world = context;
    const enum kind kind =
        entreg_pool_of(world->registry, handle) == world->pool[SHIPS] ? SHIPS : SHOTS;
    world->books.of[kind].finalized++;
    world->books.of[kind].fingerprint -= random_mix(handle);

    /* A slot's generations only rise, so this also catches a handle that was issued twice. */
    uint32_t *last = &world->last_finalized[kind][entreg_handle_index(handle)];
    world->books.repeats += entreg_handle_generation(handle) <= *last;
    *last = entreg_handle_generation(handle);

    entreg_handle *self = payload;
    world->books.impostors += *self != handle;
    *self = ENTREG_NULL; /* whoever still reads this payload will notice */
}

void books_add(struct books *sum, const struct books *part) {
    for (enum kind kind = SHIPS; kind < KINDS; kind++) {
        sum->of[kind].spawned += part->of[kind].spawned;
        sum->of[kind].killed += part->of[kind].killed;
        sum->of[kind].finalized += part->of[kind].finalized;
        sum->of[kind].fingerprint += part->of[kind].fingerprint;
    }
    sum->resolves += part->resolves;
    sum->stale += part->stale;
    sum->hits += part->hits;
    sum->spawns_put_off += part->spawns_put_off;
    sum->wrecks_read += part->wrecks_read;
    sum->orders_given += part->orders_given;
    sum->impostors += part->impostors;
    sum->repeats += part->repeats;
}

/* ---- Audits ---- */

/** Returns the number of faults: 0 or 1. */
static uint32_t compare(const char *subject, const char *what, uint64_t found, uint64_t expected) {
    if (found != expected) {
        fprintf(stderr, "battle: the books are off: %s %s: %" PRIu64 ", not %" PRIu64 "\n", subject,
                what, found, expected);
    }
    return found != expected;
}

static uint32_t audit_handles(const struct books *books) {
    return compare("handles", "that gave another entity", books->impostors, 0) +
           compare("handles", "finalized twice", books->repeats, 0);
}

static uint32_t audit_pool(const struct world *world, entreg_section section, enum kind kind) {
    uint64_t found = 0;
    for (entreg_iter it = entreg_iterate(section, world->pool[kind], 0, UINT32_MAX);
         entreg_next(&it);) {
        found += *(const entreg_handle *)it.payload == it.handle;
    }
    entreg_pool_stats stats;
    must(entreg_pool_get_stats(world->pool[kind], &stats), "read statistics");

    const char *name = kind_names[kind];
    const struct account *account = &world->books.of[kind];
    return compare(name, "alive or killed", found + account->killed, account->spawned) +
           compare(name, "alive in the statistics", stats.alive, found) +
           compare(name, "finalized or waiting", account->finalized + stats.waiting,
                   account->killed) +
           compare(name, "still reserved or held", stats.reserved + stats.holds, 0);
}

static uint32_t audit_sectors(const struct world *world, entreg_section section) {
    uint64_t found = 0;
    for (uint32_t sector = 0; sector < sector_count(world); sector++) {
        entreg_iter it = entreg_iterate_zone(section, world->pool[SHIPS], sector);
        while (entreg_next(&it)) {
            found += sector_at(world, ((const struct ship *)it.payload)->at) == sector;
        }
    }
    return compare("ships", "in their sector's zone", found, books_alive(&world->books, SHIPS));
}

bool books_audit(struct world *world) {
    planner_wait(world);
    const entreg_section section = entreg_enter(world->worker);
    const uint32_t faults = audit_pool(world, section, SHIPS) + audit_pool(world, section, SHOTS) +
                            audit_sectors(world, section) + audit_handles(&world->books);
    entreg_leave(section);
    return faults == 0;
}

bool books_close(const struct books *books) {
    uint32_t faults = audit_handles(books);
    for (enum kind kind = SHIPS; kind < KINDS; kind++) {
        const struct account *account = &books->of[kind];
        faults += compare(kind_names[kind], "finalized", account->finalized, account->spawned) +
                  compare(kind_names[kind], "never finalized, as a sum of their handles",
                          account->fingerprint, 0);
    }
    return faults == 0;
}

/* ---- The hash ---- */

static void mix_in(uint64_t *hash, uint64_t first, uint64_t second) {
    *hash = random_mix(random_mix(*hash ^ first) + second);
}

static void hash_ship(uint64_t *hash, const struct ship *ship) {
    mix_in(hash, ship->self, entreg_link_get(&ship->target));
    mix_in(hash, ship->at.x, ship->at.y);
    mix_in(hash, (uint8_t)ship->speed_x, (uint8_t)ship->speed_y);
    mix_in(hash, ship->blue, ship->kills);
}

static void hash_shot(uint64_t *hash, const struct shot *shot) {
    mix_in(hash, shot->shooter, shot->target);
    mix_in(hash, shot->at.x, shot->at.y);
    mix_in(hash, shot->self, shot->frames_left);
}

static void hash_plan(uint64_t *hash, const struct plan *plan, const struct world *world,
                      entreg_section section) {
    for (uint32_t at = 0; at < plan->roster_length; at++) {
        mix_in(hash, at, plan->roster[at]);
        /* Of all wrecks, only these will be read again. */
        const struct ship *wreck = entreg_corpse(section, world->pool[SHIPS], plan->roster[at]);
        if (wreck) {
            hash_ship(hash, wreck);
        }
    }
    for (uint32_t at = 0; at < plan->order_count; at++) {
        mix_in(hash, plan->orders[at].ship, plan->orders[at].target);
    }
}

uint64_t world_hash(struct world *world) {
    const struct plan *plan = planner_wait(world);
    uint64_t hash = entreg_hash(world->registry); /* everything but the payloads */
    mix_in(&hash, world->rules.seed, world->frame);

    const entreg_section section = entreg_enter(world->worker);
    entreg_iter ships = entreg_iterate(section, world->pool[SHIPS], 0, UINT32_MAX);
    while (entreg_next(&ships)) {
        hash_ship(&hash, ships.payload);
    }
    entreg_iter shots = entreg_iterate(section, world->pool[SHOTS], 0, UINT32_MAX);
    while (entreg_next(&shots)) {
        hash_shot(&hash, shots.payload);
    }
    hash_plan(&hash, plan, world, section);
    entreg_leave(section);
    return hash;
}
