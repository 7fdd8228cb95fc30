#include <gtest/gtest.h>

#include <algorithm>

#include "lib/channel/log_receiver.hh"
#include "lib/channel/log_sender.hh"
#include "lib/channel/roster.hh"
#include "tests/sim/random.hh"

namespace pawl::channel {
namespace {

using Datagram = std::vector<uint8_t>;
using Verdict = Roster::Verdict;

const SharedKey key = {1, 2, 3};
const std::string hex_key = "0102" + std::string(58, '0') + "aF";

TEST(Key, IsReadHoweverItWasSaved) {
    SharedKey expected = {1, 2};
    expected.back() = 0xaf;
    for (const std::string& text :
         {hex_key, hex_key + "\n", hex_key + "\r\n", "0\n" + hex_key.substr(1), " \t" + hex_key}) {
        EXPECT_EQ(parse_key(text), expected);
    }
    for (const std::string& text : {std::string(), hex_key.substr(2), hex_key.substr(1),
                                    hex_key + "00", hex_key + "x", "0x" + hex_key.substr(2)}) {
        EXPECT_FALSE(parse_key(text)) << text;
    }
}

struct Outbox : Wire {
    void send_sync(const Endpoint&, Bytes datagrams, size_t size) override {
        for_each_piece(datagrams, size,
                       [&](Bytes one) { sent.emplace_back(one.begin(), one.end()); });
    }
    std::vector<Datagram> take() { return std::exchange(sent, {}); }

    std::vector<Datagram> sent;
};

Endpoint address(uint32_t host) {
    return {IpAddress::v4(host), 7400};
}

class Channel : public testing::Test {
  protected:
    Channel() { introduce(a, b); }

    static Roster start(const Identity& identity, uint32_t host) {
        return {identity, address(host), 80ms, Time()};
    }
    Verdict deliver(const Slice& heartbeat, Roster& to, Link link = Link::sync) const {
        Slice copy = Slice::copy_of(heartbeat.bytes());
        return to.open(Envelope::parse(copy.bytes()).value(), copy.writable(), link, now).verdict;
    }
    void introduce(Roster& first, Roster& second) const {
        EXPECT_EQ(deliver(first.heartbeat({}, now), second), Verdict::stranger);
        EXPECT_EQ(deliver(second.heartbeat({}, now), first), Verdict::new_member);
        EXPECT_EQ(deliver(first.heartbeat({}, now), second), Verdict::new_member);
    }

    LogSender make_sender(LogSender::Options options) {
        return {{key, {}, 1}, wire, {.peer = 2, .stream = 1}, options, 80ms, retransmits};
    }
    std::vector<Datagram> send(const Record& record, LogSender::Options options = {}) {
        LogSender sender = make_sender(options);
        sender.append(record);
        sender.transmit(now);
        return wire.take();
    }
    bool give(auto& end, Datagram datagram) const {
        const auto envelope = Envelope::parse(datagram);
        return envelope && end.stream().expects(*envelope) && end.receive(*envelope, datagram, now);
    }

