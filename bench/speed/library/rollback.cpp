/* entreg's side of the study of rollback.
 *
 * The world is deterministic, and has a column, zones, parents, a delay and a journal. Each fourth
 * place is a ship, and the next three are its turrets. In each frame 1% of the entities die, and
 * new ones take their places. A frame's choices follow from its number, so it can be replayed. */
#include "parts.hpp"
#include "world.hpp"

#include <array>
#include <cstring>

namespace {

constexpr uint32_t FAMILY = 4, LANE_COUNT = 8, RING = 8;
/* It names only the fields that a base commit has too. */
constexpr entreg_column VELOCITY = [] {
    entreg_column column{};
    column.name = "velocity";
    column.size = 3 * sizeof(float);
    return column;
}();

entreg_pool_config pool_of(uint32_t size) {
    entreg_pool_config config = pool_for({size, 1});
    config.columns = &VELOCITY;
    config.column_count = 1;
    config.max_loaded_zones = size / ZONE_MEMBERS + 1;
    config.parents = config.journal = true;
    config.reuse_delay_ns = DELAY_FRAMES * FRAME_NS;
    config.lane_quota = size / 100 / LANE_COUNT + 2 * FAMILY;
    return config;
}

entreg_config lockstep() {
    entreg_config config{};
    config.lanes = LANE_COUNT;
    return config;
}

class Skirmish : public World {
public:
    entreg_worker *const worker = add_worker();
    uint32_t frame = 0;

    explicit Skirmish(uint32_t size)
        : World(pool_of(size), lockstep()), living_(size / FAMILY * FAMILY) {
        for (uint32_t number = 0; number <= size / ZONE_MEMBERS; number++) {
            must(entreg_zone_load(pool, zone_key(number)), "entreg_zone_load");
        }
        const std::vector<uint32_t> ships = shuffled({0, size / FAMILY}, 1);
        for (uint32_t done = 0; done < ships.size(); done++) {
            make_family(ships[done] * FAMILY, done % LANE_COUNT);
            if (done % ships_each_frame() == 0) {
                must(entreg_tick(worker, FRAME_NS), "entreg_tick");
            }
        }
        must(entreg_tick(worker, FRAME_NS), "entreg_tick");
        while (frame < 100) { /* as many deaths as entities */
            play();
        }
    }

    uint32_t size() const { return static_cast<uint32_t>(living_.size()); }

    void play() {
        auto &replaced = replaced_[frame % RING];
        replaced.clear();
        uint64_t random = ++frame;
        const uint32_t stretch = size() / FAMILY / ships_each_frame();
        for (uint32_t number = 0; number < ships_each_frame(); number++) {
            const uint32_t ship = (number * stretch + random_below(&random, stretch)) * FAMILY;
            replaced.emplace_back(ship, living_[ship]);
            must(entreg_kill(worker, living_[ship]), "entreg_kill");
            make_family(ship, number % LANE_COUNT);
        }
        must(entreg_tick(worker, FRAME_NS), "entreg_tick");
    }

    /** Call it when the registry has gone back by this many frames, at most RING. */
    void undo(uint32_t frames) {
        for (; frames != 0; frames--) {
            for (const auto &[ship, handle] : replaced_[--frame % RING]) {
                living_[ship] = handle;
            }
        }
    }

    uint32_t changes_each_frame() const { return 2 * FAMILY * ships_each_frame(); }

private:
    uint32_t ships_each_frame() const { return size() / 100 / FAMILY + 1; }

    void make_family(uint32_t ship, uint32_t lane) {
        must(entreg_set_lane(worker, lane), "entreg_set_lane");
        for (uint32_t place = ship; place < ship + FAMILY; place++) {
            living_[place] = spawn(worker, place);
            must(entreg_move(worker, living_[place], zone_key(place / ZONE_MEMBERS)),
                 "entreg_move");
            if (place != ship) {
                must(entreg_set_parent(worker, living_[place], living_[ship]), "entreg_set_parent");
            }
        }
    }

    std::vector<Handle> living_;
    std::array<std::vector<std::pair<uint32_t, Handle>>, RING> replaced_;
};

/** The steps that every version of the library can take. Each first plays a frame, untimed. */
class Snapshots {
public:
    explicit Snapshots(uint32_t size) : game_(size) {
        entreg_save(game_.worker, nullptr, 0, &bytes_, nullptr);
        snapshot_.resize(bytes_ + bytes_ / 8 + 4096);
        save();
    }

