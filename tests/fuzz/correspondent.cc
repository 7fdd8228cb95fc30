#include "tests/fuzz/correspondent.hh"

#include "tests/fuzz/edits.hh"
#include "tests/unit/shard_peers.hh"
#include "tests/unit/transit_packets.hh"

namespace pawl::fuzz {
namespace {

constexpr MacAddress correspondent_mac = {2, 0, 0, 0, 0, 2};

int64_t distance_from(Input& step) {
    const auto unit = step.pick<int64_t>({100, 1, 1460, 1 << 16, 1 << 24});
    return unit * static_cast<int8_t>(step.byte());
}

// An ICMP error about the segment that this one acknowledges.
Slice error_frame(const Correspondent::Segment& segment, Input& step) {
    const Flow& flow = segment.flow;
    Buffer quoted = transit::tcp(flow.local, flow.remote, TcpHeader::ack);
    store<uint32_t>(MutableBytes(quoted).last(TcpHeader::min_size), 4,
                    segment.header.acknowledgment.value());
    Slice frame = hatcp::frame_of(transit::error(flow.remote.address, quoted));
    const MutableBytes icmp = frame.writable().last(ParsedFrame(frame.bytes()).transport.size());
    if (step.flag()) {
        const bool is_v4 = flow.local.address.is_v4();
        icmp[is_v4 ? 1 : 0] = is_v4 ? IcmpHeader::fragmentation_needed : 2;
        store<uint16_t>(icmp, 6, step.word());
    }
    repair_checksums(frame.writable());
    return frame;
}

}  // namespace

std::string Correspondent::Recipe::text() const {
    const uint8_t unit = 0;
    std::string text =
        encoded(peer, flags, unit, size, unit, ahead, unit, acks, uint16_t{0}, options);
    if ((options & mss) != 0) text += encoded(uint16_t{1000});
    if ((options & scale) != 0) text += chars({7});
    if ((options & timestamps) != 0) text += chars({0, 0, 0, 0});
    if ((options & sack) != 0) text += chars({0, 0xf6, 0, 10});
    return text;
}

Correspondent::Peer& Correspondent::peer_of(const Flow& flow) {
    const auto found = std::ranges::find(peers_, flow, &Peer::flow);
    return found != peers_.end() ? *found : peers_.emplace_back(Peer{flow});
}

void Correspondent::hear(const Flow& flow, const TcpHeader& header, size_t size) {
    if (header.has(TcpHeader::rst)) return;
    Peer& peer = peer_of(flow);
    const bool is_syn = header.has(TcpHeader::syn);
    const Seq end = header.sequence + size + is_syn + header.has(TcpHeader::fin);
    if (is_syn || peer.heard == Seq() || end > peer.heard) peer.heard = end;
    if (header.has(TcpHeader::ack)) peer.next = header.acknowledgment;
    if (!header.timestamps) return;
    peer.echo = header.timestamps->value;
    if (header.has(TcpHeader::ack)) peer.clock = header.timestamps->echo;
}

Correspondent::Segment Correspondent::segment(Input& step) {
    Peer& peer = peers_.at(step.byte() % peers_.size());
    TcpHeader header{peer.flow.remote.port, peer.flow.local.port};
    header.flags = (step.byte() ^ TcpHeader::ack) & 31;
    size_t size = step.pick({8, 1, 100});
    size *= step.byte();
    header.sequence = peer.next + distance_from(step);
    header.acknowledgment = peer.heard + distance_from(step);
    header.window = ~step.word();
    const uint8_t options = step.byte();
    if ((options & Recipe::mss) != 0) header.mss = step.word();
    if ((options & Recipe::scale) != 0) header.window_scale = step.byte();
    header.sack_permitted = (options & Recipe::sack_permitted) != 0;
    if ((options & Recipe::timestamps) != 0) {
        header.timestamps = {peer.clock + 1 + distance_from(step), peer.echo + distance_from(step)};
    }
    for (int blocks = options / Recipe::sack % 4; blocks > 0; --blocks) {
        const Seq start = peer.heard + distance_from(step);
        header.add_sack({start, start + distance_from(step)});
    }
    if (header.sequence == peer.next) {
        peer.next += size + header.has(TcpHeader::syn) + header.has(TcpHeader::fin);
    }
    // By way of the wire, which is all that can reach a stack.
    std::array<uint8_t, TcpHeader::max_size> wire{};
    header.write(MutableBytes(wire).first(header.size()));
    Segment segment{peer.flow, {}, size};
    require(segment.header.parse(wire).has_value(), "a written header parses");
    return segment;
}

hatcp::Entry ShardDriver::entry_for(Input& step) {
    hatcp::Entry entry{.time = shard->now() + 1ms, .frames = std::exchange(answers_, {})};
    const auto kind = static_cast<Step>(step.byte() % static_cast<uint8_t>(Step::count));
    if (kind == Step::wait) entry.time += pause_from(step);
    entry.takeover = kind == Step::takeover;
    if (kind != Step::segment && kind != Step::error) return entry;

    const Correspondent::Segment segment = peers.segment(step);
    const Flow& flow = segment.flow;
    // Only a damaged snapshot has such a flow, and no frame could be for it.
    if (flow.local.address.is_v4() != flow.remote.address.is_v4()) return entry;
    Buffer payload(step.rest().begin(), step.rest().end());
    payload.resize(segment.size, 'x');
    entry.frames.push_back(kind == Step::error
                               ? error_frame(segment, step)
                               : tcp_frame(shard->config().interface.mac, correspondent_mac,
                                           {flow.remote, flow.local}, segment.header, payload)
                                     .data);
    return entry;
}

void ShardDriver::apply(const hatcp::Entry& entry) {
    std::vector<Frame> output;
    shard->apply(entry, &output);
    for (const Frame& frame : output) {
        const ParsedFrame sent(frame.data.bytes());
        if (sent.kind == ParsedFrame::Kind::tcp) {
            peers.hear({sent.flow().remote, sent.flow().local}, sent.tcp, sent.payload.size());
        } else if (sent.kind == ParsedFrame::Kind::arp) {
            const ArpPacket reply{ArpPacket::Operation::reply, correspondent_mac, sent.arp.target,
                                  sent.arp.sender_mac, sent.arp.sender};
            answers_.push_back(arp_frame(sent.arp.sender_mac, reply).data);
        }
    }
}

}  // namespace pawl::fuzz
