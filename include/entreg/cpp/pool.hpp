// Typed pools, and the calls on a pool that depend on its type. untyped_pool.hpp has the others.
#ifndef ENTREG_CPP_POOL_HPP
#define ENTREG_CPP_POOL_HPP

#include "column.hpp"
#include "copy_constructor.hpp"
#include "hooks.hpp"
#include "journal.hpp"
#include "link.hpp"
#include "pass.hpp"
#include "process_key.hpp"
#include "reservation.hpp"
#include "section.hpp"
#include "untyped_pool.hpp"
#include "view.hpp"

#include <memory>
#include <tuple>
#include <type_traits>
#include <utility>

// Qt defines `slots` as a macro, and pool<T> has a member of that name.
#pragma push_macro("slots")
#undef slots

namespace entreg {

/// The outcome of a spawn. `id` is null if the spawn failed.
template <class T>
struct [[nodiscard]] spawned {
    handle<T> id;
    entreg_status status;

    explicit operator bool() const noexcept { return status == ENTREG_OK; }
};

/// An entity's zone now, and the one that it will have after the next tick. Both are
/// ENTREG_NO_ZONE unless the status is OK.
struct [[nodiscard]] zone_membership {
    uint64_t present, pending;
    entreg_status status;

    explicit operator bool() const noexcept { return status == ENTREG_OK; }
};

/// A pool of T, whose destructor is the finalizer. The registry owns the pool. This object only
/// refers to it, and can be copied. Do not read from a pool that converts to false.
template <class T>
class pool : public untyped_pool_ {
public:
    // ---- Making and destroying ----

    /// Refers to no pool until one is assigned to it.
    constexpr pool() noexcept = default;

    /// Sets payload_size and payload_align from T. If T has a destructor, that becomes the
    /// finalizer, and a configuration with a finalizer of its own is INVALID. If T's bytes may
    /// hold addresses, because it has no trivial copy constructor, then an import needs hooks, and
    /// a process_key of 0 is replaced: see "Callbacks and snapshots" in docs/cpp.md.
    explicit pool(const registry &owner, entreg_pool_config config = {}) noexcept {
        problem_ = detail_::set_callbacks<T>(config);
        create(owner, config);
    }
    /// Takes the callbacks from `hooks`, which must outlive the pool: see hooks.hpp. A
    /// configuration with callbacks or a context of its own is INVALID.
    template <class Hooks>
    pool(const registry &owner, entreg_pool_config config, Hooks &hooks) noexcept {
        problem_ = detail_::set_callbacks<T>(config, hooks);
        create(owner, config);
    }

    // A temporary registry would free the pool at the end of the expression, unless it is wrapped.
    explicit pool(const registry &&, entreg_pool_config = {}) = delete;
    template <class Hooks>
    pool(const registry &&, entreg_pool_config, Hooks &) = delete;
    static pool wrap(const registry &&, entreg_pool *) = delete;
    explicit pool(const detail_::wrapped_registry &&owner, entreg_pool_config config = {}) noexcept
        : pool(owner, config) {}
    template <class Hooks>
    pool(const detail_::wrapped_registry &&owner, entreg_pool_config config, Hooks &hooks) noexcept
        : pool(owner, config, hooks) {}
    [[nodiscard]] static pool wrap(const detail_::wrapped_registry &&owner,
                                   entreg_pool *existing) noexcept {
        return wrap(owner, existing);
    }

    /// Refers to an existing pool of `owner`, whose payloads the caller knows to be of type T.
    /// INVALID unless they lie sizeof(T) bytes apart and are aligned for T.
    [[nodiscard]] static pool wrap(const registry &owner, entreg_pool *existing) noexcept {
        pool result;
        result.refer_to(owner, existing, sizeof(T), alignof(T));
        return result;
    }

    /// Refers to the pool of `owner` that has the tag of `original`, as one from registry::like
    /// has. It also lets worker::copy use T's copy constructor, into that pool and out of it. No
    /// other call instantiates that constructor. Any thread may call this at any time.
    template <class Payload = T>
    [[nodiscard]] static pool like(const registry &owner, const pool &original) noexcept {
        static_assert(std::is_same_v<Payload, T>, "like takes no template argument");
        entreg_pool *const found = entreg_pool_like(owner.raw(), original.raw_);
        pool result = wrap(owner, found);
        if (!found) {
            result.problem_ = "the registry has no pool with the tag of the original";
        }
        entreg_set_copy_constructor_(result.raw_,
                                     detail_::copy_constructor<Payload>::instantiate());
        return result;
    }
    template <class Payload = T>
    [[nodiscard]] static pool like(const detail_::wrapped_registry &&owner,
                                   const pool &original) noexcept {
        return like<Payload>(owner, original);
    }
    template <class Payload = T>
    static pool like(const registry &&, const pool &) = delete;

