/* entreg on OpenMP.
 *   Workers:  one for each thread, for the whole parallel region.
 *   Sections: one for each iteration of the work-sharing loop, a job of many slots.
 *   The tick: in a `single`, after the loop's barrier. */
#include <entreg/entreg.h>

#include <stdio.h>
#include <stdlib.h>

enum { SPARKS = 10000, JOB_SLOTS = 1024, FRAMES = 10 };

typedef struct spark {
    uint32_t frames_left;
} spark;

/* Returns how many sparks burned out. */
static uint32_t burn(entreg_worker *worker, const entreg_pool *sparks, uint32_t first) {
    uint32_t burned_out = 0;
    const entreg_section section = entreg_enter(worker);
    for (entreg_iter it = entreg_iterate(section, sparks, first, first + JOB_SLOTS);
         entreg_next(&it);) {
        spark *self = it.payload;
        if (self->frames_left-- == 0) {
            burned_out += entreg_kill(worker, it.handle) == ENTREG_OK;
        }
    }
    entreg_leave(section);
    return burned_out;
}

static void expect_ok(entreg_status status) {
    if (status != ENTREG_OK) {
        fprintf(stderr, "%s\n", entreg_status_text(status));
        exit(1);
    }
}

int main(void) {
    entreg_registry *world;
    entreg_pool *sparks;
    expect_ok(entreg_create(NULL, &world));
    expect_ok(
        entreg_pool_create(world, &(entreg_pool_config){.payload_size = sizeof(spark)}, &sparks));

    uint32_t burned_out = 0;
#pragma omp parallel num_threads(4) reduction(+ : burned_out)
    {
        entreg_worker *worker;
        expect_ok(entreg_attach(world, "omp", &worker));
#pragma omp for
        for (uint32_t number = 0; number < SPARKS; number++) {
            expect_ok(entreg_spawn(worker, sparks, &(spark){number % FRAMES}, NULL));
        }
        for (uint32_t frame = 0; frame < FRAMES; frame++) {
            const uint32_t extent = entreg_pool_extent(sparks);
#pragma omp for schedule(dynamic)
            for (uint32_t first = 0; first < extent; first += JOB_SLOTS) {
                burned_out += burn(worker, sparks, first);
            }
#pragma omp single
            expect_ok(entreg_tick(worker, 16666667));
        }
        expect_ok(entreg_detach(worker));
    }

    printf("%u of %d sparks burned out\n", burned_out, SPARKS);
    expect_ok(entreg_destroy(world));
    return burned_out == SPARKS ? 0 : 1;
}
