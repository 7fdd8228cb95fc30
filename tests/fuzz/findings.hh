#pragma once

#include <string>
#include <vector>

namespace pawl::fuzz {

// An input that once failed.
struct Finding {
    std::string_view harness;
    std::string_view what;
    std::string input;  // In hex.
};

inline const std::vector<Finding> findings = {
    {"channel.group", "a log entry's time overflowed a timer", "040208ff02003101"},
    {"channel.cluster", "a log entry's time overflowed the clock's offset", "000200ff02003102"},
    {"channel.cluster", "a moving session's clock overflowed its shift", "000200ff02005502"},
    {"channel.cluster", "a moving session's time overflowed when shifted", "000200ff02005802"},
    {"fttcp.pair", "an entry's time overflowed the clock's offset", "000202ff02000d02"},
    {"http.trods", "a record's time overflowed its age", "000200ff02001402"},
    {"language.pipeline", "a NUL in a line directive cut an error short", "23203120225c30220a29"},
    {"language.pipeline", "a quote in a directive led the lexer past the end",
     "613a3a50726f6265280a233120220a2229"},
    {"http.texts", "memcached's overlong line was refused only if it came in parts",
     "ff56455253494f4e20" + std::string(2600, '3') + "0d0a"},
    {"packets.headers", "the harness wrote an advertisement for one host to all nodes",
     "000040003cff000100ffff0000000086dd6000000000203aff20010db8000000ffffffffff0000000200020000"
     "0000ff0000000001ff00010088001ab800000000000000000000000000000000000001000101022d00000000"},
    {"snapshot.functions", "false counts of objects took gigabytes",
     "228901000c2f0b080300000000303f000000"},
    {"snapshot.functions", "a TLS session with too much of its hello read past its buffer",
     "27f605012b00290001"},
};

}  // namespace pawl::fuzz
