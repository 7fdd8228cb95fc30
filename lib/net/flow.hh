#pragma once

#include <algorithm>

#include "lib/net/address.hh"

namespace pawl {

// A connection's two ends, as this host sees them.
struct Flow {
    using Key = std::array<uint8_t, 36>;

    Endpoint local;
    Endpoint remote;

    // As the other end sees it.
    Flow reversed() const { return {remote, local}; }

    // The same bytes on every machine, for hashing.
    Key key() const {
        Key key{};
        std::copy_n(local.address.bytes().begin(), 16, key.begin());
        std::copy_n(remote.address.bytes().begin(), 16, &key[16]);
        store<uint16_t>(key, 32, local.port);
        store<uint16_t>(key, 34, remote.port);
        return key;
    }

    bool operator==(const Flow&) const = default;
    void fields(auto& archive) { archive(local, remote); }
};

}  // namespace pawl
