/* Copying one registry into another of the same shape. The tables hold indexes and no addresses, so
 * most of the work is memcpy. Each module copies its own part, and must give the state that a save
 * and a restore would. */
#include "slots/array_copy.h"
#include "snapshot/contents.h"
#include "snapshot/replace.h"
#include "snapshot/waiting.h"
#include "world/pool.h"

/* ---- Copy constructors ---- */

void entreg_set_copy_constructor_(entreg_pool *pool, entreg_copy_constructor_ construct) {
    if (pool) {
        sync_store(&pool->copy_constructor, (uintptr_t)construct, RELAXED);
    }
}

/** Either pool may have it, so that a world can take its payloads back from a copy. */
static entreg_copy_constructor_ copy_constructor_of(const entreg_pool *to,
                                                    const entreg_pool *from) {
    const uint64_t own = sync_load(&to->copy_constructor, RELAXED);
    const uint64_t address = own != 0 ? own : sync_load(&from->copy_constructor, RELAXED);
    return (entreg_copy_constructor_)(uintptr_t)address;
}

/* ---- Shapes ---- */

static const char *shape_problem(const entreg_pool *to, const entreg_pool *from,
                                 const entreg_snapshot_options *options) {
    const entreg_pool_config *a = &to->config;
    const entreg_pool_config *b = &from->config;
    if (a->capacity != b->capacity || a->fixed_slots != b->fixed_slots ||
        a->generation_bits != b->generation_bits || a->min_free != b->min_free) {
        return "a pool's capacity, fixed_slots, generation_bits or min_free differs from the "
               "source's";
    }
    if (a->payload_size != b->payload_size || a->version != b->version ||
        table_of(to)->shared.stride != table_of(from)->shared.stride ||
        a->immovable_ != b->immovable_ || (!a->immovable_ && a->process_key != b->process_key)) {
        return "a pool's payload_size, payload_align, type, version or process_key differs from "
               "the source's";
    }
    if (a->max_loaded_zones != b->max_loaded_zones || a->journal != b->journal ||
        a->parents != b->parents || !a->on_claim != !b->on_claim || !a->copy != !b->copy) {
        return "a pool differs from the source's in max_loaded_zones, or in having a journal, "
               "parents, on_claim or a copy hook";
    }
    if (a->mirror != b->mirror) {
        return "a pool differs from the source's in being a mirror";
    }
    if (strcmp(to->name, from->name) != 0 && to->has_default_tag && from->name[0] != '\0') {
        return "a pool with a default tag has another name than the source's pool of that tag";
    }
    const char *column;
    if (!er_columns_alike(&to->columns, &from->columns, &column)) {
        name_refused_column(options, column);
        return "a pool's columns differ from the source's";
    }
    return NULL;
}

static const char *copy_hook_problem(const entreg_pool_config *config, bool constructs) {
    if (config->copy) {
        return NULL;
    }
    /* A copy constructor answers for what the destructor releases, and for nothing else. */
    const bool by_constructor = config->only_destructs_ && config->immovable_;
    if (config->finalize && !config->self_contained && !by_constructor) {
        return "a pool with a finalizer must have a copy hook, or be self_contained";
    }
    if (config->immovable_ && !constructs) {
        return "a pool's payloads cannot be copied as bytes: call pool<T>::like for the copy, or "
               "give the pool a copy hook if T has no copy constructor";
    }
    return NULL;
}

static struct outcome check_shapes(const struct snapshot_call *call,
                                   const entreg_registry *source) {
    const entreg_registry *registry = call->worker->registry;
    if (!source || source == registry) {
        return (struct outcome){ENTREG_INVALID,
                                "the source must be another registry than the worker's", 0};
    }
    if (registry->config.lanes != source->config.lanes ||
        registry->config.lag_ticks != source->config.lag_ticks) {
        return (struct outcome){ENTREG_INVALID,
                                "the registry's lanes or lag_ticks differ from the source's", 0};
    }
    FOR_EACH_POOL_IN(from, source, call->tags) {
        if (!entreg_pool_like(registry, from)) {
            return (struct outcome){ENTREG_INVALID, "the source has a pool that the registry lacks",
                                    from->config.tag};
        }
    }
    FOR_EACH_POOL_IN(to, registry, call->tags) {
        const entreg_pool *from = entreg_pool_like(source, to);
        const char *problem = from ? shape_problem(to, from, &call->options)
                                   : "the registry has a pool that the source lacks";
        const bool constructs = from && copy_constructor_of(to, from);
        problem = problem ? problem : copy_hook_problem(&to->config, constructs);
        problem = problem ? problem : copy_hook_problem(&from->config, constructs);
        if (problem) {
            return (struct outcome){ENTREG_INVALID, problem, to->config.tag};
        }
    }
    return (struct outcome){0};
}

