#include "slots/tags.h"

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
    const uint32_t last = (uint32_t)low_bits(config->generation_bits);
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

const char *er_tag_problem(const struct tags *tags, const entreg_pool_config *config) {
    if (sync_load(&tags->used[config->tag / 64], RELAXED) & bit_at(config->tag)) {
        return "tag must be one that no other pool of the registry has";
    }
    return config->mirror ||
                   (has_generations(&tags->saved, config) && has_generations(&tags->issued, config))
               ? NULL
               : "tag must have generations left: its earlier pools spent all that generation_bits "
                 "allows";
}

bool er_tag_try_take(struct tags *tags, const entreg_pool_config *config) {
    const uint64_t bit = bit_at(config->tag);
    return !er_tag_problem(tags, config) &&
           !(sync_or(&tags->used[config->tag / 64], bit, RELAXED) & bit);
}

void er_tag_release(struct tags *tags, uint32_t tag) {
    sync_sub(&tags->used[tag / 64], bit_at(tag), RELAXED);
}

/* ---- The history ---- */

static struct arena arena_of(struct history history) {
    return (struct arena){(char *)history.entries,
                          (uint64_t)history.length * sizeof *history.entries, CACHE_LINE};
}

bool er_tags_allocate(const struct tags *tags, struct history *history) {
    struct arena arena = arena_of(*history);
    const bool allocated = history->length == 0 || arena_allocate(&arena, tags->allocator, 0);
    history->entries = (struct history_entry *)(void *)arena.memory;
    return allocated;
}

static void replace_history(const struct tags *tags, struct tag_record *record,
                            struct history history) {
    if (record->history.entries) {
        arena_release(arena_of(record->history), *tags->allocator);
    }
    record->history = history;
}

void er_tags_free(struct tags *tags) {
    replace_history(tags, &tags->saved, (struct history){0});
    replace_history(tags, &tags->issued, (struct history){0});
}

/** A history with no entries allocated only counts. */
static void append_entry(struct history *history, struct history_entry entry) {
    if (history->entries) {
        history->entries[history->length] = entry;
    }
    history->length++;
}

