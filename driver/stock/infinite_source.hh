#pragma once

#include "driver/stock/support/source.hh"

namespace pawl::stock {

/*
=c
InfiniteSource([DATA, LIMIT, BURST, ACTIVE, LENGTH, TIMESTAMP, STOP, END_CALL])
=s basicsources
makes copies of one packet
=d
Makes LIMIT packets (default -1, no limit) that hold DATA, cut or repeated to LENGTH bytes if that
is given. With a push output it sends BURST at a time (default 1), and pauses while the queues
downstream are full. TIMESTAMP (default true) stamps each packet. After the last, STOP stops the
driver, or END_CALL calls a write handler. DATASIZE is an old name of LENGTH.
=h count read-only
=h reset write-only
Starts again from a count of zero.
=h active read/write
So are C<data>, C<length>, C<limit> and C<burst>.
*/
class InfiniteSource : public Source {
  public:
    const char* class_name() const override { return "InfiniteSource"; }
    const char* port_count() const override { return PORTS_0_1; }
    int configure(Vector<String>& conf, ErrorHandler* errh) override;
    void add_handlers() override;
    int initialize(ErrorHandler* errh) override;
    void cleanup(CleanupStage stage) override;

    bool run_task(Task* task) override;
    Packet* pull(int port) override;
    PacketBatch* pull_batch(int port, unsigned limit) override;

  private:
    int build_original(ErrorHandler* errh);

    String data_;
    Packet* original_ = nullptr;
    NotifierSignal room_;
    int64_t limit_ = -1;
    int length_ = -1;
    int burst_ = 1;
    bool timestamp_ = true;
};

}  // namespace pawl::stock
