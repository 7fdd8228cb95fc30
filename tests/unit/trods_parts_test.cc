#include <fmt/format.h>
#include <gtest/gtest.h>

#include <random>

#include "lib/base/text.hh"
#include "lib/http/head_reader.hh"
#include "lib/trods/connection.hh"
#include "lib/trods/memcached.hh"
#include "lib/trods/message.hh"
#include "lib/trods/pool.hh"
#include "tests/unit/notation.hh"

namespace pawl::trods {
namespace {

constexpr Duration epoch_start = 500'000h;

Endpoint endpoint_at(uint8_t last_byte, uint16_t port) {
    return {IpAddress::v4(0x0a000000 + last_byte), port};
}

Flow flow_from(uint16_t port) {
    return {endpoint_at(100, 80), endpoint_at(1, port)};
}

KeyedNumbers keyed_numbers(uint8_t key = 1) {
    return KeyedNumbers(Secret(Secret::Key{key}));
}

TEST(TrodsNumbers, AnAckTellsTheInitialNumberAcrossEpochsAndSkewedClocks) {
    const KeyedNumbers numbers = keyed_numbers();
    const Seq client(UINT32_MAX);
    for (uint16_t port = 1; port < 50; ++port) {
        for (const Duration opened : {epoch_start - 1us, epoch_start, epoch_start + 10min - 1us}) {
            const Seq start = numbers.server_start(flow_from(port), client, {1460}, opened);
            for (const Duration later : {-1min, 0min, 9min}) {
                for (const uint32_t acked : {1U, KeyedNumbers::reach + 1}) {
                    EXPECT_EQ(numbers.origin(flow_from(port), client, start + acked, opened + later)
                                  .server_start,
                              start);
                }
            }
        }
    }
}

TEST(TrodsNumbers, TheyDependOnTheKeyTheClientAndTheEpoch) {
    const auto start = [](uint8_t key, uint32_t client, Duration wall) {
        return keyed_numbers(key).server_start(flow_from(1), Seq(client), {1460}, wall);
    };
    EXPECT_NE(start(1, 7, epoch_start), start(2, 7, epoch_start));
    EXPECT_NE(start(1, 7, epoch_start), start(1, 8, epoch_start));
    EXPECT_NE(start(1, 7, epoch_start), start(1, 7, epoch_start + 20min));
}

TEST(TrodsNumbers, TheTermsThatTheyCarryAreNoBetterThanTheTrueOnes) {
    const KeyedNumbers numbers = keyed_numbers();
    constexpr std::array<uint8_t, 15> carried = {0, 0, 2, 2, 4, 4, 6, 7, 8, 9, 10, 10, 10, 10, 10};
    for (uint8_t scale = 0; scale <= TcpHeader::max_window_scale; ++scale) {
        for (const uint16_t mss : {536, 1219, 1220, 8960}) {
            const Terms terms{mss, scale, scale % 2 == 0};
            const Seq start = numbers.server_start(flow_from(1), Seq(), terms, epoch_start);
            const Terms found = numbers.origin(flow_from(1), Seq(), start + 1, epoch_start).terms;
            EXPECT_EQ(found.scale, carried[scale]);
            EXPECT_EQ(found.mss, mss < 1220 ? 536 : 1220);
            EXPECT_EQ(found.sack, terms.sack);
        }
    }
}

TEST(TrodsStamps, TheyNeverDecreaseAndStayWithin32StepsOfTheEcho) {
    std::mt19937 random(1);
    Stamps stamps;
    Seq echo = stamps.current();
    for (uint32_t time = 0; time < 20'000; ++time) {
        const Seq before = stamps.current();
        stamps.advance(Seq(time));
        if (random() % 40 == 0) {
            stamps.kernel_time_of(echo = stamps.current());
            const Stamps::Mark mark{random() % 32 * Stamps::head_unit,
                                    static_cast<uint32_t>(random() % (1 << 20))};
            stamps.set_mark(mark);
            ASSERT_EQ(Stamps::mark_in(stamps.current()).head_size, mark.head_size);
            ASSERT_EQ(Stamps::mark_in(stamps.current()).tag, mark.tag);
        }
        ASSERT_GE(stamps.current(), before);
        ASSERT_LT(stamps.current() - echo, 32U << 25);
    }
}

TEST(TrodsStamps, TheKernelGetsItsOwnTimeBack) {
    Stamps stamps;
    stamps.advance(Seq(500));
    const Seq first = stamps.current();
    stamps.advance(Seq(600));
    EXPECT_EQ(stamps.kernel_time_of(first), Seq(500));
    EXPECT_EQ(stamps.kernel_time_of(stamps.current()), Seq(600));
    EXPECT_EQ(stamps.kernel_time_of(first), Seq(600));
}

TEST(TrodsStamps, TheyOvertakeWhatTheLastServerHasSent) {
    const Seq start(126U << 25 | 5);
    for (const uint32_t ahead : {1U, 1U << 25, 30U << 25}) {
        Stamps stamps(start);
        stamps.kernel_time_of(start + ahead);
        EXPECT_GE(stamps.current(), start + ahead) << ahead;
    }
}

std::string table_error(std::string_view text) {
    try {
        ObjectTable::parse(text);
    } catch (const std::invalid_argument& error) {
        return error.what();
    }
    return "";
}

TEST(TrodsObjects, ATableMayComeFromWindows) {
    const std::string hash(32, 'a');
    const auto plain = ObjectTable::parse(fmt::format("pawl-objects 1\n{} 5 7 /a%20b", hash));
    const auto other = ObjectTable::parse(
        plain_text(fmt::format("\xef\xbb\xbfpawl-objects 1\r\n# note\r\n\r\n {}\t5 9 /%61%20b \r\n",
                               std::string(32, 'A'))));
    ASSERT_TRUE(plain.find("/a%20b") != nullptr && other.find("/a b") != nullptr);
    EXPECT_EQ(other.find("/a b")->content, plain.find("/a%20b")->content);
    EXPECT_EQ(other.find("/a b")->size, 5U);
    EXPECT_EQ(other.find("/a b")->modified, 9);
    EXPECT_EQ(other.find("/a%2"), nullptr);
}

TEST(TrodsObjects, AnErrorNamesItsLine) {
    EXPECT_TRUE(table_error("").starts_with("1: "));
    EXPECT_TRUE(table_error("\npawl-objects 2\n").starts_with("2: "));
    const std::string hash(32, 'a');
    for (const char* rest : {"a 1 1 /b", " -1 1 /b", " 1 x /b", " 1 1 b", " 1 1 /b c", " 1 1",
                             " 1 1 /\x01", " 1 1 /%61"}) {
        EXPECT_TRUE(table_error(fmt::format("pawl-objects 1\n{0} 1 1 /a\n{0}{1}\n", hash, rest))
                        .starts_with("3: "))
            << rest;
    }
}

TEST(TrodsExchange, PaddingEndsTheLastField) {
    std::string head = "HTTP/1.1 200 OK\r\nA: b\r\n\r\n";
    for (int times = 0; times < 2; ++times) {
        ASSERT_TRUE(pad(head, 32));
        EXPECT_EQ(head, "HTTP/1.1 200 OK\r\nA: b       \r\n\r\n");
    }
    for (std::string other : {"HTTP/1.1 200 OK\r\n\r\n", "HTTP/1.1 200 OK\nA: b\n\n", ""})
        EXPECT_FALSE(pad(other, 32));
}

// As a recovery makes it. Empty if the request is refused.
std::string rest_of(std::string_view stored) {
    http::HeadReader reader;
    reader.read(stored, max_request);
    if (!reader.complete()) return "";
    const auto request = http::RequestHead::parse(reader.text());
    return is_repeatable(request) ? request_for_rest(request, 10, 20) : "";
}

TEST(TrodsExchange, TheRestIsAskedForWithoutConditions) {
    EXPECT_EQ(
        rest_of(
            "GET /a?b HTTP/1.1\r\nHost: h\r\nrange: bytes=1-\r\nIF-Range: x\r\nCookie: c\r\n\r\n"
            "GET /second HTTP/1.1\r\n\r\n"),
        "GET /a?b HTTP/1.1\r\nHost: h\r\nCookie: c\r\nRange: bytes=10-19\r\n\r\n");
    for (const char* field : {"Content-Length: 5", "Transfer-Encoding: chunked", "Upgrade: h2c"})
        EXPECT_EQ(rest_of(fmt::format("GET / HTTP/1.1\r\nHost: h\r\n{}\r\n\r\n", field)), "");
}

TEST(TrodsExchange, NoByteOfAStoredRequestAddsAFieldOrARequest) {
    const std::string sound = "GET http://h/a?b HTTP/1.1\r\nHost: h\r\nCookie: a:b\r\n\r\n";
    for (size_t at = 0; at < sound.size(); ++at) {
        for (int byte = 0; byte < 256; ++byte) {
            const std::string stored = std::string(sound).insert(at, 1, static_cast<char>(byte));
            const std::string made = rest_of(stored);
            if (made.empty()) continue;
            ASSERT_EQ(made.find("\r\n\r\n"), made.size() - 4) << stored;
            ASSERT_LE(std::ranges::count(made, '\n'), 5) << stored;
            ASSERT_EQ(std::ranges::count(made, '\r'), std::ranges::count(made, '\n')) << stored;
        }
    }
}

struct TrodsMemcached : testing::Test {
    TrodsMemcached() {
        client.connected({});
        client.receive("VERSION 1.6\r\n", {});
        client.output({}).clear();
    }
    Memcached::Answer note() {
        return [this](std::optional<Bytes> value) {
            answers.emplace_back(value ? as_text(*value) : "none");
        };
    }