    /// Call this from code that has been reloaded, before the next tick or copy. It takes the
    /// callbacks as the constructor with the same arguments does, T's destructor included, and
    /// ignores the rest of `config`. INVALID if that would add or remove a callback. It renews the
    /// copy constructor if the caller's library uses `like` anywhere, and otherwise removes it.
    [[nodiscard]] entreg_status set_callbacks(entreg_pool_config config = {}) const noexcept {
        return detail_::set_callbacks<T>(config) ? ENTREG_INVALID : renew(config);
    }
    template <class Hooks>
    [[nodiscard]] entreg_status set_callbacks(entreg_pool_config config,
                                              Hooks &hooks) const noexcept {
        return detail_::set_callbacks<T>(config, hooks) ? ENTREG_INVALID : renew(config);
    }

    /// Finalizes every entity and frees the pool. This object then refers to no pool, and its
    /// copies must not be used. BUSY while a section is open or a hold on the pool remains.
    [[nodiscard]] entreg_status destroy() noexcept {
        const entreg_status outcome = entreg_pool_destroy(raw_);
        if (outcome == ENTREG_OK) {
            *this = pool();
        }
        return outcome;
    }

    // ---- Spawning ----

    /// Constructs a T in its slot, and then publishes it. If the constructor throws, the slot is
    /// given back. If no slot is free, no T is constructed. T's own operator new is never called.
    template <class... Arguments>
    spawned<T> emplace(worker &spawner, Arguments &&...arguments) const {
        reserved_slot<T> slot = reserve(spawner);
        slot.construct(std::forward<Arguments>(arguments)...);
        return finish(spawner, slot);
    }
    /// As emplace, but the constructor gets the entity's own handle before the other arguments.
    template <class... Arguments>
    spawned<T> emplace_with_id(worker &spawner, Arguments &&...arguments) const {
        reserved_slot<T> slot = reserve(spawner);
        slot.construct(slot.id(), std::forward<Arguments>(arguments)...);
        return finish(spawner, slot);
    }

    /// Spawns a copy. For a trivially copyable T this is inline, and so faster than emplace.
    spawned<T> spawn(worker &spawner, const T &value) const {
        if constexpr (std::is_trivially_copyable_v<T>) {
            entreg_handle id;
            const T *init = std::addressof(value);
            // The payload_size of a wrapped pool may leave out the padding at the end of a T.
            const entreg_status outcome =
                raw_ && entreg_table_of_(raw_)->inline_size == sizeof(T)
                    ? entreg_spawn_as_(sizeof(T), spawner.raw(), raw_, init, &id)
                    : entreg_spawn(spawner.raw(), raw_, init, &id);
            return {handle<T>(id), outcome};
        } else {
            return emplace(spawner, value);
        }
    }
    /// Spawns copies of all `count` values, or of none. `ids` gets their handles.
    template <class Payload = T>
    [[nodiscard]] entreg_status spawn_many(worker &spawner, const T *values, size_t count,
                                           handle<T> *ids) const noexcept {
        static_assert(std::is_trivially_copyable_v<Payload>,
                      "spawn_many copies bytes; reserve the slots and emplace each payload");
        return entreg_spawn_many(spawner.raw(), raw_, values, count, detail_::bits_of(ids));
    }

    reserved_slot<T> reserve(worker &spawner) const noexcept {
        entreg_handle id;
        void *payload;
        const entreg_status outcome = entreg_reserve(spawner.raw(), raw_, &id, &payload);
        return {owner_, raw_, outcome, id, payload};
    }
    /// Reserves the slot `index`, at its next generation.
    reserved_slot<T> reserve_at(worker &spawner, uint32_t index) const noexcept {
        entreg_handle id;
        void *payload;
        const entreg_status outcome = entreg_reserve_at(spawner.raw(), raw_, index, &id, &payload);
        return {owner_, raw_, outcome, id, payload};
    }
    /// Reserves exactly `id`, as a client that mirrors a server does. INVALID for a handle of
    /// another pool.
    reserved_slot<T> reserve_exact(worker &spawner, handle<T> id) const noexcept {
        void *payload = nullptr;
        entreg_status outcome =
            owns(id) ? entreg_reserve_exact(spawner.raw(), id.raw(), &payload) : ENTREG_INVALID;
        if (outcome == ENTREG_OK && !detail_::lies_in(raw_, payload)) {
            entreg_cancel(spawner.raw(), id.raw()); // The worker is of another registry.
            outcome = ENTREG_INVALID;
        }
        return {owner_, raw_, outcome, id.raw(), payload};
    }
    /// The payload of a reserved entity, such as an imported one, or null for any other handle. It
    /// is for the owner of the reservation, once the T has been constructed.
    T *reserved_payload(handle<T> id) const noexcept {
        return detail_::pointer_at<T>(entreg_reserved_payload(raw_, id.raw()));
    }

