/* How much do workers fight over cache lines, past the cores that a machine has?
 *
 * A simulation on one thread: the library's own code runs with a hook at every access
 * (tests/lock_freedom), and workers take random turns, a call at a time. It counts the writes to a
 * line that another worker touched last. The writer's own read in between does not excuse it: that
 * leaves the line shared, and a real core would still have to win it back. */
#include "common/check.h"
#include "common/random.h"
#include "lock_freedom/access_hook.h"
#include "world.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { LINE_BYTES = 64, SEVERAL = 255 };
/* In each frame every worker runs one job, which replaces 1/32 of its entities. */
enum { WARM_UP_FRAMES = 48, COUNTED_FRAMES = 16 };
/* The arena has this much address space for each entity. Only what is touched takes memory. */
enum { ARENA_BYTES_EACH = 4096 };

/* The registry and the pool are carved from one arena, so a line's number indexes a flat table. */
static struct {
    char *memory;
    size_t bytes, used;
    uint8_t *holder; /* by line: 0, the one worker that has it (from 1), or SEVERAL */
    uint8_t running;
    uint64_t contended_writes;
} arena;

void on_step(struct step step) {
    const size_t offset = (uintptr_t)step.address - (uintptr_t)arena.memory;
    if (offset >= arena.bytes || step.bytes == 0) {
        return;
    }
    const size_t last = (offset + step.bytes - 1) / LINE_BYTES;
    for (size_t line = offset / LINE_BYTES; line <= last; line++) {
        const bool contended = arena.holder[line] != 0 && arena.holder[line] != arena.running;
        arena.contended_writes += step.writes && contended;
        arena.holder[line] = contended && !step.writes ? SEVERAL : arena.running;
    }
}

static void *arena_allocate(void *context, size_t bytes, size_t alignment) {
    (void)context;
    const size_t start = arena.used + -((uintptr_t)arena.memory + arena.used) % alignment;
    arena.used = start + bytes;
    return arena.used <= arena.bytes ? arena.memory + start : NULL;
}

static void arena_release(void *context, void *block, size_t bytes, size_t alignment) {
    (void)context, (void)block, (void)bytes, (void)alignment;
}

/** Every worker runs a job, and they take random turns. Returns the entities replaced. */
static uint64_t run_jobs(uint32_t workers, uint64_t *random) {
    uint32_t busy[MAX_WORKERS];
    for (uint32_t number = 0; number < workers; number++) {
        busy[number] = number;
    }
    uint64_t replaced = 0;
    for (uint32_t left = workers; left != 0;) {
        uint32_t *number = &busy[random_below(random, left)];
        arena.running = (uint8_t)(*number + 1);
        if (!world_step(*number, &replaced)) {
            *number = busy[--left];
        }
    }
    return replaced;
}

/** Prints the contended writes for each entity replaced: all of them, and those of the tick. */
static void simulate(uint32_t workers, unsigned features) {
    const size_t bytes = (size_t)workers * ENTITIES_EACH * ARENA_BYTES_EACH;
    arena.memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    arena.holder = calloc(1, bytes / LINE_BYTES);
    CHECK(arena.memory != MAP_FAILED && arena.holder);
    arena.bytes = bytes;
    arena.used = 0;
    arena.running = 1;

    const entreg_allocator allocator = {arena_allocate, arena_release, NULL, true};
    world_create(workers, features, &allocator);
    for (uint32_t number = 0; number < workers; number++) {
        arena.running = (uint8_t)(number + 1);
        world_populate(number);
    }
    arena.running = 1;
    world_tick();

    uint64_t random = 1, replaced = 0, in_ticks = 0;
    for (uint32_t frame = 0; frame < WARM_UP_FRAMES + COUNTED_FRAMES; frame++) {
        if (frame == WARM_UP_FRAMES) {
            replaced = in_ticks = arena.contended_writes = 0;
        }
        replaced += run_jobs(workers, &random);
        const uint64_t before = arena.contended_writes;
        arena.running = 1;
        world_tick();
        in_ticks += arena.contended_writes - before;
    }
    printf(" %.3f (%.3f) |", (double)arena.contended_writes / (double)replaced,
           (double)in_ticks / (double)replaced);
    fflush(stdout);

    arena.bytes = 0;
    munmap(arena.memory, bytes);
    free(arena.holder);
}

int main(void) {
    static const struct {
        const char *name;
        unsigned features;
    } pools[] = {
        {"No feature", 0},
        {"No feature, and each worker collects", EACH_COLLECTS},
        {"A finalizer", FINALIZER},
        {"A finalizer, and each worker collects", FINALIZER | EACH_COLLECTS},
        {"A finalizer, and each worker collects with a budget", FINALIZER | EACH_COLLECTS | BUDGET},
        {"A finalizer, a delay and a journal", FINALIZER | DELAY | JOURNAL},
        {"Parents", PARENTS},
        {"Zones", ZONES},
        {"Lanes", LANES},
        {"All of these", FINALIZER | DELAY | JOURNAL | PARENTS | ZONES | LANES},
    };
    static const uint32_t workers[] = {2, 8, MAX_WORKERS};
    printf("## More cores: a simulation\n\n"
           "**This is a simulation, and it measures no time.** For each update, kill and spawn, it "
           "counts the\nwrites to a cache line that another worker touched last. The part that "
           "the tick makes is in\nbrackets.\n\n"
           "| The pool has | %u workers | %u workers | %u workers |\n|---|--:|--:|--:|\n",
           workers[0], workers[1], workers[2]);
    for (size_t row = 0; row < sizeof pools / sizeof *pools; row++) {
        printf("| %s |", pools[row].name);
        for (size_t column = 0; column < sizeof workers / sizeof *workers; column++) {
            simulate(workers[column], pools[row].features);
        }
        printf("\n");
    }
    return 0;
}
