/* Trimming. A trim changes nothing in the model, so the other checks show whether it did harm. */
#include "model.h"
#include "tally.h"

#include <unistd.h>

static size_t discarded_bytes;

static size_t page_bytes(void) {
    return (size_t)sysconf(_SC_PAGESIZE);
}

/* The header does not say where payloads and tables lie, but it does for columns. So the model
 * follows the pages of each pool's first column. */

static const uint8_t *first_element(const struct pool *pool, const struct slot *slot) {
    return pool->columns[0] + (size_t)(slot - pool->slots) * pool->config.columns[0].size;
}

void scribble(void *context, void *pages, size_t bytes) {
    CHECK(context == &model && bytes != 0);
    CHECK((uintptr_t)pages % page_bytes() == 0 && bytes % page_bytes() == 0);
    memset(pages, 0x5c, bytes);
    discarded_bytes += bytes;
    EACH_POOL(pool) {
        EACH_SLOT(slot, pool) {
            slot->is_resident &= pool->config.column_count != 0 &&
                                 (uintptr_t)first_element(pool, slot) - (uintptr_t)pages >= bytes;
        }
    }
}

/** Whether the page on which a slot's first column starts has only free slots of that column. */
static bool is_on_free_page(const struct pool *pool, const struct slot *slot) {
    const size_t size = pool->config.columns[0].size;
    const size_t offset = (size_t)(slot - pool->slots) * size;
    const size_t into_page = (uintptr_t)first_element(pool, slot) % page_bytes();
    if (into_page > offset) {
        return false;
    }
    const size_t last = (offset - into_page + page_bytes() - 1) / size;
    for (size_t index = (offset - into_page) / size; index <= last; index++) {
        if (index >= pool->config.capacity || pool->slots[index].life != FREE) {
            return false;
        }
    }
    return true;
}

/** Lanes and other workers' sections can keep free slots from a trim. */
static void check_nothing_is_left(const struct worker *worker, const struct pool *pool) {
    if (model.config.discard && !pool->config.prefault && pool->config.column_count != 0 &&
        !is_deterministic() && !slots_may_be_kept_from(worker, pool)) {
        EACH_SLOT(slot, pool) {
            CHECK(!slot->is_resident || slot->life != FREE || !is_on_free_page(pool, slot));
        }
    }
}

static uint64_t touched_bytes(const struct pool *pool) {
    entreg_pool_stats stats;
    CHECK_OK(entreg_pool_get_stats(pool->real, &stats));
    return stats.touched_bytes;
}

void trim(struct worker *worker, struct pool *pool) {
    const uint64_t hash = entreg_hash(model.registry);
    const uint64_t touched = touched_bytes(pool);
    discarded_bytes = 0;
    TRACE(worker, "pool_trim %" PRIu32, pool->config.tag);
    const size_t bytes = entreg_pool_trim(worker->real, pool->real);
    TRACE_MORE(" -> %zu", bytes);
    if (bytes != 0) {
        tally_answer("pool_trim", ENTREG_OK); /* so that a thorough run must give pages back */
    }
    CHECK(model.config.allocator ? bytes == discarded_bytes : bytes % page_bytes() == 0);
    CHECK(!pool->config.prefault || bytes == 0);
    CHECK_EQUAL(touched_bytes(pool), touched - bytes);
    CHECK_EQUAL(entreg_hash(model.registry), hash);
    check_nothing_is_left(worker, pool);
    CHECK_EQUAL(entreg_pool_trim(worker->real, pool->real), 0);
}

void check_touched_bytes(const struct pool *pool, const entreg_pool_stats *stats) {
    /* Generous limits on what the library keeps for each slot, and on its number of arrays. */
    enum { MOST_TABLE_BYTES = 128, MOST_ARRAYS = COLUMNS + 8 };
    const entreg_pool_config *config = &pool->config;
    uint64_t slot_bytes = config->payload_size;
    for (uint32_t column = 0; column < config->column_count; column++) {
        slot_bytes += config->columns[column].size;
    }
    CHECK(stats->touched_bytes >=
          (slot_bytes + sizeof(uint32_t)) * (stats->reserved + stats->alive + stats->corpses));
    CHECK(stats->touched_bytes <=
          (slot_bytes + config->payload_align + MOST_TABLE_BYTES) * config->capacity +
              page_bytes() * 2 * MOST_ARRAYS);
}

/** Fills much of the pool, kills all but a few scattered survivors, and trims. */
static void run_spike(struct worker *worker, struct pool *pool) {
    const uint32_t survival_odds = 2 + choose(200);
    spawn_many(worker, pool);
    if (pool->config.parents && one_in(2)) {
        make_family(worker, pool);
        tick(worker, 1);
    }
    EACH_SLOT(slot, pool) {
        if (slot->life == ALIVE && !one_in(survival_odds)) {
            kill_handle(worker, handle_in(pool, slot));
        }
    }
    for (uint32_t ticks = choose(2) * choose(4); ticks > 0; ticks--) {
        tick(worker, pool->config.reuse_delay_ns);
    }
    collect(worker, pool); /* which may free slots whose deaths no tick has seen */
    trim(worker, pool);
}

const struct operation trim_operations[] = {
    {"pool_trim", trim, 6, OK}, {"a spike", run_spike, 1, 0}, {NULL, NULL, 0, 0}};
