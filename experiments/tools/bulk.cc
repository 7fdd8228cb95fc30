// pawl-bulk: a server that does nothing but send or receive, and its client. Unlike iperf3's, the
// server's output depends on no statistics of its kernel, so a backup can replay it.

#include <fmt/core.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>

#include <array>
#include <vector>

#include "experiments/tools/settings.hh"
#include "experiments/tools/system.hh"

namespace pawl::bench {
namespace {

using Clock = std::chrono::steady_clock;

constexpr auto usage = R"(usage: pawl-bulk role=server port=N
       pawl-bulk role=client NAME=VALUE...
  address, port     where the client connects
  direction         in or out, as the server sees it
  connections       how many at once
  milliseconds, mebibytes
                    it stops at either, and prints the bytes moved and the seconds taken)";

// A connection's first byte says what the server does until the client's FIN.
enum class Service : char { unknown = 0, receive = 'i', send = 'o', echo = 'e' };

constexpr size_t block_size = 128 << 10;
constexpr int patience_ms = 60'000;

struct Connection {
    FileDescriptor socket;
    Service service = Service::unknown;
};

// Connections by descriptor, and the loop that serves them.
class Connections {
  public:
    void add(FileDescriptor socket, uint32_t events) {
        const int descriptor = socket.get();
        control(EPOLL_CTL_ADD, descriptor, events);
        all_[descriptor].socket = std::move(socket);
    }
    void watch(const Connection& one, uint32_t events) {
        control(EPOLL_CTL_MOD, one.socket.get(), events);
    }
    bool empty() const { return all_.empty(); }

    // `serve` returns whether the connection stays open.
    template <class Serve>
    void poll(int timeout_ms, Serve serve) {
        std::array<epoll_event, 256> events{};
        const int count = epoll_wait(epoll_.get(), events.data(), events.size(), timeout_ms);
        if (checked(count, "epoll_wait") == 0) throw std::runtime_error("the server is silent");
        for (const epoll_event& event : std::span(events).first(static_cast<size_t>(count))) {
            const int descriptor = event.data.fd;
            if (!serve(all_.at(descriptor), event.events)) all_.erase(descriptor);
        }
    }

  private:
    void control(int operation, int descriptor, uint32_t events) {
        epoll_event event{.events = events, .data = {.fd = descriptor}};
        checked(epoll_ctl(epoll_.get(), operation, descriptor, &event), "epoll_ctl");
    }

    FileDescriptor epoll_{checked(epoll_create1(0), "epoll_create1")};
    std::map<int, Connection> all_;
};

sockaddr_in endpoint(uint32_t address, const Settings& settings) {
    return socket_address(address, settings.number("port", 1, UINT16_MAX));
}

class Server {
  public:
    explicit Server(const Settings& settings) {
        FileDescriptor listener(checked(socket(AF_INET, SOCK_STREAM, 0), "socket"));
        const sockaddr_in any = endpoint(INADDR_ANY, settings);
        set_option(listener, IPPROTO_TCP, TCP_NODELAY, 1);
        checked(bind(listener.get(), generic(any), sizeof any), "bind");
        checked(listen(listener.get(), SOMAXCONN), "listen");
        listener_ = listener.get();
        connections_.add(std::move(listener), EPOLLIN);
    }

    [[noreturn]] void run() {
        while (true) {
            connections_.poll(-1, [&](Connection& one, uint32_t events) {
                return one.socket.get() == listener_ ? accept_one() : serve(one, events);
            });
        }
    }

  private:
    bool accept_one() {
        const int accepted = checked(accept4(listener_, nullptr, nullptr, SOCK_NONBLOCK), "accept");
        connections_.add(FileDescriptor(accepted), EPOLLIN);
        return true;
    }

