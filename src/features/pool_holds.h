/* Pool holds: a bitmap of the entities that one long job may read, outside any section.
 *
 * The bitmap is filled inside a section that can reach those entities. So a collector that reads it
 * after an entity's grace period sees the entity's bit. It then sets a second bit in the same word,
 * and forgets the slot. The drop exchanges each word for zero, and hands back the slots that have
 * that second bit. A dead entity's first bit is never set again, so there is no ABA problem. */
#ifndef ENTREG_POOL_HOLDS_H
#define ENTREG_POOL_HOLDS_H

#include "slots/census.h"
#include "slots/dead.h"

enum { MAX_POOL_HOLDS = 64, HOLD_WORD_SLOTS = 32 };

struct entreg_pool_hold {
    _Alignas(RECORD_ALIGN) struct slot_table *table;
    atomic64 *words; /* each has 32 slots: "held" in its low half, "deferred" in its high half */
    uint32_t extent; /* the held slots lie below this */
    atomic64 is_out;
};

struct pool_holds {
    entreg_pool_hold *records;
    uint32_t count;
    atomic64 in_use; /* a bit for each record, from before it is filled until it is empty again */
};

void er_pool_holds_carve(struct pool_holds *holds, struct slot_table *table, struct arena *arena,
                         uint32_t count);

static ALWAYS_INLINE uint64_t pool_holds_in_use(const struct pool_holds *holds) {
    /* [drop] Pairs with er_pool_holds_drop. Without it a finalizer could race the holder's
     * reads. */
    return sync_load(&holds->in_use, ACQUIRE);
}

/** Returns NULL if all are out. Precondition: the caller is in a section. */
entreg_pool_hold *er_pool_holds_take(struct pool_holds *holds);

/** Ends a hold that was out. It adds the dead that it kept to `resumed`, and returns their
 *  number. */
uint32_t er_pool_holds_drop(struct pool_holds *holds, entreg_pool_hold *hold,
                            const struct requests *resumed);

/** Whether a hold keeps this slot, whose grace period was over when `in_use` was read. */
static ALWAYS_INLINE bool pool_holds_defer(const struct pool_holds *holds, uint64_t in_use,
                                           uint32_t index) {
    const uint64_t held = bit_at(index % HOLD_WORD_SLOTS);
    while (in_use != 0) {
        atomic64 *word = &holds->records[pop_bit(&in_use)].words[index / HOLD_WORD_SLOTS];
        /* [drop] Pairs with the exchange in er_pool_holds_drop. */
        for (uint64_t bits; UNLIKELY(((bits = sync_load(word, ACQUIRE)) & held) != 0);) {
            /* [defer] Pairs with that exchange too. Without it the next collector could miss the
             * killer's last writes. Unchecked: see er_holds_defer. */
            if (sync_cas(word, bits, bits | held << HOLD_WORD_SLOTS, RELEASE)) {
                return true;
            }
        }
    }
    return false;
}

/** The same for a whole run of a dead log, with no branch on which slots are held. It replaces the
 *  entries that it defers with HOLEs, and returns their number. */
uint32_t er_pool_holds_defer_run(const struct pool_holds *holds, uint64_t in_use,
                                 struct log_run run);

void er_pool_holds_validate(const struct pool_holds *holds, struct slot_census *census,
                            const char **problem);

#endif
