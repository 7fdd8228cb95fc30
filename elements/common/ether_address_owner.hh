#pragma once

#include <array>
#include <cstdint>
#include <vector>

// An element with an Ethernet address of its own, which PawlFromDevice's CLAIM can name. Its
// cast("EtherAddressOwner") returns static_cast<EtherAddressOwner*>(this).
class EtherAddressOwner {
  public:
    // Called once every element is configured, and perhaps before this one is initialized.
    virtual std::array<uint8_t, 6> owned_ether_address() const = 0;
    // Whether it shows the device's address on the link, so that its own needs no claim.
    virtual bool uses_device_address() const { return false; }
    // The groups whose frames it needs.
    virtual std::vector<std::array<uint8_t, 6>> multicast_ether_addresses() const { return {}; }
    // Whether it needs the frames for every other address too.
    virtual bool is_promiscuous() const { return false; }
    // Whether a few large TCP frames cost it less than many small ones.
    virtual bool gains_from_coalescing() const { return false; }

  protected:
    ~EtherAddressOwner() = default;
};
