/* The guide's capacity formula: a pool of exactly that size never refuses a spawn. */
#include "late_ck.h"

enum { POPULATION = 10, MOST_READERS = 150 };

/** The whole population dies in every frame. Each reader opens one section after another, and the
 *  readers begin theirs at evenly spread frames. */
struct load {
    uint32_t readers, section_frames, delay_frames;
};

static uint32_t formula(struct load load) {
    const uint32_t sections = reclaimer_under_test() == entreg_reclaimer_ck() ? 2 : 1;
    uint32_t grace_frames = sections * load.section_frames;
    if (load.readers > 31) {
        grace_frames += (grace_frames + 14) / 15;
    }
    const uint32_t delay_frames = (load.delay_frames * 65 + 63) / 64;
    return POPULATION + POPULATION * (delay_frames + grace_frames + 2);
}

static void assert_formula_suffices(struct load load) {
    const struct world world = open_world(
        (entreg_pool_config){.capacity = formula(load), .reuse_delay_ns = load.delay_frames});
    entreg_section sections[MOST_READERS];
    for (uint32_t reader = 0; reader < load.readers; reader++) {
        sections[reader] = entreg_enter(add_worker(&world, "reader"));
    }
    entreg_handle living[POPULATION] = {0};
    for (uint32_t frame = 0; frame < 20 * (load.section_frames + load.delay_frames); frame++) {
        for (uint32_t reader = 0; reader < load.readers; reader++) {
            if (frame % load.section_frames == reader * load.section_frames / load.readers) {
                entreg_leave(sections[reader]);
                sections[reader] = entreg_enter(sections[reader].worker);
            }
        }
        entreg_kill_many(world.worker, living, POPULATION, NULL);
        if (entreg_spawn_many(world.worker, world.pool, NULL, POPULATION, living) != ENTREG_OK) {
            cr_assert_fail("out of slots: %u readers, sections of %u frames, a delay of %u",
                           load.readers, load.section_frames, load.delay_frames);
        }
        tick(&world, 1);
    }
    for (uint32_t reader = 0; reader < load.readers; reader++) {
        entreg_leave(sections[reader]);
        ASSERT_OK(entreg_detach(sections[reader].worker));
    }
    close_world(&world);
}

static void try_with_readers(uint32_t readers) {
    static const uint32_t section_frames[] = {1, 4, 31, 60, 97, 600};
    for (size_t at = 0; at < COUNT_OF(section_frames); at++) {
        assert_formula_suffices((struct load){readers, section_frames[at], 0});
        assert_formula_suffices((struct load){readers, section_frames[at], 200});
    }
}

Test(capacity, the_dead_wait_one_longest_section_on_c11_and_two_on_ck) {
    needs_recycling_within_one_tick();
    static const uint32_t readers[] = {1, 2, 3, 4, 8, 16, 31};
    for (size_t at = 0; at < COUNT_OF(readers); at++) {
        try_with_readers(readers[at]);
    }
}

Test(capacity, more_than_31_staggered_sections_add_at_most_a_fifteenth) {
    needs_recycling_within_one_tick();
    try_with_readers(32);
    try_with_readers(60);
    try_with_readers(MOST_READERS);
}

Test(capacity, the_formula_holds_with_a_ck_that_runs_callbacks_an_epoch_later) {
    use_late_ck();
    try_with_readers(1);
    try_with_readers(4);
}
