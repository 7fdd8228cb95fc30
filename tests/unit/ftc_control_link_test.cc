#include <gtest/gtest.h>

#include "lib/ftc/control_link.hh"
#include "tests/unit/notation.hh"

namespace pawl::ftc::control {
namespace {

using Frame = std::vector<uint8_t>;
using Role = Link::Role;
using Verdict = Gate::Verdict;

const channel::SharedKey key = {1, 2, 3};
const Opening node_opening{.nonce = {4}};

Frame seal(Link& link, std::string_view text) {
    ByteBuffer out;
    link.seal(as_bytes(text), out);
    return {out.bytes().begin(), out.bytes().end()};
}

std::optional<std::string> open(Link& link, Frame frame) {
    const std::optional<Bytes> body = link.open(frame);
    return body ? std::optional<std::string>(as_text(*body)) : std::nullopt;
}

class ControlLink : public testing::TestWithParam<Suite> {
  protected:
    // What a client sends first.
    Frame greeting(std::string_view chain) {
        Frame bytes = seal(client, hello(chain));
        const auto first = opening.bytes();
        bytes.insert(bytes.begin(), first.begin(), first.end());
        return bytes;
    }
    Verdict feed(Gate& gate, Bytes bytes, size_t piece = SIZE_MAX) {
        Verdict verdict = Verdict::undecided;
        while (verdict == Verdict::undecided && !bytes.empty()) {
            const size_t count = std::min({piece, bytes.size(), gate.space().size()});
            std::copy_n(bytes.begin(), count, gate.space().begin());
            bytes = bytes.subspan(count);
            verdict = gate.advance(count, answer);
        }
        return verdict;
    }
    Frame answered() const { return {answer.bytes().begin(), answer.bytes().end()}; }

    Opening opening{.suite = GetParam(), .nonce = {5}};
    Link client{key, node_opening, opening, Role::client};
    Link node{key, node_opening, opening, Role::node};
    ByteBuffer answer;
};

INSTANTIATE_TEST_SUITE_P(Suites, ControlLink, testing::Values(Suite::hmac, Suite::encrypted));

TEST_P(ControlLink, CarriesMessagesBothWays) {
    for (const std::string& text :
         {std::string("status"), std::string(), std::string(99999, 'x')}) {
        EXPECT_EQ(open(node, seal(client, text)), text);
        EXPECT_EQ(open(client, seal(node, text)), text);
    }
}

TEST_P(ControlLink, HidesTheBodyOnlyIfEncrypted) {
    EXPECT_EQ(as_text(seal(client, "a secret")).find("a secret") == std::string_view::npos,
              GetParam() == Suite::encrypted);
}

TEST_P(ControlLink, RefusesReplayReorderingAndReflection) {
    const Frame first = seal(client, "one");
    const Frame second = seal(client, "two");
    EXPECT_FALSE(open(client, first));
    EXPECT_FALSE(open(node, second));
    EXPECT_EQ(open(node, first), "one");
    EXPECT_FALSE(open(node, first));
}

TEST_P(ControlLink, RefusesEveryChangedBitAndEveryCut) {
    const Frame frame = seal(client, "fence 7");
    for (size_t bit = 0; bit < frame.size() * 8; ++bit) {
        Frame damaged = frame;
        damaged[bit / 8] ^= 1 << bit % 8;
        EXPECT_FALSE(open(node, damaged)) << bit;
        damaged = frame;
        damaged.resize(bit / 8);
        EXPECT_FALSE(open(node, damaged)) << bit;
    }
    EXPECT_EQ(open(node, frame), "fence 7");
}

TEST_P(ControlLink, AnAnswerIsGoodOnlyForTheClientsOwnNonce) {
    Link later(key, node_opening, {.suite = GetParam(), .nonce = {6}}, Role::client);
    EXPECT_FALSE(open(later, seal(node, "ok {}")));
}

TEST_P(ControlLink, GateAdmitsAHelloInPiecesOfAnySize) {
    const Frame bytes = greeting("edge");
    for (size_t piece = 1; piece <= bytes.size(); ++piece) {
        Gate gate(key, "edge", node_opening.nonce);
        answer.clear();
        EXPECT_EQ(feed(gate, bytes, piece), Verdict::admitted);
    }
    EXPECT_EQ(open(client, answered()), "ok {}");
}

TEST_P(ControlLink, GateNamesItsChainOnlyToAClientWithTheKey) {
    const Frame bytes = greeting("edge");
    Gate other_chain(key, "core", node_opening.nonce);
    EXPECT_EQ(feed(other_chain, bytes), Verdict::wrong_chain);
    EXPECT_EQ(open(client, answered()), "refused chain it belongs to the chain \"core\"");

    answer.clear();
    const channel::SharedKey other_key = {9};
    Gate gate(other_key, "core", node_opening.nonce);
    EXPECT_EQ(feed(gate, bytes), Verdict::wrong_key);
    EXPECT_EQ(answered(), Frame(4, 0xff));
}

TEST_P(ControlLink, GateRefusesARecordedHello) {
    Gate gate(key, "edge", Nonce{7});
    EXPECT_EQ(feed(gate, greeting("edge")), Verdict::wrong_key);
}

TEST_P(ControlLink, GateAdmitsNoDamagedHello) {
    const Frame bytes = greeting("edge");
    for (size_t bit = 0; bit < bytes.size() * 8; ++bit) {
        Frame damaged = bytes;
        damaged[bit / 8] ^= 1 << bit % 8;
        damaged.resize(1000);
        Gate gate(key, "edge", node_opening.nonce);
        const Verdict verdict = feed(gate, damaged);
        EXPECT_TRUE(verdict == Verdict::malformed || verdict == Verdict::wrong_key) << bit;
    }
}

TEST_P(ControlLink, GateRefusesAnOversizedHelloAtItsHeader) {
    Gate gate(key, "edge", node_opening.nonce);
    const Frame bytes = greeting(std::string(max_hello, 'x'));
    EXPECT_EQ(feed(gate, Bytes(bytes).first(Opening::size + Link::header_size)),
              Verdict::malformed);
}

// docs/chain-control.md gives these values to authors of clients.
TEST(ControlLinkExample, MatchesTheManual) {
    channel::SharedKey shared{};
    Opening theirs;
    Opening own{.suite = Suite::hmac};
    shared.fill(0x11);
    theirs.nonce.fill(0x22);
    own.nonce.fill(0x33);
    Link client(shared, theirs, own, Role::client);
    Link node(shared, theirs, own, Role::node);
    EXPECT_EQ(hex(seal(client, "hello chain")),
              "0000000b68656c6c6f20636861696e"
              "ee39ed888bd4d87b67b593e24009a1f66cfdc7916e94c5257e876135820c530f");
    EXPECT_EQ(hex(seal(node, "ok {}")),
              "000000056f6b207b7d"
              "3b475fa4d622cf3d648669423b2f8ba6499597b233c9c04b10aad27b8866a3da");
    EXPECT_EQ(hex(seal(client, "status")),
              "00000006737461747573"
              "56f9176965722b8b70ee705ff736bf67aa9e396c2745b8debe14a3c54f4e1cc2");
}

}  // namespace
}  // namespace pawl::ftc::control
