#include "driver/stock/dpdk_devices.hh"

#include <click/etheraddress.hh>
#include <click/router.hh>

#include "elements/common/device_arg.hh"
#include "elements/common/element_messages.hh"

namespace pawl::stock {
namespace {

constexpr int highest_queue = 1023;
constexpr unsigned blocking_patience_us = 1'000'000;

// Click's ports have no prefix.
struct DpdkPortArg {
    static bool parse(const String& text, DeviceName& result, const ArgContext& args) {
        return DeviceArg::parse(text, result, args) &&
               (!result.is_kernel() || DeviceArg::parse("dpdk:" + text, result, args));
    }
};

}  // namespace

Args& DpdkElement::read_port(Args& args) {
    return args.read_mp("PORT", DpdkPortArg(), name_)
        .read_p("QUEUE", BoundedIntArg(INT32_MIN, highest_queue), queue_)
        .read("NDESC", BoundedIntArg(32, 32768), descriptors_)
        .read("ALLOW_NONEXISTENT", may_be_absent_);
}

bool DpdkElement::start_port() {
    try {
        port_->facts();
    } catch (const std::runtime_error&) {
        if (!may_be_absent_) throw;
        return false;
    }
    port_->start();
    return true;
}

void DpdkElement::expose_statistic(const char* name, uint64_t DpdkPort::Statistics::*field) {
    on_read(name, [this, field] { return String(port_->statistics().*field); });
}

int FromDPDKDevice::configure(Vector<String>& conf, ErrorHandler* errh) {
    Args args(conf, this, errh);
    EtherAddress address;
    bool has_address = false;
    unsigned mtu = 0;
    if (read_port(args)
            .read("PROMISC", promiscuous_)
            .read("BURST", BoundedIntArg(1U, DpdkPort::max_burst), burst_)
            .read("MAC", address)
            .read_status(has_address)
            .read("MTU", BoundedIntArg(68, 16128), mtu)
            .read("ACTIVE", active_)
            .complete() < 0) {
        return -1;
    }
    return reporting_failure(errh, [&] {
        port_ = DpdkPort::named(name_);
        queue_ = port_->claim_receive_queue(
            router(), queue_ < 0 ? std::nullopt : std::optional<unsigned>(queue_));
        DpdkPort::Wishes& wishes = port_->wishes();
        if (descriptors_ != 0) wishes.receive_descriptors = descriptors_;
        if (mtu != 0) wishes.mtu = mtu;
        if (has_address) std::copy_n(address.data(), 6, wishes.address.emplace().begin());
    });
}

void FromDPDKDevice::add_handlers() {
    expose("count", count_);
    on_press("reset_count", [this] { count_.reset(); });
    expose_setting("active", active_, [this] {
        if (poller_) poller_->set_active(active_);
    });
    on_read("mac", [this] {
        return poller_ ? EtherAddress(port_->facts().address.data()).unparse_colon() : String();
    });
    on_read("carrier", [this] { return String(port_->has_carrier() ? 1 : 0); });
    on_read("nb_rx_queues", [this] { return String(port_->receive_queues()); });
    on_read("nb_tx_queues", [this] { return String(port_->send_queues()); });
    expose_statistic("hw_count", &DpdkPort::Statistics::received);
    expose_statistic("hw_bytes", &DpdkPort::Statistics::received_bytes);
    expose_statistic("hw_dropped", &DpdkPort::Statistics::missed);
    expose_statistic("hw_errors", &DpdkPort::Statistics::receive_errors);
}

int FromDPDKDevice::initialize(ErrorHandler* errh) {
    return reporting_failure(errh, [this] {
        if (!start_port()) return;
        if (promiscuous_) port_->receive_promiscuously();
        poller_.emplace(this, *port_, [this] { return read(); }).set_active(active_);
    });
}

bool FromDPDKDevice::read() {
    PacketList packets;
    port_->receive(queue_, burst_, packets);
    if (packets.empty()) return false;
    count_.add(packets.size());
    output_push_batch(0, into_batch(packets));
    return true;
}

int ToDPDKDevice::configure(Vector<String>& conf, ErrorHandler* errh) {
    Args args(conf, this, errh);
    int unused = 0;
    if (read_port(args)
            .read("BLOCKING", blocking_)
            .read("IQUEUE", unused)
            .read("BURST", unused)
            .read("TIMEOUT", unused)
            .complete() < 0) {
        return -1;
    }
    return reporting_failure(errh, [this] {
        port_ = DpdkPort::named(name_);
        DpdkPort::Wishes& wishes = port_->wishes();
        if (descriptors_ != 0) wishes.send_descriptors = descriptors_;
        if (queue_ >= 0) wishes.send_queues = std::max<unsigned>(wishes.send_queues, queue_ + 1);
    });
}

void ToDPDKDevice::add_handlers() {
    expose("count", count_);
    expose("dropped", dropped_);
    on_press("reset_counts", [this] {
        count_.reset();
        dropped_.reset();
    });
    expose_statistic("hw_count", &DpdkPort::Statistics::sent);
    expose_statistic("hw_bytes", &DpdkPort::Statistics::sent_bytes);
    expose_statistic("hw_errors", &DpdkPort::Statistics::send_errors);
}

int ToDPDKDevice::initialize(ErrorHandler* errh) {
    return reporting_failure(errh, [this] { start_port(); });
}

void ToDPDKDevice::push(int port, Packet* packet) {
    push_batch(port, PacketBatch::make_from_packet(packet));
}

// After one wait in vain it does not wait again until the port has taken something.
void ToDPDKDevice::push_batch(int /*port*/, PacketBatch* batch) {
    if (!port_) return batch->kill();
    PacketList packets;
    append_batch(packets, batch);
    const bool was_stuck = is_stuck_.load(std::memory_order_relaxed);
    const auto moved = port_->send(queue_ < 0 ? click_current_cpu_id() : queue_, packets,
                                   blocking_ && !was_stuck ? blocking_patience_us : 0);
    count_.add(moved.frames);
    if (moved.dropped != 0) dropped_.add(moved.dropped);
    const bool is_stuck = moved.error == ENOBUFS && (moved.frames == 0 || !was_stuck);
    if (is_stuck != was_stuck) is_stuck_.store(is_stuck, std::memory_order_relaxed);
}

int DPDKInfo::configure(Vector<String>& conf, ErrorHandler* errh) {
    unsigned buffers = 0;
    const int result =
        Args(conf, this, errh).read_p("NB_MBUF", BoundedIntArg(1, 1 << 24), buffers).complete();
    if (buffers != 0) DpdkPort::default_buffers = buffers;
    return result;
}

EXPORT_ELEMENT(FromDPDKDevice)
EXPORT_ELEMENT(ToDPDKDevice)
EXPORT_ELEMENT(DPDKInfo)

}  // namespace pawl::stock
