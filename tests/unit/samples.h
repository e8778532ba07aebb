/* The files in data/, which every later release must agree with: see data/README.md. */
#ifndef ENTREG_UNIT_SAMPLES_H
#define ENTREG_UNIT_SAMPLES_H

#include "game.h"

#define ORDINARY_SAMPLE "tests/unit/data/ordinary-v1.snapshot"
#define LOCKSTEP_SAMPLE "tests/unit/data/deterministic-v1.snapshot"
#define ORDINARY_SAMPLE_2 "tests/unit/data/ordinary-v2.snapshot"
#define LOCKSTEP_SAMPLE_2 "tests/unit/data/deterministic-v2.snapshot"
#define FEATURES_SAMPLE "tests/unit/data/features-v2.snapshot"
#define PARTIAL_SAMPLE "tests/unit/data/partial-v2.snapshot"
#define ORDINARY_SAMPLE_3 "tests/unit/data/ordinary-v3.snapshot"
#define LOCKSTEP_SAMPLE_3 "tests/unit/data/deterministic-v3.snapshot"
#define FEATURES_SAMPLE_3 "tests/unit/data/features-v3.snapshot"
#define PARTIAL_SAMPLE_3 "tests/unit/data/partial-v3.snapshot"
#define PATCHED_SAMPLE_3 "tests/unit/data/patched-v3.snapshot"
#define ENTITIES_SAMPLE_3 "tests/unit/data/entities-v3.snapshot"
#define WAITING_SAMPLE_3 "tests/unit/data/waiting-v3.snapshot"
#define MIRROR_SAMPLE_3 "tests/unit/data/mirror-v3.snapshot"
#define PENDING_SAMPLE_3 "tests/unit/data/pending-v3.snapshot"
#define GOLDEN_HANDLES "tests/unit/data/handles.txt"

/* The deterministic sample is the game with this seed, after this many frames. */
enum { SAMPLE_SEED = 1, SAMPLE_FRAME = 20 };

/* The ordinary sample has two pools. The world's is the ships', and the other has hooks. */
enum { SHIP_TAG = 1, CARGO_TAG = 3, DESTROYED_TAG = 7 };

/** An empty registry with the pools of the ordinary sample. */
struct world open_sample_world(void);

/* The features sample has one pool, and the history of another tag. The partial one has the pool.
 */
enum { TURRET_TAG = 2, WORN_TAG = 9 };

/** An empty registry with the pool of those two. */
struct world open_features_world(void);
/** The same for the patched sample. Its column "ammo" has version 2, and upgrades version 0. */
struct world open_patched_world(void);

/** The sample of chosen entities has turrets, and this pool with hooks, zones and parents. */
entreg_pool *add_crew_pool(const struct world *world);
enum { CREW_TAG = 5 };

/* The waiting sample has one pool. These are its fixed slots, whose entities have generation 1. */
enum { FLAGSHIP, MOVER, CLAIMED, DYING, PENDING, PENDING_WITH_REQUESTS, PENDING_FOR_LONG, ROLES };

/** An empty registry for that sample, with a tick_budget of 2. on_claim stores its claim in
 *  `winning_claim`. */
struct world open_waiting_world(uint64_t *winning_claim);
entreg_handle with_role(uint32_t role);

/** The only pool of the mirror sample. Its last generation is 7. */
entreg_pool_config sample_mirror_config(void);
enum { MIRROR_TAG = 4 };

/* The slots of the crew in the pending sample. Each payload is 1000 more than its slot. */
enum { CAPTAIN, STRANDED, BOARDING, LEAVING, CONSTRUCTED, RECRUIT };

/** An empty registry for that sample. The world's pool is the crew's, whose finalizer adds each
 *  payload to `finalized_sum`. There is also a pool for one ship. */
struct world open_pending_world(uint64_t *finalized_sum);
entreg_handle crew_member(uint32_t slot);

/** The contents of a file. The path is from the top of the source tree. */
struct snapshot read_sample(const char *path);

#endif
