// Most typed spawns, and most kills, must not call the library. A checked build makes every call.
#include "../support.hpp"

namespace {
int library_calls = 0;
} // namespace

// The linker's --wrap gives the names in quotes their meaning.
entreg_status real_spawn(entreg_worker *, entreg_pool *, const void *,
                         entreg_handle *) __asm__("__real_entreg_spawn");
entreg_status counted_spawn(entreg_worker *, entreg_pool *, const void *,
                            entreg_handle *) __asm__("__wrap_entreg_spawn");
entreg_status real_full_spawn(entreg_worker *, entreg_pool *, const void *, size_t,
                              entreg_handle *) __asm__("__real_entreg_spawn_in_full_");
entreg_status counted_full_spawn(entreg_worker *, entreg_pool *, const void *, size_t,
                                 entreg_handle *) __asm__("__wrap_entreg_spawn_in_full_");
entreg_status real_kill(entreg_worker *, entreg_handle) __asm__("__real_entreg_kill_in_full_");
entreg_status counted_kill(entreg_worker *, entreg_handle) __asm__("__wrap_entreg_kill_in_full_");

entreg_status counted_spawn(entreg_worker *worker, entreg_pool *pool, const void *init,
                            entreg_handle *out) {
    library_calls++;
    return real_spawn(worker, pool, init, out);
}

entreg_status counted_full_spawn(entreg_worker *worker, entreg_pool *pool, const void *init,
                                 size_t size, entreg_handle *out) {
    library_calls++;
    return real_full_spawn(worker, pool, init, size, out);
}

entreg_status counted_kill(entreg_worker *worker, entreg_handle handle) {
    library_calls++;
    return real_kill(worker, handle);
}

namespace {

constexpr int entities = 2000;

void check_library_calls() {
    const int calls = std::exchange(library_calls, 0);
#ifdef ENTREG_CHECKED
    CHECK(calls >= entities);
#else
    CHECK(calls > 0 && calls < entities / 8);
#endif
}

void spawn_and_kill(const entreg_pool_config &config) {
    const entreg::registry world;
    entreg::worker self(world);
    const entreg::pool<point> points(world, config);
    entreg::handle<point> ids[entities];
    {
        const entreg::section reading(self);
        for (int at = 0; at < entities; at++) {
            ids[at] = points.spawn(self, {at, -at}).id;
        }
        check_library_calls();
        for (int at = 0; at < entities; at++) {
            const point *found = points.resolve(reading, ids[at]);
            CHECK(found && found->x == at && found->y == -at && self.kill(ids[at]));
        }
        check_library_calls();
    }
    CHECK(!world.validate());
}

void plain_pool_spawns_and_kills_inline() {
    spawn_and_kill(with_capacity(1 << 16));
}

void pool_with_a_journal_spawns_and_kills_inline() {
    entreg_pool_config config = with_capacity(1 << 16);
    config.journal = true;
    spawn_and_kill(config);
}

} // namespace

int main() {
    run("inlined",
        {plain_pool_spawns_and_kills_inline, pool_with_a_journal_spawns_and_kills_inline});
}
