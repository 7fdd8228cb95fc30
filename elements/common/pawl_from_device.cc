#include <click/config.h>

#include "elements/common/pawl_from_device.hh"

#include <cerrno>
#include <click/args.hh>
#include <click/error.hh>
#include <click/router.hh>
#include <exception>
#include <tuple>

#include "elements/common/coalesced_packets.hh"
#include "elements/common/device_arg.hh"
#include "elements/common/element_messages.hh"
#include "elements/common/offload_anno.hh"
#include "elements/common/pawl_args.hh"

CLICK_DECLS

using pawl::FrameBuffer;
using pawl::PacketSocket;

namespace {

// Frames up to this long are copied, into the 2 KiB buffers that every host keeps a pool of.
constexpr size_t max_copied_length = 2048 - FrameBuffer::headroom;

void recycle_buffer(unsigned char* buffer, size_t, void*) {
    FrameBuffer::recycle(buffer);
}

void claim_addresses(PacketSocket& socket, const EtherAddressOwner& owner) {
    if (!owner.uses_device_address()) socket.receive_unicast(owner.owned_ether_address());
    for (const auto& group : owner.multicast_ether_addresses()) socket.receive_multicast(group);
}

void claim_addresses(pawl::DpdkPort& port, const EtherAddressOwner& owner) {
    if (!owner.uses_device_address()) port.receive_address(owner.owned_ether_address());
    for (const auto& group : owner.multicast_ether_addresses()) port.receive_address(group);
}

Packet::PacketType addressee_of(const Packet* packet, const pawl::MacAddress& own) {
    const unsigned char* destination = packet->data();
    const auto is = [&](const pawl::MacAddress& address) {
        return std::memcmp(destination, address.data(), address.size()) == 0;
    };
    if (packet->length() < own.size() || is(own)) return Packet::HOST;
    if ((destination[0] & 1) == 0) return Packet::OTHERHOST;
    return is({0xff, 0xff, 0xff, 0xff, 0xff, 0xff}) ? Packet::BROADCAST : Packet::MULTICAST;
}

}  // namespace

int PawlFromDevice::configure(Vector<String>& conf, ErrorHandler* errh) {
    Element* claim = nullptr;
    if (Args(conf, this, errh)
            .read_mp("DEVNAME", DeviceArg(), device_)
            .read("PROMISC", promiscuous_)
            .read("BURST", burst_)
            .read("CLAIM", claim)
            .complete() < 0) {
        return -1;
    }
    if (burst_ < 1 || burst_ > max_burst) {
        return errh->error("BURST must be from 1 to %d", max_burst);
    }
    if (claim) {
        claimant_ = static_cast<EtherAddressOwner*>(claim->cast("EtherAddressOwner"));
        if (!claimant_) return errh->error("CLAIM: %p{element} has no Ethernet address", claim);
    }
    if (device_.is_kernel()) return 0;
    return reporting_failure(errh, [this] {
        port_ = pawl::DpdkPort::named(device_);
        port_->wishes().offloads = true;
        port_->claim_receive_queue(router(), 0);
    });
}

void PawlFromDevice::add_handlers() {
    count_.expose(this, "count");
    byte_count_.expose(this, "byte_count");
    gso_count_.expose(this, "gso_count");
    drops_.expose(this, "drops");
    copies_.expose(this, "copies");
    link_downs_.expose(this, "link_downs");
    add_read_handler("kernel_drops", read_kernel_drops, 0);
    add_metrics_handlers(this);
}

void PawlFromDevice::report(pawl::Exposition& out) {
    count_kernel_drops();
    const auto add = [&](const char* metric, const char* help, const pawl::HandlerCounter& count) {
        out.counter(metric, help, count.value(), {{"device", device_.to_string()}});
    };
    add("device_received_frames", "Frames read from the device.", count_);
    add("device_received_bytes", "Bytes in the frames read.", byte_count_);
    add("device_received_gso_frames", "Frames read that stand for several packets.", gso_count_);
    add("device_receive_drops", "Frames read and dropped as unusable.", drops_);
    add("device_kernel_drops", "Frames that were lost before they were read.", kernel_drops_);
    add("device_link_downs", "Times that the interface went down.", link_downs_);
}

int PawlFromDevice::initialize(ErrorHandler* errh) {
    if (reporting_failure(errh, [this] { port_ ? open_port() : open_socket(); }) < 0) {
        socket_.reset();
        return -1;
    }
    return socket_ ? add_select(socket_->fd(), SELECT_READ) : 0;
}

void PawlFromDevice::open_socket() {
    for (int slot = 0; slot < burst_; ++slot) {
        if (!refill(slot)) throw std::runtime_error("out of memory");
    }
    socket_.emplace(
        pawl::NetInterface::find(device_.target),
        PacketSocket::Options{.protocol = PacketSocket::every_protocol, .offloads = true});
    if (promiscuous_ || (claimant_ && claimant_->is_promiscuous())) {
        socket_->receive_promiscuously();
    }
    if (claimant_) claim_addresses(*socket_, *claimant_);
}

