// pawl-delay: a long cable between two devices, for kernels that have no netem.

#include <poll.h>
#include <sys/prctl.h>

#include <array>
#include <deque>
#include <vector>

#include "experiments/tools/settings.hh"
#include "experiments/tools/system.hh"

namespace pawl::bench {
namespace {

using Clock = std::chrono::steady_clock;

constexpr auto usage = R"(usage: pawl-delay NAME=VALUE...
  left, right       devices
  microseconds      the delay each way)";

class Cable {
  public:
    explicit Cable(const Settings& settings)
        : delay_(settings.number("microseconds", 0, 1'000'000)),
          ends_{packet_socket(settings.text("left")), packet_socket(settings.text("right"))} {
        // Offloaded frames then cross as they are.
        for (const FileDescriptor& end : ends_) set_option(end, SOL_PACKET, PACKET_VNET_HDR, 1);
    }

    [[noreturn]] void run() {
        for (;;) {
            std::array<pollfd, 2> ready = {
                {{ends_[0].get(), POLLIN, 0}, {ends_[1].get(), POLLIN, 0}}};
            const timespec timeout = to_timeout(
                frames_.empty() ? std::chrono::seconds(1) : frames_.front().due - Clock::now());
            checked(ppoll(ready.data(), ready.size(), &timeout, nullptr), "ppoll");
            for (size_t end = 0; end < ends_.size(); ++end) {
                if (ready[end].revents != 0) take_from(end);
            }
            deliver_due();
        }
    }

  private:
    // Like a real link, it loses what it has no room for.
    static constexpr size_t max_frames = 4096;

    struct Frame {
        Clock::time_point due;
        size_t to;
        std::vector<uint8_t> bytes;
    };

    void take_from(size_t end) {
        const ssize_t size =
            checked(recv(ends_[end].get(), buffer_.data(), buffer_.size(), 0), "recv");
        if (frames_.size() == max_frames) return;
        frames_.push_back(
            {Clock::now() + delay_, 1 - end, {buffer_.begin(), buffer_.begin() + size}});
    }

    void deliver_due() {
        for (; !frames_.empty() && frames_.front().due <= Clock::now(); frames_.pop_front()) {
            const Frame& frame = frames_.front();
            checked(send(ends_[frame.to].get(), frame.bytes.data(), frame.bytes.size(), 0), "send");
        }
    }

    std::chrono::microseconds delay_;
    std::array<FileDescriptor, 2> ends_;
    std::deque<Frame> frames_;
    std::vector<uint8_t> buffer_ = std::vector<uint8_t>(size_t{1} << 17);
};

}  // namespace
}  // namespace pawl::bench

int main(int argc, char** argv) try {
    prctl(PR_SET_TIMERSLACK, 1);
    pawl::bench::Cable(pawl::bench::Settings({argv + 1, argv + argc}, pawl::bench::usage)).run();
} catch (const std::exception& error) {
    fprintf(stderr, "pawl-delay: %s\n", error.what());
    return 1;
}
