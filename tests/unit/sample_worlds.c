/* The empty registries that the samples were saved from, and that they load into. */
#include "samples.h"
#include "snapshot_helpers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct world open_sample_world(void) {
    const struct world world = open_world((entreg_pool_config){.tag = SHIP_TAG,
                                                               .capacity = 1000,
                                                               .payload_size = sizeof(uint64_t),
                                                               .generation_bits = 3,
                                                               .fixed_slots = 2,
                                                               .max_loaded_zones = 2});
    add_pool(&world, with_decimal_hooks((entreg_pool_config){.tag = CARGO_TAG, .capacity = 16}));
    return world;
}

static struct world open_turrets(entreg_column ammo) {
    const entreg_column columns[] = {{.name = "heat", .size = 1}, ammo};
    return open_world((entreg_pool_config){.name = "turrets",
                                           .tag = TURRET_TAG,
                                           .capacity = 256,
                                           .payload_size = sizeof(uint64_t),
                                           .journal = true,
                                           .parents = true,
                                           .columns = columns,
                                           .column_count = COUNT_OF(columns),
                                           .version = 3,
                                           .process_key = UINT64_C(0x123456789)});
}

struct world open_features_world(void) {
    return open_turrets((entreg_column){.name = "ammo", .size = 8});
}

static bool keep_ammo(uint32_t saved_version, entreg_handle handle, void *element,
                      const void *bytes, size_t size, void *context) {
    (void)handle, (void)context;
    if (element) {
        memcpy(element, bytes, size);
    }
    return saved_version == 0 && size == 8;
}

struct world open_patched_world(void) {
    return open_turrets(
        (entreg_column){.name = "ammo", .size = 8, .version = 2, .upgrade = keep_ammo});
}

entreg_pool *add_crew_pool(const struct world *world) {
    return add_pool(world,
                    with_decimal_hooks((entreg_pool_config){
                        .tag = CREW_TAG, .capacity = 4, .max_loaded_zones = 1, .parents = true}));
}

static void store_claim(entreg_worker *worker, entreg_handle handle, void *payload, uint64_t claim,
                        void *winning_claim) {
    (void)worker, (void)handle, (void)payload;
    *(uint64_t *)winning_claim = claim;
}

struct world open_waiting_world(uint64_t *winning_claim) {
    return open_world_with((entreg_config){.lanes = 1, .lag_ticks = 1, .tick_budget = 2},
                           (entreg_pool_config){.tag = SHIP_TAG,
                                                .capacity = 32,
                                                .payload_size = sizeof(uint64_t),
                                                .fixed_slots = ROLES,
                                                .lane_quota = 16,
                                                .max_loaded_zones = 1,
                                                .parents = true,
                                                .on_claim = store_claim,
                                                .context = winning_claim});
}

entreg_handle with_role(uint32_t role) {
    return forge_handle(SHIP_TAG, role, 1);
}

entreg_pool_config sample_mirror_config(void) {
    return (entreg_pool_config){.tag = MIRROR_TAG,
                                .capacity = 8,
                                .payload_size = sizeof(uint64_t),
                                .generation_bits = 3,
                                .max_loaded_zones = 1,
                                .parents = true,
                                .mirror = true};
}

static void add_to_sum(entreg_worker *worker, entreg_handle handle, void *payload, void *sum) {
    (void)worker, (void)handle;
    *(uint64_t *)sum += *(const uint64_t *)payload;
}

static uint64_t rank_type(uint32_t column) {
    (void)column;
    return UINT64_C(0x0123456789abcdef);
}

struct world open_pending_world(uint64_t *finalized_sum) {
    static const entreg_column rank = {.name = "rank", .size = 8};
    const struct world world =
        open_world(with_decimal_hooks((entreg_pool_config){.tag = CREW_TAG,
                                                           .capacity = 16,
                                                           .max_loaded_zones = 1,
                                                           .parents = true,
                                                           .columns = &rank,
                                                           .column_count = 1,
                                                           .column_type_ = rank_type,
                                                           .finalize = add_to_sum,
                                                           .context = finalized_sum}));
    add_pool(&world, (entreg_pool_config){.tag = SHIP_TAG, .capacity = 1, .parents = true});
    return world;
}

entreg_handle crew_member(uint32_t slot) {
    return forge_handle(CREW_TAG, slot, 1);
}

struct snapshot read_sample(const char *path) {
    enum { ROOM = 1 << 16 };
    FILE *file = fopen(path, "rb");
    cr_assert_not_null(file, "cannot open %s: run the tests from the top of the source tree", path);
    struct snapshot sample = {malloc(ROOM), 0};
    sample.size = fread(sample.bytes, 1, ROOM, file);
    cr_assert(feof(file), "cannot read %s to its end", path);
    fclose(file);
    return sample;
}
