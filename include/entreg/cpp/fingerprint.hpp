// The fingerprint of a column's element type, which snapshots record. Nothing here is for callers.
//
// It describes what the bytes mean, in terms on which compilers agree. Arrays and aggregates are
// flattened to a list of fields, so their names do not matter. A class whose members cannot be
// listed counts as one field, which is described by its unqualified name and template arguments.
//
// Saved games contain these numbers, so a type's fingerprint must never change.
#ifndef ENTREG_CPP_FINGERPRINT_HPP
#define ENTREG_CPP_FINGERPRINT_HPP

#include "handle.hpp"
#include "payload.hpp"

#include <string_view>
#include <type_traits>
#include <utility>

namespace entreg {
template <class T>
class link_to;
} // namespace entreg

namespace entreg::detail_ {

template <class... Words>
constexpr uint64_t mix(uint64_t sum, Words... words) noexcept {
    ((sum = (sum + 1 + static_cast<uint64_t>(words)) * UINT64_C(0x9e3779b97f4a7c15),
      sum ^= sum >> 32),
     ...);
    return sum;
}

// ---- Names ----

template <class T>
constexpr const char *signature_with() {
#if defined(_MSC_VER) && !defined(__clang__)
    return __FUNCSIG__;
#else
    return __PRETTY_FUNCTION__;
#endif
}

constexpr bool is_in_identifier(char letter) noexcept {
    return std::string_view(" :<>()[]{},*&='`").find(letter) == std::string_view::npos;
}

/// Hashes the last identifier before T's template arguments. Compilers spell all else differently.
template <class T>
constexpr uint64_t hash_of_name() noexcept {
    const std::string_view sample = signature_with<double>(), text = signature_with<T>();
    size_t end = text.size() - (sample.size() - sample.rfind("double") - sizeof "double" + 1);
    for (int depth = 0; depth != 0 || text[end - 1] == '>' || text[end - 1] == ' '; end--) {
        depth += (text[end - 1] == '>') - (text[end - 1] == '<');
        if (depth == 0 && text[end - 1] == '<') {
            end--;
            break;
        }
    }
    uint64_t sum = 0;
    for (; is_in_identifier(text[end - 1]); end--) {
        sum = mix(sum, static_cast<unsigned char>(text[end - 1]));
    }
    return sum;
}

// ---- Types as single fields ----

template <class T>
constexpr uint64_t describe() noexcept;

template <auto Value>
constexpr uint64_t describe_value() noexcept {
    if constexpr (std::is_integral_v<decltype(Value)> || std::is_enum_v<decltype(Value)>) {
        return static_cast<uint64_t>(Value);
    } else {
        return 0;
    }
}

// No pattern matches every template, so these are the four usual ones.
template <class T>
inline constexpr uint64_t template_arguments = 0;
template <template <class...> class Name, class First, class... Rest>
inline constexpr uint64_t template_arguments<Name<First, Rest...>> = mix(0, describe<First>(),
                                                                         describe<Rest>()...);
template <template <auto...> class Name, auto First, auto... Rest>
inline constexpr uint64_t template_arguments<Name<First, Rest...>> = mix(0, describe_value<First>(),
                                                                         describe_value<Rest>()...);
template <template <class, auto, auto...> class Name, class First, auto Second, auto... Rest>
inline constexpr uint64_t template_arguments<Name<First, Second, Rest...>> =
    mix(0, describe<First>(), describe_value<Second>(), describe_value<Rest>()...);
template <template <auto, class, auto...> class Name, auto First, class Second, auto... Rest>
inline constexpr uint64_t template_arguments<Name<First, Second, Rest...>> =
    mix(0, describe_value<First>(), describe<Second>(), describe_value<Rest>()...);

// A pool resolves only its own handles, so the target's type need not be part of a fingerprint.
template <class T>
inline constexpr bool is_handle = false;
template <class T>
inline constexpr bool is_handle<handle<T>> = true;
template <class T>
inline constexpr bool is_handle<link_to<T>> = true;

/// The type may be incomplete.
template <class Qualified>
constexpr uint64_t describe() noexcept {
    using T = std::remove_cv_t<Qualified>;
    if constexpr (std::is_same_v<T, bool>) {
        return mix('b', sizeof(T));
    } else if constexpr (std::is_same_v<T, char> || std::is_same_v<T, wchar_t>) {
        return mix('c', sizeof(T)); // Their sign depends on the platform.
    } else if constexpr (std::is_integral_v<T>) {
        return mix(std::is_signed_v<T> ? 'i' : 'u', sizeof(T));
    } else if constexpr (std::is_floating_point_v<T>) {
        return mix('f', sizeof(T));
    } else if constexpr (std::is_enum_v<T>) {
        return mix('e', sizeof(T));
    } else if constexpr (std::is_pointer_v<T>) {
        return mix('p', describe<std::remove_pointer_t<T>>());
    } else if constexpr (std::is_array_v<T>) {
        return mix('a', describe<std::remove_extent_t<T>>(), std::extent_v<T>);
    } else if constexpr (is_handle<T>) {
        return 'h';
    } else if constexpr (std::is_class_v<T> || std::is_union_v<T>) {
        return mix('n', hash_of_name<T>(), template_arguments<T>);
    } else {
        return '?';
    }
}

/// Of a class with hidden members, this also tells whether they are all integers.
template <class T>
inline constexpr uint64_t field_fingerprint =
    mix(describe<T>(), sizeof(T), std::is_class_v<T> &&std::has_unique_object_representations_v<T>);

// ---- The fields of aggregates ----

/// Initializes any one field, and adds its type to a sum. It does not convert to an aggregate that
/// has members, so the compiler passes it on to the first of those.
struct field_probe {
    template <class Field>
    using if_single =
        std::enable_if_t<(!std::is_aggregate_v<Field> ||
                          std::is_empty_v<Field>)&&std::is_move_constructible_v<Field>>;

