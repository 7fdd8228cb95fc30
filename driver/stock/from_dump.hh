#pragma once

#include <click/timer.hh>

#include <optional>

#include "driver/stock/support/source.hh"

struct pcap;

namespace pawl::stock {

/*
=c
FromDump(FILENAME [, TIMING, FORCE_IP, ACTIVE, STOP, END_CALL])
=s traces
reads packets from a pcap file
=d
FILENAME C<-> is standard input. With TIMING, packets keep the gaps that they were recorded with.
FORCE_IP, which a file of raw IP implies, sets the IP header annotation and sends other packets to
output 1, or drops them. At the end of the file, STOP stops the driver, or END_CALL calls a write
handler. A damaged file is reported, and ends there.
=h count read-only
=h reset_counts write-only
=h active read/write
=h encap read-only
=h filename read-only
=h stop write-only
Deactivates the element and stops the driver.
*/
class FromDump : public Source {
  public:
    const char* class_name() const override { return "FromDump"; }
    const char* port_count() const override { return "0/1-2"; }
    const char* processing() const override { return PROCESSING_A_AH; }
    int configure(Vector<String>& conf, ErrorHandler* errh) override;
    void add_handlers() override;
    int initialize(ErrorHandler* errh) override;
    void cleanup(CleanupStage stage) override;

    bool run_task(Task* task) override;
    void run_timer(Timer* /*timer*/) override { wake(); }
    Packet* pull(int port) override;

  private:
    Packet* read_packet();
    bool wait_until_due(const Packet* packet);

    String filename_;
    pcap* file_ = nullptr;
    Packet* next_ = nullptr;
    Timer timer_{this};
    std::optional<Timestamp> clock_offset_;  // From the file's time to the steady clock.
    int link_type_ = 0;
    bool timing_ = false;
    bool force_ip_ = false;
    bool ended_ = false;
};

}  // namespace pawl::stock
