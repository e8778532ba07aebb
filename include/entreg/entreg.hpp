// entreg for C++17: typed handles and pools, and scopes for workers, sections and holds.
//
// It is a thin layer: nothing here throws or allocates, and each object's raw() gives what the
// C calls take, for all that has no wrapper. An object that could not be made is false, and its
// status() says why.
#ifndef ENTREG_ENTREG_HPP
#define ENTREG_ENTREG_HPP

#include "entreg.h"

#include <functional>
#include <new>
#include <type_traits>
#include <utility>

namespace entreg {

/// Names a T. Handles of different types do not convert to each other.
template <class T>
class handle {
public:
    constexpr handle() noexcept = default;
    constexpr explicit handle(entreg_handle bits) noexcept : bits_(bits) {}

    constexpr entreg_handle raw() const noexcept { return bits_; }
    /// Not null. The entity may be long dead.
    constexpr explicit operator bool() const noexcept { return bits_ != ENTREG_NULL; }

    friend constexpr bool operator==(handle a, handle b) noexcept { return a.bits_ == b.bits_; }
    friend constexpr bool operator!=(handle a, handle b) noexcept { return a.bits_ != b.bits_; }
    friend constexpr bool operator<(handle a, handle b) noexcept { return a.bits_ < b.bits_; }

private:
    entreg_handle bits_ = ENTREG_NULL;
};

/// Owns a registry and its pools. It must outlive its workers and holds, or it is not destroyed.
class registry {
public:
    explicit registry(const entreg_config &config = {}) noexcept
        : status_(entreg_create(&config, &raw_)) {}
    registry(registry &&other) noexcept
        : raw_(std::exchange(other.raw_, nullptr)), status_(other.status_) {}
    registry &operator=(registry other) noexcept {
        std::swap(raw_, other.raw_);
        status_ = other.status_;
        return *this;
    }
    ~registry() { entreg_destroy(raw_); }

    entreg_registry *raw() const noexcept { return raw_; }
    entreg_status status() const noexcept { return status_; }
    explicit operator bool() const noexcept { return raw_ != nullptr; }

private:
    entreg_registry *raw_ = nullptr;
    entreg_status status_;
};

/// Attached for as long as it lives. One thread or fiber uses it at a time.
class worker {
public:
    explicit worker(const registry &owner, const char *name = nullptr) noexcept
        : status_(entreg_attach(owner.raw(), name, &raw_)) {}
    worker(worker &&other) noexcept
        : raw_(std::exchange(other.raw_, nullptr)), status_(other.status_) {}
    worker &operator=(worker other) noexcept {
        std::swap(raw_, other.raw_);
        status_ = other.status_;
        return *this;
    }
    ~worker() { entreg_detach(raw_); }

    entreg_worker *raw() const noexcept { return raw_; }
    entreg_status status() const noexcept { return status_; }
    explicit operator bool() const noexcept { return raw_ != nullptr; }

    /// Whether this call won.
    template <class T>
    bool kill(handle<T> victim) noexcept {
        return entreg_kill(raw_, victim.raw()) == ENTREG_OK;
    }
    template <class T>
    bool kill_at_tick(handle<T> victim) noexcept {
        return entreg_kill_at_tick(raw_, victim.raw()) == ENTREG_OK;
    }
    entreg_status tick(uint64_t elapsed_ns) noexcept { return entreg_tick(raw_, elapsed_ns); }

private:
    entreg_worker *raw_ = nullptr;
    entreg_status status_;
};

/// A read section, open for as long as it lives. The worker must be attached.
class section {
public:
    explicit section(worker &reader) noexcept : raw_(entreg_enter(reader.raw())) {}
    section(const section &) = delete;
    section &operator=(const section &) = delete;
    ~section() { entreg_leave(raw_); }

    entreg_section raw() const noexcept { return raw_; }

private:
    entreg_section raw_;
};

/// What a pass gives for each entity: `for (auto [id, ship] : ships.all(reading))`.
template <class T>
struct entity {
    handle<T> id;
    T &payload;
};

/// One pass over a range of slots or a zone. It is its own iterator.
template <class T>
class pass {
public:
    struct end_type {};

    explicit pass(const entreg_iter &iter) noexcept : iter_(iter) {}

    pass begin() const noexcept { return ++pass(iter_); }
    end_type end() const noexcept { return {}; }

    entity<T> operator*() const noexcept {
        return {handle<T>(iter_.handle), *std::launder(static_cast<T *>(iter_.payload))};
    }
    pass &operator++() noexcept {
        more_ = entreg_next(&iter_);
        return *this;
    }
    bool operator!=(end_type) const noexcept { return more_; }

private:
    entreg_iter iter_;
    bool more_ = false;
};

/// The outcome of a spawn. `id` is null unless it is true.
template <class T>
struct spawned {
    handle<T> id;
    entreg_status status;

    explicit operator bool() const noexcept { return status == ENTREG_OK; }
};

/// A pool of T, whose destructor is the finalizer. The registry owns the pool; this is a
/// reference to it, and can be copied.
template <class T>
class pool {
public:
    /// Sets payload_size, payload_align and, if T has a destructor, finalize. A configuration
    /// with a finalizer of its own is then INVALID.
    explicit pool(const registry &owner, entreg_pool_config config = {}) noexcept {
        config.payload_size = sizeof(T);
        config.payload_align = alignof(T);
        if constexpr (!std::is_trivially_destructible_v<T>) {
            if (config.finalize) {
                return;
            }
            config.finalize = [](entreg_worker *, entreg_handle, void *payload, void *) noexcept {
                typed(payload)->~T();
            };
        }
        status_ = entreg_pool_create(owner.raw(), &config, &raw_);
    }

