#pragma once

#include "lib/nat/public_ports.hh"
#include "lib/nat/rewriter.hh"

namespace pawl::nat {

// The NAT of RFC 4787, 5382 and 5508. A session's ends that are inside appear as public ports: one
// end as a rule, and both in a hairpin.
class BoundaryRewriter final : public Rewriter {
  public:
    BoundaryRewriter(const std::string& name, const Settings& settings, const Boundary& boundary);

  private:
    // A fragment identifier in use towards the outside.
    struct [[gnu::packed]] Claim {
        uint32_t host = 0;
        uint16_t own_id = 0;
        uint32_t deadline = 0;
    };

    std::optional<Half> begin(state::Transaction& transaction, size_t input, const Flow& flow,
                              uint8_t tcp_flags) override;
    void release(state::Transaction& transaction, const Flow& flow, const Half& half) override;
    bool admits(size_t input, const Half& half) const override {
        return (input == outside_input_) == comes_from_outside(half);
    }
    std::optional<uint32_t> error_source(size_t input, const IpView& error, const Flow& flow,
                                         const Half& half) const override;
    uint16_t fragment_id(state::Transaction& transaction, const IpView& ip,
                         const Half& half) override;

    bool comes_from_outside(const Half& half) const { return half.twin_output == to_outside_; }
    bool goes_outside(const Half& half) const { return half.output == to_outside_; }
    bool is_plausible(const Flow& flow, bool from_outside) const;
    std::optional<Socket> receiver_of(state::Transaction& transaction, const Flow& flow,
                                      bool from_outside) const;
    std::optional<Socket> public_source(state::Transaction& transaction, const Flow& flow);

    size_t outside_input_;
    bool admits_strangers_;
    uint8_t to_outside_;
    uint8_t to_inside_;
    PublicPorts ports_;
    state::Table<uint16_t, Claim> claims_;  // By a hash, so that it needs no sweeping.
};

}  // namespace pawl::nat
