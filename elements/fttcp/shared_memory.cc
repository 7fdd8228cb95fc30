#include "elements/fttcp/shared_memory.hh"

#include <fmt/core.h>
#include <sys/mman.h>

#include <system_error>

namespace pawl {
namespace {

using preload::Record;
using preload::Ring;
using preload::Shared;
using preload::Thread;
using Health = fttcp::Server::Health;

// The first that the namespace's init starts.
constexpr pid_t first_process = 2;
constexpr auto max_start = std::chrono::seconds(20);

Flow flow_of(const preload::Accepted& accepted) {
    return {{IpAddress(accepted.local_address), swap_to_network_order(accepted.local_port)},
            {IpAddress(accepted.remote_address), swap_to_network_order(accepted.remote_port)}};
}

// It goes into logs and heartbeats.
std::string printable(std::span<const char> text) {
    std::string line(text.data(), strnlen(text.data(), text.size()));
    std::ranges::replace_if(
        line, [](char letter) { return letter < ' ' || letter > '~'; }, '?');
    return line;
}

}  // namespace

SharedMemory::SharedMemory(const FileDescriptor& file, preload::Mode mode)
    : shared_(static_cast<Shared*>(
          mmap(nullptr, sizeof(Shared), PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0))),
      is_live_(mode != preload::Mode::replay) {
    if (shared_ == MAP_FAILED) {
        throw std::system_error(errno, std::generic_category(), "cannot map the server's memory");
    }
    shared_->mode = mode;
    preload::make_robust(shared_->turn, PTHREAD_PRIO_INHERIT);
    shared_->threads_used = 1;
    shared_->threads[0].process = first_process;
    shared_->threads[0].state = Thread::State::starting;
}

SharedMemory::~SharedMemory() {
    munmap(shared_, sizeof(Shared));
}

void SharedMemory::go_live(Duration clock_offset) {
    is_live_ = true;
    sound_end_ = position_;
    shared_->monotonic_offset = std::chrono::nanoseconds(clock_offset).count();
    shared_->log_is_complete = true;
    shared_->wake_all();
}

// A program that the wrapper is not loaded into never leaves `starting`.
bool SharedMemory::is_late(size_t index) {
    starts_.resize(std::max(starts_.size(), index + 1));
    const Start now{shared_->threads[index].starts + 1, std::chrono::steady_clock::now()};
    if (starts_[index].number != now.number) starts_[index] = now;
    return now.since - starts_[index].since > max_start;
}

Health SharedMemory::health() {
    const uint64_t end = records() ? shared_->ring.tail.load() : sound_end_;
    if (const pid_t process = shared_->faulted_process; process != 0) {
        return {Health::State::crashed, fmt::format("its process {} has had a fault", process)};
    }
    // A process that a signal ends in its turn wakes nobody.
    const uint64_t replayed = calls_replayed();
    if (std::exchange(last_replayed_, replayed) == replayed && replayed < position_ && !is_live_) {
        shared_->wake_next();
    }
    Health health;
    for (size_t index = 0; index < shared_->thread_count(); ++index) {
        const Thread& thread = shared_->threads[index];
        const uint32_t starts = thread.starts;
        const auto is = [&](Thread::State state) {
            return thread.state == state && !thread.may_die() && thread.starts == starts;
        };
        // It may exit, and its place be taken, between any two of these looks.
        if (is(Thread::State::running) && thread.has_died() && is(Thread::State::running)) {
            return {Health::State::crashed,
                    fmt::format("its process {} has died", thread.process.load())};
        }
        if (is(Thread::State::starting) && is_late(index)) {
            health = {Health::State::escaped,
                      "the server has run a program that cannot be wrapped"};
        }
    }
    is_damaged_ |= end - position_ > Ring::capacity && is_live_;
    if (is_damaged_) return {Health::State::crashed, "it has overwritten its records", true};
    if (is_live_) sound_end_ = end;
    const Shared::Trouble trouble = shared_->trouble;
    if (trouble == Shared::Trouble::none) return health;
    return {trouble == Shared::Trouble::diverged ? Health::State::diverged : Health::State::escaped,
            printable(shared_->trouble_text)};
}

void SharedMemory::carry_on() {
    shared_->trouble = Shared::Trouble::none;
    shared_->faulted_process = 0;
    for (size_t index = 0; index < shared_->thread_count(); ++index) {
        Thread& thread = shared_->threads[index];
        const Thread::State state = thread.state;
        if (state == Thread::State::free) continue;
        if (state == Thread::State::starting ? is_late(index) : thread.has_died()) {
            thread.is_excused = true;
        }
    }
    if (records()) sound_end_ = shared_->ring.tail;
}

bool SharedMemory::has_sent_itself(int signal) const {
    return std::ranges::any_of(shared_->places(), [&](const Thread& thread) {
        return (thread.fatal_signals & preload::signal_bit(signal)) != 0;
    });
}

fttcp::Server::Calls SharedMemory::take_calls() {
    fttcp::Server::Calls calls;
    const size_t waiting = std::min<uint64_t>(sound_end_ - position_, fttcp::Server::max_calls);
    if (!is_live_ || waiting == 0) return calls;
    calls.records = Slice::allocate(waiting);
    shared_->ring.copy_out(position_, calls.records.writable().data(), waiting);

    Bytes rest = calls.records.bytes();
    for (Record record; rest.size() >= sizeof record;
         rest = rest.subspan(sizeof record + record.size)) {
        std::memcpy(&record, rest.data(), sizeof record);
        is_damaged_ |= record.size > Record::max_size;
        if (record.size > rest.size() - sizeof record) break;
        preload::Accepted accepted;
        if (record.call != preload::Call::accept || record.size != sizeof accepted) continue;
        std::memcpy(&accepted, &rest[sizeof record], sizeof accepted);
        calls.accepted.push_back(flow_of(accepted));
    }
    calls.records.truncate(waiting - rest.size());
    position_ += calls.records.size();
    shared_->ring.head = position_;
    return calls;
}

uint64_t SharedMemory::calls_replayed() const {
    return std::min<uint64_t>(shared_->ring.head, position_);
}

bool SharedMemory::give_calls(Bytes records) {
    if (position_ - calls_replayed() + records.size() > Ring::capacity) return false;
    shared_->ring.copy_in(position_, records.data(), records.size());
    const uint64_t before = std::exchange(position_, position_ + records.size());
    shared_->ring.tail = position_;
    // Otherwise a thread is at work, and wakes the next itself.
    if (shared_->ring.head >= before) shared_->wake_next();
    return true;
}

}  // namespace pawl
