/* The figures of a run: how timings become them, and how they are shown. */
#ifndef BENCH_REPORT_HPP
#define BENCH_REPORT_HPP

#include "common/clock.h"
#include "output.hpp"
#include "peer.hpp"

#include <algorithm>
#include <functional>
#include <optional>

struct Sample {
    uint64_t operations = 0;
    uint64_t ns = 0;
    /** Kills and spawns done meanwhile, where they are not the operations. */
    uint64_t writes = 0;
    /** The part of `ns` that was spent in ticks, where a workload times them. */
    uint64_t tick_ns = 0;

    Sample &operator+=(const Sample &more) {
        operations += more.operations;
        ns += more.ns;
        writes += more.writes;
        tick_ns += more.tick_ns;
        return *this;
    }
};

template <class Work>
Sample timed(uint64_t operations, Work work) {
    const uint64_t start_ns = clock_now_ns();
    work();
    return {operations, clock_now_ns() - start_ns};
}

/** Some work that times itself. */
using Step = std::function<Sample()>;

struct Contestant {
    std::string name;
    /** Takes one turn. */
    Step run;
};

/** What one table is about. */
struct Topic {
    std::string workload;
    Setting setting;

    bool operator==(const Topic &other) const {
        return setting.size == other.setting.size && setting.threads == other.setting.threads &&
               workload == other.workload;
    }
};

struct Figure {
    Topic topic;
    std::string name, metric;
    double value;
};

/** What a ratio of times is taken of. */
enum class Part { WHOLE, TICK };

class Report {
public:
    void add(const Topic &topic, const std::string &name, const char *metric, double value) {
        figures_.push_back({topic, name, metric, value});
    }
    std::optional<double> find(const Topic &topic, const std::string &name,
                               const char *metric) const;
    /** One contestant's time over another's: the median of that ratio in each round. */
    std::optional<double> time_ratio(const Topic &topic, const std::string &name,
                                     const std::string &other, Part part = Part::WHOLE) const;
    /** The thread-safe peers that ran, the fastest first. */
    std::vector<std::string> peers_by_speed(const Topic &topic) const;
    const std::vector<Figure> &figures() const { return figures_; }

    /** Gives each contestant one turn a round, starting one further on each time, and records and
     *  prints the medians. Each "ratio" is of its time to the first contestant's in the same round,
     *  so a slow spell of the machine cancels. A second race on a topic continues its table.
     *  "base" is also compared with "entreg", and each "base-X" with "X". */
    void race(const Topic &topic, const std::vector<Contestant> &contestants, uint32_t rounds);

private:
    /** A contestant's time over that of the first, in each round. */
    struct Rounds {
        Topic topic;
        std::string name;
        std::vector<double> ratios, tick_ratios;
    };

    const Rounds *rounds_of(const Topic &topic, const std::string &name) const;
    void compare_with_base(const Topic &topic, const std::string &base_name);
    void record(const Topic &topic, const std::string &name, const std::vector<Sample> &samples,
                const std::vector<Sample> &reference);

    std::vector<Figure> figures_;
    std::vector<Rounds> rounds_;
};

/** The value that this share of the values do not exceed. It reorders them. */
template <class Value>
Value quantile(std::vector<Value> &values, double share) {
    const auto rank = static_cast<size_t>(share * static_cast<double>(values.size()));
    const auto at = values.begin() + static_cast<ptrdiff_t>(std::min(rank, values.size() - 1));
    std::nth_element(values.begin(), at, values.end());
    return *at;
}

/** A competitor's name, for a reader who has not seen the benchmark. */
std::string label_of(const std::string &name);
std::string with_commas(uint64_t number);
/** "2 threads", and whether that is oversubscribed. */
std::string describe_threads(uint32_t threads);
/** "65,536 entities, 2 threads", and whether that is oversubscribed. */
std::string describe(Setting setting);
void print_title(const char *workload, const char *about);

void write_csv(const Report &report, const std::string &path);
/** Draws the headline as a bar chart, and rate against threads for each workload and size that ran
 *  on several counts. */
void draw_plots(const Report &report, const std::string &folder);

#endif
