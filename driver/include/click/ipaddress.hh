#pragma once

#include <click/glue.hh>
#include <click/string.hh>

// An IPv4 address or netmask, in network byte order.
class IPAddress {
  public:
    IPAddress() = default;
    IPAddress(uint32_t network_order) : address_(network_order) {}
    IPAddress(struct in_addr address) : address_(address.s_addr) {}
    explicit IPAddress(const unsigned char* bytes) { std::memcpy(&address_, bytes, 4); }

    static IPAddress make_prefix(int bits) { return bits ? htonl(~0U << (32 - bits)) : 0; }
    static IPAddress make_broadcast() { return ~0U; }

    uint32_t addr() const { return address_; }
    operator uint32_t() const { return address_; }
    struct in_addr in_addr() const {
        return {address_};
    }
    operator struct in_addr() const { return {address_}; }
    unsigned char* data() { return reinterpret_cast<unsigned char*>(&address_); }
    const unsigned char* data() const { return reinterpret_cast<const unsigned char*>(&address_); }

    bool empty() const { return address_ == 0; }
    bool is_multicast() const { return (data()[0] & 0xF0) == 0xE0; }
    int mask_to_prefix_len() const;  // -1 if this is not a prefix's mask.
    bool matches_prefix(IPAddress network, IPAddress mask) const {
        return ((address_ ^ network.address_) & mask.address_) == 0;
    }
    bool mask_as_specific(IPAddress mask) const {
        return (address_ & mask.address_) == mask.address_;
    }

    String unparse() const;
    String unparse_mask() const;
    String unparse_with_mask(IPAddress mask) const;

    IPAddress operator&(IPAddress other) const { return address_ & other.address_; }
    IPAddress operator|(IPAddress other) const { return address_ | other.address_; }
    IPAddress operator~() const { return ~address_; }
    IPAddress& operator&=(IPAddress other) { return *this = *this & other; }
    IPAddress& operator|=(IPAddress other) { return *this = *this | other; }

  private:
    uint32_t address_ = 0;
};
