#pragma once

#include <click/config.h>

#include "elements/ftc/ftc_element.hh"
#include "elements/ftc/ftc_fragments.hh"
#include "lib/firewall/firewall.hh"

CLICK_DECLS

/*
=c

FTCFirewall(RULE_1, ..., RULE_N [, I<keywords>])

=s ftc

filters IPv4 and IPv6 packets by rules, and by replicated connection state

=d

Port 0 carries packets from the inside, and port 1 packets from the outside. It takes Ethernet
frames, or IP packets that have the network header annotation, and changes none.

Each RULE is C<allow>, C<deny> or C<drop>, and a pattern as for IPFilter. Patterns may also have
IPv6 addresses and prefixes, C<ip4>, C<ip6> and C<icmp6>. A rule that starts with C<inbound> judges
packets from the outside; the others judge packets from the inside. The first rule that matches
decides, and a packet that matches none is dropped. Replies need no rule.

  FTCFirewall(allow src net 10.77.0.0/24, deny all,
              inbound allow dst host 10.77.0.5 and tcp dst port 22)

Fragments, in any order, share the fate of the first. Malformed and source-routed packets are
dropped whatever the rules say.

Keyword arguments are:

=over 8

=item STATEFUL

Boolean. If true, the rules judge a flow's first packet; the rest of the flow, its replies and ICMP
errors about it pass by state. If false, they judge every packet. Default is true if port 1 is
connected.

=item REPLIES

Boolean, for STATEFUL false. If true, a packet also passes if it looks like the answer to one that
the rules allow, whether or not that was sent. A TCP SYN or an ICMP request never does, but any UDP
packet may. Default is true.

=item MIDSTREAM

Boolean. Whether a TCP segment other than a SYN may open a flow, if the rules allow it. Default is
true.

=item DISCOVERY

Boolean. Whether ARP, neighbour discovery and multicast listener discovery pass without a rule.
Default is true.

=item NON_IP

Boolean. Whether other frames that are not IP pass. Default is false.

=item CAPACITY

The most flows. When it is reached, packets that would open another are dropped. Default is 2097152.

=item TCP_TIMEOUT, TCP_OPENING_TIMEOUT, TCP_CLOSED_TIMEOUT, UDP_TIMEOUT, ICMP_TIMEOUT

Seconds for which a flow may be idle. Defaults are 7440, 240, 240, 300 and 60.

=back

=h passed read-only

Packets that this node let through.

=h denied, malformed, source_routed, non_ip, overflows read-only

Packets that this node dropped, by reason. C<overflows> met a full table.

=h fragments_held, fragments_expired, fragments_invalid, fragments_overflows read-only

Fragments that came before their first; that waited in vain; that were tiny or overlapped the
first; and that met a limit.

=h rules read-only

A line for each rule: how many packets it decided on this node, and its text.

=h flows read-only

The number of flows.

=h table, flow_list read-only

A line for each flow, up to 10,000.

=h flush write-only

Forgets all flows, so that the rules judge them again. Write it on the node that runs the firewall.
With very many flows it may report a full log: write it again.

=a IPFilter, FTCRegion, FTCBalancer
*/
class FTCFirewall final : public FTCElement {
  public:
    const char* class_name() const override { return "FTCFirewall"; }

    int configure(Vector<String>& conf, ErrorHandler* errh) override;
    void add_handlers() override;
    void report(pawl::Exposition& out) override;

  private:
    void report_state(pawl::Exposition& out, pawl::state::Store& state) override;
    int process(Transaction& transaction, FTCPacket& packet) override;
    void upkeep(Upkeep& upkeep) override;

    bool admits(Transaction& transaction, FTCPacket& packet);
    int read_keywords(Vector<String>& conf, pawl::firewall::Settings& settings, ErrorHandler* errh);

    static String read_rules(Element* element, void*);
    static String read_flows(Element* element, void*);
    static String read_table(Element* element, void*);
    static int write_flush(const String&, Element* element, void*, ErrorHandler* errh);

    std::unique_ptr<pawl::firewall::Firewall> firewall_;
    FTCFragments<uint8_t> fragments_;  // That a datagram has a verdict is all there is to know.
    std::atomic<uint64_t> passed_ = 0;
};

CLICK_ENDDECLS
