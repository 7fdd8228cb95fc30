#include "elements/ftc/control/control_listener.hh"

#include <poll.h>
#include <sys/socket.h>

#include "elements/common/tcp_listener.hh"

namespace pawl::ftc::control {
namespace {

constexpr Duration rest_time = 50ms;

// Who is calling. One IPv6 host may have a whole /64.
uint64_t origin_of(const SocketAddress& peer) {
    const IpAddress address = peer.endpoint().address;
    return address.is_v4() ? address.to_v4() : load<uint64_t>(address.bytes(), 0);
}

// A new socket always has room for these few bytes. If it is dead, the next read will say so.
void tell(const FileDescriptor& socket, Bytes bytes) {
    if (!bytes.empty()) ::send(socket.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
}

}  // namespace

Listener::Listener(const NodeConfig& config, const Limits& limits, ServerCounters& counters)
    : config_(config), limits_(limits), counters_(counters), socket_(listen_on(config.control)) {
    strangers_.reserve(limits.strangers);
}

void Listener::run(const Cancellation& cancellation, const Admit& admit) {
    std::vector<pollfd> watched;
    while (!cancellation.is_cancelled()) {
        const bool is_resting = Clock::now() < resting_until_;
        auto deadline = is_resting ? resting_until_ : Clock::time_point::max();
        watched.clear();
        for (const Stranger& stranger : strangers_) {
            watched.push_back({stranger.socket.get(), POLLIN, 0});
            deadline = std::min(deadline, stranger.deadline);
        }
        watched.push_back({cancellation.descriptor(), POLLIN, 0});
        watched.push_back({is_resting ? -1 : socket_.get(), POLLIN, 0});
        poll(watched.data(), watched.size(), milliseconds_until(deadline));

        const auto now = Clock::now();
        for (size_t i = 0; i < strangers_.size(); ++i) {
            Stranger& stranger = strangers_[i];
            if (watched[i].revents != 0) hear(stranger, admit);
            if (stranger.socket && now >= stranger.deadline) {
                ++counters_.timeouts;
                stranger.socket.reset();
            }
        }
        std::erase_if(strangers_, [](const Stranger& stranger) { return !stranger.socket; });
        if (watched.back().revents != 0) accept_one();
    }
}

void Listener::accept_one() {
    SocketAddress peer(config_.control);
    socklen_t size = peer.size();
    FileDescriptor socket(accept4(socket_.get(), peer.get(), &size, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (!socket) {
        if (!is_shortage(errno)) return;
        if (strangers_.empty()) resting_until_ = Clock::now() + rest_time;
        return evict_one();
    }
    if (strangers_.size() >= limits_.strangers) evict_one();
    const Gate gate(config_.key, config_.chain, fresh_nonce());
    tell(socket, gate.opening());
    strangers_.push_back(
        {std::move(socket), origin_of(peer), Clock::now() + limits_.handshake, gate});
}

// A flood from one address displaces only itself.
void Listener::evict_one() {
    if (strangers_.empty()) return;
    std::map<uint64_t, size_t> crowds;
    for (const Stranger& stranger : strangers_) ++crowds[stranger.origin];
    ++counters_.evictions;
    strangers_.erase(std::ranges::max_element(
        strangers_, {}, [&](const Stranger& stranger) { return crowds[stranger.origin]; }));
}

void Listener::hear(Stranger& stranger, const Admit& admit) {
    ByteBuffer answer;
    auto verdict = Gate::Verdict::undecided;
    while (verdict == Gate::Verdict::undecided) {
        const MutableBytes space = stranger.gate.space();
        const ssize_t received = recv(stranger.socket.get(), space.data(), space.size(), 0);
        if (received < 0 && errno == EAGAIN) return;
        if (received <= 0) return stranger.socket.reset();
        verdict = stranger.gate.advance(received, answer);
    }
    count(verdict);
    tell(stranger.socket, answer.bytes());
    const std::optional<Link>& link = stranger.gate.link();
    if (verdict == Gate::Verdict::admitted && link) return admit(std::move(stranger.socket), *link);
    stranger.socket.reset();
}

void Listener::count(Gate::Verdict verdict) {
    if (verdict == Gate::Verdict::admitted) ++counters_.sessions;
    if (verdict == Gate::Verdict::malformed) ++counters_.malformed;
    if (verdict == Gate::Verdict::wrong_key) ++counters_.wrong_keys;
    if (verdict == Gate::Verdict::wrong_chain) ++counters_.wrong_chains;
}

}  // namespace pawl::ftc::control
