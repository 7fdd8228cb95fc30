#pragma once

#include <array>

#include "lib/base/exposition.hh"

namespace pawl::hatcp {

inline constexpr auto counter_help = std::to_array<Exposition::Help>({
    {"takeovers", "Times that this node took over from a primary that was lost."},
    {"switchovers", "Planned handovers, from this node or to it."},
    {"demotions", "Times that this node stepped down for another primary."},
    {"joins", "Joins that brought a replica in sync."},
    {"joins_failed", "Joins that were given up."},
    {"replicas_lost", "Replicas that this node dropped as their primary."},
    {"divergences", "Times that this node's state differed from the primary's."},
    {"entries", "Log entries executed."},
    {"sync_rejected", "Sync messages that were damaged, or made with another key or format."},
    {"sync_retransmits", "Log datagrams sent again."},
    {"malformed_frames", "Frames whose headers made no sense."},
    {"bad_checksums", "Frames with a wrong checksum."},
    {"fragments_dropped", "IP fragments."},
    {"ignored_frames", "Frames for another address or protocol."},
    {"backlog_drops", "Frames dropped while too much waited for the replicas."},
    {"frames_forwarded", "Frames passed on to the successor after a switchover."},
    {"frames_snooped", "Snooped frames that a takeover or a switchover used."},
    {"snoop_drops", "Snooped frames for which there was no room."},

    {"accepted", "Connections accepted."},
    {"connects", "Connections opened to backends."},
    {"bytes_received", "Payload received."},
    {"bytes_sent", "Payload sent."},
    {"retransmits", "Segments sent again."},
    {"fast_recoveries", "Losses repaired without a timeout."},
    {"tail_loss_probes", "Tail-loss probes sent."},
    {"timeouts", "Retransmission timeouts."},
    {"zero_window_probes", "Probes of a closed window."},
    {"keep_alive_probes", "Probes of a silent connection."},
    {"challenge_acks", "Answers to segments that did not fit their connection."},
    {"paws_rejected", "Segments with an old timestamp."},
    {"path_mtu_reductions", "Times that an ICMP error lowered a connection's segment size."},
    {"cookies_sent", "SYN cookies sent."},
    {"cookies_accepted", "Connections accepted by a SYN cookie."},
    {"resets_sent", "Resets sent."},
    {"resets_received", "Resets received."},
    {"timed_out", "Connections whose peer stopped answering."},
    {"beyond_log", "Connections that a stale replica reset."},
    {"connection_limit_drops", "SYNs dropped at MAX_CONNECTIONS."},
    {"ports_exhausted", "Connections to a backend that found no free port."},
    {"time_wait_overflows", "Connections that skipped TIME_WAIT, as its table was full."},
    {"buffer_drops", "Segments for which a buffer had no room."},
    {"routing_loops", "SYNs of a transparent proxy that a router sent back to it."},
    {"unroutable", "Packets dropped for want of a neighbour or a route."},
    {"sessions_failed", "Sessions whose function threw an exception."},

    {"frames_passed", "Frames passed to the node that leads their group."},
    {"frames_detoured", "Frames that reached a group which their connection had left."},
    {"pass_drops", "Frames for a group that had no leader, or too long a queue."},
    {"rebalances", "Migrations that rebalancing began."},
    {"sessions_departed", "Sessions sent to another group."},
    {"sessions_arrived", "Sessions taken from another group."},
    {"sessions_returned", "Sessions that another group refused, and that go on here."},
    {"sessions_unmovable", "Sessions that a migration had to leave behind."},
    {"stragglers_forwarded", "Frames sent on behind a session that had just left."},
    {"letters_dropped", "Messages between groups that were unreadable, or found no room."},
    {"lacp_received", "LACP frames from the switch."},
    {"lacp_sent", "LACP frames sent."},
    {"lacp_rejected", "Slow-protocol frames that were damaged, looped, too many or of no use."},
    {"lacp_timeouts", "Times that the switch's LACP fell silent."},
    {"lacp_markers", "Marker frames answered."},

    {"input_drops", "Frames whose shard's queue was full."},
    {"other_vlan_frames", "Frames of another VLAN."},
    {"hook_runs", "Runs of the role hook."},
    {"hook_failures", "Runs of the role hook that failed or timed out."},
});

inline constexpr auto witness_counter_help = std::to_array<Exposition::Help>({
    {"grants", "Epochs granted."},
    {"refusals", "Pleas for an epoch that were refused."},
    {"rejected", "Datagrams that were damaged, or made with another key or format."},
    {"save_failures", "Epochs not granted because the state could not be saved."},
});

}  // namespace pawl::hatcp
