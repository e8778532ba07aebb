// Relacy supplies the threads, the search and the memory model. This file gives each word of shared
// memory a shadow in that model, and departs from Relacy's defaults in three ways:
//  - Preemptions and stale loads share one budget, and a load may be two stores old.
//  - A thread is preempted only at a fence or a contended word: one that some execution has seen
//    written by one thread and used by another. All other steps commute. A search that finds a new
//    such word starts again.
//  - A plain store ends a release sequence even on the thread that began it, as in C++20.
#include "checker.h"

#include <algorithm>
#include <array>
#include <bitset>
#include <optional>
#include <utility>

#include <relacy/relacy.hpp>

extern "C" {
void *__real_memcpy(void *to, const void *from, size_t bytes);
void *__real_memmove(void *to, const void *from, size_t bytes);
void *__real_memset(void *to, int byte, size_t bytes);
}

namespace {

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

alignas(4096) std::array<char, shared_bytes> shared; // always has the newest values
std::array<Cell, shared_bytes / cell_bytes> cells;
std::array<Word, cells.size()> words;
std::array<step, most_steps> steps;
uint64_t execution;

struct Search {
    const struct program *program;
    uint32_t depth;
    std::bitset<words.size()> contended, found_contended;
    bool found_more;
    const char *failure;
} search;

struct Progress {
    bool racing; // outside `before` and `after`
    uint32_t surprises;
    uint32_t operations;
    size_t step_count;
    size_t allocated_bytes;
} progress;

// ---- The search ----

class Scheduler : public rl::tree_search_scheduler<
                      Scheduler, rl::tree_search_scheduler_thread_info<MAX_THREADS>, MAX_THREADS> {
public:
    // A spare thread counts as one that was never started, and so adds no schedules.
    Scheduler(rl::test_params &params, shared_context_t &context, rl::thread_id_t /*unstarted*/)
        : tree_search_scheduler(
              params, context,
              static_cast<rl::thread_id_t>(MAX_THREADS - search.program->threads)) {}

    static bool can_switch(thread_info_t & /*thread*/) { return progress.surprises < search.depth; }

    static void on_switch(thread_info_t &thread) {
        progress.surprises += thread.state_ == rl::thread_state_running ? 1 : 0;
    }

    unsigned rand_impl(unsigned choices, rl::sched_type type) {
        const bool spent = type == rl::sched_type_atomic_load && progress.surprises == search.depth;
        return spent ? 0 : tree_search_scheduler::rand_impl(choices, type);
    }

    bool iteration_end_impl() {
        return search.found_more || tree_search_scheduler::iteration_end_impl();
    }

    static double iteration_count_approx() { return 1; }
};

struct Execution : rl::test_suite<Execution, MAX_THREADS> {
    static void before() {
        execution++;
        progress = {};
        search.program->before();
        progress.racing = true;
    }

    static void thread(unsigned number) {
        if (number < search.program->threads) {
            search.program->thread(number);
        }
    }

