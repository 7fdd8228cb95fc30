#pragma once

#include <vector>

#include "lib/base/slice.hh"
#include "lib/base/time.hh"
#include "lib/channel/cipher.hh"

namespace pawl::channel {

// Heartbeats cross both links, and everything else only the sync link.
enum class Link : uint8_t { sync, data };

// The sync link's way out.
class Wire {
  public:
    virtual ~Wire() = default;
    // Datagrams end to end. All are `datagram_size` long, except that the last may be shorter.
    virtual void send_sync(Bytes datagrams, size_t datagram_size) = 0;
};

// Who is at the other end, whether a datagram is really from there, and whether it is alive.
//
// An incarnation becomes the peer by echoing a counter that we sent after the last one did.
// So a recording of a process that has since died never passes for a live one.
class Peer {
  public:
    enum class Verdict : uint8_t {
        message,   // From the peer.
        new_peer,  // A heartbeat from another incarnation than before: the old one has died.
        stranger,  // A heartbeat that proves nothing yet. Answer it with greeting().
        stale,     // A copy, or overtaken by a later heartbeat.
        wrong_version,
        rejected,  // Damaged, or made with another key.
    };
    struct Received {
        Verdict verdict;
        Envelope envelope{};
        Bytes body{};
    };

    Peer(const SharedKey& key, Bytes group, Incarnation self, Duration timeout, Time now);

    Incarnation self() const { return self_; }
    Incarnation incarnation() const { return peer_.incarnation; }

    // Decrypts in place.
    Received open(MutableBytes datagram, Link link, Time now);
    // Fills in the envelope's sender and counter.
    void seal(Envelope envelope, MutableBytes datagram);
    Slice heartbeat(Bytes status) { return make_heartbeat(peer_, status); }
    Slice greeting(Bytes status) { return make_heartbeat(stranger_, status); }

    // Call at least every half timeout. A longer gap was a pause, in which silence proves nothing.
    void note_running(Time now);
    Time listening_since() const { return listening_since_; }
    bool heard_lately(Link link, Time now) const;
    // When the peer will have been silent on both links for a whole timeout.
    Time silent_at() const;

  private:
    struct Echo {
        Incarnation incarnation = 0;
        uint64_t counter = 0;
    };
    struct Hearing {
        uint64_t counter = 0;
        std::optional<Time> at;
    };

    Received open_heartbeat(const Envelope& envelope, MutableBytes datagram, Link link, Time now);
    void adopt(Incarnation incarnation, const Cipher& heartbeats);
    void hear(const Envelope& envelope, Link link, Time now);
    Slice make_heartbeat(Echo echo, Bytes status);

    SharedKey key_;
    std::vector<uint8_t> group_;
    Incarnation self_;
    Duration timeout_;

    uint64_t counter_ = 0;
    uint64_t counter_at_adoption_ = 0;
    Echo peer_;
    Echo stranger_;
    Cipher our_heartbeats_, their_heartbeats_, to_peer_, from_peer_;

    std::array<Hearing, 2> links_{};
    Time last_heard_{};
    Time listening_since_;
    Time last_running_;
};

}  // namespace pawl::channel
