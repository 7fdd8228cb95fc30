#include "driver/stock/address_info.hh"

#include <click/nameinfo.hh>

#include <bit>

#include "driver/stock/support/parsers.hh"

namespace pawl::stock {

int AddressInfo::configure(Vector<String>& conf, ErrorHandler* errh) {
    for (const String& argument : conf) {
        const Vector<String> words = split_words(argument);
        if (words.size() == 1) return errh->error("%<%s%> has no address", argument.c_str());
        unsigned defined = 0;
        for (int i = 1; i < words.size(); ++i) {
            if (define(words[0], words[i], defined)) continue;
            return errh->error("%<%s%> is not an IPv4 or Ethernet address", words[i].c_str());
        }
    }
    return 0;
}

// `defined` has a bit for each kind that the name has so far. Text of one kind replaces an earlier
// address; text of several kinds only fills the gaps.
bool AddressInfo::define(const String& alias, const String& text, unsigned& defined) {
    EtherAddress ether;
    IPAddress prefix[2];
    auto& [address, mask] = prefix;
    const auto bit = [](NameInfo::DBType kind) { return 1U << kind; };

    unsigned kinds = 0;
    if (EtherAddressArg::parse(text, ether, this)) kinds |= bit(NameInfo::T_ETHERNET_ADDR);
    if (IPAddressArg::parse(text, address, this)) {
        kinds |= bit(NameInfo::T_IP_ADDR);
    } else if (IPPrefixArg().parse(text, address, mask, this)) {
        kinds |= bit(NameInfo::T_IP_PREFIX);
        if (!(address & ~mask).empty()) kinds |= bit(NameInfo::T_IP_ADDR);
    }

    const unsigned wanted = std::has_single_bit(kinds) ? kinds : kinds & ~defined;
    const auto store = [&](NameInfo::DBType kind, const void* value, size_t size) {
        if ((wanted & bit(kind)) != 0) NameInfo::define(kind, this, alias, value, size);
    };
    store(NameInfo::T_ETHERNET_ADDR, &ether, sizeof ether);
    store(NameInfo::T_IP_ADDR, &address, sizeof address);
    store(NameInfo::T_IP_PREFIX, prefix, sizeof prefix);
    defined |= kinds;
    return kinds != 0;
}

EXPORT_ELEMENT(AddressInfo)

}  // namespace pawl::stock
