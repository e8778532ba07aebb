/* What the benchmark sees of one version of entreg.
 *
 * The files of this folder are compiled against the working tree's headers. For a run with BASE
 * they are compiled again against that commit's headers, and linked with its library into one
 * object, whose every symbol then gets the prefix `base_`. So they must compile against each commit
 * since release 1.1.0, and the rest of the benchmark reaches them only through this table. The
 * studies in ../features use the working tree alone. */
#ifndef BENCH_LIBRARY_HPP
#define BENCH_LIBRARY_HPP

#include "../report.hpp"
#include "common/random.h"

constexpr uint32_t ZONE_MEMBERS = 100;

/** Zone keys are scattered, as packed coordinates are. */
inline uint64_t zone_key(uint32_t number) {
    return random_mix(number + 1) >> 1;
}

struct Move {
    Handle handle;
    uint64_t zone;
};

/** Entities in zones. */
class Zones {
public:
    virtual ~Zones() = default;
    virtual Handle spawn(uint32_t place, uint64_t zone) = 0;
    /** Makes one frame's moves, and ticks. */
    virtual void move(const std::vector<Move> &moves) = 0;
    /** The sum, over all zones, of the key times the members' marks. */
    virtual uint64_t pass() = 0;
};

/** Sums the marks of an array. */
using ArrayPass = uint64_t(const Entity *entities, size_t count);

using StepMaker = Step(uint32_t size);

struct Library {
    /** The commit, or "" for the working tree. */
    const char *commit;
    /** The opener of the competitor with this name. */
    Opener *(*opener_named)(const std::string &name);
    /** The array loop from the file of an iteration variant, or NULL if its compiler is missing. */
    ArrayPass *(*array_pass)(Variant variant);
    std::unique_ptr<Zones> (*open_zones)(uint32_t size);
    /** The steps of the study of rollback, which share one world. The first is the unit. */
    std::vector<Contestant> (*rollback_steps)(uint32_t size);
    /** A step that times ticks with nothing to do. */
    Step (*idle_ticks)(uint32_t capacity, uint32_t population);
    /** The step of the study with this name. */
    Step (*step_named)(const std::string &study, uint32_t size);
};

extern "C" {
extern const Library bench_library;
[[gnu::weak]] extern const Library base_bench_library;
/* These come from portable.cpp, in a run with BASE. */
[[gnu::weak]] extern Opener *const portable_bench_portable_opener;
[[gnu::weak]] extern Opener *const base_portable_bench_portable_opener;
}

/** NULL in a run without BASE. */
inline const Library *base_library() {
    return &base_bench_library;
}

#endif
