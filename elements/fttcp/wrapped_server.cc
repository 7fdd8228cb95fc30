#include "elements/fttcp/wrapped_server.hh"

#include <fmt/core.h>
#include <sys/wait.h>

#include "elements/common/quiet_thread.hh"

namespace pawl {
namespace {

constexpr int max_send_buffer = 64 << 20;
constexpr unsigned max_rings_at_once = 64;

// The kernel doubles what it is given.
void double_send_buffer(int socket) {
    int size = 0;
    socklen_t length = sizeof size;
    if (getsockopt(socket, SOL_SOCKET, SO_SNDBUF, &size, &length) < 0 || size > max_send_buffer)
        return;
    setsockopt(socket, SOL_SOCKET, SO_SNDBUFFORCE, &size, sizeof size);
}

}  // namespace

void WrappedServer::start(preload::Mode mode) {
    stop();
    run_.mode = recording_ == fttcp::Recording::calls ? mode : preload::Mode::watch;
    launcher_.start(order_);
    watch_(launcher_.fd(), hears_launcher_ = true);
}

void WrappedServer::unwatch_launcher() {
    if (std::exchange(hears_launcher_, false)) watch_(launcher_.fd(), false);
}

void WrappedServer::stop() {
    unwatch_launcher();
    launcher_.stop();
    if (run_.tap) {
        watch_(run_.tap->fd(), false);
        watch_(run_.doorbell.get(), false);
        // The kernel takes tens of milliseconds over a tap's end, in which no heartbeat would
        // leave.
        auto* tap = new ServerTap(std::move(*run_.tap));
        thread_without_signals([tap] { delete tap; }).detach();
    }
    run_ = {};
}

void WrappedServer::notice(int fd) {
    if (fd == run_.doorbell.get()) return answer_doorbell();
    if (!hears_launcher_ || fd != launcher_.fd()) return;
    try {
        if (auto news = launcher_.receive()) take(std::move(*news));
    } catch (const std::runtime_error& failure) {
        run_.failure = failure.what();
    }
}

void WrappedServer::take(Launcher::News news) {
    using Kind = preload::Notice::Kind;
    if (news.notice.kind != Kind::ready || news.fds.size() != preload::Parcel::max_fds) {
        unwatch_launcher();
        run_.last_status = news.notice.number;
        if (news.notice.kind != Kind::ended) run_.failure = news.notice.text.data();
        return;
    }
    if (order_.wraps) run_.memory = std::make_unique<SharedMemory>(news.fds[1], run_.mode);
    if (run_.live_offset) go_live(*run_.live_offset);
    run_.init = news.notice.number;
    run_.tap.emplace(std::move(news.fds[0]));
    run_.doorbell = std::move(news.fds[2]);
    watch_(run_.tap->fd(), true);
    watch_(run_.doorbell.get(), true);
    launcher_.send(0);
}

void WrappedServer::answer_doorbell() const {
    for (unsigned rings = 0; rings < max_rings_at_once; ++rings) {
        char byte = 0;
        preload::Parcel parcel(&byte, 1);
        if (recvmsg(run_.doorbell.get(), parcel.to_receive(), MSG_CMSG_CLOEXEC) < 0) return;
        for (const int each : parcel.received()) {
            const FileDescriptor socket(each);
            if (run_.mode == preload::Mode::replay && !run_.live_offset) double_send_buffer(each);
        }
    }
}

void WrappedServer::go_live(Duration clock_offset) {
    run_.live_offset = clock_offset;
    if (run_.memory) run_.memory->go_live(clock_offset);
}

fttcp::Server::Health WrappedServer::health() {
    if (!run_.failure.empty()) return {Health::State::unstartable, run_.failure, true};
    Health health = run_.memory ? run_.memory->health() : Health();
    if (!run_.last_status || health.state == Health::State::diverged) return health;
    health.is_gone = true;
    if (health.state == Health::State::crashed) return health;
    const int status = *run_.last_status;
    if (!WIFSIGNALED(status)) {
        return {Health::State::exited, fmt::format("with status {}", WEXITSTATUS(status)), true};
    }
    if (run_.memory && run_.memory->has_sent_itself(WTERMSIG(status))) {
        return {Health::State::exited, fmt::format("by its own signal {}", WTERMSIG(status)), true};
    }
    return {Health::State::crashed, fmt::format("signal {} has ended it", WTERMSIG(status)), true};
}

void WrappedServer::carry_on() {
    if (run_.memory) run_.memory->carry_on();
}

bool WrappedServer::signal(int number) const {
    if (run_.init == 0 || run_.last_status) return false;
    launcher_.send(number);
    return true;
}

void WrappedServer::send(const Flow& flow, const TcpHeader& header, const Payload& payload) {
    if (run_.tap) run_.tap->send(flow, header, payload);
}

}  // namespace pawl
