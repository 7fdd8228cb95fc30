#include <click/config.h>

#include "elements/common/device.hh"

#include <fmt/core.h>

#include <system_error>

#include "elements/common/dpdk_port.hh"
#include "elements/common/offload_anno.hh"
#include "elements/common/packet_socket.hh"

namespace pawl {

Device::Device(const std::string& name) {
    const DeviceName parsed = DeviceName::parse(name);
    name_ = parsed.to_string();
    interface_ = parsed.interface();
    if (!parsed.is_kernel()) port_ = DpdkPort::named(parsed);
    if (parsed.is_kernel() || !interface_.empty()) {
        const auto found = NetInterface::find(interface_);
        ether_address_ = found.ether_address;
        mtu_ = found.mtu;
        carrier_.emplace(interface_);
    } else {
        const DpdkPort::Facts facts = port_->facts();
        ether_address_ = facts.address;
        mtu_ = facts.mtu;
    }
}

std::string Device::how_to_set_mtu(size_t mtu) const {
    return interface_.empty() ? fmt::format("add +mtu={} to its name", mtu)
                              : fmt::format("run `ip link set {} mtu {}`", interface_, mtu);
}

bool Device::has_carrier(Time now) {
    constexpr Duration interval = 5ms;
    if (now >= next_look_) {
        next_look_ = now + interval;
        has_carrier_ = carrier_ ? carrier_->has_carrier() : port_->has_carrier();
    }
    return has_carrier_;
}

void Device::send(const Frame& frame) const {
    int error = ENOMEM;
    if (!interface_.empty()) {
        const PacketSocket socket(NetInterface::find(interface_), {});
        const PacketSocket::Outgoing outgoing{frame.data.bytes(), frame.offload};
        error = socket.send({&outgoing, 1}).error;
    } else if (Packet* packet = Packet::make(frame.data.bytes().data(), frame.data.size())) {
        set_offload_anno(packet, frame.offload);
        PacketList packets;
        packets.append(packet);
        error = port_->send(0, packets).error;
    }
    if (error != 0) throw std::system_error(error, std::generic_category());
}

}  // namespace pawl
