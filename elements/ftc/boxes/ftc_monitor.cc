#include <click/config.h>

#include "elements/ftc/boxes/ftc_monitor.hh"

#include <fmt/core.h>

#include <click/error.hh>

#include "elements/common/pawl_args.hh"

CLICK_DECLS

int FTCMonitor::configure(Vector<String>& conf, ErrorHandler* errh) {
    pawl::middlebox::Sharing sharing;
    pawl::middlebox::FlowMeter::Settings settings;
    bool per_flow = false;
    uint32_t capacity = settings.capacity;
    if (Args(conf, this, errh)
            .read_p("SHARING", SharingArg(), sharing)
            .read("PER_FLOW", per_flow)
            .read("CAPACITY", capacity)
            .read("TIMEOUT", DurationArg(), settings.timeout)
            .complete() < 0) {
        return -1;
    }
    if (capacity == 0) return errh->error("CAPACITY must be 1 or more");
    if (settings.timeout <= pawl::Duration()) return errh->error("TIMEOUT must be positive");
    settings.capacity = capacity;
    make_totals(sharing);
    if (per_flow) flows_.emplace(table_name("flows"), settings);
    return 0;
}

int FTCMonitor::process(Transaction& transaction, FTCPacket& packet) {
    const size_t bytes = packet.get()->length();
    if (flows_) {
        const auto ip = packet.ip();
        if (ip && !flows_->add_packet(transaction, *ip, bytes)) transaction.tally(untracked_);
    }
    totals().add_packet(transaction, bytes);  // Last, as its lock is the one that others want.
    return packet.port();
}

void FTCMonitor::upkeep(Upkeep& upkeep) {
    if (flows_) flows_->expire(upkeep);
}

void FTCMonitor::add_handlers() {
    CountingElement::add_handlers();
    add_read_handler("flows", read_flows);
    for (const char* name : {"top_flows", "flow_list"}) {
        add_read_handler(name, read_top_flows, 0, Handler::f_expensive);
    }
    expose_tally(this, "untracked", untracked_);
}

void FTCMonitor::report(pawl::Exposition& out) {
    CountingElement::report(out);
    out.counter("monitor_untracked_packets", "Packets whose flow found no room.", untracked_);
}

void FTCMonitor::report_state(pawl::Exposition& out, pawl::state::Store& state) {
    CountingElement::report_state(out, state);
    if (flows_) report_flows(out, flows_->size(state));
}

String FTCMonitor::read_flows(Element* element, void*) {
    auto* self = static_cast<FTCMonitor*>(element);
    return String(self->flows_ ? self->flows_->size(*self->store()) : 0);
}

String FTCMonitor::read_top_flows(Element* element, void*) {
    constexpr size_t listed = 100;
    auto* self = static_cast<FTCMonitor*>(element);
    if (!self->flows_) return {};
    std::string text;
    for (const auto& flow : self->flows_->largest(*self->store(), listed)) {
        text += fmt::format("{} {} {} {} {}\n", flow.protocol, flow.source.to_string(),
                            flow.destination.to_string(), flow.volume.packets, flow.volume.bytes);
    }
    return click_string(text);
}

CLICK_ENDDECLS
EXPORT_ELEMENT(FTCMonitor)
ELEMENT_MT_SAFE(FTCMonitor)
