/* A copy means exactly a save and a restore. Many saves are also copied into twins, which twins.h
 * describes. A restore may then copy the world back from there, and the model expects the same. */
#include "twins.h"

enum { RING = 2 };

static struct kept {
    struct twins twins;
    /** The number of the whole save that they still hold, or 0. */
    uint64_t save;
} ring[RING];

void forget_copies(void) {
    for (struct kept *kept = ring; kept < ring + RING; kept++) {
        close_twins(&kept->twins);
        kept->save = 0;
    }
}

static bool can_be_copied(const entreg_pool_config *config) {
    return !config->finalize || config->copy || config->self_contained;
}

/** It asks for a little more than the library does. The unit tests cover each mismatch. */
static bool have_same_shape(const entreg_pool_config *a, const entreg_pool_config *b) {
    return has_same_contents(a, b) && a->columns == b->columns && a->capacity == b->capacity &&
           a->name == b->name && a->payload_align == b->payload_align &&
           a->generation_bits == b->generation_bits && a->mirror == b->mirror &&
           a->fixed_slots == b->fixed_slots && a->min_free == b->min_free &&
           a->max_loaded_zones == b->max_loaded_zones && !a->on_claim == !b->on_claim &&
           !a->copy == !b->copy && can_be_copied(a) == can_be_copied(b) &&
           config_can_be_saved(a) == config_can_be_saved(b);
}

static bool fits_the_model(const struct twin *twin, struct selection selection) {
    size_t count = 0;
    EACH_SELECTED(pool, selection) {
        const struct twin_pool *own = twin_pool_of(twin, pool->config.tag);
        if (!own || !have_same_shape(&own->config, &pool->config)) {
            return false;
        }
        count++;
    }
    return selection.count != 0 || count == twin->pool_count;
}

static bool all_can_be_copied(struct selection selection) {
    EACH_SELECTED(pool, selection) {
        if (!can_be_copied(&pool->config)) {
            return false;
        }
    }
    return true;
}

/** `bytes` are what a save of the source gave, or NULL if that was busy. */
static bool fill_twins(const struct twins *twins, struct selection selection,
                       const entreg_registry *source, const uint8_t *bytes, size_t size) {
    entreg_pool *pools[POOLS];
    entreg_snapshot_options options = twin_options(&twins->copied, selection, pools);
    const char *problem = "";
    trace_selection(selection);
    const bool ok = answered("copy", entreg_copy(twins->copied.worker, &options, source, &problem),
                             !all_can_be_copied(selection) ? INVALID
                             : bytes                       ? OK
                                                           : BUSY);
    CHECK(ok ? !problem : problem && *problem);
    if (ok) {
        options = twin_options(&twins->restored, selection, pools);
        CHECK_OK(entreg_restore_with(twins->restored.worker, &options, bytes, size, NULL));
    }
    compare_twins(twins);
    return ok;
}

void keep_copy(struct selection selection, uint64_t save, const uint8_t *bytes, size_t size) {
    struct kept *kept = &CHOOSE_OF(ring);
    kept->save = 0;
    if (!fits_the_model(&kept->twins.copied, selection)) {
        close_twins(&kept->twins);
        open_twins(&kept->twins);
    } else if (one_in(2)) {
        play_twins(&kept->twins);
    }
    TRACE(NULL, "copy into twins %td", kept - ring);
    if (fill_twins(&kept->twins, selection, model.registry, bytes, size) && selection.count == 0) {
        kept->save = save;
    }
}

const entreg_registry *find_copy(struct selection selection, uint64_t save) {
    for (const struct kept *kept = ring; kept < ring + RING; kept++) {
        if (kept->save == save && fits_the_model(&kept->twins.copied, selection)) {
            return kept->twins.copied.registry;
        }
    }
    return NULL;
}

static void copy_between_copies(struct worker *worker, struct pool *pool) {
    (void)worker, (void)pool;
    const size_t place = choose(RING);
    struct kept *from = &ring[place];
    struct kept *to = &ring[(place + 1) % RING];
    const struct selection selection = one_in(2) ? choose_selection() : ALL_POOLS;
    if (!can_be_saved(selection) || !fits_the_model(&from->twins.copied, selection) ||
        !fits_the_model(&to->twins.copied, selection)) {
        return;
    }
    from->save = to->save = 0;
    play_twins(&from->twins);
    size_t size;
    uint8_t *bytes = save_twin(&from->twins.copied, selection, &size);
    TRACE(NULL, "copy twins %zu into the others", place);
    fill_twins(&to->twins, selection, from->twins.copied.registry, bytes, size);
    free(bytes);
    play_twins(&to->twins);
}

const struct operation copy_operations[] = {{"copy", copy_between_copies, 2, OK | BUSY | INVALID},
                                            {NULL, NULL, 0, 0}};
