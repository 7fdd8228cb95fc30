#pragma once

#include <click/config.h>

#include <mutex>

#include "elements/ftc/boxes/counting_element.hh"
#include "elements/ftc/boxes/threshold_call.hh"
#include "lib/middlebox/rate_meter.hh"

CLICK_DECLS

/*
=c

FTCCounter([I<keywords> COUNT_CALL, BYTE_COUNT_CALL])

=s pawl

Counter, with counts that survive the node

=d

Takes the place of Counter in an FTCRegion. It is push only, and has no LLRPC. An optional second
input and output let one counter see both directions.

=over 8

=item COUNT_CALL

"N HANDLER [VALUE]". Writes VALUE to HANDLER once the count has reached N. A transaction can have no
such effect, so the call comes up to 50 ms after the packet, where Counter's comes before it. It
also comes if the count was already past N. So a node that takes over makes the call too, since what
a handler changes is that node's own.

=item BYTE_COUNT_CALL

The same, for the count of bytes.

=back

=h count read-only

=h byte_count read-only

=h variables read-only

How many variables the counts are kept in.

=h rate read-only

Packets a second, averaged over about a quarter of a second, and zero on a replica. So are
C<byte_rate> and C<bit_rate>.

=h reset write-only

Sets the counts to zero. Also called C<reset_counts>.

=h count_call read/write

Replaces COUNT_CALL on this node. Reads as N.

=h byte_count_call read/write

=a Counter, FTCMonitor, FTCRegion
*/
class FTCCounter final : public CountingElement {
  public:
    const char* class_name() const override { return "FTCCounter"; }

    int configure(Vector<String>& conf, ErrorHandler* errh) override;
    int initialize(ErrorHandler* errh) override;
    void add_handlers() override;
    void run_timer(Timer* timer) override;

  private:
    // What this node makes of one of the totals.
    struct Gauge {
        pawl::middlebox::RateMeter rate;
        ThresholdCall trigger;
    };

    int process(Transaction& transaction, FTCPacket& packet) override;
    void upkeep(Upkeep& upkeep) override;
    int reset(ErrorHandler* errh) override;
    void sample(Gauge& gauge, uint64_t total);

    template <int Scale>
    static String read_rate(Element* element, void* gauge);
    static String read_call(Element* element, void* gauge);
    static int write_call(const String& text, Element* element, void* gauge, ErrorHandler* errh);

    std::mutex gauges_lock_;  // Click's handlers may run beside the timer.
    Gauge packets_;
    Gauge bytes_;
    std::vector<ThresholdCall> due_;
};

CLICK_ENDDECLS
