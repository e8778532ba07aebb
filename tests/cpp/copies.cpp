// Copies of a world whose payloads need their copy constructors, and pools that cannot be copied.
#include "support.hpp"

#include <memory>
#include <vector>

#ifdef __cpp_exceptions
#include <exception>
#include <sys/wait.h>
#include <unistd.h>
#endif

namespace {

using entreg::registry;

struct route {
    explicit route(int first) : stops{first} {}
    route(const route &other) : stops(other.stops) {}

    std::vector<int> stops;
    counted instance;
};
using route_id = entreg::handle<route>;

entreg_pool_config with_quota(entreg_pool_config config) {
    config.lane_quota = 4;
    return config;
}

/// A registry, a worker, and one pool.
template <class T>
struct stage {
    template <class... Hooks>
    explicit stage(entreg_pool_config config, Hooks &...hooks)
        : world(with_lanes(1)), things(world, with_quota(config), hooks...) {
        CHECK(things && self.set_lane(0) == ENTREG_OK);
    }
    explicit stage(const stage *source)
        : world(registry::like(source->world)),
          things(entreg::pool<T>::like(world, source->things)) {
        CHECK(things && self.set_lane(0) == ENTREG_OK);
    }

    template <class... Arguments>
    entreg::handle<T> add(Arguments... arguments) {
        const auto made = things.emplace(self, arguments...);
        CHECK(made);
        return made.id;
    }
    T &at(entreg::handle<T> id) {
        const entreg::section reading(self);
        T *const found = things.resolve(reading, id);
        CHECK(found);
        return *found;
    }

    registry world;
    entreg::worker self{world};
    entreg::pool<T> things;
};

constexpr entreg::column_layout<int> layout("age");

/// Kills a parent, whose child follows, and ends with a death and a birth waiting for the tick.
void play(stage<route> &game, std::vector<route_id> &parents, std::vector<route_id> &children,
          size_t frame) {
    CHECK_OK(game.self.tick(1));
    const auto [age] = game.things.columns(layout);
    {
        const entreg::section reading(game.self);
        for (const auto [id, one] : game.things.all(reading)) {
            one.stops.push_back(++age[id]);
        }
    }
    parents[frame] = game.add(int(frame));
    auto child = game.things.reserve(game.self);
    CHECK(child.emplace(-int(frame)) && child.publish_at_tick(game.self) == ENTREG_OK);
    children[frame] = child.id();
    if (frame >= 1) {
        CHECK_OK(game.self.set_parent(children[frame - 1], parents[frame - 1]));
    }
    if (frame >= 3) {
        CHECK(frame % 2 ? game.self.kill(parents[frame - 3])
                        : game.self.kill_at_tick(parents[frame - 3]));
    }
}

/// All that the payloads and the column hold, corpses included.
std::vector<int> contents(stage<route> &game, const std::vector<route_id> &children,
                          size_t &corpses) {
    std::vector<int> all;
    const auto [age] = game.things.columns(layout);
    const entreg::section reading(game.self);
    for (const auto [id, one] : game.things.all(reading)) {
        all.insert(all.end(), one.stops.begin(), one.stops.end());
        all.push_back(age[id]);
    }
    for (const route_id id : children) {
        if (const route *corpse = game.things.corpse(reading, id)) {
            all.insert(all.end(), corpse->stops.begin(), corpse->stops.end());
            corpses++;
        }
    }
    return all;
}

void a_ring_rolls_back_owning_payloads() {
    constexpr size_t depth = 8, frames = 30;
    entreg_pool_config config = with_capacity(256);
    config.parents = config.journal = true;
    config.reuse_delay_ns = 3;
    stage<route> game(layout.added_to(config));
    std::unique_ptr<stage<route>> ring[depth];
    for (auto &kept : ring) {
        kept = std::make_unique<stage<route>>(&game);
    }
    std::vector<route_id> parents(frames), children(frames);
    size_t corpses = 0;
    for (size_t frame = 0; frame < frames; frame++) {
        CHECK(ring[frame % depth]->self.copy(game.world));
        play(game, parents, children, frame);
        const uint64_t hash = game.world.hash();
        const std::vector<int> expected = contents(game, children, corpses);
        const int instances = counted::instances;

        const size_t first = frame < depth ? 0 : frame + 1 - depth;
        CHECK(game.self.copy(ring[first % depth]->world) && game.world.hash() != hash);
        for (size_t again = first; again <= frame; again++) {
            CHECK(ring[again % depth]->self.copy(game.world));
            play(game, parents, children, again);
        }
        CHECK(game.world.hash() == hash && contents(game, children, corpses) == expected);
        CHECK(counted::instances == instances && !game.world.validate());
    }
    CHECK(corpses > frames);
    CHECK(game.world.state_of(children.back()) == ENTREG_STATE_RESERVED);

    CHECK(ring[0]->self.copy(game.world) && ring[0]->self.tick(1) == ENTREG_OK);
    CHECK(ring[0]->at(children.back()).stops == std::vector<int>{1 - int(frames)});
}

void a_copy_outlives_its_source() {
    entreg_pool_config config = with_capacity(8);
    config.name = "routes";
    auto game = std::make_unique<stage<route>>(config);
    const route_id id = game->add(7);
    stage<route> kept(game.get());
    CHECK(kept.self.copy(game->world));
    game.reset();
    CHECK(kept.at(id).stops[0] == 7 && counted::instances == 1);

    // A registry made like the copy has the copy constructor too.
    const registry third = registry::like(kept.world), fourth = registry::like(kept.world);
    CHECK(entreg::worker(third).copy(kept.world) && entreg::worker(fourth).copy(third));
    CHECK(counted::instances == 3);
}

struct cursor {
    cursor() = default;
    cursor(const cursor &other) : place(cells + (other.place - other.cells)) {}

