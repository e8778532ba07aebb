/* A generational slot map as engines write it: typed, of fixed capacity, with the generations
 * apart from the payloads, and the last slot freed the first to be reused. Bare, and behind locks.
 */
#include "by_hand.hpp"
#include "openers.hpp"

#include <mutex>
#include <shared_mutex>

namespace {

struct NoLock {
    void lock() {}
    void unlock() {}
    void lock_shared() {}
    void unlock_shared() {}
};

struct Mutex : std::mutex {
    void lock_shared() { lock(); }
    void unlock_shared() { unlock(); }
};

/** A handle is the generation above the index. The generation is odd while the slot is taken. */
template <class CallLock, class JobLock>
class alignas(128) SlotMap {
public:
    struct Access : BareAccess {
        SlotMap *map;
        uint32_t *generations;
        Cell *cells;
        uint32_t capacity;
        bool exclusive;

        void enter(bool changes) {
            exclusive = changes;
            changes ? map->job_lock_.lock() : map->job_lock_.lock_shared();
        }
        void leave() const { exclusive ? map->job_lock_.unlock() : map->job_lock_.unlock_shared(); }

        void prefetch(Handle handle) const {
            __builtin_prefetch(generations + static_cast<uint32_t>(handle));
        }
        Entity &entity_of(Handle handle) const {
            return cells[static_cast<uint32_t>(handle)].entity;
        }

        bool holds(Handle handle) const {
            const auto index = static_cast<uint32_t>(handle);
            return index < capacity && generations[index] == static_cast<uint32_t>(handle >> 32);
        }

        template <class Use>
        void visit(Handle handle, Use use) const {
            map->call_lock_.lock_shared();
            if (holds(handle)) {
                use(entity_of(handle));
            }
            map->call_lock_.unlock_shared();
        }

        template <class Use>
        void each(uint32_t part, uint32_t parts, Use use) const {
            const std::shared_lock<CallLock> guard(map->call_lock_);
            const uint32_t end = part_start(map->extent_, part + 1, parts);
            for (uint32_t index = part_start(map->extent_, part, parts); index < end; index++) {
                if (generations[index] % 2 != 0) {
                    use(cells[index].entity);
                }
            }
        }

        Handle spawn(const Entity &entity) const {
            const std::lock_guard<CallLock> guard(map->call_lock_);
            const uint32_t index = map->freed_ != 0 ? map->free_[--map->freed_] : map->extent_++;
            if (index >= capacity) {
                fail("the slot map is full");
            }
            store_entity(cells[index].entity, entity);
            return Handle{++generations[index]} << 32 | index;
        }

        bool mark_dead(Handle handle) const {
            const bool won = holds(handle);
            if (won) {
                generations[static_cast<uint32_t>(handle)]++;
            }
            return won;
        }

        void release(Handle handle) const {
            map->free_[map->freed_++] = static_cast<uint32_t>(handle);
        }

        bool kill(Handle handle) const {
            const std::lock_guard<CallLock> guard(map->call_lock_);
            const bool won = mark_dead(handle);
            if (won) {
                release(handle);
            }
            return won;
        }
    };

    /** Only with a delay does it need room for the dead. */
    explicit SlotMap(Setting setting)
        : generations_(setting.features != 0 ? capacity_for(setting)
                                             : setting.size + 8 * JOB * setting.threads),
          cells_(new Cell[generations_.size()]), free_(new uint32_t[generations_.size()]) {}

    Access attach(uint32_t) {
        const auto capacity = static_cast<uint32_t>(generations_.size());
        return {{}, this, generations_.data(), cells_.get(), capacity, false};
    }

private:
    std::vector<uint32_t> generations_;
    std::unique_ptr<Cell[]> cells_;
    std::unique_ptr<uint32_t[]> free_;
    uint32_t freed_ = 0;
    uint32_t extent_ = 0;
    CallLock call_lock_;
    JobLock job_lock_;
};

} // namespace

std::unique_ptr<Store> open_slot_map(Setting setting) {
    return open_map<SlotMap<NoLock, NoLock>>(setting);
}

std::unique_ptr<Store> open_mutex(Setting setting) {
    return open_map<SlotMap<Mutex, NoLock>>(setting);
}

std::unique_ptr<Store> open_rwlock(Setting setting) {
    return open_map<SlotMap<std::shared_mutex, NoLock>>(setting);
}

std::unique_ptr<Store> open_rwlock_job(Setting setting) {
    return open_by_hand<SlotMap<NoLock, std::shared_mutex>, Loops>(setting);
}

std::unique_ptr<Store> open_rwlock_job_batch(Setting setting) {
    return open_by_hand<SlotMap<NoLock, std::shared_mutex>, Prefetching>(setting);
}
