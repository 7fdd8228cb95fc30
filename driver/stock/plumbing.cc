#include "driver/stock/plumbing.hh"

namespace pawl::stock {

void* Idle::cast(const char* type) {
    return String(type) == Notifier::EMPTY_NOTIFIER ? &never_ : StockElement::cast(type);
}

int Discard::configure(Vector<String>& conf, ErrorHandler* errh) {
    if (Args(conf, this, errh).read("ACTIVE", active_).read("BURST", burst_).complete() < 0) {
        return -1;
    }
    if (!active_ && input_is_push(0)) return errh->error("ACTIVE needs a pull input");
    return 0;
}

void Discard::add_handlers() {
    expose_count(count_);
    if (input_is_push(0)) return;
    expose_setting("active", active_, [this] { task_.reschedule(); });
    add_task_handlers(&task_);
}

int Discard::initialize(ErrorHandler* /*errh*/) {
    if (input_is_pull(0)) task_.start(this, active_);
    return 0;
}

void Discard::push(int /*port*/, Packet* packet) {
    count_.add();
    packet->kill();
}

void Discard::push_batch(int /*port*/, PacketBatch* batch) {
    count_.add(batch->count());
    batch->kill();
}

bool Discard::run_task(Task* /*task*/) {
    PacketBatch* batch = active_ ? task_.pull(burst_ == 0 ? max_burst : burst_) : nullptr;
    if (batch) push_batch(0, batch);
    return batch != nullptr;
}

int Tee::configure(Vector<String>& conf, ErrorHandler* errh) {
    int arms = noutputs();
    if (Args(conf, this, errh).read_p("N", arms).complete() < 0) return -1;
    if (arms != noutputs())
        return errh->error("N is %d, but %d outputs are used", arms, noutputs());
    return 0;
}

void Tee::push(int /*port*/, Packet* packet) {
    push_to_all(*this, PacketBatch::make_from_packet(packet));
}

void Tee::push_batch(int /*port*/, PacketBatch* batch) {
    push_to_all(*this, batch);
}

void push_to_all(const BatchElement& element, PacketBatch* batch) {
    const int last = element.noutputs() - 1;
    for (int port = 0; port < last; ++port) {
        BatchBuilder copies;
        FOR_EACH_PACKET(batch, packet) {
            if (Packet* copy = packet->clone()) copies.add(copy);
        }
        if (copies.count() > 0) element.output_push_batch(port, copies.finish());
    }
    element.checked_output_push_batch(last, batch);
}

EXPORT_ELEMENT(Null)
EXPORT_ELEMENT(Idle)
EXPORT_ELEMENT(Discard)
EXPORT_ELEMENT(Tee)

}  // namespace pawl::stock
