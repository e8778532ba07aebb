/* Reads of many handles at once. No branch depends on whether a handle is stale: the loop writes
 * every result, but advances its output position only for a handle that resolves. So the cache
 * misses of a batch overlap, and the processor has nothing to mispredict. */
#include "world/read_batch.h"

#include "world/worker.h"

/* A core's own cache holds about this many slot words. */
enum { CACHED_WORDS = 1 << 18 };

static ALWAYS_INLINE size_t resolve_the_rest(struct batch_read call, bool with_positions) {
    char *const payloads = call.table->shared.payloads;
    const size_t stride = call.table->shared.stride;
    const entreg_handle first_handle = call.table->shared.first_handle;
    const uint64_t capacity = call.table->shared.capacity;
    UNROLL_4
    for (; call.done < call.count; call.done++) {
        const entreg_handle handle = call.handles[call.done];
        const uint64_t index = entreg_place_(handle, first_handle);
        if (UNLIKELY(index >= capacity)) {
            continue;
        }
        call.payloads[call.found] = payloads + (size_t)index * stride;
        PREFETCH(payloads + (size_t)index * stride);
        if (with_positions) {
            call.positions[call.found] = (uint32_t)call.done;
        }
        call.found += (read_word(call.table, (uint32_t)index) & ~ENTREG_WORD_DYING_) ==
                      handle >> GENERATION_SHIFT;
    }
    return call.found;
}

size_t entreg_resolve_many(entreg_section section, const entreg_pool *pool,
                           const entreg_handle *handles, size_t count, void **payloads,
                           uint32_t *positions) {
    if (count > UINT32_MAX || !pool || !handles || !payloads || !may_read(section, pool)) {
        return 0;
    }
    const struct slot_table *table = table_of(pool);
    /* If the words do not fit in the cache, prefetches overlap the misses better than loads do. */
    const bool large = extent_of(table) > CACHED_WORDS;
    for (size_t at = 0; large && at < count; at++) {
        PREFETCH(word_at(table, min_u32(entreg_handle_index(handles[at]), pool->config.capacity)));
    }
    struct batch_read call = {table, handles, count, payloads, positions, 0, 0};
#ifdef HAS_VECTOR_READS
    if (pool->registry->has_avx512) {
        er_resolve_avx512(&call);
        UNROLL_4
        for (size_t at = 0; at < call.found; at++) {
            PREFETCH(payloads[at]);
        }
    }
#endif
    return WITH_OR_WITHOUT_SANITIZER(positions ? resolve_the_rest(call, true)
                                               : resolve_the_rest(call, false));
}

/** The word of a handle's slot in any pool, or a zero if there is no such slot. Stale handles take
 * the same branch as live ones, so the processor predicts it well. */
static ALWAYS_INLINE const atomic32 *word_of_handle(const entreg_registry *registry,
                                                    entreg_handle handle) {
    static const atomic32 no_word = 0;
    const struct slot_table *table = table_of_slot(&registry->directory, handle);
    return table ? word_at(table, entreg_handle_index(handle)) : &no_word;
}

size_t entreg_prune(const entreg_registry *registry, entreg_handle *handles, size_t count) {
    enum { AHEAD = 16 };
    if (!registry || !handles) {
        return handles ? count : 0;
    }
    size_t kept = 0;
    for (size_t at = 0; at < count; at++) {
        PREFETCH(word_of_handle(registry, handles[at + AHEAD < count ? at + AHEAD : at]));
        const entreg_handle handle = handles[at];
        const uint32_t word = sync_load32(word_of_handle(registry, handle), RELAXED);
        const enum slot_state state = word_state(word);
        handles[kept] = handle;
        kept += (size_t)(word_generation(word) == entreg_handle_generation(handle)) &
                ((size_t)(state == SLOT_ALIVE) | (size_t)is_reserved(state));
    }
    return kept;
}

size_t entreg_prune_by(entreg_section section, entreg_handle *handles, size_t count,
                       bool (*keep)(entreg_handle handle, const void *payload, void *context),
                       void *context) {
    if (!handles || !keep || !may_read(section, NULL)) {
        return handles ? count : 0;
    }
    const entreg_registry *registry = section.worker->registry;
    const size_t candidates = entreg_prune(registry, handles, count);
    size_t kept = 0;
    for (size_t at = 0; at < candidates; at++) {
        const entreg_handle handle = handles[at];
        const struct slot_table *table = table_of_slot(&registry->directory, handle);
        const enum slot_state state = state_of_handle(table, handle);
        if (state == SLOT_ALIVE
                ? keep(handle, payload_at(table, entreg_handle_index(handle)), context)
                : is_reserved(state)) {
            handles[kept++] = handle;
        }
    }
    return kept;
}
