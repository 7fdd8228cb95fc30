#include <click/config.h>

#include <click/error.hh>

#include "elements/common/element_clock.hh"
#include "elements/common/pawl_args.hh"
#include "elements/hatcp/hatcp.hh"
#include "lib/cluster/report.hh"
#include "lib/hatcp/report.hh"

// What operators read from HATCP and write to it. Any thread may be the caller.

CLICK_DECLS

using pawl::hatcp::SwitchoverRequest;

namespace {

std::optional<SwitchoverRequest> parse_switchover(const String& text) {
    Vector<String> words;
    cp_spacevec(cp_uncomment(text), words);
    SwitchoverRequest request;
    for (const String& word : words) {
        if (word == "snapshot" && !std::exchange(request.allow_snapshot, true)) continue;
        if (request.to) return std::nullopt;
        request.to = pawl::Endpoint::parse(view_of(word));
        if (!request.to) return std::nullopt;
    }
    return request;
}

}  // namespace

void HATCP::add_pair_handlers() {
    add_reading_handlers(this, pawl::hatcp::readings(), [](const HATCP& self, const auto& reading) {
        const std::lock_guard lock(self.control_mutex_);
        return self.node_ ? reading.read(*self.node_) : "";
    });
    add_write_handler("switchover", write_switchover, 0);
}

void HATCP::add_handlers() {
    settings_.is_cluster() ? add_cluster_handlers() : add_pair_handlers();
    add_read_handler("status", read_status, 0);
    set_handler("connection_list", Handler::f_read | Handler::f_read_param, read_connections);
    add_write_handler("peers", write_peers, 0);
    input_drops_.expose(this, "input_drops");
    network_.add_handlers(this);
    hook_.add_handlers(this);
    add_metrics_handlers(this);
}

pawl::Metrics HATCP::own_counters() const {
    return {{"input_drops", input_drops_.value()},
            {"other_vlan_frames", network_.other_vlan_frames()},
            {"hook_runs", hook_.runs()},
            {"hook_failures", hook_.failures()}};
}

void HATCP::report(pawl::Exposition& out) {
    const std::lock_guard lock(control_mutex_);
    with_node([&](const auto& node) { report_node(node, own_counters(), steady_now(), out); });
}

String HATCP::read_node(auto read) const {
    const std::lock_guard lock(control_mutex_);
    if (member_) return click_string(read(*member_));
    return node_ ? click_string(read(*node_)) : String();
}

String HATCP::read_status(Element* element, void*) {
    const auto* self = static_cast<HATCP*>(element);
    return self->read_node(
        [&](const auto& node) { return status_json(node, self->own_counters(), steady_now()); });
}

int HATCP::read_connections(int, String& text, Element* element, const Handler*,
                            ErrorHandler* errh) {
    const String cursor = cp_uncomment(text);
    try {
        text = static_cast<HATCP*>(element)->read_node(
            [&](const auto& node) { return connection_page_json(node, view_of(cursor)); });
    } catch (const std::invalid_argument& failure) {
        return errh->error("%s", failure.what());
    }
    return 0;
}

int HATCP::write_peers(const String& text, Element* element, void*, ErrorHandler* errh) {
    auto* self = static_cast<HATCP*>(element);
    const std::lock_guard lock(self->control_mutex_);
    if (self->member_) return errh->error("the members of a cluster cannot change while it runs");
    if (!self->node_ || !self->settings_.is_replicated()) {
        return errh->error("this node started without SYNC and PEER, and cannot have peers");
    }
    std::vector<pawl::Endpoint> peers;
    if (!AddressListArg::parse(cp_uncomment(text), peers, ArgContext(self, errh)) ||
        self->settings_.check_peers(peers, errh) < 0) {
        return -EINVAL;
    }
    self->node_->set_peers(std::move(peers));
    return 0;
}

int HATCP::write_switchover(const String& text, Element* element, void*, ErrorHandler* errh) {
    auto* self = static_cast<HATCP*>(element);
    const auto request = parse_switchover(text);
    if (!request)
        return errh->error("expected [snapshot] [ADDRESS:PORT], naming a peer by its SYNC");
    const std::lock_guard lock(self->control_mutex_);
    if (!self->node_) return errh->error("this node is not the primary");
    const std::string refusal = self->node_->start_switchover(*request, steady_now());
    return refusal.empty() ? 0 : errh->error("%s", refusal.c_str());
}

CLICK_ENDDECLS