    int cells[4] = {};
    int *place = cells + 2;
};
struct shape {
    virtual int sides() const { return 0; }
};
struct square : virtual shape {
    virtual ~square() = default;
    int sides() const override { return 4; }

    cursor inside;
};

void addresses_in_payloads_are_mended() {
    stage<square> game(with_capacity(8)), kept(&game);
    const auto id = game.add();
    CHECK(kept.self.copy(game.world));
    square &copied = kept.at(id);
    CHECK(static_cast<shape &>(copied).sides() == 4);
    CHECK(copied.inside.place == copied.inside.cells + 2);
    CHECK(game.self.copy(kept.world) && game.at(id).inside.place == game.at(id).inside.cells + 2);
}

void bytes_that_point_into_a_pool_stay_out_of_its_copy() {
    stage<cursor> game(with_capacity(8)), kept(&game), twin(with_capacity(8));
    const auto id = game.add();
    CHECK(kept.self.copy(game.world) && twin.self.copy(kept.world));
    CHECK(twin.at(id).place == twin.at(id).cells + 2);
    std::vector<char> bytes(kept.self.save(nullptr, 0).size);
    CHECK(kept.self.save(bytes.data(), bytes.size()));
    CHECK(game.self.restore(bytes.data(), bytes.size()).status == ENTREG_INVALID);
    CHECK(kept.self.restore(bytes.data(), bytes.size()));
}

void check_refusal(const registry &source, const char *phrase) {
    const registry kept = registry::like(source);
    const uint64_t hash = kept.hash();
    const auto result = entreg::worker(kept).copy(source);
    CHECK(result.status == ENTREG_INVALID && mentions(result.problem, phrase));
    CHECK(result.refused_tag == 1 && kept.hash() == hash);
}

struct crew {
    std::vector<std::unique_ptr<counted>> members;
};
static_assert(std::is_copy_constructible_v<crew>, "and yet its copy constructor does not compile");

void a_pool_that_is_never_copied_needs_no_copy_constructor() {
    stage<crew> game(with_capacity(8));
    game.at(game.add()).members.push_back(std::make_unique<counted>());
    CHECK_OK(game.things.set_callbacks());
    check_refusal(game.world, "pool<T>::like");

    // The other pools can still be copied, and plain ones need no call of like.
    const entreg::pool<point> points(game.world, with_capacity(8));
    const auto id = points.spawn(game.self, {1, 2}).id;
    const registry kept = registry::like(game.world);
    const entreg::any_pool chosen[] = {entreg_pool_like(kept.raw(), points.raw())};
    CHECK(entreg::worker(kept).copy(game.world, {chosen}));
    CHECK(entreg::pool<point>::like(kept, points).is_alive(id));
}

/// Its implicit copy constructor would lead to a double free.
struct raw_owner {
    ~raw_owner() { delete owned; }

