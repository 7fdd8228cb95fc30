#include "driver/runtime/poller.hh"

#include <click/element.hh>

#include <poll.h>
#include <sys/eventfd.h>

#include <mutex>
#include <system_error>

namespace pawl::driver {

Poller::Poller()
    : epoll_(epoll_create1(EPOLL_CLOEXEC)), doorbell_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
    // Edge-triggered, so each write is one event and nobody has to read it.
    epoll_event event{EPOLLIN | EPOLLET, {.fd = doorbell_.get()}};
    if (!epoll_ || !doorbell_ ||
        epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, doorbell_.get(), &event) < 0) {
        throw std::system_error(errno, std::generic_category(), "cannot set up epoll");
    }
}

bool Poller::add(int fd, int mask, Element* element) {
    return change(fd, mask, element, element);
}

bool Poller::remove(int fd, int mask, Element* element) {
    return change(fd, mask, element, nullptr);
}

bool Poller::change(int fd, int mask, Element* element, Element* replacement) {
    if (fd < 0) return false;
    const std::lock_guard guard(lock_);
    if (static_cast<size_t>(fd) >= watches_.size()) watches_.resize(fd + 1);
    Watch watch = watches_[fd];
    const auto claim = [&](Element*& holder) {
        const Element* previous = std::exchange(holder, replacement);
        return !previous || previous == element;
    };
    if ((mask & Element::SELECT_READ) && !claim(watch.reader)) return false;
    if ((mask & Element::SELECT_WRITE) && !claim(watch.writer)) return false;

    const uint32_t before = watches_[fd].events();
    epoll_event event{watch.events(), {.fd = fd}};
    if (event.events == before) return true;
    const int operation = !before ? EPOLL_CTL_ADD : event.events ? EPOLL_CTL_MOD : EPOLL_CTL_DEL;
    if (epoll_ctl(epoll_.get(), operation, fd, &event) < 0 && replacement) return false;
    watches_[fd] = watch;
    if (operation != EPOLL_CTL_MOD) watched_ += operation == EPOLL_CTL_ADD ? 1 : -1;
    return true;
}

Poller::Watch Poller::watch_of(int fd) {
    const std::lock_guard guard(lock_);
    return static_cast<size_t>(fd) < watches_.size() ? watches_[fd] : Watch{};
}

void Poller::wait(std::optional<Timestamp> timeout) {
    const timespec span = timeout.value_or(Timestamp()).timespec();
    const timespec* limit = timeout ? &span : nullptr;
    const int capacity = static_cast<int>(ready_.size());
    if (has_pwait2_) {
        ready_count_ = epoll_pwait2(epoll_.get(), ready_.data(), capacity, limit, nullptr);
        // Linux before 5.11 lacks it, and some container profiles refuse it.
        has_pwait2_ = ready_count_ >= 0 || errno == EINTR;
        return;
    }
    pollfd all{epoll_.get(), POLLIN, 0};
    if (ppoll(&all, 1, limit, nullptr) > 0) {
        ready_count_ = epoll_wait(epoll_.get(), ready_.data(), capacity, 0);
    }
}

void Poller::dispatch() {
    constexpr uint32_t trouble = EPOLLERR | EPOLLHUP;
    const int count = std::exchange(ready_count_, 0);
    for (int i = 0; i < count; ++i) {
        const int fd = ready_[i].data.fd;
        // Looked up afresh, because an earlier callback may have removed it.
        const Watch watch = watch_of(fd);
        Element* reader = (ready_[i].events & (EPOLLIN | trouble)) ? watch.reader : nullptr;
        Element* writer = (ready_[i].events & (EPOLLOUT | trouble)) ? watch.writer : nullptr;
        if (reader && reader == writer) {
            reader->selected(fd, Element::SELECT_READ | Element::SELECT_WRITE);
            continue;
        }
        if (reader) reader->selected(fd, Element::SELECT_READ);
        if (writer && watch_of(fd).writer == writer) writer->selected(fd, Element::SELECT_WRITE);
    }
}

void Poller::interrupt() const {
    eventfd_write(doorbell_.get(), 1);
}

}  // namespace pawl::driver
