// A user's C++ program: a ship spawned on one thread is read and killed on another.
#include <entreg/entreg.hpp>

#include <cstdio>
#include <thread>

int main() {
    const entreg::registry world;
    const entreg::pool<int> ships(world);
    entreg::handle<int> ship;
    std::thread([&] {
        entreg::worker spawner(world);
        ship = ships.spawn(spawner, 100).id;
    }).join();

    entreg::worker reader(world);
    const entreg::section reading(reader);
    const int *health = ships.resolve(reading, ship);
    if (!health || !reader.kill(ship) || *health != 100 || ships.is_alive(ship)) {
        return 1;
    }
    std::puts(entreg_version());
}
