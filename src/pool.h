#ifndef ENTREG_POOL_H
#define ENTREG_POOL_H

#include "core.h"

/** Makes every slot free and unused, without finalizers. Nothing may overlap it. */
void er_pool_wipe(entreg_pool *pool);

/** Unlists the pool and releases its memory, without finalizers. */
void er_pool_free(entreg_pool *pool);

#endif
