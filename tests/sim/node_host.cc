#include "tests/sim/node_host.hh"

#include <fmt/core.h>
#include <thread>

namespace pawl::sim {

NodeHost::NodeHost(std::string name, Network& network, Random& random, std::string& journal)
    : name_(std::move(name)), network_(network), random_(random), journal_(journal) {
    network.attach(*this);
}

void NodeHost::power_on() {
    power_off();
    threads_.assign(shard.placement.count, {});
    paused_until = {};
    clock_offset_ = random_.between(0us, 1000h);
    hatcp::Host& host = *this;
    node_ = std::make_unique<hatcp::Node>(
        config, shard, hatcp::Node::Entropy{random_.next() | 1, random_.bytes<16>()}, host,
        clock());
}

void NodeHost::power_off() {
    lose_input();
    node_.reset();
}

void NodeHost::lose_input() {
    inbox.clear();
    for (Thread& thread : threads_) thread.input.clear();
}

Time NodeHost::deadline_of(unsigned lane) const {
    const Thread& thread = threads_[lane];
    if (!thread.input.empty()) return thread.stalled_until;
    const Time due = node_->next_deadline(lane);
    return due == never ? never : std::max(due - clock_offset_, thread.stalled_until);
}

Time NodeHost::deadline() const {
    Time first = never;
    for (unsigned lane = 0; running() && lane < threads_.size(); ++lane) {
        first = std::min(first, deadline_of(lane));
    }
    return first;
}

void NodeHost::deal(Arrival arrival) {
    if (arrival.link == Link::data) ++frames_received;
    const std::optional<unsigned> chosen = arrival.link == Link::data
                                               ? node_->lane_of(arrival.frame.data.bytes())
                                               : arrival.port - config.sync.port;
    if (!chosen) {
        for (Thread& thread : threads_) thread.input.push_back(arrival);
    } else if (*chosen < threads_.size()) {
        threads_[*chosen].input.push_back(std::move(arrival));
    }
}

void NodeHost::run(Time now) {
    if (!running()) return inbox.clear();
    const auto started = std::chrono::steady_clock::now();
    for (Arrival& arrival : std::exchange(inbox, {})) deal(std::move(arrival));
    if (parallel) return run_in_parallel();
    const size_t first = threads_.size() == 1 ? 0 : random_.next() % threads_.size();
    for (size_t nth = 0; nth < threads_.size(); ++nth) {
        const auto lane = static_cast<unsigned>((first + nth) % threads_.size());
        if (deadline_of(lane) > now) continue;
        // A thread that wakes from a pause may see its timers before its sockets.
        const bool woken = now == paused_until || now == threads_[lane].stalled_until;
        run_lane(lane, woken && random_.percent(50));
    }
    busy += std::chrono::steady_clock::now() - started;
}

void NodeHost::run_in_parallel() {
    for (Thread& thread : threads_) {
        for (Arrival& each : thread.input)
            each.frame.data = Slice::copy_of(each.frame.data.bytes());
    }
    {
        std::vector<std::jthread> others;
        for (unsigned lane = 1; lane < threads_.size(); ++lane) {
            others.emplace_back([this, lane] { run_lane(lane, false); });
        }
        run_lane(0, false);
    }
    for (Thread& thread : threads_) {
        for (const auto& send : std::exchange(thread.output, {})) send();
    }
}

void NodeHost::run_lane(unsigned lane, bool timers_first) {
    if (timers_first) node_->poll(lane, clock());
    for (Arrival& arrival : std::exchange(threads_[lane].input, {})) {
        if (arrival.link == Link::data) {
            node_->receive_frame(lane, std::move(arrival.frame), clock());
        } else {
            node_->receive_sync(lane, Slice::copy_of(arrival.frame.data.bytes()).writable(),
                                clock());
        }
    }
    node_->poll(lane, clock());
}

void NodeHost::send_frame(unsigned lane, Frame frame) {
    if (!parallel) return network_.send_frame(*this, frame);
    threads_[lane].output.emplace_back([this, frame] { network_.send_frame(*this, frame); });
}

void NodeHost::send_sync(unsigned lane, const Endpoint& to, Bytes datagrams, size_t datagram_size) {
    const auto send = [=, this](Bytes all) {
        for_each_piece(all, datagram_size, [&](Bytes datagram) {
            if (tap) tap(to, datagram);
            network_.send_sync(*this, config.sync.port + lane, to, datagram);
        });
    };
    if (!parallel) return send(datagrams);
    threads_[lane].output.emplace_back(
        [send, copy = Slice::copy_of(datagrams)] { send(copy.bytes()); });
}

void NodeHost::log(std::string_view message) {
    journal_ += stamped(network_.now(), fmt::format("{}: {}", name_, message));
}

}  // namespace pawl::sim
