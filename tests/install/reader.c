/* A user's plugin that only reads inline, and so calls nothing in the library. */
#include <entreg/entreg.h>

bool is_alive(const entreg_pool *pool, entreg_handle handle) {
    return entreg_is_alive(pool, handle);
}
