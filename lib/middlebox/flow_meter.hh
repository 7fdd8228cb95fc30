#pragma once

#include <string>

#include "lib/middlebox/totals.hh"
#include "lib/net/ip_view.hh"

namespace pawl::middlebox {

// Packets and bytes for each direction of each flow.
class FlowMeter {
  public:
    struct Settings {
        size_t capacity = 1 << 20;  // For each IP version.
        Duration timeout = 60s;
    };
    struct Entry {
        uint8_t protocol;
        Endpoint source;
        Endpoint destination;
        Volume volume;
    };

    FlowMeter(const std::string& name, const Settings& settings);

    // Returns false for a new flow that there is no room for.
    bool add_packet(state::Transaction& transaction, const IpView& ip, size_t bytes) const;
    void expire(state::Upkeep& upkeep);

    size_t size(const state::Store& store) const;
    // Those with the most bytes, in descending order.
    std::vector<Entry> largest(state::Store& store, size_t count) const;

  private:
    struct Record {
        Volume volume;
        Time last_packet;
    };
    // Every packet's log carries the key, so IPv4 has a short one of its own.
    template <size_t AddressSize>
    struct Version {
        struct Key {
            std::array<uint8_t, AddressSize> source;
            std::array<uint8_t, AddressSize> destination;
            uint16_t source_port;
            uint16_t destination_port;
            uint16_t protocol;
        };

        state::Table<Key, Record> table;
        state::Sweeper<Key, Record> sweeper;
    };

    template <size_t AddressSize>
    bool add_to(const Version<AddressSize>& flows, state::Transaction& transaction,
                const IpView& ip, size_t bytes) const;
    bool is_stale(const Record& record, Time now) const {
        return now - record.last_packet >= timeout_;
    }

    Duration timeout_;
    Version<4> v4_;
    Version<16> v6_;
};

}  // namespace pawl::middlebox
