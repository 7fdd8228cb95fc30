#include "tests/fuzz/edits.hh"

#include "lib/net/ip_view.hh"
#include "lib/net/tcp_header.hh"

namespace pawl::fuzz {

Edit Edit::from(Input& step) {
    Edit edit{step.byte(), step.byte(), step.byte()};
    edit.how = static_cast<How>(step.byte() % static_cast<uint8_t>(How::count));
    edit.at = step.word();
    edit.value = step.text();
    return edit;
}

std::string Edit::step() const {
    return encoded(kind, first, more, how, at) + value;
}

void Edit::apply(Buffer& message) const {
    const size_t place = at % (message.size() + 1);
    const MutableBytes rest = MutableBytes(message).subspan(place);
    const auto overwrite = [&](std::string_view with) {
        copy_bytes(as_bytes(with.substr(0, rest.size())), rest.data());
    };
    Input number(as_bytes(value));
    switch (how) {
        case How::overwrite: return overwrite(value);
        case How::add:
            if (!rest.empty()) rest[0] += number.byte();
            return;
        case How::extreme:
            return overwrite(
                encoded(number.pick<uint64_t>({INT64_MAX, INT64_MAX - 1, uint64_t{INT64_MAX} + 1,
                                               UINT64_MAX, 0, 1, 1ULL << 59})));
        case How::truncate: return message.resize(place);
        case How::insert:
            message.insert(message.begin() + place, value.begin(), value.end());
            return;
        case How::erase: {
            const size_t count = std::min<size_t>(number.byte(), rest.size());
            message.erase(message.begin() + place, message.begin() + place + count);
            return;
        }
        default: message.assign(value.begin(), value.end());
    }
}

Edits::Edits(const Input& input, uint8_t kinds) : seen_(kinds) {
    for (Input& step : input.steps()) edits_.emplace_back(Edit::from(step)).kind %= kinds;
}

Seeds Edits::seeds(uint8_t kinds, const std::string& prefix) {
    Seeds seeds{prefix};
    for (uint8_t kind = 0; kind < kinds; ++kind) {
        seeds.push_back(prefix + script({Edit{kind, 0, 0, Edit::How::add, 43, "\1"}.step(),
                                         Edit{kind, 5, 20, Edit::How::extreme, 30}.step()}));
    }
    return seeds;
}

std::vector<const Edit*> Edits::next(uint8_t kind) {
    const size_t number = seen_.at(kind)++;
    std::vector<const Edit*> due;
    for (const Edit& edit : edits_) {
        if (edit.kind == kind && number - edit.first <= edit.more) due.push_back(&edit);
    }
    return due;
}

bool Edits::change(uint8_t kind, Buffer& message) {
    const std::vector<const Edit*> due = next(kind);
    for (const Edit* edit : due) edit->apply(message);
    return !due.empty();
}

void repair_checksums(MutableBytes frame) {
    const auto offset = ip_offset_in_frame(frame);
    const auto ip = offset ? IpView::parse(frame.subspan(*offset)) : std::nullopt;
    if (!ip) return;
    const auto fill = [](MutableBytes covered, size_t at, Checksum sum) {
        if (covered.size() < at + 2) return;
        store<uint16_t>(covered, at, 0);
        store<uint16_t>(covered, at, sum.add(covered).finish());
    };
    const MutableBytes packet = frame.subspan(*offset, ip->packet.size());
    const MutableBytes transport = packet.subspan(ip->header_size());
    if (ip->version == 4) fill(packet.first(ip->header_size()), 10, {});
    if (ip->is_fragment()) return;
    const Checksum pseudo =
        pseudo_header(ip->source, ip->destination, ip->protocol, transport.size());
    if (ip->protocol == IpView::tcp) fill(transport, TcpHeader::checksum_offset, pseudo);
    if (ip->protocol == IpView::icmp6) fill(transport, IcmpHeader::checksum_offset, pseudo);
    if (ip->protocol == IpView::icmp) fill(transport, IcmpHeader::checksum_offset, {});
}

}  // namespace pawl::fuzz
