/* A user's mistake, made on purpose, for the sanitizers to report: an entity is read too late.
 *
 * What is read:
 *     finalized         the payload, in a pool with a finalizer
 *     reused            the payload, in a slot that a log passes to the next spawn
 *     typed             the same, when that spawn is ENTREG_SPAWN_AS
 *     column            a column's element, in such a slot
 *
 * When it is read:
 *     before-leaving    no mistake, so there must be no report
 *     after-leaving     a race with the finalizer or the spawn, for ThreadSanitizer
 *     after-recycling   a read of a free slot, for AddressSanitizer
 *
 * The threads take turns through a relaxed word, which fixes the order and synchronises nothing. */
#include "harness.h"

#include <pthread.h>
#include <sched.h>

enum moment { BEFORE_LEAVING, AFTER_LEAVING, AFTER_RECYCLING, MOMENTS };

enum target { FINALIZED, REUSED, TYPED, COLUMN, TARGETS };

/* The last is the one that is read. It dies last, so the spawn that gets its slot can be inline. */
enum { ENTITIES = 3, READ = ENTITIES - 1 };

typedef struct entity {
    uint64_t words[8];
} entity;

static enum moment moment;
static enum target target;
static entreg_registry *registry;
static entreg_pool *pool;
static entreg_handle handles[ENTITIES];
static shared64 has_left, is_recycled, has_read, is_reused;

static void finalize(entreg_worker *worker, entreg_handle dead, void *payload, void *context) {
    (void)worker, (void)dead, (void)context;
    *(uint64_t *)payload = 0;
}

static void wait_for(const shared64 *flag) {
    while (!load(flag)) {
        sched_yield();
    }
}

static void read_payload(const volatile uint64_t *payload, enum moment now) {
    if (now == moment) {
        (void)*payload;
    }
}

static void *reader(void *unused) {
    entreg_worker *worker;
    CHECK_OK(entreg_attach(registry, "reader", &worker));
    const entreg_section section = entreg_enter(worker);
    const uint64_t *payload = entreg_resolve(section, pool, handles[READ]);
    CHECK(payload);
    if (target == COLUMN) {
        payload =
            (const uint64_t *)entreg_column_data(pool, 0) + entreg_handle_index(handles[READ]);
    }
    read_payload(payload, BEFORE_LEAVING);
    entreg_leave(section);
    read_payload(payload, AFTER_LEAVING);
    store(&has_left, true);

    wait_for(&is_recycled);
    read_payload(payload, AFTER_RECYCLING);
    store(&has_read, true);

    wait_for(&is_reused);
    CHECK_OK(entreg_detach(worker));
    return unused;
}

static void reuse_slots(entreg_worker *worker) {
    const entreg_section section = entreg_enter(worker);
    for (uint32_t at = 0; at < ENTITIES; at++) {
        const entity init = {{at}};
        entreg_handle heir;
        CHECK_OK(target == TYPED ? ENTREG_SPAWN_AS(entity, worker, pool, &init, &heir)
                                 : entreg_spawn(worker, pool, NULL, &heir));
        CHECK(entreg_handle_index(heir) == entreg_handle_index(handles[at]));
    }
    entreg_leave(section);
}

/** The place of `word` among the names, or `count`. */
static uint32_t place_of(const char *word, const char *const *names, uint32_t count) {
    uint32_t place = 0;
    while (place < count && strcmp(word, names[place]) != 0) {
        place++;
    }
    return place;
}

int main(int argc, char **argv) {
    const char *const targets[TARGETS] = {"finalized", "reused", "typed", "column"};
    const char *const moments[MOMENTS] = {"before-leaving", "after-leaving", "after-recycling"};
    if (argc == 4) {
        target = (enum target)place_of(argv[2], targets, TARGETS);
        moment = (enum moment)place_of(argv[3], moments, MOMENTS);
    }
    if (argc != 4 || !reclaimer_named(argv[1]) || target == TARGETS || moment == MOMENTS) {
        fprintf(stderr, "usage: %s ck|c11|urcu %s|%s|%s|%s %s|%s|%s\n", argv[0], targets[0],
                targets[1], targets[2], targets[3], moments[0], moments[1], moments[2]);
        return EXIT_BAD_USAGE;
    }

    struct actor host = {0};
    open_registry(&host, (entreg_config){.reclaimer = reclaimer_named(argv[1])});
    registry = host.registry;
    const entreg_column column = {.name = "column", .size = sizeof(uint64_t)};
    const entreg_pool_config config = {.capacity = 64,
                                       .payload_size = sizeof(entity),
                                       .finalize = target == FINALIZED ? finalize : NULL,
                                       .column_count = target == COLUMN,
                                       .columns = &column};
    CHECK_OK(entreg_pool_create(registry, &config, &pool));
    CHECK_OK(entreg_spawn_many(host.worker, pool, NULL, ENTITIES, handles));

    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, reader, NULL) == 0);
    wait_for(&has_left);
    CHECK(entreg_kill_many(host.worker, handles, ENTITIES, NULL) == ENTITIES);
    retry_while_waiting(&host, entreg_drain, pool);
    store(&is_recycled, true);
    wait_for(&has_read);
    if (target != FINALIZED) {
        reuse_slots(host.worker);
    }
    store(&is_reused, true);
    CHECK(pthread_join(thread, NULL) == 0);
    close_registry(&host);
    return 0;
}
