#include "lib/net/stations.hh"

#include "lib/net/packet.hh"

namespace pawl {
namespace {

constexpr Duration ageing_time = 300s;  // IEEE 802.1Q 8.8.3.

// An announcement is a reverse ARP request (RFC 903), like a virtual machine's after it has moved.
constexpr uint16_t rarp_type = 0x8035;
constexpr uint16_t rarp_request = 3;
constexpr size_t type_at = 12;
constexpr size_t target_mac_at = EthernetHeader::size + 18;

}  // namespace

void FarStations::set_serving(bool serving, Time now) {
    serving_ = serving;
    announcer_.set_running(serving, now);
}

bool FarStations::receive(Bytes frame, Time now) {
    const auto header = EthernetHeader::parse(frame);
    if (!header) return false;
    if (!is_announcement(frame)) {
        if (serving_) heard_.erase(header->source);  // It may have moved to this side.
        return serving_;
    }
    if (serving_) {
        ++conflicts_;
        announcer_.contest(now);
        return false;
    }
    // Stations that the serving node has stopped announcing go. If it falls silent, all stay.
    if (now >= next_pruning_) {
        forget_before(now - 3 * period);
        next_pruning_ = now + period;
    }
    remember(header->source, now);
    return false;
}

void FarStations::send(Bytes frame, Time now, std::vector<Frame>& to_link) {
    const auto header = EthernetHeader::parse(frame);
    if (header && remember(header->source, now)) to_link.push_back(announcement(header->source));
}

void FarStations::poll(Time now, std::vector<Frame>& to_link) {
    if (!announcer_.take_turn(now)) return;
    forget_before(now - ageing_time);
    for (const auto& [station, heard] : heard_) to_link.push_back(announcement(station));
}

bool FarStations::is_announcement(Bytes frame) const {
    return frame.size() >= EthernetHeader::size + ArpPacket::size &&
           load<uint16_t>(frame, type_at) == rarp_type &&
           std::equal(tag_.begin(), tag_.end(), &frame[target_mac_at]);
}

Frame FarStations::announcement(const MacAddress& station) const {
    Frame frame = arp_frame(broadcast_mac, {ArpPacket::Operation{rarp_request}, station,
                                            IpAddress::v4(0), tag_, IpAddress::v4(0)});
    store<uint16_t>(frame.data.writable(), type_at, rarp_type);
    return frame;
}

// Returns whether the station is new.
bool FarStations::remember(const MacAddress& station, Time now) {
    if (const auto known = heard_.find(station); known != heard_.end()) {
        known->second = now;
        return false;
    }
    if (!is_unicast(station)) return false;
    if (heard_.size() == capacity) {
        ++overflows_;
        return false;
    }
    heard_.emplace(station, now);
    return true;
}

void FarStations::forget_before(Time time) {
    std::erase_if(heard_, [time](const auto& entry) { return entry.second < time; });
}

}  // namespace pawl
