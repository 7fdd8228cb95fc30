#pragma once

#include "lib/base/hash.hh"
#include "lib/tcp/context.hh"

namespace pawl::tcp {

// What the two SYNs settle.
struct Agreement {
    uint16_t peer_mss = default_mss;
    bool scaling = false;
    uint8_t peer_scale = 0;
    bool sack = false;
    bool timestamps = false;
    uint8_t own_scale = 0;  // Kept, since a handover may change the configuration behind it.
    uint16_t own_mss = 0;   // Zero is all that the link takes.

    static Agreement with(const Flow& flow, const TcpHeader& syn, const Config& config);
    // All that our own SYN offers.
    static Agreement offer(const Config& config);
    // An offer of no more than this peer has agreed to, so that the two can be spliced.
    Agreement offer_alike(const Config& config, const Flow& flow) const;
    // What is left of an offer once the peer's SYN is known.
    Agreement answered_by(const Flow& flow, const TcpHeader& syn) const;
    // Of the windows that we send.
    uint8_t scale_in_use() const { return scaling ? own_scale : 0; }
    // The payload that fits behind the usual options, where the path allows `mss`.
    uint16_t payload_size(uint16_t mss) const {
        return std::min(mss, peer_mss) - (timestamps ? TcpHeader::timestamps_size : 0);
    }

    void fields(auto& archive) {
        archive(peer_mss, scaling, peer_scale, sack, timestamps);
        archive.since(2, own_scale);
        archive.since(4, own_mss);
    }
};

// Where a connection's numbers start.
struct Origin {
    Seq sequence;
    uint32_t timestamp_offset = 0;

    // Unguessable (RFC 6528), yet rising from one connection to the next between the same
    // hosts, so that a peer in TIME_WAIT accepts the new one (RFC 6191).
    static Origin keyed(const Secret& secret, const Flow& flow, Time now);

    Seq timestamp(Time now) const {
        return Seq(timestamp_offset) + static_cast<uint64_t>(to_milliseconds(now - Time()));
    }
    void fields(auto& archive) { archive(sequence, timestamp_offset); }
};

// The most payload in a packet of this size, with no options.
uint16_t mss_in(uint16_t mtu, const Flow& flow);
// The same for a packet that fills our own link.
uint16_t mss_for(const Config& config, const Flow& flow);
// The same for the MTU in an ICMP error, which may be too small to believe.
uint16_t mss_on_path(uint16_t mtu, const Flow& flow);
uint8_t window_scale(const Config& config);
uint16_t syn_window(const Config& config);

// A SYN from us with these options. The caller adds any acknowledgment.
TcpHeader make_syn(const Config& config, const Flow& flow, Seq sequence, const Agreement& agreement,
                   TcpHeader::Timestamps timestamps);

// Whether this SYN may end a TIME_WAIT that had got so far (RFC 6191 2).
bool starts_anew(const Config& config, const TcpHeader& syn, const Agreement& old, Seq next,
                 Seq recent_timestamp);

// Answers a segment that belongs to no connection (RFC 9293 3.5.2).
void send_reset_for(Context& context, const Flow& flow, const TcpHeader& header, size_t payload);

}  // namespace pawl::tcp
