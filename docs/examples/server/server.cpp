// A small game server on oneTBB, in which two fleets fight along a line. It checks itself.
//   Workers:  one for each job of a parallel loop, whichever thread runs that job.
//   Sections: one for each job.
//   The tick: on the main thread, after the parallel loops.
#include "jobs.hpp"
#include "level.hpp"
#include "planner.hpp"
#include "replica.hpp"

namespace {

constexpr uint32_t job_count = 8;

/// A job's share of a pool's slots.
struct share {
    share(uint32_t extent, uint32_t job)
        : first(extent * job / job_count), end(extent * (job + 1) / job_count) {}

    uint32_t first, end;
};

class server {
public:
    server() {
        for (uint32_t job = 0; job <= job_count; job++) {
            require(bool(workers.emplace_back(game.registry, "job")), "too many workers");
        }
    }

    void run_frame() {
        // Each extent is read once, because a spawn raises it.
        const uint32_t ships = game.ships.extent(), turrets = game.turrets.extent(),
                       shots = game.shots.extent();
        for_each_job(job_count, [&](uint32_t job) {
            move_ships(workers[job], share(ships, job));
            move_shots(workers[job], share(shots, job));
        });
        for_each_job(job_count + 1, [&](uint32_t job) {
            if (job == job_count) {
                admiral.step(workers[job], game);
            } else {
                fire(workers[job], share(turrets, job));
            }
        });
        game.tick();
        clients_.update(game);
        check();
    }

    void restore(const std::vector<char> &file) {
        admiral.abandon(game.self); // a hold would make the restore BUSY
        const entreg::snapshot_result restored = game.self.restore(file.data(), file.size());
        require(bool(restored), restored.problem);
    }

    // Each is declared after what it needs.
    world game;
    std::vector<entreg::worker> workers;
    planner admiral;
    std::atomic<uint32_t> sunk{0};

private:
    void move_ships(entreg::worker &self, share slots) const {
        const entreg::section reading(self);
        for (const auto group : game.ships.groups(reading, slots.first, slots.end)) {
            for (const uint32_t slot : group) {
                game.position[slot] += game.speed[slot];
                game.speed[slot] *= 0.98F;
            }
        }
    }

    void move_shots(entreg::worker &self, share slots) {
        const entreg::section reading(self);
        for (auto [id, bullet] : game.shots.range(reading, slots.first, slots.end)) {
            if (--bullet.frames_left > 0) {
                continue;
            }
            self.kill(id);
            ship *victim = game.ships.resolve(reading, bullet.target); // null if it has sunk
            if (victim && (victim->hull -= bullet.damage) <= 0 && self.kill(bullet.target)) {
                sunk++; // several shots may race, and one wins
            }
        }
    }

    void fire(entreg::worker &self, share slots) const {
        const entreg::section reading(self);
        for (auto [id, gun] : game.turrets.range(reading, slots.first, slots.end)) {
            ship *mount = game.ships.resolve(reading, gun.mount);
            entreg::handle<ship> target;
            if (mount && game.ships.follow(reading, mount->target, &target)) {
                require(bool(game.shots.spawn(self, {target, gun.damage, 6})), "too many shots");
            }
        }
    }

    void check() {
        require(clients_.matches(game), "the replica differs from the world");
        require(game.turrets.stats().alive == turrets_per_ship * game.ships.stats().alive,
                "the turrets did not die with their ships");
        const entreg::section reading(game.self);
        for (auto [id, gun] : game.turrets.all(reading)) {
            require(reading.parent_of(id) == gun.mount, "a turret is on the wrong ship");
        }
    }

    replica clients_;
};

void run_frames(server &host, int count) {
    for (int frame = 0; frame < count; frame++) {
        host.run_frame();
    }
}

} // namespace

int main() {
    const std::vector<char> fleet = make_fleet();
    server host;
    world &game = host.game;
    import_fleet(game, fleet, 0);
    run_frames(host, 2);
    import_fleet(game, fleet, 1);
    run_frames(host, 60);

    const std::vector<char> saved = game.save();
    const uint32_t afloat = game.ships.stats().alive;
    require(host.sunk > 0 && afloat + host.sunk == 2 * fleet_size, "the score is wrong");
    run_frames(host, 30);
    require(game.ships.stats().alive < afloat, "the battle stopped");
    host.restore(saved);
    require(game.save() == saved, "the restored world differs from the saved one");
    run_frames(host, 30);
    require(host.admiral.late_orders > 0, "the planner never read a dead ship");

    // The match is over. Give back the memory of its peak.
    host.admiral.abandon(game.self);
    game.ships.clear(game.self);
    game.shots.clear(game.self);
    run_frames(host, 2);
    const size_t trimmed = game.shots.trim(game.self) + game.ships.trim(game.self);
    require(trimmed > 0, "the trim gave nothing back");
    std::printf("%u ships had sunk at the save, and the trim gave back %zu KiB\n",
                2 * fleet_size - afloat, trimmed / 1024);
    return 0;
}
