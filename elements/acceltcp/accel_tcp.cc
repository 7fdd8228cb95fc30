#include <click/config.h>

#include "elements/acceltcp/accel_tcp.hh"

#include <click/error.hh>
#include <click/router.hh>

#include "elements/acceltcp/offload_args.hh"
#include "elements/common/element_clock.hh"
#include "elements/common/pawl_args.hh"
#include "elements/common/pawl_from_device.hh"
#include "elements/hatcp/hatcp.hh"

CLICK_DECLS

namespace {

constexpr std::array<std::string_view, 3> mode_names = {"kernel", "element", "off"};
constexpr uint32_t most_rules = 1 << 22;
constexpr uint32_t watchdog_ms = 250;
// One frame may be between the two programs, and another may have met the end of a lease there.
constexpr uint64_t missed_when_gone = 3;

}  // namespace

int AccelTCP::configure(Vector<String>& conf, ErrorHandler* errh) {
    String mode = "kernel";
    pawl::acceltcp::Limits limits;
    uint32_t max_rules = pawl::hatcp::NodeConfig().max_rules;
    Args args(conf, this, errh);
    args.read_mp("STACK", ElementCastArg("HATCP"), stack_).read_p("OFFLOAD", WordArg(), mode);
    if (read_offloads(args, offloads_)
            .read("MAX_SPLICES", limits.splices)
            .read("MAX_LIGHT_FLOWS", limits.light_flows)
            .read("MAX_RULES", max_rules)
            .complete() < 0) {
        return -1;
    }
    const auto* named = std::ranges::find(mode_names, view_of(mode));
    if (named == mode_names.end()) return errh->error("OFFLOAD must be kernel, element or off");
    if (max_rules < 1 || max_rules > most_rules) {
        return errh->error("MAX_RULES must be from 1 to %u", most_rules);
    }
    if (offloads_.lazy && !offloads_.handshake) return errh->error("LAZY needs HANDSHAKE");
    mode_ = static_cast<Mode>(named - mode_names.begin());
    wants_kernel_ = mode_ == Mode::kernel;
    if (!stack_->configured() || is_off()) return 0;
    if (stack_->settings().is_cluster()) {
        return errh->error("OFFLOAD must be off with CLUSTER, whose sessions may have to move");
    }
    if (!stack_->accelerate(limits, max_rules, [this] { return load_programs(); })) {
        return errh->error("%p{element} has another AccelTCP already", stack_);
    }
    for (const pawl::hatcp::Service& service : stack_->settings().shard.services) {
        set_offloads(service.port, offloads_, errh);
    }
    return 0;
}

int AccelTCP::set_offloads(uint16_t port, pawl::acceltcp::Offloads offloads, ErrorHandler* errh) {
    const auto& services = stack_->settings().shard.services;
    const auto service = std::ranges::find(services, port, &pawl::hatcp::Service::port);
    if (service == services.end()) return errh->error("no element listens on port %d", port);
    if (offloads.lazy && !offloads.handshake) return errh->error("LAZY needs HANDSHAKE");
    // Only the host stack can tell that a router has sent it its own SYN.
    if (service->transparent) offloads.handshake = offloads.lazy = false;
    if (!is_off()) stack_->set_offloads(port, offloads);
    return 0;
}

std::shared_ptr<pawl::acceltcp::KernelPath> AccelTCP::load_programs() {
    if (mode_ != Mode::kernel) return nullptr;
    const HATCPSettings& settings = stack_->settings();
    const HATCPNetwork& network = stack_->network();
    pawl::InterfaceConfig on_link = settings.shard.interface;
    if (network.uses_device_address()) on_link.mac = network.own_mac();
    try {
        programs_ = std::make_shared<pawl::BpfPrograms>(
            pawl::BpfPrograms::Settings{on_link, settings.shard.tcp, network.vlan(),
                                        settings.shards(), settings.node.max_rules, steady_now});
    } catch (const std::runtime_error& failure) {
        fall_back(failure.what());
    }
    return programs_;
}

int AccelTCP::initialize(ErrorHandler*) {
    try {
        attach();
    } catch (const std::runtime_error& failure) {
        if (mode_ == Mode::kernel) fall_back(failure.what());
    }
    return 0;
}

