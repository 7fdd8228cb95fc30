#include "tests/sim/tcp_host.hh"

namespace pawl::sim {

TcpHost::TcpHost(Network& network, const InterfaceConfig& interface, const tcp::Config& tcp,
                 const Secret& secret)
    : network_(network),
      config_(interface),
      secret_(secret),
      interface_(interface, digest_),
      stack_(tcp, secret_, interface_) {
    network.attach(*this);
}

Time TcpHost::deadline() const {
    return std::min(stack_.next_deadline(), interface_.next_deadline());
}

void TcpHost::run(Time now) {
    std::vector<Frame> output;
    interface_.begin(now, &output);
    stack_.begin(now);
    for (const Arrival& arrival : std::exchange(inbox, {})) receive(arrival.frame);
    stack_.expire();
    run_application(now);
    stack_.flush();
    interface_.finish();
    for (const Frame& frame : output) network_.send_frame(*this, frame);
}

void TcpHost::receive(const Frame& frame) {
    const ParsedFrame parsed(frame.data.bytes());
    if (parsed.kind == ParsedFrame::Kind::arp) interface_.receive_arp(parsed.arp);
    if (parsed.kind == ParsedFrame::Kind::tcp && config_.owns(parsed.ip.destination) &&
        parsed.checksums_hold(frame.offload)) {
        stack_.receive(parsed.flow(), parsed.tcp, Slice::copy_of(parsed.payload));
    }
    const auto error = parsed.icmp_error();
    if (error && error->mtu && parsed.checksums_hold(frame.offload)) {
        stack_.packet_too_big(error->flow, error->sequence, *error->mtu);
    }
}

std::vector<uint8_t> TcpHost::read_all(tcp::Connection& connection) {
    ByteQueue& queue = connection.receiver().queue();
    std::vector<uint8_t> bytes(queue.size());
    if (bytes.empty()) return bytes;
    queue.copy_out(0, bytes);
    queue.drop_front(bytes.size());
    connection.receiver().consumed(stack_.context());
    return bytes;
}

}  // namespace pawl::sim
