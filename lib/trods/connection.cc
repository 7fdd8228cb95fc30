#include "lib/trods/connection.hh"

#include "lib/tcp/handshake.hh"

// A connection's exchanges, and how each is protected.

namespace pawl::trods {
namespace {

// A client that closes, or sends the rest of its request, within this needs no record for it.
constexpr Duration record_delay = 2ms;
constexpr Duration lease_retry = 10ms;
// By now a client's retransmissions come too seldom to wait for.
constexpr Duration long_download = 500ms;
constexpr Duration enrol_interval = 250ms;
// Before the client gives up repeating its request, which Windows does after five times.
constexpr Duration max_withholding = 8s;
constexpr Duration refresh_interval = 30s;
constexpr Duration huge_refresh_interval = 1s;

constexpr Duration handshake_patience = 20s;
constexpr Duration closing_patience = 30s;
// Longer than the kernel waits between two probes of a closed window.
constexpr Duration silence_patience = 5min;
constexpr Duration transparent_patience = 1h;

}  // namespace

Connection::Connection(Context& context, const Flow& flow, const TcpHeader& syn)
    : flow_(flow),
      terms_{std::clamp(syn.mss.value_or(tcp::default_mss), tcp::min_mss,
                        tcp::mss_in(context.settings.mtu, flow)),
             syn.window_scale.value_or(0), syn.sack_permitted, syn.timestamps.has_value()},
      server_start_(context.numbers.server_start(flow, syn.sequence, terms_, context.wall)),
      client_zero_(syn.sequence + 1),
      server_zero_(server_start_ + 1),
      opened_at_(context.now),
      heard_at_(context.now),
      client_time_(syn.timestamps.value_or(TcpHeader::Timestamps()).value) {
    send_syn_ack(context, syn.window_scale.has_value());
    // Now, so that the kernel's handshake times the client's path.
    open_backend(context);
}

Connection::Connection(Context& context, Record record, const TcpHeader& answer)
    : flow_(record.flow),
      terms_(record.terms),
      server_start_(record.server_start),
      client_zero_(record.request_start),
      server_zero_(record.response_start),
      is_established_(true),
      is_recovered_(true),
      opened_at_(context.now),
      heard_at_(context.now),
      received_(record.request.size()),
      inbox_(std::move(record.request)),
      acked_(record.place_of(answer.acknowledgment).value_or(0)),
      sent_(acked_),
      client_window_(uint32_t{answer.window} << terms_.scale),
      own_at_(acked_),
      response_(std::move(record.response)),
      begun_at_(context.now - long_download),
      is_saved_(context.settings.uses_memcached()) {
    terms_.mss = std::min(terms_.mss, tcp::mss_in(context.settings.mtu, flow_));
    if (answer.timestamps) {
        stamps_ = Stamps(answer.timestamps->echo);
        client_time_ = answer.timestamps->value;
    }
    may_be_repeat_ = acked_ >= response_end();
    if (!response_) {
        const bool is_idle = inbox_.empty() && server_zero_ != server_start_ + 1;
        ++(is_idle ? context.counters.recovered_finished : context.counters.recovered_setup);
        // Its record may have come from the only server that had one.
        if (is_idle) keep_at_ = context.now;
        await_request(context, false);
        return;
    }
    ++(may_be_repeat_ ? context.counters.recovered_finished : context.counters.recovered_download);
    request_size_ = reader_.read(inbox_, max_request);
    reader_.clear();
    phase_ = Phase::sending;
    is_protected_ = true;
    if (acked_ < response_->head_size) own_.append(as_bytes(response_->head).subspan(acked_));
    if (response_->closes) own_fin_at_ = response_end();
    enrol_at_ = context.now;
    keep_at_ = context.now + huge_refresh_interval;
    if (std::max(acked_, body_at()) < response_end()) ask(context);
    repeat_own(context);
}

Record Connection::record() const {
    Record record{flow_, terms_, server_start_, client_zero_ + request_at_};
    record.request = inbox_.substr(0, is_in_exchange() ? request_size_ : max_request);
    record.response_start = server_zero_ + response_at_;
    record.stamp = stamps_.current();
    record.acked = acked_ - std::min(acked_, response_at_);
    record.is_doomed = phase_ >= Phase::transparent || (response_ && !is_protected_);
    if (!record.is_doomed) record.response = response_;
    return record;
}

void Connection::advance(Context& context) {
    watch_age(context);
    if (context.now >= keep_at_) keep(context);
    if (phase_ == Phase::storing && !awaits_record_ && context.keeper.holds_lease(flow_))
        start_sending(context);
    if (phase_ == Phase::sending && acked_ >= response_end()) finish_exchange(context);
    if (phase_ == Phase::reading) read_request(context);
    if (phase_ == Phase::transparent && backend_) settle(written_from_ + backend_->taken());
    if (phase_ == Phase::closing) settle(received_);
    watch_backend(context);
    if (context.now >= enrol_at_) {
        is_enrolled_ |= context.keeper.enrol(record());
        enrol_at_ =
            context.now + (phase_ == Phase::transparent ? refresh_interval : enrol_interval);
    }
    if (has_ended()) return;
    flush(context);
    if (own_fin_at_ && acked_ > *own_fin_at_ && has_fin_ && announced_ == received_) end(context);
}

// How long the client may be silent.
Duration Connection::patience() const {
    if (!is_established_) return handshake_patience;
    if (phase_ == Phase::closing) return closing_patience;
    return phase_ == Phase::transparent ? transparent_patience : silence_patience;
}

Time Connection::deadline() const {
    const bool withholds = is_in_exchange() && settled_ < request_at_ + request_size_;
    const bool awaits_lease = phase_ == Phase::storing && !awaits_record_;
    return std::min({heard_at_ + patience(), repeat_at_, backend_at_, keep_at_, enrol_at_,
                     withholds ? begun_at_ + max_withholding : never,
                     awaits_lease ? Time() : never});
}

void Connection::watch_age(Context& context) {
    if (is_in_exchange() && context.now >= begun_at_ + max_withholding) {
        // Further requests stay with the client, since no record holds them.
        settle(request_at_ + request_size_);
    }
    if (context.now < heard_at_ + patience()) return;
    !is_established_ || phase_ == Phase::closing ? end(context) : reset(context);
}

void Connection::read_request(Context& context) {
    if (request_size_ < inbox_.size()) {
        request_size_ += reader_.read(std::string_view(inbox_).substr(request_size_), max_request);
    }
    if (!reader_.finished()) {
        if (has_fin_) {
            phase_ = Phase::closing;
            own_fin_at_ = response_at_;
        } else if (settled_ < received_ && !is_saving_) {
            // A client may hold the rest back until this much has been acknowledged.
            keep_at_ = std::min(keep_at_, context.now + record_delay);
        }
        return;
    }
    const bool can_repeat =
        reader_.complete() && is_repeatable(http::RequestHead::parse(reader_.text()));
    reader_.clear();
    begun_at_ = context.now;
    keep_at_ = never;
    enrol_at_ = context.now + (is_recovered_ && may_be_repeat_ ? 0s : long_download);
    if (std::exchange(may_be_repeat_, false) && !can_repeat) {
        ++context.counters.recoveries_refused;
        return reset(context);
    }
    if (can_repeat) return ask(context);
    if (!backend_) open_backend(context);
    request_size_ = 0;
    own_at_ = response_at_;
    shift_ = response_at_ - backend_->received();
    become_transparent(context);
}

// What the web server has not been given yet goes to it now.
void Connection::become_transparent(Context& context) {
    if (!backend_) return;
    ++context.counters.responses_unprotected;
    phase_ = Phase::transparent;
    written_from_ = request_at_ + request_size_ - backend_->taken() - backend_->queued();
    backend_->write(Slice::copy_of(as_bytes(inbox_).subspan(request_size_)));
    if (has_fin_) backend_->finish();
    inbox_ = {};
    keep_at_ = never;
    stamps_.set_mark({});
    // The request stays unacknowledged no longer, so only a survivor can tell the client of a
    // failure.
    enrol_at_ = context.now;
    tell_backend(false);
}

bool Connection::fits_timestamp(const Context& context, const http::RequestHead& request) const {
    // The client repeats only its first segment, and only the first request's is known by its
    // number.
    const bool is_alone = !is_recovered_ && request_at_ == 0 && settled_ == 0 && pieces_ == 1 &&
                          inbox_.size() == request_size_ && request_size_ <= terms_.payload_size();
    const size_t most_head =
        std::min<size_t>(Stamps::max_head, terms_.payload_size()) - Stamps::head_unit;
    return context.settings.uses_timestamps() && terms_.timestamps &&
           terms_.mss >= tcp::default_mss && is_alone && response_ && response_->version.content &&
           response_->length == response_->version.size && response_->length > 0 &&
           response_->head.size() <= most_head &&
           response_->length <= KeyedNumbers::reach - Stamps::max_head &&
           context.now - opened_at_ < KeyedNumbers::max_age &&
           !is_private(request, context.settings.private_paths);
}

void Connection::protect(Context& context, const http::RequestHead& request) {
    if (!response_) return;
    Response& response = *response_;
    const bool is_stamped =
        fits_timestamp(context, request) && pad(response.head, Stamps::head_unit);
    response.head_size = response.head.size();
    is_protected_ = can_resume(response);
    has_record_ = false;
    phase_ = Phase::storing;
    Stamps::Mark mark;
    if (is_stamped) {
        ++context.counters.responses_ts;
        mark = {response.head_size,
                context.numbers.tag(flow_, server_start_, response.version.content.value_or(0),
                                    response.head_size)};
    } else if (is_protected_) {
        awaits_record_ = true;
        keep_at_ = context.now;
    } else {
        ++context.counters.responses_unprotected;
    }
    stamps_.set_mark(mark);
}

void Connection::keep(Context& context) {
    keep_at_ = never;
    saves_again_ = is_saving_;
    if (is_saving_ || phase_ >= Phase::transparent) return;
    // It would overwrite the record of any server that has the connection now.
    if (!context.keeper.holds_lease(flow_)) {
        keep_at_ = context.now + lease_retry;
        return;
    }
    const Record kept = record();
    saving_up_to_ = request_at_ + (phase_ == Phase::reading ? kept.request.size() : 0);
    saves_response_ = awaits_record_;
    const size_t size = kept.request.size() + (response_ ? response_->head.size() : 0);
    is_saving_ = true;
    if (!context.keeper.save(kept, !saves_response_ || size > 2 * terms_.payload_size()))
        saved(context, false);
}

void Connection::saved(Context& context, bool has_succeeded) {
    if (!std::exchange(is_saving_, false) || phase_ >= Phase::transparent) return;
    is_saved_ |= has_succeeded;
    const bool has_peer = !has_succeeded && context.keeper.enrol(record());
    is_enrolled_ |= has_peer;
    settle(saving_up_to_);
    if (std::exchange(saves_response_, false)) {
        Counters& counters = context.counters;
        ++(has_succeeded                                    ? counters.responses_kv
           : has_peer && !context.settings.uses_memcached() ? counters.responses_peer
                                                            : counters.responses_unprotected);
        awaits_record_ = false;
        has_record_ = true;
    }
    const bool is_huge = response_ && response_->is_huge();
    const Duration refresh = is_huge ? huge_refresh_interval : refresh_interval;
    keep_at_ =
        std::min(keep_at_, context.now + (std::exchange(saves_again_, false) ? 0s : refresh));
}

void Connection::start_sending(Context& context) {
    phase_ = Phase::sending;
    if (response_ && response_->closes) own_fin_at_ = response_end();
    if (!backend_ && own_end() < response_end()) ask(context);
}

void Connection::finish_exchange(Context& context) {
    if (!response_) return;
    const bool closes = response_->closes;
    const bool is_lasting = has_record_ && !response_->is_huge();
    response_at_ = response_end();
    response_.reset();
    next_sample_.reset();
    request_at_ += request_size_;
    inbox_.erase(0, std::exchange(request_size_, 0));
    has_record_ = false;
    enrol_at_ = never;
    attempts_ = 0;
    const bool server_has_closed = !is_resumed_ && backend_ && backend_->has_ended();
    if (std::exchange(is_resumed_, false) || server_has_closed) close_backend();
    if (is_enrolled_ && context.settings.uses_memcached() && is_saved_) {
        is_enrolled_ = false;
        context.keeper.release(flow_);
    }
    phase_ = closes ? Phase::closing : Phase::reading;
    if (closes) keep_at_ = never;
    // Otherwise the request waits for a record of where the next one starts.
    if (is_lasting) settle(request_at_);
    if (!backend_ && !closes) await_request(context, server_has_closed);
}

void Connection::enrol_again(Context& context) {
    if (is_enrolled_) context.keeper.enrol(record());
}

bool Connection::yields_to(const TcpHeader& syn) const {
    return syn.sequence + 1 != client_zero_ && (!is_established_ || phase_ == Phase::closing);
}

void Connection::leave() {
    close_backend();
    phase_ = Phase::ended;
    keep_at_ = enrol_at_ = never;
}

void Connection::end(Context& context) {
    if (has_ended()) return;
    if (is_saved_ || is_saving_) context.keeper.unsave(flow_);
    if (is_enrolled_) context.keeper.release(flow_);
    leave();
}

}  // namespace pawl::trods
