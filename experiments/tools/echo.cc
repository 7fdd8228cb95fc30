// pawl-echo: both ends of many TCP connections, which exchange small messages at an even pace. It
// checks every byte, and times each message from its send() to the receiving kernel's timestamp, so
// that its own wait for a processor does not count as a stall.

#include <netinet/tcp.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <iostream>
#include <vector>

#include "experiments/tools/settings.hh"
#include "experiments/tools/system.hh"

namespace pawl::bench {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::system_clock;  // That of the kernel's timestamps.
using Span = Clock::duration;

constexpr auto usage = R"(usage: pawl-echo NAME=VALUE...
  client, server    network namespaces
  source            the client's address
  address, port     where the client connects
  listen            the server's port, which is free again once all are connected
  connections       how many
  rate              requests a second, which take the connections in turn; 0 leaves them idle
It prints a line of JSON once all are connected, and another for each line of input:
  report            the times since the last line, in microseconds
  check             the same, after one more exchange on every connection)";

constexpr Span patience = 30s;
// Requests in flight while it opens or checks all connections. More would only fill queues.
constexpr size_t window = 32;

// The first word names the connection, the second counts its exchanges, and the rest follow.
using Message = std::array<uint64_t, 8>;

Message make_message(uint64_t connection, uint64_t exchange) {
    Message words = {connection, exchange};
    for (size_t i = 2; i < words.size(); ++i) {
        words[i] = (words[i - 1] + words[i - 2] + i) * 0x9e3779b97f4a7c15;
    }
    return words;
}

class Timings {
  public:
    void delivered(Clock::time_point sent, Clock::time_point arrived) {
        stall_ = std::max(stall_, arrived - sent);
        arrivals_.push_back(arrived);
    }
    void answered(Span round_trip) { round_trips_.push_back(round_trip); }

    std::string json() {
        std::ranges::sort(round_trips_);
        std::ranges::sort(arrivals_);
        Span silence{};
        for (size_t i = 1; i < arrivals_.size(); ++i) {
            silence = std::max(silence, arrivals_[i] - arrivals_[i - 1]);
        }
        const size_t count = round_trips_.size();
        // Not a long double, which fmt 9 may round to "1.".
        const auto micros = [](Span span) { return static_cast<double>(span / 1.0us); };
        return fmt::format(
            R"({{"exchanges": {}, "stall": {:.1f}, "silence": {:.1f}, "round_trip": {:.1f}}})",
            count, micros(stall_), micros(silence),
            micros(count != 0 ? round_trips_[count / 2] : Span{}));
    }

  private:
    Span stall_{};
    std::vector<Clock::time_point> arrivals_;
    std::vector<Span> round_trips_;
};

class Echo {
  public:
    explicit Echo(const Settings& settings)
        : source_(socket_address(settings.address("source").to_v4(), 0)),
          service_(socket_address(settings.address("address").to_v4(),
                                  settings.number("port", 1, UINT16_MAX))),
          rate_(settings.number("rate", 0, 1'000'000)),
          connections_(settings.number("connections", 1, 1'000'000)),
          poller_(checked(epoll_create1(0), "epoll_create1")) {
        ends_.reserve(2 * connections_.size());
        enter_namespace(settings.text("server"));
        listener_ = stream_socket();
        set_option(listener_, SOL_SOCKET, SO_REUSEADDR, 1);
        const sockaddr_in any = socket_address(0, settings.number("listen", 1, UINT16_MAX));
        checked(bind(listener_.get(), generic(any), sizeof any), "bind");
        checked(listen(listener_.get(), SOMAXCONN), "listen");
        watch(listener_, nullptr);
        enter_namespace(settings.text("client"));
    }

    void run() {
        exchange_on_all();
        listener_.reset();
        report();
        for (std::string command; pace_until_input(), std::getline(std::cin, command);) {
            if (command != "report" && command != "check") throw std::runtime_error(usage);
            // A message that is still held up belongs to this report.
            wait_until([&] { return in_flight_ == 0; });
            if (command == "check") exchange_on_all();
            report();
        }
    }

  private:
    enum class Awaits : uint8_t { nothing, request, echo };
    struct Connection;
    struct End {
        FileDescriptor socket;
        Connection* connection;  // A server learns it from the first message.
        Message message{};
        size_t filled = 0;
    };
    struct Connection {
        End* client = nullptr;
        Awaits awaits = Awaits::nothing;
        uint64_t exchanges = 0;
        Clock::time_point asked;
        Clock::time_point sent;  // The request, and then its echo.
    };

    // Accepted sockets inherit the options.
    static FileDescriptor stream_socket() {
        FileDescriptor result(checked(socket(AF_INET, SOCK_STREAM, 0), "socket"));
        set_option(result, IPPROTO_TCP, TCP_NODELAY, 1);
        set_option(result, SOL_SOCKET, SO_TIMESTAMPNS, 1);
        return result;
    }

    void watch(const FileDescriptor& socket, End* end) {
        epoll_event event{.events = EPOLLIN, .data = {.ptr = end}};
        checked(epoll_ctl(poller_.get(), EPOLL_CTL_ADD, socket.get(), &event), "epoll_ctl");
    }

    End* add_end(FileDescriptor socket, Connection* connection) {
        if (ends_.size() == 2 * connections_.size()) throw std::runtime_error("a stray connection");
        End& end = ends_.emplace_back(End{std::move(socket), connection});
        watch(end.socket, &end);
        return &end;
    }

    void open(Connection& connection) {
        FileDescriptor socket = stream_socket();
        set_option(socket, IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, 1);
        checked(bind(socket.get(), generic(source_), sizeof source_), "bind");
        checked(connect(socket.get(), generic(service_), sizeof service_), "connect");
        connection.client = add_end(std::move(socket), &connection);
    }

