// The lane of a job, in deterministic mode.
#ifndef ENTREG_CPP_LANE_HPP
#define ENTREG_CPP_LANE_HPP

#include "worker.hpp"

namespace entreg {

/// Puts a worker in a lane for as long as the object lives, and then back in the lane that it had.
/// Begin each job with one: a job system may run one job inside another's wait, on the same worker.
class [[nodiscard]] lane_scope {
public:
    /// If the registry has no such lane, the worker is in no lane for the length of the scope, so
    /// that its spawns fail and do not use up another job's slots.
    [[nodiscard]] lane_scope(worker &runner, uint32_t lane) noexcept
        : worker_(runner.raw()), previous_(entreg_get_lane(worker_)),
          status_(entreg_set_lane(worker_, lane)) {
        entreg_keep_worker_(worker_);
        if (status_ != ENTREG_OK) {
            entreg_set_lane(worker_, ENTREG_NO_LANE);
        }
    }
    lane_scope(const lane_scope &) = delete;
    lane_scope &operator=(const lane_scope &) = delete;
    ~lane_scope() {
        entreg_set_lane(worker_, previous_);
        entreg_release_worker_(worker_);
    }

    entreg_status status() const noexcept { return status_; }
    explicit operator bool() const noexcept { return status_ == ENTREG_OK; }

private:
    entreg_worker *worker_;
    uint32_t previous_;
    entreg_status status_;
};

} // namespace entreg

#endif
