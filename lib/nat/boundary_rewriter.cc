#include "lib/nat/boundary_rewriter.hh"

#include "lib/net/checksum.hh"

namespace pawl::nat {
namespace {

constexpr uint32_t reassembly_timeout = 30;  // Linux's.
constexpr int id_attempts = 4;
constexpr uint16_t id_stride = 0x9e37;  // Far from the identifiers that the hosts will use next.

// RFC 5508 REQ-3.
bool is_intact_error(const IpView& error) {
    const Bytes quote = error.transport.subspan(IcmpHeader::size);
    return Checksum().add(error.transport).finish() == 0 &&
           Checksum().add(quote.first((quote[0] & 0xf) * size_t{4})).finish() == 0;
}

}  // namespace

BoundaryRewriter::BoundaryRewriter(const std::string& name, const Settings& settings,
                                   const Boundary& boundary)
    : Rewriter(name, settings),
      outside_input_(boundary.outside_input),
      admits_strangers_(boundary.admits_strangers),
      to_outside_(settings.inside_rule().output),
      to_inside_(settings.inside_rule().reply_output),
      ports_(name, settings, boundary),
      claims_(name + ".claims", size_t{UINT16_MAX} + 1) {}

bool BoundaryRewriter::is_plausible(const Flow& flow, bool from_outside) const {
    return IpAddress::v4(flow.source.address).is_unicast() &&
           IpAddress::v4(flow.destination.address).is_unicast() &&
           !ports_.has_address(flow.source.address) &&
           (!from_outside || ports_.has_address(flow.destination.address));
}

// Who gets a new flow that is addressed to a public port.
std::optional<Socket> BoundaryRewriter::receiver_of(state::Transaction& transaction,
                                                    const Flow& flow, bool from_outside) const {
    const Port port{flow.destination, flow.protocol};
    const bool is_filtered = from_outside && !admits_strangers_ && !ports_.is_forwarded(port);
    if (is_filtered || flow.protocol == IpView::icmp) return std::nullopt;
    return ports_.inside_of(transaction, port);
}

std::optional<Socket> BoundaryRewriter::public_source(state::Transaction& transaction,
                                                      const Flow& flow) {
    const Port inner{flow.source, flow.protocol};
    if (const auto mapped = ports_.outside_of(transaction, inner)) return mapped;
    if (!ports_.has_room(transaction)) return refuse(transaction, drops().table_full);
    if (const auto free = ports_.find_free(transaction, inner)) return free;
    return refuse(transaction, drops().no_port);
}

std::optional<Half> BoundaryRewriter::begin(state::Transaction& transaction, size_t input,
                                            const Flow& flow, uint8_t tcp_flags) {
    const bool from_outside = input == outside_input_;
    if (!is_plausible(flow, from_outside)) return refuse(transaction, drops().invalid);
    if (flow.protocol == IpView::tcp && !middlebox::TcpTracker::is_opening(tcp_flags)) {
        return refuse(transaction, drops().unmapped);
    }
    const bool inwards = ports_.has_address(flow.destination.address);
    const auto receiver = inwards ? receiver_of(transaction, flow, from_outside) : flow.destination;
    if (!receiver) return refuse(transaction, drops().unmapped);
    if (!sessions().has_room(transaction)) return refuse(transaction, drops().table_full);
    const auto sender = from_outside ? flow.source : public_source(transaction, flow);
    if (!sender) return std::nullopt;
    // Two forwards to one server, say, can make two flows alike.
    if (sessions().get(transaction, {*receiver, *sender, flow.protocol})) {
        return refuse(transaction, drops().no_port);
    }

    if (!from_outside) ports_.hold(transaction, {*sender, flow.protocol}, flow.source);
    if (inwards) ports_.hold(transaction, {flow.destination, flow.protocol}, *receiver);
    return Half{.source = *sender,
                .destination = *receiver,
                .output = inwards ? to_inside_ : to_outside_,
                .twin_output = from_outside ? to_outside_ : to_inside_};
}

void BoundaryRewriter::release(state::Transaction& transaction, const Flow& flow,
                               const Half& half) {
    if (!comes_from_outside(half)) ports_.release(transaction, {half.source, flow.protocol});
    if (!goes_outside(half)) ports_.release(transaction, {flow.destination, flow.protocol});
}

// An error from any router inside speaks for the public address (RFC 5508 REQ-5).
std::optional<uint32_t> BoundaryRewriter::error_source(size_t input, const IpView& error,
                                                       const Flow& flow, const Half& half) const {
    if (!Icmp::is_routed_error(error.transport[0]) ||
        error.destination.to_v4() != flow.destination.address || !is_intact_error(error)) {
        return std::nullopt;
    }
    return input == outside_input_ ? error.source.to_v4() : half.source.address;
}

// Behind one address, two hosts' fragments with one identifier would be reassembled into one
// datagram (RFC 7857 10). So the second gets another.
uint16_t BoundaryRewriter::fragment_id(state::Transaction& transaction, const IpView& ip,
                                       const Half& half) {
    const auto own_id = static_cast<uint16_t>(ip.fragment_id);
    if (comes_from_outside(half)) return own_id;
    const Claim mine{ip.source.to_v4(), own_id, transaction.seconds() + reassembly_timeout};
    const Flow path{{half.source.address}, {half.destination.address}, ip.protocol};
    const auto offset = static_cast<uint16_t>(fast_hash(state::bytes_of(path), 0));
    uint16_t id = own_id;
    for (int attempt = 1; attempt < id_attempts; ++attempt, id += id_stride) {
        const std::optional<Claim> other = transaction.get(claims_, id + offset);
        if (!other || middlebox::has_expired(other->deadline, transaction.seconds()) ||
            (other->host == mine.host && other->own_id == own_id)) {
            break;
        }
    }
    transaction.put(claims_, id + offset, mine);
    return id;
}

}  // namespace pawl::nat
