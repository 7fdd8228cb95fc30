#pragma once

#include <array>
#include <optional>

#include "driver/stock/support/headers.hh"
#include "driver/stock/support/packet_element.hh"

namespace pawl::stock {

/*
=c
CheckIPHeader([OFFSET, CHECKSUM, BADSRC, GOODDST, INTERFACES, VERBOSE, DETAILS])
=s ip
checks and marks the IPv4 header
=d
Checks the version, the lengths and (unless CHECKSUM is false) the checksum of the header at OFFSET.
A good packet gets its IP header and destination annotations, and loses any padding. A bad one
leaves by output 1, or is dropped; the first is reported, or every one if VERBOSE.

A packet from an address in BADSRC is bad too, unless it goes to one in GOODDST. INTERFACES, a list
of ADDRESS/PREFIX, sets both: the broadcast addresses and 0.0.0.0 are bad, and its own are good.
=h drops read-only
=h drop_details read-only
The drops for each reason. Only with DETAILS.
*/
class CheckIPHeader : public PacketElement<CheckIPHeader> {
  public:
    const char* class_name() const override { return "CheckIPHeader"; }
    const char* port_count() const override { return PORTS_1_1X2; }
    const char* processing() const override { return PROCESSING_A_AH; }
    int configure(Vector<String>& conf, ErrorHandler* errh) override;
    void add_handlers() override;
    Routed route(Packet* packet);

  private:
    enum Fault : uint8_t { tiny, version, header_length, length, checksum, source, fault_count };

    std::optional<Fault> find_fault(Bytes datagram) const;

    Vector<IPAddress> bad_sources_;
    Vector<IPAddress> good_destinations_;
    unsigned offset_ = 0;
    bool check_sum_ = true;
    bool verbose_ = false;
    bool details_ = false;
    Tally drops_;
    std::array<Tally, fault_count> drops_by_fault_;
};

}  // namespace pawl::stock
