#include "lib/trods/membership.hh"

namespace pawl::trods {
namespace {

// Nothing here goes by the roster's own verdict on silence.
constexpr Duration roster_timeout = 1min;
constexpr uint16_t probe_port = 1;

}  // namespace

Membership::Membership(const Settings& settings, channel::Incarnation self, Host& host,
                       SegmentSink& kernel, Time now)
    : settings_(settings),
      host_(host),
      kernel_(kernel),
      roster_(settings.service.identity(self, 'H'), settings.listen, roster_timeout, now),
      last_heartbeat_(now) {
    roster_.set_listed({settings.balancer});
}

bool Membership::receive(const channel::Envelope& envelope, MutableBytes datagram, Time now) {
    const auto heard = roster_.open(envelope, datagram, channel::Link::sync, now);
    if (heard.wants_answer()) next_heartbeat_ = now;
    if (!heard.has_status()) return !heard.is_rejected();
    try {
        auto pool = Reader(heard.status).read<Pool>();
        if (!pool.is_sound()) return false;
        // A balancer that has just started has yet to say.
        if (pool.live == 0) return true;
        if (pool.changes != pool_.changes || pool.live != pool_.live ||
            pool.servers != pool_.servers || pool.hashing != pool_.hashing) {
            change_ = {pool_.changes, holds_lease(now)};
        }
        pool_ = std::move(pool);
        lease_until_ = now + lease_for(pool_.timeout);
        return true;
    } catch (const DecodeError&) {
        return false;
    }
}

// From the next address after the tap's, which no client has.
Flow Membership::probe_flow() const {
    return {{IpAddress::v4(settings_.inside.to_v4() + 1), probe_port},
            {settings_.inside, settings_.service.port}};
}

// The handshake is never finished, so the web server does not notice it.
bool Membership::receive_from_kernel(const Flow& flow, const TcpHeader& header) {
    if (flow != probe_flow()) return false;
    if (header.has(TcpHeader::rst) || header.has(TcpHeader::syn))
        note_web_server(header.has(TcpHeader::syn));
    if (!header.has(TcpHeader::rst)) {
        kernel_.send_reset(flow, header.acknowledgment);
    }
    return true;
}

void Membership::note_web_server(bool is_up) {
    if (std::exchange(is_up_, is_up) == is_up) return;
    host_.log(is_up ? "the web server is up" : "the web server is down: leaving the pool");
    next_heartbeat_ = {};
}

// After such a gap the balancer may have given up on this server, which has yet to read that.
void Membership::note_running(Time now) {
    if (now - last_heartbeat_ >= pool_.timeout) doubts_until_ = now + heartbeat_for(pool_.timeout);
}

void Membership::poll(Time now) {
    if (now < next_heartbeat_) return;
    next_heartbeat_ = now + heartbeat_for(pool_.timeout);
    last_heartbeat_ = now;
    Writer body;
    body(Readiness{is_web_server_up(), settings_.mac});
    host_.send_datagram(settings_.balancer, roster_.heartbeat(body.bytes(), now));

    const Flow flow = probe_flow();
    kernel_.send(flow,
                 {flow.local.port, flow.remote.port, probe_start_ += 1 << 20, Seq(), TcpHeader::syn,
                  UINT16_MAX},
                 {});
}

}  // namespace pawl::trods
