/* A sentence about the first difference between two registries.
 *
 * The hashes decide whether there is one, and are themselves the answer if nothing better is found.
 * So the result cannot disagree with them. Each `find_` function returns whether it has found a
 * difference. */
#include "snapshot/call.h"
#include "world/report.h"

#include <inttypes.h>
#include <stdio.h>

enum { SUBJECT_BYTES = ESCAPED_NAME_BYTES + 96, VALUE_BYTES = 48, SENTENCE_BYTES = 1024 };

/* Each pair has the first registry's, and then the second's. */
struct finding {
    const entreg_registry *registries[2];
    const entreg_pool *pools[2]; /* both are NULL if the difference is in no pool */
    char subject[SUBJECT_BYTES];
    char values[2][VALUE_BYTES];
};

#define WRITE_TEXT(array, ...) ((void)snprintf(array, sizeof(array), __VA_ARGS__))
#define EACH_SIDE(side) for (size_t(side) = 0; (side) < 2; (side)++)

static bool find_number(struct finding *found, const char *subject, uint64_t a, uint64_t b) {
    if (a != b) {
        WRITE_TEXT(found->subject, "%s", subject);
        WRITE_TEXT(found->values[0], "%" PRIu64, a);
        WRITE_TEXT(found->values[1], "%" PRIu64, b);
    }
    return a != b;
}

/* ---- The streams that entreg_hash reads ---- */

/** Writes a part of a pool, or with no pool the registry's tags, and returns its name. */
static const char *write_part(struct writer *out, const entreg_registry *registry,
                              const entreg_pool *pool, enum part part) {
    if (!pool) {
        atomic64 tags[TAGS / 64];
        er_choose_pools(registry, NULL, 0, tags);
        er_tags_save(out, &registry->tags, &registry->directory, tags);
        return "the generations that destroyed pools used";
    }
    static const char *const names[] = {[PART_SLOTS] = "the states of its slots",
                                        [PART_DELAYS] = "the corpses that are in their reuse delay",
                                        [PART_LAG] = "the dead that wait for lag_ticks",
                                        [PART_LANES] = "the state of the lanes' refill",
                                        [PART_ZONES] = "the loaded zones and the zones' members",
                                        [PART_JOURNAL] = "the journal",
                                        [PART_PARENTS] = "the list of children and parents",
                                        [PART_REQUESTS] = "the requests that wait for the tick"};
    _Static_assert(sizeof names / sizeof *names == PARTS, "each part needs a name");
    er_part_save(out, pool, part);
    return names[part];
}

static void write_word(char value[VALUE_BYTES], uint64_t optional) {
    if (optional == OPTIONAL_NONE || from_optional(optional) == END_OF_LIST) {
        (void)snprintf(value, VALUE_BYTES, "the end of a list");
    } else {
        (void)snprintf(value, VALUE_BYTES, "%" PRIu64, from_optional(optional));
    }
}

/** Each round looks into the first stretch that differed, until a stretch is one word. */
static bool find_in_part(struct finding *found, enum part part) {
    struct tap taps[2];
    const char *name = NULL;
    uint64_t first = 0;
    uint32_t at = 0;
    for (uint64_t words = UINT64_C(1) << 35; words != 0; words /= TAP_SUMS) {
        EACH_SIDE(side) {
            taps[side] = (struct tap){.first = first, .step = words};
            struct writer out = {.hashing = true, .tap = &taps[side]};
            name = write_part(&out, found->registries[side], found->pools[side], part);
        }
        for (at = 0; at < TAP_SUMS && taps[0].sums[at] == taps[1].sums[at];) {
            at++;
        }
        if (at == TAP_SUMS) {
            return false;
        }
        first += at * words;
    }
    EACH_SIDE(side) {
        write_word(found->values[side], taps[side].sums[at]);
    }
    struct tap last = {.first = first};
    write_part(&(struct writer){.hashing = true, .tap = &last}, found->registries[0],
               found->pools[0], part);
    if (last.label) {
        WRITE_TEXT(found->subject, "%s %" PRIu32, last.label, last.label_number);
    } else {
        WRITE_TEXT(found->subject, "%s, at word %" PRIu64, name, first);
    }
    return true;
}

/* ---- Settings and slots ---- */

static bool find_in_settings(struct finding *found) {
    const entreg_pool_config *a = &found->pools[0]->config;
    const entreg_pool_config *b = &found->pools[1]->config;
    return find_number(found, "capacity", a->capacity, b->capacity) ||
           find_number(found, "payload_size", a->payload_size, b->payload_size) ||
           find_number(found, "generation_bits", a->generation_bits, b->generation_bits) ||
           find_number(found, "fixed_slots", a->fixed_slots, b->fixed_slots) ||
           find_number(found, "min_free", a->min_free, b->min_free) ||
           find_number(found, "reuse_delay_ns", delay_ns_of(table_of(found->pools[0])),
                       delay_ns_of(table_of(found->pools[1]))) ||
           find_number(found, "being a mirror", a->mirror, b->mirror) ||
           find_number(found, "having zones", a->max_loaded_zones != 0, b->max_loaded_zones != 0) ||
           find_number(found, "having a save hook", a->save != NULL, b->save != NULL) ||
           find_number(found, "having a journal", a->journal, b->journal) ||
           find_number(found, "having parents", a->parents, b->parents);
}

