/* Families of every size, whose children lie in two pools, against a plain array of parents. */
#include "features.h"

#include "common/random.h"

#include <stdlib.h>

enum { SHIPS = 400, TURRETS = 3000 };

static entreg_handle ships[SHIPS], turrets[TURRETS], ship_of[TURRETS];

static int compare_handles(const void *a, const void *b) {
    const entreg_handle one = *(const entreg_handle *)a;
    const entreg_handle other = *(const entreg_handle *)b;
    return (one > other) - (one < other);
}

static void check_families(const struct world *world) {
    cr_assert_null(entreg_validate(world->registry), "%s", entreg_validate(world->registry));
    const entreg_section section = entreg_enter(world->worker);
    for (size_t ship = 0; ship < SHIPS; ship++) {
        static entreg_handle expected[TURRETS];
        static entreg_handle found[TURRETS];
        size_t count = 0;
        for (size_t turret = 0; turret < TURRETS; turret++) {
            expected[count] = turrets[turret];
            count += ship_of[turret] == ships[ship];
        }
        qsort(expected, count, sizeof *expected, compare_handles);
        for (size_t room = count / 2; room <= count; room += count / 2 + 1) {
            ASSERT_EQ(entreg_children_of(section, ships[ship], found, room), count);
            cr_assert_arr_eq(found, expected, room * sizeof *found);
        }
        ASSERT_EQ(entreg_children_of(section, ships[ship], found, TURRETS), count);
        cr_assert_arr_eq(found, expected, count * sizeof *found);
    }
    entreg_leave(section);
}

/** Gives a new ship, or none, to `changed` in every 16 turrets. Low ships get many. */
static void rearrange(const struct world *world, uint32_t changed, bool mounted, uint64_t *random) {
    for (size_t turret = 0; turret < TURRETS; turret++) {
        if (random_below(random, 16) < changed) {
            const uint32_t ship = random_below(random, 1 + random_below(random, SHIPS));
            ship_of[turret] = mounted ? ships[ship * ship / SHIPS] : ENTREG_NULL;
            ASSERT_OK(entreg_set_parent(world->worker, turrets[turret], ship_of[turret]));
        }
    }
    tick(world, 1);
}

Test(families, keep_their_children_as_they_grow_and_shrink_and_in_a_copy) {
    const entreg_pool_config config = {.capacity = SHIPS + TURRETS, .parents = true};
    const struct world world = open_world(config);
    entreg_pool *const pools[] = {world.pool, add_pool(&world, config)};
    ASSERT_OK(entreg_spawn_many(world.worker, world.pool, NULL, SHIPS, ships));
    for (size_t turret = 0; turret < TURRETS; turret++) {
        turrets[turret] = spawn(world.worker, pools[turret % 3 == 0]);
    }
    struct world copy = {0};
    ASSERT_OK(entreg_create_like(world.registry, &copy.registry));
    ASSERT_OK(entreg_attach(copy.registry, "copy", &copy.worker));

    uint64_t random = 1;
    for (uint32_t round = 0; round < 12; round++) {
        /* Every third round frees most of the blocks, so the tick moves the rest. */
        rearrange(&world, round % 3 == 1 ? 4 : 15, round % 3 != 2, &random);
        check_families(&world);
        ASSERT_OK(entreg_copy(copy.worker, NULL, world.registry, NULL));
        check_families(&copy);
    }

    ASSERT_EQ(entreg_kill_many(world.worker, ships, SHIPS, NULL), SHIPS);
    tick(&world, 1);
    for (size_t turret = 0; turret < TURRETS; turret++) {
        ASSERT_EQ(entreg_is_alive(pools[turret % 3 == 0], turrets[turret]),
                  ship_of[turret] == ENTREG_NULL);
    }
    close_world(&copy);
    close_world(&world);
}
