#include <click/config.h>

#include <click/error.hh>

#include "elements/common/element_clock.hh"
#include "elements/common/pawl_args.hh"
#include "elements/hatcp/hatcp.hh"
#include "lib/base/digits.hh"
#include "lib/cluster/report.hh"

// The handlers that HATCP has in a cluster.

CLICK_DECLS

using pawl::Endpoint;
using pawl::cluster::Member;
using pawl::cluster::MigrationRequest;

namespace {

std::optional<MigrationRequest> parse_migration(const String& text) {
    Vector<String> words;
    cp_spacevec(cp_uncomment(text), words);
    if (words.empty() || words.size() > 2) return std::nullopt;
    const auto to = Endpoint::parse(view_of(words[0]));
    if (!to) return std::nullopt;

    MigrationRequest request{*to};
    const std::string_view which = words.size() == 2 ? view_of(words[1]) : "all";
    request.peer = Endpoint::parse(which);
    if (request.peer || which == "all") return request;
    request.count = pawl::parse_digits<uint64_t>(which).value_or(0);
    return request.count == 0 ? std::nullopt : std::optional(request);
}

}  // namespace

void HATCP::add_cluster_handlers() {
    add_reading_handlers(this, pawl::cluster::readings(),
                         [](const HATCP& self, const auto& reading) {
                             const std::lock_guard lock(self.control_mutex_);
                             return self.member_ ? reading.read(*self.member_) : "";
                         });
    add_write_handler("migrate", write_migrate, 0);
    add_write_handler("rebalance", write_rebalance, 0);
    add_write_handler("switchover", write_standby, 0);
}

// The switch would otherwise go on sending here for three seconds.
void HATCP::leave_bond() {
    if (!member_ || member_->port() == nullptr || !member_->has_data_link()) return;
    try {
        network_.send_directly(member_->port()->farewell());
    } catch (const std::runtime_error& failure) {
        log(std::string("LACP: cannot tell the switch that this node stops: ") + failure.what());
    }
}

// `change` returns why not, or nothing.
int HATCP::steer(const std::function<std::string(Member&)>& change, ErrorHandler* errh) {
    const std::lock_guard lock(control_mutex_);
    if (!member_) return errh->error("this node has not started");
    const std::string refusal = change(*member_);
    wake(0);
    return refusal.empty() ? 0 : errh->error("%s", refusal.c_str());
}

int HATCP::write_migrate(const String& text, Element* element, void*, ErrorHandler* errh) {
    const auto request = parse_migration(text);
    if (!request) {
        return errh->error(
            "expected a node's SYNC, and then all, a count, or a client's ADDRESS:PORT");
    }
    return static_cast<HATCP*>(element)->steer(
        [&](Member& member) { return member.start_migration(*request); }, errh);
}

int HATCP::write_rebalance(const String& text, Element* element, void*, ErrorHandler* errh) {
    bool on = false;
    if (!BoolArg::parse(cp_uncomment(text), on)) return errh->error("expected true or false");
    return static_cast<HATCP*>(element)->steer(
        [&](Member& member) {
            member.cluster().set_rebalance(on);
            return std::string();
        },
        errh);
}

int HATCP::write_standby(const String& text, Element* element, void*, ErrorHandler* errh) {
    const String word = cp_uncomment(text);
    if (!word.empty() && word != "snapshot" && word != "end") {
        return errh->error("expected nothing, snapshot or end: each group chooses its next leader");
    }
    return static_cast<HATCP*>(element)->steer(
        [&](Member& member) {
            if (word != "end") return member.cluster().start_standby(!word.empty(), steady_now());
            member.cluster().end_standby();
            return std::string();
        },
        errh);
}

CLICK_ENDDECLS
