#include "consistency.h"

#include <string.h>

void require_saves_as(const struct scene *scene, struct snapshot expected) {
    const struct snapshot now = scene_save(scene);
    CHECK(now.size == expected.size && memcmp(now.bytes, expected.bytes, now.size) == 0);
    free(now.bytes);
}

void check_valid(const struct scene *scene) {
    const char *problem = entreg_validate(scene->registry);
    if (problem) {
        fprintf(stderr, "entreg_validate: %s\n", problem);
    }
    CHECK(!problem);
    const entreg_section section = entreg_enter(scene->worker);
    for (uint32_t i = 0; i < scene->pool_count; i++) {
        const struct ledger *ledger = &scene->ledgers[i];
        uint32_t alive = 0;
        for (entreg_iter iter = entreg_iterate(section, ledger->pool, 0, UINT32_MAX);
             entreg_next(&iter); alive++) {
            CHECK(iter.handle == latest_handle(ledger, entreg_handle_index(iter.handle)));
        }
        CHECK(stats_of(ledger).alive == alive);
    }
    entreg_leave(section);
}

static void check_round_trip(struct scene *scene) {
    const uint64_t hash = entreg_hash(scene->registry);
    const struct snapshot snapshot = scene_save(scene);
    CHECK(entreg_restore(scene->worker, snapshot.bytes, snapshot.size, NULL) == ENTREG_OK);
    scene_read_ledgers(scene);
    CHECK(entreg_hash(scene->registry) == hash);
    require_saves_as(scene, snapshot);
    free(snapshot.bytes);
}

/** Once nothing waits, each slot and each place in a zone can be accounted for. */
static void check_settled(const struct scene *scene, const struct ledger *ledger) {
    size_t members[ZONES_IN_PLAY] = {0};
    uint32_t spent = 0;
    const entreg_section section = entreg_enter(scene->worker);
    for (uint32_t index = 0; index < ledger->config.capacity; index++) {
        const entreg_handle handle = latest_handle(ledger, index);
        uint64_t zone;
        entreg_zone_of(section, ledger->pool, handle, &zone, NULL);
        if (zone < ZONES_IN_PLAY) {
            members[zone]++;
        }
        if (entreg_is_alive(ledger->pool, handle)) {
            const entreg_handle parent = entreg_parent_of(section, handle);
            CHECK(parent == ENTREG_NULL ||
                  entreg_state_of(scene->registry, parent) == ENTREG_STATE_ALIVE);
        }
        spent += ledger->generation[index] == (1U << ledger->config.generation_bits) - 1 &&
                 !entreg_is_alive(ledger->pool, handle);
    }
    entreg_leave(section);
    for (uint32_t zone = 0; zone < ZONES_IN_PLAY; zone++) {
        CHECK(entreg_zone_count(ledger->pool, zone) == members[zone]);
    }
    const entreg_pool_stats stats = stats_of(ledger);
    CHECK(stats.waiting == 0 && stats.retired == spent);
}

/** Every waiting slot comes back, and every free one can be had. */
static void check_refill(struct scene *scene, struct ledger *ledger) {
    entreg_pool_set_delay(ledger->pool, 0);
    for (uint32_t lane = 0; lane < scene->config.lanes; lane++) {
        entreg_set_quota(ledger->pool, lane, ledger->config.capacity);
    }
    uint32_t ticks = scene->config.lag_ticks + 4;
    for (uint32_t i = 0; scene->config.tick_budget != 0 && i < scene->pool_count; i++) {
        const entreg_pool_stats stats = stats_of(&scene->ledgers[i]);
        ticks += (stats.waiting + stats.alive + stats.reserved) / scene->config.tick_budget + 1;
    }
    for (; ticks > 0; ticks--) {
        CHECK(entreg_tick(scene->worker, 0) == ENTREG_OK);
    }
    check_settled(scene, ledger);
    for (uint32_t lane = 0; lane == 0 || lane < scene->config.lanes; lane++) {
        entreg_set_lane(scene->worker, lane);
        while (scene_spawn(scene, ledger) == ENTREG_OK) {
        }
    }
    const entreg_pool_stats stats = stats_of(ledger);
    CHECK(stats.free == stats.free_fixed);
}

void check_plays_on(struct scene *scene) {
    check_valid(scene);
    check_round_trip(scene);
    scene_play(scene, 2, 3);
    scene_request(scene, 3);
    check_valid(scene);
    check_round_trip(scene);
    for (uint32_t i = 0; i < scene->pool_count; i++) {
        check_refill(scene, &scene->ledgers[i]);
    }
    check_valid(scene);
}
