// A tunnel's opening, timers and end.

#include "lib/wan/tunnel_session.hh"

#include <fmt/core.h>

namespace pawl::wan {

using hatcp::Sockets;

TunnelSession::TunnelSession(Switchboard& board, Sockets& sockets, hatcp::Socket caller)
    : board_(board), stage_(Stage::greeting) {
    start(sockets, caller);
}

TunnelSession::TunnelSession(Switchboard& board, Reader& in) : board_(board) {
    fields(in);
    if (!link_.is_sound() || !encoder_.is_sound() || !decoder_.is_sound() ||
        (id_ ? !board_.is_alive(*id_) : stage_ == Stage::open)) {
        throw DecodeError("a tunnel is impossible");
    }
}

void TunnelSession::save(Writer& out) const {
    out(saved_kind);
    const_cast<TunnelSession*>(this)->fields(out);
}

void TunnelSession::start(Sockets& sockets, hatcp::Socket socket) {
    heard_at_ = sockets.now();
    link_.start(sockets, socket, board_.settings.cache);
}

void TunnelSession::run(Sockets& sockets) {
    try {
        work(sockets);
    } catch (const TunnelError& error) {
        close(sockets, error.what());
    } catch (const std::logic_error& error) {
        close(sockets, error.what());  // Or its streams would wait for ever.
        throw;
    }
}

void TunnelSession::work(Sockets& sockets) {
    const Settings& settings = board_.settings;
    const Time now = sockets.now();
    if (!link_.socket()) {
        const auto socket = sockets.connect(settings.backend);
        if (!socket) throw TunnelError("no connection is to be had");
        start(sockets, *socket);
    }
    const hatcp::Socket socket = *link_.socket();
    if (stage_ == Stage::connecting && sockets.readable(socket) != 0) stage_ = Stage::greeting;
    if (stage_ == Stage::greeting && link_.shake_hands(sockets, settings.end, settings.key)) {
        open(sockets);
    }
    if (stage_ != Stage::open) {
        check_connection(sockets);
        return sockets.wake_at(heard_at_ + settings.timeout);
    }

    board_.ration.renew(now);
    if (sockets.readable(socket) != 0) heard_at_ = now;
    const bool read_all = receive_frames(sockets);
    if (read_all) check_connection(sockets);
    if (now >= pinged_at_ + ping_interval) {
        pinged_at_ = now;
        if (link_.flush(sockets)) link_.send(sockets, {Header::Kind::ping});
    }
    const bool sent_all = send_frames(sockets);
    if (const Tunnel& tunnel = board_.tunnel(*id_); tunnel.retired && tunnel.streams.empty()) {
        throw TunnelError("it was opened under earlier settings");
    }
    count_cached(encoder_.history().size() + decoder_.history().size());
    if (!read_all || !sent_all) board_.ration.wait(*id_);
    sockets.wake_at(std::min(heard_at_ + settings.timeout, pinged_at_ + ping_interval));
}

void TunnelSession::open(Sockets& sockets) {
    if (!id_) {
        if (board_.gauges.open_tunnels >= board_.settings.tunnels) {
            stage_ = Stage::refused;
            throw TunnelError("MAX_TUNNELS are open");
        }
        id_ = board_.add_tunnel();
        board_.tunnel(*id_).session = sockets.self();
    }
    stage_ = Stage::open;
    ++board_.counters.tunnels;
    ++board_.gauges.open_tunnels;
    heard_at_ = pinged_at_ = sockets.now();
    encoder_ = Encoder(link_.agreed_cache_size());
    decoder_ = Decoder(link_.agreed_cache_size());
}

void TunnelSession::check_connection(Sockets& sockets) const {
    const hatcp::Socket socket = *link_.socket();
    if (sockets.has_failed(socket)) {
        throw TunnelError(stage_ == Stage::connecting ? "it cannot be reached"
                                                      : "the connection was lost");
    }
    if (sockets.at_end(socket)) throw TunnelError("the other end closed the connection");
    if (sockets.now() >= heard_at_ + board_.settings.timeout) {
        throw TunnelError("the other end is silent");
    }
}

void TunnelSession::count_cached(uint64_t bytes) {
    board_.gauges.cached_bytes += bytes - std::exchange(cached_, bytes);
}

void TunnelSession::close(Sockets& sockets, std::string_view why) {
    Counters& counters = board_.counters;
    switch (stage_) {
        case Stage::connecting: ++counters.connect_failures; break;
        case Stage::greeting: ++counters.handshake_failures; break;
        case Stage::refused: ++counters.tunnels_refused; break;
        case Stage::open: ++counters.tunnels_broken; --board_.gauges.open_tunnels;
    }
    const auto& socket = link_.socket();
    const Endpoint peer = socket ? sockets.flow(*socket).remote : board_.settings.backend;
    board_.last_error = fmt::format("{}: {}", peer.to_string(), why);
    count_cached(0);
    if (id_) board_.end_tunnel(sockets, *id_);
    if (!socket) return;
    // Our first ping must still leave, or the other end would not learn that the keys differ.
    stage_ == Stage::greeting ? sockets.close(*socket) : sockets.abort(*socket);
}

}  // namespace pawl::wan
