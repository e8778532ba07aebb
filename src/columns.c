#include "slot_table.h"

static const char *column_problem(const entreg_column *column) {
    if (!column->name || column->name[0] == '\0' || !name_fits(column->name)) {
        return "a column's name must have from 1 to 63 bytes";
    }
    if (column->size == 0 || column->size > MAX_COLUMN_SIZE) {
        return "a column's size must be from 1 to 65536";
    }
    const size_t align = column->align;
    return align > SYSTEM_PAGE || (align & (align - 1)) != 0 ||
                   (align != 0 && column->size % align != 0)
               ? "a column's align must be a power of two, at most 4096, that divides its size"
               : NULL;
}

const char *er_columns_problem(const entreg_pool_config *config) {
    if (config->column_count > MAX_COLUMNS) {
        return "column_count must be at most 64";
    }
    if (config->column_count != 0 && !config->columns) {
        return "columns must not be NULL unless column_count is 0";
    }
    for (uint32_t number = 0; number < config->column_count; number++) {
        const char *problem = column_problem(&config->columns[number]);
        for (uint32_t earlier = 0; !problem && earlier < number; earlier++) {
            const char *name = config->columns[number].name;
            if (strcmp(name, config->columns[earlier].name) == 0) {
                problem = "a column's name must be unique in its pool";
            }
        }
        if (problem) {
            return problem;
        }
    }
    return NULL;
}

void er_columns_carve(entreg_pool *pool, struct arena *arena) {
    const uint64_t slots = (uint64_t)divide_up(pool->config.capacity, GROUP_SLOTS) * GROUP_SLOTS;
    pool->columns.each = carve(arena, pool->config.column_count, sizeof(struct column));
    for (uint32_t number = 0; number < pool->config.column_count; number++) {
        const entreg_column *given = &pool->config.columns[number];
        char *data = carve_aligned(arena, slots * given->size,
                                   given->align > RECORD_ALIGN ? given->align : RECORD_ALIGN);
        if (data) {
            struct column *column = &pool->columns.each[number];
            *column = (struct column){.data = data, .size = given->size};
            column->type = pool->config.column_type_ ? pool->config.column_type_(number) : 0;
            memcpy(column->name, given->name, strlen(given->name));
            er_trim_add(pool, data, given->size, ANY_CONTENTS);
        }
    }
    pool->config.columns = NULL;
}

void er_columns_zero(const entreg_pool *pool, uint32_t index) {
    for (uint32_t number = 0; number < pool->config.column_count; number++) {
        const struct column *column = &pool->columns.each[number];
        copy_payload(column->data + index * column->size, NULL, column->size);
    }
}

void *entreg_column_data(const entreg_pool *pool, uint32_t column) {
    return pool && column < pool->config.column_count ? pool->columns.each[column].data : NULL;
}

void *entreg_column_as_(const entreg_pool *pool, uint32_t column, const entreg_column *expected,
                        uint64_t type) {
    if (!entreg_column_data(pool, column) || !expected || !expected->name) {
        return NULL;
    }
    const struct column *found = &pool->columns.each[column];
    return found->size == expected->size && column_types_agree(found->type, type) &&
                   strcmp(found->name, expected->name) == 0
               ? found->data
               : NULL;
}
