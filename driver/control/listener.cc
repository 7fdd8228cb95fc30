#include "driver/control/listener.hh"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include "elements/common/unix_socket.hh"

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

}  // namespace

Listener::~Listener() {
    if (inode_ != 0 && socket_inode(path_) == inode_) unlink(path_.c_str());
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
    remove_stale_socket(path);
    socket_ = stream_socket(AF_UNIX);
    if (!socket_ || !bind_and_listen(socket_, unix_address(path))) return false;
    path_ = path;
    inode_ = socket_inode(path);
    return true;
}

}  // namespace pawl::driver
