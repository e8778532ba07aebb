/* Makes a Store of a foreign_peer. */
#include "openers.hpp"

namespace {

class ForeignWorker final : public Worker {
public:
    ForeignWorker(const foreign_peer &peer, void *worker) : peer_(peer), worker_(worker) {}

    void enter(bool) override { peer_.enter(worker_); }
    void leave() override { peer_.leave(worker_); }
    void collect() override { peer_.collect(worker_); }
    void tick() override { peer_.collect(worker_); }

    uint64_t read(const Handle *handles, uint32_t count) override {
        return peer_.read(worker_, handles, count);
    }
    uint64_t read_batch(Consumer consumer, const Handle *handles, uint32_t count) override {
        if (consumer != Consumer::MEDIUM) {
            fail("a foreign peer has only the medium consumer");
        }
        return peer_.read_batch(worker_, handles, count);
    }
    uint64_t update(const Handle *handles, uint32_t count) override {
        return peer_.update(worker_, handles, count);
    }
    uint64_t iterate(uint32_t, uint32_t) override { return peer_.iterate(worker_); }
    void spawn(const uint32_t *places, uint32_t count, Handle *out) override {
        peer_.spawn(worker_, places, count, out);
    }
    uint32_t kill(const Handle *handles, uint32_t count) override {
        return peer_.kill(worker_, handles, count);
    }
    uint32_t replace(const Handle *victims, const uint32_t *places, uint32_t count,
                     Handle *out) override {
        return peer_.replace(worker_, victims, places, count, out);
    }
    uint32_t churn(Handle *living, Range range, uint32_t count, uint64_t &random) override {
        const uint32_t newcomer = 0;
        uint32_t won = 0;
        for (uint32_t at = 0; at < count; at++) {
            Handle &handle = living[pick_place(random, range)];
            const Handle victim = handle;
            won += peer_.replace(worker_, &victim, &newcomer, 1, &handle);
        }
        return won;
    }

private:
    const foreign_peer &peer_;
    void *worker_;
};

class ForeignStore final : public Store {
public:
    ForeignStore(const foreign_peer &peer, Setting setting)
        : peer_(peer), store_(peer.open(setting.size, setting.threads), peer.close) {}

    std::unique_ptr<Worker> attach(uint32_t thread) override {
        return std::make_unique<ForeignWorker>(peer_, peer_.attach(store_.get(), thread));
    }

private:
    const foreign_peer &peer_;
    std::unique_ptr<void, void (*)(void *)> store_;
};

} // namespace

std::unique_ptr<Store> open_foreign(const foreign_peer &peer, Setting setting) {
    return std::make_unique<ForeignStore>(peer, setting);
}
