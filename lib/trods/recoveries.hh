#pragma once

#include <functional>
#include <map>

#include "lib/trods/context.hh"

namespace pawl::trods {

// Connections that another server has had, until it is known where each stands. That takes a
// record, from a survivor, from memcached or from the client's own numbers, and then the client's
// answer to a probe: by then, all that the last server sent has reached it.
class Recoveries {
  public:
    struct Recovered {
        Record record;
        TcpHeader answer;
        // The client's last segment with bytes in it, which may have more than the record.
        std::optional<TcpHeader> header;
        Slice payload;
    };
    // False if memcached cannot be asked. Otherwise its answer goes to looked_up().
    using LookUp = std::function<bool(const Flow&)>;

    Recoveries(Context& context, LookUp look_up)
        : context_(context), look_up_(std::move(look_up)) {}

    bool has(const Flow& flow) const { return pending_.contains(flow.key()); }
    void adopt(Record record);
    std::optional<Recovered> receive(const Flow& flow, const TcpHeader& header, Bytes payload);
    void looked_up(const Flow& flow, std::optional<Record> record);
    void drop(const Flow& flow) { pending_.erase(flow.key()); }
    // Returns the records that other servers have given it for those.
    std::vector<Record> drop_if(const std::function<bool(const Flow&)>& condition);
    void expire();
    Time next_deadline() const { return pending_.empty() ? never : expire_at_; }

  private:
    enum class Store : uint8_t { unasked, asked, answered };
    struct Pending {
        Flow flow;
        Time since;
        std::optional<Record> adopted{};
        std::optional<Record> stored{};
        Store store = Store::unasked;
        std::optional<TcpHeader> latest{};
        std::optional<TcpHeader> request{};
        Slice payload{};
        Time probed_at = never;
        Time refuse_at = never;
    };

    Pending* open(const Flow& flow);
    std::optional<Record> from_numbers(const Pending& pending) const;
    // Nothing while none is known that fits.
    std::optional<Record> best_record(Pending& pending);
    // That, once it is safe to go on from.
    std::optional<Record> choose(Pending& pending);
    void probe(Pending& pending, const Record& record);
    void refuse(const Pending& pending);

    Context& context_;
    LookUp look_up_;
    std::map<Flow::Key, Pending> pending_;
    Time expire_at_{};
};

}  // namespace pawl::trods
