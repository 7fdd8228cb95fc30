#include "lib/nat/pattern_rewriter.hh"

namespace pawl::nat {
namespace {

// All but the source port.
Flow apply(const Pattern& pattern, Flow flow) {
    if (pattern.source != 0) flow.source.address = pattern.source;
    if (pattern.destination.address != 0) flow.destination.address = pattern.destination.address;
    if (pattern.destination.port != 0 && flow.protocol != IpView::icmp) {
        flow.destination.port = pattern.destination.port;
    }
    return flow;
}

}  // namespace

std::optional<Half> PatternRewriter::begin(state::Transaction& transaction, size_t input,
                                           const Flow& flow, uint8_t) {
    const Rule& rule = settings().rules[input];
    if (rule.action != Rule::Action::map) return refuse(transaction, drops().unmapped);
    if (!sessions().has_room(transaction)) return refuse(transaction, drops().table_full);

    const Flow wanted = apply(rule.pattern, flow);
    const auto is_taken = [&](uint16_t port) {
        const Flow reply{wanted.destination, {wanted.source.address, port}, flow.protocol};
        return sessions().get(transaction, reply).has_value();
    };
    const auto port =
        finder_.find(transaction, rule.pattern, wanted, flow.source.address, std::cref(is_taken));
    if (!port) return refuse(transaction, drops().no_port);
    return Half{.source = {wanted.source.address, *port},
                .destination = wanted.destination,
                .output = rule.output,
                .twin_output = rule.reply_output};
}

// Either half may have stood in the way of a search.
void PatternRewriter::release(state::Transaction& transaction, const Flow& flow, const Half& half) {
    finder_.release(transaction, half.result(flow));
    finder_.release(transaction, flow.reversed());
}

}  // namespace pawl::nat
