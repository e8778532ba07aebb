// Read sections.
#ifndef ENTREG_CPP_SECTION_HPP
#define ENTREG_CPP_SECTION_HPP

#include "worker.hpp"

namespace entreg {

/// A read section that is open for as long as the object lives. The objects on one worker may end
/// in any order: they share one section, which the last of them leaves. That also closes what
/// entreg_enter has opened inside it. A longjmp must not skip the destructor.
class [[nodiscard]] section {
public:
    /// On a worker that failed to attach or was moved from, every read through the section
    /// finds nothing, and on_misuse is told.
    [[nodiscard]] explicit section(worker &reader) noexcept
        : raw_(entreg_enter_shared_(reader.raw())) {
        if (!reader) {
            entreg_report_mistake_(reader.registry_, ENTREG_NEVER_ATTACHED_);
        }
    }
    section(const section &) = delete;
    section &operator=(const section &) = delete;
    ~section() { entreg_leave_shared_(raw_); }

    entreg_section raw() const noexcept { return raw_; }

    /// The untyped payload of an entity of any pool, or null. A pool_family gives a typed one.
    [[nodiscard]] void *resolve_any(any_handle id) const &noexcept {
        return entreg_resolve_any(raw_, id.raw());
    }
    void *resolve_any(any_handle) const && = delete;

    // Parents and children may be of any pools. These answer as the last tick left things, and must
    // not overlap a tick.

    /// The null handle if the entity has no parent.
    any_handle parent_of(any_handle child) const noexcept {
        return any_handle(entreg_parent_of(raw_, child.raw()));
    }
    /// Returns the number of children, and writes at most `room` of them, in rising order.
    size_t children_of(any_handle parent, any_handle *children, size_t room) const noexcept {
        return entreg_children_of(raw_, parent.raw(), detail_::bits_of(children), room);
    }

private:
    entreg_section raw_;
};

} // namespace entreg

#endif
