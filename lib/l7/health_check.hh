#pragma once

#include "lib/hatcp/function.hh"
#include "lib/http/head_reader.hh"
#include "lib/l7/shared.hh"

namespace pawl::l7 {

// One check of one backend. Its connection is replicated like any other, so every node comes to
// the same verdict.
class HealthCheck final : public hatcp::Session {
  public:
    static constexpr uint8_t tag = 2;  // The first byte of its saved state.

    HealthCheck(Shared& shared, const Endpoint& backend, Time deadline)
        : shared_(shared), backend_(backend), deadline_(deadline) {}
    // From after the tag.
    HealthCheck(Shared& shared, Reader& in) : shared_(shared) { fields(in); }

    void run(Sockets& sockets) override;
    void save(Writer& out) const override { out(tag, *this); }
    bool is_chore() const override { return true; }

    void fields(auto& archive) {
        archive(backend_, deadline_, socket_, wants_response_, unsent_, head_);
    }

  private:
    void connect(Sockets& sockets);
    // Nothing while it is too early to say.
    std::optional<bool> judge(Sockets& sockets, Socket server);

    Shared& shared_;
    Endpoint backend_;
    Time deadline_ = never;
    std::optional<Socket> socket_;
    bool wants_response_ = false;
    std::string unsent_;
    http::HeadReader head_;
};

}  // namespace pawl::l7
