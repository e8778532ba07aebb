/* The byte stream of a snapshot, with which each module writes and reads its own part.
 * docs/snapshot-format.md describes the encoding. */
#ifndef ENTREG_STREAM_H
#define ENTREG_STREAM_H

#include "base/bits.h"

#include <string.h>

#define END_OF_LIST UINT32_MAX

/* On a little-endian machine, compilers turn each of these into one load or store. */

static ALWAYS_INLINE uint32_t decode_u32(const uint8_t *bytes) {
    return (uint32_t)bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16 |
           (uint32_t)bytes[3] << 24;
}

static ALWAYS_INLINE uint64_t decode_u64(const uint8_t *bytes) {
    return decode_u32(bytes) | (uint64_t)decode_u32(bytes + 4) << 32;
}

static ALWAYS_INLINE void encode_u32(uint8_t *bytes, uint32_t value) {
    const uint8_t encoded[] = {(uint8_t)value, (uint8_t)(value >> 8), (uint8_t)(value >> 16),
                               (uint8_t)(value >> 24)};
    memcpy(bytes, encoded, sizeof encoded);
}

/** It detects damage, but not forgery. Any change within one aligned 8-byte word changes it. */
uint64_t er_checksum(const uint8_t *bytes, size_t size);

/** For a given `sum`, no two words give the same result. */
static ALWAYS_INLINE uint64_t checksum_step(uint64_t sum, uint64_t word) {
    sum = (sum ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return sum << 29 | sum >> 35;
}

/* ---- Writing. The same code measures a snapshot, writes it, or hashes the state. Hashes must keep
 * their values, so they leave out the fields that were added to a part after its release ---- */

enum { TAP_SUMS = 128 };

/* A tap sums up stretches of the 32-bit words that a hash reads. So two streams can be searched for
 * their first difference with no memory to hold them. */
struct tap {
    uint64_t first, step;    /* where the first stretch starts, and the length of each, in words */
    uint64_t sums[TAP_SUMS]; /* that of one word is to_optional of the word */
    const char *label;       /* the last label_words before the word `first`, or NULL */
    uint32_t label_number;
};

void er_tap_words(struct tap *tap, uint64_t position, const uint32_t *words, uint32_t count);

struct writer {
    uint8_t *bytes; /* NULL while measuring or hashing */
    size_t room;
    uint64_t size; /* so far; it may exceed `room` */
    bool hashing;
    uint64_t hash;
    struct tap *tap; /* usually NULL */
    const char *problem;
    uint32_t problem_tag;
};

static inline bool is_measuring(const struct writer *out) {
    return !out->bytes && !out->hashing;
}

/** Counts `size` more bytes, and returns where to write them, or NULL if they are not written. */
static inline uint8_t *put_bytes(struct writer *out, uint64_t size) {
    out->size += size;
    return out->bytes && out->size <= out->room ? out->bytes + (out->size - size) : NULL;
}

static inline void put_u32s(struct writer *out, const uint32_t *values, uint32_t count) {
    if (UNLIKELY(out->tap)) {
        er_tap_words(out->tap, out->size / sizeof(uint32_t), values, count);
    }
    uint8_t *place = put_bytes(out, count * sizeof(uint32_t));
    for (size_t at = 0; place && at < count; at++) {
        encode_u32(place + at * sizeof(uint32_t), values[at]);
    }
    if (out->hashing) {
        uint64_t hash = out->hash; /* A local copy can stay in a register. */
        for (size_t at = 0; at < count; at++) {
            hash = checksum_step(hash, values[at]);
        }
        out->hash = hash;
    }
}

static inline void put_u32(struct writer *out, uint32_t value) {
    put_u32s(out, &value, 1);
}

static inline void put_u64(struct writer *out, uint64_t value) {
    put_u32s(out, (const uint32_t[]){(uint32_t)value, (uint32_t)(value >> 32)}, 2);
}

/** Names the words that follow, for entreg_explain_difference. The number ends the name. */
static inline void label_words(const struct writer *out, const char *label, uint32_t number) {
    if (out->tap && out->size / sizeof(uint32_t) <= out->tap->first) {
        out->tap->label = label;
        out->tap->label_number = number;
    }
}

/* ---- Reading. A restore or an import runs the same code twice: first to check the input, and then
 * to apply it. So what is applied is exactly what was checked, and the second run cannot fail ----
 */

struct byte_range {
    const uint8_t *begin, *end;
};

struct reader {
    const uint8_t *at, *end;
    /* The first problem that was found. After it, every read gives END_OF_LIST, so that every loop
     * ends. */
    const char *problem;
    uint32_t problem_tag;
    uint32_t tag;     /* of the saved pool that is being read, or 0 outside any */
    uint32_t version; /* of the format */
    bool applying;
};

#define INCONSISTENT "the snapshot is damaged: its contents contradict each other"

/** Records `problem` unless the condition holds. It returns whether the input is good so far. */
static inline bool require(struct reader *in, bool condition, const char *problem) {
    if (UNLIKELY(!condition) && !in->problem) {
        in->problem = problem;
        in->problem_tag = in->tag;
    }
    return !in->problem;
}

/** The same, for a condition that only damage can break. */
static inline bool expect(struct reader *in, bool condition) {
    return require(in, condition, INCONSISTENT);
}

static inline const uint8_t *get_bytes(struct reader *in, uint64_t size) {
    if (!expect(in, size <= (uint64_t)(in->end - in->at))) {
        return NULL;
    }
    in->at += size;
    return in->at - size;
}

static inline uint32_t get_u32(struct reader *in) {
    const uint8_t *bytes = get_bytes(in, sizeof(uint32_t));
    return bytes ? decode_u32(bytes) : END_OF_LIST;
}

static inline uint64_t get_u64(struct reader *in) {
    const uint64_t low = get_u32(in);
    return low | (uint64_t)get_u32(in) << 32;
}

/** Reads whether the game had set a value at run time. Versions 1 and 2 do not say, so there it
 *  counts as set, and this reads nothing. */
static inline bool get_was_set(struct reader *in) {
    const uint32_t flag = in->version >= 3 ? get_u32(in) : 1;
    return expect(in, flag <= 1) && flag != 0;
}

/** Whether a saved value replaces the configured one. In versions 1 and 2 it need not if they are
 *  equal, and then the value goes on following the configuration. */
static inline bool overrides(const struct reader *in, bool was_set, bool differs) {
    return was_set && (in->version >= 3 || differs);
}

/** Moves the reader to a range, and returns whether that has any bytes. */
static inline bool enter_range(struct reader *in, struct byte_range range) {
    in->at = range.begin;
    in->end = range.end;
    return range.begin != range.end;
}

static inline void leave_range(struct reader *in) {
    expect(in, in->at == in->end);
}

#endif
