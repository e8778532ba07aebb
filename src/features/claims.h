/* Claims on kills, in a deterministic registry: lanes bid for a kill, and the lowest bid wins.
 *
 * There are two sets of claims. The tick swaps them in every pool before it runs any callback, and
 * decides only the set that it has closed. So a callback's claim always waits for the next tick. */
#ifndef ENTREG_CLAIMS_H
#define ENTREG_CLAIMS_H

#include "slots/requests.h"

struct claim_set {
    atomic64 *lowest; /* for each slot, the complement of its lowest claim, so that 0 is unset */
    struct requests slots; /* those that have a claim */
};

struct claims {
    const struct slot_table *table;
    struct claim_set open, closed;
};

void er_claims_carve(struct claims *claims, struct slot_table *table, struct arena *arena);
void er_claims_reset(const struct claims *claims);

/** Returns false if the entity is not alive. */
bool er_claims_add(const struct claims *claims, entreg_handle handle, uint64_t claim);

static inline bool claims_wait(const struct claims *claims) {
    return requests_wait(&claims->open.slots);
}

struct request er_claims_waiting(const struct claims *claims, uint32_t index);

void er_claims_close(struct claims *claims);

/** Removes and returns the lowest claim on a slot that was taken from the closed set. */
uint64_t er_claims_take(const struct claims *claims, uint32_t index);

void er_claims_validate(const struct claims *claims, const char **problem);

#endif
