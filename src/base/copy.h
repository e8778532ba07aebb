/* Copying a payload or a column's element, whose size is known only at run time. */
#ifndef ENTREG_BASE_COPY_H
#define ENTREG_BASE_COPY_H

#include "base/sync.h"

#include <string.h>

enum { SMALL_PAYLOAD = 64 };

/** Copies from `part` to twice `part` bytes, as two parts that may overlap. */
static ALWAYS_INLINE void copy_two_parts(char *to, const char *from, size_t size, size_t part) {
    memcpy(to, from, part);
    memcpy(to + size - part, from + size - part, part);
}

/** Copies at most SMALL_PAYLOAD bytes with no call, or zeroes them if `from` is NULL. */
static ALWAYS_INLINE void copy_small_payload(void *to, const void *from, size_t size) {
    static const char zeroes[SMALL_PAYLOAD] = {0};
    from = from ? from : zeroes;
    if (!TELL_TSAN) {
        /* gcc's ThreadSanitizer does not see a wide copy that the compiler expands inline. */
        const volatile size_t unknown_size = size;
        memcpy(to, from, unknown_size);
    } else if (!UNLIKELY(size < 32)) {
        copy_two_parts(to, from, size, 32);
    } else if (size >= 16) {
        copy_two_parts(to, from, size, 16);
    } else if (size >= 8) {
        copy_two_parts(to, from, size, 8);
    } else if (size >= 4) {
        copy_two_parts(to, from, size, 4);
    } else if (size >= 2) {
        copy_two_parts(to, from, size, 2);
    } else if (size == 1) {
        memcpy(to, from, 1);
    }
}

/** The same for any size. A sanitizer in the user's program sees the writes of memcpy and
 *  memset. */
static ALWAYS_INLINE void copy_payload(void *to, const void *from, size_t size) {
    if (size <= SMALL_PAYLOAD && !must_tell_sanitizer()) {
        copy_small_payload(to, from, size);
    } else {
        from ? memcpy(to, from, size) : memset(to, 0, size);
    }
}

#endif
