/* A competitor that C++ cannot inline: Rust, or headers that compile only as C. It writes the
 * loops of loops.hpp in its own language. The calls mean what Worker's do. */
#ifndef BENCH_FOREIGN_H
#define BENCH_FOREIGN_H

#include <stdint.h>

typedef struct foreign_peer {
    void *(*open)(uint32_t size, uint32_t threads);
    void (*close)(void *store);
    /** The worker lasts until the store is closed. */
    void *(*attach)(void *store, uint32_t thread);

    void (*enter)(void *worker);
    void (*leave)(void *worker);
    void (*collect)(void *worker);

    uint64_t (*read)(void *worker, const uint64_t *handles, uint32_t count);
    uint64_t (*read_batch)(void *worker, const uint64_t *handles, uint32_t count);
    uint64_t (*update)(void *worker, const uint64_t *handles, uint32_t count);
    /** The whole store, while no other worker is in a call. */
    uint64_t (*iterate)(void *worker);
    void (*spawn)(void *worker, const uint32_t *places, uint32_t count, uint64_t *out);
    uint32_t (*kill)(void *worker, const uint64_t *handles, uint32_t count);
    uint32_t (*replace)(void *worker, const uint64_t *victims, const uint32_t *places,
                        uint32_t count, uint64_t *out);
} foreign_peer;

#endif
