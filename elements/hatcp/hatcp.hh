#pragma once

#include <click/config.h>

#if HAVE_BATCH && !defined(PAWL_DRIVER)
#include <click/bitvector.hh>
#endif
#include <deque>
#include <mutex>

#include "elements/common/batch_element.hh"
#include "elements/common/metric_source.hh"
#include "elements/common/role_hook.hh"
#include "elements/hatcp/hatcp_lane.hh"
#include "elements/hatcp/hatcp_settings.hh"
#include "lib/acceltcp/totals.hh"
#include "lib/cluster/member.hh"
#include "lib/hatcp/node.hh"

CLICK_DECLS

/*
=c

HATCP(DEV, VIP, [I<keywords> SYNC, PEER, KEYFILE, PRIORITY, GATEWAY, ...])

=s pawl

a TCP stack whose connections survive the death of its machine

=d

Terminates TCP on a virtual address, in lockstep with up to three other nodes. Function elements
such as TCPProxy name this element and listen on its ports. It takes and emits Ethernet frames, and
answers ARP, neighbour discovery and ping itself. Give PawlFromDevice C<CLAIM> with this element's
name, so that the interface lets in the frames for the virtual MAC and the IPv6 groups.

Any thread may push to it. Each shard emits on its own thread, so with several, the elements
downstream must be safe for that, as PawlToDevice is.

These may differ between the nodes:

=over 8

=item DEV

The interface that the frames use. It supplies the MTU and this node's own MAC.

=item VLAN

1 to 4094: send and accept only frames with this 802.1Q tag. Default 0, which is untagged.

=item MAC

C<virtual> (the default) is one MAC that moves with the primary. With C<own>, each node uses DEV's,
and a routing rule keeps the host's kernel away from the virtual addresses. That needs
CAP_NET_ADMIN.

=item PROBE

Boolean. Ask whether the virtual address is in use before serving it from an empty start. Turn it
off on a network that answers ARP for every address. Default true.

=item HOOK, HOOK_TIMEOUT

The path of a program to run as C<HOOK ROLE EPOCH ADDRESS...> when the role or the epoch changes,
and the time after which it is killed. Default 30s. A run that fails is logged and tried again.
A primary runs it only while it is serving. Traffic never waits for it.

=item SYNC, PEER

Address and UDP port of this node, and those of one to three others, separated by spaces. Shard I<n>
uses the port I<n> above. Without both, the node runs unprotected.

=item UNICAST

Boolean. Send the data link's heartbeats to each peer's MAC, instead of broadcasting them. Default
false.

=item SNOOP

Boolean. As a replica, keep the clients' frames that the switch mirrors or floods to this node, and
at a takeover use those that the primary missed. It makes DEV promiscuous. Default false.

=item KEYFILE

A file of 64 hex digits, with the same key on all nodes. Required with SYNC.

=item PRIORITY

0 to 65535. Of several empty nodes, the highest starts as the primary, and a switchover prefers it.
It never displaces a live primary. Default 100.

=item HEARTBEAT, TIMEOUT

The time between heartbeats, and the silence that counts as death. Defaults 20ms, and four
heartbeats. TIMEOUT must be at least three heartbeats. All nodes use the shortest HEARTBEAT.

=item SEAL

Boolean. Encrypt the mirrored frames too, instead of only checksumming them. Default false.

=back

These must be the same on all nodes:

=over 8

=item WITNESS

Address and UDP port of an HATCPWitness, which must then grant each epoch. Default none.

=item STRICT

Boolean. Stop serving while no replica is in sync. With more than one PEER it needs a WITNESS.
Default false.

=item SHARDS

1 to 64, or C<auto> for as many as the driver has threads. Default 1. The first runs on the
element's home thread, and the others on the threads after it, in turn. MEMORY, MAX_CONNECTIONS and
BACKLOG are divided among them.

=item VIP

The virtual address, with its network's prefix length: IPv4, IPv6, or one of each, separated by a
space. The host must not have it too.

=item GATEWAY

The router for other networks, for each family. It is on VIP's network or link-local, unless VIP is
a /32 or a /128. Default 0.0.0.0, which is none.

=item SOURCES

Further virtual addresses, separated by spaces, for outgoing connections. Each has 64,512 ports for
each backend. A family that has none uses its VIP.

=item MTU

Default DEV's. At least 576, or 1280 with IPv6.

=item GSO

Boolean. Emit frames of up to 64 KiB with unfinished checksums, which only PawlToDevice can send.
Default true.

=item CONGESTION

C<cubic> (the default) or C<newreno>.

=item TIMESTAMPS, SACK

Booleans. Default true.

=item RCVBUF, SNDBUF

The most bytes that one connection buffers each way. Default 4194304.

=item MEMORY

Past this many bytes in all buffers together, each shrinks to 16 KiB. Default 1073741824.

=item MAX_CONNECTIONS

Past this, SYNs are dropped. A proxied session has two connections. Default 1048576.

=item BACKLOG

Past this many unfinished handshakes, SYNs are answered with cookies. Default 4096.

=item KEEPALIVE

Silence before five probes, 15 seconds apart, end a connection. 0 is never. Default 300s.

=back

These make the node one of a cluster, in which all nodes serve and replicate each other. All but
REBALANCE must be the same on all nodes. A cluster runs on one thread, and takes no PEER, PRIORITY,
SNOOP, HOOK or MAC C<own>. MEMORY, MAX_CONNECTIONS and BACKLOG are for the whole cluster.

=over 8

=item CLUSTER

The SYNC of each of 1 to 8 nodes, this one's included, in the same order on all. With I<n> nodes,
each also uses the I<n> ports above that one.

=item LACP

Boolean. The nodes' links are one bond of the switch, and they negotiate as one partner. Otherwise
one node takes all frames from the switch, and passes them on. Default true.

=item REPLICAS

1 to 3: how many other nodes hold each connection. Default 1.

=item REBALANCE

Boolean. While this node has the most sessions, migrate some to the one with the fewest. Default
false.

=back

=h role read-only

C<primary>, C<replica> (only once it is in sync) or C<joining>.

=h protected read-only

Whether the connections would survive the loss of any one node.

=h degraded read-only

Whether it is the primary, and not protected.

=h serving read-only

Whether this node answers for the virtual address. A primary does not while its data link is down,
while it waits for the witness, or in strict mode without a replica.

=h epoch read-only

Rises with each takeover and switchover, and each time that the primary loses a replica.

=h peers read/write

The list of PEER. A change lasts until this node stops.

=h switchover read/write

Write C<[snapshot] [ADDRESS:PORT]> on the primary to hand over, to that peer or else to the best.
With C<snapshot> it may be one with another configuration or behaviour version. Reads C<idle>,
C<running>, C<done> or C<failed: WHY>.

In a cluster, write C<[snapshot]> to hand over every group and go on standby, and C<end> to take
groups again.

=h migrate read/write

In a cluster, write C<NODE [all | COUNT | ADDRESS:PORT]> to move sessions to the node with that
SYNC: all, so many, or the one with that client. Reads the last migration's C<state>, and how many
sessions have C<moved>, were C<unmovable> or were C<refused>, in JSON.

=h rebalance read/write

In a cluster, REBALANCE.

=h lacp read-only

In a cluster: C<distributing> while the port is in the bond. Otherwise C<off>, C<no carrier>,
C<no partner>, C<individual>, C<held>, C<negotiating> or C<collecting>.

=h groups read-only

In a cluster, each group's leader, epoch, protection and sessions, in JSON.

=h members read-only

In a cluster, each node's state and load, in JSON.

=h connection_list read-only

A page of connections in JSON, as C<connections> and C<next>. The parameter is the last page's
C<next>, which is null at the end.

=h connections read-only

TCP connections, less those in TIME_WAIT.

=h sessions read-only

Sessions of the functions: one for each client, and others such as health checks.

=h states read-only

The number of connections in each TCP state, one state a line.

=h status read-only

The role, the peers' states and every counter, in JSON. The counters follow. They are summed over
the shards. Those of TCP are replicated, and so count from the start of the group.

=h metrics read-only

The same for Prometheus.

=h takeovers, switchovers read-only

Takeovers by this node, and handovers from it or to it.

=h demotions, replicas_lost read-only

Times that this node found itself left out, and replicas that it dropped.

=h joins, joins_failed, divergences read-only

Joins, and times that this replica's state differed.

=h entries read-only

Log entries executed.

=h sync_rejected read-only

Sync messages that were damaged, or made with another key or format.

=h sync_retransmits read-only

Log datagrams sent again.

=h frames_forwarded read-only

Frames passed on to the successor after a switchover.

=h frames_snooped read-only

Snooped frames that a takeover or a switchover used.

=h hook_runs, hook_failures read-only

Runs of the role hook.

=h malformed_frames, bad_checksums, fragments_dropped read-only

Frames dropped as unusable.

=h ignored_frames, other_vlan_frames read-only

Frames for another address, protocol or VLAN.

=h accepted, connects, bytes_received, bytes_sent read-only

Traffic.

=h retransmits, fast_recoveries, tail_loss_probes, timeouts read-only

Loss recovery.

=h zero_window_probes, keep_alive_probes, path_mtu_reductions read-only

Probes, and smaller paths.

=h challenge_acks, paws_rejected read-only

Segments that did not fit their connection.

=h resets_sent, resets_received, timed_out read-only

Connections that ended badly.

=h beyond_log read-only

Connections that a stale replica reset.

=h routing_loops read-only

SYNs of a transparent proxy that a router sent back to it.

=h sessions_failed read-only

Sessions whose function threw an exception.

=h connection_limit_drops read-only

SYNs dropped at MAX_CONNECTIONS.

=h cookies_sent, cookies_accepted read-only

SYN cookies, past BACKLOG.

=h time_wait_overflows read-only

Connections that skipped TIME_WAIT, whose table was full.

=h buffer_drops read-only

Segments dropped at MEMORY, or at the limit on holes in one stream.

=h ports_exhausted, unroutable read-only

Connections that found no free port, and frames that found no route or neighbour.

=h backlog_drops, snoop_drops, input_drops read-only

Frames dropped at the limits on held output, on snooped frames, and on those that wait for a shard's
thread. docs/hatcp.md has the limits.

=h frames_passed read-only

In a cluster: frames passed to the node that leads their group.

=h frames_detoured, stragglers_forwarded read-only

In a cluster: frames that followed a session which had moved.

=h pass_drops read-only

In a cluster: frames for a group with no leader, or with 64 MiB waiting for it.

=h sessions_departed, sessions_arrived read-only

In a cluster: migrations from and to this node's groups.

=h sessions_returned, sessions_unmovable read-only

In a cluster: sessions that the other node refused, and that could not leave.

=h letters_dropped read-only

In a cluster: messages between groups that were unreadable, or found no room.

=h rebalances read-only

In a cluster: migrations that rebalancing began.

=h lacp_received, lacp_sent, lacp_rejected, lacp_markers, lacp_timeouts read-only

In a cluster: LACP's frames, and the times that the switch fell silent.

=a TCPProxy, HATCPWitness, PawlFromDevice, PawlToDevice, PawlMetrics
*/
class HATCP final : public PawlElement, public MetricSource, private pawl::hatcp::Host {
  public:
    const char* class_name() const override { return "HATCP"; }
    const char* port_count() const override { return PORTS_1_1; }
    const char* flow_code() const override { return "x/y"; }
    void* cast(const char* type) override;