void PawlFromDevice::open_port() {
    port_->start();
    port_address_ = port_->facts().address;
    if (promiscuous_ || (claimant_ && claimant_->is_promiscuous())) port_->receive_promiscuously();
    if (claimant_) claim_addresses(*port_, *claimant_);
    coalesces_ =
        port_->name().options.coalesce.value_or(claimant_ && claimant_->gains_from_coalescing());
    for (unsigned queue = 0; queue < port_->receive_queues(); ++queue) {
        if (queue > 0) port_->claim_receive_queue(router(), queue);
        Task& task =
            pollers_.emplace_back(this, *port_, [this, queue] { return read_queue(queue); }).task();
        if (queue > 0) task.move_thread((task.home_thread_id() + queue) % click_max_cpu_ids());
    }
}

void PawlFromDevice::cleanup(CleanupStage) {
    if (socket_) remove_select(socket_->fd(), SELECT_READ);
    socket_.reset();
    pollers_.clear();
    if (port_) port_->release_receive_queues(router());
    port_.reset();
}

bool PawlFromDevice::read_queue(unsigned queue) {
    PacketList packets;
    const auto moved = port_->receive(queue, burst_, packets);
    drops_.add(moved.dropped);
    copies_.add(moved.copied);
    if (packets.empty()) return false;
    if (coalesces_) gso_count_.add(coalesce(packets));

    const Timestamp now = Timestamp::now();
    size_t bytes = 0;
    for (Packet* packet = packets.front(); packet != nullptr; packet = packet->next()) {
        packet->set_timestamp_anno(now);
        packet->set_packet_type_anno(addressee_of(packet, port_address_));
        bytes += packet->length();
    }
    count_.add(packets.size());
    byte_count_.add(bytes);
    emit(0, packets);
    return true;
}

void PawlFromDevice::count_kernel_drops() {
    if (socket_) kernel_drops_.add(socket_->take_kernel_drops());
    if (!port_) return;
    const uint64_t missed = port_->statistics().missed;
    kernel_drops_.add(missed - missed_by_port_.exchange(missed));
}

// One burst a call: if more is waiting, the host calls again after its timers have had their turn.
void PawlFromDevice::selected(int, int) {
    const auto [received, error] = socket_->receive(std::span(slots_).first(burst_));
    if (error == ENETDOWN) link_downs_.add(1);
    if (error == EINVAL) drops_.add(1);

    const Timestamp now = Timestamp::now();
    PacketList packets;
    size_t bytes = 0;
    size_t segmented = 0;
    for (size_t slot = 0; slot < received; ++slot) {
        Packet* packet = take_packet(slot);
        if (!packet) continue;
        packet->set_timestamp_anno(now);
        bytes += packet->length();
        segmented += slots_[slot].offload.segmentation != pawl::Offload::Segmentation::none;
        packets.append(packet);
    }
    count_.add(packets.size());
    byte_count_.add(bytes);
    gso_count_.add(segmented);
    drops_.add(received - packets.size());
    emit(0, packets);
}

// Gives the slot a fresh buffer.
bool PawlFromDevice::refill(size_t slot) {
    FrameBuffer::Pointer fresh = FrameBuffer::take();
    if (!fresh) return false;
    slots_[slot].buffer = std::span(fresh.get(), FrameBuffer::size)
                              .subspan(FrameBuffer::headroom - PacketSocket::vlan_tag_length);
    buffers_[slot] = std::move(fresh);
    return true;
}

// Returns the slot's frame, or null to drop it. Either way the slot is ready for another.
Packet* PawlFromDevice::take_packet(size_t slot) {
    const PacketSocket::Incoming& in = slots_[slot];
    if (in.cut_length > 0) return nullptr;
    Packet* packet = in.frame.size() <= max_copied_length
                         ? Packet::make(FrameBuffer::headroom, in.frame.data(), in.frame.size(), 0)
                         : hand_over_buffer(slot);
    if (!packet) return nullptr;
    packet->set_mac_header(packet->data());
    packet->set_packet_type_anno(static_cast<Packet::PacketType>(in.packet_type));
    set_offload_anno(packet, in.offload);
    return packet;
}

Packet* PawlFromDevice::hand_over_buffer(size_t slot) {
    FrameBuffer::Pointer full = std::move(buffers_[slot]);
    if (!refill(slot)) {
        buffers_[slot] = std::move(full);
        return nullptr;
    }
    // The packet spans the whole buffer, so that buffer_length() tells what keeping it costs.
    const std::span<uint8_t> frame = slots_[slot].frame;
    const auto headroom = static_cast<int>(frame.data() - full.get());
    const auto tailroom = static_cast<int>(FrameBuffer::size - headroom - frame.size());
    Packet* packet =
        Packet::make(frame.data(), frame.size(), recycle_buffer, nullptr, headroom, tailroom);
    if (packet) std::ignore = full.release();
    return packet;
}

String PawlFromDevice::read_kernel_drops(Element* element, void*) {
    auto* self = static_cast<PawlFromDevice*>(element);
    self->count_kernel_drops();
    return self->kernel_drops_.unparse();
}

CLICK_ENDDECLS
EXPORT_ELEMENT(PawlFromDevice)
