#include <gtest/gtest.h>

#include "lib/hatcp/admission.hh"
#include "lib/net/address_claim.hh"
#include "lib/net/discovery.hh"
#include "lib/net/link_adapter.hh"
#include "lib/net/multicast_listener.hh"
#include "tests/unit/notation.hh"

namespace pawl {
namespace {

using Kind = ParsedFrame::Kind;
using Operation = ArpPacket::Operation;
using Raw = std::vector<uint8_t>;

constexpr size_t ip_at = EthernetHeader::size;
constexpr size_t message_at = ip_at + Ipv6Header::size;
constexpr MacAddress own_mac = {2, 0, 0, 0, 0, 1};
constexpr MacAddress their_mac = {2, 0, 0, 0, 0, 2};

Raw raw(Bytes bytes) {
    return {bytes.begin(), bytes.end()};
}

Raw operator+(Raw front, const Raw& back) {
    front.insert(front.end(), back.begin(), back.end());
    return front;
}

// Sets the length and the checksum of an ICMPv6 frame that a test has changed.
Raw repaired(Raw frame) {
    const MutableBytes message = MutableBytes(frame).subspan(message_at);
    store<uint16_t>(frame, ip_at + 4, message.size());
    store<uint16_t>(message, 2, 0);
    Checksum sum;
    sum.add(Bytes(frame).subspan(ip_at + 8)).add(IpView::icmp6).add(message.size());
    store<uint16_t>(message, 2, sum.finish());
    return frame;
}

class DualStack : public testing::Test {
  protected:
    std::vector<Frame> run(auto action) {
        std::vector<Frame> output;
        us.begin(Time(), &output);
        action();
        us.finish();
        return output;
    }
    std::vector<Frame> hear(const ArpPacket& arp) {
        const Frame frame = arp_frame(config.mac, arp);
        return run([&] { us.receive_arp(ParsedFrame(frame.data.bytes()).arp); });
    }
    std::vector<Frame> send_to(const IpAddress& remote, const Payload& payload = {}) {
        const TcpHeader header{.source_port = 1, .destination_port = 2, .sequence = Seq(7)};
        const Flow flow{{config.sources_for(remote).at(0), 1}, {remote, 2}};
        return run([&] { us.send(flow, header, payload); });
    }
    // A segment of ours, turned round. Its checksum does not mind.
    Raw segment_to_us() {
        hear(their_reply);
        Raw frame = raw(send_to(them).at(0).data.bytes());
        std::swap_ranges(&frame[0], &frame[6], &frame[6]);
        std::swap_ranges(&frame[ip_at + 8], &frame[ip_at + 24], &frame[ip_at + 24]);
        return frame;
    }
    Raw icmp_to_us(const Raw& message, const IpAddress& source = ip("fe80::1")) const {
        Raw frame(message_at);
        EthernetHeader{config.mac, their_mac, EthernetHeader::Type::ipv6}.write(frame);
        Ipv6Header{source, vip, IpView::icmp6}.write(MutableBytes(frame).subspan(ip_at));
        return repaired(frame + message);
    }
    // It takes a copy of the exact size, so that ASan sees an overrun.
    bool admits(Bytes frame) {
        const Raw exact = raw(frame);
        return hatcp::admit(ParsedFrame(exact), {}, config, counters);
    }