    // Before the functions, which register while they are configured.
    int configure_phase() const override { return CONFIGURE_PHASE_DEFAULT - 1; }
    int configure(Vector<String>& conf, ErrorHandler* errh) override;
    void add_handlers() override;
    int initialize(ErrorHandler* errh) override;
    void cleanup(CleanupStage stage) override;

    void push_packets(int port, PacketList& packets) override;
    void selected(int fd, int mask) override;
    bool run_task(Task* task) override;
    void report(pawl::Exposition& out) override;
#if HAVE_BATCH && !defined(PAWL_DRIVER)
    // FastClick gives the elements downstream a queue or a state for each thread that is named
    // here.
    bool get_spawning_threads(Bitvector& threads, bool, int) override {
        for (unsigned lane = 0; lane < settings_.shards(); ++lane) threads[thread_of(lane)] = true;
        return false;
    }
#endif

    // For function elements, which know their service by its port.
    bool configured() const {
        return configured_;
    }
    const pawl::InterfaceConfig& interface() const {
        return settings_.shard.interface;
    }
    // The most that this node leads at once.
    unsigned shards() const {
        return settings_.is_cluster() ? settings_.cluster.members.size() : settings_.shards();
    }
    int add_service(pawl::hatcp::Service service, ErrorHandler* errh);
    // Replaces an added service at the start, for one that needs what --check must not read.
    void complete_service(uint16_t port, std::function<pawl::hatcp::Service()> make) {
        completions_[port] = std::move(make);
    }
    // Visits the function of each shard that has a state, while that shard waits. In a cluster,
    // those of the groups that this node leads.
    void each_function(uint16_t port,
                       const std::function<void(const pawl::hatcp::Function&)>& visit) const;
    // The sum of those functions' counters().
    template <class Kind>
    pawl::Metrics counters_of(uint16_t port) const {
        typename Kind::Counters sum;
        each_function(port, [&](const pawl::hatcp::Function& function) {
            pawl::add_counters(sum, static_cast<const Kind&>(function).counters());
        });
        return pawl::values_of(sum);
    }
    // The first shard's, or null while it has no state. Only for the element's home thread.
    const pawl::hatcp::Function* function(uint16_t port) const;
    // The command reaches the function of every shard.
    int submit(uint16_t port, std::string command, ErrorHandler* errh);
    // While configuring: who gets the questions of a port's function. It is called on the lane's
    // thread, and must neither block nor call this element.
    using Asker = std::function<void(unsigned lane, const pawl::hatcp::Question&)>;
    void on_question(uint16_t port, Asker asker) {
        askers_[port] = std::move(asker);
    }
    // A command for that lane's function. Only a primary has a use for it.
    void answer(uint16_t port, unsigned lane, std::string command);
    // For functions that watch the machines. Returns how many of them the group can be told.
    size_t set_host_addresses(std::vector<pawl::IpAddress> addresses);

