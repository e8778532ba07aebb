#include "trial.hpp"

#include "common/clock.h"
#include "common/random.h"

#include <urcu/urcu-memb.h>

#include <algorithm>
#include <numeric>

std::vector<uint32_t> shuffled(Range range, uint64_t seed) {
    std::vector<uint32_t> places(range.count);
    std::iota(places.begin(), places.end(), range.first);
    for (uint32_t left = range.count; left > 1; left--) {
        std::swap(places[left - 1], places[random_below(&seed, left)]);
    }
    return places;
}

Trial::Trial(const Entry &entry)
    : entry_(entry), hands_(entry.setting.threads), living_(entry.setting.size) {
    entry.team.run_on(0, [&] { store_ = entry.peer.open(entry.setting); });
    entry.team.run_in_turn([&](uint32_t thread) {
        hands_[thread].worker = store_->attach(thread);
        hands_[thread].random = random_mix(thread + 1);
    });
}

Trial::~Trial() {
    settle();
    entry_.team.run([&](uint32_t thread) { hands_[thread].worker.reset(); });
    entry_.team.run_on(0, [&] { store_.reset(); });
}

Sample Trial::measure(uint64_t duration_ns) {
    std::vector<Sample> parts(hands_.size());
    std::vector<uint64_t> starts_ns(hands_.size()), ends_ns(hands_.size());
    entry_.team.run([&](uint32_t thread) {
        entry_.team.meet(thread);
        starts_ns[thread] = clock_now_ns();
        parts[thread] = work(thread, starts_ns[thread] + duration_ns);
        ends_ns[thread] = clock_now_ns();
    });
    Sample total;
    for (const Sample &part : parts) {
        total += part;
    }
    total.ns = *std::max_element(ends_ns.begin(), ends_ns.end()) -
               *std::min_element(starts_ns.begin(), starts_ns.end());
    return total;
}

void Trial::warm_up(uint64_t most_ns) {
    const uint64_t start_ns = clock_now_ns();
    for (uint64_t done = 0;
         done < UINT64_C(2) * entry_.setting.size && clock_now_ns() - start_ns < most_ns;) {
        done += measure(1000000).operations;
    }
    settle();
}

void Trial::settle() const {
    if (entry_.peer.has(USES_CALL_RCU)) {
        urcu_memb_barrier();
    }
}

void Trial::audit() {
    entry_.team.run([&](uint32_t thread) {
        Hand &hand = hands_[thread];
        const Range share = share_of(thread);
        hand.worker->enter(false);
        if (!entry_.peer.has(NEEDS_NULLS)) {
            check(hand.worker->read(hand.victims, hand.count), 0, "the last victims");
        }
        const uint32_t step = JOB * (1 + entry_.setting.size / 131072);
        for (uint32_t done = 0; done < share.count; done += step) {
            const uint32_t first = share.first + done, count = std::min(JOB, share.count - done);
            uint64_t expected = 0;
            for (uint32_t place = first; place < first + count; place++) {
                expected += mark_at(place);
            }
            check(hand.worker->read(&living_[first], count), expected, "the survivors");
        }
        hand.worker->leave();
    });
    if ((entry_.setting.features & JOURNAL) != 0) {
        check(journal_sum_, sum_of(living_.data(), living_.size()), "the journals");
    }
}

void Trial::begin_frames() {
    entry_.team.run_on(0, [&] { hands_[0].worker->tick(); });
    journal_sum_ = sum_of(living_.data(), living_.size());
}

uint64_t Trial::end_frame() {
    Worker &worker = *hands_[0].worker;
    const uint64_t tick_ns = timed(0, [&] { worker.tick(); }).ns;
    if ((entry_.setting.features & JOURNAL) != 0) {
        journal_sum_ += worker.read_journal();
    }
    return tick_ns;
}

Range Trial::share_of(uint32_t thread) const {
    const auto start = [&](uint64_t at) {
        return static_cast<uint32_t>(at * entry_.setting.size / entry_.setting.threads);
    };
    return {start(thread), start(thread + 1) - start(thread)};
}

void Trial::fill(Hand &hand, Range range, Order order) {
    std::vector<uint32_t> places = shuffled(range, range.first);
    if (order == Order::RISING) {
        std::iota(places.begin(), places.end(), range.first);
    }
    for (uint32_t done = 0; done < range.count; done += JOB) {
        hand.count = std::min(JOB, range.count - done);
        std::copy_n(&places[done], hand.count, hand.places);
        spawn_picked(hand);
    }
    hand.worker->tick();
}

void Trial::fill_shares(Order order) {
    entry_.team.run_in_turn(
        [&](uint32_t thread) { fill(hands_[thread], share_of(thread), order); });
}

void Trial::pick_random(Hand &hand, Range range, uint32_t most) const {
    const uint32_t count = std::min({JOB, most, range.count / 4}), stretch = range.count / count;
    const Handle *living = living_.data();
    uint64_t random = hand.random;
    for (uint32_t at = 0; at < count; at++) {
        hand.places[at] = range.first + at * stretch + random_below(&random, stretch);
        hand.victims[at] = living[hand.places[at]];
    }
    hand.random = random;
    hand.count = count;
}

void Trial::pick_next(Hand &hand, Range range, uint32_t count) const {
    const Handle *living = living_.data();
    uint32_t cursor = hand.cursor;
    for (uint32_t at = 0; at < count; at++) {
        hand.places[at] = range.first + cursor;
        hand.victims[at] = living[range.first + cursor];
        cursor = cursor + 1 == range.count ? 0 : cursor + 1;
    }
    hand.cursor = cursor;
    hand.count = count;
}

uint32_t Trial::replace_picked(Hand &hand) {
    hand.worker->enter(true);
    const uint32_t won = hand.worker->replace(hand.victims, hand.places, hand.count, hand.spawned);
    hand.worker->leave();
    check(won, hand.count, "the kills won");
    keep_spawned(hand);
    return won;
}

void Trial::spawn_picked(Hand &hand) {
    hand.worker->enter(true);
    hand.worker->spawn(hand.places, hand.count, hand.spawned);
    hand.worker->leave();
    keep_spawned(hand);
    hand.count = 0; /* there were no victims */
}

void Trial::kill_picked(Hand &hand) {
    hand.worker->enter(true);
    const uint32_t won = hand.worker->kill(hand.victims, hand.count);
    hand.worker->leave();
    check(won, hand.count, "the kills won");
}

void Trial::keep_spawned(const Hand &hand) {
    Handle *living = living_.data();
    for (uint32_t at = 0; at < hand.count; at++) {
        living[hand.places[at]] = hand.spawned[at];
    }
}

void Trial::mismatch(uint64_t checksum, uint64_t expected, const char *what) const {
    fail(std::string(entry_.peer.name) + " in " + entry_.workload + ", " +
         describe(entry_.setting) + ": the checksum of " + what + " is " +
         std::to_string(checksum) + ", and should be " + std::to_string(expected));
}

static bool contains(const std::vector<std::string> &names, const char *name) {
    return std::find(names.begin(), names.end(), name) != names.end();
}

bool Workload::admits(const Peer &peer, uint32_t threads) const {
    const bool suits_peer =
        field.empty() ? !peer.only || contains(*peer.only, name) : contains(field, peer.name);
    const bool suits_threads = threads == 1 ? !has(SEVERAL)
                                            : !has(ONE_THREAD) && peer.has(shared_abilities) &&
                                                  (!has(IN_PAIRS) || threads % 2 == 0);
    return suits_peer && suits_threads;
}
