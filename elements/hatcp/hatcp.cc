#include <click/config.h>

#include "elements/hatcp/hatcp.hh"

#include <click/error.hh>
#include <click/router.hh>
#include <cstring>

#include "elements/common/element_clock.hh"
#include "elements/common/element_messages.hh"
#include "elements/common/host_facts.hh"
#include "elements/common/offload_anno.hh"

CLICK_DECLS

using pawl::hatcp::Function;
using pawl::hatcp::Node;
using pawl::hatcp::Role;
using pawl::hatcp::Shard;

namespace {

// Not a clone: a host may count a buffer's users without atomics.
void append_copy(const Packet* packet, pawl::PacketList& list) {
    Packet* copy = Packet::make(packet->data(), packet->length());
    if (copy == nullptr) return;
    set_offload_anno(copy, offload_anno(packet));
    list.append(copy);
}

}  // namespace

void* HATCP::cast(const char* type) {
    if (std::strcmp(type, "EtherAddressOwner") == 0)
        return static_cast<EtherAddressOwner*>(&network_);
    return PawlElement::cast(type);
}

int HATCP::configure(Vector<String>& conf, ErrorHandler* errh) {
    configured_ = network_.configure(conf, this, errh) >= 0 &&
                  hook_.configure(conf, this, errh) >= 0 &&
                  settings_.parse(conf, network_, this, errh) >= 0;
    if (settings_.node.snoop) network_.set_promiscuous();
    if (settings_.is_cluster() && settings_.cluster.bonded) network_.set_bonded();
    if (configured_ && settings_.is_cluster() && hook_.is_set()) {
        configured_ = false;
        return errh->error("HOOK does not go with CLUSTER, whose address is at every node");
    }
    return configured_ ? 0 : -1;
}

uint16_t HATCP::service_index(uint16_t port) const {
    const auto& services = settings_.shard.services;
    return std::ranges::find(services, port, &pawl::hatcp::Service::port) - services.begin();
}

int HATCP::add_service(pawl::hatcp::Service service, ErrorHandler* errh) {
    auto& services = settings_.shard.services;
    if (service.port == 0 && !service.transparent) {
        return errh->error("PORT must be from 1 to 65535");
    }
    if (service.transparent && network_.uses_device_address()) {
        return errh->error("TRANSPARENT needs MAC virtual, to tell its traffic from the host's");
    }
    if (service_index(service.port) < services.size()) {
        if (service.port == 0) return errh->error("another element already has PORT any");
        return errh->error("another element already listens on port %d", service.port);
    }
    // Sorted, so that the order of the lines in a pipeline does not matter to the peer.
    services.push_back(std::move(service));
    std::ranges::sort(services, {}, &pawl::hatcp::Service::port);
    return 0;
}

void HATCP::each_function(uint16_t port, const std::function<void(const Function&)>& visit) const {
    const std::lock_guard lock(control_mutex_);
    const auto visit_shard = [&](const Shard& shard) {
        visit(shard.sessions().function(service_index(port)));
    };
    if (node_) node_->each_shard(visit_shard);
    if (member_) member_->cluster().each_shard(visit_shard);
}

const Function* HATCP::function(uint16_t port) const {
    const Shard* shard = node_ ? node_->shard() : nullptr;
    for (unsigned group = 0; member_ && group < member_->cluster().groups(); ++group) {
        const Node* node = member_->cluster().node(group);
        if (shard == nullptr && node != nullptr) shard = node->shard();
    }
    return shard != nullptr ? &shard->sessions().function(service_index(port)) : nullptr;
}

int HATCP::submit(uint16_t port, std::string command, ErrorHandler* errh) {
    const std::lock_guard lock(control_mutex_);
    if (member_) {
        if (member_->cluster().submit({service_index(port), std::move(command)})) return 0;
        return errh->error("this node serves no group: send the change to one that does");
    }
    if (!node_ || node_->role() != Role::primary) {
        return errh->error("this node is not the primary: send the change there");
    }
    if (node_->submit({service_index(port), std::move(command)})) return 0;
    return errh->error("this node is handing over: send the change to the next primary");
}

void HATCP::ask(unsigned lane, uint16_t service, const pawl::hatcp::Question& question) {
    const auto asker = askers_.find(settings_.shard.services[service].port);
    if (asker != askers_.end()) asker->second(lane, question);
}

void HATCP::answer(uint16_t port, unsigned lane, std::string command) {
    const std::lock_guard lock(control_mutex_);
    pawl::hatcp::Command answered{service_index(port), std::move(command)};
    if (member_) {
        member_->cluster().submit_to(lane, std::move(answered));
    } else if (node_) {
        node_->submit_to(lane, std::move(answered));
    }
}

size_t HATCP::set_host_addresses(std::vector<pawl::IpAddress> addresses) {
    const std::lock_guard lock(control_mutex_);
    if (member_) return member_->cluster().set_host_addresses(addresses);
    return node_ ? node_->set_host_addresses(std::move(addresses)) : 0;
}

bool HATCP::accelerate(const pawl::acceltcp::Limits& limits, uint32_t max_rules,
                       KernelPathMaker make) {
    settings_.shard.offload_limits = limits;
    settings_.node.max_rules = max_rules;
    return std::exchange(make_kernel_path_, std::move(make)) == nullptr;
}

int HATCP::replace_shards(LaneMaker make, unsigned replicas, ErrorHandler* errh) {
    if (settings_.node.make_lane || !settings_.shard.services.empty() || make_kernel_path_) {
        return errh->error("%p{element} serves other elements too: give this one its own", this);
    }
    if (settings_.is_cluster() || settings_.shards() > 1) {
        return errh->error("%p{element} must have one shard, and no CLUSTER", this);
    }
    settings_.node.make_lane = std::move(make);
    settings_.node.replicas = replicas;
    return settings_.is_replicated() ? settings_.check_peers(settings_.node.peers, errh) : 0;
}

