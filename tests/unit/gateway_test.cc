#include "lib/net/gateway.hh"

#include <gtest/gtest.h>

#include <numeric>
#include <random>

#include "lib/net/packet.hh"
#include "lib/net/stations.hh"
#include "tests/unit/notation.hh"

namespace pawl {
namespace {

using Buffer = std::vector<uint8_t>;
using Arrival = Gateway::Arrival;

constexpr MacAddress own_mac = {2, 0, 0, 0, 0, 1};
constexpr MacAddress host_mac = {2, 0, 0, 0, 0, 10};

Prefix prefix(std::string_view text) {
    return Prefix::parse(text).value();
}

GatewayConfig config() {
    return {.address = prefix("10.0.0.1/24"),
            .mac = own_mac,
            .proxied = {prefix("10.0.0.96/30")},
            .routes = {{prefix("172.16.0.0/12"), ip("10.0.0.2")},
                       {prefix("172.16.5.0/24"), ip("10.0.0.3")}},
            .mtu = 1000};
}

struct Datagram {
    const char* source = "10.0.0.10";
    const char* destination = "192.0.2.1";
    uint8_t protocol = IpView::udp;
    uint8_t ttl = 64;
    uint16_t fragment_field = 0x4000;
    size_t size = 100;
    uint8_t first_byte = 8;
    Buffer options = {};

    Buffer frame() const {
        Buffer bytes(EthernetHeader::size + size);
        std::iota(bytes.begin(), bytes.end(), 0);
        EthernetHeader{own_mac, host_mac, EthernetHeader::Type::ipv4}.write(bytes);
        const auto packet = MutableBytes(bytes).last(size);
        Ipv4Header{ip(source), ip(destination), Ipv4Header::Protocol{protocol},
                   static_cast<uint16_t>(size - Ipv4Header::size)}
            .write(packet);
        const auto header = packet.first(Ipv4Header::size + options.size());
        std::ranges::copy(options, header.begin() + Ipv4Header::size);
        header[0] += options.size() / 4;
        header[8] = ttl;
        store<uint16_t>(header, 6, fragment_field);
        store<uint16_t>(header, 10, 0);
        store<uint16_t>(header, 10, Checksum().add(header).finish());
        const auto message = packet.subspan(header.size());
        store<uint32_t>(message, 0, first_byte << 24);
        store<uint16_t>(message, 2, Checksum().add(message).finish());
        return bytes;
    }
};

Buffer copy(Bytes bytes) {
    return {bytes.begin(), bytes.end()};
}

IpView view(Bytes frame) {
    const IpView packet = IpView::parse(frame.subspan(EthernetHeader::size)).value();
    EXPECT_EQ(Checksum().add(packet.packet.first(packet.header_size())).finish(), 0);
    return packet;
}

ArpPacket arp_in(const Frame& frame) {
    return ArpPacket::parse(frame.data.bytes().subspan(EthernetHeader::size)).value();
}

class GatewayTest : public testing::Test {
  protected:
    GatewayTest() {
        gateway.set_serving(true, now);
        poll();
    }

    Gateway::Output receive(Bytes frame) {
        Gateway::Output output;
        gateway.receive(frame, now, output);
        return output;
    }
    Gateway::Output receive(const ArpPacket& arp) {
        return receive(arp_frame(broadcast_mac, arp).data.bytes());
    }
    std::vector<Frame> poll() {
        std::vector<Frame> frames;
        gateway.poll(now, frames);
        return frames;
    }
    Arrival classify(const Datagram& datagram) { return gateway.classify(datagram.frame(), {}); }

