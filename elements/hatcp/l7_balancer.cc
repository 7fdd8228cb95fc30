#include <click/config.h>

#include "elements/hatcp/l7_balancer.hh"

#include "elements/common/pawl_args.hh"
#include "elements/hatcp/backend_check.hh"
#include "elements/hatcp/hatcp.hh"
#include "lib/http/syntax.hh"
#include "lib/l7/balancer.hh"

CLICK_DECLS

using pawl::l7::Balancer;
using pawl::l7::Change;
using pawl::l7::Route;

namespace {

constexpr pawl::Duration longest_time = TimeoutArg::longest;
constexpr pawl::Duration shortest_check_interval = std::chrono::milliseconds(10);

struct PatienceArg {
    static bool parse(const String& text, pawl::Duration& result, const ArgContext& args) {
        if (!DurationArg::parse(text, result, args) || result.count() < 0 ||
            result > longest_time) {
            args.error("expected a time of up to 365 days");
            return false;
        }
        if (result.count() == 0) result = longest_time;
        return true;
    }
};

// It goes into a request's head, where a blank or a line end would change the meaning.
struct HeadWordArg {
    static bool parse(const String& text, std::string& result, const ArgContext& args) {
        result = view_of(cp_unquote(text));
        if (result.empty() || pawl::http::is_word(result)) return true;
        args.error("expected text with no blank or control character");
        return false;
    }
};

struct RoutesArg {
    static bool parse(const String& text, std::vector<Route>& result, const ArgContext& args) {
        try {
            result = Route::parse_list(view_of(cp_unquote(text)));
            return true;
        } catch (const std::invalid_argument& error) {
            args.error("%s", error.what());
            return false;
        }
    }
};

bool parse_change(const String& text, Change& change, const ArgContext& args) {
    if (change.verb == Change::Verb::reset) return true;
    if (view_of(text).find('=') == std::string_view::npos) {
        if (!AddressListArg::parse(text, change.backends, args)) return false;
    } else {
        std::vector<Route> routes;
        if (!RoutesArg::parse(text, routes, args)) return false;
        if (routes.size() == 1) change = {change.verb, routes[0].name(), routes[0].members};
    }
    if (change.backends.empty()) args.error("expected backends, or one route with its backends");
    return !change.backends.empty();
}

const pawl::l7::Shared& state_of(const pawl::hatcp::Function& function) {
    return static_cast<const Balancer&>(function).state();
}

}  // namespace

int L7Balancer::read_keywords(Vector<String>& conf, ErrorHandler* errh) {
    Route fallback;
    pawl::l7::Settings& to = settings_;
    const ChoiceArg methods{"round-robin, least-connections, hash-client, hash-host, hash-path"};
    if (Args(conf, this, errh)
            .read_mp("STACK", ElementCastArg("HATCP"), stack_)
            .read_mp("PORT", port_)
            .read_mp("BACKENDS", AddressListArg(), fallback.members)
            .read("ROUTES", RoutesArg(), to.routes)
            .read("MODE", ChoiceArg{"auto, http, tls"}, to.mode)
            .read("METHOD", methods, to.method)
            .read("RETRIES", BoundedIntArg(0, 255), to.retries)
            .read("FORWARDED_FOR", ChoiceArg{"append, replace, off"}, to.forwarded_for)
            .read("PROXY_PROTOCOL", ChoiceArg{"none, v1, v2"}, to.proxy_protocol)
            .read("MAX_HEAD", BoundedIntArg(256, 1 << 20), to.max_head)
            .read("MAX_CLIENTS", BoundedIntArg(1, 1 << 30), to.max_clients)
            .read("CONNECT_TIMEOUT", PatienceArg(), to.connect_timeout)
            .read("HEAD_TIMEOUT", PatienceArg(), to.head_timeout)
            .read("IDLE_TIMEOUT", PatienceArg(), to.idle_timeout)
            .read("STALL_TIMEOUT", PatienceArg(), to.stall_timeout)
            .read("TUNNEL_TIMEOUT", PatienceArg(), to.tunnel_timeout)
            .read("CHECK", ChoiceArg{"tcp, http, none"}, to.check)
            .read("CHECK_PATH", HeadWordArg(), to.check_path)
            .read("CHECK_HOST", HeadWordArg(), to.check_host)
            .read("CHECK_PORT", to.check_port)
            .read("CHECK_INTERVAL", DurationArg(), to.check_interval)
            .read("RISE", BoundedIntArg(1, 1000), to.rise)
            .read("FALL", BoundedIntArg(1, 1000), to.fall)
            .complete() < 0) {
        return -1;
    }
    if (!fallback.members.empty()) to.routes.push_back(fallback);
    if (port_ == 0) return errh->error("PORT must be from 1 to 65535");
    if (!to.check_path.starts_with('/')) return errh->error("CHECK_PATH must start with /");
    if (to.check_interval < shortest_check_interval || to.check_interval > longest_time) {
        return errh->error("CHECK_INTERVAL must be from 10ms to 365 days");
    }
    return 0;
}