    entreg_pool *raw() const noexcept { return raw_; }
    entreg_status status() const noexcept { return status_; }
    explicit operator bool() const noexcept { return raw_ != nullptr; }

    /// Constructs a T in its slot, and then publishes it. If the constructor throws, the slot is
    /// given back. With no slot to be had, no T is constructed.
    template <class... Arguments>
    [[nodiscard]] spawned<T> emplace(worker &spawner, Arguments &&...arguments) const {
        reservation slot{spawner.raw()};
        void *place = nullptr;
        const entreg_status status = entreg_reserve(spawner.raw(), raw_, &slot.id, &place);
        if (status != ENTREG_OK) {
            return {{}, status};
        }
        if constexpr (std::is_constructible_v<T, Arguments...>) {
            new (place) T(std::forward<Arguments>(arguments)...);
        } else {
            new (place) T{std::forward<Arguments>(arguments)...};
        }
        const handle<T> id(std::exchange(slot.id, ENTREG_NULL));
        return {id, entreg_publish(spawner.raw(), id.raw())};
    }

    /// Spawns a copy. For plain data this is entreg_spawn, one atomic operation less than emplace.
    [[nodiscard]] spawned<T> spawn(worker &spawner, const T &value) const {
        if constexpr (std::is_trivially_copyable_v<T>) {
            entreg_handle id;
            const entreg_status status = entreg_spawn(spawner.raw(), raw_, &value, &id);
            return {handle<T>(id), status};
        } else {
            return emplace(spawner, value);
        }
    }

    /// Null unless the entity is alive or dying. The pointer lasts as long as the section.
    T *resolve(const section &reading, handle<T> id) const noexcept {
        return static_cast<T *>(entreg_resolve(reading.raw(), raw_, id.raw()));
    }
    const T *corpse(const section &reading, handle<T> id) const noexcept {
        return static_cast<const T *>(entreg_corpse(reading.raw(), raw_, id.raw()));
    }
    bool is_alive(handle<T> id) const noexcept { return entreg_is_alive(raw_, id.raw()); }

    uint32_t extent() const noexcept { return entreg_pool_extent(raw_); }
    pass<T> slots(const section &reading, uint32_t first, uint32_t end) const noexcept {
        return pass<T>(entreg_iterate(reading.raw(), raw_, first, end));
    }
    pass<T> all(const section &reading) const noexcept { return slots(reading, 0, UINT32_MAX); }
    pass<T> zone(const section &reading, uint64_t key) const noexcept {
        return pass<T>(entreg_iterate_zone(reading.raw(), raw_, key));
    }

    // A section that ends with the expression would leave the result dangling.
    T *resolve(const section &&, handle<T>) const = delete;
    const T *corpse(const section &&, handle<T>) const = delete;
    pass<T> slots(const section &&, uint32_t, uint32_t) const = delete;
    pass<T> all(const section &&) const = delete;
    pass<T> zone(const section &&, uint64_t) const = delete;

private:
    struct reservation {
        entreg_worker *owner;
        entreg_handle id = ENTREG_NULL;

        ~reservation() {
            if (id != ENTREG_NULL) {
                entreg_cancel(owner, id);
            }
        }
    };

    static T *typed(void *payload) noexcept { return std::launder(static_cast<T *>(payload)); }

    entreg_pool *raw_ = nullptr;
    entreg_status status_ = ENTREG_INVALID;
};

/// Keeps one payload intact outside any section, for as long as it lives. It is dropped on the
/// worker that took it, unless drop() is given another first.
template <class T>
class hold {
public:
    hold(const section &reading, const pool<T> &from, handle<T> id) noexcept
        : owner_(reading.raw().worker), id_(id),
          status_(entreg_hold(reading.raw(), from.raw(), id.raw(), &payload_)) {}
    hold(hold &&other) noexcept
        : owner_(other.owner_), id_(other.id_), payload_(std::exchange(other.payload_, nullptr)),
          status_(other.status_) {}
    hold &operator=(hold other) noexcept {
        std::swap(owner_, other.owner_);
        std::swap(id_, other.id_);
        std::swap(payload_, other.payload_);
        status_ = other.status_;
        return *this;
    }
    ~hold() { drop_on(owner_); }

    void drop(worker &dropper) noexcept { drop_on(dropper.raw()); }

    handle<T> id() const noexcept { return id_; }
    entreg_status status() const noexcept { return status_; }
    explicit operator bool() const noexcept { return payload_ != nullptr; }
    T &operator*() const noexcept { return *static_cast<T *>(payload_); }
    T *operator->() const noexcept { return static_cast<T *>(payload_); }

private:
    void drop_on(entreg_worker *dropper) noexcept {
        if (std::exchange(payload_, nullptr)) {
            entreg_drop(dropper, id_.raw());
        }
    }

    entreg_worker *owner_;
    handle<T> id_;
    void *payload_ = nullptr;
    entreg_status status_;
};

} // namespace entreg

template <class T>
struct std::hash<entreg::handle<T>> {
    /// Mixed, since the low bits of a pool's handles are all the same.
    size_t operator()(entreg::handle<T> id) const noexcept {
        const uint64_t mixed = (id.raw() ^ id.raw() >> 32) * UINT64_C(0x9e3779b97f4a7c15);
        return static_cast<size_t>(mixed ^ mixed >> 32);
    }
};

#endif
