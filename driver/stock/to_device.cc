#include "driver/stock/to_device.hh"

#include <click/router.hh>

#include <algorithm>
#include <stdexcept>

#include "driver/stock/from_device.hh"

namespace pawl::stock {
namespace {

constexpr int min_backoff_us = 50;
constexpr int max_backoff_us = 20'000;
constexpr uint64_t max_complaints = 5;

}  // namespace

int ToDevice::configure(Vector<String>& conf, ErrorHandler* errh) {
    String method;
    return Args(conf, this, errh)
        .read_mp("DEVNAME", device_name_)
        .read("BURST", BoundedIntArg(1, INT32_MAX), burst_)
        .read("METHOD", MethodArg(), method)
        .complete();
}

int ToDevice::initialize(ErrorHandler* errh) {
    // Linux shows a sent frame to every packet socket but the one that sent it.
    for (const Element* element : router()->elements()) {
        const auto* reader = dynamic_cast<const FromDevice*>(element);
        if (!socket_ && reader && reader->device_name() == device_name_) socket_ = reader->socket();
    }
    try {
        if (!socket_) {
            socket_ = &own_socket_.emplace(NetInterface::find(device_name_.str()),
                                           PacketSocket::Options{});
        }
    } catch (const std::runtime_error& failure) {
        return errh->error("%s", failure.what());
    }
    task_.start(this);
    retry_timer_.initialize(this);
    return 0;
}

bool ToDevice::run_task(Task* /*task*/) {
    if (retry_timer_.scheduled()) return false;
    if (unsent_.size() == 0) {
        unsent_.append(task_.pull(std::min<size_t>(burst_, PacketSocket::max_batch)));
        if (unsent_.size() == 0) return false;
    }
    const auto [sent, error] = send_unsent();
    if (error == EAGAIN || error == ENOBUFS) {
        back_off();
        return false;
    }
    backoff_us_ = 0;
    task_.fast_reschedule();
    if (sent == 0 && refusals_.add() < max_complaints) {
        click_chatter("ToDevice(%s): %s", device_name_.c_str(), std::strerror(error));
    }
    checked_output_push_batch(sent > 0 ? 0 : 1, unsent_.take(std::max<size_t>(sent, 1)));
    return true;
}

PacketSocket::Result ToDevice::send_unsent() const {
    std::array<PacketSocket::Outgoing, PacketSocket::max_batch> frames;
    size_t count = 0;
    for (const Packet* packet = unsent_.front(); packet; packet = packet->next()) {
        frames[count++].frame = {packet->data(), packet->length()};
    }
    return socket_->send(std::span(frames).first(count));
}

// A full device queue does not show in the socket's readiness, so only a timer will do.
void ToDevice::back_off() {
    backoff_us_ = std::clamp(backoff_us_ * 2, min_backoff_us, max_backoff_us);
    task_.unschedule();
    retry_timer_.schedule_after(Timestamp::make_usec(backoff_us_));
}

EXPORT_ELEMENT(ToDevice)

}  // namespace pawl::stock
