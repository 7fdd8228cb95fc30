#include "lib/hatcp/relay.hh"

namespace pawl::hatcp {
namespace {

// How long a peer may take none of the bytes that came before the other side's reset.
constexpr Duration drain_timeout = 30s;

bool failed(const Sockets& sockets, Socket socket) {
    return sockets.failure(socket) != tcp::Failure::none;
}

// Returns whether this direction has ended.
bool pump(Sockets& sockets, Socket from, Socket to) {
    sockets.forward(from, to);
    if (!sockets.at_end(from)) return false;
    sockets.shutdown(to);
    return true;
}

}  // namespace

void Relay::run(Sockets& sockets) {
    const bool sent = pump(sockets, client_, server_);
    const bool answered = pump(sockets, server_, client_);
    if (sent && answered && !failed(sockets, client_) && !failed(sockets, server_)) {
        sockets.close(client_);
        sockets.close(server_);
    } else if (failed(sockets, client_)) {
        pass_on_failure(sockets, client_, server_);
    } else if (failed(sockets, server_)) {
        pass_on_failure(sockets, server_, client_);
    }
}

// A reset must not overtake the bytes before it: they may be the error message that explains it.
void Relay::pass_on_failure(Sockets& sockets, Socket dead, Socket other) {
    sockets.discard(other);
    const uint64_t undelivered = sockets.readable(dead) + sockets.unacknowledged(other);
    if (std::exchange(undelivered_, undelivered) != undelivered) {
        give_up_at_ = sockets.now() + drain_timeout;
        sockets.wake_at(give_up_at_);
    }
    if (undelivered != 0 && !failed(sockets, other) && sockets.now() < give_up_at_) return;
    sockets.abort(dead);
    sockets.abort(other);
}

}  // namespace pawl::hatcp
