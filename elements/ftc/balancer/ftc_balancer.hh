#pragma once

#include <click/config.h>

#include "elements/ftc/ftc_element.hh"
#include "elements/ftc/ftc_fragments.hh"
#include "lib/balancer/balancer.hh"

CLICK_DECLS

/*
=c

FTCBalancer(SERVICE, BACKENDS [, I<keywords>])

=s ftc

spreads TCP and UDP flows over backends, and keeps each where it began

=d

Port 0 carries packets from clients, and port 1 packets from backends. It takes Ethernet frames, or
IP packets that have the network header annotation.

A new flow for SERVICE goes to an active backend, chosen by a consistent hash of the client's
address and port. Its packets get the backend's address and port as their destination, and its
replies get SERVICE as their source. So do fragments, in any order, and ICMP errors with the packet
that they quote. Other traffic passes unchanged. Ethernet addresses are left to a router further
on, such as FTCGateway.

  FTCBalancer(10.77.0.100:80, 10.79.0.20:8080 10.79.0.21:8080)

The flows and the list of backends are replicated, and their handlers read this node's copy. Once a
handler has changed that list, BACKENDS has no effect until C<reset>.

Keyword arguments are:

=over 8

=item SERVICE

The address and port that clients use: C<10.77.0.100:80> or C<[2001:db8::100]:80>.

=item BACKENDS

Up to 256 addresses and ports of the same version of IP, separated by spaces. Default is none.

=item PROTOCOL

C<tcp>, C<udp> or C<both>. Default is C<both>.

=item AFFINITY

Boolean. If true, the hash leaves out the port, and a client's flows go to one backend. Default is
false.

=item DIRECT

Boolean. Whether a packet from a backend's address and port passes when it belongs to no flow, as it
must if clients also reach backends directly or through another balancer. Default is false, so that
a late reply does not leave untranslated.

=item CAPACITY

The most flows. When it is reached, packets that would open another are dropped. Default is 2097152.

=item TCP_TIMEOUT, TCP_OPENING_TIMEOUT, TCP_CLOSED_TIMEOUT, UDP_TIMEOUT

Seconds for which a flow may be idle. Defaults are 7440, 240, 240 and 300.

=back

=h add write-only

Adds the backends named, or makes draining ones active again.

=h drain write-only

Gives the backends named no new flows.

=h remove write-only

Takes the backends named off the list. Their flows stay with them.

=h evict write-only

Removes the backends named, and forgets their flows. It is for a backend that has died.

=h reset write-only

Goes back to BACKENDS.

=h backends read-only

A line for each backend: its address and port; C<active>, C<draining> or C<removed>; and how many
flows it has, closed ones included until they time out. C<removed> lasts while flows remain.

=h flows read-only

The number of flows.

=h table, flow_list read-only

A line for each flow, up to 10,000: the protocol, the client, the backend and the state.

=h opened read-only

Flows that this node has given a backend.

=h no_backend, overflows, strays, malformed read-only

Packets that this node dropped: no backend was active; the table was full; a backend's packet or an
ICMP error belonged to no flow; a packet was malformed or source-routed.

=h fragments_held, fragments_expired, fragments_invalid, fragments_overflows read-only

As for FTCFirewall.

=a FTCFirewall, FTCGateway, FTCRegion
*/
class FTCBalancer final : public FTCElement {
  public:
    const char* class_name() const override { return "FTCBalancer"; }
    const char* port_count() const override { return "2/2"; }

    int configure(Vector<String>& conf, ErrorHandler* errh) override;
    void add_handlers() override;
    void report(pawl::Exposition& out) override;

  private:
    void report_state(pawl::Exposition& out, pawl::state::Store& state) override;
    using Balancer = pawl::balancer::Balancer;

    int process(Transaction& transaction, FTCPacket& packet) override;
    void upkeep(Upkeep& upkeep) override;

    static String read_backends(Element* element, void*);
    static String read_flows(Element* element, void*);
    static String read_table(Element* element, void*);
    template <Balancer::Change change>
    static int write_change(const String& text, Element* element, void*, ErrorHandler* errh);
    static int write_reset(const String&, Element* element, void*, ErrorHandler* errh);

    std::unique_ptr<Balancer> balancer_;
    FTCFragments<pawl::balancer::Translation> fragments_;
};

CLICK_ENDDECLS
