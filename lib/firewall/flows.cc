#include "lib/firewall/flows.hh"

#include <fmt/core.h>

#include "lib/middlebox/inspection.hh"
#include "lib/middlebox/purge.hh"

namespace pawl::firewall {
namespace {

using namespace middlebox;
using state::Transaction;

bool is_icmp(const FlowKey& key) {
    return key.protocol == IpView::icmp || key.protocol == IpView::icmp6;
}

std::string describe(const FlowKey& key, const FlowState& flow) {
    const char* phase = flow.answered != 0 ? "answered" : "unanswered";
    std::string protocol = std::to_string(key.protocol);
    if (is_icmp(key)) protocol = key.version == 4 ? "icmp" : "icmp6";
    if (key.protocol == IpView::udp) protocol = "udp";
    if (key.protocol == IpView::tcp) {
        protocol = "tcp";
        phase = to_string(flow.tcp.phase());
    }
    return fmt::format("{} {} {} {} {}\n", protocol,
                       Endpoint{key.inside, key.inside_port}.to_string(),
                       flow.opener == Side::inside ? ">" : "<",
                       Endpoint{key.outside, key.outside_port}.to_string(), phase);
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

std::optional<FlowState> Flows::find(Transaction& transaction, const FlowKey& key) const {
    const std::optional<FlowState> flow = transaction.get(table_, key);
    return flow && !has_expired(flow->deadline, transaction.seconds()) ? flow : std::nullopt;
}

void Flows::update(Transaction& transaction, const FlowKey& key, const FlowState& before, Side from,
                   const IpView& ip) const {
    FlowState flow = before;
    const bool is_reply = from != flow.opener;
    if (is_reply) flow.answered = 1;
    if (key.protocol == IpView::tcp) flow.tcp.observe(TcpTracker::flags_of(ip.transport), is_reply);
    flow.deadline =
        renewed_deadline(flow.deadline, transaction.seconds(), timeout(transaction, key, flow));
    if (flow != before) transaction.put(table_, key, flow);
}

uint32_t Flows::timeout(const Transaction& transaction, const FlowKey& key,
                        const FlowState& flow) const {
    uint32_t seconds = is_icmp(key) ? timeouts_.icmp : timeouts_.udp;
    bool is_proven = flow.answered != 0;
    if (key.protocol == IpView::tcp) {
        seconds = timeouts_.tcp.of(flow.tcp.phase());
        is_proven = is_proven && flow.tcp.phase() != TcpPhase::opening;
    }
    if (is_proven || transaction.has_room(table_, table_.capacity() / 4)) return seconds;
    return std::min(seconds, timeouts_.crowded);
}

void Flows::sweep(state::Upkeep& upkeep) {
    const uint32_t now = upkeep.seconds();
    sweeper_.step(upkeep, table_, [&](const FlowKey&, const FlowState& flow) {
        return has_expired(flow.deadline, now);
    });
}

bool Flows::flush(state::Upkeep& upkeep) const {
    return purge(upkeep, table_, [](const FlowKey&, const FlowState&) { return true; });
}

std::string Flows::report(state::Store& store, size_t most) const {
    std::string lines;
    size_t listed = 0;
    for (size_t partition = 0; partition < state::partition_count && listed < most; ++partition) {
        store.scan(table_, partition, [&](const FlowKey& key, const FlowState& flow) {
            if (listed++ < most) lines += describe(key, flow);
        });
    }
    return lines;
}

}  // namespace pawl::firewall
