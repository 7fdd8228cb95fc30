#pragma once

#include "lib/hatcp/sockets.hh"

namespace pawl::hatcp {

// Carries bytes, half-closes and resets both ways between two sockets, and closes both at the end.
class Relay {
  public:
    Relay() = default;
    Relay(Socket client, Socket server) : client_(client), server_(server) {}

    Socket server() const { return server_; }
    // Uses the session's timer.
    void run(Sockets& sockets);

    void fields(auto& archive) { archive(client_, server_, give_up_at_, undelivered_); }

  private:
    void pass_on_failure(Sockets& sockets, Socket dead, Socket other);

    Socket client_{};
    Socket server_{};
    Time give_up_at_ = never;
    uint64_t undelivered_ = 0;
};

}  // namespace pawl::hatcp
