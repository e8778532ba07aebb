/* The targets that the library is tuned to. A missed target is reported, and is no failure. */
#include "library/library.hpp"
#include "markdown.hpp"
#include "studies.hpp"

namespace {

struct Target {
    enum Bound { AT_MOST, AT_LEAST } bound;
    double limit;
    /** Of the sizes of a default run, it applies from this one to that one. */
    uint32_t smallest = USUAL_SIZE, largest = 1000000;

    /** A ratio is judged as it is printed. */
    bool is_met_by(double ratio) const {
        const double shown = std::stod(format_ratio(ratio));
        return bound == AT_MOST ? shown <= limit : shown >= limit;
    }

    std::string text() const {
        char text[32];
        snprintf(text, sizeof text, "%s %g", bound == AT_MOST ? "<=" : ">=", limit);
        return text;
    }
};

constexpr Target at_least(double limit) {
    return {Target::AT_LEAST, limit};
}

constexpr Target at_most(double limit) {
    return {Target::AT_MOST, limit};
}

constexpr Target LEVEL_AT_EVERY_SIZE = {Target::AT_LEAST, 1, 0, UINT32_MAX};

class Targets : Measures {
public:
    Targets(const Options &options, const Report &report) : Measures(report), options_(options) {}

    void print() {
        begin_part("<!-- The targets -->");
        churn();
        others();
        rollback();
        cliffs();
        if (met_ + missed_ != 0) {
            print_everywhere("Rows of targets: %u met, %u missed, %u not measured.\n", met_,
                             missed_, unmeasured_);
        }
    }

private:
    Table table_by_size(const char *title, const char *caption) const {
        Cells header = by_size({"Row", "Workload", "Threads"}, with_commas);
        header.insert(header.end(), {"Target", "Result"});
        return {title, caption, header};
    }

    /** A run of named workloads shows only the rows that it measured. */
    void judge(Table &table, Cells cells, const Target &target, std::optional<bool> is_met) {
        if (!is_met && options_.names_workloads) {
            return;
        }
        cells.push_back(target.text());
        if (is_met) {
            cells.emplace_back(*is_met ? "met" : "**missed**");
            (*is_met ? met_ : missed_)++;
        } else {
            cells.emplace_back(base_library() ? "not measured" : "not measured; try BASE");
            unmeasured_++;
        }
        table.add(cells);
    }

    void row(Table &table, const std::string &label, const std::string &workload, uint32_t threads,
             const Measure &measure, const Target &target) {
        std::optional<bool> is_met;
        const auto cell = [&](uint32_t size) -> std::string {
            const Measured value = measure(size);
            if (!value) {
                return "";
            }
            if (size < target.smallest || size > target.largest) {
                return '(' + format_ratio(value) + ')';
            }
            is_met = is_met.value_or(true) && target.is_met_by(*value);
            return target.is_met_by(*value) ? format_ratio(value)
                                            : "**" + format_ratio(value) + "**";
        };
        const Cells cells = by_size({label, workload, format_threads(threads)}, cell);
        const bool has_figures = std::any_of(sizes().begin(), sizes().end(), measure);
        if (has_figures && !is_met) {
            Cells unjudged = cells;
            unjudged.insert(unjudged.end(), {target.text(), "none at these sizes"});
            table.add(unjudged);
        } else {
            judge(table, cells, target, is_met);
        }
    }

    /** The time of `name` over that of `other`, on each number of threads. */
    void rows(Table &table, const std::string &label, const char *workload, const char *name,
              const char *other, const Target &target, Part part = Part::WHOLE) {
        for (const uint32_t threads : options_.threads) {
            row(table, label, workload, threads, ratio(workload, threads, name, other, part),
                target);
        }
    }

    void churn() {
        Table table = table_by_size(
            "## Targets for a kill and a spawn",
            "entreg's rate over the base commit's, tick included, unless a row says otherwise. A "
            "figure in bold misses the target, and one in brackets is at a size that has none.");
        const auto over_base = [&](const char *label, const char *workload, double limit) {
            rows(table, label, workload, "base", "entreg", at_least(limit));
        };
        const auto with_tick = [&](const char *label, const char *workload) {
            over_base(label, workload, 3.5);
            rows(table, "Its tick alone", workload, "base", "entreg", at_least(5), Part::TICK);
        };
        over_base("No feature", "churn", 1.6);
        rows(table, "The same through `pool<T>`", "churn", "base", "entreg-cpp", at_least(1.6));
        rows(table, "No feature, over the lock-free baseline", "churn", "lockfree", "entreg",
             LEVEL_AT_EVERY_SIZE);
        rows(table, "The same if entreg too collects in each job", "churn", "lockfree",
             "entreg-collect", LEVEL_AT_EVERY_SIZE);
        over_base("A finalizer", "churn-finalizer", 1.6);
        with_tick("A delay and a finalizer", "churn-delay");
        with_tick("A journal", "churn-journal");
        with_tick("All three", "churn-three");
        over_base("Parents", "churn-parents", 2);
        over_base("Zones", "churn-zones", 2);
        over_base("Lanes", "churn-lanes", 2);
        over_base("Everything at once", "churn-everything", 2);
        rows(table, "Time with a pool hold out, over none", "churn-hold", "entreg-held", "entreg",
             at_most(1.3));
        table.print();
    }

