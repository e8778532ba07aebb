/* Statistics, and descriptions of statuses and handles. */
#include "world/report.h"

#include "world/config.h"
#include "world/worker.h"

#include <inttypes.h>
#include <stdio.h>

const char *entreg_version(void) {
    return ENTREG_VERSION;
}

const char *entreg_status_text(entreg_status status) {
    static const char *const texts[] = {
        [ENTREG_OK] = "ok",
        [ENTREG_STALE] = "stale handle",
        [ENTREG_FULL] = "no room left",
        [ENTREG_WAITING] = "not yet: leave, tick and try again",
        [ENTREG_BUSY] = "still in use",
        [ENTREG_INVALID] = "invalid argument, configuration or call",
        [ENTREG_NO_MEMORY] = "out of memory",
    };
    return (unsigned)status < sizeof texts / sizeof *texts ? texts[status] : "unknown status";
}

entreg_status entreg_pool_get_stats_sized(const entreg_pool *pool, entreg_pool_stats *out,
                                          size_t size) {
    if (!pool) {
        return er_fill_sized(out, size, NULL, 0);
    }
    entreg_pool_stats stats = er_count_slots(&pool->slots).stats;
    stats.pool_holds = count_bits(pool_holds_in_use(&pool->pool_holds));
    stats.touched_bytes = er_touched_bytes(&table_of(pool)->pages, extent_of(table_of(pool)));
    stats.refused_spawns = sync_load(&pool->refused_spawns, RELAXED);
    return er_fill_sized(out, size, &stats, sizeof stats);
}

entreg_status entreg_get_stats_sized(const entreg_registry *registry, entreg_stats *out,
                                     size_t size) {
    if (!registry) {
        return er_fill_sized(out, size, NULL, 0);
    }
    entreg_stats stats = {
        .ticks = sync_load(&registry->ticks, RELAXED),
        .clock_ns = sync_load(&registry->clock_ns, RELAXED),
        .workers = (uint32_t)sync_load(&registry->workers_attached, RELAXED),
    };
    /* A worker whose kills keep a deterministic tick waiting comes before the oldest reader. */
    const uint64_t ticker = sync_load(&registry->lag_marks.waiting_ticker, RELAXED);
    bool named_a_killer = false;
    FOR_EACH_ATTACHED(id, registry) {
        const entreg_worker *worker = &registry->workers[id];
        const uint64_t entered_at = sync_load(&worker->entered_at, RELAXED);
        if (entered_at == OPTIONAL_NONE) {
            continue;
        }
        stats.sections++;
        const bool killer = ticker != 0 && id != ticker && flag_is_set(&worker->unflushed);
        const uint64_t since = from_optional(entered_at);
        const uint64_t lasted = (since < stats.ticks ? stats.ticks - since : 0) + killer;
        if (killer != named_a_killer ? killer : lasted > stats.stalled_ticks) {
            named_a_killer = killer;
            stats.stalled_ticks = lasted;
            er_worker_name(worker, stats.stalled_worker);
        }
    }
    return er_fill_sized(out, size, &stats, sizeof stats);
}

void er_escape_name(const char *name, char escaped[ESCAPED_NAME_BYTES]) {
    for (; *name != '\0'; name++) {
        const unsigned char letter = (unsigned char)*name;
        if (letter < ' ' || letter == 0x7f) {
            escaped += snprintf(escaped, 5, "\\x%02x", letter);
            continue;
        }
        if (letter == '"' || letter == '\\') {
            *escaped++ = '\\';
        }
        *escaped++ = *name;
    }
    *escaped = '\0';
}

void er_write_reserved_problem(entreg_pool *pool) {
    char name[ESCAPED_NAME_BYTES];
    er_escape_name(pool->name, name);
    const bool named = name[0] != '\0';
    (void)snprintf(pool->reserved_problem, sizeof pool->reserved_problem,
                   "a slot is reserved in the pool %s%s%swith tag %" PRIu16, named ? "\"" : "",
                   name, named ? "\" " : "", (uint16_t)pool->config.tag);
}

static const char *state_phrase(const entreg_pool *pool, entreg_handle handle) {
    static const char *const phrases[] = {
        [ENTREG_STATE_FOREIGN] = "foreign: the pool has not issued that generation",
        [ENTREG_STATE_RESERVED] = "reserved: it has not been published",
        [ENTREG_STATE_ALIVE] = "alive",
        [ENTREG_STATE_DYING] = "dying: it resolves until the next tick",
        [ENTREG_STATE_DEAD] = "dead: it was killed or cancelled, and its slot has no newer entity",
        [ENTREG_STATE_RECYCLED] = "recycled: its slot has gone to a newer entity",
    };
    if (handle > INT64_MAX) {
        return "foreign: bit 63 is set, as in no handle";
    }
    return entreg_handle_index(handle) < pool->config.capacity
               ? phrases[entreg_state_of(pool->registry, handle)]
               : "foreign: the pool has no such slot";
}

size_t entreg_explain(const entreg_registry *registry, entreg_handle handle, char *buffer,
                      size_t size) {
    enum { ENOUGH = 512 };
    size = !buffer ? 0 : size < ENOUGH ? size : ENOUGH; /* Some snprintfs refuse a huge size. */
    if (handle == ENTREG_NULL) {
        return (size_t)snprintf(buffer, size, "The handle is null.");
    }
    const entreg_pool *pool = entreg_pool_of(registry, handle);
    char name[ESCAPED_NAME_BYTES];
    er_escape_name(pool ? pool->name : "", name);
    const bool named = name[0] != '\0';
    return (size_t)snprintf(
        buffer, size,
        "Handle 0x%016" PRIx64 " (%s%s%stag %" PRIu32 ", slot %" PRIu32 ", generation %" PRIu32
        ") is %s.",
        handle, named ? "pool \"" : "", name, named ? "\", " : "", entreg_handle_tag(handle),
        entreg_handle_index(handle), entreg_handle_generation(handle),
        pool ? state_phrase(pool, handle) : "foreign: no pool of this registry has that tag");
}
