#include "lib/l7/tls_stage.hh"

#include "lib/l7/client_hello.hh"
#include "lib/l7/stream.hh"

namespace pawl::l7 {
namespace {

// RFC 8446 6
enum class Alert : char { decode_error = 50, internal_error = 80 };

Sequel refuse(Alert alert) {
    constexpr char alert_record = 21;
    constexpr char fatal = 2;
    return {Sequel::Kind::close, {alert_record, 3, 3, 0, 2, fatal, static_cast<char>(alert)}};
}

}  // namespace

std::optional<Sequel> TlsStage::run(Turn& turn, Upstream& upstream) {
    if (wanted_ != 0) {
        if (auto sequel = read_hello(turn, upstream); sequel || wanted_ != 0) return sequel;
    }
    return send_hello(turn, upstream);
}

// It reads only what the parser wants, so a client that sends single bytes costs no more parsing.
std::optional<Sequel> TlsStage::read_hello(Turn& turn, Upstream& upstream) {
    Sockets& sockets = turn.sockets;
    bool is_bad = false;
    while (!is_bad && sockets.readable(turn.client) != 0) {
        const size_t had = hello_.size();
        hello_.resize(std::min<size_t>(wanted_, had + sockets.readable(turn.client)));
        sockets.read(turn.client, {reinterpret_cast<uint8_t*>(&hello_[had]), hello_.size() - had});
        if (hello_.size() < wanted_) break;
        const auto hello = ClientHello::parse(as_bytes(hello_));
        wanted_ = hello.wanted;
        if (hello.status == ClientHello::Status::complete) {
            ++turn.counters.tls_connections;
            upstream.open(turn, canonical_host(hello.server_name), "");
            deadline_ = never;
            return std::nullopt;
        }
        is_bad = hello.status == ClientHello::Status::invalid || wanted_ > turn.settings.max_head;
    }
    const bool has_ended = sockets.at_end(turn.client);
    if (is_bad || (has_ended && !hello_.empty())) {
        ++turn.counters.bad_requests;
        return refuse(Alert::decode_error);
    }
    if (!has_ended && sockets.now() < deadline_) return std::nullopt;
    if (!has_ended) ++turn.counters.client_timeouts;
    return Sequel{Sequel::Kind::close};
}

std::optional<Sequel> TlsStage::send_hello(Turn& turn, Upstream& upstream) {
    Sockets& sockets = turn.sockets;
    const Upstream::State state = upstream.advance(turn);
    if (state == Upstream::State::connecting) return std::nullopt;
    if (state != Upstream::State::ready) return refuse(Alert::internal_error);
    if (flush(sockets, upstream.socket(), hello_)) return Sequel{Sequel::Kind::tunnel};

    if (deadline_ == never) deadline_ = sockets.now() + turn.settings.stall_timeout;
    const bool is_lost = sockets.has_failed(upstream.socket());
    if (!is_lost && sockets.now() < deadline_) return std::nullopt;
    ++(is_lost ? turn.counters.bad_responses : turn.counters.backend_timeouts);
    return refuse(Alert::internal_error);
}

}  // namespace pawl::l7
