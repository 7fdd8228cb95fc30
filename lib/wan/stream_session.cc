#include "lib/wan/stream_session.hh"

#include "lib/wan/socket_queues.hh"

namespace pawl::wan {
namespace {

using hatcp::Sockets;
using Outcome = Stream::Outcome;

// How long a reader may take none of the bytes that came before a reset.
constexpr Duration drain_timeout = 30s;

}  // namespace

StreamSession::StreamSession(Switchboard& board, Reader& in) : board_(board) {
    in(name_, socket_, connecting_, give_up_at_, undelivered_);
    if (!socket_ || !board_.stream(name_).session) throw DecodeError("a stream is impossible");
}

void StreamSession::run(Sockets& sockets) {
    Stream& stream = board_.stream(name_);
    const Outcome outcome = socket_ || connect(sockets) ? carry(sockets, stream) : Outcome::reset;
    if (outcome != Outcome::open) leave(sockets, stream, outcome);
    board_.attend(sockets, name_);
}

bool StreamSession::connect(Sockets& sockets) {
    socket_ = sockets.connect(board_.settings.backend);
    connecting_ = socket_.has_value();
    if (socket_) {
        sockets.set_no_delay(*socket_, true);
    } else {
        ++board_.counters.connect_failures;
    }
    return connecting_;
}

Outcome StreamSession::carry(Sockets& sockets, Stream& stream) {
    const bool failed = sockets.has_failed(*socket_);
    if (connecting_ && !sockets.connecting(*socket_)) {
        connecting_ = false;
        if (failed) ++board_.counters.connect_failures;
    }
    failed ? drop_inbox(stream) : deliver(sockets, stream);
    collect(sockets, stream);
    if (!failed && !stream.cut) {
        const bool done = stream.ended && stream.heard_end && stream.inbox.empty();
        return done ? Outcome::finished : Outcome::open;
    }
    // A reset must not overtake the bytes before it: they may be the message that explains it.
    const uint64_t undelivered = failed ? sockets.readable(*socket_)
                                        : stream.inbox.size() + sockets.unacknowledged(*socket_);
    return may_still_deliver(sockets, undelivered) ? Outcome::open : Outcome::reset;
}

void StreamSession::deliver(Sockets& sockets, Stream& stream) {
    board_.gauges.buffered_bytes -= write_from(sockets, stream.inbox, *socket_);
    if (stream.heard_end && stream.inbox.empty()) sockets.shutdown(*socket_);
}

// What the other end has no room for stays in the socket, whose window then closes.
void StreamSession::collect(Sockets& sockets, Stream& stream) const {
    if (stream.cut) {
        sockets.discard(*socket_);
        return;
    }
    const uint64_t room =
        std::min<uint64_t>(stream.credit - stream.taken, max_frame_payload - stream.outbox.size());
    stream.taken += read_into(sockets, *socket_, stream.outbox, room);
    stream.ended = sockets.at_end(*socket_);
}

bool StreamSession::may_still_deliver(Sockets& sockets, uint64_t undelivered) {
    if (undelivered != undelivered_) {
        undelivered_ = undelivered;
        sockets.wake_at(give_up_at_ = sockets.now() + drain_timeout);
    }
    return undelivered != 0 && sockets.now() < give_up_at_;
}

void StreamSession::drop_inbox(Stream& stream) {
    board_.gauges.buffered_bytes -= std::exchange(stream.inbox, {}).size();
}

void StreamSession::leave(Sockets& sockets, Stream& stream, Outcome outcome) {
    if (outcome == Outcome::finished) {
        sockets.close(*socket_);
    } else {
        ++board_.counters.streams_reset;
        if (socket_) sockets.abort(*socket_);
    }
    drop_inbox(stream);
    stream.session.reset();
    stream.outcome = outcome;
}

}  // namespace pawl::wan
