#include <gtest/gtest.h>

#include "lib/hatcp/admission.hh"
#include "lib/net/flow_table.hh"
#include "tests/sim/random.hh"
#include "tests/unit/notation.hh"

namespace pawl {
namespace {

TEST(Address, HoldsBothFamilies) {
    for (const char* text : {"10.0.0.1:80", "[2001:db8::1]:65535"}) {
        EXPECT_EQ(Endpoint::parse(text).value().to_string(), text);
    }
    for (const char* text : {"10.0.0.1", "10.0.0.1:0", "10.0.0.1:65536", "10.0.0.1:8x", "::1:80",
                             "10.0.0:80", "example.org:80", ":80", ""}) {
        EXPECT_FALSE(Endpoint::parse(text)) << text;
    }
    EXPECT_FALSE(Prefix::parse("10.0.0.1/33"));
    EXPECT_FALSE(Prefix::parse("10.0.0.1"));
}

TEST(Address, PrefixesMatchBitByBit) {
    const auto contains = [](const char* prefix, const char* address) {
        return Prefix::parse(prefix).value().contains(ip(address));
    };
    EXPECT_TRUE(contains("10.0.0.1/23", "10.0.1.255"));
    EXPECT_FALSE(contains("10.0.0.1/23", "10.0.2.0"));
    EXPECT_TRUE(contains("10.0.0.1/0", "192.0.2.1"));
    EXPECT_FALSE(contains("10.0.0.1/32", "10.0.0.0"));
    EXPECT_FALSE(contains("::/0", "10.0.0.1"));
    EXPECT_TRUE(contains("2001:db8::/65", "2001:db8::7fff:0:0:1"));
    EXPECT_FALSE(contains("2001:db8::/65", "2001:db8::8000:0:0:1"));
}

TEST(Checksum, MatchesTheExampleInRfc1071) {
    const std::vector<uint8_t> bytes = {0x00, 0x01, 0xf2, 0x03, 0xf4, 0xf5, 0xf6, 0xf7, 0x01};
    EXPECT_EQ(Checksum().add(Bytes(bytes).first(8)).partial(), 0xddf2);
    EXPECT_EQ(Checksum().add(bytes).partial(), 0xdef2);
}

TEST(FlowTable, FindsExactlyWhatIsInIt) {
    sim::Random random(5);
    FlowTable table(1);
    std::vector<bool> present(300);
    const auto flow_of = [](size_t id) { return Flow{{{}, static_cast<uint16_t>(id)}, {}}; };
    for (int round = 0; round < 3000; ++round) {
        const auto id = static_cast<FlowTable::Id>(random.next() % present.size());
        present[id] ? table.erase(flow_of(id), id) : table.insert(flow_of(id), id);
        present[id].flip();
        for (FlowTable::Id other = 0; other < present.size(); ++other) {
            ASSERT_EQ(table.find(flow_of(other), flow_of),
                      present[other] ? std::optional(other) : std::nullopt);
        }
    }
}

// Two interfaces on one link. `us` is the one under test.
class OnALink : public testing::Test {
  protected:
    static InterfaceConfig config_for(const char* address) {
        return {.address = {ip(address), 24},
                .mac = InterfaceConfig::virtual_mac(ip(address)),
                .offload = false};
    }

    std::vector<Frame> at(Duration time, auto action) {
        std::vector<Frame> output;
        us.begin(Time(time), &output);
        action();
        us.finish();
        return output;
    }
    std::vector<Frame> send_to(const IpAddress& address, Duration time = 0s) {
        const TcpHeader syn{
            .source_port = 1, .destination_port = 2, .flags = TcpHeader::syn, .mss = 9};
        return at(time, [&] { us.send({{ours.address.address, 1}, {address, 2}}, syn, {}); });
    }
    std::vector<Frame> hear_reply(Duration time = 0s) {
        return at(time, [&] {
            us.receive_arp({ArpPacket::Operation::reply, theirs.mac, theirs.address.address,
                            ours.mac, ours.address.address});
        });
    }

