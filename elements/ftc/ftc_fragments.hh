#pragma once

#include <click/config.h>

#include <click/element.hh>

#include "elements/ftc/ftc_element.hh"
#include "lib/base/exposition.hh"
#include "lib/middlebox/fragments.hh"

CLICK_DECLS

// Fragments, for an FTCElement. Call configure(table_name("fragments")) from configure(),
// add_handlers() from add_handlers(), report() from report(), and sweep() from upkeep().
template <pawl::state::Plain Verdict>
class FTCFragments : public pawl::middlebox::Fragments<Verdict> {
  public:
    // For a packet whose `ip` is_fragment(). Returns its datagram's verdict, or nothing to drop it.
    // judge() -> std::optional<Verdict> handles a first fragment as it would a whole packet.
    // apply(verdict, MutableBytes ip) rewrites each of the others. Those that came early follow
    // the first, with its link header and annotations.
    std::optional<Verdict> process(pawl::state::Transaction& transaction, FTCPacket& packet,
                                   const pawl::IpView& ip, auto judge, auto apply) {
        const auto release = [&](const Verdict& verdict, size_t size, auto fill) {
            WritablePacket* follower = make_like(*packet.get(), size);
            packet.follow_with(follower);
            const pawl::MutableBytes bytes(follower->end_data() - size, size);
            fill(bytes);
            mark_ip_header(follower, follower->length() - size);
            apply(verdict, bytes);
        };
        const bool is_first = ip.has_transport_header();
        const auto verdict = this->handle(transaction, ip, packet.port(), judge, release);
        if (verdict && !is_first) apply(*verdict, packet.writable_ip());
        return verdict;
    }

    void add_handlers(Element* owner) {
        expose_tally(owner, "fragments_held", this->counters().held);
        expose_tally(owner, "fragments_expired", this->counters().expired);
        expose_tally(owner, "fragments_invalid", this->counters().invalid);
        expose_tally(owner, "fragments_overflows", this->counters().overflows);
    }

    void report(pawl::Exposition& out) {
        const auto& counts = this->counters();
        out.counter("middlebox_fragments_held", "Fragments that came before their first.",
                    counts.held);
        out.counter("middlebox_fragments_expired", "Fragments that waited in vain.",
                    counts.expired);
        out.counter("middlebox_fragments_invalid", "Tiny or overlapping fragments.",
                    counts.invalid);
        out.counter("middlebox_fragments_overflows", "Fragments that met a limit.",
                    counts.overflows);
    }

  private:
    // Null if memory has run out.
    static WritablePacket* make_like(const Packet& model, size_t ip_size) {
        const size_t link_size = model.network_header() - model.data();
        WritablePacket* packet =
            Packet::make(Packet::default_headroom, nullptr, link_size + ip_size, 0);
        if (packet == nullptr) return nullptr;
        packet->copy_annotations(&model);
        // A link header that was stripped comes too, for an Unstrip further on.
        const size_t stripped = model.has_mac_header() && model.mac_header() < model.data()
                                    ? model.data() - model.mac_header()
                                    : 0;
        const size_t kept = stripped <= packet->headroom() ? stripped : 0;
        std::copy_n(model.data() - kept, kept + link_size, packet->data() - kept);
        if (kept + link_size != 0) packet->set_mac_header(packet->data() - kept);
        return packet;
    }
};

CLICK_ENDDECLS
