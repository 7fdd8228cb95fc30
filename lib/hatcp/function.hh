#pragma once

#include <functional>
#include <memory>

#include "lib/base/archive.hh"
#include "lib/hatcp/sockets.hh"

// What a network function implements. It runs on every node with the same inputs, so it must get
// time and randomness from Sockets, and must not depend on pointer order, hash-table order or
// floating point. Beyond that, it only says how to save and restore itself.

namespace pawl::hatcp {

// The work for one accepted connection, or a spawned task. It ends when it has closed all of its
// sockets. If it throws, its connections are reset, on every node alike, and other sessions go on.
class Session {
  public:
    virtual ~Session() = default;
    // Called after it is made, when its timer is due, and whenever one of its sockets may have
    // changed. It should do all that it can, since nothing calls it again until the next change.
    virtual void run(Sockets& sockets) = 0;
    // What it writes may change only in run(), since a snapshot calls it late.
    virtual void save(Writer& out) const = 0;
    // Whether it could now go on in another shard of a cluster, which has its own Function. Each
    // Socket and Time that it saves as such is translated on the way.
    virtual bool can_move() const { return false; }
    // Whether it is its shard's own work, which no client waits for. A migration passes over it.
    virtual bool is_chore() const { return false; }
    // The session's last call, if it has called Sockets::splice().
    virtual void splice_ended(Scheduler& /*scheduler*/, const SpliceReport& /*report*/) {}
};

// Something that only the world outside the shard knows, such as the address of a name.
struct Question {
    uint64_t id = 0;  // From 1, and rising.
    std::string text;
};

class Function {
  public:
    virtual ~Function() = default;
    // Returning null resets the sockets that are still open.
    virtual std::unique_ptr<Session> accept(Sockets& sockets, Socket client) = 0;
    virtual std::unique_ptr<Session> restore_session(Reader& in) = 0;
    // On a lazy listener, it may answer a client's first segment with no session or control block:
    // the reply, of at most `room` bytes, is sent and the connection closed. Empty means accept().
    virtual Slice answer(Scheduler& /*scheduler*/, const Flow& /*flow*/, const Slice& /*request*/,
                         size_t /*room*/) {
        return {};
    }

    // An operator's command, which reaches every node through the log.
    virtual void command(std::string_view /*text*/) {}
    // The open questions with an id above this one, in order. They are part of the saved state, so
    // a new primary asks them again. An answer comes as a command, and may be late or never come.
    virtual std::vector<Question> questions_after(uint64_t /*id*/) const { return {}; }
    // For work that no client starts. run() is called in each entry from the deadline on, before
    // the sessions, so the deadline must follow from what save() writes.
    virtual Time deadline() const { return never; }
    virtual void run(Scheduler& /*scheduler*/) {}
    // For state that sessions share. It is saved in one piece, while the shard waits.
    virtual void save(Writer& /*out*/) const {}
    virtual void restore(Reader& /*in*/) {}
};

// A function listening on a port of the virtual address.
struct Service {
    uint16_t port = 0;
    std::string settings;  // All that affects its behaviour. Nodes that differ in it do not pair.
    std::function<std::unique_ptr<Function>()> make;
    // Services of one kind read each other's state, so a handover may change their settings.
    // Without a kind, sessions go on only where the settings are the same.
    std::string kind{};
    // Its function gets a machines_command() from each new primary, and after each change.
    bool watches_machines = false;
    // It takes the port's connections to any address, and may connect from any. With port 0, it
    // takes those that no other service does.
    bool transparent = false;
    acceltcp::Offloads offloads{};

    const std::string& lineage() const { return kind.empty() ? settings : kind; }
    void fields(auto& archive) { archive(port, settings, transparent, offloads); }
};

}  // namespace pawl::hatcp