    InterfaceConfig ours = config_for("10.0.0.1");
    InterfaceConfig theirs = config_for("10.0.0.2");
    Digest digest;
    Interface us{ours, digest};
};

TEST_F(OnALink, HoldsAFrameUntilArpAnswers) {
    const auto asked = send_to(theirs.address.address);
    ASSERT_EQ(asked.size(), 1U);
    EXPECT_EQ(ParsedFrame(asked[0].data.bytes()).arp.target, theirs.address.address);

    const auto sent = hear_reply();
    ASSERT_EQ(sent.size(), 1U);
    const ParsedFrame frame(sent[0].data.bytes());
    EXPECT_EQ(frame.ethernet.destination, theirs.mac);
    EXPECT_EQ(frame.tcp.mss, 9);
    EXPECT_TRUE(frame.checksums_hold({}));
}

TEST_F(OnALink, KeepsUsingAnOldAnswerWhileItAsksAgain) {
    hear_reply();
    EXPECT_EQ(send_to(theirs.address.address, 1s).size(), 1U);
    const auto sent = send_to(theirs.address.address, 40s);
    ASSERT_EQ(sent.size(), 2U);
    EXPECT_EQ(ParsedFrame(sent[0].data.bytes()).kind, ParsedFrame::Kind::tcp);
    EXPECT_EQ(ParsedFrame(sent[1].data.bytes()).kind, ParsedFrame::Kind::arp);
}

TEST_F(OnALink, CountsWhatItCannotDeliver) {
    EXPECT_TRUE(send_to(ip("192.0.2.1")).empty());
    EXPECT_EQ(us.unroutable(), 1U);

    for (int i = 0; i < 1100; ++i) send_to(theirs.address.address);
    EXPECT_EQ(us.unroutable(), 1U + 1100 - 1024);
    while (us.next_deadline() != never) at(us.next_deadline() - Time(), [] {});
    EXPECT_EQ(us.unroutable(), 1U + 1100);
}

TEST_F(OnALink, NoDamagedOrShortenedFrameIsAdmitted) {
    hear_reply();
    const Slice good = send_to(theirs.address.address)[0].data;
    hatcp::NodeCounters counters;
    const auto admits = [&](Bytes bytes) {
        const std::vector exact(bytes.begin(), bytes.end());  // So that ASan sees an overrun.
        return hatcp::admit(ParsedFrame(exact), {}, theirs, counters);
    };
    ASSERT_TRUE(admits(good.bytes()));

    for (size_t size = 0; size < good.size(); ++size)
        EXPECT_FALSE(admits(good.bytes().first(size)));
    EXPECT_EQ(counters.malformed_frames, good.size());
    for (size_t bit = 8 * EthernetHeader::size; bit < 8 * good.size(); ++bit) {
        Slice bad = Slice::copy_of(good.bytes());
        bad.writable()[bit / 8] ^= 1 << bit % 8;
        EXPECT_FALSE(admits(bad.bytes())) << bit;
    }
    EXPECT_EQ(counters.malformed_frames + counters.bad_checksums,
              good.size() + 8 * (good.size() - EthernetHeader::size));
}

TEST(TcpHeader, RandomOptionsEitherFailOrSurviveARoundTrip) {
    sim::Random random(3);
    unsigned with_options = 0;
    for (int round = 0; round < 50000; ++round) {
        std::vector<uint8_t> bytes(4 * random.between(5, 15));
        for (uint8_t& byte : bytes) byte = random.pick<uint8_t>({0, 1, 1, 2, 3, 4, 5, 8, 10, 34});
        bytes[12] = static_cast<uint8_t>(bytes.size() / 4 << 4);
        TcpHeader first;
        if (!first.parse(bytes) || first.size() > TcpHeader::max_size) continue;
        with_options += first.size() > TcpHeader::min_size ? 1 : 0;

        std::vector<uint8_t> written(first.size());
        first.write(written);
        TcpHeader second;
        ASSERT_EQ(second.parse(written), written.size());
        ASSERT_EQ(second.mss, first.mss);
        ASSERT_EQ(second.window_scale, first.window_scale);
        ASSERT_EQ(second.timestamps.has_value(), first.timestamps.has_value());
        ASSERT_TRUE(std::ranges::equal(second.sacks(), first.sacks()));
    }
    EXPECT_GT(with_options, 500U);
}

}  // namespace
}  // namespace pawl
