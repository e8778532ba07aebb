#include "rollback.h"

#include "copy.h"
#include "fail.h"
#include "planner.h"
#include "threads.h"

#include <inttypes.h>

/** The registry is not all of a game. What lies outside it must be kept too. */
struct kept_frame {
    struct copy copy;
    struct counters counters;
};

struct rollback {
    struct world *world;
    uint64_t first_frame;
    uint32_t depth;
    struct kept_frame ring[]; /* the present frame, and `depth` earlier ones */
};

static uint64_t place_of(const struct rollback *rollback, uint64_t frame) {
    return frame % (rollback->depth + 1);
}

static void keep(struct rollback *rollback) {
    const struct world *world = rollback->world;
    struct kept_frame *kept = &rollback->ring[place_of(rollback, world->frame)];
    must_copy(kept->copy.worker, NULL, world->registry);
    kept->counters = world->counters;
}

static void go_back(struct rollback *rollback, uint64_t frame) {
    struct world *world = rollback->world;
    const struct kept_frame *kept = &rollback->ring[place_of(rollback, frame)];
    planner_go_back(world, frame);
    must_copy(world->worker, NULL, kept->copy.registry);
    world->counters = kept->counters;
    world->frame = frame;
}

/** What two peers would exchange. Unlike world_hash, it does not wait for the planner. */
static uint64_t hash_of(const entreg_registry *registry, const struct world *world) {
    uint64_t hash = entreg_hash(registry);
    for (enum kind kind = SHIPS; kind < KINDS; kind++) {
        hash += entreg_hash_contents(entreg_pool_like(registry, world->pool[kind]), 0, UINT32_MAX);
    }
    return hash;
}

static const entreg_registry *first_run(const struct rollback *rollback) {
    return rollback->ring[place_of(rollback, rollback->world->frame)].copy.registry;
}

/** Returns the time since `*since_ns`, and sets that to now. */
static uint64_t lap_ns(uint64_t *since_ns) {
    const uint64_t start_ns = *since_ns;
    *since_ns = wall_time_ns();
    return *since_ns - start_ns;
}

bool rollback_check(struct rollback *rollback, struct rollback_costs *costs) {
    struct world *world = rollback->world;
    const uint64_t present = world->frame;
    const uint64_t start = present - rollback->first_frame > rollback->depth
                               ? present - rollback->depth
                               : rollback->first_frame;
    costs->rollbacks++;
    costs->frames_replayed += present - start;

    uint64_t since_ns = wall_time_ns();
    keep(rollback);
    costs->ns[KEEPING] += lap_ns(&since_ns);

    go_back(rollback, start);
    costs->ns[GOING_BACK] += lap_ns(&since_ns);

    world->replaying = true;
    while (world->frame < present) {
        world_step(world);
    }
    world->replaying = false;
    costs->ns[REPLAYING] += lap_ns(&since_ns);

    const bool matches = hash_of(first_run(rollback), world) == hash_of(world->registry, world);
    costs->ns[COMPARING] += lap_ns(&since_ns);
    return matches;
}

void rollback_explain(const struct rollback *rollback) {
    const struct world *world = rollback->world;
    char difference[1024];
    entreg_explain_difference(first_run(rollback), world->registry, difference, sizeof difference);
    fprintf(stderr, "battle: the first run and the replay differ at frame %" PRIu64 ": %s\n",
            world->frame, difference);
}

struct rollback *rollback_create(struct world *world, uint32_t depth) {
    struct rollback *rollback =
        allocate_zeroed(1, sizeof *rollback + (depth + 1) * sizeof(struct kept_frame));
    rollback->world = world;
    rollback->first_frame = world->frame;
    rollback->depth = depth;
    for (uint32_t at = 0; at <= depth; at++) {
        rollback->ring[at].copy = copy_create(world);
    }
    keep(rollback);
    return rollback;
}

void rollback_destroy(struct rollback *rollback) {
    for (uint32_t at = 0; at <= rollback->depth; at++) {
        copy_destroy(rollback->ring[at].copy);
    }
    free(rollback);
}
