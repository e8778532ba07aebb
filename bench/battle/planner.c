/* The planner follows a roster of ships. It surveys them, and then sends each survivor after the
 * killer of the nearest fallen friend. Only the survey needs a section.
 *
 *                   ordinary                           deterministic
 *   it reads        the world, beside the jobs         a copy of the ships, from between frames
 *   the wrecks      are held                           last as long as the copy
 *   its orders      apply once they are ready          apply exactly SYNC_EVERY frames later */
#include "planner.h"

#include "copy.h"
#include "counters.h"
#include "fail.h"
#include "threads.h"

enum {
    SYNC_EVERY = 64, /* frames */
    SHIPS_PER_ROSTER_PLACE = 8,
    AVENGING_RANGE = 3 * SECTOR_WIDTH,
};

_Static_assert((int)MAX_ROLLBACK <= (int)SYNC_EVERY, "a rollback may undo only the last sync");

struct sighting {
    entreg_handle ship;
    struct point near;
    bool blue;
};

struct planner {
    const struct world *world;
    struct job_queue *queue;
    struct copy copy;          /* only in a deterministic battle */
    entreg_registry *registry; /* what it reads: that copy, or else the world's */
    entreg_pool *ships;

    /* What the last sync found, for a rollback that undoes it. */
    struct plan earlier_plan;
    struct counters earlier_counters;

    /* The rest is the planner's thread's while that is busy, and otherwise the main thread's. */
    struct plan plan;
    struct counters counters;
    uint64_t random;
    uint32_t sighting_count, wreck_count;
    struct sighting sightings[MAX_ROSTER];
    const struct ship *wrecks[MAX_ROSTER];
};

/* ---- The survey ---- */

/** Makes a corpse last beyond the section. False if its delay has ended this very moment. */
static bool keep_wreck(struct planner *planner, entreg_section section, entreg_handle handle) {
    return planner->world->rules.deterministic ||
           entreg_hold(section, planner->ships, handle, NULL) == ENTREG_OK;
}

static void find_wrecks(struct planner *planner, entreg_section section) {
    planner->wreck_count = 0;
    for (uint32_t at = 0; at < planner->plan.roster_length; at++) {
        const entreg_handle handle = planner->plan.roster[at];
        const struct ship *wreck = entreg_corpse(section, planner->ships, handle);
        if (wreck && keep_wreck(planner, section, handle)) {
            planner->counters.wrecks_read++;
            planner->counters.wrong_entities += wreck->self != handle;
            planner->wrecks[planner->wreck_count++] = wreck;
        }
    }
}

/** Drops the fallen, and tries a slot at random for each empty place. */
static void renew_roster(struct planner *planner) {
    const struct world *world = planner->world;
    struct plan *plan = &planner->plan;
    plan->roster_length =
        (uint32_t)entreg_prune(planner->registry, plan->roster, plan->roster_length);

    const uint64_t places = world->rules.ships / SHIPS_PER_ROSTER_PLACE + 1;
    for (uint32_t place = plan->roster_length; place < places && place < MAX_ROSTER; place++) {
        const uint32_t slot = random_below(&planner->random, entreg_pool_extent(planner->ships));
        const entreg_handle recruit = entreg_handle_at(planner->ships, slot);
        if (recruit != ENTREG_NULL) {
            plan->roster[plan->roster_length++] = recruit;
        }
    }
}

static struct point middle_of_sector(const struct world *world, uint32_t sector) {
    return (struct point){sector % world->sectors_across * SECTOR_WIDTH + SECTOR_WIDTH / 2,
                          sector / world->sectors_across * SECTOR_WIDTH + SECTOR_WIDTH / 2};
}

/* Jobs may be moving a living ship, so this reads only what never changes, and asks for its zone
 * in place of its position. */
static void sight_ships(struct planner *planner, entreg_section section) {
    const entreg_pool *ships = planner->ships;
    planner->sighting_count = 0;
    for (uint32_t at = 0; at < planner->plan.roster_length; at++) {
        const entreg_handle handle = planner->plan.roster[at];
        const struct ship *ship = entreg_resolve(section, ships, handle);
        counters_note_resolve(&planner->counters, handle, ship);
        uint64_t sector;
        if (ship && entreg_zone_of(section, ships, handle, &sector, NULL) == ENTREG_OK &&
            sector != ENTREG_NO_ZONE) {
            planner->sightings[planner->sighting_count++] = (struct sighting){
                handle, middle_of_sector(planner->world, (uint32_t)sector), ship->blue};
        }
    }
}

