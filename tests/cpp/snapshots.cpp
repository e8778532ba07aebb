// Snapshot options, upgrades and imports.
#include "support.hpp"

#include <vector>

namespace {

struct follower {
    entreg::handle<counted> leader;
};

entreg_pool_config named(const char *name) {
    entreg_pool_config config = with_capacity(8);
    config.name = name;
    config.parents = true;
    return config;
}

struct game {
    const archive hooks{};
    entreg::registry world;
    entreg::worker self{world};
    entreg::pool<counted> things{world, named("things"), hooks};
    entreg::pool<follower> followers{world, named("followers")};

    std::vector<char> save(const entreg::snapshot_options &options = {}) const {
        std::vector<char> bytes(self.save(nullptr, 0, options).size);
        CHECK(self.save(bytes.data(), bytes.size(), options));
        return bytes;
    }
};

/// Two things, with the values 1 and 2. Each has a follower, which is its child.
std::vector<char> make_level() {
    game editor;
    for (const int value : {1, 2}) {
        const auto leader = editor.things.emplace(editor.self, value).id;
        CHECK_OK(editor.self.set_parent(editor.followers.spawn(editor.self, {leader}).id, leader));
    }
    CHECK_OK(editor.self.tick(0));
    return editor.save();
}

void chosen_pools_are_saved_hashed_and_restored_alone() {
    game g;
    const entreg::any_pool chosen[] = {g.followers};
    const auto kept = g.followers.emplace(g.self).id;
    const uint64_t hash = g.world.hash_pools(chosen), whole = g.world.hash();
    const std::vector<char> bytes = g.save({chosen});
    const auto outside = g.things.emplace(g.self).id;
    CHECK(g.world.hash_pools(chosen) == hash && g.world.hash() != whole);
    CHECK(g.self.kill(kept) && g.world.hash_pools(chosen) != hash);

    // An empty list, whose data is null, does not mean all pools.
    CHECK(g.self.restore(bytes.data(), bytes.size(), {entreg::array_view<entreg::any_pool>()}));
    CHECK(!g.followers.is_alive(kept));
    CHECK(g.self.restore(bytes.data(), bytes.size(), {chosen}));
    CHECK(g.followers.is_alive(kept) && g.things.is_alive(outside));
    CHECK(g.world.hash_pools(chosen) == hash && game().world.hash_pools(chosen) == 0);
}

void refusal_names_the_pool_and_allow_changes_accepts_it() {
    const std::vector<char> bytes = make_level();
    game g;
    CHECK_OK(g.followers.destroy());
    const entreg::snapshot_result refused = g.self.restore(bytes.data(), bytes.size());
    entreg_saved_pool saved[2];
    CHECK(entreg::snapshot_pools(bytes.data(), bytes.size(), saved, 2).count == 2);
    CHECK(!refused && refused.refused_tag == saved[1].tag && mentions(saved[1].name, "followers"));
    const entreg::snapshot_listing cut = entreg::snapshot_pools(bytes.data(), 9, nullptr, 0);
    CHECK(!cut && cut.problem);
    CHECK(entreg::pending_import(g.self, bytes.data(), bytes.size(), nullptr, 0).refused_tag() ==
          saved[1].tag);

    entreg::snapshot_options options;
    options.allow_changes = true;
    CHECK(entreg::pending_import(g.self, bytes.data(), bytes.size(), nullptr, 0, options).count() ==
          2);
    CHECK(g.self.restore(bytes.data(), bytes.size(), options) && counted::instances == 2);
}

void upgrade_constructs_each_payload_once_and_only_from_a_known_version() {
    struct upgrader : archive {
        static bool check_upgrade(uint32_t version, entreg::handle<counted>, const void *,
                                  size_t size) {
            return version == 1 && size == sizeof(point);
        }
        counted upgrade(uint32_t, entreg::handle<counted> id, const void *bytes, size_t size) {
            point old;
            std::memcpy(&old, bytes, size);
            upgraded.push_back(id);
            return counted(old.x + old.y);
        }
        std::vector<entreg::handle<counted>> upgraded;
    };
    for (const uint32_t version : {1U, 3U}) {
        entreg_pool_config config = with_capacity(2);
        config.version = version;
        const entreg::registry old_world;
        entreg::worker writer(old_world);
        const entreg::any_handle id =
            entreg::pool<point>(old_world, config).spawn(writer, {3, 4}).id;
        char bytes[4096];
        const size_t size = writer.save(bytes, sizeof bytes).size;

        upgrader hooks;
        config.version = 2;
        const entreg::registry world;
        entreg::worker self(world);
        const entreg::pool<counted> things(world, config, hooks);
        if (version == 3) {
            CHECK(!self.restore(bytes, size) && hooks.upgraded.empty());
            continue;
        }
        CHECK(self.restore(bytes, size) && hooks.upgraded.size() == 1 && hooks.upgraded[0] == id);
        entreg_mapping map[1];
        CHECK(entreg::pending_import(self, bytes, size, map, 1) && counted::instances == 2);
        CHECK(!self.tick(0) && counted::instances == 1);
        const entreg::section reading(self);
        CHECK(things.resolve(reading, entreg::handle<counted>(id))->value == 7);
    }
}

void import_is_mended_and_published() {
    const std::vector<char> bytes = make_level();
    game g;
    const auto native = g.things.emplace(g.self, 9).id;
    entreg_mapping map[4];
    {
        entreg::pending_import small(g.self, bytes.data(), bytes.size(), map, 3);
        CHECK(small.status() == ENTREG_FULL && small.problem() && small.count() == 4);
        CHECK(small.map().empty() && !small.remap(native) &&
              small.publish(g.self) == ENTREG_INVALID);

        entreg::pending_import level(g.self, bytes.data(), bytes.size(), map, 4);
        CHECK(level && !level.problem() && level.map().size() == 4);
        int sum = 0;
        for (auto [id, one] : level.entities(g.followers)) {
            one.leader = level.remap(one.leader);
            sum += g.things.reserved_payload(one.leader)->value;
            CHECK(!g.followers.is_alive(id));
        }
        CHECK(sum == 3 && !level.remap(entreg::handle<counted>()));
        auto nobody = entreg::worker::wrap(nullptr);
        CHECK(level.publish(nobody) == ENTREG_INVALID && level.publish(g.self) == ENTREG_OK);
    }
    CHECK(!g.self.tick(0) && g.followers.stats().alive == 2 && counted::instances == 3);
    const entreg::section reading(g.self);
    for (auto [id, one] : g.followers.all(reading)) {
        CHECK(reading.parent_of(id) == one.leader && one.leader != native);
    }
}

void import_that_is_not_published_is_finalized_once_by_the_library() {
    const std::vector<char> bytes = make_level();
    game g;
    entreg_mapping map[4];
    entreg::pending_import kept;
    CHECK(!kept && kept.problem());
    {
        entreg::pending_import level(g.self, bytes.data(), bytes.size(), map, 4);
        kept = std::move(level);
    }
    CHECK(kept && g.things.stats().reserved == 2);
    CHECK_OK(kept.publish(g.self, (*kept.entities(g.things).begin()).id));
    kept = {};
    CHECK(g.things.stats().reserved == 0 && g.followers.stats().free == 8 &&
          counted::instances == 2);
    CHECK(!g.self.tick(0) && counted::instances == 1 && g.things.stats().alive == 1);
}

void import_can_leave_some_out_and_wait_for_the_tick() {
    const std::vector<char> bytes = make_level();
    for (const bool withdrawn : {false, true}) {
        game g;
        entreg_mapping map[4];
        {
            entreg::pending_import level(g.self, bytes.data(), bytes.size(), map, 4);
            for (auto [id, thing] : level.entities(g.things)) {
                CHECK(thing.value == 1 || level.cancel(g.self, id) == ENTREG_OK);
            }
            CHECK(level.publish_at_tick(g.self) == ENTREG_OK && g.things.stats().alive == 0);
            CHECK(!withdrawn || level.cancel(g.self) == ENTREG_OK);
        }
        // The child of the cancelled thing dies.
        CHECK(!g.self.tick(0) && counted::instances == !withdrawn);
        CHECK(g.things.stats().alive == !withdrawn && g.followers.stats().alive == !withdrawn);
    }
}

void chosen_entities_are_saved_alone() {
    game g;
    const entreg::handle<counted> ids[] = {g.things.emplace(g.self).id,
                                           g.things.emplace(g.self).id};
    const entreg::any_pool other[] = {g.followers};
    const auto count = [&](const entreg::snapshot_options &options) {
        const std::vector<char> bytes = g.save(options);
        return entreg::pending_import(g.self, bytes.data(), bytes.size(), nullptr, 0).count();
    };
    CHECK(count(entreg::snapshot_options().with_entities(ids, 1)) == 1);
    CHECK(count(entreg::snapshot_options(other).with_entities(ids, 2)) == 0);
    // An empty list, whose data is null, does not mean all entities.
    CHECK(count(entreg::snapshot_options().with_entities<counted>(nullptr, 0)) == 0);
}

void family_is_cloned() {
    game g;
    const auto leader = g.things.emplace(g.self, 7).id;
    for (int left = 3; left != 0; left--) {
        CHECK_OK(g.self.set_parent(g.followers.spawn(g.self, {leader}).id, leader));
    }
    const auto stranger = g.things.emplace(g.self, 8).id;
    CHECK_OK(g.self.tick(0));
    std::vector<entreg_mapping> memory;
    {
        entreg::pending_import twin = entreg::clone(g.self, leader, memory);
        for (auto [id, one] : twin.entities(g.followers)) {
            one.leader = twin.remap(one.leader);
        }
        CHECK(twin.count() == 4 && twin.publish(g.self) == ENTREG_OK && !g.self.tick(0));
        const entreg::section reading(g.self);
        CHECK(g.things.resolve(reading, twin.remap(leader))->value == 7);
        for (auto [id, one] : g.followers.all(reading)) {
            CHECK(reading.parent_of(id) == one.leader);
        }
    }
    CHECK(g.followers.stats().alive == 6 && counted::instances == 3);
    const size_t size = memory.size();
    CHECK(entreg::clone(g.self, leader, memory).status() == ENTREG_FULL && memory.size() == size);
    CHECK(g.self.kill(stranger) &&
          entreg::clone(g.self, stranger, memory).status() == ENTREG_STALE);
    auto nobody = entreg::worker::wrap(nullptr);
    CHECK(mentions(entreg::clone(nobody, leader, memory).problem(), "worker"));
}

} // namespace

int main() {
    const std::initializer_list<void (*)()> tests = {
        chosen_pools_are_saved_hashed_and_restored_alone,
        refusal_names_the_pool_and_allow_changes_accepts_it,
        upgrade_constructs_each_payload_once_and_only_from_a_known_version,
        import_is_mended_and_published,
        import_that_is_not_published_is_finalized_once_by_the_library,
        import_can_leave_some_out_and_wait_for_the_tick,
        chosen_entities_are_saved_alone,
        family_is_cloned,
    };
    run("snapshots", tests);
}
