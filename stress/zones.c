/* Zones, in two parts: movers against killers and the tick, and then frames in which each zone's
 * job writes its members' payloads with no synchronisation of its own. */
#include "ledger.h"

enum { ZONES = 8, MAX_LOADED = 6, FRAMES = 24 };

static struct ledger *ledger;

static struct goal moves = {.name = "moves"};
static struct goal visits = {.name = "sole writes"};
static struct goal zone_kills = {.name = "kills by zone"};

/* An entity keeps to zones that follow from its handle, so that another entity's request shows. */
static uint64_t haunt(entreg_handle handle, uint32_t which) {
    const uint64_t haunts[] = {random_mix(handle) % ZONES, random_mix(~handle) % ZONES,
                               ZONES + handle, ENTREG_NO_ZONE};
    return haunts[which];
}

enum { HAUNTS = 4 };

static bool is_haunt(entreg_handle handle, uint64_t zone) {
    uint32_t which = 0;
    while (which < HAUNTS && haunt(handle, which) != zone) {
        which++;
    }
    return which < HAUNTS;
}

/** False if the entity does not resolve. */
static bool locate(struct actor *actor, entreg_handle handle, uint64_t *present,
                   uint64_t *pending) {
    const entreg_section section = entreg_enter(actor->worker);
    const entreg_status status = entreg_zone_of(section, ledger->pool, handle, present, pending);
    entreg_leave(section);
    CHECK(status == ENTREG_OK || status == ENTREG_STALE);
    CHECK(is_haunt(handle, *present) && is_haunt(handle, *pending));
    return status == ENTREG_OK;
}

static void move(struct actor *actor, entreg_handle handle) {
    const entreg_status status =
        entreg_move(actor->worker, handle, haunt(handle, roll(actor, HAUNTS)));
    CHECK(status == ENTREG_OK || status == ENTREG_STALE);
    count_toward(&moves, status == ENTREG_OK);
}

/* Until it is posted the entity has one mover, whose last request no tick may lose. */
static void add_a_member(struct actor *actor) {
    const entreg_handle handle = ledger_reserve(ledger, actor->worker, random_next(&actor->random));
    if (handle == ENTREG_NULL) {
        return;
    }
    uint64_t wish = one_in(actor, 4) ? ENTREG_NO_ZONE : haunt(handle, 0);
    CHECK_OK(wish == ENTREG_NO_ZONE ? entreg_publish(actor->worker, handle)
                                    : entreg_publish_into(actor->worker, handle, wish));
    record_publish(ledger, handle);
    uint64_t present;
    uint64_t pending;
    for (uint32_t left = roll(actor, 16); left != 0 && locate(actor, handle, &present, &pending);
         left--) {
        CHECK(pending == wish);
        wish = haunt(handle, roll(actor, HAUNTS));
        CHECK_OK(entreg_move(actor->worker, handle, wish));
    }
    post(ledger, actor->worker, handle);
}

static void load_or_unload(struct actor *actor) {
    const entreg_status status = (one_in(actor, 4) ? entreg_zone_unload : entreg_zone_load)(
        ledger->pool, roll(actor, ZONES));
    CHECK(status == ENTREG_OK || status == ENTREG_FULL || status == ENTREG_BUSY);
}

/* ---- Movers against killers and the tick ---- */

static void step(struct actor *actor) {
    const entreg_handle handle = pick(actor, ledger);
    const uint32_t choice = roll(actor, 16);
    uint64_t present;
    uint64_t pending;
    if (choice < 5) {
        move(actor, handle);
    } else if (choice < 8) {
        add_a_member(actor);
    } else if (choice < 10) {
        locate(actor, handle, &present, &pending);
    } else if (choice == 10) {
        record_kill(ledger, handle,
                    (one_in(actor, 2) ? entreg_kill : entreg_kill_at_tick)(actor->worker, handle));
    } else if (choice == 11) {
        load_or_unload(actor);
    } else {
        recycle_somehow(actor);
    }
}

