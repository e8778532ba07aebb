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

void er_contents_save(struct writer *out, const entreg_pool *pool, struct slot_mask occupied) {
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

/** The entry of a slot that has been used. */
static ALWAYS_INLINE uint32_t entry_of(uint32_t word, bool hashing) {
    const uint32_t states =
        (uint32_t)SAVED_ALIVE << 4 * SLOT_ALIVE | (uint32_t)SAVED_DYING << 4 * SLOT_DYING |
        (uint32_t)SAVED_DEAD << 4 * SLOT_DEAD | (uint32_t)SAVED_CORPSE << 4 * SLOT_CORPSE |
        (uint32_t)SAVED_FREE << 4 * SLOT_FREE | (uint32_t)SAVED_RETIRED << 4 * SLOT_RETIRED |
        (uint32_t)SAVED_RESERVED << 4 * SLOT_RESERVED |
        (uint32_t)(hashing ? SAVED_RESERVED : SAVED_PENDING) << 4 * SLOT_PENDING;
    const uint32_t state = states >> 4 * (word >> MAX_GENERATION_BITS & 7);
    return word_generation(word) | (state + (hashing ? 0 : word / HAS_REQUESTS))
                                       << SAVED_STATE_SHIFT;
}

static struct slot_mask used_slots(const struct slot_table *table, uint32_t group) {
    return (struct slot_mask){er_words_in(table, (struct slot_mask){UINT64_MAX, group}, 1, 0),
                              group};
}

static void hash_group(struct writer *out, const struct slot_table *table, uint32_t group) {
    struct slot_mask used = used_slots(table, group);
    put_mask(out, used);
    while (UNLIKELY(out->tap) && used.bits != 0) { /* The faster loop below would bypass it. */
        put_u32(out, entry_of(peek_word(table, mask_pop(&used)), true));
    }
    put_bytes(out, count_bits(used.bits) * sizeof(uint32_t));
    uint64_t hash = out->hash;
    while (used.bits != 0) {
        hash = checksum_step(hash, entry_of(peek_word(table, mask_pop(&used)), true));
    }
    out->hash = hash;
}

/** The slots of a group that are free at this generation. */
static uint64_t free_at(const struct slot_table *table, uint32_t group, uint32_t generation) {
    const uint32_t word = make_word(SLOT_FREE, generation);
    return er_words_in(table, (struct slot_mask){UINT64_MAX, group}, word, word + 1);
}

/** The generation that most of a group's free slots have, if most have the same. It is 0 if there
 *  are none. This is Boyer and Moore's majority vote. */
static uint32_t usual_generation(const struct slot_table *table, struct slot_mask used) {
    uint32_t usual = 0;
    uint32_t lead = 0;
    for (used.bits = slots_in_state(table, used, SLOT_FREE); used.bits != 0;) {
        const uint32_t generation = word_generation(peek_word(table, mask_pop(&used)));
        usual = lead == 0 ? generation : usual;
        lead += 2 * (uint32_t)(generation == usual) - 1;
    }
    return usual;
}

static void save_entries(struct writer *out, const struct slot_table *table,
                         struct slot_mask listed) {
    uint8_t *entry = put_bytes(out, count_bits(listed.bits) * sizeof(uint32_t));
    for (; entry && listed.bits != 0; entry += sizeof(uint32_t)) {
        encode_u32(entry, entry_of(peek_word(table, mask_pop(&listed)), false));
    }
}

/** Writes the record that starts at a group, and returns how many groups it covers. */
static uint32_t save_record(struct writer *out, const entreg_pool *pool, uint32_t group) {
    const struct slot_table *table = table_of(pool);
    const struct slot_mask used = used_slots(table, group);
    if (used.bits == 0) {
        return 1;
    }
    const uint32_t fill = used.bits == UINT64_MAX ? usual_generation(table, used) : 0;
    const uint64_t listed = used.bits & ~(fill != 0 ? free_at(table, group, fill) : 0);
    uint32_t end = group + 1;
    while (fill != 0 && end < extent_of(table) / GROUP_SLOTS &&
           free_at(table, end, fill) == UINT64_MAX) {
        end++;
    }
    put_record_start(out, (struct slot_mask){listed, group}, end - group, fill);
    save_entries(out, table, (struct slot_mask){listed, group});
    er_contents_save(out, pool, (struct slot_mask){slots_with_payloads(table, group), group});
    return end - group;
}

void er_slots_save(struct writer *out, const entreg_pool *pool) {
    er_dead_settle(&pool->slots);
    FOR_EACH_USED_GROUP(group, table_of(pool)) {
        if (out->hashing) {
            hash_group(out, table_of(pool), group);
        } else {
            group += save_record(out, pool, group) - 1;
        }
    }
    put_u32(out, END_OF_LIST);
}
