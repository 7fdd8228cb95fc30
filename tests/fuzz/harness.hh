#pragma once

#include <string>
#include <vector>

#include "lib/base/archive.hh"

// What every fuzz target is made of. See docs/fuzzing.md.

namespace pawl::fuzz {

using Buffer = std::vector<uint8_t>;
using Seeds = std::vector<std::string>;

// The fuzzer's bytes. Past their end it reads zeros, so every input means something.
class Input {
  public:
    // It keeps a copy of just their size, so that AddressSanitizer sees a read past them.
    explicit Input(Bytes bytes) : bytes_(bytes.begin(), bytes.end()) {}

    uint8_t byte() { return taken_ < bytes_.size() ? bytes_[taken_++] : 0; }
    uint16_t word() {
        const uint8_t high = byte();
        return high << 8 | byte();
    }
    bool flag() { return (byte() & 1) != 0; }
    template <class T>
    T pick(std::initializer_list<T> choices) {
        return choices.begin()[byte() % choices.size()];
    }
    // Neither moves on.
    Bytes rest() const { return Bytes(bytes_).subspan(taken_); }
    std::string_view text() const { return as_text(rest()); }
    // The rest, cut where script() joins. Unlike lengths, separators outlast most mutations.
    std::vector<Input> steps() const;

  private:
    Buffer bytes_;
    size_t taken_ = 0;
};

std::string script(const std::vector<std::string>& steps);

std::string to_hex(Bytes bytes);
Buffer from_hex(std::string_view hex);

inline std::string text_of(Bytes bytes) {
    return std::string(as_text(bytes));
}

inline std::string chars(std::initializer_list<uint8_t> bytes) {
    return {bytes.begin(), bytes.end()};
}

std::string encoded(const auto&... values) {
    Writer out;
    out(values...);
    return text_of(out.bytes());
}

// Throws what nothing in Pawl catches.
void require(bool holds, const char* property);
struct Violation {
    const char* property;
};

// One way into a target, with a corpus of its own.
struct Harness {
    std::string name;  // TARGET.PART
    void (*run)(Input& input);
    Seeds (*seeds)();
    size_t mutations = 3000;  // How many the unit tests try. Slow harnesses have fewer.
};
using Harnesses = std::vector<Harness>;

const Harnesses& harnesses();
// Null if there is none.
const Harness* find_harness(std::string_view name);
// Why the input is a finding, or nothing if it is not. A sanitizer's finding ends the process.
std::string failure_of(const Harness& harness, Bytes input);

Harnesses channel_target();
Harnesses control_target();
Harnesses fttcp_target();
Harnesses http_target();
Harnesses language_target();
Harnesses packets_target();
Harnesses piggyback_target();
Harnesses snapshot_target();
Harnesses socks_target();
Harnesses tcp_target();
Harnesses wan_target();

}  // namespace pawl::fuzz
