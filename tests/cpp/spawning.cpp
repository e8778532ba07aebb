// Payload types, reservations and batches of spawns.
#include "support.hpp"

namespace {

template <class T>
void check_payload_type() {
    const entreg::registry world;
    entreg::worker self(world);
    entreg_pool_config config = with_capacity(2);
    config.holds = true;
    const entreg::pool<T> pool(world, config);
    const auto built = pool.emplace(self).id;
    const entreg::section reading(self);
    const entreg::hold<T> held(reading, pool, built);
    CHECK(held && held->health == 7);
    const auto copied = pool.spawn(self, *held).id;
    int health = 0;
    for (auto [id, member] : pool.all(reading)) {
        health += member.health;
    }
    CHECK(health == 14 && pool.resolve(reading, copied) != pool.resolve(reading, built));
}

void wrapped_pool_may_leave_out_the_padding_of_its_type() {
    struct alignas(16) vector {
        int x, y, z;
    };
    const entreg::registry world;
    entreg::worker self(world);
    entreg_pool_config config = with_capacity(1);
    config.payload_size = 3 * sizeof(int);
    config.payload_align = alignof(vector);
    entreg_pool *existing;
    CHECK_OK(entreg_pool_create(world.raw(), &config, &existing));
    const auto vectors = entreg::pool<vector>::wrap(world, existing);
    const entreg::section reading(self);
    const auto made = vectors.spawn(self, {1, 2, 3});
    CHECK(made && vectors.resolve(reading, made.id)->z == 3);
}

void payloads_may_have_their_own_operators() {
    struct own_allocator {
        static void *operator new(size_t) { std::abort(); }
        static void operator delete(void *) { std::abort(); }
        virtual ~own_allocator() = default;
        int health = 7;
    };
    struct own_placement {
        static void *operator new(size_t, void *) { std::abort(); }
        int health = 7;
    };
    struct never_on_the_heap {
        static void *operator new(size_t) = delete;
        static void operator delete(void *) = delete;
        int health = 7;
    };
    struct no_address {
        void operator&() const = delete;
        int health = 7;
    };
    struct smart_pointer {
        const int *operator&() const { return &other; }
        int health = 7, other = 1, beyond = 2;
    };
    check_payload_type<own_allocator>();
    check_payload_type<own_placement>();
    check_payload_type<never_on_the_heap>();
    check_payload_type<no_address>();
    check_payload_type<smart_pointer>();
    check_payload_type<const no_address>();

    struct aggregate {
        static void *operator new(size_t) = delete;
        int x, y;
    };
    const entreg::registry world;
    entreg::worker self(world);
    CHECK(entreg::pool<aggregate>(world, with_capacity(1)).emplace(self, 1, 2));
}

void object_is_built_in_place_and_destroyed_after_its_readers() {
    struct alignas(256) aligned : counted {
        const aligned *self = this;
    };
    const entreg::registry world;
    entreg::worker self(world);
    const entreg::pool<aligned> pool(world, with_capacity(2));
    const auto id = pool.emplace(self).id;
    CHECK(pool.emplace(self) && !pool.emplace(self) && counted::instances == 2);
    {
        const entreg::section reading(self);
        const aligned *found = pool.resolve(reading, id);
        CHECK(found->self == found && reinterpret_cast<uintptr_t>(found) % 256 == 0);
        CHECK(self.kill(id) && !self.tick(0) && counted::instances == 2);
    }
    CHECK(!self.tick(0) && counted::instances == 1);
}

void constructor_gets_its_own_handle() {
    struct aware {
        entreg::handle<aware> id;
        int health;
    };
    const entreg::registry world;
    entreg::worker self(world);
    const entreg::pool<aware> pool(world, with_capacity(1));
    const auto id = pool.emplace_with_id(self, 9).id;
    const entreg::section reading(self);
    CHECK(id && pool.resolve(reading, id)->id == id && pool.resolve(reading, id)->health == 9);
    const auto refused = pool.emplace_with_id(self, 9);
    CHECK(refused.status == ENTREG_FULL && !refused.id);
}

void reservation_is_hidden_until_it_is_published() {
    const entreg::registry world;
    entreg::worker self(world);
    entreg::worker other(world);
    const entreg::pool<counted> things(world, with_capacity(1));
    auto slot = things.reserve(self);
    CHECK(slot && world.state_of(slot.id()) == ENTREG_STATE_RESERVED);
    CHECK(slot.publish(self) == ENTREG_INVALID && slot.publish_at_tick(self) == ENTREG_INVALID);
    CHECK(slot.emplace(5)->value == 5 && !slot.emplace(6) && !things.is_alive(slot.id()));

    auto refused = things.reserve(self);
    CHECK(!refused && refused.status() == ENTREG_FULL && !refused.id() && !refused.emplace(7));

    CHECK(slot.publish_into(other, 1) == ENTREG_INVALID && slot); // The pool has no zones.
    CHECK(slot.publish(other) == ENTREG_OK && !slot && things.is_alive(slot.id()));
    CHECK(slot.cancel(self) == ENTREG_INVALID && counted::instances == 1);
}

void unpublished_reservation_is_cancelled_once() {
    const entreg::registry world;
    entreg::worker self(world);
    const entreg::pool<counted> things(world, with_capacity(3));
    {
        entreg::reserved_slot<counted> kept;
        const auto never_constructed = things.reserve(self);
        for (int round = 0; round < 5; round++) {
            auto slot = things.reserve(self);
            CHECK(slot.emplace());
            kept = std::move(slot);
            CHECK(kept && counted::instances == 1 && things.stats().reserved == 2);
        }
        auto nobody = entreg::worker::wrap(nullptr);
        CHECK(kept.cancel(nobody) == ENTREG_INVALID && kept && counted::instances == 0);
        CHECK(kept.cancel(self) == ENTREG_OK && !kept);
    }
    CHECK(things.stats().free == 3);
}

void scheduled_reservation_belongs_to_the_tick() {
    const entreg::registry world;
    entreg::worker self(world);
    const entreg::pool<counted> things(world, with_capacity(1));
    const entreg::pool<point> points(world, with_capacity(2));
    entreg::handle<counted> thing;
    {
        auto slot = things.reserve(self);
        thing = slot.id();
        CHECK(slot.emplace() && slot.publish_at_tick(self) == ENTREG_OK);
        CHECK(slot.cancel(self) == ENTREG_INVALID);
    }
    auto early = points.reserve(self), withdrawn = points.reserve(self);
    CHECK(early.emplace() && early.publish_at_tick(self) == ENTREG_OK);
    CHECK(early.publish(self) == ENTREG_OK && points.is_alive(early.id()));
    CHECK(withdrawn.emplace() && withdrawn.publish_at_tick(self) == ENTREG_OK);
    CHECK(withdrawn.cancel(self) == ENTREG_OK && !things.is_alive(thing));
    CHECK(self.tick(0) == ENTREG_OK && things.is_alive(thing) && counted::instances == 1);
    CHECK(!points.is_alive(withdrawn.id()));
}

void chosen_slots_and_handles_are_reserved_only_in_their_own_pool() {
    const entreg::registry server, client;
    entreg::worker host(server), guest(client);
    const entreg::pool<point> points(server, with_capacity(8)), mirror(client, with_capacity(8));
    const entreg::pool<counted> others(client, with_capacity(8));
    auto original = points.reserve_at(host, 5);
    const auto id = original.id();
    CHECK(id.index() == 5 && id.generation() == 1 && id.tag() == 1);
    CHECK(points.reserve_at(host, 5).status() == ENTREG_BUSY);

    const entreg::handle<counted> mistyped{entreg::any_handle(id)};
    CHECK(others.reserve_exact(guest, mistyped).status() == ENTREG_INVALID);
    auto copy = mirror.reserve_exact(guest, id);
    CHECK(copy.emplace(1, 2) && copy.publish(guest) == ENTREG_OK && mirror.is_alive(id));

    const auto next = points.reserve_at(host, 6).id();
    const auto astray = points.reserve_exact(guest, next);
    CHECK(astray.status() == ENTREG_INVALID && !astray.id() && mirror.stats().reserved == 0);
}

void a_mirror_takes_a_handle_again_and_issues_none() {
    const entreg::registry client;
    entreg::worker guest(client);
    entreg_pool_config config = with_capacity(8);
    config.mirror = true;
    const entreg::pool<counted> mirror(client, config);
    CHECK(mirror.emplace(guest).status == ENTREG_INVALID);
    const entreg::handle<counted> id(UINT64_C(3) << 36 | 1);
    for (int stay = 0; stay < 2; stay++) {
        auto slot = mirror.reserve_exact(guest, id);
        CHECK(slot.emplace() && slot.publish(guest) == ENTREG_OK && counted::instances == 1);
        CHECK(guest.kill(id) && guest.tick(0) == ENTREG_OK && counted::instances == 0);
    }
}

void batch_spawns_all_or_none() {
    const entreg::registry world;
    entreg::worker self(world);
    const entreg::pool<point> points(world, with_capacity(4));
    const point values[3] = {{1, 2}, {3, 4}, {5, 6}};
    entreg::handle<point> ids[3];
    CHECK(points.spawn_many(self, values, 3, ids) == ENTREG_OK);
    const entreg::section reading(self);
    CHECK(points.resolve(reading, ids[0])->x == 1 && points.resolve(reading, ids[2])->y == 6);
    CHECK(points.spawn_many(self, values, 3, ids) == ENTREG_FULL && points.stats().alive == 3);
}

#ifdef __cpp_exceptions
void constructor_that_throws_is_not_destroyed_and_frees_the_slot() {
    struct fussy {
        explicit fussy(entreg::handle<fussy>) { throw 1; }
        counted member;
    };
    const entreg::registry world;
    entreg::worker self(world);
    const entreg::pool<fussy> pool(world, with_capacity(1));
    try {
        (void)pool.emplace_with_id(self);
        CHECK(false);
    } catch (int) {
        CHECK(pool.stats().free == 1 && counted::instances == 0);
    }
}
#endif

} // namespace

int main() {
    const std::initializer_list<void (*)()> tests = {
        payloads_may_have_their_own_operators,
        object_is_built_in_place_and_destroyed_after_its_readers,
        constructor_gets_its_own_handle,
        reservation_is_hidden_until_it_is_published,
        unpublished_reservation_is_cancelled_once,
        scheduled_reservation_belongs_to_the_tick,
        chosen_slots_and_handles_are_reserved_only_in_their_own_pool,
        a_mirror_takes_a_handle_again_and_issues_none,
        batch_spawns_all_or_none,
        wrapped_pool_may_leave_out_the_padding_of_its_type,
#ifdef __cpp_exceptions
        constructor_that_throws_is_not_destroyed_and_frees_the_slot,
#endif
    };
    run("spawning", tests);
}