    // For AccelTCP. The kernel path is made at the start, and may be null.
    const HATCPSettings& settings() const {
        return settings_;
    }
    const HATCPNetwork& network() const {
        return network_;
    }
    using KernelPathMaker = std::function<std::shared_ptr<pawl::acceltcp::KernelPath>()>;
    // False if another element has.
    bool accelerate(const pawl::acceltcp::Limits& limits, uint32_t max_rules, KernelPathMaker make);
    void set_offloads(uint16_t port, const pawl::acceltcp::Offloads& offloads) {
        settings_.shard.services[service_index(port)].offloads = offloads;
    }
    pawl::acceltcp::Totals offload_totals() const;

    // For FTTCP, whose lane takes the place of the shards. Only a node with `replicas` has a peer
    // join.
    using LaneMaker = decltype(pawl::hatcp::NodeConfig::make_lane);
    int replace_shards(LaneMaker make, unsigned replicas, ErrorHandler* errh);
    void set_promiscuous() {
        network_.set_promiscuous();
    }
    // Lets that lane work. Only for the element's home thread.
    void run_first_lane() {
        if (is_running()) run_lane(lanes_.front());
    }
    // Calls `use` while that lane waits, unless there is none now.
    void while_lane_waits(const std::function<void()>& use) const {
        const std::lock_guard lock(control_mutex_);
        if (node_) use();
    }

