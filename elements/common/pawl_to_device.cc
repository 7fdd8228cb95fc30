#include <click/config.h>

#include "elements/common/pawl_to_device.hh"

#include <cerrno>
#include <click/args.hh>
#include <click/error.hh>
#include <system_error>

#include "elements/common/device_arg.hh"
#include "elements/common/element_messages.hh"
#include "elements/common/offload_anno.hh"

CLICK_DECLS

using pawl::PacketSocket;

int PawlToDevice::configure(Vector<String>& conf, ErrorHandler* errh) {
    if (Args(conf, this, errh).read_mp("DEVNAME", DeviceArg(), device_).complete() < 0) return -1;
    if (device_.is_kernel()) return 0;
    return reporting_failure(errh, [this] {
        port_ = pawl::DpdkPort::named(device_);
        port_->wishes().offloads = true;
    });
}

void PawlToDevice::add_handlers() {
    count_.expose(this, "count");
    byte_count_.expose(this, "byte_count");
    gso_count_.expose(this, "gso_count");
    drops_.expose(this, "drops");
    add_read_handler("last_error", read_last_error, 0);
    tso_count_.expose(this, "tso_count");
    copies_.expose(this, "copies");
    add_read_handler("offloads", read_offloads, 0);
    add_metrics_handlers(this);
}

void PawlToDevice::report(pawl::Exposition& out) {
    const auto add = [&](const char* metric, const char* help, const pawl::HandlerCounter& count) {
        out.counter(metric, help, count.value(), {{"device", device_.to_string()}});
    };
    add("device_sent_frames", "Frames that the device accepted.", count_);
    add("device_sent_bytes", "Bytes in the frames sent.", byte_count_);
    add("device_sent_gso_frames", "Frames sent that stand for several packets.", gso_count_);
    add("device_send_drops", "Frames that the device refused.", drops_);
}

int PawlToDevice::initialize(ErrorHandler* errh) {
    const auto open = [this] {
        if (port_) return port_->start();
        socket_.emplace(pawl::NetInterface::find(device_.target),
                        PacketSocket::Options{.offloads = true});
    };
    if (reporting_failure(errh, open) < 0) return -1;
#if !HAVE_BATCH
    flush_task_.initialize(this, !gathered_.empty());
#endif
    return 0;
}

void PawlToDevice::cleanup(CleanupStage) {
#if !HAVE_BATCH
    send_packets(gathered_);
#endif
    socket_.reset();
    port_.reset();
}

#if HAVE_BATCH

void PawlToDevice::push_packets(int, PacketList& packets) {
    send_packets(packets);
}

#else

void PawlToDevice::push_packets(int, PacketList& packets) {
    const std::lock_guard lock(gathered_mutex_);
    if (gathered_.empty() && flush_task_.initialized()) flush_task_.reschedule();
    gathered_.append_all(packets);
    if (gathered_.size() >= PacketSocket::max_batch) send_packets(gathered_);
}

bool PawlToDevice::run_task(Task*) {
    const std::lock_guard lock(gathered_mutex_);
    const bool has_work = !gathered_.empty();
    send_packets(gathered_);
    return has_work;
}

#endif

void PawlToDevice::send_on_port(PacketList& packets) {
    const auto moved = port_->send(click_current_cpu_id(), packets);
    count_.add(moved.frames);
    byte_count_.add(moved.bytes);
    gso_count_.add(moved.segmented);
    drops_.add(moved.dropped);
    tso_count_.add(moved.left_to_cut);
    copies_.add(moved.copied);
    if (moved.error != 0) last_error_.store(moved.error, std::memory_order_relaxed);
}

void PawlToDevice::send_packets(PacketList& packets) {
    if (port_) return send_on_port(packets);
    std::array<PacketSocket::Outgoing, PacketSocket::max_batch> frames;
    while (!packets.empty()) {
        PacketList batch;  // Keeps the frames alive until they are sent.
        while (!packets.empty() && batch.size() < frames.size()) {
            Packet* packet = packets.pop_front();
            frames[batch.size()] = {{packet->data(), packet->length()}, offload_anno(packet)};
            batch.append(packet);
        }
        send_frames(std::span(frames).first(batch.size()));
    }
}

void PawlToDevice::send_frames(Frames frames) {
    while (!frames.empty()) {
        // Another element may push from its own initialize() or cleanup().
        const auto [sent, error] =
            socket_ ? socket_->send(frames) : PacketSocket::Result{.error = ENETDOWN};
        if (sent > 0) {
            count_sent(frames.first(sent));
            frames = frames.subspan(sent);
            continue;
        }
        const bool rest_would_fail = error == EAGAIN || error == ENETDOWN || error == ENXIO;
        const size_t dropped = rest_would_fail ? frames.size() : 1;
        drops_.add(dropped);
        last_error_.store(error, std::memory_order_relaxed);
        frames = frames.subspan(dropped);
    }
}

void PawlToDevice::count_sent(Frames frames) {
    size_t bytes = 0;
    size_t segmented = 0;
    for (const auto& [frame, offload] : frames) {
        bytes += frame.size();
        segmented += offload.segmentation != pawl::Offload::Segmentation::none;
    }
    count_.add(frames.size());
    byte_count_.add(bytes);
    gso_count_.add(segmented);
}

String PawlToDevice::read_last_error(Element* element, void*) {
    const int error = static_cast<PawlToDevice*>(element)->last_error_;
    return error ? String(std::generic_category().message(error).c_str()) : String();
}

String PawlToDevice::read_offloads(Element* element, void*) {
    const auto& port = static_cast<PawlToDevice*>(element)->port_;
    return port ? click_string(port->offloads()) : String();
}

CLICK_ENDDECLS
EXPORT_ELEMENT(PawlToDevice)
ELEMENT_MT_SAFE(PawlToDevice)
