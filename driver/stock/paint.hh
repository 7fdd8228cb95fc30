#pragma once

#include <click/packet_anno.hh>

#include "driver/stock/support/packet_element.hh"

namespace pawl::stock {

/*
=c
Paint(COLOR [, ANNO])
=s paint
marks packets with a number from 0 to 255
=d
ANNO is the one-byte annotation that holds it (default PAINT).
=h color read/write
*/
class Paint : public PacketElement<Paint> {
  public:
    const char* class_name() const override { return "Paint"; }
    int configure(Vector<String>& conf, ErrorHandler* errh) override;
    void add_handlers() override { expose_setting("color", color_); }
    Routed route(Packet* packet) const;

  private:
    int annotation_ = PAINT_ANNO_OFFSET;
    uint8_t color_ = 0;
};

/*
=c
PaintSwitch([ANNO])
=s paint
sends each packet to the output that its color names
=d
Color 255 goes to every output. A packet whose color names no output is dropped.
*/
class PaintSwitch : public PacketElement<PaintSwitch> {
  public:
    const char* class_name() const override { return "PaintSwitch"; }
    const char* port_count() const override { return "1/-"; }
    const char* processing() const override { return PUSH; }
    int configure(Vector<String>& conf, ErrorHandler* errh) override;

    void push_batch(int port, PacketBatch* batch) override;
    Routed route(Packet* packet) const;

  private:
    int annotation_ = PAINT_ANNO_OFFSET;
};

}  // namespace pawl::stock
