/* Work in bulk, checked against a ledger: long runs of spawns and kills, passes, and trims. */
#ifndef ENTREG_STRESS_BURSTS_H
#define ENTREG_STRESS_BURSTS_H

#include "ledger.h"

/* The greatest capacity of a pool for these calls, and the greatest spike. */
enum { MAX_BURST_CAPACITY = 32768, MAX_SPIKE = 4096 };

/* How far one thread's churn can raise the library's count of the living above the board's size. */
enum { CHURN_EXCESS = 10 };

extern struct goal spikes, groups_read, bytes_trimmed;

/** Replaces entities of the board in one section, sometimes hundreds, so that the inline calls run.
 *  It then recycles, and returns the number of operations. */
uint32_t churn(struct actor *actor, struct ledger *ledger);

/** Makes a pass over the pool, by entities or by groups, and checks all that it finds. The entities
 *  in `handles` were published before the call, and it must miss none that still resolves. */
void check_pass(struct actor *actor, const struct ledger *ledger, const entreg_handle *handles,
                uint32_t count);

/** Spawns up to `most` entities beside the board, finds them in a pass, kills them and recycles. It
 *  returns the number of operations. */
uint32_t spike(struct actor *actor, struct ledger *ledger, uint32_t most);

void trim(struct actor *actor, const struct ledger *ledger);

#endif
