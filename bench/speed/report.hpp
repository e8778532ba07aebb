/* The figures of a run: how timings become them, and how they are shown. */
#ifndef BENCH_REPORT_HPP
#define BENCH_REPORT_HPP

#include "peer.hpp"

#include <algorithm>
#include <functional>
#include <optional>

struct Sample {
    uint64_t operations = 0;
    uint64_t ns = 0;
    /** Kills and spawns done meanwhile, where they are not the operations. */
    uint64_t writes = 0;

    Sample &operator+=(const Sample &more) {
        operations += more.operations;
        ns += more.ns;
        writes += more.writes;
        return *this;
    }
};

struct Contestant {
    std::string name;
    /** Takes one turn. */
    std::function<Sample()> run;
};

/** What one table is about. */
struct Topic {
    std::string workload;
    Setting setting;
};

struct Figure {
    Topic topic;
    std::string name, metric;
    double value;
};

class Report {
public:
    void add(const Topic &topic, const std::string &name, const char *metric, double value) {
        figures_.push_back({topic, name, metric, value});
    }
    std::optional<double> find(const Topic &topic, const std::string &name,
                               const char *metric) const;
    const std::vector<Figure> &figures() const { return figures_; }

    /** Gives each contestant one turn a round, starting one further on each time, and records and
     *  prints the medians. Each "ratio" is of its time to the first contestant's in the same round,
     *  so a slow spell of the machine cancels. A second race on a topic continues its table. */
    void race(const Topic &topic, const std::vector<Contestant> &contestants, uint32_t rounds);

private:
    void record(const Topic &topic, const std::string &name, const std::vector<Sample> &samples,
                const std::vector<Sample> &reference);

    std::vector<Figure> figures_;
};

/** The value that this share of the values do not exceed. It reorders them. */
template <class Value>
Value quantile(std::vector<Value> &values, double share) {
    const auto rank = static_cast<size_t>(share * static_cast<double>(values.size()));
    const auto at = values.begin() + static_cast<ptrdiff_t>(std::min(rank, values.size() - 1));
    std::nth_element(values.begin(), at, values.end());
    return *at;
}

std::string with_commas(uint64_t number);
/** "65,536 entities, 2 threads", and whether that is oversubscribed. */
std::string describe(Setting setting);
void print_title(const char *workload, const char *about);

/** Every target, with its measured figure and whether it is met. */
void print_targets(const Report &report);
void write_csv(const Report &report, const std::string &path);
/** One PNG of rate against threads for each workload and size that ran on several counts. */
void draw_plots(const Report &report, const std::string &folder);

#endif
