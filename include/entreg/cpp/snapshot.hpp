// The options and results of the snapshot calls. A worker saves and restores.
#ifndef ENTREG_CPP_SNAPSHOT_HPP
#define ENTREG_CPP_SNAPSHOT_HPP

#include "handle.hpp"
#include "ranges.hpp"

namespace entreg {

/// Refers to a pool of any type, for lists: `const entreg::any_pool level[] = {ships, turrets};`.
class any_pool {
public:
    constexpr any_pool(entreg_pool *existing = nullptr) noexcept : raw_(existing) {}
    template <class T>
    any_pool(const pool<T> &typed) noexcept : raw_(typed.raw()) {}

    entreg_pool *raw() const noexcept { return raw_; }

private:
    entreg_pool *raw_;
};

namespace detail_ {

/// A list as the C calls take it. They take null to mean all pools, so an empty list gets an
/// address that is never read: that of the view.
inline entreg_pool *const *pointers_of(const array_view<any_pool> &pools) noexcept {
    const void *first = pools.data();
    return static_cast<entreg_pool *const *>(pools.empty() ? &pools : first);
}

} // namespace detail_

/// See entreg_snapshot_options. The default is all pools.
class snapshot_options {
public:
    constexpr snapshot_options() noexcept = default;
    /// Limits the call to these pools. An empty list means none.
    constexpr snapshot_options(array_view<any_pool> pools) noexcept
        : pools_(pools), limited_(true) {}

    /// These options, for a save of `count` entities and their descendants alone. The result refers
    /// to the array. An empty one means no entities.
    template <class T>
    [[nodiscard]] snapshot_options with_entities(const handle<T> *first,
                                                 size_t count) const noexcept {
        static constexpr entreg_handle none = ENTREG_NULL; // The C call takes null to mean all.
        snapshot_options result = *this;
        result.entities_ = {count != 0 ? detail_::bits_of(first) : &none, count};
        return result;
    }

    /// What the C calls take. It refers to this object and to the arguments.
    entreg_snapshot_options raw(uint32_t *refused_tag = nullptr,
                                const char **refused_column = nullptr) const noexcept {
        entreg_snapshot_options result{};
        result.pools = limited_ ? detail_::pointers_of(pools_) : nullptr;
        result.pool_count = pools_.size();
        result.allow_changes = allow_changes;
        result.refused_tag = refused_tag;
        result.refused_column = refused_column;
        result.entities = entities_.data();
        result.entity_count = entities_.size();
        return result;
    }

    bool allow_changes = false;

private:
    array_view<any_pool> pools_;
    array_view<entreg_handle> entities_;
    bool limited_ = false;
};

/// The outcome of a save, a restore or a copy.
struct [[nodiscard]] snapshot_result {
    entreg_status status;
    /// The snapshot's length. A save that had too little room sets it too, and a copy gives 0.
    size_t size;
    /// Why the call failed, or null. A sentence that names a pool lasts as long as that pool.
    const char *problem;
    /// The tag of the pool that caused a refusal, or 0.
    uint32_t refused_tag;
    /// The name of the column that caused it, which lasts as long as its pool, or null.
    const char *refused_column;

    explicit operator bool() const noexcept { return status == ENTREG_OK; }
};

/// The outcome of snapshot_pools.
struct [[nodiscard]] snapshot_listing {
    entreg_status status;
    /// The number of pools in the snapshot, which may be more than there was room for.
    size_t count;
    const char *problem;

    explicit operator bool() const noexcept { return status == ENTREG_OK; }
};

/// Says what a snapshot holds, with no registry. It writes at most `room` pools, by rising tag.
inline snapshot_listing snapshot_pools(const void *buffer, size_t size, entreg_saved_pool *pools,
                                       size_t room) noexcept {
    snapshot_listing result{};
    result.status =
        entreg_snapshot_pools(buffer, size, pools, room, &result.count, &result.problem);
    return result;
}

} // namespace entreg

#endif
