#include "base/stream.h"

#include <string.h>

uint64_t er_checksum(const uint8_t *bytes, size_t size) {
    /* There are eight independent sums, so that no multiplication waits for the one before. */
    uint64_t a = 1, b = 2, c = 3, d = 4, e = 5, f = 6, g = 7, h = 8;
    size_t at = 0;
    for (; size - at >= 64; at += 64) {
        a = checksum_step(a, decode_u64(bytes + at));
        b = checksum_step(b, decode_u64(bytes + at + 8));
        c = checksum_step(c, decode_u64(bytes + at + 16));
        d = checksum_step(d, decode_u64(bytes + at + 24));
        e = checksum_step(e, decode_u64(bytes + at + 32));
        f = checksum_step(f, decode_u64(bytes + at + 40));
        g = checksum_step(g, decode_u64(bytes + at + 48));
        h = checksum_step(h, decode_u64(bytes + at + 56));
    }
    uint8_t tail[64] = {0};
    memcpy(tail, bytes + at, size - at);
    const uint64_t sums[8] = {a, b, c, d, e, f, g, h};
    uint64_t sum = size;
    for (size_t number = 0; number < 8; number++) {
        sum = checksum_step(sum, checksum_step(sums[number], decode_u64(tail + 8 * number)));
    }
    return sum;
}

void er_tap_words(struct tap *tap, uint64_t position, const uint32_t *words, uint32_t count) {
    for (uint32_t at = 0; at < count; at++, position++) {
        if (position >= tap->first && position - tap->first < tap->step * TAP_SUMS) {
            uint64_t *sum = &tap->sums[(position - tap->first) / tap->step];
            *sum = checksum_step(*sum, 0) + to_optional(words[at]);
        }
    }
}
