#include "lib/cluster/mesh.hh"

#include "lib/base/archive.hh"

namespace pawl::cluster {
namespace {

using channel::Envelope;

constexpr size_t max_backlog = 64 << 20;
constexpr size_t max_record_frames = 256;

// Frames crossed the data network as they are. All else is encrypted, in the record's control part.
bool is_bulk(const Item::Label& label) {
    return label.kind == Item::Kind::frame || label.kind == Item::Kind::straggler;
}

void unpack(channel::Record& record, std::vector<Item>& items) {
    auto frame = record.bulk.begin();
    for (Reader control(record.control.bytes()); !control.rest().empty();) {
        const auto label = control.read<Item::Label>();
        if (is_bulk(label) && frame == record.bulk.end()) throw DecodeError("a frame is missing");
        items.push_back({label, is_bulk(label) ? std::move(*frame++) : control.read<Slice>()});
    }
}

}  // namespace

Mesh::Mesh(const hatcp::NodeConfig& config, const channel::Identity& identity,
           const std::vector<Endpoint>& members, hatcp::Host& host, Time now)
    : config_(config),
      identity_(identity),
      members_(members),
      host_(host),
      roster_(identity, config.sync, config.timeout, now, max_members + 1),
      links_(members.size()) {
    std::vector<Endpoint> others = members;
    std::erase(others, config.sync);
    roster_.set_listed(std::move(others));
}

const Presence* Mesh::presence(size_t member) const {
    const Link& link = links_[member];
    return link.audible && link.presence.layout == last_said_.layout ? &link.presence : nullptr;
}

bool Mesh::hears_misfit() const {
    return std::ranges::any_of(links_, [&](const Link& link) {
        return link.audible && link.presence.layout != last_said_.layout;
    });
}

size_t Mesh::vanished_together(Time now) const {
    const auto last_heard = [&](const Link& link) {
        const channel::Member* member = roster_.find(link.incarnation);
        return member != nullptr ? member->last_heard : Time::min();
    };
    Time latest = Time::min();
    for (const Link& link : links_) latest = std::max(latest, last_heard(link));
    // Earlier than any group judges its peers silent.
    if (latest == Time::min() || now - latest < config_.timeout * 5 / 8) return 0;
    const auto is_excused = [&](const Link& link) {
        return link.audible && now < roster_.excused_until();
    };
    if (std::ranges::any_of(links_, is_excused)) return 0;
    return std::ranges::count_if(
        links_, [&](const Link& link) { return last_heard(link) > latest - config_.timeout; });
}

bool Mesh::send(size_t member, Item item) {
    Link& link = links_[member];
    const size_t backlog = link.pending_bytes + (link.sender ? link.sender->backlog() : 0);
    if (presence(member) == nullptr || backlog > max_backlog) return false;
    link.pending_bytes += item.body.size();
    link.pending.push_back(std::move(item));
    return true;
}

void Mesh::receive(MutableBytes datagram, Time now, std::vector<Item>& items) {
    const auto envelope = Envelope::parse(datagram);
    bool accepted = false;
    try {
        if (!envelope || envelope->version != Envelope::current_version || envelope->sender == 0) {
            throw DecodeError("not a datagram of this version");
        }
        const auto link = std::ranges::find(links_, envelope->sender, &Link::incarnation);
        if (envelope->kind == Envelope::Kind::heartbeat) {
            accepted = receive_heartbeat(*envelope, datagram, now);
        } else if (link != links_.end() && envelope->kind == Envelope::Kind::log) {
            accepted = receive_log(link - links_.begin(), *envelope, datagram, now, items);
        } else if (link != links_.end() && link->sender &&
                   link->sender->stream().expects(*envelope)) {
            accepted = link->sender->receive(*envelope, datagram, now);
        } else {
            accepted = channel::Stream::is_authentic(identity_, 0, *envelope, datagram);
        }
    } catch (const DecodeError&) {
        accepted = false;
    }
    if (!accepted) ++counters_.rejected;
}

bool Mesh::receive_heartbeat(const Envelope& envelope, MutableBytes datagram, Time now) {
    const auto heard = roster_.open(envelope, datagram, channel::Link::sync, now);
    if (heard.wants_answer()) next_heartbeat_ = {};
    if (!heard.has_status()) return !heard.is_rejected();
    const auto member = std::ranges::find(members_, roster_.find(envelope.sender)->address);
    if (member == members_.end()) return false;
    auto said = Reader(heard.status).read<Presence>();
    if (said.sessions.size() != said.leads.size()) return false;

    Link& link = links_[member - members_.begin()];
    if (link.incarnation != envelope.sender) link = {};
    link.incarnation = envelope.sender;
    link.audible = true;
    link.presence = std::move(said);
    return true;
}

// A sender starts a new stream when it has given up on the last.
bool Mesh::receive_log(size_t member, const Envelope& envelope, MutableBytes datagram, Time now,
                       std::vector<Item>& items) {
    Link& link = links_[member];
    if (envelope.stream > link.last_stream_taken) {
        auto fresh = std::make_unique<channel::LogReceiver>(
            identity_, static_cast<Wire&>(*this),
            channel::Route{link.incarnation, members_[member], envelope.stream});
        if (!fresh->receive(envelope, datagram, now)) return false;
        link.receiver = std::move(fresh);
        link.last_stream_taken = envelope.stream;
    } else if (!link.receiver || !link.receiver->stream().expects(envelope)) {
        return channel::Stream::is_authentic(identity_, 0, envelope, datagram);
    } else {
        // A stream that makes no sense is not read on.
        auto receiver = std::move(link.receiver);
        const bool authentic = receiver->receive(envelope, datagram, now);
        link.receiver = std::move(receiver);
        if (!authentic) return false;
    }
    for (channel::Record& record : link.receiver->take_records()) unpack(record, items);
    return true;
}

void Mesh::poll(const Presence& own, Time now) {
    roster_.note_running(now);
    roster_.mark_silent(now);
    // First, so that a peer knows us when our first items reach it.
    send_heartbeat(own, now);
    for (size_t member = 0; member < links_.size(); ++member) {
        Link& link = links_[member];
        const channel::Member* heard = roster_.find(link.incarnation);
        link.audible = heard != nullptr && !heard->silent;
        if (link.receiver) link.receiver->acknowledge();
        transmit(member, now);
    }
}

void Mesh::transmit(size_t member, Time now) {
    Link& link = links_[member];
    // What waits for a node that has been away is stale. TCP and the mailboxes repeat it.
    const bool stuck = link.sender && link.sender->waiting_since() < now - 4 * config_.timeout;
    if (!link.audible || stuck) link.sender.reset();
    if (!link.sender && !link.pending.empty()) {
        link.sender = std::make_unique<channel::LogSender>(
            identity_, static_cast<Wire&>(*this),
            channel::Route{link.incarnation, members_[member], ++last_stream_}, config_.log,
            config_.timeout, counters_.retransmits);
    }
    channel::Record record;
    Writer control;
    for (Item& item : link.pending) {
        control(item.label);
        const bool bulk = is_bulk(item.label);
        const bool is_last = &item == &link.pending.back();
        bulk ? record.bulk.push_back(std::move(item.body)) : control(item.body);
        if (bulk && record.bulk.size() < max_record_frames && !is_last) continue;
        record.control = Slice::copy_of(control.bytes());
        link.sender->append(record);
        record.bulk.clear();
        control.clear();
    }
    link.pending.clear();
    link.pending_bytes = 0;
    if (link.sender) link.sender->transmit(now);
}

// At the regular time, and at once when a lead has changed.
void Mesh::send_heartbeat(const Presence& own, Time now) {
    if (now < next_heartbeat_ && own.leads == last_said_.leads) return;
    last_said_ = own;
    next_heartbeat_ = now + config_.heartbeat;
    Writer body;
    body(own);
    const Slice datagram = roster_.heartbeat(body.bytes(), now);
    for (const Endpoint& peer : roster_.listed())
        send_sync(peer, datagram.bytes(), datagram.size());
}

Time Mesh::next_deadline() const {
    Time first = std::min(next_heartbeat_, roster_.next_deadline());
    for (const Link& link : links_) {
        if (!link.pending.empty()) return {};
        if (link.sender) first = std::min(first, link.sender->deadline());
    }
    return first;
}

}  // namespace pawl::cluster
