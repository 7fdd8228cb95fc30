#include "lib/trods/server.hh"

#include "lib/tcp/send_cut.hh"

// The table of connections, and each frame's way to it.

namespace pawl::trods {
namespace {

// Known connections come first, so a flood of unknown ones can deny only failover.
constexpr size_t max_strays = 8192;
constexpr size_t strays_at_once = 32;
constexpr size_t eviction_tries = 64;

Secret secret_of(const Service& service) {
    Secret::Key key{};
    store<uint64_t>(key, 0, channel::derive_seed(service.key, "trods numbers 1"));
    store<uint64_t>(key, 8, channel::derive_seed(service.key, "trods numbers 2"));
    return Secret(key);
}

// It asks for its neighbours in the host's own name, since the balancer answers for the service's.
InterfaceConfig interface_of(const Settings& settings) {
    return {.address = {settings.listen.address, settings.service.address.length},
            .gateway = settings.gateway,
            .mac = settings.mac,
            .mtu = settings.mtu};
}

}  // namespace

Server::Server(const Settings& settings, channel::Incarnation self, Host& host, SegmentSink& kernel,
               Time now)
    : settings_(settings),
      host_(host),
      interface_(interface_of(settings), unused_digest_),
      numbers_(secret_of(settings.service)),
      context_{settings_, numbers_, objects_, counters_, *this, interface_, kernel, now},
      membership_(settings_, self, host, kernel, now),
      memcached_(settings.store_timeout),
      sealer_(settings.service, self),
      registry_(settings.max_connections),
      recoveries_(context_, [this](const Flow& flow) { return look_up(flow); }),
      flows_(channel::derive_seed(settings.service.key, "flows") ^ self) {}

void Server::begin(Time now, Duration wall) {
    context_.now = now;
    context_.wall = wall;
    interface_.begin(now, &frames_);
    membership_.note_running(now);
}

std::optional<Server::Id> Server::find(const Flow& flow) const {
    return flows_.find(flow, [&](Id id) { return slots_[id].connection->flow(); });
}

void Server::receive_frame(const Frame& frame) {
    const ParsedFrame parsed(frame.data.bytes());
    if (parsed.kind == ParsedFrame::Kind::arp) return interface_.receive_arp(parsed.arp, false);
    if (!parsed.is_ip() || parsed.ethernet.destination != settings_.mac ||
        parsed.ip.destination != settings_.service.address.address ||
        !parsed.ip.source.is_unicast() || !parsed.checksums_hold(frame.offload)) {
        return;
    }
    if (parsed.kind == ParsedFrame::Kind::tcp &&
        parsed.tcp.destination_port == settings_.service.port) {
        if (settings_.storage == Storage::none) return pass_plainly(parsed, true);
        receive_segment(parsed.flow(), parsed.tcp, parsed.payload_in(frame.data));
    } else if (const auto error = parsed.icmp_error(); error && error->mtu) {
        if (const auto id = find(error->flow))
            slots_[*id].connection->lower_path_mtu(error->sequence, *error->mtu);
    }
}

void Server::receive_segment(const Flow& flow, const TcpHeader& header, Slice payload) {
    const bool is_syn =
        (header.flags & (TcpHeader::syn | TcpHeader::ack | TcpHeader::rst)) == TcpHeader::syn;
    if (const auto id = find(flow)) {
        Connection& connection = *slots_[*id].connection;
        if (!is_syn || !connection.yields_to(header)) {
            connection.receive(context_, header, std::move(payload));
            return advance(*id);
        }
        connection.leave();
        advance(*id);
    }
    if (is_syn) {
        recoveries_.drop(flow);
        if (make_room()) return advance(add(std::make_unique<Connection>(context_, flow, header)));
        ++counters_.table_drops;
    } else if (strays_.size() < max_strays) {
        strays_.push_back(
            {flow, header,
             Slice::copy_of(payload.bytes().first(std::min(payload.size(), max_request)))});
    } else {
        ++counters_.recovery_drops;
    }
}

void Server::receive_stray(const Stray& stray) {
    const auto& [flow, header, payload] = stray;
    if (find(flow)) return receive_segment(flow, header, payload);
    // The balancer knows of a change that this server has yet to hear of.
    if (!membership_.owns(flow.remote) || header.has(TcpHeader::syn)) return;
    if (!header.has(TcpHeader::ack) && !header.has(TcpHeader::rst)) return;
    if (!recoveries_.has(flow) &&
        !membership_.pool().has_moved_to(settings_.listen, flow.remote, settings_.window)) {
        ++counters_.unexplained;
        if (header.has(TcpHeader::rst) || !holds_lease(flow)) return;
        interface_.send_reset(flow, header.acknowledgment);
        return;
    }
    auto recovered = recoveries_.receive(flow, header, payload.bytes());
    if (!recovered || !make_room()) return;
    if (taken_over_.size() < settings_.max_connections) taken_over_.insert(flow.key());
    const Id id = add(
        std::make_unique<Connection>(context_, std::move(recovered->record), recovered->answer));
    Connection& connection = *slots_[id].connection;
    if (recovered->header && !connection.has_ended())
        connection.receive(context_, *recovered->header, recovered->payload);
    if (!connection.has_ended()) connection.receive(context_, recovered->answer, {});
    advance(id);
}

void Server::receive_from_kernel(const Slice& frame) {
    const ParsedFrame parsed(frame.bytes());
    if (parsed.kind != ParsedFrame::Kind::tcp ||
        membership_.receive_from_kernel(parsed.flow(), parsed.tcp))
        return;
    if (settings_.storage == Storage::none) return pass_plainly(parsed, false);
    const Flow inward = parsed.flow();
    if (inward.remote != Endpoint{settings_.inside, settings_.service.port}) return;
    if (const auto id = find({settings_.service.endpoint(), inward.local})) {
        slots_[*id].connection->receive_from_kernel(context_, parsed.tcp, parsed.payload_in(frame));
        advance(*id);
    } else if (!parsed.tcp.has(TcpHeader::rst)) {
        context_.kernel.send_reset(inward, parsed.tcp.acknowledgment);
    }
}

void Server::pass_plainly(const ParsedFrame& parsed, bool is_inward) {
    const uint16_t mss =
        settings_.mtu - Ipv4Header::size - TcpHeader::min_size - TcpHeader::timestamps_size;
    const Flow flow = is_inward
                          ? Flow{parsed.flow().remote, {settings_.inside, settings_.service.port}}
                          : Flow{settings_.service.endpoint(), parsed.flow().local};
    tcp::send_cut(is_inward ? context_.kernel : interface_, flow, parsed.tcp, parsed.payload, mss,
                  true);
}

// At the limit, connections that never opened give way.
bool Server::make_room() {
    for (size_t tries = 0; connections() >= settings_.max_connections; ++tries) {
        if (tries == eviction_tries) return false;
        const Id id = next_victim_++ % slots_.size();
        if (!slots_[id].connection || slots_[id].connection->is_established()) continue;
        slots_[id].connection->leave();
        advance(id);
    }
    return true;
}

Server::Id Server::add(std::unique_ptr<Connection> connection) {
    if (free_.empty()) {
        free_.push_back(slots_.size());
        slots_.emplace_back();
    }
    const Id id = free_.back();
    free_.pop_back();
    flows_.insert(connection->flow(), id);
    slots_[id].connection = std::move(connection);
    ++slots_[id].generation;
    return id;
}

void Server::advance(Id id) {
    Connection& connection = *slots_[id].connection;
    if (!connection.has_ended()) connection.advance(context_);
    // One that waits for the lease is looked at on every tick.
    if (!connection.has_ended())
        return timers_.set(id, std::max(connection.deadline(), context_.now + 1ms));
    timers_.set(id, never);
    flows_.erase(connection.flow(), id);
    slots_[id].connection.reset();
    free_.push_back(id);
}

void Server::finish() {
    membership_.poll(context_.now);
    for (const Id id : timers_.expire(context_.now)) {
        if (slots_[id].connection) advance(id);
    }
    registry_.poll(membership_.pool(), context_.now,
                   [&](const Endpoint& owner, const Record& record) {
                       owner == settings_.listen
                           ? adopt(record)
                           : host_.send_datagram(owner, seal(Message::Kind::adopt, record));
                   });
    for (size_t left = strays_at_once; left > 0 && !strays_.empty(); --left) {
        const Stray stray = std::move(strays_.front());
        strays_.pop_front();
        receive_stray(stray);
    }
    recoveries_.expire();
    watch_memcached();
    announce_protection();
    interface_.finish();
    for (Frame& frame : frames_) host_.send_frame(std::move(frame));
    frames_.clear();
}

Time Server::next_deadline() const {
    if (!strays_.empty()) return {};
    return std::min({membership_.next_deadline(), timers_.next_deadline(),
                     registry_.next_deadline(), recoveries_.next_deadline(),
                     interface_.next_deadline()});
}

}  // namespace pawl::trods
