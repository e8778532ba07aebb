/* The targets that the library is tuned to. A miss is reported, and is no failure. */
#include "report.hpp"
#include "studies.hpp"

#include <cstdio>

namespace {

using Measured = std::optional<double>;

enum class Bound { AT_MOST, UNDER, AT_LEAST, OVER };

class Targets {
public:
    explicit Targets(const Report &report) : report_(report) {}

    void print() {
        printf("\n==== targets: at 65,536 entities and 1 thread unless stated\n\n");
        reads();
        changes();
        memory();
        features();
        printf("\n%u met, %u missed, %u not measured in this run\n", met_, missed_, unmeasured_);
    }

private:
    static Topic at(const char *workload, uint32_t threads = 1, uint32_t size = USUAL_SIZE) {
        return {workload, {size, threads}};
    }

    /** A contestant's time over that of the first in its race, which is mostly entreg. */
    Measured slower(const Topic &topic, const std::string &name) const {
        return report_.find(topic, name, "ratio");
    }

    /** entreg's time over a contestant's. */
    Measured against(const Topic &topic, const char *name) const {
        const Measured ratio = slower(topic, name);
        return ratio ? Measured(1 / *ratio) : ratio;
    }

    /** The greatest figure of a metric in a workload, at any size. */
    Measured worst(const char *workload, const char *metric) const {
        Measured most;
        for (const Figure &figure : report_.figures()) {
            if (figure.topic.workload == workload && figure.metric == metric) {
                most = std::max(most.value_or(0), figure.value);
            }
        }
        return most;
    }

    void row(const std::string &what, Measured measured, Bound bound, double limit) {
        static const char *const words[] = {"at most", "under", "at least", "over"};
        if (!measured) {
            unmeasured_++;
            return;
        }
        const bool met = bound == Bound::AT_MOST    ? *measured <= limit
                         : bound == Bound::UNDER    ? *measured < limit
                         : bound == Bound::AT_LEAST ? *measured >= limit
                                                    : *measured > limit;
        (met ? met_ : missed_)++;
        printf("  %-72s %6.2f  %8s %-4g  %s\n", what.c_str(), *measured,
               words[static_cast<int>(bound)], limit, met ? "met" : "MISSED");
    }

    /** entreg's rate over that of the best thread-safe peer in any of the topics. */
    void row_against_best(const std::string &what, const std::vector<Topic> &topics, Bound bound,
                          double limit) {
        Measured least;
        std::string best;
        for (const Topic &topic : topics) {
            for (const Peer &peer : all_peers()) {
                const Measured ratio = slower(topic, peer.name);
                if (peer.kind == Kind::PEER && ratio && (!least || *ratio < *least)) {
                    least = ratio;
                    best = peer.name;
                }
            }
        }
        row(what + ": rate / the best peer's (" + best + ")", least, bound, limit);
    }

    void reads() {
        row("resolve: time / the slot map's", against(at("resolve"), "slotmap"), Bound::AT_MOST,
            1.1);
        for (const double limit : {1.2, 1.1}) {
            row("resolve, 25% stale: time / the slot map's", against(at("stale"), "slotmap"),
                Bound::AT_MOST, limit);
        }
        for (const uint32_t size : USUAL_SIZES) {
            std::vector<Topic> topics;
            for (const Figure &figure : report_.figures()) {
                const Topic &topic = figure.topic;
                if (topic.setting.size == size && figure.name == "entreg" &&
                    figure.metric == "ns" &&
                    (topic.workload == "resolve" || topic.workload == "stale")) {
                    topics.push_back(topic);
                }
            }
            row_against_best("resolve, " + with_commas(size) + ", any threads", topics, Bound::OVER,
                             1);
        }
        row("resolve: rate on 2 threads / on 1", slower(at("resolve", 2), ALONE), Bound::AT_LEAST,
            1.9);
        row("resolve, 25% stale: rate on 2 threads / on 1", slower(at("stale", 2), ALONE),
            Bound::AT_LEAST, 1.9);
        row("batch resolve: time / raw pointers'", against(at("batch"), "raw"), Bound::AT_MOST,
            0.9);
        row("batch resolve, 1,000,000: time / raw pointers'",
            against(at("batch", 1, 1000000), "raw"), Bound::AT_MOST, 0.8);
        row("iteration: time / a plain array's", against(at("iterate"), "array"), Bound::AT_MOST,
            1.5);
    }

    void changes() {
        row("kill and spawn: rate / the mutex's", slower(at("churn"), "mutex"), Bound::OVER, 1);
        row("kill and spawn, 2 threads: rate / the mutex's", slower(at("churn", 2), "mutex"),
            Bound::AT_LEAST, 4);
        row_against_best("kill and spawn", {at("churn")}, Bound::AT_LEAST, 2);
        row_against_best("kill and spawn, 2 threads", {at("churn", 2)}, Bound::AT_LEAST, 6);
        row("kill and spawn: rate on 2 threads / on 1", slower(at("churn", 2), ALONE),
            Bound::AT_LEAST, 1.7);
        row("idle tick: the dearest / the smallest pool's (the same, within 10%)",
            worst("idle", "ratio"), Bound::AT_MOST, 1.1);
    }

    void memory() {
        row("bookkeeping: bytes a slot", report_.find(at("memory"), "plain", "bytes_per_slot"),
            Bound::AT_MOST, 12);
        for (const char *population : {"steady", "drifting", "jumping"}) {
            row(std::string("resident memory / payloads at the peak, ") + population,
                report_.find(at("memory"), population, "resident_ratio"), Bound::AT_MOST, 1.4);
        }
        row("resident memory of an empty pool of 2^26 slots, in MiB",
            report_.find(at("memory", 1, 0), "empty", "resident_mib"), Bound::UNDER, 1);
    }

    void features() {
        for (const uint32_t size : FEATURE_SIZES) {
            row("zones, " + with_commas(size) + ": a pass / over arrays of pointers",
                against(at("zone-pass", 1, size), "arrays"), Bound::AT_MOST, 1.5);
            row("zones, " + with_commas(size) + ": a move / in a locked hash map",
                against(at("zone-move", 1, size), "arrays"), Bound::AT_MOST, 2);
        }
        row("deterministic kill and spawn: time / the ordinary mode's",
            slower(at("lockstep"), "entreg-lanes"), Bound::AT_MOST, 1.15);
        /* A memcpy grows linearly, so the same bound at both sizes is the test of linear growth. */
        for (const uint32_t size : FEATURE_SIZES) {
            for (const std::string call : {"save", "restore"}) {
                row(call + ", " + with_commas(size) + ": time / memcpy's",
                    slower(at("snapshot", 1, size), call), Bound::AT_MOST, 4);
            }
        }
        for (const char *workload : {"resolve", "stale", "churn", "iterate"}) {
            row(std::string("C++ header, ") + workload + ": time / C's (the same, within 5%)",
                slower(at(workload), "entreg-cpp"), Bound::AT_MOST, 1.05);
        }
    }

    const Report &report_;
    uint32_t met_ = 0, missed_ = 0, unmeasured_ = 0;
};

} // namespace

void print_targets(const Report &report) {
    Targets(report).print();
}