void AccelTCP::attach() {
    const auto name = pawl::DeviceName::parse(view_of(stack_->network().device()));
    if (!name.is_kernel())
        throw std::runtime_error("the kernel does not carry a DPDK port's frames");
    const int device = pawl::NetInterface::find(name.target).index;
    const pawl::IpAddress& address = stack_->interface().address.address;
    pawl::BpfAttachment::remove_filter(device, address);
    if (mode_ != Mode::kernel) return;

    std::vector<const pawl::PacketSocket*> sockets;
    for (int index = 0; index < router()->nelements(); ++index) {
        const auto* from =
            static_cast<PawlFromDevice*>(router()->element(index)->cast("PawlFromDevice"));
        if (from != nullptr && from->claims_for(&stack_->network()))
            sockets.push_back(from->socket());
    }
    if (sockets.size() != 1 || sockets[0] == nullptr || sockets[0]->interface().index != device) {
        throw std::runtime_error("it needs one PawlFromDevice on DEV whose CLAIM is the stack");
    }
    attachment_.emplace(*programs_, device, address, sockets[0]->fd());
    watchdog_.initialize(this);
    watchdog_.schedule_after_msec(watchdog_ms);
}

// Frames that are hidden from the socket and never reach the other program would be lost for good.
void AccelTCP::run_timer(Timer* timer) {
    const uint64_t hidden_before = std::exchange(last_hidden_, programs_->counter(PAWL_HIDDEN));
    const uint64_t taken = programs_->counter(PAWL_FORWARDED) +
                           programs_->counter(PAWL_COOKIES_SENT) + programs_->counter(PAWL_FAILED);
    const bool has_taken_any = std::exchange(last_taken_, taken) != taken;
    missed_ = has_taken_any ? 0 : missed_ + (last_hidden_ - hidden_before);
    if (missed_ < missed_when_gone) return timer->schedule_after_msec(watchdog_ms);
    attachment_.reset();
    fall_back("the tc filter has been removed, or another takes its frames");
}

void AccelTCP::fall_back(std::string_view why) {
    mode_ = Mode::element;
    click_chatter("%s: not offloading to the kernel, but in the elements: %s", name().c_str(),
                  std::string(why).c_str());
}

void AccelTCP::cleanup(CleanupStage) {
    attachment_.reset();
}

pawl::acceltcp::Totals AccelTCP::totals() const {
    return stack_ != nullptr ? stack_->offload_totals() : pawl::acceltcp::Totals();
}

pawl::Metrics AccelTCP::counters() const {
    pawl::Metrics values = totals().counters();
    const auto in_kernel = [&](pawl_counter which) {
        return programs_ ? programs_->counter(which) : 0;
    };
    values.push_back({"kernel_segments_forwarded", in_kernel(PAWL_FORWARDED)});
    values.push_back({"kernel_cookies_sent", in_kernel(PAWL_COOKIES_SENT)});
    values.push_back({"kernel_failures", in_kernel(PAWL_FAILED)});
    return values;
}

pawl::Metrics AccelTCP::gauges() const {
    pawl::Metrics values = totals().gauges();
    values.push_back({"in_kernel", mode_ == Mode::kernel});
    values.push_back({"fallen_back", wants_kernel_ && mode_ != Mode::kernel});
    return values;
}

void AccelTCP::report(pawl::Exposition& out) {
    if (is_off()) return;
    out.counters("acceltcp", counters(), pawl::acceltcp::metric_help());
    out.gauges("acceltcp", gauges(), pawl::acceltcp::metric_help());
}

void AccelTCP::add_handlers() {
    add_value_handlers<&AccelTCP::counters>(this);
    add_value_handlers<&AccelTCP::gauges>(this);
    add_read_handler("mode", read_mode, 0);
    add_metrics_handlers(this);
}

String AccelTCP::read_mode(Element* element, void*) {
    return click_string(
        mode_names[static_cast<size_t>(static_cast<AccelTCP*>(element)->mode_.load())]);
}

CLICK_ENDDECLS
EXPORT_ELEMENT(AccelTCP)
ELEMENT_MT_SAFE(AccelTCP)
