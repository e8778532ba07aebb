/* The hash of payloads and columns. It is a sum with a term for each entity and for each 16 bytes.
 * A term is a product of those bytes and of keys that follow from the handle and the position. So
 * no multiplication waits for the one before, and the hashes of ranges add up.
 *
 * Peers compare these hashes, so their values must never change. */
#include "world/world.h"

#define KEY_STEP UINT64_C(0x9e3779b97f4a7c15)

/** The two halves of the 128-bit product, combined by exclusive or. */
static ALWAYS_INLINE uint64_t folded_product(uint64_t a, uint64_t b) {
#ifdef __SIZEOF_INT128__
    __extension__ const unsigned __int128 product = (unsigned __int128)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
#else
    const uint64_t lower = (a >> 32) * (uint32_t)b + ((uint64_t)(uint32_t)a * (uint32_t)b >> 32);
    const uint64_t upper = (b >> 32) * (uint32_t)a + (uint32_t)lower;
    return a * b ^ ((a >> 32) * (b >> 32) + (lower >> 32) + (upper >> 32));
#endif
}

/** Each term of an entity has its own `place`, which is not 0. */
static ALWAYS_INLINE uint64_t hash_term(uint64_t key, uint64_t place, uint64_t one,
                                        uint64_t other) {
    return folded_product(one ^ (key + place * KEY_STEP), other ^ key);
}

/** The last term takes the last bytes, even if another term has had some of them. */
static ALWAYS_INLINE uint64_t hash_element(const uint8_t *bytes, size_t size, uint64_t key,
                                           uint64_t place) {
    if (size < 4) {
        return hash_term(key, place, bytes[0] | (uint32_t)bytes[size / 2] << 8, bytes[size - 1]);
    }
    if (size < 8) {
        return hash_term(key, place, decode_u32(bytes), decode_u32(bytes + size - 4));
    }
    uint64_t sum = 0;
    UNROLL_4
    for (size_t at = 0; at + 16 < size; at += 16) {
        sum += hash_term(key, place++, decode_u64(bytes + at), decode_u64(bytes + at + 8));
    }
    return sum + hash_term(key, place, decode_u64(size < 16 ? bytes : bytes + size - 16),
                           decode_u64(bytes + size - 8));
}

/* The entities of one group. */
struct keyed_entities {
    uint32_t count;
    uint32_t indexes[GROUP_SLOTS];
    uint64_t keys[GROUP_SLOTS];
};

static ALWAYS_INLINE uint64_t hash_each(const struct keyed_entities *entities, const char *data,
                                        size_t stride, size_t size, uint64_t place) {
    uint64_t sum = 0;
    for (uint32_t at = 0; at < entities->count; at++) {
        sum += hash_element((const uint8_t *)data + entities->indexes[at] * stride, size,
                            entities->keys[at], place);
    }
    return sum;
}

/** The usual sizes get loops with no branch inside. */
static uint64_t hash_array(const struct keyed_entities *entities, const char *data, size_t stride,
                           size_t size, uint64_t place) {
    switch (size) {
    case 0:
        return 0;
    case 4:
        return hash_each(entities, data, stride, 4, place);
    case 8:
        return hash_each(entities, data, stride, 8, place);
    case 64:
        return hash_each(entities, data, stride, 64, place);
    default:
        return hash_each(entities, data, stride, size, place);
    }
}

static uint64_t hash_entities(const entreg_pool *pool, struct slot_mask live) {
    const struct slot_table *table = table_of(pool);
    struct keyed_entities entities;
    uint64_t sum = 0;
    uint32_t count = 0;
    for (; live.bits != 0; count++) {
        entities.indexes[count] = mask_pop(&live);
        const entreg_handle handle = handle_at(table, entities.indexes[count]);
        entities.keys[count] = folded_product(handle ^ UINT64_C(0xc2b2ae3d27d4eb4f),
                                              handle ^ UINT64_C(0xd6e8feb86659fd93));
        sum += entities.keys[count];
    }
    entities.count = count;
    sum += hash_array(&entities, table->shared.payloads, table->shared.stride,
                      pool->config.payload_size, 1);
    for (uint32_t number = 0; number < pool->columns.count; number++) {
        const struct column *column = &pool->columns.each[number];
        sum += hash_array(&entities, column->data, column->size, column->size,
                          (uint64_t)column->size << 40 | (uint64_t)number << 32);
    }
    return sum;
}

uint64_t entreg_hash_contents(const entreg_pool *pool, uint32_t first, uint32_t end) {
    uint64_t sum = 0;
    for (struct slot_mask taken; pool && (taken = er_next_taken(table_of(pool), first, end)).bits;
         first = (taken.group + 1) * GROUP_SLOTS) {
        taken.bits = live_in(table_of(pool), taken);
        sum += hash_entities(pool, taken);
    }
    return sum;
}
