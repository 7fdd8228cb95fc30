#pragma once

#include "lib/hatcp/sockets.hh"
#include "lib/http/body_reader.hh"
#include "lib/http/head_reader.hh"

// HTTP's readers on replicated sockets.

namespace pawl::l7 {

// Nothing more will ever be read from it.
bool is_spent(const hatcp::Sockets& sockets, hatcp::Socket socket);
// Its peer could still send, and has sent nothing that is unread.
bool is_quiet(const hatcp::Sockets& sockets, hatcp::Socket socket);
// Writes what fits of `text`, and takes that out of it. Returns whether it is now empty.
bool flush(hatcp::Sockets& sockets, hatcp::Socket to, std::string& text);
// Returns whether the head is finished.
bool read_head(hatcp::Sockets& sockets, hatcp::Socket from, http::HeadReader& head, size_t limit);

// One message on its way through. Only its head and its chunks' framing are ever held here.
struct Transfer {
    // A full buffer of one-byte chunks would hold the shard for longer than its peers wait for it.
    static constexpr size_t max_framing_reads = 1024;

    // Passes on as much as fits, and returns whether any byte was read. Call it again at
    // `resume_at`.
    bool pump(hatcp::Sockets& sockets, hatcp::Socket from, hatcp::Socket to);
    bool is_done() const { return unsent.empty() && body.complete(); }
    void fields(auto& archive) { archive(unsent, body, resume_at); }

    std::string unsent;
    http::BodyReader body;
    Time resume_at = never;
};

// A deadline that moves on for as long as there is progress.
class Patience {
  public:
    void restart(Time now, Duration timeout) { deadline_ = now + timeout; }
    // Any change in the bytes that wait for a peer counts as progress.
    void watch(uint64_t backlog, Time now, Duration timeout) {
        if (std::exchange(backlog_, backlog) != backlog) restart(now, timeout);
    }
    Time deadline() const { return deadline_; }
    void fields(auto& archive) { archive(deadline_, backlog_); }

  private:
    Time deadline_ = never;
    uint64_t backlog_ = UINT64_MAX;
};

}  // namespace pawl::l7
