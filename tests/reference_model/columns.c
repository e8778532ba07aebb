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

/* The same columns in a later build. Version 1 keeps its bytes negated. */

static uint8_t in_version(uint32_t version, uint8_t byte) {
    return version != 0 ? (uint8_t)-byte : byte;
}

static const entreg_column patched[COUNT_OF(layouts)];

static bool upgrade(size_t number, uint32_t saved_version, void *element, const uint8_t *bytes,
                    size_t size) {
    CHECK_EQUAL(saved_version, 0);
    CHECK_EQUAL(size, layouts[number].size);
    CHECK(memcmp(bytes, bytes + 1, size - 1) == 0);
    for (size_t at = 0; element && at < patched[number].size; at++) {
        CHECK_EQUAL(((uint8_t *)element)[at], 0);
        ((uint8_t *)element)[at] = in_version(patched[number].version, bytes[0]);
    }
    return true;
}

#define DEFINE_UPGRADE(n)                                                                          \
    static bool upgrade_##n(uint32_t saved_version, entreg_handle handle, void *element,           \
                            const void *bytes, size_t size, void *context) {                       \
        CHECK(pool_of(handle) && pool_of(handle)->config.context == context);                      \
        return upgrade(n, saved_version, element, bytes, size);                                    \
    }
DEFINE_UPGRADE(0)
DEFINE_UPGRADE(1)
DEFINE_UPGRADE(2)
DEFINE_UPGRADE(4)
DEFINE_UPGRADE(5)

/* The fourth has not changed, and the last has lost its saves. */
static const entreg_column patched[] = {
    {"wide", 256, 256, 1, upgrade_0}, {"byte", 2, 0, 0, upgrade_1},
    {"vector", 16, 0, 1, upgrade_2},  {"a \"b\"\n", 3, 1, 0, NULL},
    {"odd", 301, 0, 1, upgrade_4},    {"word", 8, 8, 1, upgrade_5},
    {"matrix", 64, 64, 1, NULL}};

void patch_columns(entreg_pool_config *config) {
    for (size_t first = 0; first < COUNT_OF(layouts); first++) {
        if (config->columns == &layouts[first] || config->columns == &patched[first]) {
            config->columns =
                config->columns == &layouts[first] ? &patched[first] : &layouts[first];
            break;
        }
    }
    /* The model takes other addresses for other columns. */
    if (config->column_count == 1 && config->columns == &patched[3]) {
        config->columns = &layouts[3];
    }
}

bool can_load_columns(const entreg_pool_config *now, const entreg_pool_config *then) {
    bool can = now->column_count == then->column_count;
    for (uint32_t column = 0; can && column < now->column_count; column++) {
        const entreg_column *a = &now->columns[column];
        const entreg_column *b = &then->columns[column];
        can = strcmp(a->name, b->name) == 0 &&
              (a->upgrade || (a->size == b->size && a->version == b->version));
    }
    return can;
}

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

static uint8_t byte_in(const struct pool *pool, const struct slot *slot, uint32_t column) {
    return in_version(pool->config.columns[column].version,
                      (uint8_t)(slot->entity.column_pattern * (2 * column + 1)));
}

void write_columns(const struct pool *pool, struct slot *slot, uint8_t pattern) {
    slot->entity.column_pattern = pattern;
    for (uint32_t column = 0; column < pool->config.column_count; column++) {
        memset(element_of(pool, slot, column), byte_in(pool, slot, column),
               pool->config.columns[column].size);
    }
}

void check_columns(const struct pool *pool, const struct slot *slot) {
    for (uint32_t column = 0; column < pool->config.column_count; column++) {
        const uint8_t *element = element_of(pool, slot, column);
        CHECK_EQUAL(element[0], byte_in(pool, slot, column));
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
