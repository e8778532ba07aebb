/* Every feature of an ordinary registry at once, each with its oracle. */
#include "bursts.h"
#include "family.h"
#include "mix.h"
#include "planner.h"
#include "prefab.h"
#include "replica.h"
#include "scribbler.h"

/* Ships have everything. Turrets have no journal and no delay, so their slots can be reused before
 * a tick has seen their deaths. Shots have all that still allows the inline kill. */
enum { SHIPS, TURRETS, SHOTS, POOLS };
enum { ZONES = PREFAB_ZONES, SPIKE = 400 };

static struct ledger *ledgers[POOLS];
static struct replica *replicas[POOLS];
static struct prefab *prefab;

static struct goal members_read = {.name = "zone members read"};

static void read_zone(struct actor *actor, const struct ledger *ledger, uint64_t zone) {
    uint32_t count = 0;
    const entreg_section section = entreg_enter(actor->worker);
    for (entreg_iter it = entreg_iterate_zone(section, ledger->pool, zone); entreg_next(&it);) {
        check_entity(ledger, it.payload, it.handle);
        uint64_t present;
        const entreg_status status =
            entreg_zone_of(section, ledger->pool, it.handle, &present, NULL);
        CHECK(status == ENTREG_STALE || present == zone);
        count++;
    }
    entreg_leave(section);
    CHECK(count <= entreg_zone_count(ledger->pool, zone));
    count_toward(&members_read, count);
}

static void observe(struct actor *actor) {
    replica_update(actor, replicas[SHIPS]);
    replica_update(actor, replicas[SHOTS]);
    read_zone(actor, ledgers[roll(actor, SHOTS)], roll(actor, ZONES));
}

static void work(struct actor *actor) {
    struct ledger *ledger = ledgers[roll(actor, POOLS)];
    const uint32_t choice = roll(actor, 256);
    if (choice == 0) {
        spike(actor, ledger, SPIKE);
    } else if (choice < 4) {
        raise_family(actor, ledgers);
    } else if (choice < 8) {
        replica_check_promptness(actor, replicas[one_in(actor, 2) ? SHIPS : SHOTS]);
    } else if (choice < 12) {
        const entreg_status status = entreg_drain(actor->worker, NULL);
        CHECK(status == ENTREG_OK || status == ENTREG_WAITING || status == ENTREG_BUSY);
    } else if (choice < 15) {
        prefab_import(actor, prefab);
    } else if (choice < 40) {
        trim(actor, ledger);
    } else if (choice < 64) {
        churn(actor, ledger);
    } else if (choice < 96) {
        adopt_at_random(actor, ledgers);
    } else if (choice < 160) {
        const entreg_handle handle = pick(actor, ledgers[roll(actor, SHOTS)]);
        const entreg_status status = entreg_move(actor->worker, handle, roll(actor, ZONES + 1));
        CHECK(status == ENTREG_OK || status == ENTREG_STALE);
    } else {
        mix_step(actor, ledger);
    }
}

static void step(struct actor *actor) {
    if (one_in(actor, 128)) {
        plan(actor, ledgers[roll(actor, POOLS)], work);
    } else {
        work(actor);
    }
}

static void open_pools(struct actor *host) {
    for (uint32_t at = 0; at < POOLS; at++) {
        const entreg_pool_config config = {.capacity = 1100 + roll(host, 1000),
                                           .reuse_delay_ns = at == SHIPS ? 3000 : 0,
                                           .min_free = at == SHIPS ? 600 : 0,
                                           .fixed_slots = at == SHIPS ? 4 : 0,
                                           .max_loaded_zones = at != SHOTS ? ZONES : 0,
                                           .holds = true,
                                           .self_contained = true,
                                           .journal = at != TURRETS,
                                           .parents = at != SHOTS,
                                           .column_count = LEDGER_COLUMNS,
                                           .columns = ledger_columns,
                                           .max_pool_holds = 2};
        ledgers[at] = (at == SHIPS ? mix_open : ledger_open_plain)(host->registry, config);
        ledgers[at]->board_size = 24;
        replicas[at] = config.journal ? replica_open(ledgers[at]) : NULL;
        for (uint32_t zone = 0; zone < config.max_loaded_zones; zone++) {
            CHECK_OK(entreg_zone_load(ledgers[at]->pool, zone));
        }
    }
}

static void play_round(struct actor *host) {
    open_registry(host, round_shape() == 0 ? scribbling_config() : (entreg_config){0});
    open_pools(host);
    take_turns_at_ticks(observe);
    prefab = prefab_open(host, ledgers, POOLS, 1 + roll(host, 24));

    race(host, step);

    prefab_close(prefab);
    tick_in_turn(host);
    replica_close(replicas[SHIPS]);
    replica_close(replicas[SHOTS]);
    check_no_orphans(host, ledgers[SHIPS]);
    check_no_orphans(host, ledgers[TURRETS]);
    end_turn();
    for (uint32_t at = 0; at < POOLS; at++) {
        ledger_close(host, ledgers[at]);
    }
    close_registry(host);
}

int main(int argc, char **argv) {
    struct goal *const goals[] = {
        &deaths_listed, &descendants_killed, &members_read,      &held_dead,
        &groups_read,   &bytes_trimmed,      &imports_published, NULL};
    const struct program program = {.summary = "Races all the features with each other.",
                                    .play_round = play_round,
                                    .goals = goals,
                                    .shapes = 2};
    return stress_main(argc, argv, &program);
}
