#pragma once

#include <click/config.h>

#include "elements/common/batch_element.hh"
#include "elements/common/handler_counter.hh"
#include "elements/common/metric_source.hh"

CLICK_DECLS

/*
=c

PawlVLAN(ID)

=s ethernet

takes one VLAN off a link, and puts it on

=d

Input 0 takes a link's Ethernet frames. Those whose outer 802.1Q tag has ID, from 1 to 4094, lose
that tag and leave by output 0. The others leave unchanged by output 2, or are dropped if there is
none. Frames on input 1 get the tag, with priority 0, and leave by output 1.

Unlike Click's VLANEncap and VLANDecap, it keeps the offload annotation of PawlFromDevice right.
Any thread may push to it.

=h drops read-only

Frames dropped for being too short, for an unfinished checksum that starts in the Ethernet header,
or for lack of memory.

=e

  PawlFromDevice(eth0) -> vlan :: PawlVLAN(7) -> Counter -> [1] vlan [1] -> PawlToDevice(eth1);

=a PawlFromDevice, PawlToDevice, FTCGateway
*/
class PawlVLAN final : public PawlElement, public MetricSource {
  public:
    const char* class_name() const override { return "PawlVLAN"; }
    const char* port_count() const override { return "2/2-3"; }
    const char* flow_code() const override { return "xy/xyx"; }

    int configure(Vector<String>& conf, ErrorHandler* errh) override;
    void add_handlers() override;
    void report(pawl::Exposition& out) override;

    void push_packets(int port, PacketList& packets) override;

  private:
    enum Port : uint8_t { from_link, to_link, others };

    bool has_own_tag(const Packet* packet) const;
    Packet* add_tag(Packet* packet) const;
    static Packet* remove_tag(Packet* packet);

    uint16_t id_ = 0;
    pawl::HandlerCounter drops_;
};

CLICK_ENDDECLS
