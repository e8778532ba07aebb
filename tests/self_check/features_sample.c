/* What the samples with columns, a journal and parents must hold once they are restored.
 * tests/unit/data/write.c made them. */
#include "self_check.h"

enum { TURRET_TAG = 2, CREW_TAG = 5, WORN_TAG = 9 };

static void check_turrets(entreg_worker *worker, entreg_pool *pool) {
    const entreg_handle base = handle_of(TURRET_TAG, 0, 1);
    const entreg_handle turret = handle_of(TURRET_TAG, 70, 3);
    const entreg_section section = entreg_enter(worker);
    CHECK(has_value(entreg_resolve(section, pool, turret), 1070));
    CHECK(((const uint8_t *)entreg_column_data(pool, 0))[70] == 71);
    CHECK(has_value((const uint64_t *)entreg_column_data(pool, 1) + 70, 2070));
    CHECK(entreg_parent_of(section, turret) == base);
    entreg_leave(section);

    entreg_journal journal;
    CHECK_OK(entreg_pool_get_journal(pool, &journal));
    CHECK(journal.born_count == 3 && journal.born[2] == turret);
    CHECK(journal.died_count == 1 && journal.died[0] == handle_of(TURRET_TAG, 2, 1));
    CHECK_OK(entreg_kill(worker, base));
    CHECK_OK(entreg_tick(worker, 0));
    CHECK(!entreg_is_alive(pool, turret));
    CHECK_OK(entreg_pool_get_journal(pool, &journal));
    CHECK(journal.born_count == 1 && journal.born[0] == handle_of(TURRET_TAG, 3, 1));
}

static uint32_t next_generation(entreg_worker *worker, entreg_pool *pool, uint32_t index) {
    entreg_handle handle;
    CHECK_OK(entreg_reserve_at(worker, pool, index, &handle, NULL));
    return entreg_handle_generation(handle);
}

static entreg_pool *add_turrets(entreg_registry *registry, uint32_t ammo_version) {
    const entreg_column columns[] = {{.name = "heat", .size = 1},
                                     {.name = "ammo", .size = 8, .version = ammo_version}};
    const entreg_pool_config config = {.name = "turrets",
                                       .tag = TURRET_TAG,
                                       .capacity = 256,
                                       .payload_size = sizeof(uint64_t),
                                       .journal = true,
                                       .parents = true,
                                       .columns = columns,
                                       .column_count = 2,
                                       .version = 3,
                                       .process_key = UINT64_C(0x123456789)};
    entreg_pool *pool;
    CHECK_OK(entreg_pool_create(registry, &config, &pool));
    return pool;
}

void check_features_sample(const void *sample, size_t size, bool partial, uint32_t ammo_version) {
    entreg_registry *registry;
    entreg_worker *worker;
    CHECK_OK(entreg_create(NULL, &registry));
    CHECK_OK(entreg_attach(registry, "main", &worker));
    entreg_pool *pool = add_turrets(registry, ammo_version);
    restore_sample(worker, sample, size);
    check_turrets(worker, pool);
    CHECK(next_generation(worker, pool, 255) == 3);

    const entreg_pool_config heir = {.tag = WORN_TAG, .capacity = 2, .generation_bits = 4};
    CHECK_OK(entreg_pool_create(registry, &heir, &pool));
    CHECK(next_generation(worker, pool, 0) == 1);
    CHECK(next_generation(worker, pool, 1) == (partial ? 1 : 13));
    CHECK_OK(entreg_detach(worker));
    CHECK_OK(entreg_destroy(registry));
}

void check_entities_sample(const void *sample, size_t size) {
    const entreg_pool_config crew_config = with_decimal_hooks((entreg_pool_config){
        .tag = CREW_TAG, .capacity = 4, .max_loaded_zones = 1, .parents = true});
    entreg_registry *registry;
    entreg_worker *worker;
    entreg_pool *crew;
    CHECK_OK(entreg_create(NULL, &registry));
    CHECK_OK(entreg_attach(registry, "main", &worker));
    entreg_pool *turrets = add_turrets(registry, 0);
    CHECK_OK(entreg_pool_create(registry, &crew_config, &crew));
    CHECK(entreg_restore(worker, sample, size, NULL) == ENTREG_INVALID);

    entreg_mapping map[4];
    size_t count;
    CHECK_OK(entreg_import(worker, NULL, sample, size, map, 4, &count, NULL));
    CHECK(count == 3);
    for (size_t at = 0; at < count; at++) {
        CHECK_OK(entreg_publish(worker, map[at].imported));
    }
    CHECK_OK(entreg_tick(worker, 0));

    const entreg_handle base = entreg_remap(map, count, handle_of(TURRET_TAG, 0, 1));
    const entreg_handle turret = entreg_remap(map, count, handle_of(TURRET_TAG, 70, 3));
    const entreg_handle gunner = entreg_remap(map, count, handle_of(CREW_TAG, 0, 1));
    const entreg_section section = entreg_enter(worker);
    CHECK(has_value(entreg_resolve(section, turrets, base), 1000));
    CHECK(has_value(entreg_resolve(section, turrets, turret), 1070));
    CHECK(has_value((const uint64_t *)entreg_column_data(turrets, 1) + entreg_handle_index(turret),
                    2070));
    CHECK(has_value(entreg_resolve(section, crew, gunner), 987654321));
    CHECK(entreg_parent_of(section, turret) == base && entreg_parent_of(section, gunner) == turret);
    uint64_t zone;
    CHECK_OK(entreg_zone_of(section, crew, gunner, &zone, NULL));
    CHECK(zone == 40);
    entreg_leave(section);
    CHECK_OK(entreg_detach(worker));
    CHECK_OK(entreg_destroy(registry));
}