    // ---- Reading. A pointer, view or pass lasts as long as the section ----

    /// Returns null unless the entity is of this pool, and is alive or dying.
    [[nodiscard]] T *resolve(const section &reading, handle<T> id) const noexcept {
        return is_open(reading)
                   ? detail_::pointer_at<T>(entreg_resolve(reading.raw(), raw_, id.raw()))
                   : nullptr;
    }
    /// For a loop that resolves many handles.
    pool_view<T> view(const section &reading) const noexcept {
        return pool_view<T>(entreg_view_of(reading.raw(), raw_));
    }
    /// Resolves a link's target, and clears a link to a dead entity of this pool. `target` may be
    /// null, or gets the handle that resolved.
    T *follow(const section &reading, link_to<T> &from,
              handle<T> *target = nullptr) const noexcept {
        if (!is_open(reading)) {
            if (target) {
                *target = {};
            }
            return nullptr;
        }
        return detail_::pointer_at<T>(
            entreg_link_follow(reading.raw(), raw_, from.raw(), detail_::bits_of(target)));
    }
    [[nodiscard]] const T *corpse(const section &reading, handle<T> id) const noexcept {
        return detail_::current(
            static_cast<const T *>(entreg_corpse(reading.raw(), raw_, id.raw())));
    }

    bool is_alive(handle<T> id) const noexcept { return entreg_is_alive(raw_, id.raw()); }
    /// The handle that resolves at slot `index`, or the null handle.
    handle<T> handle_at(uint32_t index) const noexcept {
        return handle<T>(entreg_handle_at(raw_, index));
    }
    /// The handle of the entity whose payload this is, or the null handle for any other T.
    handle<T> handle_of(const T *payload) const noexcept {
        return handle<T>(entreg_handle_of(raw_, payload));
    }

    /// Packs the payloads of the handles that resolve, in order, and returns their number.
    /// `positions` may be null, or gets their places in `ids`. Each output needs room for `count`.
    [[nodiscard]] size_t resolve_many(const section &reading, const handle<T> *ids, size_t count,
                                      T **payloads, uint32_t *positions = nullptr) const noexcept {
        const size_t found =
            entreg_resolve_many(reading.raw(), raw_, detail_::bits_of(ids), count,
                                static_cast<void **>(static_cast<void *>(payloads)), positions);
        for (size_t at = 0; detail_::needs_launder<T>(0) && at < found; at++) {
            payloads[at] = detail_::current(payloads[at]);
        }
        return found;
    }
    /// As registry::prune, but also drops each living entity of this pool for which
    /// `keep(handle<T>, const T &)` returns false. `keep` must not throw.
    template <class Keep>
    [[nodiscard]] size_t prune_by(const section &reading, handle<T> *ids, size_t count,
                                  Keep keep) const noexcept {
        struct question {
            const entreg_pool *source;
            Keep &wanted;
        } asking{raw_, keep};
        const auto ask = [](entreg_handle id, const void *payload, void *context) noexcept -> bool {
            const question &asked = *static_cast<question *>(context);
            return !detail_::lies_in(asked.source, payload) ||
                   asked.wanted(handle<T>(id), detail_::object_at<T>(payload));
        };
        return entreg_prune_by(reading.raw(), detail_::bits_of(ids), count, ask, &asking);
    }

    // ---- Passes ----

    /// A pass over the slots from `first` up to `end`.
    pass<T> range(const section &reading, uint32_t first, uint32_t end) const noexcept {
        return pass<T>(entreg_iterate(reading.raw(), raw_, first, is_open(reading) ? end : 0));
    }
    /// The same as range. Code that includes Qt cannot use this name.
    pass<T> slots(const section &reading, uint32_t first, uint32_t end) const noexcept {
        return range(reading, first, end);
    }
    pass<T> all(const section &reading) const noexcept { return range(reading, 0, UINT32_MAX); }
    /// A pass over the members of a loaded zone.
    pass<T> zone(const section &reading, uint64_t key) const noexcept {
        return is_open(reading) ? pass<T>(entreg_iterate_zone(reading.raw(), raw_, key))
                                : range(reading, 0, 0);
    }

