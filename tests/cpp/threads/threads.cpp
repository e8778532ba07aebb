// Owners that end on threads with no worker, under ThreadSanitizer.
#include "../support.hpp"

#include <thread>
#include <vector>

namespace {

constexpr uint32_t threads = 4, each = 2000;

struct owners {
    entreg::hold<point> held;
    entreg::reserved_slot<point> slot;
};

std::vector<owners> take_some(entreg::worker &self, const entreg::pool<point> &points) {
    std::vector<owners> taken;
    while (taken.size() < each) {
        const auto id = points.emplace(self).id;
        taken.push_back({{entreg::section(self), points, id}, points.reserve(self)});
        CHECK(taken.back().held && taken.back().slot && self.kill(id));
    }
    return taken;
}

entreg_pool_config with_holds() {
    entreg_pool_config config = with_capacity(2 * threads * each);
    config.holds = true;
    return config;
}

void many_threads_release_at_once_beside_ticks() {
    const entreg::registry world;
    entreg::worker self(world);
    const entreg::pool<point> points(world, with_holds());
    std::vector<owners> taken[threads];
    for (auto &some : taken) {
        some = take_some(self, points);
    }
    std::thread running[threads];
    for (uint32_t at = 0; at < threads; at++) {
        running[at] = std::thread([&some = taken[at]] { some.clear(); });
    }
    for (std::thread &thread : running) {
        CHECK_OK(self.tick(0));
        thread.join();
    }
    CHECK_OK(self.drain());
    const entreg_pool_stats stats = points.stats();
    CHECK(stats.free == 2 * threads * each && stats.holds == 0 && stats.reserved == 0);
}

void whichever_thread_is_last_destroys_the_registry() {
    entreg_pool_config config = with_capacity(1);
    config.holds = true;
    for (int round = 0; round < 20; round++) {
        std::thread running[threads];
        {
            const entreg::registry world;
            entreg::worker self(world);
            const entreg::pool<counted> things(world, config);
            const auto id = things.emplace(self, 7).id;
            for (std::thread &thread : running) {
                thread = std::thread([](entreg::hold<counted> held) { CHECK(held->value == 7); },
                                     entreg::hold<counted>(entreg::section(self), things, id));
            }
        }
        for (std::thread &thread : running) {
            thread.join();
        }
        CHECK(counted::instances == 0);
    }
}

} // namespace

int main() {
    run("threads", {many_threads_release_at_once_beside_ticks,
                    whichever_thread_is_last_destroys_the_registry});
}
