#include "lib/trods/balancer.hh"

#include <fmt/core.h>

#include <bit>

namespace pawl::trods {
namespace {

// Time for the servers that are running to be heard, so that a restart moves no connection.
constexpr int start_timeouts = 4;
constexpr Duration longest_past = 1h;

}  // namespace

Balancer::Balancer(const Service& service, const Endpoint& listen, const Pool& pool,
                   channel::Incarnation self, Host& host, Time now)
    : service_(service),
      host_(host),
      config_{.address = service.address,
              .mac = InterfaceConfig::virtual_mac(service.address.address)},
      interface_(config_, unused_digest_),
      claim_(config_, config_.mac),
      roster_(service.identity(self, 'H'), listen, pool.timeout, now, pool.servers.size() + 1),
      pool_(pool),
      seats_(pool.servers.size()),
      opens_at_(now + start_timeouts * pool.timeout),
      last_heartbeat_(now) {
    roster_.set_listed(pool.servers);
    claim_.announce(now);
}

void Balancer::receive_frame(Frame frame, Time now) {
    const ParsedFrame parsed(frame.data.bytes());
    if (parsed.kind == ParsedFrame::Kind::arp) return answer(parsed, now);
    if (!parsed.is_ip() || parsed.ethernet.destination != config_.mac ||
        parsed.ip.destination != service_.address.address) {
        return;
    }
    if (parsed.kind == ParsedFrame::Kind::tcp && parsed.tcp.destination_port == service_.port) {
        forward(std::move(frame), parsed.flow().remote);
    } else if (const auto error = parsed.icmp_error()) {
        forward(std::move(frame), error->flow.remote);
    } else if (parsed.is_echo_request() && parsed.checksums_hold(frame.offload)) {
        answer(parsed, now);
    }
}

void Balancer::forward(Frame frame, const Endpoint& client) {
    const auto owner = pool_.owner_among(pool_.live, client);
    ++(owner ? counters_.forwarded : counters_.unserved);
    if (!owner) return;
    const MutableBytes bytes = frame.data.writable();
    std::ranges::copy(config_.mac,
                      std::ranges::copy(seats_[*owner].readiness.mac, bytes.begin()).out);
    host_.send_frame(std::move(frame));
}

void Balancer::answer(const ParsedFrame& parsed, Time now) {
    std::vector<Frame> frames;
    interface_.begin(now, &frames);
    parsed.kind == ParsedFrame::Kind::arp ? interface_.receive_arp(parsed.arp)
                                          : interface_.answer_echo(parsed);
    interface_.finish();
    for (Frame& frame : frames) host_.send_frame(std::move(frame));
}

void Balancer::receive_datagram(MutableBytes datagram, Time now) {
    const auto envelope = channel::Envelope::parse(datagram);
    if (!envelope || !receive_heartbeat(*envelope, datagram, now)) ++counters_.messages_rejected;
}

bool Balancer::receive_heartbeat(const channel::Envelope& envelope, MutableBytes datagram,
                                 Time now) {
    const auto heard = roster_.open(envelope, datagram, channel::Link::sync, now);
    if (heard.wants_answer()) next_heartbeat_ = now;
    if (!heard.has_status()) return !heard.is_rejected();

    const auto listed = std::ranges::find(pool_.servers, roster_.find(envelope.sender)->name);
    if (listed == pool_.servers.end()) return false;
    try {
        seats_[listed - pool_.servers.begin()] = {envelope.sender,
                                                  Reader(heard.status).read<Readiness>()};
        return true;
    } catch (const DecodeError&) {
        return false;
    }
}

void Balancer::poll(Time now) {
    roster_.note_running(now);
    roster_.mark_silent(now);
    for (Frame& frame : claim_.due(now)) host_.send_frame(std::move(frame));
    if (now >= opens_at_) judge(now);
    if (now >= next_heartbeat_) send_heartbeats(now);
}

void Balancer::judge(Time now) {
    Pool::Members live = 0;
    for (size_t index = 0; index < seats_.size(); ++index) {
        const channel::Member* member = roster_.find(seats_[index].incarnation);
        if (member != nullptr && !member->silent && seats_[index].readiness.is_up)
            live |= Pool::Members{1} << index;
    }
    note_ready(live);
    // If all are silent, the fault may well be ours.
    if (live == pool_.live || live == 0) return;
    log_changes(live);
    change_pool(live, now);
}

void Balancer::log_changes(Pool::Members live) const {
    for (size_t index = 0; index < seats_.size(); ++index) {
        if (((live ^ pool_.live) >> index & 1) == 0) continue;
        const std::string_view news = (live >> index & 1) != 0 ? "has joined the pool"
                                      : seats_[index].readiness.is_up
                                          ? "is silent, and has left the pool"
                                          : "has no web server, and has left the pool";
        host_.log(fmt::format("the server {} {}", pool_.servers[index].to_string(), news));
    }
}

void Balancer::change_pool(Pool::Members live, Time now) {
    pool_.changes = ++counters_.pool_changes;
    std::erase_if(pool_.past, [&](const Pool::Past& past) { return past.members == pool_.live; });
    if (pool_.past.size() == Pool::max_past) pool_.past.erase(pool_.past.begin());
    // Before its first pool, a restarted balancer may have had any of its servers.
    const Pool::Members before = std::exchange(pool_.live, live);
    pool_.past.push_back({before != 0 ? before : ~Pool::Members{0}, last_heartbeat_ - now});
    next_heartbeat_ = now;
}

void Balancer::note_ready(Pool::Members ready) {
    const bool is_degraded = std::popcount(ready) < 2;
    if (std::exchange(is_degraded_, is_degraded) == is_degraded) return;
    host_.log(is_degraded ? "fewer than two servers are up: downloads are unprotected"
                          : "two servers or more are up");
}

void Balancer::send_heartbeats(Time now) {
    next_heartbeat_ = now + heartbeat_for(pool_.timeout);
    for (Pool::Past& past : pool_.past) past.ended_ago += now - last_heartbeat_;
    last_heartbeat_ = now;
    std::erase_if(pool_.past, [](const Pool::Past& past) { return past.ended_ago > longest_past; });
    Writer body;
    body(pool_);
    const Slice datagram = roster_.heartbeat(body.bytes(), now);
    for (const Endpoint& server : pool_.servers) host_.send_datagram(server, datagram);
}

Time Balancer::next_deadline() const {
    return std::min({next_heartbeat_, roster_.next_deadline(), claim_.next_deadline()});
}

}  // namespace pawl::trods
