/* The lock-free baseline: a specialised slot map of our own. It has one payload type, checks no
 * arguments, keeps no statistics, and is inlined into the loops that time it.
 *
 * Each slot has a 32-bit generation beside its payload, which is odd while the slot is taken. A
 * handle is the generation above the index. A resolve is one acquire load and a compare, and a kill
 * is one compare-and-swap. The dead of a job are retired together through ck_epoch, and then go on
 * their killer's stack of free slots, newest first.
 *
 * Only its owner pushes on a stack, and a thread pops by taking the whole stack with one exchange.
 * It puts back what is left when its job ends. So there is no ABA problem, and a spawn usually
 * needs no atomic read-modify-write at all. */
#include "by_hand.hpp"
#include "epochs.h"
#include "openers.hpp"

#include <atomic>
#include <cstdlib>
#include <thread>

namespace {

/** Ends a chain of slots. */
constexpr uint32_t NONE = UINT32_MAX;
/** A thread takes this many unused slots at a time. */
constexpr uint32_t FRESH_SLOTS = 64;

struct Slot {
    std::atomic<uint32_t> generation;
    /** The next slot in a chain of dead or free slots. Only the chain's holder touches it. */
    uint32_t next;
    Entity entity;
};

class LockFreeMap;

struct alignas(128) Thread {
    LockFreeMap *map = nullptr;
    epoch_record *record = nullptr;
    /** The free slots that the current job has taken. */
    uint32_t taken = NONE;
    /** The chain of the current job's dead. */
    uint32_t newest_dead = NONE, oldest_dead = NONE;
    /** How many of its chains wait for a grace period. */
    uint32_t retired_chains = 0;
    alignas(128) std::atomic<uint32_t> free_stack{NONE};
};

class LockFreeMap {
public:
    struct Access : BareAccess {
        Slot *slots;
        Thread *thread;
        uint32_t capacity;

        void enter(bool) const { epochs_enter(thread->record); }
        void leave() const { end_job(*thread); }
        void collect() const { epochs_poll(thread->record); }
        void tick() const { collect(); }

        void prefetch(Handle handle) const {
            __builtin_prefetch(slots + static_cast<uint32_t>(handle));
        }
        Entity &entity_of(Handle handle) const {
            return slots[static_cast<uint32_t>(handle)].entity;
        }

        bool holds(Handle handle) const {
            const auto index = static_cast<uint32_t>(handle);
            return index < capacity && slots[index].generation.load(std::memory_order_acquire) ==
                                           static_cast<uint32_t>(handle >> 32);
        }

        template <class Use>
        void visit(Handle handle, Use use) const {
            if (holds(handle)) {
                use(entity_of(handle));
            }
        }

        template <class Use>
        void each(uint32_t part, uint32_t parts, Use use) const {
            const uint32_t extent = thread->map->extent_.load(std::memory_order_relaxed);
            const Slot *end = slots + part_start(extent, part + 1, parts);
            for (Slot *slot = slots + part_start(extent, part, parts); slot != end; slot++) {
                if (slot->generation.load(std::memory_order_acquire) % 2 != 0) {
                    use(slot->entity);
                }
            }
        }

        Handle spawn(const Entity &entity) const {
            uint32_t index = thread->taken;
            if (__builtin_expect(index == NONE, 0)) {
                index = thread->map->take_slots(*thread);
            }
            Slot &slot = slots[index];
            thread->taken = slot.next;
            store_entity(slot.entity, entity);
            const uint32_t generation = slot.generation.load(std::memory_order_relaxed) + 1;
            slot.generation.store(generation, std::memory_order_release);
            return Handle{generation} << 32 | index;
        }

        bool mark_dead(Handle handle) const {
            const auto index = static_cast<uint32_t>(handle);
            auto generation = static_cast<uint32_t>(handle >> 32);
            return index < capacity &&
                   slots[index].generation.compare_exchange_strong(generation, generation + 1);
        }

        void release(Handle handle) const {
            const auto index = static_cast<uint32_t>(handle);
            slots[index].next = thread->newest_dead;
            if (__builtin_expect(slots[index].next == NONE, 0)) {
                thread->oldest_dead = index;
            }
            thread->newest_dead = index;
        }

