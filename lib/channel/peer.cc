#include "lib/channel/peer.hh"

#include <algorithm>

namespace pawl::channel {
namespace {

constexpr size_t echo_size = 16;

}  // namespace

Peer::Peer(const SharedKey& key, Bytes group, Incarnation self, Duration timeout, Time now)
    : key_(key),
      group_(group.begin(), group.end()),
      self_(self),
      timeout_(timeout),
      our_heartbeats_(key, group, self, Cipher::anyone),
      listening_since_(now),
      last_running_(now) {}

Peer::Received Peer::open(MutableBytes datagram, Link link, Time now) {
    const auto envelope = Envelope::parse(datagram);
    if (!envelope || envelope->sender == 0) return {Verdict::rejected};
    if (envelope->version != Envelope::current_version) return {Verdict::wrong_version};
    if (envelope->sender == self_) return {Verdict::stale};
    if (envelope->kind == Envelope::Kind::heartbeat) {
        return open_heartbeat(*envelope, datagram, link, now);
    }
    if (link != Link::sync || envelope->sender != peer_.incarnation ||
        !from_peer_.open(*envelope, datagram)) {
        return {Verdict::rejected};
    }
    hear(*envelope, link, now);
    return {Verdict::message, *envelope, Envelope::body(datagram)};
}

Peer::Received Peer::open_heartbeat(const Envelope& envelope, MutableBytes datagram, Link link,
                                    Time now) {
    const bool known = envelope.sender == peer_.incarnation;
    const Cipher cipher =
        known ? their_heartbeats_ : Cipher(key_, group_, envelope.sender, Cipher::anyone);
    const Bytes body = Envelope::body(datagram);
    if (body.size() < echo_size || !cipher.open(envelope, datagram)) return {Verdict::rejected};

    if (!known) {
        if (load<uint64_t>(body, 0) != self_ || load<uint64_t>(body, 8) <= counter_at_adoption_) {
            stranger_ = {envelope.sender, envelope.counter};
            return {Verdict::stranger};
        }
        adopt(envelope.sender, cipher);
    }
    hear(envelope, link, now);
    if (envelope.counter <= peer_.counter) return {Verdict::stale};
    peer_.counter = envelope.counter;
    return {known ? Verdict::message : Verdict::new_peer, envelope, body.subspan(echo_size)};
}

void Peer::adopt(Incarnation incarnation, const Cipher& heartbeats) {
    peer_ = {incarnation, 0};
    counter_at_adoption_ = counter_;
    their_heartbeats_ = heartbeats;
    to_peer_ = Cipher(key_, group_, self_, incarnation);
    from_peer_ = Cipher(key_, group_, incarnation, self_);
    links_ = {};
}

// Only a datagram never seen before is a sign of life.
void Peer::hear(const Envelope& envelope, Link link, Time now) {
    Hearing& hearing = links_[static_cast<size_t>(link)];
    const uint64_t newest = std::max(links_[0].counter, links_[1].counter);
    if (envelope.counter > newest) last_heard_ = now;
    if (envelope.counter > hearing.counter) hearing = {envelope.counter, now};
}

void Peer::seal(Envelope envelope, MutableBytes datagram) {
    envelope.sender = self_;
    envelope.counter = ++counter_;
    const bool heartbeat = envelope.kind == Envelope::Kind::heartbeat;
    (heartbeat ? our_heartbeats_ : to_peer_).seal(envelope, datagram);
}

Slice Peer::make_heartbeat(Echo echo, Bytes status) {
    Slice datagram = Slice::allocate(Envelope::overhead + echo_size + status.size());
    const MutableBytes body = Envelope::body(datagram.writable());
    store<uint64_t>(body, 0, echo.incarnation);
    store<uint64_t>(body, 8, echo.counter);
    std::ranges::copy(status, body.begin() + echo_size);
    seal({.kind = Envelope::Kind::heartbeat, .sealed = static_cast<uint16_t>(body.size())},
         datagram.writable());
    return datagram;
}

void Peer::note_running(Time now) {
    if (now - last_running_ > timeout_ / 2) listening_since_ = now;
    last_running_ = now;
}

bool Peer::heard_lately(Link link, Time now) const {
    const auto& at = links_[static_cast<size_t>(link)].at;
    return at && now - *at < timeout_;
}

Time Peer::silent_at() const {
    return std::max(listening_since_, last_heard_) + timeout_;
}

}  // namespace pawl::channel