    void others() {
        Table table = table_by_size("## Other targets", "");
        rows(table, "Batch kills and spawns: rate over single calls'", "churn-many", "entreg",
             "entreg-many", LEVEL_AT_EVERY_SIZE);
        for (const char *workload : {"resolve", "stale"}) {
            rows(table, "A single resolve: rate over base's", workload, "base", "entreg",
                 LEVEL_AT_EVERY_SIZE);
            rows(table, "The same through a view", workload, "base-entreg-typed", "entreg-typed",
                 LEVEL_AT_EVERY_SIZE);
        }
        row(table, "Batch resolve without AVX-512: rate over base's", "batch-portable", 1,
            ratio("batch-portable", 1, "base-entreg-portable", "entreg-portable"),
            {Target::AT_LEAST, 1.3, 0, USUAL_SIZE});
        for (const char *workload :
             {"iterate-gcc-c", "iterate-gcc-cpp", "iterate-clang-c", "iterate-clang-cpp"}) {
            row(table, "Iteration at 7/8 full: time over an array's", workload, 1,
                ratio(workload, 1, "entreg", "array"), at_most(1.5));
        }
        row(table, "A zone pass: time over arrays of pointers'", "zones", 1,
            ratio("zone-pass", 1, "entreg", "arrays"), at_most(1.5));
        row(table, "Full columns: time over dense arrays'", "columns", 1,
            ratio("columns-full", 1, "entreg", "arrays"), at_most(1.25));
        row(table, "`entreg_children_of`: rate over base's", "children", 1,
            ratio("children", 1, "base", "entreg"), at_least(3));
        resident_row(table, "Resident memory: bytes over base's", "resident");
        resident_row(table, "The same with all three", "resident-three");
        resident_row(table, "The same with everything", "resident-everything");
        table.print();
    }

    void resident_row(Table &table, const char *label, const char *topic) {
        const Measure over_base = [&](uint32_t size) {
            const Measured ours = figure(topic, 1, "entreg", "bytes_each")(size);
            const Measured base = figure(topic, 1, "base", "bytes_each")(size);
            return ours && base ? Measured(*ours / *base) : std::nullopt;
        };
        row(table, label, topic, 1, over_base, at_most(1));
    }

    void rollback() {
        Table table =
            table_by_size("## Rollback", "Time over that of a `memcpy` of the world's snapshot.");
        const auto step = [&](const char *label, const std::string &name, double limit) {
            row(table, label, "rollback", 1, ratio("rollback", 1, name, "memcpy"), at_most(limit));
        };
        const auto for_comparison = [&](const char *label, const char *name) {
            const Measure measure = ratio("rollback", 1, name, "memcpy");
            if (std::any_of(sizes().begin(), sizes().end(), measure)) {
                Cells cells = by_size({label, "rollback", format_threads(1)},
                                      [&](uint32_t size) { return format_ratio(measure(size)); });
                cells.insert(cells.end(), {"", ""});
                table.add(cells);
            }
        };
        for_comparison("The same `memcpy`, into a ring of 8 buffers", "memcpy-ring");
        step("Keep a frame, in a ring of 8 copies", "keep", 2);
        step("Go back 8 frames", "back", 2);
        step("`entreg_save`", "save", 4);
        for_comparison("The same at base", "base-save");
        step("`entreg_restore`", "restore", 7);
        for_comparison("The same at base", "base-restore");
        step("`entreg_hash`", "hash", 2.5);
        for_comparison("The same at base", "base-hash");
        step("`entreg_diff`", "diff", 1.5);
        step("`entreg_hash_contents`", "hash-contents", 1.5);
        table.print();
    }

    void cliffs() {
        Table table("## Cliffs",
                    "The time at a size over the time at a tenth of it. Work in proportion to the "
                    "size gives 10, and constant work gives 1. The targets allow for the caches.",
                    {"Row", "Workload", "Size", "Microseconds", "The same at base", "Ratio at base",
                     "Ratio", "Target", "Result"});
        for (const Study &study : STUDIES) {
            if (study.size == 0) {
                continue;
            }
            const uint32_t size = cliff_size(study, options_);
            const auto microseconds = [&](const char *name) {
                const Measured ns = figure(study.name, 1, name, "ns")(size);
                return ns ? format_figure(*ns / 1000) : "";
            };
            const Measured growth =
                ratio(study.name, 1, "whole",
                      study.run == study_cliff ? "a-tenth" : "a-thousandth")(size);
            const Target target = at_most(study.most_growth);
            judge(table,
                  {study.about, study.name, with_commas(size), microseconds("whole"),
                   microseconds("base-whole"),
                   format_ratio(ratio(study.name, 1, "base-whole", "base-a-tenth")(size)),
                   format_ratio(growth)},
                  target, growth ? std::optional(target.is_met_by(*growth)) : std::nullopt);
        }
        table.print();
    }

    const Options &options_;
    uint32_t met_ = 0, missed_ = 0, unmeasured_ = 0;
};

} // namespace

void print_targets(const Options &options, const Report &report) {
    Targets(options, report).print();
}
