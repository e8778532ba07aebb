/* Command-line values that the test, stress and benchmark programs share. */
#ifndef ENTREG_COMMON_OPTIONS_H
#define ENTREG_COMMON_OPTIONS_H

#include <entreg/urcu.h>

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/** Reads a decimal number within bounds, or says on stderr what is wrong with `flag`'s value. */
static inline bool parse_number(const char *flag, const char *text, uint64_t least, uint64_t most,
                                uint64_t *out) {
    uint64_t value = 0;
    const char *at = text;
    for (; *at >= '0' && *at <= '9' && value <= (UINT64_MAX - (uint64_t)(*at - '0')) / 10; at++) {
        value = value * 10 + (uint64_t)(*at - '0');
    }
    if (at == text || *at != '\0' || value < least || value > most) {
        fprintf(stderr, "%s: '%s' is not a whole number from %" PRIu64 " to %" PRIu64 "\n", flag,
                text, least, most);
        return false;
    }
    *out = value;
    return true;
}

/** "ck", "c11" or "urcu". NULL for any other name, or for one that this build lacks. */
static inline const entreg_reclaimer *reclaimer_named(const char *name) {
#ifndef WITHOUT_URCU
    if (strcmp(name, "urcu") == 0) {
        return entreg_reclaimer_urcu();
    }
#endif
    if (strcmp(name, "ck") == 0) {
        return entreg_reclaimer_ck();
    }
    return strcmp(name, "c11") == 0 ? entreg_reclaimer_c11() : NULL;
}

#endif
