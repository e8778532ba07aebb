#include "options.hpp"

#include "common/options.h"
#include "studies.hpp"
#include "trial.hpp"

#include <sys/stat.h>

#include <cerrno>

namespace {

constexpr uint32_t MAX_THREADS = 256;

void print_names() {
    puts("\nWorkloads:");
    for (const Workload &workload : all_workloads()) {
        printf("  %-20s %s\n", workload.name, workload.about);
    }
    for (const Study &study : STUDIES) {
        printf("  %-20s %s\n", study.name, study.about);
    }
    puts("\nCompetitors:");
    for (const Peer &peer : all_peers()) {
        puts(describe(peer).c_str());
    }
}

/** Adds a number to a list that stays sorted and has no repeats. */
template <uint32_t LEAST, uint32_t MOST>
bool read_number(const cli_option *option, const char *text) {
    uint64_t value;
    if (!parse_number(option->flag, text, LEAST, MOST, &value)) {
        return false;
    }
    auto &values = *static_cast<std::vector<uint32_t> *>(option->target);
    const auto place = std::lower_bound(values.begin(), values.end(), value);
    if (place == values.end() || *place != value) {
        values.insert(place, static_cast<uint32_t>(value));
    }
    return true;
}

template <class Table>
bool has_row(const Table &table, const std::string &name) {
    return std::any_of(table.begin(), table.end(),
                       [&](const auto &row) { return name == row.name; });
}

bool add_name(const cli_option *option, const char *name, bool is_known) {
    if (!is_known) {
        fprintf(stderr, "%s: there is no '%s'; --help lists the names\n", option->flag, name);
        return false;
    }
    static_cast<std::vector<std::string> *>(option->target)->emplace_back(name);
    return true;
}

bool read_workload(const cli_option *option, const char *name) {
    return add_name(option, name, has_row(all_workloads(), name) || has_row(STUDIES, name));
}

bool read_peer(const cli_option *option, const char *name) {
    return add_name(option, name, has_row(all_peers(), name));
}

/* An output that cannot be written is refused now, and not after minutes of measuring. */

bool accept_path(const cli_option *option, const char *path, bool is_usable) {
    if (!is_usable) {
        fprintf(stderr, "%s: cannot write '%s': %s\n", option->flag, path, strerror(errno));
        return false;
    }
    *static_cast<std::string *>(option->target) = path;
    return true;
}

/** It leaves an earlier file whole. */
bool read_file_path(const cli_option *option, const char *path) {
    FILE *file = fopen(path, "a");
    return accept_path(option, path, file && fclose(file) == 0);
}

bool read_folder_path(const cli_option *option, const char *path) {
    return accept_path(option, path, mkdir(path, 0777) == 0 || errno == EEXIST);
}

std::vector<uint32_t> usual_threads() {
    const uint32_t most = std::min(static_cast<uint32_t>(cores().size()), MAX_THREADS);
    std::vector<uint32_t> counts;
    for (uint32_t threads = 1; threads < most; threads *= 2) {
        counts.push_back(threads);
    }
    counts.push_back(most);
    return counts;
}

/** Where no flag has chosen, a quick run keeps to what the targets need. */
void make_quick(Options &options) {
    if (options.workloads.empty()) {
        options.workloads = {"resident",        "resident-three",  "resident-everything",
                             "zones",           "children",        "columns",
                             "resolve",         "stale",           "batch-portable",
                             "churn",           "churn-finalizer", "churn-delay",
                             "churn-journal",   "churn-three",     "churn-parents",
                             "churn-zones",     "churn-lanes",     "churn-everything",
                             "churn-hold",      "churn-many",      "iterate-gcc-c",
                             "iterate-gcc-cpp", "iterate-clang-c", "iterate-clang-cpp",
                             "cliff-hash",      "cliff-save",      "cliff-spawn",
                             "cliff-attach",    "cliff-pools",     "cliff-import"};
    }
    if (options.peers.empty()) {
        options.peers = {"entreg-collect", "entreg-held",     "entreg-many", "entreg-cpp",
                         "entreg-typed",   "entreg-portable", "array",       "lockfree"};
    }
    if (options.threads.empty()) {
        options.threads = usual_threads();
        options.threads.resize(std::min<size_t>(options.threads.size(), 2));
    }
}

} // namespace

Options parse_options(int count, char **arguments) {
    Options options;
    uint64_t rounds = 7, turn_ms = 15;
    cli_option table[] = {
        option_switch("--quick", "only what the targets need, without the largest size",
                      &options.quick),
        option_list("--workloads", "A,B",
                    "which of those below (default all); their tables are printed", read_workload,
                    &options.workloads),
        option_list("--peers", "A,B", "which competitors beside entreg and base (default all)",
                    read_peer, &options.peers),
        option_list("--sizes", "N,N",
                    "entities, from 1024 to 30000000 (default 65536,1000000, with 4096 for\n"
                    "most races against the peers and 10000000 for resolve and churn,\n"
                    "but 2000000 for spike and trim, and 65536 for latency)",
                    read_number<1024, 30000000>, &options.sizes),
        option_list("--threads", "N,N", "default 1, 2, 4 and so on up to all cores",
                    read_number<1, MAX_THREADS>, &options.threads),
        option_number("--rounds", "interleaved turns for each competitor (default 7)", &rounds, 1,
                      1000),
        option_number("--turn-ms", "the length of a turn (default 15)", &turn_ms, 1, 1000),
        option_custom("--tables", "FILE", "write the tables there, and print only the summary",
                      read_file_path, &options.tables_path),
        option_custom("--markdown", "FILE", "write the summary there, ready to paste",
                      read_file_path, &options.markdown_path),
        option_custom("--csv", "FILE", "write every figure there", read_file_path,
                      &options.csv_path),
        option_custom("--plots", "FOLDER",
                      "draw the headline, and rate against threads, with gnuplot", read_folder_path,
                      &options.plots_folder),
        options_end(),
    };
    options_parse(count, arguments,
                  "usage: bench [FLAG]...    or: make bench [BASE=<commit>] [ARGS=\"FLAG...\"]",
                  table, print_names);

    options.names_workloads = !options.workloads.empty();
    if (options.quick) {
        make_quick(options);
    }
    if (options.threads.empty()) {
        options.threads = usual_threads();
    }
    options.rounds = static_cast<uint32_t>(rounds);
    options.turn_ms = static_cast<uint32_t>(turn_ms);
    return options;
}
