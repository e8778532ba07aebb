// Zones, recycling, lanes and statistics.
#include "support.hpp"

namespace {

void zones_are_loaded_entered_and_emptied() {
    const entreg::registry world;
    entreg::worker self(world);
    entreg_pool_config config = with_capacity(4);
    config.max_loaded_zones = 1;
    const entreg::pool<point> points(world, config);
    auto slot = points.reserve(self);
    CHECK(slot.emplace(1, 0) && slot.publish_into(self, 7) == ENTREG_OK);
    const auto parked = points.spawn(self, {2, 0}).id;
    CHECK(self.move(parked, 8) == ENTREG_OK && points.zone_load(7) == ENTREG_OK);
    CHECK(points.zone_load(8) == ENTREG_FULL);
    {
        const entreg::section reading(self);
        const entreg::zone_membership where = points.zone_of(reading, parked);
        CHECK(where && where.present == ENTREG_NO_ZONE && where.pending == 8);
        CHECK(points.zone_of(reading, {}).status == ENTREG_STALE);
    }
    CHECK(self.tick(0) == ENTREG_OK && points.zone_count(7) == 1 && points.zone_count(8) == 1);
    uint64_t key = 0;
    CHECK(points.zone_list(&key, 1) == 1 && key == 7);
    {
        const entreg::section reading(self);
        CHECK((*points.zone(reading, 7).begin()).id == slot.id());
    }
    CHECK(points.zone_kill(self, 7) == 1 && points.zone_release(self, 8) == 1);
    CHECK(points.zone_unload(7) == ENTREG_OK && points.zone_list(nullptr, 0) == 0);
    CHECK(self.tick(0) == ENTREG_OK && points.zone_count(8) == 0);
    CHECK(points.is_alive(parked) && !points.is_alive(slot.id()));
}

void reservation_takes_a_parent_and_a_zone() {
    const entreg::registry world;
    entreg::worker self(world);
    entreg_pool_config config = with_capacity(2);
    config.max_loaded_zones = 1;
    config.parents = true;
    const entreg::pool<point> points(world, config);
    const auto ship = points.spawn(self, {}).id;
    {
        auto dropped = points.reserve(self);
        CHECK(dropped.move(self, 3) == ENTREG_OK);
    }
    auto slot = points.reserve(self);
    CHECK(slot.set_parent(self, ship) == ENTREG_OK);
    CHECK(slot.emplace(1, 0) && slot.publish_at_tick(self) == ENTREG_OK);
    CHECK(slot.move(self, 7) == ENTREG_OK);
    CHECK(self.tick(0) == ENTREG_OK && points.zone_count(7) == 1);
    CHECK(self.kill(ship) && self.tick(0) == ENTREG_OK && !points.is_alive(slot.id()));
    CHECK(slot.move(self, 7) == ENTREG_STALE);
    entreg::reserved_slot<point> none;
    CHECK(none.move(self, 7) == ENTREG_INVALID && none.set_parent(self, {}) == ENTREG_INVALID);
}

void advance_and_collect_are_the_halves_of_a_tick() {
    const entreg::registry world;
    entreg::worker self(world);
    const entreg::pool<counted> things(world, with_capacity(3));
    CHECK(things.emplace(self) && things.emplace(self) && things.emplace(self));
    CHECK(things.clear(self) == ENTREG_OK && self.advance(5) == ENTREG_OK);
    CHECK(things.stats().waiting == 3 && counted::instances == 3);
    CHECK(self.collect(1) == 1 && self.collect() == 2 && counted::instances == 0);
    const entreg_stats stats = world.stats();
    CHECK(stats.ticks == 1 && stats.clock_ns == 5 && stats.workers == 1);
}

void drain_ends_the_delays_of_one_pool_or_of_all() {
    const entreg::registry world;
    entreg::worker self(world);
    const entreg::pool<counted> first(world, with_capacity(1)), second(world, with_capacity(1));
    for (const auto &things : {first, second}) {
        things.set_delay(1000);
        CHECK(self.kill(things.emplace(self).id));
    }
    CHECK(self.tick(1) == ENTREG_OK && counted::instances == 2);
    CHECK(first.drain(self) == ENTREG_OK && first.stats().free == 1 && second.stats().corpses == 1);
    CHECK(self.drain() == ENTREG_OK && counted::instances == 0);
}

void quota_sets_a_lanes_stock_and_the_hash_sees_it() {
    const entreg::registry world(with_lanes(2));
    entreg::worker self(world);
    const entreg::pool<point> points(world, with_capacity(32));
    CHECK(self.set_lane(2) == ENTREG_INVALID && self.set_lane(1) == ENTREG_OK && self.lane() == 1);
    CHECK(points.set_quota(1, 3) == ENTREG_OK && self.tick(0) == ENTREG_OK);
    CHECK(points.quota(1) == 3);
    const uint64_t before = world.hash();
    CHECK(points.emplace(self) && points.emplace(self) && points.emplace(self));
    CHECK(points.emplace(self).status == ENTREG_WAITING && world.hash() != before);
}

void tick_budget_spreads_a_mass_death_over_ticks() {
    entreg_config config{};
    config.tick_budget = 4;
    CHECK(mentions(entreg::registry(config).problem(), "tick_budget"));
    config.lanes = 1;
    config.lag_ticks = 2;
    const entreg::registry world(config);
    entreg::worker self(world);
    const entreg::pool<counted> things(world, with_capacity(32));
    CHECK(self.set_lane(0) == ENTREG_OK && things.set_quota(0, 10) == ENTREG_OK);
    CHECK(self.tick(0) == ENTREG_OK);
    while (counted::instances < 10) {
        CHECK(things.emplace(self));
    }
    CHECK(things.clear(self) == ENTREG_OK);
    for (int ticks = 0; counted::instances == 10; ticks++) {
        CHECK(ticks < 5 && self.tick(0) == ENTREG_OK);
    }
    for (const int left : {6, 2, 0}) {
        CHECK(counted::instances == left && !world.validate() && self.tick(0) == ENTREG_OK);
    }
}

void validate_finds_a_stray_write() {
    const entreg::registry world;
    entreg::worker self(world);
    const entreg::pool<point> points(world, with_capacity(4));
    const auto id = points.spawn(self, {}).id;
    CHECK(!world.validate());
    uint32_t &word = entreg_words_of_(points.raw())[entreg_handle_index(id.raw())];
    const uint32_t intact = std::exchange(word, 0);
    CHECK(world.validate() && world.validate() == entreg_validate(world.raw()));
    word = intact;
    CHECK(!world.validate());
}

void lane_scope_restores_the_lane_of_the_interrupted_job() {
    entreg_config config{};
    config.lanes = 4;
    const entreg::registry world(config);
    entreg::worker self(world);
    const entreg::pool<point> points(world);
    {
        const entreg::lane_scope waiting_job(self, 1);
        CHECK(waiting_job && self.lane() == 1);
        {
            const entreg::lane_scope inner_job(self, 3);
            CHECK(inner_job && self.lane() == 3);
        }
        CHECK(self.lane() == 1);
        {
            const entreg::lane_scope no_such_lane(self, 4);
            CHECK(!no_such_lane && no_such_lane.status() == ENTREG_INVALID);
            CHECK(points.spawn(self, {}).status == ENTREG_INVALID);
        }
        CHECK(self.lane() == 1 && points.spawn(self, {}));
    }
    CHECK(self.lane() == ENTREG_NO_LANE);
}

} // namespace

int main() {
    const std::initializer_list<void (*)()> tests = {
        zones_are_loaded_entered_and_emptied,
        reservation_takes_a_parent_and_a_zone,
        advance_and_collect_are_the_halves_of_a_tick,
        drain_ends_the_delays_of_one_pool_or_of_all,
        quota_sets_a_lanes_stock_and_the_hash_sees_it,
        tick_budget_spreads_a_mass_death_over_ticks,
        validate_finds_a_stray_write,
        lane_scope_restores_the_lane_of_the_interrupted_job,
    };
    run("frames", tests);
}
