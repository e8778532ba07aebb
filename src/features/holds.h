/* Holds: a reference count that keeps one payload from being recycled, outside any section.
 *
 * A hold is added only inside a section that can reach the entity. So a collector that reads the
 * count after the grace period sees every hold. If it finds one, it sets DEFERRED and forgets the
 * slot, and the last drop hands the slot back. Nobody searches a list of held slots. */
#ifndef ENTREG_HOLDS_H
#define ENTREG_HOLDS_H

#include "slots/census.h"

struct holds {
    const struct slot_table *table;
    atomic64 *counts; /* for each slot: its generation, DEFERRED and the count; 0 with no holds */
};

void er_holds_carve(struct holds *holds, struct slot_table *table, struct arena *arena);

/** Precondition: the caller is in a section. */
entreg_status er_holds_add(const struct holds *holds, entreg_handle handle);

enum drop_result { NOT_HELD, DROPPED, RESUMED /* the caller must hand the dead slot back */ };

enum drop_result er_holds_drop(const struct holds *holds, entreg_handle handle);

/** Whether a hold keeps this slot, whose grace period is over. */
bool er_holds_defer(const struct holds *holds, uint32_t index);

void er_holds_validate(const struct holds *holds, struct slot_census *census, const char **problem);

#endif
