#pragma once

#include <click/etheraddress.hh>

#include <list>
#include <optional>
#include <unordered_map>

#include "driver/stock/support/packet_fifo.hh"

namespace pawl::stock {

// ARPQuerier's neighbours, with the packets that wait for each. It has no lock of its own.
class ArpTable {
  public:
    // Stands in where Click has no limit.
    static constexpr uint32_t ceiling = 1 << 20;

    // Zero means no limit but the ceiling, and no timeout.
    struct Limits {
        uint32_t packets = 2048;
        uint32_t entries = 0;
        uint32_t packets_per_entry = 0;
        uint32_t slim_factor = 2;  // An overflow drops 1/slim_factor of the waiting packets.
        Timestamp timeout{300};
        Timestamp poll_after{60};
    };

    struct Answer {
        std::optional<EtherAddress> ether;
        bool query = false;  // It is time to ask the neighbour again.
    };

    Limits& limits() { return limits_; }

    Answer lookup(IPAddress ip, Timestamp now);
    // Takes a packet whose neighbour is unknown. True if it is time to ask.
    bool hold(IPAddress ip, Packet* packet, Timestamp now);
    // The broadcast address makes the neighbour unknown.
    void learn(IPAddress ip, const EtherAddress& ether, Timestamp now);
    // The packets that wait for a neighbour, or null.
    PacketBatch* release(IPAddress ip);
    void expire(Timestamp now);
    void clear();

    size_t entries() const { return by_age_.size(); }
    uint32_t waiting() const { return waiting_; }
    uint64_t drops() const { return drops_; }
    String unparse(Timestamp now) const;

  private:
    struct Entry {
        bool query_due(Timestamp now);

        IPAddress ip;
        EtherAddress ether = EtherAddress::make_broadcast();
        Timestamp updated;
        Timestamp next_query;
        unsigned unanswered = 0;
        PacketFifo packets;
    };
    using Position = std::list<Entry>::iterator;

    bool expired(const Entry& entry, Timestamp now) const;
    bool known(const Entry& entry, Timestamp now) const;
    Position find_or_add(IPAddress ip, Timestamp now);
    void remove_oldest();
    void discard(Entry& entry, uint32_t limit);

    Limits limits_;
    std::list<Entry> by_age_;
    std::unordered_map<uint32_t, Position> by_address_;
    uint32_t waiting_ = 0;
    uint64_t drops_ = 0;
};

}  // namespace pawl::stock
