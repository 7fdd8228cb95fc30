#include "lib/nat/listing.hh"

#include <algorithm>

namespace pawl::nat {
namespace {

using Record = std::pair<Flow, Half>;
using Records = std::vector<Record>;

// Text is made only after the scan, which holds locks.
Records gather(const Sessions& sessions, state::Store& store, auto is_wanted,
               size_t most = SIZE_MAX) {
    Records records;
    sessions.scan(store, [&](const Flow& flow, const Half& half) {
        if (records.size() < most && is_wanted(flow, half)) records.emplace_back(flow, half);
    });
    return records;
}

Records sorted(Records records) {
    const auto rank = [](const Flow& flow) {
        return std::pair(Port{flow.source, flow.protocol}.bits(), Port{flow.destination}.bits());
    };
    std::sort(records.begin(), records.end(),
              [&](const Record& a, const Record& b) { return rank(a.first) < rank(b.first); });
    return records;
}

std::string lines(const Records& records, auto line_for) {
    std::string text;
    for (const auto& [flow, half] : records) text += line_for(flow, half) + "\n";
    return text;
}

std::string protocol_name(uint8_t protocol) {
    return protocol == IpView::tcp ? "tcp" : protocol == IpView::udp ? "udp" : "icmp";
}

std::string in_brackets(const Flow& flow) {
    const auto fields = [](const Socket& socket) {
        return IpAddress::v4(socket.address).to_string() + ", " + std::to_string(socket.port);
    };
    return "(" + fields(flow.source) + ", " + fields(flow.destination) + ")";
}

bool is_first_half(const Flow&, const Half& half) {
    return !half.is_reply;
}

std::string mapping_line(const Flow& flow, const Half& half) {
    return protocol_name(flow.protocol) + " " + flow.source.to_string() + " " +
           flow.destination.to_string() + " => " + half.source.to_string() + " " +
           half.destination.to_string();
}

std::string half_line(const Flow& flow, const Half& half) {
    const std::string own = "*" + std::to_string(half.output);
    const std::string other = std::to_string(half.twin_output);
    return in_brackets(flow) + " => " + in_brackets(half.result(flow)) + " [" +
           (half.is_reply ? other + " " + own : own + " " + other) + "]";
}

}  // namespace

std::string list_mappings(const Sessions& sessions, state::Store& store) {
    return lines(sorted(gather(sessions, store, is_first_half)), mapping_line);
}

std::string list_some_mappings(const Sessions& sessions, state::Store& store) {
    constexpr size_t most = 10'000;
    return lines(gather(sessions, store, is_first_half, most), mapping_line);
}

std::string list_halves(const Sessions& sessions, state::Store& store, uint8_t protocol) {
    const auto is_wanted = [&](const Flow& flow, const Half&) { return flow.protocol == protocol; };
    return lines(sorted(gather(sessions, store, is_wanted)), half_line);
}

}  // namespace pawl::nat
