#include <click/config.h>

#include "elements/common/dpdk_port.hh"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <stdexcept>

namespace pawl {
namespace {

std::map<std::string, std::weak_ptr<DpdkPort>>& ports_by_name() {
    static std::map<std::string, std::weak_ptr<DpdkPort>> ports;
    return ports;
}

}  // namespace

std::shared_ptr<DpdkPort> DpdkPort::named(const DeviceName& name) {
    // One memif socket can serve several ports.
    const std::string key = name.to_string() + " " + name.driver_option("id").value_or("0");
    std::weak_ptr<DpdkPort>& known = ports_by_name()[key];
    std::shared_ptr<DpdkPort> port = known.lock();
    if (!port) known = port = make_dpdk_port(name);

    const DeviceName::Options none;
    if (name.options == none || name.options == port->name_.options) return port;
    if (port->name_.options != none || port->receive_queues() > 0) {
        throw std::runtime_error(
            fmt::format("{} is named with two sets of options: give the same ones or give them "
                        "once, and restart to change them",
                        name.to_string()));
    }
    port->name_.options = name.options;
    return port;
}

std::vector<std::shared_ptr<DpdkPort>> DpdkPort::all() {
    std::vector<std::shared_ptr<DpdkPort>> ports;
    for (const auto& [key, known] : ports_by_name()) {
        if (auto port = known.lock()) ports.push_back(std::move(port));
    }
    return ports;
}

unsigned DpdkPort::claim_receive_queue(const void* pipeline, std::optional<unsigned> index) {
    // Click sets up a new pipeline while the one that it replaces still holds the port.
    if (std::exchange(claiming_pipeline_, pipeline) != pipeline) is_claimed_.clear();
    const unsigned queue =
        index.value_or(std::ranges::find(is_claimed_, false) - is_claimed_.begin());
    if (queue >= is_claimed_.size()) is_claimed_.resize(queue + 1);
    if (is_claimed_[queue]) {
        throw std::runtime_error(fmt::format(
            "another element reads queue {} of {}: use one, and a Tee", queue, name_.to_string()));
    }
    is_claimed_[queue] = true;
    wishes_.receive_queues = std::max(wishes_.receive_queues, queue + 1);
    return queue;
}

void DpdkPort::release_receive_queues(const void* pipeline) {
    if (claiming_pipeline_ == pipeline) is_claimed_.clear();
}

}  // namespace pawl
