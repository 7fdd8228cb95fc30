#pragma once

#include <click/timer.hh>

#include <optional>

#include "driver/stock/support/packet_fifo.hh"
#include "driver/stock/support/pull_task.hh"
#include "driver/stock/support/stock_element.hh"
#include "elements/common/packet_socket.hh"

namespace pawl::stock {

/*
=c
ToDevice(DEVNAME [, BURST, METHOD])
=s netdevices
pulls frames and sends them on a network interface
=d
Sends up to BURST frames at a time (default 32), and waits while the device is busy. Frames that
were sent leave by output 0, and frames that the device refused by output 1, if those exist. The
first few refusals are reported. A FromDevice on the same interface never sees the frames.
METHOD may only be LINUX.
=a FromDevice, PawlToDevice
*/
class ToDevice : public StockElement {
  public:
    const char* class_name() const override { return "ToDevice"; }
    const char* port_count() const override { return "1/0-2"; }
    const char* processing() const override { return PULL_TO_PUSH; }
    int configure(Vector<String>& conf, ErrorHandler* errh) override;
    void add_handlers() override { add_task_handlers(&task_); }
    int initialize(ErrorHandler* errh) override;

    bool run_task(Task* task) override;

  private:
    PacketSocket::Result send_unsent() const;
    void back_off();

    String device_name_;
    std::optional<PacketSocket> own_socket_;
    const PacketSocket* socket_ = nullptr;
    PullTask task_{this};
    Timer retry_timer_{&task_};
    PacketFifo unsent_;  // At most one burst.
    Tally refusals_;
    unsigned burst_ = 32;
    int backoff_us_ = 0;
};

}  // namespace pawl::stock