    Sample copy_bytes(uint32_t buffers) {
        for (uint32_t number = 0; number < buffers; number++) {
            buffers_[number].resize(snapshot_.size());
        }
        std::vector<char> &to = buffers_[turn_++ % buffers];
        return timed(game_.size(), [&] { memcpy(to.data(), snapshot_.data(), bytes_); });
    }

    Sample save() {
        game_.play();
        return timed(game_.size(), [&] {
            must(entreg_save(game_.worker, snapshot_.data(), snapshot_.size(), &bytes_, nullptr),
                 "entreg_save");
        });
    }

    Sample restore() {
        save();
        return go_back(1, [&] {
            must(entreg_restore(game_.worker, snapshot_.data(), bytes_, nullptr), "entreg_restore");
        });
    }

    Sample hash() {
        game_.play();
        return timed(game_.size(), [&] { entreg_hash(game_.registry); });
    }

protected:
    /** Plays some frames, times the way back, and checks that a replay ends in the same state. */
    template <class Work>
    Sample go_back(uint32_t frames, Work work) {
        const auto play = [&] {
            for (uint32_t done = 0; done < frames; done++) {
                game_.play();
            }
            return entreg_hash(game_.registry);
        };
        const uint64_t hash = play();
        const Sample sample = timed(game_.size(), work);
        game_.undo(frames);
        if (play() != hash) {
            fail("rollback: a replay differs from the first run");
        }
        return sample;
    }

    Skirmish game_;

private:
    std::vector<char> snapshot_;
    std::array<std::vector<char>, RING> buffers_;
    size_t bytes_ = 0;
    uint32_t turn_ = 0;
};

#ifdef ENTREG_COPY_H /* A base commit may be older than copies. */

struct Kept {
    entreg_registry *registry = nullptr;
    entreg_worker *worker = nullptr;

    Kept() = default;
    Kept(const Kept &) = delete;
    Kept &operator=(const Kept &) = delete;
    ~Kept() {
        entreg_detach(worker);
        entreg_destroy(registry);
    }
};

class Rollback : public Snapshots {
public:
    explicit Rollback(uint32_t size) : Snapshots(size), changes_(game_.changes_each_frame()) {
        for (Kept &kept : ring_) {
            must(entreg_create_like(game_.registry, &kept.registry), "entreg_create_like");
            must(entreg_attach(kept.registry, nullptr, &kept.worker), "entreg_attach");
        }
        for (uint32_t done = 0; done < RING; done++) {
            keep();
        }
    }

    Sample keep() {
        game_.play();
        newest_ = &ring_[kept_++ % RING];
        return timed(game_.size(), [&] {
            must(entreg_copy(newest_->worker, nullptr, game_.registry, nullptr), "entreg_copy");
        });
    }

    Sample back() {
        keep();
        return go_back(RING, [&] {
            must(entreg_copy(game_.worker, nullptr, newest_->registry, nullptr), "entreg_copy");
        });
    }

    Sample diff() {
        keep();
        game_.play();
        return timed(game_.size(), [&] {
            size_t count;
            must(entreg_diff(entreg_pool_like(newest_->registry, game_.pool), game_.pool, 0,
                             UINT32_MAX, changes_.data(), changes_.size(), &count),
                 "entreg_diff");
            if (count != changes_.size()) {
                fail("rollback: a diff has the wrong length");
            }
        });
    }

    Sample hash_contents() {
        game_.play();
        return timed(game_.size(), [&] { entreg_hash_contents(game_.pool, 0, UINT32_MAX); });
    }

private:
    std::array<Kept, RING> ring_;
    const Kept *newest_ = nullptr;
    uint32_t kept_ = 0;
    std::vector<entreg_change> changes_;
};

#else
using Rollback = Snapshots;
#endif

} // namespace

std::vector<Contestant> rollback_steps(uint32_t size) {
    const auto world = std::make_shared<Rollback>(size);
    return {
        {"memcpy", [world] { return world->copy_bytes(1); }},
        {"memcpy-ring", [world] { return world->copy_bytes(RING); }},
        {"save", [world] { return world->save(); }},
        {"restore", [world] { return world->restore(); }},
        {"hash", [world] { return world->hash(); }},
#ifdef ENTREG_COPY_H
        {"keep", [world] { return world->keep(); }},
        {"back", [world] { return world->back(); }},
        {"diff", [world] { return world->diff(); }},
        {"hash-contents", [world] { return world->hash_contents(); }},
#endif
    };
}
