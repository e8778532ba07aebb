/* Saves of chosen entities beside each other, and beside spawns, kills, moves, changes of parent,
 * imports, trims, collects and ticks. Each thread clones families of its own. */
#include "bursts.h"
#include "scribbler.h"

#include <sched.h>

enum { POOLS = 2, MEMBERS = 5, STRANGERS = 3, ZONES = 3, ROOM = 1 << 16 };

static struct ledger *ledgers[POOLS];
static struct goal clones_checked = {.name = "clones checked"};

static struct ledger *ledger_of(uint32_t member) {
    return ledgers[member % POOLS];
}

/** A chain of parents, each in the zone of its number. Returns how many it could make. */
static uint32_t make_family(struct actor *actor, entreg_handle *family) {
    uint32_t count = 0;
    for (; count < MEMBERS; count++) {
        family[count] = ledger_reserve_private(ledger_of(count), actor->worker, count);
        if (family[count] == ENTREG_NULL) {
            break;
        }
        ledger_publish(ledger_of(count), actor->worker, family[count]);
        CHECK_OK(entreg_move(actor->worker, family[count], count));
        CHECK_OK(entreg_set_parent(actor->worker, family[count],
                                   count != 0 ? family[count - 1] : ENTREG_NULL));
    }
    tick_in_turn(actor);
    end_turn();
    return count;
}

static size_t save_chosen(struct actor *actor, entreg_handle root, void *bytes) {
    const entreg_snapshot_options chosen = {.entities = &root, .entity_count = 1};
    size_t size;
    entreg_status status;
    while ((status = entreg_save_with(actor->worker, &chosen, bytes, ROOM, &size, NULL)) ==
           ENTREG_BUSY) {
        maybe_yield(actor, 1);
    }
    CHECK_OK(status);
    return size;
}

static void check_clone(struct actor *actor, const entreg_handle *family, const entreg_mapping *map,
                        size_t count) {
    for (uint32_t at = 0; at < count; at++) {
        const entreg_handle twin = entreg_remap(map, count, family[at]);
        record_import(ledger_of(at), family[at], twin);
        ledger_publish(ledger_of(at), actor->worker, twin);
    }
    tick_in_turn(actor);
    const entreg_section section = entreg_enter(actor->worker);
    for (uint32_t at = 0; at < count; at++) {
        const entreg_handle twin = entreg_remap(map, count, family[at]);
        uint64_t zone;
        CHECK_OK(entreg_zone_of(section, ledger_of(at)->pool, twin, &zone, NULL));
        CHECK(zone == at && look_up(section, ledger_of(at), twin));
        CHECK(entreg_parent_of(section, twin) ==
              (at != 0 ? entreg_remap(map, count, family[at - 1]) : ENTREG_NULL));
    }
    entreg_leave(section);
    end_turn();
    CHECK(ledger_kill(ledger_of(0), actor->worker, entreg_remap(map, count, family[0])));
    count_toward(&clones_checked, 1);
}

static void clone_family(struct actor *actor) {
    entreg_handle family[MEMBERS];
    const uint32_t made = make_family(actor, family);
    if (made == 0) {
        return;
    }
    uint8_t bytes[ROOM];
    size_t size = 0;
    for (uint32_t left = 1 + roll(actor, 16); left != 0; left--) {
        size = save_chosen(actor, family[0], bytes);
    }
    entreg_mapping map[MEMBERS];
    size_t count;
    const entreg_status status =
        entreg_import(actor->worker, NULL, bytes, size, map, MEMBERS, &count, NULL);
    CHECK(status == ENTREG_OK ? count == made : is_shortage(status));
    if (status == ENTREG_OK) {
        check_clone(actor, family, map, count);
    }
    CHECK(ledger_kill(ledger_of(0), actor->worker, family[0]));
}

/** The third pool's entities are killed, moved and adopted while others save them. */
static struct ledger *strangers;
static struct goal strangers_saved = {.name = "entities saved while others could kill them"};

static size_t save_stranger(entreg_handle handle, const void *payload, void *bytes, size_t room,
                            void *context) {
    (void)bytes, (void)room, (void)context;
    sched_yield();
    check_body(payload, handle);
    count_toward(&strangers_saved, 1);
    return 0;
}

static void load_stranger(entreg_handle handle, void *payload, const void *bytes, size_t size,
                          void *context) {
    (void)handle, (void)payload, (void)bytes, (void)size, (void)context;
    fail("no stranger is imported");
}

static void step(struct actor *actor) {
    const uint32_t choice = roll(actor, 32);
    if (choice == 0) {
        clone_family(actor);
    } else if (choice == 1) {
        uint8_t bytes[ROOM];
        save_chosen(actor, pick(actor, strangers), bytes);
    } else if (choice < 4) {
        trim(actor, ledgers[roll(actor, POOLS)]);
    } else if (choice < 8) {
        entreg_move(actor->worker, pick(actor, strangers), roll(actor, ZONES));
        entreg_set_parent(actor->worker, pick(actor, strangers), pick(actor, strangers));
    } else if (choice < 12) {
        recycle_somehow(actor);
    } else if (choice < 20) {
        post_new(actor, strangers);
    } else {
        churn(actor, ledgers[roll(actor, POOLS)]);
    }
}

static void play_round(struct actor *host) {
    open_registry(host, scribbling_config());
    entreg_pool_config config = {.capacity = 512,
                                 .max_loaded_zones = ZONES,
                                 .parents = true,
                                 .column_count = LEDGER_COLUMNS,
                                 .columns = ledger_columns};
    for (uint32_t at = 0; at < POOLS; at++) {
        ledgers[at] = ledger_open_plain(host->registry, config);
        ledgers[at]->board_size = 16;
    }
    config.save = save_stranger;
    config.load = load_stranger;
    strangers = ledger_open(host->registry, config);
    strangers->board_size = STRANGERS;
    take_turns_at_ticks(NULL);

    race(host, step);

    CHECK_OK(entreg_tick(host->worker, 0));
    ledger_close(host, strangers);
    for (uint32_t at = 0; at < POOLS; at++) {
        ledger_close(host, ledgers[at]);
    }
    close_registry(host);
}

int main(int argc, char **argv) {
    struct goal *const goals[] = {&clones_checked, &strangers_saved, NULL};
    const struct program program = {.summary =
                                        "Races saves of chosen entities with jobs and ticks.",
                                    .play_round = play_round,
                                    .goals = goals};
    return stress_main(argc, argv, &program);
}
