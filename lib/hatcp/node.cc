#include "lib/hatcp/node.hh"

#include <fmt/core.h>

#include "lib/hatcp/admission.hh"

namespace pawl::hatcp {
namespace {

using channel::Envelope;
using channel::Link;
using Verdict = channel::Peer::Verdict;

constexpr Duration complaint_interval = 60s;
constexpr Duration sync_link_grace = 2s;

// A heartbeat frame starts with the virtual address, so that other groups can ignore it.
constexpr size_t group_label_size = 16;

}  // namespace

std::string_view to_string(Role role) {
    if (role == Role::primary) return "primary";
    return role == Role::replica ? "replica" : "joining";
}

Node::Node(const NodeConfig& config, const ShardConfig& shard, const Entropy& entropy, Host& host,
           Time now)
    : group_{config, shard, host,
             channel::Peer(config.key, shard.interface.address.address.bytes(), entropy.incarnation,
                           config.timeout, now)},
      seed_(entropy.seed),
      configuration_(shard.digest()),
      role_(std::in_place_type<Follower>, group_, 0, 0),
      claim_(group_.shard.interface, config.own_mac),
      next_heartbeat_(config.expects_peer ? now : never) {
    claim_.probe_from(now);
}

void Node::receive_frame(Frame frame, Time now) {
    const ParsedFrame parsed(frame.data.bytes());
    if (parsed.kind == ParsedFrame::Kind::heartbeat) {
        return receive_heartbeat_frame(parsed.network, now);
    }
    const bool admitted = admit(parsed, frame.offload, group_.shard.interface, group_.counters);
    if (auto* primary = std::get_if<Primary>(&role_)) {
        if (!admitted) return;
        primary->add_frame(std::move(frame.data), parsed.kind == ParsedFrame::Kind::tcp, now);
    } else if (parsed.kind == ParsedFrame::Kind::arp && claim_.conflicts(parsed.arp, now) &&
               now >= group_.peer.silent_at() + group_.config.timeout) {
        complain("another host answers for the virtual address, and is not our peer: waiting", now);
    }
}

void Node::receive_heartbeat_frame(Bytes payload, Time now) {
    const auto& label = group_.shard.interface.address.address.bytes();
    if (!group_.config.expects_peer || payload.size() < group_label_size ||
        !std::ranges::equal(payload.first(group_label_size), label)) {
        ++group_.counters.ignored_frames;
        return;
    }
    Slice datagram = Slice::copy_of(payload.subspan(group_label_size));
    receive(datagram.writable(), Link::data, now);
}

void Node::receive(MutableBytes datagram, Link link, Time now) {
    const auto [verdict, envelope, body] = group_.peer.open(datagram, link, now);
    if (verdict == Verdict::stale) return;
    if (verdict == Verdict::stranger) {
        greet_stranger_ = true;
        return;
    }
    if (verdict == Verdict::rejected || verdict == Verdict::wrong_version) {
        ++group_.counters.sync_rejected;
        return complain(verdict == Verdict::rejected
                            ? "dropped a sync message: it is damaged, or the peer has another key"
                            : "dropped a sync message: its format version is unknown",
                        now);
    }
    if (verdict == Verdict::new_peer) on_peer_restart(now);

    try {
        if (envelope.kind == Envelope::Kind::heartbeat) {
            on_status(Reader(body).read<Status>(), now);
        } else if (auto* primary = std::get_if<Primary>(&role_)) {
            if (envelope.kind == Envelope::Kind::ack) primary->on_ack(envelope, body, now);
        } else if (envelope.kind == Envelope::Kind::log) {
            std::get<Follower>(role_).on_log(envelope, body);
        }
    } catch (const DecodeError&) {
        ++group_.counters.sync_rejected;
    }
}

void Node::on_peer_restart(Time now) {
    group_.status_changed = true;
    peer_status_.reset();
    last_linked_ = now;
    if (auto* primary = std::get_if<Primary>(&role_)) return primary->on_peer_restart(now);
    auto& follower = std::get<Follower>(role_);
    follower.poll(now);
    if (follower.in_sync()) return take_over("the primary has restarted", now);
    wait_empty(0, 0);
    claim_.probe_from(now);
}

void Node::on_status(const Status& peer, Time now) {
    const bool was_rival = peer_status_ && peer_status_->role == Role::primary;
    peer_status_ = peer;
    if (const std::string_view problem = mismatch(peer); !problem.empty()) {
        complain(fmt::format("cannot replicate with the peer, which has another {}", problem), now);
    }
    const bool linked = peer.hears_sync && group_.peer.heard_lately(Link::sync, now);
    if (linked) last_linked_ = now;
    if (now - last_linked_ > sync_link_grace) {
        complain("the peer is alive, but the sync link does not reach it: check SYNC and PEER",
                 now);
    }
    auto* primary = std::get_if<Primary>(&role_);
    if (primary == nullptr) return follow(peer, now);
    if (peer.role == Role::primary) {
        // It may be drawing traffic that it can only reset, so it hears from us at once.
        if (!was_rival) group_.status_changed = true;
        return meet_rival(peer, now);
    }
    if (was_rival) claim_.announce(now);  // Its last frames may have drawn the address away.
    primary->on_status(peer, linked && mismatch(peer).empty(), now);
}

void Node::follow(const Status& peer, Time now) {
    const auto& follower = std::get<Follower>(role_);
    if (peer.role != Role::primary) {
        // Of two empty nodes, only one starts.
        if (peer.role == Role::replica || !outranks(peer)) {
            claim_.probe_from(now + group_.config.timeout);
        }
        return;
    }
    const bool saving_snapshot = peer.stream != 0 && !follower.has_read(peer.stream);
    claim_.probe_from(now + (saving_snapshot ? join_patience : group_.config.timeout));
    if (peer.stream == follower.stream() && peer.epoch == follower.epoch()) return;
    if (follower.in_sync()) {
        ++group_.counters.demotions;
        group_.host.log("the primary has gone on without this replica, which will join again");
    }
    wait_empty(peer.stream, peer.epoch);
}

// Two primaries have met, after a pause or a partition.
void Node::meet_rival(const Status& peer, Time now) {
    if (outranks(peer)) return claim_.announce(now);
    ++group_.counters.demotions;
    group_.host.log(fmt::format("the peer is the primary in epoch {}: stepping down", peer.epoch));
    wait_empty(0, 0);
    follow(peer, now);
}

// Each term only grows while a node is primary. So however stale their views of each other, two
// primaries never both step down.
bool Node::outranks(const Status& peer) const {
    const Status self = status(Time());
    const auto rank = [](const Status& of, channel::Incarnation incarnation) {
        return std::tuple(of.role == Role::primary ? of.epoch : 0, of.settled, of.served,
                          of.priority, incarnation);
    };
    return rank(self, group_.peer.self()) > rank(peer, group_.peer.incarnation());
}

std::string_view Node::mismatch(const Status& peer) const {
    if (peer.behaviour != behaviour_version) return "behaviour version";
    return peer.configuration != configuration_ ? "configuration" : "";
}

bool Node::submit(Command command) {
    auto* primary = std::get_if<Primary>(&role_);
    if (primary != nullptr) primary->add_command(std::move(command));
    return primary != nullptr;
}

void Node::poll(Time now) {
    group_.peer.note_running(now);
    if (auto* follower = std::get_if<Follower>(&role_)) {
        follower->poll(now);
        if (!follower->in_sync()) {
            if (claim_.is_free(now)) start_empty(now);
        } else if (now >= group_.peer.silent_at()) {
            take_over("the primary is silent", now);
        }
    }
    if (role() != Role::replica) {
        for (Frame& frame : claim_.due(now)) group_.host.send_frame(std::move(frame));
    }
    if (auto* primary = std::get_if<Primary>(&role_)) primary->poll(now);

    if (!group_.config.expects_peer) return;
    if (std::exchange(greet_stranger_, false)) send_heartbeat(true, now);
    if (std::exchange(group_.status_changed, false) || now >= next_heartbeat_) {
        send_heartbeat(false, now);
        next_heartbeat_ = now + group_.config.heartbeat;
    }
}

Time Node::next_deadline() const {
    if (const auto* primary = std::get_if<Primary>(&role_)) {
        return std::min({next_heartbeat_, claim_.next_deadline(), primary->next_deadline()});
    }
    const bool in_sync = std::get<Follower>(role_).in_sync();
    return std::min(next_heartbeat_, in_sync ? group_.peer.silent_at() : claim_.next_deadline());
}

void Node::start_empty(Time now) {
    Secret::Key key{};
    store<uint64_t>(key, 0, seed_.hash(Secret::Use::random, {}, 2 * shards_started_));
    store<uint64_t>(key, 8, seed_.hash(Secret::Use::random, {}, 2 * shards_started_ + 1));
    ++shards_started_;
    // The first epoch, and not yet settled, so that it loses to any node that has been serving.
    role_.emplace<Primary>(group_,
                           std::make_unique<Shard>(group_.shard, Secret(key), Time(quiet_period)),
                           Time() - now, 1);
    claim_.announce(now);
    group_.status_changed = true;
    group_.host.log(
        group_.config.expects_peer
            ? "nobody serves the address: now the primary, unprotected until a replica joins"
            : "no peer is configured: now the primary, and unprotected");
}

void Node::take_over(std::string_view why, Time now) {
    auto& follower = std::get<Follower>(role_);
    auto shard = follower.take_shard();
    const Duration clock_offset = follower.clock_offset();
    const uint64_t epoch = follower.epoch() + 1;
    const size_t connections = shard->stack().open_count();
    role_.emplace<Primary>(group_, std::move(shard), clock_offset, epoch).add_takeover();
    claim_.announce(now);
    group_.status_changed = true;
    ++group_.counters.takeovers;
    group_.host.log(fmt::format("{}: took over {} connections, and running unprotected in epoch {}",
                                why, connections, epoch));
}

void Node::wait_empty(uint32_t stream, uint64_t epoch) {
    role_.emplace<Follower>(group_, stream, epoch);
    group_.status_changed = true;
}

Status Node::status(Time now) const {
    Status status{.configuration = configuration_,
                  .priority = group_.config.priority,
                  .hears_sync = group_.peer.heard_lately(Link::sync, now)};
    std::visit([&](const auto& role) { role.describe(status); }, role_);
    return status;
}

void Node::send_heartbeat(bool to_stranger, Time now) {
    Writer body;
    body(status(now));
    const Slice datagram =
        to_stranger ? group_.peer.greeting(body.bytes()) : group_.peer.heartbeat(body.bytes());
    group_.host.send_sync(datagram.bytes(), datagram.size());

    // The primary's come from the virtual MAC, which keeps the switches pointing at it.
    const InterfaceConfig& interface = group_.shard.interface;
    const MacAddress& source = role() == Role::primary ? interface.mac : group_.config.own_mac;
    Slice frame = Slice::allocate(EthernetHeader::size,
                                  EthernetHeader::size + group_label_size + datagram.size());
    EthernetHeader{broadcast_mac, source, EthernetHeader::Type::heartbeat}.write(frame.writable());
    frame.extend(interface.address.address.bytes());
    frame.extend(datagram.bytes());
    group_.host.send_frame({std::move(frame)});
}

// For troubles that recur with every heartbeat. The messages are a fixed set.
void Node::complain(std::string_view message, Time now) {
    const auto last = complaints_.find(message);
    if (last != complaints_.end() && now - last->second < complaint_interval) return;
    complaints_[std::string(message)] = now;
    group_.host.log(message);
}

bool Node::is_protected() const {
    const auto* primary = std::get_if<Primary>(&role_);
    return primary != nullptr ? primary->is_protected() : role() == Role::replica;
}

std::string Node::describe_peer(Time now) const {
    if (!group_.config.expects_peer) return "not configured";
    const bool on_sync = group_.peer.heard_lately(Link::sync, now);
    const bool on_data = group_.peer.heard_lately(Link::data, now);
    if (!peer_status_ || (!on_sync && !on_data)) return "silent";
    std::string text(to_string(peer_status_->role));
    if (!on_sync || !on_data)
        text += on_sync ? ", silent on the data link" : ", silent on the sync link";
    const std::string_view problem = mismatch(*peer_status_);
    return problem.empty() ? text : fmt::format("{}, with another {}", text, problem);
}

const Shard* Node::shard() const {
    const auto* primary = std::get_if<Primary>(&role_);
    return primary != nullptr ? &primary->shard() : std::get<Follower>(role_).shard();
}

}  // namespace pawl::hatcp
