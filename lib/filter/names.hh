#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace pawl::filter {

struct NamedNumber {
    std::string_view name;
    uint32_t number;
};
using NameTable = std::span<const NamedNumber>;

std::optional<uint32_t> find_number(NameTable table, std::string_view name);
// Empty if the number has no name.
std::string_view find_name(NameTable table, uint32_t number);

// Click's built-in vocabulary.
NameTable protocol_names();
NameTable tcp_flag_names();
NameTable icmp_type_names();
NameTable icmp6_type_names();  // Not Click's.
NameTable icmp_code_names(uint32_t type);

// Decimal, or with C's prefixes for octal, hexadecimal and binary.
std::optional<int64_t> parse_integer(std::string_view word);

// Gives the words of a pattern their values, in host order. This class knows literals and the
// built-in names; a host derives from it to add its own.
class Names {
  public:
    struct Prefix {
        uint32_t address;
        uint32_t mask;
    };

    virtual ~Names() = default;

    // Whether patterns may also speak of IPv6, as Click's cannot. They then need DualStackLayers.
    virtual bool is_dual_stack() const { return false; }

    virtual std::optional<uint32_t> address(const std::string& word) const;
    virtual std::optional<Prefix> prefix(const std::string& word) const;
    virtual std::optional<uint64_t> ethernet_address(const std::string& word) const;
    virtual std::optional<uint32_t> protocol(const std::string& word) const;
    virtual std::optional<uint32_t> port(const std::string& word, uint32_t protocol) const;
};

template <class Base>
struct DualStackNames final : Base {
    using Base::Base;
    bool is_dual_stack() const override { return true; }
};

}  // namespace pawl::filter
