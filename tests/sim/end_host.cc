#include "tests/sim/end_host.hh"

namespace pawl::sim {

EndHost::EndHost(Network& network, Checker& checker, const InterfaceConfig& interface,
                 const tcp::Config& tcp, const Secret& secret)
    : TcpHost(network, interface, tcp, secret), checker_(checker) {}

void EndHost::listen(uint16_t port, std::function<Script()> next_script) {
    stack_.listen({config_.address.address, port});
    next_script_ = std::move(next_script);
}

void EndHost::connect(const Endpoint& remote, const Script& script) {
    to_connect_.emplace_back(remote, script);
}

void EndHost::nudge(size_t nth) {
    talkers_[nth].write_at = {};
    alarms_.set(nth, {});
}

Time EndHost::deadline() const {
    if (!to_connect_.empty()) return {};
    return std::min(TcpHost::deadline(), alarms_.next_deadline());
}

uint32_t EndHost::add_talker(const Script& script, Time now) {
    talkers_.push_back(
        {script, checker_.open(script.length, script.content), {}, now, now + script.read_delay});
    return static_cast<uint32_t>(talkers_.size() - 1);
}

void EndHost::run_application(Time now) {
    for (const auto& [remote, script] : std::exchange(to_connect_, {})) {
        const uint32_t index = add_talker(script, now);
        talkers_[index].socket = stack_.connect(config_.owned(), remote, index);
        if (!talkers_[index].socket) checker_.broke(talkers_[index].end);
    }
    while (auto event = stack_.next_event()) {
        if (event->owner == tcp::Stack::nobody) {
            event->owner = add_talker(next_script_(), now);
            talkers_[event->owner].socket = event->id;
            stack_.adopt(event->id, event->owner);
        }
        talk(event->owner, now);
    }
    for (const uint32_t index : alarms_.expire(now)) talk(index, now);
}

void EndHost::talk(uint32_t index, Time now) {
    Talker& talker = talkers_[index];
    if (!talker.socket) return;
    tcp::Connection& connection = stack_.touch(*talker.socket);
    if (now >= talker.read_at) read(talker, connection);
    if (connection.failure() == tcp::Failure::none) write(talker, connection, now);
    if (talker.script.aborts && connection.sender().queue().empty())
        connection.abort(stack_.context());
    const bool failed = connection.failure() != tcp::Failure::none;

    const bool at_end = connection.receiver().finished() && connection.receiver().queue().empty();
    const bool all_written = talker.written == talker.script.length;
    if (all_written && (talker.script.closes_first || at_end)) connection.sender().finish();
    if (const bool is_complete = at_end && all_written; is_complete || failed) {
        is_complete ? checker_.finished(talker.end) : checker_.broke(talker.end);
        stack_.release(*talker.socket);
        talker.socket.reset();
        return;
    }
    alarms_.set(index, std::min(talker.read_at > now ? talker.read_at : never,
                                talker.write_at > now ? talker.write_at : never));
}

void EndHost::read(Talker& talker, tcp::Connection& connection) {
    const std::vector<uint8_t> bytes = read_all(connection);
    if (bytes.empty()) return;
    checker_.received(talker.end, bytes);
    talker.heard = true;
}

void EndHost::write(Talker& talker, tcp::Connection& connection, Time now) {
    const Script& script = talker.script;
    tcp::Sender& sender = connection.sender();
    sender.set_nagle(script.nagle);
    while (now >= talker.write_at && (talker.heard || !script.answers)) {
        std::vector<uint8_t> bytes(std::min({script.length - talker.written, script.largest_write,
                                             sender.space(stack_.context())}));
        if (bytes.empty()) return;
        checker_.fill(talker.end, talker.written, bytes);
        sender.queue().append(bytes);
        talker.written += bytes.size();
        talker.write_at = now + script.write_pause;
    }
}

}  // namespace pawl::sim
