#include "driver/stock/queue.hh"

#include <algorithm>
#include <mutex>

namespace pawl::stock {

void* Queue::cast(const char* type) {
    if (String(type) == Notifier::EMPTY_NOTIFIER) return static_cast<Notifier*>(&not_empty_);
    if (String(type) == Notifier::FULL_NOTIFIER) return static_cast<Notifier*>(&not_full_);
    return StockElement::cast(type);
}

int Queue::configure(Vector<String>& conf, ErrorHandler* errh) {
    return Args(conf, this, errh).read_p("CAPACITY", capacity_).complete();
}

void Queue::add_handlers() {
    on_read("length", [this] { return String(packets_.size()); });
    expose("highwater_length", highwater_);
    expose("drops", drops_);
    expose_setting("capacity", capacity_, [this] { apply_capacity(); });
    on_press("reset_counts", [this] {
        drops_.reset();
        highwater_ = packets_.size();
    });
    on_press("reset", [this] {
        if (PacketBatch* all = pull_batch(0, capacity_)) checked_output_push_batch(1, all);
    });
}

void Queue::push(int port, Packet* packet) {
    push_batch(port, PacketBatch::make_from_packet(packet));
}

void Queue::push_batch(int /*port*/, PacketBatch* batch) {
    PacketFifo arrivals;
    arrivals.append(batch);
    {
        const std::lock_guard guard(lock_);
        packets_.append(arrivals.take(capacity_ - packets_.size()));
        highwater_ = std::max(highwater_, packets_.size());
        if (packets_.size() > 0 && !not_empty_.active()) not_empty_.wake();
        signal_room();
    }
    if (arrivals.size() == 0) return;
    if (drops_.add(arrivals.size()) == 0 && capacity_ > 0) {
        click_chatter("%p{element}: overflow", this);
    }
    checked_output_push_batch(1, arrivals.take());
}

Packet* Queue::pull(int port) {
    PacketBatch* batch = pull_batch(port, 1);
    return batch ? batch->first() : nullptr;
}

PacketBatch* Queue::pull_batch(int /*port*/, unsigned limit) {
    const std::lock_guard guard(lock_);
    if (packets_.size() == 0) not_empty_.sleep();
    PacketBatch* batch = packets_.take(limit);
    signal_room();
    return batch;
}

void Queue::apply_capacity() {
    const std::lock_guard guard(lock_);
    PacketBatch* kept = packets_.take(capacity_);
    packets_.discard(packets_.size());
    packets_.append(kept);
    signal_room();
}

// A queue of no capacity would never wake its sources again, so it never stops them.
void Queue::signal_room() {
    const bool room = packets_.size() < capacity_ || capacity_ == 0;
    if (room != not_full_.active()) not_full_.set_active(room);
}

int Unqueue::configure(Vector<String>& conf, ErrorHandler* errh) {
    return Args(conf, this, errh)
        .read_p("BURST", burst_)
        .read("ACTIVE", active_)
        .read("LIMIT", limit_)
        .complete();
}

void Unqueue::add_handlers() {
    const auto changed = [this] { apply_settings(); };
    expose("count", count_);
    expose_setting("active", active_, changed);
    expose_setting("burst", burst_, changed);
    expose_setting("limit", limit_, changed);
    for (const char* handler : {"reset", "reset_counts"}) {
        on_press(handler, [this] {
            count_ = 0;
            apply_settings();
        });
    }
    add_task_handlers(&task_);
}

int Unqueue::initialize(ErrorHandler* errh) {
    if (burst_ == 0) errh->warning("BURST is 0, so no packet will move");
    task_.start(this, false);
    apply_settings();
    return 0;
}

void Unqueue::apply_settings() {
    if (burst_ < 0) burst_ = INT32_MAX;
    if (active_) task_.reschedule();
}

bool Unqueue::run_task(Task* /*task*/) {
    const int64_t wanted = limit_ < 0 ? burst_ : std::min<int64_t>(burst_, limit_ - count_);
    PacketBatch* batch = active_ && wanted > 0 ? task_.pull(wanted) : nullptr;
    if (!batch) return false;
    count_ += batch->count();
    output_push_batch(0, batch);
    return true;
}

EXPORT_ELEMENT(Queue)
EXPORT_ELEMENT(Unqueue)

}  // namespace pawl::stock
