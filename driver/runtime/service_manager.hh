#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <deque>
#include <mutex>
#include <string_view>

#include "driver/runtime/scheduler.hh"
#include "elements/common/file_descriptor.hh"

namespace pawl::driver {

// What systemd is told, by the protocol of sd_notify(3). Without NOTIFY_SOCKET, nothing.
class ServiceManager {
  public:
    // Takes its variables out of the environment, which hooks inherit. So it precedes any thread.
    ServiceManager();

    bool is_listening() const { return static_cast<bool>(socket_); }
    // Zero if there is no watchdog.
    Timestamp watchdog_timeout() const { return watchdog_timeout_; }
    // Never waits. False if the message was not sent.
    bool tell(std::string_view state) const;

  private:
    FileDescriptor socket_;
    sockaddr_un address_{AF_UNIX, {}};
    socklen_t address_size_ = 0;
    Timestamp watchdog_timeout_;
};

// Reports readiness, and then feeds the watchdog, each time that every thread has come round its
// packet loop. So one thread that hangs starves the watchdog. It must outlive Scheduler::run().
class SignsOfLife {
  public:
    SignsOfLife(const ServiceManager& manager, Scheduler& scheduler);
    SignsOfLife(const SignsOfLife&) = delete;
    SignsOfLife& operator=(const SignsOfLife&) = delete;
    ~SignsOfLife();

  private:
    struct Pulse {
        Pulse(SignsOfLife& signs, Worker& worker);

        SignsOfLife& owner;
        TimerQueue& queue;
        Timer timer;
        bool has_beaten = false;
    };

    void beat(Pulse& pulse);

    const ServiceManager& manager_;
    std::mutex mutex_;  // Guards what follows.
    std::deque<Pulse> pulses_;
    bool is_ready_ = false;
};

}  // namespace pawl::driver
