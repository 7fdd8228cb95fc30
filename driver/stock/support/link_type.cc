#include "driver/stock/support/link_type.hh"

#include <pcap/dlt.h>
#include <pcap/sll.h>

#include "driver/stock/support/headers.hh"
#include "lib/filter/names.hh"

namespace pawl::stock {
namespace {

constexpr size_t vlan_tag_size = 4;
constexpr size_t ipv6_header_size = 40;

constexpr filter::NamedNumber link_types[] = {
    {"NULL", DLT_NULL},
    {"ETHER", DLT_EN10MB},
    {"IP", DLT_RAW},
    {"SLL", DLT_LINUX_SLL},
    {"PPP", DLT_PPP},
    {"PPP_HDLC", DLT_PPP_SERIAL},
    {"HDLC", DLT_C_HDLC},
    {"FDDI", DLT_FDDI},
    {"ATM", DLT_ATM_RFC1483},
    {"SUNATM", DLT_SUNATM},
    {"802_11", DLT_IEEE802_11},
    {"802_11_RADIO", DLT_IEEE802_11_RADIO},
    {"PRISM", DLT_PRISM_HEADER},
    {"AIRONET", DLT_AIRONET_HEADER},
};

// Empty unless the link header says that IP follows.
Bytes skip_link_header(Bytes frame, int link_type) {
    if (link_type == DLT_RAW) return frame;
    size_t size = link_type == DLT_LINUX_SLL ? SLL_HDR_LEN : ETH_HLEN;
    const auto type = [&] { return frame.size() >= size ? load<uint16_t>(frame, size - 2) : 0; };
    if (link_type == DLT_EN10MB && type() == ETHERTYPE_VLAN) size += vlan_tag_size;
    return type() == ETHERTYPE_IP || type() == ETHERTYPE_IPV6 ? skip(frame, size) : Bytes();
}

}  // namespace

bool LinkTypeArg::parse(const String& text, int& type, const ArgContext& context) {
    const std::optional<uint32_t> found = filter::find_number(link_types, cp_unquote(text).str());
    if (found) {
        type = static_cast<int>(*found);
    } else {
        context.error("expected a link type such as ETHER or IP");
    }
    return found.has_value();
}

String LinkTypeArg::unparse(int type) {
    const std::string name(filter::find_name(link_types, type));
    return name.empty() ? "#" + String(type) : String(name);
}

bool can_force_ip(int link_type) {
    return link_type == DLT_EN10MB || link_type == DLT_RAW || link_type == DLT_LINUX_SLL;
}

bool force_ip(Packet* packet, int link_type) {
    const Bytes datagram = skip_link_header(data_of(packet), link_type);
    const IPHeader header(datagram);
    if (!header.complete()) return false;
    if (header.version() == 6 && datagram.size() >= ipv6_header_size) {
        packet->set_network_header(datagram.data(), ipv6_header_size);
        return true;
    }
    if (header.version() != 4 || header.size() < IPHeader::min_size ||
        header.size() > datagram.size()) {
        return false;
    }
    mark_ip_header(packet, datagram);
    return true;
}

}  // namespace pawl::stock
