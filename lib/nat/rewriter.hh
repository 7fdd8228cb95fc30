#pragma once

#include <memory>

#include "lib/nat/sessions.hh"

namespace pawl::nat {

// What became of a packet, and so what becomes of the other fragments of its datagram.
struct Verdict {
    uint32_t source = 0;
    uint32_t destination = 0;
    uint16_t id = 0;
    uint8_t output = 0;
    enum class Kind : uint8_t { untouched, translated, hairpinned } kind = Kind::untouched;

    void apply_to_fragment(MutableBytes packet) const;
};

// Dropped packets, on this node.
struct Drops {
    std::atomic<uint64_t> unmapped = 0;  // Belonged to no session, and could not begin one.
    std::atomic<uint64_t> invalid = 0;   // Malformed, or with an address from the wrong side.
    std::atomic<uint64_t> table_full = 0;
    std::atomic<uint64_t> no_port = 0;
};

// Translates TCP, UDP and ICMP echo over IPv4, and ICMP errors about them. Subclasses decide which
// sessions begin. In all methods `ip` is the view of `packet`, and nothing means a drop.
class Rewriter {
  public:
    // The settings must have no flaw().
    static std::unique_ptr<Rewriter> make(const std::string& name, const Settings& settings);
    virtual ~Rewriter() = default;

    // For a whole packet or a first fragment.
    std::optional<Verdict> translate(state::Transaction& transaction, size_t input,
                                     const IpView& ip, MutableBytes packet);
    // An error neither renews nor ends a session (RFC 5508 REQ-6), and a drop is not counted here.
    std::optional<Verdict> translate_error(state::Transaction& transaction, size_t input,
                                           const IpView& ip, MutableBytes packet);
    // For a packet that cannot have a session.
    std::optional<Verdict> pass_or_drop(state::Transaction& transaction, size_t input,
                                        std::atomic<uint64_t>& reason) const;

    std::optional<Half> find(state::Transaction& transaction, const Flow& flow);
    void expire(state::Upkeep& upkeep);
    // Returns whether it ended every session.
    bool clear(state::Upkeep& upkeep);

    const Settings& settings() const { return settings_; }
    const Sessions& sessions() const { return sessions_; }
    Drops& drops() { return drops_; }

  protected:
    Rewriter(const std::string& name, const Settings& settings);

    // Returns the first half of a new session, having taken what it needs, or counts the drop.
    virtual std::optional<Half> begin(state::Transaction& transaction, size_t input,
                                      const Flow& flow, uint8_t tcp_flags) = 0;
    // Gives that back, given the same half.
    virtual void release(state::Transaction& transaction, const Flow& flow, const Half& half) = 0;

    // Whether a packet from this input may use the half.
    virtual bool admits(size_t /*input*/, const Half& /*half*/) const { return true; }
    // The source that an error leaves with. `flow` and `half` are for the error's own direction.
    virtual std::optional<uint32_t> error_source(size_t input, const IpView& error,
                                                 const Flow& flow, const Half& half) const = 0;
    virtual uint16_t fragment_id(state::Transaction& /*transaction*/, const IpView& ip,
                                 const Half& /*half*/) {
        return ip.fragment_id;
    }

    static std::nullopt_t refuse(state::Transaction& transaction, std::atomic<uint64_t>& reason) {
        transaction.tally(reason);
        return std::nullopt;
    }

  private:
    void end(state::Transaction& transaction, const Flow& flow, const Half& half);
    Verdict verdict_for(const IpView& ip, const Half& half) const;

    Settings settings_;
    Sessions sessions_;
    Drops drops_;
};

}  // namespace pawl::nat
