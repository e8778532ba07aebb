// Typed columns, and the pass over groups of slots that goes with them:
//
//     constexpr entreg::column_layout<float, float> layout("x", "speed");
//     const entreg::pool<ship> ships(world, layout.added_to(config));
//     const auto [x, speed] = ships.columns(layout);
//     for (const auto group : ships.groups(reading)) {
//         for (const uint32_t slot : group) {
//             x[slot] += speed[slot];
//         }
//     }
#ifndef ENTREG_CPP_COLUMN_HPP
#define ENTREG_CPP_COLUMN_HPP

#include "fingerprint.hpp"
#include "handle.hpp"
#include "payload.hpp"
#include "ranges.hpp"

#include <new>
#include <tuple>
#include <type_traits>

namespace entreg {

/// The types and names of a pool's columns. The pool and its snapshots remember the types, and
/// refuse to give a column's bytes to another type, except through an upgrade.
template <class... Elements>
class column_layout {
    static_assert(sizeof...(Elements) != 0, "list the type of each column");
    static_assert((std::is_trivially_copyable_v<Elements> && ...),
                  "a column's elements are zeroed and saved as bytes, and are never destroyed");

    template <class>
    using name_of = const char *;

public:
    constexpr explicit column_layout(name_of<Elements>... names) noexcept
        : columns_{{names, sizeof(Elements), alignof(Elements), 0, nullptr}...} {}

    /// Returns this layout with a version for the column at place `Column`. To load what was saved
    /// with another version or size, name a class with these two static members:
    ///
    ///     bool check_upgrade(uint32_t version, any_handle id, const void *bytes, size_t size);
    ///     Element upgrade(uint32_t version, any_handle id, const void *bytes, size_t size);
    ///
    /// They are the two calls of entreg_column's `upgrade`, and get the saved version. An exception
    /// from one ends the program.
    template <size_t Column, class Hooks = void>
    [[nodiscard]] constexpr column_layout with_version(uint32_t version) const noexcept {
        static_assert(Column < sizeof...(Elements), "the layout has no column at that place");
        column_layout result = *this;
        result.columns_[Column].version = version;
        if constexpr (!std::is_void_v<Hooks>) {
            result.columns_[Column].upgrade =
                upgrade<std::tuple_element_t<Column, std::tuple<Elements...>>, Hooks>;
        }
        return result;
    }

    /// Returns `config` with these columns. The result refers to this object.
    [[nodiscard]] entreg_pool_config added_to(entreg_pool_config config) const &noexcept {
        config.columns = columns_;
        config.column_count = sizeof...(Elements);
        config.column_type_ = type_of;
        return config;
    }
    entreg_pool_config added_to(entreg_pool_config) const && = delete;

private:
    template <class T>
    friend class pool;

    static uint64_t type_of(uint32_t column) noexcept {
        uint32_t number = 0;
        uint64_t type = 0;
        ((type = number++ == column ? detail_::fingerprint<Elements>() : type), ...);
        return type;
    }

    template <class Element, class Hooks>
    static bool upgrade(uint32_t version, entreg_handle bits, void *element, const void *bytes,
                        size_t size, void *) noexcept {
        const any_handle id(bits);
        static_assert(std::is_same_v<decltype(Hooks::upgrade(version, id, bytes, size)), Element>,
                      "upgrade must return the column's own type");
        if (!element) {
            return Hooks::check_upgrade(version, id, bytes, size);
        }
        ::new (element) Element(Hooks::upgrade(version, id, bytes, size));
        return true;
    }

    entreg_column columns_[sizeof...(Elements)];
};

/// Refers to one column of a pool<T>, from pool::columns, for as long as that pool lasts.
///
/// Indexing checks nothing. An element may be used whenever its entity's payload may: after the
/// handle has resolved, or while it is reserved, held or being finalized.
template <class T, class Element>
class column_ref {
public:
    constexpr column_ref() noexcept = default;

    Element &operator[](handle<T> id) const noexcept { return (*this)[id.index()]; }
    Element &operator[](uint32_t slot) const noexcept { return *detail_::current(data_ + slot); }
    /// The array is aligned to a cache line.
    Element *data() const noexcept { return data_; }
    explicit operator bool() const noexcept { return data_ != nullptr; }

private:
    friend class pool<T>;

    explicit column_ref(void *array) noexcept : data_(static_cast<Element *>(array)) {}

    Element *data_ = nullptr;
};

namespace detail_ {

struct slot_cursor {
    uint64_t left;
    uint32_t first, slot;

    bool next() noexcept {
        if (left == 0) {
            return false;
        }
        slot = first + entreg_lowest_bit_(left);
        left &= left - 1;
        return true;
    }
    uint32_t get() const noexcept { return slot; }
};

template <class T>
struct group_cursor;

} // namespace detail_

/// 64 slots, from pool::groups. Bit b of `live` says that slot `first` + b resolves, and the group
/// is a range of those slots. Do not touch the others, because a spawn may be filling them.
template <class T>
class slot_group : public entreg_group {
public:
    /// Whether all 64 resolve, so that a plain loop, which the compiler can vectorize, may be used.
    bool full() const noexcept { return live == UINT64_MAX; }
    /// The payload of a slot that resolves. pool::handle_of gives its handle.
    T &payload(uint32_t slot) const noexcept {
        return detail_::object_at<T>(static_cast<void *>(payloads_ + slot * sizeof(T)));
    }

    auto begin() const noexcept {
        return detail_::cursor_range(detail_::slot_cursor{live, first, 0}).begin();
    }
    detail_::cursor_end end() const noexcept { return {}; }

private:
    friend struct detail_::group_cursor<T>;

    slot_group(const entreg_group &group, char *payloads) noexcept
        : entreg_group(group), payloads_(payloads) {}

    char *payloads_;
};

template <class T>
struct detail_::group_cursor {
    entreg_iter iter;
    entreg_group group;

    bool next() noexcept { return entreg_next_group(&iter, &group); }
    slot_group<T> get() const noexcept { return {group, entreg_table_of_(iter.pool_)->payloads}; }
};

} // namespace entreg

#endif
