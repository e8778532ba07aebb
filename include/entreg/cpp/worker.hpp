// Workers, and the calls that take a worker and need no pool.
#ifndef ENTREG_CPP_WORKER_HPP
#define ENTREG_CPP_WORKER_HPP

#include "handle.hpp"
#include "registry.hpp"

#include <utility>

namespace entreg {

/// A worker that is attached for as long as the object, or a section or lane_scope on it, lives.
/// One thread or fiber uses it at a time.
class [[nodiscard]] worker {
public:
    explicit worker(const registry &owner, const char *name = nullptr) noexcept
        : status_(entreg_attach(owner.raw(), name, &raw_)), registry_(owner.raw()) {
        entreg_keep_registry_(raw_ ? owner.raw() : nullptr);
    }
    explicit worker(const detail_::wrapped_registry &&owner, const char *name = nullptr) noexcept
        : worker(owner, name) {}
    explicit worker(const registry &&, const char * = nullptr) = delete;
    worker(worker &&other) noexcept
        : raw_(std::exchange(other.raw_, nullptr)),
          status_(std::exchange(other.status_, ENTREG_INVALID)), owns_(other.owns_),
          registry_(other.registry_) {}
    worker &operator=(worker other) noexcept {
        std::swap(raw_, other.raw_);
        std::swap(owns_, other.owns_);
        status_ = other.status_;
        registry_ = other.registry_;
        return *this;
    }
    ~worker() {
        if (owns_) {
            entreg_release_worker_(raw_);
        }
    }

    /// Refers to a worker that something else has attached, such as the one that a C callback
    /// gets, and never detaches it. INVALID for null.
    static worker wrap(entreg_worker *existing) noexcept {
        return {existing, existing ? ENTREG_OK : ENTREG_INVALID};
    }

    entreg_worker *raw() const noexcept { return raw_; }
    entreg_status status() const noexcept { return status_; }
    explicit operator bool() const noexcept { return raw_ != nullptr; }

    // ---- Entities of any pool ----

    /// Both kills return true if this call was the one that killed the entity.
    template <class T>
    bool kill(handle<T> victim) noexcept {
        return entreg_kill(raw_, victim.raw()) == ENTREG_OK;
    }
    template <class T>
    bool kill_at_tick(handle<T> victim) noexcept {
        return entreg_kill_at_tick(raw_, victim.raw()) == ENTREG_OK;
    }
    /// Returns how many kills it won. `won` may be null, or gets their places in `victims`.
    template <class T>
    size_t kill_many(const handle<T> *victims, size_t count, uint32_t *won = nullptr) noexcept {
        return entreg_kill_many(raw_, detail_::bits_of(victims), count, won);
    }
    /// Bids for a kill at the next tick. The pool's on_claim hook gets the lowest claim.
    entreg_status claim_kill(any_handle victim, uint64_t claim) noexcept {
        return entreg_claim_kill(raw_, victim.raw(), claim);
    }
    /// Asks that the entity belong to `zone` from the next tick on.
    [[nodiscard]] entreg_status move(any_handle id, uint64_t zone) noexcept {
        return entreg_move(raw_, id.raw(), zone);
    }
    /// Asks that `child` die with `parent` from the next tick on, or with nobody if that is null.
    [[nodiscard]] entreg_status set_parent(any_handle child, any_handle parent) noexcept {
        return entreg_set_parent(raw_, child.raw(), parent.raw());
    }

    // ---- The frame ----

    entreg_status tick(uint64_t elapsed_ns) noexcept { return entreg_tick(raw_, elapsed_ns); }
    entreg_status advance(uint64_t elapsed_ns) noexcept { return entreg_advance(raw_, elapsed_ns); }
    /// Finalizes and frees at most `budget` slots, and returns their number.
    size_t collect(size_t budget = SIZE_MAX) noexcept { return entreg_collect(raw_, budget); }
    /// Ends the delays of every pool, and collects.
    entreg_status drain() noexcept { return entreg_drain(raw_, nullptr); }

    // ---- Lanes. Inside a job, use a lane_scope ----

    [[nodiscard]] entreg_status set_lane(uint32_t number) noexcept {
        return entreg_set_lane(raw_, number);
    }
    uint32_t lane() const noexcept { return entreg_get_lane(raw_); }

    // ---- Snapshots ----

    /// With too little room the status is FULL. Pass null and 0 to ask for the size.
    snapshot_result save(void *buffer, size_t room,
                         const snapshot_options &options = {}) const noexcept {
        snapshot_result result{};
        const entreg_snapshot_options given = options.raw(&result.refused_tag);
        result.status = entreg_save_with(raw_, &given, buffer, room, &result.size, &result.problem);
        return result;
    }
    snapshot_result restore(const void *buffer, size_t size,
                            const snapshot_options &options = {}) noexcept {
        snapshot_result result{};
        const entreg_snapshot_options given =
            options.raw(&result.refused_tag, &result.refused_column);
        result.status = entreg_restore_with(raw_, &given, buffer, size, &result.problem);
        result.size = result ? size : 0;
        return result;
    }
    /// Makes this worker's registry a copy of `source`. The options list this registry's pools. A
    /// pool whose payloads need their copy constructor must have been through pool<T>::like, in
    /// either registry.
    snapshot_result copy(const registry &source, const snapshot_options &options = {}) noexcept {
        snapshot_result result{};
        const entreg_snapshot_options given =
            options.raw(&result.refused_tag, &result.refused_column);
        result.status = entreg_copy(raw_, &given, source.raw(), &result.problem);
        return result;
    }

private:
    friend class section;

    worker(entreg_worker *existing, entreg_status outcome) noexcept
        : raw_(existing), status_(outcome), owns_(false) {}

    entreg_worker *raw_ = nullptr;
    entreg_status status_;
    bool owns_ = true;
    const entreg_registry *registry_ = nullptr; // whose on_misuse to tell if the attach failed
};

namespace detail_ {

/// Calls `release(worker &)`, which may only drop and cancel. Destructors use this, because the
/// worker that made their object may have been detached, or may be in use on another thread.
template <class Release>
void with_spare_worker(entreg_registry *owner, Release release) noexcept {
    const auto call = [](entreg_worker *raw, void *context) noexcept {
        worker spare = worker::wrap(raw);
        (*static_cast<Release *>(context))(spare);
    };
    entreg_with_spare_worker_(owner, call, &release);
}

} // namespace detail_
} // namespace entreg

#endif
