#pragma once

#include <click/config.h>

#include <atomic>
#include <click/task.hh>
#include <click/timer.hh>
#include <mutex>

#include "elements/common/batch_element.hh"
#include "elements/common/ether_address_owner.hh"
#include "elements/common/metric_source.hh"
#include "lib/base/metrics.hh"
#include "lib/ftc/shape.hh"
#include "lib/net/gateway.hh"
#include "lib/net/stations.hh"

CLICK_DECLS

class FTCNode;

/*
=c

FTCGateway([NODE, SIDE,] I<keywords> ADDRESS, GATEWAY, ROUTE, PROXY, MAC, MTU, BUMP)

=s pawl

joins a chain to a link, as a router or as a bump in the wire

=d

Stands between a link's device elements and an FTCEdge. Input 0 takes the link's frames, and output
0 gives those that are to cross the chain. Input 1 takes packets from the chain, and output 1 gives
frames for the link. Any thread may push to it.

NODE is the FTCNode, and SIDE is C<inside> or C<outside>. The element is silent unless this node
holds that edge. With neither, it always serves, as in a pipeline that is not replicated.

It is one interface of an IPv4 router, whose addresses belong to the chain and outlive its nodes.
It answers ARP and ping, and finds the next hop of each packet from the chain. Those may lack an
Ethernet header, if they have a network header annotation. It announces itself on taking over, and
then every second.

A router's checks are made as a packet enters: its header must be sound, its TTL is lowered, and if
it is longer than MTU it is fragmented or refused. So an ICMP error quotes only what the sender
sent, and tells nothing of any middlebox. At most 1000 are sent a second. A packet that has crossed
the chain and finds no route or no neighbour is dropped without an error.

=over 8

=item ADDRESS

The chain's address on this link, with the prefix length. No host may have it.

=item GATEWAY

The default route's next hop. The default, 0.0.0.0, means none.

=item ROUTE

"NETWORK/LENGTH NEXT_HOP". May be repeated. The longest match wins.

=item PROXY

Addresses and prefixes that belong to middleboxes, separated by spaces: a NAT's public addresses, or
a balancer's. The element answers ARP for them, and their packets enter the chain, pings too.
ADDRESS may be among them.

=item MAC

The chain's Ethernet address on this link. By default it is made from ADDRESS.

=item MTU

The longest IP packet that may enter here: at most the FTCNode's MTU, and the other link's.
Default is 1500.

=item BUMP

Boolean. If true, the chain is a bump in the wire: frames of any type cross unchanged, the keywords
above have no effect, and PawlFromDevice's CLAIM makes the device promiscuous. So that the link's
switch follows a recovery, the element announces each station beyond the chain with a reverse ARP
request, when it first sees it and then every 5 s. Spares listen, and repeat the announcements on
taking over. Default is false.

=back

=h serving read-only

Whether this node holds the edge.

=h mac read-only

The chain's Ethernet address.

=h counters read-only

Lines of a name and a number. Each name is a handler too.

C<invalid> packets have a bad header, offload or address. C<expired> ones ran out of TTL, C<too_big>
ones forbade fragmenting, and C<fragmented> ones allowed it. C<errors_withheld> counts those for
which an ICMP error was due and not sent. C<unroutable> and C<unresolved> packets had no route, or a
next hop that did not answer. C<conflicts> counts announcements by another node or host.

In a bump in the wire, C<stations> is how many are known, of at most 1024. C<station_overflows>
counts the frames of further ones, which cross all the same.

=e

  gateway :: FTCGateway(ha, outside, ADDRESS 10.79.0.1/24, PROXY 10.79.0.100);
  PawlFromDevice(eth1, CLAIM gateway) -> gateway -> FTCEdge(ha, outside)
      -> [1] gateway [1] -> PawlToDevice(eth1);

=a FTCEdge, FTCNode, PawlFromDevice
*/
class FTCGateway final : public PawlElement, public EtherAddressOwner, public MetricSource {
  public:
    const char* class_name() const override { return "FTCGateway"; }
    const char* port_count() const override { return "2/2"; }
    const char* flow_code() const override { return "xy/xy"; }
    void* cast(const char* type) override;

    int configure(Vector<String>& conf, ErrorHandler* errh) override;
    void add_handlers() override;
    void report(pawl::Exposition& out) override;
    int initialize(ErrorHandler* errh) override;

    void push_packets(int port, PacketList& packets) override;
    bool run_task(Task*) override;

    std::array<uint8_t, 6> owned_ether_address() const override { return mac_; }
    bool is_promiscuous() const override { return stations_.has_value(); }

  private:
    enum Port : uint8_t { inward, outward };

    int configure_side(const String& side, ErrorHandler* errh);
    bool is_serving() const;
    pawl::Time deadline() const;
    void with_state(PacketList& to_link, auto work);

    void route_in(PacketList& packets, PacketList& to_chain, PacketList& to_link);
    void attend(Packet* packet, PacketList& to_chain, PacketList& to_link);
    void route_out(PacketList& packets, PacketList& to_link);
    void bridge_in(PacketList& packets, PacketList& to_chain, PacketList& to_link);
    void bridge_out(PacketList& packets, PacketList& to_link);

    pawl::Metrics metrics();
    static String read_counters(Element* element, void*);

    FTCNode* node_ = nullptr;
    pawl::ftc::Side side_ = pawl::ftc::Side::inside;
    pawl::MacAddress mac_{};

    std::mutex mutex_;  // Never held while a packet is pushed.
    // One or the other.
    std::optional<pawl::Gateway> gateway_;
    std::optional<pawl::FarStations> stations_;
    pawl::Time wake_at_ = pawl::never;

    Task task_{this};
    Timer timer_{&task_};
    std::atomic<uint64_t> invalid_ = 0;
};

CLICK_ENDDECLS