pawl::acceltcp::Totals HATCP::offload_totals() const {
    pawl::acceltcp::Totals totals;
    const std::lock_guard lock(control_mutex_);
    if (!node_) return totals;
    node_->group().look_at_shards([&](const pawl::hatcp::ShardLane& lane) {
        totals.add(lane.fast_path());
        if (lane.shard() != nullptr) totals.add(lane.shard()->accelerator());
    });
    return totals;
}

int HATCP::initialize(ErrorHandler* errh) {
    return reporting_failure(errh, [this] { start(); });
}

void HATCP::start() {
    network_.complete_from_host();
    settings_.complete_from_host(network_);
    for (const auto& [port, make] : completions_) {
        pawl::hatcp::Service& service = settings_.shard.services[service_index(port)];
        const pawl::acceltcp::Offloads offloads = service.offloads;
        service = make();
        service.offloads = offloads;
    }
    if (make_kernel_path_) kernel_path_ = make_kernel_path_();
    for (unsigned index = 0; index < settings_.lanes(); ++index) {
        HATCPLane& lane = lanes_.emplace_back(this, index, thread_of(index));
        if (settings_.is_replicated() || settings_.is_cluster()) lane.listen(settings_.node.sync);
    }
    Node::Entropy entropy{pawl::new_incarnation(), {}};
    pawl::fill_randomly(entropy.seed);
    Host& host = *this;
    if (settings_.is_cluster()) {
        member_.emplace(settings_.node, settings_.cluster, settings_.shard, entropy, host,
                        steady_now());
    } else {
        node_.emplace(settings_.node, settings_.shard, entropy, host, steady_now());
    }
    hook_.start(interface().owned());
    network_.start(this);
}

int HATCP::thread_of(unsigned lane) const {
    const unsigned offset = settings_.is_cluster() ? 0 : lane;
    return static_cast<int>((router()->home_thread_id(this) + offset) % click_max_cpu_ids());
}

void HATCP::cleanup(CleanupStage) {
    leave_bond();
    hook_.stop();
    network_.stop();
    node_.reset();
    member_.reset();
    lanes_.clear();
}

// A lane takes all that has gathered as one entry of its log, also on a host without batches.
void HATCP::push_packets(int, PacketList& packets) {
    if (!is_running()) return;
    // Each thread keeps its lists, so that a batch allocates nothing. They are empty between calls.
    thread_local std::deque<PacketList> shares;
    while (shares.size() < lanes_.size()) shares.emplace_back();
    while (!packets.empty()) {
        Packet* packet = network_.from_link(packets.pop_front());
        if (packet == nullptr) continue;
        const std::optional<unsigned> lane =
            node_ ? node_->lane_of({packet->data(), packet->length()}) : 0;
        for (size_t other = 1; !lane && other < lanes_.size(); ++other) {
            append_copy(packet, shares[other]);
        }
        shares[lane.value_or(0)].append(packet);
    }
    for (HATCPLane& lane : lanes_) {
        PacketList& share = shares[lane.index()];
        if (share.empty()) continue;
        lane.enqueue(share);
        input_drops_.add(share.size());
        share.clear();
    }
}

void HATCP::selected(int fd, int) {
    const auto lane = std::ranges::find(lanes_, fd, &HATCPLane::fd);
    if (lane == lanes_.end()) return;
    HATCPLane& worker = worker_for(*lane);
    {
        const auto lock = lock_for(worker);
        with_node([&](auto& node) { lane->receive_sync(node); });
    }
    // Output that an ack has released goes now, ahead of the next entry's work.
    worker.emit();
    run_lane(worker);
}

bool HATCP::run_task(Task* task) {
    const auto lane = std::ranges::find(lanes_, task, &HATCPLane::task);
    if (lane != lanes_.end()) run_lane(worker_for(*lane));
    return true;
}

// A cluster's other lanes are only sockets.
HATCPLane& HATCP::worker_for(HATCPLane& lane) {
    return settings_.is_cluster() ? lanes_.front() : lane;
}

std::unique_lock<std::mutex> HATCP::lock_for(const HATCPLane& lane) const {
    return lane.index() == 0 ? std::unique_lock(control_mutex_) : std::unique_lock<std::mutex>();
}

void HATCP::run_lane(HATCPLane& lane) {
    {
        const auto lock = lock_for(lane);
        with_node([&](auto& node) { lane.advance(node); });
        if (lane.index() == 0) notify_hook();
    }
    lane.emit();
}

// A primary that cannot serve must not draw the address to itself.
void HATCP::notify_hook() {
    if (node_ && (node_->role() != Role::primary || node_->is_serving())) {
        hook_.notify(to_string(node_->role()), node_->epoch());
    }
}

void HATCP::send_frame(unsigned lane, pawl::Frame frame) {
    if (Packet* packet = network_.to_link(std::move(frame))) lanes_[lane].add_output(packet);
}

void HATCP::send_sync(unsigned lane, const pawl::Endpoint& to, pawl::Bytes datagrams,
                      size_t datagram_size) {
    lanes_[lane].send_sync(to, datagrams, datagram_size);
}

void HATCP::log(std::string_view message) {
    log_from(this, message);
}

CLICK_ENDDECLS
EXPORT_ELEMENT(HATCP)
ELEMENT_MT_SAFE(HATCP)
