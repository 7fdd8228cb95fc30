#include "driver/runtime/port_codes.hh"

#include <algorithm>
#include <bitset>
#include <charconv>
#include <climits>

namespace pawl::driver {
namespace {

constexpr size_t npos = std::string_view::npos;

// A code is "INPUTS/OUTPUTS", or one part that serves for both.
std::string_view side_of(std::string_view code, bool is_output) {
    const size_t slash = code.find('/');
    if (slash == npos) return code;
    return is_output ? code.substr(slash + 1) : code.substr(0, slash);
}

int number_or(std::string_view digits, int value) {
    std::from_chars(digits.data(), digits.data() + digits.size(), value);
    return value;
}

// A range is "2", "1-2", "1-", "-2" or "-".
int clamp_to(std::string_view range, int wanted) {
    const size_t dash = range.find('-');
    const int low = number_or(range.substr(0, dash), 0);
    const int high = dash == npos ? low : number_or(range.substr(dash + 1), INT_MAX);
    return std::max(low, std::min(wanted, high));
}

// A port's letters, with '#' as a letter of the port number's own. Linked ports share one.
using FlowClasses = std::bitset<128 + 4096>;

FlowClasses flow_classes(std::string_view side, int port) {
    std::string_view code;
    for (int i = 0; i <= port && !side.empty(); ++i) {  // The last code repeats.
        code = side.substr(0, side[0] == '[' ? std::min(side.find(']'), side.size() - 1) + 1 : 1);
        side.remove_prefix(code.size());
    }
    FlowClasses classes;
    for (const char c : code) {
        if (c == '#') classes.set(128 + port % 4096);
        if (std::isalpha(static_cast<unsigned char>(c))) classes.set(c);
    }
    return code.starts_with("[^") ? ~classes : classes;
}

}  // namespace

std::array<int, 2> allowed_ports(const Element& element, std::array<int, 2> wanted) {
    const int inputs = clamp_to(side_of(element.port_count(), false), wanted[0]);
    const std::string_view outputs = side_of(element.port_count(), true);
    // "=" is as many outputs as inputs, and each "+" is one more.
    if (outputs.starts_with('=')) return {inputs, inputs + static_cast<int>(outputs.size()) - 1};
    return {inputs, clamp_to(outputs, wanted[1])};
}

Direction declared_direction(const Element& element, bool is_output, int port) {
    const std::string_view side = side_of(element.processing(), is_output);
    if (side.empty()) return Direction::agnostic;
    switch (std::tolower(side[std::min<size_t>(port, side.size() - 1)])) {
        case 'h': return Direction::push;
        case 'l': return Direction::pull;
        default: return Direction::agnostic;
    }
}

std::vector<int> flow_through(const Element& element, bool is_output, int port) {
    const FlowClasses own = flow_classes(side_of(element.flow_code(), is_output), port);
    const std::string_view other_side = side_of(element.flow_code(), !is_output);
    std::vector<int> linked;
    for (int other = 0; other < element.nports(!is_output); ++other) {
        if ((own & flow_classes(other_side, other)).any()) linked.push_back(other);
    }
    return linked;
}

}  // namespace pawl::driver
