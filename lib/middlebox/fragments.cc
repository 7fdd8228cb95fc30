#include "lib/middlebox/fragments.hh"

#include "lib/middlebox/deadline.hh"
#include "lib/net/tcp_header.hh"

namespace pawl::middlebox {
namespace {

using state::Transaction;

// A first fragment must show all that a verdict rests on (RFC 1858 3, RFC 7112 5).
bool is_tiny(const IpView& ip) {
    return ip.transport.size() < (ip.protocol == IpView::tcp ? TcpHeader::min_size : 8);
}

bool is_well_formed(const IpView& ip) {
    const size_t size = ip.fragment_size();
    return size != 0 && (!ip.more_fragments || size % 8 == 0) &&
           ip.fragment_offset + size <= UINT16_MAX && ip.packet.size() <= UINT16_MAX &&
           (ip.fragment_offset != 0 || !is_tiny(ip));
}

}  // namespace

void FragmentLedger::name_tables(const std::string& name, const FragmentLimits& limits) {
    datagrams_ = {name, limits.datagrams};
    pieces_ = {name + ".held", limits.held_bytes / sizeof(Piece)};
    timeout_ = limits.timeout;
}

std::optional<FragmentLedger::Arrival> FragmentLedger::admit(Transaction& transaction,
                                                             const IpView& ip, uint8_t side) {
    const auto refuse = [&](std::atomic<uint64_t>& counter) {
        transaction.tally(counter);
        return std::nullopt;
    };
    if (!is_well_formed(ip)) return refuse(counters_.invalid);
    // IPv6 fragments of one datagram need not name the same next header (RFC 8200 4.5).
    const uint8_t protocol = ip.version == 4 ? ip.protocol : 0;
    Arrival arrival{.key = {ip.source, ip.destination, ip.fragment_id, ip.version, protocol, side},
                    .begin = ip.fragment_offset,
                    .end = static_cast<uint32_t>(ip.fragment_offset + ip.fragment_size()),
                    .is_last = !ip.more_fragments};
    std::optional<Datagram> known = transaction.get(datagrams_, arrival.key);
    if (known && has_expired(known->deadline, transaction.seconds())) {
        expire(transaction, arrival.key, *std::exchange(known, std::nullopt));
    }
    if (!known && !transaction.has_room(datagrams_)) return refuse(counters_.overflows);

    const bool is_first = arrival.begin == 0;
    const bool is_decided = known && known->status != Status::waiting;
    const bool overlaps =
        is_decided ? (is_first ? arrival.end != known->boundary : arrival.begin < known->boundary)
                   : known && is_first && arrival.end > known->boundary;
    if (overlaps) {  // The rest of the datagram goes too (RFC 5722 4).
        erase_held(transaction, arrival.key, *known);
        known->status = Status::denied;
        transaction.put(datagrams_, arrival.key, *known);
        return refuse(counters_.invalid);
    }
    arrival.is_known = known.has_value();
    // A first fragment that comes again may be another datagram's, so it is judged afresh.
    if (known && !(is_first && is_decided)) {
        arrival.datagram = *known;
    } else {
        arrival.datagram.deadline = renewed_deadline(0, transaction.seconds(), timeout_);
        arrival.datagram.boundary = UINT16_MAX;
    }
    if (is_first) arrival.datagram.boundary = arrival.end;
    return arrival;
}

void FragmentLedger::hold(Transaction& transaction, Arrival& arrival, Bytes packet) {
    Datagram& datagram = arrival.datagram;
    constexpr size_t piece_size = sizeof(Piece::bytes);
    const size_t pieces = (packet.size() + piece_size - 1) / piece_size;
    if (datagram.held_pieces + pieces > UINT8_MAX || !transaction.has_room(pieces_, pieces)) {
        return transaction.tally(counters_.overflows);
    }
    Key key = arrival.key;
    for_each_piece(packet, piece_size, [&](Bytes bytes) {
        Piece piece{.packet_size = static_cast<uint16_t>(packet.size())};
        copy_bytes(bytes, piece.bytes.data());
        key.piece = datagram.held_pieces++;
        transaction.put(pieces_, key, piece);
    });
    ++datagram.held_fragments;
    datagram.boundary = std::min<uint32_t>(datagram.boundary, arrival.begin);
    transaction.tally(counters_.held);
    record(transaction, arrival);
}

void FragmentLedger::record(Transaction& transaction, Arrival& arrival) {
    Datagram& datagram = arrival.datagram;
    datagram.covered += arrival.end - arrival.begin;
    datagram.covered_squares += arrival.end * arrival.end - arrival.begin * arrival.begin;
    if (arrival.is_last) datagram.size = arrival.end;
    const uint32_t size = datagram.size;
    if (datagram.status != Status::waiting && datagram.covered == size &&
        datagram.covered_squares == size * size) {
        return transaction.erase(datagrams_, arrival.key);
    }
    // Denied datagrams leave half the table to the others. Unrecorded, their fragments just expire.
    if (datagram.status == Status::denied && !arrival.is_known &&
        !transaction.has_room(datagrams_, datagrams_.capacity() / 2 + 1)) {
        return;
    }
    transaction.put(datagrams_, arrival.key, datagram);
}

size_t FragmentLedger::held_size(Transaction& transaction, Key key, size_t piece) const {
    key.piece = piece;
    return transaction.get(pieces_, key).value().packet_size;
}

size_t FragmentLedger::copy_held(Transaction& transaction, Key key, size_t piece,
                                 MutableBytes out) const {
    for_each_piece(out, sizeof(Piece::bytes), [&](MutableBytes part) {
        key.piece = piece++;
        const Piece held = transaction.get(pieces_, key).value();
        std::copy_n(held.bytes.begin(), part.size(), part.begin());
    });
    return piece;
}

void FragmentLedger::erase_held(Transaction& transaction, Key key, Datagram& datagram) const {
    for (key.piece = 0; key.piece < datagram.held_pieces; ++key.piece) {
        transaction.erase(pieces_, key);
    }
    datagram.held_pieces = 0;
    datagram.held_fragments = 0;
}

void FragmentLedger::expire(Transaction& transaction, const Key& key, Datagram datagram) {
    for (size_t done = 0; done < datagram.held_fragments; ++done) {
        transaction.tally(counters_.expired);
    }
    erase_held(transaction, key, datagram);
    transaction.erase(datagrams_, key);
}

void FragmentLedger::sweep(state::Upkeep& upkeep) {
    const uint32_t now = upkeep.seconds();
    sweeper_.step(
        upkeep, datagrams_,
        [&](const Key&, const Datagram& datagram) { return has_expired(datagram.deadline, now); },
        [&](Transaction& transaction, const Key& key, const Datagram& datagram) {
            expire(transaction, key, datagram);
        });
}

}  // namespace pawl::middlebox