    bool serve(Connection& one, uint32_t events) {
        const int descriptor = one.socket.get();
        if (events == EPOLLOUT) {
            return send(descriptor, output_.data(), block_size, MSG_NOSIGNAL) > 0 ||
                   errno == EAGAIN;
        }
        const bool is_first = one.service == Service::unknown;
        const ssize_t size = recv(descriptor, input_.data(), is_first ? 1 : block_size, 0);
        if (size <= 0) return size < 0 && errno == EAGAIN;
        if (is_first) {
            one.service = static_cast<Service>(input_[0]);
            if (one.service == Service::send) connections_.watch(one, EPOLLIN | EPOLLOUT);
        } else if (one.service == Service::echo) {  // Of one small message at a time.
            return send(descriptor, input_.data(), static_cast<size_t>(size), MSG_NOSIGNAL) == size;
        }
        return true;
    }

    Connections connections_;
    int listener_ = -1;
    std::vector<char> input_ = std::vector<char>(block_size);
    std::vector<char> output_ = std::vector<char>(block_size, 'x');
};

// The time runs until the server has closed every connection, so no byte counted is in a buffer.
class Client {
  public:
    explicit Client(const Settings& settings)
        : sends_(settings.text("direction") == "in"),
          most_bytes_(settings.number("mebibytes", 1) << 20),
          duration_(settings.number("milliseconds", 1)) {
        if (!sends_ && settings.text("direction") != "out") throw std::runtime_error(usage);
        const sockaddr_in to = endpoint(settings.address("address").to_v4(), settings);
        for (uint64_t left = settings.number("connections", 1, 1000); left > 0; --left) {
            FileDescriptor one(checked(socket(AF_INET, SOCK_STREAM, 0), "socket"));
            checked(connect(one.get(), generic(to), sizeof to), "connect");
            connections_.add(std::move(one), EPOLLOUT);
        }
    }

    void run() {
        start_ = Clock::now();
        while (!connections_.empty()) {
            connections_.poll(patience_ms, [&](Connection& one, uint32_t events) {
                if (one.service == Service::unknown) return begin(one);
                return events == EPOLLOUT ? send_block(one) : receive_block(one);
            });
        }
        fmt::print("{} {}\n", bytes_, std::chrono::duration<double>(Clock::now() - start_).count());
    }

  private:
    bool begin(Connection& one) {
        one.service = sends_ ? Service::receive : Service::send;
        checked(send(one.socket.get(), &one.service, 1, MSG_NOSIGNAL), "send");
        if (!sends_) connections_.watch(one, EPOLLIN);
        return true;
    }

    bool send_block(const Connection& one) {
        const int flags = MSG_NOSIGNAL | MSG_DONTWAIT;
        count(send(one.socket.get(), block_.data(), block_size, flags), "send");
        if (is_over()) {
            checked(shutdown(one.socket.get(), SHUT_WR), "shutdown");
            connections_.watch(one, EPOLLIN);
        }
        return true;
    }

    bool receive_block(const Connection& one) {
        const ssize_t size = recv(one.socket.get(), block_.data(), block_size, MSG_DONTWAIT);
        count(size, "recv");
        if (size == 0 && !is_over()) throw std::runtime_error("the server closed too early");
        // Only the first of these has an effect.
        if (is_over()) shutdown(one.socket.get(), SHUT_WR);
        return size != 0;
    }

    void count(ssize_t size, const char* what) {
        if (size >= 0 || errno != EAGAIN) bytes_ += static_cast<uint64_t>(checked(size, what));
    }
    bool is_over() const { return bytes_ >= most_bytes_ || Clock::now() - start_ >= duration_; }

    bool sends_;
    uint64_t most_bytes_;
    std::chrono::milliseconds duration_;
    Connections connections_;
    Clock::time_point start_;
    uint64_t bytes_ = 0;
    std::vector<char> block_ = std::vector<char>(block_size, 'x');
};

}  // namespace
}  // namespace pawl::bench

int main(int argc, char** argv) try {
    using namespace pawl::bench;
    const Settings settings(std::span(argv, static_cast<size_t>(argc)).subspan(1), usage);
    if (settings.text("role") == "server") Server(settings).run();
    Client(settings).run();
    return 0;
} catch (const std::exception& error) {
    fprintf(stderr, "pawl-bulk: %s\n", error.what());
    return 1;
}
