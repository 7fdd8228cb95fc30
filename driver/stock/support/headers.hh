#pragma once

#include <click/etheraddress.hh>
#include <click/packet.hh>
#include <net/ethernet.h>

#include "lib/base/bytes.hh"
#include "lib/net/checksum.hh"

namespace pawl::stock {

// Empty if the offset is past the end.
inline Bytes skip(Bytes bytes, size_t offset) {
    return offset < bytes.size() ? bytes.subspan(offset) : Bytes();
}

// From a header to the end of the packet. Empty if the header is unset, or has been cut off.
inline Bytes bytes_from(const Packet* packet, const uint8_t* header) {
    return header && header < packet->end_data() ? Bytes(header, packet->end_data()) : Bytes();
}

inline Bytes data_of(const Packet* packet) {
    return {packet->data(), packet->length()};
}

inline Bytes network_bytes(const Packet* packet) {
    return bytes_from(packet, packet->network_header());
}

inline Bytes transport_bytes(const Packet* packet) {
    return bytes_from(packet, packet->transport_header());
}

inline constexpr size_t ether_type_at = 12;

inline void write_ether_header(uint8_t* at, const EtherAddress& destination,
                               const EtherAddress& source, uint16_t type) {
    std::memcpy(at, destination.data(), ETH_ALEN);
    std::memcpy(at + ETH_ALEN, source.data(), ETH_ALEN);
    store<uint16_t>({at, ETH_HLEN}, ether_type_at, type);
}

// An IPv4 header (RFC 791) that nobody has vouched for. Ask complete() before anything else.
class IPHeader {
  public:
    static constexpr size_t min_size = 20;
    static constexpr size_t length_at = 2, id_at = 4, fragment_at = 6, ttl_at = 8, protocol_at = 9,
                            checksum_at = 10, source_at = 12, destination_at = 16;

    explicit IPHeader(Bytes bytes) : bytes_(bytes) {}

    bool complete() const { return bytes_.size() >= min_size; }
    unsigned version() const { return bytes_[0] >> 4; }
    unsigned size() const { return (bytes_[0] & 0xfU) * 4; }
    unsigned tos() const { return bytes_[1]; }
    unsigned total_length() const { return load<uint16_t>(bytes_, length_at); }
    int payload_length() const { return static_cast<int>(total_length() - size()); }
    unsigned id() const { return load<uint16_t>(bytes_, id_at); }
    bool more_fragments() const { return (bytes_[fragment_at] & 0x20) != 0; }
    unsigned fragment_offset() const { return (load<uint16_t>(bytes_, fragment_at) & 0x1fffU) * 8; }
    unsigned ttl() const { return bytes_[ttl_at]; }
    unsigned protocol() const { return bytes_[protocol_at]; }
    IPAddress source() const { return IPAddress(&bytes_[source_at]); }
    IPAddress destination() const { return IPAddress(&bytes_[destination_at]); }

  private:
    Bytes bytes_;
};

// Sets the header and destination annotations from the complete IPv4 header at `start`.
inline void mark_ip_header(Packet* packet, Bytes start) {
    const IPHeader header(start);
    packet->set_network_header(start.data(), header.size());
    packet->set_dst_ip_anno(header.destination());
}

}  // namespace pawl::stock
