#include "team.hpp"

#include "peer.hpp"

#include <sched.h>
#include <urcu/urcu-memb.h>

const std::vector<uint32_t> &cores() {
    static const std::vector<uint32_t> allowed = [] {
        cpu_set_t set;
        if (sched_getaffinity(0, sizeof set, &set) != 0) {
            fail("cannot learn which processors this process may use");
        }
        std::vector<uint32_t> found;
        for (uint32_t core = 0; core < CPU_SETSIZE; core++) {
            if (CPU_ISSET(core, &set)) {
                found.push_back(core);
            }
        }
        return found;
    }();
    return allowed;
}

static void pin_to(uint32_t core) {
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(core, &set);
    if (sched_setaffinity(0, sizeof set, &set) != 0) {
        fail("cannot pin a thread to processor " + std::to_string(core));
    }
}

Team::Team(uint32_t threads) : size_(threads) {
    cores(); /* before any thread is pinned */
    for (uint32_t thread = 0; thread < threads; thread++) {
        threads_.emplace_back(&Team::serve, this, thread);
    }
}

Team::~Team() {
    {
        const std::lock_guard<std::mutex> guard(mutex_);
        task_ = nullptr;
        tasks_++;
    }
    started_.notify_all();
    for (std::thread &thread : threads_) {
        thread.join();
    }
}

void Team::serve(uint32_t thread) {
    pin_to(cores()[thread % cores().size()]);
    /* A call_rcu thread for each is liburcu's remedy for many updates. It inherits the pin, so the
     * freeing that it does takes this core's time, as every other competitor's does. */
    urcu_memb_register_thread();
    call_rcu_data *callbacks = urcu_memb_create_call_rcu_data(0, -1);
    urcu_memb_set_thread_call_rcu_data(callbacks);

    std::unique_lock<std::mutex> lock(mutex_);
    for (uint64_t done = 0;; done++) {
        started_.wait(lock, [&] { return tasks_ != done; });
        const Task *task = task_;
        lock.unlock();
        if (!task) {
            break;
        }
        (*task)(thread);
        lock.lock();
        if (--running_ == 0) {
            finished_.notify_one();
        }
    }

    urcu_memb_set_thread_call_rcu_data(nullptr);
    urcu_memb_call_rcu_data_free(callbacks);
    urcu_memb_unregister_thread();
}

void Team::run(const Task &task) {
    std::unique_lock<std::mutex> lock(mutex_);
    task_ = &task;
    tasks_++;
    running_ = size_;
    started_.notify_all();
    finished_.wait(lock, [&] { return running_ == 0; });
}

void Team::run_on(uint32_t thread, const std::function<void()> &task) {
    run([&](uint32_t each) {
        if (each == thread) {
            task();
        }
    });
}

void Team::run_in_turn(const Task &task) {
    for (uint32_t thread = 0; thread < size_; thread++) {
        run_on(thread, [&] { task(thread); });
    }
}

bool Team::meet(uint32_t thread, bool vote) {
    if (size_ == 1) {
        return vote;
    }
    const uint64_t before = meeting_.load(std::memory_order_relaxed);
    if (thread == 0) {
        vote_ = vote;
    }
    if (arrived_.fetch_add(1, std::memory_order_acq_rel) + 1 == size_) {
        arrived_.store(0, std::memory_order_relaxed);
        meeting_.store((before | 1) + 1 + vote_, std::memory_order_release);
    }
    uint64_t after;
    while ((after = meeting_.load(std::memory_order_acquire)) == before) {
        relax();
    }
    return (after & 1) != 0;
}

void Team::relax() const {
    if (is_oversubscribed(size_)) {
        std::this_thread::yield();
    } else {
        caa_cpu_relax();
    }
}
