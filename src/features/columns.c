#include "features/columns.h"

void er_columns_carve(struct columns *columns, struct slot_table *table, struct arena *arena,
                      const entreg_pool_config *config) {
    const uint64_t slots = (uint64_t)group_count(table) * GROUP_SLOTS;
    columns->count = config->column_count;
    columns->each = carve(arena, columns->count, sizeof *columns->each);
    for (uint32_t number = 0; number < columns->count; number++) {
        const entreg_column *given = &config->columns[number];
        char *data = carve_aligned(arena, slots * given->size,
                                   given->align > RECORD_ALIGN ? given->align : RECORD_ALIGN);
        if (data) {
            struct column *column = &columns->each[number];
            *column = (struct column){.data = data,
                                      .size = given->size,
                                      .align = given->align,
                                      .version = given->version,
                                      .upgrade = given->upgrade};
            column->type = config->column_type_ ? config->column_type_(number) : 0;
            memcpy(column->name, given->name, strlen(given->name));
            er_pages_add(&table->pages, (struct slot_array){data, given->size, ANY_CONTENTS, NULL});
        }
    }
}

bool er_columns_same_hooks_set(const struct columns *columns, const entreg_pool_config *config) {
    bool any = false;
    for (uint32_t number = 0; number < columns->count; number++) {
        any |= columns->each[number].upgrade != NULL;
    }
    bool same = !any || (config->columns && config->column_count == columns->count);
    for (uint32_t number = 0; any && same && number < columns->count; number++) {
        const entreg_column *given = &config->columns[number];
        same = given->name && strcmp(given->name, columns->each[number].name) == 0 &&
               !given->upgrade == !columns->each[number].upgrade;
    }
    return same;
}

void er_columns_set_hooks(struct columns *columns, const entreg_pool_config *config) {
    for (uint32_t number = 0; number < columns->count; number++) {
        if (columns->each[number].upgrade) {
            columns->each[number].upgrade = config->columns[number].upgrade;
        }
    }
}

void *er_column_as(const struct columns *columns, uint32_t number, const entreg_column *expected,
                   uint64_t type) {
    const struct column *found = number < columns->count ? &columns->each[number] : NULL;
    return found && found->size == expected->size && column_types_agree(found->type, type) &&
                   strcmp(found->name, expected->name) == 0
               ? found->data
               : NULL;
}

bool er_columns_alike(const struct columns *a, const struct columns *b, const char **unmatched) {
    for (uint32_t number = 0; number < a->count; number++) {
        const struct column *column = &a->each[number];
        const entreg_column expected = describe_column(column);
        if (!er_column_as(b, number, &expected, column->type) ||
            b->each[number].version != column->version) {
            *unmatched = column->name;
            return false;
        }
    }
    *unmatched = NULL;
    return a->count == b->count;
}