    Memcached client{250ms};
    std::vector<std::string> answers;
};

TEST_F(TrodsMemcached, RepliesMayBeCutAnywhere) {
    client.set("k", as_bytes("v"), 2min, false, note());
    client.erase("k");
    for (int times = 0; times < 3; ++times) client.get("k", note());
    EXPECT_EQ(client.output({}),
              "set k 0 120 1\r\nv\r\ndelete k noreply\r\nget k\r\nget k\r\nget k\r\n");
    for (const char& byte : std::string_view(
             "STORED\r\nVALUE k 0 7\r\n\r\nEND\r\n\r\nEND\r\nEND\r\nSERVER_ERROR x\r\n"))
        ASSERT_TRUE(client.receive({&byte, 1}, {}));
    EXPECT_EQ(answers, (std::vector<std::string>{"", "\r\nEND\r\n", "none", "none"}));
    EXPECT_EQ(client.deadline(), never);
}

TEST_F(TrodsMemcached, NonsenseEndsTheConnectionAndFailsWhatWaits) {
    EXPECT_FALSE(client.receive("END\r\n", {}));
    for (const std::string& reply :
         std::vector<std::string>{"ERROR\r\n", "VALUE k 0 -1\r\n", "VALUE k 0 99999999\r\n",
                                  "VALUE k 0 1\r\nab\r\nEND\r\n", std::string(2000, 'x')}) {
        client.disconnected();
        EXPECT_FALSE(client.get("k", note()));
        client.connected({});
        ASSERT_TRUE(client.receive("VERSION 1.6\r\n", {}));
        ASSERT_TRUE(client.get("k", note()));
        client.output(Time(1s));
        EXPECT_EQ(client.deadline(), Time(1250ms));
        EXPECT_FALSE(client.receive(reply, {})) << reply;
    }
    client.disconnected();
    EXPECT_EQ(answers, std::vector<std::string>(5, "none"));
}

TEST_F(TrodsMemcached, TheSlowPathYields) {
    for (int times = 0; times < 1000; ++times) client.get("slow", note());
    EXPECT_EQ(std::ranges::count(std::exchange(client.output({}), {}), '\n'), 32);
    client.set("k", as_bytes("v"), 1s, false, note());
    EXPECT_EQ(std::exchange(client.output({}), {}), "set k 0 1 1\r\nv\r\n");
    client.receive("END\r\nEND\r\n", {});
    EXPECT_EQ(client.output({}), "get slow\r\n");
}

TEST(TrodsPool, OnlyConsistentHashingLeavesTheSurvivorsClientsAlone) {
    for (const Hashing hashing : {Hashing::consistent, Hashing::modulo}) {
        const Pool before{.hashing = hashing,
                          .servers = {endpoint_at(11, 1), endpoint_at(12, 1), endpoint_at(13, 1)},
                          .live = 0b111};
        Pool after = before;
        after.live = 0b110;
        after.past = {{before.live, 5s}};
        int lost = 0;
        int moved = 0;
        for (uint16_t port = 0; port < 3000; ++port) {
            const Endpoint client = endpoint_at(1, port);
            const Endpoint owner = after.owner(client).value_or(before.servers[0]);
            ASSERT_NE(owner, before.servers[0]);
            ASSERT_EQ(before.successor(before.servers[0], client), owner);
            ASSERT_EQ(after.has_moved_to(owner, client, 6s), before.owner(client) != owner);
            ASSERT_FALSE(after.has_moved_to(owner, client, 5s));
            lost += before.owner(client) == before.servers[0];
            moved += before.owner(client) != owner;
        }
        EXPECT_NEAR(lost, 1000, 100);
        EXPECT_EQ(moved == lost, hashing == Hashing::consistent);
        EXPECT_FALSE(before.owner_among(0b1000, endpoint_at(1, 1)));
    }
}

struct LoneKeeper final : Keeper {
    bool save(const Record& /*record*/, bool /*is_slow_path*/) override { return false; }
    void unsave(const Flow& /*flow*/) override {}
    bool enrol(const Record& /*record*/) override { return false; }
    void release(const Flow& /*flow*/) override {}
    bool holds_lease(const Flow& /*flow*/) const override { return true; }
    bool holds_only_lease(const Flow& /*flow*/) const override { return true; }
    bool is_server_up() const override { return true; }
    void note_refusal() override {}
};

struct LastHeader final : SegmentSink {
    void send(const Flow& /*flow*/, const TcpHeader& sent, const Payload& /*payload*/) override {
        header = sent;
    }

