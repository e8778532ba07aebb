/* The calls that are inline. inline_calls.c is compiled with the access hook, as the library is, so
 * that a worker can be stopped inside them. */
#ifndef ENTREG_LOCK_FREEDOM_INLINE_CALLS_H
#define ENTREG_LOCK_FREEDOM_INLINE_CALLS_H

#include <entreg/entreg.h>

/** The payload is a uint64_t of 1. */
entreg_status inline_spawn(entreg_worker *worker, entreg_pool *pool, entreg_handle *out);
entreg_status inline_kill(entreg_worker *worker, entreg_handle handle);

#endif
