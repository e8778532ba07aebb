/* Plots of rate against threads. Each is a gnuplot script with its data inside, and its PNG. */
#include "report.hpp"
#include "team.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <fstream>
#include <map>
#include <set>

namespace {

/** Rate by threads, for each competitor's place in all_peers. */
using Lines = std::map<size_t, std::map<uint32_t, double>>;

/** A competitor looks the same in every plot: entreg in blues, the limits dashed and grey. */
std::string style_of(size_t place) {
    static const char *const blues[] = {"#0033aa", "#3388ee", "#66bbee", "#00aaaa", "#7777ff"};
    static const char *const others[] = {"#cc2200", "#ee8800", "#229933",
                                         "#9933bb", "#885522", "#ee66aa"};
    const Kind kind = all_peers()[place].kind;
    const char *colour = kind == Kind::ENTREG ? blues[place % std::size(blues)]
                         : kind == Kind::PEER ? others[place % std::size(others)]
                                              : "#666666";
    return std::string("linecolor rgb '") + colour + "' pointsize 1.3 pointtype " +
           std::to_string(4 + (place + 3) % 10) + (kind == Kind::LIMIT ? " dashtype 2" : "") +
           (place == 0 ? " linewidth 4" : " linewidth 1.5");
}

void write_script(std::ostream &script, const std::string &title, const Lines &lines) {
    const std::map<uint32_t, double> &reference = lines.begin()->second;
    script << "set terminal pngcairo noenhanced size 900,560 font 'sans,11'\n"
           << "set title '" << title << "'\n"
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
    const char *lead = "plot";
    for (const auto &[place, points] : lines) {
        script << lead << " '-' title '" << all_peers()[place].name << "' with linespoints "
               << style_of(place);
        lead = ", \\\n    ";
    }
    script << '\n';
    for (const auto &[place, points] : lines) {
        for (const auto &[threads, rate] : points) {
            script << threads << ' ' << rate << '\n';
        }
        script << "e\n";
    }
}

/** The files are gnuplot's input and output, so no path passes through a shell or a script. */
bool run_gnuplot(const std::string &script, const std::string &picture) {
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, script.c_str(), O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, picture.c_str(),
                                     O_WRONLY | O_CREAT | O_TRUNC, 0666);
    char program[] = "gnuplot";
    char *const arguments[] = {program, nullptr};
    pid_t child;
    int status = -1;
    if (posix_spawnp(&child, program, &files, nullptr, arguments, environ) == 0) {
        waitpid(child, &status, 0);
    }
    posix_spawn_file_actions_destroy(&files);
    return status == 0;
}

} // namespace

void draw_plots(const Report &report, const std::string &folder) {
    std::map<std::pair<std::string, uint32_t>, Lines> plots;
    for (const Figure &figure : report.figures()) {
        for (size_t place = 0; place < all_peers().size(); place++) {
            if (figure.metric == "million_per_s" && figure.name == all_peers()[place].name) {
                const Setting setting = figure.topic.setting;
                plots[{figure.topic.workload, setting.size}][place][setting.threads] = figure.value;
            }
        }
    }

    uint32_t drawn = 0;
    for (const auto &[subject, lines] : plots) {
        if (lines.begin()->second.size() < 2) {
            continue;
        }
        const std::string stem =
            folder + '/' + subject.first + '-' + std::to_string(subject.second);
        std::ofstream script(stem + ".gnuplot");
        write_script(script, subject.first + ", " + with_commas(subject.second) + " entities",
                     lines);
        if (!script.flush() || !run_gnuplot(stem + ".gnuplot", stem + ".png")) {
            remove((stem + ".png").c_str());
            fprintf(stderr, "Could not draw '%s.png'. Is gnuplot installed?\n", stem.c_str());
            return;
        }
        drawn++;
    }
    if (drawn != 0) {
        printf("%u plots are in %s\n", drawn, folder.c_str());
    }
}