    static void after() {
        progress.racing = false;
        search.program->after();
    }
};

uint64_t search_once() {
    std::ostream nowhere(nullptr);
    rl::test_params params;
    params.output_stream = params.progress_stream = &nowhere;
    params.execution_depth_limit = most_operations;
    params.search_type = rl::random_scheduler_type; // only for its longer memory of stores
    search.contended = search.found_contended;
    search.found_more = false;
    if (rl::run_test<Execution, Scheduler>(params, nowhere, false) != rl::test_result_success &&
        !search.failure) {
        search.failure = rl::test_result_str(params.test_result);
    }
    return params.stop_iteration;
}

// ---- Plain accesses ----

Thread &this_thread() {
    return *static_cast<Thread *>(rl::ctx().threadx_);
}

uint32_t thread_number() {
    return static_cast<uint32_t>(this_thread().index_);
}

size_t offset_of(const void *address) {
    return reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(shared.data());
}

void record(const step &done) {
    if (progress.step_count == most_steps) {
        fail_execution("a thread does not finish");
    }
    steps[progress.step_count++] = done;
}

[[noreturn]] void report_race(const Cell &cell, uint32_t offset, bool writes, const void *code) {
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

void touch_cells(size_t offset, size_t bytes, bool writes, const void *code) {
    for (size_t at = offset / cell_bytes; at * cell_bytes < offset + bytes; at++) {
        Cell &cell = cells.at(at);
        if (cell.execution != execution) {
            cell.execution = execution;
            cell.clocks.emplace();
        }
        if (!(writes ? cell.clocks->store(this_thread()) : cell.clocks->load(this_thread()))) {
            report_race(cell, static_cast<uint32_t>(at * cell_bytes), writes, code);
        }
        cell.last_code[thread_number()] = code;
        if (writes) { // as when a payload with a link in it is zeroed
            const size_t pair = at - at % 2;
            words[words[pair].bytes > cell_bytes ? pair : at].execution = 0;
        }
    }
}

inline void touch(const void *address, size_t bytes, bool writes, const void *code) {
    if (progress.racing && offset_of(address) < shared_bytes) {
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

    // Lets other threads run, and returns the word's shadow; null while there is only one thread.
    Word *begin(bool writes) const {
        if (++progress.operations == most_operations) {
            fail_execution("a call does not finish");
        }
        return progress.racing ? shadow(writes) : nullptr;
    }

    Word *shadow(bool writes) const {
        if (offset_of(address) >= shared_bytes) {
            fail_execution("an atomic word is outside shared memory");
        }
        const size_t number = offset_of(address) / cell_bytes;
        if (search.contended[number]) {
            rl::ctx().sched();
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
        if (word.written && !search.found_contended[number] && word.users.count() > 1) {
            search.found_contended[number] = search.found_more = true;
        }
        return &word;
    }

    static Base &base() { return this_thread(); }

    void log(const char *action, uint64_t value, bool stale = false) const {
        record({action, order_names[order], code, value, static_cast<uint32_t>(offset_of(address)),
                thread_number(), stale});
    }

    Value load() const {
        // Any other access out there fails, so such a word is a constant.
        Word *word = offset_of(address) < shared_bytes ? begin(false) : nullptr;
        if (!word) {
            return *address;
        }
        const unsigned read = (base().*loads[order])(&*word->stores);
        const bool stale = read != word->stores->current_index_ % rl::atomic_history_size;
        progress.surprises += stale ? 1 : 0;
        log("load", word->values[read], stale);
        return static_cast<Value>(word->values[read]);
    }

    void store(Value value) const {
        if (Word *word = begin(true)) {
            const unsigned written = (base().*stores[order])(&*word->stores);
            std::copy_n(order >= __ATOMIC_RELEASE ? this_thread().acq_rel_order_
                                                  : this_thread().release_fence_order_,
                        MAX_THREADS, word->stores->history_[written].acq_rel_order_);
            word->values[written] = value;
            log("store", value);
        }
        *address = value;
    }

    Value replace(Word *word, const char *action, Value value) const {
        if (word) {
            bool unseen = false;
            word->values[(base().*updates[order])(&*word->stores, unseen)] = value;
            log(action, value);
        }
        return std::exchange(*address, value);
    }

    template <typename Change>
    Value update(const char *action, Change change) const {
        Word *word = begin(true);
        return replace(word, action, change(*address));
    }

    Value compare_and_swap(Value expected, Value desired, int failure_order) const {
        Word *word = begin(true);
        if (*address == expected) {
            return replace(word, "cas", desired);
        }
        if (word) {
            (base().*(failure_order == __ATOMIC_RELAXED
                          ? &Base::atomic_load_relaxed_rmw
                          : &Base::atomic_load_acquire_rmw))(&*word->stores);
            log("failed cas", *address);
        }
        return *address;
    }
};

} // namespace

verdict explore(const program *program, uint32_t depth) {
    search = {program, 0, {}, {}, false, nullptr};
    uint64_t executions = search_once();
    while (!search.failure && (search.found_more || search.depth < depth)) {
        search.depth += search.found_more ? 0 : 1;
        executions = search_once();
    }
    progress.racing = false;
    return {executions, search.depth, search.failure, steps.data(), progress.step_count};
}

void *allocate_shared(size_t bytes, size_t alignment) {
    const size_t start = (progress.allocated_bytes + alignment - 1) / alignment * alignment;
    if (start + bytes > shared_bytes) {
        fail_execution("the scenario needs more shared memory than the checker has");
    }
    progress.allocated_bytes = start + bytes;
    return __real_memset(&shared[start], 0, bytes);
}

uint32_t choose(uint32_t count) {
    const uint32_t choice = rl::rand(count);
    record({"choose", "", __builtin_return_address(0), choice, 0, thread_number(), false});
    return choice;
}

void fail_execution(const char *failure) {
    search.failure = failure;
    rl::ctx().fail_test("", rl::test_result_user_assert_failed, rl::debug_info());
    __builtin_unreachable();
}

// ---- What the compilers call ----

#define CALLER __builtin_return_address(0)

#define PLAIN_ACCESS(name, bytes, writes)                                                          \
    void __tsan_##name##bytes(void *address) {                                                     \
        touch(address, bytes, writes, CALLER);                                                     \
    }

#define PLAIN_ACCESSES(bytes)                                                                      \
    PLAIN_ACCESS(read, bytes, false)                                                               \
    PLAIN_ACCESS(write, bytes, true)                                                               \
    PLAIN_ACCESS(unaligned_read, bytes, false)                                                     \
    PLAIN_ACCESS(unaligned_write, bytes, true)

#define ATOMIC_ACCESSES(bits)                                                                      \
    uint##bits##_t __tsan_atomic##bits##_load(uint##bits##_t *address, unsigned order) {           \
        return Access<uint##bits##_t>{address, order, CALLER}.load();                              \
    }                                                                                              \
    void __tsan_atomic##bits##_store(uint##bits##_t *address, uint##bits##_t value,                \
                                     unsigned order) {                                             \
        Access<uint##bits##_t>{address, order, CALLER}.store(value);                               \
    }                                                                                              \
    uint##bits##_t __tsan_atomic##bits##_compare_exchange_val(                                     \
        uint##bits##_t *address, uint##bits##_t expected, uint##bits##_t desired, unsigned order,  \
        int failure_order) {                                                                       \
        return Access<uint##bits##_t>{address, order, CALLER}.compare_and_swap(expected, desired,  \
                                                                               failure_order);     \
    }                                                                                              \
    bool __tsan_atomic##bits##_compare_exchange_strong(                                            \
        uint##bits##_t *address, uint##bits##_t *expected, uint##bits##_t desired, unsigned order, \
        int failure_order) {                                                                       \
        const auto found = Access<uint##bits##_t>{address, order, CALLER}.compare_and_swap(        \
            *expected, desired, failure_order);                                                    \
        return std::exchange(*expected, found) == found;                                           \
    }

