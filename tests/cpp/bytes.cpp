// Where the bytes of a column or a payload may go, given their type.
#include "support.hpp"

#include <array>
#include <atomic>
#include <chrono>
#include <cstring>
#include <optional>

namespace {

using entreg::detail_::fingerprint;

/// A world with one pool, whose first entity it can save.
template <class T>
struct scene {
    explicit scene(const entreg_pool_config &config = with_capacity(4)) : pool(world, config) {}

    void spawn_and_save() {
        id = pool.emplace(self).id;
        size = self.save(bytes, sizeof bytes).size;
        CHECK(id && size != 0);
    }

    const entreg::registry world;
    entreg::worker self{world};
    const entreg::pool<T> pool;
    entreg::handle<T> id;
    char bytes[4096];
    size_t size = 0;
};

// ---- Columns ----

constexpr entreg::column_layout<int> as_int("health");
constexpr entreg::column_layout<float> as_float("health");

void retyped_column_is_refused_by_a_restore_and_an_import() {
    scene<point> old_game(as_int.added_to(with_capacity(4)));
    old_game.spawn_and_save();
    scene<point> game(as_float.added_to(with_capacity(4)));
    entreg_mapping map[1];
    for (const bool allow_changes : {false, true}) {
        entreg::snapshot_options options;
        options.allow_changes = allow_changes;
        const auto restored = game.self.restore(old_game.bytes, old_game.size, options);
        CHECK(mentions(restored.problem, "column's type") && restored.refused_tag == 1);
        const entreg::pending_import level(game.self, old_game.bytes, old_game.size, map, 1,
                                           options);
        CHECK(mentions(level.problem(), "column's type") && game.pool.stats().free == 4);
    }
}

struct health_in_halves {
    static bool check_upgrade(uint32_t version, entreg::any_handle, const void *, size_t size) {
        return version == 0 && size == sizeof(int);
    }
    static float upgrade(uint32_t, entreg::any_handle id, const void *bytes, size_t size) {
        int old;
        std::memcpy(&old, bytes, size);
        return static_cast<float>(old) / 2 + static_cast<float>(id.index());
    }
};

void retyped_column_is_upgraded_only_under_a_new_version() {
    static constexpr auto patched = as_float.with_version<0, health_in_halves>(1);
    scene<point> old_game(as_int.added_to(with_capacity(4)));
    old_game.spawn_and_save();
    std::get<0>(old_game.pool.columns(as_int))[old_game.id] = 7;
    CHECK(old_game.self.save(old_game.bytes, old_game.size));

    scene<point> game(patched.added_to(with_capacity(4)));
    const auto [health] = game.pool.columns(patched);
    CHECK(game.self.restore(old_game.bytes, old_game.size) && health[old_game.id] == 3.5F);
    entreg_mapping map[1];
    entreg::pending_import level(game.self, old_game.bytes, old_game.size, map, 1);
    const auto imported = level.remap(old_game.id);
    CHECK(imported.index() != 0 && health[imported] == 3.5F + static_cast<float>(imported.index()));
    CHECK(level.publish(game.self) == ENTREG_OK);
    CHECK(game.pool.set_callbacks() == ENTREG_INVALID);
    CHECK(game.pool.set_callbacks(patched.added_to({})) == ENTREG_OK);

    game.spawn_and_save();
    const std::pair<entreg::column_layout<float>, const char *> refusals[] = {
        {as_float.with_version<0>(2), "no upgrade hook"},
        {as_float.with_version<0, health_in_halves>(2), "hook refused"}};
    for (const auto &[layout, phrase] : refusals) {
        scene<point> other(layout.added_to(with_capacity(4)));
        const auto result = other.self.restore(game.bytes, game.size);
        CHECK(mentions(result.problem, phrase) && mentions(result.refused_column, "health"));
        const entreg::pending_import refused(other.self, game.bytes, game.size, map, 1);
        CHECK(mentions(refused.refused_column(), "health"));
        CHECK(mentions(other.self.copy(game.world).refused_column, "health"));
    }
    const auto forgetful = as_float.with_version<0, health_in_halves>(0);
    scene<point> same_version(forgetful.added_to(with_capacity(4)));
    CHECK(
        mentions(same_version.self.restore(old_game.bytes, old_game.size).problem, "new version"));
}

void layout_opens_only_its_own_columns() {
    const entreg::column_layout<int, float> made("health", "speed"), swapped("speed", "health");
    const entreg::column_layout<int, int> retyped("health", "speed");
    const scene<point> s(made.added_to(with_capacity(1)));
    CHECK(std::get<1>(s.pool.columns(made)) && !std::get<0>(s.pool.columns(swapped)));
    CHECK(!std::get<0>(s.pool.columns(retyped)) && !std::get<1>(s.pool.columns(retyped)));
}

void renamed_type_loads_and_so_does_a_column_of_unknown_type() {
    struct health {
        int points;
    };
    const entreg::column_layout<health> renamed("health");
    const entreg_column plain = {"health", sizeof(int), alignof(int), 0, nullptr};
    entreg_pool_config from_c = with_capacity(4);
    from_c.columns = &plain;
    from_c.column_count = 1;

    scene<point> first(as_int.added_to(with_capacity(4))), second(from_c);
    first.spawn_and_save();
    std::get<0>(first.pool.columns(as_int))[first.id] = 100;
    CHECK(second.self.restore(first.bytes, first.self.save(first.bytes, first.size).size));
    CHECK(!std::get<0>(second.pool.columns(entreg::column_layout<double>("health"))));
    CHECK(std::get<0>(second.pool.columns(as_int))[first.id] == 100);
    second.spawn_and_save();
    for (const scene<point> *source : {&first, &second}) {
        scene<point> game(renamed.added_to(with_capacity(4)));
        CHECK(game.self.restore(source->bytes, source->size));
        CHECK(std::get<0>(game.pool.columns(renamed))[first.id].points == 100);
    }
}

/// The same name and size, with other contents.
template <class Field>
struct aggregate {
    char name[300];
    struct {
        std::optional<int> before;
        Field field;
    } inner;
};
template <int Count, class Field>
struct hidden {
    explicit hidden(Field first) : fields{first} {}
    Field fields[Count];
};
template <class Field>
struct without_default {
    hidden<1, int> first;
    Field second;
};
namespace before {
struct mixed {
    int count;
    float weight;
};
struct meters {
    meters();
    float value;
};
} // namespace before
namespace after {
struct mixed {
    float weight;
    int count;
};
struct meters {
    meters();
    int value;
};
struct seconds {
    seconds();
    float value;
};
} // namespace after
enum mood { calm };
struct everything : point {
    bool flag;
    unsigned bits : 3;
    mood feeling;
    union {
        float real;
        int whole;
    };
    entreg::handle<struct never_defined> target;
    std::array<hidden<2, short>, 2> pairs;
    std::chrono::duration<int, std::milli> age;
};

template <class... Types>
void check_all_differ() {
    const uint64_t all[] = {fingerprint<Types>()...};
    for (const uint64_t &one : all) {
        for (const uint64_t &other : all) {
            CHECK(&one == &other || one != other);
        }
    }
}

void types_with_other_contents_have_other_fingerprints() {
    check_all_differ<int, unsigned, float, mood, char[4], bool[4], std::array<short, 2>,
                     std::atomic<int>, std::atomic<float>, aggregate<int>, aggregate<float>,
                     hidden<1, int>, hidden<1, unsigned>, before::mixed, after::mixed,
                     before::meters, after::meters, after::seconds, std::chrono::seconds,
                     std::chrono::milliseconds, uint64_t, entreg::any_handle, point *, int *>();
    CHECK(fingerprint<entreg::handle<point>>() == fingerprint<entreg::handle<counted>>());

    struct one {
        hidden<1, int> first;
        int second;
    };
    CHECK(fingerprint<without_default<int>>() == fingerprint<one>());
    CHECK(fingerprint<without_default<float>>() != fingerprint<one>());
}

// Saved games contain these numbers. Both compilers run this.
void fingerprints_never_change() {
    CHECK(fingerprint<int>() == UINT64_C(0x51f97e31d628b367));
    CHECK(fingerprint<after::seconds>() == UINT64_C(0x3d0fa02497372769));
    CHECK(fingerprint<aggregate<double>>() == UINT64_C(0x9ccb48553ac51cdd));
    CHECK(fingerprint<everything>() == UINT64_C(0xd5ff0701f1df59cf));
}

// ---- Payloads ----

struct looped {
    looped() = default;
    looped(const looped &) {}
    const looped *self = this;
};
struct with_virtual_base : virtual point {};
struct thinker {
    virtual void think() {}
};
struct with_polymorphic_member {
    thinker member;
};

template <class T>
void check_stays_in_its_slot(bool fits_another_pool) {
    scene<T> s, other;
    s.spawn_and_save();
    entreg_mapping map[1];
    CHECK(mentions(entreg::pending_import(s.self, s.bytes, s.size, map, 1).problem(), "hooks"));
    CHECK(s.pool.stats().free == 3 && s.self.kill(s.id));
    CHECK(s.self.restore(s.bytes, s.size) && s.pool.is_alive(s.id));
    CHECK(bool(other.self.restore(s.bytes, s.size)) == fits_another_pool);
}

void bytes_that_may_hold_addresses_are_only_rolled_back() {
    check_stays_in_its_slot<looped>(false);
    check_stays_in_its_slot<with_virtual_base>(false);
    check_stays_in_its_slot<with_polymorphic_member>(false);
    check_stays_in_its_slot<thinker>(true);
}

template <class T>
void check_travels() {
    entreg_pool_config config = with_capacity(4);
    config.self_contained = true;
    scene<T> s(config), other(config);
    s.spawn_and_save();
    entreg_mapping map[1];
    CHECK(other.self.restore(s.bytes, s.size));
    CHECK(entreg::pending_import(other.self, s.bytes, s.size, map, 1));
}

void bytes_that_a_copy_would_keep_go_anywhere() {
    struct with_destructor {
        ~with_destructor() { value = 0; }
        int value = 1;
    };
    check_travels<std::pair<int, float>>();
    check_travels<with_destructor>();
    check_travels<std::atomic<int>>();
}

void hooks_import_a_payload_that_points_into_itself() {
    const struct {
        static size_t save(entreg::handle<looped>, const looped &, void *, size_t) { return 0; }
        static looped load(entreg::handle<looped>, const void *, size_t) { return {}; }
    } hooks;
    const entreg::registry world;
    entreg::worker self(world);
    const entreg::pool<looped> pool(world, with_capacity(2), hooks);
    char bytes[4096];
    entreg_mapping map[1];
    CHECK(pool.emplace(self));
    const entreg::pending_import level(self, bytes, self.save(bytes, sizeof bytes).size, map, 1);
    CHECK(level && level.count() == 1);
    const looped &copy = (*level.entities(pool).begin()).payload;
    CHECK(copy.self == &copy);
}

// No compiler at hand misreads a reused slot without std::launder, so only the choice is checked.
struct constant {
    const int value;
};
static_assert(entreg::detail_::needs_launder<constant>(0));
static_assert(entreg::detail_::needs_launder<with_virtual_base>(0));
static_assert(!entreg::detail_::needs_launder<const point>(0));

} // namespace

int main() {
    const std::initializer_list<void (*)()> tests = {
        retyped_column_is_refused_by_a_restore_and_an_import,
        retyped_column_is_upgraded_only_under_a_new_version,
        layout_opens_only_its_own_columns,
        renamed_type_loads_and_so_does_a_column_of_unknown_type,
        types_with_other_contents_have_other_fingerprints,
        fingerprints_never_change,
        bytes_that_may_hold_addresses_are_only_rolled_back,
        bytes_that_a_copy_would_keep_go_anywhere,
        hooks_import_a_payload_that_points_into_itself,
    };
    run("bytes", tests);
}
