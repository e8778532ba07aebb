#include "flags.h"

#include "threads.h"

#include <stdlib.h>

enum { MAX_THREADS = 256, MAX_FRAMES = 1000000000 };

static const char usage[] = "usage: battle [FLAG]...    or: make run ARGS=\"FLAG...\"\n"
                            "Runs a headless space battle on entreg, and audits the results.";

static void print_exit_statuses(void) {
    puts("\nExit status: 0 if the audit passes, 2 for a bad flag, 1 for any other failure.");
}

static bool read_delay(const struct cli_option *option, const char *text) {
    uint64_t *delay_ms = option->target;
    char *end;
    const double milliseconds = strtod(text, &end) * 1000;
    if (*end != '\0' || text[strspn(text, "0123456789.")] != '\0' ||
        milliseconds > (double)MAX_DELAY_MS) {
        fprintf(stderr, "--delay: '%s' is not a number of seconds from 0 to %d\n", text,
                MAX_DELAY_MS / 1000);
        return false;
    }
    const uint64_t microseconds = (uint64_t)(milliseconds * 1000);
    *delay_ms = (microseconds + 500) / 1000;
    return true;
}

void flags_parse(int argc, char **argv, struct flags *flags) {
    const uint32_t cores = core_count();
    *flags = (struct flags){
        .rules = {.ships = 100000, .delay_ms = 15000, .seed = 1},
        .threads = cores < JOBS ? cores : JOBS,
    };
    struct rules *rules = &flags->rules;
    bool deterministic = false;
    const struct cli_option table[] = {
        [FLAG_THREADS] =
            option_number("--threads", "threads for jobs, 1 to 256 (default: one per core)",
                          &flags->threads, 1, MAX_THREADS),
        [FLAG_SHIPS] =
            option_number("--ships", "ships in both fleets, 1 to 10000000 (default: 100000)",
                          &rules->ships, 1, MAX_SHIPS),
        [FLAG_FRAMES] =
            option_number("--frames", "frames of 1/60 s in this run (default: about 10 s worth)",
                          &flags->frames, 0, MAX_FRAMES),
        [FLAG_DELAY] =
            option_custom("--delay", "SECONDS", "the ships' reuse delay, 0 to 300 (default: 15)",
                          read_delay, &rules->delay_ms),
        [FLAG_RECLAIMER] = option_reclaimer(&flags->reclaimer),
        [FLAG_SEED] =
            option_number("--seed", "any 64-bit number (default: 1)", &rules->seed, 0, UINT64_MAX),
        [FLAG_SAVE] =
            option_text("--save", "FILE", "save the battle at the end", &flags->save_path),
        [FLAG_LOAD] = option_text("--load", "FILE",
                                  "go on with a saved battle: its ships, delay, seed and mode",
                                  &flags->load_path),
        [FLAG_DETERMINISTIC] = option_switch(
            "--deterministic", "the same battle on any threads; the last line is its hash",
            &deterministic),
        [FLAG_ROLLBACK] =
            option_number("--rollback",
                          "after each frame go back N frames, 1 to 60, replay them and\n"
                          "compare the hashes; implies --deterministic",
                          &flags->rollback, 1, MAX_ROLLBACK),
        [FLAGS] = options_end(),
    };
    memcpy(flags->table, table, sizeof table);
    options_parse(argc, argv, usage, flags->table, print_exit_statuses);
    rules->deterministic = deterministic || flags->rollback != 0;
}

bool flags_adopt(struct flags *flags, const struct rules *saved) {
    const bool differs[FLAGS] = {
        [FLAG_SHIPS] = flags->rules.ships != saved->ships,
        [FLAG_DELAY] = flags->rules.delay_ms != saved->delay_ms,
        [FLAG_SEED] = flags->rules.seed != saved->seed,
        [FLAG_DETERMINISTIC] = flags->rules.deterministic != saved->deterministic,
        [FLAG_ROLLBACK] = !saved->deterministic,
    };
    for (enum flag flag = FLAG_THREADS; flag < FLAGS; flag++) {
        const struct cli_option *option = &flags->table[flag];
        if (option->given && differs[flag]) {
            fprintf(stderr,
                    "%s%s%s does not match '%s', which was saved with --ships %" PRIu64
                    " --delay %g --seed %" PRIu64 " and %s --deterministic\n",
                    option->flag, option->value_name ? " " : "",
                    option->value_name ? option->given : "", flags->load_path, saved->ships,
                    (double)saved->delay_ms / 1000, saved->seed,
                    saved->deterministic ? "with" : "without");
            return false;
        }
    }
    flags->rules = *saved;
    return true;
}
