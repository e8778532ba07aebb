/* The forms of entreg_resolve_many. */
#ifndef ENTREG_BATCH_H
#define ENTREG_BATCH_H

#include "core.h"

size_t er_resolve_many_portable(const entreg_pool *pool, const entreg_handle *handles, size_t count,
                                void **payloads, uint32_t *positions);

#endif
