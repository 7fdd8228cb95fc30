#include "lib/hatcp/relay.hh"

#include "lib/acceltcp/splice_table.hh"

namespace pawl::hatcp {
namespace {

using acceltcp::Ending;

// How long a peer may take none of the bytes that came before the other side's reset.
constexpr Duration drain_timeout = 30s;

// Returns whether this direction has ended.
bool pump(Sockets& sockets, Socket from, Socket to, uint64_t& forwarded) {
    forwarded += sockets.forward(from, to);
    if (!sockets.at_end(from)) return false;
    sockets.shutdown(to);
    return true;
}

uint64_t undelivered_between(const Sockets& sockets, Socket from, Socket to) {
    return sockets.readable(from) + sockets.unacknowledged(to);
}

Ending ending_for(tcp::Failure failure, Ending if_reset) {
    if (failure == tcp::Failure::reset) return if_reset;
    return failure == tcp::Failure::timed_out ? Ending::timed_out : Ending::failed;
}

}  // namespace

Relay::Outcome Relay::run(Sockets& sockets, SpliceReport* report) {
    // A snapshot's limit on times lets this one through, and adding to it would overflow.
    if (idle_timeout_ == Duration::max()) idle_timeout_ = {};
    const bool is_spliced = sockets.view(client_).state() == tcp::State::spliced;
    if (is_spliced) idle_at_ = never;
    const auto spliced = sockets.splices().result(static_cast<uint32_t>(client_));
    const auto ending = spliced ? spliced->ending : is_spliced ? std::nullopt : relay(sockets);
    if (!ending) return Outcome::open;
    if (report != nullptr) {
        const std::array<uint64_t, 2> more = spliced ? spliced->bytes : std::array<uint64_t, 2>();
        *report = {sockets.flow(client_),
                   sockets.flow(server_),
                   relayed_[0] + more[0],
                   relayed_[1] + more[1],
                   *ending,
                   spliced.has_value()};
    }
    // A FIN would pass a stream that was cut short for a whole one.
    for (const Socket socket : {client_, server_}) {
        ending == Ending::closed ? sockets.close(socket) : sockets.abort(socket);
    }
    if (ending == Ending::closed) return Outcome::finished;
    return ending == Ending::idle ? Outcome::timed_out : Outcome::failed;
}

std::optional<Ending> Relay::relay(Sockets& sockets) {
    const std::array<uint64_t, 2> before = relayed_;
    const bool sent = pump(sockets, client_, server_, relayed_[0]);
    const bool answered = pump(sockets, server_, client_, relayed_[1]);
    if (sockets.has_failed(client_) || sockets.has_failed(server_)) {
        const bool by_client = sockets.has_failed(client_);
        const Socket dead = by_client ? client_ : server_;
        if (!has_passed_on_failure(sockets, dead, by_client ? server_ : client_))
            return std::nullopt;
        return ending_for(sockets.failure(dead),
                          by_client ? Ending::reset_by_client : Ending::reset_by_server);
    }
    const bool timed = idle_timeout_ != Duration();
    if (timed) watch_for_idleness(sockets, relayed_ != before);
    // A closed socket would wait for ever on a peer that has stopped reading.
    if (sent && answered && (!timed || backlog_ == 0)) return Ending::closed;
    if (sockets.now() >= idle_at_) return Ending::idle;
    if (!(sent && answered)) pursue_splice(sockets);
    if (timed) sockets.wake_at(idle_at_);
    return std::nullopt;
}

void Relay::pursue_splice(Sockets& sockets) {
    if (!sockets.marks(client_).may_splice) return;
    sockets.splices().pursue(static_cast<uint32_t>(client_), static_cast<uint32_t>(server_),
                             idle_timeout_);
}

// A slow reader that is still working through the queue is not idle.
void Relay::watch_for_idleness(const Sockets& sockets, bool forwarded) {
    const uint64_t backlog = undelivered_between(sockets, client_, server_) +
                             undelivered_between(sockets, server_, client_);
    if (std::exchange(backlog_, backlog) != backlog || forwarded || idle_at_ == never) {
        idle_at_ = sockets.now() + idle_timeout_;
    }
}

// A reset must not overtake the bytes before it: they may be the error message that explains it.
bool Relay::has_passed_on_failure(Sockets& sockets, Socket dead, Socket other) {
    sockets.splices().drop(static_cast<uint32_t>(dead));
    idle_at_ = never;
    sockets.discard(other);
    const uint64_t undelivered = undelivered_between(sockets, dead, other);
    if (std::exchange(undelivered_, undelivered) != undelivered) {
        give_up_at_ = sockets.now() + drain_timeout;
        sockets.wake_at(give_up_at_);
    }
    return undelivered == 0 || sockets.has_failed(other) || sockets.now() >= give_up_at_;
}

}  // namespace pawl::hatcp
