#pragma once

#include <gtest/gtest.h>

#include "lib/nat/listing.hh"
#include "lib/nat/rewriter.hh"

// Packets are built whole, with checksums from a routine of their own. So comparing a translated
// packet with a built one checks every field and every checksum.

namespace pawl::nat::test {

using Packet = std::vector<uint8_t>;

constexpr uint8_t fin = 1, syn = 2, rst = 4, ack = 16;
constexpr uint32_t alice = 0x0a000002, bob = 0x0a000003, inner_router = 0x0a000001;
constexpr uint32_t shared = 0xc0000201;  // The public address.
constexpr uint32_t server = 0xc6336401, stranger = 0xc6336402;
constexpr size_t inside = 0, outside = 1;               // Inputs.
constexpr int outwards = 0, inwards = 1, dropped = -1;  // Outputs.

Packet ip(uint8_t protocol, uint32_t source, uint32_t destination, const Packet& payload,
          size_t option_words = 0);
Packet udp(Socket from, Socket to, const Packet& data = {'h', 'i', '!'}, size_t option_words = 0);
Packet tcp(Socket from, Socket to, uint8_t flags);
Packet echo(uint8_t type, uint32_t from, uint32_t to, uint16_t id);
Packet error(uint8_t type, uint32_t from, uint32_t to, const Packet& about);
// Both shorten a packet without options, and correct its IP header.
Packet first_fragment(Packet whole, size_t size, uint16_t id);
Packet cut(Packet packet, size_t size);

// As SimpleNAT's.
Settings nat_settings(PortRange ports = {1024, 65535}, uint32_t addresses = 1);

struct Result {
    int output = dropped;
    Packet packet{};  // Empty if it was dropped.

    bool operator==(const Result&) const = default;
};
void PrintTo(const Result& result, std::ostream* out);

// A rewriter with its state and a clock.
struct Box {
    explicit Box(const Settings& settings) : rewriter(Rewriter::make("nat", settings)) {}

    Result send(size_t input, const Packet& packet) { return send(transaction, input, packet); }
    Result send(state::Transaction& own, size_t input, const Packet& packet);
    // The port from which a UDP packet leaves, or zero.
    uint16_t port_for(Socket from, Socket to = {server, 53});
    void sweep();
    size_t sessions() const { return rewriter->sessions().size(store); }
    uint64_t writes();

    state::Store store{7};
    state::Transaction transaction{0};
    Time now = Time() + 1000s;
    std::unique_ptr<Rewriter> rewriter;
};

}  // namespace pawl::nat::test
