#pragma once

#include "lib/hatcp/sessions.hh"

namespace pawl::hatcp {

// Fills in a shard's functions and sessions from a snapshot, whose services are matched to ours
// by their ports. Each call throws DecodeError.
class Sessions::Loader {
  public:
    explicit Loader(Sessions& sessions) : sessions_(sessions), slots_(sessions.slots_) {}

    // What Sessions::save_head() wrote, then each function, and then the records of the sweep.
    void read_head(Reader& in);
    void read_function(Reader& in);
    void read_session(Reader& in);
    void read_free_ids(Reader& in) { slots_.read_free_ids(in); }
    // It names no services, so they are taken to be ours.
    void read_version_1(Reader& in);

    // Call it for each connection, before or after its session.
    void note_connection(tcp::Stack::Id id);
    void finish() const;

  private:
    struct SavedService {
        uint16_t port;
        std::optional<uint16_t> index;  // Among ours, if one can continue its sessions.
    };

    void read_shared(Reader& in);
    void restore(Reader& in, Id id, Slot& slot);

    Sessions& sessions_;
    Slab<Slot>::Loader slots_;
    std::vector<SavedService> saved_services_;
    // Zero when sessions and connections agree on who holds which, in whatever order they came.
    uint64_t ownership_balance_ = 0;
};

}  // namespace pawl::hatcp
