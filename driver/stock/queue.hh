#pragma once

#include <click/sync.hh>

#include "driver/stock/support/packet_fifo.hh"
#include "driver/stock/support/pull_task.hh"
#include "driver/stock/support/stock_element.hh"

namespace pawl::stock {

/*
=c
Queue([CAPACITY])
=s storage
holds packets in arrival order
=d
Holds up to CAPACITY packets (default 1000). Those that do not fit leave by output 1, or are
dropped. Any number of threads may push and pull. Consumers sleep while it is empty, and
InfiniteSource and FromHost while it is full.
=h length read-only
=h highwater_length read-only
=h drops read-only
=h capacity read/write
Lowering it drops the newest packets.
=h reset_counts write-only
=h reset write-only
Empties the queue, through output 1 if there is one.
*/
class Queue : public StockElement {
  public:
    const char* class_name() const override { return "Queue"; }
    const char* port_count() const override { return PORTS_1_1X2; }
    const char* processing() const override { return "h/lh"; }
    void* cast(const char* type) override;
    int configure(Vector<String>& conf, ErrorHandler* errh) override;
    void add_handlers() override;

    void push(int port, Packet* packet) override;
    void push_batch(int port, PacketBatch* batch) override;
    Packet* pull(int port) override;
    PacketBatch* pull_batch(int port, unsigned limit) override;

  private:
    void apply_capacity();
    void signal_room();

    // Guards the notifiers too: a sleep must never undo a later wake.
    SimpleSpinlock lock_;
    PacketFifo packets_;
    ActiveNotifier not_empty_;
    ActiveNotifier not_full_;
    unsigned capacity_ = 1000;
    unsigned highwater_ = 0;
    Tally drops_;
};

/*
=c
Unqueue([BURST, ACTIVE, LIMIT])
=s shaping
pulls packets and pushes them on
=d
Moves up to BURST packets at a time (default 1; negative is any number) while ACTIVE, and at most
LIMIT in all (default -1, no limit).
=h count read-only
=h reset write-only
Also called C<reset_counts>.
=h active read/write
=h burst read/write
=h limit read/write
*/
class Unqueue : public StockElement {
  public:
    const char* class_name() const override { return "Unqueue"; }
    const char* port_count() const override { return PORTS_1_1; }
    const char* processing() const override { return PULL_TO_PUSH; }
    int configure(Vector<String>& conf, ErrorHandler* errh) override;
    void add_handlers() override;
    int initialize(ErrorHandler* errh) override;

    bool run_task(Task* task) override;

  private:
    void apply_settings();

    PullTask task_{this};
    int64_t count_ = 0;
    int burst_ = 1;
    int limit_ = -1;
    bool active_ = true;
};

}  // namespace pawl::stock
