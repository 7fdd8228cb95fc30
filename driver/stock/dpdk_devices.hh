#pragma once

#include <optional>

#include "driver/stock/support/stock_element.hh"
#include "elements/common/queue_poller.hh"

namespace pawl::stock {

// What the two directions share: PORT, QUEUE, NDESC, ALLOW_NONEXISTENT and the counts.
class DpdkElement : public StockElement {
  public:
    const char* processing() const override { return PUSH; }
    void cleanup(CleanupStage) override { port_.reset(); }

  protected:
    Args& read_port(Args& args);
    // False if the port is absent, and may be. Throws std::runtime_error.
    bool start_port();
    void expose_statistic(const char* name, uint64_t DpdkPort::Statistics::*field);

    DeviceName name_;
    int queue_ = -1;
    unsigned descriptors_ = 0;
    bool may_be_absent_ = false;
    std::shared_ptr<DpdkPort> port_;
    Tally count_;
};

/*
=c
FromDPDKDevice(PORT [, QUEUE, PROMISC, BURST, NDESC, MAC, MTU, ALLOW_NONEXISTENT, ACTIVE])
=s netdevices
pushes the frames of one receive queue of a DPDK port
=d
PORT is a number, a PCI address, or any DPDK device that PawlFromDevice takes. Without a QUEUE, each
element takes the port's next one, and the port spreads flows over them. Frames are not copied.
Handlers: count, reset_count, active, mac, carrier, nb_rx_queues, nb_tx_queues, hw_count, hw_bytes,
hw_dropped and hw_errors.
=a ToDPDKDevice, DPDKInfo, PawlFromDevice
*/
class FromDPDKDevice : public DpdkElement {
  public:
    const char* class_name() const override { return "FromDPDKDevice"; }
    const char* port_count() const override { return PORTS_0_1; }
    int configure(Vector<String>& conf, ErrorHandler* errh) override;
    void add_handlers() override;
    int initialize(ErrorHandler* errh) override;

  private:
    bool read();

    unsigned burst_ = 32;
    bool promiscuous_ = false;
    bool active_ = true;
    std::optional<QueuePoller> poller_;
};

/*
=c
ToDPDKDevice(PORT [, QUEUE, BLOCKING, NDESC, ALLOW_NONEXISTENT, IQUEUE, BURST, TIMEOUT])
=s netdevices
sends the frames pushed to it on a DPDK port
=d
Sends each batch at once, so IQUEUE, BURST and TIMEOUT have nothing to bound. Without a QUEUE, each
thread uses its own where the port has enough. With BLOCKING (the default) it waits up to a second
for room. Handlers: count, dropped, reset_counts, hw_count, hw_bytes and
hw_errors.
=a FromDPDKDevice, PawlToDevice
*/
class ToDPDKDevice : public DpdkElement {
  public:
    const char* class_name() const override { return "ToDPDKDevice"; }
    const char* port_count() const override { return PORTS_1_0; }
    int configure(Vector<String>& conf, ErrorHandler* errh) override;
    void add_handlers() override;
    int initialize(ErrorHandler* errh) override;

    void push(int port, Packet* packet) override;
    void push_batch(int port, PacketBatch* batch) override;

  private:
    bool blocking_ = true;
    std::atomic<bool> is_stuck_ = false;
    Tally dropped_;
};

/*
=c
DPDKInfo([NB_MBUF])
=s information
sets the number of buffers of each DPDK port
=a FromDPDKDevice
*/
class DPDKInfo : public StockElement {
  public:
    const char* class_name() const override { return "DPDKInfo"; }
    int configure(Vector<String>& conf, ErrorHandler* errh) override;
};

}  // namespace pawl::stock
