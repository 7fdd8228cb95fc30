#pragma once

#include <array>

#include "lib/filter/program.hh"
#include "lib/net/ip_view.hh"

namespace pawl::filter {

// A packet as dual-stack patterns see it. An IPv6 header is recast in IPv4's layout, with its
// addresses at the end, so that `tcp`, `ttl` or `frag` is one test for both versions.
class DualStackLayers {
  public:
    static constexpr uint32_t source_offset = 20;
    static constexpr uint32_t destination_offset = 36;

    DualStackLayers(Bytes link, const IpView& ip);

    Layers layers() const { return {link_, recast_[0] != 0 ? recast_ : packet_, transport_}; }

  private:
    Bytes link_;
    Bytes packet_;
    Bytes transport_;
    std::array<uint8_t, destination_offset + 16> recast_{};
};

}  // namespace pawl::filter