/* ---- One pool ---- */

/** Call it when the words are copied. */
static void copy_occupied(struct array_copy copy) {
    FOR_EACH_USED_GROUP(group, copy.table) {
        er_array_copy(&copy, (struct slot_mask){slots_with_payloads(copy.table, group), group});
    }
    er_array_flush(&copy);
}

static void copy_through_hook(const entreg_pool *to, const entreg_pool *from) {
    const struct slot_table *table = table_of(to);
    const entreg_copy_constructor_ construct = copy_constructor_of(to, from);
    FOR_EACH_USED_GROUP(group, table) {
        for (struct slot_mask left = {slots_with_payloads(table, group), group}; left.bits != 0;) {
            const uint32_t index = mask_pop(&left);
            void *payload = payload_at(table, index);
            const void *original = payload_at(table_of(from), index);
            copy_payload(payload, NULL, to->config.payload_size);
            if (to->config.copy) {
                to->config.copy(handle_at(table, index), payload, original, to->config.context);
            } else {
                construct(payload, original);
            }
        }
    }
}

static void copy_contents(entreg_pool *to, const entreg_pool *from) {
    struct slot_table *table = &to->slots.table;
    if (to->config.copy || copy_constructor_of(to, from)) {
        copy_through_hook(to, from);
    } else {
        copy_occupied((struct array_copy){table, table->shared.payloads,
                                          table_of(from)->shared.payloads, table->shared.stride, 0,
                                          0});
    }
    for (uint32_t number = 0; number < to->columns.count; number++) {
        const struct column *column = &to->columns.each[number];
        copy_occupied((struct array_copy){table, column->data, from->columns.each[number].data,
                                          column->size, 0, 0});
    }
}

static void copy_pool(entreg_pool *to, const entreg_pool *from, bool all_families) {
    /* These need the old slots, to know what they must erase. */
    er_abandon_all(&to->slots.table);
    if (has_zones(to)) {
        er_zones_copy(&to->zones, &from->zones);
    }
    if (to->config.parents) {
        all_families ? er_parents_copy_nodes(&to->parents, &from->parents)
                     : er_parents_reset(&to->parents);
    }
    er_pool_reset_lists(to);

    er_slots_copy(&to->slots, &from->slots,
                  (uint32_t)(to->registry->lag_marks.turn - from->registry->lag_marks.turn));
    copy_contents(to, from);
    if (has_lanes(&to->lanes)) {
        er_lanes_copy(&to->lanes, &from->lanes);
    }
    if (to->config.journal) {
        er_journal_copy(&to->journal, &from->journal);
    }
    if (to->config.parents && !all_families) {
        er_parents_copy_children(&to->parents, &from->parents);
    }
    er_waiting_copy(to, from);
}

/* ---- The registry ---- */

static struct outcome copy(const struct snapshot_call *call, const entreg_registry *source) {
    entreg_registry *registry = call->worker->registry;
    struct outcome outcome = check_shapes(call, source);
    if (outcome.status == ENTREG_OK && flag_has_holder(&source->ticking)) {
        outcome = (struct outcome){ENTREG_BUSY, "the source is in a tick, a restore or a copy", 0};
    }
    outcome = outcome.status == ENTREG_OK ? er_check_between_frames(source, call->tags) : outcome;
    outcome = outcome.status == ENTREG_OK ? er_check_unused(call) : outcome;
    if (outcome.status != ENTREG_OK) {
        return outcome;
    }
    struct history history = {0};
    er_tags_merge(&registry->tags, &source->tags, call->tags, &history);
    outcome = er_begin_replacing(call, &history, sync_load(&source->ticks, RELAXED),
                                 sync_load(&source->clock_ns, RELAXED));
    if (outcome.status != ENTREG_OK) {
        return outcome;
    }
    er_tags_copy(&registry->tags, &source->tags, call->tags, history);
    const bool all_families =
        er_has_all_families(call, registry) && er_has_all_families(call, source);
    FOR_EACH_POOL_IN(pool, registry, call->tags) {
        copy_pool(pool, entreg_pool_like(source, pool), all_families);
        er_reopen_pool(call, pool);
    }
    if (all_families) {
        er_families_copy_orphans(&registry->families, &source->families);
    }
    er_finish_replacing(call);
    return outcome;
}

entreg_status entreg_copy_sized(entreg_worker *worker, const entreg_snapshot_options *options,
                                size_t options_size, const entreg_registry *source,
                                const char **problem) {
    struct snapshot_call call;
    struct outcome outcome =
        er_snapshot_begin_between_frames(&call, worker, options, options_size, FOR_COPY);
    if (outcome.status == ENTREG_OK) {
        outcome = er_snapshot_end(&call, copy(&call, source));
    }
    return er_deliver_outcome(&call, outcome, problem);
}
