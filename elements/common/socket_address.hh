#pragma once

#include <netinet/in.h>

#include <cstring>

#include "lib/net/address.hh"

namespace pawl {

// An Endpoint in the form that system calls take.
class SocketAddress {
  public:
    explicit SocketAddress(const Endpoint& endpoint) {
        if (endpoint.address.is_v4()) {
            v4_ = {AF_INET, htons(endpoint.port), {htonl(endpoint.address.to_v4())}, {}};
            return;
        }
        v6_ = {AF_INET6, htons(endpoint.port), 0, {}, 0};
        std::memcpy(&v6_.sin6_addr, endpoint.address.bytes().data(), sizeof v6_.sin6_addr);
    }

    int family() const { return v4_.sin_family; }
    sockaddr* get() { return reinterpret_cast<sockaddr*>(&v6_); }
    socklen_t size() const { return family() == AF_INET ? sizeof v4_ : sizeof v6_; }

  private:
    union {
        sockaddr_in v4_;
        sockaddr_in6 v6_;
    };
};

}  // namespace pawl
