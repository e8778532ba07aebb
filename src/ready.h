/* Ready lists: the short way from a grace period to the next spawn.
 *
 * If recycling has nothing to do for single slots, a collector does not walk a batch of dead. It
 * counts the slots as free, and stores the list's head in a cell of the shard. The words stay DEAD
 * and the bits stay taken. A spawning worker reads up to 64 links, and then takes those slots with
 * one compare-and-swap on the cell. They are the latest to have died, so their words are in the
 * cache. In a pool that is far from full, a worker that refills for the second time in one section
 * takes a short list whole, and need not read its links first.
 *
 * A cell holds the head's index and generation. Slots leave a list only from its front, and a
 * worker puts back only slots that it has not used. So if a cell has the value that a worker read,
 * no link behind that head has changed, and there is no ABA problem.
 *
 * To *spill* a list is to free its slots in the bitmap after all. That happens when a collector
 * finds that a list has waited for two ticks, and when a caller needs the bitmap to show every free
 * slot. */
#ifndef ENTREG_READY_H
#define ENTREG_READY_H

#include "arena.h"
#include "slot.h"

enum { READY_CELLS = 7 };

struct ready_shard {
    _Alignas(RECORD_ALIGN) atomic64 cells[READY_CELLS]; /* each is 0 or describes a list */
    atomic64 demand; /* a hint: how many more collects may add lists, unless a worker spawns here */
};

struct ready {
    struct ready_shard *shards;
    /* How many of the dead are fixed slots or have used their last generation. No spawn may get
     * those, so while there are any, collectors walk every batch. */
    _Alignas(CACHE_LINE) atomic64 unusable_dead;
};

/* Slots that one worker has taken from the front of a ready list. */
struct ready_slots {
    struct slot_list list;
    uint32_t highest; /* the highest index that it had when it was taken */
    uint16_t shard;
    uint8_t cell;
    uint64_t rest; /* the value that the worker left in the cell */
};

void er_ready_carve(entreg_pool *pool, struct arena *arena);

/** Forgets all lists. No other call may overlap it. */
void er_ready_reset(entreg_pool *pool);

/** Counts the death or the recycling of a slot for which is_unusable holds. Count a death before
 *  the slot enters an inbox. */
void er_ready_count_unusable(entreg_pool *pool, bool died);

/** Whether this collect should try to add lists to the shard. The caller is its collector. A true
 *  answer uses up one unit of the shard's demand. */
bool er_ready_wanted(entreg_pool *pool, uint32_t shard);

/** Tries to make a ready list of a batch whose grace period is over, and returns how many slots
 *  that freed. It removes from `list` the slots that it has dealt with. */
uint32_t er_ready_add(entreg_worker *worker, entreg_pool *pool, uint32_t shard,
                      struct slot_list *list);

/** Records that a worker whose home is this shard spawns. */
void er_ready_note_demand(entreg_pool *pool, uint32_t shard);

enum { MAX_WHOLE_LIST = 511 };

/** Takes from 1 to `want` slots, or returns false if the shard has none. It takes more than 64 only
 *  as a whole list, and then does not find their `highest`. It is lock-free. */
bool er_ready_take(entreg_pool *pool, uint32_t shard, uint32_t want, struct ready_slots *out);

/** Returns unused slots to their list, or spills them if the list has changed. */
void er_ready_put_back(entreg_pool *pool, const struct ready_slots *slots);

/** Frees slots that the caller has taken and not used, from a ready list or not. */
void er_ready_spill(entreg_pool *pool, struct slot_list list);

/** Spills at most `budget` slots of the lists that have waited too long, and returns the rest of
 *  the budget. */
size_t er_ready_spill_old(entreg_pool *pool, uint32_t shard, size_t budget);

void er_ready_spill_all(entreg_pool *pool);

bool er_ready_is_empty(const entreg_pool *pool, uint32_t shard);

/** Sets the bits of the ready slots, cached or not, among the `groups` groups from `first_group`
 *  on. It is for a caller that must not write to the pool. */
void er_ready_find(const entreg_pool *pool, uint32_t first_group, uint32_t groups, uint64_t *bits);

#endif
