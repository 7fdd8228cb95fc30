#include "lib/socks/session.hh"

namespace pawl::socks {
namespace {

// A refused client is to be gone within ten seconds (RFC 1928 6).
constexpr Duration linger_time = 5s;

// Nothing if the handshake was completed. A reset after that is for the relay to pass on.
std::optional<Reply> reply_for(tcp::Failure failure) {
    switch (failure) {
        case tcp::Failure::none:
        case tcp::Failure::reset: return std::nullopt;
        case tcp::Failure::refused: return Reply::connection_refused;
        case tcp::Failure::unreachable:
        case tcp::Failure::timed_out: return Reply::host_unreachable;
        default: return Reply::general_failure;
    }
}

}  // namespace

Session::Session(Server& server, hatcp::Socket client, Time now)
    : server_(server), handshake_{client, now + settings().handshake_timeout} {}

Session::Session(Server& server, Reader& in) : server_(server) {
    in(stage_);
    if (stage_ >= Stage::ended) throw DecodeError("a session is in no known stage");
    stage_ == Stage::relaying ? in(relay_) : in(handshake_);
}

void Session::save(Writer& out) const {
    stage_ == Stage::relaying ? out(stage_, relay_) : out(stage_, handshake_);
}

void Session::run(Sockets& sockets) {
    for (Stage before = Stage::ended; std::exchange(before, stage_) != stage_;) step(sockets);
}

void Session::step(Sockets& sockets) {
    if (stage_ == Stage::relaying) return relay(sockets);
    if (stage_ == Stage::ended) return;
    if (sockets.has_failed(handshake_.client)) return abort(sockets);
    switch (stage_) {
        case Stage::greeting: return receive(sockets, size_of_greeting, &Session::on_greeting);
        case Stage::login: return receive(sockets, size_of_login, &Session::on_login);
        case Stage::request: return receive(sockets, size_of_request, &Session::on_request);
        case Stage::resolving: return resolve(sockets);
        case Stage::connecting: return connect(sockets);
        default: return linger(sockets);
    }
}

void Session::relay(Sockets& sockets) {
    if (relay_.run(sockets) == hatcp::Relay::Outcome::timed_out) ++counters().idle_timeouts;
}

// Reads no further than the message's end: what the client sent ahead stays in the socket.
void Session::receive(Sockets& sockets, size_t (*size_of)(Bytes), Handler handle) {
    std::vector<uint8_t>& message = handshake_.message;
    const hatcp::Socket client = handshake_.client;
    while (message.size() < size_of(message) && sockets.readable(client) != 0) {
        const size_t had = message.size();
        message.resize(std::min(size_of(message), had + sockets.readable(client)));
        sockets.read(client, MutableBytes(message).subspan(had));
    }
    if (message.size() >= size_of(message)) {
        (this->*handle)(sockets, std::exchange(message, {}));
    } else if (sockets.at_end(client)) {
        if (!message.empty()) ++counters().bad_requests;
        dismiss(sockets);
    } else if (sockets.now() >= handshake_.deadline) {
        ++counters().handshake_timeouts;
        abort(sockets);
    } else {
        sockets.wake_at(handshake_.deadline);
    }
}

void Session::on_greeting(Sockets& sockets, Bytes message) {
    const Method method = settings().users.empty() ? Method::open : Method::password;
    if (!offers(message, method)) {
        return refuse(sockets, method_choice(Method::none_acceptable),
                      is_socks5(message) ? counters().no_method : counters().bad_requests);
    }
    sockets.write(handshake_.client, method_choice(method));
    stage_ = method == Method::open ? Stage::request : Stage::login;
}

void Session::on_login(Sockets& sockets, Bytes message) {
    const auto login = read_login(message);
    if (!login || !settings().users.accepts(*login)) {
        return refuse(sockets, login_status(false),
                      login ? counters().login_failures : counters().bad_requests);
    }
    sockets.write(handshake_.client, login_status(true));
    handshake_.user = login->user;
    stage_ = Stage::request;
}

void Session::on_request(Sockets& sockets, Bytes message) {
    Request request = read_request(message);
    if (request.problem != Reply::succeeded) {
        const bool unsupported = request.problem == Reply::command_not_supported ||
                                 request.problem == Reply::address_type_not_supported;
        return refuse(sockets, request.problem,
                      unsupported ? counters().unsupported : counters().bad_requests);
    }
    handshake_.name = std::move(request.name);
    handshake_.port = request.target.port;
    // The greeting may have been answered before a handover, under other settings.
    const bool is_known = settings().users.empty() || settings().users.has(handshake_.user);
    if (!is_known || !settings().rules.may_allow(attempt(sockets))) {
        return refuse(sockets, Reply::not_allowed, counters().denied);
    }
    if (handshake_.name.empty()) return choose_addresses(sockets, {request.target.address});
    if (server_.names_.find(handshake_.name, sockets.now()) != nullptr) ++counters().cache_hits;
    stage_ = Stage::resolving;
}

void Session::resolve(Sockets& sockets) {
    if (const auto* addresses = server_.names_.find(handshake_.name, sockets.now())) {
        if (addresses->empty()) {
            return refuse(sockets, Reply::host_unreachable, counters().unresolved);
        }
        choose_addresses(sockets, *addresses);
    } else if (!server_.names_.ask(handshake_.name, sockets.self(), sockets.now())) {
        refuse(sockets, Reply::general_failure, counters().unresolved);
    }
}

void Session::choose_addresses(Sockets& sockets, const Names::Addresses& addresses) {
    bool any_allowed = false;
    for (const IpAddress& address : addresses) {
        if (!settings().rules.allow(attempt(sockets), address, server_.guard_.covers(address))) {
            continue;
        }
        any_allowed = true;
        if (settings().interface.reaches(address)) handshake_.untried.push_back(address);
    }
    if (!any_allowed) return refuse(sockets, Reply::not_allowed, counters().denied);
    const Duration timeout = settings().connect_timeout;
    handshake_.deadline = timeout == Duration() ? never : sockets.now() + timeout;
    stage_ = Stage::connecting;
}

void Session::connect(Sockets& sockets) {
    if (const auto outgoing = handshake_.outgoing) {
        const bool pending = sockets.connecting(*outgoing);
        if (pending && sockets.now() < handshake_.next_address_at) return;
        const auto failure =
            reply_for(pending ? tcp::Failure::timed_out : sockets.failure(*outgoing));
        if (!failure) return start_relay(sockets, *outgoing);
        handshake_.failure = *failure;
        handshake_.outgoing.reset();
        sockets.abort(*outgoing);
    }
    while (!handshake_.outgoing && !handshake_.untried.empty()) try_next_address(sockets);
    if (!handshake_.outgoing) refuse(sockets, handshake_.failure, counters().connect_failures);
}

// Each address gets an equal share of the time that is left.
void Session::try_next_address(Sockets& sockets) {
    Names::Addresses& untried = handshake_.untried;
    if (handshake_.deadline != never) {
        const Duration left = handshake_.deadline - sockets.now();
        handshake_.next_address_at = sockets.now() + left / std::ssize(untried);
    }
    sockets.wake_at(handshake_.next_address_at);
    handshake_.outgoing = sockets.connect({untried.front(), handshake_.port});
    untried.erase(untried.begin());
    // Nothing listens on port 0. Otherwise we have run out of ports or connections.
    handshake_.failure = handshake_.port == 0 ? Reply::connection_refused : Reply::general_failure;
}

void Session::start_relay(Sockets& sockets, hatcp::Socket outgoing) {
    ++counters().connected;
    sockets.write(handshake_.client, reply_message(Reply::succeeded, sockets.flow(outgoing).local));
    sockets.set_no_delay(outgoing, settings().no_delay);
    sockets.wake_at(never);
    relay_ = hatcp::Relay(handshake_.client, outgoing, settings().idle_timeout);
    handshake_ = {};
    stage_ = Stage::relaying;
}

void Session::refuse(Sockets& sockets, Reply reply, uint64_t& counter) {
    refuse(sockets, reply_message(reply), counter);
}

void Session::refuse(Sockets& sockets, Bytes answer, uint64_t& counter) {
    ++counter;
    sockets.write(handshake_.client, answer);
    dismiss(sockets);
}

void Session::dismiss(Sockets& sockets) {
    sockets.shutdown(handshake_.client);
    handshake_.deadline = sockets.now() + linger_time;
    sockets.wake_at(handshake_.deadline);
    stage_ = Stage::lingering;
}

// Closing at once would answer data that the client sent ahead with a reset, which could cost it
// the refusal. And a closed socket would wait for ever on a client that keeps its window shut.
void Session::linger(Sockets& sockets) {
    sockets.discard(handshake_.client);
    if (sockets.at_end(handshake_.client) && sockets.unacknowledged(handshake_.client) == 0) {
        sockets.close(handshake_.client);
        stage_ = Stage::ended;
    } else if (sockets.now() >= handshake_.deadline) {
        abort(sockets);
    }
}

void Session::abort(Sockets& sockets) {
    if (handshake_.outgoing) sockets.abort(*handshake_.outgoing);
    sockets.abort(handshake_.client);
    stage_ = Stage::ended;
}

Attempt Session::attempt(const Sockets& sockets) const {
    return {sockets.flow(handshake_.client).remote.address, handshake_.user, handshake_.name,
            handshake_.port};
}

}  // namespace pawl::socks
