#include "parts.hpp"
#include "passes.hpp"

#ifndef BENCH_COMMIT
#define BENCH_COMMIT ""
#endif

template <class Value, size_t ROWS>
static Value look_up(const std::pair<const char *, Value> (&table)[ROWS], const std::string &name) {
    for (const auto &[known, value] : table) {
        if (name == known) {
            return value;
        }
    }
    fail("the library has no '" + name + "'");
}

static Opener *opener_named(const std::string &name) {
    const std::pair<const char *, Opener *> openers[] = {
        {"entreg", open_entreg},
        {"entreg-c11", open_entreg_c11},
        {"entreg-urcu", open_entreg_urcu},
        {"entreg-huge", open_entreg_huge},
        {"entreg-held", open_entreg_held},
        {"entreg-many", open_entreg_many},
        {"entreg-single", open_entreg_single},
        {"entreg-cpp", open_entreg_cpp},
        {"entreg-typed", open_entreg_typed},
        {"entreg-typed-cpp", open_entreg_typed_cpp},
    };
    return look_up(openers, name);
}

static Step step_named(const std::string &study, uint32_t size) {
    const std::pair<const char *, StepMaker *> makers[] = {
        {"children", list_children},      {"cliff-hash", hash_newly_dead},
        {"cliff-save", save_newly_dead},  {"cliff-spawn", slowest_spawn},
        {"cliff-attach", attach_workers}, {"cliff-pools", hash_pools},
        {"cliff-import", import_chain},
    };
    return look_up(makers, study)(size);
}

static ArrayPass *array_pass(Variant variant) {
    if (const CPasses *passes = c_passes_for(variant)) {
        return passes->sum_array;
    }
    const CppPasses *passes = cpp_passes_for(variant);
    return passes ? passes->sum_array : nullptr;
}

const Library bench_library = {BENCH_COMMIT,   opener_named, array_pass, open_entreg_zones,
                               rollback_steps, idle_ticks,   step_named};
