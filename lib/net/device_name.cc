#include "lib/net/device_name.hh"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <stdexcept>

#include "lib/base/digits.hh"

namespace pawl {
namespace {

using DeviceOptions = DeviceName::Options;

// In the order of Kind.
constexpr std::array<std::string_view, 5> kind_prefixes{"",
                                                        "dpdk:", "af_packet:", "af_xdp:", "memif:"};

struct NumberOption {
    std::string_view name;
    std::optional<unsigned> DeviceOptions::*field;
    unsigned least, most;
};
constexpr std::array number_options{
    NumberOption{"queues", &DeviceOptions::queues, 1, 1024},
    NumberOption{"descriptors", &DeviceOptions::descriptors, 32, 16384},
    NumberOption{"buffers", &DeviceOptions::buffers, 1024, 1 << 24},
    NumberOption{"mtu", &DeviceOptions::mtu, 68, 16128},
    NumberOption{"nap", &DeviceOptions::nap_us, 0, 10'000}};

// In the order of Kind. At an option that it does not know, the memif driver forgets all the others
// too, and connects to its default socket.
constexpr std::array<std::string_view, 5> driver_options{"", "", " qdisc_bypass ",
                                                         " busy_budget force_copy xdp_prog ",
                                                         " role id secret mac bsize zero-copy "};

void take_option(DeviceName& device, std::string_view option) {
    const size_t equals = option.find('=');
    if (equals == 0 || equals == std::string_view::npos) {
        throw std::runtime_error(fmt::format("expected +NAME=VALUE, not '+{}'", option));
    }
    const std::string_view name = option.substr(0, equals);
    const std::string_view value = option.substr(equals + 1);
    DeviceOptions& options = device.options;
    if (const auto* known = std::ranges::find(number_options, name, &NumberOption::name);
        known != number_options.end()) {
        const auto number = options.*known->field = parse_digits<unsigned>(value);
        if (number && *number >= known->least && *number <= known->most) return;
        throw std::runtime_error(
            fmt::format("{} must be from {} to {}", name, known->least, known->most));
    }
    if (name == "coalesce" || name == "offloads") {
        (name == "coalesce" ? options.coalesce : options.offloads) = value == "true";
        if (value == "true" || value == "false") return;
        throw std::runtime_error(fmt::format("{} must be true or false", name));
    }
    if (device.port_number()) {
        throw std::runtime_error(fmt::format(
            "Pawl has no option '{}': give a numbered port's driver its options after --dpdk",
            name));
    }
    const std::string_view allowed = driver_options[static_cast<size_t>(device.kind)];
    if (!allowed.empty() && allowed.find(fmt::format(" {} ", name)) == std::string_view::npos) {
        throw std::runtime_error(fmt::format(
            "it has no option '{}'. It has:{}queues descriptors buffers mtu nap coalesce "
            "offloads",
            name, allowed));
    }
    if (device.kind == DeviceName::Kind::memif && name == "role" && value != "server" &&
        value != "client") {
        throw std::runtime_error("role must be server or client");
    }
    options.for_driver += fmt::format(",{}", option);
}

void take_target_and_options(DeviceName& device, std::string_view text) {
    if (text.find_first_of(std::string_view(", \t\r\n[]\0", 8)) != std::string_view::npos) {
        throw std::runtime_error(
            "it cannot hold a comma, a space or a bracket: options follow a +");
    }
    size_t end = text.find('+');
    device.target = text.substr(0, end);
    if (device.target.empty()) throw std::runtime_error("a name must follow the colon");
    while (end != std::string_view::npos) {
        text.remove_prefix(end + 1);
        end = text.find('+');
        take_option(device, text.substr(0, end));
    }
    if (!device.interface().empty() && device.options.mtu) {
        throw std::runtime_error(
            fmt::format("its MTU is that of {0}: run `ip link set {0} mtu {1}` instead",
                        device.target, *device.options.mtu));
    }
}

}  // namespace

DeviceName DeviceName::parse(std::string_view text) {
    for (size_t kind = 1; kind < kind_prefixes.size(); ++kind) {
        if (!text.starts_with(kind_prefixes[kind])) continue;
        DeviceName device{static_cast<Kind>(kind), {}, {}};
        try {
            take_target_and_options(device, text.substr(kind_prefixes[kind].size()));
        } catch (const std::runtime_error& problem) {
            throw std::runtime_error(fmt::format("device '{}': {}", text, problem.what()));
        }
        return device;
    }
    return {Kind::kernel, std::string(text), {}};
}

std::string DeviceName::interface() const {
    return kind == Kind::dpdk || kind == Kind::memif ? "" : target;
}

std::optional<unsigned> DeviceName::port_number() const {
    return kind == Kind::dpdk ? parse_digits<unsigned>(target) : std::nullopt;
}

bool DeviceName::is_pci_address() const {
    return kind == Kind::dpdk && target.find(':') != std::string::npos;
}

std::optional<std::string> DeviceName::driver_option(std::string_view name) const {
    const std::string key = fmt::format(",{}=", name);
    const size_t at = options.for_driver.rfind(key);
    if (at == std::string::npos) return std::nullopt;
    const std::string rest = options.for_driver.substr(at + key.size());
    return rest.substr(0, rest.find(','));
}

std::string DeviceName::to_string() const {
    return std::string(kind_prefixes[static_cast<size_t>(kind)]) + target;
}

}  // namespace pawl
