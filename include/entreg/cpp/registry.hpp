// Registries, and the questions that need no worker.
#ifndef ENTREG_CPP_REGISTRY_HPP
#define ENTREG_CPP_REGISTRY_HPP

#include "handle.hpp"
#include "snapshot.hpp"

#include <utility>

namespace entreg {

namespace detail_ {
class wrapped_registry;
} // namespace detail_

/// Owns a registry and its pools. It should outlive its workers and holds. If it is destroyed or
/// assigned over before them, on_misuse is told, and the last of them destroys the registry.
class [[nodiscard]] registry {
public:
    explicit registry(const entreg_config &config = {}) noexcept
        : status_(entreg_create(&config, &raw_)) {
        if (status_ != ENTREG_OK) {
            const char *sentence = entreg_config_problem(&config);
            problem_ = sentence ? sentence : entreg_status_text(status_);
        }
    }
    registry(registry &&other) noexcept
        : raw_(std::exchange(other.raw_, nullptr)),
          status_(std::exchange(other.status_, ENTREG_INVALID)), owns_(other.owns_),
          problem_(std::exchange(other.problem_, "the registry has been moved from")) {}
    registry &operator=(registry other) noexcept {
        std::swap(raw_, other.raw_);
        std::swap(owns_, other.owns_);
        status_ = other.status_;
        problem_ = other.problem_;
        return *this;
    }
    ~registry() {
        if (owns_) {
            entreg_release_registry_(raw_, true);
        }
    }

    /// Refers to a registry that something else owns, and never destroys it. INVALID for null. The
    /// result is a registry, and the only temporary one that can make pools and workers.
    static detail_::wrapped_registry wrap(entreg_registry *existing) noexcept;

    /// An empty registry with the configuration and the pools of `source`, for worker::copy. It may
    /// outlive `source`, but not the hooks objects and contexts, which the two share.
    static registry like(const registry &source) noexcept {
        registry result(nullptr, ENTREG_INVALID);
        result.owns_ = true;
        result.status_ = entreg_create_like(source.raw_, &result.raw_);
        result.problem_ = result   ? nullptr
                          : source ? entreg_status_text(result.status_)
                                   : "the source has not been made, or has been moved from";
        return result;
    }

    entreg_registry *raw() const noexcept { return raw_; }
    entreg_status status() const noexcept { return status_; }
    /// Why there is no registry, in static storage, or null if the status is OK.
    const char *problem() const noexcept { return problem_; }
    explicit operator bool() const noexcept { return raw_ != nullptr; }

    entreg_state state_of(any_handle id) const noexcept { return entreg_state_of(raw_, id.raw()); }
    /// Writes a sentence about the handle as snprintf would. 512 bytes always suffice.
    size_t explain(any_handle id, char *buffer, size_t size) const noexcept {
        return entreg_explain(raw_, id.raw(), buffer, size);
    }
    /// Keeps, in order, the handles that are alive or reserved, and returns their number.
    template <class T>
    [[nodiscard]] size_t prune(handle<T> *ids, size_t count) const noexcept {
        return entreg_prune(raw_, detail_::bits_of(ids), count);
    }

    /// All zeroes if there is no registry.
    entreg_stats stats() const noexcept {
        entreg_stats result{};
        entreg_get_stats(raw_, &result);
        return result;
    }
    /// Null if the internal structures agree with each other, and otherwise a sentence in static
    /// storage. Only reads may overlap it.
    [[nodiscard]] const char *validate() const noexcept { return entreg_validate(raw_); }
    /// A hash of everything but the payloads, for finding desyncs.
    uint64_t hash() const noexcept { return entreg_hash(raw_); }
    /// The hash of the clock and of these pools alone, or 0 if one is not of this registry.
    uint64_t hash_pools(array_view<any_pool> pools) const noexcept {
        return entreg_hash_pools(raw_, detail_::pointers_of(pools), pools.size());
    }

private:
    friend class detail_::wrapped_registry;

    registry(entreg_registry *existing, entreg_status outcome) noexcept
        : raw_(existing), status_(outcome), owns_(false),
          problem_(existing ? nullptr : "the registry to wrap is null") {}

    entreg_registry *raw_ = nullptr;
    entreg_status status_;
    bool owns_ = true;
    const char *problem_ = nullptr;
};

class [[nodiscard]] detail_::wrapped_registry : public registry {
public:
    explicit wrapped_registry(entreg_registry *existing) noexcept
        : registry(existing, existing ? ENTREG_OK : ENTREG_INVALID) {}
    using registry::operator=;
};

inline detail_::wrapped_registry registry::wrap(entreg_registry *existing) noexcept {
    return detail_::wrapped_registry(existing);
}

} // namespace entreg

#endif
