#pragma once

#include "lib/l7/upstream.hh"

namespace pawl::l7 {

// Reads a ClientHello, finds a backend by its server name, and sends it there unchanged.
class TlsStage {
  public:
    TlsStage() = default;
    // The ClientHello is due by `deadline`.
    explicit TlsStage(Time deadline) : deadline_(deadline) {}

    // Nothing while it goes on.
    std::optional<Sequel> run(Turn& turn, Upstream& upstream);
    Time deadline() const { return deadline_; }
    bool is_sound() const { return wanted_ == 0 || hello_.size() <= wanted_; }

    void fields(auto& archive) { archive(hello_, wanted_, deadline_); }

  private:
    std::optional<Sequel> read_hello(Turn& turn, Upstream& upstream);
    std::optional<Sequel> send_hello(Turn& turn, Upstream& upstream);

    std::string hello_;
    uint64_t wanted_ = 1;  // As ClientHello's, or zero once it is complete.
    Time deadline_ = never;
};

}  // namespace pawl::l7
