#include "inline_calls.h"

entreg_status inline_spawn(entreg_worker *worker, entreg_pool *pool, entreg_handle *out) {
    const uint64_t one = 1;
    return ENTREG_SPAWN_AS(uint64_t, worker, pool, &one, out);
}

entreg_status inline_kill(entreg_worker *worker, entreg_handle handle) {
    return entreg_kill(worker, handle);
}
