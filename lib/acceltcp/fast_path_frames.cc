#include "lib/acceltcp/fast_path.hh"
#include "lib/net/checksum_change.hh"

// What the fast path does to frames. bpf/acceltcp.bpf.c does the same.

namespace pawl::acceltcp {
namespace {

// Returns the change to the pseudo-header.
ChecksumChange readdress(MutableBytes ip, bool v4, const pawl_leg& to) {
    const size_t size = v4 ? 4 : 16;
    const Bytes flow(to.flow);
    const MutableBytes addresses =
        ip.subspan(v4 ? Ipv4Header::source_at : Ipv6Header::source_at, 2 * size);
    ChecksumChange pseudo;
    pseudo.replace(addresses.first(size), flow.subspan(16 - size, size));
    pseudo.replace(addresses.last(size), flow.subspan(32 - size, size));
    if (!v4) {
        ip[Ipv6Header::hop_limit_at] = PAWL_HOP_LIMIT;
        return pseudo;
    }
    ChecksumChange header = pseudo;
    header.replace(ip.subspan(Ipv4Header::ttl_at, 2),
                   std::array<uint8_t, 2>{PAWL_HOP_LIMIT, IpView::tcp});
    header.apply(ip, Ipv4Header::checksum_offset);
    return pseudo;
}

}  // namespace

bool FastPath::forward(const ParsedFrame& parsed, Frame& frame, pawl_rule& rule,
                       unsigned side) const {
    const bool v4 = parsed.ip.version == 4;
    const bool is_partial = frame.offload.checksum == Offload::Checksum::partial;
    const size_t ip_size = parsed.transport.data() - parsed.network.data();
    const size_t header_size = parsed.transport.size() - parsed.payload.size();
    const bool is_large = frame.offload.segmentation != Offload::Segmentation::none;
    if (ip_size != (v4 ? Ipv4Header::size : Ipv6Header::size) ||
        ((is_partial || is_large) && !settings_.interface.offload)) {
        return false;
    }
    std::array<uint32_t, PAWL_HEADER_WORDS> words{};
    std::memcpy(words.data(), parsed.transport.data(), header_size);
    pawl_leg& from = rule.legs[side];
    pawl_leg& to = rule.legs[1 - side];
    const pawl_segment segment =
        pawl_place(&from.stream, &to.stream, words.data(), parsed.payload.size());
    if (pawl_is_ordinary(&rule, words.data(), header_size / 4) == 0 ||
        pawl_fits(&from.stream, &to.stream, &segment) == 0) {
        return false;
    }
    pawl_follow(&from.stream, &to.stream, &segment);
    pawl_translate(&rule, &from, &to, words.data(), header_size / 4);

    if (frame.data.is_shared()) frame.data = Slice::copy_of(frame.data.bytes());
    const MutableBytes bytes = frame.data.writable();
    copy_bytes(settings_.interface.mac, copy_bytes(to.next_hop, bytes.data()));
    const MutableBytes header = bytes.subspan(EthernetHeader::size + ip_size, header_size);
    ChecksumChange change = readdress(bytes.subspan(EthernetHeader::size), v4, to);
    const ChecksumChange pseudo = change;
    change.replace(header, {reinterpret_cast<const uint8_t*>(words.data()), header_size});
    is_partial ? pseudo.apply_to_partial_sum(header, TcpHeader::checksum_offset)
               : change.apply(header, TcpHeader::checksum_offset);
    return true;
}

// The answer goes back the way that the SYN came, so that a flood needs no neighbours either.
bool FastPath::answer_syn(const ParsedFrame& parsed, Frame& frame, bool host_is_busy) const {
    const Flow flow = parsed.flow();
    const InterfaceConfig& interface = settings_.interface;
    const auto listener =
        std::ranges::find(handshakes_.listeners, flow.local.port, &Handshakes::Listener::port);
    const auto network = interface.network_for(flow.local.address);
    if (listener == handshakes_.listeners.end() ||
        (parsed.tcp.flags & ~TcpHeader::psh) != TcpHeader::syn || !network ||
        network->address.address != flow.local.address || !is_unicast(parsed.ethernet.source)) {
        return false;
    }
    const bool suits = parsed.tcp.timestamps && settings_.tcp.timestamps && !listener->host_first;
    if (!suits && !host_is_busy) return false;
    frame = tcp_frame(parsed.ethernet.source, interface.mac, flow,
                      make_cookie(settings_.tcp, handshakes_.key, flow, parsed.tcp));
    return true;
}

}  // namespace pawl::acceltcp