    Time now{};
    Roster a = start({key, {}, 1}, 1);
    Roster b = start({key, {}, 2}, 2);
    Outbox wire;
    LogReceiver receiver{{key, {}, 2}, wire, {.peer = 1, .stream = 1}};
    uint64_t retransmits = 0;
};

TEST_F(Channel, RejectsAnotherKeyAndAnotherGroup) {
    EXPECT_EQ(deliver(start({{9}, {}, 3}, 3).heartbeat({}, now), b), Verdict::rejected);
    EXPECT_EQ(deliver(start({key, {9}, 3}, 3).heartbeat({}, now), b), Verdict::rejected);
}

TEST_F(Channel, RejectsEveryFlippedBit) {
    const Record record{Slice::copy_of(as_bytes("control")), {Slice::copy_of(Datagram(200, 7))}};
    const auto datagrams = send(record, {.datagram_size = 200});
    ASSERT_EQ(datagrams.size(), 2U);  // One partly encrypted, and one all in the clear.
    for (const Datagram& good : datagrams) {
        ASSERT_TRUE(give(receiver, good));
        for (size_t bit = 0; bit < 8 * good.size(); ++bit) {
            Datagram bad = good;
            bad[bit / 8] ^= 1 << bit % 8;
            EXPECT_FALSE(give(receiver, bad)) << bit;
        }
    }
}

TEST_F(Channel, EncryptsControlAlwaysAndBulkOnRequest) {
    const Record record{Slice::copy_of(as_bytes("a secret")),
                        {Slice::copy_of(as_bytes("payload"))}};
    const auto shows = [&](bool seal_bulk, std::string_view text) {
        const Datagram datagram = send(record, {.seal_bulk = seal_bulk}).at(0);
        return std::string(datagram.begin(), datagram.end()).find(text) != std::string::npos;
    };
    EXPECT_FALSE(shows(false, "a secret"));
    EXPECT_TRUE(shows(false, "payload"));
    EXPECT_FALSE(shows(true, "payload"));
}

TEST_F(Channel, AReplayIsNoSignOfLife) {
    const Slice heartbeat = a.heartbeat({}, now);
    const Datagram log = send({}).at(0);
    EXPECT_EQ(deliver(heartbeat, b), Verdict::message);
    EXPECT_TRUE(give(receiver, log));
    now += 30ms;
    EXPECT_EQ(deliver(heartbeat, b), Verdict::stale);
    EXPECT_EQ(deliver(heartbeat, b, Link::data), Verdict::stale);
    give(receiver, log);
    EXPECT_EQ(b.next_deadline(), Time(80ms));
    EXPECT_EQ(receiver.stream().last_heard(), Time());
    EXPECT_EQ(receiver.take_records().size(), 1U);
}

TEST_F(Channel, ADeadIncarnationNeverReturns) {
    EXPECT_EQ(deliver(b.heartbeat({}, now), a), Verdict::message);
    const Slice old_heartbeat = a.heartbeat({}, now);
    Roster restarted = start({key, {}, 3}, 1);
    introduce(restarted, b);

    EXPECT_EQ(deliver(old_heartbeat, b), Verdict::stranger);
    EXPECT_EQ(b.find(1), nullptr);
    EXPECT_NE(b.find(3), nullptr);
}

TEST_F(Channel, OneHeartbeatServesEveryPeerAndTellsWhichLinksWork) {
    Roster c = start({key, {}, 3}, 3);
    introduce(c, a);
    EXPECT_EQ(deliver(c.heartbeat({}, now), a, Link::data), Verdict::message);
    const Slice heartbeat = a.heartbeat({}, now);
    EXPECT_EQ(deliver(heartbeat, b), Verdict::message);
    EXPECT_EQ(deliver(heartbeat, c), Verdict::message);
    EXPECT_FALSE(b.find(1)->on(Link::data).mutual);
    EXPECT_TRUE(c.find(1)->on(Link::data).mutual);
}

TEST_F(Channel, ALogIsBoundToItsReceiverAndItsLane) {
    const Datagram log = send({}).at(0);
    LogReceiver restarted({key, {}, 3}, wire, {.peer = 1, .stream = 1});
    LogReceiver other_lane({key, {}, 2}, wire, {.peer = 1, .stream = 1, .lane = 1});
    EXPECT_FALSE(give(restarted, log));
    EXPECT_FALSE(give(other_lane, log));
}

TEST_F(Channel, SilenceDuringAPauseDoesNotCount) {
    EXPECT_FALSE(b.note_running(Time(30ms)));
    EXPECT_EQ(b.next_deadline(), Time(80ms));
    EXPECT_TRUE(b.note_running(Time(500ms)));
    EXPECT_EQ(b.next_deadline(), Time(580ms));
}

TEST_F(Channel, SilenceAddsUpBetweenRepeatedPauses) {
    for (const Duration time : {100ms, 130ms, 200ms}) b.note_running(Time(time));
    EXPECT_EQ(b.next_deadline(), Time(250ms));
    b.heard(1, Time(200ms));
    b.note_running(Time(300ms));
    EXPECT_EQ(b.next_deadline(), Time(380ms));
}

TEST_F(Channel, TheWindowBoundsWhatIsUnacknowledged) {
    const Record record{{}, std::vector(10, Slice::copy_of(Datagram(1 << 20)))};
    const size_t sent = send(record).size() * LogSender::Options().datagram_size;
    EXPECT_GE(sent, window_bytes);
    EXPECT_LT(sent, window_bytes + 65536);
}

TEST_F(Channel, DeliversEveryRecordInOrderThroughHeavyLoss) {
    sim::Random random(4);
    LogSender sender = make_sender({.datagram_size = 548});
    const auto carry = [&](auto& to) {
        auto datagrams = wire.take();
        for (Datagram& datagram : datagrams) {
            if (random.percent(20)) std::swap(datagram, datagrams.back());
            if (!random.percent(30)) give(to, datagram);
        }
    };

    const auto part = [](size_t number) { return Datagram(number * 37 % 5000, number % 256); };
    size_t appended = 0;
    size_t delivered = 0;
    for (; delivered < 500 && now < Time(10s); now += 500us) {
        if (appended < 500) sender.append({{}, {Slice::copy_of(part(appended++)), {}}});
        sender.transmit(now);
        carry(receiver);
        for (const Record& record : receiver.take_records()) {
            ASSERT_EQ(record.bulk.size(), 2U);
            ASSERT_TRUE(std::ranges::equal(record.bulk[0].bytes(), part(delivered++)));
        }
        receiver.acknowledge();
        carry(sender);
    }
    EXPECT_EQ(delivered, 500U);
    EXPECT_GT(retransmits, 500U);
}

}  // namespace
}  // namespace pawl::channel
