/* Columns: arrays beside the payloads. An element is zeroed, poisoned and trimmed whenever its
 * slot's payload is, so the orderings that protect a payload protect it too. */
#ifndef ENTREG_COLUMNS_H
#define ENTREG_COLUMNS_H

#include "base/copy.h"
#include "slots/table.h"

enum { MAX_COLUMNS = 64, MAX_COLUMN_SIZE = 65536 };

struct column {
    char *data;
    size_t size, align;
    uint64_t type; /* the fingerprint of a C++ element type, or 0 if the type is unknown */
    uint32_t version;
    bool (*upgrade)(uint32_t saved_version, entreg_handle handle, void *element, const void *bytes,
                    size_t size, void *context);
    char name[ENTREG_MAX_NAME + 1];
};

struct columns {
    struct column *each;
    uint32_t count;
};

static inline bool column_types_agree(uint64_t one, uint64_t other) {
    return one == other || one == 0 || other == 0;
}

/** Copies the user's descriptions. The memory that it carves need not be zeroed. */
void er_columns_carve(struct columns *columns, struct slot_table *table, struct arena *arena,
                      const entreg_pool_config *config);

/** The description that makes a column like this one. It refers to the column's name. */
static inline entreg_column describe_column(const struct column *column) {
    return (entreg_column){column->name, column->size, column->align, column->version,
                           column->upgrade};
}

/** Whether `config` has a hook for just those columns that have one. Like the next function, it
 *  reads no column of `config` if none has. */
bool er_columns_same_hooks_set(const struct columns *columns, const entreg_pool_config *config);
void er_columns_set_hooks(struct columns *columns, const entreg_pool_config *config);

static ALWAYS_INLINE void columns_zero(const struct columns *columns, uint32_t index) {
    for (uint32_t number = 0; number < columns->count; number++) {
        const struct column *column = &columns->each[number];
        copy_payload(column->data + index * column->size, NULL, column->size);
    }
}

/** Returns NULL unless there is such a column, and it is as `expected` and of this `type`. */
void *er_column_as(const struct columns *columns, uint32_t number, const entreg_column *expected,
                   uint64_t type);

/** Whether the two have the same names, sizes, types and versions, in order. `unmatched` gets the
 *  name of the first column of `a` that `b` lacks, or NULL. */
bool er_columns_alike(const struct columns *a, const struct columns *b, const char **unmatched);

#endif
