#pragma once

#include <functional>
#include <memory>

#include "elements/common/server_tap.hh"
#include "elements/fttcp/launcher.hh"
#include "elements/fttcp/shared_memory.hh"
#include "lib/fttcp/settings.hh"

namespace pawl {

// A real server, in namespaces of its own.
class WrappedServer final : public fttcp::Server {
  public:
    // Called as a descriptor opens, and before it closes. When one is readable, call notice().
    using Watch = std::function<void(int fd, bool is_open)>;

    WrappedServer(Launcher::Order order, fttcp::Recording recording, Watch watch)
        : order_(std::move(order)), recording_(recording), watch_(std::move(watch)) {}

    void notice(int fd);
    // Of the namespace's init. Zero while there is none.
    pid_t pid() const { return run_.init; }
    bool signal(int number) const;

    void start_recording() override { start(preload::Mode::record); }
    void start_replaying() override { start(preload::Mode::replay); }
    void go_live(Duration clock_offset) override;
    void stop() override;
    Health health() override;
    void carry_on() override;

    void send(const Flow& flow, const TcpHeader& header, const Payload& payload) override;
    Slice receive() override { return run_.tap ? run_.tap->receive() : Slice(); }

    Calls take_calls() override { return run_.memory ? run_.memory->take_calls() : Calls(); }
    bool give_calls(Bytes records) override {
        return run_.memory && run_.memory->give_calls(records);
    }
    uint64_t calls_replayed() const override {
        return run_.memory ? run_.memory->calls_replayed() : 0;
    }
    uint64_t accepts_wanted() const override {
        return run_.memory ? run_.memory->accepts_wanted() : 0;
    }
    uint64_t take_refusals() override { return run_.memory ? run_.memory->take_refusals() : 0; }

  private:
    struct Run {
        preload::Mode mode{};
        std::optional<Duration> live_offset;
        pid_t init = 0;
        std::optional<ServerTap> tap;
        std::unique_ptr<SharedMemory> memory;
        FileDescriptor doorbell;
        std::optional<int> last_status;
        std::string failure;
    };

    void start(preload::Mode mode);
    void take(Launcher::News news);
    void answer_doorbell() const;
    void unwatch_launcher();

    Launcher::Order order_;
    fttcp::Recording recording_;
    Watch watch_;
    Launcher launcher_;
    bool hears_launcher_ = false;
    Run run_;
};

}  // namespace pawl
