#include "driver/stock/counter.hh"

#include <fmt/core.h>

#include <cmath>
#include <mutex>
#include <utility>

namespace pawl::stock {
namespace {

// The weight of each millisecond in the moving average, as in Click.
constexpr double weight = 1.0 / 16;

int64_t now_ms() {
    return Timestamp::recent_steady().msecval();
}

}  // namespace

bool Counter::Meter::add(uint64_t amount, int64_t now_ms) {
    if (now_ms > millisecond) {
        const auto latest = static_cast<double>(std::exchange(this_millisecond, 0));
        per_millisecond += weight * (latest - per_millisecond);
        per_millisecond *= std::pow(1 - weight, now_ms - millisecond - 1);
        millisecond = now_ms;
    }
    this_millisecond += amount;
    total += amount;
    return amount > 0 && threshold && total >= *threshold && !std::exchange(called, true);
}

int Counter::Meter::set_trigger(String text, ErrorHandler* errh) {
    uint64_t count = 0;
    if (!IntArg().parse(cp_shift_spacevec(text), count)) {
        return errh->error("a call has the form %<COUNT HANDLER [VALUE]%>");
    }
    threshold = count;
    call = WriteCall(text);
    called = false;
    return 0;
}

int Counter::configure(Vector<String>& conf, ErrorHandler* errh) {
    String count_call;
    String byte_count_call;
    if (Args(conf, this, errh)
            .read("COUNT_CALL", AnyArg(), count_call)
            .read("BYTE_COUNT_CALL", AnyArg(), byte_count_call)
            .complete() < 0) {
        return -1;
    }
    if (count_call && packets_.set_trigger(count_call, errh) < 0) return -1;
    return byte_count_call ? bytes_.set_trigger(byte_count_call, errh) : 0;
}

void Counter::add_handlers() {
    expose("count", packets_.total);
    expose("byte_count", bytes_.total);
    on_read("rate", [this] { return rate(packets_, 1); });
    on_read("byte_rate", [this] { return rate(bytes_, 1); });
    on_read("bit_rate", [this] { return rate(bytes_, 8); });
    for (const char* handler : {"reset", "reset_counts"}) {
        on_press(handler, [this] {
            packets_.total = bytes_.total = 0;
            packets_.called = bytes_.called = false;
        });
    }
    on_read("count_call", [this] { return packets_.threshold ? String(*packets_.threshold) : ""; });
    on_write("count_call", [this](const String& text, ErrorHandler* errh) {
        return replace_trigger(packets_, text, errh);
    });
    on_write("byte_count_call", [this](const String& text, ErrorHandler* errh) {
        return replace_trigger(bytes_, text, errh);
    });
}

int Counter::initialize(ErrorHandler* errh) {
    return packets_.call.resolve(this, errh) < 0 ? -1 : bytes_.call.resolve(this, errh);
}

int Counter::replace_trigger(Meter& meter, const String& text, ErrorHandler* errh) {
    Meter changed = meter;
    if (changed.set_trigger(text, errh) < 0 || changed.call.resolve(this, errh) < 0) return -1;
    meter = changed;
    return 0;
}

String Counter::rate(Meter& meter, int scale) {
    const std::lock_guard guard(lock_);
    meter.add(0, now_ms());
    return fmt::format("{}", std::round(meter.per_millisecond * 1000 * scale * 100) / 100);
}

void Counter::count(uint64_t packets, uint64_t bytes) {
    const int64_t now = now_ms();
    lock_.acquire();
    // As in Click, a packet threshold that lies in the past is never reached.
    const bool packets_due = packets_.add(packets, now) && packets_.total == packets_.threshold;
    const bool bytes_due = bytes_.add(bytes, now);
    lock_.release();
    if (packets_due) packets_.call();
    if (bytes_due) bytes_.call();
}

void Counter::count(PacketBatch* batch) {
    uint64_t bytes = 0;
    FOR_EACH_PACKET(batch, packet) bytes += packet->length();
    count(batch->count(), bytes);
}

Packet* Counter::simple_action(Packet* packet) {
    count(1, packet->length());
    return packet;
}

// A trigger fires between two particular packets, so with one they go singly.
void Counter::push_batch(int port, PacketBatch* batch) {
    if (has_trigger()) {
        StockElement::push_batch(port, batch);
        return;
    }
    count(batch);
    output_push_batch(0, batch);
}

PacketBatch* Counter::pull_batch(int port, unsigned limit) {
    if (has_trigger()) return StockElement::pull_batch(port, limit);
    PacketBatch* batch = input_pull_batch(0, limit);
    if (batch) count(batch);
    return batch;
}

EXPORT_ELEMENT(Counter)

}  // namespace pawl::stock
