#pragma once

#include <click/config.h>

#include <click/task.hh>
#include <click/timer.hh>

#include "elements/common/batch_element.hh"
#include "elements/common/doorbell.hh"
#include "elements/common/ether_address_owner.hh"
#include "elements/common/file_descriptor.hh"
#include "elements/common/metric_source.hh"
#include "elements/ftc/control/control_server.hh"
#include "elements/ftc/ftc_node_settings.hh"
#include "elements/ftc/ring_packet.hh"
#include "elements/ftc/state_host.hh"

CLICK_DECLS

class FTCEdge;
class FTCRegion;

/*
=c

FTCNode(DEV, CONTROL, KEYFILE [, I<keywords> FAILURES, MIDDLEBOXES, MTU, CHAIN, ETHER])

=s ftc

one machine of a fault-tolerant chain of middleboxes

=d

Runs one middlebox of a chain, and keeps copies of the state of the FAILURES middleboxes before it.
Its input and output are the ring: Ethernet frames from and to the other nodes. The middleboxes
are in FTCRegion elements, and traffic enters and leaves by FTCEdge elements. Any thread may push
to any of them.

A node starts as an empty spare. C<pawlctl chain> gives it a position.

Keyword arguments are:

=over 8

=item DEV

The ring's interface. Its MTU must be at least MTU + 128.

=item CONTROL

An address of this host, and a TCP port. Other nodes and C<pawlctl chain> connect to it.

=item KEYFILE

A file of 64 hex digits, the same on every node.

=item FAILURES

Integer from 0 to 4. How many nodes may die at once. A chain with no more middleboxes than that
needs further nodes, which only replicate. Default is 1.

=item MIDDLEBOXES

Integer from 1 to 8. The chain's length. Default is one more than the highest position that an
FTCRegion names.

=item MTU

Integer from 1280 to 9000. The MTU of the chain's edges. Default is 1500.

=item CHAIN

A name that keeps apart chains with the same key. Default is C<chain>.

=item ETHER

This node's Ethernet address on the ring, for PawlFromDevice's CLAIM. Default is that of DEV.

=back

=h role read-only

C<primary> while it runs a middlebox, C<replica> while it only replicates, and otherwise C<joining>.

=h state read-only

C<spare>, C<fenced>, C<fetching>, C<ready> or C<running>.

=h protected read-only

Whether the whole ring is answering, and FAILURES is above 0.

=h degraded read-only

Whether it is neither a spare nor protected.

=h position read-only

From 0. Empty for a spare.

=h epoch read-only

The latest epoch that it has been fenced for.

=h logs read-only

Logs that are not yet known to be safe.

=h digests read-only

A line for each copy of a middlebox's state: its position, a digest and the number of records.
It reads all the state, and so delays packets.

=h status read-only

All but the digests, and every counter, as JSON. The counters follow.

=h admitted read-only

Packets that entered at this node's edges.

=h transactions, wounds read-only

Transactions committed, and those that gave way to an older one and ran again.

=h logs_written, logs_replicated read-only

Logs of this node's middlebox, and of others.

=h logs_held read-only

Logs that had to wait for an earlier one.

=h logs_refused read-only

Duplicates, and logs too far ahead.

=h requests, logs_resent read-only

Requests for lost logs, and logs sent in answer to the next node's.

=h logs_discarded read-only

Logs that a recovery took back, since they or what they depend on had not reached every survivor.

=h propagating read-only

Frames sent for their trailer alone.

=h idle_drops read-only

Packets that came while this node was not running, or not serving that edge.

=h forged_drops read-only

Ring frames that came in at an edge.

=h foreign_drops read-only

Frames on the ring's link that were not ring frames from a neighbour.

=h damaged_drops read-only

Ring frames with a wrong tag, version or layout.

=h stale_drops read-only

Ring frames of another epoch.

=h too_long_drops read-only

Packets beyond MTU.

=h table_full_drops read-only

Packets whose transaction found a table full.

=h log_full_drops read-only

Packets whose transaction found 8,192 logs still on their way, or that an edge refused because the
ring was congested.

=h error_drops read-only

Packets whose transaction threw, or wrote more than 128 KiB.

=h control_sessions read-only

Control connections admitted.

=h control_wrong_keys read-only

Handshakes with another key, or replayed.

=h control_wrong_chains read-only

Handshakes with another name.

=h control_malformed read-only

Other protocols and versions, and oversized messages.

=h control_bad_messages read-only

Control frames that were damaged, replayed or out of order.

=h control_timeouts, control_evictions read-only

Control connections closed at the limits in docs/chain-control.md.

=h control_refusals read-only

Requests refused.

=h fetch_failures read-only

Sources of state given up.

=h bytes_fetched read-only

State received.

=a FTCRegion, FTCEdge, FTCGateway, FTCSpread
*/
class FTCNode final : public PawlElement, public EtherAddressOwner, public MetricSource {
  public:
    // Edges and regions come first, and attach themselves. The middleboxes come after both.
    static constexpr int attach_phase = CONFIGURE_PHASE_DEFAULT - 2;

