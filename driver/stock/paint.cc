#include "driver/stock/paint.hh"

#include "driver/stock/plumbing.hh"
#include "driver/stock/support/parsers.hh"

namespace pawl::stock {
namespace {

constexpr uint8_t every_output = 255;

}  // namespace

int Paint::configure(Vector<String>& conf, ErrorHandler* errh) {
    return Args(conf, this, errh)
        .read_mp("COLOR", color_)
        .read_p("ANNO", AnnotationArg(1), annotation_)
        .complete();
}

Routed Paint::route(Packet* packet) const {
    packet->set_anno_u8(annotation_, color_);
    return {packet};
}

int PaintSwitch::configure(Vector<String>& conf, ErrorHandler* errh) {
    return Args(conf, this, errh).read_p("ANNO", AnnotationArg(1), annotation_).complete();
}

void PaintSwitch::push_batch(int port, PacketBatch* batch) {
    FOR_EACH_PACKET(batch, packet) {
        if (packet->anno_u8(annotation_) != every_output) continue;
        // One at a time, or the copies would overtake the packets before them.
        Element::push_batch(port, batch);  // NOLINT(bugprone-parent-virtual-call)
        return;
    }
    PacketElement::push_batch(port, batch);
}

Routed PaintSwitch::route(Packet* packet) const {
    const uint8_t color = packet->anno_u8(annotation_);
    if (color != every_output) return {packet, color};
    push_to_all(*this, PacketBatch::make_from_packet(packet));
    return {};
}

EXPORT_ELEMENT(Paint)
EXPORT_ELEMENT(PaintSwitch)

}  // namespace pawl::stock
