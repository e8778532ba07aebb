/* What the library tells people: statistics, and sentences. */
#include "tally.h"
#include "worker.h"

#include <inttypes.h>
#include <stdio.h>

const char *entreg_version(void) {
    return ENTREG_VERSION;
}

const char *entreg_status_text(entreg_status status) {
    switch (status) {
    case ENTREG_OK:
        return "ok";
    case ENTREG_STALE:
        return "stale handle";
    case ENTREG_FULL:
        return "no room left";
    case ENTREG_WAITING:
        return "not yet: leave, tick and try again";
    case ENTREG_BUSY:
        return "still in use";
    case ENTREG_INVALID:
        return "invalid argument, configuration or call";
    case ENTREG_NO_MEMORY:
        return "out of memory";
    }
    return "unknown status";
}

/** Fills a caller's struct that may be older or newer than ours. `whole` is NULL for a failure. */
static entreg_status fill_sized(void *out, size_t size, const void *whole, size_t whole_size) {
    if (!out || size > SYSTEM_PAGE) {
        return ENTREG_INVALID;
    }
    memset(out, 0, size);
    if (whole) {
        memcpy(out, whole, size < whole_size ? size : whole_size);
    }
    return whole ? ENTREG_OK : ENTREG_INVALID;
}

entreg_status entreg_pool_get_stats_sized(const entreg_pool *pool, entreg_pool_stats *out,
                                          size_t size) {
    if (!pool) {
        return fill_sized(out, size, NULL, 0);
    }
    const entreg_pool_stats stats = er_tally(pool).stats;
    return fill_sized(out, size, &stats, sizeof stats);
}

entreg_status entreg_get_stats_sized(const entreg_registry *registry, entreg_stats *out,
                                     size_t size) {
    if (!registry) {
        return fill_sized(out, size, NULL, 0);
    }
    entreg_stats stats = {
        .ticks = sync_load(&registry->ticks, RELAXED),
        .clock_ns = sync_load(&registry->clock_ns, RELAXED),
        .workers = (uint32_t)sync_load(&registry->workers_attached, RELAXED),
    };
    for (uint32_t id = 0; id < workers_seen(registry); id++) {
        const uint64_t entered_at = sync_load(&registry->workers[id].entered_at, RELAXED);
        if (entered_at == 0) {
            continue;
        }
        stats.sections++;
        if (entered_at <= stats.ticks && stats.ticks - entered_at >= stats.stalled_ticks) {
            stats.stalled_ticks = stats.ticks - entered_at + 1;
            er_worker_name(&registry->workers[id], stats.stalled_worker);
        }
    }
    return fill_sized(out, size, &stats, sizeof stats);
}

enum { ESCAPED_NAME_BYTES = 4 * ENTREG_MAX_NAME + 1 };

static void escape_name(const char *name, char escaped[ESCAPED_NAME_BYTES]) {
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

static const char *state_phrase(const entreg_pool *pool, entreg_handle handle) {
    switch (entreg_state_of(pool->registry, handle)) {
    case ENTREG_STATE_RESERVED:
        return "reserved: it has not been published";
    case ENTREG_STATE_ALIVE:
        return "alive";
    case ENTREG_STATE_DYING:
        return "dying: it resolves until the next tick";
    case ENTREG_STATE_DEAD:
        return "dead: it was killed or cancelled, and its slot has no newer entity";
    case ENTREG_STATE_RECYCLED:
        return "recycled: its slot has gone to a newer entity";
    default:
        if (handle & ENTREG_DYING_) {
            return "foreign: bit 63 is set, as in no handle";
        }
        return entreg_handle_index(handle) >= pool->table.capacity
                   ? "foreign: the pool has no such slot"
                   : "foreign: the pool has not issued that generation";
    }
}

size_t entreg_explain(const entreg_registry *registry, entreg_handle handle, char *buffer,
                      size_t size) {
    enum { ENOUGH = 512 };
    size = !buffer ? 0 : size < ENOUGH ? size : ENOUGH; /* some snprintfs refuse a huge size */
    if (handle == ENTREG_NULL) {
        return (size_t)snprintf(buffer, size, "The handle is null.");
    }
    const entreg_pool *pool = entreg_pool_of(registry, handle);
    char name[ESCAPED_NAME_BYTES];
    escape_name(pool ? pool->name : "", name);
    const bool named = name[0] != '\0';
    return (size_t)snprintf(
        buffer, size,
        "Handle 0x%016" PRIx64 " (%s%s%stag %" PRIu32 ", slot %" PRIu32 ", generation %" PRIu32
        ") is %s.",
        handle, named ? "pool \"" : "", name, named ? "\", " : "", entreg_handle_tag(handle),
        entreg_handle_index(handle), entreg_handle_generation(handle),
        pool ? state_phrase(pool, handle) : "foreign: no pool of this registry has that tag");
}
