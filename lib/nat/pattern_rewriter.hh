#pragma once

#include "lib/nat/port_finder.hh"
#include "lib/nat/rewriter.hh"

namespace pawl::nat {

// Click's way. Any packet begins a session by its input's rule, a port need only be unique for one
// peer, and a session serves packets from every input.
class PatternRewriter final : public Rewriter {
  public:
    PatternRewriter(const std::string& name, const Settings& settings)
        : Rewriter(name, settings), finder_(name + ".full", settings) {}

  private:
    std::optional<Half> begin(state::Transaction& transaction, size_t input, const Flow& flow,
                              uint8_t tcp_flags) override;
    void release(state::Transaction& transaction, const Flow& flow, const Half& half) override;
    std::optional<uint32_t> error_source(size_t, const IpView& error, const Flow&,
                                         const Half&) const override {
        return error.source.to_v4();
    }

    PortFinder finder_;
};

}  // namespace pawl::nat
