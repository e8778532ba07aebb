#include "snapshot/contents.h"

const char *er_hooks_problem(const entreg_pool *pool) {
    return pool->config.finalize && !pool->config.save && !pool->config.self_contained
               ? "a pool with a finalizer must have save and load hooks, or be self_contained"
               : NULL;
}

/** As require, but a refusal also names the column. */
static void require_of_column(struct snapshot_reader *in, const struct contents_plan *plan,
                              const struct column *column, bool condition, const char *problem) {
    if (!condition && !in->stream.problem) {
        name_refused_column(plan->options, column->name);
    }
    require(&in->stream, condition, problem);
}

static struct column_source find_source(const struct saved_pool *pool,
                                        const struct column *column) {
    uint32_t offset = 0;
    for (uint32_t at = 0; at < pool->column_count; offset += pool->columns[at++].size) {
        const struct saved_column *saved = &pool->columns[at];
        if (name_equals(saved->name, column->name)) {
            return (struct column_source){
                saved, offset, saved->version != column->version || saved->size != column->size};
        }
    }
    return (struct column_source){0};
}

static void plan_columns(struct snapshot_reader *in, struct contents_plan *plan) {
    static const char different[] =
        "a pool's columns differ from the snapshot's, which needs allow_changes";
    const struct columns *columns = &plan->pool->columns;
    for (uint32_t number = 0; number < columns->count; number++) {
        const struct column *column = &columns->each[number];
        const struct column_source source = plan->sources[number] = find_source(&in->pool, column);
        if (!source.saved) {
            require_of_column(in, plan, column, plan->options->allow_changes, different);
        } else if (source.upgrading) {
            require_of_column(in, plan, column, column->upgrade != NULL,
                              "a column's size or version differs from the snapshot's, and it has "
                              "no upgrade hook");
        } else {
            require_of_column(
                in, plan, column, column_types_agree(source.saved->type, column->type),
                "a column's type differs from the snapshot's, which needs a new version");
        }
    }
    require(&in->stream, plan->options->allow_changes || columns->count == in->pool.column_count,
            different);
}

bool er_plan_contents(struct snapshot_reader *in, const entreg_pool *pool,
                      const entreg_snapshot_options *options, struct contents_plan *plan) {
    const bool allow_changes = options->allow_changes;
    const entreg_pool_config *config = &pool->config;
    const uint32_t different = in->pool.features ^ saved_features(config);
    plan->pool = pool;
    plan->options = options;
    plan->upgrading = in->pool.version != config->version;
    require(&in->stream,
            allow_changes || (different & ~(uint32_t)(SAVED_HOOKS | SAVED_MIRROR)) == 0,
            "a pool differs from the snapshot's in having zones, a journal or parents, which needs "
            "allow_changes");
    if (plan->upgrading) {
        require(&in->stream, config->upgrade != NULL,
                "a pool's version differs from the snapshot's, and it has no upgrade hook");
    } else {
        require(&in->stream, (different & SAVED_HOOKS) == 0,
                "a pool differs from the snapshot's in having save and load hooks, which needs a "
                "new version");
        require(&in->stream,
                in->pool.payload_size == config->payload_size || (allow_changes && config->load),
                "a pool's payload_size differs from the snapshot's, which needs a new version");
    }
    plan_columns(in, plan);
    return !in->stream.problem;
}

/** `from` has an element for each occupied slot, or is NULL for zeroes. */
static void copy_elements(char *data, size_t stride, const uint8_t *from, size_t size,
                          struct slot_mask occupied, uint64_t wanted, const entreg_mapping *rows) {
    if (!rows && from) { /* This is a restore, which wants them all. */
        for (; occupied.bits != 0; from += size) {
            copy_payload(data + mask_pop(&occupied) * stride, from, size);
        }
    }
    for (; occupied.bits != 0; from = from ? from + size : NULL) {
        const uint32_t index = mask_pop(&occupied);
        if (wanted & bit_at(index)) {
            copy_payload(data + (rows ? entreg_handle_index(rows++->imported) : index) * stride,
                         from, size);
        }
    }
}