/* ---- Frames. A payload's note is the last frame that wrote it, and its shared note the last
 * that should have ---- */

static uint64_t frame;
static uint64_t loaded[MAX_LOADED];
static size_t loaded_count;
static shared64 jobs_begun;

static bool is_loaded(uint64_t zone) {
    size_t at = 0;
    while (at < loaded_count && loaded[at] != zone) {
        at++;
    }
    return at < loaded_count;
}

/** Ends one frame and begins the next, while the other threads wait. */
static void turn_the_frame(struct actor *actor) {
    CHECK_OK(entreg_tick(actor->worker, 1000));
    validate(actor);
    load_or_unload(actor);
    loaded_count = entreg_zone_list(ledger->pool, loaded, MAX_LOADED);
    CHECK(loaded_count <= MAX_LOADED);
    store(&jobs_begun, 0);
    frame++;

    const entreg_section section = entreg_enter(actor->worker);
    for (entreg_iter it = entreg_iterate(section, ledger->pool, 0, UINT32_MAX); entreg_next(&it);) {
        struct body *body = it.payload;
        CHECK(body->note == load(&body->shared_note));
        uint64_t present;
        uint64_t pending;
        CHECK(locate(actor, it.handle, &present, &pending) && present == pending);
        if (is_loaded(present)) {
            store(&body->shared_note, frame);
        }
    }
    entreg_leave(section);
}

static void run_zone_job(struct actor *actor, uint64_t zone) {
    const entreg_section section = entreg_enter(actor->worker);
    for (entreg_iter it = entreg_iterate_zone(section, ledger->pool, zone); entreg_next(&it);) {
        struct body *body = it.payload;
        check_body(body, it.handle);
        CHECK(body->note < frame && load(&body->shared_note) == frame);
        body->note = frame;
        count_toward(&visits, 1);
        if (one_in(actor, 2)) {
            move(actor, it.handle);
        }
        maybe_yield(actor, 32);
    }
    entreg_leave(section);
}

/* All that may happen beside a pass. */
static void disturb(struct actor *actor) {
    const uint32_t choice = roll(actor, 64);
    if (choice == 0) {
        const size_t kills = entreg_zone_kill(actor->worker, ledger->pool, roll(actor, ZONES));
        add(&ledger->killed, kills);
        count_toward(&zone_kills, kills);
    } else if (choice == 1) {
        entreg_zone_release(actor->worker, ledger->pool, roll(actor, ZONES));
    } else if (choice < 16) {
        entreg_collect(actor->worker, SIZE_MAX);
    } else if (choice < 32) {
        add_a_member(actor);
    } else {
        move(actor, pick(actor, ledger));
    }
}

static void play_frames(struct actor *actor) {
    for (uint32_t left = FRAMES; left != 0; left--) {
        if (left % options.threads == actor->number) {
            turn_the_frame(actor);
        }
        barrier((uint32_t)options.threads);
        for (uint64_t job = 0; job < loaded_count;) {
            disturb(actor);
            disturb(actor);
            job = add(&jobs_begun, 1);
            if (job < loaded_count) {
                run_zone_job(actor, loaded[job]);
            }
        }
        barrier((uint32_t)options.threads);
    }
}

static void play_round(struct actor *host) {
    open_registry(host, (entreg_config){0});
    const entreg_pool_config config = {.capacity = one_in(host, 2) ? 48 : 480,
                                       .max_loaded_zones = MAX_LOADED,
                                       .reuse_delay_ns = one_in(host, 4) ? 2000 : 0};
    ledger = ledger_open(host->registry, config);

    race(host, step);
    run_threads(host, (uint32_t)options.threads, play_frames);

    turn_the_frame(host);
    ledger_close(host, ledger);
    close_registry(host);
}

int main(int argc, char **argv) {
    struct goal *const goals[] = {&moves, &visits, &zone_kills, NULL};
    const struct program program = {
        .summary = "Races movers with killers and the tick, and runs a job for each zone.",
        .play_round = play_round,
        .goals = goals};
    return stress_main(argc, argv, &program);
}
