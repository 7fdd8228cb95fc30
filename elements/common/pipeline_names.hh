#pragma once

#include <click/config.h>

#include <click/etheraddress.hh>
#include <click/ipaddress.hh>
#include <netdb.h>

#include "elements/common/pawl_args.hh"
#include "lib/filter/names.hh"

CLICK_DECLS

// The names in IP patterns.
// Adds AddressInfo's names, Click's address shorthands, /etc/protocols and /etc/services.
class PipelineNames : public pawl::filter::Names {
  public:
    explicit PipelineNames(const Element* element) : context_(element) {}

    std::optional<uint32_t> address(const std::string& word) const override {
        IPAddress found;
        if (IPAddressArg().parse(click_string(word), found, context_)) return ntohl(found.addr());
        return std::nullopt;
    }

    std::optional<Prefix> prefix(const std::string& word) const override {
        if (const auto literal = Names::prefix(word)) return literal;
        IPAddress base;
        IPAddress mask;
        if (!IPPrefixArg().parse(click_string(word), base, mask, context_)) return std::nullopt;
        return Prefix{ntohl(base.addr()), ntohl(mask.addr())};
    }

    std::optional<uint64_t> ethernet_address(const std::string& word) const override {
        EtherAddress found;
        if (!EtherAddressArg().parse(click_string(word), found, context_)) return std::nullopt;
        return Names::ethernet_address(found.unparse().c_str());
    }

    // NOLINTBEGIN(concurrency-mt-unsafe): configuration and handlers run one at a time.
    std::optional<uint32_t> protocol(const std::string& word) const override {
        if (const auto built_in = Names::protocol(word)) return built_in;
        const protoent* entry = getprotobyname(word.c_str());
        if (entry && entry->p_proto <= UINT8_MAX && word == entry->p_name) return entry->p_proto;
        return std::nullopt;
    }

    std::optional<uint32_t> port(const std::string& word, uint32_t protocol) const override {
        if (const auto built_in = Names::port(word, protocol)) return built_in;
        const servent* entry = getservbyname(word.c_str(), protocol == IPPROTO_TCP ? "tcp" : "udp");
        if (entry) return ntohs(static_cast<uint16_t>(entry->s_port));
        return std::nullopt;
    }
    // NOLINTEND(concurrency-mt-unsafe)

  private:
    ArgContext context_;
};

CLICK_ENDDECLS
