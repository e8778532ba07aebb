/* The plots: the headline as a bar chart, and rate against threads as lines. */
#include "gnuplot.hpp"
#include "studies.hpp"
#include "team.hpp"

#include <cmath>
#include <cstdio>
#include <map>
#include <set>
#include <sstream>

namespace {

constexpr size_t MOST_LINES = 7;
constexpr size_t HEADLINE_PEERS = 4;

/** Millions of operations a second, by the number of threads. */
using Rates = std::map<uint32_t, double>;

/** One workload at one size. */
struct Subject {
    std::string workload;
    uint32_t size;

    bool operator<(const Subject &other) const {
        return std::tie(workload, size) < std::tie(other.workload, other.size);
    }
};

Rates rates_of(const Report &report, const Subject &subject, const std::string &name) {
    Rates rates;
    for (const Figure &figure : report.figures()) {
        if (figure.topic.setting.size == subject.size &&
            figure.topic.workload == subject.workload && figure.name == name &&
            figure.metric == "million_per_s") {
            rates[figure.topic.setting.threads] = figure.value;
        }
    }
    return rates;
}

/** The thread-safe peers, ranked by their best rate on any number of threads. */
std::vector<std::string> strongest_peers(const Report &report, const Subject &subject) {
    std::multimap<double, std::string, std::greater<>> ranking;
    for (const Peer &peer : all_peers()) {
        double best = 0;
        for (const auto &[threads, rate] : rates_of(report, subject, peer.name)) {
            best = std::max(best, rate);
        }
        if (peer.kind == Kind::PEER && best != 0) {
            ranking.emplace(best, peer.name);
        }
    }
    std::vector<std::string> names;
    names.reserve(ranking.size());
    for (const auto &[rate, name] : ranking) {
        names.push_back(name);
    }
    return names;
}

/* ---- The headline ---- */

/** A bar for each competitor, all from one interleaved contest. */
void write_bars(std::ostream &script, const Report &report, const Subject &subject,
                uint32_t threads, const char *title) {
    std::vector<std::string> names = {"entreg"};
    if (!rates_of(report, subject, "entreg-typed").empty()) {
        names.emplace_back("entreg-typed");
    }
    const size_t ours = names.size();
    for (const std::string &name :
         report.peers_by_speed({subject.workload, {subject.size, threads}})) {
        names.push_back(name);
    }
    names.resize(std::min(names.size(), ours + HEADLINE_PEERS));

    double longest = 0;
    script << "unset ytics\nset ytics scale 0 ()\n$bars << end\n";
    for (size_t row = 0; row < names.size(); row++) {
        const double rate = rates_of(report, subject, names[row])[threads];
        script << row << ' ' << rate << ' ' << (row < ours ? 0x1650b0 : 0x909090) << " \""
               << with_commas(static_cast<uint64_t>(std::lround(rate))) << "\"\n";
        longest = std::max(longest, rate);
    }
    script << "end\n";
    for (size_t row = 0; row < names.size(); row++) {
        script << "set ytics add ('" << label_of(names[row]) << "' " << row << ")\n";
    }
    script << "set title '" << title << "' font 'sans,13'\n"
           << "set xrange [0:" << 1.25 * longest << "]\n"
           << "set yrange [" << static_cast<double>(names.size()) - 0.4 << ":-0.6]\n"
           << "plot $bars using 2:1:(0):2:($1-0.3):($1+0.3):3 with boxxyerror linecolor rgb "
              "variable, \\\n"
           << "     $bars using 2:1:4 with labels left offset 0.5,0 font 'sans,10'\n";
}

/** Empty if the run did not race entreg against a peer in both workloads. */
std::string headline_script(const Report &report, uint32_t size) {
    const Subject resolve = {"resolve", size}, churn = {"churn", size};
    if (strongest_peers(report, resolve).empty() || strongest_peers(report, churn).empty()) {
        return "";
    }
    /* At the largest size, a run leaves out the frame and some numbers of threads. */
    const uint32_t threads = std::min(rates_of(report, resolve, "entreg").rbegin()->first,
                                      rates_of(report, churn, "entreg").rbegin()->first);
    std::vector<std::pair<Subject, const char *>> panels;
    for (const auto &[workload, title] :
         {std::pair{"resolve", "Single resolves"},
          {"churn", "Kills and spawns"},
          {"frame", "Entities in a frame"},
          {"frame-features", "With finalizer, delay and journal"}}) {
        if (rates_of(report, {workload, size}, "entreg").count(threads) != 0) {
            panels.push_back({{workload, size}, title});
        }
    }
    const size_t rows = (panels.size() + 1) / 2;
    std::ostringstream script;
    script << "set terminal pngcairo noenhanced size 1200," << 300 * rows << " font 'sans,11'\n"
           << "set style fill solid noborder\nset border 2\nunset xtics\nunset key\n"
           << "set lmargin 27\nset multiplot layout " << rows << ",2 title \"Millions a second, on "
           << describe_threads(threads) << ", with " << with_commas(size) << " entities of "
           << sizeof(Entity) << " bytes. The lock-free baseline is a specialised slot map of our "
           << "own.\" font 'sans,11'\n";
    for (const auto &[subject, title] : panels) {
        write_bars(script, report, subject, threads, title);
    }
    script << "unset multiplot\n";
    return script.str();
}

/* ---- Rate against threads ---- */

/** entreg and its base come first, then the strongest peers, then entreg's other forms. */
std::vector<std::string> line_names(const Report &report, const Subject &subject) {
    std::vector<std::string> names = {"entreg", "base"};
    for (const std::string &name : strongest_peers(report, subject)) {
        names.push_back(name);
    }
    for (const Peer &peer : all_peers()) {
        if (peer.kind == Kind::ENTREG && &peer != &all_peers().front()) {
            names.emplace_back(peer.name);
        }
    }
    const auto did_not_run = [&](const std::string &name) {
        return rates_of(report, subject, name).empty();
    };
    names.erase(std::remove_if(names.begin(), names.end(), did_not_run), names.end());
    names.resize(std::min(names.size(), MOST_LINES));
    return names;
}

std::string lines_script(const Report &report, const Subject &subject) {
    static const char *const colours[MOST_LINES] = {"#1650b0", "#cc2200", "#ee8800", "#229933",
                                                    "#9933bb", "#00aaaa", "#707070"};
    const Rates reference = rates_of(report, subject, "entreg");
    std::ostringstream script;
    script << "set terminal pngcairo noenhanced size 900,560 font 'sans,11'\n"
           << "set title '" << subject.workload << ", " << with_commas(subject.size) << " entities"
           << "'\n"
           << "set xlabel 'threads"
           << (is_oversubscribed(reference.rbegin()->first) ? " (* oversubscribed)'\n" : "'\n")
           << "set ylabel 'million operations a second'\n"
           << "set logscale x 2\nset logscale y 2\nset format y '%g'\nset grid\n"
           << "set key outside right top Left reverse\n"
           << "set xrange [" << reference.begin()->first / 1.1 << ':'
           << reference.rbegin()->first * 1.1 << "]\nset xtics ()\n";
    for (const auto &[threads, rate] : reference) {
        script << "set xtics add ('" << threads << (is_oversubscribed(threads) ? "*' " : "' ")
               << threads << ")\n";
    }
    const std::vector<std::string> names = line_names(report, subject);
    for (size_t line = 0; line < names.size(); line++) {
        script << (line == 0 ? "plot" : ", \\\n    ") << " '-' title '" << names[line]
               << "' with linespoints linecolor rgb '" << colours[line]
               << "' pointsize 1.3 pointtype " << 5 + line << " linewidth "
               << (line == 0 ? 4 : 1.5);
    }
    script << '\n';
    for (const std::string &name : names) {
        for (const auto &[threads, rate] : rates_of(report, subject, name)) {
            script << threads << ' ' << rate << '\n';
        }
        script << "e\n";
    }
    return script.str();
}

} // namespace

void draw_plots(const Report &report, const std::string &folder) {
    std::set<Subject> subjects;
    for (const Figure &figure : report.figures()) {
        subjects.insert({figure.topic.workload, figure.topic.setting.size});
    }

    std::map<std::string, std::string> scripts;
    for (const Subject &subject : subjects) {
        const std::string size = std::to_string(subject.size);
        if (rates_of(report, subject, "entreg").size() > 1) {
            scripts[subject.workload + '-' + size] = lines_script(report, subject);
        }
        const std::string headline =
            subject.workload == "churn" ? headline_script(report, subject.size) : "";
        if (!headline.empty()) {
            scripts["headline-" + size] = headline;
        }
    }

    const std::string prefix = folder + '/';
    for (const auto &[name, script] : scripts) {
        if (!draw(prefix + name, script)) {
            return;
        }
    }
    if (!scripts.empty()) {
        printf("The plots are in %s\n", folder.c_str());
    }
}
