/* Abandoned handles: those that a restore takes out of the slot words. The game may still have
 * them, so an ordinary registry never issues them again.
 *
 * Before a restore empties a pool, it records the generation of each used slot. A spawn then goes
 * above both the slot's word and that record, and retires the slot if no generation is left. The
 * words themselves are as they were saved, so the record changes no answer and no hash. A snapshot
 * does not have it, and a deterministic registry does not keep it.
 *
 * Only a restore and the making of the pool write here, so spawns need no ordering to read it. The
 * exception is a mirror, which has no spawns. It records a generation before it replaces it, so
 * that a later pool with its tag repeats none of the handles that it has had. */
#ifndef ENTREG_ABANDONED_H
#define ENTREG_ABANDONED_H

#include "base/arena.h"
#include "slots/word.h"

struct abandoned {
    bool any;              /* false while the slot words and the pool's floor say it all */
    uint32_t floor;        /* the tag's destroyed pools may have issued this in any slot */
    uint32_t highest;      /* the highest of `floor` and `generations` */
    uint32_t end;          /* `generations` is 0 from this slot on */
    uint32_t *generations; /* for each slot; NULL in a deterministic registry */
};

struct slot_table;

/** A slot's next generation must be above this. */
static ALWAYS_INLINE uint32_t abandoned_generation(const struct abandoned *abandoned,
                                                   uint32_t index) {
    return abandoned->any ? max_u32(abandoned->generations[index], abandoned->floor) : 0;
}

void er_abandoned_carve(struct slot_table *table, struct arena *arena);

/** For the owner of a mirror's slot. er_abandon_all later brings the other fields up to date. */
static inline void abandon_in_mirror(const struct abandoned *abandoned, uint32_t index,
                                     uint32_t generation) {
    if (abandoned->generations && generation > abandoned->generations[index]) {
        abandoned->generations[index] = generation;
    }
}

/** Records that one slot has issued a generation. */
void er_abandon(struct slot_table *table, uint32_t index, uint32_t generation);

/** Records the generations of all used slots. */
void er_abandon_all(struct slot_table *table);

#endif
