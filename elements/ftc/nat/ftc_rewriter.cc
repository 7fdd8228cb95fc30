#include <click/config.h>

#include "elements/ftc/nat/ftc_rewriter.hh"

#include <arpa/inet.h>

#include <click/args.hh>
#include <click/error.hh>
#include <random>
#include <stdexcept>

#include "elements/common/pawl_args.hh"
#include "elements/ftc/nat/rewriter_args.hh"
#include "lib/nat/listing.hh"
#include "lib/net/wire.hh"

CLICK_DECLS

using pawl::nat::Settings;

namespace {

FTCRewriter& self(Element* element) {
    return *static_cast<FTCRewriter*>(element);
}

bool is_keyword(const String& word) {
    return !word.empty() && std::all_of(word.begin(), word.end(), [](char letter) {
        return (letter >= 'A' && letter <= 'Z') || letter == '_';
    });
}

}  // namespace

void* FTCRewriter::cast(const char* type) {
    return std::strcmp(type, "FTCRewriter") == 0 ? this : FTCElement::cast(type);
}

int FTCRewriter::configure_rewriter(Vector<String>& conf, Settings& settings, ErrorHandler* errh) {
    String capacity(static_cast<int>(Settings::default_capacity));
    uint32_t reap_interval = 0;  // Met by any setting, since expiry never pauses.
    int outside = -1;
    String ports;
    String filtering;
    Vector<String> forwards;
    if (Args(this, errh)
            .bind(conf)
            .read("CAPACITY", AnyArg(), capacity)
            .read("MAPPING_CAPACITY", AnyArg(), capacity)
            .read("REAP_INTERVAL", SecondsArg(), reap_interval)
            .read("DST_ANNO", sets_destination_)
            .read("OTHERS", BoundedIntArg(0, UINT8_MAX), others_)
            .read("OUTSIDE", BoundedIntArg(0, 1), outside)
            .read("PORTS", WordArg(), ports)
            .read("FILTERING", WordArg(), filtering)
            .read_all("FORWARD", AnyArg(), forwards)
            .consume() < 0) {
        return -1;
    }
    int sessions = 0;
    if (!IntArg().parse(capacity, sessions) || sessions < 1) {
        return errh->error("MAPPING_CAPACITY must be a positive number, and cannot be shared");
    }
    settings.capacity = sessions;
    if (others_ != drop && others_ + ninputs() > noutputs()) {
        return errh->error("OTHERS %d needs %d outputs", others_, others_ + ninputs());
    }
    if (outside >= 0) {
        const bool is_open = filtering == "endpoint-independent";
        if (!is_open && !filtering.empty() && filtering != "address-and-port-dependent") {
            return errh->error("FILTERING is address-and-port-dependent or endpoint-independent");
        }
        settings.boundary = {static_cast<uint8_t>(outside), is_open};
    } else if (!ports.empty() || !filtering.empty() || !forwards.empty()) {
        return errh->error("PORTS, FILTERING and FORWARD need OUTSIDE");
    }
    if (read_rules(conf, ports, settings, errh) < 0 ||
        read_forwards(forwards, settings, errh) < 0) {
        return -1;
    }
    std::random_device entropy;
    settings.secret = uint64_t{entropy()} << 32 | entropy();
    rewriter_ = pawl::nat::Rewriter::make(table_name("nat"), settings);
    fragments_.configure(table_name("fragments"));
    return 0;
}

int FTCRewriter::read_rules(const Vector<String>& conf, const String& other_ports,
                            Settings& settings, ErrorHandler* errh) {
    for (String text : conf) {
        const String word = cp_shift_spacevec(text);
        if (is_keyword(word)) return errh->error("keyword %s is not supported", word.c_str());
    }
    if (conf.size() != ninputs()) {
        return errh->error("expected %d input specifications, one for each input", ninputs());
    }
    for (int input = 0; input < conf.size(); ++input) {
        try {
            auto rule = RewriterParser(this).rule(conf[input], input);
            auto& ports = rule.pattern.source_ports;
            if (ports && !other_ports.empty()) ports = RewriterParser::source_ports(other_ports);
            if (ports && ports->low == 0 && translates(pawl::IpView::tcp)) {
                reject_setting("source ports start at 1");
            }
            settings.rules.push_back(rule);
        } catch (const std::invalid_argument& error) {
            return errh->error("input %d: %s", input, error.what());
        }
    }
    const char* flaw = settings.flaw();
    return flaw == nullptr ? 0 : errh->error("%s", flaw);
}

int FTCRewriter::read_forwards(const Vector<String>& forwards, Settings& settings,
                               ErrorHandler* errh) {
    for (const String& text : forwards) {
        if (!settings.boundary || !translates(pawl::IpView::tcp)) {
            return errh->error("only TCP and UDP ports can be forwarded");
        }
        try {
            RewriterParser(this).add_forward(text, settings.inside_rule().pattern,
                                             *settings.boundary);
        } catch (const std::invalid_argument& error) {
            return errh->error("FORWARD %s: %s", text.c_str(), error.what());
        }
    }
    return 0;
}

