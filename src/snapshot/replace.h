/* The steps that a restore and a copy share, since both replace the contents of some pools. */
#ifndef ENTREG_SNAPSHOT_REPLACE_H
#define ENTREG_SNAPSHOT_REPLACE_H

#include "snapshot/call.h"

/** Refuses a registry in which anyone may be using a payload of the chosen pools. */
struct outcome er_check_unused(const struct snapshot_call *call);

/** Allocates the new history, finalizes the chosen pools' entities, and sets the clock. After it
 *  has succeeded nothing may fail, and the caller must end with er_finish_replacing. */
struct outcome er_begin_replacing(const struct snapshot_call *call, struct history *history,
                                  uint64_t ticks, uint64_t clock_ns);

/** Makes a pool that has its new contents ready for use. */
void er_reopen_pool(const struct snapshot_call *call, entreg_pool *pool);

void er_finish_replacing(const struct snapshot_call *call);

/** Whether every pool of the registry that has parents is chosen. No family then has a member
 *  outside the chosen pools. */
bool er_has_all_families(const struct snapshot_call *call, const entreg_registry *registry);

#endif
