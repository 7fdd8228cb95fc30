#include "lib/trods/backend.hh"

#include "lib/acceltcp/translation.hh"

namespace pawl::trods {

Backend::Backend(SegmentSink& kernel, const Flow& flow, const Terms& terms, Seq start,
                 Seq client_time)
    : kernel_(&kernel), flow_(flow), terms_(terms), start_(start), client_time_(client_time) {}

void Backend::send_syn() const {
    TcpHeader syn{flow_.local.port, flow_.remote.port, start_};
    syn.flags = TcpHeader::syn;
    syn.window = UINT16_MAX;
    syn.mss = terms_.mss;
    syn.window_scale = terms_.scale;
    syn.sack_permitted = terms_.sack;
    if (terms_.timestamps) syn.timestamps = {client_time_, Seq()};
    kernel_->send(flow_, syn, {});
}

Backend::Arrival Backend::receive(const TcpHeader& header, size_t length) {
    using Kind = Arrival::Kind;
    const bool answers_syn = header.has(TcpHeader::ack) && header.acknowledgment == start_ + 1;
    if (!is_open_ && header.has(TcpHeader::rst))
        return {answers_syn ? Kind::refused : Kind::nothing};
    if (!is_open_ && (!header.has(TcpHeader::syn) || !answers_syn)) {
        // The kernel still has an earlier connection of this flow.
        kernel_->send_reset(flow_, header.acknowledgment);
        send_syn();
        return {};
    }
    if (header.timestamps) kernel_time_ = header.timestamps->value;
    if (header.has(TcpHeader::syn)) {
        // A second one means that it had no room for the connection.
        courier_.rewind();
        if (!std::exchange(is_open_, true)) courier_.acknowledge(0, header.window);
        kernel_zero_ = header.sequence + 1;
        kernel_scale_ = header.window_scale.value_or(0);
        if (!header.window_scale) terms_.scale = 0;
        return {Kind::opened};
    }
    if (header.has(TcpHeader::rst)) return {Kind::reset};

    courier_.acknowledge(position_of(header.acknowledgment, start_ + 1, courier_.acked()),
                         uint32_t{header.window} << kernel_scale_);
    const int64_t position = position_of(header.sequence, kernel_zero_, received_);
    const auto before = static_cast<int64_t>(received_);
    // The tap has lost the one before it, which the kernel will send again.
    if (position > before || (position < 0 && length > 0)) return {};
    const int64_t end = position + static_cast<int64_t>(length);
    received_ = std::max(before, end);
    const bool ends = header.has(TcpHeader::fin) && !std::exchange(has_ended_, true);
    return {Kind::segment, position, std::min<size_t>(before - position, length), ends};
}

// Its FIN is never acknowledged: the connection ends with a RST, and so leaves no TIME_WAIT.
void Backend::tell(const Hearing& hearing, Seq client_time, bool even_if_empty) {
    if (!is_open_) return;
    pawl_stream server{};
    server.sequence_shift = hearing.zero - kernel_zero_;
    server.own_scale = terms_.scale;
    TcpHeader header{flow_.local.port, flow_.remote.port};
    // A kernel ignores an ACK of more than it has sent.
    if (hearing.header != nullptr && terms_.sack && hearing.acked <= received_) {
        header = acceltcp::translate(*hearing.header, {}, server, flow_);
    }
    const uint64_t acked = std::min(hearing.acked, received_);
    header.acknowledgment = kernel_zero_ + acked;
    header.window = pawl_window_for(
        &server, std::min<uint64_t>(hearing.edge - std::min(hearing.edge, acked), 1 << 30));
    client_time_ = std::max(client_time_, client_time);
    header.timestamps.reset();
    if (terms_.timestamps) header.timestamps = {client_time_, hearing.echo.value_or(kernel_time_)};

    while (const auto piece = courier_.next_piece()) {
        header.sequence = start_ + 1 + piece->position;
        header.flags = TcpHeader::ack | TcpHeader::psh | (piece->fin ? TcpHeader::fin : 0);
        kernel_->send(flow_, header, Payload::of(piece->data.bytes(), terms_.payload_size()));
        even_if_empty = false;
    }
    if (!even_if_empty) return;
    header.sequence = start_ + 1 + courier_.sent();
    header.flags = TcpHeader::ack;
    kernel_->send(flow_, header, {});
}

void Backend::reset() const {
    courier_.each_reset_position(
        [&](uint64_t position) { kernel_->send_reset(flow_, start_ + 1 + position); });
}

}  // namespace pawl::trods
