#include "tests/unit/nat_fixture.hh"

namespace pawl::nat::test {
namespace {

void set_checksum(Packet& bytes, size_t at, uint32_t sum = 0) {
    store<uint16_t>(bytes, at, 0);
    for (size_t i = 0; i < bytes.size(); ++i) sum += bytes[i] << (i % 2 == 0 ? 8 : 0);
    while (sum >> 16 != 0) sum = (sum & 0xffff) + (sum >> 16);
    store<uint16_t>(bytes, at, ~sum);
}

Packet joined(Packet front, const Packet& back) {
    front.insert(front.end(), back.begin(), back.end());
    return front;
}

void finish_transport(Packet& bytes, uint8_t protocol, Socket from, Socket to, size_t checksum_at) {
    store<uint16_t>(bytes, 0, from.port);
    store<uint16_t>(bytes, 2, to.port);
    const auto halves = [](uint32_t address) { return (address >> 16) + (address & 0xffff); };
    set_checksum(bytes, checksum_at,
                 halves(from.address) + halves(to.address) + protocol + bytes.size());
}

}  // namespace

Packet ip(uint8_t protocol, uint32_t source, uint32_t destination, const Packet& payload,
          size_t option_words) {
    Packet header(20);
    header.resize(20 + 4 * option_words, 1);  // No-operation options.
    header[0] = 0x45 + option_words;
    store<uint16_t>(header, 2, header.size() + payload.size());
    header[8] = 64;
    header[9] = protocol;
    store<uint32_t>(header, 12, source);
    store<uint32_t>(header, 16, destination);
    set_checksum(header, 10);
    return joined(header, payload);
}

Packet udp(Socket from, Socket to, const Packet& data, size_t option_words) {
    Packet datagram = joined(Packet(8), data);
    store<uint16_t>(datagram, 4, datagram.size());
    finish_transport(datagram, 17, from, to, 6);
    if (load<uint16_t>(datagram, 6) == 0) store<uint16_t>(datagram, 6, 0xffff);
    return ip(17, from.address, to.address, datagram, option_words);
}

Packet tcp(Socket from, Socket to, uint8_t flags) {
    Packet segment(23, 7);
    segment[12] = 0x50;
    segment[13] = flags;
    finish_transport(segment, 6, from, to, 16);
    return ip(6, from.address, to.address, segment);
}

Packet echo(uint8_t type, uint32_t from, uint32_t to, uint16_t id) {
    Packet message = {type, 0, 0, 0, 0, 0, 0, 1, 'p'};
    store<uint16_t>(message, 4, id);
    set_checksum(message, 2);
    return ip(1, from, to, message);
}

Packet error(uint8_t type, uint32_t from, uint32_t to, const Packet& about) {
    Packet message = joined({type, 4, 0, 0, 0, 0, 5, 0}, about);
    set_checksum(message, 2);
    return ip(1, from, to, message);
}

Packet cut(Packet packet, size_t size) {
    Packet header(packet.begin(), packet.begin() + 20);
    store<uint16_t>(header, 2, size);
    set_checksum(header, 10);
    std::ranges::copy(header, packet.begin());
    return {packet.begin(), packet.begin() + size};
}

Packet first_fragment(Packet whole, size_t size, uint16_t id) {
    store<uint16_t>(whole, 4, id);
    store<uint16_t>(whole, 6, 0x2000);
    return cut(std::move(whole), size);
}

Settings nat_settings(PortRange ports, uint32_t addresses) {
    const Pattern pool{shared, addresses, ports, {}};
    return {.rules = {{Rule::Action::map, pool, outwards, inwards}, {}},
            .boundary = Boundary(),
            .timeouts = {.tcp = {}}};
}

void PrintTo(const Result& result, std::ostream* out) {
    *out << "output " << result.output << ":" << std::hex;
    for (const int byte : result.packet) *out << " " << byte;
    *out << std::dec;
}

Result Box::send(state::Transaction& own, size_t input, const Packet& packet) {
    Result result;
    const state::Outcome outcome = own.run(store, now, nullptr, [&] {
        result = {};
        Packet bytes = packet;
        const std::optional<IpView> view = IpView::parse(bytes);
        if (!view) return;
        const bool is_error = view->protocol == IpView::icmp && !Flow::of(*view);
        const auto verdict = is_error ? rewriter->translate_error(own, input, *view, bytes)
                                      : rewriter->translate(own, input, *view, bytes);
        if (verdict) result = {verdict->output, std::move(bytes)};
    });
    EXPECT_EQ(outcome, state::Outcome::committed);
    return result;
}

uint16_t Box::port_for(Socket from, Socket to) {
    const Result result = send(inside, udp(from, to));
    return result.output == dropped ? 0 : load<uint16_t>(result.packet, 20);
}

void Box::sweep() {
    state::LocalUpkeep upkeep(store, transaction, now);
    for (size_t step = 0; step < state::partition_count; ++step) rewriter->expire(upkeep);
}

uint64_t Box::writes() {
    uint64_t total = 0;
    for (size_t index = 0; index < state::partition_count; ++index) {
        total += store.partition(index).version;
    }
    return total;
}

}  // namespace pawl::nat::test
