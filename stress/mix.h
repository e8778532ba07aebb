/* A random mix of all the life-cycle and reading calls, each checked against a ledger. */
#ifndef ENTREG_STRESS_MIX_H
#define ENTREG_STRESS_MIX_H

#include "ledger.h"

extern struct goal corpses_read, chosen_slots, finalizer_spawns;

/** Opens a ledger whose finalizers spawn and kill. */
struct ledger *mix_open(entreg_registry *registry, entreg_pool_config config);

/** Between races: gives half of the mix to one operation, so that its rare races come up. */
void mix_choose_favourite(struct actor *host);

/** Makes a few operations, in one section or in none, and returns their number. */
uint32_t mix_step(struct actor *actor, struct ledger *ledger);

#endif