    // ---- Columns: see column.hpp ----

    /// A tuple of the pool's columns. They all convert to false unless the layout has the pool's
    /// own names and types, in order. Of a column that no layout made, only the size is known.
    template <class... Elements>
    [[nodiscard]] std::tuple<column_ref<T, Elements>...>
    columns(const column_layout<Elements...> &layout) const noexcept {
        return columns_at(layout, std::make_integer_sequence<uint32_t, sizeof...(Elements)>());
    }
    /// A pass that gives a slot_group for each 64 slots of which any resolves. Slots outside the
    /// range from `first` up to `end` count as not resolving.
    auto groups(const section &reading, uint32_t first = 0,
                uint32_t end = UINT32_MAX) const noexcept {
        return detail_::cursor_range(detail_::group_cursor<T>{
            entreg_iterate(reading.raw(), raw_, first, is_open(reading) ? end : 0), {}});
    }

    // ---- Zones. Entities enter them by worker::move and reserved_slot::publish_into ----

    zone_membership zone_of(const section &reading, handle<T> id) const noexcept {
        zone_membership result{};
        result.status =
            entreg_zone_of(reading.raw(), raw_, id.raw(), &result.present, &result.pending);
        return result;
    }

    // ---- The journal ----

    /// The births and deaths that the last tick listed. It must not overlap a tick or a restore.
    pool_journal<T> journal() const noexcept {
        entreg_journal lists{};
        const entreg_status outcome = entreg_pool_get_journal(raw_, &lists);
        return {{detail_::handles_of<T>(lists.born), lists.born_count},
                {detail_::handles_of<T>(lists.died), lists.died_count},
                lists.restored,
                outcome};
    }

    // A section that ends with the expression would leave the result dangling.
    T *resolve(const section &&, handle<T>) const = delete;
    pool_view<T> view(const section &&) const = delete;
    T *follow(const section &&, link_to<T> &, handle<T> * = nullptr) const = delete;
    const T *corpse(const section &&, handle<T>) const = delete;
    size_t resolve_many(const section &&, const handle<T> *, size_t, T **,
                        uint32_t * = nullptr) const = delete;
    pass<T> range(const section &&, uint32_t, uint32_t) const = delete;
    pass<T> slots(const section &&, uint32_t, uint32_t) const = delete;
    pass<T> all(const section &&) const = delete;
    pass<T> zone(const section &&, uint64_t) const = delete;
    void groups(const section &&, uint32_t = 0, uint32_t = 0) const = delete;

private:
    /// Does nothing if setting the callbacks has already found a problem.
    void create(const registry &owner, entreg_pool_config &config) noexcept {
        if (problem_) {
            return;
        }
        config.payload_size = sizeof(T);
        config.payload_align = alignof(T);
        if constexpr (!detail_::copies_as_bytes<T>) {
            config.immovable_ = true;
            // A vtable pointer is good throughout the program. What a copy constructor would mend,
            // such as a pointer into the payload itself, is good only in this pool.
            if (config.process_key == 0) {
                config.key_per_pool_ = !std::is_polymorphic_v<T>;
                config.process_key = std::is_polymorphic_v<T> ? detail_::process_key()
                                                              : detail_::fresh_key(owner.raw());
            }
        }
        make(owner, config);
    }

    entreg_status renew(const entreg_pool_config &config) const noexcept {
        const entreg_status outcome = entreg_pool_set_callbacks(raw_, &config);
        if (outcome == ENTREG_OK) {
            entreg_set_copy_constructor_(raw_, detail_::copy_constructor<T>::instantiated);
        }
        return outcome;
    }

    template <class... Elements, uint32_t... Numbers>
    std::tuple<column_ref<T, Elements>...>
    columns_at(const column_layout<Elements...> &layout,
               std::integer_sequence<uint32_t, Numbers...>) const noexcept {
        void *const arrays[] = {entreg_column_as_(raw_, Numbers, &layout.columns_[Numbers],
                                                  detail_::fingerprint<Elements>())...};
        if ((!arrays[Numbers] || ...) || entreg_column_data(raw_, sizeof...(Elements))) {
            return {};
        }
        return {column_ref<T, Elements>(arrays[Numbers])...};
    }

    static spawned<T> finish(worker &spawner, reserved_slot<T> &slot) noexcept {
        const entreg_status outcome = slot ? slot.publish_at_once(spawner) : slot.status();
        return {outcome == ENTREG_OK ? slot.id() : handle<T>(), outcome};
    }
};

} // namespace entreg

#pragma pop_macro("slots")

#endif
