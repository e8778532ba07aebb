/* position += velocity on two columns of 16 bytes, against dense arrays of the living and EnTT. */
#include "../library/world.hpp"
#include "../studies.hpp"
#include "../trial.hpp"
#include "motion.hpp"

namespace {

void advance_all(Position *__restrict positions, const Velocity *__restrict velocities,
                 size_t count) {
    for (size_t at = 0; at < count; at++) {
        advance(positions[at], velocities[at]);
    }
}

/** It touches no other element, since another worker could be spawning into that slot. */
void advance_live(Position *__restrict positions, const Velocity *__restrict velocities,
                  uint64_t live) {
    for (; live != 0; live &= live - 1) {
        const auto at = static_cast<unsigned>(__builtin_ctzll(live));
        advance(positions[at], velocities[at]);
    }
}

class ArrayMotion final : public Motion {
public:
    explicit ArrayMotion(uint32_t size) : positions_(size) {
        for (uint32_t place = 0; place < size; place++) {
            velocities_.push_back(velocity_at(place));
        }
    }

    void pass() override { advance_all(positions_.data(), velocities_.data(), positions_.size()); }
    Position &position_at(uint32_t place) override { return positions_[place]; }

private:
    std::vector<Position> positions_;
    std::vector<Velocity> velocities_;
};

class ColumnMotion final : public Motion {
public:
    explicit ColumnMotion(const Survivors &survivors)
        : world_(config_for(survivors)), worker_(world_.add_worker()),
          positions_(static_cast<Position *>(entreg_column_data(world_.pool, 0))),
          velocities_(static_cast<Velocity *>(entreg_column_data(world_.pool, 1))) {
        const std::vector<Handle> handles =
            world_.populate(worker_, static_cast<uint32_t>(survivors.size()));
        for (size_t at = 0; at < handles.size(); at++) {
            if (survivors[at]) {
                const uint32_t slot = entreg_handle_index(handles[at]);
                velocities_[slot] = velocity_at(static_cast<uint32_t>(slots_.size()));
                slots_.push_back(slot);
            } else {
                must(entreg_kill(worker_, handles[at]), "entreg_kill");
            }
        }
        must(entreg_drain(worker_, nullptr), "entreg_drain");
    }

    void pass() override {
        const entreg_section section = entreg_enter(worker_);
        entreg_iter iter = entreg_iterate(section, world_.pool, 0, UINT32_MAX);
        for (entreg_group group; entreg_next_group(&iter, &group);) {
            if (group.live == UINT64_MAX) {
                advance_all(positions_ + group.first, velocities_ + group.first, 64);
            } else {
                advance_live(positions_ + group.first, velocities_ + group.first, group.live);
            }
        }
        entreg_leave(section);
    }

    Position &position_at(uint32_t place) override { return positions_[slots_[place]]; }

private:
    static entreg_pool_config config_for(const Survivors &survivors) {
        static const entreg_column columns[] = {{"position", sizeof(Position), 0, 0, nullptr},
                                                {"velocity", sizeof(Velocity), 0, 0, nullptr}};
        entreg_pool_config config = pool_for({static_cast<uint32_t>(survivors.size()), 1});
        config.columns = columns;
        config.column_count = 2;
        return config;
    }

    World world_;
    entreg_worker *worker_;
    Position *positions_;
    Velocity *velocities_;
    std::vector<uint32_t> slots_;
};

/** Counts a competitor's passes, and so knows where each entity must be. */
class Game {
public:
    Game(const char *name, std::unique_ptr<Motion> motion, uint32_t size)
        : name_(name), motion_(std::move(motion)), size_(size) {}

    const char *name() const { return name_; }

    Sample pass() {
        if (passes_ == MOST_EXACT_PASSES) {
            audit();
        }
        passes_++;
        return timed(size_, [&] { motion_->pass(); });
    }

    /** Checks every position, and puts it back at the origin. */
    void audit() {
        const auto passes = static_cast<float>(passes_);
        for (uint32_t place = 0; place < size_; place++) {
            Position &position = motion_->position_at(place);
            const Velocity velocity = velocity_at(place);
            if (position.x != passes * velocity.x || position.y != passes * velocity.y ||
                position.z != passes * velocity.z || position.w != passes * velocity.w) {
                fail(std::string(name_) + " in columns: an entity has the wrong position");
            }
            position = {};
        }
        passes_ = 0;
    }

private:
    static constexpr uint32_t MOST_EXACT_PASSES = 16384;

    const char *name_;
    std::unique_ptr<Motion> motion_;
    uint32_t size_, passes_ = 0;
};

void race_motions(const Options &options, Report &report, const Topic &topic, uint32_t holes) {
    const uint32_t size = topic.setting.size;
    Survivors survivors;
    for (const uint32_t rank : shuffled({0, size + holes}, 1)) {
        survivors.push_back(rank < size);
    }
    std::vector<Game> games;
    games.emplace_back("arrays", std::make_unique<ArrayMotion>(size), size);
    games.emplace_back("entreg", std::make_unique<ColumnMotion>(survivors), size);
    if (open_entt_view) {
        games.emplace_back("entt-view", open_entt_view(survivors), size);
        games.emplace_back("entt-group", open_entt_group(survivors), size);
    }
    std::vector<Contestant> field;
    field.reserve(games.size());
    for (Game &game : games) {
        field.push_back(contestant(game.name(), options, [&game] { return game.pass(); }));
    }
    report.race(topic, field, options.rounds);
    for (Game &game : games) {
        game.audit();
    }
}

} // namespace

void study_columns(const Study &, const Options &options, Report &report) {
    if (!open_entt_view) {
        print_table("  entt-view         SKIPPED, not installed: and so is entt-group\n");
    }
    Team(1).run([&](uint32_t) {
        for (const uint32_t size : usual_sizes(options)) {
            race_motions(options, report, {"columns-full", {size, 1}}, 0);
            race_motions(options, report, {"columns-7/8", {size, 1}}, size / 7);
        }
    });
}
