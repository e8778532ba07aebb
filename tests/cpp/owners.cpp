// Making, wrapping and destroying registries, workers and pools.
#include "support.hpp"

namespace {

static_assert(!std::is_constructible_v<entreg::section, entreg::worker>);
static_assert(std::is_trivially_copyable_v<entreg::pool<counted>>);

void refused_pool_says_why() {
    struct alignas(8192) overaligned {};
    struct huge {
        char bytes[(1 << 24) + 1];
    };
    const entreg::registry world;
    entreg_pool_config config = with_capacity(1);
    CHECK(mentions(entreg::pool<overaligned>(world, config).problem(), "payload_align"));
    CHECK(mentions(entreg::pool<huge>(world, config).problem(), "payload_size"));

    config.tag = 5;
    config.payload_align = 3; // overwritten, so not a problem
    config.finalize = [](entreg_worker *, entreg_handle, void *, void *) {};
    CHECK(mentions(entreg::pool<counted>(world, config).problem(), "destructor"));
    const entreg::pool<point> made(world, config);
    CHECK(made && !made.problem());
    CHECK(mentions(entreg::pool<point>(world, config).problem(), "tag"));

    config.tag = 0;
    entreg::pool<point> last = made;
    while (last) {
        last = entreg::pool<point>(world, config);
    }
    CHECK(last.status() == ENTREG_FULL && last.problem());
}

void section_on_a_worker_that_is_not_attached_is_reported() {
    int reports = 0;
    const entreg::registry world(counting_misuse(reports, 1));
    const entreg::registry elsewhere;
    entreg::worker attached(world);
    CHECK(entreg::section(attached).raw().worker && reports == 0);

    entreg::worker refused(world);
    CHECK(!entreg::section(refused).raw().worker && reports == 1);
    entreg::worker moved(std::move(refused));
    CHECK(!entreg::section(moved).raw().worker && reports == 2);
    entreg::worker assigned(elsewhere);
    assigned = entreg::worker(world);
    CHECK(!entreg::section(assigned).raw().worker && reports == 3);
}

void section_on_a_worker_that_is_not_attached_finds_nothing() {
    int reports = 0;
    const entreg::registry world(counting_misuse(reports, 1));
    entreg::worker self(world), refused(world);
    CHECK(refused.status() == ENTREG_FULL);
    entreg_pool_config config = with_capacity(1);
    config.max_loaded_zones = 1;
    const entreg::pool<point> points(world, config);
    const auto id = points.emplace(self).id;
    CHECK(!points.zone_load(1) && !self.move(id, 1) && !self.tick(0));
    entreg::link_to<point> target(id);
    for (entreg::worker *reader : {&self, &refused}) {
        const entreg::section reading(*reader);
        const bool finds = reader == &self;
        entreg::handle<point> reached = id;
        CHECK(!points.resolve(reading, id) != finds && !points.view(reading).resolve(id) != finds);
        CHECK(!points.follow(reading, target, &reached) != finds && !reached != finds);
        const entreg::pool_family<point, point> family(points);
        CHECK(!family.follow(reading, target) != finds);
        for (const auto &pass : {points.all(reading), points.zone(reading, 1)}) {
            CHECK((pass.begin() != pass.end()) == finds);
        }
        CHECK((points.groups(reading).begin() != points.groups(reading).end()) == finds);
        CHECK(target.get() == id);
    }
}

void refused_registry_says_why() {
    entreg::registry world(with_lanes(5000));
    CHECK(!world && mentions(world.problem(), "lanes") && world.stats().workers == 0);
    CHECK(!entreg::worker(world) && !entreg::pool<point>(world));
    world = entreg::registry();
    CHECK(world && !world.problem());
}

void pool_is_declared_then_made_then_destroyed() {
    const entreg::registry world;
    entreg::worker self(world);
    entreg::pool<counted> things;
    CHECK(!things && things.status() == ENTREG_INVALID && things.problem() && !things.owns({}));
    CHECK(things.emplace(self).status == ENTREG_INVALID && things.destroy() == ENTREG_INVALID);
    CHECK(things.drain(self) == ENTREG_INVALID && things.stats().free == 0);

    things = entreg::pool<counted>(world, with_capacity(4));
    const auto id = things.emplace(self).id;
    {
        const entreg::section reading(self);
        CHECK(things.destroy() == ENTREG_BUSY && things && things.owns(id));
    }
    CHECK(things.destroy() == ENTREG_OK && !things && things.problem() && counted::instances == 0);
    CHECK(world.state_of(id) == ENTREG_STATE_FOREIGN);
}

void objects_made_in_c_are_used_and_not_released() {
    entreg_registry *world;
    entreg_worker *self;
    entreg_pool *packed, *padded;
    CHECK_OK(entreg_create(nullptr, &world));
    CHECK_OK(entreg_attach(world, nullptr, &self));
    entreg_pool_config config = with_capacity(4);
    config.payload_size = sizeof(point);
    config.payload_align = 64;
    CHECK_OK(entreg_pool_create(world, &config, &padded));
    config.payload_align = alignof(point);
    CHECK_OK(entreg_pool_create(world, &config, &packed));
    {
        const auto owner = entreg::registry::wrap(world);
        auto wrapped = entreg::worker::wrap(self);
        CHECK(owner.status() == ENTREG_OK && !owner.problem() && wrapped.status() == ENTREG_OK);
        CHECK(mentions(entreg::pool<point>::wrap(owner, padded).problem(), "payload_align"));
        CHECK(!entreg::pool<char>::wrap(owner, packed));
        CHECK(!entreg::pool<point>::wrap(owner, nullptr));
        CHECK(!entreg::pool<point>::wrap(entreg::registry::wrap(nullptr), packed));
        const auto points = entreg::pool<point>::wrap(owner, packed);
        CHECK(points && points.status() == ENTREG_OK && !points.problem());
        const auto id = points.spawn(wrapped, {1, 2}).id;
        const entreg::section reading(wrapped);
        CHECK(points.resolve(reading, id)->y == 2 && entreg::worker::wrap(self).kill(id));
        const entreg::worker second(owner);
        CHECK(entreg::registry::wrap(world).stats().workers == 2);
    }
    CHECK_OK(entreg_detach(self));
    CHECK_OK(entreg_destroy(world));
}

void wrapping_null_is_invalid() {
    const auto world = entreg::registry::wrap(nullptr);
    CHECK(!world && world.status() == ENTREG_INVALID && mentions(world.problem(), "null"));
    auto self = entreg::worker::wrap(nullptr);
    CHECK(!self && self.status() == ENTREG_INVALID && self.tick(0) == ENTREG_INVALID);
}

// AddressSanitizer reports a registry that is destroyed twice, or never.
void ownership_moves_with_the_object() {
    const entreg::registry world;
    const entreg::worker self(world);
    {
        auto wrapped = entreg::worker::wrap(self.raw());
        entreg::worker changing(std::move(wrapped));
        changing = entreg::worker(world);
        CHECK(world.stats().workers == 2);
        changing = entreg::worker::wrap(self.raw());
        CHECK(world.stats().workers == 1);
    }
    CHECK(world.stats().workers == 1);

    const entreg::registry unused;
    {
        auto wrapped = entreg::registry::wrap(unused.raw());
        entreg::registry changing(std::move(wrapped));
        changing = entreg::registry();
        changing = entreg::registry::wrap(unused.raw());
    }
    CHECK(entreg::worker(unused));
}

} // namespace

int main() {
    const std::initializer_list<void (*)()> tests = {
        refused_pool_says_why,
        section_on_a_worker_that_is_not_attached_is_reported,
        section_on_a_worker_that_is_not_attached_finds_nothing,
        refused_registry_says_why,
        pool_is_declared_then_made_then_destroyed,
        objects_made_in_c_are_used_and_not_released,
        wrapping_null_is_invalid,
        ownership_moves_with_the_object,
    };
    run("owners", tests);
}
