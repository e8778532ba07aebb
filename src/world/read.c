/* The reads of one handle, group or table that are not inline. */
#include "world/config.h"
#include "world/worker.h"

entreg_pool *entreg_pool_of(const entreg_registry *registry, entreg_handle handle) {
    return registry ? pool_with_tag(registry, entreg_handle_tag(handle)) : NULL;
}

void *entreg_resolve_any(entreg_section section, entreg_handle handle) {
    const struct slot_table *table =
        may_read(section, NULL) ? table_of_slot(&section.worker->registry->directory, handle)
                                : NULL;
    return table && handle_resolves(table, handle) ? payload_at(table, entreg_handle_index(handle))
                                                   : NULL;
}

entreg_handle entreg_handle_of(const entreg_pool *pool, const void *payload) {
    const entreg_table_ *table = pool ? &table_of(pool)->shared : NULL;
    if (!table || table->stride == 0) {
        return ENTREG_NULL;
    }
    const uintptr_t offset = (uintptr_t)payload - (uintptr_t)table->payloads;
    if (offset % table->stride != 0 || offset / table->stride >= table->capacity) {
        return ENTREG_NULL;
    }
    const uint32_t index = (uint32_t)(offset / table->stride);
    const uint32_t word = peek_word(table_of(pool), index);
    return is_occupied(word_state(word)) || is_reserved(word_state(word))
               ? handle_in(table_of(pool), index, word)
               : ENTREG_NULL;
}

const void *entreg_corpse(entreg_section section, const entreg_pool *pool, entreg_handle handle) {
    return pool && may_read(section, pool) && state_of_handle(table_of(pool), handle) == SLOT_CORPSE
               ? payload_at(table_of(pool), entreg_handle_index(handle))
               : NULL;
}

entreg_handle entreg_handle_at(const entreg_pool *pool, uint32_t index) {
    if (!pool || index >= pool->config.capacity) {
        return ENTREG_NULL;
    }
    const uint32_t word = peek_word(table_of(pool), index);
    return word_is_live(word) ? handle_in(table_of(pool), index, word) : ENTREG_NULL;
}

entreg_state entreg_state_of(const entreg_registry *registry, entreg_handle handle) {
    const struct slot_table *table = registry ? table_of_slot(&registry->directory, handle) : NULL;
    if (!table) {
        return handle == ENTREG_NULL ? ENTREG_STATE_NULL : ENTREG_STATE_FOREIGN;
    }
    const uint32_t generation = entreg_handle_generation(handle);
    const uint32_t word = peek_word(table, entreg_handle_index(handle));
    if (generation <= table->generation_floor || generation > word_generation(word) ||
        (table->is_mirror && generation != word_generation(word))) {
        return ENTREG_STATE_FOREIGN;
    }
    if (generation < word_generation(word)) {
        return ENTREG_STATE_RECYCLED;
    }
    if (word_is_live(word)) {
        return word_state(word) == SLOT_DYING ? ENTREG_STATE_DYING : ENTREG_STATE_ALIVE;
    }
    return is_reserved(word_state(word)) ? ENTREG_STATE_RESERVED : ENTREG_STATE_DEAD;
}

/* ---- Passes ---- */

uint32_t entreg_pool_extent(const entreg_pool *pool) {
    return pool ? extent_of(table_of(pool)) : 0;
}

entreg_span_ entreg_slot_span_(const entreg_pool *pool, uint32_t first, uint32_t end) {
    return er_live_span(table_of(pool), first, end);
}

bool entreg_next_group(entreg_iter *iter, entreg_group *group) {
    if (!group) {
        return false;
    }
    *group = (entreg_group){0};
    if (!iter || !iter->pool_ || iter->members_ || !may_read(iter->section_, iter->pool_)) {
        return false;
    }
    entreg_span_ span = iter->span_;
    if (span.bits != 0) { /* entreg_next has begun this group. */
        span.bits =
            live_in(table_of(iter->pool_), (struct slot_mask){span.bits, span.base / GROUP_SLOTS});
    }
    span = span.bits != 0 ? span : er_live_span(table_of(iter->pool_), span.next, iter->end_);
    iter->span_ = (entreg_span_){.next = span.next};
    *group = (entreg_group){span.bits, span.base};
    return span.bits != 0;
}

/* ---- Columns and journals ---- */

void *entreg_column_data(const entreg_pool *pool, uint32_t column) {
    return pool && column < pool->columns.count ? pool->columns.each[column].data : NULL;
}

void *entreg_column_as_(const entreg_pool *pool, uint32_t column, const entreg_column *expected,
                        uint64_t type) {
    return pool && expected && expected->name ? er_column_as(&pool->columns, column, expected, type)
                                              : NULL;
}

entreg_status entreg_pool_get_journal_sized(const entreg_pool *pool, entreg_journal *out,
                                            size_t size) {
    if (!pool || !pool->config.journal) {
        return er_fill_sized(out, size, NULL, 0);
    }
    entreg_journal whole;
    er_journal_read(&pool->journal, &whole);
    return er_fill_sized(out, size, &whole, sizeof whole);
}
