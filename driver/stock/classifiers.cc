#include "driver/stock/classifiers.hh"

#include <netdb.h>

#include "driver/stock/support/headers.hh"
#include "lib/filter/byte_pattern.hh"
#include "lib/filter/ip_pattern.hh"

namespace pawl::stock {
namespace {

// Adds AddressInfo's names, Click's address shorthands, /etc/protocols and /etc/services.
class PipelineNames : public filter::Names {
  public:
    explicit PipelineNames(const Element* element) : context_(element) {}

    std::optional<uint32_t> address(const std::string& word) const override {
        IPAddress found;
        if (IPAddressArg::parse(word, found, context_)) return ntohl(found.addr());
        return std::nullopt;
    }

    std::optional<Prefix> prefix(const std::string& word) const override {
        if (const auto literal = Names::prefix(word)) return literal;
        IPAddress base;
        IPAddress mask;
        if (!IPPrefixArg().parse(word, base, mask, context_)) return std::nullopt;
        return Prefix{ntohl(base.addr()), ntohl(mask.addr())};
    }

    std::optional<uint64_t> ethernet_address(const std::string& word) const override {
        EtherAddress found;
        if (!EtherAddressArg::parse(word, found, context_)) return std::nullopt;
        return Names::ethernet_address(found.unparse().str());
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

}  // namespace

int RuleSwitch::configure(Vector<String>& conf, ErrorHandler* errh) {
    if (one_rule_per_output() && conf.size() != noutputs()) {
        return errh->error("%d patterns for %d outputs", conf.size(), noutputs());
    }
    std::vector<filter::Rule> rules;
    for (int i = 0; i < conf.size(); ++i) {
        try {
            rules.push_back(parse_rule(conf[i], i));
        } catch (const filter::SyntaxError& error) {
            return errh->error("pattern %d: %s", i, error.what());
        }
        if (rules.back().verdict >= noutputs()) {
            return errh->error("pattern %d: there is no output %d", i, rules.back().verdict);
        }
    }
    program_ = filter::Program(rules);
    rule_texts_ = conf;
    return 0;
}

filter::Layers RuleSwitch::layers_of(const Packet* packet) const {
    return {bytes_from(packet, packet->mac_header()), network_bytes(packet),
            transport_bytes(packet)};
}

filter::Rule Classifier::parse_rule(const String& text, int position) const {
    return {filter::parse_byte_pattern(text.str()), position};
}

filter::Layers Classifier::layers_of(const Packet* packet) const {
    return {.link = data_of(packet)};
}

void IPClassifier::add_handlers() {
    for (int i = 0; i < noutputs(); ++i) {
        on_read("pattern" + String(i), [this, i] { return rule_texts()[i]; });
        on_write("pattern" + String(i), [this, i](const String& text, ErrorHandler* errh) {
            Vector<String> changed = rule_texts();
            changed[i] = cp_uncomment(text);
            return configure(changed, errh);
        });
    }
}

filter::Rule IPClassifier::parse_rule(const String& text, int position) const {
    return {filter::parse_ip_pattern(cp_unquote(text).str(), PipelineNames(this)), position};
}

filter::Rule IPFilter::parse_rule(const String& text, int /*position*/) const {
    return filter::parse_ip_rule(cp_unquote(text).str(), PipelineNames(this));
}

EXPORT_ELEMENT(Classifier)
EXPORT_ELEMENT(IPClassifier)
EXPORT_ELEMENT(IPFilter)

}  // namespace pawl::stock
