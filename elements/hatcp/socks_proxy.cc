#include <click/config.h>

#include "elements/hatcp/socks_proxy.hh"

#include <click/error.hh>
#include <system_error>

#include "elements/common/host_facts.hh"
#include "elements/common/pawl_args.hh"
#include "elements/common/user_file.hh"
#include "elements/hatcp/hatcp.hh"

CLICK_DECLS

using pawl::IpAddress;
using pawl::WorkerPool;
using pawl::socks::Names;
using pawl::socks::Server;

namespace {

constexpr uint32_t max_lookup_threads = 256;
constexpr size_t max_users_file = 1 << 20;
constexpr pawl::Duration max_time = std::chrono::days(30);
constexpr uint32_t address_check_interval_ms = 1000;

constexpr auto socks_help = std::to_array<pawl::Exposition::Help>({
    {"sessions", "Clients accepted."},
    {"connected", "Requests that succeeded."},
    {"bad_requests", "Clients that broke the protocol, or asked for an impossible name."},
    {"handshake_timeouts", "Clients that were too slow to make their request."},
    {"no_method", "Clients that did not offer the method of authentication that is set."},
    {"login_failures", "Logins with a wrong user or password."},
    {"unsupported", "Requests with an unsupported command or address type."},
    {"denied", "Requests that the rules did not allow."},
    {"unresolved", "Requests for a name whose look-up gave no address."},
    {"connect_failures", "Requests whose destination could not be reached."},
    {"idle_timeouts", "Sessions reset for being idle."},
    {"lookups", "Look-ups begun."},
    {"lookup_timeouts", "Look-ups that got no answer in time."},
    {"lookups_refused", "Look-ups not begun, because too many were open."},
    {"cache_hits", "Requests for a name that needed no look-up."},
    {"cache_evictions", "Answers dropped early from a full cache."},
    {"lookups_dropped", "Look-ups for which this node had no thread in time."},
    {"open_lookups", "Look-ups that wait for an answer."},
    {"cached_names", "Names in the cache, expired ones included."},
    {"unguarded_addresses", "Addresses of this host that are too many to be guarded."},
});

}  // namespace

int SOCKSProxy::configure(Vector<String>& conf, ErrorHandler* errh) {
    String users;
    String rules = "allow all";
    if (Args(conf, this, errh)
            .read_mp("STACK", ElementCastArg("HATCP"), stack_)
            .read_mp("PORT", port_)
            .read("USERS", AnyArg(), users)
            .read("RULES", AnyArg(), rules)
            .read("HANDSHAKE_TIMEOUT", DurationArg(), settings_.handshake_timeout)
            .read("LOOKUP_TIMEOUT", DurationArg(), settings_.names.timeout)
            .read("CONNECT_TIMEOUT", DurationArg(), settings_.connect_timeout)
            .read("IDLE_TIMEOUT", DurationArg(), settings_.idle_timeout)
            .read("CACHE_TIME", DurationArg(), settings_.names.cache_time)
            .read("LOOKUP_THREADS", lookup_threads_)
            .read("NODELAY", settings_.no_delay)
            .complete() < 0) {
        return -1;
    }
    if (check_limits(errh) < 0 || load_users(cp_unquote(users), errh) < 0 ||
        set_rules(cp_unquote(rules), errh) < 0) {
        return -1;
    }
    if (!stack_->configured()) return 0;  // It has reported the cause, and stops the router.
    settings_.interface = stack_->interface();
    stack_->on_question(port_, [this](unsigned lane, const pawl::hatcp::Question& question) {
        look_up(lane, question.text);
    });
    return stack_->add_service(Server::service(port_, settings_), errh);
}

int SOCKSProxy::check_limits(ErrorHandler* errh) const {
    const auto within = [&](const char* keyword, pawl::Duration time, bool may_be_zero) {
        if (time >= pawl::Duration(may_be_zero ? 0 : 1) && time <= max_time) return true;
        errh->error("%s must be %s 0, and at most 30 days", keyword,
                    may_be_zero ? "at least" : "more than");
        return false;
    };
    if (lookup_threads_ == 0 || lookup_threads_ > max_lookup_threads) {
        return errh->error("LOOKUP_THREADS must be from 1 to %u", max_lookup_threads);
    }
    const bool sound = within("HANDSHAKE_TIMEOUT", settings_.handshake_timeout, false) &&
                       within("LOOKUP_TIMEOUT", settings_.names.timeout, false) &&
                       within("CONNECT_TIMEOUT", settings_.connect_timeout, true) &&
                       within("IDLE_TIMEOUT", settings_.idle_timeout, true) &&
                       within("CACHE_TIME", settings_.names.cache_time, true);
    return sound ? 0 : -1;
}

int SOCKSProxy::load_users(const String& path, ErrorHandler* errh) {
    if (path.empty()) return 0;
    try {
        settings_.users = pawl::socks::Users(pawl::read_text_file(path.c_str(), max_users_file));
    } catch (const std::exception& failure) {
        return errh->error("cannot use the USERS file %s: %s", path.c_str(), failure.what());
    }
    return 0;
}

int SOCKSProxy::set_rules(const String& text, ErrorHandler* errh) {
    try {
        settings_.rules = pawl::socks::Rules(view_of(text));
    } catch (const std::invalid_argument& failure) {
        return errh->error("RULES: %s", failure.what());
    }
    for (const std::string& user : settings_.rules.users()) {
        if (!settings_.users.has(user)) {
            return errh->error("RULES: the user %s is not in USERS", user.c_str());
        }
    }
    return 0;
}

