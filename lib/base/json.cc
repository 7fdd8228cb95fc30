#include "lib/base/json.hh"

#include <fmt/core.h>

namespace pawl {

std::string json_string(std::string_view text) {
    std::string quoted = "\"";
    for (const char letter : text) {
        const auto code = static_cast<uint8_t>(letter);
        const bool is_plain = code >= ' ' && code <= '~' && letter != '"' && letter != '\\';
        quoted += is_plain ? std::string(1, letter) : fmt::format("\\u{:04x}", code);
    }
    return quoted + '"';
}

std::string json_status(const Protection& protection, std::string_view members,
                        const Metrics& counters) {
    std::string core = fmt::format(R"("role": {})", json_string(protection.role));
    if (protection.is_protected) {
        core += fmt::format(R"(, "protected": {})", *protection.is_protected);
    }
    core += fmt::format(R"(, "degraded": {})", protection.is_degraded);
    if (protection.epoch) core += fmt::format(R"(, "epoch": {})", *protection.epoch);
    return fmt::format(R"({{{}, {}, "counters": {}}})", core, members, to_json(counters));
}

}  // namespace pawl
