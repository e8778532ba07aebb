/* Pinned threads that last for the whole run, as a job system's do. */
#ifndef BENCH_TEAM_HPP
#define BENCH_TEAM_HPP

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

/** The processors that this process may use. */
const std::vector<uint32_t> &cores();

inline bool is_oversubscribed(uint32_t threads) {
    return threads > cores().size();
}

class Team {
public:
    using Task = std::function<void(uint32_t thread)>;

    explicit Team(uint32_t threads);
    ~Team();

    /** Runs the task on every thread at once, and returns when all are done. */
    void run(const Task &task);
    /** Runs it on one thread only. */
    void run_on(uint32_t thread, const std::function<void()> &task);
    /** Runs it on one thread after another, for stores that cannot be changed by two. */
    void run_in_turn(const Task &task);

    /** A barrier, for all threads of a task. Each gets back the `vote` of thread 0. */
    bool meet(uint32_t thread, bool vote = false);
    /** One step of a busy wait. */
    void relax() const;

private:
    void serve(uint32_t thread);

    const uint32_t size_;
    std::vector<std::thread> threads_;
    std::mutex mutex_;
    std::condition_variable started_, finished_;
    const Task *task_ = nullptr;
    uint64_t tasks_ = 0;
    uint32_t running_ = 0;

    alignas(128) std::atomic<uint32_t> arrived_{0};
    bool vote_ = false;
    /** Twice the meetings so far, plus the last vote. */
    alignas(128) std::atomic<uint64_t> meeting_{0};
};

#endif
