#include <gtest/gtest.h>

#include "lib/base/text.hh"
#include "lib/socks/guard.hh"
#include "lib/socks/rules.hh"
#include "lib/socks/users.hh"
#include "tests/unit/notation.hh"

namespace pawl::socks {
namespace {

template <class Parsed>
std::string complaint_about(std::string_view text) {
    try {
        const Parsed parsed(text);
        return "";
    } catch (const std::invalid_argument& error) {
        return error.what();
    }
}

TEST(SocksRules, TheFirstThatMatchesDecides) {
    const Rules rules(
        "deny to 192.0.2.128/25; allow port 80 from 10.0.0.0/8\n allow user ann port 8000-8001,"
        "deny name a.Example.com; allow name *.example.com.; allow to 2001:db8::/32");
    const auto allows = [&](Attempt attempt, std::string_view to = "192.0.2.1") {
        return rules.allow(attempt, ip(to), false);
    };
    const IpAddress inside = ip("10.1.1.1");
    const IpAddress outside = ip("172.16.0.1");
    EXPECT_TRUE(allows({inside, "", "", 80}));
    EXPECT_FALSE(allows({inside, "", "", 80}, "192.0.2.128"));
    EXPECT_FALSE(allows({inside, "", "", 80}, "::ffff:192.0.2.128"));
    EXPECT_FALSE(allows({inside, "", "", 81}));
    EXPECT_FALSE(allows({outside, "", "", 80}));
    EXPECT_TRUE(allows({outside, "ann", "", 8001}));
    EXPECT_FALSE(allows({outside, "ann", "", 8002}));
    EXPECT_FALSE(allows({outside, "bob", "", 8001}));
    EXPECT_TRUE(allows({outside, "", "b.example.com", 1}));
    EXPECT_FALSE(allows({outside, "", "b.example.com", 1}, "192.0.2.200"));
    for (const auto* name : {"a.example.com", "a.example.com.", "example.com", "bexample.com"}) {
        EXPECT_FALSE(allows({outside, "", name, 1})) << name;
    }
    EXPECT_TRUE(allows({outside, "", "", 1}, "2001:db8::1"));
}

TEST(SocksRules, AnIpv4NetworkIncludesItsNat64Form) {
    const Rules rules("allow to 192.0.2.1; deny to 192.0.2.0/24; allow all");
    const Attempt attempt{ip("10.0.0.9"), "", "", 80};
    EXPECT_FALSE(rules.allow(attempt, ip("64:ff9b::192.0.2.2"), false));
    EXPECT_TRUE(rules.allow(attempt, ip("64:ff9b::192.0.2.1"), true));
    EXPECT_TRUE(rules.allow(attempt, ip("64:ff9b::198.51.100.1"), false));
    EXPECT_TRUE(rules.allow(attempt, ip("2001:db8::192.0.2.2"), false));
}

TEST(SocksRules, AGuardedAddressMustBeNamed) {
    const Attempt attempt{ip("10.0.0.9"), "", "node.test", 22};
    const auto allows = [&](std::string_view text) {
        return Rules(text).allow(attempt, ip("10.0.0.2"), true);
    };
    EXPECT_FALSE(allows("allow all; allow to 10.0.0.0/8; allow name node.test; allow port 22"));
    EXPECT_TRUE(allows("allow all; allow to 10.0.0.2 port 22"));
    EXPECT_FALSE(allows("deny port 22; allow to 10.0.0.2"));
}

TEST(SocksRules, ANameThatCannotBeAllowedIsKnownBeforeItsLookup) {
    const Attempt attempt{ip("10.0.0.9"), "", "a.test", 80};
    EXPECT_FALSE(Rules("deny name a.test; allow all").may_allow(attempt));
    EXPECT_FALSE(Rules("allow to 10.0.0.0/8 port 443").may_allow(attempt));
    EXPECT_TRUE(Rules("deny to 10.0.0.0/8; allow all").may_allow(attempt));
    EXPECT_TRUE(Rules("allow to 10.0.0.0/8; deny all").may_allow(attempt));
}

TEST(SocksRules, AMistakeIsAnError) {
    for (const auto* text :
         {"", " ; ", "allow", "permit all", "allow any", "allow all port 80", "deny 10.0.0.0/8",
          "deny to 10.0.0.0/33", "deny to example.com", "deny port 0", "deny port 65536",
          "deny port 9-8", "deny port 80-", "deny port 8o", "deny port 1 port 2", "deny name a*b",
          "deny name *.", "deny name 10.0.0.1", "deny host a"}) {
        EXPECT_NE(complaint_about<Rules>(text), "") << text;
    }
    EXPECT_EQ(complaint_about<Rules>("allow all;deny  port x"),
              "in the rule `deny port x`: `port` takes a port, or a range such as 8000-8999");
}

TEST(SocksRules, TheDigestsTextIgnoresLayoutAndAllCaseButAUsers) {
    EXPECT_EQ(Rules("deny\tto FD00::A\r\nallow  name Example.COM user Ann\rdeny all").text(),
              "deny to fd00::a\nallow name example.com user Ann\ndeny all\n");
}

TEST(SocksUsers, OnlyTheWholePasswordOfThatUserIsAccepted) {
    const Users users("# Staff\nann:a: b#\n\nbob:other");
    EXPECT_TRUE(users.accepts({"ann", "a: b#"}));
    EXPECT_TRUE(users.accepts({"bob", "other"}));
    for (const Login& wrong : {Login{"ann", "a: b"}, Login{"ann", "a: b#x"}, Login{"ann", "other"},
                               Login{"ann", ""}, Login{"", ""}, Login{"eve", "other"}}) {
        EXPECT_FALSE(users.accepts(wrong)) << wrong.user << ' ' << wrong.password;
    }
    EXPECT_EQ(users.fingerprint(), Users("bob:other\nann:a: b#\n").fingerprint());
    EXPECT_NE(users.fingerprint(), Users("bob:otter\nann:a: b#\n").fingerprint());
}

TEST(SocksUsers, AnErrorGivesTheLineAndNotItsText) {
    const std::string form = "line 2 must be NAME:PASSWORD, each of 1 to 255 bytes";
    for (const std::string line : {"secret", ":secret", "ann:"}) {
        EXPECT_EQ(complaint_about<Users>("bob:x\n" + line), form);
    }
    EXPECT_EQ(complaint_about<Users>("\nann:" + std::string(256, 'x')), form);
    EXPECT_EQ(complaint_about<Users>("ann:x\nann:y"), "line 2 repeats a user");
    EXPECT_EQ(complaint_about<Users>("# Nobody\n"), "it names no user");
}

TEST(SocksUsers, AFileReadsAlikeHoweverItWasSaved) {
    const std::string plain = Users("ann:a b\nbob:c\n").fingerprint();
    for (const auto* text :
         {"ann:a b\r\nbob:c\r\n", "ann:a b\rbob:c\r", "ann:a b\nbob:c", "ann:a b\n \t\r\nbob:c\n ",
          "\357\273\277ann:a b\n\357\273\277bob:c\n", "ann:a b\n  # eve:gone\nbob:c\n"}) {
        EXPECT_EQ(Users(plain_text(text)).fingerprint(), plain) << text;
    }
}

TEST(SocksUsers, WhatCannotBeSeenIsAnError) {
    for (const auto* line : {"ann:x ", "ann:x\t\n", " ann:x", "ann :x", "ann: x"}) {
        EXPECT_EQ(complaint_about<Users>(line),
                  "line 1 has a space or a tab at the start or end of its name or password");
    }
}

TEST(SocksGuard, CoversTheGroupAndWhatIsNoOtherHost) {
    Guard guard({ip("10.0.0.100")});
    EXPECT_TRUE(guard.covers(ip("192.0.2.1")));
    const Endpoint first{ip("10.1.0.1"), 7400};
    const Endpoint second{ip("10.1.0.2"), 7400};
    guard.set_machines({{first, {ip("10.0.0.1")}}, {second, {ip("fd00::2")}}});
    for (const auto* text : {"10.0.0.100", "10.1.0.2", "10.0.0.1", "fd00::2", "::ffff:10.0.0.1",
                             "64:ff9b::10.0.0.1", "127.9.9.9", "::1", "::", "0.0.0.0", "0.1.2.3",
                             "169.254.7.7", "fe80::7", "224.0.0.9", "ff02::9", "255.255.255.255"}) {
        EXPECT_TRUE(guard.covers(ip(text))) << text;
    }
    for (const auto* text : {"192.0.2.1", "10.0.0.2", "fd00::3", "64:ff9b::192.0.2.1"}) {
        EXPECT_FALSE(guard.covers(ip(text))) << text;
    }

    guard.set_machines({{first, {ip("10.0.0.7")}}, {second}});
    EXPECT_FALSE(guard.covers(ip("10.0.0.1")));
    EXPECT_TRUE(guard.covers(ip("fd00::2")));
    guard.set_machines({{first}});
    EXPECT_FALSE(guard.covers(ip("fd00::2")));
}

}  // namespace
}  // namespace pawl::socks
