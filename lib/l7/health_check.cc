#include "lib/l7/health_check.hh"

#include <fmt/core.h>

#include "lib/l7/stream.hh"

namespace pawl::l7 {

void HealthCheck::run(Sockets& sockets) {
    if (!socket_) connect(sockets);
    // With no connection to be had, the shortage is this node's and says nothing of the backend.
    if (!socket_) return;
    const std::optional<bool> verdict = judge(sockets, *socket_);
    if (!verdict && sockets.now() < deadline_) return sockets.wake_at(deadline_);

    const bool passed = verdict.value_or(false);
    ++shared_.counters.checks;
    if (!passed) ++shared_.counters.check_failures;
    if (shared_.settings.check != Check::none) {
        shared_.directory.record_check(backend_, passed, shared_.settings);
    }
    sockets.discard(*socket_);
    verdict ? sockets.close(*socket_) : sockets.abort(*socket_);
}

void HealthCheck::connect(Sockets& sockets) {
    const Settings& settings = shared_.settings;
    Endpoint target = backend_;
    if (settings.check_port != 0) target.port = settings.check_port;
    socket_ = sockets.connect(target);
    if (!socket_) return;
    sockets.set_no_delay(*socket_, true);
    if (target == backend_) {
        // The balancer is the client here.
        const Flow flow = sockets.flow(*socket_).reversed();
        sockets.write(*socket_, proxy_header(settings.proxy_protocol, flow));
    }
    wants_response_ = settings.check == Check::http;
    if (!wants_response_) return;
    unsent_ = fmt::format(
        "GET {} HTTP/1.1\r\nHost: {}\r\nUser-Agent: pawl-check\r\nConnection: close\r\n\r\n",
        settings.check_path,
        settings.check_host.empty() ? target.to_string() : settings.check_host);
}

std::optional<bool> HealthCheck::judge(Sockets& sockets, Socket server) {
    constexpr uint16_t first_error = 400;
    if (sockets.connecting(server)) return std::nullopt;
    if (!wants_response_) return !sockets.has_failed(server);
    flush(sockets, server, unsent_);
    while (read_head(sockets, server, head_, shared_.settings.max_head)) {
        if (!head_.complete()) return false;
        const auto response = http::ResponseHead::parse(head_.text());
        if (response.error != http::Status::ok) return false;
        if (!response.is_interim()) return response.status < first_error;
        head_.clear();
    }
    return is_spent(sockets, server) ? std::optional(false) : std::nullopt;
}

}  // namespace pawl::l7
