/* Zones of about 100 entities, of which 1% move each frame, against what engines do by hand: an
 * array of pointers for each zone, in a hash map behind a mutex. */
#include "library/library.hpp"
#include "studies.hpp"
#include "team.hpp"

#include <unordered_map>

namespace {

/** Each entity keeps its zone's key and its position there, so a move searches no array. */
class ArrayZones final : public Zones {
public:
    explicit ArrayZones(uint32_t size) : members_(size) {
        for (uint32_t number = 0; number < size / ZONE_MEMBERS; number++) {
            loaded_.emplace_back(zone_key(number), &zones_[zone_key(number)]);
        }
    }

    Handle spawn(uint32_t place, uint64_t zone) override {
        members_[place].mark = entity_at(place).mark;
        join(&members_[place], zone);
        return reinterpret_cast<Handle>(&members_[place]);
    }

    void move(const std::vector<Move> &moves) override {
        for (const Move &move : moves) {
            const std::lock_guard<std::mutex> guard(mutex_);
            auto *member = reinterpret_cast<Member *>(move.handle);
            std::vector<Member *> &from = zones_[member->zone];
            from[member->position] = from.back();
            from.back()->position = member->position;
            from.pop_back();
            join(member, move.zone);
        }
    }

    /** With no lock and no hashing. */
    uint64_t pass() override {
        uint64_t checksum = 0;
        for (const auto &[key, members] : loaded_) {
            uint64_t marks = 0;
            for (const Member *member : *members) {
                marks += member->mark;
            }
            checksum += marks * key;
        }
        return checksum;
    }

private:
    struct alignas(sizeof(Entity)) Member {
        uint64_t mark, zone;
        size_t position;
    };

    void join(Member *member, uint64_t zone) {
        std::vector<Member *> &to = zones_[zone];
        member->zone = zone;
        member->position = to.size();
        to.push_back(member);
    }

    std::vector<Member> members_;
    std::mutex mutex_;
    std::unordered_map<uint64_t, std::vector<Member *>> zones_;
    std::vector<std::pair<uint64_t, const std::vector<Member *> *>> loaded_;
};

/** Makes the moves, outside the timing, and keeps the checksum that a pass must give. */
class Game {
public:
    Game(std::unique_ptr<Zones> zones, uint32_t size) : zones_(std::move(zones)), size_(size) {
        for (uint32_t place = 0; place < size; place++) {
            const uint64_t zone = random_zone();
            whereabouts_.push_back({zones_->spawn(place, zone), zone});
            checksum_ += entity_at(place).mark * zone;
        }
        for (uint32_t frame = 0; frame < 100; frame++) { /* as many moves as entities */
            move();
        }
    }

    Sample move() {
        moves_.clear();
        while (moves_.size() < size_ / 100) {
            const uint32_t place = random_below(&random_, size_);
            const uint64_t zone = random_zone();
            checksum_ += entity_at(place).mark * (zone - whereabouts_[place].zone);
            whereabouts_[place].zone = zone;
            moves_.push_back(whereabouts_[place]);
        }
        return timed(moves_.size(), [&] { zones_->move(moves_); });
    }

    Sample pass() {
        return timed(size_, [&] {
            if (zones_->pass() != checksum_) {
                fail("zones, " + with_commas(size_) + " entities: a pass has the wrong checksum");
            }
        });
    }

private:
    uint64_t random_zone() { return zone_key(random_below(&random_, size_ / ZONE_MEMBERS)); }

    std::unique_ptr<Zones> zones_;
    uint32_t size_;
    uint64_t random_ = 1, checksum_ = 0;
    std::vector<Move> whereabouts_, moves_;
};

using Games = std::vector<std::pair<const char *, Game>>;

void race_games(const Options &options, Report &report, const Topic &topic, Games &games,
                Sample (Game::*step)()) {
    std::vector<Contestant> field;
    for (auto &[name, game] : games) {
        field.push_back(
            contestant(name, options, [played = &game, step] { return (played->*step)(); }));
    }
    report.race(topic, field, options.rounds);
}

} // namespace

void study_zones(const Study &, const Options &options, Report &report) {
    Team(1).run([&](uint32_t) {
        for (const uint32_t size : usual_sizes(options)) {
            Games games;
            games.emplace_back("entreg", Game(bench_library.open_zones(size), size));
            if (const Library *base = base_library()) {
                games.emplace_back("base", Game(base->open_zones(size), size));
            }
            games.emplace_back("arrays", Game(std::make_unique<ArrayZones>(size), size));
            race_games(options, report, {"zone-move", {size, 1}}, games, &Game::move);
            race_games(options, report, {"zone-pass", {size, 1}}, games, &Game::pass);
        }
    });
}
