#pragma once

#include "tests/unit/state_fixture.hh"
#include "tests/unit/transit_packets.hh"

namespace pawl::transit {

// A middlebox's test that runs once for each version of IP.
class TransitTest : public state::StateTest, public testing::WithParamInterface<int> {
  protected:
    struct WriteCounter final : state::CommitLog {
        std::optional<uint64_t> append(Bytes, state::UndoLog&) override { return ++logs; }
        void observe(uint64_t) override {}
        uint64_t logs = 0;
    };

    // 10.0.NET.HOST, or fd00:NET::HOST.
    static IpAddress host(int net, int number) {
        const std::string front = std::to_string(net);
        const std::string back = std::to_string(number);
        return address(GetParam() == 4 ? "10.0." + front + "." + back
                                       : "fd00:" + front + "::" + back);
    }
    static std::string net(int number) {
        return host(number, 0).to_string() + (GetParam() == 4 ? "/24" : "/32");
    }
    // Gives a middlebox enough upkeeps for a whole pass over its tables.
    void sweep(auto& middlebox) {
        state::LocalUpkeep access = upkeep();
        for (size_t step = 0; step < state::partition_count; ++step) middlebox.sweep(access);
    }

    WriteCounter written;
};

}  // namespace pawl::transit
