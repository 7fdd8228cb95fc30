#pragma once

#include <click/element.hh>

// FastClick's base class for elements that override push_batch() as well as push().
class BatchElement : public Element {
  public:
    void output_push(int port, Packet* packet) const { output(port).push(packet); }
    void output_push_batch(int port, PacketBatch* batch) const { output(port).push_batch(batch); }
    void checked_output_push_batch(int port, PacketBatch* batch) const {
        if (port >= 0 && port < noutputs()) {
            output_push_batch(port, batch);
        } else {
            batch->kill();
        }
    }
    PacketBatch* input_pull_batch(int port, unsigned limit) const {
        return input(port).pull_batch(limit);
    }
};

// Keeps batches together through T::simple_action().
template <typename T>
class SimpleElement : public BatchElement {
  public:
    void push_batch(int port, PacketBatch* batch) override {
        pawl::driver::BatchBuilder results;
        FOR_EACH_PACKET_SAFE(batch, packet) {
            packet->set_next(nullptr);
            if (Packet* result = static_cast<T*>(this)->T::simple_action(packet)) {
                results.add(result);
            }
        }
        if (results.count()) output_push_batch(port, results.finish());
    }
};