static void call_hook(struct snapshot_reader *in, const struct contents_plan *plan,
                      entreg_handle handle, const uint8_t *bytes, size_t size) {
    const entreg_pool_config *config = &plan->pool->config;
    void *payload =
        in->stream.applying ? payload_at(table_of(plan->pool), entreg_handle_index(handle)) : NULL;
    if (payload) {
        copy_payload(payload, NULL, config->payload_size);
    }
    if (plan->upgrading) {
        const bool accepted =
            config->upgrade(in->pool.version, handle, payload, bytes, size, config->context);
        require(&in->stream, accepted || in->stream.applying,
                "a pool's upgrade hook refused a payload");
    } else if (payload) {
        config->load(handle, payload, bytes, size, config->context);
    } else if (config->check) {
        require(&in->stream, config->check(handle, bytes, size, config->context),
                "a pool's check hook refused a payload");
    }
}

static void load_through_hooks(struct snapshot_reader *in, const struct contents_plan *plan,
                               const struct saved_group *group, uint64_t wanted,
                               const entreg_mapping *rows) {
    const bool has_lengths = (in->pool.features & SAVED_HOOKS) != 0;
    const uint8_t *bytes = group->payloads;
    for (struct slot_mask left = {group->occupied, group->group};
         left.bits != 0 && !in->stream.problem;) {
        const uint32_t index = mask_pop(&left);
        const size_t size = has_lengths ? decode_u32(bytes) : in->pool.payload_size;
        bytes += has_lengths ? sizeof(uint32_t) : 0;
        if (wanted & bit_at(index)) {
            call_hook(in, plan, rows ? rows++->imported : saved_handle(in, group, index), bytes,
                      size);
        }
        bytes += size;
    }
}

/** `bytes` has a saved element for each occupied slot. */
static void upgrade_elements(struct snapshot_reader *in, const struct contents_plan *plan,
                             uint32_t number, const uint8_t *bytes, const struct saved_group *group,
                             uint64_t wanted, const entreg_mapping *rows) {
    const struct column *column = &plan->pool->columns.each[number];
    const struct saved_column *saved = plan->sources[number].saved;
    for (struct slot_mask left = {group->occupied, group->group};
         left.bits != 0 && !in->stream.problem; bytes += saved->size) {
        const uint32_t index = mask_pop(&left);
        if (!(wanted & bit_at(index))) {
            continue;
        }
        const entreg_handle handle = rows ? rows++->imported : saved_handle(in, group, index);
        void *element = NULL;
        if (in->stream.applying) {
            element = column->data + entreg_handle_index(handle) * column->size;
            copy_payload(element, NULL, column->size);
        }
        const bool accepted = column->upgrade(saved->version, handle, element, bytes, saved->size,
                                              plan->pool->config.context);
        require_of_column(in, plan, column, accepted || in->stream.applying,
                          "a column's upgrade hook refused an element");
    }
}

void er_load_contents(struct snapshot_reader *in, const struct contents_plan *plan,
                      const struct saved_group *group, uint64_t wanted,
                      const entreg_mapping *rows) {
    const entreg_pool *pool = plan->pool;
    const struct slot_mask occupied = {group->occupied, group->group};
    if (fills_by_hook(plan)) {
        load_through_hooks(in, plan, group, wanted, rows);
    } else if (in->stream.applying) {
        copy_elements(table_of(pool)->shared.payloads, table_of(pool)->shared.stride,
                      group->payloads, pool->config.payload_size, occupied, wanted, rows);
    } else {
        require(&in->stream, wanted == 0 || in->pool.process_key == pool->config.process_key,
                "a pool's payloads hold addresses, such as a vtable pointer, and another process "
                "saved them: give the pool save and load hooks");
    }
    for (uint32_t number = 0; number < pool->columns.count; number++) {
        const struct column *column = &pool->columns.each[number];
        const struct column_source *source = &plan->sources[number];
        const uint8_t *bytes =
            group->columns + (size_t)source->offset * count_bits(group->occupied);
        if (source->upgrading) {
            upgrade_elements(in, plan, number, bytes, group, wanted, rows);
        } else if (in->stream.applying) {
            copy_elements(column->data, column->size, source->saved ? bytes : NULL, column->size,
                          occupied, wanted, rows);
        }
    }
}
