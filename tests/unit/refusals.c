/* A call that is refused leaves nothing behind that a later call could trip over. */
#include "snapshot_helpers.h"

#include <stdlib.h>

static const entreg_pool_config ship_config = {.name = "ships", .payload_size = 8, .capacity = 16};

static entreg_pool_config gun_config(uint32_t capacity) {
    return (entreg_pool_config){.name = "guns", .payload_size = 8, .capacity = capacity};
}

static struct snapshot ship_with_two_guns(void) {
    const struct world editor = open_world(ship_config);
    spawn(editor.worker, editor.pool);
    free(spawn_crowd(&editor, add_pool(&editor, gun_config(2)), 2));
    const struct snapshot prefab = save_world(&editor);
    close_world(&editor);
    return prefab;
}

enum refusal { IMPORT_SLOTS, IMPORT_MAP, IMPORT_DAMAGED, BATCH, CHOSEN_SLOT, KILL, REFUSALS };

static void be_refused(const struct world *world, entreg_worker *worker, enum refusal refusal,
                       struct snapshot prefab) {
    entreg_mapping map[3];
    entreg_handle handles[17];
    size_t count;
    if (refusal == BATCH) {
        ASSERT_STATUS(entreg_spawn_many(worker, world->pool, NULL, 17, handles), ENTREG_FULL);
    } else if (refusal == CHOSEN_SLOT) {
        ASSERT_STATUS(entreg_reserve_at(worker, world->pool, 16, handles, NULL), ENTREG_INVALID);
    } else if (refusal == KILL) {
        ASSERT_STATUS(entreg_kill(worker, forge_handle(1, 0, 9)), ENTREG_STALE);
    } else {
        ASSERT_STATUS(entreg_import(worker, NULL, prefab.bytes,
                                    prefab.size - (refusal == IMPORT_DAMAGED), map,
                                    refusal == IMPORT_MAP ? 2 : 3, &count, NULL),
                      refusal == IMPORT_DAMAGED ? ENTREG_INVALID : ENTREG_FULL);
    }
}

/** The refusal is the worker's first call on the pool. */
static void spawn_after(enum refusal refusal, uint32_t lanes, bool in_section, bool recycled) {
    const struct snapshot prefab = ship_with_two_guns();
    entreg_pool_config config = ship_config;
    config.lane_quota = lanes * config.capacity;
    const struct world world = open_world_with((entreg_config){.lanes = lanes}, config);
    const entreg_pool *guns = add_pool(&world, gun_config(1));
    if (recycled) {
        free(spawn_crowd(&world, world.pool, 16));
        ASSERT_OK(entreg_pool_clear(world.worker, world.pool));
        await_recycling(&world, world.pool, 0);
    }
    entreg_worker *worker = add_worker(&world, "job");
    if (lanes != 0) {
        ASSERT_OK(entreg_set_lane(worker, 0));
    }
    const entreg_section section = in_section ? entreg_enter(worker) : (entreg_section){0};
    be_refused(&world, worker, refusal, prefab);
    ASSERT_STATS(world.pool, .free = 16);
    const entreg_handle ship = spawn_value(worker, world.pool, 7);
    if (in_section) {
        entreg_leave(section);
    }
    tick(&world, 1);
    ASSERT_STATS(world.pool, .free = 15, .alive = 1);
    ASSERT_STATS(guns, .free = 1);

    const struct snapshot snapshot = save_world(&world);
    restore_world(&world, snapshot);
    ASSERT_EQ(value_of(worker, world.pool, ship), 7);
    free(spawn_crowd(&world, world.pool, 15));
    free(snapshot.bytes);
    free(prefab.bytes);
    ASSERT_OK(entreg_detach(worker));
    close_world(&world);
}

Test(refusals, the_next_spawn_is_counted_and_saved_and_no_slot_is_lost) {
    for (enum refusal refusal = 0; refusal < REFUSALS; refusal++) {
        for (uint32_t choices = 0; choices < 8; choices++) {
            spawn_after(refusal, choices & 1, choices & 2, choices & 4);
        }
    }
}
