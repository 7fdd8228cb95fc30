#include "driver/stock/framing.hh"

#include "driver/stock/support/headers.hh"

namespace pawl::stock {

int Strip::configure(Vector<String>& conf, ErrorHandler* errh) {
    return Args(conf, this, errh).read_mp("LENGTH", length_).complete();
}

Routed Strip::route(Packet* packet) const {
    packet->pull(length_);
    return {packet};
}

int Unstrip::configure(Vector<String>& conf, ErrorHandler* errh) {
    return Args(conf, this, errh).read_mp("LENGTH", length_).complete();
}

int EtherEncap::configure(Vector<String>& conf, ErrorHandler* errh) {
    return Args(conf, this, errh)
        .read_mp("ETHERTYPE", type_)
        .read_mp("SRC", source_)
        .read_mp("DST", destination_)
        .complete();
}

void EtherEncap::add_handlers() {
    expose_setting("ethertype", type_);
    expose_setting("src", source_);
    expose_setting("dst", destination_);
}

Routed EtherEncap::route(Packet* packet) const {
    WritablePacket* frame = packet->push_mac_header(ETH_HLEN);
    if (frame) write_ether_header(frame->data(), destination_, source_, type_);
    return {frame};
}

EXPORT_ELEMENT(Strip)
EXPORT_ELEMENT(Unstrip)
EXPORT_ELEMENT(EtherEncap)

}  // namespace pawl::stock