int FTCRewriter::process(Transaction& transaction, FTCPacket& packet) {
    const pawl::MutableBytes bytes = packet.writable_ip();
    const std::optional<pawl::IpView> ip = pawl::IpView::parse(bytes);
    const auto translate = [&] {
        const auto verdict = rewriter_->translate(transaction, packet.port(), *ip, bytes);
        if (verdict) finish(packet, *verdict, sets_destination_);
        return verdict;
    };
    std::optional<Verdict> verdict;
    if (!ip || ip->version != 4 || !translates(ip->protocol)) {
        if (others_ != drop) return others_ + packet.port();
        verdict = rewriter_->pass_or_drop(transaction, packet.port(), rewriter_->drops().invalid);
    } else if (ip->is_fragment()) {
        verdict = fragments_.process(transaction, packet, *ip, translate,
                                     std::mem_fn(&Verdict::apply_to_fragment));
        if (verdict && !ip->has_transport_header()) finish(packet, *verdict, sets_destination_);
    } else {
        verdict = translate();
    }
    return verdict ? verdict->output : drop;
}

void FTCRewriter::finish(FTCPacket& packet, const Verdict& verdict, bool sets_destination) {
    if (verdict.kind == Verdict::Kind::untouched) return;
    if (sets_destination) packet.get()->set_dst_ip_anno(IPAddress(htonl(verdict.destination)));
    if (verdict.kind != Verdict::Kind::hairpinned) return;
    // On a bump in the wire, nobody else would address the frame back to the router that sent it.
    WritablePacket* frame = packet.writable();
    constexpr size_t mac_size = sizeof(pawl::MacAddress);
    if (frame->network_header() >= frame->data() + pawl::EthernetHeader::size) {
        std::swap_ranges(frame->data(), frame->data() + mac_size, frame->data() + mac_size);
    }
}

void FTCRewriter::upkeep(Upkeep& upkeep) {
    rewriter_->expire(upkeep);
    fragments_.sweep(upkeep);
}

void FTCRewriter::add_table_handler(const char* name, uint8_t protocol) {
    const auto read = [](Element* element, void* number) {
        return click_string(list_halves(self(element).rewriter_->sessions(), *self(element).store(),
                                        reinterpret_cast<uintptr_t>(number)));
    };
    add_read_handler(name, +read, int{protocol}, Handler::f_expensive);
}

void FTCRewriter::add_handlers() {
    FTCElement::add_handlers();
    fragments_.add_handlers(this);
    if (!rewriter_) return;
    expose_tally(this, "drops_unmapped", rewriter_->drops().unmapped);
    expose_tally(this, "drops_invalid", rewriter_->drops().invalid);
    expose_tally(this, "drops_table_full", rewriter_->drops().table_full);
    expose_tally(this, "drops_no_port", rewriter_->drops().no_port);

    const auto failures = [](Element* element, void*) {
        const pawl::nat::Drops& drops = self(element).rewriter_->drops();
        return String(drops.table_full + drops.no_port);
    };
    const auto size = [](Element* element, void*) {
        return String(self(element).rewriter_->sessions().size(*self(element).store()));
    };
    const auto capacity = [](Element* element, void*) {
        return String(self(element).rewriter_->settings().capacity);
    };
    const auto mappings = [](Element* element, void*) {
        return click_string(
            list_mappings(self(element).rewriter_->sessions(), *self(element).store()));
    };
    const auto flow_list = [](Element* element, void*) {
        return click_string(
            list_some_mappings(self(element).rewriter_->sessions(), *self(element).store()));
    };
    const auto clear = [](const String&, Element* element, void*, ErrorHandler* errh) {
        return self(element).change_state(
            errh, [&](Upkeep& upkeep) { return self(element).rewriter_->clear(upkeep); });
    };
    add_read_handler("mapping_failures", +failures);
    for (const char* name : {"size", "table_size", "nmappings", "flows"}) {
        add_read_handler(name, +size);
    }
    add_read_handler("capacity", +capacity);
    add_read_handler("mappings", +mappings, 0, Handler::f_expensive);
    add_read_handler("flow_list", +flow_list, 0, Handler::f_expensive);
    add_write_handler("clear", +clear, 0, Handler::f_button);
}

void FTCRewriter::report(pawl::Exposition& out) {
    FTCElement::report(out);
    fragments_.report(out);
    out.gauge("nat_capacity_flows", "The most sessions that the table holds.",
              rewriter_->settings().capacity);
    const pawl::nat::Drops& drops = rewriter_->drops();
    report_drops(out, "unmapped", drops.unmapped);
    report_drops(out, "invalid", drops.invalid);
    report_drops(out, "table_full", drops.table_full);
    report_drops(out, "no_port", drops.no_port);
}

void FTCRewriter::report_state(pawl::Exposition& out, pawl::state::Store& state) {
    report_flows(out, rewriter_->sessions().size(state));
}

CLICK_ENDDECLS
