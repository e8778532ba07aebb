/* Copying the elements of some slots from one pool's array to another's. Most groups are nearly
 * full or nearly empty. A *dense* group is copied whole, and joins its neighbours in one memcpy. */
#ifndef ENTREG_ARRAY_COPY_H
#define ENTREG_ARRAY_COPY_H

#include "slots/table.h"

struct array_copy {
    struct slot_table *table; /* the one that has `to` */
    char *to;
    const char *from;
    size_t stride;
    uint32_t first, end; /* the slots that are gathered and not yet copied */
};

/** Adds the `wanted` slots of a group, and perhaps its others. Give the groups in rising order, and
 *  finish with er_array_flush. */
void er_array_copy(struct array_copy *copy, struct slot_mask wanted);

/** The same for an array in which a free slot's element is zeroes. `had` are the slots whose
 *  elements may not be zeroes in `to`. */
void er_array_replace(struct array_copy *copy, struct slot_mask wanted, uint64_t had);

void er_array_flush(struct array_copy *copy);

/** The next group from `group` on that either table has used, or NO_SLOT. */
uint32_t er_next_used_by_either(const struct slot_table *one, const struct slot_table *other,
                                uint32_t group);

#define FOR_EACH_GROUP_OF_EITHER(group, one, other)                                                \
    for (uint32_t(group) = 0; ((group) = er_next_used_by_either(one, other, group)) != NO_SLOT;    \
         (group)++)

#endif