static void survey(struct planner *planner, entreg_worker *worker) {
    const entreg_section section = entreg_enter(worker);
    find_wrecks(planner, section);
    renew_roster(planner);
    sight_ships(planner, section);
    entreg_leave(section);
}

/* ---- The slow part, outside any section, so that recycling goes on ---- */

static const struct ship *nearest_fallen_friend(const struct planner *planner,
                                                const struct sighting *sighting) {
    const struct ship *nearest = NULL;
    int32_t least = AVENGING_RANGE;
    for (uint32_t at = 0; at < planner->wreck_count; at++) {
        const struct ship *wreck = planner->wrecks[at];
        const int32_t distance = length_of(way_to(planner->world, sighting->near, wreck->at));
        if (wreck->blue == sighting->blue && distance < least) {
            nearest = wreck;
            least = distance;
        }
    }
    return nearest;
}

static void write_orders(struct planner *planner) {
    struct plan *plan = &planner->plan;
    for (uint32_t at = 0; at < planner->sighting_count; at++) {
        const struct ship *fallen = nearest_fallen_friend(planner, &planner->sightings[at]);
        if (fallen) {
            plan->orders[plan->order_count++] =
                (struct order){planner->sightings[at].ship, entreg_link_get(&fallen->target)};
        }
    }
}

static void think(entreg_worker *worker, uint32_t number, void *context) {
    (void)number;
    struct planner *planner = context;
    survey(planner, worker);
    write_orders(planner);
    if (planner->world->rules.deterministic) {
        return;
    }
    for (uint32_t at = 0; at < planner->wreck_count; at++) {
        must(entreg_drop(worker, planner->wrecks[at]->self), "drop a hold");
    }
}

/* ---- On the main thread ---- */

static void give_orders(struct world *world, struct plan *plan) {
    const entreg_section section = entreg_enter(world->worker);
    for (const struct order *order = plan->orders; order != plan->orders + plan->order_count;
         order++) {
        struct ship *ship = entreg_resolve(section, world->pool[SHIPS], order->ship);
        counters_note_resolve(&world->counters, order->ship, ship);
        if (ship) {
            entreg_link_set(&ship->target, order->target);
            world->counters.orders_given++;
        }
    }
    entreg_leave(section);
    plan->order_count = 0;
}

struct plan *planner_wait(struct world *world) {
    struct planner *planner = world->planner;
    job_queue_wait(planner->queue);
    counters_add(&world->counters, &planner->counters);
    planner->counters = (struct counters){0};
    return &planner->plan;
}

void planner_sync(struct world *world) {
    struct planner *planner = world->planner;
    /* A late planner holds up a deterministic frame. An ordinary one goes on without it. */
    if (world->frame % SYNC_EVERY != 0 ||
        (!world->rules.deterministic && !job_queue_is_idle(planner->queue))) {
        return;
    }
    job_queue_wait(planner->queue);
    planner->earlier_plan = planner->plan;
    planner->earlier_counters = planner->counters;
    give_orders(world, planner_wait(world));
    planner->random = random_state_for(world->rules.seed, world->frame, ENTREG_NULL);
    if (world->rules.deterministic) {
        const entreg_snapshot_options only_ships = {.pools = &planner->ships, .pool_count = 1};
        must_copy(planner->copy.worker, &only_ships, world->registry);
    }
    job_queue_post(planner->queue, think, 1, planner);
}

void planner_go_back(struct world *world, uint64_t frame) {
    struct planner *planner = world->planner;
    const uint64_t last_sync = (world->frame - 1) / SYNC_EVERY * SYNC_EVERY;
    /* A plan that began before `frame` is still good, so the planner goes on with it. */
    if (last_sync >= frame) {
        job_queue_wait(planner->queue);
        planner->plan = planner->earlier_plan;
        planner->counters = planner->earlier_counters;
    }
}

struct planner *planner_create(const struct world *world) {
    struct planner *planner = allocate_zeroed(1, sizeof *planner);
    planner->world = world;
    planner->registry = world->registry;
    if (world->rules.deterministic) {
        planner->copy = copy_create(world);
        planner->registry = planner->copy.registry;
    }
    planner->ships = entreg_pool_like(planner->registry, world->pool[SHIPS]);
    planner->queue = job_queue_create(planner->registry, "planner", 1);
    return planner;
}

void planner_destroy(struct planner *planner) {
    job_queue_destroy(planner->queue);
    if (planner->world->rules.deterministic) {
        copy_destroy(planner->copy);
    }
    free(planner);
}
