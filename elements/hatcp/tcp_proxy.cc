#include <click/config.h>

#include "elements/hatcp/tcp_proxy.hh"

#include <click/error.hh>

#include "elements/common/pawl_args.hh"
#include "elements/hatcp/backend_check.hh"
#include "elements/hatcp/hatcp.hh"
#include "elements/hatcp/relay_args.hh"

CLICK_DECLS

using pawl::hatcp::Proxy;

namespace {

constexpr auto proxy_help = std::to_array<pawl::Exposition::Help>({
    {"sessions", "Clients accepted."},
    {"connect_failures", "Clients that were reset because the backend could not be reached."},
    {"connect_timeouts", "Connections to the backend that reached CONNECT_TIMEOUT."},
    {"idle_timeouts", "Sessions that reached IDLE_TIMEOUT."},
});

// Nothing stands for `any`.
struct PortArg {
    static bool parse(const String& text, std::optional<uint16_t>& result, const ArgContext& args) {
        result = std::nullopt;  // Click's Args passes in memory that it has not initialized.
        return cp_unquote(text) == "any" || IntArg().parse(text, result.emplace(), args);
    }
};

struct BackendArg {
    static bool parse(const String& text, pawl::Endpoint& result, const ArgContext& args) {
        const auto backend = Proxy::parse_backend(view_of(cp_unquote(text)));
        if (!backend) return AddressArg::parse(text, result, args);  // For its error message.
        result = *backend;
        return true;
    }
};

}  // namespace

int TCPProxy::configure(Vector<String>& conf, ErrorHandler* errh) {
    std::optional<uint16_t> port;
    if (Args(conf, this, errh)
            .read_mp("STACK", ElementCastArg("HATCP"), stack_)
            .read_mp("PORT", PortArg(), port)
            .read_mp("BACKEND", BackendArg(), settings_.backend)
            .read("NODELAY", settings_.no_delay)
            .read("PROXY_PROTOCOL", ProxyProtocolArg(), settings_.proxy_protocol)
            .read("CONNECT_TIMEOUT", TimeoutArg(), settings_.connect_timeout)
            .read("IDLE_TIMEOUT", TimeoutArg(), settings_.idle_timeout)
            .read("TRANSPARENT", settings_.transparent)
            .complete() < 0) {
        return -1;
    }
    if (!port && !settings_.transparent) return errh->error("PORT any needs TRANSPARENT true");
    if (port == 0) return errh->error("PORT must be from 1 to 65535");
    port_ = port.value_or(0);
    if (!stack_->configured()) return 0;  // It has reported the cause, and stops the router.
    if (check_backend(settings_.backend, errh) < 0) return -1;
    return stack_->add_service(Proxy::service(port_, settings_), errh);
}

int TCPProxy::initialize(ErrorHandler* errh) {
    return check_not_host(settings_.backend, errh);
}

int TCPProxy::check_backend(const pawl::Endpoint& target, ErrorHandler* errh) const {
    if (target != Proxy::original) return check_backend_route(stack_->interface(), target, errh);
    return settings_.transparent ? 0 : errh->error("BACKEND original needs TRANSPARENT true");
}

int TCPProxy::check_not_host(const pawl::Endpoint& target, ErrorHandler* errh) {
    return target == Proxy::original ? 0 : check_backend_not_host(target, errh);
}

void TCPProxy::add_handlers() {
    add_value_handlers<&TCPProxy::counters>(this);
    add_read_handler("backend", read_backend, 0);
    add_write_handler("backend", write_backend, 0);
    add_metrics_handlers(this);
}

pawl::Metrics TCPProxy::counters() const {
    return stack_->counters_of<Proxy>(port_);
}

void TCPProxy::report(pawl::Exposition& out) {
    out.counters("proxy", counters(), proxy_help);
}

String TCPProxy::read_backend(Element* element, void*) {
    const auto* self = static_cast<TCPProxy*>(element);
    pawl::Endpoint target = self->settings_.backend;
    self->stack_->each_function(self->port_, [&](const pawl::hatcp::Function& function) {
        target = static_cast<const Proxy&>(function).backend();
    });
    return click_string(Proxy::backend_name(target));
}

int TCPProxy::write_backend(const String& text, Element* element, void*, ErrorHandler* errh) {
    auto* self = static_cast<TCPProxy*>(element);
    pawl::Endpoint target;
    if (!BackendArg::parse(cp_uncomment(text), target, ArgContext(self, errh)) ||
        self->check_backend(target, errh) < 0 || check_not_host(target, errh) < 0) {
        return -EINVAL;
    }
    return self->stack_->submit(self->port_, Proxy::backend_name(target), errh);
}

CLICK_ENDDECLS
EXPORT_ELEMENT(TCPProxy)
ELEMENT_MT_SAFE(TCPProxy)
