#include "driver/stock/infinite_source.hh"

#include <algorithm>

#include "driver/stock/support/pull_task.hh"

namespace pawl::stock {
namespace {

// Click's default, byte for byte.
constexpr char default_data[] =
    "Random bullshit in a packet, at least 64 bytes long. Well, now it is.";

BoundedIntArg length_parser() {
    return {INT32_MIN, 1 << 24};
}

BoundedIntArg burst_parser() {
    return {1, INT32_MAX};
}

}  // namespace

int InfiniteSource::configure(Vector<String>& conf, ErrorHandler* errh) {
    data_ = default_data;
    bool start_active = true;
    bool stop = false;
    String end_call;
    if (Args(conf, this, errh)
                .read_p("DATA", data_)
                .read_p("LIMIT", limit_)
                .read_p("BURST", burst_parser(), burst_)
                .read_p("ACTIVE", start_active)
                .read("LENGTH", length_parser(), length_)
                .read("DATASIZE", length_parser(), length_)
                .read("TIMESTAMP", timestamp_)
                .read("STOP", stop)
                .read("END_CALL", AnyArg(), end_call)
                .complete() < 0 ||
        build_original(errh) < 0) {
        return -1;
    }
    return configure_source(start_active, stop, end_call, "stop", errh);
}

void InfiniteSource::add_handlers() {
    add_source_handlers();
    expose_setting("limit", limit_, [this] { wake(); });
    expose_setting("burst", burst_, {}, burst_parser());
    expose_setting(
        "length", length_, [this] { build_original(ErrorHandler::default_handler()); },
        length_parser());
    add_data_handlers("data", Handler::f_read | Handler::f_raw, &data_);
    on_write("data", [this](const String& text, ErrorHandler* errh) {
        data_ = text;
        return build_original(errh);
    });
    on_press("reset", [this] {
        count().reset();
        wake();
    });
}

int InfiniteSource::initialize(ErrorHandler* errh) {
    if (Source::initialize(errh) < 0) return -1;
    if (output_is_push(0)) room_ = Notifier::downstream_full_signal(this, 0, &task());
    return 0;
}

void InfiniteSource::cleanup(CleanupStage /*stage*/) {
    if (original_) original_->kill();
}

int InfiniteSource::build_original(ErrorHandler* errh) {
    const int length = length_ < 0 ? data_.length() : length_;
    if (length > 0 && !data_) return errh->error("empty DATA cannot fill LENGTH");
    WritablePacket* packet = Packet::make(length);
    if (!packet) return errh->error("out of memory");
    for (int i = 0; i < length; ++i) packet->data()[i] = data_[i % data_.length()];
    if (original_) original_->kill();
    original_ = packet;
    return 0;
}

bool InfiniteSource::run_task(Task* /*task*/) {
    PacketBatch* batch = room_ ? pull_batch(0, std::min<unsigned>(burst_, max_burst)) : nullptr;
    if (!batch) return false;
    task().fast_reschedule();
    output_push_batch(0, batch);
    return true;
}

Packet* InfiniteSource::pull(int port) {
    PacketBatch* batch = pull_batch(port, 1);
    return batch ? batch->first() : nullptr;
}

PacketBatch* InfiniteSource::pull_batch(int /*port*/, unsigned limit) {
    if (!active()) {
        sleep();
        return nullptr;
    }
    const int64_t left = limit_ < 0 ? INT64_MAX : limit_ - static_cast<int64_t>(count().value());
    if (left <= 0) {
        finish();
        return nullptr;
    }
    const Timestamp now = timestamp_ ? Timestamp::now() : Timestamp();
    BatchBuilder copies;
    while (copies.count() < std::min<int64_t>(limit, left)) {
        Packet* copy = original_->clone();
        if (!copy) break;
        copy->set_timestamp_anno(now);
        copies.add(copy);
    }
    count().add(copies.count());
    return copies.finish();
}

EXPORT_ELEMENT(InfiniteSource)

}  // namespace pawl::stock