/** Makes `merged` a record's history together with the pool's slots and `abandoned`. */
static void merge_history(const struct slot_table *table, const struct tag_record *record,
                          const struct abandoned *abandoned, struct history *merged) {
    const struct history old = record->history;
    const uint32_t tag = table->tag;
    size_t at = 0;
    merged->length = 0;
    while (at < old.length && old.entries[at].tag < tag) {
        append_entry(merged, old.entries[at++]);
    }
    for (uint32_t index = 0; index < max_u32(extent_of(table), abandoned->end); index++) {
        uint32_t generation = max_u32(word_generation(peek_word(table, index)),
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

static void remember(const struct tags *tags, const struct slot_table *table,
                     struct tag_record *record, const struct abandoned *abandoned) {
    const uint32_t floor = record->floors[table->tag];
    uint32_t highest = max_u32(floor, abandoned->highest);
    FOR_EACH_USED_GROUP(group, table) {
        for (uint32_t step = 0; step < slots_in_group(table, group); step++) {
            highest =
                max_u32(highest, word_generation(peek_word(table, group * GROUP_SLOTS + step)));
        }
    }
    if (highest > floor && highest > table->last_generation / 2) {
        struct history merged = {0};
        merge_history(table, record, abandoned, &merged);
        if (er_tags_allocate(tags, &merged)) {
            merge_history(table, record, abandoned, &merged);
            replace_history(tags, record, merged);
            return;
        }
    }
    /* Raising the floor is always safe, so it also serves when memory has run out. */
    record->floors[table->tag] = highest;
}

void er_tags_remember(struct tags *tags, const struct slot_table *table) {
    remember(tags, table, &tags->saved, &(struct abandoned){0});
}

void er_tags_remember_issued(struct tags *tags, const struct slot_table *table) {
    if (!is_lockstep(table)) {
        remember(tags, table, &tags->issued, &table->abandoned);
    }
}

void er_tags_inherit_issued(const struct tags *tags, struct slot_table *table) {
    const struct tag_record *issued = &tags->issued;
    table->abandoned.floor = table->abandoned.highest = issued->floors[table->tag];
    table->abandoned.any = table->abandoned.floor > table->generation_floor;
    const size_t end = first_entry(issued->history, table->tag + 1);
    for (size_t at = first_entry(issued->history, table->tag); at < end; at++) {
        const struct history_entry entry = issued->history.entries[at];
        if (entry.index < table->shared.capacity) {
            er_abandon(table, entry.index, min_u32(entry.generation, table->last_generation));
        }
    }
}

void er_tags_set_floor(struct tags *tags, uint32_t tag, uint32_t floor) {
    tags->saved.floors[tag] = floor;
}

void er_tags_inherit(const struct tags *tags, struct slots *slots) {
    struct slot_table *table = &slots->table;
    const struct history history = tags->saved.history;
    if (table->is_mirror) {
        return; /* It issues no handles. */
    }
    /* The floor leaves no generation only if memory ran out while a restore emptied this pool. */
    table->generation_floor = min_u32(tags->saved.floors[table->tag], table->last_generation - 1);
    const size_t end = first_entry(history, table->tag + 1);
    for (size_t at = first_entry(history, table->tag); at < end; at++) {
        const uint32_t index = history.entries[at].index;
        const uint32_t generation = min_u32(history.entries[at].generation, table->last_generation);
        /* Skip a slot that the pool lacks, that the floor covers, or that a restore has already
         * filled or stocked. */
        if (index >= table->shared.capacity || generation <= table->generation_floor ||
            word_generation(peek_word(table, index)) != 0 ||
            er_try_take(table, mask_of(index)) == 0) {
            continue;
        }
        if (generation == table->last_generation) {
            set_state(table, index, SLOT_RETIRED, generation);
            er_counters_restore(slots, mask_of(index), SLOT_RETIRED);
        } else {
            set_state(table, index, SLOT_FREE, generation);
            er_alloc_free(&slots->alloc, mask_of(index));
        }
    }
}

/* ---- Snapshots ---- */

/** Whether an entry's generation is above both the tag's floor and the slot's present generation.
 *  Other entries need not be saved, except in a mirror, whose generations can fall. */
static bool entry_matters(const struct tags *tags, const struct directory *directory,
                          struct history_entry entry) {
    const struct slot_table *table =
        table_of_slot(directory, make_handle(entry.tag, entry.index, 0));
    const uint32_t word = table && !table->is_mirror ? peek_word(table, entry.index) : 0;
    return entry.generation > max_u32(tags->saved.floors[entry.tag], word_generation(word));
}

void er_tags_save(struct writer *out, const struct tags *tags, const struct directory *directory,
                  const atomic64 *chosen) {
    const struct tag_record *saved = &tags->saved;
    FOR_EACH_BIT(tag, chosen, TAGS, RELAXED) {
        if (saved->floors[tag] != 0) {
            put_u32s(out, (const uint32_t[]){tag, saved->floors[tag]}, 2);
        }
    }
    put_u32(out, END_OF_LIST);
    const uint64_t start = out->size;
    for (size_t at = 0; at < saved->history.length; at++) {
        const struct history_entry entry = saved->history.entries[at];
        if (!bitmap_has(chosen, entry.tag, RELAXED)) {
            at = first_entry(saved->history, entry.tag + 1) - 1;
        } else if (entry_matters(tags, directory, entry)) {
            put_u32s(out, (const uint32_t[]){entry.tag, entry.index, entry.generation}, 3);
        }
    }
    if (!out->hashing || out->size != start) {
        put_u32(out, END_OF_LIST);
    }
}

/** Appends the registry's entries below the tag `end` that the restore leaves alone. */
static void keep_entries(struct history old, size_t *at, uint32_t end, const atomic64 *chosen,
                         struct history *merged) {
    for (; *at < old.length && old.entries[*at].tag < end; ++*at) {
        if (!bitmap_has(chosen, old.entries[*at].tag, RELAXED)) {
            append_entry(merged, old.entries[*at]);
        }
    }
}

void er_tags_restore(struct reader *in, struct tags *tags, const atomic64 *chosen,
                     struct history *merged) {
    const struct history old = tags->saved.history;
    size_t at = 0;
    merged->length = 0;
    const bool has_history = in->at != in->end;
    uint64_t least_key = UINT64_C(1) << 32;
    for (struct history_entry entry; has_history && (entry.tag = get_u32(in)) != END_OF_LIST;) {
        entry.index = get_u32(in);
        entry.generation = get_u32(in);
        const uint64_t key = (uint64_t)entry.tag << 32 | entry.index;
        if (expect(in, key >= least_key && entry.tag < TAGS && entry.index < ENTREG_MAX_CAPACITY &&
                           entry.generation >> MAX_GENERATION_BITS == 0) &&
            bitmap_has(chosen, entry.tag, RELAXED)) {
            keep_entries(old, &at, entry.tag, chosen, merged);
            append_entry(merged, entry);
        }
        least_key = key + 1;
    }
    keep_entries(old, &at, TAGS, chosen, merged);
    if (in->applying) {
        replace_history(tags, &tags->saved, *merged);
    }
}

void er_tags_merge(const struct tags *to, const struct tags *from, const atomic64 *chosen,
                   struct history *merged) {
    size_t kept = 0;
    merged->length = 0;
    for (size_t at = 0; at < from->saved.history.length; at++) {
        const struct history_entry entry = from->saved.history.entries[at];
        if (bitmap_has(chosen, entry.tag, RELAXED)) {
            keep_entries(to->saved.history, &kept, entry.tag, chosen, merged);
            append_entry(merged, entry);
        }
    }
    keep_entries(to->saved.history, &kept, TAGS, chosen, merged);
}

void er_tags_copy(struct tags *to, const struct tags *from, const atomic64 *chosen,
                  struct history room) {
    er_tags_merge(to, from, chosen, &room);
    replace_history(to, &to->saved, room);
    FOR_EACH_BIT(tag, chosen, TAGS, RELAXED) {
        to->saved.floors[tag] = from->saved.floors[tag];
    }
}
