#include "lib/hatcp/witness.hh"

#include "lib/base/archive.hh"
#include "lib/base/hash.hh"

namespace pawl::hatcp {
namespace {

using channel::Cipher;
using channel::Envelope;

constexpr std::array<uint8_t, 8> state_magic = {'P', 'A', 'W', 'L', 'W', 'I', 'T', 'N'};
constexpr uint32_t state_version = 1;
constexpr size_t checksum_size = 8;

// A group starts empty only once its last primary has been silent for this long.
constexpr Duration vacancy = 1s;
// Two of a node's pings.
constexpr Duration stamp_lifetime = 500ms;

}  // namespace

Witness::Witness(const channel::SharedKey& key, Incarnation self, std::optional<Bytes> saved,
                 Save save, Time now)
    : identity_(witness_identity(key, self)), save_(std::move(save)) {
    if (!saved) return;
    Reader in(*saved);
    if (saved->size() < state_magic.size() || in.read<std::array<uint8_t, 8>>() != state_magic) {
        throw DecodeError("it is not a witness's state");
    }
    if (in.read<uint32_t>() != state_version) throw DecodeError("its format version is unknown");
    const Bytes covered = saved->first(saved->size() - checksum_size);
    if (Reader(saved->last(checksum_size)).read<uint64_t>() != fast_hash(covered, 0)) {
        throw DecodeError("it is damaged");
    }
    in(records_);
    in.take(checksum_size);
    in.expect_end();
    for (Record& record : records_) record.leader_heard = now;
}

bool Witness::save() const {
    Writer out;
    out(state_magic, state_version, records_);
    out(fast_hash(out.bytes(), 0));
    return save_(out.bytes());
}

Slice Witness::receive(MutableBytes datagram, Time now) {
    const auto envelope = Envelope::parse(datagram);
    Plea plea;
    Stamp echo;
    try {
        if (!envelope || envelope->version != Envelope::current_version ||
            !Cipher(identity_, {Envelope::Kind::plea, envelope->sender})
                 .open(*envelope, datagram)) {
            throw DecodeError("not a plea");
        }
        Reader(Envelope::body(datagram))(plea, echo);
    } catch (const DecodeError&) {
        ++counters_.rejected;
        return {};
    }
    if (echo.witness != identity_.self || echo.time < now - stamp_lifetime) plea.view.epoch = 0;
    Writer body;
    body(Ruling{
        envelope->counter, judge(std::move(plea), envelope->sender, now), {identity_.self, now}});
    return Cipher(identity_, {Envelope::Kind::ruling, identity_.self, envelope->sender})
        .message({.kind = Envelope::Kind::ruling, .sender = identity_.self, .counter = ++counter_},
                 body.bytes());
}

bool Witness::may_grant(const Plea& plea, const Record* last, Time now) const {
    if (last != nullptr) {
        // It either was in sync in the last granted epoch, or was named as a voter of it.
        const View& granted = last->granted.view;
        return plea.view.confirmed >= granted.epoch || granted.includes(plea.view.leader);
    }
    return plea.view.confirmed != 0 || std::ranges::none_of(records_, [&](const Record& record) {
               return record.granted.group == plea.group && now - record.leader_heard < vacancy;
           });
}

View Witness::judge(Plea plea, Incarnation sender, Time now) {
    const auto found = std::ranges::find_if(records_, [&](const Record& record) {
        return record.granted.group == plea.group &&
               record.granted.view.lineage == plea.view.lineage;
    });
    Record* last = found == records_.end() ? nullptr : &*found;
    View standing = last != nullptr ? last->granted.view : View{plea.view.lineage};
    if (plea.view.epoch == 0 || plea.view.leader != sender) return standing;
    if (last != nullptr && standing.leader == sender) last->leader_heard = now;
    if (plea.view.epoch == standing.epoch && standing.leader == sender) return standing;
    if (plea.view.epoch <= standing.epoch || plea.view.voters.size() > max_replicas ||
        !may_grant(plea, last, now)) {
        ++counters_.refusals;
        return standing;
    }
    // A node that has missed an epoch may name voters that were dropped in it.
    if (plea.view.confirmed < standing.epoch) {
        std::erase_if(plea.view.voters,
                      [&](Incarnation voter) { return !standing.includes(voter); });
    }

    std::vector<Record> before = records_;
    if (last != nullptr) {
        records_.erase(found);
    } else if (records_.size() >= max_records) {
        records_.erase(std::ranges::min_element(records_, {}, &Record::leader_heard));
    }
    records_.push_back({plea, now});
    is_degraded_ = !save();
    if (!is_degraded_) {
        ++counters_.grants;
        return plea.view;
    }
    records_ = std::move(before);
    ++counters_.save_failures;
    return standing;
}

}  // namespace pawl::hatcp
