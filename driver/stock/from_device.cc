#include "driver/stock/from_device.hh"

#include <click/packet_anno.hh>
#include <net/ethernet.h>
#include <pcap/dlt.h>

#include <algorithm>
#include <stdexcept>

#include "driver/stock/support/link_type.hh"

namespace pawl::stock {

bool MethodArg::parse(const String& text, String& result, const ArgContext& context) {
    result = cp_unquote(text);
    if (result != "LINUX") context.error("only LINUX is supported");
    return result == "LINUX";
}

int FromDevice::configure(Vector<String>& conf, ErrorHandler* errh) {
    String method;
    bool sniffer = true;
    if (Args(conf, this, errh)
            .read_mp("DEVNAME", device_name_)
            .read_p("PROMISC", promiscuous_)
            .read_p("SNAPLEN", BoundedIntArg(ETH_HLEN, 65535), snap_length_)
            .read("SNIFFER", sniffer)
            .read("FORCE_IP", force_ip_)
            .read("METHOD", MethodArg(), method)
            .read("PROTOCOL", options_.protocol)
            .read("OUTBOUND", options_.outgoing)
            .read("HEADROOM", BoundedIntArg(0, 8190), headroom_)
            .read("BURST", BoundedIntArg(1, INT32_MAX), burst_)
            .read("TIMESTAMP", timestamp_)
            .complete() < 0) {
        return -1;
    }
    if (!sniffer) return errh->error("SNIFFER false is not supported");
    if (options_.protocol == 0) {
        options_.protocol = PacketSocket::every_protocol;
    } else if (options_.outgoing) {
        return errh->error("PROTOCOL is not supported together with OUTBOUND");
    }
    return 0;
}

void FromDevice::add_handlers() {
    expose_count(count_);
    on_read("encap", [] { return LinkTypeArg::unparse(DLT_EN10MB); });
    on_read("kernel_drops", [this] {
        if (socket_) kernel_drops_.add(socket_->take_kernel_drops());
        return kernel_drops_.unparse();
    });
}

int FromDevice::initialize(ErrorHandler* errh) {
    try {
        socket_.emplace(NetInterface::find(device_name_.str()), options_);
        if (promiscuous_) socket_->receive_promiscuously();
    } catch (const std::runtime_error& failure) {
        socket_.reset();
        return errh->error("%s", failure.what());
    }
    slots_.resize(std::min<size_t>(burst_, PacketSocket::max_batch));
    buffers_.resize(slots_.size() * snap_length_);
    for (size_t i = 0; i < slots_.size(); ++i) {
        slots_[i].buffer = std::span(buffers_).subspan(i * snap_length_, snap_length_);
    }
    return add_select(socket_->fd(), SELECT_READ);
}

void FromDevice::cleanup(CleanupStage /*stage*/) {
    if (socket_) remove_select(socket_->fd(), SELECT_READ);
}

Packet* FromDevice::make_packet(const PacketSocket::Incoming& slot, Timestamp now) const {
    Packet* packet = Packet::make(headroom_, slot.frame.data(), slot.frame.size(), 0);
    if (!packet) return nullptr;
    packet->set_mac_header(packet->data());
    packet->set_packet_type_anno(static_cast<Packet::PacketType>(slot.packet_type));
    packet->set_timestamp_anno(now);
    SET_EXTRA_LENGTH_ANNO(packet, slot.cut_length);
    return packet;
}

void FromDevice::selected(int /*fd*/, int /*mask*/) {
    const size_t received = socket()->receive(slots_).count;
    count_.add(received);
    const Timestamp now = timestamp_ ? Timestamp::now() : Timestamp();
    BatchBuilder packets;
    for (const PacketSocket::Incoming& slot : std::span(slots_).first(received)) {
        Packet* packet = make_packet(slot, now);
        if (!packet) continue;
        if (force_ip_ && !force_ip(packet, DLT_EN10MB)) {
            checked_output_push(1, packet);
        } else {
            packets.add(packet);
        }
    }
    if (packets.count() > 0) output_push_batch(0, packets.finish());
}

EXPORT_ELEMENT(FromDevice)

}  // namespace pawl::stock
