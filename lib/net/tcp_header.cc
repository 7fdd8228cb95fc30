#include "lib/net/tcp_header.hh"

#include <algorithm>

namespace pawl {
namespace {

enum Kind : uint8_t {
    end_of_options = 0,
    no_operation = 1,
    mss_kind = 2,
    window_scale_kind = 3,
    sack_permitted_kind = 4,
    sack_kind = 5,
    timestamps_kind = 8,
};

constexpr uint8_t known_flags = 0x1f;

Seq load_seq(Bytes bytes, size_t at) {
    return Seq(load<uint32_t>(bytes, at));
}

// An option of the wrong length is skipped, as Linux does.
void read_option(TcpHeader& header, uint8_t kind, Bytes value) {
    if (kind == mss_kind && value.size() == 2) {
        header.mss = load<uint16_t>(value, 0);
    } else if (kind == window_scale_kind && value.size() == 1) {
        header.window_scale = std::min(value[0], TcpHeader::max_window_scale);
    } else if (kind == sack_permitted_kind && value.empty()) {
        header.sack_permitted = true;
    } else if (kind == timestamps_kind && value.size() == 8) {
        header.timestamps = {load_seq(value, 0), load_seq(value, 4)};
    } else if (kind == sack_kind && value.size() % 8 == 0) {
        header.sack_count = 0;
        for (size_t at = 0; at < value.size(); at += 8) {  // Forty bytes hold at most four.
            header.sack_blocks[header.sack_count++] = {load_seq(value, at),
                                                       load_seq(value, at + 4)};
        }
    }
}

// Starts an option, padded in front so that it ends on a word. Returns the room for its value.
MutableBytes start_option(MutableBytes& out, Kind kind, size_t value_size) {
    const size_t padding = (4 - (2 + value_size) % 4) % 4;
    std::fill_n(out.begin(), padding, no_operation);
    out[padding] = kind;
    out[padding + 1] = static_cast<uint8_t>(2 + value_size);
    const MutableBytes value = out.subspan(padding + 2, value_size);
    out = out.subspan(padding + 2 + value_size);
    return value;
}

void store_pair(MutableBytes out, size_t at, Seq first, Seq second) {
    store<uint32_t>(out, at, first.value());
    store<uint32_t>(out, at + 4, second.value());
}

}  // namespace

void TcpHeader::add_sack(SeqRange block) {
    if (size() + (sack_count == 0 ? 12 : 8) <= max_size) sack_blocks[sack_count++] = block;
}

std::optional<size_t> TcpHeader::parse(Bytes bytes) {
    const auto wire_size = size_in(bytes);
    if (!wire_size) return std::nullopt;
    *this = {.source_port = load<uint16_t>(bytes, 0),
             .destination_port = load<uint16_t>(bytes, 2),
             .sequence = load_seq(bytes, 4),
             .acknowledgment = load_seq(bytes, 8),
             .flags = static_cast<uint8_t>(bytes[flags_at] & known_flags),
             .window = load<uint16_t>(bytes, 14)};

    Bytes options = bytes.subspan(min_size, *wire_size - min_size);
    while (!options.empty() && options[0] != end_of_options) {
        size_t length = 1;
        if (options[0] != no_operation) {
            length = options.size() < 2 ? 0 : options[1];
            if (length < 2 || length > options.size()) return std::nullopt;
            read_option(*this, options[0], options.subspan(2, length - 2));
        }
        options = options.subspan(length);
    }
    return wire_size;
}

size_t TcpHeader::size() const {
    return min_size + (mss ? 4 : 0) + (window_scale ? 4 : 0) + (sack_permitted ? 4 : 0) +
           (timestamps ? timestamps_size : 0) + (sack_count == 0 ? 0 : 4 + 8 * sack_count);
}

void TcpHeader::write(MutableBytes out) const {
    store<uint16_t>(out, 0, source_port);
    store<uint16_t>(out, 2, destination_port);
    store_pair(out, 4, sequence, acknowledgment);
    out[data_offset_at] = static_cast<uint8_t>(size() / 4 << 4);
    out[flags_at] = flags;
    store<uint16_t>(out, 14, window);
    store<uint32_t>(out, checksum_offset, 0);

    out = out.subspan(min_size);
    if (mss) store<uint16_t>(start_option(out, mss_kind, 2), 0, *mss);
    if (sack_permitted) start_option(out, sack_permitted_kind, 0);
    if (timestamps) {
        store_pair(start_option(out, timestamps_kind, 8), 0, timestamps->value, timestamps->echo);
    }
    if (window_scale) start_option(out, window_scale_kind, 1)[0] = *window_scale;
    if (sack_count != 0) {
        const MutableBytes value = start_option(out, sack_kind, size_t{8} * sack_count);
        for (size_t i = 0; i < sack_count; ++i) {
            store_pair(value, 8 * i, sack_blocks[i].start, sack_blocks[i].end);
        }
    }
}

}  // namespace pawl
