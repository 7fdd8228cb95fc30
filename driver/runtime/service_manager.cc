#include "driver/runtime/service_manager.hh"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <stdexcept>
#include <string>

#include "elements/common/checked.hh"

namespace pawl::driver {
namespace {

// A round may take two beats, since the threads are not in step. Half of the timeout is then spare.
constexpr int beats_per_timeout = 4;
constexpr int ready_retry_msec = 100;

std::string take_variable(const char* name) {
    const char* found = std::getenv(name);
    std::string value = found ? found : "";
    unsetenv(name);
    return value;
}

}  // namespace

ServiceManager::ServiceManager() {
    const std::string path = take_variable("NOTIFY_SOCKET");
    const std::string timeout = take_variable("WATCHDOG_USEC");
    const std::string watched = take_variable("WATCHDOG_PID");
    if (path.empty()) return;
    if ((path[0] != '/' && path[0] != '@') || path.size() >= sizeof address_.sun_path) {
        throw std::runtime_error("NOTIFY_SOCKET is not the address of a Unix socket: " + path);
    }
    path.copy(address_.sun_path, path.size());
    if (path[0] == '@') address_.sun_path[0] = '\0';
    address_size_ = offsetof(sockaddr_un, sun_path) + path.size();
    socket_ = FileDescriptor(checked(socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0),
                                     "cannot open NOTIFY_SOCKET"));

    if (!watched.empty() && watched != std::to_string(getpid())) return;
    constexpr int64_t day_usec = 86'400'000'000;
    int64_t usec = 0;
    std::from_chars(timeout.data(), timeout.data() + timeout.size(), usec);
    watchdog_timeout_ = Timestamp::make_usec(std::clamp<int64_t>(usec, 0, day_usec));
}

bool ServiceManager::tell(std::string_view state) const {
    return socket_ && sendto(socket_.get(), state.data(), state.size(), MSG_NOSIGNAL,
                             reinterpret_cast<const sockaddr*>(&address_), address_size_) >= 0;
}

SignsOfLife::Pulse::Pulse(SignsOfLife& signs, Worker& worker)
    : owner(signs),
      queue(worker.timers()),
      timer(
          [](Timer*, void* data) {
              auto* pulse = static_cast<Pulse*>(data);
              pulse->owner.beat(*pulse);
          },
          this) {}

SignsOfLife::SignsOfLife(const ServiceManager& manager, Scheduler& scheduler) : manager_(manager) {
    if (!manager.is_listening()) return;
    for (unsigned id = 0; id < click_max_cpu_ids(); ++id) {
        Pulse& pulse = pulses_.emplace_back(*this, scheduler.worker(static_cast<int>(id)));
        pulse.queue.schedule(&pulse.timer, Timestamp::now_steady());
    }
}

SignsOfLife::~SignsOfLife() {
    for (Pulse& pulse : pulses_) pulse.queue.cancel(&pulse.timer);
    manager_.tell("STOPPING=1");
}

void SignsOfLife::beat(Pulse& pulse) {
    const std::lock_guard guard(mutex_);
    pulse.has_beaten = true;
    if (std::ranges::all_of(pulses_, &Pulse::has_beaten)) {
        for (Pulse& each : pulses_) each.has_beaten = false;
        if (!is_ready_) {
            is_ready_ = manager_.tell("READY=1");
        } else {
            manager_.tell("WATCHDOG=1");
        }
    }
    const int64_t timeout_usec = manager_.watchdog_timeout().usecval();
    if (timeout_usec == 0 && is_ready_) return;
    const Timestamp pause = timeout_usec == 0
                                ? Timestamp::make_msec(ready_retry_msec)
                                : Timestamp::make_usec(timeout_usec / beats_per_timeout);
    pulse.queue.schedule(&pulse.timer, Timestamp::now_steady() + pause);
}

}  // namespace pawl::driver
