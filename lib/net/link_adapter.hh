#pragma once

#include "lib/net/interface.hh"

namespace pawl {

// Between a node's link and the untagged one, with the virtual MAC, that all its protocols assume.
// What differs from node to node ends here, so that it never reaches the log or the digest.
// It has no state that changes, so any thread may use it. A frame must be its buffer's only user.
class LinkAdapter {
  public:
    struct Options {
        uint16_t vlan = 0;                    // Zero is untagged.
        std::optional<MacAddress> own_mac{};  // To show in place of the virtual one.
        bool probes = true;                   // Off where the network answers for every address.
    };

    LinkAdapter(InterfaceConfig interface, const Options& options)
        : interface_(std::move(interface)), options_(options) {}

    // Whether from_link() would leave the frame as it is, so that it need not be writable.
    bool is_transparent_to(Bytes frame) const;
    // Works in place, and returns the frame's new extent. Nothing for a frame of another VLAN.
    std::optional<MutableBytes> from_link(MutableBytes frame, Offload& offload) const;
    bool from_link(Frame& frame) const;
    // False for a frame that is not to be sent.
    bool to_link(Frame& frame) const;

  private:
    void add_tag(Frame& frame) const;
    void show_virtual_mac(MutableBytes frame) const;
    void show_own_mac(Frame& frame, const MacAddress& own) const;

    InterfaceConfig interface_;
    Options options_;
};

}  // namespace pawl
