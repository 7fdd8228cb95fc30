#include "lib/firewall/rules.hh"

#include <algorithm>
#include <fmt/core.h>
#include <sstream>

#include "lib/filter/dual_stack.hh"
#include "lib/filter/ip_pattern.hh"
#include "lib/filter/words.hh"
#include "lib/middlebox/inspection.hh"
#include "lib/net/tcp_header.hh"

namespace pawl::firewall {
namespace {

using namespace middlebox;
using filter::DualStackLayers;

std::pair<Side, filter::Rule> parse_rule(std::string_view text, const filter::Names& names) {
    constexpr std::string_view inbound = "inbound";
    filter::Words words(text);
    const Side side = words.accept(inbound) ? Side::outside : Side::inside;
    if (side == Side::outside) text.remove_prefix(text.find(inbound) + inbound.size());
    if (!words.accept("allow") && !words.accept("deny", "drop")) words.reject("'allow' or 'deny'");
    return {side, filter::parse_ip_rule(text, names)};
}

// The report has a line for each rule, however the pipeline lays it out.
std::string on_one_line(const std::string& text) {
    std::istringstream words(text);
    std::string line;
    for (std::string word; words >> word;) line += (line.empty() ? "" : " ") + word;
    return line;
}

// A copy of the start of a header, to be edited.
class HeaderCopy {
  public:
    explicit HeaderCopy(Bytes header) : size_(std::min(header.size(), bytes_.size())) {
        std::copy_n(header.begin(), size_, bytes_.begin());
    }

    MutableBytes bytes() { return {bytes_.data(), size_}; }
    // Exchanges the field at `offset` with the one that follows it.
    void exchange(size_t offset, size_t size) {
        if (offset + 2 * size > size_) return;
        std::swap_ranges(&bytes_[offset], &bytes_[offset + size], &bytes_[offset + size]);
    }

  private:
    std::array<uint8_t, 64> bytes_{};
    size_t size_;
};

}  // namespace

Rules::Rules(std::span<const std::string> texts, const filter::Names& names) {
    std::array<std::vector<filter::Rule>, 2> by_side;
    for (const std::string& text : texts) {
        try {
            auto [side, rule] = parse_rule(text, names);
            const bool allows = rule.verdict != filter::drop;
            rule.verdict = static_cast<int>(rules_.size());
            by_side[static_cast<size_t>(side)].push_back(std::move(rule));
            rules_.emplace_back().text = on_one_line(text);
            rules_.back().allows = allows;
            has_inbound_ |= side == Side::outside;
        } catch (const filter::SyntaxError& error) {
            throw filter::SyntaxError(
                fmt::format("rule {} ({}): {}", rules_.size() + 1, text, error.what()));
        }
    }
    programs_ = {filter::Program(by_side[0]), filter::Program(by_side[1])};
}

Rules::Rule* Rules::match(Side from, const filter::Layers& layers) {
    const int index = programs_[static_cast<size_t>(from)].match(layers);
    return index == filter::drop ? nullptr : &rules_[index];
}

Rules::Rule* Rules::match(Side from, Bytes link, const IpView& ip) {
    return match(from, DualStackLayers(link, ip).layers());
}

Rules::Rule* Rules::match_mirrored(Side from, Bytes link, const IpView& ip) {
    HeaderCopy ethernet(link);
    HeaderCopy network(DualStackLayers(link, ip).layers().network);
    HeaderCopy transport(ip.transport);
    ethernet.exchange(0, sizeof(MacAddress));
    if (ip.version == 4) {
        network.exchange(Ipv4Header::source_at, 4);
    } else {
        network.exchange(DualStackLayers::source_offset, 16);
    }
    if (has_flow_ports(ip)) transport.exchange(0, 2);
    if (ip.protocol == IpView::tcp && transport.bytes().size() > 13) {
        transport.bytes()[13] = TcpHeader::syn;
    } else if (icmp_kind(ip) == IcmpKind::reply) {
        transport.bytes()[0] = icmp_request_type(ip);
    }
    return match(opposite(from), {ethernet.bytes(), network.bytes(), transport.bytes()});
}

std::string Rules::report() const {
    std::string lines;
    for (const Rule& rule : rules_) lines += fmt::format("{} {}\n", rule.hits.load(), rule.text);
    return lines;
}

}  // namespace pawl::firewall
