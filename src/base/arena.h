/* A registry or a pool is one allocation, an arena, that is carved into arrays. The function that
 * carves it runs twice: first with no memory, to measure it, and then with the memory. */
#ifndef ENTREG_ARENA_H
#define ENTREG_ARENA_H

#include "base/platform.h"

#include <string.h>

struct arena {
    char *memory;   /* NULL while measuring */
    uint64_t bytes; /* carved so far; it has 64 bits so that the largest pool cannot overflow it */
    size_t alignment;
};

/** Returns the next `bytes` at a multiple of `alignment`, or NULL if it is measuring or `bytes` is
 *  0. */
static inline void *carve_aligned(struct arena *arena, uint64_t bytes, size_t alignment) {
    const uint64_t start = (arena->bytes + alignment - 1) / alignment * alignment;
    arena->bytes = start + bytes;
    arena->alignment = alignment > arena->alignment ? alignment : arena->alignment;
    return arena->memory && bytes != 0 ? arena->memory + start : NULL;
}

/** Carves an array that shares no cache line with the array before it. */
static inline void *carve(struct arena *arena, uint64_t count, size_t size) {
    return carve_aligned(arena, count * size, RECORD_ALIGN);
}

/** Allocates the memory of a measured arena, and makes sure that its first `zeroed_bytes` are 0. */
static inline bool arena_allocate(struct arena *arena, const entreg_allocator *allocator,
                                  uint64_t zeroed_bytes) {
    if (arena->bytes > PTRDIFF_MAX) {
        return false;
    }
    arena->memory = allocator->allocate(allocator->context, (size_t)arena->bytes, arena->alignment);
    if (arena->memory && !allocator->zeroed) {
        memset(arena->memory, 0, (size_t)zeroed_bytes);
    }
    return arena->memory != NULL;
}

/** The arguments are copies, because the originals usually lie in the memory that is released. */
static inline void arena_release(struct arena arena, entreg_allocator allocator) {
    allocator.release(allocator.context, arena.memory, (size_t)arena.bytes, arena.alignment);
}

#endif
