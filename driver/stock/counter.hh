#pragma once

#include <click/sync.hh>

#include <optional>

#include "driver/stock/support/stock_element.hh"
#include "driver/stock/support/write_call.hh"

namespace pawl::stock {

/*
=c
Counter([COUNT_CALL, BYTE_COUNT_CALL])
=s counters
counts packets and bytes
=d
COUNT_CALL "N HANDLER [VALUE]" calls a write handler once, before the Nth packet goes on.
BYTE_COUNT_CALL does the same when N bytes have been counted.
=h count read-only
=h byte_count read-only
=h rate read-only
Packets a second, as a moving average. So are C<byte_rate> and C<bit_rate>.
=h reset write-only
Also called C<reset_counts>.
=h count_call read/write
=h byte_count_call write-only
*/
class Counter : public StockElement {
  public:
    const char* class_name() const override { return "Counter"; }
    const char* port_count() const override { return PORTS_1_1; }
    int configure(Vector<String>& conf, ErrorHandler* errh) override;
    void add_handlers() override;
    int initialize(ErrorHandler* errh) override;

    Packet* simple_action(Packet* packet) override;
    void push_batch(int port, PacketBatch* batch) override;
    PacketBatch* pull_batch(int port, unsigned limit) override;

  private:
    // A total, its recent rate, and a call to make at a threshold.
    struct Meter {
        // True if the call is now due.
        bool add(uint64_t amount, int64_t now_ms);
        int set_trigger(String text, ErrorHandler* errh);

        uint64_t total = 0;
        uint64_t this_millisecond = 0;
        int64_t millisecond = 0;
        double per_millisecond = 0;
        std::optional<uint64_t> threshold;
        WriteCall call;
        bool called = false;
    };

    void count(uint64_t packets, uint64_t bytes);
    void count(PacketBatch* batch);
    bool has_trigger() const { return packets_.threshold || bytes_.threshold; }
    String rate(Meter& meter, int scale);
    int replace_trigger(Meter& meter, const String& text, ErrorHandler* errh);

    SimpleSpinlock lock_;
    Meter packets_;
    Meter bytes_;
};

}  // namespace pawl::stock
