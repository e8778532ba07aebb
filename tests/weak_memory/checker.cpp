// The search over executions, and the entry points that the compilers call for each access.
#include "endings.hpp"
#include "shadow.hpp"

extern "C" {
// The program's static variables, which weak_memory.mk gathers in one section.
extern char __start_program_statics[], __stop_program_statics[];

void *__real_memcpy(void *to, const void *from, size_t bytes);
void *__real_memmove(void *to, const void *from, size_t bytes);
void *__real_memset(void *to, int byte, size_t bytes);
}

using namespace checker;

namespace {

// Shared memory as the program's `set_up` left it.
std::array<char, shared_bytes> initial;
size_t initial_bytes;

constexpr size_t most_static_bytes = 64 * 1024;
Endings<most_static_bytes + shared_bytes> endings;

auto hash_of_state() {
    const auto static_bytes = static_cast<size_t>(__stop_program_statics - __start_program_statics);
    if (static_bytes >= most_static_bytes) {
        fail_execution("the scenarios have more static memory than the checker can hash");
    }
    return endings.hash(0, __start_program_statics, static_bytes) +
           endings.hash(most_static_bytes, shared.data(), progress.allocated_bytes);
}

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
        if (progress.must_repeat && !search.found_more) {
            search.repeats++;
            return false;
        }
        return search.found_more || tree_search_scheduler::iteration_end_impl();
    }

    static double iteration_count_approx() { return 1; }
};

struct Execution : rl::test_suite<Execution, MAX_THREADS> {
    static void before() {
        execution++;
        progress = {};
        if (initial_bytes == 0) {
            search.program->set_up();
            initial_bytes = progress.allocated_bytes;
            __real_memcpy(initial.data(), shared.data(), initial_bytes);
        }
        __real_memcpy(shared.data(), initial.data(), initial_bytes);
        progress.allocated_bytes = initial_bytes;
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
        const auto state = hash_of_state();
        if (!endings.has(state)) {
            const size_t earlier_steps = progress.step_count;
            search.program->after();
            if (progress.step_count == earlier_steps) { // Otherwise it has called `choose`.
                endings.add(state);
            }
        }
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
    search.repeats = 0;
    if (rl::run_test<Execution, Scheduler>(params, nowhere, false) != rl::test_result_success &&
        !search.failure) {
        search.failure = rl::test_result_str(params.test_result);
    }
    return params.stop_iteration - search.repeats;
}

} // namespace

verdict explore(const program *program, uint32_t depth) {
    search = {program, 0, {}, {}, false, {}, 0, nullptr};
    initial_bytes = 0;
    endings.clear();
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
        return load(address, order, CALLER);                                                       \
    }                                                                                              \
    void __tsan_atomic##bits##_store(uint##bits##_t *address, uint##bits##_t value,                \
                                     unsigned order) {                                             \
        store(address, value, order, CALLER);                                                      \
    }                                                                                              \
    uint##bits##_t __tsan_atomic##bits##_compare_exchange_val(                                     \
        uint##bits##_t *address, uint##bits##_t expected, uint##bits##_t desired, unsigned order,  \
        int failure_order) {                                                                       \
        return compare_and_swap({address, order, CALLER}, expected, desired, failure_order);       \
    }                                                                                              \
    bool __tsan_atomic##bits##_compare_exchange_strong(                                            \
        uint##bits##_t *address, uint##bits##_t *expected, uint##bits##_t desired, unsigned order, \
        int failure_order) {                                                                       \
        const auto found =                                                                         \
            compare_and_swap({address, order, CALLER}, *expected, desired, failure_order);         \
        return std::exchange(*expected, found) == found;                                           \
    }

#define UPDATE(bits, name, result)                                                                 \
    uint##bits##_t __tsan_atomic##bits##_##name(uint##bits##_t *address, uint##bits##_t operand,   \
                                                unsigned order) {                                  \
        return update<uint##bits##_t>({address, order, CALLER}, #name,                             \
                                      [operand]([[maybe_unused]] auto old) { return result; });    \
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
