/* The command line. */
#ifndef BATTLE_FLAGS_H
#define BATTLE_FLAGS_H

#include "battle.h"
#include "common/reclaimers.h"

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
    FLAG_ROLLBACK,
    FLAGS
};

struct flags {
    struct cli_option table[FLAGS + 1];
    struct rules rules;
    uint64_t threads, frames;
    uint64_t rollback; /* in frames, or 0 */
    struct named_reclaimer reclaimer;
    const char *save_path, *load_path; /* NULL unless given */
};

/** Exits after a bad flag or --help. */
void flags_parse(int argc, char **argv, struct flags *flags);
/** Takes on the rules of a saved battle. If a flag contradicts them, says so and returns false. */
bool flags_adopt(struct flags *flags, const struct rules *saved);

#endif