        bool kill(Handle handle) const {
            /* A slot spans two cache lines, and a spawn will soon write the second too. */
            __builtin_prefetch(std::end(entity_of(handle).rest) - 1, 1);
            const bool won = mark_dead(handle);
            if (won) {
                release(handle);
            }
            return won;
        }
    };

    /** Like entreg's pool, the array takes memory only where it is touched. */
    explicit LockFreeMap(Setting setting)
        : capacity_(static_cast<uint32_t>(capacity_for(setting))),
          slots_(static_cast<Slot *>(calloc(capacity_, sizeof(Slot))), free),
          threads_(setting.threads), epochs_(epochs_create(setting.threads), epochs_destroy) {
        if (!slots_) {
            fail("lockfree: out of memory");
        }
    }

    Access attach(uint32_t number) {
        Thread &thread = threads_[number];
        thread.map = this;
        thread.record = epochs_record(epochs_.get(), number);
        return {{}, slots_.get(), &thread, capacity_};
    }

private:
    static void end_job(Thread &thread) {
        if (thread.taken != NONE) { /* Its stack has been empty since the job took these. */
            thread.free_stack.store(thread.taken, std::memory_order_release);
            thread.taken = NONE;
        }
        if (thread.newest_dead != NONE) {
            epochs_retire(thread.record, push_free, &thread, thread.newest_dead,
                          thread.oldest_dead);
            thread.newest_dead = NONE;
            thread.retired_chains++;
        }
        epochs_leave(thread.record);
    }

    static void push_free(void *context, uint32_t first, uint32_t last) {
        Thread &thread = *static_cast<Thread *>(context);
        thread.retired_chains--;
        uint32_t top = thread.free_stack.load(std::memory_order_relaxed);
        do {
            thread.map->slots_.get()[last].next = top;
        } while (!thread.free_stack.compare_exchange_weak(top, first));
    }

    static uint32_t take_stack(Thread &owner) {
        const bool is_empty = owner.free_stack.load(std::memory_order_relaxed) == NONE;
        return is_empty ? NONE : owner.free_stack.exchange(NONE, std::memory_order_acquire);
    }

    uint32_t steal() {
        uint32_t first = NONE;
        for (size_t at = 0; at < threads_.size() && first == NONE; at++) {
            first = take_stack(threads_[at]);
        }
        return first;
    }

    uint32_t take_fresh() {
        uint32_t first = extent_.load(std::memory_order_relaxed);
        do {
            if (capacity_ - first < FRESH_SLOTS) {
                return NONE;
            }
        } while (!extent_.compare_exchange_weak(first, first + FRESH_SLOTS));
        const uint32_t last = first + FRESH_SLOTS - 1;
        for (uint32_t index = first; index <= last; index++) {
            slots_.get()[index].next = index == last ? NONE : index + 1;
        }
        return first;
    }

    /** Returns a chain of free slots. A thread whose own dead will soon come back prefers unused
     *  slots to another thread's, so that each keeps to its own cache lines. */
    [[gnu::noinline]] uint32_t take_slots(Thread &thread) {
        for (;;) {
            const bool has_dead = thread.newest_dead != NONE || thread.retired_chains != 0;
            uint32_t first = take_stack(thread);
            if (first == NONE && !has_dead) {
                first = steal();
            }
            if (first == NONE) {
                first = take_fresh();
            }
            if (first == NONE) {
                first = steal();
            }
            if (first != NONE) {
                return first;
            }
            end_job(thread);
            epochs_poll(thread.record);
            std::this_thread::yield();
            epochs_enter(thread.record);
        }
    }

    const uint32_t capacity_;
    const std::unique_ptr<Slot, void (*)(void *)> slots_;
    std::vector<Thread> threads_;
    /** It is destroyed first, since its last callbacks use the slots and the threads. */
    const std::unique_ptr<epoch_domain, void (*)(epoch_domain *)> epochs_;
    /** Every slot ever used lies below this. */
    alignas(128) std::atomic<uint32_t> extent_{0};
};

} // namespace

std::unique_ptr<Store> open_lockfree(Setting setting) {
    return open_by_hand<LockFreeMap, Loops>(setting);
}

std::unique_ptr<Store> open_lockfree_batch(Setting setting) {
    return open_by_hand<LockFreeMap, Prefetching>(setting);
}
