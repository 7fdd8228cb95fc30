#include "tests/fuzz/meddler.hh"

namespace pawl::fuzz {
namespace {

using channel::Envelope;

constexpr uint8_t envelope_kind = Meddler::all_kinds - 1;
constexpr size_t max_events = 3000;
constexpr uint16_t most_lanes = 2;

}  // namespace

Meddler::Meddler(sim::Network& network, Edits edits, const std::vector<sim::Machine*>& machines)
    : network_(network), edits_(std::move(edits)) {
    for (sim::Machine* machine : machines) watched_.emplace_back(machine, 0);
    // Of a heartbeat's two copies, the one that is edited must be the first.
    network.data.delay = 2 * network.sync.delay;
}

Seeds Meddler::seeds(std::initializer_list<uint8_t> setups, uint8_t kinds) {
    Seeds seeds;
    for (const uint8_t setup : setups) {
        std::ranges::move(Edits::seeds(kinds, chars({setup})), std::back_inserter(seeds));
    }
    return seeds;
}

void Meddler::listen_for(Duration duration) {
    Edits kept = std::exchange(edits_, Edits(Input({}), all_kinds));
    run_for(duration);
    edits_ = std::move(kept);
}

void Meddler::run_until(const std::function<bool()>& done, Duration patience) {
    const Time end = network_.now() + patience;
    for (size_t events = 0; events < max_events && !done() && network_.step(end); ++events) {
        for (auto& [machine, seen] : watched_) {
            if (std::exchange(seen, machine->inbox.size()) >= machine->inbox.size()) continue;
            sim::Machine::Arrival& arrival = machine->inbox.back();
            if (arrival.link == sim::Link::data) {
                meddle_with_frame(arrival.frame);
            } else if (!identities_.empty()) {
                meddle_with_datagram(arrival.frame);
            }
        }
    }
}

void Meddler::meddle_with_frame(Frame& frame) {
    if (!ip_offset_in_frame(frame.data.bytes())) return;
    Buffer bytes(frame.data.bytes().begin(), frame.data.bytes().end());
    if (!edits_.change(0, bytes)) return;
    repair_checksums(bytes);
    frame = {Slice::copy_of(bytes)};
    has_meddled_ = true;
}

void Meddler::meddle_with_datagram(Frame& frame) {
    const Envelope envelope = Envelope::parse(frame.data.bytes()).value();
    receivers_.insert(envelope.sender);
    const auto to_body = edits_.next(static_cast<uint8_t>(envelope.kind));
    const auto to_envelope = edits_.next(envelope_kind);
    if (to_body.empty() && to_envelope.empty()) return;
    has_meddled_ = true;

    Buffer datagram(frame.data.bytes().begin(), frame.data.bytes().end());
    const channel::Cipher cipher = open(envelope, datagram);
    Buffer body(Envelope::body(datagram).begin(), Envelope::body(datagram).end());
    for (const Edit* edit : to_body) edit->apply(body);
    datagram.resize(Envelope::size);
    for (const Edit* edit : to_envelope) edit->apply(datagram);
    datagram.resize(Envelope::overhead);
    store<uint16_t>(datagram, 2, 0);
    frame.data = cipher.message(Envelope::parse(datagram).value(), body);
}

channel::Cipher Meddler::open(const Envelope& envelope, Buffer& datagram) const {
    for (const channel::Identity& identity : identities_) {
        for (const channel::Incarnation receiver : receivers_) {
            for (uint16_t lane = 0; lane < most_lanes; ++lane) {
                const channel::Cipher cipher(
                    identity, {envelope.kind, envelope.sender, receiver, lane, envelope.stream});
                Buffer copy = datagram;
                if (!cipher.open(envelope, copy)) continue;
                datagram = std::move(copy);
                return cipher;
            }
        }
    }
    throw Violation{"the meddler has the keys of every datagram"};
}

}  // namespace pawl::fuzz
