/* Restoring: check the whole snapshot, finalize the chosen pools' entities, and then apply the
 * snapshot. Each module reads its own part. */
#include "snapshot/contents.h"
#include "snapshot/replace.h"
#include "snapshot/waiting.h"
#include "world/pool.h"

/* ---- A pool's slots ---- */

static void write_words(entreg_pool *pool, const struct saved_group *group) {
    const struct slot_table *table = table_of(pool);
    for (uint32_t at = 0; at < group->span; at++) {
        struct slot_mask filled = {at == 0 ? ~group->listed : UINT64_MAX, group->group + at};
        er_taken_restore(
            &pool->slots.table,
            (struct slot_mask){at == 0 ? group->listed & ~group->in_state[SLOT_FREE] : 0,
                               filled.group});
        while (group->fill != 0 && filled.bits != 0) {
            set_state(table, mask_pop(&filled), SLOT_FREE, group->fill);
        }
    }
    const uint8_t *entry = group->entries;
    for (struct slot_mask left = {group->listed, group->group}; left.bits != 0;
         entry += sizeof(uint32_t)) {
        sync_store32(word_at(table, mask_pop(&left)), entry_word(entry), RELAXED);
    }
    for (struct slot_mask left = {table->is_mirror ? group->in_state[SLOT_FREE] : 0, group->group};
         left.bits != 0;) {
        const uint32_t index = mask_pop(&left);
        set_state(table, index, SLOT_FREE, word_generation(peek_word(table, index)));
    }
}

/** Does what the events that brought the slots to their states would have done. */
static void account_for(entreg_pool *pool, const struct saved_group *group) {
    const struct slot_table *table = table_of(pool);
    for (enum slot_state state = SLOT_ALIVE; state <= SLOT_PENDING; state++) {
        if (state != SLOT_FREE && group->in_state[state] != 0) {
            er_counters_restore(&pool->slots,
                                (struct slot_mask){group->in_state[state], group->group}, state);
        }
    }
    for (struct slot_mask left = {group->in_state[SLOT_CORPSE] | group->in_state[SLOT_DEAD],
                                  group->group};
         left.bits != 0;) {
        const uint32_t index = mask_pop(&left);
        if (is_unusable(table, index, word_generation(peek_word(table, index)))) {
            count_unusable(&pool->slots.dead, true);
        }
    }
    const uint64_t at_tick = group->in_state[SLOT_DYING] | group->in_state[SLOT_PENDING];
    if (at_tick != 0) {
        requests_add_all(&pool->at_tick, table, (struct slot_mask){at_tick, group->group});
    }
}

/** A mirror takes any generation, so a slot that has retired in the saved pool is free there. */
static void free_retired_slots(entreg_pool *pool, struct saved_group *group) {
    group->in_state[SLOT_FREE] |= pool->config.mirror ? group->in_state[SLOT_RETIRED] : 0;
    group->in_state[SLOT_RETIRED] &= ~group->in_state[SLOT_FREE];
}

static bool fits(const struct saved_group *group, uint32_t capacity) {
    return group->fill != 0 ? group->group + group->span <= capacity / GROUP_SLOTS
                            : (group->listed & ~slots_below(capacity, group->group)) == 0;
}

static void restore_slots(struct snapshot_reader *in, entreg_pool *pool,
                          const struct contents_plan *plan) {
    enter_part(in, PART_SLOTS);
    uint32_t alive = 0;
    for (struct saved_group group = {0};
         er_next_group(in, &group) &&
         require(&in->stream, fits(&group, pool->config.capacity),
                 "a pool's capacity is too small for the slots in the snapshot");) {
        free_retired_slots(pool, &group);
        *marks_of(&pool->marks, group.group) =
            (struct group_marks){.retired = group.in_state[SLOT_RETIRED],
                                 .alive = group.in_state[SLOT_ALIVE] | group.in_state[SLOT_DYING],
                                 .corpse = group.in_state[SLOT_CORPSE],
                                 .dead = group.in_state[SLOT_DEAD],
                                 .pending = group.in_state[SLOT_PENDING]};
        alive += count_bits(staying_alive(&group));
        if (in->stream.applying) {
            write_words(pool, &group);
            account_for(pool, &group);
        }
        er_load_contents(in, plan, &group, group.occupied, NULL);
    }
    expect(&in->stream, alive == in->pool.alive);
    leave_range(&in->stream);
}