#define UPDATE(bits, name, result)                                                                 \
    uint##bits##_t __tsan_atomic##bits##_##name(uint##bits##_t *address, uint##bits##_t operand,   \
                                                unsigned order) {                                  \
        return Access<uint##bits##_t>{address, order, CALLER}.update(                              \
            #name, [operand]([[maybe_unused]] auto old) { return result; });                       \
    }

#define COPY(prefix, name)                                                                         \
    void *prefix##name(void *to, const void *from, size_t bytes) {                                 \
        touch(from, bytes, false, CALLER);                                                         \
        touch(to, bytes, true, CALLER);                                                            \
        return __real_##name(to, from, bytes);                                                     \
    }

#define BLOCK_ACCESSES(prefix)                                                                     \
    COPY(prefix, memcpy)                                                                           \
    COPY(prefix, memmove)                                                                          \
    void *prefix##memset(void *to, int byte, size_t bytes) {                                       \
        touch(to, bytes, true, CALLER);                                                            \
        return __real_memset(to, byte, bytes);                                                     \
    }

extern "C" {

PLAIN_ACCESSES(1)
PLAIN_ACCESSES(2)
PLAIN_ACCESSES(4)
PLAIN_ACCESSES(8)
PLAIN_ACCESSES(16)

BLOCK_ACCESSES(__wrap_)
BLOCK_ACCESSES(__tsan_)

ATOMIC_ACCESSES(32)
ATOMIC_ACCESSES(64)

UPDATE(32, exchange, operand)
UPDATE(64, exchange, operand)
UPDATE(64, fetch_add, old + operand)
UPDATE(64, fetch_sub, old - operand)
UPDATE(64, fetch_or, old | operand)
UPDATE(64, fetch_and, (old & operand))

void __tsan_read_range(void *address, size_t bytes) {
    touch(address, bytes, false, CALLER);
}

void __tsan_write_range(void *address, size_t bytes) {
    touch(address, bytes, true, CALLER);
}

void __tsan_atomic_thread_fence(unsigned order) {
    constexpr std::array orders = {rl::mo_relaxed, rl::mo_consume, rl::mo_acquire,
                                   rl::mo_release, rl::mo_acq_rel, rl::mo_seq_cst};
    if (progress.racing) {
        rl::atomic_thread_fence(orders[order], rl::debug_info());
        record({"fence", order_names[order], CALLER, 0, 0, thread_number(), false});
    }
}

// The library's notes to ThreadSanitizer must add no ordering here.
void __tsan_acquire(void * /*address*/) {}
void __tsan_release(void * /*address*/) {}

void __tsan_init() {}
void __tsan_func_entry(void * /*caller*/) {}
void __tsan_func_exit() {}
}
