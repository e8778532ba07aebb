/* Columns: arrays beside the payloads. An element is zeroed, poisoned and trimmed whenever its
 * slot's payload is, so the orderings that protect a payload protect it too. */
#ifndef ENTREG_COLUMNS_H
#define ENTREG_COLUMNS_H

#include "arena.h"
#include "slot.h"

enum { MAX_COLUMNS = 64, MAX_COLUMN_SIZE = 65536 };

struct column {
    char *data;
    size_t size;
    uint64_t type; /* the fingerprint of a C++ element type, or 0 if the type is unknown */
    char name[ENTREG_MAX_NAME + 1];
};

struct columns {
    struct column *each; /* there are config.column_count */
};

static inline bool column_types_agree(uint64_t one, uint64_t other) {
    return one == other || one == 0 || other == 0;
}

const char *er_columns_problem(const entreg_pool_config *config);

/** Copies the user's descriptions. The memory that it carves need not be zeroed. */
void er_columns_carve(entreg_pool *pool, struct arena *arena);

void er_columns_zero(const entreg_pool *pool, uint32_t index);

#endif