    TcpHeader header;
};

TEST(TrodsConnection, AHugeWindowThatNeverMovesTakesLittleMemory) {
    const Settings settings{};
    const KeyedNumbers numbers = keyed_numbers();
    const ObjectTable objects;
    Counters counters;
    LoneKeeper keeper;
    LastHeader wire;
    LastHeader kernel;
    Context context{settings, numbers, objects, counters, keeper, wire, kernel};
    const std::string request = "GET / HTTP/1.1\r\nHost: h\r\n\r\n";
    const std::string head = "HTTP/1.1 200 OK\r\nETag: a\r\nContent-Length: 999999999\r\n\r\n";
    Response response =
        describe(http::RequestHead::parse(request), http::ResponseHead::parse(head), objects)
            .value_or(Response());
    response.head = head;
    response.head_size = head.size();
    Connection connection(context,
                          {flow_from(1), {1460, 14}, Seq(), Seq(), request, Seq(1), response},
                          {1, 80, Seq(), Seq(1), TcpHeader::ack, UINT16_MAX});

    TcpHeader header{80,  1, Seq(), kernel.header.sequence + 1, TcpHeader::syn | TcpHeader::ack,
                     9000};
    connection.receive_from_kernel(context, header, {});
    header.flags = TcpHeader::ack;
    header.sequence = Seq(1);
    for (std::string bytes = head; header.sequence < Seq(8 << 20); bytes.assign(60'000, 'b')) {
        connection.receive_from_kernel(context, header, Slice::copy_of(as_bytes(bytes)));
        connection.advance(context);
        header.sequence += bytes.size();
    }
    connection.receive(context, {1, 80, Seq(), Seq(1), TcpHeader::ack, UINT16_MAX}, {});
    ASSERT_EQ(counters.resumed_by_range, 1U);
    // What it has acknowledged to the kernel, it holds.
    EXPECT_LT(kernel.header.acknowledgment.value(), 1U << 20);
}

Message sample_message() {
    return {.kind = Message::Kind::enrol,
            .sender = endpoint_at(11, 7400),
            .sent_at = epoch_start,
            .record = {flow_from(4000),
                       {1460, 7, true, true},
                       Seq(1),
                       Seq(2),
                       "GET",
                       Seq(3),
                       Response{"HEAD", 4, 500, 6, {700, 8, 9}, {10, 11, 12}, true},
                       false,
                       13,
                       Seq(14)}};
}

std::string hex_of(const Message& message) {
    Writer out;
    out(message);
    return hex(out.bytes());
}

// Servers of two releases share a pool during an upgrade.
TEST(TrodsSealer, Version1KeepsItsBytes) {
    EXPECT_EQ(hex_of(sample_message()),
              "010100000000000000000000ffff0a00000b1ce8000665172898800000000000000000000000ffff"
              "0a000064005000000000000000000000ffff0a0000010fa005b40701010000000100000002000000"
              "03474554000000030100000004484541440000000400000000000001f40000000000000006000000"
              "00000002bc010000000000000008010000000000000009000000000000000a000b00000000000000"
              "0c0100000000000000000d0000000e");
}

TEST(TrodsSealer, ItOpensOnlyWhatIsAuthenticAndSound) {
    Service service{{endpoint_at(100, 80).address, 24}};
    Sealer sender(service, 1);
    const Sealer receiver(service, 2);
    const Slice sealed = sender.seal(sample_message());
    EXPECT_EQ(hex_of(receiver.open(sealed.bytes()).value_or(Message())), hex_of(sample_message()));
    EXPECT_EQ(as_text(sealed.bytes()).find("HEAD"), std::string_view::npos);
    for (size_t at = 0; at < sealed.size(); ++at) {
        Slice damaged = Slice::copy_of(sealed.bytes());
        damaged.writable()[at] ^= 1;
        EXPECT_FALSE(receiver.open(damaged.bytes())) << at;
        EXPECT_FALSE(receiver.open(sealed.bytes().first(at))) << at;
    }
    Message newer = sample_message();
    ++newer.version;
    EXPECT_FALSE(receiver.open(sender.seal(newer).bytes()));
    Message unsound = sample_message();
    unsound.record.terms.mss = 0;
    EXPECT_FALSE(receiver.open(sender.seal(unsound).bytes()));
    ++service.port;
    EXPECT_FALSE(Sealer(service, 2).open(sealed.bytes()));
}

}  // namespace
}  // namespace pawl::trods
