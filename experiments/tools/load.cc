// pawl-load: the source and the sink of UDP packets through a routed chain. Only a window of them
// is ever in flight, so none is lost to overload, and the loss of any is an error. With a rate, it
// sends by the clock instead, times each request, and counts what is lost.

#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>

#include <algorithm>
#include <numeric>
#include <vector>

#include "experiments/tools/link_end.hh"
#include "experiments/tools/settings.hh"
#include "lib/base/time.hh"
#include "lib/net/ip_view.hh"

namespace pawl::bench {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

constexpr auto usage = R"(usage: pawl-load NAME=VALUE...
  inside, outside   network namespaces
  client, server    the addresses that it takes there
  inside_router, outside_router
  sources           the first source address; each has 64 flows
  flows, requests   how many of each; the requests take the flows in turn
  replies           for each request
  size              of a frame, from 60 to 1514
  window            the most packets in flight
  patience          seconds without a packet before it fails
Optional:
  milliseconds      after which it sends no more requests
  rate              requests a second, evenly spaced, whatever the window)";

// As a JSON object, in microseconds.
std::string describe(std::vector<Clock::duration> latencies) {
    std::ranges::sort(latencies);
    const auto in_us = [](std::chrono::duration<double, std::micro> time) { return time.count(); };
    const auto at = [&](double share) { return in_us(latencies[share * (latencies.size() - 1)]); };
    const double mean = in_us(std::reduce(latencies.begin(), latencies.end())) / latencies.size();
    return fmt::format(
        R"({{"min": {}, "p50": {}, "p90": {}, "p99": {}, "p99.9": {}, "max": {}, "mean": {}}})",
        at(0), at(0.5), at(0.9), at(0.99), at(0.999), at(1), mean);
}

class Load {
  public:
    explicit Load(const Settings& settings)
        : sources_(settings.address("sources").to_v4()),
          flows_(settings.number("flows", 1)),
          requests_(settings.number("requests", 1)),
          replies_(settings.number("replies", 0, 1000)),
          ip_size_(settings.number("size", ETH_ZLEN, ETH_FRAME_LEN) - EthernetHeader::size),
          window_(settings.number("window", 1 + replies_, 8192)),
          patience_(settings.number("patience", 1)),
          longest_(settings.has("milliseconds") ? settings.number("milliseconds", 1) : UINT32_MAX),
          rate_(settings.has("rate") ? settings.number("rate", 1) : 0),
          client_(settings.text("inside"), settings.address("client"),
                  settings.address("inside_router")),
          server_(settings.text("outside"), settings.address("server"),
                  settings.address("outside_router")) {}

    // Lets the routers and the two ends find each other, which may lose packets.
    void probe() {
        const auto deadline = Clock::now() + patience_;
        for (auto next_try = Clock::now(); !probe_answered_; exchange()) {
            if (Clock::now() > deadline) throw std::runtime_error("no packet got through and back");
            if (Clock::now() < next_try) continue;
            if (client_.knows_router() && server_.knows_router()) {
                send_request(0, Kind::probe);
            } else {
                client_.ask_for_router();
                server_.ask_for_router();
            }
            next_try = Clock::now() + 10ms;
        }
    }

    void run() { rate_ == 0 ? run_windowed() : run_paced(); }

  private:
    enum class Kind : uint8_t { probe, load };
    // The payload is the kind, the time of sending, and zeros.
    static constexpr size_t kind_at = 8;
    static constexpr size_t time_at = kind_at + 2;
    static constexpr size_t zeros_at = time_at + sizeof(uint64_t);
    static constexpr uint32_t ports_per_source = 64;
    static constexpr uint16_t first_port = 10'000;
    static constexpr uint16_t server_port = 9;
    // What a paced run still lacks after this long a silence is lost.
    static constexpr auto last_wait = 500ms;
    static constexpr size_t max_timed = 1 << 24;

    void run_windowed() {
        const auto began = now_ = Clock::now();
        const uint64_t each = 1 + replies_;
        uint64_t sent = 0;
        for (last_heard_ = began; delivered_ < requests_ * each; exchange()) {
            if (now_ > last_heard_ + patience_) {
                throw std::runtime_error(fmt::format("{} packets were lost, and {} delivered",
                                                     sent * each - delivered_, delivered_));
            }
            for (; sent < requests_ && (sent + 1) * each <= delivered_ + window_; ++sent) {
                send_request(sent % flows_, Kind::load);
            }
            if (now_ > began + longest_) requests_ = sent;
        }
        fmt::print("{{\"delivered\": {}, \"seconds\": {}}}\n", delivered_,
                   Seconds(last_heard_ - began).count());
    }

