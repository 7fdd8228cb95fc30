#pragma once

#include <map>

#include "lib/fttcp/entry.hh"
#include "lib/net/interface.hh"

namespace pawl::fttcp {

// Where each open connection stands at the end of the log, which the replay may be far from.
class Ledger {
  public:
    void note(const Entry& entry);
    size_t size() const { return accounts_.size(); }
    // Answers with a closed window, so that the client waits. False if that was not called for.
    bool keep_alive(const Flow& flow, const TcpHeader& header, size_t length, Time log_time,
                    SegmentSink& wire) const;

  private:
    struct Account {
        Handshake handshake;
        Standing standing{};
    };

    void close(ConnectionId id);

    std::map<ConnectionId, Account> accounts_;
    std::map<Flow::Key, ConnectionId> ids_;
};

}  // namespace pawl::fttcp