    counted *owned = new counted;
};

template <class T, class... Hooks>
void check_refusal_after_like(const char *phrase, Hooks &...hooks) {
    stage<T> game(with_capacity(8), hooks...), kept(&game);
    game.add();
    check_refusal(kept.world, phrase);
    CHECK(kept.self.copy(game.world).status == ENTREG_INVALID);
    CHECK(game.self.copy(kept.world).status == ENTREG_INVALID && counted::instances == 1);
}

struct borrower {
    std::vector<int> stops{1};
    counted *owned = new counted;
};
struct releasing {
    void finalize(entreg::worker &, entreg::handle<borrower>, borrower &one) { delete one.owned; }
    void copy(int) {} // This is not the hook.
};
struct duplicating : releasing {
    borrower copy(entreg::handle<borrower>, const borrower &one) { return {one.stops}; }
};

void what_would_be_freed_twice_is_refused() {
    releasing hooks;
    check_refusal_after_like<counted>("no copy constructor");
    check_refusal_after_like<raw_owner>("self_contained");
    check_refusal_after_like<borrower>("self_contained", hooks);
}

void a_copy_hook_replaces_the_copy_constructor() {
    duplicating hooks;
    stage<borrower> game(with_capacity(8), hooks), kept(&game);
    const auto id = game.add();
    CHECK(kept.self.copy(game.world) && game.self.copy(kept.world));
    CHECK(kept.at(id).owned != game.at(id).owned && counted::instances == 2);
}

struct tally {
    void finalize(entreg::worker &, route_id, route &) { finalized++; }
    void on_claim(entreg::worker &, route_id, route &one, uint64_t) { claimed += one.stops[0]; }

    int finalized = 0, claimed = 0;
};

void a_copy_shares_its_hooks_until_it_gets_its_own() {
    tally shared, own;
    entreg_pool_config config = with_capacity(8);
    config.self_contained = true;
    stage<route> game(config, shared), kept(&game);
    CHECK_OK(game.self.claim_kill(game.add(5), 1));
    CHECK(kept.self.copy(game.world) && kept.self.tick(0) == ENTREG_OK);
    CHECK(kept.self.copy(game.world) && shared.claimed == 5 && shared.finalized == 1);

    CHECK_OK(kept.things.set_callbacks({}, own));
    CHECK(kept.self.tick(0) == ENTREG_OK && kept.self.copy(game.world));
    CHECK(own.claimed == 5 && own.finalized == 1 && shared.claimed == 5 && shared.finalized == 1);
}

void a_diff_with_a_copy_is_typed() {
    stage<route> game(with_capacity(8)), kept(&game);
    const route_id stays = game.add(1), dies = game.add(2);
    CHECK(kept.self.copy(game.world) && game.self.kill(dies));
    game.at(stays).stops[0] = 4;
    const route_id born = game.add(3);
    int seen = 0;
    for (const auto change : entreg::pool_diff(kept.things, game.things)) {
        seen++;
        if (change.born()) {
            CHECK(change.id == born && change.after->stops[0] == 3);
        } else if (change.died()) {
            CHECK(change.id == dies && change.before->stops[0] == 2);
        } else {
            CHECK(change.id == stays && change.before->stops[0] == 1);
            CHECK(change.after->stops[0] == 4);
        }
    }
    CHECK(seen == 3);
}

void what_is_missing_gives_a_sentence() {
    stage<point> game(with_capacity(8));
    const registry none = registry::like(registry::wrap(nullptr)), empty;
    CHECK(!none && none.status() == ENTREG_INVALID && mentions(none.problem(), "source"));
    CHECK(mentions(game.self.copy(none).problem, "source"));
    const auto missing = entreg::pool<point>::like(empty, game.things);
    CHECK(!missing && mentions(missing.problem(), "no pool"));
    CHECK(!entreg::pool<point>::like(registry::wrap(game.world.raw()), {}));
}

#ifdef __cpp_exceptions
struct thrower {
    thrower() = default;
    thrower(const thrower &) { throw 1; }
};

void an_exception_in_a_copy_constructor_ends_the_program() {
    stage<thrower> game(with_capacity(8)), kept(&game);
    game.add();
    const pid_t child = fork();
    if (child == 0) {
        std::set_terminate([] { _exit(42); });
        try { // Through the C call, since worker::copy is itself noexcept.
            entreg_copy(kept.self.raw(), nullptr, game.world.raw(), nullptr);
        } catch (int) {
            _exit(1);
        }
        _exit(2);
    }
    int status;
    CHECK(child > 0 && waitpid(child, &status, 0) == child);
    CHECK(WIFEXITED(status) && WEXITSTATUS(status) == 42);
}
#endif

} // namespace

int main() {
    run("copies",
        {a_ring_rolls_back_owning_payloads, a_copy_outlives_its_source,
         addresses_in_payloads_are_mended, bytes_that_point_into_a_pool_stay_out_of_its_copy,
         a_pool_that_is_never_copied_needs_no_copy_constructor,
         what_would_be_freed_twice_is_refused, a_copy_hook_replaces_the_copy_constructor,
         a_copy_shares_its_hooks_until_it_gets_its_own, a_diff_with_a_copy_is_typed,
         what_is_missing_gives_a_sentence});
#ifdef __cpp_exceptions
    run("copies that throw", {an_exception_in_a_copy_constructor_ends_the_program});
#endif
}
