// Frames from the wire: headers and options, offloads, the link's protocols, and middleboxes.

#include "lib/balancer/balancer.hh"
#include "lib/firewall/firewall.hh"
#include "lib/middlebox/fragments.hh"
#include "lib/net/coalescing.hh"
#include "lib/net/gateway.hh"
#include "lib/net/lacp.hh"
#include "lib/net/link_adapter.hh"
#include "lib/net/segmentation.hh"
#include "tests/fuzz/edits.hh"
#include "tests/unit/nat_fixture.hh"
#include "tests/unit/shard_fixture.hh"
#include "tests/unit/transit_packets.hh"

namespace pawl::fuzz {
namespace {

// A step is a byte of these, a size, and a frame.
enum FrameOption : uint8_t { keeps_checksums = 1, from_outside = 2, comes_late = 4 };

struct WireFrame {
    explicit WireFrame(Input& step)
        : options(step.byte()), size(step.word()), bytes(step.rest().begin(), step.rest().end()) {
        if ((options & keeps_checksums) == 0) repair_checksums(bytes);
    }
    Duration delay() const { return (options & comes_late) != 0 ? size * 100ms : 1ms; }

    uint8_t options;
    uint16_t size;
    Buffer bytes;
};

const InterfaceConfig& own_interface() {
    static const InterfaceConfig config = hatcp::dual_stack_config().interface;
    return config;
}

std::string frame_step(const Slice& frame, uint8_t options = 0) {
    return encoded(options, uint16_t{64}) + text_of(frame.bytes());
}

std::string packet_step(const Buffer& packet, uint8_t options = 0) {
    Slice frame = hatcp::frame_of(packet);
    copy_bytes(own_interface().mac, frame.writable().data());
    return frame_step(frame, options);
}

std::string written(const TcpHeader& header) {
    Buffer bytes(header.size());
    require(bytes.size() <= TcpHeader::max_size, "options fit their header");
    header.write(bytes);
    return text_of(bytes);
}

void check_headers(Bytes frame) {
    const ParsedFrame parsed(frame);
    if (parsed.kind == ParsedFrame::Kind::arp) {
        const ArpPacket& arp = parsed.arp;
        // An advertisement to all nodes would become an announcement, whose target is its sender.
        const bool replies = arp.operation == ArpPacket::Operation::reply;
        const ParsedFrame again(
            arp_frame(replies ? own_interface().mac : broadcast_mac, arp).data.bytes());
        require(again.kind != parsed.kind ||
                    (again.arp.sender == arp.sender && again.arp.target == arp.target),
                "an ARP or ND message survives writing");
    }
    if (!parsed.is_ip()) return;
    parsed.checksums_hold({});
    parsed.icmp_error();
    parsed.ip.symmetric_hash();
    require(parsed.ip.packet.size() <= parsed.network.size(), "a packet lies within its frame");
    if (parsed.kind != ParsedFrame::Kind::tcp || parsed.tcp.size() > TcpHeader::max_size) return;
    TcpHeader again;
    const std::string header = written(parsed.tcp);
    require(again.parse(as_bytes(header)) == header.size() && written(again) == header,
            "a TCP header survives writing");
}

// Returns the payloads of the segments, end to end.
std::optional<std::string> cut_up(Bytes frame, size_t ip_offset, const Offload& offload) {
    const auto segments = Segments::of(frame, ip_offset, offload);
    if (!segments) return std::nullopt;
    std::string payloads;
    for (size_t index = 0; index < segments->count(); ++index) {
        Buffer segment(segments->frame_size(index));
        segments->write(index, segment);
        const auto ip = IpView::parse(Bytes(segment).subspan(ip_offset));
        require(ip.has_value(), "a segment is an IP packet");
        const size_t header = ip->protocol == IpView::tcp ? ip->transport[12] / 16 * 4 : 8;
        require(ip->transport.size() - header <= offload.segment_size, "a segment has its size");
        payloads += as_text(ip->transport.subspan(header));
    }
    return payloads;
}

void check_cutting(WireFrame frame) {
    const size_t offset = ip_offset_in_frame(frame.bytes).value_or(frame.options);
    const auto ip = IpView::parse(Bytes(frame.bytes).subspan(std::min(offset, frame.bytes.size())));
    const std::string_view transport = ip ? as_text(ip->transport) : "";
    const Offload offload{static_cast<Offload::Checksum>(frame.options / 8 % 3),
                          static_cast<Offload::Segmentation>(frame.options / 64), frame.size,
                          static_cast<uint16_t>(offset + (ip ? ip->header_size() : 0)),
                          static_cast<uint16_t>(frame.size % 32)};
    require(transport.ends_with(cut_up(frame.bytes, offset, offload).value_or("")),
            "segments carry the payload");
    std::vector<Frame> fragments;
    fragment_ipv4(frame.bytes, offset, frame.size, fragments);
    std::string joined;
    for (const Frame& fragment : fragments) {
        const auto part = IpView::parse(fragment.data.bytes().subspan(offset));
        require(part && part->packet.size() <= frame.size, "a fragment fits the MTU");
        joined += as_text(part->transport);
    }
    require(fragments.empty() || joined == transport, "fragments carry the payload");
    finish_checksum(frame.bytes, offload);
}

void check_coalescing(const std::vector<WireFrame>& frames) {
    Coalescer coalescer;
    std::map<size_t, std::string> payloads;
    for (size_t index = 0; index < std::min(frames.size(), Coalescer::max_frames); ++index) {
        const Buffer& frame = frames[index].bytes;
        const size_t run = coalescer.add(frame, {});
        for (const auto kind : {Offload::Segmentation::tcp4, Offload::Segmentation::tcp6}) {
            payloads[run] += cut_up(frame, ip_offset_in_frame(frame).value_or(0),
                                    {.segmentation = kind, .segment_size = UINT16_MAX})
                                 .value_or("");
        }
    }
    for (size_t run = 0; run < coalescer.runs(); ++run) {
        if (coalescer.frames_in(run) == 1) continue;
        Buffer large(coalescer.frame_size(run));
        const Offload offload = coalescer.write(run, large);
        require(cut_up(large, ip_offset_in_frame(large).value(), offload) == payloads[run],
                "cutting undoes coalescing");
    }
}

void run_headers(Input& input) {
    std::vector<WireFrame> frames;
    for (Input& step : input.steps()) {
        check_headers(frames.emplace_back(step).bytes);
        check_cutting(frames.back());
    }
    check_coalescing(frames);
}

Seeds frame_seeds() {
    using transit::endpoint;
    Seeds seeds;
    for (const Flow& flow : {Flow{endpoint("10.0.0.2:99"), hatcp::front},
                             Flow{endpoint("[2001:db8::2]:99"), hatcp::front_v6()}}) {
        const IpAddress& from = flow.local.address;
        const IpAddress& to = flow.remote.address;
        const uint8_t cuts = from.is_v4() ? 64 : 128;
        const auto segment = [&](TcpHeader header, size_t size) {
            return frame_step(tcp_frame(own_interface().mac, {2}, flow, header, Buffer(size)).data,
                              cuts);
        };
        TcpHeader syn{99, 80, Seq(1), Seq(), TcpHeader::syn, 100, 1460, 7, true, {{Seq(1), Seq()}}};
        TcpHeader first{99, 80, Seq(2), Seq(9), TcpHeader::ack, 100};
        first.add_sack({Seq(20), Seq(30)});
        TcpHeader second = first;
        second.sequence += 100;
        const Buffer sent = transit::tcp(flow.remote, flow.local, TcpHeader::ack);
        const Buffer datagram = transit::udp(flow.local, endpoint("10.9.0.1:7"), 700);
        seeds.push_back(script({segment(syn, 0), segment(first, 100), segment(second, 100)}));
        seeds.push_back(script(
            {packet_step(transit::ping(from, to, 1)), packet_step(transit::error(from, sent)),
             frame_step(
                 arp_frame(broadcast_mac, {.sender_mac = {2}, .sender = from, .target = to}).data),
             frame_step(probe_frame({2}, broadcast_mac, to).data)}));
        for (const IpAddress& target : {to, from}) {
            const ArpPacket reply{ArpPacket::Operation::reply, {2}, from, {}, target};
            seeds.push_back(frame_step(arp_frame(own_interface().mac, reply).data));
        }
        seeds.push_back(packet_step(
            from.is_v4() ? datagram
                         : transit::with_extension(transit::udp(flow.local, flow.remote, 200), 43),
            192));
    }
    const lacp::PortInfo partner{1, {2, 9}, 1, 1, 1, 0x3f};
    const lacp::Port port({2, 1}, 1, {2, 2});
    const std::string pdu = frame_step(lacp::Pdu{partner, port.actor()}.frame({2, 9}).data);
    std::string marker = pdu;
    marker.replace(3 + EthernetHeader::size, 4, chars({2, 1, 1, 16}));
    std::string tagged =
        packet_step(transit::ping(hatcp::first_backend.address, hatcp::front.address, 1));
    tagged.insert(3 + 12, chars({0x81, 0, 0, 5}));
    seeds.push_back(script({pdu, pdu, marker, tagged}));
    return seeds;
}

void check_sent(std::vector<Frame>& frames) {
    for (const Frame& frame : std::exchange(frames, {})) {
        const ParsedFrame parsed(frame.data.bytes());
        require(!parsed.is_ip() || parsed.checksums_hold(frame.offload), "sent checksums hold");
    }
}

void pass_adapter(const WireFrame& arriving) {
    const bool is_tagged = (arriving.options & from_outside) == 0;
    const LinkAdapter adapter(own_interface(),
                              {static_cast<uint16_t>(is_tagged ? 5 : 0), {{2, 7}}});
    Frame frame{Slice::copy_of(arriving.bytes)};
    const bool is_transparent = adapter.is_transparent_to(arriving.bytes);
    if (!adapter.from_link(frame)) return;
    require(!is_transparent || std::ranges::equal(frame.data.bytes(), arriving.bytes),
            "an adapter that is transparent to a frame leaves it alone");
    if (frame.data.size() >= EthernetHeader::size) adapter.to_link(frame);
}

void run_link(Input& input) {
    Gateway gateway({.address = own_interface().address,
                     .mac = own_interface().mac,
                     .proxied = {{transit::address("10.0.0.200"), 32}},
                     .routes = {{{IpAddress::v4(0), 0}, transit::address("10.0.0.2")}},
                     .mtu = 576});
    lacp::Port port({2, 1}, 1, {2, 2});
    Digest digest;
    Interface interface(own_interface(), digest);
    Gateway::Output output;
    Time now(1s);
    gateway.set_serving(true, now);
    port.poll(true, true, now);
    for (Input& step : input.steps()) {
        WireFrame frame(step);
        now += frame.delay();
        pass_adapter(frame);
        if (lacp::is_slow_protocol(frame.bytes)) port.receive(frame.bytes, now);
        // A new partner is sent two frames, each by a poll of its own.
        for (int left = 2; left > 0; --left)
            port.poll(frame.options < 224, frame.options < 192, now);
        require(port.next_deadline() > now, "LACP leaves no deadline in the past");

        const ParsedFrame parsed(frame.bytes);
        interface.begin(now, &output.to_link);
        if (parsed.kind == ParsedFrame::Kind::arp) interface.receive_arp(parsed.arp);
        if (parsed.is_echo_request() && own_interface().owns(parsed.ip.destination) &&
            parsed.checksums_hold({})) {
            interface.answer_echo(parsed);
        }
        interface.finish();

        gateway.receive(frame.bytes, now, output);
        check_sent(output.to_link);
        if (gateway.classify(frame.bytes, {}) == Gateway::Arrival::transit) {
            frame.bytes.resize(Gateway::pass_on(frame.bytes));
            gateway.address(frame.bytes, now);
        }
        gateway.poll(now, output.to_link);
        output = {};
    }
}

// A firewall, a balancer and a NAT, driven as their elements drive them.
class Middleboxes {
  public:
    Middleboxes() {
        firewall_fragments_.configure("firewall.fragments", {8, 4096});
        balancer_fragments_.configure("balancer.fragments", {8, 4096});
        nat_fragments_.configure("nat.fragments", {8, 4096});
    }