    // When it is behind, it still reads between bursts, so that no packet waits here to be timed.
    void run_paced() {
        checked(prctl(PR_SET_TIMERSLACK, 1), "prctl");
        latencies_.reserve(std::min(requests_, max_timed));
        const auto began = now_ = Clock::now();
        uint64_t sent = 0;
        const auto due = [&] { return began + std::chrono::nanoseconds(1s) * sent / rate_; };
        while (sent < requests_ && now_ <= began + longest_) {
            const uint64_t most = std::min(requests_, sent + LinkEnd::burst);
            for (; sent < most && due() <= now_; ++sent) send_request(sent % flows_, Kind::load);
            exchange(due());
        }
        const auto ended = now_;
        const uint64_t expected = sent * (1 + replies_);
        while (delivered_ < expected && now_ < std::max(ended, last_heard_) + last_wait) exchange();
        if (latencies_.empty()) throw std::runtime_error("no packet was delivered");
        fmt::print(
            "{{\"delivered\": {}, \"seconds\": {}, \"sent\": {}, \"sending_seconds\": {}, "
            "\"lost\": {}, \"latency_us\": {}}}\n",
            delivered_, Seconds(std::max(ended, last_heard_) - began).count(), sent,
            Seconds(ended - began).count(), expected - std::min(expected, delivered_),
            describe(std::move(latencies_)));
    }

    void send(LinkEnd& end, const Endpoint& from, const Endpoint& to, Kind kind) const {
        const MutableBytes ip = end.add(ip_size_);
        const MutableBytes udp = ip.subspan(Ipv4Header::size);
        const Ipv4Header header{from.address, to.address, Ipv4Header::Protocol{IpView::udp},
                                static_cast<uint16_t>(udp.size())};
        header.write(ip);
        std::ranges::fill(udp, 0);
        store<uint16_t>(udp, 0, from.port);
        store<uint16_t>(udp, 2, to.port);
        store<uint16_t>(udp, 4, udp.size());
        udp[kind_at] = static_cast<uint8_t>(kind);
        store<uint64_t>(udp, time_at, now_.time_since_epoch().count());
        // With a checksum, which a NAT has to adjust.
        const uint16_t checksum = header.pseudo_header().add(udp.first(zeros_at)).finish();
        store<uint16_t>(udp, 6, checksum == 0 ? 0xffff : checksum);
    }

    void send_request(uint32_t flow, Kind kind) {
        const Endpoint from{IpAddress::v4(sources_ + flow / ports_per_source),
                            static_cast<uint16_t>(first_port + flow % ports_per_source)};
        send(client_, from, {server_.address(), server_port}, kind);
    }

    // Calls visit(packet, kind) for each packet of this run that has reached `end`.
    void receive(LinkEnd& end, auto visit) {
        end.receive([&](Bytes bytes) {
            const auto ip = IpView::parse(bytes);
            if (!ip || ip->protocol != IpView::udp || ip->packet.size() != ip_size_) return;
            if (ip->transport.size() < zeros_at || sent_at(*ip) < started_) return;
            const Kind kind{ip->transport[kind_at]};
            delivered_ += kind == Kind::load;
            visit(*ip, kind);
        });
    }
    static Clock::time_point sent_at(const IpView& ip) {
        return Clock::time_point(Clock::duration(load<uint64_t>(ip.transport, time_at)));
    }

    void answer(const IpView& ip, Kind kind) {
        if (rate_ != 0 && kind == Kind::load && latencies_.size() < max_timed) {
            latencies_.push_back(Clock::now() - sent_at(ip));
        }
        for (uint64_t left = kind == Kind::load ? replies_ : 1; left > 0; --left) {
            send(server_, {ip.destination, server_port}, {ip.source, ip.source_port()}, kind);
        }
    }

    // Sends what is queued, and takes what arrives first, if that is by `until`.
    void exchange(Clock::time_point until = Clock::now() + 5ms) {
        client_.flush();
        server_.flush();
        std::array<pollfd, 2> ends = {{{client_.fd(), POLLIN, 0}, {server_.fd(), POLLIN, 0}}};
        const timespec timeout = to_timeout(until - Clock::now());
        ppoll(ends.data(), ends.size(), &timeout, nullptr);
        const uint64_t before = delivered_;
        if (ends[0].revents != 0) {
            receive(client_, [&](const IpView&, Kind) { probe_answered_ = true; });
        }
        if (ends[1].revents != 0) {
            receive(server_, [&](const IpView& ip, Kind kind) { answer(ip, kind); });
        }
        now_ = Clock::now();
        if (delivered_ != before) last_heard_ = now_;
    }

    uint32_t sources_;
    uint64_t flows_;
    uint64_t requests_;
    uint64_t replies_;
    size_t ip_size_;
    uint64_t window_;
    std::chrono::seconds patience_;
    std::chrono::milliseconds longest_;
    uint64_t rate_;
    LinkEnd client_;
    LinkEnd server_;
    bool probe_answered_ = false;
    uint64_t delivered_ = 0;
    const Clock::time_point started_ = Clock::now();
    Clock::time_point now_ = started_;
    Clock::time_point last_heard_ = started_;
    std::vector<Clock::duration> latencies_;
};

}  // namespace
}  // namespace pawl::bench

int main(int argc, char** argv) try {
    pawl::bench::Load load(pawl::bench::Settings({argv + 1, argv + argc}, pawl::bench::usage));
    load.probe();
    load.run();
} catch (const std::exception& error) {
    fprintf(stderr, "pawl-load: %s\n", error.what());
    return 1;
}
