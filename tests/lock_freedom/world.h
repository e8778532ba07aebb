/* The registry of a trial, what the other workers do in it, and a ledger of its entities. */
#ifndef ENTREG_LOCK_FREEDOM_WORLD_H
#define ENTREG_LOCK_FREEDOM_WORLD_H

#include "trial.h"

#include <entreg/entreg.h>

enum { CAPACITY = 200, ROOMY_CAPACITY = 8192, GENERATIONS = 32 };
enum { UNBORN, PUBLISHED, FINALIZED }; /* the entries of the ledger */
enum { DELAY_NS = 10, ZONE = 7, SNAPSHOT_ROOM = 2048 };

/* Entities that the stopped worker and the others both go for. */
extern struct world {
    entreg_registry *registry;
    entreg_pool *pool, *mirror; /* Only one call makes the second. */
    entreg_worker *stopped, *other, *late;
    entreg_handle target, held, reserved, child, spawned[3];
    entreg_pool_hold *pool_hold;
    entreg_link link;
    uint32_t target_kills, reservation_ends;
    uint64_t ticks_tallied, births_listed, deaths_listed;
    uint8_t snapshot[SNAPSHOT_ROOM]; /* of a parent, and a child in a zone */
    size_t snapshot_size;
    uint8_t ledger[ROOMY_CAPACITY][GENERATIONS];
} world;

/** Makes a registry with this pool, and the workers `stopped` and `other`. */
void open_world(const entreg_pool_config *pool);

/** Leaves something at every stage for a tick or collect to find. */
void make_world(void);

/** A round of every call by workers other than the stopped one. */
void others_work(void);

/** Empties the pool, and checks that the ledger agrees with the library and no slot is lost. */
void audit_ledger(void);

/** Enters an entity's birth in the ledger, or that it was finalized. */
void record(entreg_handle handle, bool finalized);

entreg_handle spawn(entreg_worker *worker);

/** The caller records the entity if it publishes it. */
entreg_handle reserve(entreg_worker *worker);

/** Imports the world's snapshot, and publishes its entities. */
void import(entreg_worker *worker);

/** Gives a handle one stay in the mirror, as its own parent, unless its slot is in use. */
void visit_mirror(entreg_worker *worker, uint32_t index);

/** Checks the payload of each entity in the hold. */
void check_held(const entreg_pool_hold *hold);

#endif
