/* Prints what programs compile in from the headers, and the library's debug information does not
 * show: constants, the head of a pool, and the slot words of a running library. */
#include <entreg/entreg.h>

#include <inttypes.h>
#include <stdio.h>

#define SHOW(value) printf("%s = %#" PRIx64 "\n", #value, (uint64_t)(value))
#define SHOW_FIELD(type, field)                                                                    \
    printf("%s.%s at %zu, %zu bytes\n", #type, #field, offsetof(type, field),                      \
           sizeof(__typeof__(((type *)0)->field)))

enum { TAG = 5, CAPACITY = 100, INDEX = 37, PAYLOAD_BYTES = 48 };

static void show_constants(void) {
    SHOW(ENTREG_NULL);
    SHOW(ENTREG_MAX_TAG);
    SHOW(ENTREG_MAX_CAPACITY);
    SHOW(ENTREG_MAX_NAME);
    SHOW(ENTREG_MAX_HOLDS);
    SHOW(ENTREG_NO_LANE);
    SHOW(ENTREG_MAX_ZONE);
    SHOW(ENTREG_NO_ZONE);
    SHOW(ENTREG_WORDS_OFFSET_);
    SHOW(ENTREG_DYING_);
}

static void show_layouts(void) {
    SHOW(sizeof(entreg_table_));
    SHOW_FIELD(entreg_table_, payloads);
    SHOW_FIELD(entreg_table_, stride);
    SHOW_FIELD(entreg_table_, capacity);
    SHOW_FIELD(entreg_table_, members);
    SHOW_FIELD(entreg_table_, changed);
    SHOW(_Alignof(entreg_link));
}

static bool show_slot(entreg_worker *worker, entreg_pool *pool) {
    entreg_handle handle;
    void *payload;
    if (entreg_reserve_at(worker, pool, INDEX, &handle, &payload) ||
        entreg_publish(worker, handle)) {
        return false;
    }
    const entreg_table_ *table = entreg_table_of_(pool);
    const uint64_t alive_word = entreg_word_(pool, INDEX);
    entreg_kill_at_tick(worker, handle);
    const uint64_t dying_word = entreg_word_(pool, INDEX);

    SHOW(handle);
    SHOW(alive_word);
    SHOW(dying_word);
    SHOW(table->capacity);
    SHOW(table->stride);
    SHOW((uintptr_t)payload - (uintptr_t)table->payloads);
    return true;
}

int main(void) {
    const entreg_pool_config config = {
        .tag = TAG, .capacity = CAPACITY, .payload_size = PAYLOAD_BYTES};
    entreg_registry *registry;
    entreg_worker *worker;
    entreg_pool *pool;
    show_constants();
    show_layouts();
    return entreg_create(NULL, &registry) || entreg_attach(registry, NULL, &worker) ||
           entreg_pool_create(registry, &config, &pool) || !show_slot(worker, pool) ||
           entreg_detach(worker) || entreg_destroy(registry);
}
