/* Mirrors: pools whose handles another registry issues. The same handle can leave such a pool and
 * come back, and each time that it is there is a *stay*.
 *
 * A stay's holds, corpse and journal entries last no longer than it keeps its slot. But a list of
 * members or children, or a request for a parent, names it by its handle until a tick has seen its
 * end, and a collector or a cancel can free the slot before that. So whoever ends a stay, or names
 * it in a request, makes its slot *await* the first tick that is sure to see this. Until that tick
 * has applied its requests, entreg_reserve_exact refuses the slot.
 *
 * Invariant: when a stay begins, no list and no request refers to an earlier stay in its slot. */
#ifndef ENTREG_MIRROR_H
#define ENTREG_MIRROR_H

#include "base/stream.h"
#include "slots/marks.h"
#include "slots/table.h"

/** For a mirror with zones or parents. */
void er_mirror_carve(struct slot_table *table, struct arena *arena);

/** Call it after leaving the work for the tick, and before the slot can be freed. */
void er_await_next_tick(const struct slot_table *table, uint32_t index);

/** The same for the tick's own kills, which it sees in its later steps. */
void er_await_this_tick(const struct slot_table *table, uint32_t index);

bool er_awaits_tick(const struct slot_table *table, uint32_t index);

/* A tick calls these before and after the steps that apply requests. */
void er_mirrors_begin_tick(struct mirror_ticks *ticks);
void er_mirrors_end_tick(struct mirror_ticks *ticks);

/** Call it before the slots are reset or copied. */
void er_mirror_reset(const struct slot_table *table);

/* These three cover the slots that await a tick. A snapshot lists them only if there are any. */
void er_mirror_save(struct writer *out, const struct slot_table *table);
/** `marks` is NULL for an import, which only skips the list. */
void er_mirror_restore(struct reader *in, const struct slot_table *table,
                       const struct restore_marks *marks);
void er_mirror_copy(const struct slot_table *to, const struct slot_table *from);

/** Whether the handle could come back now, although its last stay is over. For the validator. */
static inline bool can_come_back(const struct slot_table *table, entreg_handle handle) {
    const enum slot_state state = state_of_handle(table, handle);
    return table->awaited_ticks && state > SLOT_DYING && !is_reserved(state) &&
           !er_awaits_tick(table, entreg_handle_index(handle));
}

#endif
