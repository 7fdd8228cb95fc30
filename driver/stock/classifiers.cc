#include "driver/stock/classifiers.hh"

#include "driver/stock/support/headers.hh"
#include "elements/common/pipeline_names.hh"
#include "lib/filter/byte_pattern.hh"
#include "lib/filter/ip_pattern.hh"

namespace pawl::stock {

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
