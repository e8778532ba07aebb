// The checker's view of memory.
//
// Relacy supplies the threads, the search and the memory model. This file gives each word of shared
// memory a shadow in that model, and departs from Relacy's defaults in three ways:
//  - Preemptions and stale loads share one budget, and a load may be two stores old.
//  - A thread is preempted only at a fence or a contended word: one that some execution has seen
//    written by one thread and used by another. All other steps commute. A search that finds a new
//    such word starts again.
//  - A plain store ends a release sequence even on the thread that began it, as in C++20.
//
// Most accesses read memory that no thread changes, and such reads can neither race nor be stale.
// So a cell has no shadow until some execution writes it. That execution is then run again.
#ifndef ENTREG_VERIFY_SHADOW_HPP
#define ENTREG_VERIFY_SHADOW_HPP

#include "checker.h"

#include <algorithm>
#include <array>
#include <bitset>
#include <optional>
#include <utility>

#include <relacy/relacy.hpp>

namespace checker {

constexpr size_t shared_bytes = 256 * 1024;
constexpr size_t cell_bytes = 4; // the grain of the race check
constexpr size_t most_steps = 4096;
constexpr uint32_t most_operations = 100000; // those of `before` and `after` too

using Thread = rl::thread_info<MAX_THREADS>;

// A shadow is made when an execution's threads first touch its memory.
struct Cell {
    uint64_t execution;
    std::optional<rl::var_data_impl<MAX_THREADS>> clocks;
    std::array<const void *, MAX_THREADS> last_code;
};

// An atomic word of 32 or 64 bits has the number of its first cell.
struct Word {
    uint64_t execution;
    size_t bytes;
    std::optional<rl::atomic_data_impl<MAX_THREADS>> stores;
    std::array<uint64_t, rl::atomic_history_size> values;
    std::bitset<MAX_THREADS> users;
    bool written;
};

alignas(4096) inline std::array<char, shared_bytes> shared; // always has the newest values
inline std::array<Cell, shared_bytes / cell_bytes> cells;
inline std::array<Word, cells.size()> words;
inline std::array<step, most_steps> steps;
inline uint64_t execution;

inline struct Search {
    const struct program *program;
    uint32_t depth;
    std::bitset<words.size()> contended, found_contended;
    bool found_more;
    std::array<bool, cells.size()> changing; // written by a racing thread in some execution
    uint64_t repeats;                        // executions that were run again
    const char *failure;
} search;

inline struct Progress {
    bool racing;      // outside `before` and `after`
    bool must_repeat; // it may have missed reads of a cell that it then found to be changing
    uint32_t surprises;
    uint32_t operations;
    size_t step_count;
    size_t allocated_bytes;
} progress;

// ---- Plain accesses ----

inline Thread &this_thread() {
    return *static_cast<Thread *>(rl::ctx().threadx_);
}

inline uint32_t thread_number() {
    return static_cast<uint32_t>(this_thread().index_);
}

inline size_t offset_of(const void *address) {
    return reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(shared.data());
}

inline void record(const step &done) {
    if (progress.step_count == most_steps) {
        fail_execution("a thread does not finish");
    }
    steps[progress.step_count++] = done;
}

[[noreturn]] inline void report_race(const Cell &cell, uint32_t offset, bool writes,
                                     const void *code) {
    for (uint32_t other = 0; other < MAX_THREADS; other++) {
        const rl::timestamp_t known = this_thread().acq_rel_order_[other];
        if (known < cell.clocks->store_acq_rel_timestamp_[other] ||
            (writes && known < cell.clocks->load_acq_rel_timestamp_[other])) {
            record({"earlier use", nullptr, cell.last_code[other], 0, offset, other, false});
        }
    }
    record({writes ? "racing write" : "racing read", nullptr, code, 0, offset, thread_number(),
            false});
    fail_execution("data race");
}

inline void note_change(size_t cell) {
    progress.must_repeat |= !std::exchange(search.changing.at(cell), true);
}

// Whether a racing thread may have written any of these bytes, which begin in shared memory.
[[gnu::always_inline]] inline bool may_change(size_t offset, size_t bytes) {
    const size_t first = offset / cell_bytes;
    const size_t last = (offset + bytes - 1) / cell_bytes;
    return last - first > 1 || last == cells.size() || search.changing[first] ||
           search.changing[last];
}

[[gnu::noinline]] inline void touch_cells(size_t offset, size_t bytes, bool writes,
                                          const void *code) {
    for (size_t at = offset / cell_bytes; at * cell_bytes < offset + bytes; at++) {
        Cell &cell = cells.at(at);
        if (writes) {
            note_change(at);
        } else if (!search.changing[at]) {
            continue;
        }
        if (cell.execution != execution) {
            cell.execution = execution;
            cell.clocks.emplace();
        }
        if (!(writes ? cell.clocks->store(this_thread()) : cell.clocks->load(this_thread()))) {
            report_race(cell, static_cast<uint32_t>(at * cell_bytes), writes, code);
        }
        cell.last_code[thread_number()] = code;
        if (writes) { // as when a payload with a link in it is zeroed
            Word &pair = words[at - at % 2];
            pair.execution = pair.bytes > cell_bytes ? 0 : pair.execution;
            words[at].execution = 0;
        }
    }
}

[[gnu::always_inline]] inline void touch(const void *address, size_t bytes, bool writes,
                                         const void *code) {
    if (progress.racing && offset_of(address) < shared_bytes &&
        (writes || may_change(offset_of(address), bytes))) {
        touch_cells(offset_of(address), bytes, writes, code);
    }
}

// ---- Atomic accesses ----

// The compiler's orders: relaxed, consume, acquire, release, acq_rel, seq_cst.
using Base = rl::thread_info_base;
constexpr std::array order_names = {"relaxed", "consume", "acquire",
                                    "release", "acq_rel", "seq_cst"};
constexpr std::array loads = {&Base::atomic_load_relaxed, &Base::atomic_load_acquire,
                              &Base::atomic_load_acquire, &Base::atomic_load_relaxed,
                              &Base::atomic_load_acquire, &Base::atomic_load_seq_cst};
constexpr std::array stores = {&Base::atomic_store_relaxed, &Base::atomic_store_relaxed,
                               &Base::atomic_store_relaxed, &Base::atomic_store_release,
                               &Base::atomic_store_release, &Base::atomic_store_seq_cst};
constexpr std::array updates = {&Base::atomic_rmw_relaxed, &Base::atomic_rmw_acquire,
                                &Base::atomic_rmw_acquire, &Base::atomic_rmw_release,
                                &Base::atomic_rmw_acq_rel, &Base::atomic_rmw_seq_cst};

template <typename Value>
struct Access {
    Value *address;
    unsigned order;
    const void *code;

