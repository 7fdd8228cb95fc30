#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace pawl {

// What DEV says: a Linux interface, or KIND:TARGET+OPTION=VALUE+... for a port that DPDK drives.
// Options follow a plus, because a comma would end the argument in a pipeline.
struct DeviceName {
    enum class Kind : uint8_t { kernel, dpdk, af_packet, af_xdp, memif };

    struct Options {
        std::optional<unsigned> queues, descriptors, buffers, mtu, nap_us;
        std::optional<bool> coalesce, offloads;
        std::string for_driver;  // The other options, each after a comma, as DPDK takes them.

        bool operator==(const Options&) const = default;
    };

    // Throws std::runtime_error, with a message meant for the user.
    static DeviceName parse(std::string_view text);

    bool is_kernel() const { return kind == Kind::kernel; }
    // The Linux interface that carries its frames, if there is one.
    std::string interface() const;
    // For a target of `dpdk:`, which is otherwise the name of a virtual device.
    std::optional<unsigned> port_number() const;
    bool is_pci_address() const;
    std::optional<std::string> driver_option(std::string_view name) const;
    // Without the options.
    std::string to_string() const;

    Kind kind = Kind::kernel;
    std::string target;
    Options options;
};

}  // namespace pawl