    const char* class_name() const override { return "FTCNode"; }
    const char* port_count() const override { return PORTS_1_1; }
    void* cast(const char* type) override;

    int configure_phase() const override { return attach_phase + 1; }
    int configure(Vector<String>& conf, ErrorHandler* errh) override;
    void add_handlers() override;
    void report(pawl::Exposition& out) override;
    int initialize(ErrorHandler* errh) override;
    void cleanup(CleanupStage) override;

    void push_packets(int port, PacketList& frames) override;
    void selected(int fd, int mask) override;
    bool run_task(Task*) override;
    std::array<uint8_t, 6> owned_ether_address() const override { return settings_.ether(); }

    // Each returns false if its place is taken. A region with no position gets those left over.
    bool attach(FTCEdge& edge, pawl::ftc::Side side);
    bool attach(FTCRegion& region, std::optional<unsigned> position);

    // For FTCEdge. The packets are plain, and have their IP headers marked.
    void admit(pawl::ftc::Side side, PacketList& packets);
    // For FTCRegion, as StateHost.
    std::shared_ptr<pawl::state::Store> store_of(const FTCRegion& region);
    bool do_upkeep(const FTCRegion& region, const pawl::StateHost::Chore& chore);

    // Whether this node is taking packets from that side. Any thread may ask.
    bool serves(pawl::ftc::Side side) const;
    // Called on this element's thread. Register before the pipeline runs.
    void on_serving_change(std::function<void()> listener);
    // Has the node look at its state soon. Any thread may call it, even one that is not the host's.
    void wake();

  private:
    struct alignas(64) Scratch {
        std::vector<Departure> departures;
    };

    int assign_positions(ErrorHandler* errh);
    uint8_t positions_of(const FTCRegion* region) const;
    void start();
    void run_batch(PacketList& packets, auto check_in);
    void send_on(pawl::ftc::Worker& worker, std::vector<Departure>& departures, RingOutput& ring);
    void schedule_if_due(pawl::Time now);
    unsigned served_sides(pawl::Time now) const;
    pawl::Metrics control_counters() const;

    FTCNodeSettings settings_;
    std::array<FTCEdge*, 2> edges_{};
    std::array<FTCRegion*, pawl::ftc::max_middleboxes> regions_{};
    FTCRegion* any_region_ = nullptr;
    std::vector<std::function<void()>> listeners_;

    std::optional<pawl::ftc::Node> node_;
    std::vector<Scratch> scratch_;  // For each thread.
    std::optional<pawl::Doorbell> doorbell_;
    Task task_{this};
    Timer timer_{&task_};
    std::atomic<pawl::Time> timer_set_for_ = pawl::never;
    std::atomic<unsigned> announced_sides_ = 0;
    std::optional<pawl::ftc::control::Server> control_;  // Its threads use the members above.
};

CLICK_ENDDECLS
