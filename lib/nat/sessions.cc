#include "lib/nat/sessions.hh"

namespace pawl::nat {
namespace {

// In Half::datagrams.
constexpr uint8_t count_mask = 3;
constexpr uint8_t replied = 4;
constexpr uint8_t streaming = replied | count_mask;

}  // namespace

Half Half::twin(const Flow& flow) const {
    Half other = *this;
    other.source = flow.destination;
    other.destination = flow.source;
    other.output = twin_output;
    other.twin_output = output;
    other.is_reply = !is_reply;
    return other;
}

// Returns the timeout that now applies.
uint32_t Sessions::observe(Half& half, uint8_t protocol, uint8_t flags) const {
    if (protocol == IpView::tcp) {
        half.tcp.observe(flags, half.is_reply);
        return timeouts_.tcp.of(half.tcp.phase());
    }
    if (timeouts_.stream == timeouts_.datagram) return timeouts_.datagram;
    if ((half.datagrams & count_mask) != count_mask) ++half.datagrams;
    if (half.is_reply) half.datagrams |= replied;
    return half.datagrams == streaming ? timeouts_.stream : timeouts_.datagram;
}

void Sessions::renew(state::Transaction& transaction, const Flow& flow, const Half& half,
                     uint8_t flags) const {
    Half renewed = half;
    const uint32_t timeout = observe(renewed, flow.protocol, flags);
    renewed.deadline = middlebox::renewed_deadline(half.deadline, transaction.seconds(), timeout);
    if (renewed == half) return;
    const Flow twin = half.result(flow).reversed();
    transaction.put(halves_, flow, renewed);
    if (twin != flow) transaction.put(halves_, twin, renewed.twin(flow));
}

void Sessions::erase(state::Transaction& transaction, const Flow& flow, const Half& half) const {
    transaction.erase(halves_, flow);
    transaction.erase(halves_, half.result(flow).reversed());
}

}  // namespace pawl::nat
