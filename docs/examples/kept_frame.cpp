// Rolling back a payload that owns a vector, with no hooks.
#include <entreg/entreg.hpp>

#include <cstdio>
#include <vector>

struct ship {
    std::vector<int> route;
};

static int fail(const char *problem) {
    std::fprintf(stderr, "%s\n", problem);
    return 1;
}

int main() {
    const entreg::registry world;
    entreg::worker self(world);
    const entreg::pool<ship> ships(world);
    const auto scout = ships.spawn(self, ship{{3, 1, 4}});
    if (!scout) {
        return fail(entreg_status_text(scout.status));
    }

    const auto kept = entreg::registry::like(world);
    const auto kept_ships = entreg::pool<ship>::like(kept, ships);
    entreg::worker keeper(kept);
    if (const auto result = keeper.copy(world); !result) { // Keep the frame.
        return fail(result.problem);
    }

    self.kill(scout.id);
    self.tick(0);
    for (const auto change : entreg::pool_diff(kept_ships, ships)) {
        if (change.died()) {
            std::printf("a ship with %zu stops has died\n", change.before->route.size());
        }
    }

    if (const auto result = self.copy(kept); !result) { // Go back to it.
        return fail(result.problem);
    }
    const entreg::section reading(self);
    const ship *back = ships.resolve(reading, scout.id);
    return back && back->route == std::vector<int>{3, 1, 4} ? 0 : fail("the scout is not back");
}
