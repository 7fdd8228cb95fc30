#pragma once

#include <click/notifier.hh>

#include "driver/stock/support/stock_element.hh"
#include "driver/stock/support/tap_device.hh"

namespace pawl::stock {

/*
=c
FromHost(DEVNAME [, DST, GATEWAY, ETHER, HEADROOM, MTU])
=s comm
reads the frames that the kernel sends to a tap device
=d
Creates the tap device DEVNAME, with the Ethernet address ETHER if that is given. DST, an
ADDRESS/PREFIX, gives it an address and brings it up, and GATEWAY adds a default route. Frames are
cut to MTU bytes (default 2048), and get their IP header and destination annotations as if they were
IPv4. Reading pauses while the queues downstream are full.
=h dev_name read-only
=h signal read-only
False while reading is paused.
=a ToHost
*/
class FromHost : public StockElement {
  public:
    const char* class_name() const override { return "FromHost"; }
    const char* port_count() const override { return PORTS_0_1; }
    const char* processing() const override { return PUSH; }
    int configure_phase() const override { return CONFIGURE_PHASE_PRIVILEGED; }
    int configure(Vector<String>& conf, ErrorHandler* errh) override;
    void add_handlers() override;
    int initialize(ErrorHandler* errh) override;
    void cleanup(CleanupStage stage) override;

    void selected(int fd, int mask) override;
    bool run_task(Task* task) override;

    const String& device_name() const { return settings_.name; }
    int fd() const { return tap_.get(); }

  private:
    TapSettings settings_;
    FileDescriptor tap_;
    Task resume_task_{this};
    NotifierSignal room_;
    unsigned headroom_ = Packet::default_headroom + 2;  // Aligns the IP header.
    unsigned mtu_ = 2048;
};

/*
=c
ToHost(DEVNAME)
=s comm
hands frames to the kernel through a tap device
=d
The kernel receives them on DEVNAME, which a FromHost in the same pipeline must create.
=h dev_name read-only
=h drops read-only
Frames that the kernel refused. The first is reported.
=a FromHost
*/
class ToHost : public StockElement {
  public:
    const char* class_name() const override { return "ToHost"; }
    const char* port_count() const override { return PORTS_1_0; }
    const char* processing() const override { return PUSH; }
    int configure(Vector<String>& conf, ErrorHandler* errh) override;
    void add_handlers() override;

    void push(int port, Packet* packet) override;

  private:
    String device_name_;
    const FromHost* owner_ = nullptr;
    Tally drops_;
};

}  // namespace pawl::stock