    // Lets other threads run, and returns the word's shadow.
    Word &shadow(bool writes) const {
        if (offset_of(address) >= shared_bytes) {
            fail_execution("an atomic word is outside shared memory");
        }
        const size_t number = offset_of(address) / cell_bytes;
        if (search.contended[number] && progress.surprises < search.depth) {
            rl::ctx().sched();
        }
        for (size_t at = 0; writes && at < sizeof(Value) / cell_bytes; at++) {
            note_change(number + at);
        }
        touch_cells(offset_of(address), sizeof(Value), false, code); // it races plain writes
        Word &word = words[number];
        if (word.execution != execution) {
            const unsigned first = base().atomic_init(&word.stores.emplace());
            std::fill_n(word.stores->history_[first].first_seen_order_, MAX_THREADS, SIZE_MAX);
            word.values[first] = *address;
            word.execution = execution;
            word.bytes = sizeof(Value);
            word.users.reset();
            word.written = false;
        }
        word.users.set(thread_number());
        word.written |= writes;
        if (word.written && !search.found_contended[number] &&
            word.users != 1U << thread_number()) {
            search.found_contended[number] = search.found_more = true;
        }
        return word;
    }

    static Base &base() { return this_thread(); }

    void log(const char *action, uint64_t value, bool stale = false) const {
        record({action, order_names[order], code, value, static_cast<uint32_t>(offset_of(address)),
                thread_number(), stale});
    }

    [[gnu::noinline]] Value load() const {
        Word &word = shadow(false);
        const unsigned read = (base().*loads[order])(&*word.stores);
        const bool stale = read != word.stores->current_index_ % rl::atomic_history_size;
        progress.surprises += stale ? 1 : 0;
        log("load", word.values[read], stale);
        return static_cast<Value>(word.values[read]);
    }

    void store(Value value) const {
        Word &word = shadow(true);
        const unsigned written = (base().*stores[order])(&*word.stores);
        std::copy_n(order >= __ATOMIC_RELEASE ? this_thread().acq_rel_order_
                                              : this_thread().release_fence_order_,
                    MAX_THREADS, word.stores->history_[written].acq_rel_order_);
        word.values[written] = value;
        log("store", value);
    }

    void replace(Word &word, const char *action, Value value) const {
        bool unseen = false;
        word.values[(base().*updates[order])(&*word.stores, unseen)] = value;
        log(action, value);
    }

    void fail_to_replace(Word &word, int failure_order) const {
        (base().*(failure_order == __ATOMIC_RELAXED
                      ? &Base::atomic_load_relaxed_rmw
                      : &Base::atomic_load_acquire_rmw))(&*word.stores);
        log("failed cas", *address);
    }
};

// Counts an atomic operation, and says whether other threads may run beside it.
inline bool begin_operation() {
    if (++progress.operations == most_operations) {
        fail_execution("a call does not finish");
    }
    return progress.racing;
}

template <typename Value>
Value load(Value *address, unsigned order, const void *code) {
    // Any other access outside shared memory fails, so such a word is a constant.
    if (offset_of(address) < shared_bytes && begin_operation() &&
        may_change(offset_of(address), sizeof(Value))) {
        return Access<Value>{address, order, code}.load();
    }
    return *address;
}

template <typename Value>
void store(Value *address, Value value, unsigned order, const void *code) {
    if (begin_operation()) {
        Access<Value>{address, order, code}.store(value);
    }
    *address = value;
}

template <typename Value, typename Change>
Value update(const Access<Value> &access, const char *action, Change change) {
    if (begin_operation()) {
        Word &word = access.shadow(true); // Other threads may change the value until this returns.
        access.replace(word, action, change(*access.address));
    }
    return std::exchange(*access.address, change(*access.address));
}

template <typename Value>
Value compare_and_swap(const Access<Value> &access, Value expected, Value desired,
                       int failure_order) {
    if (begin_operation()) {
        Word &word = access.shadow(true);
        if (*access.address == expected) {
            access.replace(word, "cas", desired);
        } else {
            access.fail_to_replace(word, failure_order);
        }
    }
    return *access.address == expected ? std::exchange(*access.address, desired) : *access.address;
}

} // namespace checker

#endif
