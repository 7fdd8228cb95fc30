#include <gtest/gtest.h>

#include "lib/filter/ip_pattern.hh"
#include "lib/firewall/rules.hh"
#include "tests/unit/transit_packets.hh"

namespace pawl::transit {
namespace {

using firewall::Rules;

Rules parse(const std::vector<std::string>& texts) {
    return {texts, filter::DualStackNames<filter::Names>()};
}

bool matches(const std::string& pattern, const Packet& packet) {
    return parse({"allow " + pattern}).match(Side::inside, {}, view(packet)) != nullptr;
}

std::string complaint(const std::vector<std::string>& texts) {
    try {
        parse(texts);
    } catch (const filter::SyntaxError& error) {
        return error.what();
    }
    return "none";
}

TEST(FirewallRules, SpeakOfBothVersions) {
    const Packet four = tcp(endpoint("10.0.0.1:1000"), endpoint("10.1.0.1:80"), syn);
    const Packet six =
        tcp(endpoint("[2001:db8::1]:1000"), endpoint("[2001:db8:8000::a01:1]:80"), syn);
    const std::tuple<const char*, bool, bool> cases[] = {
        {"all", true, true},
        {"ip4", true, false},
        {"ip6", false, true},
        {"not ip6", true, false},
        {"ip6 tcp dst port www", false, true},
        {"tcp ip4", true, false},
        {"tcp syn and src port 1000 and ip ttl 64 and ip unfrag and ip tos 0", true, true},
        {"udp or ip frag or ip hl > 5", false, false},
        {"ip vers 6", false, true},
        {"ip len 60", false, true},
        {"ip[9] 6", true, false},
        {"ip[9] 17 or 6", true, false},
        {"tcp[13] 2", true, true},
        {"src net 0.0.0.0/0", true, false},
        {"src host 0.0.0.0", false, false},
        {"src net ::/0", false, true},
        {"src 2001:db8::1", false, true},
        {"dst host 2001:db8::1", false, false},
        {"host 2001:db8::2", false, false},
        {"src and dst net 2001:db8::/32", false, true},
        {"src and dst net 2001:db8::/33", false, false},
        {"dst net 2001:db8:8000::/33", false, true},
        {"src net 2001:db8::/127", false, true},
        {"src net 10.0.0.0/8 or 2001:db8::/32", true, true},
        {"src net != 10.0.0.0/8", false, true},
        {"src host != 2001:db8::1", true, false},
    };
    for (const auto& [pattern, for_four, for_six] : cases) {
        EXPECT_EQ(matches(pattern, four), for_four) << pattern;
        EXPECT_EQ(matches(pattern, six), for_six) << pattern;
    }
}

TEST(FirewallRules, TellIcmpFromIcmp6) {
    const Packet four = ping(address("10.0.0.1"), address("10.0.0.2"), 1);
    const Packet six = ping(address("fd00::1"), address("fd00::2"), 1);
    for (const char* pattern : {"icmp6", "icmp6 type echo", "icmp6 echo", "icmp6 type 128",
                                "icmp6 type echo or toobig", "ip proto 58"}) {
        EXPECT_TRUE(matches(pattern, six)) << pattern;
        EXPECT_FALSE(matches(pattern, four)) << pattern;
    }
    EXPECT_TRUE(matches("icmp type echo", four));
    EXPECT_TRUE(matches("icmp6 type toobig or echo-reply",
                        pong(address("fd00::1"), address("fd00::2"), 1)));
    EXPECT_FALSE(matches("icmp or icmp6 type echo-reply", six));
}

TEST(FirewallRules, SeePastExtensionHeaders) {
    const Packet plain = udp(endpoint("[fd00::1]:1000"), endpoint("[fd00::2]:53"), 100);
    const Packet deep = with_extension(with_extension(plain, 60), 0);
    EXPECT_TRUE(matches("udp dst port 53", deep));
    EXPECT_TRUE(matches("udp dst port 53 and ip frag", fragment(plain, 0, 48)));
}

TEST(FirewallRules, AnIpv4AddressInsideAnIpv6OneIsNotThatAddress) {
    Packet six = udp(endpoint("[fd00::1]:1000"), endpoint("[fd00::2]:53"));
    std::ranges::copy(address("10.0.0.1").bytes(), &six[8]);
    EXPECT_FALSE(matches("src host 10.0.0.1", six));
}

TEST(FirewallRules, ErrorsNameTheRule) {
    EXPECT_EQ(complaint({"allow all", "permit tcp"}),
              "rule 2 (permit tcp): expected 'allow' or 'deny', not 'permit'");
    for (const std::string text :
         {"1 tcp", "inbound", "", "allow src net fd00::/129", "allow src host fd00::/8",
          "allow port fd00::1", "allow src host > fd00::1", "allow icmp type toobig",
          "allow src host & 255.0.0.0 fd00::1", "allow ether host fd00::1"}) {
        EXPECT_TRUE(complaint({text}).starts_with("rule 1 (" + text + "): ")) << text;
    }
}

TEST(FirewallRules, IpFilterLearnsNoneOfThis) {
    for (const char* text : {"allow ip4", "allow ip6", "allow icmp6", "allow src fd00::1",
                             "allow net fd00::/8", "inbound allow all"}) {
        EXPECT_THROW(filter::parse_ip_rule(text), filter::SyntaxError) << text;
    }
}

}  // namespace
}  // namespace pawl::transit
