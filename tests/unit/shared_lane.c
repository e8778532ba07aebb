/* A checked build notices two workers that spawn in one lane at once. */
#include "features.h"

#ifdef ENTREG_CHECKED

#include <stdatomic.h>

enum { SLOTS = 1 << 16, THREADS = 2 };

struct race {
    entreg_pool *pool;
    _Atomic uint32_t reports, refusals, spawned;
    entreg_handle handles[SLOTS];
};

static void count_report(const char *problem, const char *worker_name, void *context) {
    (void)worker_name;
    ((struct race *)context)->reports += strstr(problem, "one lane") != NULL;
}

static void spawn_until_none_is_left(const struct thread *thread) {
    struct race *race = thread->context;
    entreg_status status = entreg_set_lane(thread->worker, 0);
    while (status == ENTREG_OK) {
        entreg_handle handle;
        status = entreg_spawn(thread->worker, race->pool, NULL, &handle);
        if (status == ENTREG_OK) {
            race->handles[race->spawned++ % SLOTS] = handle;
        }
    }
    race->refusals += status == ENTREG_INVALID;
}

static bool a_race_is_reported(void *context) {
    struct race *race = context;
    const struct world world =
        open_world_with((entreg_config){.lanes = 1, .on_misuse = count_report, .context = race},
                        (entreg_pool_config){.capacity = SLOTS, .lane_quota = SLOTS});
    race->pool = world.pool;
    race->spawned = 0;
    run_threads(world.registry, THREADS, spawn_until_none_is_left, race);
    ASSERT_EQ(race->spawned, SLOTS);
    cr_assert(all_differ(race->handles, SLOTS));
    ASSERT_EQ(race->refusals, race->reports);
    close_world(&world);
    return race->reports != 0;
}

Test(checked, two_workers_in_one_lane_are_reported_and_never_get_one_handle) {
    static struct race race;
    await("two spawns in one lane to overlap", a_race_is_reported, &race);
}

#endif
