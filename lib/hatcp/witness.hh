#pragma once

#include <functional>

#include "lib/base/time.hh"
#include "lib/hatcp/witness_message.hh"

namespace pawl::hatcp {

// Grants each epoch to one node, and only to one that holds all the output released before it.
class Witness {
  public:
    // Past this, the lineage that has been silent longest is forgotten.
    static constexpr size_t max_records = 1024;

    struct Counters {
        uint64_t grants = 0;
        uint64_t refusals = 0;
        uint64_t rejected = 0;
        uint64_t save_failures = 0;

        void each(auto visit) {
            visit("grants", grants);
            visit("refusals", refusals);
            visit("rejected", rejected);
            visit("save_failures", save_failures);
        }
    };
    // Returns whether the bytes would now survive a loss of power.
    using Save = std::function<bool(Bytes)>;

    // `saved` is what `save` was last given, or nothing at the first start. Throws DecodeError.
    Witness(const channel::SharedKey& key, Incarnation self, std::optional<Bytes> saved, Save save,
            Time now);

    // Decrypts in place. Returns the answer, or nothing if there is none to give.
    Slice receive(MutableBytes datagram, Time now);
    bool save() const;

    const Counters& counters() const { return counters_; }
    // Whether the last grant that was due could not be saved, and so was not made.
    bool is_degraded() const { return is_degraded_; }
    size_t size() const { return records_.size(); }

  private:
    struct Record {
        Plea granted;
        Time leader_heard{};

        void fields(auto& archive) { archive(granted); }
    };

    View judge(Plea plea, Incarnation sender, Time now);
    bool may_grant(const Plea& plea, const Record* last, Time now) const;

    channel::Identity identity_;
    Save save_;
    std::vector<Record> records_;
    uint64_t counter_ = 0;
    Counters counters_;
    bool is_degraded_ = false;
};

}  // namespace pawl::hatcp
