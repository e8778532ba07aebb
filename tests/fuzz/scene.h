/* The registries that the loader's fuzzer restores into, and a small game to play in them. */
#ifndef ENTREG_FUZZ_SCENE_H
#define ENTREG_FUZZ_SCENE_H

#include "common/check.h"

#include <entreg/entreg.h>

/* A layout is a set of these. */
enum {
    DETERMINISTIC = 1,
    WITH_ZONES = 2,
    WITH_HOOKS = 4,
    WITH_TWO_POOLS = 8,
    WITH_COLUMNS = 16,
    WITH_JOURNAL = 32,
    WITH_PARENTS = 64,
    WITH_HISTORY = 128, /* Destroyed pools have left a floor and a history. */
    WITH_BUDGET = 256,  /* A deterministic registry has a tick_budget that leaves slots overdue. */
    PATCHED = 512,      /* The pools have grown, and have other columns and no on_claim. */
    UPGRADED = 1024,    /* The payloads and a column have another version and size. */
    LIKE_SAMPLE = 2048  /* The pools are those of a sample in tests/unit/data. */
};
enum { MOST_POOLS = 2, MOST_SLOTS = 1100, MOST_LOADED_ZONES = 6, ZONES_IN_PLAY = 5 };

/** A pool, and the scene's own record of the handles that it has issued and finalized. */
struct ledger {
    entreg_pool *pool;
    entreg_pool_config config;
    uint32_t generation[MOST_SLOTS];
    bool is_finalized[MOST_SLOTS];
    uint64_t finalized, loaded;
};

struct scene {
    entreg_registry *registry;
    entreg_worker *worker;
    entreg_config config;
    uint32_t layout, pool_count;
    struct ledger ledgers[MOST_POOLS];
};

void scene_open(struct scene *scene, uint32_t layout);
/** Checks that the destroy finalizes all that was left. */
void scene_close(struct scene *scene);

/** Starts the ledgers afresh from what a restore has brought. */
void scene_read_ledgers(struct scene *scene);
/** Checks that a new entity has a slot and a generation to itself. */
void note_issue(struct ledger *ledger, entreg_handle handle);
entreg_status scene_spawn(struct scene *scene, struct ledger *ledger);
/** Spawns, kills, moves, sets parents and ticks. It ends with deaths since the last tick. */
void scene_play(struct scene *scene, uint64_t seed, uint32_t frames);

/** Leaves requests of every kind waiting for the tick. */
void scene_request(struct scene *scene, uint64_t seed);

entreg_handle latest_handle(const struct ledger *ledger, uint32_t index);
entreg_pool_stats stats_of(const struct ledger *ledger);

struct snapshot {
    uint8_t *bytes;
    size_t size;
};

/** The caller frees the bytes. */
struct snapshot scene_save(const struct scene *scene);

#endif
