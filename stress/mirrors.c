/* A few handles leave a mirror and come back, while other threads still use their earlier stays.
 * Every stay has a number of its own, which is also the only zone that it ever asks for. */
#include "harness.h"

enum { SLOTS = 8, TAG = 1 };

struct stay {
    uint64_t number; /* 0 once it is finalized */
    shared64 holds;
    shared64 parents_number; /* of the stay that it was given to, 0, or UNDECIDED */
};

#define UNDECIDED UINT64_MAX

static entreg_pool *pool;
static shared64 published, finalized;
static atomic_flag ticking = ATOMIC_FLAG_INIT;

static struct goal returns = {.name = "returns"};
static struct goal outlived = {.name = "stays used after their end"};
static struct goal children = {.name = "sights of a child"};

static entreg_handle pick_handle(struct actor *actor) {
    return (uint64_t)(one_in(actor, 8) ? 1 : 3) << 36 | (uint64_t)roll(actor, SLOTS) << 10 | TAG;
}

static void finalize(entreg_worker *worker, entreg_handle handle, void *payload, void *context) {
    (void)worker, (void)handle, (void)context;
    struct stay *stay = payload;
    CHECK(stay->number != 0 && load(&stay->holds) == 0);
    stay->number = 0;
    add(&finalized, 1);
    count_toward(&recycled_in_race, is_racing());
}

static void arrive(struct actor *actor) {
    const entreg_handle handle = pick_handle(actor);
    const bool was_here = entreg_state_of(actor->registry, handle) == ENTREG_STATE_DEAD;
    void *payload;
    const entreg_status status = entreg_reserve_exact(actor->worker, handle, &payload);
    CHECK(status == ENTREG_OK || status == ENTREG_BUSY || status == ENTREG_WAITING);
    if (status == ENTREG_OK && one_in(actor, 8)) {
        CHECK_OK(entreg_cancel(actor->worker, handle));
    } else if (status == ENTREG_OK) {
        ((struct stay *)payload)->number = add(&published, 1) + 1;
        CHECK_OK(entreg_publish(actor->worker, handle));
        count_toward(&returns, was_here);
    }
}

static void depart(struct actor *actor) {
    (one_in(actor, 4) ? entreg_kill_at_tick : entreg_kill)(actor->worker, pick_handle(actor));
    entreg_collect(actor->worker, SIZE_MAX);
}

static void use_in_a_section(struct actor *actor) {
    const entreg_handle handle = pick_handle(actor);
    const entreg_handle child = pick_handle(actor);
    const entreg_section section = entreg_enter(actor->worker);
    const struct stay *stay = entreg_resolve(section, pool, handle);
    struct stay *childs = entreg_resolve(section, pool, child);
    if (stay) {
        const uint64_t number = stay->number;
        uint64_t zones[2];
        entreg_zone_of(section, pool, handle, &zones[0], &zones[1]);
        for (size_t at = 0; at < 2; at++) {
            CHECK(zones[at] == ENTREG_NO_ZONE || zones[at] == number);
        }
        maybe_yield(actor, 4);
        count_toward(&outlived, entreg_move(actor->worker, handle, number) == ENTREG_STALE);
        if (childs && atomic_compare_exchange_strong_explicit(
                          &childs->parents_number, &(uint64_t){0}, UNDECIDED, memory_order_relaxed,
                          memory_order_relaxed)) {
            const bool given = entreg_set_parent(actor->worker, child, handle) == ENTREG_OK;
            store(&childs->parents_number, given ? number : 0);
        }
        CHECK(number != 0 && stay->number == number);
    }
    entreg_leave(section);
}

static void use_under_a_hold(struct actor *actor) {
    const entreg_handle handle = pick_handle(actor);
    void *payload;
    const entreg_section section = entreg_enter(actor->worker);
    entreg_hold(section, pool, handle, &payload);
    entreg_leave(section);
    struct stay *stay = payload;
    if (stay) {
        const uint64_t number = stay->number;
        add(&stay->holds, 1);
        depart(actor);
        arrive(actor);
        CHECK(number != 0 && stay->number == number);
        add(&stay->holds, UINT64_MAX);
        CHECK_OK(entreg_drop(actor->worker, handle));
    }
}

static void check_families(struct actor *actor) {
    const entreg_section section = entreg_enter(actor->worker);
    for (entreg_iter iter = entreg_iterate(section, pool, 0, SLOTS); entreg_next(&iter);) {
        const struct stay *parent =
            entreg_resolve(section, pool, entreg_parent_of(section, iter.handle));
        const uint64_t wanted = load(&((struct stay *)iter.payload)->parents_number);
        CHECK(!parent || wanted == UNDECIDED || parent->number == wanted);
        count_toward(&children, parent != NULL);
    }
    entreg_leave(section);
}

/** No tick may overlap a question about a family. */
static void tick_or_check(struct actor *actor) {
    if (!atomic_flag_test_and_set_explicit(&ticking, memory_order_acquire)) {
        one_in(actor, 2) ? CHECK_OK(entreg_tick(actor->worker, 1)) : check_families(actor);
        atomic_flag_clear_explicit(&ticking, memory_order_release);
    }
}

static void step(struct actor *actor) {
    static void (*const steps[])(struct actor *) = {
        arrive,           arrive,           depart,       use_in_a_section,
        use_in_a_section, use_under_a_hold, tick_or_check};
    steps[roll(actor, COUNT_OF(steps))](actor);
}

static void play_round(struct actor *host) {
    open_registry(host, (entreg_config){0});
    const entreg_pool_config config = {.tag = TAG,
                                       .capacity = SLOTS,
                                       .payload_size = sizeof(struct stay),
                                       .generation_bits = 2,
                                       .max_loaded_zones = 1,
                                       .holds = true,
                                       .finalize = finalize,
                                       .parents = true,
                                       .mirror = true};
    CHECK_OK(entreg_pool_create(host->registry, &config, &pool));
    race(host, step);
    close_registry(host);
    CHECK(load(&finalized) == load(&published));
}

int main(int argc, char **argv) {
    struct goal *const goals[] = {&returns, &outlived, &children, NULL};
    const struct program program = {
        .summary = "Races handles that come back to a mirror with the users of their last stays.",
        .play_round = play_round,
        .goals = goals};
    return stress_main(argc, argv, &program);
}
