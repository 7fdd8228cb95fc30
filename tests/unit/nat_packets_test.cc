#include <random>

#include "tests/unit/nat_fixture.hh"

namespace pawl::nat::test {
namespace {

constexpr Socket a{alice, 5000}, b{bob, 5000}, s{server, 53};
constexpr Socket public_a{shared, 2000}, public_b{shared, 2001};
constexpr Socket web{bob, 80}, public_web{shared, 8080};

struct Step {
    size_t input;
    Packet packet;
    Result expected{};
};

Settings sequential_nat() {
    Settings settings = nat_settings({2000, 2999, PortRange::Order::sequential});
    settings.boundary = Boundary{.forwards = {{{public_web, IpView::tcp}, web}}};
    return settings;
}

void play(const std::vector<Step>& steps, const Settings& settings = sequential_nat()) {
    Box box(settings);
    for (size_t index = 0; index < steps.size(); ++index) {
        EXPECT_EQ(box.send(steps[index].input, steps[index].packet), steps[index].expected)
            << "at step " << index;
    }
}

Packet prefix(const Packet& packet, size_t size) {
    return {packet.begin(), packet.begin() + size};
}

const Step opening{inside, udp(a, s), {outwards, udp(public_a, s)}};

TEST(NatPackets, TranslatesEachProtocolBothWays) {
    play({opening, {outside, udp(s, public_a), {inwards, udp(s, a)}}});
    play({{inside, tcp(a, s, syn), {outwards, tcp(public_a, s, syn)}},
          {outside, tcp(s, public_a, syn | ack), {inwards, tcp(s, a, syn | ack)}}});
    play({{inside, echo(8, alice, server, 0), {outwards, echo(8, shared, server, 2000)}},
          {outside, echo(0, server, shared, 2000), {inwards, echo(0, server, alice, 0)}},
          {outside, echo(8, server, shared, 2000)},
          {inside, echo(0, alice, server, 0)}});
    play({{inside, udp(a, s, {1}, 10), {outwards, udp(public_a, s, {1}, 10)}}});
}

TEST(NatPackets, GetsEveryUdpChecksumRightAndKeepsAnAbsentOneAbsent) {
    Box box(sequential_nat());
    for (uint32_t word = 0; word <= UINT16_MAX; ++word) {
        const Packet data = {static_cast<uint8_t>(word >> 8), static_cast<uint8_t>(word)};
        ASSERT_EQ(box.send(inside, udp(a, s, data)).packet, udp(public_a, s, data));
    }
    const auto unchecked = [](Packet packet) {
        store<uint16_t>(packet, 26, 0);
        return packet;
    };
    EXPECT_EQ(box.send(inside, unchecked(udp(a, s))).packet, unchecked(udp(public_a, s)));
}

TEST(NatPackets, MapsIndependentlyOfThePeerAndNeverSharesAPort) {
    constexpr Socket other{stranger, 9};
    play({opening,
          {inside, udp(a, other), {outwards, udp(public_a, other)}},
          {inside, udp(b, {stranger, 10}), {outwards, udp(public_b, {stranger, 10})}}});
}

TEST(NatPackets, FiltersStrangersUnlessToldNotTo) {
    constexpr Socket other{stranger, 9};
    play({opening, {outside, udp(other, public_a)}, {outside, udp({server, 54}, public_a)}});
    Settings open = sequential_nat();
    open.boundary = Boundary{.admits_strangers = true};
    play({opening,
          {outside, udp(other, public_a), {inwards, udp(other, a)}},
          {inside, udp(a, other), {outwards, udp(public_a, other)}},
          {outside, udp(other, public_b)},
          {outside, tcp(other, public_a, syn)}},
         open);
}

TEST(NatPackets, AllowsASimultaneousOpen) {
    play({{outside, tcp(s, public_a, syn)},
          {inside, tcp(a, s, syn), {outwards, tcp(public_a, s, syn)}},
          {outside, tcp(s, public_a, syn), {inwards, tcp(s, a, syn)}},
          {inside, tcp(a, s, syn | ack), {outwards, tcp(public_a, s, syn | ack)}}});
}

TEST(NatPackets, ForwardsAPortInBothDirections) {
    constexpr Socket other{stranger, 9};
    play({{outside, tcp(s, public_web, ack)},
          {outside, udp(s, public_web)},
          {outside, tcp(s, public_web, syn), {inwards, tcp(s, web, syn)}},
          {inside, tcp(web, s, syn | ack), {outwards, tcp(public_web, s, syn | ack)}},
          {inside, tcp(web, other, syn), {outwards, tcp(public_web, other, syn)}}});
}

TEST(NatPackets, HairpinsWithThePublicSource) {
    play({opening,
          {inside, udp(b, public_a), {inwards, udp(public_b, a)}},
          {inside, udp(a, public_b), {inwards, udp(public_a, b)}},
          {inside, udp(a, public_a), {inwards, udp(public_a, a)}},
          {inside, udp(a, {shared, 2999})},
          {inside,
           error(3, alice, shared, udp(public_b, a)),
           {inwards, error(3, shared, bob, udp(b, public_a))}}});
    play({{inside, tcp(a, public_web, syn), {inwards, tcp(public_a, web, syn)}},
          {inside, tcp(web, public_a, syn | ack), {inwards, tcp(public_web, a, syn | ack)}}});
}

TEST(NatPackets, DropsWhatComesFromTheWrongSideOrCannotBeginASession) {
    play({opening,
          {outside, udp(a, s)},
          {outside, udp(s, a)},
          {inside, udp(s, public_a)},
          {inside, udp(public_a, s)},
          {outside, tcp(public_a, public_web, syn)},
          {inside, udp({0, 68}, {UINT32_MAX, 67})},
          {inside, udp(a, {0xe00000fb, 5353})},
          {inside, ip(47, alice, server, Packet(20))},
          {inside, tcp(a, s, ack)},
          {inside, tcp(a, s, fin | ack)},
          {inside, tcp(a, s, rst)},
          {inside, cut(tcp(a, s, syn), 39)},
          {inside, cut(udp(a, s), 27)}});
}

TEST(NatErrors, TranslatesTheQuoteHoweverMuchOfItThereIs) {
    const auto for_every_length = [](auto packet, size_t shortest) {
        for (size_t size = shortest; size <= packet(a, s).size(); ++size) {
            if (size == 37) continue;  // Half of a TCP checksum cannot be adjusted.
            const auto quote = [&](Socket from, Socket to) {
                return prefix(packet(from, to), size);
            };
            play({{inside, packet(a, s), {outwards, packet(public_a, s)}},
                  {outside,
                   error(3, stranger, shared, quote(public_a, s)),
                   {inwards, error(3, stranger, alice, quote(a, s))}},
                  {inside,
                   error(11, inner_router, server, quote(s, a)),
                   {outwards, error(11, shared, server, quote(s, public_a))}}});
        }
    };
    for_every_length([](Socket from, Socket to) { return tcp(from, to, syn); }, 28);
    for_every_length([](Socket from, Socket to) { return udp(from, to, Packet(99, 3), 10); }, 68);
}

TEST(NatErrors, TranslatesThoseAboutAnEcho) {
    play({{inside, echo(8, alice, server, 7), {outwards, echo(8, shared, server, 2000)}},
          {outside,
           error(11, stranger, shared, echo(8, shared, server, 2000)),
           {inwards, error(11, stranger, alice, echo(8, alice, server, 7))}},
          {inside,
           error(3, inner_router, server, echo(0, server, alice, 7)),
           {outwards, error(3, shared, server, echo(0, server, shared, 2000))}}});
}

TEST(NatErrors, DropsThoseThatAreDamagedMisdirectedOrAboutNoSession) {
    const auto damaged = [](Packet packet, size_t at) {
        packet[at] ^= 1;
        return packet;
    };
    const Packet sent = udp(public_a, s);
    play({opening,
          {outside, error(3, server, shared, udp(public_b, s))},
          {outside, damaged(error(3, server, shared, sent), 22)},
          {outside, error(3, server, shared, damaged(sent, 10))},
          {outside, error(3, server, shared, prefix(sent, 27))},
          {outside, error(3, server, alice, sent)},
          {outside, error(Icmp::redirect, server, shared, sent)},
          {outside, error(3, server, shared, error(3, shared, server, sent))},
          {inside, error(3, bob, shared, sent)},
          {outside, error(3, stranger, server, udp(s, a))}});
}

TEST(NatFragments, GivesTwoHostsDifferentIdentifiers) {
    Box box(sequential_nat());
    const auto head = [](Socket from, uint16_t id) {
        return first_fragment(udp(from, s, Packet(40, 9)), 36, id);
    };
    EXPECT_EQ(box.send(inside, head(a, 77)).packet, head(public_a, 77));
    const Packet second = box.send(inside, head(b, 77)).packet;
    const auto other_id = load<uint16_t>(second, 4);
    EXPECT_NE(other_id, 77);
    EXPECT_EQ(second, head(public_b, other_id));
    EXPECT_EQ(box.send(inside, head(b, 77)).packet, second);
    box.now += 31s;
    EXPECT_EQ(box.send(inside, head(b, 77)).packet, head(public_b, 77));
}

// Exact-size buffers let AddressSanitizer see any access beyond the packet.
TEST(NatPackets, LetsNothingOutUntranslatedWhateverTheBytes) {
    const std::vector<Packet> samples = {udp(a, s),
                                         udp(s, public_a),
                                         tcp(a, s, syn),
                                         echo(8, alice, server, 1),
                                         error(3, alice, server, udp(s, a)),
                                         error(3, server, shared, udp(public_a, s))};
    Box box(sequential_nat());
    box.send(inside, udp(a, s));
    std::mt19937 random(1);
    size_t left = 0;
    for (int round = 0; round < 200000; ++round) {
        Packet packet = samples[random() % samples.size()];
        if (random() % 2 == 0) packet = cut(packet, 20 + random() % (packet.size() - 19));
        for (auto edits = random() % 3; edits > 0; --edits) {
            packet[random() % packet.size()] = random();
        }
        const Result result = box.send(random() % 2, packet);
        if (result.output != outwards) continue;
        ++left;
        ASSERT_EQ(load<uint32_t>(result.packet, 12), shared);
    }
    EXPECT_GT(left, 10000U);
    box.now += 24h;
    box.sweep();
    EXPECT_EQ(box.sessions(), 0U);
}

}  // namespace
}  // namespace pawl::nat::test
