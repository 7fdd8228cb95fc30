#include "lib/l7/client_session.hh"

#include "lib/l7/client_hello.hh"

namespace pawl::l7 {

ClientSession::ClientSession(Shared& shared, Sockets& sockets, Socket client)
    : shared_(shared), client_(client), may_be_tls_(shared.settings.mode == Mode::automatic) {
    const Time head_due = sockets.now() + shared.settings.head_timeout;
    if (shared.settings.mode == Mode::tls) {
        stage_ = TlsStage(head_due);
    } else {
        stage_ = HttpStage(head_due, sockets.flow(client).remote.address);
    }
    sockets.set_no_delay(client, true);
    ++shared_.clients;
}

ClientSession::ClientSession(Shared& shared, Reader& in) : shared_(shared) {
    in(client_, may_be_tls_, upstream_);
    switch (in.read<uint8_t>()) {
        case 0: stage_ = in.read<HttpStage>(); break;
        case 1: stage_ = in.read<TlsStage>(); break;
        case 2: stage_ = in.read<hatcp::Relay>(); break;
        case 3: stage_ = in.read<Farewell>(); break;
        default: throw DecodeError("a session is in an unknown stage");
    }
    if (const auto* tls = std::get_if<TlsStage>(&stage_); tls != nullptr && !tls->is_sound()) {
        throw DecodeError("a session holds more of a ClientHello than it wants");
    }
    upstream_.count_in(shared_.loads);
    ++shared_.clients;
}

void ClientSession::save(Writer& out) const {
    out(tag, client_, may_be_tls_, upstream_, static_cast<uint8_t>(stage_.index()));
    std::visit([&](const auto& stage) { out(stage); }, stage_);
}

// No HTTP request starts with this byte.
void ClientSession::sniff(const Sockets& sockets) {
    std::array<uint8_t, 1> first{};
    if (sockets.peek(client_, first) == 0) return;
    may_be_tls_ = false;
    if (first[0] != ClientHello::first_byte) return;
    stage_ = TlsStage(std::get<HttpStage>(stage_).deadline());
}

bool ClientSession::run_stage(Turn& turn, auto& opening) {
    Sockets& sockets = turn.sockets;
    std::optional<Sequel> sequel =
        sockets.has_failed(client_) ? Sequel{Sequel::Kind::abort} : opening.run(turn, upstream_);
    if (!sequel) {
        sockets.wake_at(std::min(opening.deadline(), upstream_.deadline()));
        return false;
    }
    may_be_tls_ = false;
    upstream_.close_spares(sockets);
    sockets.wake_at(never);
    if (sequel->kind == Sequel::Kind::tunnel) {
        stage_ = hatcp::Relay(client_, upstream_.socket(), turn.settings.tunnel_timeout);
        return true;
    }
    upstream_.abort(sockets);
    if (sequel->kind == Sequel::Kind::abort) {
        sockets.abort(client_);
        return false;
    }
    stage_ = Farewell(std::move(*sequel));
    return true;
}

bool ClientSession::run_stage(Turn& turn, hatcp::Relay& tunnel) {
    const hatcp::Relay::Outcome outcome = tunnel.run(turn.sockets);
    if (outcome == hatcp::Relay::Outcome::timed_out) ++shared_.counters.tunnel_timeouts;
    return false;
}

bool ClientSession::run_stage(Turn& turn, Farewell& farewell) {
    farewell.run(turn);
    return false;
}

void ClientSession::run(Sockets& sockets) {
    if (may_be_tls_) sniff(sockets);
    Turn turn{sockets,           client_,          shared_.settings,
              shared_.directory, shared_.counters, shared_.loads};
    const auto run_current = [&] {
        return std::visit([&](auto& stage) { return run_stage(turn, stage); }, stage_);
    };
    if (run_current()) run_current();
}

}  // namespace pawl::l7