  private:
    void send_frame(unsigned lane, pawl::Frame frame) override;
    void send_sync(unsigned lane, const pawl::Endpoint& to, pawl::Bytes datagrams,
                   size_t datagram_size) override;
    void wake(unsigned lane) override {
        lanes_[lane].wake();
    }
    void log(std::string_view message) override;
    bool has_carrier() override {
        return network_.has_carrier();
    }
    void reclaim_address() override {
        hook_.repeat();
    }
    void ask(unsigned lane, uint16_t service, const pawl::hatcp::Question& question) override;
    pawl::acceltcp::KernelPath* kernel_path() override {
        return kernel_path_.get();
    }

    void start();
    uint16_t service_index(uint16_t port) const;
    int thread_of(unsigned lane) const;
    std::unique_lock<std::mutex> lock_for(const HATCPLane& lane) const;
    HATCPLane& worker_for(HATCPLane& lane);
    void run_lane(HATCPLane& lane);
    void notify_hook();
    bool is_running() const {
        return node_ || member_;
    }
    // Calls `use` with whichever of the two there is.
    void with_node(auto use) {
        if (node_) use(*node_);
        if (member_) use(*member_);
    }

    // In hatcp_handlers.cc.
    void add_pair_handlers();
    pawl::Metrics own_counters() const;
    String read_node(auto read) const;
    static String read_status(Element* element, void*);
    static int read_connections(int, String& text, Element* element, const Handler*,
                                ErrorHandler* errh);
    static int write_peers(const String& text, Element* element, void*, ErrorHandler* errh);
    static int write_switchover(const String& text, Element* element, void*, ErrorHandler* errh);

    // In hatcp_cluster.cc.
    void add_cluster_handlers();
    void leave_bond();
    int steer(const std::function<std::string(pawl::cluster::Member&)>& change, ErrorHandler* errh);
    static int write_migrate(const String& text, Element* element, void*, ErrorHandler* errh);
    static int write_rebalance(const String& text, Element* element, void*, ErrorHandler* errh);
    static int write_standby(const String& text, Element* element, void*, ErrorHandler* errh);

    HATCPNetwork network_;
    RoleHook hook_;
    HATCPSettings settings_;
    bool configured_ = false;
    std::map<uint16_t, std::function<pawl::hatcp::Service()>> completions_;
    std::map<uint16_t, Asker> askers_;
    KernelPathMaker make_kernel_path_;
    std::shared_ptr<pawl::acceltcp::KernelPath> kernel_path_;

    std::deque<HATCPLane> lanes_;
    pawl::HandlerCounter input_drops_;
    // Held for every call to the node, but those for a lane other than the first.
    mutable std::mutex control_mutex_;
    std::optional<pawl::hatcp::Node> node_;
    std::optional<pawl::cluster::Member> member_;  // In its place, with CLUSTER.
};

CLICK_ENDDECLS
