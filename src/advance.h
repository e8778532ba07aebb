/* The steps that both kinds of tick share. The caller has the registry's turn. */
#ifndef ENTREG_ADVANCE_H
#define ENTREG_ADVANCE_H

#include "core.h"

/** Publishes the PENDING and kills the DYING. */
void er_apply_requests(entreg_worker *worker, entreg_pool *pool);

/** Carries out zone moves, ends the delays that are over, and moves the clock. */
void er_pass_time(entreg_worker *worker, uint64_t elapsed_ns);

#endif
