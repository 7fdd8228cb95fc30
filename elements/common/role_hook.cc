#include <click/config.h>

#include "elements/common/role_hook.hh"

#include <fmt/core.h>
#include <pthread.h>
#include <unistd.h>

#include <click/error.hh>
#include <cstdio>
#include <filesystem>

#include "elements/common/pawl_args.hh"
#include "elements/common/quiet_thread.hh"
#include "elements/common/run_program.hh"
#include "elements/common/user_file.hh"

CLICK_DECLS

using namespace std::chrono_literals;

namespace {

constexpr pawl::Duration first_retry = 250ms;
constexpr pawl::Duration slowest_retry = 10s;

// Programs inherit it. At a node's real-time priority, one that spins would keep it off its core.
void use_ordinary_priority() {
    const sched_param none{};
    pthread_setschedparam(pthread_self(), SCHED_OTHER, &none);
}

}  // namespace

int RoleHook::configure(Vector<String>& conf, const Element* element, ErrorHandler* errh) {
    String program;
    if (Args(element, errh)
            .bind(conf)
            .read("HOOK", StringArg(), program)
            .read("HOOK_TIMEOUT", DurationArg(), timeout_)
            .consume() < 0) {
        return -1;
    }
    if (timeout_ < 10ms || timeout_ > 1h) {
        return errh->error("HOOK_TIMEOUT must be from 10ms to 3600s");
    }
    owner_ = view_of(element->name());
    program_ = view_of(program);
    return 0;
}

void RoleHook::add_handlers(Element* element) {
    runs_.expose(element, "hook_runs");
    failures_.expose(element, "hook_failures");
}

// A mistake in the path must show now, and not at the first takeover.
void RoleHook::start(const std::vector<pawl::IpAddress>& addresses) {
    if (program_.empty()) return;
    std::error_code ignored;
    if (!std::filesystem::is_regular_file(program_, ignored) ||
        access(program_.c_str(), X_OK) != 0) {
        throw std::runtime_error(fmt::format(
            "HOOK {} is not an executable file: give a program's path, without arguments",
            program_));
    }
    pawl::check_script_start(program_);
    for (const pawl::IpAddress& address : addresses) addresses_.push_back(address.to_string());
    thread_ = pawl::thread_without_signals([this] { serve(); });
}

void RoleHook::stop() {
    if (!thread_.joinable()) return;
    {
        const std::lock_guard lock(mutex_);
        stopping_ = true;
    }
    wake_.notify_one();
    thread_.join();
}

void RoleHook::notify(std::string_view role, uint64_t epoch) {
    if (program_.empty()) return;
    {
        const std::lock_guard lock(mutex_);
        if (role == latest_.role && epoch == latest_.epoch) return;
        latest_ = {std::string(role), epoch};
        pending_ = true;
    }
    wake_.notify_one();
}

void RoleHook::repeat() {
    {
        const std::lock_guard lock(mutex_);
        pending_ = !latest_.role.empty();
    }
    wake_.notify_one();
}

void RoleHook::serve() {
    use_ordinary_priority();
    const auto has_news = [this] { return pending_ || stopping_; };
    pawl::Duration retry_after = first_retry;
    bool failed = false;
    while (true) {
        std::unique_lock lock(mutex_);
        if (failed && !wake_.wait_for(lock, retry_after, has_news)) {
            retry_after = std::min(2 * retry_after, slowest_retry);
        } else {
            wake_.wait(lock, has_news);
            retry_after = first_retry;
        }
        if (stopping_) return;
        pending_ = false;
        const News news = latest_;
        lock.unlock();
        failed = !run(news);
    }
}

bool RoleHook::run(const News& news) {
    std::vector<std::string> words = {program_, news.role, std::to_string(news.epoch)};
    words.insert(words.end(), addresses_.begin(), addresses_.end());
    runs_.add(1);
    const auto failure = pawl::run_program(words, timeout_, stopping_);
    if (failure && !stopping_) {
        // Not by click_chatter(), which a Click built for one thread cannot take from another.
        const std::string line = fmt::format("{}: the hook for {} in epoch {} {}\n", owner_,
                                             news.role, news.epoch, *failure);
        std::fputs(line.c_str(), stderr);
        failures_.add(1);
    }
    return !failure;
}

CLICK_ENDDECLS
