/* What LeakSanitizer makes of heap blocks that only entities point to. They are no leak while the
 * entity can be read or finalized, and they are one once its slot is free or its pool is gone. */
#include "harness.h"

#include <pthread.h>
#include <sanitizer/lsan_interface.h>
#include <stdlib.h>

/* The sanitizer would never finish if it searched the whole capacity. */
enum { ENTITIES = 1000, PAYLOAD_BYTES = 4096, CAPACITY = ENTREG_MAX_CAPACITY };

enum place { IN_PAYLOAD, IN_COLUMN, PLACES };

static struct actor host;
static entreg_pool *pool;
static enum place place;
static entreg_handle handles[ENTITIES];
static uintptr_t hidden_blocks[ENTITIES]; /* inverted, so that the sanitizer sees no pointers */
static char snapshot[2 * ENTITIES * PAYLOAD_BYTES];

static void *give_each_a_block(void *unused) {
    for (uint32_t at = 0; at < ENTITIES; at++) {
        void **payload = entreg_reserved_payload(pool, handles[at]);
        void **column = entreg_column_data(pool, 0);
        void **owner = place == IN_PAYLOAD ? payload : &column[entreg_handle_index(handles[at])];
        *owner = malloc(16);
        hidden_blocks[at] = ~(uintptr_t)*owner;
    }
    return unused;
}

static void *free_blocks(void *unused) {
    for (uint32_t at = 0; at < ENTITIES; at++) {
        free((void *)~hidden_blocks[at]);
    }
    return unused;
}

/** A thread that has ended leaves no copy of a pointer in a stack or a register. */
static void on_another_thread(void *(*job)(void *)) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, job, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

static bool reports_a_leak(void) {
    return __lsan_do_recoverable_leak_check() != 0;
}

static void populate(void) {
    const entreg_column column = {.name = "blocks", .size = sizeof(void *)};
    const entreg_pool_config config = {.capacity = CAPACITY,
                                       .payload_size = PAYLOAD_BYTES,
                                       .reuse_delay_ns = 1,
                                       .columns = &column,
                                       .column_count = 1};
    CHECK_OK(entreg_pool_create(host.registry, &config, &pool));
    for (uint32_t at = 0; at < ENTITIES; at++) {
        CHECK_OK(entreg_reserve(host.worker, pool, &handles[at], NULL));
    }
    on_another_thread(give_each_a_block);
    CHECK(!reports_a_leak());
    for (uint32_t at = 0; at < ENTITIES; at++) {
        CHECK_OK(entreg_publish(host.worker, handles[at]));
    }
}

static void *roll_back(void *unused) {
    size_t size;
    CHECK_OK(entreg_save(host.worker, snapshot, sizeof snapshot, &size, NULL));
    CHECK_OK(entreg_restore(host.worker, snapshot, size, NULL));
    memset(snapshot, 0, size);
    return unused;
}

static void check_one_death(void) {
    populate();
    on_another_thread(roll_back);
    CHECK_OK(entreg_kill(host.worker, handles[ENTITIES / 2]));
    CHECK(!reports_a_leak());
    CHECK_OK(entreg_drain(host.worker, pool));
    CHECK(reports_a_leak());
    on_another_thread(free_blocks);
    CHECK_OK(entreg_pool_destroy(pool));
}

static void check_a_destroyed_pool(void) {
    populate();
    CHECK_OK(entreg_pool_destroy(pool));
    CHECK(reports_a_leak());
    on_another_thread(free_blocks);
}

int main(void) {
    open_registry(&host, (entreg_config){.reclaimer = entreg_reclaimer_c11()});
    for (place = 0; place < PLACES; place++) {
        check_one_death();
        check_a_destroyed_pool();
    }
    close_registry(&host);
    return 0;
}
