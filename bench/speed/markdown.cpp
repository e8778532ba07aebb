#include "markdown.hpp"

#include "team.hpp"

#include <cctype>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <sstream>
#include <utility>

static std::string markdown, next_part;

/** The terminal gets cells that are padded to the width of their column. */
static void print_line(const std::string &line, const std::string &padded) {
    markdown += line + '\n';
    print_everywhere("%s\n", padded.c_str());
}

static void print_paragraph(const std::string &text) {
    constexpr size_t WIDTH = 100;
    std::istringstream words(text);
    std::string line;
    for (std::string word; words >> word;) {
        if (line.size() + 1 + word.size() > WIDTH) {
            print_line(line, line);
            line.clear();
        }
        line += (line.empty() ? "" : " ") + word;
    }
    if (!line.empty()) {
        print_line(line + '\n', line + '\n');
    }
}

static bool is_number(const std::string &cell) {
    const size_t at = cell.find_first_not_of("*(");
    return at == std::string::npos || isdigit(static_cast<unsigned char>(cell[at])) != 0;
}

void Table::print() const {
    if (rows_.size() == 1) {
        return;
    }
    print_paragraph(std::exchange(next_part, ""));
    print_paragraph(title_);
    print_paragraph(caption_);

    Cells lines(rows_.size(), "|"), padded = lines;
    std::string rule = "|", padded_rule = rule;
    for (size_t column = 0; column < rows_[0].size(); column++) {
        size_t width = 0;
        bool has_numbers = true;
        for (size_t row = 1; row < rows_.size(); row++) {
            width = std::max(width, rows_[row][column].size());
            has_numbers = has_numbers && is_number(rows_[row][column]);
        }
        if (width == 0) {
            continue;
        }
        width = std::max(width, rows_[0][column].size());
        for (size_t row = 0; row < rows_.size(); row++) {
            const std::string &cell = rows_[row][column];
            const std::string gap(width - cell.size(), ' ');
            lines[row] += cell.empty() ? " |" : ' ' + cell + " |";
            padded[row] += ' ' + (has_numbers ? gap + cell : cell + gap) + " |";
        }
        rule += has_numbers ? "--:|" : "---|";
        padded_rule += std::string(width + 1, '-') + (has_numbers ? ":|" : "-|");
    }
    for (size_t row = 0; row < rows_.size(); row++) {
        print_line(lines[row], padded[row]);
        if (row == 0) {
            print_line(rule, padded_rule);
        }
    }
    print_line("", "");
}

void begin_part(const std::string &text) {
    next_part = text;
}

void write_markdown(const std::string &path) {
    if (!(std::ofstream(path) << markdown).flush()) {
        fail("cannot write '" + path + "': " + strerror(errno));
    }
}

static std::string with_decimals(Measured value, int decimals) {
    char text[32] = "";
    if (value) {
        snprintf(text, sizeof text, "%.*f", decimals, *value);
    }
    return text;
}

std::string format_figure(Measured value) {
    return with_decimals(value, value < 0.995 ? 2 : value < 9.95 ? 1 : 0);
}

std::string format_ratio(Measured value) {
    return with_decimals(value, value < 9.995 ? 2 : value < 99.95 ? 1 : 0);
}

std::string format_threads(uint32_t threads) {
    return std::to_string(threads) + (is_oversubscribed(threads) ? ", oversubscribed" : "");
}

Measures::Measures(const Report &report) : report_(report) {
    for (const Figure &figure : report.figures()) {
        sizes_.push_back(figure.topic.setting.size);
    }
    std::sort(sizes_.begin(), sizes_.end());
    sizes_.erase(std::unique(sizes_.begin(), sizes_.end()), sizes_.end());
}

Measure Measures::ratio(const std::string &workload, uint32_t threads, const std::string &name,
                        const std::string &other, Part part) const {
    return [=](uint32_t size) {
        return report_.time_ratio({workload, {size, threads}}, name, other, part);
    };
}

Measure Measures::figure(const std::string &workload, uint32_t threads, const std::string &name,
                         const char *metric) const {
    return [=](uint32_t size) { return report_.find({workload, {size, threads}}, name, metric); };
}

Cells Measures::by_size(Cells cells, const std::function<std::string(uint32_t size)> &cell) const {
    for (const uint32_t size : sizes_) {
        cells.push_back(cell(size));
    }
    return cells;
}
