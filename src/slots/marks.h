/* What a restore knows of a pool's saved slots, with which each module checks the lists that name
 * them. Reading the slots records their states here. A list must then find each of its slots in the
 * right state, and marks it, so that a slot that is named twice is noticed. */
#ifndef ENTREG_MARKS_H
#define ENTREG_MARKS_H

#include "base/stream.h"
#include "slots/table.h"

/* A slot in none of the first five masks is free. `alive` includes the dying. */
struct group_marks {
    uint64_t retired, alive, corpse, dead, pending;
    uint64_t listed, in_zone;
};

struct restore_marks {
    struct group_marks *groups;
    uint64_t *written; /* a bit for each group whose marks may not be zero */
    uint32_t group_count;
    uint32_t extent; /* the saved extent, lowered to the capacity */
};

void er_marks_carve(struct restore_marks *marks, const struct slot_table *table,
                    struct arena *arena);

/** Begins the marks of a pool with this extent. */
void er_marks_clear(struct restore_marks *marks, uint32_t extent);

/** The marks of a group, for writing. */
static inline struct group_marks *marks_of(struct restore_marks *marks, uint32_t group) {
    marks->written[group / 64] |= bit_at(group);
    return &marks->groups[group];
}

/** An empty mask is left out. */
static inline void put_mask(struct writer *out, struct slot_mask mask) {
    if (mask.bits != 0) {
        put_u32(out, mask.group);
        put_u64(out, mask.bits);
    }
}

/** Reads the next mask of a list of free slots, or returns false at its end. */
bool er_get_free_mask(struct reader *in, struct restore_marks *marks, struct slot_mask *mask);

/** Reads the next slot of a list of CORPSE or DEAD slots, or returns false at its end. */
bool er_get_listed(struct reader *in, struct restore_marks *marks, enum slot_state state,
                   uint32_t *index);

#endif
