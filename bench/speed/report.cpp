#include "report.hpp"

#include "team.hpp"

#include <cerrno>
#include <cstdio>
#include <cstring>

std::string with_commas(uint64_t number) {
    std::string text = std::to_string(number);
    for (size_t at = text.size(); at > 3;) {
        text.insert(at -= 3, ",");
    }
    return text;
}

std::string describe(Setting setting) {
    return with_commas(setting.size) + " entities, " + std::to_string(setting.threads) +
           (setting.threads == 1 ? " thread" : " threads") +
           (is_oversubscribed(setting.threads) ? " (oversubscribed)" : "");
}

void print_title(const char *workload, const char *about) {
    printf("\n==== %s: %s\n", workload, about);
}

std::optional<double> Report::find(const Topic &topic, const std::string &name,
                                   const char *metric) const {
    for (const Figure &figure : figures_) {
        if (figure.topic.setting.size == topic.setting.size &&
            figure.topic.setting.threads == topic.setting.threads &&
            figure.topic.workload == topic.workload && figure.name == name &&
            figure.metric == metric) {
            return figure.value;
        }
    }
    return std::nullopt;
}

static double ns_each(const Sample &sample) {
    return static_cast<double>(sample.ns) / static_cast<double>(sample.operations);
}

void Report::race(const Topic &topic, const std::vector<Contestant> &contestants, uint32_t rounds) {
    std::vector<std::vector<Sample>> samples(contestants.size(), std::vector<Sample>(rounds));
    for (uint32_t round = 0; round < rounds; round++) {
        for (size_t turn = 0; turn < contestants.size(); turn++) {
            const size_t who = (turn + round) % contestants.size();
            while (samples[who][round].operations == 0) { /* a thread may have been held up */
                samples[who][round] += contestants[who].run();
            }
        }
    }

    const std::string &reference = contestants[0].name;
    const bool continues = find(topic, reference, "ns").has_value();
    if (!continues) {
        printf("\n%s, %s\n  %-18s %10s %7s %10s   time / %s's (quartiles)\n",
               topic.workload.c_str(), describe(topic.setting).c_str(), "", "ns each", "spread",
               "million/s", reference.c_str());
    }
    for (size_t who = continues ? 1 : 0; who < contestants.size(); who++) {
        record(topic, contestants[who].name, samples[who], samples[0]);
    }
    fflush(stdout);
}

void Report::record(const Topic &topic, const std::string &name, const std::vector<Sample> &samples,
                    const std::vector<Sample> &reference) {
    std::vector<double> times_ns, ratios, write_rates;
    for (size_t round = 0; round < samples.size(); round++) {
        const Sample &sample = samples[round];
        times_ns.push_back(ns_each(sample));
        ratios.push_back(ns_each(sample) / ns_each(reference[round]));
        write_rates.push_back(1e3 * static_cast<double>(sample.writes) /
                              static_cast<double>(sample.ns));
    }
    const auto keep = [&](const char *metric, double value) {
        add(topic, name, metric, value);
        return value;
    };
    const double median_ns = keep("ns", quantile(times_ns, 0.5));
    const double spread = (quantile(times_ns, 0.75) - quantile(times_ns, 0.25)) / median_ns;
    printf("  %-18s %10.2f", name.c_str(), median_ns);
    printf(" %6.0f%%", keep("spread_percent", 100 * spread));
    printf(" %10.1f", keep("million_per_s", 1e3 / median_ns));
    printf(" %8.2f", keep("ratio", quantile(ratios, 0.5)));
    printf(" (%.2f", keep("ratio_q1", quantile(ratios, 0.25)));
    printf(" to %.2f)", keep("ratio_q3", quantile(ratios, 0.75)));
    if (quantile(write_rates, 1) != 0) {
        printf("   writer %.1f million/s",
               keep("writer_million_per_s", quantile(write_rates, 0.5)));
    }
    putchar('\n');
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