    void take(const WireFrame& frame) {
        box_.now += frame.delay();
        side_ = static_cast<middlebox::Side>((frame.options & from_outside) != 0);
        const auto offset = ip_offset_in_frame(frame.bytes);
        const Bytes packet = Bytes(frame.bytes).subspan(offset.value_or(0));
        if (!offset || !IpView::parse(packet)) {
            return transact([&] { firewall_.admits_other(box_.transaction, frame.bytes, false); });
        }
        for (const auto pass :
             {&Middleboxes::filter, &Middleboxes::balance, &Middleboxes::rewrite}) {
            Buffer bytes;
            transact([&] {
                bytes.assign(packet.begin(), packet.end());
                (this->*pass)(transit::view(bytes), bytes);
            });
            require(soundness(bytes) == soundness(packet), "a checksum stays right, or wrong");
        }
    }

    void sweep() {
        state::LocalUpkeep upkeep(box_.store, box_.transaction, box_.now);
        for (size_t step = 0; step < state::partition_count; ++step) {
            box_.rewriter->expire(upkeep);
            nat_fragments_.sweep(upkeep);
        }
    }

  private:
    static std::pair<bool, bool> soundness(Bytes packet) {
        const auto ip = IpView::parse(packet);
        require(ip.has_value(), "a translated packet is still a packet");
        return {
            ip->version == 4 && Checksum().add(packet.first(ip->header_size())).finish() == 0,
            ip->protocol == IpView::tcp && !ip->is_fragment() && ip->transport_checksum_holds()};
    }
    void transact(const std::function<void()>& body) {
        box_.transaction.run(box_.store, box_.now, nullptr, body);
    }
    template <class Verdict>
    std::optional<Verdict> judged(middlebox::Fragments<Verdict>& fragments, const IpView& ip,
                                  auto judge) {
        if (!ip.is_fragment()) return judge();
        return fragments.handle(box_.transaction, ip, static_cast<uint8_t>(side_), judge,
                                [](const Verdict&, size_t size, auto fill) {
                                    Buffer held(size);
                                    fill(held);
                                    require(IpView::parse(held).has_value(), "a fragment is kept");
                                });
    }
    void filter(const IpView& ip, MutableBytes) {
        const auto admits = [&] { return firewall_.admits(box_.transaction, side_, {}, ip); };
        if (ip.is_source_routed()) return require(!admits(), "source routes are refused");
        judged(firewall_fragments_, ip,
               [&] { return admits() ? std::optional<uint8_t>(0) : std::nullopt; });
    }
    void balance(const IpView& ip, MutableBytes packet) {
        if (!balancer_.may_concern(side_, ip)) return;
        const auto translation = judged(balancer_fragments_, ip, [&] {
            return balancer_.translate(box_.transaction, side_, ip);
        });
        if (translation) translation->apply(packet);
    }
    void rewrite(const IpView& ip, MutableBytes packet) {
        if (ip.version != 4) return;
        const auto input = static_cast<size_t>(side_);
        if (box_.rewriter->translate_error(box_.transaction, input, ip, packet)) return;
        const auto verdict = judged(nat_fragments_, ip, [&] {
            return box_.rewriter->translate(box_.transaction, input, ip, packet);
        });
        if (verdict && !ip.has_transport_header()) verdict->apply_to_fragment(packet);
    }

