#include "driver/stock/ip_forwarding.hh"

#include <algorithm>

#include "driver/stock/support/headers.hh"
#include "driver/stock/support/parsers.hh"

namespace pawl::stock {
namespace {

constexpr uint64_t max_route_complaints = 5;

}  // namespace

int DecIPTTL::configure(Vector<String>& conf, ErrorHandler* errh) {
    return Args(conf, this, errh).read("ACTIVE", active_).read("MULTICAST", multicast_).complete();
}

void DecIPTTL::add_handlers() {
    expose("drops", drops_);
    expose_setting("active", active_);
}

Routed DecIPTTL::route(Packet* packet) {
    const IPHeader ip(network_bytes(packet));
    if (!active_ || (!multicast_ && ip.complete() && ip.destination().is_multicast())) {
        return {packet};
    }
    if (!ip.complete() || ip.ttl() <= 1) {
        drops_.add();
        return {packet, 1};
    }
    WritablePacket* writable = packet->uniqueify();
    if (!writable) return {};
    const MutableBytes header(writable->network_header(), IPHeader::min_size);
    --header[IPHeader::ttl_at];
    // RFC 1624, equation 3, for a word that fell by 0x0100.
    const uint16_t old_sum = ~load<uint16_t>(header, IPHeader::checksum_at);
    store<uint16_t>(header, IPHeader::checksum_at, Checksum().add(old_sum).add(0xfeff).finish());
    return {writable};
}

int GetIPAddress::configure(Vector<String>& conf, ErrorHandler* errh) {
    String field;
    if (Args(conf, this, errh)
            .read_p("OFFSET", offset_)
            .read_p("ANNO", AnnotationArg(4), annotation_)
            .read("IP", field)
            .complete() < 0) {
        return -1;
    }
    from_ip_header_ = !field.empty();
    if (from_ip_header_ == (offset_ >= 0)) return errh->error("give either OFFSET or IP");
    if (!from_ip_header_) return 0;
    if (field != "src" && field != "dst") return errh->error("IP must be src or dst");
    offset_ = field == "src" ? IPHeader::source_at : IPHeader::destination_at;
    return 0;
}

Routed GetIPAddress::route(Packet* packet) const {
    const Bytes field = skip(from_ip_header_ ? network_bytes(packet) : data_of(packet), offset_);
    packet->set_anno_u32(annotation_, field.size() < 4 ? 0 : IPAddress(field.data()).addr());
    return {packet};
}

bool StaticIPLookup::Route::parse(const String& text, const ArgContext& context) {
    const Vector<String> words = split_words(text);
    if (words.size() != 2 && words.size() != 3) return false;
    if (!IPPrefixArg(true).parse(words[0], network, mask, context)) return false;
    network &= mask;
    const bool has_gateway = words.size() == 3 && words[1] != "-";
    return mask.mask_to_prefix_len() >= 0 && IntArg().parse(words.back(), output) &&
           (!has_gateway || IPAddressArg::parse(words[1], gateway, context));
}

String StaticIPLookup::Route::unparse() const {
    const auto column = [](const String& text, int width) {
        return text + (text.length() < width ? "\t\t" : "\t");
    };
    return column(network.unparse_with_mask(mask), 16) +
           column(gateway.empty() ? "-" : gateway.unparse(), 8) + String(output) + '\n';
}

int StaticIPLookup::configure(Vector<String>& conf, ErrorHandler* errh) {
    for (const String& text : conf) {
        Route added;
        if (!added.parse(text, this)) {
            return errh->error("%<%s%> is not ADDRESS/PREFIX [GATEWAY] OUTPUT", text.c_str());
        }
        if (added.output < 0 || added.output >= noutputs()) {
            return errh->error("%<%s%>: there is no output %d", text.c_str(), added.output);
        }
        if (std::ranges::any_of(routes_, [&](const Route& earlier) {
                return earlier.network == added.network && earlier.mask == added.mask;
            })) {
            errh->warning("%<%s%> is hidden by an earlier route", text.c_str());
            continue;
        }
        const auto shorter = std::ranges::find_if(
            routes_, [&](const Route& other) { return !other.mask.mask_as_specific(added.mask); });
        routes_.insert(shorter, added);
        listing_ += added.unparse();
    }
    return 0;
}

void StaticIPLookup::add_handlers() {
    expose("table", listing_);
    on_lookup([this](IPAddress destination) {
        const Route* found = find(destination);
        if (!found) return String(-1);
        return String(found->output) +
               (found->gateway.empty() ? "" : " " + found->gateway.unparse());
    });
}

const StaticIPLookup::Route* StaticIPLookup::find(IPAddress destination) const {
    for (const Route& candidate : routes_) {
        if (destination.matches_prefix(candidate.network, candidate.mask)) return &candidate;
    }
    return nullptr;
}

Routed StaticIPLookup::route(Packet* packet) {
    const Route* found = find(packet->dst_ip_anno());
    if (!found) {
        if (unroutable_.add() < max_route_complaints) {
            click_chatter("%p{element}: no route for %s", this,
                          packet->dst_ip_anno().unparse().c_str());
        }
        return {packet, -1};
    }
    if (!found->gateway.empty()) packet->set_dst_ip_anno(found->gateway);
    return {packet, found->output};
}

EXPORT_ELEMENT(DecIPTTL)
EXPORT_ELEMENT(GetIPAddress)
EXPORT_ELEMENT(StaticIPLookup)

}  // namespace pawl::stock
