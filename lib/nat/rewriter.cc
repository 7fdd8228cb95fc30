#include "lib/nat/rewriter.hh"

#include "lib/nat/boundary_rewriter.hh"
#include "lib/nat/pattern_rewriter.hh"
#include "lib/nat/rewrite.hh"
#include "lib/net/tcp_header.hh"

namespace pawl::nat {
namespace {

bool is_echo_reply(const IpView& ip) {
    return ip.protocol == IpView::icmp && ip.transport[0] == Icmp::echo_reply;
}

// With an identifier of zero, a request and a reply in the same direction have the same Flow.
bool is_echo_of_wrong_type(const IpView& ip, bool reply_expected) {
    return ip.protocol == IpView::icmp && is_echo_reply(ip) != reply_expected;
}

}  // namespace

void Verdict::apply_to_fragment(MutableBytes packet) const {
    if (kind == Kind::untouched) return;
    rewrite_addresses(packet, source, destination);
    rewrite_id(packet, id);
}

std::unique_ptr<Rewriter> Rewriter::make(const std::string& name, const Settings& settings) {
    if (!settings.boundary) return std::make_unique<PatternRewriter>(name, settings);
    return std::make_unique<BoundaryRewriter>(name, settings, *settings.boundary);
}

Rewriter::Rewriter(const std::string& name, const Settings& settings)
    : settings_(settings), sessions_(name + ".sessions", settings.capacity, settings.timeouts) {}

std::optional<Verdict> Rewriter::translate(state::Transaction& transaction, size_t input,
                                           const IpView& ip, MutableBytes packet) {
    const std::optional<Flow> flow = Flow::of(ip);
    const bool is_tcp = ip.protocol == IpView::tcp;
    if (!flow || (is_tcp && ip.transport.size() < TcpHeader::min_size)) {
        return pass_or_drop(transaction, input, drops_.invalid);
    }
    const uint8_t flags = is_tcp ? middlebox::TcpTracker::flags_of(ip.transport) : 0;

    std::optional<Half> half = find(transaction, *flow);
    if (half) {
        if (!admits(input, *half) || is_echo_of_wrong_type(ip, half->is_reply)) {
            return refuse(transaction, drops_.invalid);
        }
    } else if (is_echo_reply(ip) || settings_.rules[input].action == Rule::Action::pass) {
        return pass_or_drop(transaction, input, drops_.unmapped);
    } else {
        half = begin(transaction, input, *flow, flags);
        if (!half) return std::nullopt;
    }
    sessions_.renew(transaction, *flow, *half, flags);

    Verdict verdict = verdict_for(ip, *half);
    rewrite_flow(packet, half->result(*flow));
    if (ip.is_fragment()) {
        verdict.id = fragment_id(transaction, ip, *half);
        rewrite_id(packet, verdict.id);
    }
    return verdict;
}

std::optional<Verdict> Rewriter::translate_error(state::Transaction& transaction, size_t input,
                                                 const IpView& ip, MutableBytes packet) {
    if (ip.version != 4 || ip.protocol != IpView::icmp || ip.is_fragment() ||
        ip.transport.size() < IcmpHeader::size || !Icmp::is_error(ip.transport[0])) {
        return std::nullopt;
    }
    const auto quote = IpView::parse_quoted(ip.transport.subspan(IcmpHeader::size));
    const std::optional<Flow> quoted = quote ? Flow::of(*quote) : std::nullopt;
    if (!quote || !quoted) return std::nullopt;

    // The error travels the way that an answer to the quoted packet would.
    const Flow flow = quoted->reversed();
    const std::optional<Half> half = find(transaction, flow);
    if (!half || !admits(input, *half) || is_echo_of_wrong_type(*quote, !half->is_reply)) {
        return std::nullopt;
    }
    const std::optional<uint32_t> source = error_source(input, ip, flow, *half);
    if (!source) return std::nullopt;

    Verdict verdict = verdict_for(ip, *half);
    verdict.source = *source;
    if (ip.destination.to_v4() != flow.destination.address) {
        verdict.destination = ip.destination.to_v4();
    }
    rewrite_quote(packet.first(ip.packet.size()), half->result(flow).reversed());
    rewrite_addresses(packet, verdict.source, verdict.destination);
    return verdict;
}

std::optional<Verdict> Rewriter::pass_or_drop(state::Transaction& transaction, size_t input,
                                              std::atomic<uint64_t>& reason) const {
    const Rule& rule = settings_.rules[input];
    if (rule.action == Rule::Action::pass) return Verdict{.output = rule.output};
    return refuse(transaction, reason);
}

Verdict Rewriter::verdict_for(const IpView& ip, const Half& half) const {
    const bool turns = settings_.boundary && half.output == half.twin_output;
    return {half.source.address, half.destination.address, static_cast<uint16_t>(ip.fragment_id),
            half.output, turns ? Verdict::Kind::hairpinned : Verdict::Kind::translated};
}

std::optional<Half> Rewriter::find(state::Transaction& transaction, const Flow& flow) {
    const std::optional<Half> half = sessions_.get(transaction, flow);
    if (!half || !middlebox::has_expired(half->deadline, transaction.seconds())) return half;
    end(transaction, flow, *half);
    return std::nullopt;
}

void Rewriter::end(state::Transaction& transaction, const Flow& flow, const Half& half) {
    sessions_.erase(transaction, flow, half);
    if (half.is_reply) {
        release(transaction, half.result(flow).reversed(), half.twin(flow));
    } else {
        release(transaction, flow, half);
    }
}

void Rewriter::expire(state::Upkeep& upkeep) {
    sessions_.sweep(upkeep, [this](state::Transaction& transaction, const Flow& flow,
                                   const Half& half) { end(transaction, flow, half); });
}

bool Rewriter::clear(state::Upkeep& upkeep) {
    std::vector<Flow> flows;
    sessions_.scan(upkeep.store(), [&](const Flow& flow, const Half& half) {
        if (!half.is_reply) flows.push_back(flow);
    });
    return std::ranges::all_of(flows, [&](const Flow& flow) {
        return upkeep.transact([&](state::Transaction& transaction) {
            if (const auto half = sessions_.get(transaction, flow)) end(transaction, flow, *half);
        });
    });
}

}  // namespace pawl::nat
