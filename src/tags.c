#include "config.h"
#include "snapshot_reader.h"

entreg_pool *er_pool_after(const entreg_registry *registry, const atomic64 *tags, uint32_t tag) {
    entreg_pool *pool = NULL;
    for (tag++; !pool && tag < TAGS; tag += 64 - tag % 64) {
        uint64_t left = sync_load(&tags[tag / 64], RELAXED) &
                        sync_load(&registry->tags.used[tag / 64], RELAXED) & ~low_bits(tag % 64);
        while (!pool && left != 0) {
            pool = pool_with_tag(registry, tag - tag % 64 + pop_bit(&left));
        }
    }
    return pool;
}

/** The place of the first entry whose tag is at least `tag`. */
static size_t first_entry(struct history history, uint32_t tag) {
    size_t low = 0;
    for (size_t high = history.length; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (history.entries[middle].tag < tag) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

/** Whether a pool of this configuration would have a slot to spawn in. */
static bool has_generations(const struct tag_record *saved, const entreg_pool_config *config) {
    const uint32_t last = last_generation_for(config);
    const uint32_t first = config->fixed_slots < config->capacity ? config->fixed_slots : 0;
    uint32_t usable = config->capacity - first;
    const size_t end = first_entry(saved->history, config->tag + 1);
    for (size_t at = first_entry(saved->history, config->tag); at < end; at++) {
        const struct history_entry entry = saved->history.entries[at];
        usable -=
            entry.index >= first && entry.index < config->capacity && entry.generation >= last;
    }
    return saved->floors[config->tag] < last && usable != 0;
}

const char *er_tag_problem(const entreg_registry *registry, const entreg_pool_config *config) {
    if (sync_load(&registry->tags.used[config->tag / 64], RELAXED) & bit_at(config->tag)) {
        return "tag must be one that no other pool of the registry has";
    }
    return has_generations(&registry->tags.saved, config) &&
                   has_generations(&registry->tags.issued, config)
               ? NULL
               : "tag must have generations left: its earlier pools spent all that generation_bits "
                 "allows";
}

bool er_tag_try_take(entreg_registry *registry, const entreg_pool_config *config) {
    const uint64_t bit = bit_at(config->tag);
    return !er_tag_problem(registry, config) &&
           !(sync_or(&registry->tags.used[config->tag / 64], bit, RELAXED) & bit);
}

void er_tag_release(entreg_registry *registry, uint32_t tag) {
    sync_sub(&registry->tags.used[tag / 64], bit_at(tag), RELAXED);
}

/* ---- The history ---- */

static struct arena arena_of(struct history history) {
    return (struct arena){(char *)history.entries,
                          (uint64_t)history.length * sizeof *history.entries, CACHE_LINE};
}

bool er_tags_allocate(const entreg_registry *registry, struct history *history) {
    struct arena arena = arena_of(*history);
    const bool allocated = history->length == 0 || arena_allocate(&arena, &registry->allocator, 0);
    history->entries = (struct history_entry *)(void *)arena.memory;
    return allocated;
}

static void replace_history(const entreg_registry *registry, struct tag_record *record,
                            struct history history) {
    if (record->history.entries) {
        arena_release(arena_of(record->history), registry->allocator);
    }
    record->history = history;
}

void er_tags_free(entreg_registry *registry) {
    replace_history(registry, &registry->tags.saved, (struct history){0});
    replace_history(registry, &registry->tags.issued, (struct history){0});
}

/** A history with no entries allocated only counts. */
static void append_entry(struct history *history, struct history_entry entry) {
    if (history->entries) {
        history->entries[history->length] = entry;
    }
    history->length++;
}

/** Makes `merged` a record's history together with the pool's slots and `abandoned`. */
static void merge_history(const entreg_pool *pool, const struct tag_record *record,
                          const struct abandoned *abandoned, struct history *merged) {
    const struct history old = record->history;
    const uint32_t tag = pool->config.tag;
    size_t at = 0;
    merged->length = 0;
    while (at < old.length && old.entries[at].tag < tag) {
        append_entry(merged, old.entries[at++]);
    }
    for (uint32_t index = 0; index < max_u32(extent_of(pool), abandoned->end); index++) {
        uint32_t generation = max_u32(word_generation(peek_word(pool, index)),
                                      abandoned_generation(abandoned, index));
        if (at < old.length && old.entries[at].tag == tag && old.entries[at].index == index) {
            generation = max_u32(generation, old.entries[at++].generation);
        }
        if (generation > record->floors[tag]) {
            append_entry(merged, (struct history_entry){tag, index, generation});
        }
    }
    while (at < old.length) {
        append_entry(merged, old.entries[at++]);
    }
}

static void remember(const entreg_pool *pool, struct tag_record *record,
                     const struct abandoned *abandoned) {
    const uint32_t floor = record->floors[pool->config.tag];
    uint32_t highest = max_u32(floor, abandoned->highest);
    FOR_EACH_USED_GROUP(group, pool) {
        for (uint32_t step = 0; step < slots_in_group(pool, group); step++) {
            highest =
                max_u32(highest, word_generation(peek_word(pool, group * GROUP_SLOTS + step)));
        }
    }
    if (highest > floor && highest > pool->last_generation / 2) {
        struct history merged = {0};
        merge_history(pool, record, abandoned, &merged);
        if (er_tags_allocate(pool->registry, &merged)) {
            merge_history(pool, record, abandoned, &merged);
            replace_history(pool->registry, record, merged);
            return;
        }
    }
    /* Raising the floor is always safe, so it also serves when memory has run out. */
    record->floors[pool->config.tag] = highest;
}

void er_tags_remember(const entreg_pool *pool) {
    remember(pool, &pool->registry->tags.saved, &(struct abandoned){0});
}

void er_tags_remember_issued(const entreg_pool *pool) {
    if (!is_deterministic(pool->registry)) {
        remember(pool, &pool->registry->tags.issued, &pool->abandoned);
    }
}

void er_tags_inherit_issued(entreg_pool *pool) {
    const struct tag_record *issued = &pool->registry->tags.issued;
    pool->abandoned.floor = pool->abandoned.highest = issued->floors[pool->config.tag];
    pool->abandoned.any = pool->abandoned.floor > pool->generation_floor;
    const size_t end = first_entry(issued->history, pool->config.tag + 1);
    for (size_t at = first_entry(issued->history, pool->config.tag); at < end; at++) {
        const struct history_entry entry = issued->history.entries[at];
        if (entry.index < pool->config.capacity) {
            er_abandon(pool, entry.index, min_u32(entry.generation, pool->last_generation));
        }
    }
}

void er_tags_set_floor(entreg_registry *registry, uint32_t tag, uint32_t floor) {
    registry->tags.saved.floors[tag] = floor;
}

void er_tags_inherit(entreg_pool *pool) {
    const struct history history = pool->registry->tags.saved.history;
    /* The floor leaves no generation only if memory ran out while a restore emptied this pool. */
    pool->generation_floor =
        min_u32(pool->registry->tags.saved.floors[pool->config.tag], pool->last_generation - 1);
    const size_t end = first_entry(history, pool->config.tag + 1);
    for (size_t at = first_entry(history, pool->config.tag); at < end; at++) {
        const uint32_t index = history.entries[at].index;
        const uint32_t generation = min_u32(history.entries[at].generation, pool->last_generation);
        /* Skip a slot that the pool lacks, that the floor covers, or that a restore has already
         * filled or stocked. */
        if (index >= pool->config.capacity || generation <= pool->generation_floor ||
            word_generation(peek_word(pool, index)) != 0 ||
            !er_alloc_take_slot(pool, &pool->caches[INTERNAL_WORKER].slots, index)) {
            continue;
        }
        if (generation == pool->last_generation) {
            set_state(pool, index, SLOT_RETIRED, generation);
            er_counters_restore(pool, mask_of(index), SLOT_RETIRED);
        } else {
            set_state(pool, index, SLOT_FREE, generation);
            er_alloc_free(pool, mask_of(index));
        }
    }
}

/* ---- Snapshots ---- */

/** Whether an entry's generation is above both the tag's floor and the slot's present generation.
 *  Other entries need not be saved. */
static bool entry_matters(const entreg_registry *registry, struct history_entry entry) {
    const uint64_t word = peek_any_word(registry, make_handle(entry.tag, entry.index, 0));
    return entry.generation >
           max_u32(registry->tags.saved.floors[entry.tag], word_generation(word));
}

void er_tags_save(struct snapshot_writer *out, const entreg_registry *registry,
                  const atomic64 *tags) {
    const struct tag_record *saved = &registry->tags.saved;
    FOR_EACH_BIT(tag, tags, TAGS, RELAXED) {
        if (saved->floors[tag] != 0) {
            put_u32s(out, (const uint32_t[]){tag, saved->floors[tag]}, 2);
        }
    }
    put_u32(out, END_OF_LIST);
    const uint64_t start = out->size;
    for (size_t at = 0; at < saved->history.length; at++) {
        const struct history_entry entry = saved->history.entries[at];
        if (!bitmap_has(tags, entry.tag, RELAXED)) {
            at = first_entry(saved->history, entry.tag + 1) - 1;
        } else if (entry_matters(registry, entry)) {
            put_u32s(out, (const uint32_t[]){entry.tag, entry.index, entry.generation}, 3);
        }
    }
    if (!out->hashing || out->size != start) {
        put_u32(out, END_OF_LIST);
    }
}

/** Appends the registry's entries below the tag `end` that the restore leaves alone. */
static void keep_entries(struct history old, size_t *at, uint32_t end, const atomic64 *tags,
                         struct history *merged) {
    for (; *at < old.length && old.entries[*at].tag < end; ++*at) {
        if (!bitmap_has(tags, old.entries[*at].tag, RELAXED)) {
            append_entry(merged, old.entries[*at]);
        }
    }
}

void er_tags_restore(struct snapshot_reader *in, entreg_registry *registry, const atomic64 *tags,
                     struct history *merged) {
    const struct history old = registry->tags.saved.history;
    size_t at = 0;
    merged->length = 0;
    const bool has_history = enter_range(in, in->history);
    uint64_t least_key = UINT64_C(1) << 32;
    for (struct history_entry entry; has_history && (entry.tag = get_u32(in)) != END_OF_LIST;) {
        entry.index = get_u32(in);
        entry.generation = get_u32(in);
        const uint64_t key = (uint64_t)entry.tag << 32 | entry.index;
        if (expect(in, key >= least_key && entry.tag < TAGS && entry.index < ENTREG_MAX_CAPACITY &&
                           entry.generation >> MAX_GENERATION_BITS == 0) &&
            bitmap_has(tags, entry.tag, RELAXED)) {
            keep_entries(old, &at, entry.tag, tags, merged);
            append_entry(merged, entry);
        }
        least_key = key + 1;
    }
    keep_entries(old, &at, TAGS, tags, merged);
    if (in->applying) {
        replace_history(registry, &registry->tags.saved, *merged);
        FOR_EACH_BIT(tag, tags, TAGS, RELAXED) {
            er_tags_set_floor(registry, tag, in->floors[tag]);
        }
    }
}
