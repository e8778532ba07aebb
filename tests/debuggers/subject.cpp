// Makes a handle in every state, prints what entreg_explain says of each, and stops in `stop_here`.
// check.py then asks gdb about the same handles, in a core file.
#include <entreg/entreg.hpp>

#include "common/check.h"

using ship_id = entreg_handle;

entreg_registry *registry;
entreg_handle handles[32];
size_t handle_count;

// One handle, with tag 1023, slot 67108863 and generation 134217727, in each of its types.
const entreg_handle widest = INT64_MAX;
ship_id as_typedef = widest;
entreg_link as_link = {widest}, null_link;
entreg::handle<int> as_cpp{widest}, null_cpp;
uint64_t as_number = widest;

extern "C" __attribute__((noinline)) void stop_here(const entreg::registry &owner) {
    CHECK(owner.raw() == registry && fflush(stdout) == 0);
}

namespace {

entreg_handle forge(uint32_t tag, uint32_t slot, uint32_t generation) {
    return tag | uint64_t{slot} << 10 | uint64_t{generation} << 36;
}

entreg_handle add_case(entreg_handle handle) {
    return handles[handle_count++] = handle;
}

entreg_pool *add_pool(uint32_t tag, const char *name) {
    entreg_pool_config config = {};
    config.tag = tag;
    config.name = name;
    config.capacity = 100;
    entreg_pool *pool;
    CHECK_OK(entreg_pool_create(registry, &config, &pool));
    return pool;
}

entreg_handle reserve(entreg_worker *worker, entreg_handle handle) {
    CHECK_OK(entreg_reserve_exact(worker, handle, nullptr));
    return add_case(handle);
}

entreg_handle spawn(entreg_worker *worker, entreg_handle handle) {
    CHECK_OK(entreg_publish(worker, reserve(worker, handle)));
    return handle;
}

// A corpse, a retired slot, and a reservation whose word has the flag of an import.
void make_rarer_cases(entreg_worker *worker) {
    entreg_pool_set_delay(add_pool(4, "delayed"), 1000);
    CHECK_OK(entreg_kill(worker, spawn(worker, forge(4, 0, 1))));
    CHECK_OK(entreg_cancel(worker, reserve(worker, forge(4, 1, 134217727))));
    spawn(worker, forge(4, 2, 134217727));

    entreg_pool *saved = add_pool(5, "saved");
    spawn(worker, forge(5, 0, 1));
    entreg_snapshot_options options = {};
    options.pools = &saved;
    options.pool_count = 1;
    char bytes[4096];
    size_t size, count;
    entreg_mapping map;
    CHECK_OK(entreg_save_with(worker, &options, bytes, sizeof bytes, &size, nullptr));
    CHECK_OK(entreg_import(worker, &options, bytes, size, &map, 1, &count, nullptr));
    add_case(map.imported);
}

void make_cases(entreg_worker *worker) {
    entreg_pool *earlier = add_pool(2, "earlier");
    spawn(worker, forge(2, 0, 3)); // The tag's next pool finds this foreign.
    CHECK_OK(entreg_pool_destroy(earlier));
    add_pool(1, "ships");
    add_pool(2, nullptr);
    add_pool(3, "a \"b\" \\ %s {0}\n\x1b[2J \xc3\xa9");

    spawn(worker, forge(1, 7, 5));
    spawn(worker, forge(2, 0, 4));
    spawn(worker, forge(3, 99, 1));
    reserve(worker, forge(1, 0, 1));
    CHECK_OK(entreg_publish_at_tick(worker, reserve(worker, forge(1, 1, 1))));
    CHECK_OK(entreg_cancel(worker, reserve(worker, forge(1, 2, 1))));
    CHECK_OK(entreg_kill(worker, spawn(worker, forge(1, 3, 1))));
    CHECK_OK(entreg_kill_at_tick(worker, spawn(worker, forge(1, 4, 1))));
    for (const entreg_handle other : {ENTREG_NULL, forge(1, 7, 4), forge(1, 7, 6), forge(1, 100, 1),
                                      forge(9, 0, 1), forge(1, 7, 5) | uint64_t{1} << 63}) {
        add_case(other);
    }
}

} // namespace

int main() {
    const entreg::registry owner;
    registry = owner.raw();
    entreg_worker *worker;
    CHECK_OK(entreg_attach(registry, "main", &worker));
    make_cases(worker);
    make_rarer_cases(worker);
    for (size_t at = 0; at < handle_count; at++) {
        char sentence[512];
        entreg_explain(registry, handles[at], sentence, sizeof sentence);
        printf("expect %s\n", sentence);
    }
    stop_here(owner);
    CHECK_OK(entreg_detach(worker));
}