int L7Balancer::configure(Vector<String>& conf, ErrorHandler* errh) {
    if (read_keywords(conf, errh) < 0) return -1;
    if (!stack_->configured()) return 0;  // It has reported the cause, and stops the router.
    for (const Route& route : settings_.routes) {
        for (const pawl::Endpoint& member : route.members) {
            if (check_backend_route(stack_->interface(), member, errh) < 0) return -1;
        }
    }
    try {
        return stack_->add_service(Balancer::service(port_, settings_), errh);
    } catch (const std::invalid_argument& error) {
        return errh->error("%s", error.what());
    }
}

int L7Balancer::initialize(ErrorHandler* errh) {
    const pawl::l7::Directory directory(settings_.routes);
    for (const auto& [key, backend] : directory.backends()) {
        if (check_backend_not_host(backend.endpoint, errh) < 0) return -1;
    }
    return 0;
}

void L7Balancer::add_handlers() {
    add_read_handler("backends", read_backends, 0);
    add_read_handler("routes", read_routes, 0);
    add_value_handlers<&L7Balancer::numbers>(this);
    add_write_handler("add", write_handler, static_cast<int>(Change::Verb::add));
    add_write_handler("drain", write_handler, static_cast<int>(Change::Verb::drain));
    add_write_handler("remove", write_handler, static_cast<int>(Change::Verb::remove));
    add_write_handler("reset", write_handler, static_cast<int>(Change::Verb::reset));
    add_metrics_handlers(this);
}

pawl::l7::Report L7Balancer::gather() const {
    pawl::l7::Report sum;
    stack_->each_function(port_, [&](const auto& function) { sum.add(state_of(function)); });
    return sum;
}

void L7Balancer::report(pawl::Exposition& out) {
    gather().expose(out);
}

pawl::Metrics L7Balancer::numbers() const {
    const pawl::l7::Report sum = gather();
    pawl::Metrics all = sum.counters();
    all.insert(all.begin(), {"clients", sum.clients()});
    return all;
}

String L7Balancer::read_backends(Element* element, void*) {
    return click_string(static_cast<L7Balancer*>(element)->gather().backends());
}

String L7Balancer::read_routes(Element* element, void*) {
    return click_string(static_cast<L7Balancer*>(element)->gather().routes());
}

int L7Balancer::write_handler(const String& text, Element* element, void* verb,
                              ErrorHandler* errh) {
    Change change{static_cast<Change::Verb>(reinterpret_cast<uintptr_t>(verb))};
    if (!parse_change(cp_uncomment(text), change, ArgContext(element, errh))) return -EINVAL;
    return static_cast<L7Balancer*>(element)->submit(change, errh);
}

int L7Balancer::submit(const Change& change, ErrorHandler* errh) {
    for (const pawl::Endpoint& backend : change.backends) {
        if (change.verb != Change::Verb::add) break;
        if (check_backend_route(stack_->interface(), backend, errh) < 0 ||
            check_backend_not_host(backend, errh) < 0) {
            return -EINVAL;
        }
    }
    // A command in the log has nobody to complain to, so it is tried on a copy first.
    std::optional<pawl::l7::Directory> trial;
    stack_->each_function(port_, [&](const auto& function) {
        if (!trial) trial = state_of(function).directory;
    });
    try {
        if (trial) trial->apply(change, settings_.routes);
    } catch (const std::invalid_argument& error) {
        return errh->error("%s", error.what());
    }
    return stack_->submit(port_, Balancer::command_for(change), errh);
}

CLICK_ENDDECLS
EXPORT_ELEMENT(L7Balancer)
ELEMENT_MT_SAFE(L7Balancer)
