#pragma once

#include <vector>

#include "lib/net/address.hh"
#include "lib/state/transaction.hh"

namespace pawl::balancer {

struct Backend {
    enum class Status : uint16_t { active, draining };

    Endpoint endpoint;
    Status status = Status::active;

    bool operator==(const Backend&) const = default;
};

// A service's backends. They are the configured ones until somebody changes them, and from then on
// they are state, which a node with another configuration inherits.
class Pool {
  public:
    static constexpr size_t max_backends = 256;

    Pool(std::string_view table_name, std::vector<Backend> configured)
        : pages_(table_name, page_count), configured_(std::move(configured)) {}

    // An active backend, by a consistent hash of `client`.
    std::optional<Endpoint> choose(state::Transaction& transaction, const Endpoint& client) const;
    bool contains(state::Transaction& transaction, const Endpoint& endpoint) const;

    std::vector<Backend> read(state::Transaction& transaction) const;
    std::vector<Backend> read(state::Store& store) const;
    // At most max_backends.
    void write(state::Transaction& transaction, std::span<const Backend> backends) const;
    // Goes back to the configured backends.
    void reset(state::Transaction& transaction) const;

  private:
    static constexpr size_t page_size = 32;
    static constexpr uint8_t page_count = max_backends / page_size;

    // A page that is not full is the last.
    struct Page {
        uint16_t size = 0;
        std::array<Backend, page_size> backends{};
    };

    void for_each(auto find_page, auto visit) const;

    state::Table<uint8_t, Page> pages_;
    std::vector<Backend> configured_;
};

}  // namespace pawl::balancer
