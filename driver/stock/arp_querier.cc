#include "driver/stock/arp_querier.hh"

#include <mutex>

#include "driver/stock/support/arp.hh"

namespace pawl::stock {

int ARPQuerier::configure(Vector<String>& conf, ErrorHandler* errh) {
    ArpTable::Limits& limits = table_.limits();
    bool has_broadcast = false;
    if (Args(this, errh)
            .bind(conf)
            .read("CAPACITY", limits.packets)
            .read("ENTRY_CAPACITY", limits.entries)
            .read("ENTRY_PACKET_CAPACITY", limits.packets_per_entry)
            .read("CAPACITY_SLIM_FACTOR", BoundedIntArg(1, INT32_MAX), limits.slim_factor)
            .read("TIMEOUT", limits.timeout)
            .read("POLL_TIMEOUT", limits.poll_after)
            .read("BROADCAST_POLL", broadcast_poll_)
            .read("BROADCAST", broadcast_)
            .read_status(has_broadcast)
            .consume() < 0) {
        return -1;
    }
    if (conf.size() == 1) conf.push_back(String(conf[0]));
    IPAddress mask;
    if (Args(conf, this, errh)
            .read_mp("IP", IPPrefixArg(true), ip_, mask)
            .read_mp("ETH", ether_)
            .complete() < 0) {
        return -1;
    }
    if (!has_broadcast)
        broadcast_ = (ip_ | ~mask) == ip_ ? IPAddress::make_broadcast() : ip_ | ~mask;
    return 0;
}

void ARPQuerier::add_handlers() {
    on_read("table", [this] { return table_.unparse(Timestamp::now_steady()); });
    on_read("count", [this] { return String(table_.entries()); });
    on_read("length", [this] { return String(table_.waiting()); });
    on_read("stats", [this] {
        return String(drops_.value() + table_.drops()) + " packets killed\n" + queries_.unparse() +
               " ARP queries sent\n";
    });
    expose("queries", queries_);
    expose("responses", responses_);
    expose("drops", drops_);
    expose_setting("ipaddr", ip_);
    expose_setting("broadcast", broadcast_);
    on_write("insert", [this](const String& text, ErrorHandler* errh) {
        return write_entry(text, true, errh);
    });
    on_write("delete", [this](const String& text, ErrorHandler* errh) {
        return write_entry(text, false, errh);
    });
    on_press("clear", [this] {
        for (Tally* tally : {&queries_, &responses_, &drops_}) tally->reset();
        const std::lock_guard guard(lock_);
        table_.clear();
    });
}

int ARPQuerier::write_entry(const String& text, bool with_ether, ErrorHandler* errh) {
    IPAddress ip;
    EtherAddress ether = EtherAddress::make_broadcast();
    Args words(this, errh);
    words.push_back_words(text).read_mp("IP", ip);
    if (with_ether) words.read_mp("ETH", ether);
    if (words.complete() < 0) return -1;
    const std::lock_guard guard(lock_);
    table_.learn(ip, ether, Timestamp::now_steady());
    return 0;
}

int ARPQuerier::initialize(ErrorHandler* /*errh*/) {
    expiry_timer_.initialize(this);
    if (table_.limits().timeout) expiry_timer_.schedule_now();
    return 0;
}

void ARPQuerier::run_timer(Timer* timer) {
    const std::lock_guard guard(lock_);
    table_.expire(Timestamp::now_steady());
    timer->schedule_after(table_.limits().timeout + Timestamp(1));
}

void ARPQuerier::push(int port, Packet* packet) {
    push_batch(port, PacketBatch::make_from_packet(packet));
}

void ARPQuerier::push_batch(int port, PacketBatch* batch) {
    if (port == 0) {
        PacketElement::push_batch(port, batch);
        return;
    }
    FOR_EACH_PACKET(batch, packet) take_reply(packet);
    batch->kill();
}

Routed ARPQuerier::route(Packet* packet) {
    const IPAddress next_hop = packet->dst_ip_anno();
    if (ip_.empty() || next_hop.empty()) {
        if (drops_.add() == 0 && !ip_.empty()) {
            click_chatter("%p{element}: a packet has no destination annotation", this);
        }
        return {packet, -1};
    }

    const Timestamp now = Timestamp::recent_steady();
    ArpTable::Answer answer;
    {
        // One lock covers the miss and the hold, or a reply could slip between them.
        const std::lock_guard guard(lock_);
        answer = table_.lookup(next_hop, now);
        if (!answer.ether) answer.ether = group_address(next_hop);
        if (!answer.ether) return hold(packet, now);
    }
    if (answer.query) {
        const EtherAddress asked = broadcast_poll_ ? EtherAddress::make_broadcast() : *answer.ether;
        queries_.add();
        if (Packet* query = make_query(packet, asked)) output_push(noutputs() - 1, query);
    }
    WritablePacket* frame = packet->push_mac_header(ETH_HLEN);
    if (frame) write_ether_header(frame->data(), *answer.ether, ether_, ETHERTYPE_IP);
    return {frame};
}

// The query is made first, because the table may drop the packet.
Routed ARPQuerier::hold(Packet* packet, Timestamp now) {
    Packet* query = make_query(packet, EtherAddress::make_broadcast());
    if (!table_.hold(packet->dst_ip_anno(), packet, now)) return {query, -1};
    queries_.add();
    return {query, noutputs() - 1};
}

std::optional<EtherAddress> ARPQuerier::group_address(IPAddress next_hop) const {
    if (next_hop == IPAddress::make_broadcast() || next_hop == broadcast_) {
        return EtherAddress::make_broadcast();
    }
    if (!next_hop.is_multicast()) return std::nullopt;
    const uint8_t* group = next_hop.data();  // RFC 1112 6.4.
    const uint8_t mapped[] = {0x01,     0x00,    0x5e, static_cast<uint8_t>(group[1] & 0x7f),
                              group[2], group[3]};
    return EtherAddress(mapped);
}

Packet* ARPQuerier::make_query(const Packet* cause, const EtherAddress& destination) const {
    const Arp query{ARPOP_REQUEST, ether_, ip_, {}, cause->dst_ip_anno()};
    Packet* frame = query.to_frame(destination, cause);
    if (frame) frame->set_timestamp_anno(cause->timestamp_anno());
    return frame;
}

void ARPQuerier::take_reply(Packet* packet) {
    if (packet->length() >= Arp::frame_size) responses_.add();
    const std::optional<Arp> reply = Arp::parse(data_of(packet));
    if (!reply || reply->operation != ARPOP_REPLY || reply->sender_ether.is_group()) return;
    lock_.acquire();
    table_.learn(reply->sender_ip, reply->sender_ether, Timestamp::now_steady());
    PacketBatch* waiting = table_.release(reply->sender_ip);
    lock_.release();
    if (waiting) push_batch(0, waiting);
}

EXPORT_ELEMENT(ARPQuerier)

}  // namespace pawl::stock
