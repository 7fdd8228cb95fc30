#include "lib/hatcp/migration.hh"

#include "lib/base/plausible_time.hh"
#include "lib/hatcp/version.hh"

namespace pawl::hatcp {
namespace {

// A session stands still from the moment that it leaves, so it waits here and not in the outbox.
constexpr size_t max_backlog_to_send = 64 << 10;
constexpr size_t max_session_bytes = 32 << 20;
// For news and commands, when the other shard has long been without a primary.
constexpr size_t max_mail_backlog = 64 << 20;
constexpr unsigned max_looks_at_once = 1024;  // Bounds one entry.
constexpr uint8_t max_straggler_hops = 8;
constexpr Duration order_patience = 5s;
constexpr Duration check_interval = 1s;
constexpr Duration max_ageing = 50ms;

}  // namespace

Migration::Migration(const Placement& placement, const Secret& secret, Digest& digest,
                     tcp::Stack& stack, Sessions& sessions)
    : placement_(placement),
      digest_(digest),
      stack_(stack),
      sessions_(sessions),
      mailbox_(placement.index, placement.count, secret),
      directory_(placement),
      last_receipts_(placement.count) {
    stack_.share_flows([this](const Flow& flow) { return directory_.find(flow) != nullptr; });
}

bool Migration::is_sound() const {
    return mailbox_.size() == placement_.count && last_receipts_.size() == placement_.count &&
           (!order_ || order_->to < placement_.count);
}

void Migration::emit(Parcel::Kind kind, uint16_t to, Bytes body) {
    Writer summary;
    summary(kind, to, uint64_t{body.size()});
    digest_.add(summary.bytes());
    if (output_ != nullptr) output_->push_back(Parcel::wrap(kind, to, body));
}

uint64_t Migration::post(uint16_t to, Letter kind, const auto&... values) {
    if (kind != Letter::session && kind != Letter::refused &&
        mailbox_.backlog(to) > max_mail_backlog) {
        ++counters_.letters_dropped;
        return 0;
    }
    Writer letter;
    letter(kind, values...);
    return mailbox_.post(to, letter.bytes());
}

void Migration::command(uint16_t kind, Bytes body) {
    try {
        Reader in(body);
        if (kind == cluster_command::mail) {
            const Mailbox::Delivery delivery = mailbox_.receive(body, now());
            if (delivery.peer_restarted) note_restart(delivery.from);
            if (!delivery.letter) return;
            const Slice letter = delivery.letter->front(delivery.letter->size());
            read_letter(delivery.from, letter.bytes());
        } else if (kind == cluster_command::move) {
            const auto order = in.read<MoveOrder>();
            if (order.to >= placement_.count || order.to == placement_.index) return;
            order_ = order;
            next_session_ = 0;
            progress_at_ = now();
        } else {
            // By its port, since another shard may be one listener ahead in an upgrade.
            const uint16_t port = sessions_.port(in.read<uint16_t>());
            broadcast(port, in.read<std::string>());
        }
    } catch (const DecodeError&) {
        ++counters_.letters_dropped;
    }
}

// By way of shard 0, so that all shards get the commands in one order.
void Migration::broadcast(uint16_t port, const std::string& command) {
    if (placement_.index != 0) {
        post(0, Letter::proposal, port, command);
        return;
    }
    if (const auto service = sessions_.service_on(port)) sessions_.command(*service, command);
    for (uint16_t to = 1; to < placement_.count; ++to) post(to, Letter::command, port, command);
}

void Migration::note_restart(uint16_t shard) {
    directory_.forget_shard(shard);
    for (const Passport& guest : directory_.guests_of(shard)) post(shard, Letter::arrived, guest);
}

void Migration::read_letter(uint16_t from, Bytes letter) {
    Reader in(letter);
    switch (const auto kind = in.read<Letter>()) {
        case Letter::session:
        case Letter::refused: {
            const Bytes saved = in.take(in.read_count());
            if (receive_session(from, saved, kind == Letter::refused)) return;
            if (kind == Letter::refused) throw DecodeError("a session cannot come back");
            post(from, Letter::refused, Slice::copy_of(saved));
            return;
        }
        case Letter::arrived: {
            const auto passport = in.read<Passport>();
            if (!stack_.has(passport.flow)) directory_.note_arrival(passport, from);
            return;
        }
        case Letter::inquiry: {
            const auto passport = in.read<Passport>();
            if (!directory_.is_guest(passport.flow) && directory_.find(passport.flow) == nullptr) {
                post(from, Letter::ended, passport);
            }
            return;
        }
        case Letter::proposal: {
            const auto port = in.read<uint16_t>();
            return broadcast(port, in.read<std::string>());
        }
        case Letter::ended: return directory_.note_end(in.read<Passport>());
        case Letter::command: {
            const auto service = sessions_.service_on(in.read<uint16_t>());
            if (service) sessions_.command(*service, in.read<std::string>());
            return;
        }
    }
    throw DecodeError("a letter is of no known kind");
}

// While a returning session's letter is lost, two shards point at each other. So a straggler counts
// its hops, in its Ethernet source address, which nothing reads.
void Migration::forward(Bytes frame, uint16_t to) {
    const MacAddress source = EthernetHeader::parse(frame).value_or(EthernetHeader()).source;
    const uint8_t hops = source == MacAddress{0, 0, 0, 0, 0, source[5]} ? source[5] : 0;
    if (hops >= max_straggler_hops) return;
    Slice copy = Slice::copy_of(frame);
    std::ranges::copy(MacAddress{0, 0, 0, 0, 0, static_cast<uint8_t>(hops + 1)},
                      &copy.writable()[sizeof(MacAddress)]);
    ++counters_.stragglers_forwarded;
    emit(Parcel::Kind::straggler, to, copy.bytes());
}

bool Migration::diverts(const Flow& flow, Bytes frame) {
    if (const Directory::Address* address = directory_.find(flow)) {
        forward(frame, address->shard);
        return true;
    }
    // Only a flow's home may accept it, or reset it.
    return !placement_.holds(flow) && !stack_.has(flow);
}

uint16_t Migration::next_stop(const Flow& flow) const {
    if (const Directory::Address* address = directory_.find(flow)) {
        return mailbox_.is_delivered(address->shard, address->receipt) ? address->shard
                                                                       : placement_.index;
    }
    return directory_.is_guest(flow) ? placement_.index : placement_.shard_of(flow);
}

bool Migration::is_in_transit() const {
    for (uint16_t to = 0; to < placement_.count; ++to) {
        if (!mailbox_.is_delivered(to, last_receipts_[to])) return true;
    }
    return false;
}

void Migration::finish() {
    if (order_) {
        follow_order();
        stack_.flush();  // Which frees the connections that have left.
    }
    for (const Flow& flow : stack_.take_ended_guests()) {
        if (stack_.has(flow)) continue;  // A new connection has ended its TIME_WAIT.
        if (const auto passport = directory_.check_out(flow)) {
            post(placement_.shard_of(flow), Letter::ended, *passport);
        }
    }
    directory_.expire(now());
    // A session that was lost on its way leaves nobody to report its end.
    if (now() >= check_at_) {
        check_at_ = now() + check_interval;
        for (const Directory::Address& away : directory_.next_to_check()) {
            if (mailbox_.backlog(away.shard) < max_backlog_to_send)
                post(away.shard, Letter::inquiry, away.passport);
        }
    }
    mailbox_.flush(now(),
                   [this](uint16_t to, Bytes packet) { emit(Parcel::Kind::mail, to, packet); });
    output_ = nullptr;
}

bool Migration::may_send() const {
    return order_ && mailbox_.reaches(order_->to) &&
           mailbox_.backlog(order_->to) < max_backlog_to_send;
}

Time Migration::next_deadline() const {
    return may_send() ? now() : mailbox_.next_deadline();
}

void Migration::follow_order() {
    for (unsigned looks = 0; looks < max_looks_at_once && may_send(); ++looks) {
        if (order_->count == 0 || next_session_ >= sessions_.id_limit()) return order_.reset();
        progress_at_ = now();
        const Sessions::Id id = next_session_++;
        const auto is_wanted = [&](tcp::Stack::Id connection) {
            return !order_->peer || stack_.connection(connection).flow().remote == order_->peer;
        };
        if (std::ranges::any_of(sessions_.connections(id), is_wanted) && !sessions_.is_chore(id)) {
            send_session(id, order_->to);
        }
    }
    if (now() - progress_at_ >= order_patience) order_.reset();
}

void Migration::send_session(Sessions::Id id, uint16_t to) {
    const std::vector<tcp::Stack::Id> connections = sessions_.connections(id);
    size_t bytes = 0;
    bool settled = true;
    // Its time in transit is unknown. Taken as none, the ACKs behind it would time the path at
    // zero.
    Duration ageing{};
    for (const tcp::Stack::Id each : connections) {
        bytes += stack_.connection(each).buffered();
        ageing = std::max(ageing, stack_.connection(each).sender().round_trip().least());
        settled &= stack_.can_leave(each);
    }
    Writer session;
    if (!settled || bytes > max_session_bytes || !directory_.has_room_to_send(connections.size()) ||
        !sessions_.save_for_move(id, session)) {
        ++counters_.sessions_unmovable;
        return;
    }

    std::vector<Passport> passports;
    Writer saved;
    saved(snapshot_version, now() + std::min(ageing, max_ageing),
          static_cast<uint32_t>(connections.size()));
    for (const tcp::Stack::Id each : connections) {
        const tcp::Connection& connection = stack_.connection(each);
        saved(each, passports.emplace_back(directory_.issue(connection.flow())), connection);
        stack_.expel(each);
    }
    saved.put_raw(session.bytes());
    sessions_.forget(id);

    const uint64_t receipt = post(to, Letter::session, Slice::copy_of(saved.bytes()));
    for (const Passport& passport : passports) directory_.depart(passport, to, receipt, now());
    last_receipts_[to] = receipt;
    ++counters_.sessions_departed;
    --order_->count;
}

// Returns false, and changes nothing that matters, if the session cannot go on here.
bool Migration::receive_session(uint16_t from, Bytes saved, bool is_ours) {
    std::vector<Passport> passports;
    Reader::Handles handles;
    try {
        Reader in(saved);
        const auto version = in.read<uint32_t>();
        if (version > snapshot_version) throw DecodeError("it is of a later version");
        in.set_version(version);
        in.limit_times(longest_time);
        const Duration shift = now() - plausible(in.read<Time>());
        in.translate(shift, handles);
        const size_t count = in.read_count();
        if (!is_ours && (!directory_.has_room_to_host(count) || !stack_.has_room_for(count))) {
            throw DecodeError("there is no room");
        }
        while (passports.size() < count) {
            const auto old_id = in.read<tcp::Stack::Id>();
            passports.push_back(in.read<Passport>());
            auto connection = in.read<tcp::Connection>();
            connection.change_clock(now() - shift, now());
            if (!sessions_.can_continue(connection.flow()) || !stack_.can_admit(connection) ||
                handles.contains(old_id)) {
                throw DecodeError("a connection cannot go on");
            }
            handles[old_id] = stack_.admit(std::move(connection));
        }
        sessions_.restore_moved(in);
    } catch (const DecodeError&) {
        for (const auto& [old_id, id] : handles) stack_.expel(id);
        return false;
    }

    for (const Passport& passport : passports) {
        directory_.arrive(passport);
        const auto home = static_cast<uint16_t>(placement_.shard_of(passport.flow));
        if (home == placement_.index || (home == from && !is_ours)) continue;
        post(home, Letter::arrived, passport);
    }
    ++(is_ours ? counters_.sessions_returned : counters_.sessions_arrived);
    // The others would come back too.
    if (is_ours && order_ && order_->to == from) order_.reset();
    return true;
}

}  // namespace pawl::hatcp
