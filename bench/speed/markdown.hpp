/* The summary's text, which is Markdown. It is printed at once, and kept for the file. */
#ifndef BENCH_MARKDOWN_HPP
#define BENCH_MARKDOWN_HPP

#include "report.hpp"

using Cells = std::vector<std::string>;
using Measured = std::optional<double>;
/** A row's figure at one size. */
using Measure = std::function<Measured(uint32_t size)>;

/** It leaves out the columns that are empty, and prints nothing if it has no rows. */
class Table {
public:
    Table(std::string title, std::string caption, Cells header)
        : title_(std::move(title)), caption_(std::move(caption)), rows_{std::move(header)} {}

    void add(Cells row) { rows_.push_back(std::move(row)); }
    void print() const;

private:
    std::string title_, caption_;
    std::vector<Cells> rows_;
};

/** The text is printed before the next table that has rows, unless another replaces it. */
void begin_part(const std::string &text);
void write_markdown(const std::string &path);

/** Two or three significant digits, or "" if it was not measured. */
std::string format_figure(Measured value);
/** "1.25", or "" if it was not measured. */
std::string format_ratio(Measured value);
/** "2", and whether that is oversubscribed. */
std::string format_threads(uint32_t threads);

/** Makes the Measures of a report, and knows the sizes that they can have. */
class Measures {
public:
    explicit Measures(const Report &report);

    /** One contestant's time over another's, which is also the other's rate over the one's. */
    Measure ratio(const std::string &workload, uint32_t threads, const std::string &name,
                  const std::string &other, Part part = Part::WHOLE) const;
    Measure figure(const std::string &workload, uint32_t threads, const std::string &name,
                   const char *metric) const;

    /** These cells, and then one for each size. */
    Cells by_size(Cells cells, const std::function<std::string(uint32_t size)> &cell) const;
    const std::vector<uint32_t> &sizes() const { return sizes_; }

private:
    const Report &report_;
    std::vector<uint32_t> sizes_;
};

#endif
