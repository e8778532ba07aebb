/* Columns, and passes by groups. check_payload checks an entity's columns with its payload. */
#include "model.h"

/* Some are large enough to fill pages in a small pool, and some are not multiples of 8 bytes. */
static const entreg_column layouts[] = {{.name = "wide", .size = 512, .align = 256},
                                        {.name = "byte", .size = 1},
                                        {.name = "vector", .size = 16},
                                        {.name = "a \"b\"\n", .size = 3, .align = 1},
                                        {.name = "odd", .size = 300},
                                        {.name = "word", .size = 8, .align = 8},
                                        {.name = "matrix", .size = 64, .align = 64}};

void choose_columns(entreg_pool_config *config) {
    config->column_count = 1 + choose(COLUMNS);
    config->columns = &layouts[choose(COUNT_OF(layouts) + 1 - config->column_count)];
}

void find_columns(struct pool *pool) {
    for (uint32_t column = 0; column < pool->config.column_count; column++) {
        const size_t align = pool->config.columns[column].align;
        pool->columns[column] = entreg_column_data(pool->real, column);
        CHECK(pool->columns[column]);
        CHECK((uintptr_t)pool->columns[column] % (align > 64 ? align : 64) == 0);
    }
    CHECK(!entreg_column_data(pool->real, pool->config.column_count));
}

static uint8_t *element_of(const struct pool *pool, const struct slot *slot, uint32_t column) {
    return pool->columns[column] + (size_t)(slot - pool->slots) * pool->config.columns[column].size;
}

static uint8_t byte_in(const struct slot *slot, uint32_t column) {
    return (uint8_t)(slot->entity.column_pattern * (2 * column + 1));
}

void write_columns(const struct pool *pool, struct slot *slot, uint8_t pattern) {
    slot->entity.column_pattern = pattern;
    for (uint32_t column = 0; column < pool->config.column_count; column++) {
        memset(element_of(pool, slot, column), byte_in(slot, column),
               pool->config.columns[column].size);
    }
}

void check_columns(const struct pool *pool, const struct slot *slot) {
    for (uint32_t column = 0; column < pool->config.column_count; column++) {
        const uint8_t *element = element_of(pool, slot, column);
        CHECK_EQUAL(element[0], byte_in(slot, column));
        CHECK(memcmp(element, element + 1, pool->config.columns[column].size - 1) == 0);
    }
}

/** Writes to the columns as it goes, and may kill between groups. */
static void pass_by_groups(struct worker *worker, struct pool *pool) {
    uint32_t index = one_in(2) ? choose(pool->extent + 2) : 0;
    const uint32_t end = one_in(2) ? choose(pool->config.capacity + 70) : UINT32_MAX;
    const bool kills = one_in(4);
    const entreg_section section = enter(worker);
    TRACE(worker, "next_group in pool %" PRIu32 " from %" PRIu32 " to %" PRIu32, pool->config.tag,
          index, end);
    entreg_iter iter = entreg_iterate(section, pool->real, index, end);
    entreg_group group;
    while (index < end && index < pool->extent) {
        const uint32_t first = index / 64 * 64;
        uint64_t live = 0;
        for (; index < first + 64 && index < end && index < pool->extent; index++) {
            if (resolves(&pool->slots[index])) {
                live |= UINT64_C(1) << index % 64;
                check_columns(pool, &pool->slots[index]);
                write_columns(pool, &pool->slots[index], (uint8_t)choose_bits());
            }
        }
        if (live != 0) {
            CHECK(entreg_next_group(&iter, &group));
            CHECK_EQUAL(group.first, first);
            CHECK_EQUAL(group.live, live);
        }
        if (kills) {
            kill_one(worker, pool);
        }
    }
    CHECK(!entreg_next_group(&iter, &group));
    CHECK(!entreg_next_group(&iter, &group));
    for (uint32_t column = 0; column < pool->config.column_count; column++) {
        CHECK(entreg_column_data(pool->real, column) == pool->columns[column]);
    }
    leave(worker);
}

const struct operation column_operations[] = {{"next_group", pass_by_groups, 4, 0},
                                              {NULL, NULL, 0, 0}};
