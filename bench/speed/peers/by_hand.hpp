/* What a user of a slot map would write by hand to match entreg: loops that prefetch, and a
 * finalizer, a delay and a journal. For these, an Access also has
 *     capacity
 *     prefetch(handle)     fetches the slot's generation
 *     holds(handle)        whether the handle resolves
 *     entity_of(handle)    the slot's payload, whether or not it does
 *     mark_dead(handle), release(handle)    the two halves of a kill */
#ifndef BENCH_BY_HAND_HPP
#define BENCH_BY_HAND_HPP

#include "loops.hpp"

#include <array>

template <class Access>
class Prefetching final : public Loops<Access> {
public:
    using Loops<Access>::Loops;

    /** No branch depends on whether a handle is stale, so the cache misses overlap. */
    [[gnu::flatten]] uint64_t read_batch(Consumer consumer, const Handle *handles,
                                         uint32_t count) override {
        const Access access = this->access_;
        for (uint32_t at = 0; at < count && access.capacity > CACHED_SLOTS; at++) {
            access.prefetch(handles[at]);
        }
        void *packed[JOB];
        uint32_t found = 0;
        for (uint32_t at = 0; at < count; at++) {
            packed[found] = &access.entity_of(handles[at]);
            found += access.holds(handles[at]);
        }
        for (uint32_t at = 0; at < found; at++) {
            __builtin_prefetch(packed[at]);
        }
        return consume(consumer, packed, found);
    }

    [[gnu::flatten]] uint32_t churn(Handle *living, Range range, uint32_t count,
                                    uint64_t &random) override {
        const Access access = this->access_;
        uint64_t ahead = random;
        for (uint32_t at = 0; at < count; at++) {
            access.prefetch(living[pick_place(ahead, range)]);
        }
        return Loops<Access>::churn(living, range, count, random);
    }

private:
    /** In a smaller map, a read does better without a pass to fetch the generations. */
    static constexpr uint32_t CACHED_SLOTS = 1 << 19;
};

/** Each thread lists its births and deaths in vectors of its own, which are also the journal. The
 *  tick finalizes and releases the dead of DELAY_FRAMES ago. This is less work than entreg does:
 *  the journal is not sorted, and no job may overlap the tick. */
template <class Map>
class WithFeatures {
    using Bare = typename Map::Access;

    struct alignas(128) Lists {
        Bare owner;
        std::vector<Handle> born, died, last_born;
        std::array<std::vector<Handle>, DELAY_FRAMES> corpses;
    };

public:
    struct Access : Bare {
        WithFeatures *whole;
        Lists *lists;

        Handle spawn(const Entity &entity) const {
            return lists->born.emplace_back(Bare::spawn(entity));
        }

        bool kill(Handle handle) const {
            const bool won = Bare::mark_dead(handle);
            if (won) {
                lists->died.push_back(handle);
            }
            return won;
        }

        void tick() const { whole->tick(); }
        uint64_t read_journal() const { return whole->read_journal(); }
    };

    explicit WithFeatures(Setting setting) : map_(setting), lists_(setting.threads) {}

    Access attach(uint32_t thread) {
        lists_[thread].owner = map_.attach(thread);
        return {lists_[thread].owner, this, &lists_[thread]};
    }

private:
    static void recycle(Bare owner, const std::vector<Handle> &dead) {
        constexpr size_t AHEAD = 8;
        owner.enter(true);
        for (size_t at = 0; at < dead.size(); at++) {
            __builtin_prefetch(&owner.entity_of(dead[at + AHEAD < dead.size() ? at + AHEAD : at]));
            finalize_entity(owner.entity_of(dead[at]));
            owner.release(dead[at]);
        }
        owner.leave();
    }

    void tick() {
        newest_ = (newest_ + 1) % DELAY_FRAMES;
        for (Lists &lists : lists_) {
            recycle(lists.owner, lists.corpses[newest_]);
            lists.corpses[newest_].swap(lists.died);
            lists.died.clear();
            lists.last_born.swap(lists.born);
            lists.born.clear();
        }
    }

    uint64_t read_journal() const {
        uint64_t sum = 0;
        for (const Lists &lists : lists_) {
            const std::vector<Handle> &born = lists.last_born, &died = lists.corpses[newest_];
            sum += sum_of(born.data(), born.size()) - sum_of(died.data(), died.size());
        }
        return sum;
    }

    Map map_;
    std::vector<Lists> lists_;
    uint32_t newest_ = 0;
};

/** Opens a Map with `Jobs` as its loops. It has all three features if the setting has any. */
template <class Map, template <class> class Jobs>
std::unique_ptr<Store> open_by_hand(Setting setting) {
    if (setting.features == 0) {
        return open_map<Map, Jobs<typename Map::Access>>(setting);
    }
    return open_map<WithFeatures<Map>, Jobs<typename WithFeatures<Map>::Access>>(setting);
}

#endif
