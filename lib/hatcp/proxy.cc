#include "lib/hatcp/proxy.hh"

#include <fmt/core.h>

#include "lib/hatcp/relay.hh"

namespace pawl::hatcp {
namespace {

class ProxySession final : public Session {
  public:
    ProxySession(Proxy::Counters& counters, const Relay& relay, Time connect_by)
        : counters_(counters), relay_(relay), connect_by_(connect_by) {}
    ProxySession(Proxy::Counters& counters, Reader& in) : counters_(counters) { in(*this); }

    void run(Sockets& sockets) override {
        if (connecting_ && !sockets.connecting(relay_.server())) end_handshake(sockets);
        if (sockets.now() >= connect_by_) return give_up(sockets);
        const Relay::Outcome outcome = relay_.run(sockets);
        if (outcome == Relay::Outcome::timed_out) ++counters_.idle_timeouts;
        if (connect_by_ < relay_.deadline()) sockets.wake_at(connect_by_);
    }
    void save(Writer& out) const override { out(*this); }
    bool can_move() const override { return true; }

    void fields(auto& archive) {
        archive(relay_, connecting_);
        archive.since(3, connect_by_);
    }

  private:
    void end_handshake(Sockets& sockets) {
        connecting_ = false;
        if (std::exchange(connect_by_, never) != never) sockets.wake_at(relay_.deadline());
        if (sockets.has_failed(relay_.server())) ++counters_.connect_failures;
    }
    void give_up(Sockets& sockets) {
        ++counters_.connect_failures;
        ++counters_.connect_timeouts;
        sockets.abort(relay_.client());
        sockets.abort(relay_.server());
    }

    Proxy::Counters& counters_;
    Relay relay_;
    bool connecting_ = true;
    Time connect_by_ = never;
};

}  // namespace

std::optional<Endpoint> Proxy::parse_backend(std::string_view text) {
    return text == backend_name(original) ? original : Endpoint::parse(text);
}

std::string Proxy::backend_name(const Endpoint& backend) {
    return backend == original ? "original" : backend.to_string();
}

Service Proxy::service(uint16_t port, const Settings& settings) {
    return {
        .port = port,
        .settings = fmt::format("proxy {} {} {} {} {}", backend_name(settings.backend),
                                settings.no_delay, to_string(settings.proxy_protocol),
                                settings.connect_timeout.count(), settings.idle_timeout.count()),
        .make = [settings] { return std::make_unique<Proxy>(settings); },
        .kind = "proxy",
        .transparent = settings.transparent};
}

std::optional<Socket> Proxy::connect(Sockets& sockets, const Flow& accepted) const {
    if (!settings_.transparent) return sockets.connect(backend_);
    return sockets.connect(backend_ == original ? accepted.local : backend_,
                           accepted.remote.address);
}

std::unique_ptr<Session> Proxy::accept(Sockets& sockets, Socket client) {
    ++counters_.sessions;
    const Flow accepted = sockets.flow(client);
    const auto server = connect(sockets, accepted);
    if (!server) {
        ++counters_.connect_failures;
        return nullptr;
    }
    sockets.set_no_delay(client, settings_.no_delay);
    sockets.set_no_delay(*server, settings_.no_delay);
    sockets.write(*server, proxy_header(settings_.proxy_protocol, accepted));
    const Duration patience = settings_.connect_timeout;
    return std::make_unique<ProxySession>(
        counters_, Relay(client, *server, settings_.idle_timeout),
        patience == Duration() ? never : sockets.now() + patience);
}

std::unique_ptr<Session> Proxy::restore_session(Reader& in) {
    return std::make_unique<ProxySession>(counters_, in);
}

void Proxy::command(std::string_view text) {
    backend_ = parse_backend(text).value_or(backend_);
}

void Proxy::save(Writer& out) const {
    out(backend_, counters_);
    out.since(2, settings_.backend);
}

// A command outlasts a handover, unless the operator has configured another backend since, or the
// command was `original` and the proxy is no longer transparent.
void Proxy::restore(Reader& in) {
    Endpoint configured = settings_.backend;
    in(backend_, counters_);
    in.since(2, configured);
    if (configured != settings_.backend || (backend_ == original && !settings_.transparent)) {
        backend_ = settings_.backend;
    }
}

}  // namespace pawl::hatcp
