#include <click/config.h>

#include "elements/ftc/ftc_gateway.hh"

#include <click/error.hh>
#include <click/etheraddress.hh>
#include <click/straccum.hh>

#include "elements/common/element_clock.hh"
#include "elements/common/frame_buffer.hh"
#include "elements/common/frame_packet.hh"
#include "elements/common/ip_anno.hh"
#include "elements/common/offload_anno.hh"
#include "elements/common/pawl_args.hh"
#include "elements/common/plain_packets.hh"
#include "elements/ftc/ftc_node.hh"
#include "lib/net/interface.hh"

CLICK_DECLS

using pawl::EthernetHeader;
using pawl::Frame;
using pawl::Gateway;
using pawl::GatewayConfig;
using pawl::Time;

namespace {

// Addresses and prefixes, separated by spaces.
struct PrefixesArg {
    static bool parse(const String& text, std::vector<pawl::Prefix>& result,
                      const ArgContext& args) {
        Vector<String> words;
        cp_spacevec(cp_unquote(text), words);
        for (const String& word : words) {
            const bool bare = view_of(word).find('/') == std::string_view::npos;
            if (!AddressArg::parse(bare ? word + "/32" : word, result.emplace_back(), args)) {
                return false;
            }
        }
        return true;
    }
};

struct RouteArg {
    static bool parse(const String& text, GatewayConfig::Route& result, const ArgContext& args) {
        Vector<String> words;
        cp_spacevec(cp_unquote(text), words);
        if (words.size() != 2) args.error("expected a network and a next hop");
        return words.size() == 2 && AddressArg::parse(words[0], result.network, args) &&
               AddressArg::parse(words[1], result.next_hop, args);
    }
};

// They are copied, so that they have room for the chain's headers and may change threads.
void append_frames(const std::vector<Frame>& frames, pawl::PacketList& packets) {
    for (const Frame& frame : frames) {
        const pawl::Bytes bytes = frame.data.bytes();
        Packet* packet = Packet::make(pawl::FrameBuffer::headroom, bytes.data(), bytes.size(), 0);
        if (packet == nullptr) continue;
        packet->set_mac_header(packet->data());
        mark_ip_header_of_frame(packet);
        packets.append(packet);
    }
}

void append_passed_on(Packet* packet, pawl::PacketList& packets) {
    WritablePacket* frame = packet->uniqueify();
    if (frame == nullptr) return;
    frame->take(frame->length() - Gateway::pass_on({frame->data(), frame->length()}));
    frame->set_mac_header(frame->data());
    mark_ip_header(frame, EthernetHeader::size);
    packets.append(frame);
}

// Leaves room for an Ethernet header before the IP packet, and nothing else.
WritablePacket* reframe(Packet* packet) {
    mark_ip_header_of_frame(packet);
    packet->pull(packet->length() - ip_bytes(packet).size());
    WritablePacket* frame = packet->push(EthernetHeader::size);
    if (frame != nullptr) frame->set_mac_header(frame->data());
    return frame;
}

}  // namespace

void* FTCGateway::cast(const char* type) {
    if (std::strcmp(type, "EtherAddressOwner") == 0) return static_cast<EtherAddressOwner*>(this);
    return PawlElement::cast(type);
}

int FTCGateway::configure(Vector<String>& conf, ErrorHandler* errh) {
    GatewayConfig config;
    String side;
    pawl::IpAddress default_hop;
    Vector<GatewayConfig::Route> routes;
    EtherAddress mac;
    bool bump = false;
    if (Args(conf, this, errh)
                .read_p("NODE", ElementCastArg("FTCNode"), node_)
                .read_p("SIDE", WordArg(), side)
                .read("ADDRESS", AddressArg(), config.address)
                .read("GATEWAY", AddressArg(), default_hop)
                .read_all("ROUTE", RouteArg(), routes)
                .read("PROXY", PrefixesArg(), config.proxied)
                .read("MAC", mac)
                .read("MTU", config.mtu)
                .read("BUMP", bump)
                .complete() < 0 ||
        configure_side(side, errh) < 0) {
        return -1;
    }
    if (bump) {
        mac_ = pawl::InterfaceConfig::virtual_mac(pawl::IpAddress::v4(static_cast<uint8_t>(side_)));
        stations_.emplace(mac_);
        return 0;
    }

    config.routes.assign(routes.begin(), routes.end());
    if (!default_hop.is_unspecified()) {
        config.routes.push_back({{pawl::IpAddress::v4(0), 0}, default_hop});
    }
    mac_ = pawl::InterfaceConfig::virtual_mac(config.address.address);
    if (mac) std::copy_n(mac.data(), mac_.size(), mac_.begin());
    config.mac = mac_;
    const std::string problem = config.problem();
    if (!problem.empty()) return errh->error("%s", problem.c_str());
    gateway_.emplace(std::move(config));
    return 0;
}

