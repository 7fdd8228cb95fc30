#include "tests/sim/network.hh"

#include <algorithm>
#include <fmt/core.h>

#include "lib/base/hash.hh"

namespace pawl::sim {
namespace {

void print_segment(Time now, const Frame& frame) {
    const ParsedFrame sent(frame.data.bytes());
    if (sent.kind != ParsedFrame::Kind::tcp) return;
    std::string flags;
    for (unsigned bit = 0; bit < 5; ++bit) {
        if ((sent.tcp.flags >> bit & 1) != 0) flags += "FSRP."[bit];
    }
    const std::string line =
        fmt::format("{} > {} [{}] seq {} ack {} win {} length {}", sent.flow().remote.to_string(),
                    sent.flow().local.to_string(), flags, sent.tcp.sequence.value(),
                    sent.tcp.acknowledgment.value(), sent.tcp.window, sent.payload.size());
    fmt::print("{}", stamped(now, line));
}

}  // namespace

std::string stamped(Time now, std::string_view event) {
    return fmt::format("{:>10} us  {}\n", now.time_since_epoch().count(), event);
}

void Network::send_frame(Machine& from, const Frame& frame) {
    if (trace) print_segment(now_, frame);
    const auto header = EthernetHeader::parse(frame.data.bytes());
    if (!header || !from.sends(Link::data)) return;
    ports_[header->source] = &from;
    const Machine* owner = owner_of(header->destination);
    const auto is_bonded = [&](const Machine* port) { return std::ranges::count(bond, port) != 0; };
    for (Machine* to : machines_) {
        bool wanted = owner == nullptr || owner == to || to->mirror == header->destination;
        if (is_bonded(to)) {
            wanted = (owner == nullptr || header->destination == bond_mac) && !is_bonded(&from) &&
                     to == bond_port_for(frame);
        }
        if (to == &from || !wanted) continue;
        if (!refuse_oversized(from, *to, frame)) launch(from, *to, {Link::data, frame});
    }
}

const Machine* Network::bond_port_for(const Frame& frame) const {
    std::vector<Machine*> up = bond;
    std::erase_if(up, [](Machine* port) { return port->cut(Link::data) == Cut::carrier; });
    if (up.empty()) return nullptr;
    const ParsedFrame parsed(frame.data.bytes());
    const bool is_tcp = parsed.kind == ParsedFrame::Kind::tcp;
    return up[(is_tcp ? fast_hash(parsed.flow().key(), 0) : fast_hash(frame.data.bytes(), 0)) %
              up.size()];
}

const Machine* Network::owner_of(const MacAddress& mac) const {
    const auto port = ports_.find(mac);
    return port == ports_.end() ? nullptr : port->second;
}

void Network::separate(const Machine& one, const Machine& other) {
    separated_.insert({{&one, &other}, {&other, &one}});
}

void Network::mend() {
    separated_.clear();
    for (Machine* machine : machines_) machine->cut_both(Cut::none);
}

// Plays the router in front of a narrow path.
bool Network::refuse_oversized(Machine& from, Machine& to, const Frame& frame) {
    if (frame.data.size() <= to.path_mtu) return false;
    const ParsedFrame big(frame.data.bytes());
    size_t size = big.network.size();
    if (frame.offload.segment_size != 0) size += frame.offload.segment_size - big.payload.size();
    if (size <= to.path_mtu) return false;

    const Bytes quote = big.network.first(Ipv4Header::size + 8);
    const Ipv4Header ip{big.ip.destination, big.ip.source, Ipv4Header::Protocol::icmp,
                        static_cast<uint16_t>(IcmpHeader::size + quote.size())};
    std::vector<uint8_t> error(EthernetHeader::size + Ipv4Header::size + ip.payload_size);
    EthernetHeader{big.ethernet.source, big.ethernet.destination, big.ethernet.type}.write(error);
    ip.write(MutableBytes(error).subspan(EthernetHeader::size));
    const MutableBytes icmp = MutableBytes(error).last(ip.payload_size);
    icmp[0] = static_cast<uint8_t>(IcmpHeader::Type::unreachable);
    icmp[1] = IcmpHeader::fragmentation_needed;
    store<uint16_t>(icmp, 6, to.path_mtu);
    std::ranges::copy(quote, &icmp[IcmpHeader::size]);
    store<uint16_t>(icmp, 2, Checksum().add(icmp).finish());
    launch(to, from, {Link::data, {Slice::copy_of(error)}});
    return true;
}

void Network::send_sync(Machine& from, uint16_t from_port, const Endpoint& to, Bytes datagram) {
    const auto found = std::ranges::find(machines_, to.address, &Machine::sync_address);
    if (found == machines_.end() || !from.sends(Link::sync)) return;
    Slice copy = Slice::copy_of(datagram);
    if (random_.percent(sync.damage_percent)) {
        copy.writable()[random_.next() % copy.size()] ^= 1 << random_.next() % 8;
    }
    const Endpoint source{from.sync_address.value_or(IpAddress()), from_port};
    launch(from, **found, {Link::sync, {std::move(copy)}, source, to.port});
}

void Network::launch(Machine& from, Machine& to, const Machine::Arrival& arrival) {
    const LinkQuality& quality = arrival.link == Link::data ? data : sync;
    if (separated_.contains({&from, &to}) || random_.percent(quality.loss_percent)) return;
    for (int copies = random_.percent(quality.duplicate_percent) ? 2 : 1; copies > 0; --copies) {
        const Duration delay = quality.delay + random_.between(0us, quality.jitter);
        flights_.emplace(now_ + delay, Flight{&from, &to, arrival});
    }
}

void Network::lose_in_flight(const Machine& from, Link link) {
    std::erase_if(flights_, [&](const auto& entry) {
        return entry.second.from == &from && entry.second.arrival.link == link;
    });
}

bool Network::step(Time limit) {
    Machine* first = nullptr;
    Time due = flights_.empty() ? never : flights_.begin()->first;
    for (Machine* machine : machines_) {
        const Time wake =
            std::max(std::min(machine->wake_at_, machine->deadline()), machine->paused_until);
        if (wake >= due) continue;
        due = wake;
        first = machine;
    }
    now_ = std::max(now_, std::min(due, limit));
    if (due > limit) return false;

    if (first != nullptr) {
        first->wake_at_ = never;
        first->run(now_);
        return true;
    }
    Flight flight = std::move(flights_.extract(flights_.begin()).mapped());
    if (!flight.to->receives(flight.arrival.link)) return true;
    flight.to->inbox.push_back(std::move(flight.arrival));
    // A machine takes a moment to wake, which is how batches form.
    flight.to->wake_at_ = std::min(flight.to->wake_at_, now_ + random_.between(1us, 20us));
    return true;
}

}  // namespace pawl::sim
