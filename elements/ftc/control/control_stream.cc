#include "elements/ftc/control/control_stream.hh"

#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <climits>
#include <sodium.h>
#include <system_error>

#include "elements/common/socket_address.hh"

namespace pawl::ftc::control {
namespace {

using Cause = StreamError::Cause;

[[noreturn]] void fail_with_errno() {
    throw StreamError(Cause::closed, std::generic_category().message(errno));
}

}  // namespace

Nonce fresh_nonce() {
    Nonce nonce{};
    randombytes_buf(nonce.data(), nonce.size());
    return nonce;
}

int milliseconds_until(Clock::time_point deadline) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
    return static_cast<int>(std::clamp<int64_t>(left.count(), 0, INT_MAX));
}

void Cancellation::cancel() {
    is_cancelled_ = true;
    doorbell_.ring();
}

Stream::Stream(FileDescriptor socket, const Link& link, const Cancellation& cancellation,
               Duration patience)
    : socket_(std::move(socket)), link_(link), cancellation_(cancellation), patience_(patience) {
    const int on = 1;
    setsockopt(socket_.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

Stream Stream::connect(const Endpoint& node, const channel::SharedKey& key, std::string_view chain,
                       const Cancellation& cancellation, Duration patience) {
    SocketAddress address(node);
    FileDescriptor socket(
        ::socket(address.family(), SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    if (!socket ||
        (::connect(socket.get(), address.get(), address.size()) < 0 && errno != EINPROGRESS)) {
        fail_with_errno();
    }
    const Opening own{.suite = Suite::encrypted, .nonce = fresh_nonce()};
    // This link is replaced, unused, once the node's opening is known.
    Stream stream(std::move(socket), Link(key, {}, own, Link::Role::client), cancellation,
                  patience);

    std::array<uint8_t, Opening::size> bytes{};
    stream.read(bytes, Clock::now() + patience);
    const std::optional<Opening> theirs = Opening::parse(bytes);
    if (!theirs || theirs->version != own.version) {
        throw StreamError(Cause::forged, "it speaks another protocol or version");
    }
    stream.link_ = Link(key, *theirs, own, Link::Role::client);
    stream.output_.append(own.bytes());
    stream.send(as_bytes(hello(chain)));
    if (!as_text(stream.receive(max_request)).starts_with("ok ")) {
        throw StreamError(Cause::closed, "it belongs to another chain");
    }
    return stream;
}

void Stream::send(Bytes message) {
    link_.seal(message, output_);
    for (Bytes rest = output_.bytes(); !rest.empty();) {
        const ssize_t sent = ::send(socket_.get(), rest.data(), rest.size(), MSG_NOSIGNAL);
        if (sent >= 0) {
            rest = rest.subspan(sent);
        } else if (errno == EAGAIN) {
            wait(POLLOUT, Clock::time_point::max());
        } else {
            fail_with_errno();
        }
    }
    output_.clear();
}

Bytes Stream::receive(size_t max_size, Clock::time_point deadline) {
    std::array<uint8_t, Link::header_size> header{};
    read(header, deadline);
    const std::optional<size_t> size = link_.frame_size(header, max_size);
    if (!size) {
        throw StreamError(Cause::oversized,
                          header == Link::denial ? "it has another key" : "a message is too large");
    }
    if (input_.size() < *size) input_.resize(*size);
    const MutableBytes frame = MutableBytes(input_).first(*size);
    std::ranges::copy(header, frame.begin());
    read(frame.subspan(header.size()), deadline);
    const std::optional<Bytes> message = link_.open(frame);
    if (!message) throw StreamError(Cause::forged, "a message is damaged or replayed");
    return *message;
}

void Stream::read(MutableBytes into, Clock::time_point deadline) {
    while (!into.empty()) {
        if (cancellation_.is_cancelled()) throw StreamError(Cause::closed, "it was cancelled");
        const ssize_t received = ::recv(socket_.get(), into.data(), into.size(), 0);
        if (received > 0) {
            into = into.subspan(received);
        } else if (received == 0) {
            throw StreamError(Cause::closed, "it closed the connection");
        } else if (errno == EAGAIN) {
            wait(POLLIN, deadline);
        } else {
            fail_with_errno();
        }
    }
}

void Stream::wait(short event, Clock::time_point deadline) const {
    std::array<pollfd, 2> watched{
        {{socket_.get(), event, 0}, {cancellation_.descriptor(), POLLIN, 0}}};
    const int timeout = milliseconds_until(std::min(deadline, Clock::now() + patience_));
    const int ready = poll(watched.data(), watched.size(), timeout);
    if (ready == 0) throw StreamError(Cause::timeout, "it has gone silent");
    if (ready < 0 && errno != EINTR) fail_with_errno();
    if (watched[1].revents != 0) throw StreamError(Cause::closed, "it was cancelled");
}

}  // namespace pawl::ftc::control
