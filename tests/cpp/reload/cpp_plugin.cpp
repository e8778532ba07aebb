// A plugin in C++, with a pool whose finalizer is a destructor, and one that has a hook as well.
#include "plugin.h"

#include "common/check.h"

#include <entreg/entreg.hpp>

/// It has external linkage, so that what the header keeps for it could pin the plugin.
struct copied {
    explicit copied(int given) : copies(given) {}
    copied(const copied &other) : copies(other.copies + 1) {}

    int copies;
};

namespace {

constexpr uint32_t copied_tag = 9;

/// Leaves a pool in the host that has this plugin's copy constructor.
void create_copied(const entreg::registry &world, entreg::worker &self) {
    entreg_pool_config config{};
    config.tag = copied_tag;
    const auto things = entreg::pool<copied>::like(world, entreg::pool<copied>(world, config));
    CHECK(things.emplace(self, 0));
}

/// Nothing that runs in the reloaded plugin calls pool::like.
void renew_and_copy(const entreg::registry &world) {
    const auto things = entreg::pool<copied>::wrap(world, entreg_pool_of(world.raw(), copied_tag));
    CHECK_OK(things.set_callbacks());
    const auto kept = entreg::registry::like(world);
    entreg::worker keeper(kept);
    const auto copies =
        entreg::pool<copied>::wrap(kept, entreg_pool_like(kept.raw(), things.raw()));
    const entreg::any_pool chosen[] = {copies};
    CHECK(keeper.copy(world, {chosen}));
    const entreg::section reading(keeper);
    const copied *one = copies.resolve(reading, copies.handle_at(0));
    CHECK(one && one->copies == 1);
}

struct mortal {
    ~mortal() { *finalized += step; }

    int *finalized;
    int step;
};

/// The destructor counts only if this has run before it.
struct priming {
    void finalize(entreg::worker &, entreg::handle<mortal>, mortal &one) const { one.step = step; }

    int step;
} hooks{1};

struct polymorphic {
    virtual void think() {}
};

entreg_pool *create_plain(entreg_registry *host, entreg_worker *caller, int *finalized) {
    const auto world = entreg::registry::wrap(host);
    auto self = entreg::worker::wrap(caller);
    // The default process_key must not keep the plugin from being unloaded.
    CHECK_OK(entreg::pool<polymorphic>(world).destroy());
    const entreg::pool<mortal> mortals(world);
    CHECK(mortals.emplace(self, finalized, 1));
    create_copied(world, self);
    return mortals.raw();
}

entreg_status renew_plain(entreg_registry *host, entreg_pool *pool) {
    const auto world = entreg::registry::wrap(host);
    const entreg_status status = entreg::pool<mortal>::wrap(world, pool).set_callbacks();
    renew_and_copy(world);
    return status;
}

entreg_pool *create_hooked(entreg_registry *host, entreg_worker *caller, int *finalized) {
    const auto world = entreg::registry::wrap(host);
    auto self = entreg::worker::wrap(caller);
    const entreg::pool<mortal> mortals(world, {}, hooks);
    CHECK(mortals.emplace(self, finalized, 0));
    return mortals.raw();
}

entreg_status renew_hooked(entreg_registry *host, entreg_pool *pool) {
    const auto world = entreg::registry::wrap(host);
    return entreg::pool<mortal>::wrap(world, pool).set_callbacks({}, hooks);
}

} // namespace

extern "C" const plugin with_destructor = {create_plain, renew_plain};
extern "C" const plugin with_hooks = {create_hooked, renew_hooked};
