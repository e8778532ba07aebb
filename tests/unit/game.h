/* A small deterministic game that uses everything a lane can do, in pools so tight that spawns
 * fail and slots retire. Its inputs follow from the seed, the frame and the registry alone, so a
 * restored registry plays on with no other state.
 *
 * The files in data/ record what it does: see data/README.md before changing it. */
#ifndef ENTREG_UNIT_GAME_H
#define ENTREG_UNIT_GAME_H

#include "features.h"

enum { GAME_LANES = 8, GAME_FRAMES = 48, STEPS_PER_LANE = 12 };

/* What must not depend on timing. */
enum aspect {
    ASPECT_HANDLES,
    ASPECT_FAILURES,
    ASPECT_ITERATION,
    ASPECT_MEMBERS,
    ASPECT_FINALIZERS,
    ASPECT_CLAIMS,
    ASPECT_FREE_SLOTS,
    ASPECT_HASH,
    ASPECT_SNAPSHOT,
    ASPECTS
};

struct frame_record {
    uint64_t digests[ASPECTS];
    /* By lane and step: the handle that it was given, or the status that refused it, or 0. */
    uint64_t spawns[GAME_LANES][STEPS_PER_LANE];
};

/* Who runs the lanes, which must make no difference. */
struct schedule {
    /** Real threads that take whole lanes. With 0, the test's thread shuffles single steps. */
    uint32_t threads;
    /** With no threads: how many workers the steps are dealt to. */
    uint32_t workers;
    uint32_t shards;
    uint64_t shuffle;
    /** NULL for the one under test. */
    const entreg_reclaimer *reclaimer;
};

struct game {
    struct world world; /* its pool is the ships' */
    entreg_pool *shots;
    uint64_t seed;
    struct schedule schedule;
    struct frame_record frames[GAME_FRAMES];
    struct frame_record *recording; /* NULL between frames */
    uint32_t claims_reported;
};

/** A game is large: make it static. */
void open_lockstep_game(struct game *game, uint64_t seed, struct schedule schedule);

/** Plays on until the registry has ticked `end_frame` times. */
void play_until(struct game *game, uint32_t end_frame);

/** Fails at the first frame from `first_frame` on, and the first aspect, that differs. */
void assert_same_play(const struct game *actual, const struct game *expected, uint32_t first_frame);

#endif