    const IpAddress vip = ip("2001:db8::100");
    const IpAddress them = ip("2001:db8::ab:cdef");
    const ArpPacket their_reply{Operation::reply, their_mac, them, {}, vip};
    const ArpPacket their_request{Operation::request, their_mac, them, {}, vip};
    InterfaceConfig config{.address = {vip, 64},
                           .gateway = ip("fe80::1"),
                           .mac = InterfaceConfig::virtual_mac(vip),
                           .offload = false,
                           .second = {{.address = {ip("10.0.0.100"), 24}}}};
    Digest digest;
    Interface us{config, digest};
    hatcp::NodeCounters counters;
};

TEST_F(DualStack, RoutesEachFamilyByItsOwnNetwork) {
    EXPECT_EQ(config.next_hop(them), them);
    EXPECT_EQ(config.next_hop(ip("fe80::9")), ip("fe80::9"));
    EXPECT_EQ(config.next_hop(ip("2001:db8:1::1")), ip("fe80::1"));
    EXPECT_TRUE(config.reaches(ip("10.0.0.1")));
    EXPECT_FALSE(config.reaches(ip("10.0.1.1")));
    config.sources = {ip("10.0.0.101")};
    EXPECT_EQ(config.sources_for(them), std::vector{vip});
    EXPECT_EQ(config.sources_for(ip("10.0.0.1")), config.sources);
    config.second.reset();
    EXPECT_FALSE(config.reaches(ip("10.0.0.1")));
}

TEST_F(DualStack, VirtualMacsDifferWhereverTheAddressesDo) {
    EXPECT_EQ(config.mac[0], 0x06);
    EXPECT_NE(config.mac, InterfaceConfig::virtual_mac(ip("2001:db8:1::100")));
}

TEST_F(DualStack, SolicitsInTheTargetsGroupAndThenSends) {
    const auto asked = send_to(them);
    ASSERT_EQ(asked.size(), 1U);
    const ParsedFrame question(asked[0].data.bytes());
    EXPECT_EQ(to_string(question.ethernet.destination), "33:33:ff:ab:cd:ef");
    EXPECT_EQ(question.ip.destination, ip("ff02::1:ffab:cdef"));
    EXPECT_EQ(question.arp.sender, vip);
    EXPECT_EQ(question.arp.target, them);

    const auto sent = hear(their_reply);
    ASSERT_EQ(sent.size(), 1U);
    const ParsedFrame segment(sent[0].data.bytes());
    EXPECT_EQ(segment.kind, Kind::tcp);
    EXPECT_EQ(segment.ethernet.destination, their_mac);
    EXPECT_TRUE(segment.checksums_hold({}));
}

TEST_F(DualStack, LeavesSegmentationToTheDevice) {
    config.offload = true;
    Interface offloading(config, digest);
    ByteQueue queue;
    queue.append(Raw(3000));
    std::vector<Frame> sent;
    offloading.begin(Time(), &sent);
    offloading.receive_arp(their_reply);
    offloading.send({{vip, 1}, {them, 2}}, {}, {&queue, 0, 3000, 1440});
    EXPECT_EQ(sent.at(0).offload.segmentation, Offload::Segmentation::tcp6);
    EXPECT_EQ(sent.at(0).offload.checksum_start, message_at);
}

TEST_F(DualStack, AnswersASolicitationThatNamesNoLinkAddress) {
    Raw bare = raw(arp_frame(config.mac, their_request).data.bytes());
    bare.erase(bare.end() - 8, bare.end());
    bare = repaired(bare);
    ASSERT_TRUE(admits(bare));
    const auto answers = run([&] { us.receive_arp(ParsedFrame(bare).arp); });
    const ParsedFrame answer(answers.at(0).data.bytes());
    EXPECT_EQ(answer.ethernet.destination, their_mac);
    EXPECT_EQ(answer.ip.destination, them);
    EXPECT_EQ(answer.transport[4], 0x60);  // Solicited, and override.
    EXPECT_EQ(answer.arp.sender_mac, config.mac);
}

TEST_F(DualStack, OnlyAnOverrideReplacesAKnownLinkAddress) {
    hear(their_reply);
    Raw moved =
        raw(arp_frame(broadcast_mac, {Operation::reply, own_mac, them, {}, them}).data.bytes());
    for (const uint8_t flags : {0x00, 0x20}) {
        moved[message_at + 4] = flags;
        run([&] { us.receive_arp(ParsedFrame(repaired(moved)).arp); });
        EXPECT_EQ(load_mac(send_to(them).at(0).data.bytes(), 0), flags != 0 ? own_mac : their_mac);
    }
}

TEST_F(DualStack, EitherAddressBeingDefendedStopsAClaim) {
    AddressClaim claim(config, own_mac);
    claim.probe_from(Time());
    const auto probes = claim.due(Time());
    ASSERT_EQ(probes.size(), 2U);
    for (const Frame& probe : probes) {
        ASSERT_TRUE(admits(probe.data.bytes()));
        const auto defence = run([&] { us.receive_arp(ParsedFrame(probe.data.bytes()).arp); });
        EXPECT_TRUE(claim.conflicts(ParsedFrame(defence.at(0).data.bytes()).arp, Time()));
    }
    EXPECT_FALSE(claim.conflicts(their_reply, Time()));

    claim.announce(Time());
    const auto announcements = claim.due(Time());
    const ParsedFrame announcement(announcements.at(0).data.bytes());
    EXPECT_EQ(announcement.ip.destination, all_nodes);
    EXPECT_EQ(announcement.transport[4], 0x20);  // Override alone.
    EXPECT_EQ(announcement.arp.sender, vip);
}

TEST_F(DualStack, RefusesDiscoveryThatFailsAnyCheck) {
    const Raw request = raw(arp_frame(config.mac, their_request).data.bytes());
    const Raw announcement =
        raw(arp_frame(broadcast_mac, {Operation::reply, their_mac, them, {}, them}).data.bytes());
    const auto kind_with = [](Raw frame, size_t at, const Raw& bytes) {
        std::ranges::copy(bytes, &frame[at]);
        return ParsedFrame(repaired(frame)).kind;
    };
    const Raw mapped = raw(ip("10.0.0.100").bytes());
    ASSERT_EQ(kind_with(request, 0, {}), Kind::arp);
    ASSERT_EQ(kind_with(announcement, 0, {}), Kind::arp);
    EXPECT_EQ(kind_with(request, ip_at + 7, {254}), Kind::malformed) << "forwarded";
    EXPECT_EQ(kind_with(request, ip_at + 8, {0xff}), Kind::malformed) << "from a group";
    EXPECT_EQ(kind_with(request, ip_at + 8, Raw(16)), Kind::malformed) << "from nobody, with a MAC";
    EXPECT_EQ(kind_with(request, ip_at + 8, mapped), Kind::malformed) << "from IPv4";
    EXPECT_EQ(kind_with(request, message_at + 1, {1}), Kind::malformed) << "code";
    EXPECT_EQ(kind_with(request, message_at + 8, {0xff}), Kind::malformed) << "for a group";
    EXPECT_EQ(kind_with(request, message_at + 8, mapped), Kind::malformed) << "for IPv4";
    EXPECT_EQ(kind_with(request, message_at + 25, {0}), Kind::malformed) << "empty option";
    EXPECT_EQ(kind_with(request, message_at + 25, {2}), Kind::malformed) << "overlong option";
    EXPECT_EQ(kind_with(request + Raw{14}, 0, {}), Kind::malformed) << "part of an option";
    EXPECT_EQ(kind_with(request + Raw{14, 1, 0, 0, 0, 0, 0, 0}, 0, {}), Kind::arp) << "a nonce";
    EXPECT_EQ(kind_with(announcement, message_at + 4, {0x60}), Kind::malformed) << "solicited";
}

TEST_F(DualStack, NoDamagedOrShortenedFrameIsAdmitted) {
    for (const Raw& good : {segment_to_us(), raw(arp_frame(config.mac, their_request).data.bytes()),
                            icmp_to_us({128, 0, 0, 0, 1, 2, 3, 4, 5})}) {
        ASSERT_TRUE(admits(good));
        for (size_t size = 0; size < good.size(); ++size) {
            EXPECT_FALSE(admits(Bytes(good).first(size))) << size;
        }
        // No checksum covers the first eight bytes of the IPv6 header.
        for (size_t bit = 8 * (ip_at + 8); bit < 8 * good.size(); ++bit) {
            Raw bad = good;
            bad[bit / 8] ^= 1 << bit % 8;
            EXPECT_FALSE(admits(bad)) << bit;
        }
    }
}

TEST_F(DualStack, SkipsOrCountsExtensionHeaders) {
    const Raw plain = segment_to_us();
    const auto behind = [&](uint8_t type, const Raw& header) {
        Raw frame =
            raw(Bytes(plain).first(message_at)) + header + raw(Bytes(plain).subspan(message_at));
        frame[ip_at + 6] = type;
        store<uint16_t>(frame, ip_at + 4, frame.size() - message_at);
        return frame;
    };
    EXPECT_TRUE(admits(behind(0, {60, 0, 1, 4, 0, 0, 0, 0, 6, 0, 1, 4, 0, 0, 0, 0})));
    EXPECT_TRUE(admits(behind(43, {6, 0, 4, 0, 0, 0, 0, 0})));
    EXPECT_FALSE(admits(behind(43, {6, 0, 4, 1, 0, 0, 0, 0})));
    EXPECT_EQ(counters.ignored_frames, 1U);
    EXPECT_FALSE(admits(behind(44, {6, 0, 0, 1, 0, 0, 0, 9})));
    EXPECT_EQ(counters.fragments_dropped, 1U);
    EXPECT_FALSE(admits(behind(60, {6, 9, 1, 4, 0, 0, 0, 0})));
    EXPECT_EQ(counters.malformed_frames, 1U);
}

TEST_F(DualStack, ReadsTheSegmentThatAnErrorQuotes) {
    hear(their_reply);
    const Raw quote = raw(send_to(them).at(0).data.bytes().subspan(ip_at));
    const auto error_in = [&](const Raw& header, Bytes quoted) {
        return ParsedFrame(icmp_to_us(header + raw(quoted))).icmp_error();
    };
    const Raw too_big = {2, 0, 0, 0, 0, 0, 0x05, 0x14};
    const IcmpError error = error_in(too_big, quote).value();
    EXPECT_EQ(error.flow, (Flow{{vip, 1}, {them, 2}}));
    EXPECT_EQ(error.sequence, Seq(7));
    EXPECT_EQ(error.mtu, 1300);
    EXPECT_EQ(error_in({2, 0, 0, 0, 0, 1, 0x05, 0x14}, quote).value().mtu, UINT16_MAX);
    EXPECT_FALSE(error_in({1, 4, 0, 0, 0, 0, 0, 0}, quote).value().mtu);
    EXPECT_FALSE(error_in({3, 4, 0, 0, 0, 0, 0, 0}, quote)) << "IPv4's number for it";
    for (size_t size = 0; size < Ipv6Header::size + 8; ++size) {
        EXPECT_FALSE(error_in(too_big, Bytes(quote).first(size))) << size;
    }
}

TEST_F(DualStack, ReportsItsGroupInTheQueriersVersion) {
    MulticastListener listener(config, own_mac);
    const auto reported = [&](Duration time) {
        const auto reports = listener.due(Time(time));
        if (reports.empty()) return 0;
        const ParsedFrame report(reports[0].data.bytes());
        EXPECT_TRUE(report.checksums_hold({}));
        EXPECT_EQ(load_ipv6(report.transport.last(16), 0), ip("ff02::1:ff00:100"));
        return int{report.transport[0]};
    };
    const auto query = [&](size_t size, Duration time, const char* source = "fe80::1") {
        Raw frame = icmp_to_us(Raw{130} + Raw(size - 1), ip(source));
        copy_bytes(multicast_mac(all_nodes), frame.data());
        listener.receive(frame, Time(time));
    };
    for (const Duration time : {0s, 10s, 20s, 30s, 40s}) EXPECT_EQ(reported(time), 143);
    query(28, 41s, "2001:db8::1");
    query(26, 41s);
    query(8, 41s);
    EXPECT_EQ(reported(41s), 0);
    query(28, 42s);
    EXPECT_EQ(reported(42s), 143);
    query(24, 42s);
    EXPECT_EQ(reported(42s), 0);
    EXPECT_EQ(reported(43s), 131);
    EXPECT_EQ(reported(400s), 143);
}

TEST_F(DualStack, AnAdapterTakesOnlyItsOwnVlan) {
    const Raw plain = segment_to_us();
    const auto tagged = [&](const Raw& tag) {
        return raw(Bytes(plain).first(12)) + tag + raw(Bytes(plain).subspan(12));
    };
    const auto takes = [&](uint16_t vlan, const Raw& bytes) {
        Frame frame{Slice::copy_of(bytes)};
        return LinkAdapter(config, {.vlan = vlan}).from_link(frame) &&
               raw(frame.data.bytes()) == plain;
    };
    EXPECT_TRUE(takes(7, tagged({0x81, 0, 0xe0, 7})));
    EXPECT_FALSE(takes(7, tagged({0x81, 0, 1, 7})));
    EXPECT_FALSE(takes(7, tagged({0x88, 0xa8, 0, 7})));
    EXPECT_FALSE(takes(7, plain));
    EXPECT_FALSE(takes(7, raw(Bytes(tagged({0x81, 0, 0, 7})).first(17))));
    EXPECT_TRUE(takes(0, plain));
    EXPECT_TRUE(takes(0, tagged({0x81, 0, 0xe0, 0})));
    EXPECT_FALSE(takes(0, tagged({0x81, 0, 0, 7})));

    const LinkAdapter adapter(config, {.vlan = 7});
    Frame frame{Slice::copy_of(plain),
                {.checksum = Offload::Checksum::partial, .checksum_start = message_at}};
    adapter.to_link(frame);
    EXPECT_EQ(raw(frame.data.bytes()), tagged({0x81, 0, 0, 7}));
    EXPECT_EQ(frame.offload.checksum_start, message_at + 4);
    ASSERT_TRUE(adapter.from_link(frame));
    EXPECT_EQ(frame.offload.checksum_start, message_at);
}

TEST_F(DualStack, AnAdapterWithoutProbesStillTestsTheLink) {
    const LinkAdapter adapter(config, {.probes = false});
    AddressClaim claim(config, own_mac);
    claim.probe_from(Time());
    auto probes = claim.due(Time());
    ASSERT_EQ(probes.size(), 2U);
    for (Frame& probe : probes) EXPECT_FALSE(adapter.to_link(probe));
    for (const IpAddress& neighbour : {them, ip("10.0.0.2")}) {
        Frame test = probe_frame(own_mac, their_mac, neighbour);
        EXPECT_TRUE(adapter.to_link(test));
    }
}

TEST_F(DualStack, AnAdapterKeepsTheTwoMacsApart) {
    const LinkAdapter adapter(config, {.own_mac = own_mac});
    const auto holds = [](const Frame& frame, const MacAddress& mac) {
        return as_text(frame.data.bytes()).find(as_text(mac)) != std::string_view::npos;
    };
    for (const auto& [ours, theirs] : {std::pair(vip, them), {ip("10.0.0.100"), ip("10.0.0.2")}}) {
        for (const ArpPacket& arp : {ArpPacket{Operation::request, config.mac, ours, {}, ours},
                                     {Operation::request, config.mac, ours, {}, theirs},
                                     {Operation::reply, config.mac, ours, their_mac, theirs}}) {
            const MacAddress& to = arp.operation == Operation::reply ? their_mac : broadcast_mac;
            Frame out = arp_frame(to, arp);
            adapter.to_link(out);
            ArpPacket shown = arp;
            shown.sender_mac = own_mac;
            EXPECT_EQ(raw(out.data.bytes()), raw(arp_frame(to, shown).data.bytes()));
        }
        Frame in = arp_frame(own_mac, {Operation::reply, their_mac, theirs, own_mac, ours});
        ASSERT_TRUE(adapter.from_link(in));
        EXPECT_FALSE(holds(in, own_mac));
        EXPECT_TRUE(admits(in.data.bytes()));

        Frame for_the_host =
            arp_frame(own_mac, {Operation::request, their_mac, theirs, {}, theirs});
        ASSERT_TRUE(adapter.from_link(for_the_host));
        EXPECT_FALSE(holds(for_the_host, config.mac));
    }
}

}  // namespace
}  // namespace pawl
