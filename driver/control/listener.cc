#include "driver/control/listener.hh"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <cerrno>

namespace pawl::driver {
namespace {

FileDescriptor stream_socket(int family) {
    return FileDescriptor(socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
}

template <typename Address>
bool bind_and_listen(const FileDescriptor& socket, const Address& address) {
    return bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 &&
           listen(socket.get(), SOMAXCONN) == 0;
}

// 0 if the path is not a socket.
ino_t socket_inode(const char* path) {
    struct stat status {};
    return lstat(path, &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

bool is_stale(const sockaddr_un& address) {
    const FileDescriptor probe = stream_socket(AF_UNIX);
    return socket_inode(address.sun_path) != 0 &&
           connect(probe.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) < 0 &&
           errno == ECONNREFUSED;
}

}  // namespace

Listener::~Listener() {
    if (inode_ != 0 && socket_inode(path_.c_str()) == inode_) unlink(path_.c_str());
}

bool Listener::listen_tcp(uint16_t port, bool loopback_only) {
    socket_ = stream_socket(AF_INET);
    if (!socket_) return false;
    const int on = 1;
    setsockopt(fd(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    setsockopt(fd(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    const in_addr host{htonl(loopback_only ? INADDR_LOOPBACK : INADDR_ANY)};
    return bind_and_listen(socket_, sockaddr_in{AF_INET, htons(port), host, {}});
}

bool Listener::listen_unix(const std::string& path) {
    sockaddr_un address{AF_UNIX, {}};
    path.copy(address.sun_path, sizeof address.sun_path - 1);
    if (is_stale(address)) unlink(address.sun_path);
    socket_ = stream_socket(AF_UNIX);
    if (!socket_ || !bind_and_listen(socket_, address)) return false;
    path_ = path;
    inode_ = socket_inode(address.sun_path);
    return true;
}

}  // namespace pawl::driver
