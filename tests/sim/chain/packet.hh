#pragma once

#include <vector>

#include "lib/nat/flow.hh"
#include "tests/sim/chain/ledger.hh"

namespace pawl::sim::chain {

using Packet = std::vector<uint8_t>;

// The payload of every simulated packet, which is UDP over IPv4 in an Ethernet frame.
struct Payload {
    static constexpr size_t ip_offset = EthernetHeader::size;
    static constexpr size_t min_packet_size = 64;

    // Nothing if any byte of the packet has changed since write().
    static std::optional<Payload> read(Bytes packet);
    void write(Packet& packet) const;

    Ledger::Id last = 0;  // Its latest transaction.
    bool only_reads = false;
    bool has_turned = false;
};

Packet make_packet(const nat::Flow& flow, size_t size, const Payload& payload);
MacAddress destination_of(Bytes frame);
nat::Flow flow_of(Bytes packet);
void set_flow(Packet& packet, const nat::Flow& flow);

}  // namespace pawl::sim::chain
