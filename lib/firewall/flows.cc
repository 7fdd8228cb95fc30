#include "lib/firewall/flows.hh"

#include <fmt/core.h>

#include "lib/filter/names.hh"
#include "lib/middlebox/inspection.hh"
#include "lib/middlebox/table_commands.hh"

namespace pawl::firewall {
namespace {

using namespace middlebox;
using state::Transaction;

std::string describe(const FlowKey& key, const FlowLife& flow) {
    std::string protocol(filter::find_name(filter::protocol_names(), key.protocol));
    if (protocol.empty()) {
        protocol = key.protocol == IpView::icmp6 ? "icmp6" : std::to_string(key.protocol);
    }
    return fmt::format(
        "{} {} {} {} {}\n", protocol, Endpoint{key.inside, key.inside_port}.to_string(),
        flow.opener == Side::inside ? ">" : "<",
        Endpoint{key.outside, key.outside_port}.to_string(), flow.phase_name(key.protocol));
}

}  // namespace

std::optional<FlowKey> FlowKey::of(Side from, const IpView& ip) {
    FlowKey key{ip.source, ip.destination, 0, 0, ip.protocol, ip.version};
    const IcmpKind kind = icmp_kind(ip);
    if (has_flow_ports(ip)) {
        key.inside_port = load<uint16_t>(ip.transport, 0);
        key.outside_port = load<uint16_t>(ip.transport, 2);
    } else if (kind == IcmpKind::request || kind == IcmpKind::reply) {
        key.inside_port = load<uint16_t>(ip.transport, 4);
        key.outside_port = icmp_request_type(ip);
        if (kind == IcmpKind::reply) std::swap(key.inside_port, key.outside_port);
        key.asked_from_outside = (kind == IcmpKind::request) == (from == Side::outside);
    } else if (kind != IcmpKind::not_icmp) {
        return std::nullopt;
    }
    if (from == Side::outside) {
        std::swap(key.inside, key.outside);
        std::swap(key.inside_port, key.outside_port);
    }
    return key;
}

std::optional<FlowLife> Flows::find(Transaction& transaction, const FlowKey& key) const {
    const std::optional<FlowLife> flow = transaction.get(table_, key);
    return flow && !has_expired(flow->deadline, transaction.seconds()) ? flow : std::nullopt;
}

void Flows::update(Transaction& transaction, const FlowKey& key, FlowLife flow, Side from,
                   const IpView& ip) const {
    if (flow.observe(transaction, table_, timeouts_, from, ip)) transaction.put(table_, key, flow);
}

void Flows::sweep(state::Upkeep& upkeep) {
    const uint32_t now = upkeep.seconds();
    sweeper_.step(upkeep, table_, [&](const FlowKey&, const FlowLife& flow) {
        return has_expired(flow.deadline, now);
    });
}

bool Flows::flush(state::Upkeep& upkeep) const {
    return purge(upkeep, table_, [](const FlowKey&, const FlowLife&) { return true; });
}

std::string Flows::report(state::Store& store) const {
    return list(store, table_, describe);
}

}  // namespace pawl::firewall