/** In an ordinary registry, the word of a free slot may still say DEAD. */
static const char *state_name(const struct slot_table *table, uint32_t index) {
    static const char *const names[] = {
        [SLOT_ALIVE] = "alive",       [SLOT_DYING] = "dying",    [SLOT_DEAD] = "dead",
        [SLOT_CORPSE] = "a corpse",   [SLOT_FREE] = "free",      [SLOT_RETIRED] = "retired",
        [SLOT_RESERVED] = "reserved", [SLOT_PENDING] = "pending"};
    const uint32_t word = peek_word(table, index);
    const enum slot_state state = word_state(word);
    return !is_lockstep(table) && word != 0 && (state == SLOT_DEAD || state == SLOT_FREE)
               ? "dead or free"
               : names[state];
}

/** The first slot that differs, among the groups that `a` has used. */
static uint32_t first_other_slot(const struct slot_table *a, const struct slot_table *b) {
    FOR_EACH_USED_GROUP(group, a) {
        for (uint32_t step = 0; step < slots_in_group(a, group); step++) {
            const uint32_t index = group * GROUP_SLOTS + step;
            if (handle_at(a, index) != handle_at(b, index) ||
                strcmp(state_name(a, index), state_name(b, index)) != 0) {
                return index;
            }
        }
    }
    return NO_SLOT;
}

static bool find_in_slots(struct finding *found) {
    const struct slot_table *tables[2] = {table_of(found->pools[0]), table_of(found->pools[1])};
    const uint32_t index =
        min_u32(first_other_slot(tables[0], tables[1]), first_other_slot(tables[1], tables[0]));
    if (index == NO_SLOT) {
        return false;
    }
    WRITE_TEXT(found->subject, "slot %" PRIu32, index);
    EACH_SIDE(side) {
        WRITE_TEXT(found->values[side], "%s at generation %" PRIu32,
                   state_name(tables[side], index),
                   word_generation(peek_word(tables[side], index)));
    }
    return true;
}

/* ---- Entities ---- */

static void write_bytes(struct finding *found, const entreg_change *change) {
    const uint32_t index = entreg_handle_index(change->handle);
    const bool in_payload = (change->what & ENTREG_PAYLOAD_CHANGED) != 0;
    const uint32_t number = in_payload ? 0 : entreg_lowest_bit_(change->columns);
    const uint8_t *bytes[2];
    EACH_SIDE(side) {
        const entreg_pool *pool = found->pools[side];
        bytes[side] = in_payload ? payload_at(table_of(pool), index)
                                 : (void *)(pool->columns.each[number].data +
                                            index * pool->columns.each[number].size);
    }
    size_t at = 0;
    while (bytes[0][at] == bytes[1][at]) {
        at++;
    }
    EACH_SIDE(side) {
        WRITE_TEXT(found->values[side], "0x%02x", (unsigned)bytes[side][at]);
    }
    if (in_payload) {
        WRITE_TEXT(found->subject, "byte %zu of the payload of slot %" PRIu32, at, index);
    } else {
        char name[ESCAPED_NAME_BYTES];
        er_escape_name(found->pools[0]->columns.each[number].name, name);
        WRITE_TEXT(found->subject, "byte %zu of column \"%s\" of slot %" PRIu32, at, name, index);
    }
}

static void write_zone_or_parent(struct finding *found, const entreg_change *change) {
    const uint32_t index = entreg_handle_index(change->handle);
    const bool in_zone = (change->what & ENTREG_ZONE_CHANGED) != 0;
    WRITE_TEXT(found->subject, "the %s of slot %" PRIu32, in_zone ? "zone" : "parent", index);
    EACH_SIDE(side) {
        uint64_t value;
        uint64_t pending;
        if (in_zone) {
            er_zones_of(&found->pools[side]->zones, index, &value, &pending);
            WRITE_TEXT(found->values[side], "%" PRIu64, value);
        } else {
            value = er_parent_of(&found->registries[side]->families, change->handle);
            WRITE_TEXT(found->values[side], "handle 0x%016" PRIx64, value);
        }
        if (value == (in_zone ? ENTREG_NO_ZONE : ENTREG_NULL)) {
            WRITE_TEXT(found->values[side], "none");
        }
    }
}

