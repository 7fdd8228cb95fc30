#include "lib/trods/connection.hh"

// A connection's dealings with the web server.

namespace pawl::trods {
namespace {

constexpr Duration backend_patience = 100ms;
// A server that holds the rest of a head, or the body, back for an ACK gets one after this.
constexpr Duration head_patience = 2ms;
// A response that ends early so often, with no byte delivered in between, will always do so.
constexpr uint8_t max_attempts = 4;
// Of a connection that has moved here, and so has no web server to time it out.
constexpr Duration idle_patience = 75s;
// A small response with no validator is kept whole, as if it were all head.
constexpr size_t max_kept_body = 8 << 10;
constexpr uint64_t gathering_window = 64 << 10;
// Of bytes that cannot be sent yet. The kernel repeats any more.
constexpr size_t max_waiting = 256 << 10;

}  // namespace

void Connection::open_backend(Context& context) {
    close_backend();
    constexpr uint32_t far_apart = 0x9e3779b9;
    const Flow inward{flow_.remote, {context.settings.inside, flow_.local.port}};
    backend_.emplace(context.kernel, inward, terms_, context.next_backend_start += far_apart,
                     client_time_);
    backend_->send_syn();
    head_end_ = own_acked_ = 0;
    backend_at_ = context.now + backend_patience;
}

void Connection::close_backend() {
    if (backend_) backend_->reset();
    backend_.reset();
    backend_at_ = never;
}

// For the whole response, or for what the client lacks of one that has begun.
void Connection::ask(Context& context) {
    const std::string_view text = std::string_view(inbox_).substr(0, request_size_);
    if (!backend_ || backend_->has_ended() || response_) open_backend(context);
    if (!backend_) return;
    reader_.clear();
    gathered_ = {};
    head_end_ = own_acked_ = backend_->received();
    is_resumed_ = response_.has_value();
    awaits_sample_ = response_ && response_->sample.size > 0;
    if (response_) {
        const http::HeadReader asked = request();
        const auto head = http::RequestHead::parse(asked.text());
        if (!asked.complete() || !is_repeatable(head)) return reset(context);
        backend_->write(Slice::copy_of(as_bytes(request_for_rest(
            head, resume_offset(*response_), response_->first + response_->length))));
        sample_bytes_.clear();
    } else {
        backend_->write(Slice::copy_of(as_bytes(text)));
    }
    phase_ = Phase::asking;
    backend_at_ = context.now + backend_patience;
    tell_backend(false);
}

void Connection::receive_from_kernel(Context& context, const TcpHeader& header, Slice payload) {
    using Kind = Backend::Arrival::Kind;
    if (!backend_) return;
    const Backend::Arrival arrival = backend_->receive(header, payload.size());
    if (arrival.kind == Kind::opened) {
        stamps_.reset_kernel_times(backend_->kernel_time());
        return tell_backend(true);
    }
    if (arrival.kind == Kind::refused) context.keeper.note_refusal();
    if (arrival.kind == Kind::refused || arrival.kind == Kind::reset)
        return lose_backend(context, true);
    if (arrival.kind == Kind::nothing) return;

    if (payload.empty() && !header.has(TcpHeader::fin) &&
        arrival.position < static_cast<int64_t>(backend_->received())) {
        // It probes a closed window, or keeps the connection alive.
        if (is_established_) send(context, acked_ - 1);
        if (phase_ == Phase::asking) tell_backend(true);
    } else if (!payload.empty() && phase_ == Phase::asking) {
        // The tap may have lost our ACK.
        if (arrival.repeated > 0) tell_backend(true);
        payload.drop_front(arrival.repeated);
        gather(context, std::move(payload));
    } else if (!payload.empty() && (phase_ == Phase::reading || phase_ == Phase::closing)) {
        // Bytes that no request has asked for belong to no response.
        arrival.repeated < payload.size() ? lose_backend(context, true) : tell_backend(true);
    } else if (!payload.empty()) {
        pass_on(context, arrival.position, std::move(payload), arrival.repeated,
                header.has(TcpHeader::psh));
    }
    if (backend_ && arrival.ends) lose_backend(context, false);
    if (backend_ && backend_->queued() > 0) tell_backend(false);
}

void Connection::gather(Context& context, Slice bytes) {
    const size_t used = reader_.read(as_text(bytes.bytes()), max_response_head);
    head_end_ += used;
    bytes.drop_front(used);
    if (reader_.finished() && is_resumed_) {
        check_resumed(context);
        if (backend_ && !bytes.empty()) pass_on(context, head_end_, std::move(bytes), 0, true);
        // The head is not the client's to acknowledge.
        return tell_backend(true);
    }
    gathered_.append(std::move(bytes));
    if (reader_.finished()) begin_response(context);
    if (phase_ == Phase::asking) backend_at_ = std::min(backend_at_, context.now + head_patience);
}

// Does nothing while more of the body is wanted first.
void Connection::begin_response(Context& context) {
    if (!reader_.complete() || !backend_) return reset(context);
    const http::HeadReader request_text = request();
    const auto request_head = http::RequestHead::parse(request_text.text());
    std::optional<Response> response =
        describe(request_head, http::ResponseHead::parse(reader_.text()), context.objects);
    const bool is_kept_whole =
        response && !can_resume(*response) && response->length <= max_kept_body;
    const bool needs_sample = response && can_resume(*response) && !response->version.content;
    if (gathered_.size() <
        (is_kept_whole ? response->length : needs_sample && response->length > 0))
        return;

    std::string head(reader_.text());
    reader_.clear();
    own_at_ = response_at_;
    stamps_.advance(backend_->kernel_time());
    ByteQueue body = std::exchange(gathered_, {});
    if (!response) {
        shift_ = response_at_ + head.size() - head_end_;
        own_.append(as_bytes(head));
        body.move_to(own_, body.size());
        return become_transparent(context);
    }
    if (is_kept_whole) {
        head += as_text(body.front(response->length).bytes());
        head_end_ += std::exchange(response->length, 0);
    }
    const size_t present = std::min<uint64_t>(body.size(), response->length);
    response->head = std::move(head);
    response->sample = Sample::of(0, body.front(std::min(present, Sample::max_size)).bytes());
    const Response& kept = response_.emplace(std::move(*response));
    protect(context, request_head);
    shift_ = body_at() - head_end_;
    own_.append(as_bytes(kept.head));
    body.move_to(own_, present);
}

http::HeadReader Connection::request() const {
    http::HeadReader reader;
    reader.read(std::string_view(inbox_).substr(0, request_size_), max_request);
    return reader;
}

// In the object: the first byte that the client lacks, or the sample if that comes earlier.
uint64_t Connection::resume_offset(const Response& response) const {
    const uint64_t has = std::max({acked_, own_end(), body_at()}) - body_at();
    return response.first + (awaits_sample_ ? std::min(has, response.sample.offset) : has);
}

void Connection::check_resumed(Context& context) {
    if (!response_) return;
    const http::HeadReader asked = request();
    const std::optional<Response> found =
        reader_.complete() ? describe(http::RequestHead::parse(asked.text()),
                                      http::ResponseHead::parse(reader_.text()), context.objects)
                           : std::nullopt;
    reader_.clear();
    const Response& wanted = *response_;
    const uint64_t needed = resume_offset(wanted);
    if (!found || !found->version.matches(wanted.version) || found->first > needed ||
        found->first + found->length < wanted.first + wanted.length) {
        ++context.counters.objects_differed;
        return reset(context);
    }
    const bool is_whole = found->first == 0 && needed > 0;
    ++(is_whole ? context.counters.resumed_by_discarding : context.counters.resumed_by_range);
    shift_ = body_at() + (found->first - wanted.first) - head_end_;
    phase_ = Phase::sending;
}

// Returns whether the body has been vouched for. `position` is the client's.
bool Connection::check_sample(Context& context, int64_t position, Bytes bytes) {
    if (!awaits_sample_ || !response_) return true;
    const Sample& sample = response_->sample;
    const int64_t skip =
        static_cast<int64_t>(body_at() + sample.offset + sample_bytes_.size()) - position;
    if (skip < 0 || skip >= std::ssize(bytes)) return false;
    sample_bytes_ += as_text(bytes.subspan(skip)).substr(0, sample.size - sample_bytes_.size());
    if (sample_bytes_.size() < sample.size) return false;
    awaits_sample_ = false;
    if (Sample::of(0, as_bytes(std::exchange(sample_bytes_, {}))).hash == sample.hash) return true;
    ++context.counters.objects_differed;
    reset(context);
    return false;
}

void Connection::pass_on(Context& context, uint64_t kernel_position, Slice bytes, size_t repeated,
                         bool pushes) {
    int64_t position = kernel_position + shift_;
    const int64_t end = position + std::ssize(bytes.bytes());
    const bool is_for_client = end > static_cast<int64_t>(acked_);
    if (!check_sample(context, position, bytes.bytes()) || !is_for_client)
        return tell_backend(true);
    if (backend_) stamps_.advance(backend_->kernel_time());

    // What is in own_ goes out from there, and so does what must queue behind it.
    const auto from = static_cast<int64_t>(std::max({own_end(), acked_, body_at()}));
    if (repeated > 0 && position < from && phase_ != Phase::storing)
        send_own(context, acked_, std::min<uint64_t>(end, sent_));
    if (end <= from) return;
    const bool trims = position < from;
    if (trims) bytes.drop_front(from - std::exchange(position, from));
    if (response_) bytes.truncate(std::clamp<int64_t>(response_end() - position, 0, bytes.size()));
    if (bytes.empty()) return;
    const bool waits = phase_ == Phase::storing || sent_ < own_end() || must_leave_no_gap();
    if (waits && static_cast<uint64_t>(position) == own_end() && own_.size() < max_waiting) {
        own_.append(std::move(bytes));
    } else if (!waits) {
        take_sample(position, bytes.bytes());
        send(context, position, bytes.bytes(), pushes ? TcpHeader::psh : 0);
        hurry_acknowledgment(context);
    }
    // The kernel is waiting to hear of the bytes that the client had already.
    if (trims && repeated == 0) tell_backend(true);
}

// The record's sample follows the client, so that a survivor fetches little that is not needed.
void Connection::take_sample(uint64_t position, Bytes bytes) {
    if (!response_ || !is_protected_) return;
    if (next_sample_ && body_at() + next_sample_->offset + next_sample_->size > acked_) return;
    if (next_sample_) response_->sample = *next_sample_;
    next_sample_ = Sample::of(position - body_at(), bytes);
}

void Connection::lose_backend(Context& context, bool was_reset) {
    const uint64_t reached = backend_ ? backend_->received() + shift_ : 0;
    if (phase_ == Phase::transparent) {
        // Nobody would repeat what the client still lacks.
        if (was_reset && (!own_fin_at_ || std::max(acked_, own_end()) < *own_fin_at_))
            return reset(context);
        if (was_reset) phase_ = Phase::closing;
        own_fin_at_ = own_fin_at_.value_or(reached);
        return;
    }
    // Its kernel goes on repeating what it has sent before a FIN.
    const bool has_all = response_ && phase_ != Phase::asking &&
                         (was_reset ? std::max(acked_, own_end()) : reached) >= response_end();
    if (has_all && !was_reset) return;
    close_backend();
    if (has_all || phase_ == Phase::closing) return;
    if (phase_ == Phase::reading) return await_request(context, !was_reset);
    ++context.counters.server_failures;
    if (response_ && !is_protected_) return reset(context);
    backend_at_ = context.now + (attempts_ == 0 ? 0s : backend_patience);
}

// With no backend. Whether a web server that has closed is alive, and meant it, shows in a moment.
void Connection::await_request(const Context& context, bool server_has_closed) {
    backend_at_ = context.now + (server_has_closed ? backend_patience : idle_patience);
}

void Connection::watch_backend(Context& context) {
    if (backend_ && backend_->is_waiting())
        backend_at_ = std::min(backend_at_, context.now + backend_patience);
    if (context.now < backend_at_) return;
    backend_at_ = context.now + backend_patience;
    if (backend_) {
        const bool holds_head =
            phase_ == Phase::asking &&
            std::exchange(own_acked_, backend_->received()) < backend_->received();
        if (!holds_head && !backend_->is_waiting()) backend_at_ = never;
        if (!backend_->is_open()) return backend_->send_syn();
        backend_->rewind();
        return tell_backend(holds_head);
    }
    // While it is down, the balancer is about to give the connection to another server.
    if (!context.keeper.is_server_up() || phase_ == Phase::storing) return;
    backend_at_ = never;
    if (phase_ == Phase::reading) {
        phase_ = Phase::closing;
        own_fin_at_ = response_at_;
    } else if (is_in_exchange() && ++attempts_ > max_attempts) {
        reset(context);
    } else if (is_in_exchange()) {
        ask(context);
    }
}

void Connection::tell_backend(bool even_if_empty, const TcpHeader* header) {
    if (!backend_ || !is_established_) return;
    Backend::Hearing hearing;
    const auto in_backend = [&](uint64_t position) {
        return std::max<int64_t>(position - shift_, 0);
    };
    if (phase_ == Phase::reading || phase_ == Phase::asking || phase_ == Phase::closing) {
        hearing.acked = phase_ == Phase::asking ? own_acked_ : backend_->received();
        hearing.edge = hearing.acked + std::max<uint64_t>(client_window_, gathering_window);
    } else {
        // A head counts as acknowledged only as a whole.
        const bool has_head = is_resumed_ || acked_ >= body_at();
        const uint64_t acked = is_resumed_ ? std::max(acked_, own_end()) : acked_;
        hearing.acked = std::max<uint64_t>(own_acked_, has_head ? in_backend(acked) : 0);
        hearing.edge = std::max<uint64_t>(in_backend(acked_ + client_window_),
                                          awaits_sample_ ? hearing.acked + gathering_window : 0);
        hearing.header = header;
        hearing.zero = server_zero_ + shift_;
    }
    if (header != nullptr && header->timestamps && !is_resumed_)
        hearing.echo = stamps_.kernel_time_of(header->timestamps->echo);
    backend_->tell(hearing, client_time_, even_if_empty);
}

}  // namespace pawl::trods
