#include <click/config.h>

#include <stdexcept>

#include "elements/common/dpdk_port.hh"

// Takes the place of its parent directory in a build without DPDK.

namespace pawl {
namespace {

std::runtime_error built_without_dpdk() {
    return std::runtime_error(
        "this Pawl was built without DPDK: install it (Debian: libdpdk-dev), and configure again");
}

}  // namespace

std::vector<cpu_set_t> start_dpdk(const std::vector<std::string>&) {
    throw built_without_dpdk();
}

std::shared_ptr<DpdkPort> make_dpdk_port(const DeviceName&) {
    throw built_without_dpdk();
}

}  // namespace pawl
