/* A pool with features, which are used as a game uses them.
 *
 *   finalizer  It reads the payload.
 *   delay      The dead stay readable for DELAY_FRAMES.
 *   journal    The trial reads both lists after each tick.
 *   parents    Each fourth place is a ship, and the next three are its turrets. A new turret is
 *              given to its ship. A new ship comes with new turrets, and the tick kills the old.
 *   zones      Each new entity moves into the zone of its place, which has about 100 members.
 *   lanes      Each job sets its lane. A thread's jobs take eight lanes in turn.
 *   pool hold  One is always out. It is renewed after as many deaths as there are entities, so most
 *              of the victims are held. */
#include "parts.hpp"
#include "store.hpp"

namespace {

constexpr uint32_t FAMILY = 4;
constexpr uint32_t LANES_PER_THREAD = 8;

uint32_t zones_for(Setting setting) {
    return setting.size / ZONE_MEMBERS + 1;
}

uint64_t zone_at(uint32_t place) {
    return zone_key(place / ZONE_MEMBERS);
}

uint32_t ship_at(Range range, uint32_t place) {
    return place - (place - range.first) % FAMILY;
}

class Game final : public BatchReads {
public:
    explicit Game(PoolAccess access) : BatchReads(access) {
        if (has(ZONES) && access.thread == 0) {
            for (uint32_t number = 0; number < zones_for(access.setting); number++) {
                must(entreg_zone_load(access.pool, zone_key(number)), "entreg_zone_load");
            }
        }
    }
    ~Game() override { drop_hold(); }

    void enter(bool changes) override {
        if (changes && has(LANES)) {
            const uint32_t lane = access_.thread * LANES_PER_THREAD + jobs_++ % LANES_PER_THREAD;
            must(entreg_set_lane(access_.worker, lane), "entreg_set_lane");
        }
        is_in_section_ = !(changes && has(NO_SECTION));
        if (is_in_section_) {
            access_.enter(changes);
        }
    }

    void leave() override {
        if (is_in_section_) {
            access_.leave();
        }
    }

    void tick() override {
        if (has(POOL_HOLD) && ticks_++ % CHURN_TURNOVER == 0) {
            drop_hold();
            must(entreg_hold_pool(access_.worker, access_.pool, &hold_), "entreg_hold_pool");
        }
        access_.tick();
    }

    uint32_t churn(Handle *living, Range range, uint32_t count, uint64_t &random) override {
        return has(PARENTS | ZONES) ? churn_and_arrange(living, range, count, random)
                                    : BatchReads::churn(living, range, count, random);
    }

    void arrange(const Handle *living, Range range) override {
        for (uint32_t place = range.first; place < range.end(); place++) {
            arrange_one(living, range, place);
        }
    }

    bool is_arranged(const Handle *living, Range range) override {
        bool is_right = true;
        for (uint32_t place = range.first; place < range.end(); place++) {
            if (has(ZONES)) {
                uint64_t zone;
                entreg_zone_of(access_.section, access_.pool, living[place], &zone, nullptr);
                is_right &= zone == zone_at(place);
            }
            if (has(PARENTS)) {
                const uint32_t ship = ship_at(range, place);
                is_right &= entreg_parent_of(access_.section, living[place]) ==
                            (ship == place ? ENTREG_NULL : living[ship]);
            }
        }
        return is_right;
    }

private:
    bool has(unsigned features) const { return (access_.setting.features & features) != 0; }

    void drop_hold() const {
        if (hold_) {
            must(entreg_drop_pool(access_.worker, hold_), "entreg_drop_pool");
        }
    }

    void arrange_one(const Handle *living, Range range, uint32_t place) const {
        if (has(ZONES)) {
            must(entreg_move(access_.worker, living[place], zone_at(place)), "entreg_move");
        }
        if (has(PARENTS) && ship_at(range, place) != place) {
            must(entreg_set_parent(access_.worker, living[place], living[ship_at(range, place)]),
                 "entreg_set_parent");
        }
    }

    /** The turrets that the tick will kill count too, so a job may do FAMILY - 1 more. */
    [[gnu::flatten]] uint32_t churn_and_arrange(Handle *living, Range range, uint32_t count,
                                                uint64_t &random) {
        uint64_t state = random;
        uint32_t done = 0;
        while (done < count) {
            const uint32_t victim = pick_place(state, range);
            must(entreg_kill(access_.worker, living[victim]), "entreg_kill");
            const bool is_ship = has(PARENTS) && ship_at(range, victim) == victim;
            const uint32_t end = is_ship ? std::min(victim + FAMILY, range.end()) : victim + 1;
            for (uint32_t place = victim; place < end; place++, done++) {
                living[place] = access_.spawn(NEWCOMER);
                arrange_one(living, range, place);
            }
        }
        random = state;
        return done;
    }

    uint32_t jobs_ = 0, ticks_ = 0;
    bool is_in_section_ = false;
    entreg_pool_hold *hold_ = nullptr;
};

void finalize(entreg_worker *, entreg_handle, void *payload, void *) {
    finalize_entity(*static_cast<const Entity *>(payload));
}

} // namespace

std::unique_ptr<Store> open_with_features(Setting setting) {
    const auto has = [&](Feature feature) { return (setting.features & feature) != 0; };
    entreg_config config{};
    entreg_pool_config pool = pool_for(setting);
    pool.finalize = has(FINALIZER) ? finalize : nullptr;
    pool.reuse_delay_ns = has(DELAY) ? DELAY_FRAMES * FRAME_NS : 0;
    pool.journal = has(JOURNAL);
    pool.parents = has(PARENTS);
    pool.max_loaded_zones = has(ZONES) ? zones_for(setting) : 0;
    pool.max_pool_holds = has(POOL_HOLD) ? 1 : 0;
    if (has(LANES)) {
        config.lanes = setting.threads * LANES_PER_THREAD;
        const uint32_t deaths = setting.size / config.lanes / CHURN_TURNOVER + 1;
        pool.lane_quota = (deaths / JOB + 1) * (JOB + FAMILY); /* a lane's jobs in one frame */
    }
    return open_with<Game>(setting, pool, config);
}
