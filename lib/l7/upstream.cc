#include "lib/l7/upstream.hh"

#include "lib/base/hash.hh"
#include "lib/l7/stream.hh"

namespace pawl::l7 {
namespace {

// It takes no secret, so that every shard and every cluster maps a key alike.
uint64_t hash_for(const Turn& turn, std::string_view host, std::string_view path) {
    switch (turn.settings.method) {
        case Method::hash_client:
            return fast_hash(turn.sockets.flow(turn.client).remote.address.bytes(), 0);
        case Method::hash_host: return fast_hash(as_bytes(host), 0);
        case Method::hash_path: return fast_hash(as_bytes(path), fast_hash(as_bytes(host), 0));
        default: return 0;
    }
}

}  // namespace

void Upstream::close_spares_if(Sockets& sockets, auto condition) {
    std::erase_if(spares_, [&](const Link& spare) {
        if (!condition(spare)) return false;
        sockets.close(spare.socket);
        return true;
    });
}

void Upstream::open(Turn& turn, std::string_view host, std::string_view path) {
    close_spares_if(turn.sockets, [&](const Link& spare) {
        return !turn.directory.takes_requests(spare.backend);
    });
    wish_ = {turn.directory.route_for(host, path).name(), hash_for(turn, host, path)};
    try_next(turn, State::no_backend);
    if (state_ == State::no_backend) ++turn.counters.no_backend;
}

void Upstream::try_next(Turn& turn, State otherwise) {
    state_ = otherwise;
    while (wish_.failed.size() <= turn.settings.retries) {
        const auto backend = turn.directory.choose(wish_, turn.settings.method, turn.loads);
        if (!backend) return;
        if (!wish_.failed.empty()) ++turn.counters.retries;
        if (reuse(turn, *backend) || connect(turn, *backend)) return;
    }
}

bool Upstream::reuse(Turn& turn, const Endpoint& backend) {
    const auto spare = std::ranges::find(spares_, backend, &Link::backend);
    if (spare == spares_.end()) return false;
    ++turn.counters.reuses;
    link_ = *spare;
    spares_.erase(spare);
    count_in(turn.loads);
    is_reused_ = true;
    state_ = State::ready;
    return true;
}

bool Upstream::connect(Turn& turn, const Endpoint& backend) {
    Sockets& sockets = turn.sockets;
    ++turn.counters.connects;
    const auto server = sockets.connect(backend);
    if (!server) {
        note_failure(turn, backend);
        state_ = State::refused;
        return false;
    }
    sockets.set_no_delay(*server, true);
    sockets.write(*server, proxy_header(turn.settings.proxy_protocol, sockets.flow(turn.client)));
    link_ = {backend, *server};
    count_in(turn.loads);
    is_reused_ = false;
    give_up_at_ = sockets.now() + turn.settings.connect_timeout;
    state_ = State::connecting;
    return true;
}

void Upstream::note_failure(Turn& turn, const Endpoint& backend) {
    ++turn.counters.connect_failures;
    wish_.failed.push_back(backend);
}

Upstream::State Upstream::advance(Turn& turn) {
    if (state_ != State::connecting) return state_;
    Sockets& sockets = turn.sockets;
    const bool is_waiting = sockets.connecting(socket());
    if (is_waiting && sockets.now() < give_up_at_) return state_;
    if (!is_waiting && !sockets.has_failed(socket())) return state_ = State::ready;
    note_failure(turn, link_->backend);
    abort(sockets);
    try_next(turn, is_waiting ? State::timed_out : State::refused);
    return state_;
}

void Upstream::renew(Turn& turn) {
    const Endpoint backend = link_.value().backend;
    ++turn.counters.retries;
    abort(turn.sockets);
    if (!connect(turn, backend)) try_next(turn, State::refused);
}

void Upstream::release(Turn& turn, bool is_reusable) {
    const Link link = link_.value();
    link_.reset();
    share_.reset();
    state_ = State::unused;
    if (!is_reusable || !turn.directory.takes_requests(link.backend)) {
        return turn.sockets.close(link.socket);
    }
    spares_.push_back(link);
    tend_spares(turn.sockets);
    if (spares_.size() <= max_spares) return;
    ++turn.counters.spares_evicted;
    turn.sockets.close(spares_.front().socket);
    spares_.erase(spares_.begin());
}

void Upstream::tend_spares(Sockets& sockets) {
    close_spares_if(sockets, [&](const Link& spare) { return !is_quiet(sockets, spare.socket); });
}

void Upstream::close_spares(Sockets& sockets) {
    close_spares_if(sockets, [](const Link&) { return true; });
}

void Upstream::abort(Sockets& sockets) {
    if (link_) sockets.abort(link_->socket);
    link_.reset();
    share_.reset();
    state_ = State::unused;
}

void Upstream::count_in(Loads& loads) {
    if (link_) share_.emplace(loads, link_->backend);
}

}  // namespace pawl::l7
