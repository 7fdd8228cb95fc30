#pragma once

#include "driver/stock/support/stock_element.hh"

namespace pawl::stock {

// Where a packet goes next. It is dropped if the element has no such output.
struct Routed {
    Packet* packet = nullptr;  // Null if the element has disposed of it.
    int output = 0;
};

// The base of elements that decide packet by packet, in `Routed T::route(Packet*)`. It serves
// push and pull, and splits a batch only where the output changes, so packets keep their order
// even if their paths join again.
template <typename T>
class PacketElement : public StockElement {
  public:
    const char* port_count() const override { return PORTS_1_1; }

    void push(int /*port*/, Packet* packet) override { send(decide(packet)); }

    void push_batch(int /*port*/, PacketBatch* batch) override {
        BatchBuilder run;
        int run_output = 0;
        FOR_EACH_PACKET_SAFE(batch, packet) {
            const Routed routed = decide(packet);
            if (!routed.packet) continue;
            if (routed.output != run_output && run.count() > 0) {
                output_push_batch(run_output, run.finish());
            }
            run_output = routed.output;
            run.add(routed.packet);
        }
        if (run.count() > 0) output_push_batch(run_output, run.finish());
    }

    Packet* pull(int /*port*/) override {
        Packet* packet = input(0).pull();
        return packet ? keep_or_send(decide(packet)) : nullptr;
    }

    PacketBatch* pull_batch(int /*port*/, unsigned limit) override {
        PacketBatch* batch = input_pull_batch(0, limit);
        if (!batch) return nullptr;
        BatchBuilder results;
        FOR_EACH_PACKET_SAFE(batch, packet) {
            if (Packet* result = keep_or_send(decide(packet))) results.add(result);
        }
        return results.finish();
    }

  private:
    // The result is either empty or names an output that exists.
    Routed decide(Packet* packet) {
        packet->set_next(nullptr);
        const Routed routed = static_cast<T*>(this)->route(packet);
        if (!routed.packet || (routed.output >= 0 && routed.output < noutputs())) return routed;
        routed.packet->kill();
        return {};
    }

    void send(Routed routed) {
        if (routed.packet) output_push(routed.output, routed.packet);
    }

    // Only output 0 is ever pulled.
    Packet* keep_or_send(Routed routed) {
        if (routed.output == 0) return routed.packet;
        send(routed);
        return nullptr;
    }
};

}  // namespace pawl::stock
