#include "flags.h"

#include "common/options.h"
#include "threads.h"

#include <stdlib.h>

enum { MAX_THREADS = 256, MAX_FRAMES = 1000000000 };

static const struct {
    const char *name, *value, *help;
} table[FLAGS] = {
    [FLAG_THREADS] = {"--threads", "N", "threads for jobs, 1 to 256 (default: one per core)"},
    [FLAG_SHIPS] = {"--ships", "N", "ships in both fleets, 1 to 10000000 (default: 100000)"},
    [FLAG_FRAMES] = {"--frames", "N", "frames of 1/60 s in this run (default: about 10 s worth)"},
    [FLAG_DELAY] = {"--delay", "SECONDS", "the ships' reuse delay, 0 to 300 (default: 15)"},
    [FLAG_RECLAIMER] = {"--reclaimer", "NAME", "ck, c11 or urcu (default: ck if built, else c11)"},
    [FLAG_SEED] = {"--seed", "N", "any 64-bit number (default: 1)"},
    [FLAG_SAVE] = {"--save", "FILE", "save the battle at the end"},
    [FLAG_LOAD] = {"--load", "FILE", "go on with a saved battle: its ships, delay, seed and mode"},
    [FLAG_DETERMINISTIC] = {"--deterministic", NULL,
                            "the same battle on any threads; the last line is its hash"},
    [FLAG_HELP] = {"--help", NULL, "show this"},
};

void flags_print_help(void) {
    puts("usage: battle [FLAG]...    or: make run ARGS=\"FLAG...\"\n"
         "Runs a headless space battle on entreg, and checks its books.\n");
    for (enum flag flag = FLAG_THREADS; flag < FLAGS; flag++) {
        printf("  %s %-*s %s\n", table[flag].name, (int)(16 - strlen(table[flag].name)),
               table[flag].value ? table[flag].value : "", table[flag].help);
    }
    puts("\nExit status: 0 if the books balance, 2 for a bad flag, 1 for any other failure.");
}

/** The flag that `word` starts with, up to any '='. FLAGS if there is none. */
static enum flag flag_in(const char *word) {
    const size_t length = strcspn(word, "=");
    enum flag flag = FLAG_THREADS;
    while (flag < FLAGS &&
           (strlen(table[flag].name) != length || strncmp(word, table[flag].name, length) != 0)) {
        flag++;
    }
    return flag;
}

static bool sort_words(int argc, char *const argv[], const char *given[FLAGS]) {
    for (int at = 1; at < argc; at++) {
        const enum flag flag = flag_in(argv[at]);
        const char *equals = strchr(argv[at], '=');
        if (flag == FLAGS || (equals && !table[flag].value)) {
            fprintf(stderr, "'%s' is not a flag: --help lists them\n", argv[at]);
            return false;
        }
        if (!table[flag].value) {
            given[flag] = argv[at];
            continue;
        }
        const bool value_follows = at + 1 < argc && flag_in(argv[at + 1]) == FLAGS;
        given[flag] = equals ? equals + 1 : value_follows ? argv[++at] : "";
        if (given[flag][0] == '\0') {
            fprintf(stderr, "%s needs a value: %s\n", table[flag].name, table[flag].value);
            return false;
        }
    }
    return true;
}

static bool read_number(const struct flags *flags, enum flag flag, uint64_t least, uint64_t most,
                        uint64_t *out) {
    return !flags->given[flag] ||
           parse_number(table[flag].name, flags->given[flag], least, most, out);
}

static bool read_delay(const char *text, uint64_t *delay_ms) {
    char *end;
    const double milliseconds = strtod(text, &end) * 1000;
    if (*end != '\0' || text[strspn(text, "0123456789.")] != '\0' || milliseconds > MAX_DELAY_MS) {
        fprintf(stderr, "--delay: '%s' is not a number of seconds from 0 to %d\n", text,
                MAX_DELAY_MS / 1000);
        return false;
    }
    const uint64_t microseconds = (uint64_t)(milliseconds * 1000);
    *delay_ms = (microseconds + 500) / 1000;
    return true;
}

static bool read_reclaimer(struct flags *flags) {
    const char *given = flags->given[FLAG_RECLAIMER];
    flags->reclaimer_name = given ? given : reclaimer_named("ck") ? "ck" : "c11";
    flags->reclaimer = reclaimer_named(flags->reclaimer_name);
    if (!flags->reclaimer) {
        fprintf(stderr, "--reclaimer: '%s' is not one that this build has:%s c11%s\n",
                flags->reclaimer_name, reclaimer_named("ck") ? " ck" : "",
                reclaimer_named("urcu") ? " urcu" : "");
    }
    return flags->reclaimer != NULL;
}

bool flags_parse(int argc, char *const argv[], struct flags *flags) {
    const uint32_t cores = core_count();
    *flags = (struct flags){
        .rules = {.ships = 100000, .delay_ms = 15000, .seed = 1},
        .threads = cores < JOBS ? cores : JOBS,
    };
    if (!sort_words(argc, argv, flags->given)) {
        return false;
    }
    const char *delay = flags->given[FLAG_DELAY];
    flags->rules.deterministic = flags->given[FLAG_DETERMINISTIC] != NULL;
    return read_number(flags, FLAG_THREADS, 1, MAX_THREADS, &flags->threads) &&
           read_number(flags, FLAG_SHIPS, 1, MAX_SHIPS, &flags->rules.ships) &&
           read_number(flags, FLAG_FRAMES, 0, MAX_FRAMES, &flags->frames) &&
           read_number(flags, FLAG_SEED, 0, UINT64_MAX, &flags->rules.seed) &&
           (!delay || read_delay(delay, &flags->rules.delay_ms)) && read_reclaimer(flags);
}

bool flags_adopt(struct flags *flags, const struct rules *saved) {
    const bool differs[FLAGS] = {
        [FLAG_SHIPS] = flags->rules.ships != saved->ships,
        [FLAG_DELAY] = flags->rules.delay_ms != saved->delay_ms,
        [FLAG_SEED] = flags->rules.seed != saved->seed,
        [FLAG_DETERMINISTIC] = flags->rules.deterministic != saved->deterministic,
    };
    for (enum flag flag = FLAG_THREADS; flag < FLAGS; flag++) {
        if (flags->given[flag] && differs[flag]) {
            fprintf(stderr,
                    "%s%s%s does not match '%s', which was saved with --ships %" PRIu64
                    " --delay %g --seed %" PRIu64 " and %s --deterministic\n",
                    table[flag].name, table[flag].value ? " " : "",
                    table[flag].value ? flags->given[flag] : "", flags->given[FLAG_LOAD],
                    saved->ships, (double)saved->delay_ms / 1000, saved->seed,
                    saved->deterministic ? "with" : "without");
            return false;
        }
    }
    flags->rules = *saved;
    return true;
}
