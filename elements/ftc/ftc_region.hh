#pragma once

#include <vector>

#include "elements/common/batch_element.hh"
#include "elements/common/handler_counter.hh"
#include "elements/common/metric_source.hh"
#include "elements/ftc/ring_packet.hh"
#include "elements/ftc/state_host.hh"

CLICK_DECLS

class FTCNode;

/*
=c

FTCRegion(NODE [, POSITION, I<keywords> UNREPLICATED])

=s ftc

one middlebox of a fault-tolerant chain

=d

The elements between its outputs and its inputs are a protected region: the middlebox that NODE, an
FTCNode, runs when it has POSITION in the chain. Positions count from 0. A region with none serves
every position that has no region of its own.

Forward packets leave by output 0 and replies by output 1. A packet that comes back on input 0
goes on towards the outside, and on input 1 towards the inside. To let replies pass unseen, connect
output 1 to input 1.

All that a packet does in the region is one transaction. So the region may hold only elements that
push a packet on at once, and whose state is replicated, or that have none. An element known to
break that rule is an error, and one that Pawl does not know draws a warning.

Of a packet's annotations, only the IP header and the destination address reach the next region.

Keyword arguments are:

=over 8

=item UNREPLICATED

The names of elements, separated by spaces, that may stay although their state is not replicated.
They may see a packet twice, or one that is never released.

=back

=h stray_drops read-only

Packets dropped because they reached an input outside any transaction.

=e

  nat :: FTCRegion(ha, 2);
  nat [0, 1] => SimpleNAT(192.0.2.1) [0, 1] => nat;

=a FTCNode, FTCEdge
*/
class FTCRegion final : public PawlElement, public pawl::StateHost, public MetricSource {
  public:
    const char* class_name() const override { return "FTCRegion"; }
    const char* port_count() const override { return "2/2"; }
    const char* flow_code() const override { return "x/y"; }

    int configure_phase() const override;
    int configure(Vector<String>& conf, ErrorHandler* errh) override;
    void add_handlers() override;
    void report(pawl::Exposition& out) override;

    void push_packets(int port, PacketList& packets) override;

    // For FTCNode. Takes a packet through the region, and adds what comes out to `departures`.
    void visit(pawl::ftc::Worker& worker, Packet* arrival, pawl::ftc::Ticket& ticket,
               pawl::Time now, std::vector<Departure>& departures);

    std::shared_ptr<pawl::state::Store> store() override;
    bool do_upkeep(const Chore& chore) override;
    pawl::state::Transaction* open_transaction() override;

  private:
    struct alignas(64) Visit {
        pawl::state::Transaction* transaction = nullptr;
        std::array<PacketList, 2> results;  // By direction.
    };

    FTCNode* node_ = nullptr;
    std::vector<Visit> visits_;  // For each thread.
    pawl::HandlerCounter stray_drops_;
};

CLICK_ENDDECLS
