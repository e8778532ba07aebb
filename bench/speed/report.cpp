#include "report.hpp"

#include "team.hpp"

#include <cerrno>
#include <cstdio>
#include <cstring>

std::string label_of(const std::string &name) {
    const std::pair<const char *, const char *> labels[] = {
        {"entreg-typed", "entreg, with a view"},
        {"lockfree", "lock-free baseline"},
        {"lockfree-batch", "lock-free baseline, prefetching"},
        {"rwlock-job", "lock per job"},
        {"rwlock-job-batch", "lock per job, prefetching"},
        {"mutex", "mutex per call"},
        {"rwlock", "rwlock per call"},
        {"tbb", "oneTBB"},
        {"lfht", "cds_lfht"}};
    for (const auto &[known, label] : labels) {
        if (name == known) {
            return label;
        }
    }
    return name;
}

std::string with_commas(uint64_t number) {
    std::string text = std::to_string(number);
    for (size_t at = text.size(); at > 3;) {
        text.insert(at -= 3, ",");
    }
    return text;
}

std::string describe_threads(uint32_t threads) {
    return std::to_string(threads) + (threads == 1 ? " thread" : " threads") +
           (is_oversubscribed(threads) ? ", oversubscribed" : "");
}

std::string describe(Setting setting) {
    return with_commas(setting.size) + " entities, " + describe_threads(setting.threads);
}

void print_title(const char *workload, const char *about) {
    show_progress(std::string("Running ") + workload);
    print_table("\n==== %s: %s\n", workload, about);
}

std::optional<double> Report::find(const Topic &topic, const std::string &name,
                                   const char *metric) const {
    for (const Figure &figure : figures_) {
        if (figure.topic == topic && figure.name == name && figure.metric == metric) {
            return figure.value;
        }
    }
    return std::nullopt;
}

const Report::Rounds *Report::rounds_of(const Topic &topic, const std::string &name) const {
    const auto found = std::find_if(rounds_.begin(), rounds_.end(), [&](const Rounds &rounds) {
        return rounds.topic == topic && rounds.name == name;
    });
    return found == rounds_.end() ? nullptr : &*found;
}

std::optional<double> Report::time_ratio(const Topic &topic, const std::string &name,
                                         const std::string &other, Part part) const {
    const Rounds *above = rounds_of(topic, name), *below = rounds_of(topic, other);
    const auto series = part == Part::TICK ? &Rounds::tick_ratios : &Rounds::ratios;
    if (!above || !below || (above->*series).empty()) {
        return std::nullopt;
    }
    std::vector<double> ratios = above->*series;
    for (size_t round = 0; round < ratios.size(); round++) {
        ratios[round] /= (below->*series)[round];
    }
    return quantile(ratios, 0.5);
}

std::vector<std::string> Report::peers_by_speed(const Topic &topic) const {
    std::vector<std::string> names;
    for (const Peer &peer : all_peers()) {
        if (peer.kind == Kind::PEER && rounds_of(topic, peer.name)) {
            names.emplace_back(peer.name);
        }
    }
    std::sort(names.begin(), names.end(), [&](const std::string &one, const std::string &other) {
        return find(topic, one, "ratio") < find(topic, other, "ratio");
    });
    return names;
}

void Report::compare_with_base(const Topic &topic, const std::string &base_name) {
    const std::string name = base_name == "base" ? "entreg" : base_name.substr(strlen("base-"));
    if (const auto ratio = time_ratio(topic, base_name, name)) {
        add(topic, name, "rate_over_base", *ratio);
        print_table("  %s runs at %.2f times the rate of %s\n", name.c_str(), *ratio,
                    base_name.c_str());
    }
}

static double ns_each(const Sample &sample) {
    return static_cast<double>(sample.ns) / static_cast<double>(sample.operations);
}

static double tick_ns_each(const Sample &sample) {
    return static_cast<double>(sample.tick_ns) / static_cast<double>(sample.operations);
}

