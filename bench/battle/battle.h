/* A headless space battle, written as a game would use entreg.
 *
 * Two fleets share a map that wraps at its edges, divided into sectors. In each sector, each side
 * picks one enemy and fires volleys at it. The shots of a volley arrive together and race for the
 * kill. Reinforcements replace the fallen, and a planner in the background sends ships to avenge
 * them.
 *
 *   world.c     the registry, its pools and the frame: start here
 *   ships.c     links, zones, spawning
 *   shots.c     batch reads, kills and claims
 *   planner.c   pruning, corpses, holds and a copy, on a thread of its own
 *   counters.c  the battle's own counts of spawns, kills and resolves
 *   audit.c     the comparison of those counts with the library's
 *   hash.c      the hash of a deterministic battle
 *   save.c      snapshots
 *   rollback.c  a ring of copies, going back and replaying
 *
 * All arithmetic is on integers, and every random number comes from the seed, the frame and a
 * handle. So lanes and claims are all that it takes to make the battle deterministic. */
#ifndef BATTLE_H
#define BATTLE_H

#include "common/random.h"

#include <entreg/entreg.h>

#include <stdatomic.h>

enum {
    FRAMES_PER_SECOND = 60,
    JOBS = 64, /* in every phase, whatever the threads; a job's number is its lane */
    SECTOR_WIDTH = 4096,
    MAX_SHIPS = 10000000,
    MAX_DELAY_MS = 300000,
    MAX_ROLLBACK = 60, /* frames */
};

/** What makes one battle differ from another. A saved file keeps them. */
struct rules {
    uint64_t ships;
    uint64_t delay_ms;
    uint64_t seed;
    uint64_t deterministic; /* 0 or 1 */
};

/* ---- Entities. Each starts with its own handle, so that a resolve can be checked ---- */

struct point {
    uint32_t x, y;
};

struct ship {
    entreg_handle self;
    entreg_link target; /* of a wreck: its killer */
    struct point at;
    int8_t speed_x, speed_y;
    bool blue; /* or red */
    bool firing;
    _Atomic uint32_t kills; /* two of its shots can land in different jobs */
};

enum fate { FATE_FLYING, FATE_HIT, FATE_MISSED };

struct shot {
    entreg_handle self;
    entreg_handle shooter, target;
    struct point at;
    uint32_t frames_left;
    uint32_t fate;
};

/* ---- Counters ---- */

enum kind { SHIPS, SHOTS, KINDS };

struct kind_counters {
    uint64_t spawned, killed, finalized;
    uint64_t checksum; /* a sum over the handles that are spawned and not yet finalized */
};

/** Each job has its own counters, which are added up between frames. */
struct counters {
    struct kind_counters of[KINDS];
    uint64_t resolves, stale;
    uint64_t hits; /* each tries for a kill */
    uint64_t spawns_deferred;
    uint64_t wrecks_read, orders_given;
    uint64_t wrong_entities;  /* handles that gave another entity */
    uint64_t finalized_twice; /* handles that were finalized twice */
};

/* ---- The world ---- */

struct world {
    struct rules rules;
    uint64_t frame;
    bool replaying;          /* this frame has run before */
    uint32_t sectors_across; /* a power of two */

    entreg_registry *registry;
    entreg_pool *pool[KINDS];
    entreg_worker *worker; /* the main thread's */
    struct job_queue *queue;
    struct planner *planner;

    /* The phase under way. */
    const struct phase *phase;
    uint32_t extent;
    uint32_t ships_missing;

    bool counts_finalized; /* false unless a tick or world_destroy is running the finalizers */
    struct counters counters;
    struct counters job_counters[JOBS];
    uint32_t *last_finalized[KINDS]; /* a generation for each slot */
};

/** One job of a phase, with a section open around it. */
struct job {
    const struct world *world;
    entreg_section section;
    struct counters *counters;
    uint32_t number;
    uint32_t first_slot, end_slot; /* of the pool that the phase goes through */
};

/** The new world has no ships. Populate it, or load a saved battle into it. */
struct world *world_create(const struct rules *rules, const entreg_reclaimer *reclaimer,
                           uint32_t threads);
void world_populate(struct world *world);
void world_step(struct world *world);
/** Hashes everything that the next frame depends on. */
uint64_t world_hash(struct world *world);
/** Returns the counters as they stand once everything is finalized. */
struct counters world_destroy(struct world *world);

/* Jobs. world.c says which of them may run side by side. */
void ships_think(const struct job *job);
void ships_move(const struct job *job);
void ships_reinforce(const struct job *job);
void shots_fly(const struct job *job);
void shots_land(const struct job *job);

void shot_fire(const struct job *job, const struct ship *shooter);
/** The ships' on_claim. Its context is the world. */
void shot_wins_claim(entreg_worker *worker, entreg_handle handle, void *victim, uint64_t shooter,
                     void *context);

/* ---- Random numbers and the map ---- */

/** A state for random_next that depends neither on threads nor on the order of calls. */
static inline uint64_t random_state_for(uint64_t seed, uint64_t frame, uint64_t subject) {
    return random_mix(random_mix(random_mix(seed) + frame) ^ subject);
}

struct vector {
    int32_t x, y;
};

static inline uint32_t map_width(const struct world *world) {
    return world->sectors_across * SECTOR_WIDTH;
}

static inline uint32_t sector_count(const struct world *world) {
    return world->sectors_across * world->sectors_across;
}

static inline uint32_t sector_at(const struct world *world, struct point at) {
    return at.y / SECTOR_WIDTH * world->sectors_across + at.x / SECTOR_WIDTH;
}

static inline struct point point_after(const struct world *world, struct point from,
                                       struct vector step) {
    const uint32_t mask = map_width(world) - 1;
    return (struct point){(from.x + (uint32_t)step.x) & mask, (from.y + (uint32_t)step.y) & mask};
}

/** The shortest way, which may cross the map's edge. */
static inline struct vector way_to(const struct world *world, struct point from, struct point to) {
    const int32_t half = (int32_t)(map_width(world) / 2);
    const struct point apart = {to.x - from.x, to.y - from.y};
    const struct point centred = point_after(world, apart, (struct vector){half, half});
    return (struct vector){(int32_t)centred.x - half, (int32_t)centred.y - half};
}

/** The longer of its two parts. */
static inline int32_t length_of(struct vector way) {
    const int32_t x = way.x < 0 ? -way.x : way.x;
    const int32_t y = way.y < 0 ? -way.y : way.y;
    return x > y ? x : y;
}

/** `way`, shortened to `limit` if it is longer. */
static inline struct vector at_most(struct vector way, int32_t limit) {
    const int32_t length = length_of(way);
    return length <= limit ? way : (struct vector){way.x * limit / length, way.y * limit / length};
}

#endif
