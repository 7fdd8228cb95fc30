#include "driver/control/controlsocket.hh"

#include <sys/socket.h>
#include <sys/un.h>

namespace pawl::driver {
namespace {

constexpr size_t max_clients = 64;
constexpr int commands_per_turn = 8;  // Then packets get their turn.
constexpr int ports_to_try = 10;
constexpr uint32_t accept_retry_msec = 100;

bool should_retry() {
    return errno == EAGAIN || errno == EINTR;
}

// Sends what the socket will take. False if the client has gone.
bool flush(int fd, std::string& output) {
    if (output.empty()) return true;
    const ssize_t sent = send(fd, output.data(), output.size(), MSG_NOSIGNAL);
    if (sent < 0) return should_retry();
    output.erase(0, sent);
    return true;
}

}  // namespace

int ControlSocket::configure(Vector<String>& conf, ErrorHandler* errh) {
    String type;
    Args args(conf, this, errh);
    if (args.read_mp("TYPE", type).execute() < 0) return -1;
    args.read("READONLY", read_only_).read("LOCALHOST", localhost_).consume();
    if (type.upper() == "UNIX") {
        if (args.read_mp("FILENAME", FilenameArg(), path_).complete() < 0) return -1;
        constexpr int longest = sizeof(sockaddr_un::sun_path) - 1;
        return path_.length() <= longest ? 0
                                         : errh->error("FILENAME: longer than %d bytes", longest);
    }
    if (type.upper() != "TCP") return errh->error("TYPE: expected TCP or UNIX");
    String port;
    if (args.read_mp("PORT", port).complete() < 0) return -1;
    next_free_port_ = port.str().ends_with('+');
    if (!BoundedIntArg(1, UINT16_MAX)
             .parse(next_free_port_ ? port.substring(0, -1) : port, port_)) {
        return errh->error("PORT: expected a number from 1 to 65535, not %<%s%>", port.c_str());
    }
    return 0;
}

void ControlSocket::add_handlers() {
    if (path_) {
        add_data_handlers("filename", Handler::f_read, &path_);
    } else {
        add_data_handlers("port", Handler::f_read, &port_);
    }
    add_data_handlers("refused", Handler::f_read, &refused_);
}

int ControlSocket::initialize(ErrorHandler* errh) {
    if (!path_) {
        if (listen_on_port(errh) < 0) return -1;
    } else if (!listener_.listen_unix(path_.str())) {
        return errh->error("cannot listen on %s: %s", path_.c_str(), strerror(errno));
    }
    accept_again_.initialize(this);
    return add_select(listener_.fd(), SELECT_READ);
}

int ControlSocket::listen_on_port(ErrorHandler* errh) {
    const int first = port_;
    const int last = next_free_port_ ? std::min(first + ports_to_try, UINT16_MAX) : first;
    for (; !listener_.listen_tcp(port_, localhost_); ++port_) {
        if (errno != EADDRINUSE || port_ == last) {
            return errh->error("cannot listen on port %d: %s", port_, strerror(errno));
        }
    }
    if (port_ != first) errh->message("listening on port %d", port_);
    return 0;
}

void ControlSocket::accept_client() {
    FileDescriptor socket(accept4(listener_.fd(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    const int fd = socket.get();
    if (!socket) {
        if (should_retry() || errno == ECONNABORTED) return;
        // Out of descriptors or memory: the listener stays readable, and would spin.
        remove_select(listener_.fd(), SELECT_READ);
        accept_again_.schedule_after_msec(accept_retry_msec);
    } else if (clients_.size() == max_clients || add_select(fd, SELECT_READ) < 0) {
        ++refused_;
        std::string refusal = "590 Too many connections\r\n";
        flush(fd, refusal);
    } else {
        clients_.emplace(fd, Client{std::move(socket), ControlSession(*router(), read_only_)});
        selected(fd, SELECT_WRITE);
    }
}

void ControlSocket::run_timer(Timer*) {
    add_select(listener_.fd(), SELECT_READ);
}

void ControlSocket::selected(int fd, int) {
    if (fd == listener_.fd()) return accept_client();
    Client& client = clients_.at(fd);
    const int awaited = serve(client);
    if (awaited == client.awaited) return;
    remove_select(fd, std::exchange(client.awaited, awaited));
    if (awaited != 0 && add_select(fd, awaited) == 0) return;
    refused_ += client.session.overflowed() ? 1 : 0;
    clients_.erase(fd);
}

// Returns what to wait for next, or 0 to hang up. It reads only when no command is waiting, and
// runs a command only when the last answer has left, which bounds both buffers.
int ControlSocket::serve(Client& client) {
    const int fd = client.socket.get();
    ControlSession& session = client.session;
    if (client.awaited == SELECT_READ) {
        char block[1 << 14];
        const ssize_t size = recv(fd, block, sizeof block, 0);
        if (size < 0 && !should_retry()) return 0;
        if (size == 0) session.receive_end();
        if (size > 0) session.receive({block, static_cast<size_t>(size)});
    }
    for (int served = 0;; ++served) {
        if (!flush(fd, session.output())) return 0;
        if (!session.output().empty() || served == commands_per_turn) return SELECT_WRITE;
        if (session.closed()) return 0;
        if (!session.step() && !session.closed()) return SELECT_READ;
    }
}

EXPORT_ELEMENT(ControlSocket)

}  // namespace pawl::driver
