#include "driver/stock/arp_responder.hh"

#include <click/straccum.hh>

#include <algorithm>

#include "driver/stock/support/arp.hh"
#include "driver/stock/support/parsers.hh"

namespace pawl::stock {

bool ARPResponder::Entry::parse_prefix(const String& text, const ArgContext& context) {
    if (!IPPrefixArg(true).parse(text, network, mask, context)) return false;
    network &= mask;
    return true;
}

int ARPResponder::configure(Vector<String>& conf, ErrorHandler* errh) {
    for (const String& argument : conf) {
        if (add(argument, errh) < 0) return -1;
    }
    return 0;
}

void ARPResponder::add_handlers() {
    on_read("table", [this] {
        StringAccum text;
        for (const Entry& entry : entries_) {
            text << entry.network.unparse_with_mask(entry.mask) << ' ' << entry.ether << '\n';
        }
        return text.take_string();
    });
    on_lookup([this](IPAddress address) {
        const Entry* entry = find(address);
        return entry ? entry->ether.unparse() : String();
    });
    on_write("add", [this](const String& text, ErrorHandler* errh) { return add(text, errh); });
    on_write("remove",
             [this](const String& text, ErrorHandler* errh) { return remove(text, errh); });
}

int ARPResponder::add(const String& text, ErrorHandler* errh) {
    std::vector<Entry> added;
    std::optional<EtherAddress> stated;
    std::optional<EtherAddress> implied;  // By a name that stands for both kinds of address.
    bool valid = true;
    for (const String& word : split_words(text)) {
        Entry entry;
        const bool is_ether = EtherAddressArg::parse(word, entry.ether, this);
        if (entry.parse_prefix(word, this)) {
            added.push_back(entry);
            if (is_ether && !implied) implied = entry.ether;
        } else {
            valid = valid && is_ether && !stated;
            stated = entry.ether;
        }
    }
    const std::optional<EtherAddress> ether = stated ? stated : implied;
    if (!valid || added.empty() || !ether) {
        return errh->error("%<%s%> is not IP addresses and one Ethernet address", text.c_str());
    }
    for (const Entry& entry : added) insert({entry.network, entry.mask, *ether});
    return 0;
}

int ARPResponder::remove(const String& text, ErrorHandler* errh) {
    Entry unwanted;
    const auto matches = [&](const Entry& entry) { return entry.same_prefix(unwanted); };
    if (unwanted.parse_prefix(cp_uncomment(text), this) && std::erase_if(entries_, matches) > 0) {
        return 0;
    }
    return errh->error("no entry %<%s%>", text.c_str());
}

void ARPResponder::insert(const Entry& entry) {
    const auto place = std::ranges::find_if(entries_, [&](const Entry& other) {
        return entry.mask.mask_as_specific(other.mask) &&
               entry.network.matches_prefix(other.network, other.mask);
    });
    if (place != entries_.end() && place->same_prefix(entry)) {
        *place = entry;
    } else {
        entries_.insert(place, entry);
    }
}

const ARPResponder::Entry* ARPResponder::find(IPAddress address) const {
    const auto found = std::ranges::find_if(entries_, [&](const Entry& entry) {
        return address.matches_prefix(entry.network, entry.mask);
    });
    return found == entries_.end() ? nullptr : &*found;
}

Routed ARPResponder::route(Packet* packet) const {
    const std::optional<Arp> query = Arp::parse(data_of(packet));
    if (!query || query->operation != ARPOP_REQUEST) return {packet, 1};
    const Entry* entry = find(query->target_ip);
    if (!entry) return {packet, 1};
    const Arp reply{ARPOP_REPLY, entry->ether, query->target_ip, query->sender_ether,
                    query->sender_ip};
    Packet* frame = reply.to_frame(query->sender_ether, packet);
    packet->kill();
    return {frame};
}

EXPORT_ELEMENT(ARPResponder)

}  // namespace pawl::stock
