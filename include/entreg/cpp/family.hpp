// Several pools, read as the base class that their payloads share.
#ifndef ENTREG_CPP_FAMILY_HPP
#define ENTREG_CPP_FAMILY_HPP

#include "pool.hpp"

#include <type_traits>

namespace entreg {

/// Resolves the handles of several pools to their common base class:
///
///     const entreg::pool_family<unit, ship, turret> units(ships, turrets);
///
/// It converts each payload from its real type, so multiple and virtual inheritance work. It only
/// refers to the pools, which must be of one registry, and it can be copied.
template <class Base, class... Kinds>
class pool_family {
    static_assert(sizeof...(Kinds) != 0, "list the type of each pool after the base class");

public:
    /// Resolves nothing until a family is assigned to it.
    constexpr pool_family() noexcept = default;
    explicit pool_family(const pool<Kinds> &...members) noexcept : pools_{members.raw()...} {
        static_assert((std::is_convertible_v<Kinds *, Base *> && ...),
                      "the first type must be a public, unambiguous base of each of the others");
    }

    /// Returns null unless the entity is of one of the pools, and is alive or dying. The pointer
    /// lasts as long as the section.
    [[nodiscard]] Base *resolve(const section &reading, any_handle id) const noexcept {
        void *payload = reading.resolve_any(id);
        return payload ? as_base<Kinds...>(pools_, payload) : nullptr;
    }

    /// Resolves a link's target, and clears a link to a dead entity of one of the pools. `target`
    /// may be null, or gets the handle that resolved.
    template <class T>
    Base *follow(const section &reading, link_to<T> &from,
                 handle<T> *target = nullptr) const noexcept {
        const handle<T> id = from.get();
        Base *const found = resolve(reading, id);
        if (!found && id && reading.raw().worker) {
            for (const entreg_pool *member : pools_) {
                if (member) {
                    entreg_link_missed_(member, from.raw(), id.raw());
                }
            }
        }
        if (target) {
            *target = found ? id : handle<T>();
        }
        return found;
    }

    // A section that ends with the expression would leave the result dangling.
    Base *resolve(const section &&, any_handle) const = delete;
    template <class T>
    Base *follow(const section &&, link_to<T> &, handle<T> * = nullptr) const = delete;

private:
    template <class Kind, class... Others>
    static Base *as_base(const entreg_pool *const *members, void *payload) noexcept {
        if (detail_::lies_in(*members, payload)) {
            return detail_::pointer_at<Kind>(payload);
        }
        if constexpr (sizeof...(Others) != 0) {
            return as_base<Others...>(members + 1, payload);
        } else {
            return nullptr;
        }
    }

    const entreg_pool *pools_[sizeof...(Kinds)] = {};
};

} // namespace entreg

#endif
