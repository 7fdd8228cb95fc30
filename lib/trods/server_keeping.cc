#include <fmt/core.h>

#include "lib/trods/server.hh"

// Where records go: to memcached, and to the other servers.

namespace pawl::trods {
namespace {

// Bounds what the replay of a recorded message could do.
constexpr Duration max_message_age = 2min;

std::string key_of(const Flow& flow) {
    return fmt::format("pawl:{}:{}", flow.local.to_string(), flow.remote.to_string());
}

}  // namespace

Slice Server::seal(Message::Kind kind, const Record& record) {
    return sealer_.seal(
        {.kind = kind, .sender = settings_.listen, .sent_at = context_.wall, .record = record});
}

bool Server::save(const Record& record, bool is_slow_path) {
    const auto id = find(record.flow);
    if (!settings_.uses_memcached() || !id) return false;
    const auto answer = [this, id = *id,
                         generation = slots_[*id].generation](std::optional<Bytes> stored) {
        if (!slots_[id].connection || slots_[id].generation != generation) return;
        slots_[id].connection->saved(context_, stored.has_value());
        advance(id);
    };
    return memcached_.set(key_of(record.flow), seal(Message::Kind::saved, record).bytes(),
                          lifetime_of(record), is_slow_path, answer);
}

void Server::unsave(const Flow& flow) {
    if (settings_.uses_memcached()) memcached_.erase(key_of(flow));
}

bool Server::look_up(const Flow& flow) {
    return settings_.uses_memcached() &&
           memcached_.get(key_of(flow), [this, flow](std::optional<Bytes> value) {
               std::optional<Message> message = value ? sealer_.open(*value) : std::nullopt;
               const bool is_true =
                   message && message->kind == Message::Kind::saved && message->record.flow == flow;
               counters_.store_failures += value && !is_true;
               recoveries_.looked_up(
                   flow, is_true ? std::optional(std::move(message->record)) : std::nullopt);
           });
}

bool Server::holds_lease(const Flow& flow) const {
    return membership_.holds_lease(context_.now) && membership_.owns(flow.remote);
}

bool Server::holds_only_lease(const Flow& flow) const {
    const Pool& pool = membership_.pool();
    // The last owner's began when a heartbeat reached it, which may have taken a while.
    return holds_lease(flow) && !pool.has_moved_to(settings_.listen, flow.remote,
                                                   lease_for(pool.timeout) + pool.timeout);
}

bool Server::enrol(const Record& record) {
    if (record.may_be_replaced() && !holds_lease(record.flow)) return false;
    const auto holder = membership_.pool().successor(settings_.listen, record.flow.remote);
    if (holder) host_.send_datagram(*holder, seal(Message::Kind::enrol, record));
    return holder.has_value();
}

void Server::release(const Flow& flow) {
    const auto holder = membership_.pool().successor(settings_.listen, flow.remote);
    if (holder) host_.send_datagram(*holder, seal(Message::Kind::release, {flow}));
}

void Server::receive_datagram(MutableBytes datagram) {
    const auto envelope = channel::Envelope::parse(datagram);
    if (envelope && envelope->kind == channel::Envelope::Kind::heartbeat) {
        counters_.messages_rejected += !membership_.receive(*envelope, datagram, context_.now);
        // Before any further frame, which may be for a connection that is another server's now.
        if (const auto change = membership_.take_change()) follow_pool(*change);
        return;
    }
    std::optional<Message> message = sealer_.open(datagram);
    if (message && message->sent_at > context_.wall - max_message_age &&
        message->sent_at < context_.wall + max_message_age &&
        message->record.flow.local == settings_.service.endpoint()) {
        return receive_message(std::move(*message));
    }
    ++counters_.messages_rejected;
}

void Server::receive_message(Message message) {
    const Flow flow = message.record.flow;
    if (message.kind == Message::Kind::adopt) return adopt(std::move(message.record));
    if (message.kind == Message::Kind::release) return registry_.release(message.sender, flow);
    if (message.kind != Message::Kind::enrol) return;
    counters_.recovery_drops +=
        !registry_.hold(message.sender, std::move(message.record), context_.now);
    if (membership_.pool().owner(flow.remote) != message.sender) registry_.note_change();
}

void Server::adopt(Record record) {
    if (!find(record.flow) && !taken_over_.contains(record.flow.key()) &&
        membership_.owns(record.flow.remote))
        recoveries_.adopt(std::move(record));
}

void Server::follow_pool(const Membership::Change& change) {
    registry_.note_change();
    taken_over_.clear();
    // A flow may have gone and come back between two heartbeats that this server has heard.
    const auto has_stayed = [&](const Flow& flow) {
        return membership_.owns(flow.remote) &&
               !membership_.pool().has_moved_since(settings_.listen, flow.remote, change.since);
    };
    const auto hand_over = [&](Record record) {
        if (record.may_be_replaced() && !change.is_timely) return;
        counters_.recovery_drops += !registry_.hold({}, std::move(record), context_.now);
    };
    for (Record& record : recoveries_.drop_if(std::not_fn(has_stayed)))
        hand_over(std::move(record));
    for (Id id = 0; id < slots_.size(); ++id) {
        Connection* connection = slots_[id].connection.get();
        if (connection == nullptr) continue;
        if (has_stayed(connection->flow())) {
            connection->enrol_again(context_);
            continue;
        }
        Record record = connection->record();
        // One that no other server can take stays, in case this was a false alarm.
        const bool stays = record.is_doomed && connection->is_committed();
        if (connection->is_established() && !connection->is_closing()) hand_over(std::move(record));
        if (stays) continue;
        connection->leave();
        advance(id);
    }
}

void Server::watch_memcached() {
    const bool is_up = memcached_.is_up();
    if (!settings_.uses_memcached() || told_memcached_up_ == is_up) return;
    // At the start, it is down only once something has failed.
    if (!is_up && !told_memcached_up_ && memcached_.failures() == 0) return;
    told_memcached_up_ = is_up;
    host_.log(is_up ? "memcached is up"
                    : "memcached is down: responses that need it are unprotected");
}

}  // namespace pawl::trods
