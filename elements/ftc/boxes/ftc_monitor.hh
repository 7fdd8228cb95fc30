#pragma once

#include <click/config.h>

#include "elements/ftc/boxes/counting_element.hh"
#include "lib/middlebox/flow_meter.hh"

CLICK_DECLS

/*
=c

FTCMonitor([SHARING, I<keywords> PER_FLOW, CAPACITY, TIMEOUT])

=s pawl

counts packets and bytes, in total and by flow

=d

Passes every packet from input N to output N, and counts it. Input 1, for replies, is optional. In
an FTCRegion the counts are replicated, so they include every packet that has left the chain. A
packet's write has 30 bytes. PER_FLOW adds 51 for IPv4, and 75 for IPv6.

=over 8

=item SHARING

How many threads share one variable of the totals. Default 1: each thread has its own. The totals
stay right when a node is replaced by one with another number of threads.

=item PER_FLOW

Boolean. Also count each direction of each IPv4 and IPv6 flow. Default false.

=item CAPACITY

The most flows of each IP version. Packets of further flows pass, and count only in the totals and
in C<untracked>. Default 1048576.

=item TIMEOUT

A flow is forgotten after this time without a packet. Default 60s.

=back

=h count read-only

=h byte_count read-only

=h variables read-only

How many variables the totals are kept in.

=h reset write-only

Sets the totals to zero. Also called C<reset_counts>.

=h flows read-only

The number of flows.

=h top_flows, flow_list read-only

The 100 flows with the most bytes, one a line: protocol, source, destination, packets, bytes.

=h untracked read-only

Packets on this node whose flow found no room.

=e

  region :: FTCRegion(ha, 1);
  region [0, 1] => FTCMonitor(PER_FLOW true, TIMEOUT 5min) [0, 1] => region;

=a FTCCounter, FTCRegion
*/
class FTCMonitor final : public CountingElement {
  public:
    const char* class_name() const override { return "FTCMonitor"; }

    int configure(Vector<String>& conf, ErrorHandler* errh) override;
    void add_handlers() override;
    void report(pawl::Exposition& out) override;

  private:
    void report_state(pawl::Exposition& out, pawl::state::Store& state) override;
    int process(Transaction& transaction, FTCPacket& packet) override;
    void upkeep(Upkeep& upkeep) override;

    static String read_flows(Element* element, void*);
    static String read_top_flows(Element* element, void*);

    std::optional<pawl::middlebox::FlowMeter> flows_;
    std::atomic<uint64_t> untracked_ = 0;
};

CLICK_ENDDECLS
