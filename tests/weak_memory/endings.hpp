// Most executions end in the same few states, and `after` need only check each state once.
#ifndef ENTREG_VERIFY_ENDINGS_HPP
#define ENTREG_VERIFY_ENDINGS_HPP

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <random>

namespace checker {

// Hashes of states of at most `Bytes` bytes. The hash is NH with random keys, which gives two
// states the same value with a chance of about 1 in 2^64.
template <size_t Bytes>
class Endings {
public:
    __extension__ using Hash = unsigned __int128;

    Endings() {
        std::mt19937_64 random;
        for (uint64_t &key : keys) {
            key = random();
        }
    }

    // The hash of a state is the sum of those of its parts. Each part has its own place in it,
    // which is a multiple of 64.
    Hash hash(size_t place, const char *part, size_t bytes) const {
        const size_t whole = bytes - bytes % sizeof(Line);
        Line last = {};
        std::copy(part + whole, part + bytes, reinterpret_cast<char *>(last));
        Hash sum = hash_line(place + whole, last);
        for (size_t at = 0; at < whole; at += sizeof(Line)) {
            sum += hash_line(place + at, *reinterpret_cast<const Line *>(part + at));
        }
        return sum;
    }

    bool has(Hash state) const { return known[index_of(state)] == state; }
    // This may push out another state, which is then checked again.
    void add(Hash state) { known[index_of(state)] = state; }
    void clear() { known.fill(0); }

private:
    using Word [[gnu::may_alias, gnu::aligned(1)]] = uint64_t;
    using Line = Word[8];
    static constexpr size_t room = 16384;

    // Most lines are all zeroes, and those add nothing.
    [[gnu::always_inline]] Hash hash_line(size_t place, const Line &line) const {
        Hash sum = 0;
        if ((line[0] | line[1] | line[2] | line[3] | line[4] | line[5] | line[6] | line[7]) != 0) {
            const uint64_t *key = &keys[place / sizeof(Word)];
            for (size_t at = 0; at < 8; at += 2) {
                sum += Hash{line[at] + key[at]} * (line[at + 1] + key[at + 1]);
            }
        }
        return sum;
    }

    static size_t index_of(Hash state) { return static_cast<size_t>(state >> 48) % room; }

    std::array<uint64_t, (Bytes + 64) / sizeof(uint64_t)> keys;
    std::array<Hash, room> known{};
};

} // namespace checker

#endif
