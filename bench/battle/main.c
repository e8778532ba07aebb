/* The program around the battle. battle.h describes the game. */
#include "audit.h"
#include "fail.h"
#include "file.h"
#include "flags.h"
#include "planner.h"
#include "report.h"
#include "rollback.h"
#include "save.h"
#include "threads.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* Without --frames, an ordinary run lasts DEFAULT_SECONDS, and at least until well after the
 * default reuse delay. A deterministic one cannot go by the clock, and is shorter if it replays. */
enum {
    DEFAULT_SECONDS = 10,
    FEWEST_DEFAULT_FRAMES = 20 * FRAMES_PER_SECOND,
    DETERMINISTIC_DEFAULT_FRAMES = 90 * FRAMES_PER_SECOND,
};

static double share_done(const struct flags *flags, const struct report *report) {
    const double frames = (double)report->frames;
    if (flags->table[FLAG_FRAMES].given) {
        return report->frames < flags->frames ? frames / (double)flags->frames : 1;
    }
    if (flags->rollback != 0) {
        return frames / (double)FEWEST_DEFAULT_FRAMES;
    }
    if (flags->rules.deterministic) {
        return frames / (double)DETERMINISTIC_DEFAULT_FRAMES;
    }
    const double of_frames = frames / (double)FEWEST_DEFAULT_FRAMES;
    const double of_time = (double)report->elapsed_ns / 1e9 / (double)DEFAULT_SECONDS;
    const double share = of_frames < of_time ? of_frames : of_time;
    return share < 1 ? share : 1;
}

/** Returns false if a replay went another way than the first run. */
static bool fight(struct world *world, const struct flags *flags) {
    struct report report;
    report_start(&report, flags, world);
    struct rollback *rollback =
        flags->rollback != 0 ? rollback_create(world, (uint32_t)flags->rollback) : NULL;
    bool in_sync = true;
    while (in_sync && share_done(flags, &report) < 1) {
        const uint64_t start_ns = wall_time_ns();
        world_step(world);
        in_sync = !rollback || rollback_check(rollback, &report.rollback);
        report_frame(&report, wall_time_ns() - start_ns);
        report_progress(&report, world, share_done(flags, &report));
    }
    planner_wait(world);
    report_end(&report, world);
    if (rollback) {
        if (!in_sync) {
            rollback_explain(rollback);
        }
        rollback_destroy(rollback);
    }
    return in_sync;
}

/** Tells of a problem with a file, and returns whether there was none. */
static bool went_well(const char *problem, const char *action, const char *path) {
    if (problem) {
        fprintf(stderr, "battle: cannot %s '%s': %s\n", action, path, problem);
    }
    return !problem;
}

/** Fights, audits, saves, and destroys the world. Returns whether all went well. */
static bool play(struct world *world, const struct flags *flags) {
    if (!fight(world, flags)) {
        world_destroy(world);
        return false;
    }
    bool audit_passed = audit_world(world);
    const uint64_t hash = flags->rules.deterministic ? world_hash(world) : 0;

    /* A battle that fails its audit must not replace a good file. */
    const char *path = flags->save_path;
    const bool saved = path && audit_passed && went_well(save_write(world, path), "save to", path);
    if (saved) {
        printf("saved to '%s'\n", path);
    }

    const struct counters counters = world_destroy(world);
    audit_passed = audit_passed && audit_final_counters(&counters);
    if (audit_passed) {
        puts("the books balance: spawned = alive + killed, finalized once, no handle mistaken");
    }
    if (flags->rules.deterministic) {
        printf("world hash %016" PRIx64 "\n", hash);
    }
    if (fflush(stdout) != 0 || ferror(stdout)) {
        fail("print the results", "standard output failed");
    }
    return audit_passed && (saved || !path);
}

/** `save` is NULL for a new battle. */
static int run(const struct flags *flags, const struct save *save) {
    struct world *world =
        world_create(&flags->rules, flags->reclaimer.reclaimer, (uint32_t)flags->threads);
    if (!save) {
        world_populate(world);
    } else if (!went_well(save_restore(save, world), "load", flags->load_path)) {
        world_destroy(world);
        return EXIT_FAILURE;
    }
    return play(world, flags) ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int load_and_run(struct flags *flags, const char *path) {
    struct save *save;
    struct rules rules;
    int status = EXIT_FAILURE;
    if (went_well(save_read(path, &save, &rules), "load", path)) {
        status = flags_adopt(flags, &rules) ? run(flags, save) : EXIT_BAD_USAGE;
    }
    free(save);
    return status;
}

int main(int argc, char *argv[]) {
    struct flags flags;
    flags_parse(argc, argv, &flags);
    /* Better to hear of a bad path now than after the battle. */
    const char *save_path = flags.save_path;
    if (save_path && !went_well(file_check_replaceable(save_path), "save to", save_path)) {
        return EXIT_FAILURE;
    }
    return flags.load_path ? load_and_run(&flags, flags.load_path) : run(&flags, NULL);
}
