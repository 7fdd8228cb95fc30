#include "lib/balancer/balancer.hh"

#include "lib/middlebox/inspection.hh"

// What the balancer does with packets. Its operator's commands are in commands.cc.

namespace pawl::balancer {
namespace {

using namespace middlebox;
using state::Transaction;
using Kind = Translation::Kind;

std::nullopt_t drop(Transaction& transaction, std::atomic<uint64_t>& reason) {
    transaction.tally(reason);
    return std::nullopt;
}

bool is_sound(const IpView& ip) {
    return has_sound_transport(ip) && !ip.is_source_routed();
}

}  // namespace

bool Balancer::may_concern(Side from, const IpView& ip) const {
    const IpAddress& address = settings_.service.address;
    return (ip.version == 4) == address.is_v4() &&
           (from == Side::outside || ip.destination == address);
}

std::optional<Translation> Balancer::translate(Transaction& transaction, Side from,
                                               const IpView& ip) {
    const std::optional<Ends> ends = ends_of(from, ip);
    if (!ends) {
        const bool is_error = has_sound_transport(ip) && icmp_kind(ip) == IcmpKind::error;
        return is_error ? translate_error(transaction, from, ip) : Translation();
    }
    if (from == Side::outside) return from_server(transaction, *ends, ip);
    if (ends->server != settings_.service) return Translation();
    return is_sound(ip) ? from_client(transaction, ends->key, ip)
                        : drop(transaction, counters_.malformed);
}

std::optional<Balancer::Ends> Balancer::ends_of(Side from, const IpView& ip) const {
    if (!ip.has_ports() || !(ip.protocol == IpView::tcp ? settings_.tcp : settings_.udp)) return {};
    Ends ends{{{ip.source, ip.source_port()}, ip.protocol},
              {ip.destination, ip.destination_port()}};
    if (from == Side::outside) std::swap(ends.key.client, ends.server);
    return ends;
}

std::optional<Balancer::Flow> Balancer::find(Transaction& transaction, const FlowKey& key) const {
    const std::optional<Flow> flow = transaction.get(flows_, key);
    return flow && !has_expired(flow->life.deadline, transaction.seconds()) ? flow : std::nullopt;
}

// A segment in mid-stream opens a flow too. The hash finds a forgotten connection's backend again
// if the pool is as it was, and otherwise the backend that it names resets the connection.
std::optional<Translation> Balancer::from_client(Transaction& transaction, const FlowKey& key,
                                                 const IpView& ip) {
    std::optional<Flow> flow = transaction.get(flows_, key);
    if (!flow || !flow->life.goes_on_with(ip, transaction.seconds())) {
        const std::optional<Endpoint> backend = choose(transaction, key.client);
        if (!backend) return drop(transaction, counters_.no_backend);
        if (!flow && !transaction.has_room(flows_)) return drop(transaction, counters_.overflows);
        flow = Flow{.backend = *backend};
        transaction.tally(counters_.opened);
    }
    if (flow->life.observe(transaction, flows_, settings_.timeouts, Side::inside, ip)) {
        transaction.put(flows_, key, *flow);
    }
    return Translation{Kind::flow, Side::inside, flow->backend};
}

std::optional<Translation> Balancer::from_server(Transaction& transaction, const Ends& ends,
                                                 const IpView& ip) {
    std::optional<Flow> flow = find(transaction, ends.key);
    if (!flow || flow->backend != ends.server) return without_flow(transaction, ends.server);
    if (!is_sound(ip)) return drop(transaction, counters_.malformed);
    if (flow->life.observe(transaction, flows_, settings_.timeouts, Side::outside, ip)) {
        transaction.put(flows_, ends.key, *flow);
    }
    return Translation{Kind::flow, Side::outside, settings_.service};
}

// An error neither renews a flow nor ends it (RFC 5508 REQ-6).
std::optional<Translation> Balancer::translate_error(Transaction& transaction, Side from,
                                                     const IpView& ip) {
    const std::optional<IpView> quoted = quoted_packet(ip);
    const std::optional<Ends> ends = quoted ? ends_of(opposite(from), *quoted) : std::nullopt;
    if (!ends || (from == Side::inside && ends->server != settings_.service)) return Translation();
    const std::optional<Flow> flow = find(transaction, ends->key);
    if (from == Side::inside) {
        if (!flow) return drop(transaction, counters_.strays);
    } else if (!flow || flow->backend != ends->server) {
        return without_flow(transaction, ends->server);
    }
    if (!is_sound(ip)) return drop(transaction, counters_.malformed);
    return Translation{Kind::error, from, from == Side::inside ? flow->backend : settings_.service};
}

// A backend's late packet must not show its address to a client.
std::optional<Translation> Balancer::without_flow(Transaction& transaction,
                                                  const Endpoint& server) {
    if (settings_.direct || !pool_.contains(transaction, server)) return Translation();
    return drop(transaction, counters_.strays);
}

std::optional<Endpoint> Balancer::choose(Transaction& transaction, const Endpoint& client) const {
    return pool_.choose(transaction, settings_.affinity ? Endpoint{client.address} : client);
}

void Balancer::sweep(state::Upkeep& upkeep) {
    const uint32_t now = upkeep.seconds();
    sweeper_.step(upkeep, flows_, [&](const FlowKey&, const Flow& flow) {
        return has_expired(flow.life.deadline, now);
    });
}

}  // namespace pawl::balancer