/* ---- One pool ---- */

static bool check_table(struct snapshot_reader *in, const entreg_pool *pool, bool allow_changes) {
    const entreg_pool_config *config = &pool->config;
    const struct saved_pool *saved = &in->pool;
    const bool ordinary = !is_deterministic(pool->registry);
    require(&in->stream, saved->generation_bits == config->generation_bits,
            "a pool's generation_bits differ from the snapshot's");
    require(&in->stream, config->mirror || !(saved->features & SAVED_MIRROR),
            "a pool is not a mirror, but the snapshot's is: import its entities instead");
    require(&in->stream, saved->fixed_slots == config->fixed_slots,
            "a pool's fixed_slots differ from the snapshot's");
    require(&in->stream,
            ordinary || saved->capacity == config->capacity ||
                (allow_changes && saved->capacity < config->capacity),
            "a deterministic pool's capacity differs from the snapshot's: only allow_changes lets "
            "it grow");
    return require(
        &in->stream, ordinary || saved->min_free == config->min_free || allow_changes,
        "a deterministic pool's min_free differs from the snapshot's, which needs allow_changes");
}

/** Returns false if the snapshot or the pool lacks the part. */
static bool restore_part(struct snapshot_reader *in, entreg_pool *pool, enum part part,
                         bool allow_changes) {
    struct reader *stream = &in->stream;
    const bool saved = enter_part(in, part);
    if (part == PART_DELAYS) {
        er_delay_restore(stream, &pool->slots, &pool->marks);
    } else if (part == PART_LAG) {
        er_lag_restore(stream, &pool->slots, &pool->marks,
                       (uint32_t)pool->registry->lag_marks.turn);
    } else if (part == PART_LANES && saved && !pool->config.mirror) {
        er_lanes_restore(stream, &pool->lanes, &pool->marks);
    } else if (part == PART_ZONES && saved && has_zones(pool)) {
        er_zones_restore(stream, &pool->zones, &pool->marks);
    } else if (part == PART_JOURNAL && pool->config.journal) {
        er_journal_restore(stream, &pool->journal, &pool->marks);
    } else if (part == PART_PARENTS && saved && pool->config.parents) {
        er_parents_restore(stream, &pool->parents, &pool->marks);
    } else if (part == PART_REQUESTS && saved) {
        er_waiting_restore(stream, pool, allow_changes);
        er_mirror_restore(stream, table_of(pool), &pool->marks);
    } else {
        return false;
    }
    return true;
}

/** Some of the dead are in no saved list: those killed after the last tick, and in an ordinary
 *  registry those in their grace period. They go on as if a tick had just killed them. */
static void pass_on_unlisted(entreg_pool *pool) {
    FOR_EACH_USED_GROUP(group, table_of(pool)) {
        const struct group_marks *marks = &pool->marks.groups[group];
        uint32_t indexes[LISTED_BITS_ROOM];
        const uint32_t first = group * GROUP_SLOTS;
        er_delay_add_own(&pool->slots, indexes,
                         list_bits(marks->corpse & ~marks->listed, first, indexes));
        er_dead_deal(&pool->slots, indexes,
                     list_bits(marks->dead & ~marks->listed, first, indexes));
    }
}

static void restore_pool(struct snapshot_reader *in, const struct snapshot_call *call,
                         entreg_pool *pool) {
    struct contents_plan plan;
    if (!er_plan_contents(in, pool, &call->options, &plan) ||
        !check_table(in, pool, call->options.allow_changes)) {
        return;
    }
    er_marks_clear(&pool->marks, min_u32(in->pool.extent, pool->config.capacity));
    if (in->stream.applying) {
        er_pool_reset(pool);
        sync_store(&pool->slots.table.taken.extent, pool->marks.extent, RELAXED);
        if (overrides(&in->stream, in->pool.delay_set,
                      in->pool.delay_ns != pool->config.reuse_delay_ns)) {
            er_delay_set(&pool->slots, in->pool.delay_ns);
        }
    }
    restore_slots(in, pool, &plan);
    for (enum part part = PART_DELAYS; part < PARTS; part++) {
        if (restore_part(in, pool, part, call->options.allow_changes)) {
            leave_range(&in->stream);
        }
    }
    if (in->stream.applying) {
        pass_on_unlisted(pool);
        er_reopen_pool(call, pool);
    }
}