int FTCGateway::configure_side(const String& side, ErrorHandler* errh) {
    if (side == "outside") side_ = pawl::ftc::Side::outside;
    if (side == "inside" || side == "outside" || (node_ == nullptr && side.empty())) return 0;
    return errh->error("SIDE must be inside or outside");
}

void FTCGateway::add_handlers() {
    add_read_handler(
        "serving",
        [](Element* self, void*) { return String(static_cast<FTCGateway*>(self)->is_serving()); },
        0);
    add_read_handler(
        "mac",
        [](Element* self, void*) {
            return click_string(pawl::to_string(static_cast<FTCGateway*>(self)->mac_));
        },
        0);
    add_read_handler("counters", read_counters, 0);
    add_value_handlers<&FTCGateway::metrics>(this);
    add_metrics_handlers(this);
}

void FTCGateway::report(pawl::Exposition& out) {
    static constexpr auto helps = std::to_array<pawl::Exposition::Help>({
        {"invalid", "Packets with a bad header, offload or address."},
        {"expired", "Packets that ran out of TTL."},
        {"too_big", "Packets beyond the MTU that forbade fragmenting."},
        {"fragmented", "Packets beyond the MTU that were fragmented."},
        {"errors_withheld", "ICMP errors that were due and not sent."},
        {"unroutable", "Packets with no route."},
        {"unresolved", "Packets whose next hop did not answer."},
        {"conflicts", "Announcements of the chain's address by another node or host."},
        {"station_overflows", "Frames of stations that the table had no room for."},
    });
    out.gauge("gateway_serving", "Whether this node holds the edge.", is_serving());
    for (const pawl::Metric& metric : metrics()) {
        if (metric.name == "stations") {
            out.gauge("gateway_stations", "Stations known to a bump in the wire.", metric.value);
        } else {
            out.counters("gateway", {metric}, helps);
        }
    }
}

int FTCGateway::initialize(ErrorHandler*) {
    task_.initialize(this, true);
    timer_.initialize(this);
    if (node_ != nullptr) node_->on_serving_change([this] { task_.reschedule(); });
    return 0;
}

bool FTCGateway::is_serving() const {
    return node_ == nullptr || node_->serves(side_);
}

Time FTCGateway::deadline() const {
    return gateway_ ? gateway_->next_deadline() : stations_->next_deadline();
}

// Calls work(now, frames) under the lock, and appends the frames that it leaves to `to_link`.
void FTCGateway::with_state(PacketList& to_link, auto work) {
    const Time now = steady_now();
    std::vector<Frame> frames;
    bool wake = false;
    {
        const std::lock_guard lock(mutex_);
        if (gateway_) gateway_->set_serving(is_serving(), now);
        if (stations_) stations_->set_serving(is_serving(), now);
        work(now, frames);
        wake = deadline() < wake_at_;
        if (wake) wake_at_ = deadline();
    }
    if (wake && task_.initialized()) task_.reschedule();
    append_frames(frames, to_link);
}

// Only this task sets the timer, so that two threads cannot overwrite each other's deadline.
bool FTCGateway::run_task(Task*) {
    PacketList to_link;
    Time next = pawl::never;
    with_state(to_link, [&](Time now, std::vector<Frame>& frames) {
        if (gateway_) gateway_->poll(now, frames);
        if (stations_) stations_->poll(now, frames);
        next = wake_at_ = deadline();
    });
    if (next != pawl::never) timer_.schedule_at_steady(steady_timestamp(next));
    emit(outward, to_link);
    return true;
}

