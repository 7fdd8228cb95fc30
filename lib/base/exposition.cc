#include "lib/base/exposition.hh"

#include <fmt/core.h>

#include <algorithm>

namespace pawl {
namespace {

// Prometheus drops a whole page for one value that is not UTF-8, so only ASCII passes as it is.
std::string escaped(std::string_view value) {
    std::string text;
    for (const char letter : value) {
        if (letter == '\n') {
            text += R"(\n)";
        } else if (letter == '\\' || letter == '"') {
            text += {'\\', letter};
        } else if (letter >= ' ' && letter <= '~') {
            text += letter;
        } else {
            text += fmt::format(R"(\\x{:02x})", static_cast<uint8_t>(letter));
        }
    }
    return text;
}

std::string with_unit_last(std::string_view name) {
    constexpr std::string_view unit = "bytes_";
    return name.starts_with(unit) ? fmt::format("{}_bytes", name.substr(unit.size()))
                                  : std::string(name);
}

std::string help_for(std::string_view name, std::span<const Exposition::Help> helps) {
    const auto help = std::ranges::find(helps, name, &Exposition::Help::counter);
    return help != helps.end() ? std::string(help->text) : fmt::format("The {} handler.", name);
}

}  // namespace

void Exposition::begin_element(std::string_view name) {
    element_ = escaped(name);
}

void Exposition::counter(std::string_view name, std::string_view help, uint64_t value,
                         Labels labels) {
    add(fmt::format("pawl_{}_total", name), "counter", help, value, labels);
}

void Exposition::gauge(std::string_view name, std::string_view help, uint64_t value,
                       Labels labels) {
    add(fmt::format("pawl_{}", name), "gauge", help, value, labels);
}

void Exposition::counters(std::string_view system, const Metrics& values,
                          std::span<const Help> helps) {
    for (const auto& [name, value] : values) {
        counter(fmt::format("{}_{}", system, with_unit_last(name)), help_for(name, helps), value);
    }
}

void Exposition::gauges(std::string_view system, const Metrics& values,
                        std::span<const Help> helps) {
    for (const auto& [name, value] : values) {
        gauge(fmt::format("{}_{}", system, name), help_for(name, helps), value);
    }
}

void Exposition::protection(const Protection& state,
                            std::initializer_list<std::string_view> roles) {
    for (const std::string_view role : roles) {
        gauge("role", "1 for the node's present role.", role == state.role, {{"role", role}});
    }
    if (state.epoch) gauge("epoch", "Rises with each change of membership.", *state.epoch);
    if (state.is_protected) {
        gauge("protected", "Whether the state would survive the loss of a node.",
              *state.is_protected);
    }
    gauge("degraded", "Whether the node is in service with less protection than it should have.",
          state.is_degraded);
}

void Exposition::add(const std::string& name, std::string_view type, std::string_view help,
                     uint64_t value, Labels labels) {
    std::string& lines = families_[name];
    if (lines.empty()) lines = fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help, type);
    lines += fmt::format(R"({}{{element="{}")", name, element_);
    for (const Label& label : labels) {
        lines += fmt::format(R"(,{}="{}")", label.name, escaped(label.value));
    }
    lines += fmt::format("}} {}\n", value);
}

std::string Exposition::text() const {
    std::string page;
    for (const auto& [name, lines] : families_) page += lines;
    return page;
}

}  // namespace pawl
