// Views, batches of reads, links and passes.
#include "support.hpp"

#include <algorithm>

namespace {

template <class Section, class = void>
constexpr bool can_view_with = false;
template <class Section>
constexpr bool can_view_with<
    Section, std::void_t<decltype(entreg::pool<point>().view(std::declval<Section>()))>> = true;
static_assert(can_view_with<entreg::section &> && !can_view_with<entreg::section>);

static_assert(std::is_trivially_copyable_v<entreg::link_to<point>>);
static_assert(!std::is_assignable_v<entreg::link_to<point> &, entreg::handle<point>>);

/// Six points, with x from 0 to 5.
struct scene {
    scene() {
        for (int x = 0; x < 6; x++) {
            ids[x] = points.spawn(self, {x, 0}).id;
        }
    }

    const entreg::registry world;
    entreg::worker self{world};
    const entreg::pool<point> points{world, with_capacity(6)};
    entreg::handle<point> ids[6];
};

template <class T>
void check_view() {
    const entreg::registry world;
    entreg::worker self(world);
    const entreg::pool<T> pool(world, with_capacity(3));
    const entreg::handle<T> ids[] = {pool.emplace(self).id, pool.emplace(self).id,
                                     pool.emplace(self).id};
    const entreg::section reading(self);
    const auto view = pool.view(reading);
    CHECK(self.kill(ids[0]) && self.kill_at_tick(ids[1]) && !view.resolve(ids[0]));
    for (const auto id : {ids[1], ids[2]}) {
        CHECK(view.resolve(id) && view.resolve(id) == pool.resolve(reading, id));
    }
    CHECK(!view.resolve({}) && !view.resolve(entreg::handle<T>(UINT64_MAX)));
}

void view_agrees_with_resolve_for_any_size() {
    struct empty {};
    struct odd {
        char bytes[13];
    };
    struct alignas(128) wide {
        char byte;
    };
    check_view<empty>();
    check_view<odd>();
    check_view<const wide>();
}

void handles_payloads_and_slots_lead_to_each_other() {
    scene s;
    const entreg::section reading(s.self);
    const point *found = s.points.resolve(reading, s.ids[3]);
    const point copy = *found;
    CHECK(s.points.handle_of(found) == s.ids[3] && !s.points.handle_of(&copy));
    CHECK(s.points.handle_at(s.ids[3].index()) == s.ids[3] && !s.points.handle_at(6));
    CHECK(reading.resolve_any(s.ids[3]) == found);
    char sentence[512];
    CHECK(s.world.explain(s.ids[3], sentence, sizeof sentence) && mentions(sentence, "alive"));
}

void dying_entity_resolves_and_then_is_a_corpse() {
    scene s;
    s.points.set_delay(10);
    const entreg::section reading(s.self);
    CHECK(s.self.kill_at_tick(s.ids[4]) && s.points.resolve(reading, s.ids[4]));
    CHECK(!s.points.corpse(reading, s.ids[4]) && s.self.tick(1) == ENTREG_OK);
    CHECK(s.points.corpse(reading, s.ids[4])->x == 4);
}

void hash_spreads_the_handles_of_one_pool() {
    bool seen[256] = {};
    for (entreg_handle slot = 0; slot < 200; slot++) {
        seen[std::hash<entreg::any_handle>()(entreg::any_handle(slot << 10 | 1)) % 256] = true;
    }
    CHECK(std::count(seen, seen + 256, true) > 100);
}

void batches_kill_resolve_and_prune() {
    scene s;
    const entreg::handle<point> victims[] = {s.ids[1], s.ids[1], s.ids[4]};
    uint32_t places[6];
    CHECK(s.self.kill_many(victims, 3, places) == 2 && places[0] == 0 && places[1] == 2);

    const entreg::section reading(s.self);
    point *found[6];
    CHECK(s.points.resolve_many(reading, s.ids, 6, found, places) == 4);
    CHECK(found[1]->x == 2 && places[1] == 2 && found[3]->x == 5);
    CHECK(s.world.prune(s.ids, 6) == 4 && s.points.resolve(reading, s.ids[3])->x == 5);
}

void prune_by_asks_only_about_its_own_pool() {
    scene s;
    const entreg::pool<point> others(s.world, with_capacity(1));
    const auto stranger = s.ids[5] = others.spawn(s.self, {1, 0}).id;
    const entreg::section reading(s.self);
    const auto is_even = [&](entreg::handle<point> id, const point &at) {
        CHECK(s.points.resolve(reading, id) == &at);
        return at.x % 2 == 0;
    };
    CHECK(s.self.kill(s.ids[0]) && s.points.prune_by(reading, s.ids, 6, is_even) == 3);
    CHECK(s.points.resolve(reading, s.ids[1])->x == 4 && s.ids[2] == stranger);
}

void link_is_followed_replaced_and_cleared() {
    scene s;
    const entreg::section reading(s.self);
    entreg::link_to<point> target(s.ids[1]);
    entreg::handle<point> reached;
    CHECK(s.points.follow(reading, target, &reached)->x == 1 && reached == s.ids[1]);
    CHECK(!target.replace(s.ids[0], s.ids[3]) && target.replace(s.ids[1], s.ids[2]));
    CHECK(s.self.kill(s.ids[2]) && target.get() == s.ids[2]);
    CHECK(!s.points.follow(reading, target, &reached) && !reached && !target.get());

    target.set(s.ids[4]);
    CHECK(target.kill(s.self) == s.ids[4] && !target.get() && !s.points.is_alive(s.ids[4]));
    CHECK(!target.kill(s.self) && !entreg::link_to<point>().get());
}

void pass_steps_as_an_input_iterator() {
    scene s;
    const entreg::section reading(s.self);
    const auto two = s.points.range(reading, 2, 4);
    auto at = two.begin();
    CHECK((*at++).id.index() == 2 && (*at).id.index() == 3 && !(at == two.end()));
    CHECK(++at == two.end() && (*two.begin()).id.index() == 2);
    const entreg::pass<point> from_c(entreg_iterate(reading.raw(), s.points.raw(), 5, 6));
    CHECK((*from_c.begin()).id.index() == 5);
}

#ifdef __cpp_lib_ranges
static_assert(std::ranges::input_range<entreg::pass<point>>);
static_assert(std::ranges::view<entreg::pass<const point>>);

void pass_works_with_range_algorithms() {
    scene s;
    const entreg::section reading(s.self);
    const auto is_large = [](entreg::entity<point> found) { return found.payload.x > 3; };
    CHECK(std::ranges::count_if(s.points.all(reading), is_large) == 2);
    CHECK((*std::ranges::find(s.points.all(reading), s.ids[3], &entreg::entity<point>::id))
              .payload.x == 3);
}
#endif

// Before version 16, clang cannot compile the adaptors of libstdc++ for any range.
#if defined(__cpp_lib_ranges) && (!defined(__clang__) || __clang_major__ >= 16)
void pass_works_with_range_adaptors() {
    scene s;
    const entreg::section reading(s.self);
    const auto is_odd = [](entreg::entity<point> found) { return found.payload.x % 2 != 0; };
    const auto x_of = [](entreg::entity<point> found) { return found.payload.x; };
    int sum = 0;
    for (const int x : s.points.all(reading) | std::views::filter(is_odd) |
                           std::views::transform(x_of) | std::views::take(5)) {
        sum += x;
    }
    CHECK(sum == 1 + 3 + 5);
}
#endif

} // namespace

int main() {
    const std::initializer_list<void (*)()> tests = {
        view_agrees_with_resolve_for_any_size,
        handles_payloads_and_slots_lead_to_each_other,
        dying_entity_resolves_and_then_is_a_corpse,
        hash_spreads_the_handles_of_one_pool,
        batches_kill_resolve_and_prune,
        prune_by_asks_only_about_its_own_pool,
        link_is_followed_replaced_and_cleared,
        pass_steps_as_an_input_iterator,
#ifdef __cpp_lib_ranges
        pass_works_with_range_algorithms,
#endif
#if defined(__cpp_lib_ranges) && (!defined(__clang__) || __clang_major__ >= 16)
        pass_works_with_range_adaptors,
#endif
    };
    run("reading", tests);
}
