#include <gtest/gtest.h>

#include <algorithm>

#include "lib/channel/log_receiver.hh"
#include "lib/channel/log_sender.hh"
#include "tests/sim/random.hh"

namespace pawl::channel {
namespace {

using Datagram = std::vector<uint8_t>;
using Verdict = Peer::Verdict;

const SharedKey key = {1, 2, 3};
const std::string hex_key = "0102" + std::string(58, '0') + "aF";

TEST(Key, IsReadHoweverItWasSaved) {
    SharedKey expected = {1, 2};
    expected.back() = 0xaf;
    for (const std::string& text :
         {hex_key, hex_key + "\n", hex_key + "\r\n", "\xef\xbb\xbf" + hex_key, " \t" + hex_key}) {
        EXPECT_EQ(parse_key(text), expected);
    }
    for (const std::string& text : {std::string(), hex_key.substr(2), hex_key.substr(1),
                                    hex_key + "00", hex_key + "x", "0x" + hex_key.substr(2)}) {
        EXPECT_FALSE(parse_key(text)) << text;
    }
}

struct Outbox : Wire {
    void send_sync(Bytes datagrams, size_t size) override {
        for_each_piece(datagrams, size,
                       [&](Bytes one) { sent.emplace_back(one.begin(), one.end()); });
    }
    std::vector<Datagram> take() { return std::exchange(sent, {}); }

    std::vector<Datagram> sent;
};

class Channel : public testing::Test {
  protected:
    Channel() { introduce(a, b); }

    static Peer start(Incarnation self, const SharedKey& with = key) {
        return {with, as_bytes("group"), self, 80ms, Time()};
    }
    Verdict deliver(Bytes bytes, Peer& to, Link link = Link::sync) const {
        Datagram copy(bytes.begin(), bytes.end());
        return to.open(copy, link, now).verdict;
    }
    void introduce(Peer& first, Peer& second) const {
        EXPECT_EQ(deliver(first.heartbeat({}).bytes(), second), Verdict::stranger);
        EXPECT_EQ(deliver(second.greeting({}).bytes(), first), Verdict::new_peer);
        EXPECT_EQ(deliver(first.heartbeat({}).bytes(), second), Verdict::new_peer);
    }
    std::vector<Datagram> send(const Record& record, LogSender::Options options = {}) {
        LogSender sender(a, wire, 1, options, 80ms, retransmits);
        sender.append(record);
        sender.transmit(now);
        return wire.take();
    }

    Time now{};
    Peer a = start(1);
    Peer b = start(2);
    Outbox wire;
    uint64_t retransmits = 0;
};

TEST_F(Channel, RejectsAnotherKeyAndAnotherGroup) {
    EXPECT_EQ(deliver(start(3, {9}).heartbeat({}).bytes(), b), Verdict::rejected);
    EXPECT_EQ(deliver(Peer(key, as_bytes("other"), 3, 80ms, now).heartbeat({}).bytes(), b),
              Verdict::rejected);
}

TEST_F(Channel, RejectsEveryFlippedBit) {
    const Record record{Slice::copy_of(as_bytes("control")), {Slice::copy_of(Datagram(200, 7))}};
    const auto datagrams = send(record, {.datagram_size = 200});
    ASSERT_EQ(datagrams.size(), 2U);  // One partly encrypted, and one all in the clear.
    for (const Datagram& good : datagrams) {
        ASSERT_EQ(deliver(good, b), Verdict::message);
        for (size_t bit = 0; bit < 8 * good.size(); ++bit) {
            Datagram bad = good;
            bad[bit / 8] ^= 1 << bit % 8;
            EXPECT_NE(deliver(bad, b), Verdict::message) << bit;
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
    const Slice heartbeat = a.heartbeat({});
    EXPECT_EQ(deliver(heartbeat.bytes(), b), Verdict::message);
    now += 30ms;
    EXPECT_EQ(deliver(heartbeat.bytes(), b), Verdict::stale);
    EXPECT_EQ(deliver(heartbeat.bytes(), b, Link::data), Verdict::stale);
    EXPECT_EQ(b.silent_at(), Time(80ms));
}

TEST_F(Channel, ADeadIncarnationNeverReturns) {
    EXPECT_EQ(deliver(b.heartbeat({}).bytes(), a), Verdict::message);
    const Slice old_heartbeat = a.heartbeat({});
    const Datagram old_log = send({}).at(0);
    Peer restarted = start(3);
    introduce(restarted, b);

    EXPECT_EQ(deliver(old_heartbeat.bytes(), b), Verdict::stranger);
    EXPECT_EQ(deliver(old_log, b), Verdict::rejected);
    EXPECT_EQ(b.incarnation(), 3U);
}

TEST_F(Channel, ALogIsBoundToItsReceiver) {
    const Datagram old_log = send({}).at(0);
    Peer restarted = start(3);
    introduce(restarted, a);
    EXPECT_EQ(deliver(old_log, restarted), Verdict::rejected);
}

TEST_F(Channel, SilenceDuringAPauseDoesNotCount) {
    b.note_running(Time(30ms));
    EXPECT_EQ(b.silent_at(), Time(80ms));
    b.note_running(Time(500ms));
    EXPECT_EQ(b.silent_at(), Time(580ms));
}

TEST_F(Channel, TheWindowBoundsWhatIsUnacknowledged) {
    const Record record{{}, std::vector(10, Slice::copy_of(Datagram(1 << 20)))};
    const size_t sent = send(record).size() * LogSender::Options().datagram_size;
    EXPECT_GE(sent, window_bytes);
    EXPECT_LT(sent, window_bytes + 65536);
}

TEST_F(Channel, DeliversEveryRecordInOrderThroughHeavyLoss) {
    sim::Random random(4);
    LogSender sender(a, wire, 1, {.datagram_size = 548}, 80ms, retransmits);
    LogReceiver receiver(1);
    const auto carry = [&](Peer& to, auto handle) {
        auto datagrams = wire.take();
        for (Datagram& datagram : datagrams) {
            if (random.percent(20)) std::swap(datagram, datagrams.back());
            if (!random.percent(30)) handle(to.open(datagram, Link::sync, now));
        }
    };

    const auto part = [](size_t number) { return Datagram(number * 37 % 5000, number % 256); };
    size_t appended = 0;
    size_t delivered = 0;
    for (; delivered < 500 && now < Time(10s); now += 500us) {
        if (appended < 500) sender.append({{}, {Slice::copy_of(part(appended++)), {}}});
        sender.transmit(now);
        carry(b, [&](const auto& got) { receiver.receive(got.envelope.sequence, got.body); });
        for (const Record& record : receiver.take_records()) {
            ASSERT_EQ(record.bulk.size(), 2U);
            ASSERT_TRUE(std::ranges::equal(record.bulk[0].bytes(), part(delivered++)));
        }
        receiver.acknowledge(b, wire);
        carry(a, [&](const auto& got) { sender.on_ack(got.envelope.sequence, got.body, now); });
    }
    EXPECT_EQ(delivered, 500U);
    EXPECT_GT(retransmits, 500U);
}

}  // namespace
}  // namespace pawl::channel
