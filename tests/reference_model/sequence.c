/* Making sequences, and running them step by step. */
#include "common/random.h"
#include "model.h"
#include "tally.h"

struct model model;

static const struct operation *const areas[] = {pool_operations,      worker_operations,
                                                entity_operations,    reading_operations,
                                                frame_operations,     link_operations,
                                                hold_operations,      zone_operations,
                                                lane_operations,      snapshot_operations,
                                                replay_operations,    parent_operations,
                                                column_operations,    trim_operations,
                                                pool_hold_operations, churn_operations,
                                                callback_operations,  import_operations,
                                                copy_operations,      difference_operations,
                                                mirror_operations,    NULL};

static struct operation operations[UINT8_MAX + 1];
static uint32_t operation_count;

static void list_operations(void) {
    if (operation_count != 0) {
        return;
    }
    for (size_t area = 0; areas[area]; area++) {
        for (const struct operation *operation = areas[area]; operation->name; operation++) {
            operations[operation_count++] = *operation;
            tally_expect(operation->name, operation->answers);
        }
    }
}

/* Each sequence leaves some operations out and favours others. An even mix would hardly ever fill
 * a pool, wear out a slot or keep a section open for long. */
void sequence_from_seed(struct sequence *sequence, uint64_t seed) {
    static const uint32_t emphases[] = {0, 0, 1, 1, 1, 1, 2, 4};
    uint64_t random = random_mix(seed);
    uint32_t up_to[COUNT_OF(operations)] = {0};
    uint32_t total = 0;
    list_operations();
    for (uint32_t i = 0; i < operation_count; i++) {
        total += operations[i].weight * emphases[random_below(&random, COUNT_OF(emphases))];
        up_to[i] = total;
    }
    sequence->steps = MOST_STEPS / 4 + random_below(&random, MOST_STEPS * 3 / 4);
    for (size_t step = 0; step < sequence->steps; step++) {
        uint8_t *bytes = sequence->bytes[step];
        for (size_t i = 0; i < STEP_BYTES; i++) {
            bytes[i] = (uint8_t)random_next(&random);
        }
        const uint32_t roll = random_below(&random, total);
        for (bytes[0] = 0; up_to[bytes[0]] <= roll;) {
            bytes[0]++;
        }
    }
}

void sequence_from_bytes(struct sequence *sequence, const uint8_t *bytes, size_t size) {
    sequence->steps = size / STEP_BYTES < MOST_STEPS ? size / STEP_BYTES : MOST_STEPS;
    memcpy(sequence->bytes, bytes, sequence->steps * STEP_BYTES);
}

const char *sequence_reclaimer(const struct sequence *sequence) {
    return sequence->steps != 0 && sequence->bytes[0][0] % 2 && entreg_reclaimer_ck() ? "ck"
                                                                                      : "c11";
}

static void begin_step(const uint8_t bytes[STEP_BYTES]) {
    uint64_t arguments = 0;
    for (size_t i = STEP_BYTES - 1; i > 0; i--) {
        arguments = arguments << 8 | bytes[i];
    }
    choose_from(arguments);
}

static void set_up(const struct sequence *sequence, const entreg_reclaimer *reclaimer) {
    static const uint32_t lags[] = {1, 1, 2, 3, 0};
    model = (struct model){.config.reclaimer = reclaimer};
    begin_step(sequence->bytes[0]);
    if (one_in(3)) {
        model.config.lanes = 1 + choose(LANES);
        model.config.lag_ticks = CHOOSE_OF(lags);
        model.config.tick_budget = choose_tick_budget();
    }
    open_registry();
    begin_step(sequence->bytes[1]);
}

void sequence_run(const struct sequence *sequence, const entreg_reclaimer *reclaimer, bool trace) {
    if (sequence->steps < SETUP_STEPS) {
        return;
    }
    list_operations();
    is_tracing = trace;
    set_up(sequence, reclaimer);
    for (size_t step = SETUP_STEPS; step < sequence->steps; step++) {
        while (!next_pool(NULL)) {
            add_chosen_pool();
        }
        const struct operation *operation = &operations[sequence->bytes[step][0] % operation_count];
        begin_step(sequence->bytes[step]);
        tally_run(operation->name);
        struct worker *worker = choose_worker();
        operation->run(worker, choose_pool());
        audit(step % 16 == 0 || step + 1 == sequence->steps);
    }
    close_registry();
    forget_snapshot();
    forget_copies();
    forget_kept_world();
    forget_histories();
}
