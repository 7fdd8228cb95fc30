#pragma once

#include <atomic>
#include <chrono>
#include <stdexcept>
#include <vector>

#include "elements/common/doorbell.hh"
#include "elements/common/file_descriptor.hh"
#include "lib/base/time.hh"
#include "lib/ftc/control_link.hh"
#include "lib/net/address.hh"

namespace pawl::ftc::control {

using Clock = std::chrono::steady_clock;

Nonce fresh_nonce();
// For poll(), rounded up.
int milliseconds_until(Clock::time_point deadline);

// Ends the waits of other threads, for good. Making one may throw std::system_error.
class Cancellation {
  public:
    void cancel();
    bool is_cancelled() const { return is_cancelled_; }
    int descriptor() const { return doorbell_.fd(); }

  private:
    Doorbell doorbell_;
    std::atomic<bool> is_cancelled_ = false;
};

class StreamError : public std::runtime_error {
  public:
    enum class Cause : uint8_t { closed, timeout, oversized, forged };

    StreamError(Cause cause, const std::string& message) : runtime_error(message), cause_(cause) {}

    Cause cause() const { return cause_; }

  private:
    Cause cause_;
};

// An authenticated connection, on which one thread waits. Failures throw StreamError.
class Stream {
  public:
    // `patience` is the longest that the peer may keep it waiting for a byte or for room.
    Stream(FileDescriptor socket, const Link& link, const Cancellation& cancellation,
           Duration patience);
    // Makes an encrypted connection to another node.
    static Stream connect(const Endpoint& node, const channel::SharedKey& key,
                          std::string_view chain, const Cancellation& cancellation,
                          Duration patience);

    void send(Bytes message);
    // The message is valid until the next call. Trickling bytes cannot put off the deadline.
    Bytes receive(size_t max_size, Clock::time_point deadline = Clock::time_point::max());

  private:
    void wait(short event, Clock::time_point deadline) const;
    void read(MutableBytes into, Clock::time_point deadline);

    FileDescriptor socket_;
    Link link_;
    const Cancellation& cancellation_;
    Duration patience_;
    std::vector<uint8_t> input_;
    ByteBuffer output_;
};

}  // namespace pawl::ftc::control
