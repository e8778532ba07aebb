/* The command line. An empty list stands for the default choice. */
#ifndef BENCH_OPTIONS_HPP
#define BENCH_OPTIONS_HPP

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

struct Options {
    std::vector<std::string> workloads, peers;
    std::vector<uint32_t> sizes, threads;
    uint32_t rounds = 0;
    uint32_t turn_ms = 0;
    std::string csv_path, tables_path, markdown_path, plots_folder;
    bool quick = false;
    /** Whether the command line named the workloads. Their tables are then printed. */
    bool names_workloads = false;

    uint64_t turn_ns() const { return turn_ms * UINT64_C(1000000); }

    std::vector<uint32_t> sizes_or(const std::vector<uint32_t> &usual) const {
        return sizes.empty() ? usual : sizes;
    }
};

inline bool is_chosen(const std::vector<std::string> &names, const char *name) {
    return names.empty() || std::count(names.begin(), names.end(), name) != 0;
}

/** Exits after --help, and with status 2 after naming a bad value. `threads` is never empty. */
Options parse_options(int count, char **arguments);

#endif
