/* The parts of a run: the contests of all competitors, and the studies with a shape of their own.
 */
#ifndef BENCH_STUDIES_HPP
#define BENCH_STUDIES_HPP

#include "options.hpp"
#include "report.hpp"

#include <array>

constexpr uint32_t USUAL_SIZE = 65536;

inline std::vector<uint32_t> usual_sizes(const Options &options) {
    return options.sizes_or({USUAL_SIZE, 1000000});
}

inline std::vector<uint32_t> rollback_sizes(const Options &options) {
    return options.sizes_or({100000, 1000000});
}

/** The peaks of the studies of spikes and trims. */
inline std::vector<uint32_t> spike_sizes(const Options &options) {
    return options.sizes_or({2000000});
}

/** Above this size, only two competitors are in memory at a time. */
constexpr uint32_t LARGE_SIZE = 2000000;

/** Installed, and either chosen, or entreg itself, or its base commit. */
inline bool takes_part(const Peer &peer, const Options &options) {
    return peer.open && (&peer == &all_peers().front() || peer.kind == Kind::BASE ||
                         is_chosen(options.peers, peer.name));
}

/** A run leaves out the weaker competitors at some sizes, unless it is asked for them. */
inline bool is_affordable(const Peer &peer, uint32_t size, const Options &options) {
    if (size > LARGE_SIZE) {
        return peer.has(RUNS_LARGE) || !options.peers.empty();
    }
    return peer.has(EVERY_SIZE) || size == USUAL_SIZE || !options.peers.empty() ||
           !options.sizes.empty();
}

/** Whether each thread gets enough entities to work on. If not, it says so. */
bool is_workable(Setting setting);
/** A line with its name and what it is. */
std::string describe(const Peer &peer);

void run_contests(const Options &options, Report &report);

/* The summary of a run, in Markdown. */

/** The tables of the README and of docs/performance.md. */
void print_figures(const Options &options, const Report &report);
/** Every target, with whether it is met. */
void print_targets(const Options &options, const Report &report);

struct Study {
    const char *name;
    const char *about;
    void (*run)(const Study &study, const Options &options, Report &report);
    /* The rest is for a cliff, which is timed at a size and at a tenth of it. */
    uint32_t size = 0;
    /** The most that the one time may be, as a multiple of the other. */
    double most_growth = 15;
    bool counts_entities = true;
};

inline uint32_t cliff_size(const Study &study, const Options &options) {
    return study.counts_entities ? options.sizes_or({study.size}).back() : study.size;
}

using Studier = void(const Study &study, const Options &options, Report &report);
Studier study_memory, study_trim, study_latency, study_idle_tick, study_zones, study_rollback,
    study_children, study_columns, study_spike, study_cliff, study_entities;
template <unsigned FEATURES>
Studier study_resident;

// clang-format off
inline constexpr std::array<Study, 19> STUDIES = {{
    {"memory", "bookkeeping and resident memory, without huge pages", study_memory},
    {"resident", "resident memory after a churn, in bytes an entity", study_resident<0>},
    {"resident-three", "the same after churn-three", study_resident<ALL_THREE>},
    {"resident-everything", "the same after churn-everything", study_resident<EVERYTHING>},
    {"trim", "resident memory after a peak and two trims, and a trim with nothing new", study_trim},
    {"latency", "percentiles of single kills, spawns and ticks", study_latency},
    {"idle", "a tick with nothing to do, by capacity and population", study_idle_tick},
    {"zones", "a pass over all zones, and a move, tick included", study_zones},
    {"rollback", "copies, saves, hashes and diffs against a memcpy, per entity", study_rollback},
    {"children", "entreg_children_of for families of 1 to 16", study_children},
    {"columns", "position += velocity through entreg_next_group, per entity", study_columns},
    {"spike", "a pass over 100 survivors of a spike, and a snapshot of 1,000", study_spike},
    {"cliff-hash", "a hash of a pool of which a tenth are newly dead", study_cliff, 1000000},
    {"cliff-save", "a save of that pool", study_cliff, 1000000},
    {"cliff-spawn", "the slowest spawn after a trim and a mass death", study_cliff, 1000000, 3},
    {"cliff-attach", "attaching workers", study_cliff, 4000, 15, false},
    {"cliff-pools", "a hash of many pools with 16 entities each", study_cliff, 1000, 15, false},
    {"cliff-import", "an import of a chain of parents", study_cliff, 100000},
    {"cliff-entities", "a save of 20 entities, against a thousandth of the size", study_entities,
     1000000, 2},
}};
// clang-format on

/** A turn repeats a step on one thread. */
inline Contestant contestant(std::string name, const Options &options, Step step) {
    return {std::move(name), [turn_ns = options.turn_ns(), step = std::move(step)] {
                /* The first step brings back what the last contestant pushed out of the caches. It
                 * counts only if it fills the turn alone. */
                const uint64_t start_ns = clock_now_ns();
                const Sample first = step();
                Sample sample;
                while (clock_now_ns() - start_ns < turn_ns) {
                    sample += step();
                }
                return sample.operations != 0 ? sample : first;
            }};
}

#endif
