#pragma once

#include <click/config.h>

#if HAVE_BATCH
#include <click/batchelement.hh>
#else
#include <click/element.hh>
#endif
#if !PAWL_DRIVER
#include <click/bitvector.hh>
#endif

#include "elements/common/packet_list.hh"

CLICK_DECLS

// The base of push elements that work on several packets at a time, with one source for hosts that
// have batches (pawl, FastClick) and hosts that have none (Click, where each list has one packet).
#if HAVE_BATCH
class PawlElement : public BatchElement {
#else
class PawlElement : public Element {
#endif
  public:
    using PacketList = pawl::PacketList;

    const char* processing() const override {
        return PUSH;
    }

    // Handles the packets that arrived on an input. Those left in the list are killed.
    virtual void push_packets(int /*port*/, PacketList& /*packets*/) {}

    // Empties the list into an output, or kills its packets if there is no such output. Tasks,
    // timers and selected() may call it too.
    void emit(int port, PacketList& packets) {
        if (port < 0 || port >= noutputs()) packets.clear();
        while (!packets.empty()) emit_some(port, packets);
    }

    // Even in batch mode, an element without batches may send single packets here.
    void push(int port, Packet* packet) final {
        PacketList packets;
        packets.append(packet);
        push_packets(port, packets);
    }

#if HAVE_BATCH
    // Left alone, FastClick turns batch mode on only downstream of a source of batches. Declaring
    // this element such a source makes emit() right wherever it stands in a pipeline.
    PawlElement() {
        in_batch_mode = BATCH_MODE_YES;
    }

#if !PAWL_DRIVER
    // FastClick's ToDPDKDevice serves only the threads that it expects. Any may emit from here.
    bool get_spawning_threads(Bitvector& threads, bool, int) override {
        for (int thread = 0; thread < threads.size(); ++thread) threads[thread] = true;
        return true;
    }
#endif

    void push_batch(int port, PacketBatch* batch) final {
        PacketList packets;
        append_batch(packets, batch);
        push_packets(port, packets);
    }

  private:
    void emit_some(int port, PacketList& packets) {
        constexpr unsigned max_batch = 256;  // FastClick's elements assume that batches are short.
        if (packets.size() <= max_batch) return output_push_batch(port, into_batch(packets));
        PacketList some;
        while (some.size() < max_batch) some.append(packets.pop_front());
        output_push_batch(port, into_batch(some));
    }
#else
  private:
    void emit_some(int port, PacketList& packets) {
        output(port).push(packets.pop_front());
    }
#endif
};

CLICK_ENDDECLS