    nat::test::Box box_{nat::test::nat_settings({5000, 5003})};
    firewall::Firewall firewall_{
        "firewall",
        {std::array<std::string, 3>{"deny dst port 23", "allow all", "inbound allow dst port 22"},
         filter::DualStackNames<filter::Names>()},
        {.capacity = 8}};
    balancer::Balancer balancer_{"balancer",
                                 {.service = {IpAddress::v4(nat::test::server), 80},
                                  .backends = {hatcp::first_backend},
                                  .capacity = 8}};
    middlebox::Fragments<uint8_t> firewall_fragments_;
    middlebox::Fragments<balancer::Translation> balancer_fragments_;
    middlebox::Fragments<nat::Verdict> nat_fragments_;
    middlebox::Side side_{};
};

void run_middleboxes(Input& input) {
    Middleboxes boxes;
    for (Input& step : input.steps()) {
        const WireFrame frame(step);
        boxes.take(frame);
        if (frame.options == UINT8_MAX) boxes.sweep();
    }
}

Seeds middlebox_seeds() {
    const Endpoint client{IpAddress::v4(nat::test::alice), 5000};
    const Endpoint mapped{IpAddress::v4(nat::test::shared), 5000};
    const Endpoint server{IpAddress::v4(nat::test::server), 80};
    const Endpoint v6 = hatcp::front_v6();
    const Endpoint far_v6 = transit::endpoint("[fd00::1]:80");
    const auto in = [](const Buffer& packet) { return packet_step(packet, from_outside); };
    const auto out = [](const Buffer& packet) { return packet_step(packet); };
    using transit::error, transit::tcp, transit::udp;
    Seeds seeds{
        script({out(tcp(client, server, 2)), in(tcp(server, mapped, 18)),
                in(tcp(hatcp::first_backend, client, 18)), in(tcp(server, client, 18)),
                out(tcp(client, server, 17)), in(error(server.address, tcp(mapped, server, 16))),
                in(error(server.address, tcp(client, hatcp::first_backend, 16), 20))}),
        script({out(udp(client, server)), out(error(client.address, udp(server, client))),
                out(udp(client, mapped)), out(transit::ping(client.address, server.address, 5000)),
                in(transit::pong(server.address, mapped.address, 5000)),
                packet_step(udp(client, server), 255)}),
        script({out(tcp(v6, far_v6, 2)), in(error(far_v6.address, tcp(v6, far_v6, 2)))})};
    for (const Buffer& whole : {udp(client, server, 40), udp(v6, far_v6, 40)}) {
        const std::vector<Buffer> parts = transit::fragments(whole, 16);
        seeds.push_back(script({out(parts[2]), out(parts[0]), out(parts[1])}));
    }
    return seeds;
}

}  // namespace

Harnesses packets_target() {
    return {{"packets.headers", run_headers, frame_seeds},
            {"packets.link", run_link, frame_seeds},
            {"packets.middleboxes", run_middleboxes, middlebox_seeds, 1500}};
}

}  // namespace pawl::fuzz