    template <class Field, class = if_single<Field>>
    operator Field() &&noexcept {
        if constexpr (!std::is_empty_v<Field>) {
            *sum = mix(*sum, field_fingerprint<Field>);
        }
        alignas(Field) unsigned char zeroes[sizeof(Field)] = {}; // No constructor must run.
        return std::move(detail_::object_at<Field>(static_cast<void *>(zeroes)));
    }
    /// This makes is_constructible false, so that a wrapper such as std::optional does not take the
    /// probe for its contents.
    template <class Field, class = if_single<Field>, int = 0>
    explicit operator Field() && = delete;

    uint64_t *sum;
};

inline constexpr size_t most_fields = 1024, most_required = 64;

#ifdef __GNUC__
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wconversion"
#pragma GCC diagnostic ignored "-Wmissing-braces"
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
#endif

template <class T, class Places, class Probe = field_probe, class = void>
inline constexpr bool takes_probes = false;
template <class T, size_t... Places, class Probe>
inline constexpr bool takes_probes<T, std::index_sequence<Places...>, Probe,
                                   decltype(void(T{(void(Places), Probe())...}))> = true;

template <class T, class Places, class = void>
inline constexpr bool has_more_fields = false;
template <class T, size_t... Places>
inline constexpr bool has_more_fields<T, std::index_sequence<Places...>,
                                      decltype(void(T{(void(Places), field_probe())..., {}}))> =
    true;

template <class T, size_t... Places>
uint64_t sum_of_fields(std::index_sequence<Places...>) noexcept {
    uint64_t sum = 0;
    (void)T{(void(Places), field_probe{&sum})...};
    return sum;
}

#ifdef __GNUC__
#pragma GCC diagnostic pop
#endif

/// A binary search for the most probes that T takes. It takes `Least`.
template <class T, size_t Least, size_t Most>
constexpr size_t count_fields() noexcept {
    constexpr size_t middle = (Least + Most + 1) / 2;
    if constexpr (Least >= Most) {
        return Least;
    } else if constexpr (takes_probes<T, std::make_index_sequence<middle>>) {
        return count_fields<T, middle, Most>();
    } else {
        return count_fields<T, Least, middle - 1>();
    }
}

/// The fewest probes that T takes, or `most_required` if it takes no fewer. It needs one for each
/// field up to the last that has no default.
template <class T, size_t Count = 0>
constexpr size_t count_required() noexcept {
    if constexpr (Count == most_required || takes_probes<T, std::make_index_sequence<Count>>) {
        return Count;
    } else {
        return count_required<T, Count + 1>();
    }
}

/// It is never 0, which stands for a column of unknown type.
template <class Element>
uint64_t fingerprint() noexcept {
    using T = std::remove_cv_t<std::remove_all_extents_t<Element>>;
    uint64_t sum = mix(0, field_fingerprint<T>);
    if constexpr (std::is_aggregate_v<T>) {
        constexpr size_t least = count_required<T>();
        if constexpr (takes_probes<T, std::make_index_sequence<least>>) {
            constexpr size_t most = sizeof(T) < most_fields / 8 ? sizeof(T) * 8 : most_fields;
            using places = std::make_index_sequence<count_fields<T, least, most>()>;
            // The name stands in for the fields that cannot be listed.
            constexpr bool is_partial = std::is_union_v<T> || has_more_fields<T, places>;
            sum = is_partial ? mix(sum, sum_of_fields<T>(places())) : sum_of_fields<T>(places());
        }
    }
    return mix(sum, sizeof(T)) | 1; // NOLINT(bugprone-sizeof-expression): T may be a pointer
}

} // namespace entreg::detail_

#endif