int SOCKSProxy::initialize(ErrorHandler* errh) {
    try {
        const size_t most_open = Names::max_open * stack_->shards();
        resolvers_ = std::make_unique<WorkerPool>(lookup_threads_, most_open);
        address_watcher_ = std::make_unique<WorkerPool>(1, 1);
    } catch (const std::system_error& failure) {
        return errh->error("%s", failure.what());
    }
    if (add_select(resolvers_->fd(), SELECT_READ) < 0 ||
        add_select(address_watcher_->fd(), SELECT_READ) < 0) {
        return errh->error("cannot watch the threads that look names up");
    }
    const auto addresses = pawl::host_addresses();
    if (!addresses)
        return errh->error("cannot list this host's addresses, to keep clients off them");
    tell_host_addresses(*addresses);
    address_timer_.initialize(this);
    address_timer_.schedule_after_msec(address_check_interval_ms);
    return 0;
}

void SOCKSProxy::cleanup(CleanupStage) {
    for (auto* pool : {&resolvers_, &address_watcher_}) {
        if (*pool) remove_select((*pool)->fd(), SELECT_READ);
        pool->reset();
    }
}

void SOCKSProxy::selected(int fd, int) {
    (fd == resolvers_->fd() ? resolvers_ : address_watcher_)->finish();
}

void SOCKSProxy::look_up(unsigned lane, const std::string& name) {
    using Clock = std::chrono::steady_clock;
    const pawl::InterfaceConfig& interface = settings_.interface;
    const bool ipv4 = interface.network_for(IpAddress::v4(0)).has_value();
    const bool ipv6 = interface.network_for(IpAddress()).has_value();
    const auto too_late = Clock::now() + settings_.names.timeout;
    const bool had_room = resolvers_->add([=, this]() -> WorkerPool::Completion {
        if (Clock::now() >= too_late) return [this] { lookups_dropped_.add(1); };
        const std::string answer = Names::answer(name, pawl::resolve(name, ipv4, ipv6));
        return [=, this] { stack_->answer(port_, lane, answer); };
    });
    if (!had_room) lookups_dropped_.add(1);
}

// The kernel may keep the caller waiting while its interfaces change.
void SOCKSProxy::run_timer(Timer*) {
    address_watcher_->add([this]() -> WorkerPool::Completion {
        return [this, addresses = pawl::host_addresses()] {
            if (addresses) tell_host_addresses(*addresses);
            address_timer_.schedule_after_msec(address_check_interval_ms);
        };
    });
}

void SOCKSProxy::tell_host_addresses(std::vector<IpAddress> addresses) {
    std::erase_if(addresses, pawl::socks::Guard::is_special);
    // Should there be too many, those that clients can reach come first.
    std::stable_partition(addresses.begin(), addresses.end(),
                          [&](const IpAddress& each) { return settings_.interface.reaches(each); });
    const size_t room = stack_->set_host_addresses(addresses);
    const size_t left_out = addresses.size() - std::min(addresses.size(), room);
    if (unguarded_addresses_.exchange(left_out) != left_out && left_out != 0) {
        click_chatter("%s: only %u of this host's %u addresses are guarded: deny the rest in RULES",
                      name().c_str(), static_cast<unsigned>(room),
                      static_cast<unsigned>(addresses.size()));
    }
}

void SOCKSProxy::each_server(const std::function<void(const Server&)>& visit) const {
    stack_->each_function(port_, [&](const pawl::hatcp::Function& function) {
        visit(static_cast<const Server&>(function));
    });
}

pawl::Metrics SOCKSProxy::counters() const {
    pawl::Metrics values = stack_->counters_of<Server>(port_);
    values.push_back({"lookups_dropped", lookups_dropped_.value()});
    return values;
}

pawl::Metrics SOCKSProxy::gauges() const {
    uint64_t open = 0;
    uint64_t cached = 0;
    each_server([&](const Server& server) {
        open += server.names().open();
        cached += server.names().cached();
    });
    return {{"open_lookups", open},
            {"cached_names", cached},
            {"unguarded_addresses", unguarded_addresses_}};
}

void SOCKSProxy::report(pawl::Exposition& out) {
    out.counters("socks", counters(), socks_help);
    out.gauges("socks", gauges(), socks_help);
}

void SOCKSProxy::add_handlers() {
    add_value_handlers<&SOCKSProxy::counters>(this);
    add_value_handlers<&SOCKSProxy::gauges>(this);
    add_read_handler("guarded", read_guarded, 0);
    add_read_handler("rules", read_rules, 0);
    add_metrics_handlers(this);
}

String SOCKSProxy::read_guarded(Element* element, void*) {
    std::vector<IpAddress> addresses;
    static_cast<SOCKSProxy*>(element)->each_server(
        [&](const Server& server) { addresses = server.guard().own_addresses(); });
    std::string lines;
    for (const IpAddress& address : addresses) lines += address.to_string() + '\n';
    return click_string(lines);
}

String SOCKSProxy::read_rules(Element* element, void*) {
    return click_string(static_cast<SOCKSProxy*>(element)->settings_.rules.text());
}

CLICK_ENDDECLS
EXPORT_ELEMENT(SOCKSProxy)
ELEMENT_MT_SAFE(SOCKSProxy)
