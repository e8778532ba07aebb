/* A registry or a pool is one block of memory, carved into arrays. The function that carves it
 * runs twice: with no memory, to measure, and then for real. */
#ifndef ENTREG_BLOCK_H
#define ENTREG_BLOCK_H

#include "platform.h"

#include <string.h>

struct block {
    char *memory;   /* NULL while measuring */
    uint64_t bytes; /* carved so far; 64 bits, so that the limits cannot overflow it */
    size_t alignment;
};

/** The next `bytes` at a multiple of `alignment`. NULL while measuring, and for nothing. */
static inline void *carve_aligned(struct block *block, uint64_t bytes, size_t alignment) {
    const uint64_t start = (block->bytes + alignment - 1) / alignment * alignment;
    block->bytes = start + bytes;
    block->alignment = alignment > block->alignment ? alignment : block->alignment;
    return block->memory && bytes != 0 ? block->memory + start : NULL;
}

/** An array on cache lines of its own. */
static inline void *carve(struct block *block, uint64_t count, size_t size) {
    return carve_aligned(block, count * size, CACHE_LINE);
}

/** Gets memory for a measured block, with its first `zeroed_bytes` zero. */
static inline bool allocate_block(struct block *block, const entreg_allocator *allocator,
                                  uint64_t zeroed_bytes) {
    if (block->bytes > PTRDIFF_MAX) {
        return false;
    }
    block->memory = allocator->allocate(allocator->context, (size_t)block->bytes, block->alignment);
    if (block->memory && !allocator->zeroed) {
        memset(block->memory, 0, (size_t)zeroed_bytes);
    }
    return block->memory != NULL;
}

/* By value, since both usually live inside the block. */
static inline void release_block(struct block block, entreg_allocator allocator) {
    allocator.release(allocator.context, block.memory, (size_t)block.bytes, block.alignment);
}

#endif
