#include "lib/tcp/handshake.hh"
#include "lib/tcp/send_cut.hh"
#include "lib/trods/connection.hh"
#include "lib/trods/probe.hh"

// A connection's dealings with the client.

namespace pawl::trods {
namespace {

// It never closes, since little is acknowledged while it is only here.
constexpr uint16_t own_window = UINT16_MAX;
constexpr int64_t max_lag = 16 << 20;
constexpr Duration first_repeat = 300ms;
constexpr uint8_t max_backoff = 7;
constexpr unsigned initial_window = 10;  // RFC 6928

}  // namespace

void Connection::receive(Context& context, const TcpHeader& header, Slice payload) {
    const int64_t position = position_of(header.sequence, client_zero_, received_);
    const auto received = static_cast<int64_t>(received_);
    const bool is_in_window =
        position >= static_cast<int64_t>(announced_) && position <= received + UINT16_MAX;
    if (header.has(TcpHeader::rst)) {
        // RFC 5961 3.2, where the client may answer an ACK that lags behind what it has sent.
        if (position == received || position == static_cast<int64_t>(announced_))
            return end(context);
        owes_ack_ |= is_in_window;
        return;
    }
    if (header.has(TcpHeader::syn)) {
        if (!is_established_) return send_syn_ack(context, header.window_scale.has_value());
        owes_ack_ = true;
        return;
    }
    // What it acknowledges may be another server's response.
    if (header.acknowledgment != server_zero_ + acked_ && is_in_doubt(context)) return;
    const auto before = std::tuple(acked_, client_window_, is_established_);
    if (position < received - max_lag || position > received + UINT16_MAX ||
        !take_acknowledgment(header)) {
        owes_ack_ |= is_established_ && header.has(TcpHeader::ack);
        return;
    }
    heard_at_ = context.now;
    if (acked_ > std::get<0>(before)) {
        repeats_ = attempts_ = 0;
        repeat_at_ = never;
    }
    const bool is_empty = payload.empty() && !header.has(TcpHeader::fin);
    // A repeat of what is being withheld needs no answer.
    owes_ack_ |= position < static_cast<int64_t>(announced_);
    if (!is_empty) take_payload(position, std::move(payload), header.has(TcpHeader::fin));
    if (!is_empty && reassembly_.has_gap()) owes_ack_ = true;

    const bool has_changed = before != std::tuple(acked_, client_window_, is_established_);
    // The next request carries it to the kernel, where one has come.
    const bool ends_exchange = phase_ == Phase::sending && acked_ >= response_end();
    if (ends_exchange && (response_->closes || (inbox_.size() > request_size_ && !is_resumed_)))
        return;
    tell_backend(has_changed || (is_empty && phase_ != Phase::closing), &header);
}

bool Connection::take_acknowledgment(const TcpHeader& header) {
    const auto known = static_cast<int64_t>(acked_);
    const int64_t acked = position_of(header.acknowledgment, server_zero_, acked_);
    // What the last server sent may be further ahead than this one has got.
    const uint64_t most =
        is_recovered_ && response_ && response_at_ == 0 ? response_end() + response_->closes : 0;
    if (!header.has(TcpHeader::ack) || acked > static_cast<int64_t>(std::max(sent_, most)) ||
        acked < (is_established_ ? known - max_lag : 0)) {
        return false;
    }
    is_established_ = true;
    if (header.timestamps) {
        client_time_ = std::max(client_time_, header.timestamps->value);
        stamps_.kernel_time_of(header.timestamps->echo);
    }
    if (acked < known) return true;
    acked_ = acked;
    sent_ = std::max(sent_, acked_);
    client_window_ = uint32_t{header.window} << terms_.scale;
    const size_t delivered = std::min<uint64_t>(own_.size(), acked_ - std::min(acked_, own_at_));
    own_.drop_front(delivered);
    own_at_ += delivered;
    return true;
}

void Connection::take_payload(int64_t position, Slice payload, bool fin) {
    if (has_fin_ || position + static_cast<int64_t>(payload.size()) < 0) return;
    if (position < 0) payload.drop_front(-std::exchange(position, 0));
    const uint64_t edge = std::max(received_, settled_ + own_window);
    const uint64_t room = edge - std::min<uint64_t>(edge, position);
    if (fin && payload.size() <= room) fin_at_ = position + payload.size();
    payload.truncate(std::min<uint64_t>(payload.size(), room));

    std::vector<Slice> parts;
    reassembly_.add(position, std::move(payload), received_, parts);
    for (Slice& part : parts) {
        received_ += part.size();
        ++pieces_;
        if (phase_ == Phase::transparent && backend_) backend_->write(part);
        if (phase_ < Phase::transparent) inbox_ += as_text(part.bytes());
    }
    if (fin_at_ != received_) return;
    ++received_;
    has_fin_ = true;
    if (phase_ == Phase::transparent && backend_) backend_->finish();
}

void Connection::send_syn_ack(Context& context, bool is_scaled) {
    TcpHeader header{flow_.local.port,
                     flow_.remote.port,
                     server_start_,
                     client_zero_,
                     TcpHeader::syn | TcpHeader::ack,
                     own_window};
    header.mss = tcp::mss_in(context.settings.mtu, flow_);
    if (is_scaled) header.window_scale = 0;
    header.sack_permitted = terms_.sack;
    if (terms_.timestamps) header.timestamps = {stamps_.current(), client_time_};
    context.wire.send(flow_, header, {});
}

void Connection::send(Context& context, uint64_t position, Bytes payload, uint8_t flags) {
    announced_ = settled_;
    owes_ack_ = false;
    TcpHeader header{flow_.local.port,
                     flow_.remote.port,
                     server_zero_ + position,
                     client_zero_ + announced_,
                     static_cast<uint8_t>(TcpHeader::ack | flags),
                     own_window};
    if (terms_.timestamps) header.timestamps = {stamps_.current(), client_time_};
    if (own_fin_at_ == position + payload.size() && !payload.empty())
        header.flags |= TcpHeader::fin;
    if (header.has(TcpHeader::fin) || !payload.empty()) {
        sent_ = std::max(sent_, position + payload.size() + header.has(TcpHeader::fin));
        // As if it were lost: it could land in the middle of another server's response.
        if (is_in_doubt(context)) return;
    }
    tcp::send_cut(context.wire, flow_, header, payload, segment_size(), true);
}

uint16_t Connection::segment_size() const {
    return std::min(terms_.mss, path_mss_) - (terms_.mss - terms_.payload_size());
}

void Connection::send_own(Context& context, uint64_t from, uint64_t to) {
    from = std::max(from, own_at_);
    to = std::min({to, own_end(), acked_ + std::max<uint32_t>(client_window_, repeats_ > 0)});
    if (must_leave_no_gap()) to = std::min(to, response_at_ + segment_size());
    if (from >= to) return;
    if (must_leave_no_gap()) from = own_at_;
    Slice bytes = Slice::allocate(to - from);
    own_.copy_out(from - own_at_, bytes.writable());
    send(context, from, bytes.bytes(), TcpHeader::psh);
}

void Connection::repeat_own(Context& context) {
    send_own(context, acked_, acked_ + initial_window * terms_.payload_size());
    if (own_fin_at_ == acked_) send(context, acked_, {}, TcpHeader::fin);
}

void Connection::flush(Context& context) {
    if (!is_established_) return;
    const uint64_t before = sent_;
    const bool may_send = phase_ != Phase::storing && (phase_ != Phase::asking || response_);
    if (may_send) {
        if (context.now >= repeat_at_) {
            repeats_ = std::min<uint8_t>(repeats_ + 1, max_backoff);
            repeat_at_ = never;
            repeat_own(context);
        }
        send_own(context, sent_, UINT64_MAX);
        if (own_fin_at_ == sent_ && (sent_ == acked_ || !must_leave_no_gap()))
            send(context, sent_, {}, TcpHeader::fin);
        if (!own_.empty() || (own_fin_at_ && acked_ <= *own_fin_at_ && sent_ > *own_fin_at_)) {
            repeat_at_ = std::min(repeat_at_, context.now + first_repeat * (1 << repeats_));
        }
    }
    if (sent_ > before) hurry_acknowledgment(context);
    if (owes_ack_ || settled_ > announced_) send(context, sent_);
}

// The next request waits for this response's ACK, which the client would delay. It answers an old
// number at once.
void Connection::hurry_acknowledgment(Context& context) {
    if (phase_ != Phase::sending || sent_ != response_end() || inbox_.size() == request_size_)
        return;
    send_probe(context.wire, flow_, server_zero_ + acked_, client_zero_ + announced_,
               terms_.timestamps
                   ? std::optional(TcpHeader::Timestamps{stamps_.current(), client_time_})
                   : std::nullopt);
}

void Connection::reset(Context& context) {
    // The client takes it only at its very next number.
    send(context, acked_, {}, TcpHeader::rst);
    if (sent_ > acked_) send(context, sent_, {}, TcpHeader::rst);
    end(context);
}

void Connection::lower_path_mtu(Seq quoted, uint16_t mtu) {
    if (quoted.within(server_zero_ + acked_, server_zero_ + sent_)) {
        path_mss_ = std::min(path_mss_, tcp::mss_on_path(mtu, flow_));
    }
}

}  // namespace pawl::trods
