#include "tests/sim/plain_host.hh"

namespace pawl::sim {

PlainHost::PlainHost(Network& network, const InterfaceConfig& interface, const Secret& secret,
                     const tcp::Config& tcp)
    : TcpHost(network, interface, tcp, secret) {}

void PlainHost::echo_on(uint16_t port) {
    for (const IpAddress& address : config_.owned()) stack_.listen({address, port});
}

PlainHost::End& PlainHost::connect(const Endpoint& remote, std::string first) {
    return ends.emplace_back(End{.unsent = std::move(first), .remote = remote});
}

Time PlainHost::deadline() const {
    const bool has_work = std::ranges::any_of(ends, [](const End& end) {
        return !end.socket || !end.unsent.empty() || end.closing || end.aborting;
    });
    return has_work ? Time() : TcpHost::deadline();
}

void PlainHost::run_application(Time /*now*/) {
    while (const auto event = stack_.next_event()) {
        if (event->owner != tcp::Stack::nobody) continue;
        stack_.adopt(event->id, 0);
        const Endpoint remote = stack_.connection(event->id).flow().remote;
        ends.push_back({.remote = remote, .echoes = true, .socket = event->id});
    }
    for (End& end : ends) serve(end);
}

void PlainHost::serve(End& end) {
    if (!end.socket) {
        end.socket = stack_.connect(config_.sources_for(end.remote.address), end.remote, 0);
    }
    if (!end.socket) throw std::logic_error("a plain host cannot connect");
    tcp::Connection& connection = stack_.touch(*end.socket);
    if (end.reads) {
        const std::vector<uint8_t> bytes = read_all(connection);
        end.received.append(bytes.begin(), bytes.end());
        if (end.echoes) end.unsent.append(bytes.begin(), bytes.end());
    }
    end.finished = connection.receiver().finished();
    end.failed = connection.failure() != tcp::Failure::none;

    const std::string unsent = std::exchange(end.unsent, {});
    const bool closing = std::exchange(end.closing, false) || (end.echoes && end.finished);
    if (std::exchange(end.aborting, false)) return connection.abort(stack_.context());
    if (end.failed) return;
    connection.sender().set_nagle(false);
    if (!unsent.empty()) connection.sender().queue().append(as_bytes(unsent));
    if (closing) connection.sender().finish();
}

}  // namespace pawl::sim
