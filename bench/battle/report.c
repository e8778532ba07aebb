#include "report.h"

#include "counters.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CLEAR_LINE "\r\033[K"
#define WITHOUT_WRAPPING(text) "\033[?7l" text "\033[?7h"

enum { BAR_WIDTH = 16, REDRAW_EVERY_NS = 100000000, LINE_EVERY_NS = 1000000000 };

struct digits {
    char text[sizeof "18,446,744,073,709,551,615"];
};

static struct digits grouped(uint64_t number) {
    char plain[sizeof "18446744073709551615"];
    const int length = snprintf(plain, sizeof plain, "%" PRIu64, number);
    struct digits digits = {{0}};
    for (int from = 0, to = 0; from < length; from++) {
        if (from != 0 && (length - from) % 3 == 0) {
            digits.text[to++] = ',';
        }
        digits.text[to++] = plain[from];
    }
    return digits;
}

static double game_seconds(uint64_t frames) {
    return (double)frames / (double)FRAMES_PER_SECOND;
}

void report_start(struct report *report, const struct flags *flags, const struct world *world) {
    const char *terminal = getenv("TERM");
    *report = (struct report){
        .on_terminal = isatty(STDOUT_FILENO) && terminal && strcmp(terminal, "dumb") != 0,
        .at_start = world->counters,
    };
    printf("entreg %s battle: %s mode, reclaimer %s, threads %" PRIu64 "\n", entreg_version(),
           world->rules.deterministic ? "deterministic" : "ordinary", flags->reclaimer.name,
           flags->threads);
    printf("ships %s, sectors %s, reuse delay %g s, seed %" PRIu64 "\n\n",
           grouped(world->rules.ships).text, grouped(sector_count(world)).text,
           (double)world->rules.delay_ms / 1000, world->rules.seed);
}

/* ---- Frame times ---- */

void report_frame(struct report *report, uint64_t frame_ns) {
    uint32_t halvings = 0;
    while (frame_ns >> halvings >= 2 * BUCKETS_PER_DOUBLING) {
        halvings++;
    }
    report->histogram[halvings * BUCKETS_PER_DOUBLING + (frame_ns >> halvings)]++;
    report->frames++;
    report->elapsed_ns += frame_ns;
    report->slowest_ns = frame_ns > report->slowest_ns ? frame_ns : report->slowest_ns;
}

/** The lower edge of its bucket: at most 1/64 too low. */
static double percentile_ms(const struct report *report, uint32_t percent) {
    uint32_t bucket = 0;
    for (uint64_t seen = report->histogram[0]; seen * 100 < report->frames * percent;) {
        seen += report->histogram[++bucket];
    }
    const uint32_t halvings = bucket < BUCKETS_PER_DOUBLING ? 0 : bucket / BUCKETS_PER_DOUBLING - 1;
    return (double)((uint64_t)(bucket - halvings * BUCKETS_PER_DOUBLING) << halvings) / 1e6;
}

/* ---- Output ---- */

void report_progress(struct report *report, const struct world *world, double done) {
    if (report->elapsed_ns < report->next_progress_ns) {
        return;
    }
    report->next_progress_ns =
        report->elapsed_ns + (report->on_terminal ? REDRAW_EVERY_NS : LINE_EVERY_NS);

    const struct kind_counters *ships = &world->counters.of[SHIPS];
    char line[160];
    snprintf(line, sizeof line, "%5.1f s  ships %7s  shots %6s  wrecks %6s",
             game_seconds(world->frame), grouped(counters_alive(&world->counters, SHIPS)).text,
             grouped(counters_alive(&world->counters, SHOTS)).text,
             grouped(ships->killed - ships->finalized).text);
    if (report->on_terminal) {
        char bar[BAR_WIDTH + 1] = {0};
        memset(bar, '#', (size_t)(done * (double)BAR_WIDTH));
        printf(CLEAR_LINE WITHOUT_WRAPPING("[%-*s] %s"), BAR_WIDTH, bar, line);
    } else {
        printf("%3.0f%%  %s\n", done * 100, line);
    }
    fflush(stdout);
}

static void print_count(const char *label, uint64_t count) {
    printf("%-24s %15s\n", label, grouped(count).text);
}

static void print_times(const struct report *report) {
    const double seconds = (double)report->elapsed_ns / 1e9;
    printf("%-24s %15s   %.1f s of battle in %.1f s\n", "frames", grouped(report->frames).text,
           game_seconds(report->frames), seconds);
    if (report->elapsed_ns != 0) {
        printf("%-24s %15.1f\n", "frames per second", (double)report->frames / seconds);
        printf("%-24s %15.3f   p90 %.3f, p99 %.3f, worst %.3f\n", "frame time in ms, median",
               percentile_ms(report, 50), percentile_ms(report, 90), percentile_ms(report, 99),
               (double)report->slowest_ns / 1e6);
    }
}

static void print_rollback_costs(const struct rollback_costs *costs) {
    static const char *const labels[ROLLBACK_STEPS] = {
        [KEEPING] = "keeping in ms, mean",
        [GOING_BACK] = "going back in ms, mean",
        [REPLAYING] = "replaying in ms, mean",
        [COMPARING] = "comparing in ms, mean",
    };
    print_count("rollbacks", costs->rollbacks);
    print_count("frames replayed", costs->frames_replayed);
    for (enum rollback_step step = KEEPING; step < ROLLBACK_STEPS; step++) {
        printf("%-24s %15.3f\n", labels[step],
               (double)costs->ns[step] / 1e6 / (double)costs->rollbacks);
    }
}

void report_end(const struct report *report, const struct world *world) {
    if (report->frames != 0) {
        fputs(report->on_terminal ? CLEAR_LINE : "\n", stdout);
    }
    print_times(report);
    if (report->rollback.rollbacks != 0) {
        print_rollback_costs(&report->rollback);
    }

    const struct counters *now = &world->counters;
    const struct counters *then = &report->at_start;
    const uint64_t kills_won = now->of[SHIPS].killed - then->of[SHIPS].killed;
    print_count("resolves", now->resolves - then->resolves);
    print_count("stale handles caught", now->stale - then->stale);
    print_count("shots fired", now->of[SHOTS].spawned - then->of[SHOTS].spawned);
    print_count("kills won", kills_won);
    print_count("kills lost", now->hits - then->hits - kills_won);
    print_count("ship slots recycled", now->of[SHIPS].finalized - then->of[SHIPS].finalized);
    print_count("shot slots recycled", now->of[SHOTS].finalized - then->of[SHOTS].finalized);
    print_count("spawns put off", now->spawns_deferred - then->spawns_deferred);
    print_count("wrecks the planner read", now->wrecks_read - then->wrecks_read);
    print_count("orders it gave", now->orders_given - then->orders_given);
    putchar('\n');
    fflush(stdout);
}
