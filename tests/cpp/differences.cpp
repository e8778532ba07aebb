// Diffs as typed ranges, the hash of contents and the types that it refuses, and explanations.
#include "support.hpp"

#include <array>
#include <memory>
#include <string>
#include <vector>

namespace {

template <class... Types>
constexpr bool all_plain =
    ((!entreg::detail_::has_pointers<Types>() && !entreg::detail_::has_padding<Types>()) && ...);
template <class... Types>
constexpr bool all_padded = (entreg::detail_::has_padding<Types>() && ...);
template <class... Types>
constexpr bool all_point = (entreg::detail_::has_pointers<Types>() && ...);

template <class First, class Second>
struct two {
    First first;
    Second second;
};
template <class First, class Second>
class hidden {
public:
    constexpr explicit hidden(First given) : first_(given) {}
    Second sum() const { return first_ + second_; }

private:
    First first_;
    Second second_{};
};
union overlay {
    int whole;
    float parts[4];
};
struct flags {
    uint32_t low : 4, high : 28;
    float scale;
};
struct empty {};
struct derived : empty {
    float x, y;
};
struct polymorphic {
    virtual void act() {}
};

static_assert(all_plain<int, float, double, point, two<float, float[3]>, hidden<float, float>,
                        two<entreg::handle<point>, double>, two<entreg::link_to<point>, double>,
                        overlay, two<overlay, float>, flags, derived, std::array<float, 8192>,
                        std::array<float, 100000>, two<bool, bool>, std::pair<float, float>>);
static_assert(all_padded<two<char, int>, two<double, float>, two<float, two<char, float>[2]>,
                         hidden<char, float>, two<entreg::handle<point>, bool>>);
static_assert(all_point<int *, two<double, const char *>, two<double, two<double, void *[2]>>,
                        two<void (*)(), double>, two<double, std::vector<int>>, std::string,
                        two<std::unique_ptr<int>, double>, polymorphic>);

struct world {
    explicit world(uint32_t capacity = 1000) : points(registry, with_capacity(capacity)) {}

    void become(world &other) {
        std::vector<char> bytes(other.self.save(nullptr, 0).size);
        CHECK(other.self.save(bytes.data(), bytes.size()));
        CHECK(self.restore(bytes.data(), bytes.size()));
    }
    point &at(entreg::handle<point> id) {
        const entreg::section reading(self);
        return *points.resolve(reading, id);
    }

    entreg::registry registry;
    entreg::worker self{registry, "main"};
    entreg::pool<point> points;
};

void a_change_has_its_handle_and_both_objects() {
    world now, kept;
    const auto moved = now.points.spawn(now.self, {1, 2}).id;
    const auto killed = now.points.spawn(now.self, {3, 4}).id;
    CHECK(now.points.spawn(now.self, {5, 6}));
    kept.become(now);
    now.at(moved).y = 9;
    const auto born = now.points.spawn(now.self, {7, 8}).id;
    now.self.kill(killed);

    std::vector<entreg::entity_change<point>> changes;
    for (const auto change : entreg::pool_diff(kept.points, now.points)) {
        changes.push_back(change);
    }
    CHECK(changes.size() == 3);
    CHECK(changes[0].id == moved && changes[0].what == ENTREG_PAYLOAD_CHANGED);
    CHECK(changes[0].before == &kept.at(moved) && changes[0].after == &now.at(moved));
    CHECK(changes[0].offset / sizeof(int) == 1 && !changes[0].born() && !changes[0].died());
    CHECK(changes[1].id == killed && changes[1].died() && !changes[1].after);
    CHECK(changes[1].before->x == 3);
    CHECK(changes[2].id == born && changes[2].born() && !changes[2].before);
    CHECK(changes[2].after->x == 7);
}

void a_range_gives_what_the_c_call_lists() {
    world now, kept;
    for (int number = 0; number < 900; number++) {
        CHECK(now.points.spawn(now.self, {number, 0}));
    }
    const entreg::pool_diff part(kept.points, now.points, 70, 800);
    std::vector<entreg_change> listed(1000);
    size_t count;
    CHECK(entreg_diff(kept.points.raw(), now.points.raw(), 70, 800, listed.data(), listed.size(),
                      &count) == ENTREG_OK);
    CHECK(part && count > 600);
    for (int pass = 0; pass < 2; pass++) {
        size_t seen = 0;
        for (const auto change : part) {
            CHECK(seen < count && change.id.raw() == listed[seen++].handle);
        }
        CHECK(seen == count);
    }
}

void a_refused_diff_is_empty() {
    world now, smaller(10), same;
    CHECK(now.points.spawn(now.self, {1, 2}));
    for (const auto &refused : {entreg::pool_diff(now.points, smaller.points),
                                entreg::pool_diff(now.points, entreg::pool<point>()),
                                entreg::pool_diff(now.points, same.points, 1, 0)}) {
        CHECK(!refused && refused.status() == ENTREG_INVALID && refused.begin() == refused.end());
    }
}

void a_desync_in_a_payload_is_seen_and_explained() {
    world now, kept;
    const auto id = now.points.spawn(now.self, {1, 2}).id;
    kept.become(now);
    char sentence[1024];
    CHECK(entreg::hash_contents(now.points) == entreg::hash_contents(kept.points));
    CHECK(entreg::explain_difference(now.registry, kept.registry, sentence, sizeof sentence) == 0);
    now.at(id).x = 0x11;
    CHECK(entreg::hash_contents(now.points) != entreg::hash_contents(kept.points));
    CHECK(entreg::hash_contents(now.points, id.index() + 1) == 0);
    CHECK(entreg::hash_contents(now.points, 0, id.index()) == 0);
    CHECK(entreg::explain_difference(now.registry, kept.registry, sentence, sizeof sentence) != 0);
    CHECK(mentions(sentence, "0x11 in the first registry, and 0x01 in the second"));
}

} // namespace

int main() {
    run("differences",
        {a_change_has_its_handle_and_both_objects, a_range_gives_what_the_c_call_lists,
         a_refused_diff_is_empty, a_desync_in_a_payload_is_seen_and_explained});
}
