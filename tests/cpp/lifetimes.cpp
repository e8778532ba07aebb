// Objects that end in an unusual order, are temporary, or have been moved from.
#include "support.hpp"

#include <optional>

namespace {

using wrapped = decltype(entreg::registry::wrap(nullptr));
using things = entreg::pool<counted>;

template <class Registry, class = void>
constexpr bool can_wrap_pool_of = false;
template <class Registry>
constexpr bool
    can_wrap_pool_of<Registry, decltype(void(things::wrap(std::declval<Registry>(), nullptr)))> =
        true;

/// How many of the five calls that keep a registry's address accept this argument.
template <class Registry>
constexpr int takers_of =
    std::is_constructible_v<things, Registry> +
    std::is_constructible_v<things, Registry, entreg_pool_config> +
    std::is_constructible_v<things, Registry, entreg_pool_config, archive &> +
    std::is_constructible_v<entreg::worker, Registry> + can_wrap_pool_of<Registry>;

struct engine {
    operator const entreg::registry &() const;
};
static_assert(takers_of<entreg::registry> == 0 && takers_of<const entreg::registry> == 0);
static_assert(takers_of<entreg::registry &> == 5 && takers_of<const engine &> == 5);
static_assert(takers_of<std::reference_wrapper<const entreg::registry>> == 5);
static_assert(takers_of<wrapped> == 5 && takers_of<wrapped &> == 5);

template <class Call, class Owner>
constexpr bool needs_a_variable(Call, const Owner *) {
    return std::is_invocable_v<Call, Owner &> && !std::is_invocable_v<Call, Owner>;
}
#define NEEDS_A_VARIABLE(Owner, call)                                                              \
    needs_a_variable([](auto &&owner) -> decltype(void(decltype(owner)(owner).call)) {},           \
                     static_cast<const Owner *>(nullptr))

void results_that_would_dangle_need_a_variable() {
    CHECK(NEEDS_A_VARIABLE(entreg::reserved_slot<counted>, emplace()));
    CHECK(NEEDS_A_VARIABLE(entreg::pending_import, entities(things())));
    CHECK(NEEDS_A_VARIABLE(entreg::pool_hold<counted>, resolve({})));
    CHECK(NEEDS_A_VARIABLE(entreg::section, resolve_any({})));
}

entreg_pool_config with_holds() {
    entreg_pool_config config = with_capacity(8);
    config.holds = true;
    config.max_pool_holds = 1;
    return config;
}

/// A world with one thing, a snapshot of that, and room for two workers.
struct scene {
    scene() { size = self->save(bytes, sizeof bytes).size; }