    Message message_of(const Connection& connection) const {
        return make_message(&connection - connections_.data(), connection.exchanges);
    }

    void send_from(const End& end) {
        const Message message = message_of(*end.connection);
        end.connection->sent = Clock::now();
        checked(send(end.socket.get(), message.data(), sizeof message, MSG_NOSIGNAL), "send");
    }

    void ask(Connection& connection) {
        if (connection.client == nullptr) open(connection);
        connection.awaits = Awaits::request;
        ++in_flight_;
        send_from(*connection.client);
        connection.asked = connection.sent;
    }

    // Reads more of the end's message, and returns when that reached its host.
    static Clock::time_point read_more(End& end) {
        iovec rest{reinterpret_cast<char*>(end.message.data()) + end.filled,
                   sizeof(Message) - end.filled};
        alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(timespec))> control{};
        msghdr header{nullptr, 0, &rest, 1, control.data(), control.size(), 0};
        const ssize_t count = checked(recvmsg(end.socket.get(), &header, 0), "a connection broke");
        if (count == 0) throw std::runtime_error("a connection was closed");
        end.filled += count;
        // The kernel takes a moment to switch timestamps on.
        const cmsghdr* first = CMSG_FIRSTHDR(&header);
        if (first == nullptr) return Clock::now();
        timespec stamp{};
        std::memcpy(&stamp, CMSG_DATA(first), sizeof stamp);
        return Clock::time_point(stamp.tv_sec * 1s + stamp.tv_nsec * 1ns);
    }

    void receive(End& end) {
        const Clock::time_point arrived = read_more(end);
        if (end.filled < sizeof(Message)) return;
        end.filled = 0;
        if (end.connection == nullptr) end.connection = &connections_.at(end.message[0]);
        Connection& connection = *end.connection;
        const bool is_echo = &end == connection.client;
        if (connection.awaits != (is_echo ? Awaits::echo : Awaits::request) ||
            end.message != message_of(connection)) {
            throw std::runtime_error("a connection delivered wrong bytes");
        }
        timings_.delivered(connection.sent, arrived);
        connection.awaits = is_echo ? Awaits::nothing : Awaits::echo;
        if (is_echo) {
            timings_.answered(Clock::now() - connection.asked);
            ++connection.exchanges;
            --in_flight_;
        } else {
            send_from(end);
        }
    }

    void serve(Span timeout) {
        std::array<epoll_event, 64> events{};
        const int count = checked(epoll_wait(poller_.get(), events.data(), events.size(),
                                             static_cast<int>(timeout / 1ms)),
                                  "epoll_wait");
        for (const epoll_event& event : std::span(events).first(count)) {
            if (event.data.ptr != nullptr) {
                receive(*static_cast<End*>(event.data.ptr));
            } else {
                add_end(
                    FileDescriptor(checked(accept(listener_.get(), nullptr, nullptr), "accept")),
                    nullptr);
            }
        }
    }

    void wait_until(auto condition) {
        const Clock::time_point deadline = Clock::now() + patience;
        while (!condition()) {
            if (Clock::now() > deadline) {
                throw std::runtime_error(fmt::format("{} requests got no answer", in_flight_));
            }
            serve(1s);
        }
    }

    void exchange_on_all() {
        for (Connection& connection : connections_) {
            wait_until([&] { return in_flight_ < window; });
            ask(connection);
        }
        wait_until([&] { return in_flight_ == 0; });
    }

    void pace_until_input() {
        const Span interval = rate_ != 0 ? Span(1s) / static_cast<int64_t>(rate_) : Span(24h);
        std::array<pollfd, 2> ready = {{{STDIN_FILENO, POLLIN, 0}, {poller_.get(), POLLIN, 0}}};
        Clock::time_point due = Clock::now() + interval;
        for (size_t turn = 0; ready[0].revents == 0;) {
            const timespec timeout = to_timeout(due - Clock::now());
            checked(ppoll(ready.data(), ready.size(), &timeout, nullptr), "ppoll");
            if (ready[1].revents != 0) serve(0s);
            if (Clock::now() < due) continue;
            // Making up for lost time would be a burst, whose queue would pass for a stall.
            due = std::max(due + interval, Clock::now());
            Connection& next = connections_[turn++ % connections_.size()];
            if (next.awaits == Awaits::nothing) ask(next);
        }
    }

    void report() { std::cout << std::exchange(timings_, {}).json() << '\n' << std::flush; }

    sockaddr_in source_;
    sockaddr_in service_;
    uint64_t rate_;
    std::vector<Connection> connections_;
    std::vector<End> ends_;  // It never grows past its reservation, so pointers stay good.
    FileDescriptor poller_;
    FileDescriptor listener_;
    size_t in_flight_ = 0;
    Timings timings_;
};

void allow_all_descriptors() {
    rlimit files{};
    checked(getrlimit(RLIMIT_NOFILE, &files), "getrlimit");
    files.rlim_cur = files.rlim_max;
    checked(setrlimit(RLIMIT_NOFILE, &files), "setrlimit");
}

}  // namespace
}  // namespace pawl::bench

int main(int argc, char** argv) try {
    prctl(PR_SET_TIMERSLACK, 1);
    pawl::bench::allow_all_descriptors();
    pawl::bench::Echo(pawl::bench::Settings({argv + 1, argv + argc}, pawl::bench::usage)).run();
} catch (const std::exception& error) {
    fprintf(stderr, "pawl-echo: %s\n", error.what());
    return 1;
}
