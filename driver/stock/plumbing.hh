#pragma once

#include "driver/stock/support/pull_task.hh"
#include "driver/stock/support/stock_element.hh"

namespace pawl::stock {

/*
=c
Null
=s basictransfer
passes packets on unchanged
*/
class Null : public StockElement {
  public:
    const char* class_name() const override { return "Null"; }
    const char* port_count() const override { return PORTS_1_1; }

    void push_batch(int /*port*/, PacketBatch* batch) override { output_push_batch(0, batch); }
    PacketBatch* pull_batch(int /*port*/, unsigned limit) override {
        return input_pull_batch(0, limit);
    }
};

/*
=c
Idle
=s basicsources
plugs ports that have no use
=d
Has any number of inputs and outputs. It drops what is pushed to it, and never yields a packet.
*/
class Idle : public StockElement {
  public:
    Idle() { never_.sleep(); }

    const char* class_name() const override { return "Idle"; }
    const char* port_count() const override { return "-/-"; }
    const char* flow_code() const override { return "x/y"; }
    void* cast(const char* type) override;

    void push(int /*port*/, Packet* packet) override { packet->kill(); }
    Packet* pull(int /*port*/) override { return nullptr; }

  private:
    Notifier never_;
};

/*
=c
Discard([ACTIVE, BURST])
=s basicsources
drops every packet
=d
With a pull input, it takes up to BURST packets at a time (default 1; 0 is any number) while ACTIVE.
=h count read-only
=h reset_counts write-only
=h active read/write
Only with a pull input.
*/
class Discard : public StockElement {
  public:
    const char* class_name() const override { return "Discard"; }
    const char* port_count() const override { return PORTS_1_0; }
    int configure(Vector<String>& conf, ErrorHandler* errh) override;
    void add_handlers() override;
    int initialize(ErrorHandler* errh) override;

    void push(int port, Packet* packet) override;
    void push_batch(int port, PacketBatch* batch) override;
    bool run_task(Task* task) override;

  private:
    PullTask task_{this};
    Tally count_;
    unsigned burst_ = 1;
    bool active_ = true;
};

/*
=c
Tee([N])
=s basictransfer
copies each packet to every output
=d
The copies share their data until one is changed. N, if given, must be the number of outputs.
*/
class Tee : public StockElement {
  public:
    const char* class_name() const override { return "Tee"; }
    const char* port_count() const override { return "1/1-"; }
    const char* processing() const override { return PUSH; }
    int configure(Vector<String>& conf, ErrorHandler* errh) override;

    void push(int port, Packet* packet) override;
    void push_batch(int port, PacketBatch* batch) override;
};

// Sends a batch to the element's last output, and first a copy to each of the others.
void push_to_all(const BatchElement& element, PacketBatch* batch);

}  // namespace pawl::stock