    int misuses = 0;
    const archive hooks{};
    std::optional<entreg::registry> world{counting_misuse(misuses, 2)};
    std::optional<entreg::worker> self{*world};
    const things pool{*world, with_holds(), hooks};
    const entreg::handle<counted> id = pool.emplace(*self, 7).id;
    char bytes[4096];
    size_t size;
    entreg_mapping map[1];
};

void owners_release_after_their_worker_has_gone() {
    for (const bool replaced : {false, true}) {
        scene s;
        std::optional<entreg::worker> loader(*s.world);
        {
            const entreg::hold<counted> held(entreg::section(*loader), s.pool, s.id);
            const entreg::pool_hold<counted> all_held(*loader, s.pool);
            const entreg::pending_import level(*loader, s.bytes, s.size, s.map, 1);
            auto slot = s.pool.reserve(*loader);
            CHECK(held && all_held && level && slot.emplace());
            loader.reset();
            if (replaced) { // No worker is then left to attach.
                CHECK(loader.emplace(*s.world));
            }
            CHECK(s.self->kill(s.id) && s.self->drain() == ENTREG_WAITING && held->value == 7);
        }
        CHECK_OK(s.self->drain());
        const entreg_pool_stats stats = s.pool.stats();
        CHECK(stats.free == 8 && stats.holds == 0 && stats.pool_holds == 0 && stats.held == 0);
        CHECK(counted::instances == 0 && s.misuses == 0);
    }
}

void drain_collects_what_a_payloads_own_hold_kept() {
    scene s;
    const entreg::pool<entreg::hold<counted>> holders(*s.world, with_capacity(1));
    const auto holder = holders.emplace(*s.self, entreg::section(*s.self), s.pool, s.id).id;
    CHECK(s.self->kill(s.id) && s.self->drain() == ENTREG_WAITING);
    CHECK(s.self->kill(holder) && s.self->drain() == ENTREG_OK && counted::instances == 0);
}

void hold_is_dropped_once_however_it_moves() {
    scene s;
    entreg::hold<counted> kept(entreg::section(*s.self), s.pool, s.id);
    for (int round = 0; round < 3; round++) {
        kept = entreg::hold<counted>(entreg::section(*s.self), s.pool, s.id);
    }
    CHECK(s.pool.stats().holds == 1 && kept.id() == s.id && (*kept).value == 7);
    CHECK(s.self->kill(s.id) && !s.self->tick(0) && counted::instances == 1);
    CHECK(entreg::hold(entreg::section(*s.self), s.pool, s.id).status() == ENTREG_STALE);
    kept.drop(*s.self);
    CHECK(!kept && kept.status() == ENTREG_INVALID && s.pool.stats().holds == 0);
}

void wrong_worker_releases_nothing() {
    scene s, other; // Their handles are equal.
    entreg::hold<counted> held(entreg::section(*s.self), s.pool, s.id);
    const entreg::hold<counted> twin(entreg::section(*other.self), other.pool, other.id);
    auto nobody = entreg::worker::wrap(nullptr);
    held.drop(nobody);
    held.drop(*other.self);
    CHECK(held && s.pool.stats().holds == 1 && other.pool.stats().holds == 1);

    auto slot = s.pool.reserve(*s.self);
    const auto twin_slot = other.pool.reserve(*other.self);
    CHECK(slot.cancel(*other.self) == ENTREG_INVALID && slot && other.pool.stats().reserved == 1);
}

void reservation_that_c_has_published_is_left_alone() {
    scene s;
    {
        auto slot = s.pool.reserve(*s.self);
        CHECK(slot.emplace() && entreg_publish(s.self->raw(), slot.id().raw()) == ENTREG_OK);
    }
    CHECK(counted::instances == 2 && s.pool.stats().alive == 2);
}

void scheduled_reservation_is_destroyed_with_its_pool() {
    scene s;
    auto slot = s.pool.reserve(*s.self);
    CHECK(slot.emplace() && slot.publish_at_tick(*s.self) == ENTREG_OK);
    CHECK(things(s.pool).destroy() == ENTREG_OK && counted::instances == 0);
}

void cancel_all_destroys_each_constructed_payload_once() {
    scene s;
    {
        auto constructed = s.pool.reserve(*s.self);
        auto empty = s.pool.reserve(*s.self);
        auto scheduled = s.pool.reserve(*s.self);
        CHECK(constructed.emplace() && scheduled.emplace());
        CHECK(scheduled.publish_at_tick(*s.self) == ENTREG_OK);
        CHECK(s.pool.cancel_all(*s.self) == 2 && counted::instances == 3);
        CHECK(!empty.emplace() && constructed.publish(*s.self) == ENTREG_STALE);
        CHECK(s.self->tick(0) == ENTREG_OK && counted::instances == 2);
    }
    CHECK(counted::instances == 2 && s.pool.stats().alive == 2 && s.pool.stats().waiting == 0);
}

void cancelled_reservation_leaves_its_handles_next_stay_alone() {
    entreg_pool_config config = with_capacity(8);
    config.tag = 1;
    config.mirror = true;
    const entreg::registry world;
    entreg::worker self(world);
    const things mirror(world, config);
    const entreg::handle<counted> id(UINT64_C(5) << 36 | 1);
    auto slot = mirror.reserve_exact(self, id);
    CHECK(slot.emplace(1) && mirror.cancel_all(self) == 1 && self.tick(0) == ENTREG_OK);
    auto next = mirror.reserve_exact(self, id);
    CHECK(next && slot.publish(self) == ENTREG_STALE && slot.publish_at_tick(self) == ENTREG_STALE);
    CHECK(next.emplace(2));
    slot = std::move(next);
    CHECK(counted::instances == 1 && slot.publish(self) == ENTREG_OK);
}

void cancelled_owners_leave_a_replay_alone() {
    const archive hooks{};
    const entreg::registry world(with_lanes(1));
    entreg::worker self(world);
    entreg_pool_config config = with_capacity(64);
    config.parents = true;
    const things pool(world, config, hooks);
    const entreg::lane_scope lane(self, 0);
    const entreg::handle<counted> first = pool.emplace(self, 7).id;
    char bytes[4096];
    const size_t size = self.save(bytes, sizeof bytes).size;
    entreg_mapping lost_map[1];
    entreg_mapping map[1];
    auto lost_slot = pool.reserve(self);
    entreg::pending_import lost(self, bytes, size, lost_map, 1);
    CHECK(pool.cancel_all(self) == 2 && self.restore(bytes, size));

    auto slot = pool.reserve(self);
    entreg::pending_import replayed(self, bytes, size, map, 1);
    CHECK(slot.id() == lost_slot.id() && replayed.remap(first) == lost.remap(first));
    CHECK(!lost_slot.emplace() && lost_slot.set_parent(self, first) == ENTREG_STALE);
    CHECK(lost.publish(self, lost.remap(first)) == ENTREG_STALE);
    for ([[maybe_unused]] const auto thing : lost.entities(pool)) {
        CHECK(false);
    }
    lost_slot = {};
    CHECK(lost.publish_at_tick(self) == ENTREG_OK && lost.cancel(self) == ENTREG_OK);
    lost = {};
    CHECK(pool.stats().reserved == 2 && slot.emplace() && slot.publish_at_tick(self) == ENTREG_OK);

    // What waits for the tick stays its owner's.
    CHECK(replayed.publish_at_tick(self) == ENTREG_OK && pool.cancel_all(self) == 0);
    CHECK(replayed.cancel(self) == ENTREG_OK && pool.stats().reserved == 1);
    CHECK(slot.publish(self) == ENTREG_OK);
}

void worker_stays_attached_until_its_scopes_end() {
    for (const bool section_last : {false, true}) {
        const entreg::registry world(with_lanes(2));
        std::optional<entreg::worker> self(world);
        std::optional<entreg::section> outer(*self), inner(*self);
        std::optional<entreg::lane_scope> lane(std::in_place, *self, 1U);
        self.reset();
        inner.reset();
        section_last ? lane.reset() : outer.reset();
        CHECK(world.stats().workers == 1);
        section_last ? outer.reset() : lane.reset();
        CHECK(world.stats().workers == 0);
    }
}

void sections_end_in_any_order_and_close_lost_ones() {
    const entreg::registry world;
    entreg::worker self(world);
    std::optional<entreg::section> first(self), second(self);
    (void)entreg_enter(self.raw());
    first.reset();
    first.emplace(self);
    second.reset();
    CHECK(world.stats().sections == 1);
    first.reset();
    CHECK(world.stats().sections == 0);

    // An object that a C leave has closed takes no part in a later section.
    const entreg_section outer = entreg_enter(self.raw());
    first.emplace(self);
    entreg_leave(outer);
    CHECK(world.stats().sections == 0);
    second.emplace(self);
    first.reset();
    CHECK(world.stats().sections == 1);
    second.reset();
    CHECK(world.stats().sections == 0);
}

void last_worker_or_hold_destroys_a_registry_that_ended_too_soon() {
    for (int last = 0; last < 3; last++) {
        scene s;
        std::optional<entreg::hold<counted>> held(std::in_place, entreg::section(*s.self), s.pool,
                                                  s.id);
        std::optional<entreg::pool_hold<counted>> all_held(std::in_place, *s.self, s.pool);
        *s.world = entreg::registry();
        for (int step = 1; step <= 3; step++) {
            CHECK(counted::instances == 1);
            const int next = (last + step) % 3;
            next == 0 ? s.self.reset() : next == 1 ? held.reset() : all_held.reset();
        }
        CHECK(counted::instances == 0 && s.misuses == 1);
    }
}

void registry_that_c_still_uses_is_reported_and_kept() {
    scene s;
    entreg_registry *const raw = s.world->raw();
    entreg_worker *attached;
    CHECK_OK(entreg_attach(raw, nullptr, &attached));
    s.self.reset();
    s.world.reset();
    CHECK(s.misuses == 1 && counted::instances == 1);
    CHECK(entreg_detach(attached) == ENTREG_OK && entreg_destroy(raw) == ENTREG_OK);
}

void temporary_wrapped_registry_makes_pools_and_workers() {
    const scene s;
    entreg::worker self(entreg::registry::wrap(s.world->raw()));
    const things plain(entreg::registry::wrap(s.world->raw()), with_capacity(1));
    const things hooked(entreg::registry::wrap(s.world->raw()), with_capacity(1), s.hooks);
    CHECK(things::wrap(entreg::registry::wrap(s.world->raw()), plain.raw()).emplace(self));
    CHECK(hooked.emplace(self) && counted::instances == 3);
    const entreg::registry base = entreg::registry::wrap(s.world->raw());
    CHECK(base.stats().workers == 2);
}

// NOLINTBEGIN(bugprone-use-after-move,clang-analyzer-cplusplus.Move): that is what this tests
template <class Owner>
void check_moves(Owner &first) {
    Owner second(std::move(first));
    CHECK(!first && first.status() == ENTREG_INVALID && second && second.status() == ENTREG_OK);
    first = std::move(second);
    CHECK(!second && second.status() == ENTREG_INVALID && first && first.status() == ENTREG_OK);
}

void moved_from_object_is_invalid() {
    scene s;
    entreg::hold<counted> held(entreg::section(*s.self), s.pool, s.id);
    entreg::pool_hold<counted> all_held(*s.self, s.pool);
    entreg::pending_import level(*s.self, s.bytes, s.size, s.map, 1);
    auto slot = s.pool.reserve(*s.self);
    check_moves(*s.world);
    check_moves(*s.self);
    check_moves(held);
    check_moves(all_held);
    check_moves(level);
    check_moves(slot);
    CHECK(!s.world->problem());

    entreg::registry first;
    const entreg::registry second(std::move(first));
    CHECK(mentions(first.problem(), "moved"));
}
// NOLINTEND(bugprone-use-after-move,clang-analyzer-cplusplus.Move)

} // namespace

int main() {
    const std::initializer_list<void (*)()> tests = {
        results_that_would_dangle_need_a_variable,
        owners_release_after_their_worker_has_gone,
        drain_collects_what_a_payloads_own_hold_kept,
        hold_is_dropped_once_however_it_moves,
        wrong_worker_releases_nothing,
        reservation_that_c_has_published_is_left_alone,
        scheduled_reservation_is_destroyed_with_its_pool,
        cancel_all_destroys_each_constructed_payload_once,
        cancelled_reservation_leaves_its_handles_next_stay_alone,
        cancelled_owners_leave_a_replay_alone,
        worker_stays_attached_until_its_scopes_end,
        sections_end_in_any_order_and_close_lost_ones,
        last_worker_or_hold_destroys_a_registry_that_ended_too_soon,
        registry_that_c_still_uses_is_reported_and_kept,
        temporary_wrapped_registry_makes_pools_and_workers,
        moved_from_object_is_invalid,
    };
    run("lifetimes", tests);
}
