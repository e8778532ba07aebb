/* Requests for parents, against ticks and the deaths of both sides. The pools are tiny, so a
 * family's slots have just been those of other parents and children. */
#include "family.h"

static struct ledger *ledgers[2];

/* ---- Requests for reserved entities ----
 *
 * Every request for a turret names the same ship and zone, which follow from its handle. So a
 * request that reached the slot's next turret would show. */

enum { SHIPS = 7, TURRET_SLOTS = 4 };

static entreg_pool *turrets;
static entreg_handle ships[SHIPS];
static shared64 newest_turret;

static struct goal turrets_mounted = {.name = "reserved entities mounted"};

static entreg_handle ship_for(entreg_handle turret) {
    return ships[entreg_handle_generation(turret) % SHIPS];
}

/** Returns whether both requests were accepted. */
static bool mount(const struct actor *actor, entreg_handle turret) {
    const entreg_status adopted = entreg_set_parent(actor->worker, turret, ship_for(turret));
    const entreg_status moved = entreg_move(actor->worker, turret, turret);
    CHECK((adopted == ENTREG_OK || adopted == ENTREG_STALE) &&
          (moved == ENTREG_OK || moved == ENTREG_STALE));
    return adopted == ENTREG_OK && moved == ENTREG_OK;
}

static void publish_and_check(struct actor *actor, entreg_handle turret, bool is_mounted) {
    CHECK_OK((one_in(actor, 2) ? entreg_publish : entreg_publish_at_tick)(actor->worker, turret));
    tick_in_turn(actor);
    const entreg_section section = entreg_enter(actor->worker);
    uint64_t zone;
    CHECK_OK(entreg_zone_of(section, turrets, turret, &zone, NULL));
    const entreg_handle parent = entreg_parent_of(section, turret);
    CHECK(zone == turret || (!is_mounted && zone == ENTREG_NO_ZONE));
    CHECK(parent == ship_for(turret) || (!is_mounted && parent == ENTREG_NULL));
    entreg_leave(section);
    end_turn();
    count_toward(&turrets_mounted, is_mounted);
    CHECK_OK(entreg_kill(actor->worker, turret));
}

static void reserve_turret(struct actor *actor) {
    entreg_handle turret;
    const entreg_status status = entreg_reserve(actor->worker, turrets, &turret, NULL);
    if (status != ENTREG_OK) {
        CHECK(is_shortage(status));
        return;
    }
    store(&newest_turret, turret);
    const bool is_mounted = one_in(actor, 2);
    CHECK(!is_mounted || mount(actor, turret));
    maybe_yield(actor, 8);
    if (one_in(actor, 8)) {
        publish_and_check(actor, turret, is_mounted);
    } else {
        CHECK_OK(entreg_cancel(actor->worker, turret));
    }
}

static void open_turrets(const struct actor *host) {
    const entreg_pool_config config = {
        .capacity = SHIPS + TURRET_SLOTS, .parents = true, .max_loaded_zones = 1};
    CHECK_OK(entreg_pool_create(host->registry, &config, &turrets));
    CHECK_OK(entreg_spawn_many(host->worker, turrets, NULL, SHIPS, ships));
    store(&newest_turret, ENTREG_NULL);
}

/* ---- The rounds ---- */

static void step(struct actor *actor) {
    const uint32_t choice = roll(actor, 48);
    if (choice == 0) {
        raise_family(actor, ledgers);
    } else if (choice < 4) {
        recycle_somehow(actor);
    } else if (choice < 18) {
        adopt_at_random(actor, ledgers);
    } else if (choice < 32) {
        post_new(actor, ledgers[roll(actor, 2)]);
    } else if (choice < 38) {
        reserve_turret(actor);
    } else {
        mount(actor, load(&newest_turret));
    }
}

static void play_round(struct actor *host) {
    open_registry(host, (entreg_config){0});
    entreg_pool_config config = {.capacity = 128, .parents = true};
    ledgers[0] = ledger_open_plain(host->registry, config);
    config.reuse_delay_ns = round_shape() == 0 ? 0 : 2000;
    ledgers[1] = ledger_open(host->registry, config);
    ledgers[0]->board_size = 4;
    open_turrets(host);
    take_turns_at_ticks(NULL);

    race(host, step);

    tick_in_turn(host);
    check_no_orphans(host, ledgers[0]);
    check_no_orphans(host, ledgers[1]);
    end_turn();
    ledger_close(host, ledgers[0]);
    ledger_close(host, ledgers[1]);
    close_registry(host);
}

int main(int argc, char **argv) {
    struct goal *const goals[] = {&descendants_killed, &parents_cancelled, &children_compared,
                                  &turrets_mounted, NULL};
    const struct program program = {.summary = "Races requests for parents with deaths and ticks.",
                                    .play_round = play_round,
                                    .goals = goals,
                                    .shapes = 2};
    return stress_main(argc, argv, &program);
}
