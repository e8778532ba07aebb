/* The registry, its two pools, and the frame. */
#include "battle.h"

#include "counters.h"
#include "fail.h"
#include "planner.h"
#include "threads.h"

#define FRAME_NS (UINT64_C(1000000000) / FRAMES_PER_SECOND)

enum {
    SHIPS_PER_SECTOR = 128,   /* at most, on average */
    SHORTEST_MEAN_LIFE = 400, /* in frames, with a margin: it sizes the room for wrecks */
    LAG_TICKS = 16,           /* enough to hide most of liburcu's latency */
    SPARE_SLOTS = 32 * JOBS,  /* so that every lane of a small battle has some stock */
};

/* ---- The frame ---- */

/** Work that is split into JOBS jobs, over the slots of one pool. No phase spawns into the pool
 *  that it goes through, because timing would decide whether the newcomers were visited. */
struct phase {
    enum kind kind;
    void (*over_slots)(const struct job *job);
    void (*alongside)(const struct job *job);
};

/* The read phase. No ship moves, and nothing spawns or dies: a job may look at any ship, and
 * notes what it decides in the entities that it has to itself. */
static const struct phase looking = {SHOTS, shots_fly, ships_think};
/* The write phases carry that out, and look at no other ship's position. */
static const struct phase moving = {SHIPS, ships_move, NULL};
static const struct phase landing = {SHOTS, shots_land, ships_reinforce};

static void run_job(entreg_worker *worker, uint32_t number, void *context) {
    struct world *world = context;
    if (world->rules.deterministic) {
        must(entreg_set_lane(worker, number), "set a lane");
    }
    struct counters counters = {0};
    const struct job job = {
        .world = world,
        .section = entreg_enter(worker),
        .counters = &counters,
        .number = number,
        .first_slot = (uint32_t)((uint64_t)world->extent * number / JOBS),
        .end_slot = (uint32_t)((uint64_t)world->extent * (number + 1) / JOBS),
    };
    world->phase->over_slots(&job);
    if (world->phase->alongside) {
        world->phase->alongside(&job);
    }
    entreg_leave(job.section);
    world->job_counters[number] = counters;
}

static void run_phase(struct world *world, const struct phase *phase) {
    world->phase = phase;
    world->extent = entreg_pool_extent(world->pool[phase->kind]);
    job_queue_post(world->queue, run_job, JOBS, world);
    job_queue_help(world->queue, world->worker);
    job_queue_wait(world->queue);
    for (uint32_t number = 0; number < JOBS; number++) {
        counters_add(&world->counters, &world->job_counters[number]);
    }
}

/** Only a deterministic tick ever waits: it reuses slots on schedule, or not at all. */
static void tick(struct world *world, uint64_t elapsed_ns) {
    entreg_status status;
    world->counts_finalized = true;
    while ((status = entreg_tick(world->worker, elapsed_ns)) == ENTREG_WAITING) {
        pause_briefly();
    }
    world->counts_finalized = false;
    must(status, "tick");
}

void world_step(struct world *world) {
    world->ships_missing = (uint32_t)(world->rules.ships - counters_alive(&world->counters, SHIPS));
    planner_sync(world);
    run_phase(world, &looking);
    run_phase(world, &moving);
    run_phase(world, &landing);
    tick(world, FRAME_NS);
    world->frame++;
}

/* ---- The start ---- */

/** Sets how many ships a lane can spawn in one frame, from the next tick on. */
static void set_ship_quotas(struct world *world, uint64_t ships) {
    for (uint32_t lane = 0; world->rules.deterministic && lane < JOBS; lane++) {
        must(entreg_set_quota(world->pool[SHIPS], lane, (uint32_t)(ships / JOBS + 1)),
             "set a lane's quota");
    }
}

void world_populate(struct world *world) {
    for (uint32_t sector = 0; sector < sector_count(world); sector++) {
        must(entreg_zone_load(world->pool[SHIPS], sector), "load a sector");
    }
    set_ship_quotas(world, world->rules.ships); /* a burst: the whole fleet at once */
    tick(world, 0);

    world->ships_missing = (uint32_t)world->rules.ships;
    run_phase(world, &landing);
    set_ship_quotas(world, world->rules.ships / 64);
    tick(world, 0);
    world->frame++;
}

/** The living, and all that can die while one wreck waits for reuse. */
static uint32_t ship_capacity(const struct rules *rules) {
    const uint64_t waiting_frames = (rules->delay_ms + 1000) * FRAMES_PER_SECOND / 1000;
    const uint64_t slots =
        rules->ships + rules->ships * waiting_frames / SHORTEST_MEAN_LIFE + SPARE_SLOTS;
    return slots < ENTREG_MAX_CAPACITY ? (uint32_t)slots : ENTREG_MAX_CAPACITY;
}

static void add_pool(struct world *world, enum kind kind, entreg_pool_config config) {
    config.finalize = counters_finalize;
    config.self_contained = true; /* payloads own nothing, so snapshots may copy their bytes */
    config.context = world;
    must(entreg_pool_create(world->registry, &config, &world->pool[kind]), "create a pool");
    world->last_finalized[kind] = allocate_zeroed(config.capacity, sizeof(uint32_t));
}

struct world *world_create(const struct rules *rules, const entreg_reclaimer *reclaimer,
                           uint32_t threads) {
    struct world *world = allocate_zeroed(1, sizeof *world);
    world->rules = *rules;
    world->sectors_across = 1;
    while (sector_count(world) * SHIPS_PER_SECTOR < rules->ships) {
        world->sectors_across *= 2;
    }

    const entreg_config config = {
        .max_workers = threads + 1, /* and the planner */
        .reclaimer = reclaimer,
        .lanes = rules->deterministic ? JOBS : 0,
        .lag_ticks = rules->deterministic ? LAG_TICKS : 0,
    };
    must(entreg_create(&config, &world->registry), "create the registry");

    const entreg_pool_config ships = {
        .name = "ships",
        .capacity = ship_capacity(rules),
        .payload_size = sizeof(struct ship),
        .reuse_delay_ns = rules->delay_ms * 1000000,
        .max_loaded_zones = sector_count(world),
        .holds = !rules->deterministic,
        .on_claim = rules->deterministic ? shot_wins_claim : NULL,
    };
    const entreg_pool_config shots = {
        .name = "shots",
        .capacity = (uint32_t)(2 * rules->ships + SPARE_SLOTS),
        .payload_size = sizeof(struct shot),
        .payload_align = _Alignof(struct shot),
    };
    add_pool(world, SHIPS, ships);
    add_pool(world, SHOTS, shots);

    must(entreg_attach(world->registry, "main", &world->worker), "attach a worker");
    world->queue = job_queue_create(world->registry, "jobs", threads - 1);
    world->planner = planner_create(world);
    return world;
}

struct counters world_destroy(struct world *world) {
    planner_destroy(world->planner);
    job_queue_destroy(world->queue);
    must(entreg_detach(world->worker), "detach a worker");
    world->counts_finalized = true;
    must(entreg_destroy(world->registry), "destroy the registry");

    const struct counters counters = world->counters;
    free(world->last_finalized[SHIPS]);
    free(world->last_finalized[SHOTS]);
    free(world);
    return counters;
}