void Report::race(const Topic &topic, const std::vector<Contestant> &contestants, uint32_t rounds) {
    std::vector<std::vector<Sample>> samples(contestants.size(), std::vector<Sample>(rounds));
    for (uint32_t round = 0; round < rounds; round++) {
        /* Two contestants just alternate. Else one would run twice in a row, on warm caches. */
        const size_t first = contestants.size() > 2 ? round : 0;
        for (size_t turn = 0; turn < contestants.size(); turn++) {
            const size_t who = (first + turn) % contestants.size();
            while (samples[who][round].operations == 0) { /* a thread may have been held up */
                samples[who][round] += contestants[who].run();
            }
        }
    }

    const std::string &reference = contestants[0].name;
    const bool continues = find(topic, reference, "ns").has_value();
    if (!continues) {
        print_table("\n%s, %s\n  %-22s %10s %7s %10s   time / %s's (quartiles)\n",
                    topic.workload.c_str(), describe(topic.setting).c_str(), "", "ns each",
                    "spread", "million/s", reference.c_str());
    }
    for (size_t who = continues ? 1 : 0; who < contestants.size(); who++) {
        record(topic, contestants[who].name, samples[who], samples[0]);
    }
    for (const Contestant &contestant : contestants) {
        if (contestant.name.rfind("base", 0) == 0) {
            compare_with_base(topic, contestant.name);
        }
    }
    fflush(nullptr);
}

void Report::record(const Topic &topic, const std::string &name, const std::vector<Sample> &samples,
                    const std::vector<Sample> &reference) {
    std::vector<double> times_ns, ratios, write_rates, ticks_ns, tick_shares, tick_ratios;
    for (size_t round = 0; round < samples.size(); round++) {
        const Sample &sample = samples[round];
        times_ns.push_back(ns_each(sample));
        ratios.push_back(ns_each(sample) / ns_each(reference[round]));
        write_rates.push_back(1e3 * static_cast<double>(sample.writes) /
                              static_cast<double>(sample.ns));
        if (reference[round].tick_ns != 0) {
            ticks_ns.push_back(tick_ns_each(sample));
            tick_shares.push_back(tick_ns_each(sample) / ns_each(sample));
            tick_ratios.push_back(tick_ns_each(sample) / tick_ns_each(reference[round]));
        }
    }
    rounds_.push_back({topic, name, ratios, tick_ratios});
    const auto keep = [&](const char *metric, double value) {
        add(topic, name, metric, value);
        return value;
    };
    const double median_ns = keep("ns", quantile(times_ns, 0.5));
    const double spread = (quantile(times_ns, 0.75) - quantile(times_ns, 0.25)) / median_ns;
    print_table("  %-22s %10.2f", name.c_str(), median_ns);
    print_table(" %6.0f%%", keep("spread_percent", 100 * spread));
    print_table(" %10.1f", keep("million_per_s", 1e3 / median_ns));
    print_table(" %8.2f", keep("ratio", quantile(ratios, 0.5)));
    print_table(" (%.2f", keep("ratio_q1", quantile(ratios, 0.25)));
    print_table(" to %.2f)", keep("ratio_q3", quantile(ratios, 0.75)));
    if (!ticks_ns.empty()) {
        print_table("   %.2f ns in the tick", keep("tick_ns", quantile(ticks_ns, 0.5)));
        keep("tick_share", quantile(tick_shares, 0.5));
    }
    if (quantile(write_rates, 1) != 0) {
        print_table("   writer %.1f million/s",
                    keep("writer_million_per_s", quantile(write_rates, 0.5)));
    }
    print_table("\n");
}

void write_csv(const Report &report, const std::string &path) {
    FILE *file = fopen(path.c_str(), "w");
    if (file) {
        fputs("workload,size,threads,oversubscribed,name,metric,value\n", file);
        for (const Figure &figure : report.figures()) {
            const Setting setting = figure.topic.setting;
            fprintf(file, "%s,%u,%u,%d,%s,%s,%.6g\n", figure.topic.workload.c_str(), setting.size,
                    setting.threads, is_oversubscribed(setting.threads), figure.name.c_str(),
                    figure.metric.c_str(), figure.value);
        }
    }
    if (!file || (ferror(file) | fclose(file)) != 0) {
        fail("cannot write '" + path + "': " + strerror(errno));
    }
}