/** For a pool that the snapshot lacks. */
static void empty_pool(struct snapshot_reader *in, const struct snapshot_call *call,
                       entreg_pool *pool) {
    in->stream.tag = pool->config.tag;
    require(
        &in->stream, call->options.allow_changes,
        "the snapshot's pools have other tags than the registry's: a new pool needs allow_changes");
    require(&in->stream,
            pool->config.mirror || in->floors[pool->config.tag] < table_of(pool)->last_generation,
            "a new pool's tag has spent all its generations in the snapshot");
    in->stream.tag = 0;
    if (in->stream.applying && in->partial && !is_deterministic(pool->registry)) {
        /* The pool may have existed at the save, so the restored pools may have its handles, and
         * later snapshots must say that they were issued. */
        er_tags_remember(&pool->registry->tags, table_of(pool));
    }
    if (in->stream.applying) {
        er_pool_reset(pool);
        er_reopen_pool(call, pool);
        if (has_lanes(&pool->lanes)) {
            er_pool_refill_lanes(pool);
        }
    }
}

/** For a pool that the registry lacks. Its tag's next pool must start above all its generations. */
static void drop_saved_pool(struct snapshot_reader *in, const struct snapshot_call *call) {
    require(&in->stream, call->options.allow_changes,
            "the snapshot has a pool that the registry lacks, which needs allow_changes");
    uint32_t highest = in->floors[in->pool.tag];
    enter_part(in, PART_SLOTS);
    for (struct saved_group group = {0}; er_next_group(in, &group);) {
        highest = max_u32(highest, group.fill);
        for (size_t at = 0; at < count_bits(group.listed); at++) {
            highest = max_u32(highest, entry_generation(group.entries + at * sizeof(uint32_t)));
        }
    }
    leave_range(&in->stream);
    if (in->stream.applying) {
        er_tags_set_floor(&call->worker->registry->tags, in->pool.tag, highest);
    }
}

/* ---- The registry ---- */

/** Refuses a saved pool whose name now belongs to a pool with another tag, or whose tag has gone by
 *  default to a pool with another name. Any other new name is a renaming. */
static void check_names(struct snapshot_reader *in, const struct snapshot_call *call,
                        atomic64 *saved_tags) {
    const entreg_registry *registry = call->worker->registry;
    atomic64 same_name[TAGS / 64] = {0};
    while (er_next_pool(in)) {
        const entreg_pool *pool = pool_with_tag(registry, in->pool.tag);
        bitmap_add(saved_tags, in->pool.tag, RELAXED);
        if (pool && name_equals(in->pool.name, pool->name)) {
            bitmap_add(same_name, in->pool.tag, RELAXED);
        }
    }
    while (in->stream.version >= 2 && er_next_pool(in)) {
        if (bitmap_has(same_name, in->pool.tag, RELAXED) || name_equals(in->pool.name, "")) {
            continue;
        }
        FOR_EACH_POOL(pool, registry) {
            const uint32_t tag = pool->config.tag;
            const bool chosen = bitmap_has(call->tags, tag, RELAXED) ||
                                bitmap_has(call->tags, in->pool.tag, RELAXED);
            require(&in->stream,
                    !chosen || bitmap_has(same_name, tag, RELAXED) ||
                        !name_equals(in->pool.name, pool->name),
                    "a pool has another tag than the snapshot's pool of that name: set each pool's "
                    "tag in its configuration");
        }
        const entreg_pool *heir = pool_with_tag(registry, in->pool.tag);
        require(&in->stream,
                !heir || !heir->has_default_tag || !bitmap_has(call->tags, in->pool.tag, RELAXED),
                "a pool with a default tag has another name than the snapshot's pool of that tag: "
                "set its tag, to the saved one if it was renamed and otherwise to a new one");
    }
}

