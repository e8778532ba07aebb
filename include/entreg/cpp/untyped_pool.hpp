// The calls that every pool<T> inherits, because they do not depend on T.
#ifndef ENTREG_CPP_UNTYPED_POOL_HPP
#define ENTREG_CPP_UNTYPED_POOL_HPP

#include "handle.hpp"
#include "registry.hpp"
#include "section.hpp"
#include "worker.hpp"

namespace entreg {

/// Callers never name this class. It is outside detail_, so that argument-dependent lookup on a
/// pool finds nothing there.
class untyped_pool_ {
public:
    entreg_pool *raw() const noexcept { return raw_; }
    entreg_status status() const noexcept { return status_; }
    /// Why there is no pool, in static storage, or null if there is one. Use this in place of
    /// entreg_pool_config_problem, which does not see the fields that the constructor sets.
    const char *problem() const noexcept { return problem_; }
    explicit operator bool() const noexcept { return raw_ != nullptr; }

    /// Whether the handle has this pool's tag. Its entity may be long dead.
    bool owns(any_handle id) const noexcept {
        return raw_ && entreg_pool_of(owner_, id.raw()) == raw_;
    }
    /// Every slot ever used lies below this.
    uint32_t extent() const noexcept { return entreg_pool_extent(raw_); }

    // ---- Zones ----

    [[nodiscard]] entreg_status zone_load(uint64_t key) const noexcept {
        return entreg_zone_load(raw_, key);
    }
    entreg_status zone_unload(uint64_t key) const noexcept { return entreg_zone_unload(raw_, key); }
    /// Returns the number of loaded zones, and writes the keys of at most `room` of them.
    size_t zone_list(uint64_t *keys, size_t room) const noexcept {
        return entreg_zone_list(raw_, keys, room);
    }
    size_t zone_count(uint64_t key) const noexcept { return entreg_zone_count(raw_, key); }
    size_t zone_kill(worker &killer, uint64_t key) const noexcept {
        return entreg_zone_kill(killer.raw(), raw_, key);
    }
    size_t zone_release(worker &mover, uint64_t key) const noexcept {
        return entreg_zone_release(mover.raw(), raw_, key);
    }

    // ---- The whole pool ----

    /// Kills everything that is alive or dying.
    entreg_status clear(worker &killer) const noexcept {
        return entreg_pool_clear(killer.raw(), raw_);
    }
    /// Cancels the reservations that do not wait for the tick, and returns their number. A later
    /// collect destroys each T that was constructed.
    size_t cancel_all(worker &canceller) const noexcept {
        return entreg_pool_cancel_all(canceller.raw(), raw_);
    }
    /// Ends this pool's delays, and collects.
    entreg_status drain(worker &collector) const noexcept {
        return raw_ ? entreg_drain(collector.raw(), raw_) : ENTREG_INVALID;
    }
    /// Gives the system the pages that only free slots use, and returns their size in bytes.
    size_t trim(worker &trimmer) const noexcept { return entreg_pool_trim(trimmer.raw(), raw_); }
    void set_delay(uint64_t reuse_delay_ns) const noexcept {
        entreg_pool_set_delay(raw_, reuse_delay_ns);
    }
    /// Sets how many slots each tick stocks `lane` with.
    [[nodiscard]] entreg_status set_quota(uint32_t lane, uint32_t quota) const noexcept {
        return entreg_set_quota(raw_, lane, quota);
    }
    uint32_t quota(uint32_t lane) const noexcept { return entreg_get_quota(raw_, lane); }
    /// All zeroes if there is no pool.
    entreg_pool_stats stats() const noexcept {
        entreg_pool_stats result{};
        entreg_pool_get_stats(raw_, &result);
        return result;
    }

protected:
    // Only a pool<T> is made or assigned, so that no pool comes to refer to one of another type.
    constexpr untyped_pool_() noexcept = default;
    untyped_pool_(const untyped_pool_ &) = default;
    untyped_pool_ &operator=(const untyped_pool_ &) = default;

    void make(const registry &owner, const entreg_pool_config &config) noexcept {
        owner_ = owner.raw();
        status_ = entreg_pool_create(owner.raw(), &config, &raw_);
        if (status_ != ENTREG_OK) {
            const char *sentence = entreg_pool_config_problem(owner.raw(), &config);
            problem_ = sentence ? sentence : entreg_status_text(status_);
        }
    }

    void refer_to(const registry &owner, entreg_pool *existing, size_t size,
                  size_t align) noexcept {
        if (!owner || !existing) {
            return;
        }
        const entreg_table_ &table = *entreg_table_of_(existing);
        if (table.stride != size || reinterpret_cast<uintptr_t>(table.payloads) % align != 0) {
            problem_ = "payload_size and payload_align must be those of the payload's type";
            return;
        }
        raw_ = existing;
        owner_ = owner.raw();
        status_ = ENTREG_OK;
        problem_ = nullptr;
    }

    /// The inline C reads do not look at their section, except in a checked build.
    static bool is_open(const section &reading) noexcept {
        return ENTREG_LIKELY_(reading.raw().worker != nullptr);
    }

    entreg_pool *raw_ = nullptr;
    entreg_registry *owner_ = nullptr;
    entreg_status status_ = ENTREG_INVALID;
    const char *problem_ = "the pool has not been made, or has been destroyed";
};

} // namespace entreg

#endif
