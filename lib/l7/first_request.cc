#include "lib/l7/first_request.hh"

#include <fmt/core.h>

#include <charconv>

#include "lib/base/consistent_hash.hh"

namespace pawl::l7 {
namespace {

// Without its end. Nothing if that has not arrived.
std::optional<std::string_view> take_line(std::string_view& text) {
    const size_t end = text.find('\n');
    if (end == std::string_view::npos) return std::nullopt;
    std::string_view line = std::exchange(text, text.substr(end + 1)).substr(0, end);
    if (line.ends_with('\r')) line.remove_suffix(1);
    return line;
}

// The number behind a Redis type's letter, or 0.
size_t count_in(std::string_view line) {
    size_t count = 0;
    if (!line.empty()) std::from_chars(line.begin() + 1, line.end(), count);
    return count;
}

std::optional<std::string_view> take_redis_string(std::string_view& text) {
    const auto line = take_line(text);
    if (!line || text.size() < count_in(*line)) return std::nullopt;
    const std::string_view string = text.substr(0, count_in(*line));
    text.remove_prefix(string.size());
    return take_line(text) ? std::optional(string) : std::nullopt;
}

}  // namespace

class FirstRequestProxy::Client final : public hatcp::Session {
  public:
    Client(FirstRequestProxy& proxy, hatcp::Socket socket, Time deadline)
        : proxy_(proxy), socket_(socket), deadline_(deadline) {}
    Client(FirstRequestProxy& proxy, Reader& in) : proxy_(proxy) { in(socket_, deadline_); }

    void run(hatcp::Sockets& sockets) override {
        const Slice request = sockets.peek(socket_, max_look);
        if (const auto key = key_of(as_text(request.bytes()))) return connect(sockets, *key);
        const bool has_left = sockets.at_end(socket_) || sockets.has_failed(socket_);
        if (!has_left && request.size() < max_look && sockets.now() < deadline_) {
            return sockets.wake_at(deadline_);
        }
        if (has_left && request.empty()) return sockets.close(socket_);
        ++proxy_.counters_.bad_requests;
        sockets.abort(socket_);
    }

    void splice_ended(hatcp::Scheduler&, const hatcp::SpliceReport& report) override {
        Counters& counters = proxy_.counters_;
        ++(report.ending == acceltcp::Ending::closed ? counters.closed : counters.broken);
        counters.spliced += report.was_spliced;
        counters.bytes_from_clients += report.bytes_from_client;
        counters.bytes_from_backends += report.bytes_from_server;
    }

    void save(Writer& out) const override { out(socket_, deadline_); }

  private:
    void connect(hatcp::Sockets& sockets, std::string_view key) {
        const Settings& settings = proxy_.settings_;
        ConsistentHash<Endpoint> hash(as_bytes(key));
        for (const Endpoint& backend : settings.backends)
            hash.offer(backend, Flow{backend, {}}.key());
        const auto server = sockets.connect(hash.pick().value_or(Endpoint()));
        if (!server) {
            ++proxy_.counters_.broken;
            return sockets.abort(socket_);
        }
        sockets.set_no_delay(socket_, true);
        sockets.set_no_delay(*server, true);
        sockets.write(*server, hatcp::proxy_header(settings.proxy_protocol, sockets.flow(socket_)));
        sockets.splice(socket_, *server, settings.idle_timeout);
    }

    FirstRequestProxy& proxy_;
    hatcp::Socket socket_{};
    Time deadline_{};
};

std::optional<std::string_view> FirstRequestProxy::key_of(std::string_view request) {
    auto line = take_line(request);
    if (!line) return std::nullopt;
    if (line->starts_with('*')) {
        if (count_in(*line) < 2) return "";
        return take_redis_string(request) ? take_redis_string(request) : std::nullopt;
    }
    const size_t blank = line->find(' ');
    if (blank == std::string_view::npos) return "";
    line->remove_prefix(blank + 1);
    return line->substr(0, line->find(' '));
}

hatcp::Service FirstRequestProxy::service(uint16_t port, const Settings& settings) {
    std::string text = fmt::format("first request {} {} {}", to_string(settings.proxy_protocol),
                                   settings.request_timeout.count(), settings.idle_timeout.count());
    for (const Endpoint& backend : settings.backends) text += " " + backend.to_string();
    return {.port = port,
            .settings = text,
            .make = [settings] { return std::make_unique<FirstRequestProxy>(settings); },
            .kind = "first request"};
}

std::unique_ptr<hatcp::Session> FirstRequestProxy::accept(hatcp::Sockets& sockets,
                                                          hatcp::Socket client) {
    ++counters_.sessions;
    return std::make_unique<Client>(*this, client, sockets.now() + settings_.request_timeout);
}

std::unique_ptr<hatcp::Session> FirstRequestProxy::restore_session(Reader& in) {
    return std::make_unique<Client>(*this, in);
}

}  // namespace pawl::l7