void FTCGateway::push_packets(int port, PacketList& packets) {
    PacketList to_chain;
    PacketList to_link;
    if (port == inward && stations_) {
        bridge_in(packets, to_chain, to_link);  // Spares listen too.
    } else if (!is_serving()) {
        return;
    } else if (port == inward) {
        route_in(packets, to_chain, to_link);
    } else if (gateway_) {
        route_out(packets, to_link);
    } else {
        bridge_out(packets, to_link);
    }
    emit(outward, to_link);
    emit(inward, to_chain);
}

void FTCGateway::route_in(PacketList& packets, PacketList& to_chain, PacketList& to_link) {
    while (Packet* packet = packets.pop_front()) {
        const Gateway::Arrival arrival = gateway_->classify(bytes_of(packet), offload_anno(packet));
        if (arrival == Gateway::Arrival::transit) {
            append_passed_on(packet, to_chain);
        } else if (arrival == Gateway::Arrival::foreign || arrival == Gateway::Arrival::invalid) {
            invalid_ += arrival == Gateway::Arrival::invalid;
            packet->kill();
        } else {
            attend(packet, to_chain, to_link);
        }
    }
}

void FTCGateway::attend(Packet* packet, PacketList& to_chain, PacketList& to_link) {
    PacketList plain;
    plain.append(packet);
    invalid_ += make_plain(plain);
    Gateway::Output output;
    with_state(to_link, [&](Time now, std::vector<Frame>& frames) {
        while (Packet* one = plain.pop_front()) {
            gateway_->receive(bytes_of(one), now, output);
            one->kill();
        }
        frames = std::move(output.to_link);
    });
    append_frames(output.to_chain, to_chain);
}

// A frame that waits for a neighbour keeps no annotation, so none may have offloads left.
void FTCGateway::route_out(PacketList& packets, PacketList& to_link) {
    invalid_ += make_plain(packets);
    with_state(to_link, [&](Time now, std::vector<Frame>&) {
        while (Packet* packet = packets.pop_front()) {
            WritablePacket* frame = reframe(packet);
            if (frame == nullptr) continue;
            if (gateway_->address({frame->data(), frame->length()}, now)) {
                to_link.append(frame);
            } else {
                frame->kill();
            }
        }
    });
}

void FTCGateway::bridge_in(PacketList& packets, PacketList& to_chain, PacketList& to_link) {
    PacketList refused;
    with_state(to_link, [&](Time now, std::vector<Frame>&) {
        while (Packet* packet = packets.pop_front()) {
            mark_ip_header_of_frame(packet);
            (stations_->receive(bytes_of(packet), now) ? to_chain : refused).append(packet);
        }
    });
}

void FTCGateway::bridge_out(PacketList& packets, PacketList& to_link) {
    with_state(to_link, [&](Time now, std::vector<Frame>& frames) {
        while (Packet* packet = packets.pop_front()) {
            stations_->send(bytes_of(packet), now, frames);
            to_link.append(packet);
        }
    });
}

pawl::Metrics FTCGateway::metrics() {
    const std::lock_guard lock(mutex_);
    const Gateway::Counters routed = gateway_ ? gateway_->counters() : Gateway::Counters{};
    return {{"invalid", invalid_},
            {"expired", routed.expired},
            {"too_big", routed.too_big},
            {"fragmented", routed.fragmented},
            {"errors_withheld", routed.errors_withheld},
            {"unroutable", routed.unroutable},
            {"unresolved", gateway_ ? gateway_->unresolved() : 0},
            {"conflicts", stations_ ? stations_->conflicts() : routed.conflicts},
            {"stations", stations_ ? stations_->size() : 0},
            {"station_overflows", stations_ ? stations_->overflows() : 0}};
}

String FTCGateway::read_counters(Element* element, void*) {
    StringAccum text;
    for (const auto& metric : static_cast<FTCGateway*>(element)->metrics()) {
        text << click_string(metric.name) << ' ' << String(metric.value) << '\n';
    }
    return text.take_string();
}

CLICK_ENDDECLS
EXPORT_ELEMENT(FTCGateway)
ELEMENT_MT_SAFE(FTCGateway)
