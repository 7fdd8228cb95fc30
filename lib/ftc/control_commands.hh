#pragma once

#include "lib/ftc/control_link.hh"
#include "lib/ftc/control_request.hh"
#include "lib/ftc/node.hh"

namespace pawl::ftc::control {

// From either side: the other should go on waiting. It has no answer.
inline constexpr std::string_view sign_of_life = "working";

// How a group's state reached this node.
struct Transfer {
    unsigned group = 0;
    Endpoint source;
    size_t bytes = 0;
    Duration time{};
    std::vector<std::string> failures;  // Of the sources tried before, each with its cause.
};

// The client that made a request.
class Client {
  public:
    virtual ~Client() = default;
    virtual Suite suite() const = 0;
    // Returns false if the client has gone.
    virtual bool send(Bytes message) = 0;
    // Tells it that the answer is still to come.
    void reassure() { send(as_bytes(sign_of_life)); }
};

// What commands need from the process round the node.
class Host {
  public:
    virtual ~Host() = default;
    virtual Time now() = 0;
    virtual Metrics metrics() const = 0;
    // The node has a new phase or epoch.
    virtual void changed() = 0;
    // Returns false if the node is still only fenced for that epoch after a fair time.
    virtual bool wait_for_plan(Epoch epoch, Client& client) = 0;
    // Installs every group, or throws Refusal.
    virtual std::vector<Transfer> fetch(Epoch epoch, const std::vector<Fetch>& fetches,
                                        Client& client) = 0;
};

// Carries out one request, and answers it. Returns false if it was refused. Several threads may
// serve one node at once.
bool serve(Node& node, Host& host, Client& client, std::string_view request);

// The other end of a fetch.
std::string fetch_request(Epoch epoch, unsigned group);
// Takes any message from a source. Throws Refusal or DecodeError.
void add_state(Node::Download& download, Bytes message);

}  // namespace pawl::ftc::control
