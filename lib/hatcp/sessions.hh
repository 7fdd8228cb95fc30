#pragma once

#include "lib/acceltcp/accelerator.hh"
#include "lib/hatcp/function.hh"
#include "lib/hatcp/relay.hh"

namespace pawl::hatcp {

// A shard's functions and their sessions: turns the stack's events into calls of Session::run().
class Sessions {
    struct Slot;

  public:
    Sessions(const std::vector<Service>& services, const InterfaceConfig& interface,
             tcp::Stack& stack, acceltcp::Accelerator& accelerator, const Secret& secret,
             Digest& digest);

    void command(size_t service, std::string_view text);
    // See Function::answer().
    Slice answer(const Flow& flow, const Slice& request, size_t room);
    // Runs each session that has an event or a timer due, and those that they wake. Of very many
    // timers, some wait.
    void run();
    Time next_deadline() const;

    size_t size() const { return slots_.size(); }
    uint64_t failures() const { return failures_; }
    const Function& function(size_t service) const { return *functions_.at(service).logic; }
    std::optional<uint16_t> service_on(uint16_t port) const;

    // A snapshot is a head, each function's state, and a sweep over the sessions.
    using Sweep = Slab<Slot>::Sweep;
    class Loader;
    void save_head(Writer& out) const;
    Sweep sweep(RecordWriter& out, SlabRecords kinds) const { return {slots_, out, kinds}; }
    // Writes one session, picked by `turn`, for a digest.
    void audit(Writer& out, uint64_t turn) const;

    // For a cluster, in sessions_moving.cc.
    using Id = uint32_t;
    Id id_limit() const { return slots_.id_limit(); }
    uint16_t port(size_t service) const { return functions_.at(service).port; }
    // Empty if there is no such session.
    std::vector<tcp::Stack::Id> connections(Id id) const;
    bool is_chore(Id id) const { return slots_[id].logic->is_chore(); }
    // False if it cannot move now.
    bool save_for_move(Id id, Writer& out);
    void forget(Id id);
    bool can_continue(const Flow& flow) const;
    // The reader translates its sockets to connections that the stack has admitted. Throws
    // DecodeError.
    void restore_moved(Reader& in);

  private:
    friend class Scheduler;
    friend class Sockets;

    struct Listener {
        uint16_t port;
        std::unique_ptr<Function> logic;
        std::string lineage;
        bool transparent;
    };
    struct Slot {
        std::unique_ptr<Session> logic;
        std::vector<Socket> sockets;
        std::unique_ptr<Relay> relay;  // Once it has called Sockets::splice().
        Time wake_at = never;
        uint16_t service = 0;
        bool ready = false;

        void save(Writer& out) const;
    };

    Id open(tcp::Stack::Id connection);
    void make_ready(Id id);
    void run_functions();
    void run_one(Id id, bool may_run);
    static void run_relay(Slot& slot, Sockets& sockets);
    bool guarded(auto call);

    const InterfaceConfig& interface_;
    std::vector<IpAddress> v4_sources_;
    std::vector<IpAddress> v6_sources_;
    tcp::Stack& stack_;
    acceltcp::Accelerator& accelerator_;
    const Secret& secret_;
    Digest& digest_;

    std::vector<Listener> functions_;
    Slab<Slot> slots_;
    uint64_t randoms_drawn_ = 0;
    uint64_t failures_ = 0;

    TimerWheel timers_;
    std::vector<Id> ready_;
};

// Calls into a function, and returns whether it came back without throwing.
bool Sessions::guarded(auto call) {
    try {
        call();
        return true;
    } catch (const std::bad_alloc&) {
        throw;  // Only this node ran out, so it must fail as a whole and leave it to the other.
    } catch (...) {
        ++failures_;
        return false;
    }
}

}  // namespace pawl::hatcp
