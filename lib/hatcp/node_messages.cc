#include <fmt/core.h>

#include "lib/hatcp/node.hh"
#include "lib/hatcp/steering.hh"

// What a node hears from its links, and the heartbeats and pleas that it sends.

namespace pawl::hatcp {
namespace {

using channel::Envelope;
using channel::Link;
using Verdict = channel::Roster::Verdict;

constexpr std::string_view unauthentic = "it is damaged, or the peer has another key";

// It starts with the virtual address, so that other groups can ignore it.
Frame heartbeat_frame(const EthernetHeader& header, Bytes group, Bytes datagram) {
    Slice frame = Slice::allocate(EthernetHeader::size,
                                  EthernetHeader::size + group.size() + datagram.size());
    header.write(frame.writable());
    frame.extend(group);
    frame.extend(datagram);
    return {std::move(frame)};
}

bool is_for_lanes(const std::optional<Envelope>& envelope) {
    return envelope && envelope->version == Envelope::current_version &&
           (envelope->kind == Envelope::Kind::log || envelope->kind == Envelope::Kind::ack);
}

}  // namespace

std::optional<unsigned> Node::lane_of(Bytes frame) const {
    return lanes() == 1 ? 0 : steer(ParsedFrame(frame), group_.shard.placement);
}

void Node::receive_frame(unsigned lane, Frame frame, Time now) {
    const ParsedFrame parsed(frame.data.bytes());
    if (lane == 0 && !group_.shard.clustered && receive_for_group(parsed, now)) return;
    const std::lock_guard lock(group_.lanes[lane]->mutex);
    group_.lanes[lane]->receive_frame(parsed, std::move(frame), now);
}

// Returns whether the lane has no use for it.
bool Node::receive_for_group(const ParsedFrame& frame, Time now) {
    if (frame.kind == ParsedFrame::Kind::heartbeat) {
        receive_heartbeat_frame(frame.network, now);
        return true;
    }
    if (frame.kind != ParsedFrame::Kind::arp) return false;
    group_.attention = true;
    if (group_.expects_peer() && group_.link.receive(frame.arp, now)) return true;
    if (role() == Role::joining && group_.claim.conflicts(frame.arp, now) &&
        now - last_company_ >= 2 * group_.config.timeout) {
        group_.complain(
            "another host answers for the virtual address, and is not our peer: waiting", now);
    }
    return false;
}

void Node::receive_heartbeat_frame(Bytes payload, Time now) {
    const auto& label = group_.identity.group;
    if (!group_.expects_peer() || payload.size() < label.size() ||
        !std::ranges::equal(payload.first(label.size()), label)) {
        ++group_.counters.ignored_frames;
        return;
    }
    Slice datagram = Slice::copy_of(payload.subspan(label.size()));
    receive_control(Envelope::parse(datagram.bytes()), datagram.writable(), Link::data, now);
}

void Node::receive_sync(unsigned lane, MutableBytes datagram, Time now) {
    const auto envelope = Envelope::parse(datagram);
    if (lane == 0 && !is_for_lanes(envelope)) {
        return receive_control(envelope, datagram, Link::sync, now);
    }
    // Counted, but not logged: it may only be meant for the process that ran here before.
    Lane& own = *group_.lanes[lane];
    const std::lock_guard lock(own.mutex);
    if (!envelope || !is_for_lanes(envelope) || !own.receive_sync(*envelope, datagram, now)) {
        ++own.counters().sync_rejected;
    }
}

void Node::receive_control(const std::optional<Envelope>& envelope, MutableBytes datagram,
                           Link link, Time now) {
    if (!envelope || envelope->sender == 0) return reject(unauthentic, now);
    if (envelope->version != Envelope::current_version) {
        return reject("its format version is not the one that this build speaks", now);
    }
    if (envelope->kind == Envelope::Kind::ruling && group_.witness) {
        if (!group_.witness->receive(*envelope, datagram, now)) return reject(unauthentic, now);
        group_.attention = true;
        return;
    }
    const auto [verdict, status] = group_.roster.open(*envelope, datagram, link, now);
    if (verdict == Verdict::rejected) return reject(unauthentic, now);
    if (verdict == Verdict::stale) return;
    group_.attention = true;
    if (verdict != Verdict::message) group_.heartbeat_due = true;
    if (verdict == Verdict::stranger) return;
    try {
        Reader in(status);
        group_.note_status(envelope->sender, in.read<Status>(), now);
        if (!in.rest().empty()) in(group_.find(envelope->sender)->host_addresses);
    } catch (const DecodeError&) {
        reject("its status cannot be read", now);
    }
}

void Node::reject(std::string_view why, Time now) {
    ++group_.counters.sync_rejected;
    group_.complain(fmt::format("dropped a sync message: {}", why), now);
}

// At the regular time, and at once when there is news.
void Node::send_heartbeat(Time now) {
    Status status = group_.introduction();
    std::visit([&](const auto& role) { role.describe(status); }, role_);
    const uint64_t served = std::exchange(status.served, 0);
    Writer body;
    body(status, group_.host_addresses);
    if (!std::exchange(group_.heartbeat_due, false) && now < next_heartbeat_ &&
        std::ranges::equal(body.bytes(), last_news_)) {
        return;
    }
    last_news_.assign(body.bytes().begin(), body.bytes().end());
    next_heartbeat_ = now + group_.heartbeat_interval();

    status.served = served;
    body.clear();
    body(status, group_.host_addresses);
    const Slice datagram = group_.roster.heartbeat(body.bytes(), now);
    for (const Endpoint& peer : group_.roster.listed()) {
        group_.host.send_sync(0, peer, datagram.bytes(), datagram.size());
    }
    // A bond passes nothing from one of its ports to another.
    if (group_.shard.clustered) return;
    // The primary's come from the virtual MAC, which keeps the switches pointing at it. But after a
    // pause it may be the primary no more.
    const bool owns_address = is_serving() && now >= group_.roster.excused_until();
    const auto send_to = [&](const MacAddress& destination) {
        const MacAddress& source =
            owns_address ? group_.shard.interface.mac : group_.config.own_mac;
        group_.host.send_frame(
            0, heartbeat_frame({destination, source, EthernetHeader::Type::heartbeat},
                               group_.identity.group, datagram.bytes()));
    };
    if (!group_.config.unicast) return send_to(broadcast_mac);
    for (const Peer& peer : group_.peers) send_to(peer.status.mac);
}

void Node::send_plea(Time now) {
    if (!group_.witness || !group_.config.witness) return;
    const View plea = std::visit([](const auto& role) { return role.plea(); }, role_);
    const Slice datagram = group_.witness->plead(plea, now);
    if (!datagram.empty()) {
        group_.host.send_sync(0, *group_.config.witness, datagram.bytes(), datagram.size());
    }
    if (group_.witness->is_overdue(now)) {
        group_.complain("the witness is silent, or has another key: no epoch can be granted", now);
    }
}

}  // namespace pawl::hatcp
