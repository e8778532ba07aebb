/* Saving a pool's slot words, payloads and columns, one group at a time. */
#include "snapshot/format.h"

static void save_through_hook(struct writer *out, const entreg_pool *pool, uint32_t index) {
    uint8_t *length = put_bytes(out, sizeof(uint32_t));
    uint8_t nowhere;
    const size_t size =
        pool->config.save(handle_at(table_of(pool), index), payload_at(table_of(pool), index),
                          length ? length + sizeof(uint32_t) : &nowhere,
                          length ? out->room - (size_t)out->size : 0, pool->config.context);
    if (size != (uint32_t)size) {
        out->problem = "a save hook must return a size below 2^32";
        out->problem_tag = pool->config.tag;
        return;
    }
    put_bytes(out, size);
    if (length) {
        encode_u32(length, (uint32_t)size);
    }
}

static void save_elements(struct writer *out, const char *data, size_t stride, size_t size,
                          struct slot_mask mask) {
    uint8_t *place = put_bytes(out, (uint64_t)count_bits(mask.bits) * size);
    for (; place && mask.bits != 0; place += size) {
        copy_payload(place, data + mask_pop(&mask) * stride, size);
    }
}

static void save_contents(struct writer *out, const entreg_pool *pool, struct slot_mask occupied) {
    if (pool->config.save) {
        for (struct slot_mask left = occupied; left.bits != 0;) {
            save_through_hook(out, pool, mask_pop(&left));
        }
    } else {
        save_elements(out, table_of(pool)->shared.payloads, table_of(pool)->shared.stride,
                      pool->config.payload_size, occupied);
    }
    for (uint32_t number = 0; number < pool->config.column_count; number++) {
        const struct column *column = &pool->columns.each[number];
        save_elements(out, column->data, column->size, column->size, occupied);
    }
}

static uint32_t entry_of(uint32_t word, enum slot_state state) {
    static const uint8_t saved_as[] = {
        [SLOT_FREE] = SAVED_FREE,        [SLOT_RESERVED] = SAVED_RESERVED,
        [SLOT_PENDING] = SAVED_RESERVED, [SLOT_CORPSE] = SAVED_CORPSE,
        [SLOT_DEAD] = SAVED_DEAD,        [SLOT_RETIRED] = SAVED_RETIRED,
        [SLOT_ALIVE] = SAVED_ALIVE,      [SLOT_DYING] = SAVED_DYING,
    };
    return word_generation(word) | (uint32_t)saved_as[state] << SAVED_STATE_SHIFT;
}

struct group_survey {
    uint64_t live, used, occupied, free;
    uint32_t usual; /* the generation that most of the free slots have, if most have the same */
};

static struct group_survey survey(const entreg_pool *pool, uint32_t group) {
    const uint64_t live = er_live_in(
        table_of(pool), (struct slot_mask){taken_in(&table_of(pool)->taken, group), group});
    struct group_survey found = {live, live, live, 0, 0};
    uint32_t lead = 0; /* This is Boyer and Moore's majority vote. */
    for (struct slot_mask left = {~live & slots_below(pool->config.capacity, group), group};
         left.bits != 0;) {
        const uint32_t index = mask_pop(&left);
        const uint32_t word = peek_word(table_of(pool), index);
        const enum slot_state state = word_state(word);
        found.used |= word_generation(word) != 0 ? bit_at(index) : 0;
        found.occupied |= is_occupied(state) ? bit_at(index) : 0;
        if (state == SLOT_FREE) {
            found.free |= bit_at(index);
            found.usual = lead == 0 ? word_generation(word) : found.usual;
            lead = word_generation(word) == found.usual ? lead + 1 : lead - 1;
        }
    }
    return found;
}

static void hash_group(struct writer *out, const entreg_pool *pool, uint32_t group) {
    struct slot_mask used = {0, group};
    uint32_t entries[GROUP_SLOTS];
    uint32_t count = 0;
    for (uint32_t step = 0; step < GROUP_SLOTS; step++) {
        const uint32_t word = peek_word(table_of(pool), group * GROUP_SLOTS + step);
        used.bits |= (uint64_t)(word != 0) << step;
        entries[count] = entry_of(word, word_state(word));
        count += word != 0;
    }
    put_mask(out, used);
    put_u32s(out, entries, count);
}

static bool is_free_at(const entreg_pool *pool, uint32_t index, uint32_t generation) {
    return peek_word(table_of(pool), index) == make_word(SLOT_FREE, generation);
}

/** Those of the `candidates` that are free at this generation. */
static uint64_t free_at(const entreg_pool *pool, struct slot_mask candidates, uint32_t generation) {
    uint64_t found = 0;
    while (candidates.bits != 0) {
        const uint32_t index = mask_pop(&candidates);
        found |= (uint64_t)is_free_at(pool, index, generation) << index % GROUP_SLOTS;
    }
    return found;
}

static bool is_all_free_at(const entreg_pool *pool, uint32_t group, uint32_t generation) {
    uint32_t step = 0;
    while (step < GROUP_SLOTS && is_free_at(pool, group * GROUP_SLOTS + step, generation)) {
        step++;
    }
    return step == GROUP_SLOTS;
}

static void save_entries(struct writer *out, const entreg_pool *pool, struct slot_mask listed,
                         uint64_t live) {
    uint8_t *const entries = put_bytes(out, count_bits(listed.bits) * sizeof(uint32_t));
    if (!entries) {
        return;
    }
    /* Write them all as alive, with no branch, and then correct the others. */
    uint8_t *entry = entries;
    for (struct slot_mask left = listed; left.bits != 0; entry += sizeof(uint32_t)) {
        encode_u32(entry, entry_of(peek_word(table_of(pool), mask_pop(&left)), SLOT_ALIVE));
    }
    for (struct slot_mask left = {listed.bits & ~live, listed.group}; left.bits != 0;) {
        const uint32_t index = mask_pop(&left);
        const uint32_t word = peek_word(table_of(pool), index);
        encode_u32(entries + count_bits(listed.bits & (bit_at(index) - 1)) * sizeof(uint32_t),
                   entry_of(word, word_state(word)));
    }
}

/** Writes the record that starts at a group, and returns how many groups it covers. */
static uint32_t save_record(struct writer *out, const entreg_pool *pool, uint32_t group) {
    const struct group_survey found = survey(pool, group);
    if (found.used == 0) {
        return 1;
    }
    const uint32_t fill = found.used == UINT64_MAX ? found.usual : 0;
    const uint64_t listed =
        found.used & ~(fill != 0 ? free_at(pool, (struct slot_mask){found.free, group}, fill) : 0);
    uint32_t end = group + 1;
    while (fill != 0 && end < extent_of(table_of(pool)) / GROUP_SLOTS &&
           is_all_free_at(pool, end, fill)) {
        end++;
    }
    put_u32s(
        out,
        (const uint32_t[]){group, (uint32_t)listed, (uint32_t)(listed >> 32), end - group, fill},
        5);
    save_entries(out, pool, (struct slot_mask){listed, group}, found.live);
    save_contents(out, pool, (struct slot_mask){found.occupied, group});
    return end - group;
}

void er_slots_save(struct writer *out, const entreg_pool *pool) {
    er_dead_settle(&pool->slots);
    FOR_EACH_USED_GROUP(group, table_of(pool)) {
        if (out->hashing) {
            hash_group(out, pool, group);
        } else {
            group += save_record(out, pool, group) - 1;
        }
    }
    put_u32(out, END_OF_LIST);
}
