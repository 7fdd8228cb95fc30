#pragma once

#include <click/config.h>

#include <click/etheraddress.hh>
#include <click/ipaddress.hh>
#include <map>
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

    std::optional<uint32_t> protocol(const std::string& word) const override {
        if (const auto built_in = Names::protocol(word)) return built_in;
        return look_up(word).protocol;
    }

    std::optional<uint32_t> port(const std::string& word, uint32_t protocol) const override {
        if (const auto built_in = Names::port(word, protocol)) return built_in;
        return protocol == IPPROTO_TCP ? look_up(word).tcp_port : look_up(word).udp_port;
    }

  private:
    struct SystemName {
        std::optional<uint32_t> protocol, tcp_port, udp_port;
    };

    // Each search reads a whole file, and a long list of rules repeats its words.
    // NOLINTBEGIN(concurrency-mt-unsafe): configuration and handlers run one at a time.
    const SystemName& look_up(const std::string& word) const {
        const auto [place, is_new] = looked_up_.try_emplace(word);
        SystemName& name = place->second;
        if (!is_new) return name;
        const protoent* entry = getprotobyname(word.c_str());
        if (entry && entry->p_proto <= UINT8_MAX && word == entry->p_name) {
            name.protocol = entry->p_proto;
        }
        const auto port_in = [&](const char* transport) -> std::optional<uint32_t> {
            const servent* service = getservbyname(word.c_str(), transport);
            if (service) return ntohs(static_cast<uint16_t>(service->s_port));
            return std::nullopt;
        };
        name.tcp_port = port_in("tcp");
        name.udp_port = port_in("udp");
        return name;
    }
    // NOLINTEND(concurrency-mt-unsafe)

    ArgContext context_;
    mutable std::map<std::string, SystemName> looked_up_;
};

CLICK_ENDDECLS
