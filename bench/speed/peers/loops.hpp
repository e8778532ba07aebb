/* The timed loops, the same for every competitor that has a C++ adapter.
 *
 * An adapter is a Map, built from a Setting, whose attach(thread) gives an Access: a few words,
 * which each loop copies so that they can live in registers. An Access has
 *     visit(handle, use)       calls use(entity) if the handle resolves
 *     each(part, parts, use)   calls it for every entity of that part
 *     spawn(entity), kill(handle)
 * and those of BareAccess's calls that it needs. */
#ifndef BENCH_LOOPS_HPP
#define BENCH_LOOPS_HPP

#include "../peer.hpp"

struct BareAccess {
    void enter(bool) {}
    void leave() {}
    void collect() {}
    void tick() {}
    void detach() {}
    uint64_t read_journal() { return 0; }
};

/** An array element on a cache line of its own, as entreg's payloads are. */
struct alignas(64) Cell {
    Entity entity;
};

/** The same as `to = from`. Given that, gcc first builds `from` on the stack, and then stalls as it
 *  loads several narrow stores at once. Field by field, it builds the entity in its slot. */
inline void store_entity(Entity &to, const Entity &from) {
    to.mark = from.mark;
    to.x = from.x;
    to.y = from.y;
    to.age = from.age;
#pragma GCC unroll 16
    for (size_t at = 0; at < std::size(to.rest); at++) {
        to.rest[at] = from.rest[at];
    }
}

/** Where part `part` of `parts` begins among `count` things. */
inline uint32_t part_start(size_t count, uint32_t part, uint32_t parts) {
    return static_cast<uint32_t>(count * part / parts);
}

/** Hash tables need keys. Each thread counts up from here, so none is shared or used twice. */
inline Handle first_key(uint32_t thread) {
    return thread * UINT64_C(0x100009e3779b1) + 1;
}

[[noreturn, gnu::noinline, gnu::cold]] inline void fail_to_kill() {
    fail("a kill of a living entity failed");
}

/** Sums value(entity) over the handles that resolve. `reader` needs only an Access's visit. */
template <class Reader, class Value>
[[gnu::flatten]] uint64_t sum_over(Reader reader, const Handle *handles, uint32_t count,
                                   Value value) {
    uint64_t sum = 0;
    for (uint32_t at = 0; at < count; at++) {
        reader.visit(handles[at], [&](Entity &entity) { sum += value(entity); });
    }
    return sum;
}

/** The second half of a batch read, which is the same for every competitor. */
inline uint64_t consume(Consumer consumer, void *const *entities, size_t count) {
    return with_consumer(consumer, [&](auto value) {
        uint64_t sum = 0;
        for (size_t at = 0; at < count; at++) {
            sum += value(*static_cast<const Entity *>(entities[at]));
        }
        return sum;
    });
}

template <class Access>
class alignas(128) Loops : public Worker {
public:
    explicit Loops(Access access) : access_(access) {}
    ~Loops() override { access_.detach(); }

    void enter(bool changes) override { access_.enter(changes); }
    void leave() override { access_.leave(); }
    void collect() override { access_.collect(); }
    void tick() override { access_.tick(); }
    uint64_t read_journal() override { return access_.read_journal(); }

    uint64_t read(const Handle *handles, uint32_t count) override {
        return sum_over(access_, handles, count, [](const Entity &entity) { return entity.mark; });
    }

    uint64_t read_batch(Consumer consumer, const Handle *handles, uint32_t count) override {
        return with_consumer(consumer,
                             [&](auto value) { return sum_over(access_, handles, count, value); });
    }

    uint64_t update(const Handle *handles, uint32_t count) override {
        return sum_over(access_, handles, count, [](Entity &entity) {
            entity.age++;
            return entity.mark;
        });
    }

    [[gnu::flatten]] uint64_t iterate(uint32_t part, uint32_t parts) override {
        Access access = access_;
        uint64_t sum = 0;
        access.each(part, parts, [&](const Entity &entity) { sum += entity.mark; });
        return sum;
    }

    [[gnu::flatten]] void spawn(const uint32_t *places, uint32_t count, Handle *out) override {
        Access access = access_;
        for (uint32_t at = 0; at < count; at++) {
            out[at] = access.spawn(entity_at(places[at]));
        }
        access_ = access;
    }

    [[gnu::flatten]] uint32_t kill(const Handle *handles, uint32_t count) override {
        Access access = access_;
        uint32_t won = 0;
        for (uint32_t at = 0; at < count; at++) {
            won += access.kill(handles[at]);
        }
        return won;
    }

    [[gnu::flatten]] uint32_t replace(const Handle *victims, const uint32_t *places, uint32_t count,
                                      Handle *out) override {
        Access access = access_;
        uint32_t won = 0;
        for (uint32_t at = 0; at < count; at++) {
            won += access.kill(victims[at]);
            out[at] = access.spawn(entity_at(places[at]));
        }
        access_ = access;
        return won;
    }

    [[gnu::flatten]] uint32_t churn(Handle *living, Range range, uint32_t count,
                                    uint64_t &random) override {
        Access access = access_;
        uint64_t state = random;
        for (uint32_t left = count; left != 0; left--) {
            Handle &handle = living[pick_place(state, range)];
            if (!access.kill(handle)) {
                fail_to_kill();
            }
            handle = access.spawn(NEWCOMER);
        }
        random = state;
        access_ = access;
        return count;
    }

protected:
    Access access_;
};

/** `Jobs` may replace some of the loops. `options` go to the Map's constructor. */
template <class Map, class Jobs = Loops<typename Map::Access>, class... Options>
std::unique_ptr<Store> open_map(Setting setting, Options... options) {
    struct MapStore final : Store {
        Map map;

        explicit MapStore(Setting given, Options... more) : map(given, more...) {}
        std::unique_ptr<Worker> attach(uint32_t thread) override {
            return std::make_unique<Jobs>(map.attach(thread));
        }
    };
    return std::make_unique<MapStore>(setting, options...);
}

#endif