static void restore_pools(struct snapshot_reader *in, const struct snapshot_call *call,
                          const atomic64 *saved_tags) {
    entreg_registry *registry = call->worker->registry;
    FOR_EACH_POOL_IN(pool, registry, call->tags) {
        if (!bitmap_has(saved_tags, pool->config.tag, RELAXED)) {
            empty_pool(in, call, pool);
        }
    }
    while (er_next_pool(in)) {
        entreg_pool *pool = pool_with_tag(registry, in->pool.tag);
        if (bitmap_has(call->tags, in->pool.tag, RELAXED)) {
            pool ? restore_pool(in, call, pool) : drop_saved_pool(in, call);
        }
    }
}

static void restore_tags(struct snapshot_reader *in, entreg_registry *registry,
                         const atomic64 *known_tags, struct history *history) {
    enter_range(&in->stream, in->history);
    er_tags_restore(&in->stream, &registry->tags, known_tags, history);
    FOR_EACH_BIT(tag, known_tags, in->stream.applying ? TAGS : 0, RELAXED) {
        er_tags_set_floor(&registry->tags, tag, in->floors[tag]);
    }
}

static struct outcome restore(const struct snapshot_call *call, const uint8_t *bytes, size_t size) {
    entreg_registry *registry = call->worker->registry;
    struct outcome outcome = er_check_unused(call);
    if (outcome.status != ENTREG_OK) {
        return outcome;
    }
    struct snapshot_reader in;
    struct history history = {0};
    atomic64 saved_tags[TAGS / 64] = {0};
    atomic64 known_tags[TAGS / 64] = {0}; /* the chosen tags whose floors the restore sets */
    if (er_open_snapshot(&in, bytes, size)) {
        require(&in.stream, !in.has_chosen_entities,
                "the snapshot has only chosen entities, so it cannot be restored: import it");
        require(&in.stream, in.lanes == registry->config.lanes,
                "the registry's lanes differ from the snapshot's");
        require(&in.stream, in.lag_ticks == registry->config.lag_ticks,
                "the registry's lag_ticks differ from the snapshot's");
        check_names(&in, call, saved_tags);
        for (uint32_t word = 0; word < TAGS / 64; word++) {
            /* A deterministic pool that a partial snapshot lacks must not keep its past. */
            const uint64_t partial =
                sync_load(&saved_tags[word], RELAXED) |
                (is_deterministic(registry) ? sync_load(&registry->tags.used[word], RELAXED) : 0);
            sync_store(&known_tags[word],
                       sync_load(&call->tags[word], RELAXED) & (in.partial ? partial : UINT64_MAX),
                       RELAXED);
        }
        restore_tags(&in, registry, known_tags, &history);
        restore_pools(&in, call, saved_tags);
    }
    if (in.stream.problem) {
        return (struct outcome){ENTREG_INVALID, in.stream.problem, in.stream.problem_tag};
    }
    outcome = er_begin_replacing(call, &history, in.ticks, in.clock_ns);
    if (outcome.status == ENTREG_OK) {
        in.stream.applying = true;
        if (er_has_all_families(call, registry)) {
            er_families_erase(&registry->families);
        }
        restore_tags(&in, registry, known_tags, &history);
        restore_pools(&in, call, saved_tags);
        er_finish_replacing(call);
    }
    return outcome;
}

entreg_status entreg_restore_with_sized(entreg_worker *worker,
                                        const entreg_snapshot_options *options, size_t options_size,
                                        const void *buffer, size_t size, const char **problem) {
    struct snapshot_call call;
    struct outcome outcome =
        er_snapshot_begin_between_frames(&call, worker, options, options_size, FOR_RESTORE);
    if (outcome.status == ENTREG_OK) {
        outcome = er_snapshot_end(&call, restore(&call, buffer, size));
    }
    return er_deliver_outcome(&call, outcome, problem);
}

entreg_status entreg_restore(entreg_worker *worker, const void *buffer, size_t size,
                             const char **problem) {
    return entreg_restore_with(worker, NULL, buffer, size, problem);
}
