#include "lib/middlebox/flow_life.hh"

namespace pawl::middlebox {

bool FlowLife::observe(const state::Transaction& transaction, const state::RawTable& table,
                       const FlowTimeouts& timeouts, Side from, const IpView& ip) {
    const FlowLife before = *this;
    if (from != opener) answered = 1;
    bool is_proven = answered != 0;
    uint32_t timeout = timeouts.udp;
    if (ip.protocol == IpView::tcp) {
        tcp.observe(TcpTracker::flags_of(ip.transport), from != opener);
        timeout = timeouts.tcp.of(tcp.phase());
        is_proven = is_proven && tcp.phase() != TcpPhase::opening;
    } else if (ip.protocol == IpView::icmp || ip.protocol == IpView::icmp6) {
        timeout = timeouts.icmp;
    }
    if (!is_proven && !transaction.has_room(table, table.capacity() / 4)) {
        timeout = std::min(timeout, timeouts.crowded);
    }
    deadline = renewed_deadline(deadline, transaction.seconds(), timeout);
    return *this != before;
}

const char* FlowLife::phase_name(uint8_t protocol) const {
    if (protocol == IpView::tcp) return to_string(tcp.phase());
    return answered != 0 ? "answered" : "unanswered";
}

}  // namespace pawl::middlebox