    Time now{100s};
    Gateway gateway{config()};
};

TEST(GatewayConfig, RoutesByLongestPrefix) {
    EXPECT_EQ(config().next_hop(ip("10.0.0.7")), ip("10.0.0.7"));
    EXPECT_EQ(config().next_hop(ip("172.16.4.1")), ip("10.0.0.2"));
    EXPECT_EQ(config().next_hop(ip("172.16.5.1")), ip("10.0.0.3"));
    for (const char* nowhere : {"192.0.2.1", "10.0.0.1", "10.0.0.97", "10.0.0.255", "224.0.0.1"}) {
        EXPECT_FALSE(config().next_hop(ip(nowhere))) << nowhere;
    }
}

TEST(GatewayConfig, NamesWhatIsWrong) {
    EXPECT_EQ(config().problem(), "");
    for (const char* hop : {"10.0.1.2", "10.0.0.1", "10.0.0.96", "10.0.0.255"}) {
        GatewayConfig wrong = config();
        wrong.routes[0].next_hop = ip(hop);
        EXPECT_NE(wrong.problem().find(hop), std::string::npos);
    }
    EXPECT_NE(GatewayConfig{}.problem().find("ADDRESS"), std::string::npos);
}

TEST_F(GatewayTest, SortsArrivals) {
    EXPECT_EQ(classify({.ttl = 2, .size = 1000}), Arrival::transit);
    EXPECT_EQ(classify({.destination = "10.0.0.97"}), Arrival::transit);
    EXPECT_EQ(classify({.destination = "10.0.0.1", .ttl = 1}), Arrival::local);
    EXPECT_EQ(classify({.ttl = 0}), Arrival::expired);
    EXPECT_EQ(classify({.size = 1001}), Arrival::too_big);
    for (const char* address : {"127.0.0.1", "224.0.0.1", "10.0.0.255", "0.0.0.0"}) {
        EXPECT_EQ(classify({.source = address}), Arrival::invalid) << address;
        EXPECT_EQ(classify({.destination = address}), Arrival::invalid) << address;
    }
    EXPECT_EQ(classify({.source = "10.0.0.97"}), Arrival::invalid);

    Buffer frame = Datagram{}.frame();
    frame[EthernetHeader::size + 4] ^= 1;
    EXPECT_EQ(gateway.classify(frame, {}), Arrival::invalid);
    frame[5] ^= 1;
    EXPECT_EQ(gateway.classify(frame, {}), Arrival::foreign);
}

TEST_F(GatewayTest, MeasuresAnOffloadedFrameByItsSegments) {
    const Buffer frame = Datagram{.size = 5000}.frame();
    Offload offload{.segmentation = Offload::Segmentation::udp, .segment_size = 972};
    EXPECT_EQ(gateway.classify(frame, offload), Arrival::transit);
    ++offload.segment_size;
    EXPECT_EQ(gateway.classify(frame, offload), Arrival::too_big);
}

TEST_F(GatewayTest, LowersTheTtlAndDropsPadding) {
    for (int ttl = 2; ttl <= 255; ++ttl) {
        Buffer frame = Datagram{.ttl = static_cast<uint8_t>(ttl), .size = 28}.frame();
        frame.resize(60);
        EXPECT_EQ(Gateway::pass_on(frame), 42U);
        EXPECT_EQ(view(frame).packet[8], ttl - 1);
    }
}

TEST_F(GatewayTest, ErrorsQuoteThePacketAsItCame) {
    const std::array<std::pair<Datagram, uint64_t>, 2> cases = {
        {{{.ttl = 1, .size = 900}, 0x0b00'0000'0000'0000},
         {{.size = 1001}, 0x0304'0000'0000'03e8}}};
    for (const auto& [datagram, header] : cases) {
        const Buffer sent = datagram.frame();
        const auto output = receive(sent);
        EXPECT_TRUE(output.to_chain.empty());
        const Bytes reply = output.to_link.at(0).data.bytes();
        const IpView error = view(reply);
        EXPECT_EQ(EthernetHeader::parse(reply).value().destination, host_mac);
        EXPECT_EQ(error.source, ip("10.0.0.1"));
        EXPECT_EQ(error.destination, ip("10.0.0.10"));
        EXPECT_EQ(load<uint64_t>(error.transport, 0) & 0xffff'0000'ffff'ffff, header);
        EXPECT_EQ(Checksum().add(error.transport).finish(), 0);
        EXPECT_EQ(copy(error.transport.subspan(8)), copy(view(sent).packet.first(548)));
    }
}

TEST_F(GatewayTest, WithholdsErrorsAboutErrorsAndBeyondItsRate) {
    const auto errors = [&](const Datagram& datagram, int count = 1) {
        size_t sent = 0;
        while (count-- > 0) sent += receive(datagram.frame()).to_link.size();
        return sent;
    };
    EXPECT_EQ(errors({.protocol = IpView::icmp, .ttl = 1, .first_byte = 3}), 0U);
    EXPECT_EQ(errors({.ttl = 1, .fragment_field = 1}), 0U);
    EXPECT_EQ(errors({.protocol = IpView::icmp, .ttl = 1}, 100), 50U);
    now += 10ms;
    EXPECT_EQ(errors({.ttl = 1}, 100), 10U);
    EXPECT_EQ(gateway.counters().errors_withheld, 142U);
}

TEST_F(GatewayTest, FragmentsWhatAllowsIt) {
    const Buffer options = {7, 3, 4, 0x94, 4, 0, 0, 0};  // Only the second is to be copied.
    const Buffer sent = Datagram{.fragment_field = 10, .size = 2500, .options = options}.frame();
    const auto fragments = receive(sent).to_chain;
    ASSERT_EQ(fragments.size(), 3U);
    Buffer whole;
    for (const Frame& frame : fragments) {
        const IpView part = view(frame.data.bytes());
        EXPECT_LE(part.packet.size(), 1000U);
        EXPECT_EQ(part.packet[8], 63);
        EXPECT_EQ(part.fragment_offset, 80 + whole.size());
        EXPECT_EQ(part.more_fragments, &frame != &fragments.back());
        EXPECT_EQ(copy(part.packet.subspan(20, 8)),
                  (whole.empty() ? options : Buffer{1, 1, 1, 0x94, 4, 0, 0, 0}));
        whole.insert(whole.end(), part.transport.begin(), part.transport.end());
    }
    EXPECT_EQ(whole, copy(view(sent).transport));
}

TEST_F(GatewayTest, AnswersPingOnlyForItself) {
    const Buffer request = Datagram{.destination = "10.0.0.1", .protocol = IpView::icmp}.frame();
    const auto output = receive(request);
    const IpView reply = view(output.to_link.at(0).data.bytes());
    EXPECT_EQ(reply.transport[0], 0);
    EXPECT_EQ(Checksum().add(reply.transport).finish(), 0);
    EXPECT_EQ(copy(reply.transport.subspan(4)), copy(view(request).transport.subspan(4)));

    GatewayConfig shared = config();
    shared.proxied.push_back(prefix("10.0.0.1/32"));
    EXPECT_EQ(Gateway(shared).classify(request, {}), Arrival::transit);
}

TEST_F(GatewayTest, AnswersArpForItsAddressesWhileItServes) {
    const auto answers = [&](const char* target) {
        return receive({.sender_mac = host_mac, .sender = ip("10.0.0.10"), .target = ip(target)})
            .to_link;
    };
    EXPECT_EQ(arp_in(answers("10.0.0.1").at(0)).sender_mac, own_mac);
    EXPECT_EQ(arp_in(answers("10.0.0.99").at(0)).sender, ip("10.0.0.99"));
    EXPECT_TRUE(answers("10.0.0.100").empty());
    gateway.set_serving(false, now);
    EXPECT_TRUE(answers("10.0.0.1").empty());
    now += 10s;
    EXPECT_TRUE(poll().empty());
}

TEST_F(GatewayTest, HoldsAPacketUntilItsNextHopAnswers) {
    Buffer frame = Datagram{.destination = "172.16.5.9"}.frame();
    EXPECT_FALSE(gateway.address(frame, now));
    EXPECT_EQ(arp_in(poll().at(0)).target, ip("10.0.0.3"));
    const auto released =
        receive({ArpPacket::Operation::reply, host_mac, ip("10.0.0.3"), own_mac, ip("10.0.0.1")});
    EXPECT_TRUE(gateway.address(frame, now));
    EXPECT_EQ(EthernetHeader::parse(frame).value().destination, host_mac);
    EXPECT_EQ(copy(released.to_link.at(0).data.bytes()), frame);

    frame = Datagram{}.frame();
    EXPECT_FALSE(gateway.address(frame, now));
    EXPECT_EQ(gateway.counters().unroutable, 1U);
}

TEST_F(GatewayTest, AnnouncesEverySecondAndSoonAfterARival) {
    for (int i = 0; i < 10; ++i) {
        now = gateway.next_deadline();
        const ArpPacket announcement = arp_in(poll().at(0));
        EXPECT_EQ(announcement.target, announcement.sender);
    }
    EXPECT_EQ(gateway.next_deadline(), now + 1s);
    receive({.sender_mac = own_mac, .sender = ip("10.0.0.1"), .target = ip("10.0.0.1")});
    EXPECT_EQ(gateway.next_deadline(), now + 50ms);
    EXPECT_EQ(gateway.counters().conflicts, 1U);
}

TEST_F(GatewayTest, PassesOnlySoundPacketsWhateverArrives) {
    std::mt19937 random(1);  // NOLINT(cert-msc51-cpp,cert-msc32-c)
    size_t passed = 0;
    for (int round = 0; round < 20000; ++round) {
        Buffer options(random() % 11 * 4);
        for (uint8_t& byte : options) byte = random() % 12;
        Buffer frame = Datagram{.ttl = static_cast<uint8_t>(random() % 4),
                                .fragment_field = static_cast<uint16_t>(random()),
                                .size = 64 + random() % 2000,
                                .options = options}
                           .frame();
        frame[random() % 100 % frame.size()] = random();
        if (round % 4 == 0) frame.resize(random() % 60);
        for (const Frame& out : receive(frame).to_chain) {
            ASSERT_LE(view(out.data.bytes()).packet.size(), 1000U);
            ++passed;
        }
        gateway.address(frame, now);
    }
    EXPECT_GT(passed, 1000U);
}

class FarStationsTest : public testing::Test {
  protected:
    FarStationsTest() { serving.set_serving(true, now); }

    static Buffer from(const MacAddress& station) {
        Buffer frame(60);
        EthernetHeader{broadcast_mac, station, EthernetHeader::Type::ipv6}.write(frame);
        return frame;
    }
    // Both run for a while, on one link.
    void run(Duration time) {
        for (const Time end = now + time; now < end; now += 1s) {
            serving.poll(now, link);
            for (const Frame& frame : std::exchange(link, {})) {
                EXPECT_FALSE(spare.receive(frame.data.bytes(), now));
            }
        }
    }

    Time now{1000s};
    FarStations serving{own_mac};
    FarStations spare{own_mac};
    std::vector<Frame> link;
};

TEST_F(FarStationsTest, ASpareAnnouncesWhatItOverheard) {
    serving.send(from(host_mac), now, link);
    serving.send(from(host_mac), now, link);
    EXPECT_EQ(link.size(), 1U);
    run(1s);
    EXPECT_FALSE(spare.receive(from({2, 9}), now));

    now += 100s;
    spare.set_serving(true, now);
    spare.poll(now, link);
    ASSERT_EQ(link.size(), 1U);
    EXPECT_EQ(EthernetHeader::parse(link[0].data.bytes()).value().source, host_mac);
    EXPECT_FALSE(serving.receive(link[0].data.bytes(), now));
    EXPECT_EQ(serving.conflicts(), 1U);

    FarStations other(host_mac);
    other.set_serving(true, now);
    EXPECT_TRUE(other.receive(link[0].data.bytes(), now));
}

TEST_F(FarStationsTest, ForgetStationsThatMoveOrFallSilent) {
    serving.send(from(host_mac), now, link);
    serving.send(from({2, 9}), now, link);
    run(10s);
    EXPECT_EQ(spare.size(), 2U);
    EXPECT_TRUE(serving.receive(from(host_mac), now));
    run(30s);
    EXPECT_EQ(spare.size(), 1U);
    run(300s);
    EXPECT_EQ(serving.size(), 0U);
}

TEST_F(FarStationsTest, AreBounded) {
    for (unsigned i = 0; i < FarStations::capacity + 5; ++i) {
        serving.send(from({2, static_cast<uint8_t>(i >> 8), static_cast<uint8_t>(i)}), now, link);
    }
    EXPECT_EQ(serving.size(), FarStations::capacity);
    EXPECT_EQ(serving.overflows(), 5U);
}

}  // namespace
}  // namespace pawl
