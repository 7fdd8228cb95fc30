#pragma once

#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <sched.h>
#include <sys/socket.h>

#include <chrono>
#include <string>

#include "elements/common/checked.hh"
#include "elements/common/file_descriptor.hh"

// The system calls that the tools share. Each throws if it fails.

namespace pawl::bench {

inline sockaddr_in socket_address(uint32_t address, uint64_t port) {
    return {AF_INET, htons(static_cast<uint16_t>(port)), {htonl(address)}, {}};
}

inline const sockaddr* generic(const sockaddr_in& address) {
    return reinterpret_cast<const sockaddr*>(&address);
}

inline void set_option(const FileDescriptor& socket, int level, int name, int value) {
    checked(setsockopt(socket.get(), level, name, &value, sizeof value), "setsockopt");
}

inline void enter_namespace(const std::string& netns) {
    const FileDescriptor space(open(("/run/netns/" + netns).c_str(), O_RDONLY));
    checked(space ? setns(space.get(), CLONE_NEWNET) : -1, netns.c_str());
}

// Receives every frame that arrives at the device.
inline FileDescriptor packet_socket(const std::string& name) {
    FileDescriptor result(checked(socket(AF_PACKET, SOCK_RAW, 0), "socket"));
    set_option(result, SOL_SOCKET, SO_RCVBUFFORCE, 32 << 20);
    set_option(result, SOL_PACKET, PACKET_IGNORE_OUTGOING, 1);
    sockaddr_ll device{};
    device.sll_family = AF_PACKET;
    device.sll_protocol = htons(ETH_P_ALL);
    device.sll_ifindex = static_cast<int>(if_nametoindex(name.c_str()));
    checked(device.sll_ifindex != 0 ? 0 : -1, name.c_str());
    checked(bind(result.get(), reinterpret_cast<sockaddr*>(&device), sizeof device), "bind");
    return result;
}

// As a timeout, so a time that has passed is zero.
inline timespec to_timeout(std::chrono::nanoseconds span) {
    const int64_t count = std::max<int64_t>(span.count(), 0);
    return {.tv_sec = count / std::nano::den, .tv_nsec = count % std::nano::den};
}

}  // namespace pawl::bench
