#include <click/config.h>

#include "elements/ftc/boxes/ftc_counter.hh"

#include <fmt/core.h>

#include <cmath>

#include "elements/common/element_clock.hh"
#include "elements/common/pawl_args.hh"

CLICK_DECLS

int FTCCounter::configure(Vector<String>& conf, ErrorHandler* errh) {
    String count_call;
    String byte_count_call;
    if (Args(conf, this, errh)
            .read("COUNT_CALL", AnyArg(), count_call)
            .read("BYTE_COUNT_CALL", AnyArg(), byte_count_call)
            .complete() < 0) {
        return -1;
    }
    make_totals({});
    if (count_call && packets_.trigger.parse(count_call, errh) < 0) return -1;
    return byte_count_call ? bytes_.trigger.parse(byte_count_call, errh) : 0;
}

int FTCCounter::initialize(ErrorHandler* errh) {
    if (packets_.trigger.resolve(this, errh) < 0 || bytes_.trigger.resolve(this, errh) < 0) {
        return -1;
    }
    return CountingElement::initialize(errh);
}

int FTCCounter::process(Transaction& transaction, FTCPacket& packet) {
    totals().add_packet(transaction, packet.get()->length());
    return packet.port();
}

// The calls wait until the upkeep is over, because a handler may itself change the state.
void FTCCounter::run_timer(Timer* timer) {
    CountingElement::run_timer(timer);
    for (const ThresholdCall& due : std::exchange(due_, {})) due.call();
}

void FTCCounter::upkeep(Upkeep& upkeep) {
    const std::lock_guard lock(gauges_lock_);
    const pawl::middlebox::Volume total = totals().sum(upkeep.store());
    sample(packets_, total.packets);
    sample(bytes_, total.bytes);
}

void FTCCounter::sample(Gauge& gauge, uint64_t total) {
    gauge.rate.sample(total, steady_now());
    if (gauge.trigger.becomes_due(total)) due_.push_back(gauge.trigger);
}

int FTCCounter::reset(ErrorHandler* errh) {
    if (CountingElement::reset(errh) < 0) return -1;
    const std::lock_guard lock(gauges_lock_);
    packets_.trigger.rearm();
    bytes_.trigger.rearm();
    return 0;
}

void FTCCounter::add_handlers() {
    CountingElement::add_handlers();
    add_read_handler("rate", read_rate<1>, &packets_);
    add_read_handler("byte_rate", read_rate<1>, &bytes_);
    add_read_handler("bit_rate", read_rate<8>, &bytes_);
    add_read_handler("count_call", read_call, &packets_);
    add_read_handler("byte_count_call", read_call, &bytes_);
    add_write_handler("count_call", write_call, &packets_);
    add_write_handler("byte_count_call", write_call, &bytes_);
}

template <int Scale>
String FTCCounter::read_rate(Element* element, void* gauge) {
    const std::lock_guard lock(static_cast<FTCCounter*>(element)->gauges_lock_);
    const double rate = static_cast<Gauge*>(gauge)->rate.per_second(steady_now()) * Scale;
    return click_string(fmt::format("{}", std::round(rate * 100) / 100));
}

String FTCCounter::read_call(Element* element, void* gauge) {
    const std::lock_guard lock(static_cast<FTCCounter*>(element)->gauges_lock_);
    return static_cast<Gauge*>(gauge)->trigger.unparse_threshold();
}

int FTCCounter::write_call(const String& text, Element* element, void* gauge, ErrorHandler* errh) {
    ThresholdCall trigger;
    if (trigger.parse(text, errh) < 0 || trigger.resolve(element, errh) < 0) return -1;
    const std::lock_guard lock(static_cast<FTCCounter*>(element)->gauges_lock_);
    static_cast<Gauge*>(gauge)->trigger = trigger;
    return 0;
}

CLICK_ENDDECLS
EXPORT_ELEMENT(FTCCounter)
ELEMENT_MT_SAFE(FTCCounter)
