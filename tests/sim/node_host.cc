#include "tests/sim/node_host.hh"

#include <fmt/core.h>

namespace pawl::sim {

NodeHost::NodeHost(std::string name, Network& network, Random& random, std::string& journal)
    : name_(std::move(name)), network_(network), random_(random), journal_(journal) {
    network.attach(*this);
}

void NodeHost::power_on() {
    inbox.clear();
    paused_until = {};
    clock_offset_ = random_.between(0us, 1000h);
    hatcp::Host& host = *this;
    node_ = std::make_unique<hatcp::Node>(
        config, shard, hatcp::Node::Entropy{random_.next() | 1, random_.bytes<16>()}, host,
        network_.now() + clock_offset_);
}

Time NodeHost::deadline() const {
    const Time due = running() ? node_->next_deadline() : never;
    return due == never ? never : due - clock_offset_;
}

void NodeHost::run(Time now) {
    std::vector<Arrival> arrivals = std::exchange(inbox, {});
    if (!running()) return;
    const Time clock = now + clock_offset_;
    const auto started = std::chrono::steady_clock::now();
    // A process that wakes from a pause may see its timers before its sockets.
    if (now == paused_until && random_.percent(50)) node_->poll(clock);
    for (Arrival& arrival : arrivals) {
        if (arrival.link == Link::data) {
            ++frames_received;
            node_->receive_frame(std::move(arrival.frame), clock);
        } else {
            node_->receive_sync(Slice::copy_of(arrival.frame.data.bytes()).writable(), clock);
        }
    }
    node_->poll(clock);
    busy += std::chrono::steady_clock::now() - started;
}

void NodeHost::send_sync(Bytes datagrams, size_t datagram_size) {
    for_each_piece(datagrams, datagram_size, [&](Bytes datagram) {
        if (tap) tap(datagram);
        network_.send_sync(*this, *peer, datagram);
    });
}

void NodeHost::log(std::string_view message) {
    journal_ += fmt::format("{:>10} us  {}: {}\n", network_.now().time_since_epoch().count(), name_,
                            message);
}

}  // namespace pawl::sim