/** Precondition: the pools have the same settings and the same living entities. */
static bool find_in_entities(struct finding *found) {
    const struct columns *a = &found->pools[0]->columns;
    const struct columns *b = &found->pools[1]->columns;
    if (find_number(found, "column_count", a->count, b->count)) {
        return true;
    }
    for (uint32_t number = 0; number < a->count; number++) {
        if (find_number(found, "", a->each[number].size, b->each[number].size)) {
            char name[ESCAPED_NAME_BYTES];
            er_escape_name(a->each[number].name, name);
            WRITE_TEXT(found->subject, "the size of column \"%s\"", name);
            return true;
        }
    }
    entreg_change changes[ENTREG_DIFF_STEP_];
    if (entreg_diff_step_(found->pools[0], found->pools[1], (uint32_t[2]){0}, UINT32_MAX,
                          changes) == 0) {
        return false;
    }
    if (changes->what & (ENTREG_PAYLOAD_CHANGED | ENTREG_COLUMNS_CHANGED)) {
        write_bytes(found, changes);
    } else {
        write_zone_or_parent(found, changes);
    }
    return true;
}

/* ---- The search ---- */

static bool find_in_pools(struct finding *found, uint32_t tag) {
    uint64_t states[2];
    uint64_t contents[2];
    EACH_SIDE(side) {
        entreg_pool *pool = pool_with_tag(found->registries[side], tag);
        states[side] = entreg_hash_pools(found->registries[side], &pool, 1);
        contents[side] = entreg_hash_contents(pool, 0, UINT32_MAX);
        found->pools[side] = pool;
    }
    if (states[0] == states[1] && contents[0] == contents[1]) {
        return false;
    }
    bool has_words = find_in_settings(found) || find_in_slots(found) || find_in_entities(found);
    for (enum part part = PART_SLOTS; !has_words && part < PARTS; part++) {
        has_words = find_in_part(found, part);
    }
    return has_words ||
           find_number(found, "its extent", extent_of(table_of(found->pools[0])),
                       extent_of(table_of(found->pools[1]))) ||
           find_number(found, "entreg_hash_pools", states[0], states[1]) ||
           find_number(found, "entreg_hash_contents", contents[0], contents[1]);
}

static bool find_in_registries(struct finding *found) {
    const entreg_registry *a = found->registries[0];
    const entreg_registry *b = found->registries[1];
    if (find_number(found, "lanes", a->config.lanes, b->config.lanes) ||
        find_number(found, "lag_ticks", a->config.lag_ticks, b->config.lag_ticks) ||
        find_number(found, "the number of ticks", sync_load(&a->ticks, RELAXED),
                    sync_load(&b->ticks, RELAXED)) ||
        find_number(found, "the clock's nanoseconds", sync_load(&a->clock_ns, RELAXED),
                    sync_load(&b->clock_ns, RELAXED))) {
        return true;
    }
    for (uint32_t tag = 0; tag < TAGS; tag++) {
        const entreg_pool *in_a = pool_with_tag(a, tag);
        if (!in_a != !pool_with_tag(b, tag)) {
            found->pools[0] = in_a ? in_a : pool_with_tag(b, tag);
            WRITE_TEXT(found->subject, "whether it exists");
            WRITE_TEXT(found->values[0], "%s", in_a ? "yes" : "no");
            WRITE_TEXT(found->values[1], "%s", in_a ? "no" : "yes");
            return true;
        }
    }
    if (find_in_part(found, PARTS)) {
        return true;
    }
    FOR_EACH_POOL(pool, a) {
        if (find_in_pools(found, pool->config.tag)) {
            return true;
        }
    }
    found->pools[0] = NULL;
    return find_number(found, "entreg_hash", entreg_hash(a), entreg_hash(b));
}

size_t entreg_explain_difference(const entreg_registry *a, const entreg_registry *b, char *buffer,
                                 size_t size) {
    size = !buffer ? 0 : size < SENTENCE_BYTES ? size : SENTENCE_BYTES; /* as in entreg_explain */
    if (!a || !b) {
        return (size_t)snprintf(buffer, size, "The %s registry is NULL.", a ? "second" : "first");
    }
    struct finding found = {.registries = {a, b}};
    if (!find_in_registries(&found)) {
        return (size_t)snprintf(buffer, size, "%s", "");
    }
    char start[SUBJECT_BYTES] = "The registries differ";
    if (found.pools[0]) {
        char name[ESCAPED_NAME_BYTES];
        er_escape_name(found.pools[0]->name, name);
        WRITE_TEXT(start, "Pool \"%s\" (tag %" PRIu32 ") differs", name,
                   found.pools[0]->config.tag);
    }
    return (size_t)snprintf(buffer, size,
                            "%s in %s: %s in the first registry, and %s in the second.", start,
                            found.subject, found.values[0], found.values[1]);
}
