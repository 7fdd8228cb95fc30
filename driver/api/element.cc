#include <click/config.h>
#include <click/element.hh>
#include <click/router.hh>
#include <click/task.hh>

#include "driver/runtime/scheduler.hh"

namespace {

const void* as_pointer(int user_data) {
    return reinterpret_cast<const void*>(intptr_t{user_data});  // NOLINT(performance-no-int-to-ptr)
}

constexpr uint32_t operations = Handler::f_read | Handler::f_write;

}  // namespace

void* Element::cast(const char* type) {
    return std::strcmp(type, class_name()) == 0 ? this : nullptr;
}

void* Element::port_cast(bool, int, const char* type) {
    return cast(type);
}

int Element::configure(Vector<String>& conf, ErrorHandler* errh) {
    return Args(conf, this, errh).complete();
}

void Element::push(int port, Packet* packet) {
    if (Packet* result = simple_action(packet)) checked_output_push(port, result);
}

Packet* Element::pull(int port) {
    Packet* packet = input_is_pull(port) ? input(port).pull() : nullptr;
    return packet ? simple_action(packet) : nullptr;
}

void Element::push_batch(int port, PacketBatch* batch) {
    FOR_EACH_PACKET_SAFE(batch, packet) {
        packet->set_next(nullptr);
        push(port, packet);
    }
}

PacketBatch* Element::pull_batch(int port, unsigned limit) {
    constexpr unsigned default_limit = 256;  // FastClick reads a limit of 0 as "you choose".
    pawl::driver::BatchBuilder batch;
    while (batch.count() < (limit ? limit : default_limit)) {
        Packet* packet = pull(port);
        if (!packet) break;
        batch.add(packet);
    }
    return batch.finish();
}

int Element::add_select(int fd, int mask) {
    return pawl::driver::home_worker(this).poller().add(fd, mask, this) ? 0 : -1;
}

int Element::remove_select(int fd, int mask) {
    return pawl::driver::home_worker(this).poller().remove(fd, mask, this) ? 0 : -1;
}

Handler& Element::handler_named(const String& name) {
    for (Handler& handler : handlers_) {
        if (handler.name_ == name) return handler;
    }
    handlers_.emplace_back().name_ = name;
    return handlers_.back();
}

void Element::add_read_handler(const String& name, ReadHandlerCallback callback,
                               const void* user_data, uint32_t flags) {
    Handler& handler = handler_named(name);
    handler.read_ = callback;
    handler.read_data_ = const_cast<void*>(user_data);
    handler.flags_ |= (flags & ~operations) | Handler::f_read;
    handler.flags_ &= ~Handler::f_read_param;
}

void Element::add_read_handler(const String& name, ReadHandlerCallback callback, int user_data,
                               uint32_t flags) {
    add_read_handler(name, callback, as_pointer(user_data), flags);
}

void Element::add_write_handler(const String& name, WriteHandlerCallback callback,
                                const void* user_data, uint32_t flags) {
    Handler& handler = handler_named(name);
    handler.write_ = callback;
    handler.write_data_ = const_cast<void*>(user_data);
    handler.flags_ |= (flags & ~operations) | Handler::f_write;
}

void Element::add_write_handler(const String& name, WriteHandlerCallback callback, int user_data,
                                uint32_t flags) {
    add_write_handler(name, callback, as_pointer(user_data), flags);
}

void Element::set_handler(const String& name, int flags, HandlerCallback callback,
                          const void* read_data, const void* write_data) {
    if (flags & Handler::f_read) add_read_handler(name, nullptr, read_data);
    if (flags & Handler::f_write) add_write_handler(name, nullptr, write_data);
    Handler& handler = handler_named(name);
    handler.combined_ = callback;
    handler.flags_ |= flags;
}

void Element::set_handler(const String& name, int flags, HandlerCallback callback, int read_data,
                          int write_data) {
    set_handler(name, flags, callback, as_pointer(read_data), as_pointer(write_data));
}

void Element::add_task_handlers(Task* task, NotifierSignal*) {
    const auto scheduled = [](Element*, void* data) {
        return String(static_cast<Task*>(data)->scheduled());
    };
    const auto home = [](Element*, void* data) {
        return String(static_cast<Task*>(data)->home_thread_id());
    };
    const auto move = [](const String& text, Element*, void* data, ErrorHandler* errh) {
        const int last = static_cast<int>(click_max_cpu_ids()) - 1;
        int thread = 0;
        if (!BoundedIntArg(0, last).parse(cp_uncomment(text), thread)) {
            return errh->error("expected a thread from 0 to %d", last);
        }
        static_cast<Task*>(data)->move_thread(thread);
        return 0;
    };
    add_read_handler("scheduled", scheduled, task);
    add_read_handler("home_thread", home, task);
    add_write_handler("home_thread", move, task);
}

String Handler::call_read(Element* element, const String& parameter, ErrorHandler* errh) const {
    if (!errh) errh = ErrorHandler::silent_handler();
    if (!readable() || (parameter && !read_param())) {
        errh->error(
            readable() ? "read handler %<%s%> takes no parameters" : "%<%s%> is not a read handler",
            name_.c_str());
        return {};
    }
    const pawl::driver::Scheduler::Exclusive alone(element->router()->scheduler());
    if (read_) return read_(element, read_data_);
    String data = parameter;
    return combined_(f_read, data, element, this, errh) < 0 ? String() : data;
}

int Handler::call_write(const String& data, Element* element, ErrorHandler* errh) const {
    if (!errh) errh = ErrorHandler::silent_handler();
    if (!writable()) return errh->error("%<%s%> is not a write handler", name_.c_str());
    const pawl::driver::Scheduler::Exclusive alone(element->router()->scheduler());
    if (write_) return write_(data, element, write_data_, errh);
    String copy = data;
    return combined_(f_write, copy, element, this, errh);
}
