/* The command line. */
#ifndef BATTLE_FLAGS_H
#define BATTLE_FLAGS_H

#include "battle.h"

enum flag {
    FLAG_THREADS,
    FLAG_SHIPS,
    FLAG_FRAMES,
    FLAG_DELAY,
    FLAG_RECLAIMER,
    FLAG_SEED,
    FLAG_SAVE,
    FLAG_LOAD,
    FLAG_DETERMINISTIC,
    FLAG_HELP,
    FLAGS
};

struct flags {
    const char *given[FLAGS]; /* each value as it was typed, or NULL */
    struct rules rules;
    uint64_t threads, frames;
    const char *reclaimer_name;
    const entreg_reclaimer *reclaimer;
};

/* These two say on stderr what is wrong. */

bool flags_parse(int argc, char *const argv[], struct flags *flags);
/** Takes on the rules of a saved battle, unless a flag that was given contradicts them. */
bool flags_adopt(struct flags *flags, const struct rules *saved);

void flags_print_help(void);

#endif
