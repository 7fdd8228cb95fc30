#pragma once

#include <algorithm>
#include <unordered_map>

#include "lib/base/hash.hh"
#include "lib/net/address.hh"

namespace pawl {

// A connection's two ends, as this host sees them.
struct Flow {
    Endpoint local;
    Endpoint remote;

    // The same bytes on every machine, for hashing.
    std::array<uint8_t, 36> key() const {
        std::array<uint8_t, 36> key{};
        std::copy_n(local.address.bytes().begin(), 16, key.begin());
        std::copy_n(remote.address.bytes().begin(), 16, &key[16]);
        store<uint16_t>(key, 32, local.port);
        store<uint16_t>(key, 34, remote.port);
        return key;
    }

    bool operator==(const Flow&) const = default;
    void fields(auto& archive) { archive(local, remote); }
};

// Finds a value by flow. It cannot be iterated, since that order would differ between nodes.
// The seed keeps a peer from aiming its flows at one bucket.
template <class Value>
class FlowTable {
  public:
    explicit FlowTable(uint64_t seed = 0) : map_(0, Hash{seed}) {}

    const Value* find(const Flow& flow) const {
        const auto found = map_.find(flow);
        return found == map_.end() ? nullptr : &found->second;
    }
    void insert(const Flow& flow, Value value) { map_.insert_or_assign(flow, std::move(value)); }
    void erase(const Flow& flow) { map_.erase(flow); }

  private:
    struct Hash {
        uint64_t seed;
        size_t operator()(const Flow& flow) const { return fast_hash(flow.key(), seed); }
    };

    std::unordered_map<Flow, Value, Hash> map_;
};

}  // namespace pawl
