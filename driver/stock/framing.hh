#pragma once

#include "driver/stock/support/packet_element.hh"

namespace pawl::stock {

/*
=c
Strip(LENGTH)
=s basicmod
removes LENGTH bytes from the front of each packet
*/
class Strip : public PacketElement<Strip> {
  public:
    const char* class_name() const override { return "Strip"; }
    int configure(Vector<String>& conf, ErrorHandler* errh) override;
    Routed route(Packet* packet) const;

  private:
    uint32_t length_ = 0;
};

/*
=c
Unstrip(LENGTH)
=s basicmod
puts back LENGTH bytes that Strip removed
*/
class Unstrip : public PacketElement<Unstrip> {
  public:
    const char* class_name() const override { return "Unstrip"; }
    int configure(Vector<String>& conf, ErrorHandler* errh) override;
    Routed route(Packet* packet) const { return {packet->push(length_)}; }

  private:
    uint16_t length_ = 0;
};

/*
=c
EtherEncap(ETHERTYPE, SRC, DST)
=s ethernet
puts an Ethernet header before each packet
=h ethertype read/write
=h src read/write
=h dst read/write
*/
class EtherEncap : public PacketElement<EtherEncap> {
  public:
    const char* class_name() const override { return "EtherEncap"; }
    int configure(Vector<String>& conf, ErrorHandler* errh) override;
    void add_handlers() override;
    Routed route(Packet* packet) const;

  private:
    uint16_t type_ = 0;
    EtherAddress source_;
    EtherAddress destination_;
};

}  // namespace pawl::stock
