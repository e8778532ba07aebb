/* Zones of about 100 entities, of which 1% move each frame, against what engines do by hand: an
 * array of pointers for each zone, in a hash map behind a mutex. */
#include "common/random.h"
#include "studies.hpp"
#include "team.hpp"
#include "world.hpp"

#include <unordered_map>

namespace {

constexpr uint32_t ZONE_MEMBERS = 100;

struct Move {
    Handle handle;
    uint64_t zone;
};

/** Keys are scattered, as packed coordinates are. */
uint64_t zone_key(uint32_t number) {
    return random_mix(number + 1) >> 1;
}

class EntregZones {
public:
    explicit EntregZones(uint32_t size) : world_(config_for(size)), worker_(world_.add_worker()) {
        keys_.resize(size / ZONE_MEMBERS);
        for (uint32_t number = 0; number < keys_.size(); number++) {
            must(entreg_zone_load(world_.pool, zone_key(number)), "entreg_zone_load");
        }
    }

    Handle spawn(uint32_t place, uint64_t zone) {
        const Handle handle = world_.spawn(worker_, place);
        must(entreg_move(worker_, handle, zone), "entreg_move");
        return handle;
    }

    /** One frame's moves, and the tick. */
    void move(const std::vector<Move> &moves) {
        for (size_t first = 0; first < moves.size(); first += JOB) {
            const entreg_section section = entreg_enter(worker_);
            for (size_t at = first; at < std::min(first + JOB, moves.size()); at++) {
                must(entreg_move(worker_, moves[at].handle, moves[at].zone), "entreg_move");
            }
            entreg_leave(section);
        }
        must(entreg_tick(worker_, FRAME_NS), "entreg_tick");
    }

    /** A job, and so a section, for each zone. */
    uint64_t pass() {
        const entreg_pool *pool = world_.pool;
        const size_t count = entreg_zone_list(pool, keys_.data(), keys_.size());
        uint64_t checksum = 0;
        for (size_t at = 0; at < count; at++) {
            const entreg_section section = entreg_enter(worker_);
            uint64_t marks = 0;
            for (entreg_iter iter = entreg_iterate_zone(section, pool, keys_[at]);
                 entreg_next(&iter);) {
                marks += static_cast<const Entity *>(iter.payload)->mark;
            }
            entreg_leave(section);
            checksum += marks * keys_[at];
        }
        return checksum;
    }

private:
    static entreg_pool_config config_for(uint32_t size) {
        entreg_pool_config config = pool_for({size, 1});
        config.max_loaded_zones = size / ZONE_MEMBERS;
        return config;
    }

    World world_;
    entreg_worker *worker_;
    std::vector<uint64_t> keys_;
};

/** Each entity keeps its zone's key and its position there, so a move searches no array. */
class ArrayZones {
public:
    explicit ArrayZones(uint32_t size) : members_(size) {
        for (uint32_t number = 0; number < size / ZONE_MEMBERS; number++) {
            loaded_.emplace_back(zone_key(number), &zones_[zone_key(number)]);
        }
    }

    Handle spawn(uint32_t place, uint64_t zone) {
        members_[place].mark = entity_at(place).mark;
        join(&members_[place], zone);
        return reinterpret_cast<Handle>(&members_[place]);
    }

    void move(const std::vector<Move> &moves) {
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
    uint64_t pass() const {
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
template <class Zones>
class Game {
public:
    explicit Game(uint32_t size) : zones_(size), size_(size) {
        for (uint32_t place = 0; place < size; place++) {
            const uint64_t zone = random_zone();
            whereabouts_.push_back({zones_.spawn(place, zone), zone});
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
        return timed(moves_.size(), [&] { zones_.move(moves_); });
    }

    Sample pass() {
        return timed(size_, [&] {
            if (zones_.pass() != checksum_) {
                fail("zones, " + with_commas(size_) + " entities: a pass has the wrong checksum");
            }
        });
    }

private:
    uint64_t random_zone() { return zone_key(random_below(&random_, size_ / ZONE_MEMBERS)); }

    Zones zones_;
    uint32_t size_;
    uint64_t random_ = 1, checksum_ = 0;
    std::vector<Move> whereabouts_, moves_;
};

} // namespace

void study_zones(const Options &options, Report &report) {
    Team(1).run([&](uint32_t) {
        for (const uint32_t size : options.sizes_or(FEATURE_SIZES)) {
            Game<EntregZones> ours(size);
            Game<ArrayZones> theirs(size);
            report.race({"zone-move", {size, 1}},
                        {contestant("entreg", options, [&] { return ours.move(); }),
                         contestant("arrays", options, [&] { return theirs.move(); })},
                        options.rounds);
            report.race({"zone-pass", {size, 1}},
                        {contestant("entreg", options, [&] { return ours.pass(); }),
                         contestant("arrays", options, [&] { return theirs.pass(); })},
                        options.rounds);
        }
    });
}
