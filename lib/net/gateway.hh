#pragma once

#include "lib/net/announcer.hh"
#include "lib/net/ip_view.hh"
#include "lib/net/neighbours.hh"
#include "lib/net/wire.hh"

namespace pawl {

struct GatewayConfig {
    struct Route {
        Prefix network;
        IpAddress next_hop;
    };

    Prefix address;
    MacAddress mac{};
    std::vector<Prefix> proxied{};  // Addresses that belong to middleboxes.
    std::vector<Route> routes{};
    uint16_t mtu = 1500;  // Of the packets that may enter the chain.

    // What is wrong with it, in words for the user. Empty if nothing is.
    std::string problem() const;

    bool proxies(const IpAddress& other) const;
    bool owns(const IpAddress& other) const { return other == address.address || proxies(other); }
    // Whether this could be a single host, here or elsewhere.
    bool is_host(const IpAddress& other) const;
    std::optional<IpAddress> next_hop(const IpAddress& destination) const;
};

// One interface of a chain that is a routed IPv4 hop.
//
// A router's checks are all made as a packet enters. So an ICMP error quotes the packet as its
// sender sent it, and goes back by the same link: it depends on no middlebox and reveals none.
class Gateway {
  public:
    enum class Arrival { transit, foreign, invalid, arp, local, expired, too_big };

    struct Output {
        std::vector<Frame> to_link;
        std::vector<Frame> to_chain;
    };

    struct Counters {
        uint64_t expired = 0;
        uint64_t too_big = 0;
        uint64_t fragmented = 0;
        uint64_t errors_withheld = 0;
        uint64_t unroutable = 0;
        uint64_t conflicts = 0;
    };

    explicit Gateway(GatewayConfig config) : config_(std::move(config)) {}

    // Sorts a frame from the link. It reads only the configuration, so it needs no lock.
    Arrival classify(Bytes frame, const Offload& offload) const;
    // Lowers the TTL of a frame in transit. Returns the frame's length without padding.
    static size_t pass_on(MutableBytes frame);
    // Deals with any frame from the link that has no offload.
    void receive(Bytes frame, Time now, Output& output);

    // Writes the Ethernet header in front of an IP packet. If it returns false, the caller must
    // not send the frame: there is no route, or a copy waits for the next hop's address.
    bool address(MutableBytes frame, Time now);

    void set_serving(bool serving, Time now);
    void poll(Time now, std::vector<Frame>& to_link);
    Time next_deadline() const {
        return std::min(announcer_.next_deadline(), neighbours_.next_deadline());
    }

    const Counters& counters() const { return counters_; }
    uint64_t unresolved() const { return neighbours_.frames_dropped(); }

  private:
    void receive_arp(const ArpPacket& arp, Time now, Output& output);
    void answer_echo(Bytes frame, const IpView& ip, Output& output) const;
    void send_error(Bytes frame, const IpView& ip, uint64_t header, Time now, Output& output);
    Frame icmp_reply(Bytes frame, const IpView& ip, uint64_t header, Bytes body) const;
    Frame arp_request(const IpAddress& target) const;

    const GatewayConfig config_;
    bool serving_ = false;
    Neighbours neighbours_;
    Announcer announcer_{1s};
    Time errors_paid_until_{};
    Counters counters_;
};

}  // namespace pawl
