#pragma once

#include <click/sync.hh>

#include "driver/stock/support/packet_element.hh"
#include "driver/stock/support/pull_task.hh"

struct pcap_dumper;

namespace pawl::stock {

/*
=c
ToDump(FILENAME [, SNAPLEN, ENCAP, EXTRA_LENGTH, NANO, UNBUFFERED])
=s traces
writes packets to a pcap file
=d
Writes the first SNAPLEN bytes (default 2000; 0 is all) of each packet, and passes it on if there is
an output. FILENAME C<-> is standard output. ENCAP is the link type (default ETHER). EXTRA_LENGTH
(default true) adds that annotation to the recorded length, NANO (default true) keeps nanoseconds,
and UNBUFFERED writes each packet at once. A failed write is reported, and ends the file.
=h count read-only
=h reset_counts write-only
=h filename read-only
*/
class ToDump : public PacketElement<ToDump> {
  public:
    const char* class_name() const override { return "ToDump"; }
    const char* port_count() const override { return "1/0-1"; }
    int configure(Vector<String>& conf, ErrorHandler* errh) override;
    void add_handlers() override;
    int initialize(ErrorHandler* errh) override;
    void cleanup(CleanupStage stage) override;

    bool run_task(Task* task) override;
    Routed route(Packet* packet);

  private:
    bool pulls() const { return input_is_pull(0) && noutputs() == 0; }
    bool check_file(bool flush);

    String filename_;
    SimpleSpinlock lock_;
    pcap_dumper* file_ = nullptr;
    PullTask task_{this};
    Tally count_;
    int snap_length_ = 2000;
    int link_type_ = 0;
    bool extra_length_ = true;
    bool nano_ = true;
    bool unbuffered_ = false;
};

}  // namespace pawl::stock
