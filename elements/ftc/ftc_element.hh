#pragma once

#include <click/config.h>

#include <click/timer.hh>
#include <string>

#include "elements/common/batch_element.hh"
#include "elements/common/handler_counter.hh"
#include "elements/common/metric_source.hh"
#include "elements/ftc/ftc_packet.hh"
#include "elements/ftc/local_state.hh"

CLICK_DECLS

// The base of middlebox elements. A subclass keeps all its state in tables, and overrides
// process(). In an FTCRegion that state is replicated, and one transaction covers all the elements
// that a packet visits there. Anywhere else the element runs unprotected.
//
// A subclass that overrides cast(), initialize(), add_handlers() or report() must call the one
// here.
class FTCElement : public PawlElement, public MetricSource {
  public:
    using Transaction = pawl::state::Transaction;
    using Upkeep = pawl::state::Upkeep;
    template <class Key, class Value>
    using Table = pawl::state::Table<Key, Value>;

    static constexpr int drop = -1;

    // By convention, port 0 carries forward packets, and port 1 replies.
    const char* port_count() const override { return "1-2/="; }
    void* cast(const char* type) override;
    int initialize(ErrorHandler* errh) override;
    void add_handlers() override;
    void report(pawl::Exposition& out) override;
    void run_timer(Timer* timer) override;
    void push_packets(int port, PacketList& packets) final;

    // For FTCRegion, before this element is configured. False if it is in another region.
    bool join(pawl::StateHost& region);

  protected:
    // Returns the output for the packet, or `drop`. Several threads may call it at once, and it
    // may be called again for the same packet: see Transaction.
    virtual int process(Transaction& transaction, FTCPacket& packet) = 0;
    // Called every Upkeep::interval on the node that runs this middlebox.
    virtual void upkeep(Upkeep&) {}
    // Adds the metrics that come from the state. Called only on a node that has a copy.
    virtual void report_state(pawl::Exposition&, pawl::state::Store&) {}

    // The metrics that middleboxes share.
    static void report_drops(pawl::Exposition& out, std::string_view reason, uint64_t packets);
    static void report_flows(pawl::Exposition& out, uint64_t flows);

    // A name for one of this element's tables. State is found by name after a recovery.
    std::string table_name(std::string_view part) const;
    // For read handlers. It is empty if this node has no copy of the state.
    std::shared_ptr<pawl::state::Store> store();
    // For write handlers. Returns an error if this node does not run the middlebox, or if
    // `change` returns false.
    int change_state(ErrorHandler* errh, const std::function<bool(Upkeep&)>& change);
    // Whether the two elements see the same tables. Known from configure() on.
    bool shares_state_with(const FTCElement& other) const { return region_ == other.region_; }

  private:
    pawl::StateHost& host();
    void process_in_region(int port, PacketList& packets);
    void process_alone(int port, PacketList& packets);

    pawl::StateHost* region_ = nullptr;
    std::shared_ptr<LocalState> local_;
    Timer upkeep_timer_{this};
    pawl::HandlerCounter aborts_;
};

// Adds a read handler for a counter that Transaction::tally() raises.
inline void expose_tally(Element* owner, const char* name, std::atomic<uint64_t>& counter) {
    const auto read = [](Element*, void* tally) {
        return String(static_cast<std::atomic<uint64_t>*>(tally)->load());
    };
    owner->add_read_handler(name, +read, &counter);
}

CLICK_ENDDECLS
