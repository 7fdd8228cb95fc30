#pragma once

#include <memory>

#include "lib/acceltcp/settings.hh"
#include "lib/base/archive.hh"
#include "lib/tcp/annex.hh"

namespace pawl::acceltcp {
class SpliceTable;
}

namespace pawl::hatcp {

class Session;
class Sessions;

// A connection's name, the same on every node. It may be saved.
enum class Socket : uint32_t {};
// Likewise a session's. Once that has ended, a later one may have the name.
enum class SessionId : uint32_t {};

// How two sockets that were given to Sockets::splice() have ended.
struct SpliceReport {
    Flow client;
    Flow server;
    uint64_t bytes_from_client = 0;  // Since that call.
    uint64_t bytes_from_server = 0;
    acceltcp::Ending ending{};
    bool was_spliced = false;  // Or else the host stack relayed all of it.
};

// A function's view of its shard.
class Scheduler {
  public:
    Scheduler(Sessions& sessions, uint16_t service) : sessions_(sessions), service_(service) {}

    Time now() const;
    uint64_t random();
    // Starts a session that has no client. It runs in this entry, and ends unless it connects.
    SessionId spawn(std::unique_ptr<Session> session);
    // Runs a session of the same function, later in this entry. Any other name is ignored.
    void wake(SessionId session);

  private:
    friend class Sockets;

    Sessions& sessions_;
    uint16_t service_;
};

// One session's view of the replicated sockets. No call blocks. A socket that the session does not
// hold, or a write after shutdown(), throws std::logic_error.
class Sockets : public Scheduler {
  public:
    Sockets(Sessions& sessions, uint16_t service, uint32_t session)
        : Scheduler(sessions, service), session_(session) {}

    SessionId self() const { return SessionId{session_}; }

    // Nothing when no connection or port is to be had. Bytes written meanwhile wait for the
    // handshake, and a refusal shows in failure().
    std::optional<Socket> connect(const Endpoint& remote);
    // From another host's address, which only a transparent service may do.
    std::optional<Socket> connect(const Endpoint& remote, const IpAddress& source);

    const Flow& flow(Socket socket) const { return view(socket).flow(); }
    bool connecting(Socket socket) const { return view(socket).handshaking(); }
    tcp::Failure failure(Socket socket) const { return view(socket).failure(); }
    bool has_failed(Socket socket) const { return failure(socket) != tcp::Failure::none; }
    // Nagle's rule is on until this turns it off.
    void set_no_delay(Socket socket, bool on) { use(socket).sender().set_nagle(!on); }

    // Bytes that arrived before a failure can still be read.
    size_t readable(Socket socket) const { return view(socket).receiver().queue().size(); }
    // The peer has finished sending, and all of it has been read.
    bool at_end(Socket socket) const;
    size_t peek(Socket socket, MutableBytes out) const;
    // The same without a copy, if the bytes arrived in one piece.
    Slice peek(Socket socket, size_t most = SIZE_MAX) const;
    size_t read(Socket socket, MutableBytes out);
    size_t discard(Socket socket, size_t most = SIZE_MAX);

    size_t writable(Socket socket) const;
    size_t unacknowledged(Socket socket) const { return view(socket).sender().queue().size(); }
    // What is written while unacknowledged() is past this waits for a window before it leaves.
    size_t reach(Socket socket) const { return view(socket).sender().reach(); }
    // These three return how much fitted. The last two queue the bytes without a copy.
    size_t write(Socket socket, Bytes bytes);
    size_t write_shared(Socket socket, const Slice& bytes);
    size_t forward(Socket from, Socket to, size_t most = SIZE_MAX);

    // Ends our direction, after what is queued. Calling it again does nothing.
    void shutdown(Socket socket);
    // Both give the socket up. close() still delivers what is queued, and abort() resets.
    void close(Socket socket);
    void abort(Socket socket);

    // Hands over the session's only two sockets, with whatever is queued on them. They are spliced
    // if they may and can be, or else relayed. run() is not called again, but splice_ended() is.
    void splice(Socket client, Socket server, Duration idle_timeout = {});
    // A socket starts with its listener's choices, and connect() passes on the first socket's.
    // Allow splicing before connect(), which then offers the server only the client's options.
    void allow_splice(Socket client, bool allowed);
    void allow_teardown_offload(Socket socket, bool allowed);

    // Runs the session at this time, or `never`. A session has one timer.
    void wake_at(Time time);

  private:
    friend class Relay;

    acceltcp::SpliceTable& splices() const;
    const tcp::Marks& marks(Socket socket) const;
    tcp::Sender& sender_for_output(Socket socket);
    std::optional<Socket> connect_from(std::span<const IpAddress> sources, const Endpoint& remote);
    const tcp::Connection& view(Socket socket) const;
    tcp::Connection& use(Socket socket);
    size_t room_to_write(Socket socket, size_t wanted) const;

    uint32_t session_;
};

}  // namespace pawl::hatcp

template <>
inline constexpr bool pawl::is_handle<pawl::hatcp::Socket> = true;
