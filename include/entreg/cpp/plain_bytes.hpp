// What a compiler can tell about a type's padding and pointers. Nothing here is for callers.
//
// Each test says no when it cannot tell. Pointers are not seen in private members, nor in any
// member of a union but the first. Padding is seen only in a literal type of at most 32 KiB with no
// union or pointer, and only by a compiler that has __builtin_bit_cast.
#ifndef ENTREG_CPP_PLAIN_BYTES_HPP
#define ENTREG_CPP_PLAIN_BYTES_HPP

#include "fingerprint.hpp"

namespace entreg::detail_ {

// ---- Pointers ----

/// Whether it is a pointer, has a vtable, or owns something as a container or a smart pointer does.
template <class Field>
inline constexpr bool
    is_address = std::is_pointer_v<Field> || std::is_member_function_pointer_v<Field> ||
                 std::is_polymorphic_v<Field> ||
                 (!std::is_trivially_destructible_v<Field> && !copies_as_bytes<Field>);

/// A field_probe that initializes no address.
struct plain_probe {
    template <class Field, class = field_probe::if_single<Field>,
              class = std::enable_if_t<!is_address<Field>>>
    operator Field() &&noexcept;
    template <class Field, class = field_probe::if_single<Field>>
    explicit operator Field() && = delete;
};

template <class T>
constexpr bool has_pointers() noexcept {
    if constexpr (std::is_aggregate_v<T>) {
        constexpr size_t least = count_required<T>();
        if constexpr (takes_probes<T, std::make_index_sequence<least>>) {
            constexpr size_t most = sizeof(T) < most_fields ? sizeof(T) : most_fields;
            using places = std::make_index_sequence<count_fields<T, least, most>()>;
            return !takes_probes<T, places, plain_probe>;
        }
    }
    return is_address<T>;
}

// ---- Padding. A constant expression may not read it ----

template <class T, class = void>
inline constexpr bool casts_from_bytes = false;
template <class T, class = void>
inline constexpr bool casts_to_bytes = false;

#ifdef __has_builtin
#if __has_builtin(__builtin_bit_cast)

template <class T>
struct bytes_of {
    signed char each[sizeof(T)];
};

template <class T, bool AndBack>
constexpr bool cast_zeroes() noexcept {
    [[maybe_unused]] const T value = __builtin_bit_cast(T, bytes_of<T>{});
    int sum = 0;
    if constexpr (AndBack) {
        const auto bytes = __builtin_bit_cast(bytes_of<T>, value);
        for (const signed char byte : bytes.each) {
            sum += byte;
        }
    }
    return sum == 0;
}

template <class T>
inline constexpr bool casts_from_bytes<T, std::enable_if_t<cast_zeroes<T, false>()>> = true;
template <class T>
inline constexpr bool casts_to_bytes<T, std::enable_if_t<cast_zeroes<T, true>()>> = true;

#endif
#endif

template <class T>
constexpr bool has_padding() noexcept {
    // A larger type could exceed the compiler's limit on steps, which would look like padding.
    if constexpr (sizeof(T) <= 32768 && std::is_trivially_copyable_v<T> &&
                  !std::has_unique_object_representations_v<T>) {
        return casts_from_bytes<T> && !casts_to_bytes<T>;
    } else {
        return false;
    }
}

} // namespace entreg::detail_

#endif
