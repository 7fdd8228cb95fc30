#include "tests/fuzz/harness.hh"

#include <sodium/utils.h>

namespace pawl::fuzz {
namespace {

constexpr std::string_view step_separator = "<|>";
constexpr size_t max_steps = 128;

}  // namespace

std::vector<Input> Input::steps() const {
    std::vector<Input> steps;
    for (std::string_view left = text(); !left.empty() && steps.size() < max_steps;) {
        const std::string_view step = left.substr(0, left.find(step_separator));
        steps.emplace_back(as_bytes(step));
        left.remove_prefix(std::min(left.size(), step.size() + step_separator.size()));
    }
    return steps;
}

std::string script(const std::vector<std::string>& steps) {
    std::string joined;
    for (const std::string& step : steps) joined.append(step).append(step_separator);
    return joined;
}

std::string to_hex(Bytes bytes) {
    std::string hex(2 * bytes.size() + 1, 0);
    return sodium_bin2hex(hex.data(), hex.size(), bytes.data(), bytes.size());
}

Buffer from_hex(std::string_view hex) {
    Buffer bytes(hex.size() / 2);
    require(sodium_hex2bin(bytes.data(), bytes.size(), hex.data(), hex.size(), nullptr, nullptr,
                           nullptr) == 0,
            "it is in hex");
    return bytes;
}

void require(bool holds, const char* property) {
    if (!holds) throw Violation{property};
}

const Harnesses& harnesses() {
    static const Harnesses all = [] {
        Harnesses list;
        for (const auto target : {channel_target, control_target, fttcp_target, http_target,
                                  language_target, packets_target, piggyback_target,
                                  snapshot_target, socks_target, tcp_target, wan_target}) {
            std::ranges::move(target(), std::back_inserter(list));
        }
        return list;
    }();
    return all;
}

const Harness* find_harness(std::string_view name) {
    const auto found = std::ranges::find(harnesses(), name, &Harness::name);
    return found == harnesses().end() ? nullptr : &*found;
}

std::string failure_of(const Harness& harness, Bytes input) {
    try {
        Input copy(input);
        harness.run(copy);
        return {};
    } catch (const Violation& violation) {
        return std::string("this does not hold: ") + violation.property;
    } catch (const std::exception& error) {
        return std::string("nothing caught this: ") + error.what();
    }
}

}  // namespace pawl::fuzz
