#pragma once

#include <click/config.h>

#include "elements/ftc/nat/ftc_rewriter.hh"

CLICK_DECLS

/*
=c
FTCIPRewriter(INPUTSPEC1, ..., INPUTSPECn [, I<keywords>])
=s ftc
rewrites the addresses and ports of TCP and UDP, with replicated sessions
=d
As IPRewriter. A packet that belongs to a session is rewritten by it. Any other is handled by its
input's specification:

  pattern SADDR SPORT DADDR DPORT FOUTPUT ROUTPUT
  pattern NAME FOUTPUT ROUTPUT
  keep FOUTPUT ROUTPUT
  pass OUTPUT
  drop, discard

C<pattern> begins a session, C<keep> begins one that changes nothing, and C<pass> sends the packet
on as it is. A dash keeps a field. SPORT may be a range L-H, which prefers the packet's own port,
L-H# for ports in sequence, or L-H? for random ones. Fragments may come in any order.

=item TCP_TIMEOUT, TCP_NODATA_TIMEOUT, TCP_DONE_TIMEOUT
Idle times of a connection that is established (24 hours), opening (5 minutes) or over (4 minutes).
=item UDP_TIMEOUT, UDP_STREAMING_TIMEOUT
Default is 5 minutes. The second applies after three packets that include a reply.
=item TCP_GUARANTEE, UDP_GUARANTEE, REAP_INTERVAL
No session is evicted, so a guarantee only raises a shorter timeout. Expiry is continuous.
=item MAPPING_CAPACITY, CAPACITY
Two names for the most sessions. Default is 1048576.
=item DST_ANNO
Whether to set the destination annotation. Default is true.
=item OTHERS
An output. Packets from input I<i> that are not TCP or UDP over IPv4 leave by OTHERS + I<i>.
=item OUTSIDE
0 or 1: which of two inputs faces the outside. It must say C<drop>, and the other
C<pattern ADDRESSES PORTS - - FOUTPUT ROUTPUT>. The element is then a NAT by RFC 4787 and 5382, with
endpoint-independent mapping and hairpinning. ADDRESSES may be FIRST-LAST or a network.
=item PORTS
With OUTSIDE: replaces the pattern's ports, for a pattern that is within a compound element.
=item FORWARD
With OUTSIDE: C<tcp|udp [ADDRESS:]PORT[-PORT] SERVER [PORT]>. May be repeated.
=item FILTERING
With OUTSIDE: C<address-and-port-dependent> (the default) or C<endpoint-independent>.

=h mappings read-only
A sorted line for each session. Every copy of the state gives the same text. Packets wait while it
is made.
=h flow_list read-only
Up to 10,000 of those lines, in no order.
=h tcp_table, udp_table read-only
Both directions of each session, in Click's layout.
=h size, table_size, nmappings, flows read-only
The number of sessions.
=h capacity read-only
MAPPING_CAPACITY.
=h drops_table_full, drops_no_port, mapping_failures read-only
Packets that could not begin a session, by reason, and their sum.
=h drops_unmapped, drops_invalid read-only
Packets with no session; malformed or misaddressed ones.
=h fragments_held, fragments_expired, fragments_invalid, fragments_overflows read-only
Fragments that waited, waited in vain, were refused, or met the limit of 32,768 datagrams or 4 MiB.
=h clear write-only
Ends every session. If the log fills first, it says so: write it again.
=a FTCICMPRewriter, FTCICMPPingRewriter, FTCIPRewriterPatterns, docs/nat.md
*/
class FTCIPRewriter : public FTCRewriter {
  public:
    const char* class_name() const override { return "FTCIPRewriter"; }
    int configure(Vector<String>& conf, ErrorHandler* errh) override;
    void add_handlers() override;

  private:
    bool translates(uint8_t protocol) const override {
        return protocol == pawl::IpView::tcp || protocol == pawl::IpView::udp;
    }
};

CLICK_ENDDECLS
