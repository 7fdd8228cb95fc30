#include "driver/stock/check_ip_header.hh"

#include <click/straccum.hh>

#include <algorithm>

#include "driver/stock/support/parsers.hh"

namespace pawl::stock {
namespace {

// In the order of Fault. Scripts read these in `drop_details`, so they are Click's words.
constexpr std::array fault_names{
    "tiny packet",   "bad IP version",  "bad IP header length",
    "bad IP length", "bad IP checksum", "bad source address",
};

struct InterfacesArg {
    static bool parse(const String& text, Vector<IPAddress>& bad_sources,
                      Vector<IPAddress>& good_destinations, const ArgContext& context) {
        bad_sources = {IPAddress(), IPAddress::make_broadcast()};
        for (const String& word : split_words(text)) {
            IPAddress address;
            IPAddress mask;
            if (!IPPrefixArg(true).parse(word, address, mask, context)) return false;
            bad_sources.push_back(address | ~mask);
            good_destinations.push_back(address);
        }
        return true;
    }
};

}  // namespace

int CheckIPHeader::configure(Vector<String>& conf, ErrorHandler* errh) {
    return Args(conf, this, errh)
        .read_p("OFFSET", offset_)
        .read("INTERFACES", InterfacesArg(), bad_sources_, good_destinations_)
        .read("BADSRC", AddressListArg(), bad_sources_)
        .read("GOODDST", AddressListArg(), good_destinations_)
        .read("CHECKSUM", check_sum_)
        .read("VERBOSE", verbose_)
        .read("DETAILS", details_)
        .complete();
}

void CheckIPHeader::add_handlers() {
    expose("drops", drops_);
    if (!details_) return;
    on_read("drop_details", [this] {
        StringAccum text;
        for (size_t i = 0; i < fault_count; ++i) {
            text << drops_by_fault_[i] << '\t' << fault_names[i] << '\n';
        }
        return text.take_string();
    });
}

std::optional<CheckIPHeader::Fault> CheckIPHeader::find_fault(Bytes datagram) const {
    const IPHeader ip(datagram);
    if (!ip.complete()) return tiny;
    if (ip.version() != 4) return version;
    if (ip.size() < IPHeader::min_size) return header_length;
    if (ip.total_length() > datagram.size() || ip.total_length() < ip.size()) return length;
    if (check_sum_ && Checksum().add(datagram.first(ip.size())).finish() != 0) return checksum;
    if (std::ranges::count(bad_sources_, ip.source()) > 0 &&
        std::ranges::count(good_destinations_, ip.destination()) == 0) {
        return source;
    }
    return std::nullopt;
}

Routed CheckIPHeader::route(Packet* packet) {
    const Bytes datagram = skip(data_of(packet), offset_);
    if (const std::optional<Fault> fault = find_fault(datagram)) {
        drops_by_fault_[*fault].add();
        if (drops_.add() == 0 || verbose_) {
            click_chatter("%s: IP header check failed: %s", name().c_str(), fault_names[*fault]);
        }
        return {packet, 1};
    }
    mark_ip_header(packet, datagram);
    packet->take(datagram.size() - IPHeader(datagram).total_length());
    return {packet};
}

EXPORT_ELEMENT(CheckIPHeader)

}  // namespace pawl::stock
